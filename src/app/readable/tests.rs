use insta::assert_snapshot;
use proptest::collection::vec;
use proptest::sample::select;
use proptest::test_runner::TestRunner;

use super::*;
use crate::model::files::{Hash, Kind, Node};

fn read(path: &str, old: &[u8], new: &[u8], budget: &mut SyntaxBudget) -> (Vec<String>, Vec<Line>) {
    let node = |bytes: &[u8]| {
        (!bytes.is_empty()).then(|| Node {
            kind: Kind::File,
            hash: Hash::of_blob(bytes),
            mode: 0o644,
        })
    };
    let file =
        FileChange { path: path.into(), renamed_from: None, before: node(old), after: node(new) };
    let patch = ReadablePatch::new(&file, old, new);
    (patch.remarks.clone(), patch.lines(budget).collect())
}

/// The remarks and the lines, with what is marked in brackets.
fn marked(old: impl AsRef<[u8]>, new: impl AsRef<[u8]>) -> String {
    let (remarks, lines) = read("f", old.as_ref(), new.as_ref(), &mut { SyntaxBudget::NONE });
    let span = |it: &Span| if it.is_changed { format!("[{}]", it.text) } else { it.text.clone() };
    let line = |it: &Line| it.sign.to_owned() + &it.spans.iter().map(span).collect::<String>();
    let lines = lines.iter().filter(|it| it.role != Role::Hunk).map(line);
    Vec::from_iter(remarks.into_iter().chain(lines)).join("\n").replace("][", "")
}

/// The spans of the added lines that have a class.
fn classes(path: &str, old: &str, new: &str, budget: &mut SyntaxBudget) -> String {
    let lines = read(path, old.as_bytes(), new.as_bytes(), budget).1;
    let spans = lines.iter().filter(|it| it.role == Role::Added).flat_map(|it| &it.spans);
    Vec::from_iter(spans.filter_map(|it| Some(format!("{:?}({})", it.class?, it.text)))).join(" ")
}

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
}

