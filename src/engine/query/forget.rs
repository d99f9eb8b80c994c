//! What a `fp forget` would do.

use anyhow::Result;

use crate::base::environment::now_ms;
use crate::base::problem::problem;
use crate::engine::fs::disk;
use crate::engine::project::Project;
use crate::engine::rescue::Vault;
use crate::engine::store::load_overrides;
use crate::engine::worktree::{Scanner, safe_lists};
use crate::model::anchors::{Forget, Forgotten, History, forget};
use crate::model::files::path::is_within;
use crate::model::files::{PathFilter, Uncovered};
use crate::model::rescue::Version;

pub fn preview_forget(project: &Project, history: &History, what: &Forget) -> Result<Forgotten> {
    let overrides = project.store()?.map(|dir| load_overrides(&dir, history)).transpose()?;
    let mut forgotten =
        forget::plan(history, overrides.unwrap_or_default().borrowed, what, now_ms())?;
    // To forget a path is no reason to lose one's own file.
    if let Some((id, path)) = forgotten.way_back {
        return Err(problem(
            format!("Your own {path} is only in the store, since a restore has borrowed it."),
            format!(
                "Get it back first: fp timetravel {id} {}",
                project.as_arguments(&PathFilter::new([path]))
            ),
        ));
    }
    // Trouble with the rescue copies must not keep a secret in the store, and is reported later.
    let index = Vault::of(project).ok().flatten().and_then(|vault| vault.index().ok());
    forgotten.rescued = index.unwrap_or_default().forget(|_, it| is_forgotten(what, it));
    if let Forget::Paths(filter) = what {
        let scanner = Scanner::new(project)?;
        let mut checker = scanner.checker();
        for path in &forgotten.paths {
            let Some(found) = disk::look(&project.root().join(path))? else { continue };
            if checker.exclusion(path, found.is_dir())? != Some(Uncovered::Safe) {
                forgotten.made_safe.push(path.clone());
            }
        }
        // The built-in safe zone gets rescue copies, so only a line of the user's own keeps them away.
        let lists = safe_lists(&scanner)?;
        for path in forgotten.rescued.iter().filter(|path| !lists.names(path, false)) {
            let named = filter.named().find(|named| is_within(path, named)).unwrap_or(path);
            if disk::look(&project.root().join(path))?.is_some()
                && !forgotten.made_safe.contains(named)
            {
                forgotten.made_safe.push(named.clone());
            }
        }
    }
    Ok(forgotten)
}

/// Whether a rescue copy goes. Those of the files as they are have no age.
pub fn is_forgotten(what: &Forget, version: &Version) -> bool {
    match what {
        Forget::All => true,
        Forget::Paths(filter) => version.files.iter().any(|file| filter.matches(&file.path)),
        Forget::Before(time) => version.end.as_ref().is_some_and(|end| end.moment.unix_ms < *time),
        Forget::Anchors(_) | Forget::OffPath => false,
    }
}
