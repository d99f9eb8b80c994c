//! Recording what a restore is about to do, doing it, and finishing it if it was cut short.

use std::collections::{BTreeMap, HashSet};
use std::fs;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::elsewhere::copy_out;
use super::restorer::{Outcome, Restorer};
use super::stage::{Secured, Staging};
use crate::base::fail_point;
use crate::engine::fs::disk;
use crate::engine::rescue::Vault;
use crate::engine::spare::Spare;
use crate::engine::store::{Damaged, edit_overrides, load_overrides, state_files};
use crate::engine::worktree::{Scanner, keep_ignoring_what_was_left_out, set_exceptions};
use crate::model::anchors::{AnchorId, Label};
use crate::model::coverage::Exceptions;
use crate::model::files::{Change, leaf};
use crate::model::restore::LeftAlone;

/// What gives the new files, and keeps the old.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub enum Source {
    #[default]
    Store,
    /// Nothing of these passes through the store.
    RescueCopies,
}

/// All that is needed to finish a restore, saved before the first file is touched.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Intent {
    pub changes: Vec<Change>,
    #[serde(default)]
    pub source: Source,
    #[serde(default)]
    pub is_recovery: bool,
    /// The modes of read-only folders that are opened for the time being.
    pub opened: Vec<(String, u32)>,
    /// `None` if they stay as they are.
    #[serde(alias = "lingering")]
    pub exceptions: Option<Exceptions>,
    /// For each path, the `since` from which its loans end once it is restored.
    #[serde(default)]
    pub settled: BTreeMap<String, u64>,
    pub arrive_at: Option<AnchorId>,
    pub seal_as: Option<Label>,
}

