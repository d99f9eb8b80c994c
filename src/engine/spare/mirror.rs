//! Keeping a spare current: the store's objects, and one file with all else that a rebuild needs.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::claim::ClaimedSpare;
use super::links::{Effort, Linker};
use super::record::Spare;
use crate::base::fail_point;
use crate::engine::fs::{checksummed, disk};
use crate::engine::project::Project;
use crate::engine::store::{FileSpec, LockedStore, Objects, Operation, StoreDir, state_files};
use crate::model::anchors::History;
use crate::model::files::Hash;

/// The state that outlasts a command. The rest is cached, or about work that is under way.
pub(super) const MIRRORED: [&FileSpec; 6] = [
    state_files::SAFE,
    state_files::OVERRIDES,
    state_files::FORGOTTEN,
    state_files::QUIET_TURNS,
    state_files::TURNS,
    state_files::STEPS,
];
/// The files in `.fp`, which no anchor holds.
const SETTINGS: [&str; 2] = ["safe", "ignore"];

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Mirror {
    /// See [`LockedStore::leave_spare_token`]. 0 while something is missing.
    pub token: u64,
    /// `None` until the objects of a first one are there.
    pub history: Option<MirroredHistory>,
    /// The JSON of each state file, by its name.
    pub files: BTreeMap<String, String>,
    pub settings: BTreeMap<String, String>,
    pub origin: Option<Origin>,
}

/// Commits are in hex, and are parsed only when they are needed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct MirroredHistory {
    pub sequence: u64,
    heads: String,
    current: Option<String>,
    latest: Option<String>,
    /// The newest commit, if it is a step on the current anchor.
    step: Option<String>,
    pub anchors: usize,
}

/// Where to get the project's `.git`, which is not kept.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Origin {
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub remote: Option<String>,
    /// For a linked worktree.
    pub main_work_tree: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) stamp: Option<u64>,
}

impl MirroredHistory {
    fn of(history: &History) -> Self {
        let hex = |index: usize| history.records[index].commit.to_string();
        Self {
            sequence: history.sequence,
            heads: history.heads().iter().map(|head| format!("{head} ")).collect(),
            current: history.current.map(hex),
            latest: history.heading.map(hex),
            step: Self::step_of(history),
            anchors: history.records.iter().filter(|record| !record.is_step).count(),
        }
    }

    fn step_of(history: &History) -> Option<String> {
        let newest = history.records.len().checked_sub(1)?;
        let is_on_current =
            history.records[newest].is_step && history.anchor_under(newest) == history.current;
        is_on_current.then(|| history.records[newest].commit.to_string())
    }

    pub fn operation(&self) -> Operation {
        Operation {
            sequence: self.sequence,
            heads: self.heads.split(' ').filter_map(Hash::from_hex).collect(),
            current: self.current.as_deref().and_then(Hash::from_hex),
            latest: self.latest.as_deref().and_then(Hash::from_hex),
        }
    }

    pub fn step(&self) -> Option<Hash> {
        self.step.as_deref().and_then(Hash::from_hex)
    }
}

impl Mirror {
    /// Says whether all could be read. What could not stays as it was.
    fn take_files(&mut self, project: &Project, dir: &StoreDir) -> bool {
        let mut is_whole = true;
        for file in MIRRORED {
            match dir
                .state_file(file)
                .json()
                .and_then(|json| Ok(json.map(String::from_utf8).transpose()?))
            {
                Ok(Some(json)) => drop(self.files.insert(file.name.to_owned(), json)),
                Ok(None) if file == state_files::OVERRIDES => drop(self.files.remove(file.name)),
                // fp removes none of the others, so the store may be in the middle of being deleted.
                Ok(None) => {}
                Err(_) => is_whole = false,
            }
        }
        for name in SETTINGS {
            let file = project.root().join(".fp").join(name);
            match disk::look(&file).map(|found| found.filter(|_| file.is_file())) {
                Ok(None) => drop(self.settings.remove(name)),
                _ => self
                    .settings
                    .extend(fs::read_to_string(file).map(|text| (name.to_owned(), text))),
            }
        }
        is_whole
    }

