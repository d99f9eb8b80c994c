//! The porcelain from which an editor draws its views.

use serde_json::{Value, json};

use crate::brought::{set, with_a_teammate};
use crate::harness::{FP, Sandbox};
use crate::turns::{Session, claude};

fn ask(s: &Sandbox, line: &str) -> Value {
    s.fp(&line.split(' ').collect::<Vec<_>>()).json()
}

/// For each of `list`, the values at these pointers.
fn pick(list: &Value, pointers: &[&str]) -> Value {
    let values = |it: &Value| match pointers {
        [only] => it.pointer(only).cloned().unwrap_or_default(),
        _ => pointers.iter().map(|at| it.pointer(at).cloned().unwrap_or_default()).collect(),
    };
    list.as_array().unwrap().iter().map(values).collect()
}

fn titles(s: &Sandbox, line: &str) -> Value {
    pick(&ask(s, line)["rows"], &["/title"])
}

fn hits(s: &Sandbox, text: &str) -> Value {
    let lines = s.fp(&["_search", "--", text]).ok();
    let rows = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    pick(&rows, &["/title", "/found/in", "/found/path"])
}

#[test]
fn pages_follow_one_another_and_the_current_anchor_is_always_given() {
    let s = Sandbox::new();
    assert_eq!(ask(&s, "_anchors")["rows"], json!([]));
    let ids = ["1", "2", "3", "4", "5"].map(|text| s.turn(text, "f", text));
    s.travel(&ids[0]);
    let first = ask(&s, "_anchors -n 2");
    assert_eq!(pick(&first["rows"], &["/title"]), json!(["5", "4"]));
    assert_eq!((&first["left"], &first["current"]["title"]), (&json!(3), &json!("1")));
    assert_eq!(titles(&s, &format!("_anchors -n 2 --after {}", ids[3])), json!(["3", "2"]));
    assert_eq!(ask(&s, &format!("_anchors --after {}", ids[1]))["left"], 0);
}

#[test]
fn a_safety_anchor_on_another_timeline_stays_in_sight() {
    let s = Sandbox::new();
    let ids = ["1", "2", "3"].map(|text| s.turn(text, "f", text));
    s.travel(&ids[0]);
    s.turn("aside", "g", "");
    s.write("f", "unsealed");
    let safety = s.travel(&ids[2])["safetyAnchor"].clone();
    let rows = pick(&ask(&s, "_anchors")["rows"], &["/id", "/fork"]);
    assert_eq!(rows, json!([[safety, 2], [ids[2], null], [ids[1], null], [ids[0], null]]));
    assert_eq!(titles(&s, "_anchors --timeline 2")[1], "aside");
    assert_eq!(titles(&s, "_anchors --timeline 2").as_array().unwrap().len(), 2);
    assert_eq!(titles(&s, "_anchors --all").as_array().unwrap().len(), 5);
}

#[test]
fn steps_show_under_their_own_turn_and_an_open_turn_has_its_own() {
    let s = Sandbox::new();
    s.turn("Start", "f", "0");
    let (one, other) = (claude(&s), Session { sandbox: &s, slug: "claude-code", id: "c2" });
    one.pre("Long");
    s.write("f", "1");
    let batch = json!({"tool_calls": [{"tool_name": "Bash", "tool_input": {"command": "make"}}]});
    one.hook_with("step", batch, &[]);
    let open = &ask(&s, "_anchors");
    assert_eq!(
        pick(&open["openTurns"], &["/title", "/steps/0/did"]),
        json!([["Long", "Bash make"]])
    );
    assert_eq!(open["rows"][0]["steps"], 0);

    other.pre("Short");
    other.writes("g");
    other.post();
    one.writes("h");
    one.post();
    one.pre("Undone");
    one.writes("i");
    s.remove("i");
    one.post();
    let page = ask(&s, "_anchors");
    assert_eq!(page["openTurns"], json!([]));
    let counted = pick(&page["rows"], &["/title", "/steps"]);
    assert_eq!(counted, json!([["Long", 2], ["Short", 1], ["Long", 1], ["Start", 0]]));
    assert_eq!(pick(&ask(&s, "_anchor @~2")["steps"], &["/did"]), json!(["Bash make"]));
    let long = ask(&s, "_anchor @");
    assert_eq!(pick(&long["steps"], &["/did"]), json!([""]));
    assert_eq!(pick(&long["looseSteps"], &["/title"]), json!(["Undone"]));
}

#[test]
fn a_files_history_follows_its_renames() {
    let s = Sandbox::new();
    s.sh("seq 40 >a*; echo >ab");
    s.anchor("Start");
    claude(&s).runs("Edit", "echo 41 >>'a*'");
    claude(&s).runs("Other", "echo >>ab");
    claude(&s).runs("Rename", "mv 'a*' ./-b");
    let again = claude(&s).runs("Again", "echo 42 >>./-b");
    let changes =
        |line: &str| pick(&ask(&s, line)["rows"], &["/title", "/change/status", "/change/path"]);
    let older =
        [json!(["Rename", "R", "-b"]), json!(["Edit", "M", "a*"]), json!(["Start", "A", "a*"])];
    assert_eq!(changes("_anchors --path=-b -n 1"), json!([["Again", "M", "-b"]]));
    assert_eq!(ask(&s, "_anchors --path=-b -n 1")["left"], 1);
    assert_eq!(changes(&format!("_anchors --path=-b --after {again}")), json!(older));
}

