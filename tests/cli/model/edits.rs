//! What a person or a speedster does to the files.

use std::fs;

use proptest::sample::Index;

use super::Model;
use super::disk::{is_reserved, lineage, overlap};
use crate::harness::Sandbox;

#[derive(Clone, Debug)]
pub enum Edit {
    Write(String, u8),
    /// Other bytes with the same size and mtime.
    Disguise(Index),
    Remove(Index),
    Rename(Index, String),
    Chmod(Index, usize),
    Folder(String),
    Link(String, String),
    Ignore(&'static str, Vec<&'static str>),
    GitInit(String),
}

/// What `git init` makes, without the cost of a process.
pub fn make_repository(s: &Sandbox, git_folder: &str) {
    s.write(format!("{git_folder}/HEAD"), "ref: refs/heads/main\n");
    s.write(format!("{git_folder}/config"), "[core]\n\tfilemode = true\n\tbare = false\n");
    s.mkdir(&format!("{git_folder}/objects"));
    s.mkdir(&format!("{git_folder}/refs"));
}

impl Model {
    pub fn edit(&mut self, edit: &Edit) {
        self.writes += 1;
        self.try_edit(edit);
        self.read_disk();
        let shown = self.now.disk.iter().filter(|(path, _)| !is_reserved(path));
        self.story += &format!("  now {:?}\n", shown.collect::<Vec<_>>());
    }

    /// Gives up if the disk has nothing that the edit fits.
    fn try_edit(&self, edit: &Edit) -> Option<()> {
        let (s, new_text) = (&self.s, format!("text {:04}\n", 1 + self.writes));
        match edit {
            Edit::Write(path, content) => {
                self.make_room(path);
                // Some contents repeat, so that renames and equal files occur.
                s.write(path, if *content < 2 { format!("text {content:04}\n") } else { new_text });
            }
            Edit::Disguise(index) => {
                let path = self.pick_path(index).filter(|path| !path.ends_with(".gitignore"))?;
                let old = s.path(path).symlink_metadata().ok().filter(fs::Metadata::is_file)?;
                s.write(path, new_text);
                fs::File::open(s.path(path))
                    .unwrap()
                    .set_modified(old.modified().unwrap())
                    .unwrap();
            }
            Edit::Remove(index) => s.remove(self.pick_path(index)?),
            Edit::Rename(from, to) => {
                let from = self.pick_path(from).filter(|from| !overlap(from, to))?;
                self.make_room(to);
                s.rename(from, to);
            }
            Edit::Chmod(index, choice) => {
                let path = self.pick_path(index).filter(|path| !s.path(path).is_symlink())?;
                let modes = match self.now.has_folder(path) {
                    true => [0o700, 0o755, 0o775],
                    false => [0o600, 0o644, 0o755],
                };
                s.chmod(path, modes[*choice]);
            }
            Edit::Folder(path) => {
                self.make_room(path);
                s.mkdir(path);
            }
            Edit::Link(path, target) => {
                self.make_room(path);
                s.symlink(target, path);
            }
            Edit::Ignore(folder, rules) => {
                self.make_room(&format!("{folder}.gitignore"));
                if !rules.is_empty() {
                    s.write(format!("{folder}.gitignore"), rules.join("\n"));
                }
            }
            Edit::GitInit(path) => {
                self.make_room(&format!("{path}/.git"));
                make_repository(s, &format!("{path}/.git"));
            }
        }
        Some(())
    }

    fn pick_path(&self, index: &Index) -> Option<&str> {
        let paths: Vec<_> = self.now.disk.keys().filter(|path| !is_reserved(path)).collect();
        (!paths.is_empty()).then(|| index.get(&paths).as_str())
    }

    fn make_room(&self, path: &str) {
        for above in lineage(path) {
            let found = self.s.path(above).symlink_metadata();
            if found.is_ok_and(|found| above == path || !found.is_dir()) {
                self.s.remove(above);
            }
        }
        self.s.mkdir(path.rsplit_once('/').map_or("", |(folder, _)| folder));
    }
}
