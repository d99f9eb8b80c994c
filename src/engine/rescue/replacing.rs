//! What `fp recover` does to the index, before and after it brings files back.

use anyhow::{Result, anyhow};

use super::copy::{FileSet, size_in, size_on_disk};
use super::look::Looker;
use crate::model::rescue::{Cause, Entry, Index, Moment, Worth, journals_of};

impl Looker<'_> {
    /// `index` as a look at these of its entries would leave it. It copies nothing, so a version that
    /// it adds cannot be read.
    pub fn foresee(&self, mut index: Index, paths: &[String]) -> Index {
        let moment = self.next_moment(&index);
        for path in paths {
            let Some(entry) = index.entries.get_mut(path) else { continue };
            let size = size_on_disk(self.root, path);
            match FileSet::find(self.root, path, entry.worth, &|_| true) {
                Ok(Some(set)) if self.is_same(entry, &set) => {}
                Ok(Some(set)) => match set.read(self.root) {
                    Ok(files) => entry.note(&moment, files, size.unwrap_or(0)),
                    Err(_) => entry.end_present(&moment, size),
                },
                Ok(None) => entry.end_present(&moment, None),
                Err(_) => {}
            }
        }
        Index { looks: moment.look, ..index }
    }

    /// Before these entries are brought back: copies what is there now, whatever the limits for a
    /// project, and keeps it as if it had been destroyed. Gives the look that finds it again. Needs the lock.
    pub fn keep_before_replacing(&self, paths: &[String]) -> Result<u64> {
        let mut index = self.vault.index()?;
        let moment = self.next_moment(&index);
        let replaced = Moment { look: moment.look + 1, cause: Cause::Recover, ..moment.clone() };
        let mut replaces = false;
        let mut all = paths.to_vec();
        for path in paths.iter().filter(|path| size_on_disk(self.root, path).is_none()) {
            // A program that still has a deleted database open goes on writing to its log.
            let is_database = index.entries.get(path).is_some_and(|it| it.worth == Worth::Database);
            let is_there =
                |journal: &String| is_database && size_on_disk(self.root, journal).is_some();
            all.extend(journals_of(path).into_iter().filter(is_there));
        }
        for path in &all {
            let journal = Entry { worth: Worth::Database, stamp: None, versions: Vec::new() };
            let entry = index.entries.entry(path.clone()).or_insert(journal);
            let Some(set) = FileSet::find(self.root, path, entry.worth, &|_| true)? else {
                entry.end_present(&moment, None);
                continue;
            };
            let (_, files) =
                (set.copy(self.root, self.vault, self.now_ns, &|_| true)).map_err(|why| {
                    anyhow!("{path} cannot be kept ({}), so nothing was changed", why.reason())
                })?;
            self.vault.sync(files.iter().map(|file| file.node.hash))?;
            let size = size_in(self.vault, &files);
            entry.note(&moment, files, size);
            entry.end_present(&replaced, Some(size));
            replaces = true;
        }
        match self.vault.save(&Index { looks: replaced.look, ..index }) {
            Err(error) if replaces => Err(error),
            // A full drive must not keep a missing file away.
            _ => Ok(moment.look),
        }
    }

    /// Once they are back, so that what happens to them next is seen. Needs the lock.
    pub fn note_brought_back(&self, paths: &[String]) -> Result<()> {
        let mut index = self.vault.index()?;
        let moment = self.next_moment(&index);
        let find = |path: &String| {
            FileSet::find(self.root, path, index.entries.get(path)?.worth, &|_| true).ok()?
        };
        let sets = paths.iter().filter_map(find).collect();
        self.copy(sets, &mut index, &moment, &|_| true)?;
        self.vault.save(&Index { looks: moment.look, ..index })
    }
}
