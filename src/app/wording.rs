//! What a person reads before and after a change, in words that each view colours in its own way.

use serde::Serialize;

use super::anchors::{AnchorReport, ChangeReport, Counts};
use super::chat::ChatReport;
use super::restore::RestoreReport;
use crate::base::environment::now_ms;
use crate::base::text::{age, count, inert, one_line, short_sha};
use crate::engine::query::SessionWork;
use crate::model::anchors::{AnchorId, Session, ToolUse};
use crate::model::files::Kind;
use crate::model::restore::{Direction, Goal, LeftAlone};

/// These stand in the places of a speedster and a title for what git brought.
pub const GIT: &str = "git";
pub const BROUGHT_TITLE: &str = "Brought during a turn";
pub const MID_TURN_QUESTION: &str = "Change the files under it?";
pub const FORGET_QUESTION: &str = "This cannot be taken back. Forget?";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Plain,
    Muted,
    Strong,
    Id,
    Added,
    Changed,
    Deleted,
    Warning,
    Bad,
}

impl Tone {
    pub fn of_status(status: char) -> Self {
        match status {
            'A' => Self::Added,
            'D' => Self::Deleted,
            _ => Self::Changed,
        }
    }
}

/// One line, whose text is inert.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Line(pub Vec<(Tone, String)>);

impl Line {
    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::default().and(Tone::Plain, text)
    }

    pub fn and(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        self.0.push((tone, inert(text.as_ref()).into_owned()));
        self
    }

    pub fn warning(text: &str) -> Self {
        Self::default().and(Tone::Warning, "Warning: ").and(Tone::Plain, text)
    }

    /// Adds "kxqzvnmo Fix the parser (claude-code, 2m ago)".
    pub fn and_anchor(self, anchor: &AnchorReport) -> Self {
        let origin = format!("({}, {})", anchor.speedster, age(anchor.unix_ms, now_ms()));
        self.and(Tone::Id, &anchor.id)
            .and(Tone::Plain, format!(" {} ", title(anchor)))
            .and(Tone::Muted, origin)
    }
}

/// The title, after the name if there is one.
pub fn title(anchor: &AnchorReport) -> String {
    match &anchor.name {
        Some(name) => format!("[{}] {}", inert(name), inert(&anchor.title)),
        None => inert(&anchor.title).into_owned(),
    }
}

/// What stands for an anchor in a graph.
pub fn mark(anchor: &AnchorReport) -> char {
    match (anchor.current, anchor.on_current_path) {
        (true, _) => '@',
        (false, true) => '●',
        (false, false) => '○',
    }
}

/// "+2", "~1" and "-3", where they are not zero.
pub fn counts(counts: Counts) -> Vec<(Tone, String)> {
    let parts = [
        (Tone::Added, '+', counts.added),
        (Tone::Changed, '~', counts.modified),
        (Tone::Deleted, '-', counts.deleted),
    ];
    let shown = parts.into_iter().filter(|(.., n)| *n > 0);
    shown.map(|(tone, sign, n)| (tone, format!("{sign}{n}"))).collect()
}

/// "git main 3f2a1bc Add the cart", over the anchors that were sealed on that commit.
pub fn git_heading(
    anchor: &AnchorReport,
    subject_of: &impl Fn(&str) -> Option<String>,
) -> Option<Line> {
    let mut line = Line::plain("git");
    if let Some(branch) = &anchor.branch {
        line = line.and(Tone::Plain, " ").and(Tone::Added, branch);
    }
    let Some(base) = &anchor.base else {
        return anchor.branch.is_some().then(|| line.and(Tone::Plain, ", before the first commit"));
    };
    let subject = format!(" {}", subject_of(base).unwrap_or_default());
    line = line.and(Tone::Plain, " ").and(Tone::Changed, short_sha(base));
    Some(line.and(Tone::Plain, subject.trim_end()))
}

/// "3 files", or "3 files and 1 folder".
pub fn total(changes: &[ChangeReport]) -> String {
    let folders = changes.iter().filter(|change| change.kind == Kind::Folder).count();
    match (changes.len() - folders, folders) {
        (files, 0) => count(files, "file"),
        (0, folders) => count(folders, "folder"),
        (files, folders) => format!("{} and {}", count(files, "file"), count(folders, "folder")),
    }
}

/// The line that ends a list which is cut short.
pub(super) fn rest(total: usize, listed: usize) -> Option<Line> {
    let more = indicatif::HumanCount(total.saturating_sub(listed) as u64);
    (total > listed).then(|| Line::plain(format!("  … and {more} more")))
}

/// One change a line, up to `most`. `words` say added, modified and deleted.
pub fn changes(changes: &[ChangeReport], words: [&str; 3], most: usize) -> Vec<Line> {
    let width = words.iter().map(|word| word.len()).max().unwrap_or(0);
    let line = |change: &ChangeReport| {
        let word = words["AMD".find(change.status).unwrap_or(1)];
        let slash = if change.kind == Kind::Folder { "/" } else { "" };
        Line::plain("  ")
            .and(Tone::of_status(change.status), format!("{word:width$}"))
            .and(Tone::Plain, format!("  {}{slash}", change.path))
    };
    changes.iter().take(most).map(line).chain(rest(changes.len(), most)).collect()
}

