//! jj-lib's git backend, which writes the commits.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};
use std::{fs, io};

use anyhow::{Context as _, Result, ensure};
use gix::objs::{Kind, WriteTo as _};
use jj_lib::backend::{
    self, BackendError, ChangeId, CommitId, MillisSinceEpoch, Signature, Timestamp, TreeId,
};
use jj_lib::config::StackedConfig;
use jj_lib::git_backend::{
    CHANGE_ID_COMMIT_HEADER, GitBackend, GitBackendLoadError, extract_change_id_from_commit,
};
use jj_lib::merge::Merge;
use jj_lib::object_id::ObjectId as _;
use jj_lib::settings::UserSettings;
use jj_lib::signing::Signer;
use jj_lib::stacked_table::TableStore;
use jj_lib::store::Store;
use jj_lib::tree_merge::MergeOptions;
use jj_lib::workspace::Workspace;
use pollster::FutureExt as _;

use crate::base::fail_point;
use crate::engine::fs::{disk, write};
use crate::engine::store::dir::StoreDir;
use crate::model::anchors::{Anchor, AnchorId, trailers};
use crate::model::files::Hash;
use crate::model::{Put, Unreadable};

/// Tells fp's commits from any that a stray jj command derived from them.
const COMMITTER: &str = "flashpoint";

const EMAIL: &str = "fp@localhost";

const KEEP_REFS: &str = "refs/jj/keep";

const GIT_CONFIG: &str =
    "[core]\n\trepositoryformatversion = 0\n\tbare = true\n\tlogallrefupdates = false\n";

/// Built in, so that no user's jj configuration applies.
fn settings() -> Result<UserSettings> {
    Ok(UserSettings::from_config(StackedConfig::with_defaults())?)
}

pub fn root_commit() -> CommitId {
    CommitId::from_bytes(&[0; 20])
}

pub fn commit_id(hash: Hash) -> CommitId {
    CommitId::from_bytes(&hash.0)
}

/// Makes an empty repository in `folder/.jj` whose working copy tracks no path.
pub fn create_repo(folder: &Path) -> Result<()> {
    let (mut workspace, repo) =
        Workspace::init_internal_git(&settings()?, folder, Hash::KIND).block_on()?;
    let mut working_copy = workspace.start_working_copy_mutation().block_on()?;
    working_copy.locked_wc().set_sparse_patterns(vec![]).block_on()?;
    Ok(working_copy.finish(repo.op_id().clone()).block_on()?)
}

/// jj-lib's git backend. Opening it is left until something has to be written.
#[derive(Clone)]
pub struct Backend {
    store: Arc<Store>,
}

impl Backend {
    pub fn open(dir: &StoreDir) -> Result<Self> {
        // gix lists every time zone before it writes its first ref. Another core can do that now.
        rayon::spawn(|| _ = gix::date::Time::now_local_or_utc());
        let settings = settings()?;
        let backend = GitBackend::load(&settings, &dir.repo().join("store"))
            .context("Cannot open the store")?;
        let store = Store::new(Box::new(backend), Signer::new(None, vec![]), merge_options()?);
        Ok(Self { store })
    }

    /// Whether `error` is about a file that [`Self::reset`] replaces, and the disk has room for that.
    pub fn needs_reset(error: &anyhow::Error) -> bool {
        let opening = error.downcast_ref::<Box<GitBackendLoadError>>().map(Box::as_ref);
        // jj-lib reports its table of metadata, and the ref that keeps a commit, as `Other`.
        let is_about_them = matches!(opening, Some(GitBackendLoadError::OpenRepository(_)))
            || matches!(error.downcast_ref(), Some(BackendError::Other(_)));
        let mut causes =
            error.chain().filter_map(|cause| Some(cause.downcast_ref::<io::Error>()?.kind()));
        is_about_them
            && !causes.any(|kind| matches!(kind, ErrorKind::StorageFull | ErrorKind::QuotaExceeded))
    }

    /// Clears what a crash or damage can leave in the backend's way. jj refills its table of extra
    /// metadata from the commits, whose headers carry the same change ids.
    pub fn reset(dir: &StoreDir) -> Result<()> {
        let (store, git) = (dir.repo().join("store"), dir.git_dir());
        write::discard(&store.join("extra"))?;
        fs::create_dir_all(store.join("extra").join("heads"))?;
        fs::create_dir_all(git.join("refs"))?;
        write::discard(&git.join("packed-refs.lock"))?;
        write::replace(&git.join("config"), GIT_CONFIG.as_bytes(), true)?;
        for entry in fs::read_dir(git.join(KEEP_REFS)).into_iter().flatten().flatten() {
            if entry.path().extension().is_some()
                || entry.metadata().is_ok_and(|file| file.len() == 0)
            {
                write::discard(&entry.path())?;
            }
        }
        Ok(())
    }

    pub fn write_commit(&self, anchor: &Anchor, parent: Option<Hash>) -> Result<Hash> {
        let timestamp = Timestamp { timestamp: MillisSinceEpoch(anchor.unix_ms), tz_offset: 0 };
        let signature =
            |name: &str| Signature { name: signable(name), email: EMAIL.to_owned(), timestamp };
        let commit = backend::Commit {
            parents: vec![parent.map_or_else(root_commit, commit_id)],
            predecessors: vec![],
            root_tree: Merge::resolved(TreeId::from_bytes(&anchor.tree.0)),
            conflict_labels: Merge::resolved(String::new()),
            change_id: ChangeId::from_bytes(&anchor.id.0),
            description: trailers::describe(anchor),
            author: signature(&anchor.label.speedster),
            committer: signature(COMMITTER),
            secure_sig: None,
        };
        Ok(Hash::from_bytes(self.store.write_commit(commit, None).block_on()?.id().as_bytes()))
    }

