//! The current project's part of `fp check`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;

use super::hook::failure_log::{FailureLog, HookFailure};
use crate::base::problem::hint_of;
use crate::base::text::count;
use crate::engine::query::{Damage, Verified};
use crate::engine::spare::SpareState;
use crate::engine::{Project, Reader, query};
use crate::model::files::PathFilter;

const MOST_LISTED: usize = 5;
const MAKE_WAY: &str = "mkdir -p .fp && mv .jj .fp/";

#[derive(Serialize)]
pub struct DamageReport {
    pub anchor: String,
    /// Empty if nothing of the anchor can be read.
    pub paths: Vec<String>,
}

/// A path in the safe zone that anchors or steps hold.
#[derive(Serialize)]
pub struct SecretReport {
    pub path: String,
    /// The shell command that removes it from them.
    pub command: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct StoreReport {
    pub root: PathBuf,
    pub path: Option<PathBuf>,
    pub anchors: usize,
    pub off: bool,
    pub hook_failure: Option<HookFailure>,
    /// Present only after `--verify`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub damage: Option<Vec<DamageReport>>,
    pub secrets: Vec<SecretReport>,
    pub spare: Option<SpareState>,
    /// The shell command that moves the store out of the way of a real jj repository.
    pub make_way_for_jj: Option<&'static str>,
    pub todo: Vec<String>,
}

impl StoreReport {
    pub fn of(project: &Project, verify: bool) -> Self {
        let root = project.root();
        let mut report = Self {
            root: root.to_owned(),
            path: project.store_path(),
            anchors: 0,
            off: project.is_off(),
            hook_failure: FailureLog::of(root).last,
            damage: None,
            secrets: Vec::new(),
            spare: None,
            make_way_for_jj: (project.store_path() == Some(root.join(".jj"))).then_some(MAKE_WAY),
            todo: Vec::new(),
        };
        let inspected = Reader::open(project).and_then(|reader| report.inspect(&reader, verify));
        report.todo.extend(inspected.err().as_ref().map(error_step));
        report.todo.extend(secrets_step(&report.secrets));
        report.todo.extend(report.damage.as_deref().and_then(damage_step));
        let failure =
            report.hook_failure.as_ref().filter(|failure| !failure.recovered && !report.off);
        report.todo.extend(failure.map(HookFailure::describe));
        report.todo.extend(report.path.as_deref().and_then(|store| docker_step(root, store)));
        report
    }

    fn inspect(&mut self, reader: &Reader, verify: bool) -> Result<()> {
        self.anchors = reader.history.timelines().all().count();
        let Reader { project, history, objects } = reader;
        self.spare = project.store()?.map(|dir| SpareState::of(project, &dir, history));
        let missing = self.spare.as_ref().filter(|it| matches!(it, SpareState::Missing { .. }));
        self.todo.extend(missing.map(SpareState::describe));
        for file in project.store()?.map_or(Ok(Vec::new()), |dir| dir.damaged_state())? {
            self.todo.push(format!(
                "The store's file {} is damaged. Run `fp anchor`. {}",
                file.name, file.if_damaged
            ));
        }
        self.todo.extend(project.store()?.and_then(|dir| dir.stray()).map(|stray| {
            format!("{} is not fp's, and `fp forget` does not reach it. Delete it if it is an old store.", stray.display())
        }));
        if verify {
            let Verified { damage, unlisted, packs, not_in_spare } =
                query::verify(project, history)?;
            let report =
                |it: Damage| DamageReport { anchor: it.anchor.to_string(), paths: it.paths };
            self.damage = Some(damage.into_iter().map(report).collect());
            self.todo.extend(Some(objects.read_from_spare()).filter(|lost| *lost > 0).map(
                |lost| {
                    format!(
                        "The store has lost {}, which its spare has. `fp gc` mends that.",
                        count(lost, "object")
                    )
                },
            ));
            if not_in_spare > 0 && matches!(self.spare, Some(SpareState::Current { .. })) {
                self.todo.push(format!(
                    "The spare has lost {}. `fp gc` mends that.",
                    count(not_in_spare, "object")
                ));
            }
            let mend = |pack: &PathBuf| {
                format!(
                    "{} or its index cannot be read. `fp gc` mends what it can.",
                    pack.display()
                )
            };
            self.todo.extend(packs.iter().take(MOST_LISTED).map(mend));
            self.todo.extend((!unlisted.is_empty()).then(|| {
                format!(
                    "The store holds {} that the history does not list. `fp gc` brings them back.",
                    count(unlisted.len(), "anchor")
                )
            }));
        }
        let secrets = query::stored_secrets(project, history)?.into_iter();
        self.secrets = secrets.map(|path| SecretReport::of(project, path)).collect();
        Ok(())
    }
}

impl SecretReport {
    fn of(project: &Project, path: String) -> Self {
        let typed = project.as_typed(&PathFilter::new([path.clone()]));
        // After a space, a name that begins with a dash would be taken for a flag.
        let joint = if typed.trim_start_matches(['\'', '"']).starts_with('-') { '=' } else { ' ' };
        Self { path, command: format!("fp forget --path{joint}{typed}") }
    }
}

fn error_step(error: &anyhow::Error) -> String {
    format!("{error:#} {}", hint_of(error).unwrap_or_default())
}

fn secrets_step(secrets: &[SecretReport]) -> Option<String> {
    let commands: String = secrets.iter().map(|secret| format!("\n  {}", secret.command)).collect();
    (!secrets.is_empty()).then(|| {
        format!(
            "The history holds {} of the safe zone. To remove that from every anchor, and leave your files as they are:{commands}",
            count(secrets.len(), "path")
        )
    })
}

fn damage_step(damage: &[DamageReport]) -> Option<String> {
    let describe = |damage: &DamageReport| match damage.paths.as_slice() {
        [] => format!("\n  {}: all of it", damage.anchor),
        [path] => format!("\n  {}: {path}", damage.anchor),
        [path, rest @ ..] => format!("\n  {}: {path} and {} more", damage.anchor, rest.len()),
    };
    let listed: String = damage.iter().take(MOST_LISTED).map(describe).collect();
    (!damage.is_empty()).then(|| format!(
        "{} cannot be restored in full:{listed}\n`fp gc` stores again what the project still has, `fp forget ID` drops an anchor, and `--json` lists them all.",
        count(damage.len(), "anchor")
    ))
}

/// `COPY . .` would put the whole history into an image.
fn docker_step(root: &Path, store: &Path) -> Option<String> {
    let builds = |name: &str| {
        name.starts_with("Dockerfile") || name.ends_with(".Dockerfile") || name == "Containerfile"
    };
    fs::read_dir(root).ok()?.flatten().find(|file| builds(&file.file_name().to_string_lossy()))?;
    let name = store.strip_prefix(root).ok()?.iter().next()?.to_str()?;
    let rules = [".dockerignore", ".containerignore"]
        .map(|file| fs::read(root.join(file)).unwrap_or_default());
    let rules = String::from_utf8_lossy(&rules.join(&b'\n')).into_owned();
    let covers = |rule: &str| {
        let rule = rule
            .trim()
            .trim_start_matches('\u{feff}')
            .trim_start_matches("**/")
            .trim_start_matches("./");
        let rule = rule.trim_end_matches("/**").trim_end_matches("/*").trim_matches('/');
        [name, "*", "**", ".*"].contains(&rule)
    };
    (!rules.lines().any(covers))
        .then(|| format!("Add `{name}` to .dockerignore, to keep the history out of your images."))
}
