//! How an anchor in full reads.

use super::{ShowReport, StepReport};
use crate::app::anchors::{AnchorReport, ChangeReport};
use crate::app::diff::FileReport;
use crate::app::wording::{self, Line, Tone};
use crate::base::environment::now_ms;
use crate::base::text::{age, count, day_heading, one_line, short_sha, time_of_day};
use crate::model::anchors::{HUMAN, ToolUse};

const WORDS: [&str; 3] = ["added", "modified", "deleted"];
/// `fp show` on a step lists all its files.
const MOST_OF_A_STEP: usize = 20;

impl ShowReport {
    pub fn lines(&self) -> Vec<Line> {
        let Self { anchor, changes, steps } = self;
        let mut lines = heading(anchor);
        let prompt = anchor.prompt.iter().flat_map(|prompt| prompt.lines());
        let quoted = |line: &str| {
            Line::plain("  ").and(Tone::Muted, "> ").and(Tone::Plain, line.replace('\t', "    "))
        };
        let files = changes.files.iter().map(file_line);
        let folders = wording::changes(&changes.folders, WORDS, usize::MAX);
        let sections = [
            ("Prompt", prompt.map(quoted).collect()),
            ("Made by", tools(anchor)),
            ("Changed", files.chain(folders).collect()),
            ("Brought by git", wording::changes(&changes.brought, WORDS, MOST_OF_A_STEP)),
            (
                "Steps",
                steps.iter().zip(1..).flat_map(|(step, number)| step.lines(number)).collect(),
            ),
        ];
        for (name, body) in sections.into_iter().filter(|(_, body): &(_, Vec<_>)| !body.is_empty())
        {
            lines.extend([Line::default(), Line::default().and(Tone::Strong, name)]);
            lines.extend(body);
        }
        let is_mixed = changes.brought.is_empty();
        lines.extend(changes.remarks.iter().filter(|_| is_mixed).map(|it| Line::warning(it)));
        lines
    }
}

fn heading(anchor: &AnchorReport) -> Vec<Line> {
    let field = |name: &str, text: String| {
        Line::default().and(Tone::Muted, format!("{name:9}")).and(Tone::Plain, text)
    };
    let AnchorReport { speedster, session, unix_ms, .. } = anchor;
    let who = if speedster == HUMAN {
        "you".to_owned()
    } else {
        format!("{speedster}, in session {session}")
    };
    let (day, time) = (day_heading(*unix_ms, now_ms()), time_of_day(*unix_ms));
    let timeline = if anchor.timeline == 0 {
        "a step".to_owned()
    } else {
        format!("timeline #{}", anchor.timeline)
    };
    let after =
        anchor.parent.as_ref().map(|parent| format!(", after {parent}")).unwrap_or_default();
    let git: Vec<_> =
        anchor.branch.as_deref().into_iter().chain(anchor.base.as_deref().map(short_sha)).collect();
    let mut lines = vec![
        Line::default()
            .and(Tone::Id, &anchor.id)
            .and(Tone::Strong, format!(" {}", wording::title(anchor))),
        field("by", who),
        field("when", format!("{day} {time} ({})", age(*unix_ms, now_ms()))),
        field("where", format!("{timeline}{after}")),
    ];
    lines.extend((!git.is_empty()).then(|| field("git", git.join(" "))));
    lines.extend(anchor.tasks.iter().map(|task| field("task", one_line(task))));
    lines.extend(anchor.notes.iter().map(|note| field(&note.kind.word(), one_line(&note.text))));
    lines
}

fn file_line(file: &FileReport) -> Line {
    let word = "AMD".find(file.status).map_or("renamed", |place| WORDS[place]);
    let from = file.old_path.as_ref().map(|path| format!("{path} → ")).unwrap_or_default();
    let line = Line::plain("  ")
        .and(Tone::of_status(file.status), format!("{word:8}"))
        .and(Tone::Plain, format!("  {from}{}", file.path));
    let counts = [(Tone::Added, '+', file.added), (Tone::Deleted, '-', file.removed)];
    let counts = counts.into_iter().filter(|(.., lines)| *lines > 0);
    counts.fold(line, |line, (tone, sign, lines)| line.and(tone, format!(" {sign}{lines}")))
}

/// A command keeps its lines.
fn tools(step: &AnchorReport) -> Vec<Line> {
    let lines_of = |used: &ToolUse| {
        let (target, blank) = (wording::tool_target(used), " ".repeat(used.tool.chars().count()));
        let names = [&used.tool].into_iter().chain(std::iter::repeat(&blank));
        let line = |(text, name): (&str, &String)| {
            Line::plain("  ")
                .and(Tone::Strong, name)
                .and(Tone::Plain, format!("  {text}").trim_end())
        };
        target.replace('\t', "    ").split('\n').zip(names).map(line).collect::<Vec<_>>()
    };
    step.tools.iter().flat_map(lines_of).collect()
}

impl StepReport {
    fn lines(&self, number: usize) -> Vec<Line> {
        let start = Line::plain(format!("{number:3}  ")).and(Tone::Id, &self.step.id);
        let mut lines =
            vec![start.and(Tone::Muted, format!("  {}", time_of_day(self.step.unix_ms)))];
        let changes =
            |changes: &Vec<ChangeReport>| wording::changes(changes, WORDS, MOST_OF_A_STEP);
        let damaged = || vec![Line::plain("  ").and(Tone::Bad, "damaged")];
        let mut details =
            [tools(&self.step), self.changes.as_ref().map_or_else(damaged, changes)].concat();
        let brought = format!("  git brought {}", count(self.brought.len(), "file"));
        details
            .extend((!self.brought.is_empty()).then(|| Line::default().and(Tone::Muted, brought)));
        lines.extend(details.into_iter().map(|line| Line([Line::plain("   ").0, line.0].concat())));
        lines
    }
}
