//! Which version of an agent is installed, and which ones fp speaks with.

use std::fmt;
use std::path::Path;
use std::time::Duration;

use super::installed;
use crate::base::environment::users_command;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Version(pub u64, pub u64, pub u64);

pub struct Versions {
    pub program: &'static str,
    /// The first whose hooks are known to seal a turn as fp wires them.
    pub oldest: Version,
    /// A later one may have changed them.
    pub newest_major: u64,
}

impl Version {
    /// The first one in `text`.
    fn find(text: &str) -> Option<Self> {
        text.split(|c: char| !c.is_ascii_digit() && c != '.').find_map(|word| {
            let mut numbers = word.split('.').map(|number| number.parse().ok());
            Some(Self(numbers.next()??, numbers.next()??, numbers.next()??))
        })
    }

    pub fn of(program: &Path) -> Option<Self> {
        const PATIENCE: Duration = Duration::from_secs(5);
        // Those from npm take up to seconds to start.
        let real = dunce::canonicalize(program).ok()?;
        let is_installed = |folder: &&Path| folder.iter().any(|name| name == "node_modules");
        let mut manifests =
            real.ancestors().take_while(is_installed).map(|it| it.join("package.json"));
        let packaged =
            manifests.find_map(|it| Self::find(installed::read_settings(&it)["version"].as_str()?));
        packaged.or_else(|| {
            Self::find(
                &installed::output_of(users_command(program).arg("--version"), PATIENCE).ok()?,
            )
        })
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}.{}", self.0, self.1, self.2)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_found_however_it_is_announced() {
        for text in
            ["2.1.35 (Claude Code)", "opencode2 v2.1.35\r\n", "Copilot CLI 2.1.35.", "2.1.35-rc.1"]
        {
            assert_eq!(Version::find(text), Some(Version(2, 1, 35)), "{text}");
        }
        assert_eq!(Version::find("local build 7.1"), None);
        assert!(Version(0, 9, 0) < Version(0, 10, 0));
    }
}
