//! Keys that are known by their shape.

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

/// Such a key has no shape of its own, but follows its name.
pub fn aws_secret_length(before: &str, text: &str) -> Option<usize> {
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
pub fn key_length(text: &str) -> Option<usize> {
    if let Some(rest) = text.strip_prefix("-----BEGIN ") {
        let (kind, _) = rest[..rest.floor_char_boundary(100)].split_once("-----")?;
        let end = format!("-----END {kind}-----");
        let length = || text.find(&end).map_or(text.len(), |at| at + end.len());
        return kind.contains("PRIVATE KEY").then(length);
    }
    let (start, fewest) = KEY_SHAPES.iter().find(|(start, _)| text.starts_with(start))?;
    let has_dots = matches!(*start, "ya29." | "SG." | "eyJ");
    let is_key =
        |c: char| c.is_ascii_alphanumeric() || c == '-' || c == '_' || has_dots && c == '.';
    let body = text[start.len()..].split(|c| !is_key(c)).next()?;
    (body.len() >= *fewest).then_some(start.len() + body.len())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::mask::masked;

    #[test]
    fn keys_are_masked_and_words_are_not() {
        let filler = "a1B2".repeat(16);
        for (start, _) in KEY_SHAPES {
            assert_eq!(masked(&format!("KEY={start}{filler}, ok")), "KEY=[masked], ok");
        }
        for escape in ["a\\n", "a\\u0020", "Bearer%20", "\u{1b}[1;32m"] {
            assert_eq!(masked(&format!("{escape}sk-{filler}")), format!("{escape}[masked]"));
        }
        for name in ["aws_secret_access_key = ", "\"SecretAccessKey\": \""] {
            assert_eq!(masked(&format!("{name}{}", "a/B+".repeat(10))), format!("{name}[masked]"));
        }
        let pem = "use -----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA PRIVATE KEY----- now";
        assert_eq!(masked(pem), "use [masked] now");
        let harmless = "rename task-runner-with-a-very-long-name and npm_config to sk-learn";
        assert_eq!(masked(harmless), harmless);
    }
}
