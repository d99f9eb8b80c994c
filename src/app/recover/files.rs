//! Bringing files of a living project back: the preview, and doing it.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use bytesize::ByteSize;
use serde::Serialize;

use super::choice::choose;
use super::listing::index_now;
use super::losses::command_at;
use crate::app::anchors::ChangeReport;
use crate::app::confirm::{self, Consent, Destructive, Overruled, Question, Report};
use crate::app::restore::{RestoreReport, RestoreRequest};
use crate::app::turns::{self, OpenTurn};
use crate::app::wording::{self, Line, Tone};
use crate::app::writing::{Listener, catch_up, write};
use crate::base::environment::now_ms;
use crate::base::text::age;
use crate::engine::query::{IS_THERE, missing_of, plan_from_rescue};
use crate::engine::rescue::{Looker, Vault, lists_in_force};
use crate::engine::restore::{Source, copy_out};
use crate::engine::worktree::Scanner;
use crate::engine::{Project, Reader, Writer};
use crate::model::anchors::AnchorId;
use crate::model::files::{Change, PathFilter};
use crate::model::rescue::{Index, Version, Worth, database_of, journals_of};
use crate::model::restore::{LeftAlone, Plan};

const IS_LISTED: &str =
    "you have listed it in `.fp`, so what is there cannot be kept; move that away, or use `--to`";
/// Of more files than this, the versions are not spelled out.
const MOST_DESCRIBED: usize = 5;

pub struct FilesRequest {
    /// One for each path that was typed.
    pub paths: Vec<PathFilter>,
    /// A version's number or an anchor, as it was typed.
    pub at: Option<String>,
    /// A folder to write to instead, in which nothing is replaced.
    pub to: Option<PathBuf>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct FilesReport {
    pub applied: bool,
    pub digest: Option<String>,
    /// From the rescue copies or, with `to`, from anywhere.
    pub changes: Vec<ChangeReport>,
    pub left_alone: Vec<LeftAlone>,
    #[serde(skip)]
    versions: Vec<String>,
    /// Of the files that anchors hold.
    pub restores: Vec<RestoreReport>,
    pub to: Option<String>,
    pub warnings: Vec<String>,
    /// Brings back what the rescue copies replaced.
    pub return_command: Option<String>,
    /// The version and the paths that it names.
    pub return_at: Option<String>,
    pub return_paths: Vec<String>,
    pub mid_turn: Vec<OpenTurn>,
}

#[derive(Default)]
struct FilesPlan {
    vault: Option<Vault>,
    rescue: Plan,
    /// The files and databases that `rescue` changes.
    entries: Vec<String>,
    covered: Vec<(AnchorId, PathFilter)>,
    /// Which version each of them gets.
    versions: Vec<String>,
    warnings: Vec<String>,
}

impl FilesRequest {
    fn plan(&self, reader: &Reader) -> Result<FilesPlan> {
        let (project, mut plan) = (&reader.project, FilesPlan::default());
        plan.vault = Vault::of(project)?;
        let all = PathFilter::joined(&self.paths);
        let now = |vault| index_now(project, vault, &all, reader.history.next_order);
        let index: Index = plan.vault.as_ref().map(now).transpose()?.unwrap_or_default();
        let (mut versions, mut seen) = (Vec::new(), HashSet::new());
        for filter in &self.paths {
            let chosen = choose(reader, &index, filter, self.at.as_deref())?;
            versions.extend(chosen.rescued.into_iter().filter(|it| seen.insert(&it.files[0].path)));
            plan.covered.extend(chosen.covered);
        }
        // A journal goes back only with its database, and elsewhere only if that does not.
        let paths: HashSet<_> = versions.iter().map(|it| it.files[0].path.as_str()).collect();
        versions.retain(|it| {
            let path = &it.files[0].path;
            let is_alone = database_of(path).is_some_and(|database| !paths.contains(database));
            !index.is_lone_journal(path) || self.to.is_some() && is_alone
        });
        if let Some(vault) = &plan.vault {
            let root = self.to.as_deref().unwrap_or(project.root());
            let lists = lists_in_force(&Scanner::new(project)?, &mut index.clone())?;
            let why_it_stays = |path: &str| {
                self.to.as_ref().map(|_| IS_THERE).or(lists.names(path, false).then_some(IS_LISTED))
            };
            plan.rescue = plan_from_rescue(root, vault, &index, &versions, why_it_stays)?;
        }
        let changed: HashSet<_> =
            plan.rescue.changes.iter().map(|change| change.path.as_str()).collect();
        let is_changed = |version: &&Version| {
            let path = &version.files[0].path;
            journals_of(path).iter().chain([path]).any(|it| changed.contains(it.as_str()))
        };
        let is_few = versions.len() <= MOST_DESCRIBED;
        for version in versions.into_iter().filter(is_changed) {
            let path = &version.files[0].path;
            plan.entries.push(path.clone());
            if is_few {
                let (size, age) = (ByteSize(version.size), age(version.unix_ms, now_ms()));
                plan.versions.push(format!(
                    "That is version {} of {path}: {size}, copied {age}.",
                    version.look
                ));
            }
            plan.warnings.extend(self.warning(project, &index, version));
        }
        plan.warnings.dedup();
        plan.warnings.truncate(MOST_DESCRIBED);
        Ok(plan)
    }

