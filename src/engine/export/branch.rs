//! A branch in the making, whose objects stay in memory until it is whole.

use anyhow::{Context as _, Result};
use gix::ObjectId;
use gix::objs::Write as _;
use gix::refs::transaction::PreviousValue;

use crate::base::environment::{now_ms, users_variable};
use crate::base::problem::problem;
use crate::base::text::{inert, short_sha};
use crate::engine::git::commits::tree_of;
use crate::engine::git::users_config;
use crate::engine::project::Project;
use crate::engine::store::{Objects, write_public_pack};
use crate::model::files::{Hash, path};

pub const BY_HAND: &str = "Run `fp timetravel` to the anchor and commit with git.";

/// The user's settings that shape a commit.
const SETTINGS: [&str; 6] = [
    "core.autocrlf",
    "core.eol",
    "core.fileMode",
    "core.attributesFile",
    "user.name",
    "user.email",
];

pub struct NewBranch {
    /// Takes the new objects.
    pub repo: gix::Repository,
    on_disk: gix::Repository,
    reference: gix::refs::FullName,
    config: gix::config::File,
}

impl NewBranch {
    pub fn begin(project: &Project, name: &str) -> Result<Self> {
        let git = project.git.as_ref();
        let git = git.ok_or_else(|| {
            problem("This project is not a git repository.", "Run `git init` first.")
        })?;
        if git.uses_reftable() {
            let message =
                "This repository keeps its branches in a reftable, which fp cannot write.";
            return Err(problem(message, BY_HAND));
        }
        let config = users_config(Some(git))?;
        let settings =
            SETTINGS.iter().filter_map(|key| Some(format!("{key}={}", config.string(*key)?)));
        let on_disk = git.open_with(settings.chain(["core.logAllRefUpdates=false".to_owned()]))?;
        let reference = free_branch(&on_disk, name)?;
        let mut repo = on_disk.clone().with_object_memory();
        // It would list the packs again for each object that is new.
        repo.objects.refresh_never();
        Ok(Self { repo, on_disk, reference, config })
    }

    /// The tree of the commit to build on.
    pub fn base_tree(&self, base: Option<&str>) -> Result<ObjectId> {
        tree_of(&self.repo, base).map(|tree| tree.id).map_err(|error| {
            let base = short_sha(base.unwrap_or_default());
            problem(format!("The git commit {base} to build on is gone: {error}"), BY_HAND)
        })
    }

    /// `made_ms` is when the work was done.
    pub fn commit(
        &self,
        tree: ObjectId,
        parent: Option<&str>,
        message: &str,
        made_ms: i64,
    ) -> Result<String> {
        let commit = gix::objs::Commit {
            tree,
            parents: parent.map(str::parse).transpose()?.into_iter().collect(),
            author: self.signature("AUTHOR", made_ms),
            committer: self.signature("COMMITTER", now_ms()),
            encoding: None,
            message: format!("{}\n", message.trim()).into(),
            extra_headers: Vec::new(),
        };
        Ok(self.repo.write_object(commit)?.to_string())
    }

    fn signature(&self, role: &str, unix_ms: i64) -> gix::actor::Signature {
        let part = |variable: &str, key: &str, default: &str| {
            let set = users_variable(&format!("GIT_{role}_{variable}"))
                .map(|value| value.as_encoded_bytes().into());
            set.or_else(|| self.config.string(key)).unwrap_or_else(|| default.into())
        };
        let offset = chrono::Local::now().offset().local_minus_utc();
        gix::actor::Signature {
            name: part("NAME", "user.name", "flashpoint"),
            email: part("EMAIL", "user.email", "fp@localhost"),
            time: gix::date::Time::new(unix_ms / 1000, offset),
        }
    }

    /// Writes the objects, and creates the branch at `tip`.
    pub fn finish(mut self, tip: &str) -> Result<()> {
        let objects = self.repo.objects.take_object_memory().unwrap_or_default();
        if objects.len() >= Objects::WORTH_A_PACK && self.repo.object_hash() == Hash::KIND {
            let objects =
                objects.iter().map(|(id, (kind, bytes))| ((*id).into(), *kind, &bytes[..]));
            let folder = self.on_disk.objects.store_ref().path().join("pack");
            write_public_pack(&folder, objects.collect())
                .context("Cannot write to the repository")?;
        } else {
            for (kind, bytes) in objects.values() {
                self.on_disk
                    .objects
                    .write_buf(*kind, bytes)
                    .map_err(|error| anyhow::anyhow!(error))?;
            }
        }
        let failure = format!("Cannot create the branch {}", self.reference.shorten());
        let tip: ObjectId = tip.parse()?;
        self.on_disk
            .reference(self.reference, tip, PreviousValue::MustNotExist, "")
            .context(failure)?;
        Ok(())
    }
}

fn free_branch(repo: &gix::Repository, branch: &str) -> Result<gix::refs::FullName> {
    let other_name = "Choose another name for `--branch`.";
    let reference = gix::refs::FullName::try_from(format!("refs/heads/{branch}"))
        .ok()
        .filter(|_| !branch.starts_with('-') && branch != "HEAD");
    let reference = reference.ok_or_else(|| {
        problem(format!("`{}` is not a valid branch name.", inert(branch)), other_name)
    })?;
    let clashes = |other: &str| path::is_within(other, branch) || path::is_within(branch, other);
    // The checked-out branch counts even before its first commit: creating it would move HEAD.
    let names = repo
        .references()?
        .local_branches()?
        .flatten()
        .map(|found| found.name().to_owned())
        .collect::<Vec<_>>();
    match names
        .into_iter()
        .chain(repo.head_name()?)
        .map(|name| name.shorten().to_string())
        .find(|name| clashes(name))
    {
        Some(name) if name == branch => {
            Err(problem(format!("The branch `{name}` exists already."), other_name))
        }
        Some(name) => Err(problem(
            format!("Git cannot have `{branch}` beside the branch `{name}`."),
            other_name,
        )),
        None => Ok(reference),
    }
}