    /// Guards a commit of [`put_commit`] from git's own pruning, as the backend does with its own.
    pub fn keep(dir: &StoreDir, commit: Hash) -> Result<()> {
        let folder = dir.git_dir().join(KEEP_REFS);
        let write = || fs::write(folder.join(commit.to_string()), format!("{commit}\n"));
        let written = write().or_else(|_| fs::create_dir_all(&folder).and_then(|()| write()));
        written.context("Cannot write to the store")
    }

    /// The commits that jj guards from git's own pruning: every head, and all that were written
    /// since the last upkeep.
    pub fn kept_commits(dir: &StoreDir) -> Result<Vec<Hash>> {
        let names = disk::names_in(&dir.git_dir().join(KEEP_REFS)).context(Unreadable)?;
        Ok(names.iter().filter_map(|name| Hash::from_hex(name)).collect())
    }

    /// Gives each of `heads` a ref, and returns the files of the others, which can go at any time.
    pub fn keep_only(dir: &StoreDir, heads: &[Hash]) -> Result<Vec<PathBuf>> {
        let folder = dir.git_dir().join(KEEP_REFS);
        let mut others: HashSet<_> = disk::names_in(&folder)?.into_iter().collect();
        for head in heads.iter().filter(|head| !others.remove(&head.to_string())) {
            Self::keep(dir, *head)?;
        }
        write::discard(&dir.git_dir().join("packed-refs"))?;
        Ok(others.into_iter().map(|name| folder.join(name)).collect())
    }

    /// Drops jj's commit index, and its metadata table if that is damaged.
    pub fn tidy(dir: &StoreDir) -> Result<()> {
        jj_lib::default_index::DefaultIndexStore::load(&dir.repo().join("index")).reinit()?;
        metadata_table(dir).get_head().map(drop).or_else(|_| Self::reset(dir))
    }

    /// Drops the superseded parts of that table. Needs no lock, if that was held at `locked_at`.
    pub fn drop_old_metadata(dir: &StoreDir, locked_at: SystemTime) -> Result<()> {
        let table = metadata_table(dir);
        Ok(table.gc(&table.get_head()?, locked_at - Duration::from_nanos(1))?)
    }
}

fn metadata_table(dir: &StoreDir) -> TableStore {
    TableStore::load(dir.repo().join("store").join("extra"), size_of::<Hash>())
}

fn signable(name: &str) -> String {
    Some(name.replace(['<', '>'], "")).filter(|name| !name.is_empty()).unwrap_or("unknown".into())
}

/// The same commit as [`Backend::write_commit`] makes, for steps and for rewriting many. The backend
/// would sync a file of its own for each; it catches up when it reads one.
pub fn put_commit(anchor: &Anchor, parent: Option<Hash>, put: &Put<'_>) -> Result<Hash> {
    let time = gix::date::Time::new(anchor.unix_ms.div_euclid(1000), 0);
    let signature =
        |name| gix::actor::Signature { name: signable(name).into(), email: EMAIL.into(), time };
    let change_id = ChangeId::from_bytes(&anchor.id.0).reverse_hex();
    let commit = gix::objs::Commit {
        tree: anchor.tree.git(),
        parents: parent.map(Hash::git).into_iter().collect(),
        author: signature(&anchor.label.speedster),
        committer: signature(COMMITTER),
        encoding: None,
        message: trailers::describe(anchor).into(),
        extra_headers: vec![(CHANGE_ID_COMMIT_HEADER.into(), change_id.into())],
    };
    let mut bytes = Vec::new();
    commit.write_to(&mut bytes)?;
    let hash = Hash::of(Kind::Commit, &bytes);
    put(Kind::Commit, hash, &bytes)?;
    fail_point::pass("commit");
    Ok(hash)
}

/// Reads a commit that fp wrote, and the hash of its parent.
pub fn decode_commit(bytes: &[u8]) -> Result<(Anchor, Option<Hash>)> {
    let commit = gix::objs::CommitRef::from_bytes(bytes, Hash::KIND)?;
    ensure!(commit.committer()?.name == COMMITTER, "The commit is not fp's");
    let id = extract_change_id_from_commit(&commit).context("The commit has no id")?;
    let (id, description) =
        (AnchorId(id.as_bytes().try_into()?), String::from_utf8_lossy(commit.message));
    let anchor = trailers::parse(id, commit.tree().into(), &description)?;
    Ok((anchor, commit.parents().next().map(Hash::from)))
}

pub fn merge_options() -> Result<MergeOptions> {
    Ok(MergeOptions::from_settings(&settings()?)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::anchors::Label;

    #[test]
    fn a_commit_is_the_same_with_and_without_the_backend() {
        let folder = tempfile::tempdir().unwrap();
        let dir = StoreDir::claim(folder.path()).unwrap();
        dir.prepare(None).unwrap();
        let (backend, mut parent) = (Backend::open(&dir).unwrap(), None);
        for (order, speedster) in [(0, "codex"), (1, "<>"), (2, "a <b>")] {
            let label = Label { speedster: speedster.into(), ..Label::human("Tidy ü") };
            let (id, tree, git) = (AnchorId([order; 16]), Hash::empty_tree(), Default::default());
            let anchor = Anchor { id, label, git, unix_ms: 1999, order: 0, revision: 0, tree };
            let commit = backend.write_commit(&anchor, parent).unwrap();
            assert_eq!(put_commit(&anchor, parent, &|_, _, _| Ok(())).unwrap(), commit);
            parent = Some(commit);
        }
    }
}
