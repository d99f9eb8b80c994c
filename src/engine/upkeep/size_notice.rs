//! Telling the user, once, that the store has grown large and why.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use bytesize::ByteSize;

use crate::base::text::inert;
use crate::engine::store::{LockedStore, Objects, StoreDir, UpkeepCounters};
use crate::model::anchors::History;
use crate::model::files::{PathFilter, leaf};

const NOTABLE_BYTES: u64 = 2 << 30;

/// Whether the store has passed the notable size, either way, since the user last heard.
pub fn size_is_news(dir: &StoreDir, bytes: u64) -> bool {
    (bytes > NOTABLE_BYTES) != UpkeepCounters::load(dir).told_size
}

/// Without a notice, the user will be told again when the store next grows large.
pub fn tell_size(store: &LockedStore, notice: Option<String>) -> Result<()> {
    let mut counters = UpkeepCounters::load(&store.dir);
    counters.told_size = notice.is_some();
    notice.map_or(Ok(()), |notice| store.notices.leave(notice))?;
    counters.save(&store.dir);
    Ok(())
}

/// `None` unless the store is large.
pub fn size_notice(dir: &StoreDir, history: &History, bytes: u64) -> Option<String> {
    (bytes > NOTABLE_BYTES).then(|| describe(&Objects::at(&dir.git_dir()), history, bytes))
}

fn describe(objects: &Objects, history: &History, bytes: u64) -> String {
    let mut counted = HashSet::new();
    let mut by_path: HashMap<String, u64> = HashMap::new();
    for change in (0..history.records.len())
        .flat_map(|index| history.changes_at(index, &PathFilter::default()).unwrap_or_default())
    {
        if let Some(node) = leaf(change.after).filter(|node| counted.insert(node.hash)) {
            let top = change.path.split_inclusive('/').take(2).collect();
            *by_path.entry(top).or_default() +=
                objects.header(node.hash).map_or(0, |(_, size)| size);
        }
    }
    let mut largest: Vec<_> = by_path.into_iter().collect();
    largest.sort_by(|a, b| (b.1, &a.0).cmp(&(a.1, &b.0)));
    let most = largest.first().map_or(0, |(_, bytes)| *bytes);
    largest.retain(|(_, bytes)| *bytes >= most / 20);
    let causes: Vec<_> = largest
        .iter()
        .take(3)
        .map(|(path, bytes)| format!("{} ({})", inert(path), ByteSize(*bytes)))
        .collect();
    format!(
        "The store has grown to {}, mostly from {}. List such paths in `.fp/ignore` to stop it, and run `fp forget --path PATH` to get the space back.",
        ByteSize(bytes),
        causes.join(", ")
    )
}
