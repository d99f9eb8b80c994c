//! What setup remembers, so that a second run changes nothing and `--remove` knows what is fp's.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use serde::{Deserialize, Serialize};

use super::files::Footprint;
use crate::agents::config::Wiring;
use crate::agents::machine::Machine;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Choices {
    pub path: bool,
    pub steps: bool,
    pub titles: bool,
    pub mcp: bool,
    /// The slugs of installed agents that the user wants no hooks in.
    pub declined: BTreeSet<String>,
    /// Whether setup put its folder on the Windows `PATH`, where an entry cannot be marked.
    pub(super) owns_path_entry: bool,
    pub(super) footprint: Footprint,
    /// The files that setup has written to, by what for. A variable may have moved them since.
    pub(super) edited: BTreeMap<String, BTreeSet<PathBuf>>,
}

impl Default for Choices {
    fn default() -> Self {
        Self {
            path: true,
            steps: true,
            titles: false,
            mcp: false,
            declined: BTreeSet::new(),
            owns_path_entry: false,
            footprint: Footprint::default(),
            edited: BTreeMap::new(),
        }
    }
}

fn file(machine: &Machine) -> PathBuf {
    machine.own_folder().join("setup.json")
}

impl Choices {
    /// `None` before the first setup.
    pub fn load(machine: &Machine) -> Option<Self> {
        serde_json::from_slice(&fs::read(file(machine)).ok()?).ok()
    }

    pub(super) fn save(&self, machine: &Machine) -> Result<()> {
        if Self::load(machine).as_ref() == Some(self) {
            return Ok(());
        }
        let path = file(machine);
        let json = serde_json::to_string_pretty(self)? + "\n";
        super::files::replace(&path, json.as_bytes(), None)
            .with_context(|| format!("Cannot write {}", path.display()))
    }

    pub fn wiring(&self, machine: &Machine) -> Wiring {
        Wiring { binary: machine.stable_binary().to_string_lossy().into_owned(), steps: self.steps }
    }
}
