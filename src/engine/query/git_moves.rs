//! What git has done since the files were last sealed.

use crate::engine::git::GitMark;
use crate::engine::project::Project;
use crate::engine::store::state_files;
use crate::model::anchors::{Anchor, GitMoves};

pub struct SinceLastSeal {
    then: Option<GitMark>,
    /// `None` if git's files cannot be read.
    now: Option<GitMark>,
}

impl SinceLastSeal {
    pub fn of(project: &Project) -> Self {
        let then = || project.store().ok()??.state_file(state_files::GIT_MARK).load_cache();
        let now = project.git.as_ref().map_or(Ok(GitMark::default()), |git| git.mark());
        Self { then: then(), now: now.ok() }
    }

    /// What to remember once the files are sealed, if that is news.
    pub fn next_mark(&self) -> Option<&GitMark> {
        self.now.as_ref().filter(|_| self.now != self.then)
    }

    /// Where it cannot be told, nothing is recorded, and [`GitMoves::are_unknown`] says so later.
    pub fn record_in(&self, anchor: &mut Anchor, project: &Project, parent: &Anchor) {
        let has_moved = anchor.git.commit != parent.git.commit;
        let moves = || -> Option<GitMoves> {
            let (then, now) = (self.then.as_ref()?, self.now.as_ref()?);
            let git = project.git.as_ref().filter(|_| has_moved || then != now)?;
            git.moves_between(then, now).ok()?
        };
        moves().iter().for_each(|moves| moves.record_in(&mut anchor.label));
    }
}
