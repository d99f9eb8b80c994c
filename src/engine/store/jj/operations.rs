//! jj's operation log, which says what the heads and the current anchor are.
//!
//! fp keeps one operation, whose parent is the root: anchors are the history, so the log need not
//! be. Its view has no working-copy commit, so a stray `jj status` has nothing to snapshot into.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context as _, Result, ensure};
use jj_lib::backend::{CommitId, Timestamp};
use jj_lib::content_hash::blake2b_hash;
use jj_lib::object_id::ObjectId as _;
use jj_lib::op_heads_store::OpHeadsStore as _;
use jj_lib::op_store::{self, OpStore as _, OperationId, RefTarget, RootOperationData, View};
use jj_lib::simple_op_heads_store::SimpleOpHeadsStore;
use jj_lib::simple_op_store::SimpleOpStore;
use pollster::FutureExt as _;

use super::commits::{commit_id, root_commit};
use crate::base::fail_point;
use crate::engine::fs::sync;
use crate::engine::store::dir::StoreDir;
use crate::model::files::Hash;

/// The attribute that marks an operation as fp's, and orders two that a crash left side by side.
const SEQUENCE: &str = "fp-sequence";
const CURRENT: &str = "current";
const LATEST: &str = "latest";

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

    /// The newest operation. Fails if one is damaged or is not fp's.
    pub fn newest(&self) -> Result<Operation> {
        let found: Vec<_> =
            self.head_ids().iter().map(|id| self.read(id)).collect::<Result<_>>()?;
        found
            .into_iter()
            .max_by_key(|operation| operation.sequence)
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

    /// Makes `operation` the only one.
    pub fn publish(&self, operation: &Operation) -> Result<()> {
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
        sync::one(&self.repo.join("op_heads").join("heads"))?;
        fail_point::pass("published");
        // A reader that still wants the old operation starts again.
        for (folder, kept) in [("operations", id.hex()), ("views", view_id.hex())] {
            for entry in fs::read_dir(self.repo.join("op_store").join(folder))?.flatten() {
                if entry.file_name() != *kept {
                    fs::remove_file(entry.path()).ok();
                }
            }
        }
        Ok(())
    }
}
