//! The store as jj-lib sees it: the backend that writes commits, and the operation log.
//!
//! fp keeps one operation, whose parent is the root: anchors are the history, so the log need not
//! be. Its view has no working-copy commit, so a stray `jj status` has nothing to snapshot into.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use jj_lib::annotate::FileAnnotator;
use jj_lib::backend::{ChangeId, CommitId, MillisSinceEpoch, Signature, Timestamp, TreeId};
use jj_lib::config::StackedConfig;
use jj_lib::content_hash::blake2b_hash;
use jj_lib::git_backend::GitBackend;
use jj_lib::merge::Merge;
use jj_lib::object_id::ObjectId as _;
use jj_lib::op_heads_store::OpHeadsStore as _;
use jj_lib::op_store::{OpStore as _, OperationId, RefTarget, RootOperationData, View};
use jj_lib::repo::{ReadonlyRepo, Repo as _, RepoLoader};
use jj_lib::repo_path::RepoPathBuf;
use jj_lib::revset::RevsetExpression;
use jj_lib::settings::UserSettings;
use jj_lib::signing::Signer;
use jj_lib::simple_op_heads_store::SimpleOpHeadsStore;
use jj_lib::simple_op_store::SimpleOpStore;
use jj_lib::store::Store;
use jj_lib::tree_merge::MergeOptions;
use jj_lib::workspace::Workspace;
use jj_lib::{backend, op_store};
use pollster::FutureExt as _;

use super::dir::StoreDir;
use crate::base::fail_point;
use crate::base::problem::problem;
use crate::engine::fs::disk;
use crate::model::{Anchor, Hash};

/// Tells fp's commits from any that a stray jj command derived from them.
pub const COMMITTER: &str = "flashpoint";
/// The attribute that marks an operation as fp's, and orders two that a crash left side by side.
const SEQUENCE: &str = "fp-sequence";
const KEEP_REFS: &str = "refs/jj/keep";
const GIT_CONFIG: &str =
    "[core]\n\trepositoryformatversion = 0\n\tbare = true\n\tlogallrefupdates = false\n";
const CURRENT: &str = "current";
const LATEST: &str = "latest";

/// Built in, so that no user's jj configuration applies.
fn settings() -> Result<UserSettings> {
    Ok(UserSettings::from_config(StackedConfig::with_defaults())?)
}

fn root_commit() -> CommitId {
    CommitId::from_bytes(&[0; 20])
}

fn commit_id(hash: Hash) -> CommitId {
    CommitId::from_bytes(&hash.0)
}

/// Makes an empty repository in `folder/.jj` whose working copy tracks no path.
pub fn create(folder: &Path) -> Result<()> {
    let (mut workspace, repo) =
        Workspace::init_internal_git(&settings()?, folder, Hash::KIND).block_on()?;
    let mut working_copy = workspace.start_working_copy_mutation().block_on()?;
    working_copy.locked_wc().set_sparse_patterns(vec![]).block_on()?;
    Ok(working_copy.finish(repo.op_id().clone()).block_on()?)
}

/// What an operation records.
#[derive(Clone, Debug, Default)]
pub struct Operation {
    pub sequence: u64,
    pub heads: Vec<Hash>,
    pub current: Option<Hash>,
    pub latest: Option<Hash>,
}

pub struct OpLog {
    repo: PathBuf,
    operations: SimpleOpStore,
    heads: SimpleOpHeadsStore,
}

impl OpLog {
    pub fn at(store: &StoreDir) -> Self {
        let repo = store.repo();
        let operations = SimpleOpStore::load(
            &repo.join("op_store"),
            RootOperationData { root_commit_id: root_commit() },
        );
        Self { heads: SimpleOpHeadsStore::load(&repo.join("op_heads")), operations, repo }
    }

    fn head_ids(&self) -> Vec<OperationId> {
        self.heads.get_op_heads().block_on().unwrap_or_default()
    }

    /// A name for the state of the log, which changes with every operation.
    pub fn token(&self) -> String {
        self.head_ids().iter().map(|id| id.hex()).collect::<Vec<_>>().join("+")
    }

    /// The newest operation and its token. Fails if one is damaged or is not fp's.
    pub fn newest(&self) -> Result<(String, Operation)> {
        let read = |id: OperationId| Ok((id.hex(), self.read(&id)?));
        let found: Vec<_> = self.head_ids().into_iter().map(read).collect::<Result<_>>()?;
        found
            .into_iter()
            .max_by_key(|(_, operation)| operation.sequence)
            .context("There is no operation")
    }

