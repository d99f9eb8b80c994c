//! Taking secrets out of what people type, before it is stored or passed on.

mod keys;
mod passwords;
mod shell;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

pub use self::shell::{replaces_a_file, without_written_text};

const MASK: &str = "[masked]";

/// For text that has been cut to size already.
pub fn masked(text: &str) -> String {
    masked_start(text, usize::MAX)
}

/// The first `most_chars` of the masked text. A secret across the cut leaves no part, and nothing
/// after it is read.
pub fn masked_start(text: &str, most_chars: usize) -> String {
    let (mut kept, mut rest) = (String::new(), text);
    for _ in 0..most_chars {
        let Some(c) = rest.chars().next() else { break };
        match next_secret(&kept, rest) {
            Some(secret) => {
                kept.extend([&rest[..secret.start], MASK]);
                rest = &rest[secret.end..];
            }
            None => {
                kept.push(c);
                rest = &rest[c.len_utf8()..];
            }
        }
    }
    kept.chars().take(most_chars).collect()
}

/// Where in `text` the secret is that it begins with, or begins by announcing.
fn next_secret(before: &str, text: &str) -> Option<Range<usize>> {
    let key = keys::key_length(text).filter(|_| is_at_word_start(before));
    (key.or_else(|| keys::aws_secret_length(before, text)).map(|length| 0..length))
        .or_else(|| passwords::in_url(text))
        .or_else(|| passwords::after_name(before, text))
}

/// In pasted JSON, addresses and terminal output, what separates words can end in a letter or digit.
fn is_at_word_start(before: &str) -> bool {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\\[a-z]|(\\u[[:xdigit:]]{2}|\\x|%)[[:xdigit:]]{2}|\[[0-9;]*m)$")
            .expect("it is valid")
    });
    !before.ends_with(|c: char| c.is_ascii_alphanumeric()) || ESCAPE.is_match(before)
}
