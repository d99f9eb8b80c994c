//! What a `fp forget` would do.

use anyhow::Result;

use crate::base::environment::now_ms;
use crate::base::problem::problem;
use crate::engine::fs::disk;
use crate::engine::project::Project;
use crate::engine::store::load_overrides;
use crate::engine::worktree::Scanner;
use crate::model::anchors::{Forget, Forgotten, History, forget};
use crate::model::files::{PathFilter, Uncovered};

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
    if matches!(what, Forget::Paths(_)) {
        let scanner = Scanner::new(project)?;
        let mut checker = scanner.checker();
        for path in &forgotten.paths {
            let Some(found) = disk::look(&project.root().join(path))? else { continue };
            if checker.exclusion(path, found.is_dir())? != Some(Uncovered::Safe) {
                forgotten.made_safe.push(path.clone());
            }
        }
    }
    Ok(forgotten)
}
