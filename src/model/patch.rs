//! Line differences, and git's patch format. Pure.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::time::{Duration, Instant};

use similar::{Algorithm, DiffOp};

use super::diff::FileChange;
use super::node::{Kind, Node};
use crate::base::text::inert;

const CONTEXT_LINES: usize = 3;
/// After this long on one file, a correct but longer difference will do.
const PATIENCE: Duration = Duration::from_secs(2);

/// Git's test: a NUL near the start.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8000)].contains(&0)
}

/// Lines with their endings. As in git, a carriage return ends none.
pub fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

pub fn line_operations(old: &[&[u8]], new: &[&[u8]]) -> Vec<DiffOp> {
    similar::capture_diff_slices_deadline(
        Algorithm::Myers,
        old,
        new,
        Some(Instant::now() + PATIENCE),
    )
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Header,
    Hunk,
    Context,
    Removed,
    Added,
}

#[derive(Clone, Debug)]
pub struct PatchLine<'a> {
    pub role: Role,
    /// Without the leading sign and the line feed.
    pub text: Cow<'a, [u8]>,
    /// Where it is in the old file and in the new, from 1.
    pub numbers: (Option<usize>, Option<usize>),
}

impl PatchLine<'_> {
    fn of(role: Role, text: String) -> Self {
        Self { role, text: text.into_bytes().into(), numbers: (None, None) }
    }

    /// What comes before the text in a patch.
    pub fn sign(&self) -> &'static str {
        match self.role {
            Role::Header | Role::Hunk => "",
            Role::Context => " ",
            Role::Removed => "-",
            Role::Added => "+",
        }
    }
}

/// The lines added and removed; `None` for a binary file.
pub fn line_counts(old: &[u8], new: &[u8]) -> Option<(usize, usize)> {
    let operations =
        (!is_binary(old) && !is_binary(new)).then(|| line_operations(&lines(old), &lines(new)))?;
    let changed = operations.iter().filter(|operation| !matches!(operation, DiffOp::Equal { .. }));
    Some(changed.fold((0, 0), |(added, removed), operation| {
        (added + operation.new_range().len(), removed + operation.old_range().len())
    }))
}

/// A path as git writes it: in C quotes if it has a character that would be misread.
pub fn quoted(path: &str) -> Cow<'_, str> {
    if inert(path) == path && !path.contains(['"', '\\']) {
        return path.into();
    }
    let mut text = String::from('"');
    for byte in path.bytes() {
        match byte {
            b'"' | b'\\' | b'\t' | b'\n' | b'\r' => {
                text.extend(byte.escape_ascii().map(char::from))
            }
            b' '..=b'~' => text.push(byte.into()),
            _ => write!(text, "\\{byte:03o}").expect("a string takes any text"),
        }
    }
    (text + "\"").into()
}

fn git_mode(node: Node) -> &'static str {
    match node.kind {
        Kind::Link => "120000",
        _ if node.is_executable() => "100755",
        _ => "100644",
    }
}

