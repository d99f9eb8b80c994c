//! fp's own block of lines in a file that is the user's, such as `.bashrc`.

use std::ops::Range;
use std::path::Path;

use anyhow::Result;
use gix::bstr::ByteSlice as _;

use super::files::{self, Files};

const BEGIN: &str = "# Added by `fp setup`; `fp setup --remove` takes it out.";
const END: &str = "# End of what `fp setup` added.";

fn find(text: &[u8]) -> Option<Range<usize>> {
    let end = text.find(END)?;
    let line = text[end..].lines_with_terminator().next()?;
    Some(text[..end].rfind(BEGIN)?..end + line.len())
}

pub fn is_in(path: &Path) -> bool {
    files::read(path).ok().flatten().is_some_and(|text| find(&text).is_some())
}

/// Tells whether anything had to change.
pub fn put(path: &Path, lines: &[&str], newline: &str, files: &mut Files) -> Result<bool> {
    let mut text = files::read(path)?.unwrap_or_default();

    let block = [&[BEGIN], lines, &[END, ""]].concat().join(newline);
    match find(&text) {
        Some(old) => drop(text.splice(old, block.into_bytes())),
        None if text.is_empty() => text = block.into_bytes(),
        // This makes a blank line, or ends a last line that had no end.
        None => text.extend([newline, &block].concat().bytes()),
    }
    files.write(path, &text)
}

pub fn take_out(path: &Path, files: &mut Files) -> Result<bool> {
    let text = files::read(path)?.unwrap_or_default();
    let Some(block) = find(&text) else { return Ok(false) };
    let (before, after) = (&text[..block.start], &text[block.end..]);
    let bare = before.strip_suffix(b"\r\n").or(before.strip_suffix(b"\n")).unwrap_or(before);
    let joins_lines = !bare.ends_with(b"\n") && !after.is_empty();
    let text = [if joins_lines { before } else { bare }, after].concat();
    if text.is_empty() { files.write_blank(path, &text) } else { files.write(path, &text) }
}
