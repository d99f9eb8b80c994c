//! Which anchor wrote each line of a file.

use anyhow::Result;

use super::diff::Differ;
use super::uncovered::hint_to_cover;
use super::workspace::file_on_disk;
use crate::base::problem::problem;
use crate::engine::project::Project;
use crate::model::anchors::{AnchorId, History};
use crate::model::diff::{Comparison, is_binary, lines, lines_kept};
use crate::model::files::{Hash, Kind, PathFilter, Snapshot};

pub struct BlamedLine {
    /// `None` for a line that is not sealed yet.
    pub anchor: Option<AnchorId>,
    /// With its line ending.
    pub text: Vec<u8>,
}

/// Follows the file as it is on disk back along the current path, through renames.
pub fn blame(differ: Differ<'_>, path: &str) -> Result<Vec<BlamedLine>> {
    let Differ { project, history } = differ;
    let text = text_on_disk(project, history, path)?;
    let mut blamed: Vec<_> = lines(&text)
        .into_iter()
        .map(|line| BlamedLine { anchor: None, text: line.to_vec() })
        .collect();
    // For each line whose author is still sought: its place in `blamed`, and in the version in hand.
    let mut sought: Vec<_> = (0..blamed.len()).map(|line| (line, line)).collect();
    let (mut path, mut hash, mut text, mut author) =
        (path.to_owned(), Hash::of_blob(&text), text, None);
    for index in history.timelines().path_from(history.current) {
        let files = Snapshot::without_meta(&*history.objects, history.read_anchor(index)?.tree);
        let file = |path: &str| anyhow::Ok(files.get(path)?.filter(|node| node.kind == Kind::File));
        let mut earlier = file(&path)?;
        if earlier.is_none()
            && let Some(old) = name_before(differ, author, &path)?
        {
            (earlier, path) = (file(&old)?, old);
        }
        let Some(earlier) = earlier else { break };
        if earlier.hash != hash {
            let old = history.bytes(earlier.hash)?;
            let kept = lines_kept(&old, &text);
            sought.retain_mut(|(line, place)| {
                blamed[*line].anchor = author;
                kept[*place].map(|old_place| *place = old_place).is_some()
            });
            (hash, text) = (earlier.hash, old);
        }
        author = Some(history.id_at(index));
        if sought.is_empty() {
            break;
        }
    }
    sought.into_iter().for_each(|(line, _)| blamed[line].anchor = author);
    Ok(blamed)
}

fn text_on_disk(project: &Project, history: &History, path: &str) -> Result<Vec<u8>> {
    let history_hint = || {
        let path = shlex::try_quote(path).unwrap_or_default();
        format!("Run `fp log -- {path}` to see the anchors that changed it.")
    };
    match file_on_disk(project, history, path)?.filter(|(node, _)| node.kind == Kind::File) {
        Some((_, text)) if is_binary(&text) => {
            Err(problem(format!("{path} is a binary file, which has no lines."), history_hint()))
        }
        Some((_, text)) => Ok(text),
        None => {
            let hint = hint_to_cover(project, path)?.unwrap_or_else(history_hint);
            Err(problem(format!("{path} is not a file that fp covers."), hint))
        }
    }
}

/// The name from which `turn` or, for `None`, an unsealed change has renamed the file.
fn name_before(differ: Differ<'_>, turn: Option<AnchorId>, path: &str) -> Result<Option<String>> {
    let comparison = turn.map_or(Comparison::Unsealed, Comparison::Turn);
    let files = differ.diff(comparison, &PathFilter::default())?.files;
    Ok(files.into_iter().find(|file| file.path == path).and_then(|file| Some(file.renamed_from?.0)))
}
