//! Line differences, and git's patch format.
//!
//! The hunks are gix's. jj-lib's take quadratic time where many lines or words have changed places.

use std::borrow::Cow;
use std::fmt::Write as _;
use std::io;
use std::ops::Range;

use gix::diff::blob::sources::byte_lines;
use gix::diff::blob::unified_diff::{ConsumeHunk, ContextSize, DiffLineKind, HunkHeader};
use gix::diff::blob::{self, Algorithm, InternedInput, UnifiedDiff};

use super::comparison::FileChange;
use crate::base::text::inert;
use crate::model::files::{Kind, Node};

/// Git's test: a NUL near the start.
pub fn is_binary(bytes: &[u8]) -> bool {
    bytes[..bytes.len().min(8000)].contains(&0)
}

/// Lines with their endings. As in git, a carriage return ends none.
pub fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    bytes.split_inclusive(|byte| *byte == b'\n').collect()
}

fn compare<'a>(old: &'a [u8], new: &'a [u8]) -> (blob::Diff, InternedInput<&'a [u8]>) {
    let input = InternedInput::new(byte_lines(old), byte_lines(new));
    (blob::diff_with_slider_heuristics(Algorithm::Myers, &input), input)
}

/// Lines as one text. One that was the last, and has no ending, gets one if more follow.
pub fn joined<'a>(lines: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    let (mut text, mut ending) = (Vec::new(), &b"\n"[..]);
    for line in lines {
        ending = if line.ends_with(b"\r\n") { b"\r\n" } else { ending };
        if text.last().is_some_and(|last| *last != b'\n') {
            text.extend(ending);
        }
        text.extend(line);
    }
    text
}

/// Each run of lines in `old` that gave way to one in `new`. Either can be empty.
pub fn runs(old: &[u8], new: &[u8]) -> Vec<(Range<usize>, Range<usize>)> {
    let range = |lines: Range<u32>| lines.start as usize..lines.end as usize;
    compare(old, new).0.hunks().map(|run| (range(run.before), range(run.after))).collect()
}

/// For each line of `new`, its index in `old` if it is there too.
pub fn lines_kept(old: &[u8], new: &[u8]) -> Vec<Option<usize>> {
    let (diff, input) = compare(old, new);
    let mut staying = (0..input.before.len()).filter(|&line| !diff.is_removed(line as u32));
    (0..input.after.len() as u32)
        .map(|line| if diff.is_added(line) { None } else { staying.next() })
        .collect()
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
pub struct PatchLine {
    pub role: Role,
    /// Without the leading sign and the line feed.
    pub text: Vec<u8>,
    /// Where it is in the old file and in the new, from 1.
    pub numbers: (Option<usize>, Option<usize>),
}

impl PatchLine {
    fn of(role: Role, text: String) -> Self {
        Self { role, text: text.into_bytes(), numbers: (None, None) }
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

pub fn as_bytes(lines: &[PatchLine]) -> Vec<u8> {
    let parts = lines.iter().flat_map(|line| [line.sign().as_bytes(), &line.text, b"\n"]);
    parts.collect::<Vec<_>>().concat()
}

/// The lines added and removed; `None` for a binary file.
pub fn line_counts(old: &[u8], new: &[u8]) -> Option<(usize, usize)> {
    let (diff, _) = (!is_binary(old) && !is_binary(new)).then(|| compare(old, new))?;
    Some((diff.count_additions() as usize, diff.count_removals() as usize))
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
pub fn of_file(file: &FileChange, old: &[u8], new: &[u8]) -> Vec<PatchLine> {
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
pub fn hunks(old: &[u8], new: &[u8]) -> Vec<PatchLine> {
    let (diff, input) = compare(old, new);
    let hunks = UnifiedDiff::new(&diff, &input, Hunks(Vec::new()), ContextSize::default());
    hunks.consume().expect("a list takes any hunk")
}

struct Hunks(Vec<PatchLine>);

impl ConsumeHunk for Hunks {
    type Out = Vec<PatchLine>;

    fn consume_hunk(&mut self, at: HunkHeader, lines: &[(DiffLineKind, &[u8])]) -> io::Result<()> {
        let range = |start: u32, length: u32| match length {
            0 => format!("{},0", start - 1),
            1 => start.to_string(),
            _ => format!("{start},{length}"),
        };
        let (old, new) = (at.before_hunk_start, at.after_hunk_start);
        let ranges =
            format!("-{} +{}", range(old, at.before_hunk_len), range(new, at.after_hunk_len));
        self.0.push(PatchLine::of(Role::Hunk, format!("@@ {ranges} @@")));
        let (mut old, mut new) = (old as usize.., new as usize..);
        for &(kind, text) in lines {
            let (role, numbers) = match kind {
                DiffLineKind::Context => (Role::Context, (old.next(), new.next())),
                DiffLineKind::Remove => (Role::Removed, (old.next(), None)),
                DiffLineKind::Add => (Role::Added, (None, new.next())),
            };
            self.0.push(PatchLine {
                role,
                text: text.strip_suffix(b"\n").unwrap_or(text).into(),
                numbers,
            });
            if !text.ends_with(b"\n") {
                self.0.push(PatchLine::of(Role::Hunk, "\\ No newline at end of file".to_owned()));
            }
        }
        Ok(())
    }

    fn finish(self) -> Vec<PatchLine> {
        self.0
    }
}
