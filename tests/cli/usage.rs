use crate::harness::Sandbox;

#[test]
fn bad_usage_exits_2() {
    assert_eq!(Sandbox::new().fp(&["--no-such-flag"]).code, 2);
}

fn help_pages(s: &Sandbox) -> String {
    let top = s.fp(&["--help"]).ok();
    let listed = top
        .lines()
        .skip_while(|line| *line != "Commands:")
        .take_while(|line| *line != "Global options:");
    let commands = listed
        .filter(|line| line.starts_with("  ") && !line.starts_with("   "))
        .filter_map(|line| line.split_whitespace().next());
    let page = |command: &str| {
        let help = s.fp(&[command, "--help"]).ok();
        let own_part = help
            .split("Global options:")
            .next()
            .unwrap()
            .lines()
            .map(str::trim_end)
            .collect::<Vec<_>>()
            .join("\n");
        format!("\n## fp {command}\n\n```text\n{}\n```\n", own_part.trim_end())
    };
    let top_page = top.lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let pages: String = commands.filter(|command| *command != "help").map(page).collect();
    format!(
        "# Command reference\n\nGenerated from `fp --help`; `FP_UPDATE_DOCS=1 cargo test reference` writes it again.\n\n```text\n{top_page}\n```\n{pages}"
    )
}

#[test]
fn the_command_reference_is_the_help() {
    let (path, pages) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/docs/commands.md"), help_pages(&Sandbox::new()));
    if std::env::var_os("FP_UPDATE_DOCS").is_some() {
        std::fs::write(path, &pages).unwrap();
    }
    let written = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(
        written == pages,
        "docs/commands.md is out of date: run `FP_UPDATE_DOCS=1 cargo test reference`"
    );
}

#[test]
fn help_leads_with_the_three_that_matter_and_has_no_jj_words() {
    let pages = help_pages(&Sandbox::new());
    let first: Vec<_> =
        pages.lines().filter_map(|line| line.strip_prefix("## fp ")).take(3).collect();
    assert_eq!(first, ["anchor", "timetravel", "diff"]);
    for word in ["revset", "bookmark", "operation", "change id"] {
        assert!(!pages.contains(word), "{word}");
    }
}

#[test]
fn likely_mistakes_get_the_right_advice() {
    let s = Sandbox::new();
    s.turn("one", "src/a", "1");
    let cases = [
        (&["undo"][..], 2, "fp timetravel @-"),
        (&["fork"], 2, "begins a new timeline"),
        (&["log", "src"], 2, "Paths go after `--`"),
        (&["diff", "src/a"], 1, "Paths go after `--`"),
        (&["diff", "HEAD~1"], 1, "`@-`"),
        (&["log", "--", "gone"], 0, "--steps"),
        (&["anchor", "-m", "latest"], 1, "cannot be a name"),
    ];
    for (args, code, advice) in cases {
        let run = s.fp(args);
        assert!(run.code == code && run.stderr.contains(advice), "{run}");
    }
}

#[test]
fn the_licences_of_what_is_built_in_go_with_the_binary() {
    let text = Sandbox::new().fp(&["licenses"]).ok();
    assert!(text.contains("Oniguruma") && text.contains("Rust/LICENSE.txt"));
}
