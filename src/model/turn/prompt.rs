//! What is kept of a prompt.

use crate::base::mask::masked_start;
use crate::base::text::one_line;

const MOST_PROMPT_CHARS: usize = 2000;
const MOST_TITLE_CHARS: usize = 72;

/// The prompt as it may be stored: secrets masked, then cut.
pub fn keep(prompt: &str) -> String {
    masked_start(prompt.trim(), MOST_PROMPT_CHARS)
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
    fn a_huge_prompt_is_not_read_over_and_over() {
        let began = std::time::Instant::now();
        for piece in
            ["a", "-", "://a:", "-----BEGIN ", "token=f(", "token: a.b", "'token=", "bearer "]
        {
            assert!(keep(&piece.repeat(2_000_000 / piece.len())).len() <= MOST_PROMPT_CHARS);
        }
        assert!(began.elapsed().as_secs() < 30);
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
