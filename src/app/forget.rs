//! Deleting history for good: the preview, doing it, and the report of either.

use std::collections::BTreeSet;

use anyhow::Result;
use bytesize::ByteSize;
use serde::Serialize;
use serde_json::json;

use super::anchors::AnchorReport;
use super::confirm::{Consent, Destructive, Question, Report};
use super::wording::{FORGET_QUESTION, Line};
use super::writing::{Listener, write};
use super::{confirm, gc, turns, wording};
use crate::base::fail_point;
use crate::base::text::{count, inert};
use crate::engine::query::{Differ, is_forgotten, preview_forget};
use crate::engine::spare::{Effort, Spare, WaitingTurns};
use crate::engine::store::{PruneMode, StoreDir};
use crate::engine::upkeep::{Upkeep, UpkeepLock, forget_history};
use crate::engine::{Project, Reader, Writer};
use crate::model::anchors::{AnchorId, Forget, Forgotten, resolve};
use crate::model::diff::Comparison;
use crate::model::rescue::Version;

pub enum ForgetRequest {
    /// As they were typed.
    Anchors(Vec<String>),
    Other(Forget),
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ForgetReport {
    #[serde(skip)]
    pub forget: Forget,
    pub applied: bool,
    pub digest: Option<String>,
    pub anchors: Vec<String>,
    pub steps: Vec<String>,
    /// For a preview of forgetting paths: the files that they select.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub files: BTreeSet<String>,
    pub made_safe: Vec<String>,
    pub copies: Vec<String>,
    /// The anchors and steps that may hold the paths, and cannot be read where they would.
    pub unreadable: Vec<String>,
    /// The ignored files that a restore has borrowed, and that go for good.
    pub borrowed: Vec<String>,
    /// The paths of which rescue copies go.
    pub rescued: Vec<String>,
    /// `None` for a preview.
    pub upkeep: Option<Upkeep>,
    /// For a preview: the anchors, newest first.
    #[serde(skip)]
    doomed: Vec<AnchorReport>,
}

/// Whether fp keeps anything of the project, even without a whole store.
pub fn is_anything_kept(project: &Project) -> Result<bool> {
    let waiting = WaitingTurns::of(project.root()).and_then(|waiting| waiting.load());
    Ok(StoreDir::has_remains(project.root())?
        || matches!(Spare::of(project), Ok(Some(_)))
        || matches!(waiting, Ok(Some(_))))
}

impl ForgetRequest {
    fn resolve(&self, reader: &Reader) -> Result<Forget> {
        Ok(match self {
            Self::Anchors(typed) => Forget::Anchors(
                typed.iter().map(|typed| reader.resolve_name(typed)).collect::<Result<_>>()?,
            ),
            Self::Other(Forget::Paths(paths)) => {
                Forget::Paths(resolve::names_in_history(&reader.history, paths.clone()))
            }
            Self::Other(forget) => forget.clone(),
        })
    }
}

/// Runs `look` once interrupted turns are sealed.
fn settled<T>(
    project: &Project,
    listener: &mut dyn Listener,
    look: impl FnOnce(&Reader) -> Result<T>,
) -> Result<T> {
    // Finishing a bisect would move files into a step, only for that to be forgotten too.
    project.store()?.map(|_| Writer::open_store_only(project)).transpose()?;
    write(project, listener, |writer| look(writer))
}

/// Leaves out the time of `--before`, which moves on between a preview and its confirmation.
fn digest(project: &Project, forget: &Forget, doomed: &Forgotten) -> Result<String> {
    let what = match forget {
        Forget::Paths(paths) => json!(["forget paths", paths, doomed.made_safe]),
        Forget::All => json!("forget all"),
        _ => json!("forget"),
    };
    confirm::digest(
        project,
        &(what, &doomed.anchors, &doomed.steps, &doomed.borrowed, &doomed.rescued),
    )
}

/// Each was added by one of those that hold it.
fn files(differ: Differ<'_>, forget: &Forget, doomed: &Forgotten) -> BTreeSet<String> {
    let Forget::Paths(filter) = forget else { return BTreeSet::new() };
    let holders = doomed.anchors.iter().chain(&doomed.steps);
    // Damage must not keep a secret from being forgotten.
    let changes = holders.filter_map(|&id| differ.changes(Comparison::Turn(id), filter).ok());
    changes.flatten().filter_map(|change| Some(change.of_files()?.path)).collect()
}

impl Destructive for ForgetRequest {
    type Report = ForgetReport;
    const CHANGED: &str = "The anchors changed meanwhile, so nothing was done yet.";

