//! The safety net as a writer sees it: the spare and the rescue copies. Trouble with them stops
//! nothing, and is noted for `fp status`.

use anyhow::{Context as _, Result};

use crate::base::environment::now_ms;
use crate::engine::history::{HistoryEditor, Origin, Reachable};
use crate::engine::project::Project;
use crate::engine::rescue::{Looked, Looker, Loss, Vault};
use crate::engine::restore::put_back_settings;
use crate::engine::spare::{ClaimedSpare, Effort, Spare, tell_of_earlier};
use crate::engine::store::{LockedStore, state_files};
use crate::engine::worktree::Scanner;
use crate::model::anchors::History;
use crate::model::rescue::{Cause, Version};
use crate::model::scan::Scan;

/// How long after a large copy has failed it is tried again.
const RETRY_MS: i64 = 10 * 60_000;

pub struct Net {
    spare: Option<ClaimedSpare>,
    trouble: Option<anyhow::Error>,
    is_closed: bool,
}

impl Net {
    /// Also fills the store if it is hollow, and puts back the state that it has lost.
    pub fn open(project: &Project, store: &LockedStore) -> Result<Self> {
        let is_hollow = store.dir.is_hollow()?;
        let has_lost_contents =
            is_hollow && store.dir.state_file(state_files::IDENTITY).exists()?;
        let (mut spare, mut trouble) = match ClaimedSpare::of(project.root(), store) {
            Ok(spare) => (spare, None),
            // Starting anew would pass an empty history off as this spare's.
            Err(error) if has_lost_contents => {
                return Err(
                    error.context("The store has lost its contents, and its spare cannot be read")
                );
            }
            Err(error) => (None, Some(error)),
        };
        match &mut spare {
            Some(claimed) => {
                if is_hollow {
                    put_back_settings(project, &claimed.settings())?;
                    claimed.refill(store)?;
                }
                claimed.mend_state(store)?;
                trouble = claimed.trouble.take();
                store.objects.fall_back_on(claimed.spare.objects(), true);
            }
            None if is_hollow => store.dir.fill(std::iter::empty())?,
            None => {}
        }
        if spare.as_ref().map_or(is_hollow, |claimed| claimed.is_new) {
            tell_of_earlier(project.root(), store).ok();
        }
        Ok(Self { spare, trouble, is_closed: false })
    }

    pub fn spare(&self) -> Option<&ClaimedSpare> {
        self.spare.as_ref()
    }

    pub fn vault(&self) -> Option<Vault> {
        self.spare.as_ref().map(|claimed| Vault::beside(&claimed.spare.folder()))
    }

    /// If that cannot be noted, the next writer goes through the rebuild again, and finds nothing to add.
    pub fn end_rebuild(&mut self) {
        self.spare.as_mut().map(|it| it.spare.edit_record(|record| record.rebuilding = None));
    }

    /// Why there is no spare, although there should be one.
    pub fn trouble(&self) -> Option<String> {
        self.trouble.as_ref().map(|error| format!("{error:#}"))
    }

    /// Whether a spare may be there, although it could not be opened.
    pub fn may_have_spare(&self, store: &LockedStore) -> bool {
        let folder = Spare::folder_named_by(&store.dir).ok().flatten();
        folder.is_some_and(|folder| !matches!(folder.try_exists(), Ok(false)))
    }

    /// As [`HistoryEditor::repair`], with all that only the spare still has.
    pub fn repair(&mut self, editor: &mut HistoryEditor<'_>, origin: Origin) -> Result<()> {
        let Some(spare) = &self.spare else { return editor.repair(origin) };
        let heads = spare.newer_heads(editor.history.sequence, origin == Origin::Recovery);
        if heads.is_empty() { editor.repair(origin) } else { editor.adopt(&heads) }
    }

    pub fn mend_if_in_doubt(&self, store: &LockedStore, history: &History) {
        if self.spare().is_some_and(ClaimedSpare::has_history)
            && store.stamps.borrow().is_in_doubt()
        {
            // What cannot be mended now is still read from the spare.
            self.mend_objects(store, history).ok();
        }
    }

