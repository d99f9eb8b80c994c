//! What to tell someone who asked for a path that is not covered.

use super::built_in::is_secret_by_name;
use super::patterns;
use crate::base::text::inert;
use crate::model::files::{Uncovered, path};

/// The one line, and the file for it, that brings `path` in; `None` where no line can.
pub fn how_to_cover(path: &str, why: Uncovered) -> Option<String> {
    let add = |path: &str, file: &str| {
        let literal = patterns::literal(path);
        // `!.env` is the line that people know, and it does no more than `!/.env` in most projects.
        let line = if path == ".env" { path } else { &literal };
        format!("To cover it, add the line `!{}` to `.fp/{file}`.", inert(line))
    };
    // A folder in the safe zone is not entered, so it is the folder that needs the line.
    let secret = (path::ancestors(path).find(|above| is_secret_by_name(above, true)))
        .or_else(|| is_secret_by_name(path, false).then_some(path));
    match (why, secret) {
        (Uncovered::Safe, Some(secret)) => Some(add(secret, "safe")),
        (Uncovered::Safe, None) => {
            Some("To cover it, remove the line that names it from `.fp/safe`.".to_owned())
        }
        // Inside an ignored folder, `.fp/ignore` would only hand it over to the safe zone.
        (Uncovered::Ignored, Some(secret)) => Some(add(secret, "safe")),
        (Uncovered::Ignored, None) => Some(add(path, "ignore")),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hint_names_one_line_in_one_file() {
        for (path, why, wanted) in [
            (".env", Uncovered::Safe, "`!.env` to `.fp/safe`"),
            ("a b/x.pem~", Uncovered::Safe, r"`!/a\ b/x.pem~` to `.fp/safe`"),
            ("conf.local/a", Uncovered::Safe, "`!/conf.local` to `.fp/safe`"),
            ("dist/.env", Uncovered::Ignored, "`!/dist/.env` to `.fp/safe`"),
            ("dist/a.js", Uncovered::Ignored, "`!/dist/a.js` to `.fp/ignore`"),
            ("mine", Uncovered::Safe, "remove the line"),
        ] {
            let hint = how_to_cover(path, why).unwrap();
            assert!(hint.contains(wanted), "{hint}");
        }
        assert_eq!(how_to_cover("a", Uncovered::TooLarge), None);
    }
}
