//! The facts about a computer that decide where things go, as data, so that every system's
//! paths can be tested on any other.

use std::collections::HashMap;
use std::env;
use std::path::PathBuf;

use anyhow::Result;

use crate::base::environment::users_variable;
use crate::base::problem::problem;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Os {
    Linux,
    MacOs,
    Windows,
}

impl Os {
    pub const CURRENT: Self = if cfg!(windows) {
        Self::Windows
    } else if cfg!(target_os = "macos") {
        Self::MacOs
    } else {
        Self::Linux
    };
}

pub struct Machine {
    pub os: Os,
    pub home: PathBuf,
    /// Stands in for the process environment.
    variables: Option<HashMap<String, String>>,
}

impl Machine {
    pub fn current() -> Result<Self> {
        let home = env::home_dir().ok_or_else(|| {
            problem("The home folder is unknown.", "Set the variable HOME and try again.")
        })?;
        Ok(Self { os: Os::CURRENT, home, variables: None })
    }

    #[cfg(test)]
    pub fn imagined(os: Os, home: &str, variables: &[(&str, &str)]) -> Self {
        let variables = variables.iter().map(|&(name, value)| (name.into(), value.into()));
        Self { os, home: home.into(), variables: Some(variables.collect()) }
    }

    /// A variable that is set and not empty.
    pub fn variable(&self, name: &str) -> Option<PathBuf> {
        let value = match &self.variables {
            Some(variables) => variables.get(name).map(PathBuf::from),
            None => users_variable(name).map(PathBuf::from),
        };
        value.filter(|value| !value.as_os_str().is_empty())
    }

    /// The folder that `variable` names, or else `in_home` under the home folder.
    pub fn folder(&self, variable: &str, in_home: &str) -> PathBuf {
        self.variable(variable).unwrap_or_else(|| self.in_home(in_home))
    }

    /// `path`, written with `/`, under the home folder.
    pub fn in_home(&self, path: &str) -> PathBuf {
        path.split('/').fold(self.home.clone(), |folder, name| folder.join(name))
    }

    pub fn xdg_config(&self) -> PathBuf {
        self.folder("XDG_CONFIG_HOME", ".config")
    }

    /// Where desktop programs keep their settings.
    pub fn app_settings(&self) -> PathBuf {
        match self.os {
            Os::Linux => self.xdg_config(),
            Os::MacOs => self.in_home("Library/Application Support"),
            Os::Windows => self.folder("APPDATA", "AppData/Roaming"),
        }
    }

    /// Where fp keeps what belongs to no project.
    pub fn own_folder(&self) -> PathBuf {
        let base = match self.os {
            Os::Windows => self.folder("LOCALAPPDATA", "AppData/Local"),
            _ => self.folder("XDG_STATE_HOME", ".local/state"),
        };
        base.join("flashpoint")
    }

    /// The copy of fp that hooks run. Its path outlives upgrades and package managers.
    pub fn stable_binary(&self) -> PathBuf {
        self.binary_folder().join(if self.os == Os::Windows { "fp.exe" } else { "fp" })
    }

    pub fn binary_folder(&self) -> PathBuf {
        match self.os {
            Os::Windows => self.own_folder().join("bin"),
            _ => self.in_home(".local/bin"),
        }
    }

    pub fn has_program(&self, name: &str) -> bool {
        self.program(name).is_some()
    }

    pub fn program(&self, name: &str) -> Option<PathBuf> {
        which::which_in(name, self.variable("PATH"), &self.home).ok()
    }

    /// `path` as a person would write it.
    pub fn short(&self, path: &std::path::Path) -> String {
        let short = path.strip_prefix(&self.home).map(|rest| PathBuf::from("~").join(rest));
        crate::base::text::inert(&short.as_deref().unwrap_or(path).to_string_lossy()).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_system_has_its_own_places() {
        let windows = Machine::imagined(Os::Windows, "C:/Users/a", &[("LOCALAPPDATA", "D:/Local")]);
        assert_eq!(windows.stable_binary(), PathBuf::from("D:/Local/flashpoint/bin/fp.exe"));
        assert_eq!(windows.app_settings(), PathBuf::from("C:/Users/a/AppData/Roaming"));
        let mac = Machine::imagined(Os::MacOs, "/Users/a", &[("XDG_CONFIG_HOME", "")]);
        assert_eq!(mac.stable_binary(), PathBuf::from("/Users/a/.local/bin/fp"));
        assert_eq!(mac.app_settings(), PathBuf::from("/Users/a/Library/Application Support"));
        assert_eq!(mac.xdg_config(), PathBuf::from("/Users/a/.config"));
    }
}
