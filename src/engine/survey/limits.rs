//! The most that fp takes on, and the refusal beyond it.

use std::cmp::Reverse;
use std::fmt;

use bytesize::ByteSize;

use super::{Folder, Item};
use crate::engine::path;
use crate::problem::problem;
use crate::text::count;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub files: u64,
    pub bytes: u64,
}

impl Limits {
    pub const PROJECT: Self = Self { files: 500_000, bytes: 8 << 30 };
    /// For a hook that would start a store outside git, perhaps in a downloads folder.
    pub const UNASKED: Self = Self { files: 20_000 - 1, bytes: (1 << 30) - 1 };
}

/// The error for a project beyond these limits.
#[derive(Debug)]
pub struct TooBig(pub Limits);

impl fmt::Display for TooBig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("This project is too big")
    }
}

/// The files and bytes found below a folder.
fn weigh(folder: &Folder) -> (u64, u64) {
    let mut total = (0, 0);
    folder.visit("", &mut |_, entry| {
        if let Item::File(file) = &entry.item {
            total = (total.0 + 1, total.1 + u64::from(file.size));
        }
    });
    total
}

/// The refusal for a walk that stopped at `limits`, having found `root`.
pub fn refusal(root: &Folder, limits: Limits, too_many: bool) -> anyhow::Error {
    let weight = |folder: &Folder| if too_many { weigh(folder).0 } else { weigh(folder).1 };
    let mut largest: Vec<_> = subfolders("", root).collect();
    largest.sort_by_cached_key(|(_, folder)| Reverse(weight(folder)));
    let describe = |(mut path, mut folder): (String, &Folder)| {
        // Name the folder that is really to blame: `data/raw/`, not `data/`.
        while let Some(inner) = subfolders(&path.clone(), folder)
            .find(|(_, inner)| weight(inner) * 10 > weight(folder) * 9)
        {
            (path, folder) = inner;
        }
        let (files, bytes) = weigh(folder);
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
    problem(format!("it goes past the limit of {limit}.{heading}{folders}"), hint)
        .context(TooBig(limits))
}

fn subfolders<'a>(path: &str, folder: &'a Folder) -> impl Iterator<Item = (String, &'a Folder)> {
    folder.entries.iter().filter_map(move |entry| match &entry.item {
        Item::Folder(inner) => Some((path::join(path, &entry.name), &**inner)),
        _ => None,
    })
}
