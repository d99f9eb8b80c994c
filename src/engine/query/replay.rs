//! Taking turns back while keeping what came after: a three-way merge for each file, with the
//! turn as the base, its parent as one side and the workspace as the other.
//!
//! To apply a turn is to take back its reverse.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;

use super::diff::Differ;
use super::replayed_turns::{ReplayedTurn, keep_picked, replayed_turns};
use super::uncovered::hint_to_cover;
use crate::base::problem::problem;
use crate::base::text::inert;
use crate::engine::store::merge_text;
use crate::engine::worktree::bytes_on_disk;
use crate::model::anchors::AnchorId;
use crate::model::diff::{FileChange, renames};
use crate::model::files::{
    Change, Comparable as _, Difference, Hash, Kind, Node, PathFilter, Seen, Snapshot, differences,
    folder, leaf, path, same,
};
use crate::model::restore::{Direction, Replay, Wanted, gitignores};
use crate::model::scan::Scan;

pub fn wanted_by_replay(differ: Differ<'_>, replay: &Replay, scan: &Scan) -> Result<Wanted> {
    let mut turns = replayed_turns(differ, replay)?;
    if let Some(picks) = &replay.picks {
        keep_picked(differ, replay, picks, &mut turns)?;
    }
    let mut merger = Merger {
        differ,
        scan,
        direction: replay.direction,
        earlier: differ.history.snapshot_at(None)?,
        markers: replay.markers,
        nodes: BTreeMap::new(),
        is_back: BTreeSet::new(),
        selected: Vec::new(),
        wanted: Wanted::default(),
    };
    for ReplayedTurn { diff, all_folders } in &mut turns {
        merger
            .wanted
            .brought
            .extend(diff.brought.drain(..).filter(|it| replay.paths.matches(&it.path)));
        merger.wanted.mixed.append(&mut diff.mixed);
        if replay.direction == Direction::Apply {
            diff.files = diff.files.drain(..).map(FileChange::reversed).collect();
            *all_folders = all_folders.drain(..).map(Change::reversed).collect();
        }
    }
    // Going through all the turns leaves the version that each path is to get.
    let (mut originals, mut renames) = (HashMap::new(), Vec::new());
    for file in turns.iter().flat_map(|turn| turn.diff.files.clone()) {
        originals.extend([(file.path.clone(), None), (file.old_path().to_owned(), file.before)]);
        renames.extend(file.renamed_from.map(|(from, _)| [from, file.path]));
    }
    merger.is_back = originals
        .into_iter()
        .filter(
            |(path, _)| !matches!(scan.seen(path), Seen::Uncovered(why) if why.cannot_be_held()),
        )
        .filter(|(path, original)| leaf(merger.present(path, *original)) == *original)
        .map(|(path, _)| path)
        .collect();
    // A name through which another file has to return is not done with.
    while let Some(names) = renames
        .iter()
        .find(|[from, to]| merger.is_back.contains(from) != merger.is_back.contains(to))
    {
        names.iter().for_each(|name| _ = merger.is_back.remove(name));
    }
    for turn in turns {
        merger.take_back(turn, &replay.paths)?;
    }
    merger.selected.extend(merger.wanted.brought.iter().map(|change| change.path.clone()));
    let unmatched = replay.paths.unmatched_by(&merger.selected);
    if let Some(path) = unmatched.filter(|_| replay.picks.is_none() || merger.selected.is_empty()) {
        let message = format!(
            "{}{} did not change {} in any way that fp covers.",
            if replay.picks.is_some() { "That part of " } else { "" },
            inert(&replay.subject),
            inert(path)
        );
        let turn = replay.turns.first().map(|turn| format!(" {turn}")).unwrap_or_default();
        let look = format!("Run `fp diff{turn} --stat` to see what it changed.");
        let hint = hint_to_cover(differ.project, path)?.unwrap_or(look);
        return Err(problem(message, hint));
    }
    Ok(merger.finish())
}

struct Merger<'a> {
    differ: Differ<'a>,
    scan: &'a Scan,
    direction: Direction,
    /// The files before the turn that was taken back last.
    earlier: Snapshot<'a>,
    markers: bool,
    /// The workspace as it will be, where that is not as it is.
    nodes: BTreeMap<String, Option<Node>>,
    /// The files that are as before all the turns already.
    is_back: BTreeSet<String>,
    /// The paths of the turns' changes that the filter let through.
    selected: Vec<String>,
    wanted: Wanted,
}