#[test]
fn a_line_is_compared_with_the_one_most_like_it() {
    let old = "let total = price * count;\nsomething else entirely\n";
    let new = "let tax = price * rate;\nlet total = price * count + tax;\nnothing like it\n";
    assert_snapshot!(marked(old, new), @"
    -let total = price * count;
    -something else entirely
    +let tax = price * rate;
    +let total = price * count[ + tax];
    +nothing like it
    ");
    assert_eq!(
        marked("a big red dog ran\n", "a tiny old dog ran\n"),
        "-a [big red] dog ran\n+a [tiny old] dog ran"
    );
    assert_eq!(marked("今日は晴れ\n", "今日は曇れ\n"), "-今日は[晴]れ\n+今日は[曇]れ");
}

#[test]
fn changed_whitespace_is_drawn() {
    assert_snapshot!(marked("a\n\tb\nc d\n\tsame\n", "a  \n    b\nc\u{a0}d\n\tsame\n \n"), @"
    Only whitespace changed
    -a
    -[→   ]b
    -c[·]d
    +a[··]
    +[····]b
    +c[<U+00A0>]d
         same
    +·
    ");
}

#[test]
fn a_moved_line_is_no_change_of_whitespace() {
    assert_eq!(marked("a\nb\n", "b\na\n"), "-a\n b\n+a");
}

#[test]
fn invisible_characters_are_spelled_unless_they_shape_another() {
    assert_snapshot!(marked("admin\n", "ad\u{200b}min\n"), @"
    Only invisible characters changed
    -[admin]
    +[ad<U+200B>min]
    ");
    assert_eq!(marked("", "👩\u{200d}💻 a\u{200d}b\n"), "+👩\u{200d}💻 a<U+200D>b");
    assert_snapshot!(marked("caf\u{e9} ü\n", "cafe\u{301} ü\n"), @"
    Only Unicode normalization changed
    -[caf<U+00E9>] ü
    +[cafe<U+0301>] ü
    ");
}

#[test]
fn converted_line_endings_do_not_bury_an_edit() {
    assert_eq!(marked("a\nb\n", "a\r\nb\r\n"), "Only line endings changed: LF → CRLF");
    assert_eq!(marked("a\rb\r", "a\nb\n"), "Only line endings changed: CR → LF");
    assert_eq!(
        marked("a\r\nb 1\r\n", "a\nb 2\n"),
        "Line endings changed: CRLF → LF\n a\n-b [1]\n+b [2]"
    );
    assert_eq!(marked("a\r\nb 1\r\n", "a\r\nb 2\r\n"), " a\n-b [1]\n+b [2]");
    assert_eq!(marked("", "a\r\n"), "Line endings: CRLF\n+a");
}

#[test]
fn mixed_line_endings_are_named_where_they_differ() {
    assert_snapshot!(marked("a\r\nb\r\nc\r\nd\r\n", "a\r\nb\nc\r\nd\r\ne\r\n"), @"
    Line endings changed: CRLF → mixed (mostly CRLF)
     a
    -b[<CRLF>]
    +b[<LF>]
     c
     d
    +e
    ");
    assert_snapshot!(marked("a\r\nb\r\n", "a\r\nnew\nb\r\n"), @"
    Line endings changed: CRLF → mixed (mostly CRLF)
     a
    +new<LF>
     b
    ");
    assert_snapshot!(marked("a\nb\r\nc\n", "a\r\nb\r\nc\r\n"), @"
    Only line endings changed: mixed (mostly LF) → CRLF
    -a[<LF>]
    +a[<CRLF>]
     b
    -c[<LF>]
    +c[<CRLF>]
    ");
}

#[test]
fn a_final_newline_is_remarked_on() {
    assert_eq!(
        marked("a\r\nb\r\n", "a\r\nb"),
        "Only the final newline changed: removed\n a\n-b\n+b"
    );
    assert_eq!(marked("a", "a\n"), "Only the final newline changed: added\n-a\n+a");
    assert_eq!(marked("a = 1", "a = 2"), "-a = [1]\n+a = [2]");
}

#[test]
fn a_bom_says_how_to_decode() {
    assert_eq!(marked("a\n", "\u{feff}a\n"), "Only encoding changed: UTF-8 → UTF-8 with BOM");
    assert_eq!(
        marked(utf16("é\n", u16::to_be_bytes), "é\n"),
        "Only encoding changed: UTF-16BE with BOM → UTF-8"
    );
    let [old, new] = ["é 1\r\n", "é 2\r\n"].map(|text| utf16(text, u16::to_le_bytes));
    assert_eq!(marked(old, new), "-é [1]\n+é [2]");
    assert_eq!(marked(b"\xff\xfe\0\0a\0\0\0", "a\n"), "", "UTF-32 stays binary");
}

#[test]
fn bytes_of_an_unknown_encoding_are_shown_as_they_are() {
    assert_snapshot!(marked(b"un caf\xe9 noir\n", "un café noir\n"), @"
    Encoding changed: not UTF-8 → UTF-8
    -un [caf<E9>] noir
    +un [café] noir
    ");
    assert_eq!(marked(b"caf\xe9\n", b"caf\xe8\n"), "-caf[<E9>]\n+caf[<E8>]");
}

#[test]
fn long_lines_and_long_runs_keep_their_marks() {
    let long = "a,".repeat(20_000);
    assert!(marked(format!("{long}x,{long}"), format!("{long}y,{long}")).contains("a,[y],a"));
    let [old, new] =
        ["x", "y"].map(|it| String::from_iter((0..500).map(|n| format!("{n} = {it}\n"))));
    assert_eq!(marked(old, new).matches("= [y]").count(), 500);
}

#[test]
fn the_syntax_is_found_by_name_extension_or_shebang() {
    let of = |path, text| classes(path, "", text, &mut { SyntaxBudget::FULL });
    assert_snapshot!(of("src/a.rs", "fn f() { g(1, \"s\") } // c\r\n"), @"Keyword(fn) Name(f) Name(g) Constant(1) String(\"s\") Comment(// c)");
    assert_snapshot!(of("Dockerfile", "FROM x\n"), @"Keyword(FROM)");
    assert!(of("tool", "#!/usr/bin/env python3\nimport os\n").contains("Keyword(import)"));
    assert_eq!(of("notes.unknown", "fn f() {}\n"), "");
    assert_eq!(of("a.js", &"var a;".repeat(200)), "", "a minified line");
}

#[test]
fn a_hunk_that_starts_in_a_comment_is_a_comment() {
    for lines_above in [0, 2_000] {
        let old = "int a;\n".repeat(lines_above) + "\n/*\n" + &" text\n".repeat(20);
        let found =
            classes("a.c", &old, &(old.clone() + " return 1;\n"), &mut { SyntaxBudget::FULL });
        assert_eq!(found, "Comment( return 1;)");
    }
}

#[test]
fn syntax_ends_with_the_budget_of_a_diff() {
    let budget = &mut { SyntaxBudget::FULL };
    let found = classes("a.rs", "", &format!("// {}\n", "x".repeat(900)).repeat(700), budget);
    assert!((1..700).contains(&found.matches("Comment").count()));
    assert_eq!(classes("b.rs", "", "fn f() {}\n", budget), "");
}

#[test]
fn every_change_can_be_seen_and_none_can_steer_a_terminal() {
    let pieces = [
        "a", "b", " ", "\t", "\n", "\n", "\r", "\r\n", "é", "e\u{301}", "\u{a0}", "\u{200b}",
        "\u{feff}", "\x1b[", "\u{9b}", "\u{202e}", "/*",
    ];
    let pieces = Vec::from_iter(pieces.map(str::as_bytes).into_iter().chain([&b"\xe9"[..]]));
    let text = || vec(select(pieces.clone()), 1..12);
    let result = TestRunner::deterministic().run(&(text(), text(), text()), |(start, old, new)| {
        let [old, new] = [old, new].map(|end| [start.concat(), end.concat()].concat());
        let (remarks, lines) = read("a.c", &old, &new, &mut { SyntaxBudget::FULL });
        assert_eq!(old == new, remarks.is_empty() && lines.is_empty());
        for span in lines.iter().flat_map(|line| &line.spans) {
            assert_eq!(inert(&span.text), span.text);
        }
        Ok(())
    });
    result.unwrap();
}
