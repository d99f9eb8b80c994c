//! Rebuilding a vanished project from its spare: the preview, and doing it.
//!
//! It only adds what the folder lacks, so it replaces nothing and can be run again.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow};
use serde::Serialize;

use super::spares_at;
use crate::app::anchors::ChangeReport;
use crate::app::confirm::{self, Consent, Destructive, Question, Report};
use crate::app::turns;
use crate::app::wording::{self, Line, Tone};
use crate::app::writing::{Listener, release};
use crate::base::environment::now_ms;
use crate::base::fail_point;
use crate::base::problem::problem;
use crate::base::text::{age, count, quoted_path, short_sha};
use crate::engine::query::{missing_of, plan_from_rescue};
use crate::engine::rescue::Vault;
use crate::engine::restore::{Source, make_root_with_mode};
use crate::engine::spare::{Effort, Fate, LastSeen, Origin, Rebuilding, Spare};
use crate::engine::worktree::Scanner;
use crate::engine::{Project, Writer};
use crate::model::files::{Change, PathFilter, Snapshot};
use crate::model::restore::{LeftAlone, Plan};
use crate::model::scan::Limits;

const LAST_STEP: &str = "the files of the last step";

/// The project that it is given is the place to rebuild in.
pub struct ProjectRequest {
    /// Where it was, as a real path.
    pub former_root: PathBuf,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ProjectReport {
    pub applied: bool,
    pub digest: Option<String>,
    pub root: String,
    pub anchors: usize,
    /// Of its last step or anchor.
    pub title: Option<String>,
    pub unix_ms: Option<i64>,
    /// What comes from the history, and what from the rescue copies.
    pub changes: Vec<ChangeReport>,
    pub rescued: Vec<ChangeReport>,
    pub left_alone: Vec<LeftAlone>,
    /// Whether the folder had files, which stay as they are.
    pub had_files: bool,
    /// `None` if it had no `.git`, or still has.
    pub git: Option<Origin>,
}

struct Rebuild {
    spare: Spare,
    seen: LastSeen,
    covered: Vec<Change>,
    rescue: Plan,
    had_files: bool,
}

impl ProjectRequest {
    /// Where it goes unless the person names a place.
    pub fn usual_place(&self) -> Result<PathBuf> {
        let spare = self.spare()?;
        if spare.fate() == Fate::OutOfReach {
            let message = format!(
                "{} is out of reach, perhaps on a drive that is not plugged in.",
                spare.root().display()
            );
            return Err(problem(
                message,
                "Plug it in, or add `--to DIR` to rebuild the project elsewhere.",
            ));
        }
        Ok(spare.root().to_owned())
    }

    fn spare(&self) -> Result<Spare> {
        spares_at(&self.former_root)?.into_iter().next().context("Its spare is gone")
    }

