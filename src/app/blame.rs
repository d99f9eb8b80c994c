//! Who wrote each line of a file.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::wording::{BROUGHT_TITLE, GIT};
use crate::engine::Reader;
use crate::engine::query::{Author, BlamedLine, blame};

#[derive(Debug, Serialize)]
pub struct BlameReport {
    pub path: String,
    pub lines: Vec<LineReport>,
}

#[derive(Debug, Serialize)]
pub struct LineReport {
    pub line: usize,
    #[serde(flatten)]
    pub author: LineAuthor,
    pub text: String,
}

/// All `None` for a line that is not sealed yet.
#[derive(Clone, Debug, Default, Serialize)]
pub struct LineAuthor {
    pub id: Option<String>,
    pub speedster: Option<String>,
    pub title: Option<String>,
}

impl BlameReport {
    pub fn of(reader: &Reader, path: String) -> Result<Self> {
        let lines = blame(reader.differ(), &path)?;
        let named = |author| {
            let (id, speedster, title) = match author {
                Author::Unsealed => return Ok((author, LineAuthor::default())),
                Author::Git(id) => (id, GIT.to_owned(), BROUGHT_TITLE.to_owned()),
                Author::Turn(id) => {
                    reader.history.anchor(id).map(|it| (id, it.label.speedster, it.label.title))?
                }
            };
            let [id, speedster, title] = [id.to_string(), speedster, title].map(Some);
            Ok((author, LineAuthor { id, speedster, title }))
        };
        let authors: HashSet<_> = lines.iter().map(|line| line.author).collect();
        let authors = authors.into_par_iter().map(named).collect::<Result<HashMap<_, _>>>()?;
        let report = |(BlamedLine { author, text }, line)| {
            let text = String::from_utf8_lossy(&text).trim_end_matches(['\n', '\r']).to_owned();
            LineReport { line, author: authors[&author].clone(), text }
        };
        Ok(Self { path, lines: lines.into_iter().zip(1..).map(report).collect() })
    }
}
