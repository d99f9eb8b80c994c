//! What the terminal browser, the web page and the editor share: rows to list, files to show,
//! actions to confirm.

pub mod dialog;
pub mod file_history;
pub mod files;
pub mod history;
pub mod listing;
pub mod outline;
pub mod patch;
pub mod search;
pub mod troubles;