#[test]
fn what_two_panes_cannot_show_is_said() {
    let s = Sandbox::new();
    s.sh(r"echo a >mode; echo a >crlf; echo old >gone; printf '\0a' >binary; ln -s a link; seq 9 >from");
    s.anchor("Start");
    let script = r"chmod 755 mode; printf 'a\r\n' >crlf; rm gone; printf '\0ab' >binary
        ln -sf b link; mv from to; : >empty; mkdir folder";
    claude(&s).runs("Odd", script);
    let files = &ask(&s, "_changes --to=@ --read")["files"];
    assert_eq!(
        pick(files, &["/path", "/sameText", "/remarks"]),
        json!([
            ["binary", false, ["A binary file: 2 B → 3 B"]],
            ["crlf", true, ["Only line endings changed: LF → CRLF"]],
            ["empty", true, ["An empty file."]],
            ["gone", false, []],
            ["link", false, ["A link to a → b"]],
            ["mode", true, ["Permissions: 644 → 755"]],
            ["to", true, ["Renamed from from (100% alike)"]],
            ["folder", null, ["An empty folder."]],
        ])
    );
    assert_eq!(s.fp(&["_blob", files[3]["before"].as_str().unwrap(), "--to=@"]).ok(), "old\n");
    let some = ask(&s, "_changes --to=@ -n 1 -- gone mode");
    assert_eq!((pick(&some["files"], &["/path"]), &some["total"]), (json!(["gone"]), &json!(2)));
}

#[test]
fn the_sides_of_a_turn_or_a_session_differ_only_by_its_own_work() {
    let s = with_a_teammate();
    s.anchor("Start");
    claude(&s).runs("Pull", &format!("git pull -q origin shared; {}", set("30", "agent")));
    s.sh(&set("15", "person"));
    claude(&s).runs("More", &set("38", "more"));
    let added = |subject: &str| -> Vec<String> {
        let file = &ask(&s, &format!("_changes {subject} -- f"))["files"][0];
        let [old, new] = ["before", "after"]
            .map(|it| s.fp(&["_blob", file[it].as_str().unwrap(), subject]).ok());
        new.lines().filter(|line| !old.contains(line)).map(str::to_owned).collect()
    };
    assert_eq!(added("--to=Pull"), ["agent"]);
    assert_eq!(added("--session=c1"), ["agent", "more"]);
    let files = pick(&ask(&s, "_changes --to=Pull")["files"], &["/path", "/brought"]);
    assert_eq!(files, json!([["f", false], ["lib/mate", true], ["old", true]]));
}

#[test]
fn a_session_named_by_a_turn_is_the_same_for_its_diff_and_its_apply() {
    let s = Sandbox::new();
    s.anchor("Start");
    let [one, two, three] =
        ["one", "two", "three"].map(|name| claude(&s).runs(name, &format!("echo >{name}")));
    s.travel(&one);
    let other = claude(&s).runs("other", "echo >other");
    let paths =
        |turn: &str| pick(&ask(&s, &format!("_changes --session={turn}"))["files"], &["/path"]);
    assert_eq!((paths(&one), paths(&other)), (json!(["one", "other"]), json!(["one", "other"])));
    assert_eq!(
        (paths(&two), paths(&three)),
        (json!(["one", "three", "two"]), json!(["one", "three", "two"]))
    );
    let planned =
        |line: String| pick(&ask(&s, &(line + " --dry-run --json"))["changes"], &["/path"]);
    assert_eq!(planned(format!("apply --session={two}")), json!(["three", "two"]));
    assert_eq!(planned(format!("revert --session={one}")), json!(["one", "other"]));
    assert!(
        s.fp(&["revert", "--session", &two, "--yes"]).stderr.contains("is off the current path")
    );
}

#[test]
fn a_search_reads_utf16_and_passes_over_lines_that_git_brought() {
    let s = with_a_teammate();
    s.anchor("Start");
    claude(&s).runs("Pull", &format!("git pull -q origin shared; {}", set("30", "agent")));
    let wide: Vec<_> = "\u{feff}Wombat\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    s.write("wide", wide);
    s.anchor("Save");
    assert_eq!(
        (hits(&s, "theirs"), hits(&s, "wombat")),
        (json!([]), json!([["Save", "text", "wide"]]))
    );
    let remark = &ask(&s, "_changes --to=Pull -- f")["files"][0]["remarks"][0];
    assert!(remark.as_str().unwrap().starts_with("Git also changed it"));
}

