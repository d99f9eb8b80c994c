//! Working out what git brought during a turn, from commits that the turn did not make.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use gix::ObjectId;

use super::reflog::{Action, Entry, GitMark};
use super::repo::GitRepo;
use crate::model::anchors::{GitMove, GitMoves};

impl GitRepo {
    /// `None` if git's log does not tell how it got from `then` to `now`.
    pub fn moves_between(&self, then: &GitMark, now: &GitMark) -> Result<Option<GitMoves>> {
        let repo = self.open()?;
        let head = repo.head()?.id().map(gix::Id::detach);
        let Some(entries) = self.log_since(then, head)? else { return Ok(None) };
        let began = entries.first().map_or(head, |first| first.from);
        let tips = |head: Option<ObjectId>, mark: &GitMark| -> Result<Vec<_>> {
            let merging = mark.merging.iter().map(|id| Ok(ObjectId::from_hex(id.as_bytes())?));
            head.into_iter().map(Ok).chain(merging).collect()
        };
        let work = Work::in_log(&repo, &entries)?;
        let (foreign, picks) = work.foreign_under(tips(head, now)?);
        let mut moves = work.moves(&repo, tips(began, then)?, &foreign)?;
        moves
            .extend(picks.into_iter().rev().filter_map(|(from, to)| between(from, Some(to), true)));
        let upstream = work.upstream.filter(|_| !moves.is_empty());
        let [began, upstream] = [began, upstream].map(|id| id.map(|id| id.to_string()));
        Ok(Some(GitMoves { began, upstream, moves }))
    }
}

fn between(from: Option<ObjectId>, to: Option<ObjectId>, is_sure: bool) -> Option<GitMove> {
    let [from, to] = [from, to].map(|id| id.map(|id| id.to_string()));
    (from != to).then_some(GitMove { from, to, is_sure })
}

fn parents(repo: &gix::Repository, id: ObjectId) -> Result<Vec<ObjectId>> {
    Ok(repo.find_commit(id)?.parent_ids().map(gix::Id::detach).collect())
}

/// A commit, after its parent.
type Pick = (Option<ObjectId>, ObjectId);

/// What a turn did with git.
#[derive(Default)]
struct Work {
    /// The commits that hold work of the turn, each with those that it built on.
    made: HashMap<ObjectId, Vec<ObjectId>>,
    /// Those of them that only copy another's commit onto that work.
    picked: HashSet<ObjectId>,
    /// The last commit that it merged, or rebased onto.
    upstream: Option<ObjectId>,
    /// It ended on another branch, or reset one.
    has_left: bool,
    has_reset: bool,
    /// A rebase copied commits that are not the turn's.
    has_copied: bool,
    /// HEAD's foreign commits may not have all that the files had: a rebase has put some into the
    /// turn's own, or has yet to copy them.
    has_rewritten: bool,
}

impl Work {
    fn in_log(repo: &gix::Repository, entries: &[Entry]) -> Result<Self> {
        // A rebase keeps these.
        let identity = |id: ObjectId| {
            let commit = repo.find_commit(id)?;
            anyhow::Ok((commit.author()?.to_owned()?, commit.message_raw()?.to_owned()))
        };
        let (mut work, mut own, mut is_rebasing) = (Self::default(), HashSet::new(), false);
        let (mut first_place, mut last_place) = (None, None);
        for &Entry { from, to, ref action } in entries {
            let is_on_own = from.is_some_and(|from| work.made.contains_key(&from));
            match action {
                Action::Arrived => {}
                Action::BeganRebase => (is_rebasing, work.upstream) = (true, Some(to)),
                Action::EndedRebase => is_rebasing = false,
                Action::Switched(from, to) => {
                    (first_place, last_place) = (first_place.or(Some(from)), Some(to))
                }
                Action::Reset => work.has_reset = true,
                Action::Merged => {
                    let parents = parents(repo, to)?;
                    work.upstream = parents.last().copied();
                    if parents.iter().any(|parent| work.made.contains_key(parent)) {
                        work.made.insert(to, parents);
                    }
                }
                Action::Picked if !own.contains(&identity(to)?) => {
                    work.has_rewritten |= is_on_own;
                    work.has_copied |= !is_on_own;
                    if is_on_own {
                        work.made.insert(to, Vec::from_iter(from));
                        work.picked.insert(to);
                    }
                }
                Action::Amended => {
                    work.made.insert(to, Vec::from_iter(from));
                    own.insert(identity(to)?);
                }
                Action::Committed | Action::Picked | Action::Rewrote | Action::Unknown => {
                    work.made.insert(to, parents(repo, to)?);
                    work.has_rewritten |= *action == Action::Rewrote;
                    work.has_reset |= *action == Action::Unknown;
                    own.insert(identity(to)?);
                }
            }
        }
        work.has_left = work.has_reset || first_place != last_place;
        work.has_copied |= is_rebasing;
        work.has_rewritten |= is_rebasing;
        Ok(work)
    }

    /// The newest commits under `tips` that hold none of its work, the first parents' first; and
    /// the copies on the way there, newest first.
    fn foreign_under(&self, tips: Vec<ObjectId>) -> (Vec<ObjectId>, Vec<Pick>) {
        let (mut waiting, mut seen) = (tips, HashSet::new());
        let (mut foreign, mut picks) = (Vec::new(), Vec::new());
        waiting.reverse();
        while let Some(id) = waiting.pop() {
            match self.made.get(&id) {
                _ if !seen.insert(id) => {}
                None => foreign.push(id),
                Some(under) => {
                    picks.extend(self.picked.contains(&id).then(|| (under.first().copied(), id)));
                    waiting.extend(under.iter().rev());
                }
            }
        }
        (foreign, picks)
    }

    /// From the commits that the files `had`, HEAD's first, to the `foreign` ones that they have.
    fn moves(
        &self,
        repo: &gix::Repository,
        mut had: Vec<ObjectId>,
        foreign: &[ObjectId],
    ) -> Result<Vec<GitMove>> {
        let shared = |id: ObjectId, others: &[ObjectId]| match others.contains(&id) {
            true => anyhow::Ok(Some(id)),
            false if others.is_empty() => Ok(None),
            false => Ok(repo.merge_bases_many(id, others)?.first().map(|base| base.detach())),
        };
        let mut moves = Vec::new();
        for (place, tip) in had.iter_mut().enumerate() {
            let (is_head, was) = (place == 0, Some(*tip));
            if is_head && !self.has_left && !self.has_copied {
                continue;
            }
            let kept = shared(*tip, foreign)?;
            match foreign.first() {
                _ if kept == was => {}
                Some(&first) if is_head && !self.has_rewritten => {
                    moves.extend(between(was, Some(first), !self.has_reset));
                    *tip = first;
                }
                _ => moves.extend(between(was, kept, false)),
            }
        }
        for &commit in foreign {
            moves.extend(between(shared(commit, &had)?, Some(commit), !self.has_reset));
            had.push(commit);
        }
        Ok(moves)
    }
}
