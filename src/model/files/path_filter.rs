//! The files and folders that a command is limited to.

use gix::glob::wildmatch;

use super::path::{ancestors, below, database_of, is_within, split};

/// The files and folders that a command is limited to. Empty means everything.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct PathFilter {
    paths: Vec<String>,
    /// For each path, the length of its start that is a name whatever characters it has.
    exact: Vec<usize>,
}

/// One path of a filter: a file or folder, and perhaps a pattern for what lies below that.
#[derive(Clone, Copy)]
struct FilterPath<'a> {
    path: &'a str,
    exact: usize,
}

impl FilterPath<'_> {
    fn pattern(&self) -> Option<&str> {
        Some(self.path[self.exact..].trim_start_matches('/')).filter(|rest| has_wildcard(rest))
    }

    fn selects(&self, path: &str) -> bool {
        let fits = |pattern: &str| {
            below(path, &self.path[..self.exact]).is_some_and(|rest| {
                wildmatch(pattern.into(), rest.into(), wildmatch::Mode::empty())
            })
        };
        // A database goes with its journals. Without an extension, `work-journal` is just a name.
        let database = database_of(path).filter(|database| split(database).1.contains('.'));
        (is_within(path, self.path) || self.pattern().is_some_and(fits))
            || database.is_some_and(|database| self.selects(database))
    }
}

impl PathFilter {
    /// Exactly these paths, which are relative to the root. None is a pattern.
    pub fn new(paths: impl IntoIterator<Item = String>) -> Self {
        Self::default().and(paths)
    }

    /// Paths that a person typed: one with `*` or `?` is a pattern until it is [`Self::found`].
    pub fn typed(paths: Vec<String>) -> Self {
        Self { exact: vec![0; paths.len()], paths }
    }

    /// Whatever any of them selects.
    pub fn joined(filters: &[Self]) -> Self {
        let paths = filters.iter().flat_map(|filter| filter.paths.clone()).collect();
        Self { paths, exact: filters.iter().flat_map(|filter| filter.exact.clone()).collect() }
    }

    /// With exactly these paths too.
    pub fn and(mut self, paths: impl IntoIterator<Item = String>) -> Self {
        for path in paths {
            self.exact.push(path.len());
            self.paths.push(path);
        }
        self
    }

    /// Takes as much of each pattern for a name as `exists` under that very name.
    pub fn found(mut self, exists: impl Fn(&str) -> bool) -> Self {
        for (path, exact) in self.paths.iter().zip(&mut self.exact) {
            if has_wildcard(&path[*exact..]) {
                let starts = ancestors(path).chain([path.as_str()]).rev();
                let longest = starts.take_while(|start| start.len() > *exact).find(|s| exists(s));
                *exact = longest.map_or(*exact, str::len);
            }
        }
        self
    }

    /// With no pattern: each path means the file or folder of that name.
    pub fn literally(self) -> Self {
        Self::new(self.paths)
    }

    fn wanted(&self) -> impl Iterator<Item = FilterPath<'_>> {
        self.paths.iter().zip(&self.exact).map(|(path, &exact)| FilterPath { path, exact })
    }

    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    /// The paths that name one file or folder, as opposed to a pattern or the root.
    pub fn named(&self) -> impl Iterator<Item = &String> {
        let names = self.paths.iter().zip(self.wanted());
        names.filter(|(path, it)| !path.is_empty() && it.pattern().is_none()).map(|(path, _)| path)
    }

    pub fn has_patterns(&self) -> bool {
        self.wanted().any(|wanted| wanted.pattern().is_some())
    }

    /// The first of its paths that selects none of `paths`.
    pub fn unmatched_by(&self, paths: &[String]) -> Option<&str> {
        let is_unmatched = |wanted: &FilterPath| !paths.iter().any(|path| wanted.selects(path));
        self.wanted().find(is_unmatched).map(|wanted| wanted.path)
    }

    pub fn is_everything(&self) -> bool {
        self.paths.is_empty()
    }

    pub fn matches(&self, path: &str) -> bool {
        self.is_everything() || self.wanted().any(|wanted| wanted.selects(path))
    }

    /// Whether anything in or below `folder` can match.
    pub fn reaches(&self, folder: &str) -> bool {
        let leads_to = |it: FilterPath| it.pattern().is_some() || below(it.path, folder).is_some();
        self.matches(folder) || self.wanted().any(leads_to)
    }
}

/// Brackets alone do not count: `app/[id].tsx` is a file name.
pub fn has_wildcard(path: &str) -> bool {
    path.contains(['*', '?'])
}
