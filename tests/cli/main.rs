//! Every end-to-end test, in one binary.

mod harness;

mod anchor;
mod bisect;
mod chat;
mod confirmation;
mod coverage;
mod crashes;
mod damage;
mod diff;
mod export;
mod faults;
mod handoff;
mod hazards;
mod hooks;
mod ignored;
mod layers;
mod log;
mod model;
mod mounts;
mod old_stores;
mod picture;
mod revert;
mod run;
mod secrets;
mod setup;
mod state_files;
mod timetravel;
mod turns;
#[cfg(target_os = "linux")]
mod ui;
mod upkeep;
mod usage;

#[test]
fn no_test_file_is_left_out() {
    let declared = include_str!("main.rs");
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_stem().unwrap().to_str().unwrap();
        if path.extension().is_some_and(|extension| extension == "rs") && name != "main" {
            assert!(declared.contains(&format!("mod {name};")), "{name} is not declared");
        }
    }
}
