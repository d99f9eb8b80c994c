//! What the terminal browser and the web page share: rows to list, files to show, deeds to confirm.

pub mod deed;
pub mod files;
pub mod listing;
