//! The folders of a session. A payload names only the one that the shell is in, and
//! `CLAUDE_PROJECT_DIR` stays where the session was launched.

use std::fs::{self, File};
use std::io::{BufRead as _, BufReader};
use std::path::{Path, PathBuf};

use memchr::memmem::Finder;
use serde_json::Value;

use crate::agents::installed;
use crate::model::turn::Event;

/// The session's own folder. `/cd` changes it and the shell's `cd` does not, which shows only in
/// where the transcript is filed.
pub fn own(launched_in: PathBuf, cwd: &Path, event: &Event) -> PathBuf {
    let Some(transcript) = &event.transcript else { return launched_in };
    let is_own = |folder: &Path| is_filed_under(transcript, folder);
    // A session that was resumed further down is still filed where it began.
    let is_candidate =
        |folder: &&Path| !cwd.starts_with(&launched_in) || folder.starts_with(&launched_in);
    match cwd.ancestors().take_while(is_candidate).find(|folder| is_own(folder)) {
        Some(folder) => folder.to_owned(),
        None if is_own(&launched_in) => launched_in,
        None => {
            let state = process_state(transcript, event.pid);
            state["cwd"].as_str().map(PathBuf::from).filter(|it| is_own(it)).unwrap_or(launched_in)
        }
    }
}

/// A transcript is `<config>/projects/<folder>/<session>.jsonl`, with a dash for each UTF-16 unit of
/// the folder that is no letter or digit. A long name is cut, and gets a hash.
pub fn is_filed_under(transcript: &Path, folder: &Path) -> bool {
    const MOST_BYTES: usize = 200;
    let Some(name) = transcript.parent().and_then(Path::file_name) else { return false };
    let byte = |unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).unwrap_or(b'-');
    let expected: Vec<_> = folder.to_string_lossy().encode_utf16().map(byte).collect();
    match expected.len() > MOST_BYTES {
        true => name.as_encoded_bytes().starts_with(&expected[..MOST_BYTES]),
        false => name.as_encoded_bytes() == expected,
    }
}

/// Where the transcript is now that was once at `path`.
pub fn follow_moves(path: &Path) -> PathBuf {
    let projects = path.ancestors().nth(2).into_iter().flat_map(fs::read_dir).flatten().flatten();
    let elsewhere = projects.filter_map(|project| Some(project.path().join(path.file_name()?)));
    [path.to_owned()].into_iter().chain(elsewhere).find(|it| it.exists()).unwrap_or(path.to_owned())
}

/// What each process keeps in `<config>/sessions/<pid>.json`, or null.
pub fn process_state(transcript: &Path, pid: Option<u32>) -> Value {
    let (Some(config), Some(pid)) = (transcript.ancestors().nth(3), pid) else {
        return Value::Null;
    };
    installed::read_settings(&config.join("sessions").join(format!("{pid}.json")))
}

/// Those of `--add-dir`, `/add-dir` and the settings, as the model was last told of them.
pub fn added(event: &Event) -> Vec<PathBuf> {
    const KEY: &str = "additionalWorkingDirectories";
    let (finder, files) = (Finder::new(KEY), event.transcript.iter().flat_map(File::open));
    let lines = files.flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    let lists = lines.filter(|line| finder.find(line).is_some()).filter_map(|line| {
        let record: Value = serde_json::from_slice(&line).ok()?;
        serde_json::from_value(record["attachment"]["snapshot"][KEY].clone()).ok()
    });
    lists.last().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_transcript_is_filed_under_its_folder_in_any_script() {
        let is_filed = |name: &str, folder: &str| {
            is_filed_under(format!("/c/projects/{name}/s.jsonl").as_ref(), folder.as_ref())
        };
        assert!(is_filed("-a-b-caf----", "/a/b.café/🙂"));
        assert!(!is_filed("-a-b", "/a") && !is_filed("-a", "/a/b"));
        let long = format!("/{}", "x".repeat(300));
        assert!(is_filed(&format!("-{}-1k3j", "x".repeat(199)), &long));
    }
}
