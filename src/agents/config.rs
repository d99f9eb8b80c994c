//! How an agent describes the settings that wire fp into it. `crate::setup` does the editing.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::machine::Os;
use super::protocol::HookPhase;

/// Long enough for the first anchor of most projects; an ordinary hook takes milliseconds.
pub const TIMEOUT_SECONDS: u32 = 30;

/// What the user chose, as far as it shapes a hook entry.
pub struct Wiring {
    /// The absolute path of the stable copy.
    pub binary: String,
    pub steps: bool,
}

pub enum HookConfig {
    Json(JsonHooks),
    /// A file that is wholly fp's.
    Plugin {
        path: PathBuf,
        source: String,
    },
}

impl HookConfig {
    pub fn path(&self) -> &PathBuf {
        match self {
            Self::Json(hooks) => &hooks.path,
            Self::Plugin { path, .. } => path,
        }
    }

    pub fn move_to(&mut self, place: &Path) {
        let (Self::Json(JsonHooks { path, .. }) | Self::Plugin { path, .. }) = self;
        *path = place.to_owned();
    }
}

/// A JSON file in which `section` maps event names to lists of entries.
pub struct JsonHooks {
    pub path: PathBuf,
    pub section: &'static str,
    /// Whether the file needs `"version": 1`.
    pub versioned: bool,
    pub syntax: Syntax,
    /// Whether the agent also loads every other JSON file beside this one.
    pub loads_siblings: bool,
    pub entries: Vec<(&'static str, Value)>,
}

/// What the agent can read. fp itself keeps whatever a file has.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    Strict,
    /// Strict, but for a byte order mark.
    Bom,
    /// Strict, but for comments.
    Comments,
    CommentsAndBom,
    /// Not known, so nothing is held against the file.
    Unknown,
}

impl JsonHooks {
    /// One `entry` for each of `events`, less the steps if the user wants none.
    pub fn new(
        path: PathBuf,
        wiring: &Wiring,
        events: &[(&'static str, HookPhase)],
        entry: impl Fn(&str, HookPhase) -> Value,
    ) -> Self {
        let events = events.iter().filter(|(_, phase)| wiring.steps || *phase != HookPhase::Step);
        Self {
            path,
            section: "hooks",
            versioned: false,
            syntax: Syntax::Unknown,
            loads_siblings: false,
            entries: events.map(|&(event, phase)| (event, entry(event, phase))).collect(),
        }
    }
}

/// The usual hooks of an agent that follows Claude Code. They have no `args`, which those that
/// import the file would drop.
pub fn grouped_hooks(
    path: PathBuf,
    slug: &str,
    events: &[(&'static str, HookPhase)],
    timeout: u32,
    os: Os,
    wiring: &Wiring,
) -> JsonHooks {
    JsonHooks::new(path, wiring, events, |_, phase| {
        let command = wiring.command(Shell::any(os), slug, phase);
        group(json!({ "type": "command", "command": command, "timeout": timeout }))
    })
}

/// An entry in the nested shape that Claude Code began.
pub fn group(handler: Value) -> Value {
    json!({ "hooks": [handler] })
}

pub enum McpConfig {
    /// `server` goes under the key `fp` of `section`.
    Json { path: PathBuf, section: &'static str, server: Value },
    /// A table `[mcp_servers.fp]`.
    Toml { path: PathBuf },
}

impl McpConfig {
    /// The commonest shape.
    pub fn standard(path: PathBuf, binary: &str) -> Self {
        let server = json!({ "command": binary, "args": ["mcp"] });
        Self::Json { path, section: "mcpServers", server }
    }

    pub fn path(&self) -> &PathBuf {
        let (Self::Json { path, .. } | Self::Toml { path }) = self;
        path
    }

    pub fn move_to(&mut self, place: &Path) {
        let (Self::Json { path, .. } | Self::Toml { path }) = self;
        *path = place.to_owned();
    }
}

#[derive(Clone, Copy)]
pub enum Shell {
    Posix,
    PowerShell,
    Cmd,
    /// Any of the three, on Windows.
    Unknown,
}

impl Shell {
    /// The shell through which most agents run their hooks.
    pub fn usual(os: Os) -> Self {
        if os == Os::Windows { Self::PowerShell } else { Self::Posix }
    }

    /// For an entry that several agents run, or one whose shell depends on the machine.
    pub fn any(os: Os) -> Self {
        if os == Os::Windows { Self::Unknown } else { Self::Posix }
    }

    /// `program` as the first word of a command line.
    fn invoke(self, program: &str) -> String {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "/:._-".contains(c);
        // Every Windows shell takes this form, which helps where an agent may pick another one.
        let slashed = program.replace('\\', "/");
        match self {
            Self::Posix => shlex::try_quote(program).expect("a path has no NUL").into_owned(),
            Self::PowerShell if slashed.chars().all(is_plain) => slashed,
            Self::PowerShell => {
                // PowerShell takes curly single quotes for straight ones.
                let doubled = |c| if "'‘’‚‛".contains(c) { vec![c, c] } else { vec![c] };
                format!("& '{}'", program.chars().flat_map(doubled).collect::<String>())
            }
            Self::Cmd if slashed.chars().all(is_plain) => program.to_owned(),
            Self::Cmd => format!("\"{program}\""),
            // PowerShell takes a word that starts with a quote for text, so they open inside the path.
            Self::Unknown => {
                let quote = |c: char| match c {
                    _ if is_plain(c) => "",
                    '$' | '`' | '“' | '”' | '„' => "'",
                    _ => "\"",
                };
                let chars: Vec<_> = slashed.chars().collect();
                let runs = chars.chunk_by(|a, b| quote(*a) == quote(*b));
                runs.map(|run| format!("{0}{1}{0}", quote(run[0]), String::from_iter(run)))
                    .collect()
            }
        }
    }
}

impl Wiring {
    /// The command line of one hook. Codex asks for approval again whenever it changes.
    pub fn command(&self, shell: Shell, slug: &str, phase: HookPhase) -> String {
        format!("{} hook --speedster {slug} --phase {}", shell.invoke(&self.binary), phase.as_str())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_one_word_in_every_shell() {
        assert_eq!(Shell::Posix.invoke("/home/a/fp"), "/home/a/fp");
        assert_eq!(Shell::Posix.invoke("/home/a $b/fp"), "'/home/a $b/fp'");
        assert_eq!(Shell::PowerShell.invoke(r"C:\Users\a\fp.exe"), "C:/Users/a/fp.exe");
        assert_eq!(Shell::PowerShell.invoke(r"C:\d'a $b\fp.exe"), r"& 'C:\d''a $b\fp.exe'");
        assert_eq!(Shell::Cmd.invoke(r"C:\a\fp.exe"), r"C:\a\fp.exe");
        assert_eq!(Shell::Cmd.invoke(r"C:\a b\fp.exe"), r#""C:\a b\fp.exe""#);
        assert_eq!(Shell::Unknown.invoke(r"C:\a\fp.exe"), "C:/a/fp.exe");
        assert_eq!(Shell::Unknown.invoke(r"C:\d'a $b\fp.exe"), r#"C:/d"'"a" "'$'b/fp.exe"#);
    }
}
