//! `fp ui` on a real terminal of 80x24, which tmux provides.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::harness::{FP, Sandbox};

pub struct Screen<'a>(&'a Sandbox);

impl<'a> Screen<'a> {
    /// Runs a shell command in which `$0` is fp. The terminal outlives it.
    pub fn open(s: &'a Sandbox, command: &str) -> Self {
        let (screen, script) = (Self(s), format!("{command}; echo exit $?; read line"));
        screen.tmux(&["new-session", "-d", "-x80", "-y24", "sh", "-c", &script, FP]);
        screen
    }

    fn command(&self, args: &[&str]) -> std::process::Command {
        let mut tmux = self.0.command_with_path("tmux");
        tmux.env("LANG", "C.UTF-8").args(["-u", "-f", "/dev/null", "-S"]);
        tmux.arg(self.0.top.join("tmux")).args(args);
        tmux
    }

    fn tmux(&self, args: &[&str]) -> String {
        self.0.run(&mut self.command(args)).ok()
    }

    /// Types the keys, and gives the screen once it shows `wanted` and has come to rest.
    #[track_caller]
    pub fn press(&self, keys: &[&str], wanted: &str) -> String {
        for key in keys {
            self.tmux(&["send-keys", key]);
        }
        let (start, mut before) = (Instant::now(), String::new());
        loop {
            let screen = self.tmux(&["capture-pane", "-p"]);
            if screen == before && screen.contains(wanted) && !screen.contains("working…") {
                return screen;
            }
            assert!(start.elapsed().as_secs() < 60, "no {wanted:?} in:\n{screen}");
            before = screen;
            sleep(Duration::from_millis(50));
        }
    }

    #[track_caller]
    pub fn assert_given_back(&self) {
        let modes = self.tmux(&["display", "-p", "#{alternate_on} #{cursor_flag}"]);
        assert_eq!(modes, "0 1\n");
        self.press(&["echoed"], "echoed");
    }
}

impl Drop for Screen<'_> {
    fn drop(&mut self) {
        self.command(&["kill-server"]).output().ok();
    }
}

fn hook(s: &Sandbox, phase: &str, prompt: &str) {
    let mut command = s.command(FP);
    command.args(["hook", "--speedster", "claude-code", "--phase", phase]);
    let payload = json!({"cwd": s.project, "session_id": "s1", "prompt": prompt});
    s.run_with_stdin(command, payload.to_string()).ok();
}

/// Each file is a step.
fn turn(s: &Sandbox, prompt: &str, files: &[(&str, &str)]) {
    hook(s, "pre", prompt);
    for (path, content) in files {
        s.write(path, content);
        if files.len() > 1 {
            hook(s, "step", prompt);
        }
    }
    hook(s, "post", prompt);
    s.pass_minutes(5);
}

const CART: &str = "fn total() {\n\tprice\n}\n";

fn shop() -> Sandbox {
    let s = Sandbox::with_git();
    s.write("src/cart.rs", CART);
    s.git(&["add", "."]);
    s.git(&["commit", "-qm", "Add the cart"]);
    s.fp(&["anchor", "-m", "Start"]).ok();
    turn(&s, "Add a checkout", &[("src/checkout.rs", "fn pay() {}\n")]);
    turn(&s, "Use a class", &[("src/cart.rs", "struct Cart;\n")]);
    s.fp(&["timetravel", "@-", "--yes"]).ok();
    let cart = CART.replace("price", "price * quantity");
    turn(&s, "Count quantities", &[("src/cart.rs", &cart), ("tests/cart.rs", "// later\n")]);
    s
}

#[test]
fn browsing_shows_turns_steps_timelines_and_comparisons() {
    let s = shop();
    let screen = Screen::open(&s, "$0");
    insta::assert_snapshot!("start", screen.press(&[], "price * quantity"));
    insta::assert_snapshot!("help", screen.press(&["?"], "you are here"));
    screen.press(&["x", "s"], "step 1");
    insta::assert_snapshot!("graph", screen.press(&["v"], "Use a class"));
    insta::assert_snapshot!("timetravel_diff", screen.press(&["G", "d"], "1 of 3 files"));
    screen.press(&["m", "k"], "1 of 1 file ");
    insta::assert_snapshot!("marked", screen.press(&["k"], "struct Cart"));
    screen.press(&["/", "class"], "Search: class");
    insta::assert_snapshot!("search", screen.press(&["Enter"], "? help"));
    screen.press(&["/", "es"], "No anchor fits");
    screen.press(&["Enter", "q"], "exit 0");
    screen.assert_given_back();
}