    fn warning(&self, project: &Project, index: &Index, version: &Version) -> Option<String> {
        let path = &version.files[0].path;
        let entry = &index.entries[path];
        let fuller = entry
            .destroyed(Some(version.size))
            .filter(|it| self.at.is_none() && it.look < version.look);
        if let Some(fuller) = fuller {
            let (size, command) =
                (ByteSize(fuller.size), command_at(project, [path.clone()], fuller.look));
            return Some(format!(
                "{path} had been cut short before that. For the {size} that it had: {command}"
            ));
        }
        let warning = "A program that has the database open goes on with the old one. Restart it.";
        (entry.worth == Worth::Database && self.to.is_none()).then(|| warning.to_owned())
    }

    /// What anchors add to the folder `to`.
    fn copies(&self, reader: &Reader, plan: &FilesPlan) -> Result<Vec<Change>> {
        let Some(to) = &self.to else { return Ok(Vec::new()) };
        let mut taken: HashSet<_> = plan.rescue.changes.iter().map(|it| it.path.clone()).collect();
        let mut copies = Vec::new();
        for (id, filter) in &plan.covered {
            let missing = missing_of(to, &reader.history.snapshot(*id)?, filter, |_| false)?;
            copies.extend(missing.into_iter().filter(|change| taken.insert(change.path.clone())));
        }
        Ok(copies)
    }

    fn restores(&self, plan: &FilesPlan) -> Vec<RestoreRequest> {
        let request = |(id, paths): &(AnchorId, PathFilter)| RestoreRequest::Timetravel {
            anchor: id.to_string(),
            paths: paths.clone(),
            chat: false,
        };
        plan.covered.iter().filter(|_| self.to.is_none()).map(request).collect()
    }

    fn foresee(&self, reader: &Reader) -> Result<(FilesReport, FilesPlan)> {
        let plan = self.plan(reader)?;
        let foresee = |request: &RestoreRequest| Ok(request.foresee(reader, &[])?.0);
        let restores: Vec<_> = self.restores(&plan).iter().map(foresee).collect::<Result<_>>()?;
        let changes = [plan.rescue.changes.clone(), self.copies(reader, &plan)?].concat();
        let digests: Vec<_> = restores.iter().map(|restore| &restore.digest).collect();
        let to = self.to.as_ref().map(|folder| folder.to_string_lossy().into_owned());
        let report = FilesReport {
            digest: Some(confirm::digest(&reader.project, &("recover", &changes, digests, &to))?),
            changes: ChangeReport::list(&changes),
            left_alone: plan.rescue.left_alone.clone(),
            warnings: plan.warnings.clone(),
            versions: plan.versions.clone(),
            restores,
            to,
            mid_turn: turns::in_the_way(&reader.project),
            ..FilesReport::default()
        };
        Ok((report.without_own_warning(), plan))
    }

    fn copy_out(&self, reader: &Reader, plan: FilesPlan, to: &Path) -> Result<Plan> {
        let (copies, progress) = (self.copies(reader, &plan)?, &reader.project.progress);
        let rescued = plan.vault.map(|vault| copy_out(to, plan.rescue.changes, &vault, progress));
        let (mut done, more) = (
            rescued.transpose()?.unwrap_or_default(),
            copy_out(to, copies, &*reader.objects, progress)?,
        );
        done.changes.extend(more.changes);
        done.left_alone.extend(more.left_alone);
        Ok(done)
    }