    fn preview(&self, project: &Project, listener: &mut dyn Listener) -> Result<ForgetReport> {
        settled(project, listener, |reader| {
            let forget = self.resolve(reader)?;
            let (doomed, timelines) =
                (preview_forget(project, &reader.history, &forget)?, reader.history.timelines());
            let report = |&id| {
                Ok(AnchorReport::at(&reader.history, &timelines, reader.history.index_of(id)?))
            };
            Ok(ForgetReport {
                digest: Some(digest(project, &forget, &doomed)?),
                doomed: doomed.anchors.iter().rev().map(report).collect::<Result<_>>()?,
                files: files(reader.differ(), &forget, &doomed),
                ..ForgetReport::new(forget, doomed, None)
            })
        })
    }

    fn apply(
        &self,
        project: &Project,
        consent: &Consent,
        listener: &mut dyn Listener,
    ) -> Result<ForgetReport> {
        let forget = settled(project, listener, |reader| self.resolve(reader))?;
        let accept = |doomed: &Forgotten| consent.check(|| digest(project, &forget, doomed));
        let dir = project.require_store()?;
        let _alone = UpkeepLock::acquire(&dir)?;
        let mut writer = Writer::open_store_only(project)?;
        if matches!(forget, Forget::All) {
            let forgotten = preview_forget(project, &writer.history, &forget)?;
            accept(&forgotten)?;
            let upkeep = Upkeep { bytes_before: dir.size(), ..Upkeep::default() };
            writer.delete_everything()?;
            return Ok(ForgetReport::new(forget, forgotten, Some(upkeep)));
        }
        let forgotten = forget_history(&mut writer.editor(), project, &forget, accept)?;
        let goes = |_: &str, version: &Version| is_forgotten(&forget, version);
        let unrescued = writer.net.forget(&writer.store, goes).err();
        drop(writer);
        fail_point::pass("forgotten");
        let mut upkeep = gc::compact(project, &dir, Some(PruneMode::Purge), &forgotten.versions)?;
        let mut writer = Writer::open_store_only(project)?;
        turns::purge(&writer.store, &writer.history, &forget)?;
        writer.finish(Effort::Whole);
        let in_spare = unrescued.map(|error| format!("{error:#}"));
        let in_spare =
            in_spare.or(writer.net.trouble().filter(|_| writer.net.may_have_spare(&writer.store)));
        let in_spare = in_spare.map(|why| format!("in the spare: {why}"));
        let stray = dir.stray().map(|stray| format!("{} holds another store", stray.display()));
        upkeep.not_pruned = upkeep.not_pruned.or(in_spare).or(stray);
        Ok(ForgetReport::new(forget, forgotten, Some(upkeep)))
    }
}

impl ForgetReport {
    fn new(forget: Forget, forgotten: Forgotten, upkeep: Option<Upkeep>) -> Self {
        let ids = |ids: &[AnchorId]| ids.iter().map(AnchorId::to_string).collect();
        Self {
            forget,
            applied: upkeep.is_some(),
            digest: None,
            anchors: ids(&forgotten.anchors),
            steps: ids(&forgotten.steps),
            files: BTreeSet::new(),
            made_safe: forgotten.made_safe,
            copies: forgotten.copies,
            unreadable: ids(&forgotten.unreadable),
            borrowed: forgotten.borrowed,
            rescued: forgotten.rescued,
            upkeep,
            doomed: Vec::new(),
        }
    }

