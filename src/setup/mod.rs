//! Wiring fp into a machine, and out again. Nothing here prints.

mod binary;
mod choices;
mod entry;
mod excludes;
mod files;
mod hooks;
mod json;
mod marked_block;
mod mcp;
mod path;
mod proof;
pub mod report;
pub mod sightings;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, slice};

use anyhow::{Context as _, Result};
use serde::Serialize;

pub use self::choices::Choices;
use self::files::Files;
use self::sightings::Sighting;
use crate::agents::machine::{Machine, Os};
use crate::agents::{AGENTS, Agent};

/// What became of one file.
#[derive(Serialize)]
pub struct ConfigChange {
    pub what: String,
    pub path: PathBuf,
    pub outcome: ConfigOutcome,
    /// Why it was left alone, or what else there is to know.
    pub reason: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ConfigOutcome {
    Written,
    Removed,
    Unchanged,
    LeftAlone,
}

/// One run of setup. A file that cannot be changed is noted, and the rest goes on.
pub struct Setup<'a> {
    machine: &'a Machine,
    choices: Choices,
    files: Files,
    changes: Vec<ConfigChange>,
    rewired: Vec<&'static str>,
}

const REGISTRY: &str = r"HKEY_CURRENT_USER\Environment";

impl<'a> Setup<'a> {
    pub fn new(machine: &'a Machine, choices: Choices) -> Self {
        let files = Files::new(choices.footprint.clone());
        Self { machine, choices, files, changes: Vec::new(), rewired: Vec::new() }
    }

    fn note(&mut self, what: &str, path: &Path, done: ConfigOutcome, result: Result<bool>) {
        let (outcome, reason) = match result {
            Ok(true) => (done, None),
            Ok(false) if done == ConfigOutcome::Removed => return,
            Ok(false) => (ConfigOutcome::Unchanged, None),
            Err(error) => (ConfigOutcome::LeftAlone, Some(format!("{error:#}"))),
        };
        if outcome == ConfigOutcome::Written {
            self.choices.edited.entry(what.to_owned()).or_default().insert(path.to_owned());
        }
        self.changes.push(ConfigChange {
            what: what.to_owned(),
            path: path.to_owned(),
            outcome,
            reason,
        });
    }

    /// Adds to the last note.
    fn remark(&mut self, remark: Option<String>) {
        self.changes.last_mut().expect("a note came first").reason = remark;
    }

    /// Where `what` belongs today, and where it was ever written.
    fn places(&self, what: &str, today: &[PathBuf]) -> BTreeSet<PathBuf> {
        self.choices.edited.get(what).into_iter().flatten().chain(today).cloned().collect()
    }

    /// The stable copy, `PATH` and the excludes. Without the copy, no hook would run.
    pub fn install(&mut self) -> Result<()> {
        let machine = self.machine;
        let (running, binary) = (binary::running()?, machine.stable_binary());
        let failure = || format!("Cannot copy fp to {}", binary.display());
        let displaced = binary::make_way(machine, &mut self.files).with_context(failure)?;
        let copied = binary::install(&running, machine, &mut self.files).with_context(failure)?;
        self.note("fp", &binary, ConfigOutcome::Written, Ok(copied));
        self.remark(
            displaced.map(|name| format!("what was there is now {}", machine.short(&name))),
        );
        if self.choices.path {
            let result = path::add(machine, &mut self.files);
            self.choices.owns_path_entry |= machine.os == Os::Windows && matches!(result, Ok(true));
            let place = match result {
                Ok(false) => machine.binary_folder(),
                _ => path::file(machine).unwrap_or(REGISTRY.into()),
            };
            self.note("PATH", &place, ConfigOutcome::Written, result);
        }
        let file = excludes::file(machine);
        let result = excludes::add(&file, &mut self.files);
        self.note("git excludes", &file, ConfigOutcome::Written, result);
        Ok(())
    }

    pub fn wire(&mut self, agent: &dyn Agent) {
        let wiring = self.choices.wiring(self.machine);
        let config = agent.hook_config(self.machine, &wiring);
        self.choices.declined.remove(agent.slug());
        let result = hooks::wire(&config, &mut self.files);
        if matches!(result, Ok(true)) {
            self.rewired.push(agent.slug());
        }
        self.note(agent.name(), config.path(), ConfigOutcome::Written, result);
        let mcp = agent.mcp_config(self.machine, &wiring.binary).filter(|_| self.choices.mcp);
        if let Some(config) = mcp {
            let result = mcp::register(&config, &wiring.binary, &mut self.files);
            self.note(
                &format!("{} (MCP)", agent.name()),
                config.path(),
                ConfigOutcome::Written,
                result,
            );
        }
    }

