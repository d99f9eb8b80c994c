//! `fp forget` takes what it names and nothing else, and the bytes really go.

use std::collections::{BTreeMap, BTreeSet};

use proptest::sample::Index;
use serde_json::Value;

use super::Model;
use super::disk::{bytes_of, is_within, lineage, outside};
use super::store::{self, Entry, Store};

#[derive(Clone, Debug)]
pub enum Forget {
    Anchors(Vec<Index>),
    OffPath,
    /// A file that has existed, or a folder above it.
    Path(Index, Index),
    BeforeAnHour,
    All,
}

/// The bytes at each id and path.
type Contents = BTreeMap<(String, String), Vec<u8>>;

fn strings(list: &Value) -> BTreeSet<String> {
    list.as_array().unwrap().iter().map(|it| it.as_str().unwrap().to_owned()).collect()
}

/// The anchors and steps that a report names.
fn named(report: &Value) -> BTreeSet<String> {
    &strings(&report["anchors"]) | &strings(&report["steps"])
}

impl Model {
    pub fn forget(&mut self, what: &Forget) {
        match what {
            Forget::Anchors(indices) => {
                let ids: Vec<_> = indices.iter().map(|index| self.pick_anchor(index)).collect();
                let args: Vec<_> = ids.iter().map(String::as_str).collect();
                let preview = self.preview(&args);
                assert_eq!(preview.is_err(), ids.contains(&self.current), "{preview:?}");
                if let Ok(preview) = preview {
                    self.forget_anchors(&args, &preview, ids.iter().cloned().collect());
                }
            }
            Forget::OffPath => {
                let preview = self.preview(&["--off-path"]).unwrap();
                let mut doomed = BTreeSet::from_iter(self.anchors());
                doomed.retain(|id| self.store.ancestry(&self.current).all(|it| it.id != *id));
                self.forget_anchors(&["--off-path"], &preview, doomed);
            }
            Forget::BeforeAnHour => {
                let preview = self.preview(&["--before", "1h"]).unwrap();
                // None is older than one that was born before it.
                let cutoff = self.s.last_command_ms() - 3_600_000;
                let old = self.store.entries.iter().take_while(|it| it.unix_ms < cutoff);
                let doomed = old.map(|it| it.id.clone()).filter(|id| *id != self.current).collect();
                self.forget_anchors(&["--before", "1h"], &preview, doomed);
            }
            Forget::All => {
                let preview = self.preview(&["--all"]).unwrap();
                let doomed = self.store.entries.iter().map(|it| it.id.clone()).collect();
                (self.current, self.sealed_disk) = (String::new(), None);
                self.forget_anchors(&["--all"], &preview, doomed);
                self.seal();
            }
            Forget::Path(..) if self.file_paths.is_empty() => {}
            Forget::Path(file, depth) => {
                let file = (*file.get(&Vec::from_iter(&self.file_paths))).clone();
                // The model reads the ignore rules of an anchor from its files.
                let paths: Vec<_> =
                    lineage(&file).filter(|it| !it.ends_with(".gitignore")).collect();
                if !paths.is_empty() {
                    self.forget_path(depth.get::<&str>(&paths));
                }
            }
        }
    }

    /// It seals an interrupted turn, and changes nothing else. A refusal gives its message.
    fn preview(&mut self, args: &[&str]) -> Result<Value, String> {
        let before = self.now.clone();
        let run = self.fp(&[&["forget", "--dry-run", "--json"], args].concat());
        assert_eq!(self.now.disk, before.disk, "the files were touched");
        self.expect_interrupted_turns_sealed(&before);
        self.expect_nothing_more();
        if run.code == 0 { Ok(run.json()) } else { Err(run.stderr) }
    }

    /// Does what the preview showed, and returns the store as it was.
    fn carry_out(&mut self, args: &[&str], preview: &Value) -> Store {
        let command = ["forget", "--json", "--expect", preview["digest"].as_str().unwrap()];
        let run = self.s.fp_with_git(&[&command, args].concat());
        self.story += &format!("  forgot {run}");
        assert_eq!(run.code, 0, "{run}");
        let report = run.json();
        for key in ["anchors", "steps", "madeSafe", "borrowed"] {
            assert_eq!(report[key], preview[key], "{key}");
        }
        let before = self.read_disk();
        assert_eq!(outside(&before, ".fp"), outside(&self.now.disk, ".fp"));
        assert!(before == self.now.disk || !strings(&report["madeSafe"]).is_empty());
        let old = std::mem::replace(&mut self.store, store::read(&self.s.project));
        self.expect_nothing_more();
        old
    }

