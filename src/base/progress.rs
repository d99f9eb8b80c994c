//! Telling a front how far long work has come.

use std::sync::Arc;

/// Told about long work: what it is, how much is done, and how much there is.
pub type Progress = Arc<dyn Fn(&'static str, u64, u64) + Send + Sync>;
