#![cfg(unix)]

use crate::harness::{FP, Run, Sandbox};
use crate::turns::{claude, history, open_turns};

fn run(sandbox: &Sandbox, args: &[&str]) -> Run {
    sandbox.run(sandbox.command_with_path(FP).arg("run").args(args))
}

#[test]
fn a_command_is_a_turn_and_its_output_and_exit_code_pass_through() {
    let sandbox = Sandbox::new();
    assert_eq!(run(&sandbox, &["--", "touch", "a"]).ok(), "");
    sandbox.write("mine", "");
    insta::assert_snapshot!(run(&sandbox, &["-m", "codemod", "--", "sh", "-c", "echo out; touch b; exit 7"]), @r"
    out
    --- stderr
    Sealed kpxpwxlt codemod
    --- exit 7
    ");
    assert_eq!(run(&sandbox, &["-m", "cut short", "sh", "-c", "touch c; kill -TERM $$"]).code, 143);
    assert_eq!(
        history(&sandbox),
        [
            "touch: touch a: A a",
            "human: Human safepoint: A mine",
            "sh: codemod: A b",
            "sh: cut short: A c"
        ]
    );
    assert!(open_turns(&sandbox).is_empty());
}

#[test]
fn an_unknown_program_starts_nothing() {
    let sandbox = Sandbox::new();
    insta::assert_snapshot!(run(&sandbox, &["--", "touch a"]), @"
    --- stderr
    Error: touch a is not a program that can be run.
    Hint: For a shell line, use `fp run -- sh -c '...'`
    --- exit 1
    ");
    assert!(!sandbox.exists(".jj"));
}

#[test]
fn an_agent_under_run_is_the_same_turn() {
    let sandbox = Sandbox::new();
    let script = "for phase in pre post; do touch $phase; \"$0\" hook --speedster codex --phase $phase; done";
    assert_eq!(run(&sandbox, &["-m", "wrapped", "--", "sh", "-c", script, FP]).ok(), "");
    assert_eq!(history(&sandbox), ["sh: wrapped: A post A pre"]);
}

#[test]
fn a_run_that_was_killed_holds_the_folder_no_longer() {
    let sandbox = Sandbox::new();
    assert_eq!(
        run(&sandbox, &["-m", "killed", "--", "sh", "-c", "touch a; kill -KILL $PPID"]).code,
        -1
    );
    claude(&sandbox).turn("add b", "b");
    assert_eq!(history(&sandbox), ["sh: killed: A a", "claude-code: add b: A b"]);
}

#[cfg(unix)]
#[test]
fn a_command_that_removes_its_own_folder_is_sealed() {
    let sandbox = Sandbox::with_git();
    sandbox.write("sub/f", "");
    let mut command = sandbox.command_with_path(FP);
    command.current_dir(sandbox.path("sub")).args([
        "run",
        "--",
        "sh",
        "-c",
        "rm -r ../sub; exit 3",
    ]);
    assert_eq!(sandbox.run(&mut command).code, 3);
    assert_eq!(sandbox.fp(&["_files", "@"]).ok(), "D\tsub/f\n");
}