    fn contents(&self) -> Contents {
        let ids = self.store.entries.iter().map(|entry| &entry.id);
        ids.flat_map(|id| self.file_paths.iter().map(move |path| (id.clone(), path.clone())))
            .filter_map(|key| (self.store.file)(&key.0, &key.1).map(|bytes| (key, bytes)))
            .collect()
    }

    fn assert_only_these_went(&self, before: Contents, goes: impl Fn(&str, &str) -> bool) {
        let (gone, kept): (Contents, Contents) =
            before.into_iter().partition(|((id, path), _)| goes(id, path));
        assert_eq!(self.contents(), kept);
        // A borrowed file stays for as long as it may have to be given back.
        let lent = self.lent.iter().filter_map(|(_, thing)| bytes_of(thing));
        let needed: BTreeSet<_> = kept.values().map(Vec::as_slice).chain(lent).collect();
        let mut texts = gone
            .values()
            .filter(|it| it.starts_with(b"text") && !needed.contains(&it[..]))
            .peekable();
        if texts.peek().is_some() {
            let read_store = || self.s.store_git(&["cat-file", "--batch-all-objects", "--batch"]);
            let objects =
                String::from_iter(self.s.exists(".jj").then(read_store)) + &self.s.spare_objects();
            for text in texts.map(|bytes| String::from_utf8_lossy(bytes)) {
                assert!(
                    !objects.contains(text.trim()),
                    "{text:?} is still in the store or its spare"
                );
            }
        }
    }

    fn forget_anchors(&mut self, args: &[&str], preview: &Value, doomed: BTreeSet<String>) {
        let (gone, contents) = (named(preview), self.contents());
        let turn_of = |id: &String| self.turns.made_by.get(id);
        let turns: Vec<_> =
            self.anchors().iter().filter(|id| doomed.contains(*id)).filter_map(turn_of).collect();
        for entry @ Entry { id, .. } in &self.store.entries {
            // A turn's steps go with it, and a later step may go with the anchor that it stands on.
            let must_go = doomed.contains(id)
                || entry.is_step() && turn_of(id).is_some_and(|turn| turns.contains(&turn));
            let may_go = self.store.base_of(id).is_some_and(|base| doomed.contains(base));
            assert!(gone.contains(id) == must_go || may_go && !must_go, "{id} in {preview}");
        }

        let old = self.carry_out(args, preview);
        let stays = |entry: &&Entry| !gone.contains(&entry.id);
        let adopted = |entry: &Entry| Entry {
            parent: old.ancestry(&entry.id).skip(1).find(stays).map(|it| it.id.clone()),
            ..entry.clone()
        };
        assert_eq!(
            self.store.entries,
            Vec::from_iter(old.entries.iter().filter(stays).map(adopted))
        );
        self.assert_only_these_went(contents, |id, _| gone.contains(id));
        self.note_forgotten_turns(&gone, args == ["--all"]);
    }

    fn forget_path(&mut self, top: &str) {
        let preview = match self.preview(&["--path", top]) {
            Ok(preview) => preview,
            Err(refusal) => {
                let is_lent = self.lent.iter().any(|(path, _)| is_within(path, top));
                return assert!(is_lent && refusal.contains("has borrowed it"), "{refusal}");
            }
        };
        let (holders, contents) = (named(&preview), self.contents());
        for Entry { id, .. } in &self.store.entries {
            let has_file =
                contents.keys().any(|(holder, path)| holder == id && is_within(path, top));
            assert!(holders.contains(id) || !has_file, "{id} is not in {preview}");
        }
        let has_rescue_copy =
            strings(&preview["rescued"]).iter().any(|it| self.now.disk.contains_key(it));
        let joins_safe_zone = has_rescue_copy
            || !holders.is_empty()
                && self.now.disk.contains_key(top)
                && !self.now.is_off_limits(top);
        let made_safe = BTreeSet::from_iter(joins_safe_zone.then(|| top.to_owned()));
        assert_eq!(strings(&preview["madeSafe"]), made_safe);

        let old = self.carry_out(&["--path", top], &preview);
        assert_eq!(self.store.entries, old.entries);
        self.assert_only_these_went(contents, |_, path| is_within(path, top));
        self.note_forgotten_turns(&BTreeSet::new(), false);
        self.now.made_safe.extend(made_safe.clone());
        for (id, state) in &mut self.states {
            state.made_safe.extend(made_safe.clone());
            if holders.contains(id) {
                state.disk.retain(|path, _| !is_within(path, top));
            }
        }
    }
}
