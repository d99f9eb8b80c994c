//! `fp show`.

use insta::assert_snapshot;
use serde_json::json;

use crate::harness::Sandbox;
use crate::turns::claude;

fn tidied() -> Sandbox {
    let s = Sandbox::new();
    s.write("data/old.csv", "1\n");
    s.write("image", b"\0\xff\x1b");
    s.turn("start", "src/f", "one\r\n");
    let step = |tool: &str, input| {
        let calls =
            json!({"cwd": s.project, "tool_calls": [{"tool_name": tool, "tool_input": input}]});
        claude(&s).hook_with("step", calls, &[]);
    };
    claude(&s).pre("Tidy up\n\nand \u{1b}[31mcarefully");
    s.write("src/f", "two\r\n");
    step("Edit", json!({"file_path": s.path("src/f")}));
    s.remove("data");
    step("Bash", json!({"command": "PASSWORD=hunter2hunter2 ./clean\nrm -r data"}));
    claude(&s).post();
    s
}

#[test]
fn says_which_command_deleted_a_file() {
    let s = tidied();
    assert_snapshot!(s.fp(&["show"]), @r"
    kpxpwxlt Tidy up
    by       claude-code, in session c1
    when     Today, 2026-03-02 09:00 (just now)
    where    timeline #1, after plvvwkkv

    Prompt
      > Tidy up
      > 
      > and \u{1b}[31mcarefully

    Changed
      deleted   data/old.csv -1
      modified  src/f +1 -1

    Steps
      1  muwwoskn  09:00
         Edit  src/f
         modified  src/f
      2  pnuksxtt  09:00
         Bash  PASSWORD=[masked] ./clean
               rm -r data
         deleted   data/old.csv
    ");
    let report = s.fp(&["show", "@", "--json", "-p"]).json();
    assert_eq!(report["files"], s.fp(&["diff", "@", "--json"]).json()["files"]);
    let step = &report["steps"][1];
    assert_eq!(
        (&step["tools"][0]["tool"], &step["changes"][0]["path"]),
        (&json!("Bash"), &json!("data/old.csv"))
    );
    assert_snapshot!(s.fp(&["show", step["id"].as_str().unwrap(), "-p"]), @r"
    pnuksxtt Tidy up
    by       claude-code, in session c1
    when     Today, 2026-03-02 09:00 (just now)
    where    a step, after muwwoskn

    Prompt
      > Tidy up
      > 
      > and \u{1b}[31mcarefully

    Made by
      Bash  PASSWORD=[masked] ./clean
            rm -r data

    Changed
      deleted   data/old.csv -1

    diff --git a/data/old.csv b/data/old.csv
    deleted file mode 100644
    index d00491f..0000000
    --- a/data/old.csv
    +++ /dev/null
    @@ -1 +0,0 @@
    -1
    ");
    assert_snapshot!(s.fp(&["log", "--steps", "-n1", "--", "data"]), @"
    Timeline #1

    Today, 2026-03-02
    ╷ session c1
    @ kpxpwxlt  09:00  claude-code  Tidy up  -1
    │   · pnuksxtt  09:00  step 2  -1  Bash PASSWORD=[masked] ./clean ⏎ rm -r data

    @ you are here   files: +added ~modified -deleted
    Deleted in kpxpwxlt. To bring it back: fp timetravel plvvwkkv -- data
    ");
}

#[test]
fn prints_a_file_exactly_or_says_why_not() {
    let s = tidied();
    assert_eq!(s.fp(&["-C", "src", "show", "@-", "f"]).bytes, b"one\r\n");
    assert_eq!(s.fp(&["show", "@", "--", "image"]).bytes, b"\0\xff\x1b");
    assert_snapshot!(s.fp(&["show", "@", "image", "--json"]), @r#"{"anchor":"kpxpwxlt","path":"image","kind":"file","size":3,"text":null}"#);
    s.write(".env", "secret");
    let refusals =
        ["data/old.csv", "src", "never", ".env"].map(|path| s.fp(&["show", "@", path]).stderr);
    assert_snapshot!(refusals.concat(), @"
    Error: data/old.csv is gone in kpxpwxlt.
    Hint: `fp show kpxpwxlt- data/old.csv` prints it as it was before.
    Error: That is a folder in kpxpwxlt.
    Hint: Name a file in it.
    Error: kpxpwxlt has no file never
    Hint: Run `fp log --all -- never` to find the anchors that had it.
    Error: kpxpwxlt has no file .env
    Hint: To cover it, add the line `!.env` to `.fp/safe`.
    ");
}

#[cfg(unix)]
#[test]
fn a_command_shows_what_it_wrote_only_while_the_store_holds_that() {
    let s = Sandbox::new();
    s.turn("start", "f", "1");
    claude(&s).pre("Write");
    for command in ["echo opensesame >keys", "echo shown >f", "echo 2 >f; echo hidden >.env"] {
        s.sh(command);
        claude(&s).hook_with(
            "step",
            json!({"tool_name": "Bash", "tool_input": {"command": command}}),
            &[],
        );
    }
    claude(&s).post();
    let shown = s.fp(&["show"]).ok();
    assert!(shown.contains("echo opensesame >keys") && !s.store_contains("hidden"), "{shown}");
    s.fp_with_git(&["forget", "--path", "keys", "--yes"]).ok();
    assert!(s.fp(&["show"]).ok().contains("echo shown >f") && !s.store_contains("opensesame"));
}
