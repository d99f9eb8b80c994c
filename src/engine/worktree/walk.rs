//! The walk: `lstat`s everything that is covered, on all cores. A folder is listed again only if
//! its own stamp says that names have come or gone, or the file system cannot be trusted to say.

use std::cell::Cell;
use std::fs::DirEntry;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::{fs, io};

use anyhow::{Result, bail};
use gix::bstr::ByteSlice as _;
use rayon::prelude::*;

use super::mapped_files::Watch;
use super::rule_files::{is_marked, nested_rules, read_gitignore};
use super::safe_files::SafeFiles;
use super::scanner::Dirty;
use crate::base::workers::call_all_workers;
use crate::engine::fs::stat::{OpenFolder, Stat};
use crate::engine::fs::{disk, stat};
use crate::model::coverage::{MARKERS, Presence, Rules, Ruling, Scope, Verdict};
use crate::model::files::{Kind, Snapshot, Uncovered, path};
use crate::model::scan::narrow::bears_on_rules;
use crate::model::scan::{Limits, Route, ScanEntry, ScanItem, ScannedFile, ScannedFolder, limits};

/// A listing is cut short after this many times the file limit, which bounds its memory.
const LISTING_SLACK: u64 = 2;

/// So many files take longer to look at than a thread to start.
const WORTH_SHARING: u64 = 200;

#[derive(Clone, Copy)]
pub struct Walker<'a> {
    pub root: &'a Path,
    pub safe_files: &'a SafeFiles,
    pub dirty: Dirty<'a>,
    /// The file system's time when the walk began; 0 if that is not known.
    pub now_ns: i128,
    pub limits: Limits,
}

/// A walk whose new files have not been read yet.
pub struct Walked {
    pub rules: Rules,
    pub root: ScannedFolder,
    pub route: Route,
    /// Whether it has been everywhere.
    pub is_whole: bool,
    /// Whether it knows something that the cache does not.
    pub is_news: bool,
    pub watch: Watch,
}

struct Pass<'a> {
    walker: Walker<'a>,
    rules: &'a Rules,
    /// The project's device, if its folders' stamps can be relied on.
    trusted_device: Option<u64>,
    files: AtomicU64,
    bytes: AtomicU64,
    has_learned: AtomicBool,
    has_hard_links: AtomicBool,
    route: Mutex<Route>,
    watch: Watch,
}

impl Walker<'_> {
    /// Writes nothing. Past the limits, it leaves out the bulk of what is new since `base`, and
    /// without one it is refused.
    pub fn walk(
        self,
        mut rules: Rules,
        cache: impl Fn() -> ScannedFolder,
        base: Option<&Snapshot<'_>>,
    ) -> Result<Walked> {
        let limits = self.limits;
        loop {
            let (walked, weight) = self.walk_once(rules, cache())?;
            if limits.allow(weight) {
                return Ok(walked);
            }
            let excess = base.map(|base| limits::excess(&walked.root, weight, limits, base));
            match excess.transpose()?.filter(|excess| !excess.is_empty()) {
                Some(excess) => rules = walked.rules.leaving_out(excess),
                None => return Err(limits::refusal(&walked.root, limits, weight.0 > limits.files)),
            }
        }
    }

    /// Also gives the files and bytes that it found. Past the limits, the walk is incomplete.
    fn walk_once(self, rules: Rules, mut root: ScannedFolder) -> Result<(Walked, (u64, u64))> {
        let device = self.root.metadata().ok().map(|root| Stat::of(&root).device);
        let pass = Pass {
            walker: self,
            rules: &rules,
            trusted_device: device.filter(|_| stat::stamps_folders(self.root)),
            files: 0.into(),
            bytes: 0.into(),
            has_learned: false.into(),
            has_hard_links: false.into(),
            route: Mutex::default(),
            watch: Watch::new(self.root, self.now_ns),
        };
        // A server's own threads have too little stack for a walk.
        if rayon::scope(|_| pass.folder("", &rules.outermost, Verdict::Covered, &mut root))?
            .is_some()
        {
            bail!("Cannot read {}", self.root.display());
        }
        let weight = (pass.files.into_inner(), pass.bytes.into_inner());
        let is_news = pass.has_learned.into_inner() || root.tree.is_none();
        let has_hard_links = pass.has_hard_links.into_inner();
        let route = Route { files: weight.0, has_hard_links, ..pass.route.into_inner().unwrap() };
        let is_whole = matches!(self.dirty, Dirty::Everything);
        Ok((Walked { watch: pass.watch, rules, root, route, is_whole, is_news }, weight))
    }
}

