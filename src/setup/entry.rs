//! Telling fp's entries in a settings file from the user's own.

use serde_json::Value;

/// The forerunner of fp, which would seal the same store a second time.
pub const JJCKPT: &str = "jjckpt";

const SEPARATORS: [char; 3] = [';', '&', '|'];

#[derive(Debug, PartialEq)]
pub enum Owner {
    Fp { binary: String, is_step: bool },
    Jjckpt,
    User,
}

/// The name of the program at `path`, on any system.
pub fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.split('.').next().unwrap_or(name)
}

pub fn owner(handler: &Value) -> Owner {
    let line = ["command", "bash", "powershell"].iter().find_map(|key| handler[key].as_str());
    let Some(line) = line.map(str::trim) else { return Owner::User };
    let words = match handler["args"].as_array() {
        Some(args) => {
            let args = args.iter().filter_map(Value::as_str);
            [line].into_iter().chain(args).map(str::to_owned).collect()
        }
        None => words(line),
    };
    let is_variable =
        |word: &&String| word.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
    let variables = words.iter().take_while(is_variable).count();
    let Some((program, arguments)) = words[variables..].split_first() else { return Owner::User };
    // A line that goes on to do something else is the user's own, whatever it starts with.
    let end = arguments.iter().position(|word| word.ends_with(SEPARATORS));
    let hides_command =
        |word: &String| word != "2>&1" && word.trim_end_matches(SEPARATORS).contains(SEPARATORS);
    let (arguments, rest) = arguments.split_at(end.map_or(arguments.len(), |end| end + 1));
    let is_guard = |word: &String| {
        ["exit", "true", "0", "1", "if", "(-not", "$?)", "{", "}"].contains(&word.as_str())
    };
    if !rest.iter().all(is_guard) || arguments.iter().any(hides_command) || line.contains('\n') {
        return Owner::User;
    }
    let has = |wanted: &str| arguments.iter().any(|word| word.trim_end_matches(';') == wanted);
    let is_launched = matches!(program_name(program), "node" | "npx" | "bun" | "bunx" | "env")
        && arguments.iter().any(|word| program_name(word).starts_with(JJCKPT));
    if variables == 0
        && program_name(program) == "fp"
        && arguments.first().is_some_and(|word| word == "hook")
    {
        Owner::Fp { binary: program.clone(), is_step: has("step") }
    } else if program_name(program).starts_with(JJCKPT) || is_launched {
        Owner::Jjckpt
    } else {
        Owner::User
    }
}

/// The words of a line for sh, PowerShell or cmd.
fn words(line: &str) -> Vec<String> {
    let is_windows = line.contains(":\\") || line.starts_with("& ");
    let line = match is_windows {
        true => line.trim_start_matches("& ").replace('\\', "/").replace("''", r"'\''"),
        false => line.to_owned(),
    };
    shlex::split(&line).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn entries_are_told_apart() {
        let of = |line: &str| owner(&json!({ "command": line }));
        let fp = |binary: &str, is_step| Owner::Fp { binary: binary.into(), is_step };
        assert_eq!(of("fp hook --phase pre"), fp("fp", false));
        assert_eq!(of("'/a b/fp' hook --phase step || exit 1"), fp("/a b/fp", true));
        let powershell = r"& 'C:\d''a\fp.exe' hook --phase step; if (-not $?) { exit 1 }";
        assert_eq!(of(powershell), fp("C:/d'a/fp.exe", true));
        assert_eq!(owner(&json!({ "command": "/a b/fp", "args": ["hook"] })), fp("/a b/fp", false));
        assert_eq!(of("\"/opt/bin/jjckpt\" hook --agent codex"), Owner::Jjckpt);
        assert_eq!(of("node /opt/jjckpt.js pre"), Owner::Jjckpt);
        assert_eq!(of("DEBUG=1 jjckpt post >/dev/null 2>&1"), Owner::Jjckpt);
        for own in [
            "fp hook --phase post;say done",
            "fp hook --phase post\nmake lint",
            "fp log",
            "myfp hook",
            "fp hook --phase pre && say hi",
            "/jjckpt/notify.sh",
        ] {
            assert_eq!(of(own), Owner::User, "{own}");
        }
    }
}