    fn is_empty(&self) -> bool {
        let is_all = matches!(self.forget, Forget::All);
        self.anchors.is_empty() && self.steps.is_empty() && self.rescued.is_empty() && !is_all
    }

    fn extent(&self) -> String {
        let steps = match self.steps.len() {
            0 => String::new(),
            steps => format!(" and {}", count(steps, "step")),
        };
        let paths = match &self.forget {
            Forget::Paths(filter) => format!("{} in ", inert(&filter.paths().join(", "))),
            _ => String::new(),
        };
        let rescued = match self.rescued.len() {
            0 => String::new(),
            files => format!(", and rescue copies of {}", count(files, "file")),
        };
        format!("{paths}{}{steps}{rescued}", count(self.anchors.len(), "anchor"))
    }
}

impl Report for ForgetReport {
    fn digest(&self) -> Option<String> {
        self.digest.clone()
    }

    fn lines(&self, listed: usize) -> Vec<Line> {
        let mut lines = vec![Line::plain(match &self.upkeep {
            Some(_) if self.is_empty() => "There was nothing to forget.".to_owned(),
            None if self.is_empty() => return vec![Line::plain("There is nothing to forget.")],
            Some(_) if matches!(self.forget, Forget::All) => {
                format!("Forgot {}. The store and its spare are gone.", self.extent())
            }
            Some(upkeep) => {
                let size = ByteSize(upkeep.bytes_after);
                format!("Forgot {}. The store takes {size} now.", self.extent())
            }
            None => format!("Forget {}:", self.extent()),
        })];
        let mut borrowed = Vec::from_iter((!self.borrowed.is_empty()).then(|| {
            let fate = if self.applied { "went" } else { "go" };
            Line::warning(&format!("Your own versions of these ignored files, which a restore had borrowed, {fate} too:"))
        }));
        borrowed.extend(self.borrowed.iter().take(listed).map(|it| Line::plain(format!("  {it}"))));
        borrowed.extend(wording::rest(self.borrowed.len(), listed));
        if self.applied {
            return [lines, borrowed].concat();
        }
        lines.extend(self.doomed.iter().take(listed).map(|it| Line::plain("  ").and_anchor(it)));
        lines.extend(wording::rest(self.doomed.len(), listed));
        if matches!(&self.forget, Forget::Paths(typed) if !self.files.is_empty() && !self.files.iter().eq(typed.paths()))
        {
            lines.push(Line::plain(format!("That is {}:", count(self.files.len(), "file"))));
            lines.extend(self.files.iter().take(listed).map(|it| Line::plain(format!("  {it}"))));
            lines.extend(wording::rest(self.files.len(), listed));
        }
        if !self.made_safe.is_empty() {
            lines.push(Line::plain("What is still on disk stays there, and joins `.fp/safe`."));
        }
        if matches!(self.forget, Forget::All) {
            lines.push(Line::plain(
                "The store and its spare go, with any files that a restore has set aside.",
            ));
        }
        if matches!(self.forget, Forget::Anchors(_)) {
            lines.push(Line::plain(
                "Later anchors keep their files. To be rid of a secret, use `fp forget --path`.",
            ));
        }
        [lines, borrowed].concat()
    }

    fn warnings(&self) -> Vec<String> {
        let unpruned = self.upkeep.iter().flat_map(|upkeep| &upkeep.not_pruned);
        let unpruned = unpruned
            .map(|why| format!("The forgotten bytes may still be in the store's files: {why}"));
        let unsearched = self.unreadable.first().map(|id| {
            let others = count(self.unreadable.len(), "anchor");
            format!("{others}, such as {id}, cannot be read and may hold it too. Forget it again once they can.")
        });
        unsearched.into_iter().chain(unpruned).collect()
    }

    /// With nothing to lose it runs unasked, and clears out what an earlier one left on disk.
    fn question(&self) -> Option<Question> {
        (!self.is_empty())
            .then(|| Question { short: FORGET_QUESTION, full: FORGET_QUESTION.to_owned() })
    }
}
