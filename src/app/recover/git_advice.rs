//! What to say about the `.git` of a project that is rebuilt.

use std::path::Path;

use crate::app::wording::{Line, Tone};
use crate::base::text::{quoted_path, short_sha};
use crate::engine::spare::Origin;

/// The commands are of use only once it `is_rebuilt`.
pub(super) fn git_advice(root: &str, git: &Origin, is_rebuilt: bool) -> Vec<Line> {
    let branch = git.branch.as_ref().map_or(String::new(), |branch| format!(" on {branch}"));
    let commit = git.commit.as_ref().map_or(String::new(), |it| format!(" at {}", short_sha(it)));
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
    if !is_rebuilt {
        return vec![first.and(Tone::Plain, format!(" Fetch it from {source} afterwards."))];
    }
    let word = |text: &str| quoted_path(Path::new(text));
    let init = git.branch.as_deref().map_or(String::new(), |it| format!(" -b {}", word(it)));
    let commands = [
        format!("cd {}", word(root)),
        format!("git init{init} && git remote add -- origin {} && git fetch origin", word(source)),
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
