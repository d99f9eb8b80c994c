//! From format 1, whose state files had no checksums, and which kept what timetravels had done to
//! ignored paths in three of them. The objects and the history are as they were.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use crate::base::fail_point;
use crate::engine::reader::Reader;
use crate::engine::store::{StoreDir, state_files};
use crate::engine::writer::Writer;
use crate::model::Node;
use crate::model::coverage::{Loan, Overrides};

type NodesByPath = BTreeMap<String, Option<Node>>;

#[derive(Deserialize)]
struct Trail {
    next_order: u64,
    stops: Vec<Stop>,
}

#[derive(Deserialize)]
struct Stop {
    found: NodesByPath,
    has_returned: bool,
}

#[derive(Deserialize)]
struct Bisect {
    uncovered: NodesByPath,
}

impl Reader {
    pub fn overrides_of_format_1(&self, store: &StoreDir) -> Result<Overrides> {
        let lingering = store.format_1_file("lingering")?;
        let (exceptions, fingerprints) =
            lingering.and_then(|json| serde_json::from_slice(&json).ok()).unwrap_or_default();
        let since = self.history.next_order;
        let trail = store.format_1_file("trail")?;
        let trail = trail.and_then(|json| serde_json::from_slice::<Trail>(&json).ok());
        let stops = trail.into_iter().filter(|it| it.next_order == since).flat_map(|it| it.stops);
        let bisect = store.state_file(state_files::BISECT).load::<Bisect>().ok().flatten();
        let found = (bisect.map(|bisect| bisect.uncovered).into_iter())
            .chain(stops.filter(|stop| !stop.has_returned).map(|stop| stop.found));
        // The earliest note of a path wins.
        let loan =
            |was| Loan { was, lent: None, is_covered: false, is_passing: was.is_none(), since };
        let borrowed = found.flatten().rev().map(|(path, was)| (path, vec![loan(was)])).collect();
        Ok(Overrides { exceptions, fingerprints, borrowed })
    }
}

impl Writer {
    /// Each step can be run again, and the last marks the store as migrated.
    pub fn migrate(&self) -> Result<()> {
        let lingering = self.dir.format_1_file("lingering")?;
        if lingering.is_some_and(|json| serde_json::from_slice::<serde_json::Value>(&json).is_err())
        {
            self.keep_ignoring_what_was_left_out(self.overrides()?)?;
        } else if !self.dir.state_file(state_files::OVERRIDES).exists()? {
            self.overrides()?.save(&self.dir)?;
        }
        fail_point::pass("migrate");
        // Format 1 kept no list of them, and left their commits for as long as there was no git.
        if !self.dir.state_file(state_files::FORGOTTEN).exists()? {
            self.forget_what_is_unlisted()?;
        }
        fail_point::pass("migrate");
        self.dir.finish_migration()
    }
}