    /// A turn may delete `.git` first, so what was last known stays.
    fn take_origin(&mut self, project: &Project) {
        let Some(git) = &project.git else { return };
        let stamp = Some(git.origin_stamp());
        if self.origin.as_ref().is_none_or(|origin| origin.stamp != stamp) {
            let (head, main) = (git.head(), git.main_work_tree());
            let main_work_tree = main.map(|root| root.to_string_lossy().into_owned());
            let (commit, branch, remote) = (head.commit, head.branch, git.remote_address());
            if commit.is_some() || self.origin.as_ref().is_none_or(|known| known.commit.is_none()) {
                self.origin = Some(Origin { commit, branch, remote, main_work_tree, stamp });
            }
        }
    }
}

impl Spare {
    fn mirror_path(&self) -> PathBuf {
        self.folder().join("state")
    }

    /// Without one, the history is gathered from the commits.
    pub(super) fn mirror(&self) -> Result<Option<Mirror>> {
        checksummed::load(&self.mirror_path())
    }

    pub fn is_behind(&self) -> bool {
        self.mirror().is_ok_and(|mirror| mirror.is_some_and(|mirror| mirror.token == 0))
    }

    /// The slow part of a large copy, which needs only upkeep's lock.
    pub fn copy_objects_of(&self, dir: &StoreDir) -> Result<()> {
        let (from, to) = (Objects::at(&dir.git_dir()), self.objects());
        dir.hand_back(self.root());
        let mut linker = Linker::new(&from, &to, Effort::Whole);
        linker.add_missing()?;
        Ok(linker.sync()?)
    }
}

impl ClaimedSpare {
    /// Gives the spare what this writer has done. Says whether that is all of it.
    pub fn update(
        &mut self,
        project: &Project,
        store: &LockedStore,
        history: &History,
        effort: Effort,
    ) -> Result<bool> {
        // A file with a second name is not handed back.
        store.dir.hand_back(project.root());
        let added = self.add_objects(store, effort);
        let has_objects = added.as_ref().is_ok_and(|has| *has);
        fail_point::pass("linked");

        let mut mirror = self.mirror.clone().unwrap_or_default();
        let is_known =
            |known: &MirroredHistory| self.was_current && known.sequence == history.sequence;
        match &mut mirror.history {
            _ if !has_objects => {}
            Some(known) if is_known(known) => known.step = MirroredHistory::step_of(history),
            outdated => *outdated = Some(MirroredHistory::of(history)),
        }
        let has_files = mirror.take_files(project, &store.dir);
        mirror.take_origin(project);
        store.ensure_still_there()?;
        let is_whole = has_objects && has_files;
        if !is_whole || !self.was_current || self.mirror.as_ref() != Some(&mirror) {
            mirror.token = if is_whole { getrandom::u64()? } else { 0 };
            // After a power cut that takes it, the commits speak for it.
            checksummed::save(&self.spare.mirror_path(), &mirror, false)?;
        }
        self.spare.hand_back();
        fail_point::pass("mirrored");
        store.leave_spare_token(mirror.token)?;
        self.mirror = Some(mirror);
        added
    }

    fn add_objects(&self, store: &LockedStore, effort: Effort) -> Result<bool> {
        let spare = self.spare.objects();
        let (mut linker, mut packed_meanwhile) =
            (Linker::new(&store.objects, &spare, effort), Vec::new());
        for hash in store.objects.touched() {
            packed_meanwhile.extend((!linker.loose(hash)?).then_some(hash));
        }
        if self.was_current {
            linker.add_missing_packs()?
        } else {
            linker.add_missing()?
        }
        Ok(!linker.is_behind && packed_meanwhile.into_iter().all(|hash| spare.has(hash)))
    }
}
