//! Reading the files that say what is covered.

use std::path::Path;
use std::{fs, io};

use anyhow::{Context as _, Result, ensure};

use super::safe_files::SafeFiles;
use super::scanner::Scanner;
use crate::base::problem::problem;
use crate::engine::fs::disk;
use crate::engine::git::{GitRepo, cannot_read, ignore_config, is_out_of_reach, repo_rules};
use crate::engine::project::Project;
use crate::model::coverage::{MARKERS, NestedRules, OwnLists, RuleTexts, Rules, patterns};
use crate::model::files::{Kind, Uncovered};

/// Whether a failure says what is at a path in the project, where any link may be a loop.
pub fn leads_nowhere(error: &io::Error) -> bool {
    disk::is_loop(error) || is_out_of_reach(error)
}

/// Like git, fp takes a `.gitignore` that is a link or is denied to it for an empty one. After any
/// other failure, nobody can tell what it keeps out.
pub fn read_gitignore(folder: &Path) -> Result<Vec<u8>> {
    let file = folder.join(".gitignore");
    match disk::read(&file, Kind::File) {
        Err(error)
            if leads_nowhere(&error)
                || file.symlink_metadata().is_ok_and(|found| !found.is_file()) =>
        {
            Ok(Vec::new())
        }
        read => read.with_context(|| cannot_read(&file)),
    }
}

pub fn is_marked(folder: &Path) -> bool {
    MARKERS.iter().any(|marker| folder.join(marker).symlink_metadata().is_ok())
}

/// Reads one of fp's own pattern files. Git skips a line that it cannot use; here that could
/// put a secret into the store, so it is an error.
pub fn read_own(path: &Path) -> Result<Option<String>> {
    let bytes = match fs::metadata(path) {
        Err(error) if disk::is_gone(&error) => return Ok(None),
        Ok(file) if !file.is_file() => Err(std::io::Error::other("it is not a regular file")),
        _ => fs::read(path),
    };
    let bytes = bytes.with_context(|| format!("Cannot read {}", path.display()))?;
    let text =
        String::from_utf8(bytes).ok().filter(|text| !text.contains('\0')).ok_or_else(|| {
            problem(
                format!("{} is not UTF-8 text.", path.display()),
                "Save it as UTF-8, then run the command again.",
            )
        })?;
    let text = text.trim_start_matches('\u{feff}');
    for (index, line) in text.lines().enumerate() {
        if let Some(fault) = patterns::fault_in(line) {
            let message = format!("Line {} of {} {fault}: {line}", index + 1, path.display());
            return Err(problem(
                message,
                "Correct that pattern, then run the command again. Nothing was changed.",
            ));
        }
    }
    Ok(Some(format!("{text}\n")))
}

/// `None` if there is no such file.
pub fn own_ignore(project: &Project) -> Result<Option<String>> {
    let text = |root: &Path| read_own(&root.join(".fp").join("ignore")).transpose();
    let texts: Vec<_> = project.setting_roots().filter_map(text).collect::<Result<_>>()?;
    Ok((!texts.is_empty()).then(|| texts.concat()))
}

/// The project's `.fp/safe`, and that of each nested project that a scan has met.
pub fn safe_lists(scanner: &Scanner<'_>) -> Result<OwnLists> {
    let Scanner { project, rules, safe_files, .. } = scanner;
    let lists = OwnLists::new(rules.folds_case()).with("", safe_files.outermost(project)?);
    Ok(safe_files.nested().fold(lists, |lists, (folder, text)| lists.with(&folder, text)))
}

/// With the `.fp/ignore` in `folder`, if there is one. If it cannot be read, it may list anything.
pub fn with_nested_ignore(lists: OwnLists, root: &Path, folder: &str) -> OwnLists {
    let text = read_own(&root.join(folder).join(".fp").join("ignore"));
    lists.with(folder, text.unwrap_or(Some("*".to_owned())).unwrap_or_default())
}

pub fn load_rules(project: &Project, safe_files: &SafeFiles) -> Result<Rules> {
    let (own_safe, own_ignore) =
        (safe_files.outermost(project)?, own_ignore(project)?.unwrap_or_default());
    let repo = match project.git.clone() {
        Some(repo) => Some(repo),
        // Finding the project takes a repository that it cannot read for none.
        None => GitRepo::try_at(project.root())?,
    };
    ensure!(
        repo.as_ref().is_some_and(GitRepo::is_linked_worktree) == project.is_linked_worktree(),
        cannot_read(&project.root().join(".git"))
    );
    let config = ignore_config(repo.as_ref())?;
    let global_excludes = config.read_global_excludes(project.root())?;
    let with_rules = |repo: GitRepo| {
        let excludes = repo.read_excludes()?;
        repo_rules(repo, project.root(), excludes)
    };
    let (repo, ignore_case) = (repo.map(with_rules).transpose()?, config.ignore_case);
    Ok(Rules::new(RuleTexts { own_ignore, own_safe, global_excludes, ignore_case, repo }))
}

/// As [`Disk::nested_rules`](crate::model::Disk::nested_rules). `holds` says whether the folder has an
/// entry of some name.
pub fn nested_rules(
    root: &Path,
    safe_files: &SafeFiles,
    folder: &str,
    holds: impl Fn(&str) -> bool,
) -> Result<Result<NestedRules, Uncovered>> {
    let mut nested = NestedRules::default();
    if folder.is_empty() {
        return Ok(Ok(nested));
    }
    let repo = if holds(".git") { GitRepo::try_at(&root.join(folder)) } else { Ok(None) };
    let Ok(repo) = repo else { return Ok(Err(Uncovered::Unreadable)) };
    if let Some(repo) = repo {
        if repo.is_linked_worktree() {
            return Ok(Err(Uncovered::Worktree));
        }
        let Ok(excludes) = repo.read_excludes() else { return Ok(Err(Uncovered::Unreadable)) };
        nested.repo = Some(repo_rules(repo, root, excludes)?);
    }
    let is_project = holds(".fp") || holds(".jj");
    nested.safe = match is_project.then(|| safe_files.read(folder, &root.join(folder))) {
        None => safe_files.copy(folder),
        // Nobody can tell which of its files are secrets.
        Some(Err(error)) if error.is::<io::Error>() => return Ok(Err(Uncovered::Unreadable)),
        Some(text) => text?,
    };
    Ok(Ok(nested))
}
