//! Finding the files that need a rescue copy among those that a scan left out. However many there
//! are, it looks at a bounded number, and remembers the folders that have too many.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::path::Path;
use std::{fs, io};

use anyhow::Result;

use crate::base::environment::now_ms;
use crate::engine::fs::disk;
use crate::engine::fs::stat::Stat;
use crate::engine::spare::DataFolder;
use crate::engine::worktree::{Scanner, own_ignore, safe_lists, with_nested_ignore};
use crate::model::coverage::{MARKERS, OwnLists, is_secret_by_name};
use crate::model::files::{Uncovered, path};
use crate::model::rescue::{
    Index, Worth, database_of, is_database, is_regenerable_folder, worth_of,
};
use crate::model::scan::{Stamp, UncoveredPath};

/// Each costs an `lstat` at both ends of every turn.
const MOST_FILES: usize = 5000;
/// Beyond that, only this many get their first copy, from the smallest folders.
const FEW_FILES: usize = 200;
const MOST_NAMES: usize = 20_000;
/// A folder with no more subfolders than this is not given up as a whole.
const FEW_FOLDERS: usize = 16;
const MOST_STAMPED: usize = 64;
const SEARCH_AGAIN_MS: i64 = 60 * 60_000;

pub struct Found {
    pub files: BTreeMap<String, Worth>,
    /// The folders of which only secrets and databases are among them, with the files seen in each.
    pub crowded: Vec<(String, u64)>,
    /// The folders that could not be listed to their end.
    pub unreadable: Vec<String>,
    pub lists: OwnLists,
}

/// Files that get their copies together, or not at all.
#[derive(Default)]
struct Group {
    folder: String,
    files: Vec<(String, Worth)>,
    is_partial: bool,
    /// Whether finding them took listing the folder.
    is_listed: bool,
}

struct Search<'a> {
    root: &'a Path,
    data_folder: Option<DataFolder>,
    lists: OwnLists,
    entered: HashSet<String>,
    names_left: usize,
    /// The folders that were found crowded, and need not be looked at yet.
    crowded: BTreeMap<String, Stamp>,
    unreadable: Vec<String>,
    groups: Vec<Group>,
}

fn stamp_of(place: &Path) -> Stamp {
    place.symlink_metadata().map(|found| Stat::of(&found).stamp).unwrap_or_default()
}

/// Each with whether it is a folder.
fn first_names(folder: &Path, most: usize) -> io::Result<Vec<(String, bool)>> {
    let named = |entry: io::Result<fs::DirEntry>| {
        let entry = entry?;
        let is_folder = disk::unless_gone(entry.file_type())?.map(|kind| kind.is_dir());
        Ok(entry.file_name().into_string().ok().zip(is_folder))
    };
    let entries = if most == 0 { None } else { disk::unless_gone(fs::read_dir(folder))? };
    entries.into_iter().flatten().map(named).filter_map(Result::transpose).take(most).collect()
}

/// Updates the copy of `.fp/ignore` in `index`.
pub fn lists_in_force(scanner: &Scanner<'_>, index: &mut Index) -> Result<OwnLists> {
    if let Some(text) = own_ignore(scanner.project)? {
        index.own_ignore = text;
    }
    Ok(safe_lists(scanner)?.with("", index.own_ignore.clone()))
}

/// Updates what `index` knows of crowded folders.
pub fn search(
    scanner: &Scanner<'_>,
    uncovered: &[UncoveredPath],
    index: &mut Index,
) -> Result<Found> {
    let root = scanner.project.root();
    let mut crowded = std::mem::take(&mut index.crowded);
    let is_fresh = (0..SEARCH_AGAIN_MS).contains(&(now_ms() - index.searched_ms));
    let is_many = crowded.len() > MOST_STAMPED;
    crowded.retain(|folder, stamp| is_fresh && (is_many || stamp_of(&root.join(folder)) == *stamp));
    let mut search = Search {
        root,
        data_folder: DataFolder::of_user().ok(),
        lists: lists_in_force(scanner, index)?,
        entered: HashSet::new(),
        names_left: MOST_NAMES,
        crowded,
        unreadable: Vec::new(),
        groups: Vec::new(),
    };
    let (folders, files): (Vec<_>, Vec<_>) = uncovered.iter().partition(|it| it.is_folder);
    let mut siblings: Vec<_> =
        files.chunk_by(|a, b| path::split(&a.path).0 == path::split(&b.path).0).collect();
    siblings.sort_by_key(|files| files.len());
    siblings.into_iter().for_each(|files| search.add_files(files));
    search.names_left = MOST_NAMES;
    folders.into_iter().for_each(|folder| search.add_top_folder(&folder.path, folder.why));
    let found = search.finish(index);
    if !is_fresh && !index.crowded.is_empty() {
        index.searched_ms = now_ms();
    }
    Ok(found)
}

