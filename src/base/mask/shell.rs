//! The text that a shell command writes. It may be a file of the safe zone, which nothing else marks
//! as secret. This is no parser of any one shell: in doubt, it masks more.

use std::collections::BTreeSet;

use super::MASK;

/// Far more than is ever kept of a command.
const MOST_BYTES: usize = 64 << 10;
const MOST_NESTING: usize = 4;

/// `command` without its here-documents, what it prints to a file or a pipe, and its edits in place.
/// It stays whole if it plainly writes only to files that `is_stored` anyway.
pub fn without_written_text(command: &str, is_stored: impl Fn(&str) -> bool) -> String {
    let start = &command[..command.floor_char_boundary(MOST_BYTES)];
    // What is cut off may be the redirection.
    let is_cut = start.len() < command.len();
    let masked = without_arguments(&without_documents(start), is_cut, 0);
    if !is_cut && writes_only_to(&masked, is_stored) { command.to_owned() } else { masked }
}

/// Whether `command` may put a changed copy in the place of a file.
pub fn replaces_a_file(command: &str) -> bool {
    let start = &command[..command.floor_char_boundary(MOST_BYTES)];
    let words: BTreeSet<_> =
        start.split(|c: char| c.is_whitespace() || ";&|('\"".contains(c)).collect();
    let is_editor = |word| matches!(Program::named(word, start, false), Program::Editor { .. });
    words.into_iter().any(|word| word == "mv" || is_editor(word))
}

/// Whether each masked text goes straight into such a file.
fn writes_only_to(masked: &str, is_stored: impl Fn(&str) -> bool) -> bool {
    let is_plain = |c: char| !"|$`(){}<\"'\\".contains(c);
    let moves =
        |word: &str| ["cd", "pushd", "popd", "exec", "mv", "cp", "cat", "install"].contains(&word);
    let is_harmless = |command: &str| {
        let mut words = command.split([' ', '\t', '>']).filter(|word| !word.is_empty());
        let is_writer =
            words.next().is_some_and(|it| ["echo", "printf", "sed", "perl"].contains(&it));
        let mut files = words.filter(|word| *word != MASK && !word.starts_with('-')).peekable();
        is_writer && files.peek().is_some() && files.all(&is_stored)
    };
    masked.chars().all(is_plain)
        && !masked.split([' ', '\t', '\n', ';', '&']).any(moves)
        && masked.split([';', '&', '\n']).filter(|it| it.contains(MASK)).all(is_harmless)
}

/// Goes by lines and ignores quotes, since a document may hold any and may stand inside some.
fn without_documents(command: &str) -> String {
    let (mut kept, mut lines) = (String::new(), command.split_inclusive('\n').peekable());
    while let Some(line) = lines.next() {
        kept.push_str(line);
        for (end, may_be_indented) in document_ends(line) {
            let is_end = |line: &str| {
                let line = if may_be_indented { line.trim_start_matches('\t') } else { line };
                // PowerShell goes on after its mark, and a shell may close a quote there.
                line.strip_prefix(end).is_some_and(|rest| {
                    end.ends_with('@') || rest.chars().all(|c| "\r\n\"')".contains(c))
                })
            };
            if std::iter::from_fn(|| lines.next_if(|line| !is_end(line))).count() > 0 {
                kept.extend([MASK, "\n"]);
            }
            kept.extend(lines.next());
        }
    }
    kept
}

/// The marks that end the documents which `line` opens, and whether tabs may precede each.
fn document_ends(line: &str) -> impl Iterator<Item = (&str, bool)> {
    let posix = line.split("<<").skip(1).filter_map(|rest| {
        let word = rest.trim_start_matches(['-', ' ', '\t', '\\', '\'', '"']);
        let mark = word.split(|c: char| c.is_whitespace() || "'\"\\<>;&|()".contains(c)).next()?;
        // `1 << 20` is a shift.
        (!mark.bytes().all(|byte| byte.is_ascii_digit())).then(|| (mark, rest.starts_with('-')))
    });
    let powershell = [("@'", "'@"), ("@\"", "\"@")].into_iter();
    let powershell = powershell.filter(|(start, _)| line.trim_end().ends_with(start));
    posix.chain(powershell.map(|(_, end)| (end, false)))
}

/// What the words so far say about those that follow in the same command.
#[derive(Clone, Copy, PartialEq)]
enum Program {
    Other,
    /// All its arguments are text.
    Printer,
    /// PowerShell's, which take the path first or after a flag.
    ContentSetter {
        has_path: bool,
    },
    /// `sed` or `perl`, whose script holds the new text.
    Editor {
        has_script: bool,
    },
}

fn is_short_flag(word: &str) -> bool {
    word.starts_with('-') && !word.starts_with("--")
}

