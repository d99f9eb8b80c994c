//! The files that editors and file managers leave beside the real ones.

use crate::model::files::database_of;

/// Bounds the work on a name such as `x.bak.bak.bak`.
const MOST_ORIGINALS: usize = 8;

/// Whether a file of this name means something only to a running editor or a file manager.
pub fn is_scratch(name: &str) -> bool {
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    match name.as_bytes() {
        [b'.', b'#', _, ..] | [b'#', _, .., b'#'] => true,
        [b'.', ..] => {
            is_swap(extension)
                || name == ".DS_Store"
                || name.starts_with(".~lock.")
                || name.starts_with(".goutputstream-")
        }
        // Office's owner files; `~$id.tsx` is a route.
        [b'~', b'$', ..] => ["doc", "dot", "xl", "ppt", "pps", "pot", "rtf", "od", "csv", "vsd"]
            .iter()
            .any(|kind| extension.to_ascii_lowercase().starts_with(kind)),
        _ => name.eq_ignore_ascii_case("thumbs.db") || without_jetbrains_suffix(name).is_some(),
    }
}

/// Vim counts down from `swp`, and would need ten of them to reach Flash's `swf`.
fn is_swap(extension: &str) -> bool {
    matches!(extension.as_bytes(), [b's', b'w', b'g'..=b'p' | b'x'] | b"swpx" | b"kate-swp")
}

fn without_jetbrains_suffix(name: &str) -> Option<&str> {
    name.strip_suffix("___jb_tmp___").or_else(|| name.strip_suffix("___jb_old___"))
}

/// The names of the files whose contents a file of this name may hold, as their backup, swap file
/// or journal.
pub fn originals(name: &str) -> Vec<&str> {
    let mut found: Vec<_> = copied_from(name).collect();
    for next in 0..MOST_ORIGINALS {
        let Some(&name) = found.get(next) else { break };
        found.extend(copied_from(name));
    }
    found
}

fn copied_from(name: &str) -> impl Iterator<Item = &str> {
    let names = match name.rsplit_once('.') {
        // `.x.swp` belongs to `x` or to `.x`.
        Some((stem, extension)) if is_swap(extension) || extension == "un~" => {
            [Some(stem), stem.strip_prefix('.')]
        }
        _ => [without_backup_mark(name), None],
    };
    names.into_iter().flatten().filter(|name| !name.is_empty())
}

fn without_backup_mark(name: &str) -> Option<&str> {
    const WORDS: [&str; 11] =
        ["bak", "backup", "bk", "bkp", "copy", "old", "orig", "rej", "sav", "save", "tmp"];
    if let Some(name) = name.strip_suffix('~') {
        let numbered = name.trim_end_matches(|c: char| c.is_ascii_digit()).strip_suffix(".~");
        return numbered.or(Some(name));
    }
    // A count or a date may follow the word: `x.save.1`, `x.bak-2026-03-02`.
    let uncounted = name.trim_end_matches(|c: char| c.is_ascii_digit() || ".-_ ".contains(c));
    let by_word = uncounted
        .rsplit_once(['.', '-', '_', ' '])
        .filter(|(_, last)| WORDS.iter().any(|word| word.eq_ignore_ascii_case(last)));
    (by_word.map(|(stem, _)| stem))
        .or_else(|| name.strip_prefix('#')?.strip_suffix('#'))
        .or_else(|| without_jetbrains_suffix(name))
        .or_else(|| database_of(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn scratch_files_are_told_from_real_ones() {
        let scratch = ".f.swp .f.rs.swo .swp .#f #f# .~lock.a.odt# ~$a.docx ~$A.XLSX .f.kate-swp \
            .DS_Store thumbs.db f___jb_tmp___";
        scratch.split(' ').for_each(|name| assert!(is_scratch(name), "{name}"));
        let real = "movie.swf .movie.swf a.swift .swcrc lib.swc #notes.md # ~$id.tsx Cargo.lock f~";
        real.split(' ').for_each(|name| assert!(!is_scratch(name), "{name}"));
    }

    #[test]
    fn a_copy_leads_back_to_its_original() {
        let copies = "x~ #x# x.bak x.BAK x.orig x.old x.save x.save.1 .x.swp .x.un~ .x.kate-swp \
            x.~12~ x.bak-2026-03-02 x.bak~ #x.old# x_old x-wal";
        copies.split(' ').for_each(|name| assert!(originals(name).contains(&"x"), "{name}"));
        assert!(originals(".npmrc.swp").contains(&".npmrc"));
        for name in ["x", "x.rs", "bold", "x.bold", ".bak", "~", "x.1"] {
            assert_eq!(originals(name), [""; 0], "{name}");
        }
    }
}
