//! The tools that an agent reports with a step, and what is kept of them.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use super::prompt;
use crate::base::mask::{masked_start, without_written_text};
use crate::model::anchors::ToolUse;

const MOST_TOOLS: usize = 20;
const MOST_PATHS: usize = 20;
const MOST_NAME_CHARS: usize = 100;
const MOST_PATH_CHARS: usize = 500;

/// They are read only when asked for, since many events lead to no step.
#[derive(Clone, Default)]
pub struct ReportedTools(Option<Arc<LazyLock<Tools, ReadTools>>>);

type ReadTools = Box<dyn FnOnce() -> Tools + Send>;

pub struct Tools {
    /// Those that can write.
    pub used: Vec<ToolUse>,
    /// Whether all are known to write nothing but their paths.
    pub only_edit: bool,
    /// Whether one changes a part of a file that was there.
    pub amends: bool,
    /// The paths that the others have read, and those that commands seem to name.
    pub mentioned: Vec<PathBuf>,
}

impl ReportedTools {
    pub fn new(read: impl FnOnce() -> Tools + Send + 'static) -> Self {
        Self(Some(Arc::new(LazyLock::new(Box::new(read)))))
    }

    /// All the files that they can have written, if that is known.
    pub fn edited(&self) -> Option<Vec<PathBuf>> {
        self.0.as_ref()?.only_edit.then(|| self.targets().map(PathBuf::from).collect())
    }

    pub fn amends(&self) -> bool {
        self.0.as_ref().is_some_and(|tools| tools.amends)
    }

    /// The paths that those which can write were given.
    pub fn targets(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().flat_map(|tools| &tools.used).flat_map(|used| &used.paths).map(Path::new)
    }

    pub fn mentioned(&self) -> impl Iterator<Item = &Path> {
        self.0.iter().flat_map(|tools| &tools.mentioned).map(PathBuf::as_path)
    }

    pub fn has_command(&self) -> bool {
        self.0.iter().flat_map(|tools| &tools.used).any(|used| used.command.is_some())
    }

    /// As they may be stored. `from_root` gives the name of a path that is in the project.
    pub fn keep(
        &self,
        from_root: impl Fn(&str) -> Option<String>,
        is_covered: impl Fn(&str) -> bool,
    ) -> Vec<ToolUse> {
        let is_stored = |typed: &str| from_root(typed).is_some_and(|path| is_covered(&path));
        let keep_path = |path: &String| {
            const LONGEST_REAL_PATH: usize = 4096;
            let inside = (path.len() <= LONGEST_REAL_PATH).then(|| from_root(path)).flatten();
            masked_start(inside.as_ref().unwrap_or(path), MOST_PATH_CHARS)
        };
        let keep = |used: &ToolUse| ToolUse {
            tool: masked_start(&used.tool, MOST_NAME_CHARS),
            command: (used.command.as_ref())
                .map(|command| prompt::keep(&without_written_text(command, is_stored))),
            paths: used.paths.iter().take(MOST_PATHS).map(keep_path).collect(),
        };
        self.0.iter().flat_map(|tools| &tools.used).take(MOST_TOOLS).map(keep).collect()
    }
}

impl fmt::Debug for ReportedTools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ReportedTools")
    }
}
