//! What the terminal browser and the web page share: rows to list, files to show, actions to confirm.

pub mod dialog;
pub mod files;
pub mod listing;
