//! Which characters the eye misses, and what text is without them.

use std::sync::LazyLock;

use regex::Regex;
use unicode_normalization::UnicodeNormalization as _;

/// Shows as nothing, or as a space without being one.
pub fn is_invisible(c: char) -> bool {
    static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"[\p{Default_Ignorable_Code_Point}\s]").expect("the pattern is valid")
    });
    !c.is_ascii() && INVISIBLE.is_match(c.encode_utf8(&mut [0; 4]))
}

/// Shapes the character before it, as in emoji and in Persian.
pub fn is_shaping(c: char) -> bool {
    matches!(c, '\u{200c}' | '\u{200d}' | '\u{fe00}'..='\u{fe0f}')
}

/// `bytes` with each stretch of UTF-8 rewritten, and what lies between as it is.
fn rewritten(bytes: &[u8], rewrite: impl Fn(&str) -> String) -> Vec<u8> {
    let mut result = Vec::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        result.extend(rewrite(chunk.valid()).as_bytes());
        result.extend(chunk.invalid());
    }
    result
}

/// In Unicode's form NFC.
pub fn composed(bytes: &[u8]) -> Vec<u8> {
    if bytes.is_ascii() { bytes.into() } else { rewritten(bytes, |text| text.nfc().collect()) }
}

pub fn without_whitespace(bytes: &[u8]) -> Vec<u8> {
    rewritten(bytes, |text| text.split_whitespace().collect())
}

/// What is alike in two texts that differ only in ways that are easy to miss.
pub fn essence(bytes: &[u8]) -> Vec<u8> {
    let is_seen = |c: &char| !c.is_whitespace() && !is_invisible(*c);
    composed(&rewritten(bytes, |text| text.chars().filter(is_seen).collect()))
}