    fn plan(&self, place: &Project) -> Result<Rebuild> {
        let (spare, root) = (self.spare()?, place.root());
        let is_resumed = spare.root() == root && spare.record.rebuilding.is_some();
        let had_files = root.is_dir() && Scanner::new(place)?.has_files(Limits::PROJECT)?;
        let is_own = spare.root() == root;
        if place.store()?.is_some() && !(is_resumed && spare.fate() == Fate::Living)
            || had_files && !is_own
        {
            let hint = match spare.root() == root {
                true => format!("Rebuild it beside that: {}", spare.recover_command()),
                false => "Name a folder that is empty or does not exist.".to_owned(),
            };
            return Err(problem(format!("{} holds another project.", root.display()), hint));
        }
        let (seen, objects, vault) =
            (spare.last_seen()?, spare.objects(), Vault::beside(&spare.folder()));
        // Damage to one part is no reason to go without the others.
        let mut damage = Vec::new();
        let mut note = |what: &str, error: anyhow::Error| {
            damage.push(LeftAlone::failure(what, format_args!("{error:#}")))
        };
        let index =
            vault.index().map_err(|error| note("the rescue copies", error)).unwrap_or_default();
        let files = seen.at.as_ref().map(|(_, anchor)| Snapshot::load(&objects, anchor.tree));
        let files = files.and_then(|files| files.map_err(|error| note(LAST_STEP, error)).ok());
        let files = files.unwrap_or_else(|| Snapshot::empty(&objects, Default::default()));
        let is_wanted = |path: &str| {
            root.join(path).symlink_metadata().is_err() && files.has_room_for(path).unwrap_or(true)
        };
        let entries = index.entries.iter().filter(|(path, _)| is_wanted(path));
        let versions: Vec<_> = entries.filter_map(|(_, entry)| entry.present()).collect();
        let mut rescue = plan_from_rescue(root, &vault, &index, &versions, false)?;
        let rescued: HashSet<_> =
            versions.iter().flat_map(|it| &it.files).map(|it| &*it.path).collect();
        let covered =
            missing_of(root, &files, &PathFilter::default(), |path| rescued.contains(path));
        let covered = covered.map_err(|error| note(LAST_STEP, error)).unwrap_or_default();
        if seen.at.is_none() && seen.anchors > 0 {
            note(LAST_STEP, anyhow!("its commit cannot be read"));
        }
        let made: HashSet<_> = covered.iter().map(|change| &change.path).collect();
        rescue.changes.retain(|change| !made.contains(&change.path));
        let uncopied =
            index.left_out.iter().filter(|(path, _)| root.join(path).symlink_metadata().is_err());
        rescue.left_alone.extend(uncopied.map(|(path, why)| {
            LeftAlone::because(path, &format!("no full copy: {}", why.reason()))
        }));
        rescue.left_alone.extend(damage);
        Ok(Rebuild { spare, seen, covered, rescue, had_files: had_files && !is_resumed })
    }
}

impl Rebuild {
    fn digest(&self, place: &Project) -> Result<String> {
        confirm::digest(
            place,
            &(
                "rebuild",
                self.spare.folder().to_string_lossy(),
                &self.covered,
                &self.rescue.changes,
            ),
        )
    }

    fn report(&self, place: &Project) -> ProjectReport {
        let last = self.seen.at.as_ref().map(|(_, anchor)| anchor);
        ProjectReport {
            applied: false,
            digest: None,
            root: place.root().to_string_lossy().into_owned(),
            anchors: self.seen.anchors,
            title: last.map(|anchor| anchor.label.title.clone()),
            unix_ms: last.map(|anchor| anchor.unix_ms),
            changes: ChangeReport::list(&self.covered),
            rescued: ChangeReport::list(&self.rescue.changes),
            left_alone: self.rescue.left_alone.clone(),
            had_files: self.had_files,
            git: self.seen.origin.clone().filter(|_| !place.is_git()),
        }
    }
}

impl Destructive for ProjectRequest {
    type Report = ProjectReport;
    const CHANGED: &str = "The folder changed meanwhile, so nothing was done yet.";

    fn preview(&self, place: &Project, _: &mut dyn Listener) -> Result<ProjectReport> {
        let rebuild = self.plan(place)?;
        Ok(ProjectReport { digest: Some(rebuild.digest(place)?), ..rebuild.report(place) })
    }

    fn apply(
        &self,
        place: &Project,
        consent: &Consent,
        listener: &mut dyn Listener,
    ) -> Result<ProjectReport> {
        let mut rebuild = self.plan(place)?;
        consent.check(|| rebuild.digest(place))?;
        let commit = rebuild.seen.at.as_ref().map(|(commit, _)| *commit);
        let rebuilding = Rebuilding { former_root: self.former_root.clone().into(), commit };
        make_root_with_mode(place.root(), rebuild.spare.record.root_mode)?;
        let mut writer = Writer::open_from_spare(place, &mut rebuild.spare, Some(rebuilding))?;
        fail_point::pass("rebuilding");

        let covered =
            writer.restorer().put_back(std::mem::take(&mut rebuild.covered), Source::Store)?.plan;
        let rescued = writer
            .restorer()
            .put_back(std::mem::take(&mut rebuild.rescue.changes), Source::RescueCopies)?
            .plan;
        (rebuild.covered, rebuild.rescue.changes) = (covered.changes, rescued.changes);
        rebuild.rescue.left_alone.extend([covered.left_alone, rescued.left_alone].concat());
        turns::close_others(&mut writer)?;
        rebuild.seen.anchors = writer.history.timelines().all().count();
        writer.store.notices.take().into_iter().for_each(|notice| listener.notify(notice));
        writer.finish(Effort::Whole);
        fail_point::pass("rebuilt");
        rebuild.spare.edit_record(|record| record.rebuilding = None)?;
        release(writer);
        Ok(ProjectReport { applied: true, ..rebuild.report(place) })
    }
}

impl ProjectReport {
    pub fn is_complete(&self) -> bool {
        !self.left_alone.iter().any(|path| path.failed)
    }