/// For [`changes`] that are planned, or done.
pub(super) fn verbs(is_done: bool) -> [&'static str; 3] {
    if is_done { ["created", "changed", "deleted"] } else { ["create", "change", "delete"] }
}

fn verdict(tone: Tone, word: &str, path: &str) -> Line {
    Line::plain("  ").and(tone, word).and(Tone::Plain, format!("  {path}"))
}

pub(super) fn left_alone(path: &LeftAlone) -> Line {
    let (tone, word) =
        if path.failed { (Tone::Bad, "not restored") } else { (Tone::Muted, "left alone") };
    verdict(tone, word, &path.path).and(Tone::Muted, format!(" ({})", path.reason))
}

/// A tool's command, or else its paths.
pub fn tool_target(used: &ToolUse) -> String {
    used.command.clone().unwrap_or_else(|| used.paths.join(", "))
}

/// "Edit src/a.js; Bash npm test".
pub fn tools(tools: &[ToolUse]) -> String {
    let words = |used: &ToolUse| {
        one_line(&format!("{} {}", used.tool, tool_target(used).replace('\n', " ⏎ ")))
    };
    tools.iter().map(words).collect::<Vec<_>>().join("; ")
}

/// For a view of a turn's own work.
pub fn brought(changes: &[ChangeReport]) -> String {
    format!("What git brought to {} is left out.", total(changes))
}

/// What a view of a session's work is without.
pub fn left_out_of(session: &Session, work: &SessionWork) -> Vec<String> {
    let turns = count(session.elsewhere, "turn");
    let elsewhere = format!("This is without {turns} that the session made on another path.");
    let found = work.found.first().map(|first| {
        let (files, first) = (count(work.found.len(), "file"), inert(first));
        format!("This is without {files} that the session found there and only stopped ignoring, such as {first}")
    });
    (session.elsewhere > 0).then_some(elsewhere).into_iter().chain(found).collect()
}

pub fn mixed_turn(turn: AnchorId) -> String {
    let turn =
        if turn == AnchorId::WORKING_COPY { "the open turn".into() } else { turn.to_string() };
    format!("Git moved in {turn}, and what it brought, as a pull does, is not kept apart.")
}

/// A timetravel, revert or apply, planned or done, with up to `listed` of its changes.
pub(super) fn restore(report: &RestoreReport, listed: usize) -> Vec<Line> {
    let (goal, is_blocked) = (&report.goal, report.is_blocked());
    let heading = Line::plain(match (goal, report.applied) {
        (Goal::Travel(_), false) => "Timetravel to ".to_owned(),
        (Goal::Travel(_), true) => "Now at ".to_owned(),
        (Goal::Paths(..), false) => "Restore from ".to_owned(),
        (Goal::Paths(..), true) => "Restored from ".to_owned(),
        (Goal::Replay(replay), is_done) => {
            let start = match replay.direction {
                direction if is_blocked => &format!("Cannot {}", direction.verb()),
                direction if !is_done => direction.title(),
                Direction::Revert => "Reverted",
                Direction::Apply => "Applied",
            };
            format!("{start} {}", if replay.picks.is_some() { "part of " } else { "" })
        }
    });
    let mut lines = vec![match goal {
        Goal::Replay(replay) if replay.subject != report.target.id => heading.and(
            Tone::Plain,
            format!("{} ({})", replay.subject, count(replay.changes().count(), "turn")),
        ),
        _ => heading.and_anchor(&report.target),
    }];
    if listed > 0 && !is_blocked {
        lines.extend(changes(&report.changes, verbs(report.applied), listed));
    }
    lines.extend(report.conflicts.iter().map(|path| verdict(Tone::Bad, "conflict", path)));
    lines.extend(report.left_alone.iter().map(left_alone));
    if !report.brought.is_empty() {
        lines.push(Line::plain("  ").and(Tone::Muted, brought(&report.brought)));
    }
    lines.push(Line::plain(match (report.changes.is_empty(), report.applied) {
        _ if is_blocked => return lines,
        (true, true) => "No file changed.".to_owned(),
        (true, false) => "No file needs to change.".to_owned(),
        (false, true) => format!("{} changed.", total(&report.changes)),
        (false, false) => format!("{} will change.", total(&report.changes)),
    }));
    match &report.safety_anchor {
        Some(id) => lines.push(
            Line::plain("Your unsealed changes are kept in the safety anchor ").and(Tone::Id, id),
        ),
        None if report.has_unsealed && !report.changes.is_empty() => {
            lines.push(Line::plain("Your unsealed changes go into a safety anchor first."))
        }
        None => {}
    }
    if let Some(id) = &report.sealed {
        lines.push(Line::plain("The result is sealed as ").and(Tone::Id, id));
    }
    if let Some(command) = &report.return_command {
        lines.push(Line::plain("To return: ").and(Tone::Strong, command));
    }
    lines
}

/// The new session of a conversation that is taken back, planned or made.
pub fn chat(chat: &ChatReport) -> Vec<Line> {
    let verb = if chat.session.is_some() { "ends" } else { "will end" };
    let session = Line::plain(format!("A new {} session {verb} with ", chat.speedster))
        .and(Tone::Id, &chat.anchor)
        .and(Tone::Plain, format!(" {}", chat.title));
    let resume = |command| Line::plain("To resume it: ").and(Tone::Strong, command);
    [session].into_iter().chain(chat.resume_command.as_ref().map(resume)).collect()
}
