//! Wording shared by every view, and keeping users' text harmless.

use std::borrow::Cow;

use chrono::{DateTime, Local};

/// Characters that steer a terminal or reorder the text around them.
fn is_active(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escape_active(text: &str, keep: impl Fn(char) -> bool) -> Cow<'_, str> {
    let needs_escape = |c: char| is_active(c) && !keep(c);
    if !text.contains(needs_escape) {
        return text.into();
    }
    let mut escaped = String::with_capacity(text.len());
    for c in text.chars() {
        if needs_escape(c) {
            escaped.extend(c.escape_default());
        } else {
            escaped.push(c);
        }
    }
    escaped.into()
}

/// `text` as one line that is safe to print: control characters are spelled out.
pub fn inert(text: &str) -> Cow<'_, str> {
    escape_active(text, |_| false)
}

/// Like [`inert`], but line breaks and tabs stay.
pub fn inert_lines(text: &str) -> Cow<'_, str> {
    escape_active(text, |c| c == '\n' || c == '\t')
}

/// `text` on one line, with each run of white space and control characters as one space.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || is_active(c));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// "1 file", "2,000 files".
pub fn count(n: usize, noun: &str) -> String {
    let plural = if n == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", indicatif::HumanCount(n as u64))
}

/// How long before `now_ms` something happened, in its largest unit. 0 is no time.
pub fn age(then_ms: i64, now_ms: i64) -> String {
    match (now_ms - then_ms) / 60_000 {
        _ if then_ms == 0 => "sometime".to_owned(),
        ..1 => "just now".to_owned(),
        minutes @ ..60 => format!("{minutes}m ago"),
        minutes @ ..1440 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

/// `HH:MM DD/MM/YYYY` in the local time zone.
pub fn local_time(unix_ms: i64) -> String {
    local(unix_ms).format("%H:%M %d/%m/%Y").to_string()
}

/// `HH:MM` in the local time zone. 0 is no time.
pub fn time_of_day(unix_ms: i64) -> String {
    if unix_ms == 0 { "--:--".to_owned() } else { local(unix_ms).format("%H:%M").to_string() }
}

/// "Today, 2026-03-02", "Yesterday, 2026-03-01" or "Saturday, 2026-02-28".
pub fn day_heading(unix_ms: i64, now_ms: i64) -> String {
    let day = local(unix_ms).date_naive();
    let name = match (local(now_ms).date_naive() - day).num_days() {
        0 => "Today".to_owned(),
        1 => "Yesterday".to_owned(),
        _ => day.format("%A").to_string(),
    };
    format!("{name}, {day}")
}

fn local(unix_ms: i64) -> DateTime<Local> {
    DateTime::from_timestamp_millis(unix_ms).unwrap_or_default().with_timezone(&Local)
}

/// A git commit id at the length people read.
pub fn short_sha(sha: &str) -> &str {
    sha.get(..7).unwrap_or(sha)
}

/// A path as one word of a command to copy.
pub fn quoted_path(path: &std::path::Path) -> String {
    let text = path.to_string_lossy();
    shlex::try_quote(&text).map_or_else(|_| text.to_string(), String::from)
}