impl Merger<'_> {
    fn present(&self, path: &str, like: Option<Node>) -> Option<Node> {
        let on_disk = || self.scan.seen(path).node().map(|node| self.scan.reconcile(node, like));
        self.nodes.get(path).copied().unwrap_or_else(on_disk)
    }

    fn bytes(&self, path: &str, node: Node) -> Result<Vec<u8>> {
        let is_on_disk = self.scan.seen(path).node().is_some_and(|seen| seen.hash == node.hash);
        match self.differ.history.bytes(node.hash) {
            Err(_) if is_on_disk => bytes_on_disk(self.differ.project, path, node),
            stored => stored,
        }
    }

    fn take_back(&mut self, turn: ReplayedTurn, filter: &PathFilter) -> Result<()> {
        let (mut files, folders) = (turn.diff.files, turn.all_folders);
        // A turn that is only on disk has one side in the store, and needs no merge.
        let sides = turn.diff.comparison.sides(self.differ.history)?;
        let (parent, turn) = (sides[0], sides[sides.len() - 1]);
        let (base, earlier) = match self.direction {
            Direction::Revert => (turn, parent),
            Direction::Apply => (parent, turn),
        };
        self.earlier = self.differ.history.snapshot(earlier)?;
        self.wanted.meta.gaps.uncovered.extend(self.earlier.meta.gaps.uncovered.clone());
        self.wanted.meta.gaps.mounts = self.earlier.meta.gaps.mounts.clone();
        let is_missing =
            |file: &FileChange| file.after.is_some() && self.present(&file.path, None).is_none();
        let moved =
            if files.iter().any(is_missing) { self.renamed_since(base)? } else { HashMap::new() };
        let place_now = |file: &FileChange| {
            moved.get(&file.path).filter(|_| is_missing(file)).unwrap_or(&file.path).clone()
        };
        files.retain(|file| {
            [file.old_path(), &file.path, &place_now(file)]
                .into_iter()
                .any(|path| filter.matches(path))
        });
        let places: Vec<_> = files.iter().map(place_now).collect();
        for (file, here) in files.iter().zip(places) {
            self.selected.extend([file.old_path(), &file.path, &here].map(str::to_owned));
            if here != file.path
                || !self.is_back.contains(&here)
                || !self.is_back.contains(file.old_path())
            {
                self.take_back_file(turn, file, here)?;
            }
        }
        for Change { path, before, after } in
            folders.into_iter().filter(|it| filter.matches(&it.path))
        {
            let (before, after, present) =
                (folder(before), folder(after), self.present(&path, after));
            self.selected.push(path.clone());
            if !same(before, after) && same(present, after) {
                self.nodes.insert(path, before);
            }
        }
        Ok(())
    }

    /// Where files that a turn left have gone since.
    fn renamed_since(&self, turn: AnchorId) -> Result<HashMap<String, String>> {
        let found =
            differences(&self.differ.history.snapshot(turn)?, self.scan, &PathFilter::default())?;
        let changes: Vec<_> = found
            .into_iter()
            .map(|found| Change { path: found.path, before: found.held, after: found.seen.node() })
            .collect();
        let files = renames::detect(&changes, &|path, node, _| self.bytes(path, node));
        Ok(files.into_iter().filter_map(|file| Some((file.renamed_from?.0, file.path))).collect())
    }

    /// `here` is where the file that the turn left is now.
    fn take_back_file(&mut self, turn: AnchorId, file: &FileChange, here: String) -> Result<()> {
        if matches!(self.scan.seen(&here), Seen::Uncovered(_)) {
            self.nodes.insert(here, file.before);
            return Ok(());
        }
        // The turn deleted or renamed a file that has another name here: which was meant is a guess.
        let has_two_fates =
            here != file.path && (file.before.is_none() || file.renamed_from.is_some());
        if self.direction == Direction::Apply && has_two_fates && here != file.old_path() {
            self.wanted.conflicts.push(here);
            return Ok(());
        }
        let present = leaf(self.present(&here, file.after));
        let (result, is_clean) = self.merge(turn, &here, file, present)?;
        let destination = if here == file.path { file.old_path() } else { &here };
        let is_blocked = destination != here
            && leaf(self.present(destination, result)).is_some_and(|there| Some(there) != result);
        if !is_clean || is_blocked {
            self.wanted.conflicts.push(if is_blocked {
                destination.to_owned()
            } else {
                here.clone()
            });
        }
        if !is_blocked && (result, destination) != (present, &here) {
            if destination != here && leaf(self.present(destination, result)).is_none() {
                self.wanted.renames.push([here.clone(), destination.to_owned()]);
            }
            self.nodes.extend(present.map(|_| (here.clone(), None)));
            self.nodes.extend(result.map(|_| (destination.to_owned(), result)));
        }
        Ok(())
    }

    /// What the file becomes, and whether that is free of conflict.
    fn merge(
        &mut self,
        turn: AnchorId,
        path: &str,
        file: &FileChange,
        present: Option<Node>,
    ) -> Result<(Option<Node>, bool)> {
        let (left_by_turn, earlier) = (file.after, file.before);
        if present == left_by_turn || present == earlier {
            return Ok((earlier, true));
        }
        let (Some(present), Some(earlier)) = (present, earlier) else {
            // One side deleted what the other changed. With markers, the file stays or returns.
            return Ok((present.or(earlier.filter(|_| self.markers)), false));
        };
        let is_mergeable = |node: Node| node.kind == Kind::File;
        if !is_mergeable(present)
            || !is_mergeable(earlier)
            || !left_by_turn.is_none_or(is_mergeable)
        {
            return Ok((Some(present), left_by_turn == Some(earlier)));
        }
        let mode = if left_by_turn.is_some_and(|node| node.mode == present.mode) {
            earlier.mode
        } else {
            present.mode
        };
        let base = left_by_turn.map_or(Ok(Vec::new()), |node| self.bytes(path, node))?;
        let sides = [self.bytes(path, present)?, base, self.bytes(path, earlier)?];
        let mut labels = ["now".to_owned(), format!("after {turn}"), format!("before {turn}")];
        if self.direction == Direction::Apply {
            labels.swap(1, 2);
        }
        let merged = merge_text(sides, labels)?.filter(|(_, is_clean)| *is_clean || self.markers);
        let Some((bytes, is_clean)) = merged else { return Ok((Some(present), false)) };
        let hash = self.differ.history.derive(bytes);
        Ok((Some(Node { kind: Kind::File, hash, mode }), is_clean))
    }

    /// Whether anything covered will be left in the folder at `path`.
    fn stays_occupied(&self, path: &str) -> bool {
        self.scan.names_in(path).any(|name| {
            let inner = path::join(path, name);
            self.present(&inner, None).is_some() || self.stays_occupied(&inner)
        })
    }

    /// Gives each file its folders. A file where a folder must be, or the reverse, is a conflict.
    fn finish(mut self) -> Wanted {
        let usual = Node {
            kind: Kind::Folder,
            hash: Hash::empty_tree(),
            mode: self.scan.meta().usual.folder,
        };
        for (path, node) in
            self.nodes.clone().into_iter().filter_map(|(path, node)| Some((path, node?)))
        {
            let in_the_way =
                path::ancestors(&path).any(|above| leaf(self.present(above, None)).is_some());
            if in_the_way || !node.is_folder() && self.stays_occupied(&path) {
                self.nodes.remove(&path);
                self.wanted.conflicts.extend((!node.is_folder()).then_some(path));
                continue;
            }
            for above in path::ancestors(&path)
                .filter(|above| self.present(above, None).is_none())
                .collect::<Vec<_>>()
            {
                let earlier = || folder(self.earlier.get(above).ok()?);
                let node = folder(self.scan.seen(above).node()).or_else(earlier).unwrap_or(usual);
                self.nodes.insert(above.to_owned(), Some(node));
            }
        }
        // Another turn may have moved it on, or back to where it is.
        let is_settled = |to: &String| {
            let on_disk = |node| self.scan.seen(to).node().map(|it| self.scan.reconcile(it, node));
            self.nodes.get(to).is_some_and(|&node| node.is_none() || node == on_disk(node))
        };
        let mut wanted = self.wanted;
        wanted.renames.retain(|[_, to]| !is_settled(to));
        wanted.conflicts.sort();
        wanted.conflicts.dedup();
        wanted.gitignores = gitignores(self.nodes.iter().map(|(path, node)| (path, *node)));
        wanted.differences = self
            .nodes
            .into_iter()
            .map(|(path, held)| Difference { seen: self.scan.seen(&path), path, held })
            .collect();
        wanted
    }
}
