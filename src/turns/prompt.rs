//! What is kept of a prompt.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::one_line;

const MOST_PROMPT_CHARS: usize = 2000;
const MOST_TITLE_CHARS: usize = 72;
const MASK: &str = "[masked]";

/// How well-known keys begin, and the fewest characters that follow.
const KEY_SHAPES: [(&str, usize); 28] = [
    ("sk-", 20),
    ("sk_live_", 16),
    ("sk_test_", 16),
    ("rk_live_", 16),
    ("rk_test_", 16),
    ("whsec_", 24),
    ("ghp_", 30),
    ("gho_", 30),
    ("ghu_", 30),
    ("ghs_", 30),
    ("ghr_", 30),
    ("github_pat_", 22),
    ("glpat-", 20),
    ("AKIA", 16),
    ("ASIA", 16),
    ("AIza", 30),
    ("ya29.", 30),
    ("xoxb-", 10),
    ("xoxp-", 10),
    ("xapp-", 10),
    ("npm_", 36),
    ("pypi-", 50),
    ("hf_", 30),
    ("gsk_", 40),
    ("xai-", 40),
    ("dop_v1_", 40),
    ("SG.", 60),
    ("eyJ", 60),
];

/// The prompt as it may be stored: keys masked, then cut.
pub fn keep(prompt: &str) -> String {
    let mut kept = String::new();
    let mut rest = prompt.trim();

    for _ in 0..MOST_PROMPT_CHARS {
        let Some(c) = rest.chars().next() else { break };
        match key_length(rest)
            .filter(|_| is_at_word_start(&kept))
            .or_else(|| aws_secret_length(&kept, rest))
        {
            Some(length) => {
                kept.push_str(MASK);
                rest = &rest[length..];
            }
            None => {
                kept.push(c);
                rest = &rest[c.len_utf8()..];
            }
        }
    }
    kept.chars().take(MOST_PROMPT_CHARS).collect()
}

/// In pasted JSON, addresses and terminal output, what separates words can end in a letter or digit.
fn is_at_word_start(before: &str) -> bool {
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(\\[a-z]|(\\u[[:xdigit:]]{2}|\\x|%)[[:xdigit:]]{2}|\[[0-9;]*m)$")
            .expect("it is valid")
    });
    !before.ends_with(|c: char| c.is_ascii_alphanumeric()) || ESCAPE.is_match(before)
}

/// Such a key has no shape of its own, but follows its name.
fn aws_secret_length(before: &str, text: &str) -> Option<usize> {
    const LENGTH: usize = 40;
    let is_key = |byte: &u8| byte.is_ascii_alphanumeric() || b"/+".contains(byte);
    let follows_name = || {
        let name = before.trim_end_matches([' ', '=', ':', '"', '\'']);
        name.len() < before.len()
            && name.to_lowercase().replace(['_', ' '], "").ends_with("secretaccesskey")
    };
    (text.as_bytes().get(..LENGTH)?.iter().all(is_key) && follows_name()).then_some(LENGTH)
}

/// The length in bytes of the key with which `text` begins.
fn key_length(text: &str) -> Option<usize> {
    if let Some(rest) = text.strip_prefix("-----BEGIN ") {
        let (kind, _) = rest.split_once("-----")?;
        let end = format!("-----END {kind}-----");
        let length = text.find(&end).map_or(text.len(), |at| at + end.len());
        return kind.contains("PRIVATE KEY").then_some(length);
    }
    let (start, fewest) = KEY_SHAPES.iter().find(|(start, _)| text.starts_with(start))?;
    let has_dots = matches!(*start, "ya29." | "SG." | "eyJ");
    let is_key =
        |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_' || has_dots && c == '.';
    let body = text[start.len()..].split(|c| !is_key(c)).next()?;
    (body.len() >= *fewest).then_some(start.len() + body.len())
}

/// The first line of a kept prompt, shortened at a word.
pub fn title(prompt: &str) -> String {
    let line = prompt.lines().map(one_line).find(|line| !line.is_empty()).unwrap_or_default();
    if line.chars().count() <= MOST_TITLE_CHARS {
        return line;
    }
    let start: String = line.chars().take(MOST_TITLE_CHARS - 1).collect();
    let word_end = start.rfind(' ').filter(|&at| at > start.len() / 2).unwrap_or(start.len());
    format!("{}…", &start[..word_end])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_masked_and_words_are_not() {
        let filler = "a1B2".repeat(16);
        for (start, _) in KEY_SHAPES {
            assert_eq!(keep(&format!("KEY={start}{filler}, ok")), "KEY=[masked], ok");
        }
        for escape in ["a\\n", "a\\u0020", "Bearer%20", "\u{1b}[1;32m"] {
            assert_eq!(keep(&format!("{escape}sk-{filler}")), format!("{escape}[masked]"));
        }
        for name in ["aws_secret_access_key = ", "\"SecretAccessKey\": \""] {
            assert_eq!(keep(&format!("{name}{}", "a/B+".repeat(10))), format!("{name}[masked]"));
        }
        let pem = "use -----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY----- now";
        assert_eq!(keep(pem), "use [masked] now");
        let harmless = "rename task-runner-with-a-very-long-name and npm_config to sk-learn";
        assert_eq!(keep(harmless), harmless);
    }

    #[test]
    fn a_key_across_the_cut_leaves_no_part() {
        let kept = keep(&format!("{} sk-{} and more", "é".repeat(1985), "x".repeat(40)));
        assert_eq!(kept.chars().count(), 2000);
        assert!(kept.ends_with(" [masked] and m"), "{kept}");
    }

    #[test]
    fn the_title_is_the_first_line() {
        assert_eq!(title("\r\n  fix\tthe \u{1b}bug\r\nin detail"), "fix the bug");
        assert_eq!(title(&"word ".repeat(30)), format!("{}word…", "word ".repeat(13)));
        assert_eq!(title(&"語".repeat(100)).chars().count(), 72);
    }
}
