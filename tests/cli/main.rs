//! Every end-to-end test, in one binary.

mod harness;

mod anchor;
mod apply;
mod bisect;
#[cfg(unix)]
mod brought;
mod callers;
mod chat;
#[cfg(unix)]
mod check;
mod confirmation;
mod coverage;
mod crashes;
mod damage;
mod diff;
mod export;
mod faults;
mod guest;
mod handoff;
mod hazards;
mod hooks;
mod ignored;
mod layers;
mod log;
mod model;
mod mounts;
mod naming;
mod old_stores;
#[cfg(unix)]
mod other_projects;
mod picture;
mod reading;
mod rescue;
mod revert;
mod run;
mod search;
mod secrets;
mod sessions;
mod setup;
mod show;
mod spare;
mod state_files;
mod step_tools;
#[cfg(unix)]
mod steps;
mod timetravel;
mod turns;
#[cfg(target_os = "linux")]
mod ui;
mod upkeep;
mod usage;
mod vanishing;
#[cfg(unix)]
mod views;
#[cfg(target_os = "linux")]
mod watcher;
mod worst_moment;

#[test]
fn no_test_file_is_left_out() {
    let top = std::path::Path::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli"));
    let mut lists = vec![top.join("main.rs")];
    while let Some(list) = lists.pop() {
        let declared = std::fs::read_to_string(&list).unwrap();
        for entry in std::fs::read_dir(list.parent().unwrap()).unwrap() {
            let path = entry.unwrap().path();
            let name = path.file_stem().unwrap().to_str().unwrap();
            let inner = Some(path.join("mod.rs")).filter(|inner| inner.exists());
            if inner.is_some() || path.extension().is_some_and(|it| it == "rs") && path != list {
                assert!(declared.contains(&format!("mod {name};")), "{path:?} is not declared");
            }
            lists.extend(inner);
        }
    }
}
