//! A line as pieces of harmless text, with stand-ins for what cannot be seen.

use std::ops::{Not, Range};

use serde::Serialize;
use unicode_width::UnicodeWidthStr as _;

use super::characters::{is_invisible, is_shaping};
use super::marks::MarkedLine;
use super::syntax::Class;
use super::words::Mark;
use crate::base::text::inert;
use crate::model::diff::Role;

const TAB_WIDTH: usize = 4;

#[derive(Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub class: Option<Class>,
    /// It differs from the line's other form.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_changed: bool,
    /// The text is not the file's: it stands for whitespace, an ending, a code point or a byte.
    #[serde(skip_serializing_if = "Not::not")]
    pub is_stand_in: bool,
}

impl Span {
    pub fn plain(text: String) -> Self {
        Self { text, class: None, is_changed: false, is_stand_in: false }
    }
}

pub fn of_line(line: &MarkedLine, mut classes: &[(Range<usize>, Class)]) -> Vec<Span> {
    let mut marks = line.marks.as_deref().unwrap_or_default();
    let is_all_new = line.marks.is_none() && line.line.role != Role::Context;
    let indent_end = line.text.len() - line.text.trim_ascii_start().len();
    let trailing_start = line.text.trim_ascii_end().len();
    let (mut row, mut offset, mut previous) = (Row::default(), 0, ' ');
    for chunk in line.text.utf8_chunks() {
        for c in chunk.valid().chars() {
            let (mark, class) = (value_at(&mut marks, offset), value_at(&mut classes, offset));
            let is_new = is_all_new || mark.is_some();
            let shows_blank = mark == Some(Mark::Blanks)
                || is_new && offset >= trailing_start
                || mark.is_some() && (c == '\t' || offset < indent_end);
            let is_in_its_place =
                is_shaping(c) && !previous.is_ascii() && mark != Some(Mark::Blanks);
            let mut buffer = [0; 4];
            let itself = &*c.encode_utf8(&mut buffer);
            let is_spelled = inert(itself) != itself
                || mark == Some(Mark::Normalization) && !c.is_ascii()
                || is_new && is_invisible(c) && !is_in_its_place;
            let is_changed = mark.is_some();
            match c {
                ' ' if shows_blank => row.stand_in("·", is_changed),
                '\t' if shows_blank => {
                    row.stand_in(&format!("{:1$}", '→', row.to_tab_stop()), is_changed)
                }
                '\t' => row.push(&" ".repeat(row.to_tab_stop()), class, is_changed, false),
                _ if is_spelled => row.stand_in(&format!("<U+{:04X}>", u32::from(c)), is_changed),
                _ => row.push(itself, class, is_changed, false),
            }
            (offset, previous) = (offset + c.len_utf8(), c);
        }
        for byte in chunk.invalid() {
            row.stand_in(&format!("<{byte:02X}>"), value_at(&mut marks, offset).is_some());
            offset += 1;
        }
    }
    if let Some(ending) = line.odd_ending {
        row.stand_in(ending, line.marks.is_some());
    }
    row.spans
}

/// Drops the ranges that end before `offset`, which must not fall from call to call.
fn value_at<T: Copy>(ranges: &mut &[(Range<usize>, T)], offset: usize) -> Option<T> {
    while ranges.first().is_some_and(|(range, _)| range.end <= offset) {
        *ranges = &ranges[1..];
    }
    ranges.first().filter(|(range, _)| range.contains(&offset)).map(|(_, value)| *value)
}

#[derive(Default)]
struct Row {
    spans: Vec<Span>,
    width: usize,
}

impl Row {
    fn to_tab_stop(&self) -> usize {
        TAB_WIDTH - self.width % TAB_WIDTH
    }

    fn stand_in(&mut self, text: &str, is_changed: bool) {
        self.push(text, None, is_changed, true);
    }

    fn push(&mut self, text: &str, class: Option<Class>, is_changed: bool, is_stand_in: bool) {
        self.width += text.width();
        match self.spans.last_mut() {
            Some(last)
                if (last.class, last.is_changed, last.is_stand_in)
                    == (class, is_changed, is_stand_in) =>
            {
                last.text.push_str(text)
            }
            _ => self.spans.push(Span { text: text.into(), class, is_changed, is_stand_in }),
        }
    }
}
