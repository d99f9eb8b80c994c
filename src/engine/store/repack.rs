//! Packing with deltas, for which upkeep runs `git`, and deleting what the new packs replace.

use std::collections::HashSet;
use std::fs;
use std::io::{self, Write as _};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use anyhow::{Context as _, Result, bail, ensure};

use super::{Objects, StoreDir};
use crate::engine::node::Hash;
use crate::engine::{disk, fail_point};
use crate::environment::GIT_ISOLATION;

pub struct Repacker<'a> {
    dir: &'a StoreDir,
    objects: Objects,
    /// Whether objects that are in a pack already are packed again.
    whole: bool,
    /// The names of the packs made so far, without an extension.
    made: HashSet<String>,
}

impl<'a> Repacker<'a> {
    pub fn new(dir: &'a StoreDir, whole: bool) -> Self {
        Self { dir, objects: Objects::at(&dir.git_dir()), whole, made: HashSet::new() }
    }

    fn pack_folder(&self) -> PathBuf {
        self.objects.folder().join("pack")
    }

    fn pack_files(&self) -> impl Iterator<Item = PathBuf> {
        fs::read_dir(self.pack_folder()).into_iter().flatten().flatten().map(|entry| entry.path())
    }

    pub fn packs(&self) -> Vec<PathBuf> {
        self.pack_files()
            .filter(|path| path.extension().is_some_and(|extension| extension == "pack"))
            .collect()
    }

    /// Packs what `heads` need beyond what `done` do.
    pub fn pack(&mut self, heads: &[Hash], done: &[Hash]) -> Result<()> {
        let known: HashSet<_> = done.iter().collect();
        let wanted: String = heads
            .iter()
            .filter(|head| !known.contains(head))
            .map(|head| format!("{head}\n"))
            .collect();
        if wanted.is_empty() {
            return Ok(());
        }
        let unwanted: String = done.iter().map(|head| format!("^{head}\n")).collect();
        let mut git = Command::new("git");
        git.current_dir(self.dir.git_dir()).envs(GIT_ISOLATION).arg("--git-dir=.");
        for setting in ["pack.writeReverseIndex=false", "pack.windowMemory=64m", "pack.threads=1"] {
            git.args(["-c", setting]);
        }
        git.args(["pack-objects", "--revs", "--delta-base-offset", "--non-empty", "-q"]);
        git.args((!self.whole).then_some("--unpacked")).arg("objects/pack/pack");
        let mut child =
            match git.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {
                    bail!("`git` is not on PATH")
                }
                child => child.context("`git` could not be started")?,
            };
        let sent =
            child.stdin.take().expect("stdin is piped").write_all((wanted + &unwanted).as_bytes());
        let output = child.wait_with_output()?;
        if !output.status.success() {
            // Most likely the disk is full, and git has left the part of a pack that filled it.
            let is_partial = |path: &PathBuf| {
                path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"tmp_"))
            };
            self.pack_files().filter(is_partial).try_for_each(|path| disk::discard(&path))?;
        }
        let complaint = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success() && sent.is_ok(),
            "`git pack-objects` failed: {}",
            complaint.lines().last().unwrap_or_default()
        );
        self.made.extend(
            String::from_utf8_lossy(&output.stdout).lines().map(|hash| format!("pack-{hash}")),
        );
        // Reading the indices back also proves that this was git, and that it packed the heads.
        let indices = self.indices()?;
        let is_packed =
            |head: &Hash| indices.iter().any(|index| index.lookup(head.git()).is_some());
        let is_ancestor =
            |head: &Hash| !done.is_empty() && !self.objects.loose_path(*head).exists();
        ensure!(
            !self.whole || heads.iter().all(|head| is_packed(head) || is_ancestor(head)),
            "`git pack-objects` left anchors out"
        );
        Ok(disk::sync(&self.pack_folder())?)
    }

    fn indices(&self) -> Result<Vec<gix_pack::index::File>> {
        let open = |name: &String| {
            Ok(gix_pack::index::File::at(
                self.pack_folder().join(name).with_extension("idx"),
                Hash::KIND,
            )?)
        };
        self.made.iter().map(open).collect()
    }

    /// Deletes the loose copies of what has been packed. Safe beside a writer.
    pub fn drop_packed_loose(&self) -> Result<()> {
        let indices = self.indices()?;
        for hash in self
            .objects
            .loose_hashes()
            .filter(|hash| indices.iter().any(|index| index.lookup(hash.git()).is_some()))
        {
            disk::discard(&self.objects.loose_path(hash))?;
        }
        Ok(())
    }

    /// Moves all but the new packs to the store's trash, which is quicker than deleting them.
    /// Needs the lock, and that everything reachable has been packed.
    pub fn prune(&self) -> Result<()> {
        let trash = self.dir.own("trash");
        disk::discard(&trash)?;
        fs::create_dir(&trash)?;
        let is_new = |path: &PathBuf| {
            path.file_stem().is_some_and(|stem| self.made.contains(&*stem.to_string_lossy()))
        };
        let mut old: Vec<_> = self.pack_files().filter(|path| !is_new(path)).collect();
        // An index must not outlive its pack.
        old.sort_by_key(|path| path.extension().is_none_or(|extension| extension != "idx"));
        let loose = fs::read_dir(self.objects.folder())?
            .flatten()
            .filter(|entry| entry.file_name() != "pack" && entry.file_name() != "info");
        for (index, path) in old.into_iter().chain(loose.map(|entry| entry.path())).enumerate() {
            fail_point::pass("prune");
            fs::rename(&path, trash.join(index.to_string()))
                .with_context(|| format!("Cannot remove {}", path.display()))?;
        }
        Ok(())
    }
}