impl Program {
    /// The one that `word` names, if it writes text given the `rest` of the command.
    fn named(word: &str, rest: &str, is_redirected: bool) -> Self {
        let is_in_place = |word: &str| {
            word.starts_with("--in-place") || is_short_flag(word) && word.contains('i')
        };
        match word.rsplit('/').next().unwrap_or(word).to_ascii_lowercase().as_str() {
            "echo" | "printf" | "write-output" if is_redirected => Self::Printer,
            "set-content" | "add-content" => Self::ContentSetter { has_path: false },
            "sed" | "gsed" | "perl"
                if is_redirected || rest.split_whitespace().any(is_in_place) =>
            {
                Self::Editor { has_script: false }
            }
            _ => Self::Other,
        }
    }

    /// Whether `word`, between `previous` and `rest`, is text that gets written.
    fn takes_as_text(
        &mut self,
        previous: &str,
        word: &str,
        rest: &str,
        is_redirected: bool,
    ) -> bool {
        match self {
            Self::Other => {
                *self = Self::named(word, rest, is_redirected);
                // In PowerShell, a string on its own is printed.
                previous.is_empty()
                    && word.starts_with(['"', '\''])
                    && rest.trim_start().starts_with(['>', '|'])
            }
            Self::Printer => true,
            _ if word.starts_with('-') => word.starts_with("--expression="),
            Self::ContentSetter { has_path } => {
                previous.eq_ignore_ascii_case("-value") || std::mem::replace(has_path, true)
            }
            // The suffix that BSD's `sed -i` takes.
            Self::Editor { .. } if matches!(word, "''" | "\"\"") => false,
            Self::Editor { has_script } => {
                !std::mem::replace(has_script, true)
                    || is_short_flag(previous) && previous.ends_with('e')
                    || previous == "--expression"
            }
        }
    }
}

fn without_arguments(command: &str, is_all_redirected: bool, nesting: usize) -> String {
    // A redirection can apply to a whole group or loop, so any later one counts. One that leads a
    // command, or that `exec` makes, applies to what follows.
    let leads =
        |part: &str| part.trim_start().starts_with('>') || part.trim_start().starts_with("exec ");
    let is_all_redirected = is_all_redirected || command.split([';', '\n', '&', '(']).any(leads);
    let after_last_redirection = command.rfind(['>', '|']).map(|at| command.len() - at);
    let (mut kept, mut rest) = (String::new(), command);
    let (mut program, mut previous) = (Program::Other, "");
    while let Some(first) = rest.chars().next() {
        let is_redirected =
            is_all_redirected || after_last_redirection.is_some_and(|left| left <= rest.len());
        let (token, after) = rest.split_at(token_length(rest));
        rest = after;
        match first {
            ' ' | '\t' | '\r' | '#' => kept.push_str(token),
            '\\' if token == "\\\n" => kept.push_str(token),
            '\n' | ';' | '&' | '|' | '(' | ')' if !token.contains('>') => {
                (program, previous) = (Program::Other, "");
                kept.push_str(token);
            }
            '0'..='2' if token.len() == 1 && rest.starts_with('>') => kept.push_str(token),
            '<' | '>' | '&' => {
                previous = token;
                kept.push_str(token);
            }
            _ => {
                let is_text = match previous.chars().next() {
                    Some('<' | '>' | '&') => previous == "<<<",
                    _ => program.takes_as_text(previous, token, rest, is_redirected),
                };
                previous = token;
                if !is_text {
                    kept.push_str(&without_nested_arguments(token, is_redirected, nesting));
                } else if kept.trim_end_matches(' ').ends_with(MASK) {
                    kept.truncate(kept.trim_end_matches(' ').len());
                } else {
                    kept.push_str(MASK);
                }
            }
        }
    }
    kept
}

/// What is quoted may be a command too, as after `sh -c`.
fn without_nested_arguments(word: &str, is_redirected: bool, nesting: usize) -> String {
    let Some(start) = word.find(['"', '\'', '`', '(']).map(|at| at + 1) else {
        return word.to_owned();
    };
    let (opening, inner) = word.split_at(start);
    if nesting == MOST_NESTING {
        return format!("{opening}{MASK}");
    }
    let mark = opening[start - 1..].replace('(', ")");
    let (inner, closing) = inner.strip_suffix(&mark).map_or((inner, ""), |inner| (inner, &mark));
    let plain = inner.replace("\\\"", "\"").replace("'\\''", "'").replace("'\"'\"'", "'");
    let masked = without_arguments(&plain, is_redirected, nesting + 1);
    format!("{opening}{}{closing}", if masked == plain { inner } else { &masked })
}

