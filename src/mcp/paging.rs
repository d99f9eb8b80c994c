//! Keeping answers small enough for a model's context. Whatever is left out, the answer says so.

use anyhow::Result;
use serde_json::{Map, Value};

/// About 6,000 tokens, and below the size at which agents cut a tool's output themselves.
pub const MOST_BYTES: usize = 20_000;
/// Room for the longest note or prompt, and what leads up to it.
pub const MOST_LINE_CHARS: usize = 2100;
const MOST_ITEMS: usize = 100;

pub fn shortened(text: &str, most_chars: usize) -> String {
    match text.char_indices().nth(most_chars) {
        Some((end, _)) => format!("{}… [{} more bytes cut]", &text[..end], text.len() - end),
        None => text.to_owned(),
    }
}

/// The lines from `offset` on that fit. Takes no more of them than it needs.
pub fn of_lines(lines: impl Iterator<Item = Result<String>>, offset: usize) -> Result<String> {
    let mut page = String::new();
    for (number, line) in lines.enumerate().skip(offset) {
        let line = shortened(&line?, MOST_LINE_CHARS);
        if page.len() + line.len() > MOST_BYTES {
            return Ok(format!(
                "{page}[Cut to fit. For the rest, call again with the same arguments and offset: {number}]"
            ));
        }
        page.extend([&line, "\n"]);
    }
    Ok(if page.is_empty() && offset > 0 {
        "[Nothing is left at this offset.]".into()
    } else {
        page
    })
}

/// `report` with its lists cut until it fits. Beside a list `x` that was cut,
/// `xOmitted` counts what is missing.
pub fn fit(report: &Value) -> Value {
    fit_into(report, MOST_BYTES)
}

pub fn fit_into(report: &Value, most_bytes: usize) -> Value {
    let mut most_items = MOST_ITEMS;
    loop {
        let fitted = cut(report, most_items);
        if most_items == 0 || fitted.to_string().len() <= most_bytes {
            return fitted;
        }
        most_items /= 2;
    }
}

fn cut(value: &Value, most_items: usize) -> Value {
    match value {
        Value::String(text) => shortened(text, MOST_LINE_CHARS).into(),
        Value::Array(items) => {
            items.iter().take(most_items).map(|item| cut(item, most_items)).collect()
        }
        Value::Object(fields) => {
            let mut kept = Map::new();
            for (key, value) in fields {
                let length = value.as_array().map(Vec::len);
                kept.insert(key.clone(), cut(value, most_items));
                if let Some(length) = length.filter(|&length| length > most_items) {
                    kept.insert(format!("{key}Omitted"), (length - most_items).into());
                }
            }
            kept.into()
        }
        plain => plain.clone(),
    }
}