    fn read(&self, id: &OperationId) -> Result<Operation> {
        let operation = self.operations.read_operation(id).block_on()?;
        let sequence = operation
            .metadata
            .attributes
            .get(SEQUENCE)
            .context("The operation is not fp's")?
            .parse()?;
        let view = self.operations.read_view(&operation.view_id).block_on()?;
        // A file that is cut short can still parse, and jj-lib does not check it against its name.
        ensure!(blake2b_hash(&operation)[..] == *id.as_bytes(), "The operation is damaged");
        ensure!(blake2b_hash(&view)[..] == *operation.view_id.as_bytes(), "The view is damaged");
        let hash = |id: &CommitId| Hash::from_bytes(id.as_bytes());
        let bookmark = |wanted: &str| {
            let (_, target) =
                view.local_bookmarks.iter().find(|(name, _)| name.as_str() == wanted)?;
            target.as_normal().map(hash)
        };
        let heads = view.head_ids.iter().filter(|id| **id != root_commit()).map(hash).collect();
        Ok(Operation { sequence, heads, current: bookmark(CURRENT), latest: bookmark(LATEST) })
    }

    /// Makes `operation` the only one, and returns its token.
    pub fn publish(&self, operation: &Operation) -> Result<String> {
        let mut view = View::make_root(root_commit());
        if !operation.heads.is_empty() {
            view.head_ids = operation.heads.iter().copied().map(commit_id).collect();
        }
        for (name, hash) in [(CURRENT, operation.current), (LATEST, operation.latest)] {
            view.local_bookmarks
                .extend(hash.map(|hash| (name.into(), RefTarget::normal(commit_id(hash)))));
        }
        for folder in ["op_store/views", "op_store/operations", "op_heads/heads"] {
            fs::create_dir_all(self.repo.join(folder))?;
        }
        let view_id = self.operations.write_view(&view).block_on()?;
        let mut record = op_store::Operation::make_root(view_id.clone());
        record.parents = vec![self.operations.root_operation_id().clone()];
        record.metadata.description = "update anchors".to_owned();
        record.metadata.time.start = Timestamp::now();
        record.metadata.time.end = record.metadata.time.start;
        record.metadata.attributes =
            BTreeMap::from([(SEQUENCE.to_owned(), operation.sequence.to_string())]);
        let id = self.operations.write_operation(&record).block_on()?;
        fail_point::pass("operation");
        self.heads.update_op_heads(&self.head_ids(), &id).block_on()?;
        disk::sync(&self.repo.join("op_heads").join("heads"))?;
        fail_point::pass("published");
        // A reader that still wants the old operation starts again.
        for (folder, kept) in [("operations", id.hex()), ("views", view_id.hex())] {
            for entry in fs::read_dir(self.repo.join("op_store").join(folder))?.flatten() {
                if entry.file_name() != *kept {
                    fs::remove_file(entry.path()).ok();
                }
            }
        }
        Ok(id.hex())
    }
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
        let store =
            Store::new(Box::new(backend), Signer::new(None, vec![]), Self::merge_options()?);
        Ok(Self { store })
    }

    pub fn merge_options() -> Result<MergeOptions> {
        Ok(MergeOptions::from_settings(&settings()?)?)
    }

    /// Clears what a crash or damage can leave in the backend's way. jj refills its table of extra
    /// metadata from the commits, whose headers carry the same change ids.
    pub fn reset(dir: &StoreDir) -> Result<()> {
        let (store, git) = (dir.repo().join("store"), dir.git_dir());
        disk::discard(&store.join("extra"))?;
        fs::create_dir_all(store.join("extra").join("heads"))?;
        fs::create_dir_all(git.join("refs"))?;
        disk::discard(&git.join("packed-refs.lock"))?;
        disk::replace(&git.join("config"), GIT_CONFIG.as_bytes(), true)?;
        for entry in fs::read_dir(git.join(KEEP_REFS)).into_iter().flatten().flatten() {
            if entry.path().extension().is_some()
                || entry.metadata().is_ok_and(|file| file.len() == 0)
            {
                disk::discard(&entry.path())?;
            }
        }
        Ok(())
    }

    pub fn write_commit(&self, anchor: &Anchor, parent: Option<Hash>) -> Result<Hash> {
        let timestamp = Timestamp { timestamp: MillisSinceEpoch(anchor.unix_ms), tz_offset: 0 };
        let signature = |name: &str| Signature {
            name: name.replace(['<', '>'], ""),
            email: "fp@localhost".to_owned(),
            timestamp,
        };
        let commit = backend::Commit {
            parents: vec![parent.map_or_else(root_commit, commit_id)],
            predecessors: vec![],
            root_tree: Merge::resolved(TreeId::from_bytes(&anchor.tree.0)),
            conflict_labels: Merge::resolved(String::new()),
            change_id: ChangeId::from_bytes(anchor.id.as_bytes()),
            description: anchor.description(),
            author: signature(&anchor.label.speedster),
            committer: signature(COMMITTER),
            secure_sig: None,
        };
        Ok(Hash::from_bytes(self.store.write_commit(commit, None).block_on()?.id().as_bytes()))
    }

    /// The commits that jj guards from git's own pruning: every head, and all that were written
    /// since the last [`Self::tidy`].
    pub fn kept_commits(dir: &StoreDir) -> Result<Vec<Hash>> {
        let names = disk::names_in(&dir.git_dir().join(KEEP_REFS)).context(super::Unreadable)?;
        Ok(names.iter().filter_map(|name| Hash::from_hex(name)).collect())
    }

    /// Drops the files that jj keeps for commits which `heads` do not need: refs, the commit
    /// index, and the superseded parts of its metadata table.
    pub fn tidy(dir: &StoreDir, heads: &[Hash]) -> Result<()> {
        let git = dir.git_dir();
        let keep = git.join(KEEP_REFS);
        let wanted: std::collections::HashSet<_> =
            heads.iter().map(|head| keep.join(head.to_string())).collect();
        for entry in fs::read_dir(&keep).into_iter().flatten().flatten() {
            if !wanted.contains(&entry.path()) {
                disk::discard(&entry.path())?;
            }
        }
        disk::discard(&git.join("packed-refs"))?;
        let unkept: Vec<_> = heads
            .iter()
            .filter(|head| !keep.join(head.to_string()).exists())
            .map(|head| commit_id(*head))
            .collect();
        if !unkept.is_empty() {
            // This reads their ancestors, which fails if one is damaged; the refs are made first.
            GitBackend::load(&settings()?, &dir.repo().join("store"))?
                .import_head_commits(&unkept)
                .ok();
        }
        jj_lib::default_index::DefaultIndexStore::load(&dir.repo().join("index")).reinit()?;
        let table =
            jj_lib::stacked_table::TableStore::load(dir.repo().join("store").join("extra"), 20);
        match table.get_head() {
            Ok(head) => Ok(table.gc(&head, std::time::SystemTime::now())?),
            Err(_) => Self::reset(dir),
        }
    }
}

