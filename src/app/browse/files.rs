//! The files of one comparison, each read only when it is looked at.

use std::collections::HashSet;

use anyhow::Result;
use bytesize::ByteSize;
use serde::Serialize;

use crate::base::text::{inert, inert_lines};
use crate::engine::query::Differ;
use crate::model::diff::{Comparison, Diff, Role, patch};
use crate::model::files::PathFilter;

const MOST_LINES: usize = 50_000;
const MOST_LINE_BYTES: usize = 4_000;
const TAB: &str = "    ";

pub struct ChangedFiles {
    diff: Diff,
    /// The files, and after them the folders.
    pub entries: Vec<FileRow>,
}

#[derive(Serialize)]
pub struct FileRow {
    /// `A`, `M`, `D` or `R`.
    pub status: char,
    pub path: String,
    /// The path, safe to show.
    pub label: String,
}

#[derive(Serialize)]
pub struct ShownLine {
    pub role: Role,
    /// Safe to show.
    pub text: String,
    pub numbers: (Option<usize>, Option<usize>),
}

fn remark(text: &str) -> ShownLine {
    ShownLine { role: Role::Header, text: inert(text).into_owned(), numbers: (None, None) }
}

impl ChangedFiles {
    pub fn load(differ: Differ<'_>, comparison: Comparison) -> Result<Self> {
        let mut diff = differ.diff(comparison, &PathFilter::default())?;
        let own: HashSet<_> = diff.files.iter().map(|file| file.path.clone()).collect();
        let brought = differ.diff_of(comparison, std::mem::take(&mut diff.brought)).files;
        diff.files.extend(brought.into_iter().filter(|file| !own.contains(&file.path)));
        let end = |path: &String| if own.contains(path) { "" } else { " (from git)" };
        let entry = |status, path: &str, end| FileRow {
            status,
            path: path.to_owned(),
            label: format!("{}{end}", inert(path)),
        };
        let files = diff.files.iter().map(|file| entry(file.status(), &file.path, end(&file.path)));
        let folders = diff.folders.iter().map(|folder| entry(folder.status(), &folder.path, "/"));
        Ok(Self { entries: files.chain(folders).collect(), diff })
    }

    pub fn comparison(&self) -> Comparison {
        self.diff.comparison
    }

    pub fn place_of(&self, path: &str) -> Option<usize> {
        self.entries.iter().position(|entry| entry.path == path)
    }

    /// The changed lines of the entry at `place`, after remarks on what lines cannot show.
    pub fn patch(&self, differ: Differ<'_>, place: usize) -> Result<Vec<ShownLine>> {
        let Some(file) = self.diff.files.get(place) else {
            return Ok(vec![remark("An empty folder, or a folder whose permissions changed.")]);
        };
        let (old, new) = differ.contents(self.comparison(), file)?;
        let mut lines = Vec::new();
        if let Some((from, similarity)) = &file.renamed_from {
            lines.push(remark(&format!("Renamed from {from} ({similarity}% alike)")));
        }
        match file.before.zip(file.after) {
            Some((before, after)) if before.kind != after.kind => {
                lines.push(remark("Changed between a file and a link."))
            }
            Some((before, after)) if before.mode != after.mode => {
                lines.push(remark(&format!("Permissions: {:o} → {:o}", before.mode, after.mode)))
            }
            None if old == new => lines.push(remark("An empty file.")),
            _ => {}
        }
        if old != new && (patch::is_binary(&old) || patch::is_binary(&new)) {
            let [old, new] = [&old, &new].map(|bytes| ByteSize(bytes.len() as u64));
            lines.push(remark(&format!("A binary file: {old} → {new}")));
            return Ok(lines);
        }
        // Where only one side has them, carriage returns are the change.
        let hides_returns = old.contains(&b'\r') == new.contains(&b'\r') || file.status() != 'M';
        let shown = |line: &patch::PatchLine| {
            let bytes = line.text.strip_suffix(b"\r").filter(|_| hides_returns);
            let bytes = bytes.unwrap_or(&line.text);
            let text = String::from_utf8_lossy(&bytes[..bytes.len().min(MOST_LINE_BYTES)]);
            let end = if bytes.len() > MOST_LINE_BYTES { "…" } else { "" };
            let text = inert_lines(&text).replace('\t', TAB) + end;
            ShownLine { role: line.role, text, numbers: line.numbers }
        };
        let hunks = patch::hunks(&old, &new);
        lines.extend(hunks.iter().take(MOST_LINES).map(shown));
        if hunks.len() > MOST_LINES {
            lines.push(remark("The rest is too long to show here; `fp diff` prints it all."));
        }
        Ok(lines)
    }
}
