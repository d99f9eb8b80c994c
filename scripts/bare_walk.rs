//! The benchmark's floor: a parallel walk that only lists folders and `lstat`s what is in them.

use std::fs;
use std::path::Path;

use rayon::prelude::*;

fn bytes_below(folder: &Path) -> u64 {
    let (mut bytes, mut subfolders) = (0, Vec::new());
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        match entry.metadata() {
            Ok(found) if !found.is_dir() => bytes += found.len(),
            Ok(_) if entry.file_name() != ".git" && entry.file_name() != ".jj" => {
                subfolders.push(entry.path())
            }
            _ => {}
        }
    }
    bytes + subfolders.par_iter().map(|folder| bytes_below(folder)).sum::<u64>()
}

fn main() {
    println!("{}", bytes_below(Path::new(".")));
}