#[test]
fn each_change_waits_for_a_yes() {
    let s = shop();
    let screen = Screen::open(&s, "$0 ui");
    screen.press(&[], "price * quantity");
    s.write("notes.txt", "mine\n");
    insta::assert_snapshot!("confirm", screen.press(&["G", "t"], "Timetravel? [y/N]"));
    screen.press(&["Enter", "a", "My notes"], "cancels): My notes");
    screen.press(&["Enter"], "Sealed");
    assert_eq!(s.read("notes.txt"), "mine\n");

    screen.press(&["x", "f"], "Restore? [y/N]");
    screen.press(&["y"], "Restored from");
    assert_eq!((s.read("src/cart.rs"), s.exists("src/checkout.rs")), (CART.to_owned(), true));

    screen.press(&["x", "k", "r"], "Revert? [y/N]");
    screen.press(&["y"], "Reverted");
    assert_eq!((s.exists("src/checkout.rs"), s.exists("notes.txt")), (false, true));

    screen.press(&["x", "X"], "This cannot be taken back. Forget? [y/N]");
    screen.press(&["y"], "Forgot 1 anchor");
    assert_ne!(s.fp(&["diff", "Add a checkout"]).code, 0);

    screen.press(&["x", "G", "t"], "Timetravel? [y/N]");
    s.write("late.txt", "");
    screen.press(&["y"], "The files changed meanwhile");
    screen.press(&["y"], "To return: fp timetravel");
    assert!(!s.exists("notes.txt"));
}

#[test]
fn it_follows_the_hooks_and_guards_a_turn_under_way() {
    let s = shop();
    let screen = Screen::open(&s, "$0 ui");
    screen.press(&[], "price * quantity");
    turn(&s, "Odd names", &[("a\u{1b}[2Jb", "\u{1b}[31mred\n")]);
    assert!(screen.press(&[], "+<U+001B>[31mred").contains(r"A a\u{1b}[2Jb"));
    hook(&s, "pre", "Keep going");
    screen.press(&[], "claude-code is mid-turn");
    screen.press(&["G", "t"], "Timetravel? [y/N]");
    screen.press(&["y"], "under it? [y/N]");
    assert!(s.exists("src/checkout.rs"));
    screen.press(&["y"], "Now at");
    assert!(!s.exists("src/checkout.rs"));
}

#[test]
fn a_hunk_or_a_session_is_reverted_and_another_timelines_turn_applied() {
    let s = Sandbox::new();
    s.sh("seq 30 >f");
    s.anchor("Start");
    turn(&s, "Aside", &[("aside", "aside\n")]);
    s.fp(&["timetravel", "@-", "--yes"]).ok();
    turn(
        &s,
        "Two hunks",
        &[("f", &s.read("f").replacen("3\n", "three\n", 1).replace("27", "many"))],
    );
    s.write("mine", "");
    turn(&s, "One more", &[("more", "more\n")]);
    let screen = Screen::open(&s, "$0 ui");
    screen.press(&[], "+more");
    insta::assert_snapshot!("session", screen.press(&["S"], "The work of session s1"));
    screen.press(&["S", "j", "j"], "+three");
    insta::assert_snapshot!("hunk", screen.press(&["n", "n"], "27▌+many"));
    screen.press(&["r"], "Revert part of");
    screen.press(&["y"], "r Return");
    assert!(s.read("f").contains("three") && !s.read("f").contains("many"));
    screen.press(&["r"], "Timetravel? [y/N]");
    screen.press(&["y"], "Now at");
    assert!(s.read("f").contains("many"));

    screen.press(&["x", "Escape"], "? help");
    screen.press(&["S"], "revert this session");
    screen.press(&["r"], "Revert? [y/N]");
    screen.press(&["y"], "Reverted");
    assert!(!s.read("f").contains("three") && !s.exists("more") && s.exists("mine"));

    screen.press(&["x", "S", "/", "aside", "Enter"], "+aside");
    screen.press(&["A"], "Apply? [y/N]");
    screen.press(&["y"], "Applied");
    assert!(s.exists("aside"));
}

#[test]
fn a_conflict_offers_markers() {
    let s = Sandbox::new();
    for text in ["one\n", "two\n", "three\n"] {
        s.turn(text.trim(), "f", text);
    }
    let screen = Screen::open(&s, "$0 ui");
    screen.press(&[], "+three");
    screen.press(&["j", "r"], "w Write conflict markers");
    screen.press(&["w"], "Revert? [y/N]");
    assert_eq!(s.read("f"), "three\n");
    screen.press(&["y"], "Reverted");
    assert!(s.read("f").contains("<<<<<<<"));
}

