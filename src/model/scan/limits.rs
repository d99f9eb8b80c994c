//! The most that fp takes on, and what happens beyond it.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fmt;

use anyhow::Result;
use bytesize::ByteSize;

use super::folder_tree::{ScanItem, ScannedFolder};
use crate::base::problem::problem;
use crate::base::text::count;
use crate::model::files::{Snapshot, path};

/// Once a project is past its limits, nothing new that takes this share of one is stored.
const BULKY: f64 = 0.001;
/// A folder with more new names than this is left out whole, not name by name.
const MOST_NAMED: usize = 1000;

/// Files and bytes.
type Weight = (u64, u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub files: u64,
    pub bytes: u64,
}

impl Limits {
    pub const PROJECT: Self = Self { files: 500_000, bytes: 8 << 30 };
    /// For a hook that would start a store outside git, perhaps in a downloads folder.
    pub const UNASKED: Self = Self { files: 20_000 - 1, bytes: (1 << 30) - 1 };

    /// For a scan of some paths. It reads every file there, so beyond this a whole one is quicker.
    pub const NARROW: Self = Self { files: 1000, bytes: 64 << 20 };

    pub fn allow(self, (files, bytes): Weight) -> bool {
        files <= self.files && bytes <= self.bytes
    }

    /// How much of a limit `weight` takes, by whichever it comes nearer to.
    fn share(self, (files, bytes): Weight) -> f64 {
        f64::max(files as f64 / self.files as f64, bytes as f64 / self.bytes as f64)
    }
}

/// The error for a project beyond its limits.
#[derive(Debug)]
pub struct TooBig;

impl fmt::Display for TooBig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("This project is too big")
    }
}

/// What to leave out of a walk that stopped at `limits`: all that is bulky or that `base` left
/// out too, and then the heaviest until the rest fits. Only what is new since `base` is chosen.
pub fn excess(
    root: &ScannedFolder,
    mut total: Weight,
    limits: Limits,
    base: &Snapshot<'_>,
) -> Result<BTreeSet<String>> {
    let mut new = new_in("", root, limits, base)?;
    new.sort_by(|a, b| limits.share(b.1).total_cmp(&limits.share(a.1)));
    let mut excess = BTreeSet::new();
    for (path, weight) in new {
        if !limits.allow(total) || limits.share(weight) >= BULKY || base.meta.was_uncovered(&path) {
            total = (total.0.saturating_sub(weight.0), total.1.saturating_sub(weight.1));
            excess.insert(path);
        }
    }
    Ok(excess)
}

/// The files that are not as in `base`, and the folders that it lacks.
fn new_in(
    path: &str,
    folder: &ScannedFolder,
    limits: Limits,
    base: &Snapshot<'_>,
) -> Result<Vec<(String, Weight)>> {
    let (mut here, mut below) = (Vec::new(), Vec::new());
    for entry in &folder.entries {
        let path = path::join(path, &entry.name);
        let held = base.get(&path)?;
        match &entry.item {
            ScanItem::File(file) if held.is_none_or(|held| file.hash != Some(held.hash)) => {
                here.push((path, (1, file.size.into())));
            }
            ScanItem::Folder(inner) => {
                // Name the folder that is really to blame: `data/raw/`, not `data/`.
                let share = |folder: &ScannedFolder| limits.share(folder.weight());
                let is_to_blame = || {
                    let whole = share(inner);
                    subfolders("", inner).all(|(_, part)| share(part) <= whole * 0.9)
                };
                match held.is_none() && is_to_blame() {
                    true => here.push((path, inner.weight())),
                    false => below.extend(new_in(&path, inner, limits, base)?),
                }
            }
            _ => {}
        }
    }
    let is_crowded =
        here.len() > MOST_NAMED && here.iter().all(|(_, it)| limits.share(*it) < BULKY);
    if is_crowded && !path.is_empty() && limits.share(folder.weight()) > 0.1 {
        return Ok(vec![(path.to_owned(), folder.weight())]);
    }
    here.retain(|(_, weight)| weight.0 > 0);
    Ok([here, below].concat())
}

/// The refusal for a walk that stopped at `limits`, having found `root`.
pub fn refusal(root: &ScannedFolder, limits: Limits, too_many: bool) -> anyhow::Error {
    let weight =
        |folder: &ScannedFolder| if too_many { folder.weight().0 } else { folder.weight().1 };
    let mut largest: Vec<_> = subfolders("", root).collect();
    largest.sort_by_cached_key(|(_, folder)| Reverse(weight(folder)));
    let describe = |(mut path, mut folder): (String, &ScannedFolder)| {
        // Name the folder that is really to blame: `data/raw/`, not `data/`.
        while let Some(inner) = subfolders(&path.clone(), folder)
            .find(|(_, inner)| weight(inner) * 10 > weight(folder) * 9)
        {
            (path, folder) = inner;
        }
        let (files, bytes) = folder.weight();
        (files > 0)
            .then(|| format!("\n  {path}/  {}, {}", count(files as usize, "file"), ByteSize(bytes)))
    };
    let folders: String = largest.into_iter().take(5).filter_map(describe).collect();
    let limit = match too_many {
        true => count(limits.files.next_multiple_of(1000) as usize, "file"),
        false => format!("{} GiB", limits.bytes.div_ceil(1 << 30)),
    };
    let heading =
        if folders.is_empty() { "" } else { " The largest folders, as far as fp counted:" };
    let hint = match limits {
        Limits::PROJECT => {
            "List what needs no checkpoints in `.fp/ignore` (gitignore syntax), then run `fp anchor`."
        }
        _ => "If you want checkpoints here, run `fp anchor` once; hooks carry on from there.",
    };
    problem(format!("it goes past the limit of {limit}.{heading}{folders}"), hint).context(TooBig)
}

fn subfolders<'a>(
    path: &str,
    folder: &'a ScannedFolder,
) -> impl Iterator<Item = (String, &'a ScannedFolder)> {
    folder.entries.iter().filter_map(move |entry| match &entry.item {
        ScanItem::Folder(inner) => Some((path::join(path, &entry.name), &**inner)),
        _ => None,
    })
}