/// One file's patch. Empty if only permission bits changed that git does not know.
pub fn of_file<'a>(file: &FileChange, old: &'a [u8], new: &'a [u8]) -> Vec<PatchLine<'a>> {
    if let (Some(before), Some(after)) = (file.before, file.after) {
        if before.kind != after.kind {
            let removal = of_file(&FileChange { after: None, ..file.clone() }, old, &[]);
            return [removal, of_file(&FileChange { before: None, ..file.clone() }, &[], new)]
                .concat();
        }
        if file.renamed_from.is_none()
            && (before.hash, git_mode(before)) == (after.hash, git_mode(after))
        {
            return Vec::new();
        }
    }
    let (old_name, new_name) = (format!("a/{}", file.old_path()), format!("b/{}", file.path));
    let mut header = vec![format!("diff --git {} {}", quoted(&old_name), quoted(&new_name))];
    let modes = (file.before.map(git_mode), file.after.map(git_mode));
    match modes {
        (None, Some(mode)) => header.push(format!("new file mode {mode}")),
        (Some(mode), None) => header.push(format!("deleted file mode {mode}")),
        (Some(old), Some(new)) if old != new => {
            header.extend([format!("old mode {old}"), format!("new mode {new}")])
        }
        _ => {}
    }
    if let Some((from, similarity)) = &file.renamed_from {
        header.push(format!("similarity index {similarity}%"));
        header.extend([
            format!("rename from {}", quoted(from)),
            format!("rename to {}", quoted(&file.path)),
        ]);
    }
    let binary = is_binary(old) || is_binary(new);
    let [old_hash, new_hash] = [file.before, file.after]
        .map(|node| node.map_or("0".repeat(40), |node| node.hash.to_string()));
    if old_hash != new_hash {
        let mode = modes
            .0
            .filter(|_| modes.0 == modes.1)
            .map(|mode| format!(" {mode}"))
            .unwrap_or_default();
        header.push(format!(
            "index {old_hash:.0$}..{new_hash:.0$}{mode}",
            if binary { 40 } else { 7 }
        ));
    }
    let side = |node: Option<Node>, name: &str| {
        node.map_or("/dev/null".to_owned(), |_| quoted(name).into_owned())
    };
    let (old_name, new_name) = (side(file.before, &old_name), side(file.after, &new_name));
    let mut body = Vec::new();
    if old != new && binary {
        header.push(format!("Binary files {old_name} and {new_name} differ"));
    } else if old != new {
        let end = |name: &str| if name.contains(' ') { "\t" } else { "" };
        header.extend([
            format!("--- {old_name}{}", end(&old_name)),
            format!("+++ {new_name}{}", end(&new_name)),
        ]);
        body = hunks(old, new);
    }
    header.into_iter().map(|text| PatchLine::of(Role::Header, text)).chain(body).collect()
}

/// The changed lines with their context, each run under its `@@` line.
pub fn hunks<'a>(old: &'a [u8], new: &'a [u8]) -> Vec<PatchLine<'a>> {
    let (old, new) = (lines(old), lines(new));
    let mut patch = Vec::new();
    // Counted here, since an insertion or deletion does not say reliably where it is on the other side.
    let mut ahead = 0_isize;
    for hunk in similar::group_diff_ops(line_operations(&old, &new), CONTEXT_LINES) {
        let (old_length, new_length) = hunk.iter().fold((0, 0), |(old, new), operation| {
            (old + operation.old_range().len(), new + operation.new_range().len())
        });
        let mut old_line =
            if let DiffOp::Equal { old_index, .. } = hunk[0] { old_index } else { 0 };
        let mut new_line = old_line.saturating_add_signed(ahead);
        ahead += new_length as isize - old_length as isize;
        let range = |start: usize, length: usize| match length {
            0 => format!("{start},0"),
            1 => format!("{}", start + 1),
            _ => format!("{},{length}", start + 1),
        };
        patch.push(PatchLine::of(
            Role::Hunk,
            format!("@@ -{} +{} @@", range(old_line, old_length), range(new_line, new_length)),
        ));
        for operation in hunk {
            let is_context = matches!(operation, DiffOp::Equal { .. });
            let removed = old[operation.old_range()]
                .iter()
                .map(|text| (if is_context { Role::Context } else { Role::Removed }, *text));
            let added = new[operation.new_range()]
                .iter()
                .filter(|_| !is_context)
                .map(|text| (Role::Added, *text));
            for (role, text) in removed.chain(added) {
                old_line += usize::from(role != Role::Added);
                new_line += usize::from(role != Role::Removed);
                let numbers = (
                    (role != Role::Added).then_some(old_line),
                    (role != Role::Removed).then_some(new_line),
                );
                patch.push(PatchLine {
                    role,
                    text: text.strip_suffix(b"\n").unwrap_or(text).into(),
                    numbers,
                });
                if !text.ends_with(b"\n") {
                    patch
                        .push(PatchLine::of(Role::Hunk, "\\ No newline at end of file".to_owned()));
                }
            }
        }
    }
    patch
}
