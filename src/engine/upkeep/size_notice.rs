//! Telling the user, once, that the store has grown large and why.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use bytesize::ByteSize;

use crate::base::text::inert;
use crate::engine::project::Project;
use crate::engine::reader::Reader;
use crate::engine::store::{StoreDir, UpkeepCounters};
use crate::model::{PathFilter, leaf};

const NOTABLE_BYTES: u64 = 2 << 30;

impl Project {
    pub fn watch_size(&self, dir: &StoreDir, bytes: u64) -> Result<()> {
        let is_large = bytes > NOTABLE_BYTES;
        if is_large == UpkeepCounters::load(dir).told_size {
            return Ok(());
        }
        let notice = is_large.then(|| self.read()).transpose()?.map(|it| it.size_notice(bytes));
        let writer = self.write_store_only()?;
        notice.map_or(Ok(()), |notice| writer.leave_notice(notice))?;
        let mut counters = UpkeepCounters::load(dir);
        counters.told_size = is_large;
        counters.save(dir);
        Ok(())
    }
}

impl Reader {
    fn size_notice(&self, bytes: u64) -> String {
        let mut counted = HashSet::new();
        let mut by_path: HashMap<String, u64> = HashMap::new();
        for change in (0..self.history.records.len())
            .flat_map(|index| self.changes_at(index, &PathFilter::default()).unwrap_or_default())
        {
            if let Some(node) = leaf(change.after).filter(|node| counted.insert(node.hash)) {
                let top = change.path.split_inclusive('/').take(2).collect();
                *by_path.entry(top).or_default() +=
                    self.objects.header(node.hash).map_or(0, |(_, size)| size);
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
}
