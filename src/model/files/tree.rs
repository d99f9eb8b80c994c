//! Git trees. They are not read and written by jj-lib, which would take a damaged tree for one
//! that is there.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use gix::objs::tree::{Entry, EntryKind};
use gix::objs::{Kind as ObjectKind, WriteTo as _};
use rayon::prelude::*;

use super::hash::Hash;
use super::node::{Kind, Node};
use crate::model::objects::{ObjectSource, Put};

/// A tree's entries as `(name, kind, executable, hash)`.
pub fn read_tree(
    objects: &dyn ObjectSource,
    tree: Hash,
) -> Result<Vec<(String, Kind, bool, Hash)>> {
    if tree == Hash::empty_tree() {
        return Ok(Vec::new());
    }
    let bytes = objects.read(ObjectKind::Tree, tree)?;
    let entry = |entry: Result<gix::objs::tree::EntryRef<'_>, _>| {
        let entry = entry?;
        let kind = match entry.mode.kind() {
            EntryKind::Blob | EntryKind::BlobExecutable => Kind::File,
            EntryKind::Link => Kind::Link,
            EntryKind::Tree => Kind::Folder,
            EntryKind::Commit => bail!("The tree {tree} was not written by fp"),
        };
        Ok((
            entry.filename.to_string(),
            kind,
            entry.mode.is_executable(),
            entry.oid.to_owned().into(),
        ))
    };
    gix::objs::TreeRefIter::from_bytes(&bytes, Hash::KIND).map(entry).collect()
}

pub fn tree_bytes(entries: impl Iterator<Item = (impl AsRef<str>, Node)>) -> Result<Vec<u8>> {
    let entry = |(name, node): (_, Node)| Entry {
        mode: node.git_kind().into(),
        filename: AsRef::<str>::as_ref(&name).into(),
        oid: node.hash.git(),
    };
    let is_held = |(_, node): &(_, Node)| !node.is_folder() || node.hash != Hash::empty_tree();
    let mut entries: Vec<_> = entries.filter(is_held).map(entry).collect();
    entries.sort();
    let mut bytes = Vec::new();
    gix::objs::Tree { entries }.write_to(&mut bytes)?;
    Ok(bytes)
}

/// Stores `base` with each file or link set or, for `None`, removed.
pub fn edit_tree(
    objects: &dyn ObjectSource,
    put: &Put<'_>,
    base: Hash,
    edits: Vec<(&str, Option<Node>)>,
) -> Result<Hash> {
    let node = |(name, kind, executable, hash)| {
        (name, Node { kind, hash, mode: if executable { 0o100 } else { 0 } })
    };
    let mut entries: BTreeMap<String, Node> =
        read_tree(objects, base)?.into_iter().map(node).collect();
    let (mut here, mut below) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
    for (path, node) in edits {
        match path.split_once('/') {
            Some((name, rest)) => below.entry(name).or_default().push((rest, node)),
            None => here.push((path, node)),
        }
    }
    let edit_folder = |(name, edits): (&str, _)| {
        let folder = entries.get(name).filter(|node| node.is_folder());
        let hash = edit_tree(objects, put, folder.map_or(Hash::empty_tree(), |it| it.hash), edits)?;
        Ok((name.to_owned(), Node { kind: Kind::Folder, hash, mode: 0 }))
    };
    let folders = below.into_par_iter().map(edit_folder).collect::<Result<Vec<_>>>()?;
    // A file may give way to a folder, or take the place of one that has been emptied.
    for (name, _) in here.iter().filter(|(_, node)| node.is_none()) {
        entries.remove(*name);
    }
    entries.extend(folders);
    entries.extend(here.into_iter().filter_map(|(name, node)| Some((name.to_owned(), node?))));
    let bytes = tree_bytes(entries.into_iter())?;
    let hash = Hash::of(ObjectKind::Tree, &bytes);
    if bytes.is_empty() { Ok(hash) } else { put(ObjectKind::Tree, hash, &bytes).map(|()| hash) }
}