fn failure(error: &io::Error) -> ScanItem {
    if disk::is_gone(error) { ScanItem::Gone } else { ScanItem::Out(Uncovered::of_error(error)) }
}

struct Listed {
    /// With bytes that are not UTF-8 spelled out.
    name: String,
    is_utf8: bool,
    entry: DirEntry,
}

/// Where the names in a folder come from.
enum Names {
    Remembered(OpenFolder),
    Listed(Vec<Listed>),
}

impl Names {
    fn holds(&self, folder: &ScannedFolder, name: &str) -> bool {
        match self {
            Self::Remembered(_) => folder.entry(name).is_some(),
            Self::Listed(listing) => {
                listing.binary_search_by(|listed| listed.name.as_str().cmp(name)).is_ok()
            }
        }
    }
}

impl Pass<'_> {
    fn count(&self, (files, bytes): (u64, u64)) {
        let before = self.files.fetch_add(files, Relaxed);
        if (before..before + files).contains(&WORTH_SHARING) {
            call_all_workers();
        }
        self.bytes.fetch_add(bytes, Relaxed);
    }

    fn is_past_limits(&self) -> bool {
        !self.walker.limits.allow((self.files.load(Relaxed), self.bytes.load(Relaxed)))
    }

    fn names(&self, path: &str, place: &Path, folder: &mut ScannedFolder) -> io::Result<Names> {
        if folder.stamp.is_some() && folder.stamp == folder.listed_at {
            return OpenFolder::open(place).map(Names::Remembered);
        }
        let mut listing = Vec::new();
        for entry in fs::read_dir(place)? {
            let entry = entry?;
            let name = entry.file_name().into_string();
            let is_utf8 = name.is_ok();
            let name =
                name.unwrap_or_else(|name| name.as_encoded_bytes().escape_bytes().to_string());
            if !self.walker.dirty.reaches(path, &name) && !bears_on_rules(&name) {
                continue;
            }
            listing.push(Listed { name, is_utf8, entry });
            if listing.len() as u64 > self.walker.limits.files * LISTING_SLACK {
                self.files.fetch_add(listing.len() as u64, Relaxed);
                break;
            }
        }
        listing.sort_unstable_by(|a, b| a.name.cmp(&b.name).then(b.is_utf8.cmp(&a.is_utf8)));
        listing.dedup_by(|a, b| a.name == b.name);
        // A name that is not UTF-8 cannot be looked up again from its spelled-out form.
        let is_utf8 = listing.iter().all(|listed| listed.is_utf8);
        folder.listed_at = folder.stamp.filter(|stamp| is_utf8 && stat::still_has(place, *stamp));
        Ok(Names::Listed(listing))
    }

    fn gitignore(
        &self,
        place: &Path,
        names: &Names,
        folder: &mut ScannedFolder,
    ) -> Result<Vec<u8>> {
        let stat = match names {
            Names::Remembered(open) => open.stat(".gitignore").ok(),
            Names::Listed(_) => {
                place.join(".gitignore").symlink_metadata().ok().map(|file| Stat::of(&file))
            }
        };
        match &folder.gitignore {
            Some((stamp, text)) if stat.is_some_and(|stat| stat.stamp == *stamp) => {
                Ok(text.clone())
            }
            _ => {
                let text = read_gitignore(place)?;
                let stamp = stat
                    .and_then(|stat| stat.settled_stamp(self.walker.now_ns))
                    .filter(|_| !text.is_empty());
                folder.gitignore = stamp.map(|stamp| (stamp, text.clone()));
                Ok(text)
            }
        }
    }

    /// Brings `folder` up to date, or returns what stands in its place.
    fn folder(
        &self,
        path: &str,
        outer: &Scope,
        verdict: Verdict,
        folder: &mut ScannedFolder,
    ) -> Result<Option<ScanItem>> {
        let Walker { root, safe_files, .. } = self.walker;
        let place = root.join(path);
        self.route.lock().unwrap().folders.push(path.to_owned());
        let marked_verdict =
            || self.rules.rule(outer, path, true, Presence::Marked).map(|ruling| ruling.verdict);
        // A marked folder may be huge, so one that is new to the cache is tested before it is listed.
        let may_be_marked = !path.is_empty() && verdict == Verdict::Covered;
        if may_be_marked
            && folder.entries.is_empty()
            && is_marked(&place)
            && let Verdict::Out(why) = marked_verdict()?
        {
            return Ok(Some(ScanItem::Out(why)));
        }
        let names = match self.names(path, &place, folder) {
            Ok(names) => names,
            Err(error) => return Ok(Some(failure(&error))),
        };
        let has_marker = may_be_marked && MARKERS.iter().any(|marker| names.holds(folder, marker));
        let verdict = if has_marker { marked_verdict()? } else { verdict };
        if let Verdict::Out(why) = verdict {
            return Ok(Some(ScanItem::Out(why)));
        }
        let gitignore = if names.holds(folder, ".gitignore") {
            self.gitignore(&place, &names, folder)?
        } else {
            Vec::new()
        };
        if !path.is_empty() && path::RESERVED.iter().any(|name| names.holds(folder, name)) {
            self.route.lock().unwrap().nested.insert(path.to_owned());
        }
        let scope = match nested_rules(root, safe_files, path, |name| names.holds(folder, name))? {
            Ok(nested) => outer.enter(path, verdict, gitignore, nested),
            Err(why) => return Ok(Some(ScanItem::Out(why))),
        };
        self.update_entries(path, &scope, names, folder)?;

        let descend = |entry: &mut ScanEntry| -> Result<bool> {
            let ScanItem::Folder(inner) = &mut entry.item else { return Ok(false) };
            if self.is_past_limits() {
                return Ok(false);
            }
            let path = path::join(path, &entry.name);
            let had_files = !inner.entries.is_empty();
            match self.folder(&path, &scope, entry.ruling.verdict, inner)? {
                None => Ok(inner.tree.is_none()),
                Some(item) => {
                    entry.item = item;
                    Ok(had_files)
                }
            }
        };
        let subfolders: Vec<_> = folder
            .entries
            .iter_mut()
            .filter(|entry| matches!(entry.item, ScanItem::Folder(_)))
            .collect();
        if !subfolders.is_empty()
            && subfolders
                .into_par_iter()
                .with_max_len(1)
                .map(descend)
                .try_reduce(|| false, |a, b| Ok(a || b))?
        {
            folder.tree = None;
        }
        Ok(None)
    }

    fn update_entries(
        &self,
        path: &str,
        scope: &Scope,
        names: Names,
        folder: &mut ScannedFolder,
    ) -> Result<()> {
        let (same_scope, same_index) =
            (folder.scope == scope.digest, folder.index == scope.index_digest);
        (folder.scope, folder.index) = (scope.digest, scope.index_digest);
        let has_learned = Cell::new(!same_scope);
        let ruling = |name: &str, is_folder: bool, known: Option<Ruling>| match known
            .filter(|known| same_scope && (same_index || !known.asked_git))
        {
            Some(known) => Ok(known),
            None => {
                has_learned.set(true);
                self.rules.rule(scope, &path::join(path, name), is_folder, Presence::Plain)
            }
        };
        let mut changed = false;
        match names {
            Names::Remembered(open) => {
                for entry in &mut folder.entries {
                    entry.ruling = ruling(&entry.name, entry.is_folder, Some(entry.ruling))?;
                    changed |= self.update(entry, |name| open.stat(name));
                }
            }
            Names::Listed(mut listing) => {
                listing.retain(|listed| self.walker.dirty.reaches(path, &listed.name));
                has_learned.update(|has| has || folder.listed_at.is_some());
                let known =
                    std::mem::replace(&mut folder.entries, Vec::with_capacity(listing.len()));
                let mut known = known.into_iter().peekable();
                for Listed { name, is_utf8, entry: found } in listing {
                    while known.next_if(|old| old.name.as_str() < name.as_str()).is_some() {
                        changed = true;
                    }
                    let is_folder = found.file_type().is_ok_and(|kind| kind.is_dir());
                    let old = known.next_if(|old| old.name == name);
                    let ruling = ruling(
                        &name,
                        is_folder,
                        old.as_ref().filter(|old| old.is_folder == is_folder).map(|old| old.ruling),
                    )?;
                    let mut entry = ScanEntry {
                        name: name.into(),
                        is_folder,
                        ruling,
                        item: old.map_or(ScanItem::Gone, |old| old.item),
                    };
                    changed |= self.update(&mut entry, |_| match is_utf8 {
                        true => found.metadata().map(|metadata| Stat::of(&metadata)),
                        false => Err(io::ErrorKind::InvalidData.into()),
                    });
                    folder.entries.push(entry);
                }
                changed |= known.next().is_some();
            }
        }
        if changed {
            folder.tree = None;
        }
        if has_learned.get() {
            folder.is_news = true;
            self.has_learned.store(true, Relaxed);
        }
        let sizes = folder.entries.iter().filter_map(|entry| {
            if let ScanItem::File(file) = &entry.item { Some(file.size) } else { None }
        });
        self.count(sizes.fold((0, 0), |(files, bytes), size| (files + 1, bytes + u64::from(size))));
        Ok(())
    }

    /// Looks at an entry that has been ruled on, and says whether its folder's tree may differ.
    fn update(&self, entry: &mut ScanEntry, stat: impl FnOnce(&str) -> io::Result<Stat>) -> bool {
        let was = entry.node();
        let old = std::mem::replace(&mut entry.item, ScanItem::Gone);
        entry.item = match entry.ruling.verdict {
            Verdict::Out(why) => ScanItem::Out(why),
            _ => match stat(&entry.name) {
                Ok(stat) => self.item(stat, entry.is_folder, old),
                Err(error) => failure(&error),
            },
        };
        entry.node() != was || matches!(entry.item, ScanItem::File(ScannedFile { hash: None, .. }))
    }

    fn item(&self, stat: Stat, is_folder: bool, old: ScanItem) -> ScanItem {
        let Stat { kind, mode, size, .. } = stat;
        match (kind, old) {
            (None, _) => ScanItem::Out(Uncovered::Special),
            // It was swapped after the ruling, which may not fit what is there now.
            (Some(kind), _) if (kind == Kind::Folder) != is_folder => ScanItem::Gone,
            (Some(Kind::Folder), old) => {
                let mut folder =
                    if let ScanItem::Folder(folder) = old { folder } else { Box::default() };
                let is_known = folder.listed_at == Some(stat.stamp);
                let stamp = if is_known {
                    folder.listed_at
                } else {
                    stat.settled_stamp(self.walker.now_ns)
                };
                (folder.mode, folder.stamp) =
                    (mode, stamp.filter(|_| self.trusted_device == Some(stat.device)));
                ScanItem::Folder(folder)
            }
            _ if size > disk::MAX_FILE_BYTES => ScanItem::Out(Uncovered::TooLarge),
            (Some(kind), old) => {
                let file = match old {
                    ScanItem::File(file) if file.stamp == Some(stat.stamp) => file,
                    _ => ScannedFile {
                        kind,
                        mode,
                        size: size as u32,
                        stamp: stat.settled_stamp(self.walker.now_ns),
                        hash: None,
                        is_watched: false,
                    },
                };
                self.watch.count(&file, &stat);
                if stat.has_other_names {
                    self.has_hard_links.store(true, Relaxed);
                }
                ScanItem::File(file)
            }
        }
    }
}
