//! Working out what git brought during a turn, from commits that the turn did not make.

use std::collections::HashSet;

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
        let (had, foreign) = (tips(began, then)?, work.foreign_under(&repo, tips(head, now)?)?);
        let moves = work.moves(&repo, had, &foreign)?;
        Ok(Some(GitMoves { began: began.map(|id| id.to_string()), moves }))
    }
}

/// What a turn did with git.
#[derive(Default)]
struct Work {
    made: HashSet<ObjectId>,
    /// It ended on another branch, or reset one.
    has_left: bool,
    has_reset: bool,
    /// A rebase copied commits that are not the turn's.
    has_copied: bool,
    /// What it made may hold older commits, as an amended one does.
    has_rewritten: bool,
}

impl Work {
    fn in_log(repo: &gix::Repository, entries: &[Entry]) -> Result<Self> {
        // A rebase keeps these.
        let identity = |id: ObjectId| {
            let commit = repo.find_commit(id)?;
            anyhow::Ok((commit.author()?.to_owned()?, commit.message_raw()?.to_owned()))
        };
        let (mut work, mut own) = (Self::default(), HashSet::new());
        let (mut first_place, mut last_place) = (None, None);
        for Entry { from, to, action } in entries {
            match action {
                Action::Arrived => {}
                Action::Switched(from, to) => {
                    (first_place, last_place) = (first_place.or(Some(from)), Some(to))
                }
                Action::Reset => work.has_reset = true,
                Action::Picked if !own.contains(&identity(*to)?) => {
                    let is_on_own = from.is_some_and(|from| work.made.contains(&from));
                    work.made.extend(is_on_own.then_some(*to));
                    work.has_rewritten |= is_on_own;
                    work.has_copied |= !is_on_own;
                }
                Action::Committed | Action::Picked | Action::Rewrote => {
                    work.made.insert(*to);
                    work.has_rewritten |= *action == Action::Rewrote;
                    own.insert(identity(*to)?);
                }
            }
        }
        work.has_left = work.has_reset || first_place != last_place;
        Ok(work)
    }

    /// The newest commits under `tips` that the turn did not make, the first parents' first.
    fn foreign_under(&self, repo: &gix::Repository, tips: Vec<ObjectId>) -> Result<Vec<ObjectId>> {
        let (mut waiting, mut seen, mut foreign) = (tips, HashSet::new(), Vec::new());
        waiting.reverse();
        while let Some(id) = waiting.pop() {
            match (seen.insert(id), self.made.contains(&id)) {
                (false, _) => {}
                (true, false) => foreign.push(id),
                (true, true) => {
                    let commit = repo.find_commit(id)?;
                    let parents: Vec<_> = commit.parent_ids().map(gix::Id::detach).collect();
                    waiting.extend(parents.into_iter().rev());
                }
            }
        }
        Ok(foreign)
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
        let between = |from: Option<ObjectId>, to: Option<ObjectId>, is_sure| {
            let [from, to] = [from, to].map(|id| id.map(|id| id.to_string()));
            (from != to).then_some(GitMove { from, to, is_sure })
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