    /// Also gives the paths that it replaced, and the version in which they are kept.
    fn put_back(writer: &mut Writer, plan: FilesPlan) -> Result<(Plan, Vec<String>, u64)> {
        if plan.rescue.changes.is_empty() {
            return Ok(Default::default());
        }
        let (project, vault) = (
            writer.project.clone(),
            writer.net.vault().context("The rescue copies cannot be opened")?,
        );
        let (cause, order) = (turns::cause_of_changes(&project), writer.history.next_order);
        let looker = Looker { root: project.root(), vault: &vault, cause, order, now_ns: 0 };
        let look = looker.keep_before_replacing(&plan.entries)?;
        let done = writer.restorer().put_back(plan.rescue.changes, Source::RescueCopies)?.plan;
        // The files are back, and that must be reported whatever becomes of this.
        looker.note_brought_back(&plan.entries).ok();
        let replaced = |path: &&String| {
            done.changes.iter().any(|it| it.before.is_some() && it.path.starts_with(*path))
        };
        let replaced = plan.entries.iter().filter(replaced).cloned().collect();
        Ok((done, replaced, look))
    }
}

impl Destructive for FilesRequest {
    type Report = FilesReport;
    const CHANGED: &str = RestoreRequest::CHANGED;

    fn preview(&self, project: &Project, listener: &mut dyn Listener) -> Result<FilesReport> {
        if project.has_store() && turns::has_stale(project) {
            catch_up(project, listener)?;
        }
        Ok(self.foresee(&Reader::open(project)?)?.0)
    }

    fn apply(
        &self,
        project: &Project,
        consent: &Consent,
        listener: &mut dyn Listener,
    ) -> Result<FilesReport> {
        write(project, listener, |writer| {
            consent.overruled.check(project)?;
            let (mut report, plan) = self.foresee(writer)?;
            consent.check(|| Ok(report.digest.take().unwrap_or_default()))?;
            let requests = self.restores(&plan);
            let (done, replaced, look) = match &self.to {
                Some(to) => (self.copy_out(writer, plan, to)?, Vec::new(), 0),
                None => Self::put_back(writer, plan)?,
            };
            let look = Some(look).filter(|_| !replaced.is_empty());
            let agreed = Consent { digest: None, overruled: Overruled::All };
            let restores = requests.iter().map(|request| request.apply_under(writer, &agreed));
            let report = FilesReport {
                applied: true,
                digest: None,
                changes: ChangeReport::list(&done.changes),
                left_alone: [report.left_alone, done.left_alone].concat(),
                restores: restores.collect::<Result<_>>()?,
                return_command: look.map(|look| command_at(project, replaced.clone(), look)),
                return_at: look.map(|look| look.to_string()),
                return_paths: replaced,
                ..report
            };
            Ok(report.without_own_warning())
        })
    }
}

impl FilesReport {
    /// A restore would advise the very command that is running.
    fn without_own_warning(mut self) -> Self {
        for restore in &mut self.restores {
            restore.warnings.retain(|warning| !warning.contains("fp recover"));
            restore.left_alone.retain(|path| !self.changes.iter().any(|it| it.path == path.path));
        }
        self
    }

    pub fn is_complete(&self) -> bool {
        self.left_alone.is_empty() && self.restores.iter().all(RestoreReport::is_complete)
    }
}

impl Report for FilesReport {
    fn digest(&self) -> Option<String> {
        self.digest.clone()
    }

    fn lines(&self, listed: usize) -> Vec<Line> {
        let mut lines = Vec::new();
        if !self.changes.is_empty() || !self.left_alone.is_empty() {
            let verb =
                if self.applied && !self.changes.is_empty() { "Recovered" } else { "Recover" };
            lines.push(Line::plain(match &self.to {
                Some(to) => format!("{verb} into {to}:"),
                None => format!("{verb} from the rescue copies:"),
            }));
            lines.extend(wording::changes(&self.changes, wording::verbs(self.applied), listed));
            lines.extend(self.left_alone.iter().map(wording::left_alone));
            lines.extend(self.versions.iter().map(|it| Line::default().and(Tone::Muted, it)));
        }
        match &self.return_command {
            Some(command) => lines.push(Line::plain("To return: ").and(Tone::Strong, command)),
            None if !self.applied && self.changes.iter().any(|change| change.status != 'A') => {
                lines.push(Line::plain("What is replaced is kept as a rescue copy."))
            }
            None => {}
        }
        let restores = self.restores.iter().filter(|it| !it.is_idle() || !it.is_complete());
        lines.extend(restores.flat_map(|restore| restore.lines(listed)));
        if lines.is_empty() {
            lines.push(Line::plain(
                "No file needs to change. To take back a whole turn, use `fp timetravel @-`.",
            ));
        }
        lines
    }

    fn warnings(&self) -> Vec<String> {
        self.restores
            .iter()
            .flat_map(|restore| &restore.warnings)
            .chain(&self.warnings)
            .cloned()
            .collect()
    }

    fn question(&self) -> Option<Question> {
        (!self.is_final()).then(|| Question { short: "Recover?", full: "Recover?".to_owned() })
    }

    fn is_final(&self) -> bool {
        self.changes.is_empty() && self.restores.iter().all(RestoreReport::is_idle)
    }
}
