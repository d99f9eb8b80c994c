//! Keeping files their user's when root writes them.

use std::fs::Metadata;
#[cfg(unix)]
use std::os::unix::fs::MetadataExt as _;
use std::path::Path;

/// Gives `path` the owner of `model` where that is allowed, so that a restore by root does not
/// take files away from their user. Says whether it did.
pub fn copy_owner(path: &Path, model: &Metadata) -> bool {
    #[cfg(unix)]
    return (model.uid(), model.gid()) != *OWN_IDS
        && std::os::unix::fs::lchown(path, Some(model.uid()), Some(model.gid())).is_ok();
    #[cfg(not(unix))]
    return (path, model, false).2;
}

/// After a write by root, as with `sudo` or in a container, gives all of fp's own files at `path` to
/// the first of `models` that another user owns. That user could otherwise not use them.
#[cfg(unix)]
pub fn hand_back(path: &Path, models: [&Path; 2]) {
    fn give(path: &Path, owner: &Metadata) {
        let Ok(found) = path.symlink_metadata() else { return };
        // A file with a second name may be anyone's.
        if found.uid() == 0 && (found.is_dir() || found.nlink() == 1) {
            copy_owner(path, owner);
        }
        let entries = found.is_dir().then(|| std::fs::read_dir(path).ok()).flatten();
        entries.into_iter().flatten().flatten().for_each(|entry| give(&entry.path(), owner));
    }
    let models = models.into_iter().filter(|_| OWN_IDS.0 == 0);
    if let Some(owner) =
        models.filter_map(|model| model.metadata().ok()).find(|model| model.uid() != 0)
    {
        give(path, &owner);
    }
}

#[cfg(not(unix))]
pub fn hand_back(_: &Path, _: [&Path; 2]) {}

#[cfg(unix)]
static OWN_IDS: std::sync::LazyLock<(u32, u32)> = std::sync::LazyLock::new(|| {
    (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw())
});