/// The length in bytes of the blank, comment, operator or word with which `text` begins.
fn token_length(text: &str) -> usize {
    let ends_word = |byte: u8| b" \t\r\n;&|<>()".contains(&byte);
    match text.as_bytes() {
        [b'#', ..] => text.find('\n').unwrap_or(text.len()),
        [b'<', b'<', b'<', ..] => 3,
        [b'\\', b'\n', ..] | [b'&', b'>', ..] | [b'>', b'&' | b'|', ..] => 2,
        [first, ..] if ends_word(*first) => 1,
        bytes => {
            let (mut closers, mut at) = (Vec::new(), 0);
            while let Some(&byte) = bytes.get(at) {
                let follows_dollar = bytes[..at].ends_with(b"$");
                match (closers.last(), byte) {
                    (Some(&closer), _) if closer == byte => drop(closers.pop()),
                    (Some(b'\''), _) => {}
                    (_, b'\\') => at += 1,
                    (_, b'(') if follows_dollar => closers.push(b')'),
                    (Some(b'"'), _) => {}
                    (_, b'"' | b'\'' | b'`') => closers.push(byte),
                    (Some(b')'), b'(') => closers.push(b')'),
                    (None, _) if ends_word(byte) => break,
                    _ => {}
                }
                at += 1;
            }
            at.min(text.len())
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::sample::select;

    use super::*;

    #[test]
    fn what_is_written_is_masked_and_the_rest_stays() {
        // Each such text is between `«` and `»`.
        let cases = [
            "echo «KEY=abc» > .env && rm old; echo done",
            "printf «'%s\\n' \"a;b\" $(cat 'x)') c» >>.env 2>&1",
            "{ echo «a»; /bin/echo «`b c`»; } > .env",
            ">&2 echo «a» | sudo tee .env; echo > .env «b»; echo «c» &>f",
            ">.env echo «a»",
            "exec >.env; echo «a»; gsed -i «s/a/b/» .env",
            "# don't\necho «'a\nb'» > .env",
            "sh -c 'cd a && echo «x y» > .env'; bash -c \"echo «\\\"a;b\\\"» > .env\"",
            "x=$(echo «a» | base64); sh -c 'echo «b»' > .env",
            "cat > .env <<'EOF'\n«A=it's\n EOF\nEOF2»\nEOF\nrm a",
            "cat <<-A <<B >f\n«\t1»\n\tA\n«2»\nB\nls",
            "git commit -m \"$(cat <<EOF\n«a \" b»\nEOF\n)\" && rm a",
            "cat <<EOF > .env\n«never closed»\n",
            "tee .env <<< «'a b'»\nrm a",
            "sed -i '' «'s/A=.*/A=b/'» .env; perl -pi -e «s/a/b/» -e «s/c/d/» .env",
            "sed -e «s/a/b/» -i .env; \"$PY\" make.py > out",
            "Set-Content .env «'a'»; Add-Content -Value «b» -Path .env; «\"c\"» | Out-File .env",
            "$x = @'\n«a»\n'@\nrm a",
            "rm -rf 'a b' \"c\" && sed -n 1,5p f; echo é; python -c 'print(1 << 20)\nexit()'",
        ];
        for case in cases {
            let parts = case.split(['«', '»']).enumerate();
            let wanted: String = parts.map(|(n, part)| [part, MASK][n % 2]).collect();
            assert_eq!(without_written_text(&case.replace(['«', '»'], ""), |_| false), wanted);
        }
    }

    #[test]
    fn what_plainly_goes_into_a_stored_file_stays() {
        let stays = |command: &str| without_written_text(command, |path| path == "f") == command;
        for command in ["echo a >f", "rm b && printf 'a|$b' >> f; sed -i 's/a/b/' f"] {
            assert!(stays(command), "{command}");
        }
        for command in [
            "echo a >f; echo b >.env",
            "sed -i s/a/b/ f .env",
            "cd d;echo a >f",
            "ls;cd d;echo a >f",
            "echo a >f && mv f .env",
            "echo a | tee .env >f",
            "while true; do ls; echo a; done >.env",
        ] {
            assert!(!stays(command), "{command}");
        }
    }

    #[test]
    fn a_redirection_beyond_the_cut_counts() {
        let command = format!("echo {} > .env", "é ".repeat(MOST_BYTES));
        assert_eq!(without_written_text(&command, |_| true).trim_end(), "echo [masked]");
    }

    proptest::proptest! {
        #[test]
        fn nothing_that_follows_shows_what_was_written(
            pieces in vec(select(&["'", "\"", "\\", "$(", ")", "`", "<<", ">", "&", "é", " ", "\n", "#"][..]), 0..20)
        ) {
            let kept = without_written_text(&format!("echo hunter2 >f; {}", pieces.concat()), |_| false);
            assert!(kept.starts_with("echo [masked] >f;"), "{kept}");
        }
    }
}
