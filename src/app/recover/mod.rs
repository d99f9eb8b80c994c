//! Getting back what is gone: a project from its spare, and files from their rescue copies.

mod choice;
mod discard;
mod files;
mod git_advice;
mod listing;
mod losses;
mod project;
mod rebuild;
pub mod vanished;

use std::path::{Path, PathBuf};

use anyhow::Result;

pub use self::discard::DiscardRequest;
pub use self::files::FilesRequest;
pub use self::listing::{
    DestroyedFile, Recoverable, VanishedProject, VersionReport, destroyed_files, versions,
};
pub use self::losses::{Losses, command_for};
pub use self::project::ProjectRequest;
pub(super) use self::rebuild::finish_rebuild;
use crate::base::problem::problem;
use crate::engine::rescue::Vault;
use crate::engine::spare::{DataFolder, Spare};
use crate::engine::{Project, real_path};
use crate::model::rescue::Worth;

/// The spares of the vanished projects that were at this real path, the newest first.
pub fn spares_at(root: &Path) -> Result<Vec<Spare>> {
    let mut spares = DataFolder::of_user()?.recoverable()?;
    let was_at =
        |spare: &Spare| spare.record.rebuilding.as_ref().is_some_and(|it| it.former_root == root);
    spares.retain(|spare| spare.root() == root || was_at(spare));
    spares.sort_by_cached_key(|spare| {
        let last = spare.last_seen().ok().and_then(|seen| seen.at);
        std::cmp::Reverse((
            spare.record.rebuilding.is_some(),
            last.map(|(_, anchor)| anchor.unix_ms),
        ))
    });
    Ok(spares)
}

/// Whether a project with its root exactly there has any.
pub fn has_destroyed_files(root: &Path) -> bool {
    let destroyed = |project: Project| {
        let spare = Spare::of(&project).ok()?.filter(|spare| spare.record.rebuilding.is_none())?;
        Some(destroyed_files(&project, &Vault::beside(&spare.folder()).index().ok()?, Worth::Other))
    };
    Project::at(root).ok().and_then(destroyed).is_some_and(|files| !files.is_empty())
}

/// A typed path made absolute. Its last part stays a name, even if that is a link.
pub fn as_named(typed: &Path) -> Result<PathBuf> {
    Ok(match typed.parent().zip(typed.file_name()) {
        Some((folder, name)) => real_path(&Path::new(".").join(folder))?.join(name),
        None => real_path(typed)?,
    })
}

/// The living project that a typed path is in, or was.
pub fn project_with(typed: &Path) -> Result<Project> {
    let place = as_named(typed)?;
    let is_folder = |above: &&Path| above.symlink_metadata().is_ok_and(|found| found.is_dir());
    let folder = place.ancestors().find(is_folder).unwrap_or(&place);
    let has_any =
        |project: &Project| project.has_store() || matches!(Spare::of(project), Ok(Some(_)));
    let found = Project::discover(folder).ok().filter(has_any);
    // Commands that it prints are for the folder in which the person stands.
    let here = Project::discover(Path::new(".")).ok();
    match (found, here) {
        (Some(found), Some(here)) if here.root() == found.root() => Ok(here),
        (None, Some(here)) if has_any(&here) && place.starts_with(here.root()) => Ok(here),
        (Some(found), _) => Ok(found),
        (None, _) => Err(problem(
            format!("fp has nothing of {}", place.display()),
            vanished::advice(&place)
                .unwrap_or("`fp recover` lists what can be had back.".to_owned()),
        )),
    }
}