    /// Stores again all that the history needs and only the spare can give.
    pub fn mend_objects(&self, store: &LockedStore, history: &History) -> Result<()> {
        let (Some(spare), mut needed) = (&self.spare, Reachable::default()) else { return Ok(()) };
        spare.mend_packs(store)?;
        needed.add(&store.dir, history)?;
        spare.mend_objects(store, needed.objects.into_iter().map(|(hash, _)| hash).collect())
    }

    /// Takes the rescue copies of what `scan` left out.
    pub fn rescue(
        &mut self,
        store: &LockedStore,
        scanner: &Scanner<'_>,
        scan: &Scan,
        cause: Cause,
        order: u64,
    ) -> Vec<Loss> {
        let Some(vault) = self.vault() else { return Vec::new() };
        let (root, now_ns) = (scanner.project.root(), store.now_ns.get());
        let looked =
            Looker { root, vault: &vault, cause, order, now_ns }.look(scanner, &scan.uncovered);
        let Looked { losses, set_aside, pushed_out, trouble } =
            looked.unwrap_or_else(|error| Looked { trouble: Some(error), ..Looked::default() });
        if let Some(folder) = set_aside {
            let notice = "The index of the rescue copies was damaged. The copies, without their names, are in";
            store.notices.leave(format!("{notice} {}", folder.display())).ok();
        }
        if !pushed_out.is_empty() {
            let notice =
                "The rescue copies of destroyed files have passed 1 GiB, so fp has deleted one of";
            store.notices.leave(format!("{notice} {}", pushed_out.join(", "))).ok();
        }
        self.trouble = self.trouble.take().or(trouble);
        losses
    }

    pub fn close(
        &mut self,
        project: &Project,
        store: &LockedStore,
        history: &History,
        effort: Effort,
    ) {
        if std::mem::replace(&mut self.is_closed, true) {
            return;
        }
        if store.objects.read_from_spare() > 0 {
            // Damage seldom stops at what one command has happened to read.
            self.mend_objects(store, history).ok();
        }
        let note = store.dir.state_file(state_files::SPARE_TROUBLE);
        match self.spare.as_mut().map(|spare| spare.update(project, store, history, effort)) {
            Some(Err(error)) => self.trouble = Some(error),
            Some(Ok(false)) => {
                // Only the background can tell whether the last trouble is over.
                let last =
                    note.load_cache::<(String, i64)>().map(|(_, unix_ms)| now_ms() - unix_ms);
                let is_due = last.is_none_or(|age| !(0..RETRY_MS).contains(&age));
                return store.is_upkeep_due.update(|was_due| was_due || is_due);
            }
            _ => {}
        }
        self.trouble().map_or_else(|| note.remove(), |why| note.save_cache(&(why, now_ms()))).ok();
    }

    /// In the store and its spare. Says if there may be more.
    pub fn drop_some_empty_folders(&self, store: &LockedStore) -> bool {
        let in_spare = self.spare().is_some_and(|it| it.spare.objects().drop_some_empty_folders());
        store.objects.drop_some_empty_folders() || in_spare
    }

    /// Deletes the rescue copies for which `goes` holds. A spare in another data folder cannot be
    /// pruned, and loses its history until it is next used.
    pub fn forget(&self, store: &LockedStore, goes: impl Fn(&str, &Version) -> bool) -> Result<()> {
        self.vault().map(|vault| vault.forget(&goes)).transpose()?;
        Spare::others_of(&store.dir)?.iter().try_for_each(|other| {
            other.drop_history()?;
            Vault::beside(&other.folder()).forget(&goes).map(drop)
        })
    }

    /// Deletes the spares and the rescue copies, of a store that is about to go.
    pub fn delete(&mut self, project: &Project, store: &LockedStore) -> Result<()> {
        self.is_closed = true;
        let delete = || {
            let own = self.may_have_spare(store).then(|| Spare::of(project)).transpose()?.flatten();
            Spare::others_of(&store.dir)?.iter().chain(&own).try_for_each(Spare::delete)
        };
        delete().context("Cannot delete the spare")
    }
}
