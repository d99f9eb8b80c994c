//! Git's log of where HEAD has been, which is all that tells a pull from a commit.

use std::fs::File;
use std::io::{Read as _, Seek as _, SeekFrom};

use anyhow::Result;
use gix::ObjectId;
use gix::bstr::ByteSlice as _;
use gix::refs::file::log::LineRef;
use serde::{Deserialize, Serialize};

use super::files::{if_there, read_if_there};
use super::repo::GitRepo;
use crate::base::quick_hash::quick_hash;

const TAIL_BYTES: usize = 512;

/// How far git had got at some moment. It is no length, since `git gc` shortens the log.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct GitMark {
    /// Of the end of the log's last line.
    last_line: Option<u64>,
    /// The commits of a merge that is not concluded.
    pub(super) merging: Vec<String>,
}

fn end_of(line: &[u8]) -> u64 {
    quick_hash(&line[line.len().saturating_sub(TAIL_BYTES / 2)..])
}

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Action {
    /// Went to a commit that was there already, and took the files along.
    Arrived,
    /// The same, from one branch or commit to another, by their names.
    Switched(String, String),
    /// The same, but the files may have stayed.
    Reset,
    BeganRebase,
    EndedRebase,
    Committed,
    Amended,
    /// Git made a merge commit by itself.
    Merged,
    /// A rebase copied a commit as it was.
    Picked,
    /// A rebase made a commit out of another and the turn's work.
    Rewrote,
    /// Another program's doing.
    Unknown,
}

pub(super) struct Entry {
    /// `None` before the first commit.
    pub from: Option<ObjectId>,
    pub to: ObjectId,
    pub action: Action,
}

/// Git never translates these.
fn action_of(message: &str) -> Action {
    let (command, detail) = message.split_once(": ").unwrap_or((message, ""));
    let name = command.split(' ').next().unwrap_or_default();
    let stage = command.strip_suffix(')').and_then(|rest| Some(rest.rsplit_once('(')?.1));
    let switch = detail.strip_prefix("moving from ").and_then(|rest| rest.split_once(" to "));
    match (name, stage, switch) {
        ("checkout", _, Some((from, to))) => Action::Switched(from.into(), to.into()),
        ("reset" | "branch", ..) => Action::Reset,
        ("clone" | "initial", ..) | (_, Some("reset"), _) => Action::Arrived,
        (_, Some("start"), _) => Action::BeganRebase,
        (_, Some("finish" | "abort"), _) => Action::EndedRebase,
        (_, Some("pick"), _) => Action::Picked,
        (_, Some("amend"), _) => Action::Amended,
        (_, Some("continue" | "edit" | "reword" | "fixup" | "squash"), _) => Action::Rewrote,
        ("pull" | "merge" | "rebase", None, _)
            if detail.to_ascii_lowercase().starts_with("fast-forward") =>
        {
            Action::Arrived
        }
        ("pull" | "merge", None, _) => Action::Merged,
        ("commit" | "cherry-pick" | "revert" | "am" | "rebase", ..) => Action::Committed,
        _ => Action::Unknown,
    }
}

fn entry(line: &[u8]) -> Result<Entry> {
    let line = LineRef::from_bytes(line)?;
    Ok(Entry {
        from: Some(line.previous_oid()).filter(|id| !id.is_null()),
        to: line.new_oid(),
        action: action_of(&line.message.to_string()),
    })
}

impl GitRepo {
    /// Reads a few bytes, however long the log is.
    pub fn mark(&self) -> Result<GitMark> {
        let (log, mut tail) = (self.git_dir.join("logs/HEAD"), Vec::new());
        let read = File::open(&log).and_then(|mut file| {
            let start = file.metadata()?.len().saturating_sub(TAIL_BYTES as u64);
            file.seek(SeekFrom::Start(start))?;
            file.read_to_end(&mut tail)
        });
        if_there(&log, read)?;
        let merging = read_if_there(&self.git_dir.join("MERGE_HEAD"))?;
        Ok(GitMark {
            last_line: tail.lines().next_back().map(end_of),
            merging: merging.lines().map(|line| line.as_bstr().to_string()).collect(),
        })
    }

    /// The moves of HEAD after `mark`, oldest first. `None` unless the log leads from there to `head`.
    pub(super) fn log_since(
        &self,
        mark: &GitMark,
        head: Option<ObjectId>,
    ) -> Result<Option<Vec<Entry>>> {
        let log = read_if_there(&self.git_dir.join("logs/HEAD"))?;
        let is_new = |line: &&[u8]| Some(end_of(line)) != mark.last_line;
        let mut lines = log.lines().rev().peekable();
        let last = lines.peek().map(|line| entry(line)).transpose()?;
        let new = std::iter::from_fn(|| lines.next_if(is_new));
        let mut entries = new.map(entry).collect::<Result<Vec<_>>>()?;
        entries.reverse();
        entries.retain(|entry| {
            entry.from != Some(entry.to)
                || matches!(entry.action, Action::BeganRebase | Action::EndedRebase)
        });
        let is_whole = lines.next().is_some() == mark.last_line.is_some();
        Ok((is_whole && last.map(|last| last.to) == head).then_some(entries))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_commits_subject_is_not_taken_for_gits_words() {
        for (message, action) in [
            ("commit: Fast-forward the clock", Action::Committed),
            ("commit: moving from a to b", Action::Committed),
            ("commit: checkout: fix (start): x", Action::Committed),
            ("commit (merge): Merge branch 'a'", Action::Committed),
            ("pull https://example.org/a a:b: Fast-forward", Action::Arrived),
            ("pull --rebase (pick): Fast-forward the clock", Action::Picked),
            ("merge a: Merge made by the 'ort' strategy.", Action::Merged),
            ("", Action::Unknown),
        ] {
            assert_eq!(action_of(message), action, "{message}");
        }
    }
}
