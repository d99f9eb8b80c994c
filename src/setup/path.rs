//! Putting the stable copy's folder on `PATH`.

use std::env;
use std::path::PathBuf;

use anyhow::Result;

use super::files::Files;
use super::marked_block;
use crate::agents::machine::{Machine, Os};

const POSIX_LINE: &str = r#"case ":$PATH:" in *":$HOME/.local/bin:"*) ;; *) export PATH="$HOME/.local/bin:$PATH" ;; esac"#;
const FISH_LINE: &str =
    r#"contains -- "$HOME/.local/bin" $PATH; or set -gx PATH "$HOME/.local/bin" $PATH"#;

/// The file that `shell` reads when a terminal opens.
fn startup_file(machine: &Machine, shell: &str) -> PathBuf {
    match shell {
        "zsh" => machine.variable("ZDOTDIR").unwrap_or_else(|| machine.home.clone()).join(".zshrc"),
        "fish" => machine.xdg_config().join("fish").join("config.fish"),
        // Terminals there start login shells, which read only the first of these that exists.
        "bash" if machine.os == Os::MacOs => {
            let files = [".bash_profile", ".bash_login", ".profile"].map(|f| machine.in_home(f));
            files.iter().find(|file| file.exists()).unwrap_or(&files[0]).clone()
        }
        "bash" => machine.in_home(".bashrc"),
        _ => machine.in_home(".profile"),
    }
}

fn users_shell(machine: &Machine) -> String {
    let usual = if machine.os == Os::MacOs { "zsh" } else { "bash" };
    let shell = machine.variable("SHELL").unwrap_or_else(|| usual.into());
    shell.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// The file that setup edits. On Windows there is none.
pub fn file(machine: &Machine) -> Option<PathBuf> {
    (machine.os != Os::Windows).then(|| startup_file(machine, &users_shell(machine)))
}

/// Where fp's block may be, whichever shell the user has today.
pub fn startup_files(machine: &Machine) -> [PathBuf; 4] {
    ["bash", "zsh", "fish", "sh"].map(|shell| startup_file(machine, shell))
}

/// Whether this very process has the folder on its `PATH`.
pub fn is_active(machine: &Machine) -> bool {
    let path = machine.variable("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| folder == machine.binary_folder())
}

/// Whether a new terminal will.
pub fn is_arranged(machine: &Machine) -> bool {
    match file(machine) {
        Some(file) => marked_block::is_in(&file),
        None => registry::read().is_ok_and(|path| without(&path, machine) != path),
    }
}

/// Tells whether anything had to change.
pub fn add(machine: &Machine, files: &mut Files) -> Result<bool> {
    if is_active(machine) || is_arranged(machine) {
        return Ok(false);
    }
    let line = if users_shell(machine) == "fish" { FISH_LINE } else { POSIX_LINE };
    match file(machine) {
        // A shell takes a carriage return for part of a word.
        Some(file) => marked_block::put(&file, &[line], "\n", files),
        None => registry::write(&with(&registry::read()?, machine)).map(|()| true),
    }
}

pub fn remove_from_registry(machine: &Machine) -> Result<bool> {
    registry::write(&without(&registry::read()?, machine)).map(|()| true)
}

fn with(path: &str, machine: &Machine) -> String {
    let separator = if path.is_empty() { "" } else { ";" };
    format!("{path}{separator}{}", machine.binary_folder().display())
}

fn without(path: &str, machine: &Machine) -> String {
    let plain = |folder: &str| folder.replace('\\', "/").trim_end_matches('/').to_lowercase();
    let own = plain(&machine.binary_folder().to_string_lossy());
    path.split(';').filter(|folder| plain(folder) != own).collect::<Vec<_>>().join(";")
}

/// The user's `Path`, with its `%VARIABLES%` unexpanded. `setx` would expand and cut it.
#[cfg(windows)]
mod registry {
    use std::io;

    use anyhow::Result;
    use winreg::RegKey;
    use winreg::enums::{HKEY_CURRENT_USER, REG_EXPAND_SZ};
    use winreg::types::ToRegValue as _;

    #[link(name = "user32")]
    unsafe extern "system" {
        fn SendMessageTimeoutW(
            window: isize,
            message: u32,
            unused: usize,
            area: *const u16,
            flags: u32,
            timeout_ms: u32,
            result: *mut usize,
        ) -> isize;
    }

    fn environment() -> io::Result<RegKey> {
        Ok(RegKey::predef(HKEY_CURRENT_USER).create_subkey("Environment")?.0)
    }

    pub fn read() -> Result<String> {
        match environment()?.get_value("Path") {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
            result => Ok(result?),
        }
    }

    pub fn write(path: &str) -> Result<()> {
        const EVERY_WINDOW: isize = 0xffff;
        const SETTING_CHANGED: u32 = 0x1a;
        const SKIP_HUNG: u32 = 2;
        let mut value = path.to_reg_value();
        value.vtype = REG_EXPAND_SZ;
        environment()?.set_raw_value("Path", &value)?;
        // Without this, new terminals get the old value until the user signs in again.
        let area: Vec<u16> = "Environment\0".encode_utf16().collect();
        // SAFETY: `area` ends in NUL and outlives the call.
        unsafe {
            SendMessageTimeoutW(
                EVERY_WINDOW,
                SETTING_CHANGED,
                0,
                area.as_ptr(),
                SKIP_HUNG,
                2000,
                &mut 0,
            );
        }
        Ok(())
    }
}

#[cfg(not(windows))]
mod registry {
    use anyhow::{Result, bail};

    pub fn read() -> Result<String> {
        bail!("only Windows has a registry")
    }

    pub fn write(_path: &str) -> Result<()> {
        read().map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shell_gets_its_own_file() {
        let of = |os, variables| file(&Machine::imagined(os, "/nowhere", variables));
        assert_eq!(of(Os::MacOs, &[]), Some("/nowhere/.zshrc".into()));
        assert_eq!(of(Os::MacOs, &[("SHELL", "/bin/bash")]), Some("/nowhere/.bash_profile".into()));
        assert_eq!(of(Os::Linux, &[("SHELL", "/bin/bash")]), Some("/nowhere/.bashrc".into()));
        assert_eq!(of(Os::Linux, &[("SHELL", "zsh"), ("ZDOTDIR", "/z")]), Some("/z/.zshrc".into()));
        assert_eq!(of(Os::Windows, &[("SHELL", "bash")]), None);
    }

    #[test]
    fn the_windows_path_keeps_its_other_entries() {
        let machine = Machine::imagined(Os::Windows, "C:/a", &[("LOCALAPPDATA", "C:/L")]);
        for path in ["", r"%USERPROFILE%\bin;D:\x", r"D:\x;"] {
            assert!(with(path, &machine).ends_with("bin"));
            assert_eq!(without(&with(path, &machine), &machine), path);
        }
        assert_eq!(without(r"D:\x;c:\l\FLASHPOINT\bin\;E:\y", &machine), r"D:\x;E:\y");
    }
}