impl Search<'_> {
    /// Any folder above it may be a project with a list of its own.
    fn is_listed_by_user(&mut self, path: &str, is_folder: bool) -> bool {
        for above in path::ancestors(path) {
            if !self.entered.contains(above) {
                self.entered.insert(above.to_owned());
                self.lists = with_nested_ignore(self.lists.clone(), self.root, above);
            }
        }
        self.lists.names(path, is_folder)
    }

    /// Of one covered folder.
    fn add_files(&mut self, files: &[&UncoveredPath]) {
        let rest = self.names_left.checked_sub(files.len());
        self.names_left = rest.unwrap_or(self.names_left);
        let folder = path::split(&files[0].path).0;
        let is_build_output = || folder.split('/').any(is_regenerable_folder);
        let is_partial = rest.is_none() && !is_build_output();
        let mut group = Group { folder: folder.to_owned(), is_partial, ..Group::default() };
        let is_looked_at = |it: &&&UncoveredPath| {
            rest.is_some() || it.why != Uncovered::Ignored || is_database(&it.path)
        };
        for UncoveredPath { path, why, .. } in files.iter().filter(is_looked_at).take(MOST_NAMES) {
            let worth = worth_of(path, *why).filter(|_| !self.is_listed_by_user(path, false));
            group.files.extend(worth.map(|worth| (path.clone(), worth)));
        }
        self.groups.push(group);
    }

    fn add_top_folder(&mut self, folder: &str, why: Uncovered) {
        let is_wanted = match why {
            Uncovered::Safe => true,
            Uncovered::Ignored | Uncovered::Excess => !folder.split('/').any(is_regenerable_folder),
            _ => false,
        };
        if !is_wanted || self.is_known_crowded(folder) || self.is_listed_by_user(folder, true) {
            return;
        }
        let mut top = Group { folder: folder.to_owned(), is_listed: true, ..Group::default() };
        let mut room = MOST_FILES;
        let inner = self.list(folder, why, &mut top, &mut room);
        if inner.len() > FEW_FOLDERS || top.is_partial {
            return self.add_below(top, inner.into(), room);
        }
        self.groups.push(Group { is_listed: false, ..top });
        for (folder, why) in inner {
            if !self.is_known_crowded(&folder) {
                let group = Group { folder: folder.clone(), is_listed: true, ..Group::default() };
                self.add_below(group, [(folder, why)].into(), MOST_FILES);
            }
        }
    }

    fn is_known_crowded(&mut self, folder: &str) -> bool {
        let is_known = self.crowded.contains_key(folder);
        let group = || Group {
            folder: folder.to_owned(),
            is_partial: true,
            is_listed: true,
            files: Vec::new(),
        };
        self.groups.extend(is_known.then(group));
        is_known
    }

    /// Breadth first, since a database is seldom deep among its data.
    fn add_below(
        &mut self,
        mut group: Group,
        mut waiting: VecDeque<(String, Uncovered)>,
        mut room: usize,
    ) {
        while let Some((folder, why)) = waiting.pop_front().filter(|_| !group.is_partial) {
            waiting.extend(self.list(&folder, why, &mut group, &mut room));
        }
        self.groups.push(group);
    }

    /// Adds a folder's files to `group`, and gives the folders in it.
    fn list(
        &mut self,
        folder: &str,
        why: Uncovered,
        group: &mut Group,
        room: &mut usize,
    ) -> Vec<(String, Uncovered)> {
        let (place, most) = (self.root.join(folder), self.names_left.min(*room));
        if self.data_folder.as_ref().is_some_and(|data| place.starts_with(data.path())) {
            return Vec::new();
        }
        let Ok(names) = first_names(&place, most) else {
            self.unreadable.push(folder.to_owned());
            return Vec::new();
        };
        // A cache, or a project that has copies and lists of its own.
        let is_others = |(name, is_folder): &(String, bool)| {
            MARKERS.contains(&name.as_str())
                || path::RESERVED.contains(&name.as_str()) && !(name == ".git" && *is_folder)
        };
        (self.names_left, *room) = (self.names_left - names.len(), *room - names.len());
        let is_cut = names.len() == most;
        let is_there = |name: &&str| place.join(name).symlink_metadata().is_ok();
        if names.iter().any(is_others)
            || is_cut && most > 0 && MARKERS.iter().chain(&[".fp", ".jj"]).any(is_there)
        {
            return Vec::new();
        }
        group.is_partial |= is_cut;
        let mut inner = Vec::new();
        for (name, is_folder) in names.into_iter().filter(|(name, _)| name != ".git") {
            let path = path::join(folder, &name);
            let why = if is_secret_by_name(&path, is_folder) { Uncovered::Safe } else { why };
            if self.lists.names(&path, is_folder) {
                continue;
            }
            match is_folder {
                true => inner.extend((!is_regenerable_folder(&name)).then_some((path, why))),
                false => group.files.extend(worth_of(&path, why).map(|worth| (path, worth))),
            }
        }
        inner
    }

    fn finish(mut self, index: &mut Index) -> Found {
        let whole = self.groups.iter().filter(|group| !group.is_partial);
        let is_too_much = whole.map(|group| group.files.len()).sum::<usize>() > MOST_FILES;
        let (mut files, mut crowded, mut precious) = (BTreeMap::new(), Vec::new(), Vec::new());
        self.groups.sort_by_key(|group| group.files.len());
        for group in self.groups {
            let has_copies = group
                .files
                .iter()
                .any(|(path, worth)| *worth > Worth::Database && index.entries.contains_key(path));
            let most = if is_too_much && !has_copies { FEW_FILES } else { MOST_FILES };
            if !group.is_partial
                && (group.files.is_empty() || files.len() + group.files.len() <= most)
            {
                files.extend(group.files);
                continue;
            }
            let seen_before = index.left_out.get(&group.folder).map(|(_, files)| *files);
            let seen =
                seen_before.filter(|_| group.files.is_empty()).unwrap_or(group.files.len() as u64);
            precious.extend(group.files.into_iter().filter(|(_, worth)| *worth <= Worth::Database));
            if let Some(stamp) = self.crowded.get(&group.folder) {
                // What was found in it then is not looked for again.
                let start = path::join(&group.folder, "");
                let known = index
                    .entries
                    .range(start.clone()..)
                    .take_while(|(path, _)| path.starts_with(&start));
                let known = known.filter(|(path, it)| {
                    it.worth <= Worth::Database && !self.lists.names(path, false)
                });
                precious.extend(known.map(|(path, entry)| (path.clone(), entry.worth)));
                index.crowded.insert(group.folder.clone(), *stamp);
            } else if group.is_listed {
                index
                    .crowded
                    .insert(group.folder.clone(), stamp_of(&self.root.join(&group.folder)));
            }
            crowded.push((group.folder, seen));
        }
        precious.sort_by_key(|(path, _)| path::ancestors(path).count());
        files.extend(precious.into_iter().take(FEW_FILES));
        Found {
            files: with_journals_joined(files),
            crowded,
            unreadable: self.unreadable,
            lists: self.lists,
        }
    }
}

/// Whatever has a journal is a database, and its journals are no files of their own.
fn with_journals_joined(mut files: BTreeMap<String, Worth>) -> BTreeMap<String, Worth> {
    let is_journal = |path: &&String| database_of(path).is_some_and(|it| files.contains_key(it));
    for journal in files.keys().filter(is_journal).cloned().collect::<Vec<_>>() {
        files.remove(&journal);
        files.extend(database_of(&journal).map(|database| (database.to_owned(), Worth::Database)));
    }
    files
}