impl Restorer<'_> {
    fn vault(&self, source: Source) -> Result<Option<Vault>> {
        let Source::RescueCopies = source else { return Ok(None) };
        let spare = Spare::folder_named_by(&self.store.dir)?.context("The store has no spare")?;
        Ok(Some(Vault::beside(&spare)))
    }

    pub(super) fn staging<'a>(&'a self, vault: Option<&'a Vault>) -> Staging<'a> {
        Staging {
            root: self.project.root(),
            folder: vault.map_or_else(|| self.store.dir.own(state_files::STAGING), Vault::staging),
            keeper: vault.map_or(&*self.store.objects, |vault| vault),
            abilities: self.store.abilities,
            progress: &self.project.progress,
            secured: Secured::default(),
        }
    }

    /// Writes files without a plan, and so without a safety anchor: each must be new, or replace
    /// one that the rescue copies hold.
    pub fn put_back(&mut self, changes: Vec<Change>, source: Source) -> Result<Outcome> {
        if changes.is_empty() {
            return Ok(Outcome::default());
        }
        let (vault, mut left_alone) = (self.vault(source)?, Vec::new());
        let exceptions =
            vault.as_ref().map(|vault| self.keeping_out(&changes, vault)).transpose()?;
        let new = changes.iter().filter_map(|change| leaf(change.after)).map(|node| node.hash);
        if let Some(vault) = vault.as_ref().filter(|vault| !vault.can_stage(new))
            && changes.iter().all(|change| change.before.is_none())
        {
            // With nothing to replace, a full drive under the rescue copies need not stop it.
            let keep_out = |overrides: &mut _| {
                set_exceptions(self.project, overrides, exceptions.unwrap_or_default())
            };
            edit_overrides(self.store, self.history, keep_out)?;
            let plan = copy_out(self.project.root(), changes, vault, &self.project.progress)?;
            return Ok(Outcome { plan, ..Outcome::default() });
        }
        let staging = self.staging(vault.as_ref());
        staging.clear()?;
        let changes = staging.stage(changes, &mut left_alone)?;
        let opened = staging.read_only_folders(&changes);
        let intent =
            Intent { changes, source, opened, exceptions, is_recovery: true, ..Intent::default() };
        self.commit_to(intent, staging.secured, left_alone)
    }

    /// The turn that deleted an ignored file may have deleted its ignore file too, and a rescue copy
    /// must not reach the store that way.
    fn keeping_out(&self, changes: &[Change], vault: &Vault) -> Result<Exceptions> {
        let (scanner, overrides) =
            (Scanner::new(self.project)?, load_overrides(&self.store.dir, self.history)?);
        let (mut checker, mut exceptions) = (scanner.checker(), overrides.exceptions);
        for change in changes {
            let fits = leaf(change.after)
                .is_some_and(|node| vault.size_of(node.hash) <= disk::MAX_FILE_BYTES);
            if fits && checker.exclusion_once_there(&change.path, false)?.is_none() {
                exceptions.ignored.insert(change.path.clone());
            }
        }
        Ok(exceptions)
    }

    pub(super) fn commit_to(
        &mut self,
        intent: Intent,
        secured: Secured,
        left_alone: Vec<LeftAlone>,
    ) -> Result<Outcome> {
        self.store.dir.state_file(state_files::INTENT).save(&intent)?;
        fail_point::pass("intended");
        let mut outcome = self.carry_out(intent, secured).context("The files were changed, but that could not be recorded; the next command that writes does it")?;
        outcome.plan.left_alone.extend(left_alone);
        outcome.plan.left_alone.sort_by(|a, b| a.path.cmp(&b.path));
        Ok(outcome)
    }

    fn carry_out(&mut self, intent: Intent, secured: Secured) -> Result<Outcome> {
        let (vault, is_recovery) = (self.vault(intent.source)?, intent.is_recovery);
        let plan = Staging { secured, ..self.staging(vault.as_ref()) }
            .swap_in(&intent.changes, &intent.opened)?;
        fail_point::pass("swapped");
        self.project.regain_footing();
        edit_overrides(self.store, self.history, |overrides| {
            let failed: HashSet<_> = plan.left_alone.iter().map(|it| it.path.as_str()).collect();
            overrides.end_loans(|path, loan| {
                intent.settled.get(path).is_some_and(|&from| loan.since >= from)
                    && !failed.contains(path)
            });
            intent.exceptions.map_or(Ok(()), |new| set_exceptions(self.project, overrides, new))
        })?;
        if let Some(index) = intent
            .arrive_at
            .and_then(|id| self.history.position(id))
            .filter(|&index| Some(index) != self.history.current)
        {
            self.editor().move_to(index)?;
        }
        self.store.read_the_clock()?;
        let sealed = intent.seal_as.map_or(Ok(None), |label| self.seal(label))?;
        self.end_intent(vault.as_ref())?;
        Ok(Outcome { plan, sealed, is_recovery, ..Outcome::default() })
    }

    /// A file that came out of the project and could not go back may be the only copy of a save.
    fn end_intent(&self, vault: Option<&Vault>) -> Result<()> {
        let aside =
            vault.map_or_else(|| self.store.dir.own(state_files::SET_ASIDE), Vault::set_aside);
        let staging = self.staging(vault);
        if staging.set_aside(&aside)? {
            self.store.notices.leave(format!(
                "A restore that went wrong left files that no anchor holds. They are in {}",
                aside.display()
            ))?;
        }
        self.store.dir.state_file(state_files::INTENT).remove()?;
        let trash = self.store.dir.own(state_files::TRASH);
        let is_deferred = vault.is_none()
            && staging.spent().is_dir()
            && fs::create_dir_all(&trash).is_ok()
            && fs::rename(staging.spent(), trash.join(uuid::Uuid::new_v4().to_string())).is_ok();
        staging.clear()?;
        self.store.is_upkeep_due.update(|was_due| was_due || is_deferred);
        Ok(())
    }

    /// Finishes a restore that was cut short. A path that has been edited since stays as it is.
    pub fn resume(&mut self) -> Result<Option<Outcome>> {
        let intent: Intent = match self.store.dir.state_file(state_files::INTENT).load() {
            Err(error) if error.is::<Damaged>() => return self.give_up().map(|()| None),
            Err(error) => return Err(error),
            Ok(None) => return Ok(None),
            Ok(Some(intent)) => intent,
        };
        let finish = |restorer: &mut Self| {
            restorer.staging(restorer.vault(intent.source)?.as_ref()).renew(&intent.changes)?;
            restorer.carry_out(intent, Secured::default())
        };
        finish(self).context("An interrupted timetravel could not be finished").map(Some)
    }

    /// Nobody knows any more what it was to do, so whatever it has done is sealed as such.
    fn give_up(&mut self) -> Result<()> {
        let advice = self
            .history
            .current()
            .map(|id| format!("`fp timetravel {id}` goes back to before it."));
        self.store.notices.tell_of_damage(state_files::INTENT, &advice.unwrap_or_default())?;
        let overrides = load_overrides(&self.store.dir, self.history)?;
        keep_ignoring_what_was_left_out(self.project, self.history, self.store, overrides)?;
        self.seal(Label::human("Found after an interrupted timetravel"))?;
        self.end_intent(None)
    }
}