/// The commit that wrote a line, and the index of the line there.
type LineOrigin = (Hash, usize);

/// The repository with its commit index, which only annotating needs and jj-lib builds on demand.
pub struct Annotator(Arc<ReadonlyRepo>);

impl Annotator {
    /// At the operation that `token` names.
    pub fn load(dir: &StoreDir, token: &str) -> Result<Self> {
        let factories = jj_lib::default_backend_factories::default_backend_factories();
        let loader = RepoLoader::init_from_file_system(&settings()?, &dir.repo(), &factories)?;
        let operation = OperationId::try_from_hex(token)
            .and_then(|id| loader.load_operation(&id).block_on().ok());
        let operation = operation.ok_or_else(|| {
            problem(
                "The history changed while it was being read.",
                "Run `fp anchor`, then try again.",
            )
        })?;
        Ok(Self(loader.load_at(&operation).block_on()?))
    }

    /// A file's text, and where each line comes from.
    pub fn annotate(&self, commit: Hash, path: &str) -> Result<(Vec<u8>, Vec<LineOrigin>)> {
        let commit = self.0.store().get_commit(&commit_id(commit))?;
        let mut annotator =
            FileAnnotator::from_commit(&commit, &RepoPathBuf::from_internal_string(path)?)
                .block_on()?;
        annotator.compute(self.0.as_ref(), &RevsetExpression::all()).block_on()?;
        let annotation = annotator.to_annotation();
        let origins = annotation.line_origins().map(|(Ok(origin) | Err(origin), _)| {
            (Hash::from_bytes(origin.commit_id.as_bytes()), origin.line_number)
        });
        Ok((annotation.text().to_vec(), origins.collect()))
    }
}
