//! Overruling the ignore files, for as long as they stay as they are now.

use anyhow::Result;

use super::scanner::Scanner;
use crate::engine::project::Project;
use crate::engine::store::{LockedStore, save_overrides};
use crate::model::anchors::History;
use crate::model::coverage::{Exceptions, Overrides};

pub fn set_exceptions(
    project: &Project,
    overrides: &mut Overrides,
    exceptions: Exceptions,
) -> Result<()> {
    (overrides.exceptions, overrides.fingerprints) = (exceptions, Default::default());
    if overrides.exceptions.is_empty() {
        return Ok(());
    }
    let scanner = Scanner::new(project)?;
    overrides.take_fingerprints(&scanner.rules, &scanner)
}

/// Saves `overrides` with [`Exceptions::and_what_was_left_out`].
pub fn keep_ignoring_what_was_left_out(
    project: &Project,
    history: &History,
    store: &LockedStore,
    mut overrides: Overrides,
) -> Result<()> {
    let exceptions = overrides.exceptions.clone().and_what_was_left_out(history);
    set_exceptions(project, &mut overrides, exceptions)?;
    save_overrides(store, &overrides)
}