#[test]
fn a_search_opens_the_file_that_fits_and_a_step_shows_its_command() {
    let s = shop();
    let session = crate::turns::claude(&s);
    session.pre("Tidy");
    s.write("a.txt", "a\n");
    s.write("z.txt", "Needle\n");
    let batch = json!({"tool_calls": [{"tool_name": "Bash", "tool_input": {"command": format!("make z{}; rm -r build", " --flag".repeat(20))}}]});
    session.hook_with("step", batch, &[]);
    session.post();
    let screen = Screen::open(&s, "$0 ui");
    screen.press(&[], "a.txt");
    screen.press(&["s"], "step 1: Bash make z");
    screen.press(&["j", "i"], "rm -r build");
    screen.press(&["x", "k", "R"], "delete  a.txt");
    assert!(screen.press(&[], "Revert? [y/N]").contains("1 file will change"));
    screen.press(&["n"], "? help");
    assert!(screen.press(&["/", "NEEDLE"], "+Needle").contains("found: a line of z.txt"));
    screen.press(&["Escape"], "? help");
    assert!(screen.press(&["/", "CHECKOUT.RS"], "+fn pay").contains(" 1 anchor "));
}

#[test]
fn changes_that_the_eye_would_miss_are_marked() {
    let s = Sandbox::new();
    s.write("b.txt", "b\n");
    s.turn("Start", "a.rs", "fn total() {\n    price\n}\n");
    s.write("b.txt", "b\r\n");
    s.turn("Subtle", "a.rs", "fn total() {\n    price \n}\n");
    let screen = Screen::open(&s, "$0 ui");
    assert!(screen.press(&[], "price·").contains("Only whitespace changed"));
    let painted = screen.tmux(&["capture-pane", "-pe"]);
    assert!(
        painted.contains("\u{1b}[38;5;134mfn") && painted.contains("\u{1b}[7m·"),
        "{painted:?}"
    );
    screen.press(&["]"], "Only line endings changed: LF → CRLF");
}

#[test]
fn an_empty_project_and_a_tiny_terminal_are_fine() {
    let s = Sandbox::new();
    let screen = Screen::open(&s, "$0");
    screen.press(&["t", "s", "m", "m", "]", "G"], "a seals the first anchor");
    assert!(!s.exists(".jj"));
    screen.tmux(&["resize-window", "-x8", "-y3"]);
    screen.press(&["?"], "╭──────╮");
    screen.tmux(&["resize-window", "-x80", "-y24"]);
    screen.press(&["x", "q"], "exit 0");
}

#[test]
#[cfg(debug_assertions)]
fn a_panic_gives_the_terminal_back() {
    let s = Sandbox::new();
    let screen = Screen::open(&s, "FP_TEST_PANIC=1 $0 ui");
    assert!(screen.press(&[], "exit 101").contains("a test asked for this panic"));
    screen.assert_given_back();
}

#[test]
fn being_told_to_end_gives_the_terminal_back() {
    let s = Sandbox::new();
    let screen = Screen::open(&s, r#"sh -c 'echo $$ > ../pid; exec "$0" ui' "$0""#);
    screen.press(&[], "a seals the first anchor");
    s.run(s.command_with_path("sh").args(["-c", "kill $(cat ../pid)"])).ok();
    screen.press(&[], "exit 0");
    screen.assert_given_back();
}

#[test]
fn without_a_terminal_there_is_help_or_advice() {
    let s = Sandbox::new();
    assert!(s.fp(&[]).ok().contains("Usage: fp"));
    assert!(s.fp(&["ui"]).stderr.contains("`fp ui` needs a terminal."));
}

#[test]
fn a_command_asks_again_if_its_plan_changes_under_the_question() {
    let s = Sandbox::new();
    let ids = ["1", "2", "3"].map(|text| s.turn(text, "f", text));
    let screen = Screen::open(&s, "$0 timetravel @-; $0 forget --off-path");
    screen.press(&[], "1 file will change");
    s.write("late", "");
    let shown = screen.press(&["y"], "2 files will change");
    assert!(shown.contains("The files changed meanwhile") && s.exists("late"), "{shown}");

    screen.press(&["y"], "Forget 2 anchors");
    s.travel(&ids[0]);
    let shown = screen.press(&["y"], "Forget 3 anchors");
    assert!(shown.contains("The anchors changed meanwhile"), "{shown}");
    screen.press(&["n"], "exit 1");
    assert_eq!(s.anchor_ids().len(), 4);
}

#[test]
fn declining_after_overruling_a_turn_leaves_it_open() {
    let s = Sandbox::new();
    hook(&s, "pre", "work");
    s.write("a", "");
    hook(&s, "step", "work");
    let tip = s.fp(&["_tip"]).ok();
    let screen = Screen::open(&s, "$0 timetravel @-");
    screen.press(&[], "Change the files under it?");
    screen.press(&["y"], "delete  a");
    screen.press(&["n"], "exit 1");
    assert_eq!((s.fp(&["_tip"]).ok(), crate::turns::open_turns(&s).len()), (tip, 1));
}