    /// Takes fp out of `agent` for good, but for a file that one of `staying` needs too.
    pub fn decline(&mut self, agent: &dyn Agent, staying: &[&dyn Agent]) {
        self.choices.declined.insert(agent.slug().to_owned());
        let wiring = self.choices.wiring(self.machine);
        let mut config = agent.hook_config(self.machine, &wiring);
        let places = self.places(agent.name(), slice::from_ref(config.path()));
        for path in places.iter().filter(|path| mentions_fp(path)) {
            if let Some(other) =
                staying.iter().find(|other| other.hook_config(self.machine, &wiring).path() == path)
            {
                self.note(agent.name(), path, ConfigOutcome::Written, Ok(false));
                self.remark(Some(format!("{} uses the same file", other.name())));
            } else {
                config.move_to(path);
                let result = hooks::unwire(&config, &mut self.files);
                self.note(agent.name(), path, ConfigOutcome::Removed, result);
            }
        }
        self.unregister_mcp(agent);
    }

    pub fn unregister_mcp(&mut self, agent: &dyn Agent) {
        let Some(mut config) = agent.mcp_config(self.machine, "") else { return };
        let what = format!("{} (MCP)", agent.name());
        for path in self
            .places(&what, slice::from_ref(config.path()))
            .iter()
            .filter(|path| mentions_fp(path))
        {
            config.move_to(path);
            let result = mcp::unregister(&config, &mut self.files);
            self.note(&what, path, ConfigOutcome::Removed, result);
        }
    }

    /// Remembers the choices for the next run.
    pub fn finish(mut self) -> Result<Vec<ConfigChange>> {
        let own_folder = self.machine.own_folder();
        self.files.make_folder(&own_folder)?;
        // Saving first keeps the folder from being cleared away as empty.
        if Choices::load(self.machine).is_none() {
            self.choices.save(self.machine)?;
        }
        for slug in self.rewired {
            Sighting::Wiring.note(slug);
        }
        self.choices.footprint = self.files.finish();
        self.choices.save(self.machine)?;
        Ok(self.changes)
    }

    /// Takes out all that setup put in.
    pub fn remove_everything(mut self) -> Result<Vec<ConfigChange>> {
        let machine = self.machine;
        for agent in AGENTS {
            self.decline(agent, &[]);
        }
        for (what, today) in [
            ("git excludes", &[excludes::file(machine)][..]),
            ("PATH", &path::startup_files(machine)),
        ] {
            for file in self.places(what, today).iter().filter(|file| marked_block::is_in(file)) {
                let result = marked_block::take_out(file, &mut self.files);
                self.note(what, file, ConfigOutcome::Removed, result);
            }
        }
        if self.choices.owns_path_entry {
            self.note(
                "PATH",
                REGISTRY.as_ref(),
                ConfigOutcome::Removed,
                path::remove_from_registry(machine),
            );
        }
        // A hook that could not be taken out still needs its program.
        if self.changes.iter().any(|change| change.outcome == ConfigOutcome::LeftAlone) {
            self.choices.declined.clear();
            return self.finish();
        }
        let result = binary::uninstall(machine, &mut self.files);
        self.note("fp", &machine.stable_binary(), ConfigOutcome::Removed, result);
        fs::remove_dir_all(machine.own_folder()).ok();
        self.files.finish();
        Ok(self.changes)
    }
}

/// A damaged file is no obstacle to removal if fp is not in it.
fn mentions_fp(path: &Path) -> bool {
    fs::read(path).is_ok_and(|bytes| String::from_utf8_lossy(&bytes).contains("fp"))
}

/// Whether the agent reports its tool calls to fp.
pub fn has_steps_wired(agent: &dyn Agent) -> bool {
    Machine::current().is_ok_and(|machine| {
        let config = agent.hook_config(&machine, &Choices::default().wiring(&machine));
        hooks::inspect(&config).is_ok_and(|found| found.has_steps)
    })
}
