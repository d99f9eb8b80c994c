//! The layers of `docs/architecture.md`, checked against every path that the source names.

use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::harness::Sandbox;
use crate::picture::{Thing, picture_of};

/// Each uses only those before it, so there is no cycle.
const LAYERS: &str = "base model engine/fs engine/git engine/store engine/project engine/history \
    engine/spare engine/watcher engine/worktree engine/rescue engine/query engine/export engine/seal engine/restore engine/upkeep \
    engine/reader engine/writer engine agents setup app terminal mcp ui web commands lib main";

enum Where {
    OnlyIn(&'static str),
    NeverIn(&'static str),
}

/// Why, the names, and the files and folders in which they may stand.
const RULES: [(&str, &str, Where); 9] = [
    ("jj-lib's API breaks with most releases", "jj_lib", Where::OnlyIn("engine/store/jj")),
    ("only app opens a writer", "Writer", Where::OnlyIn("app engine/writer engine/mod")),
    ("only a writer takes the lock", "LockedStore::acquire", Where::OnlyIn("engine/writer")),
    (
        "only a restore writes a project's files; the others write the store, its spare, git's or an agent's",
        "fs::write fs::rename fs::copy fs::remove_file fs::remove_dir fs::remove_dir_all \
         fs::create_dir fs::create_dir_all fs::hard_link fs::set_permissions File::create \
         File::create_new File::options OpenOptions DirBuilder tempfile symlink",
        Where::OnlyIn(
            "engine/restore engine/fs engine/store engine/spare engine/rescue engine/watcher engine/upkeep/gc engine/git/repo setup agents \
             app/titler app/hook/failure_log",
        ),
    ),
    (
        "reading never writes",
        "LockedStore HistoryEditor scan_into save save_cache StoreDir::claim lock_file \
         discard discard_unfinished empty_trash mend_indices put_blob write_snapshot publish",
        Where::NeverIn(
            "engine/query engine/export engine/reader engine/project engine/history/rebuild \
             app/browse app/check app/diff app/handoff app/log app/status terminal mcp ui web commands",
        ),
    ),
    (
        "the model is pure",
        "std::fs std::env std::process std::time Local Utc base::environment base::fail_point \
         metadata symlink_metadata canonicalize read_dir is_dir is_file",
        Where::NeverIn("model"),
    ),
    (
        "only an export adds to the user's repository",
        "write_object write_blob write_buf edit_tree reference",
        Where::NeverIn("engine/git engine/query engine/restore engine/upkeep app"),
    ),
    ("an agent knows no store", "engine", Where::NeverIn("agents")),
    (
        "only the fronts print",
        "io::stdout io::stderr println eprintln print eprint",
        Where::OnlyIn("terminal mcp ui web commands"),
    ),
];

/// Every path in `tokens`, with `a::{b, c}` spelled out. A method's name counts as one.
fn collect_paths(tokens: TokenStream, prefix: &[String], found: &mut Vec<Vec<String>>) {
    let (mut path, mut colons) = (Vec::new(), 0);
    for token in tokens {
        let goes_on = colons == 2;
        match token {
            TokenTree::Punct(punct) if punct.as_char() == ':' => {
                colons += 1;
                continue;
            }
            TokenTree::Ident(name) if goes_on => path.push(name.to_string()),
            TokenTree::Group(group) if goes_on && group.delimiter() == Delimiter::Brace => {
                collect_paths(group.stream(), &std::mem::take(&mut path), found)
            }
            token => {
                found.push(std::mem::take(&mut path));
                match token {
                    TokenTree::Ident(name) => path = [prefix, &[name.to_string()]].concat(),
                    TokenTree::Group(group) => collect_paths(group.stream(), &[], found),
                    _ => {}
                }
            }
        }
        colons = 0;
    }
    found.push(path);
}

fn is_within(path: &str, places: &str) -> bool {
    places.split_whitespace().any(|place| Path::new(path).starts_with(place))
}

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.split_whitespace().position(|layer| is_within(module, layer))
}

/// From the crate's root, if it leads into this crate.
fn in_crate(path: &[String], module: &str) -> Option<String> {
    let ups = path.iter().take_while(|name| *name == "super").count();
    let start = match path.first()?.as_str() {
        "crate" => return Some(path[1..].join("/")).filter(|path| !path.is_empty()),
        "super" if ups < path.len() => Path::new(module).ancestors().nth(ups)?,
        _ => return None,
    };
    Some(start.join(path[ups..].join("/")).to_str()?.replace('\\', "/"))
}

/// `file` is below `src`, without its extension.
fn breaches(file: &str, source: &str) -> Vec<String> {
    let module = file.trim_end_matches("/mod");
    let engine = layer_of("engine");
    let Some(own) = layer_of(module).filter(|&own| Some(own) != engine || module == "engine")
    else {
        return vec![format!("{file} is in no layer")];
    };
    let (mut paths, mut breaches) = (Vec::new(), Vec::new());
    let without_tests = source.split("\nmod tests {").next().unwrap();
    collect_paths(without_tests.parse().unwrap(), &[], &mut paths);
    for path in paths {
        let (name, target) = (path.join("::"), in_crate(&path, module));
        if target.as_ref().is_some_and(|target| layer_of(target).is_none_or(|layer| layer > own)) {
            breaches.push(format!("{file} names {name}, which is in a later layer"));
        }
        let spelled = format!("::{}::", target.map_or(name.clone(), |it| it.replace('/', "::")));
        for (why, names, allowed) in &RULES {
            let is_allowed = match allowed {
                Where::OnlyIn(places) => is_within(file, places),
                Where::NeverIn(places) => !is_within(file, places),
            };
            let is_named = |name| spelled.contains(&format!("::{name}::"));
            if !is_allowed && names.split_whitespace().any(is_named) {
                breaches.push(format!("{file} names {name}, but {why}"));
            }
        }
    }
    breaches
}

#[test]
fn the_source_keeps_to_its_layers() {
    let sources = picture_of(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &[]);
    let check = |(path, thing): (&String, &Thing)| match thing {
        Thing::File(text, _) => {
            Some(breaches(path.strip_suffix(".rs")?, str::from_utf8(text).ok()?))
        }
        _ => None,
    };
    let checked: Vec<_> = sources.iter().filter_map(check).collect();
    assert!(checked.len() > 100);
    assert!(checked.concat().is_empty(), "{}", checked.concat().join("\n"));
}

#[test]
fn each_kind_of_breach_is_seen() {
    for (file, source) in [
        ("model/node", "use crate::{base::text, engine::store::Objects};"),
        ("engine/query/diff", "fn f() { super::super::restore::stage(); }"),
        ("engine/history/mod", "use super::worktree::Scanner;"),
        ("engine/seal", "use crate::engine::Reader;"),
        ("setup/mod", "fn f() { format!(\"{}\", crate::app::X); }"),
        ("engine/new_folder/mod", ""),
        ("engine/query/revert", "use jj_lib::merge::Merge;"),
        ("commands/gc", "use crate::engine::{Project, Writer};"),
        ("app/gc", "fn f() { LockedStore::acquire(); }"),
        ("engine/upkeep/forget", "use crate::engine::fs::{disk, write};"),
        ("app/forget", "fn f() { std::fs::remove_file(path); }"),
        ("engine/query/blame", "fn f() { file.save_cache(&index); }"),
        ("model/history", "use crate::base::environment::now_ms;"),
        ("agents/codex", "use crate::engine::Project;"),
    ] {
        assert_eq!(breaches(file, source).len(), 1, "{file}: {source}");
    }
}

#[test]
fn commands_that_only_read_write_nothing() {
    let s = Sandbox::with_git();
    let first = s.turn("A", "f", "1\n");
    s.turn("B", "f", "1\n2\n");
    s.write("f", "0\n1\n2\n");
    // A folder's time would tell of a file that came and went.
    let state = || {
        let picture = picture_of(&s.top, &[]);
        let modified = |path| fs::metadata(s.top.join(path)).unwrap().modified().unwrap();
        (picture.keys().map(modified).collect::<Vec<_>>(), picture.clone())
    };
    let before = state();
    for line in [
        "status",
        "log --all --steps",
        "diff",
        &format!("diff {first} --workspace"),
        "blame f",
        "handoff",
        "timetravel @- --dry-run",
        "revert @ --dry-run",
        "_timeline",
        "_state",
        "_anchors --path=f",
        "_changes --to=workspace --read",
        "_search f",
        "_show kkkkkkkk f",
    ] {
        s.fp(&line.split(' ').collect::<Vec<_>>()).ok();
        assert!(state() == before, "{line}");
    }
    s.assert_sound();
    assert!(state() == before, "check --verify");
}
