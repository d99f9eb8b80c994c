//! The user's git configuration.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use gix::config::Source;
use gix::config::file::{Metadata, includes, init};
use gix::config::path::interpolate;

use super::files::{if_there, look_for, read_if_there};
use super::repo::GitRepo;
use crate::base::environment::users_variable;

/// What git's configuration says about ignoring.
pub struct IgnoreConfig {
    pub global_excludes: Option<PathBuf>,
    pub ignore_case: bool,
}

impl IgnoreConfig {
    pub fn read_global_excludes(&self, root: &Path) -> Result<Vec<u8>> {
        let named = self.global_excludes.as_ref().filter(|path| !path.as_os_str().is_empty());
        match named.map(|path| root.join(path)) {
            Some(path) if look_for(&path)?.is_some() => read_if_there(&path),
            _ => Ok(Vec::new()),
        }
    }
}

/// `None` if the file is not there or does not parse.
pub fn read_config(
    source: Source,
    path: &Path,
    options: init::Options<'_>,
) -> Result<Option<gix::config::File>> {
    use init::from_paths::Error;
    if look_for(path)?.is_none() {
        return Ok(None);
    }
    match gix::config::File::from_paths_metadata([Metadata::from(source).at(path)], options) {
        Err(Error::Io { source, path }) => if_there(&path, Err(source)),
        Err(Error::Init(init::Error::Includes(error))) => match error {
            includes::Error::Io { source, path } => if_there(&path, Err(source)),
            includes::Error::CopyBuffer(error) => {
                Err(error).context(format!("Cannot read a file that {} includes", path.display()))
            }
            _ => Ok(None),
        },
        Ok(Some(file)) => look_for_includes(&file, options).map(|()| Some(file)),
        _ => Ok(None),
    }
}

/// gix takes an included file that it fails to look at for a missing one.
fn look_for_includes(file: &gix::config::File, options: init::Options<'_>) -> Result<()> {
    let sections =
        ["include", "includeIf"].into_iter().filter_map(|name| file.sections_by_name(name));
    for section in sections.flatten() {
        let folder = section.meta().path.as_deref().and_then(Path::parent).unwrap_or(Path::new(""));
        for value in section.values("path") {
            if let Ok(path) =
                gix::config::Path::from(value).interpolate(options.includes.interpolate)
            {
                look_for(&folder.join(path))?;
            }
        }
    }
    Ok(())
}

/// The user's git configuration, with `repo`'s on top.
pub fn users_config(repo: Option<&GitRepo>) -> Result<gix::config::File> {
    let home = dirs::home_dir();
    let paths = interpolate::Context { home_dir: home.as_deref(), ..Default::default() };
    let git_dir = repo.map(|repo| repo.git_dir.as_path());
    let includes = includes::Options::follow(
        paths,
        includes::conditional::Context { git_dir, branch_name: None },
    );
    let includes = includes::Options { err_on_missing_config_path: false, ..includes };
    let options = init::Options { includes, lossy: true, ignore_io_errors: false };

    let users = [Source::System, Source::Git, Source::User]
        .map(|source| Some((source, source.storage_location(&mut users_variable)?)));
    let local = repo.map(|repo| (Source::Local, repo.common_dir.join("config")));
    let mut config = gix::config::File::default();
    for (source, path) in users.into_iter().chain([local]).flatten() {
        if let Some(file) = read_config(source, &path, options)? {
            config.append(file).ok();
        }
    }
    Ok(config)
}

pub fn ignore_config(repo: Option<&GitRepo>) -> Result<IgnoreConfig> {
    let config = users_config(repo)?;
    let home = dirs::home_dir();
    let paths = interpolate::Context { home_dir: home.as_deref(), ..Default::default() };
    let global_excludes = match config.path("core.excludesFile") {
        Some(path) => path.interpolate(paths).ok(),
        None => gix::path::env::xdg_config("ignore", &mut users_variable),
    };
    let ignore_case = config.boolean("core.ignoreCase").ok().flatten().unwrap_or(false);
    Ok(IgnoreConfig { global_excludes, ignore_case })
}

/// The file that the user's git reads as its global excludes.
pub fn global_excludes_file() -> Option<PathBuf> {
    ignore_config(None).ok()?.global_excludes
}
