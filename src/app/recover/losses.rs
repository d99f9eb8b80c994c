//! Destroyed files in a few words, with the command that gets them back.

use std::collections::BTreeMap;

use crate::base::text::{count, inert};
use crate::engine::Project;
use crate::model::files::{PathFilter, path};
use crate::model::rescue::{Entry, Harm, Version};

const MOST_NAMED: usize = 5;
const MOST_TYPED: usize = 20;

pub struct Losses {
    /// "deleted dev.db and cut .env to under half".
    pub words: String,
    pub pronoun: &'static str,
    /// What `command` names, from the root.
    pub paths: Vec<String>,
    pub command: String,
}

/// These paths of the project, as they are typed where fp was started.
fn arguments(project: &Project, paths: impl IntoIterator<Item = String>) -> String {
    let filter = PathFilter::new(paths);
    let looks_odd = filter.paths().iter().any(|it| it.starts_with('-') || it.contains(['*', '?']));
    inert(&if looks_odd { project.as_arguments(&filter) } else { project.as_typed(&filter) })
        .into_owned()
}

pub(super) fn command_at(
    project: &Project,
    paths: impl IntoIterator<Item = String>,
    look: u64,
) -> String {
    format!("fp recover --at {look} {}", arguments(project, paths))
}

/// The shortest that brings this very version back to a file of this size.
pub fn command_for(
    project: &Project,
    entry: &Entry,
    version: &Version,
    size: Option<u64>,
) -> String {
    let path = [version.files[0].path.clone()];
    match entry.usual(size) == Some(version) {
        true => format!("fp recover {}", arguments(project, path)),
        false => command_at(project, path, version.look),
    }
}

impl Losses {
    /// `None` if there are none. A folder that is gone speaks for its files.
    pub fn of<'a>(
        project: &Project,
        destroyed: impl Iterator<Item = (&'a str, Harm)>,
    ) -> Option<Self> {
        let mut places: BTreeMap<&str, (Harm, Vec<&str>)> = BTreeMap::new();
        for (file, harm) in destroyed {
            let gone = path::ancestors(file).find(|above| !project.root().join(above).exists());
            places.entry(gone.unwrap_or(file)).or_insert((harm, Vec::new())).1.push(file);
        }
        let named: Vec<_> = (places.iter())
            .map(|(place, (harm, files))| match files[..] {
                [file] => (file, *harm, file.to_owned()),
                _ => (*place, *harm, format!("{place}/ ({})", count(files.len(), "file"))),
            })
            .collect();
        let list = |wanted: Harm| {
            let names =
                named.iter().take(MOST_NAMED).filter(|it| it.1 == wanted).map(|it| it.2.as_str());
            Some(names.collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
        };
        let files_from = |start| places.values().skip(start).map(|(_, it)| it.len()).sum::<usize>();
        let more = Some(files_from(MOST_NAMED)).filter(|more| *more > 0);
        let parts = [
            list(Harm::Deleted).map(|names| format!("deleted {names}")),
            list(Harm::Cut).map(|names| format!("cut {names} to under half")),
            more.map(|more| format!("destroyed {}", count(more, "more file"))),
        ];
        // The root stands for all that turns have destroyed, and needs no name that cannot be pasted.
        let can_be_typed = named.len() <= MOST_TYPED && named.iter().all(|it| inert(it.0) == it.0);
        let paths: Vec<_> = if can_be_typed {
            named.iter().map(|it| it.0.to_owned()).collect()
        } else {
            vec![String::new()]
        };
        (!places.is_empty()).then(|| Self {
            words: inert(&parts.into_iter().flatten().collect::<Vec<_>>().join(" and "))
                .into_owned(),
            pronoun: if files_from(0) == 1 { "it" } else { "them" },
            command: format!("fp recover {}", arguments(project, paths.clone())),
            paths,
        })
    }
}
