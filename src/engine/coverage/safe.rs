//! The `.fp/safe` files that have a say in a project, and the store's copies of them, which stay
//! in force when `git clean` removes one.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Mutex;

use anyhow::Result;

use super::patterns;
use crate::engine::project::Project;
use crate::engine::store::StoreDir;

const COPIES: &str = "safe";
/// Stands for the main work tree of a linked one. No folder in a project has this path.
const MAIN_WORK_TREE: &str = "/";

/// By the folder that holds the `.fp`.
type Texts = BTreeMap<String, String>;

pub struct SafeFiles {
    copies: Texts,
    /// The files that have been read since the copies were.
    found: Mutex<Texts>,
}

fn copies_in(root: &Path) -> Texts {
    StoreDir::find(root).and_then(|store| store.side_file(COPIES).load()).unwrap_or_default()
}

impl SafeFiles {
    pub fn of(project: &Project) -> Self {
        Self { copies: copies_in(project.root()), found: Mutex::default() }
    }

    /// The rules for the whole project: the main work tree's, and then its own.
    pub fn outermost(&self, project: &Project) -> Result<String> {
        let text = |root| self.read(if root == project.root() { "" } else { MAIN_WORK_TREE }, root);
        project.setting_roots().map(text).collect()
    }

    /// The rules of `folder`, which is at `place`.
    pub fn read(&self, folder: &str, place: &Path) -> Result<String> {
        let its_own_copy = || (!folder.is_empty()).then(|| copies_in(place).remove(""))?;
        let Some(text) = patterns::read_own(&place.join(".fp").join("safe"))?.or_else(its_own_copy)
        else {
            return Ok(self.copy(folder));
        };
        self.found.lock().unwrap().insert(folder.to_owned(), text.clone());
        Ok(text)
    }

    pub fn copy(&self, folder: &str) -> String {
        self.copies.get(folder).cloned().unwrap_or_default()
    }

    /// Brings the copies up to date with what has been read. Needs the lock.
    pub fn keep(&self, root: &Path, store: &StoreDir) -> Result<()> {
        let mut copies = self.copies.clone();
        copies.retain(|folder, _| root.join(folder).exists());
        copies.extend(self.found.lock().unwrap().clone());
        if copies == self.copies { Ok(()) } else { store.side_file(COPIES).save_durably(&copies) }
    }
}

impl Project {
    /// The patterns of each `.fp/safe` that is gone, which are in force all the same.
    pub fn kept_safe_rules(&self) -> Vec<String> {
        let mut rules = Vec::new();
        for (folder, text) in copies_in(self.root()) {
            let (place, origin) = match folder.as_str() {
                "" => (self.root().to_owned(), String::new()),
                MAIN_WORK_TREE => {
                    let main = self.setting_roots().next().unwrap_or(self.root());
                    (main.to_owned(), " (in the main work tree)".to_owned())
                }
                nested => (self.root().join(nested), format!(" (in {nested})")),
            };
            if !place.join(".fp").join("safe").exists() {
                rules.extend(patterns::rules(&text).map(|rule| format!("{rule}{origin}")));
            }
        }
        rules
    }
}
