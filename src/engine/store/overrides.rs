//! Loading and saving what timetravels have done to ignored paths.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use super::dir::StoreDir;
use super::lock::LockedStore;
use super::state_files;
use crate::model::anchors::History;
use crate::model::coverage::{Loan, Overrides};
use crate::model::files::Node;

pub fn load_overrides(dir: &StoreDir, history: &History) -> Result<Overrides> {
    match dir.state_file(state_files::OVERRIDES).load()? {
        None if dir.needs_migration()? => of_format_1(dir, history.next_order),
        saved => Ok(saved.unwrap_or_default()),
    }
}

pub fn save_overrides(store: &LockedStore, overrides: &Overrides) -> Result<()> {
    let file = store.dir.state_file(state_files::OVERRIDES);
    if overrides.exceptions.is_empty() && overrides.borrowed.is_empty() {
        return file.remove();
    }
    file.save(overrides)
}

/// Saves the table only if `change` makes a difference.
pub fn edit_overrides(
    store: &LockedStore,
    history: &History,
    change: impl FnOnce(&mut Overrides) -> Result<()>,
) -> Result<()> {
    let before = load_overrides(&store.dir, history)?;
    let mut overrides = before.clone();
    change(&mut overrides)?;
    if overrides == before { Ok(()) } else { save_overrides(store, &overrides) }
}

type NodesByPath = BTreeMap<String, Option<Node>>;

#[derive(Deserialize)]
struct TrailFile {
    next_order: u64,
    stops: Vec<Stop>,
}

#[derive(Deserialize)]
struct Stop {
    found: NodesByPath,
    has_returned: bool,
}

#[derive(Deserialize)]
struct BisectFile {
    uncovered: NodesByPath,
}

/// Format 1 kept them in three files.
fn of_format_1(store: &StoreDir, since: u64) -> Result<Overrides> {
    let lingering = store.format_1_file("lingering")?;
    let (exceptions, fingerprints) =
        lingering.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();

    let trail = store.format_1_file("trail")?;
    let trail = trail.and_then(|json| serde_json::from_slice::<TrailFile>(&json).ok());
    let stops = trail.into_iter().filter(|it| it.next_order == since).flat_map(|it| it.stops);
    let bisect = store.state_file(state_files::BISECT).load::<BisectFile>().ok().flatten();
    let found = (bisect.map(|bisect| bisect.uncovered).into_iter())
        .chain(stops.filter(|stop| !stop.has_returned).map(|stop| stop.found));
    // The earliest note of a path wins.
    let loan = |was| Loan { was, lent: None, is_covered: false, is_passing: was.is_none(), since };
    let borrowed = found.flatten().rev().map(|(path, was)| (path, vec![loan(was)])).collect();
    Ok(Overrides { exceptions, fingerprints, borrowed })
}