    fn git_lines(&self, git: &Origin) -> Vec<Line> {
        let branch = git.branch.as_ref().map_or(String::new(), |branch| format!(" on {branch}"));
        let commit =
            git.commit.as_ref().map_or(String::new(), |it| format!(" at {}", short_sha(it)));
        let was = match &git.main_work_tree {
            Some(main) => format!("a worktree of {main},{branch}{commit}"),
            None => format!("{branch}{commit}").trim_start().to_owned(),
        };
        let first = Line::default()
            .and(Tone::Warning, "`.git` was not kept.")
            .and(Tone::Plain, format!(" It was {was}."));
        let (Some(source), Some(commit)) =
            (git.main_work_tree.as_ref().or(git.remote.as_ref()), &git.commit)
        else {
            return vec![
                first,
                Line::plain(
                    "It had nothing to fetch from, so its commits are gone unless you have another clone.",
                ),
            ];
        };
        let word = |text: &str| quoted_path(Path::new(text));
        let init = git.branch.as_deref().map_or(String::new(), |it| format!(" -b {}", word(it)));
        let commands = [
            format!("cd {}", word(&self.root)),
            format!(
                "git init{init} && git remote add -- origin {} && git fetch origin",
                word(source)
            ),
            format!("git reset {commit}"),
        ];
        let caveat = if git.main_work_tree.is_some() {
            ""
        } else {
            " Commits that were never pushed are gone, but their files are here."
        };
        let commands = commands.map(|command| Line::plain("  ").and(Tone::Strong, command));
        [
            first.and(Tone::Plain, caveat),
            Line::plain("To fetch it again, leaving the files as they are:"),
        ]
        .into_iter()
        .chain(commands)
        .collect()
    }
}

impl Report for ProjectReport {
    fn digest(&self) -> Option<String> {
        self.digest.clone()
    }

    fn lines(&self, listed: usize) -> Vec<Line> {
        let verb = if self.applied { "Rebuilt" } else { "Rebuild" };
        let last = self.title.as_ref().zip(self.unix_ms);
        let last = last.map(|(title, unix_ms)| {
            format!(" as it was {}, at \"{title}\"", age(unix_ms, now_ms()))
        });
        let mut lines = vec![
            Line::plain(format!("{verb} {}{}:", self.root, last.unwrap_or_default())),
            Line::plain(format!(
                "  {}, and the history of {}",
                wording::total(&self.changes),
                count(self.anchors, "anchor")
            )),
        ];
        if !self.rescued.is_empty() {
            lines.push(Line::plain(
                "From the rescue copies, as they were at the last prompt or stop:",
            ));
            lines.extend(wording::changes(&self.rescued, wording::verbs(self.applied), listed));
        }
        lines.extend(self.left_alone.iter().take(listed).map(wording::left_alone));
        lines.extend(wording::rest(self.left_alone.len(), listed));
        if self.had_files {
            lines.push(Line::plain("The files that are there stay as they are. `fp diff` shows how they differ, and `fp timetravel @` takes that back."));
        }
        lines.extend(self.git.iter().flat_map(|git| self.git_lines(git)));
        lines
    }

    fn warnings(&self) -> Vec<String> {
        Vec::new()
    }

    fn question(&self) -> Option<Question> {
        Some(Question { short: "Rebuild?", full: "Rebuild it?".to_owned() })
    }
}