#[test]
fn a_search_finds_labels_paths_and_changed_lines_in_any_case_on_every_timeline() {
    let s = Sandbox::new();
    let start = s.turn("Start", "f", "kept Öl\n");
    s.turn("Fix the ÖL filter", "g", "");
    s.turn("Path", "src/Öl.rs", "");
    s.travel(&start);
    s.turn("Line", "f", "kept Öl\nnew öL (a.*b\n");
    let id = s.turn("Beside", "f", "kept Öl\nnew öL (a.*b\nother\n");
    let expected = json!([
        ["Path", "path", "src/Öl.rs"],
        ["Fix the ÖL filter", "label", null],
        ["Line", "text", "f"],
        ["Start", "text", "f"]
    ]);
    assert_eq!((&hits(&s, "öl"), &hits(&s, " ÖL ")), (&expected, &expected));
    assert_eq!(hits(&s, "(A.*B"), json!([["Line", "text", "f"]]));
    assert_eq!(hits(&s, &id.to_uppercase()), json!([["Beside", "label", null]]));
    assert_eq!(hits(&s, "CLAUDE-Code").as_array().unwrap().len(), 5);
    claude(&s).turn("Tidy\nand then, when all that is done, look for the Needle", "h");
    assert_eq!(ask(&s, "_search needle")["found"]["label"], "…, look for the Needle");
    assert_eq!(s.fp(&["_search", "-n", "1", "öl"]).ok().lines().count(), 1);
    assert!(s.fp(&["_search", &"a".repeat(1001)]).stderr.contains("up to 1,000 characters"));
}

#[test]
fn an_anchor_that_cannot_be_searched_is_listed() {
    let s = Sandbox::new().without_spare();
    s.turn("Start", "f", "");
    s.turn("Damaged", "g", "needle");
    let blob = ask(&s, "_changes --to=@")["files"][0]["after"].clone();
    s.remove(s.loose_object(blob.as_str().unwrap()));
    assert_eq!(hits(&s, "needle"), json!([["Damaged", "unreadable", null]]));
}

#[test]
fn trouble_is_told_until_it_is_mended() {
    let s = Sandbox::new();
    let troubles = || pick(&ask(&s, "_state")["troubles"], &["/kind", "/message"]);
    assert_eq!(
        troubles(),
        json!([["unwired", "No agent is wired, so turns are not sealed. Run `fp setup`."]])
    );
    s.write("../home/.claude/settings.json", "{}");
    assert!(troubles()[0][1].as_str().unwrap().starts_with("Claude Code is not wired"));
    s.fp(&["setup", "--yes"]).ok();
    assert_eq!(troubles(), json!([]));

    s.sh("echo >f; echo KEY=1 >.env; echo KEY=2 >.env.local");
    claude(&s).play(|| s.remove(".env"));
    s.remove(".env.local");
    let alarm = "claude-code deleted .env.\nTo get it back: fp recover .env";
    assert_eq!(troubles(), json!([["destroyed", alarm]]));
    assert_eq!(ask(&s, "_state")["troubles"][0]["paths"], json!([".env"]));
    s.fp(&["recover", "--yes", "--", ".env", ".env.local"]).ok();
    assert_eq!(troubles(), json!([]));

    s.sh("mkdir -p .fp/safe");
    assert_ne!(claude(&s).said("pre"), "");
    assert_eq!(troubles()[0][0], "hookFailure");
    s.sh("rmdir .fp/safe");
    claude(&s).play(|| ());
    assert_eq!(troubles(), json!([]));
    s.write(".fp/off", "");
    assert_eq!(troubles()[0][0], "hooksOff");
    s.remove(".jj");
    assert_eq!(troubles()[0][0], "storeGone");
}

#[test]
fn the_way_back_is_given_as_data() {
    let s = Sandbox::new();
    s.sh("echo 1 >f; echo KEY=123456 >.env");
    let first = s.anchor("Start");
    claude(&s).play(|| _ = s.sh("echo 2 >f; echo >.env"));
    let restored = ask(&s, &format!("timetravel {first} --yes --json -- f"));
    assert_eq!(restored["returnPaths"], json!(["f"]));
    let recovered = ask(&s, "recover --yes --json .env");
    assert_eq!(recovered["returnPaths"], json!([".env"]));
    s.fp(&["recover", "--yes", "--at", recovered["returnAt"].as_str().unwrap(), ".env"]).ok();
    assert_eq!(s.read(".env"), "\n");
}

#[test]
#[cfg(target_os = "linux")]
fn a_refresh_reads_neither_the_project_nor_the_older_anchors() {
    let s = Sandbox::new();
    for number in 0..12 {
        s.turn(&format!("t{number}"), "deep/f", &number.to_string());
    }
    let opened = |args: &[&str]| {
        let mut strace = s.command_with_path("strace");
        strace.args(["-f", "-e", "trace=file", "-o"]).arg(s.top.join("trace"));
        s.run(strace.arg(FP).args(args)).ok();
        s.read("../trace")
    };
    let commit = s.store_git(&["log", "--all", "--grep=^t3$", "--format=%H"]);
    let whole = opened(&["_timeline"]);
    assert!(whole.contains("deep") && whole.contains(&commit[2..]));
    for args in [&["_state"][..], &["_anchors", "-n", "3"]] {
        let trace = opened(args);
        assert!(!trace.contains("deep") && !trace.contains(&commit[2..]), "{trace}");
    }
}
