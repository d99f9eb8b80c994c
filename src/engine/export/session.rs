//! A session as a series of commits: each turn's own changes, merged onto git's files as a
//! cherry-pick would. What was on disk between the turns never reaches the repository.

use anyhow::{Context as _, Result};
use gix::ObjectId;

use super::branch::NewBranch;
use super::git_form::with_git_form;
use super::picker::Picker;
use crate::base::problem::problem;
use crate::base::text::{inert, short_sha};
use crate::engine::query::{Differ, SessionWork};
use crate::model::anchors::{Anchor, AnchorId, GitMoves, History};
use crate::model::diff::{Comparison, TurnChanges};

const MOST_LAST_RESORTS: usize = 3;

pub struct ExportedSession {
    /// The commit under the first.
    pub base: Option<String>,
    /// Oldest first, each with the last turn that is in it.
    pub commits: Vec<(String, AnchorId)>,
    /// The turns that changed nothing that git would hold.
    pub empty: Vec<AnchorId>,
}

/// `turns` are oldest first. `message` is asked about the turns of each commit.
pub fn export_session(
    differ: Differ<'_>,
    turns: &[Anchor],
    work: &SessionWork,
    branch: &str,
    squash: bool,
    message: impl Fn(&[&Anchor]) -> String,
) -> Result<ExportedSession> {
    let Differ { project, history } = differ;
    let own =
        |(id, parts): &(_, TurnChanges)| differ.diff_of(Comparison::Turn(*id), parts.own.clone());
    let diffs: Vec<_> = work.turns.iter().map(own).collect();
    let attempt = |base: &Option<String>| {
        let branch = NewBranch::begin(project, branch)?;
        let base_tree = branch.base_tree(base.as_deref())?;
        let files = history.snapshot(turns[turns.len() - 1].id)?;
        let trees = with_git_form(project, history, &branch.repo, base_tree, &files, |form| {
            let mut picker = Picker::on(&branch.repo, form);
            let mut trees = vec![base_tree];
            for (turn, diff) in turns.iter().zip(&diffs) {
                let clashes = picker.pick(diff)?;
                if !clashes.is_empty() {
                    return Err(inseparable(turn, &clashes, base.as_deref()));
                }
                trees.push(picker.write_on(trees[trees.len() - 1])?);
            }
            Ok(trees)
        })?;
        anyhow::Ok((branch, base.clone(), trees))
    };
    // A commit that has some of the session's work already would leave those turns without one.
    let commits_in =
        |trees: &[ObjectId]| trees.windows(2).filter(|pair| pair[0] != pair[1]).count();
    let most = diffs.iter().filter(|diff| !diff.files.is_empty()).count();
    let (bases, last_resorts) = bases(history, turns)?;
    let mut best = attempt(&bases[0]);
    for base in &bases[1..] {
        let so_far = best.as_ref().ok().map(|(.., trees)| commits_in(trees));
        if so_far == Some(most) {
            break;
        }
        best = attempt(base)
            .ok()
            .filter(|(.., trees)| Some(commits_in(trees)) > so_far)
            .map_or(best, Ok);
    }
    let (branch, base, trees) =
        best.or_else(|error| last_resorts.iter().find_map(|it| attempt(it).ok()).ok_or(error))?;

    let (with_work, empty): (Vec<_>, Vec<_>) =
        turns.iter().zip(trees.windows(2)).partition(|(_, trees)| trees[0] != trees[1]);
    let mut commits: Vec<(String, AnchorId)> = Vec::new();
    for group in with_work.chunks(if squash { turns.len() } else { 1 }) {
        let (last, tree) = (group[group.len() - 1].0, group[group.len() - 1].1[1]);
        let message = message(&group.iter().map(|(turn, _)| *turn).collect::<Vec<_>>());
        let parent = commits.last().map(|(commit, _)| commit.as_str()).or(base.as_deref());
        commits.push((branch.commit(tree, parent, &message, last.unix_ms)?, last.id));
    }
    let (tip, _) = commits.last().ok_or_else(|| {
        problem(
            "The session changed nothing that git would hold, so nothing was written.",
            "Run `fp diff --session` to see its work.",
        )
    })?;
    branch.finish(tip)?;
    Ok(ExportedSession { base, commits, empty: empty.iter().map(|(turn, _)| turn.id).collect() })
}

type Bases = Vec<Option<String>>;

/// The commits to try to build on: the last that git brought, and where the session began. If none
/// will do, those on which its last turns began, for the person may have committed what they need.
fn bases(history: &History, turns: &[Anchor]) -> Result<(Bases, Bases)> {
    let first = turns.first().context("The session has no turn")?;
    let parent = history.parent(first.id)?.ok_or_else(|| {
        problem(
            format!(
                "{} is the first anchor, so its turn cannot be told from what was there before.",
                first.id
            ),
            "Export an anchor instead, which takes all its files.",
        )
    })?;
    let recorded = |turn: &Anchor| GitMoves::recorded_in(&turn.label);
    let began = |turn: &Anchor| recorded(turn).map_or(turn.git.commit.clone(), |git| git.began);
    let mut bases = Vec::new();
    if let Some(mut git) = turns.iter().rev().filter_map(recorded).find(|git| !git.moves.is_empty())
    {
        bases.extend(git.moves.pop().map(|last| last.to).into_iter().chain(git.upstream.map(Some)));
    }
    if recorded(first).is_none() {
        bases.push(history.anchor(parent)?.git.commit);
    }
    bases.push(began(first));
    bases.dedup();
    let mut later: Vec<_> =
        turns.iter().rev().map(began).filter(|it| !bases.contains(it)).collect();
    later.dedup();
    later.truncate(MOST_LAST_RESORTS);
    Ok((bases, later))
}

fn inseparable(turn: &Anchor, paths: &[String], base: Option<&str>) -> anyhow::Error {
    let (id, title) = (turn.id, inert(&turn.label.title));
    let paths: String = paths.iter().map(|path| format!("\n  {}", inert(path))).collect();
    let base = base.map_or("git".to_owned(), |base| format!("the commit {}", short_sha(base)));
    problem(
        format!(
            "{id} \"{title}\" cannot be separated from edits that are neither the session's nor in {base}, so nothing was written:{paths}"
        ),
        format!("`fp export {id}` makes one commit of the files as they were, with those edits."),
    )
}
