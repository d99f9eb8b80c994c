//! An anchor as a commit's description: its title, and `Fp-` trailers.
//!
//! A trailer that few anchors have needs only a key here, and goes into [`Label::extra`].

use anyhow::{Context as _, Result};

use super::anchor::{Anchor, AnchorId, GitHead, Label, Phase};
use crate::base::text::one_line;
use crate::model::files::Hash;

/// With [`AGENT_TURN`], the place of a turn in its agent's conversation.
pub const TRANSCRIPT: &str = "Transcript";
pub const AGENT_TURN: &str = "Agent-Turn";
/// Exempts a step from being dropped by upkeep.
pub const KEEP: &str = "Keep";
pub const TASK: &str = "Task";
/// One of the tools that made a step.
pub const TOOL: &str = "Tool";
/// The commit that git was on when a turn began, where that may not be its anchor's or its parent's.
pub const BEGAN: &str = "Began";
/// The last commit that a turn merged, or rebased onto.
pub const UPSTREAM: &str = "Upstream";
/// A change that git made to the files during a turn.
pub const BROUGHT: &str = "Brought";

/// Text that is not one plain line is written as a JSON string, so that it cannot forge a trailer.
fn encode(value: &str) -> String {
    let is_plain = !value.is_empty() && !value.starts_with('"') && one_line(value) == value;
    if is_plain { value.to_owned() } else { serde_json::Value::from(value).to_string() }
}

fn decode(value: &str) -> String {
    serde_json::from_str(value).unwrap_or_else(|_| value.to_owned())
}

pub fn describe(anchor: &Anchor) -> String {
    let label = &anchor.label;
    let known = [
        ("Session", Some(label.session.clone())),
        ("Speedster", Some(label.speedster.clone())),
        ("Phase", Some(label.phase.as_str().to_owned())),
        ("Base", anchor.git.commit.clone()),
        ("Branch", anchor.git.branch.clone()),
        ("Name", label.name.clone()),
        ("Order", Some(anchor.order.to_string())),
        ("Time", Some(anchor.unix_ms.to_string())),
        ("Revision", (anchor.revision > 0).then(|| anchor.revision.to_string())),
        ("Turn", label.turn.clone()),
        ("Prompt", label.prompt.clone()),
    ];
    let known = known.iter().filter_map(|(key, value)| Some((*key, value.as_ref()?)));
    let extra = label.extra.iter().map(|(key, value)| (key.as_str(), value));
    let trailers = known.chain(extra).map(|(key, value)| format!("Fp-{key}: {}\n", encode(value)));
    format!("{}\n\n{}", label.title, trailers.collect::<String>())
}

pub fn parse(id: AnchorId, tree: Hash, description: &str) -> Result<Anchor> {
    let (title, trailers) = description.split_once("\n\n").context("The commit has no trailers")?;
    let mut extra: Vec<_> = (trailers.lines())
        .filter_map(|line| line.strip_prefix("Fp-")?.split_once(": "))
        .map(|(key, value)| (key.to_owned(), decode(value)))
        .collect();
    let mut take =
        |wanted: &str| Some(extra.remove(extra.iter().position(|(key, _)| key == wanted)?).1);
    let mut required = |key: &str| take(key).with_context(|| format!("The commit has no Fp-{key}"));
    let (session, speedster) = (required("Session")?, required("Speedster")?);
    let phase = Phase::parse(&required("Phase")?).context("The commit has an unknown phase")?;
    Ok(Anchor {
        id,
        order: required("Order")?.parse()?,
        unix_ms: required("Time")?.parse()?,
        revision: take("Revision").map_or(Ok(0), |revision| revision.parse())?,
        git: GitHead { commit: take("Base"), branch: take("Branch") },
        tree,
        label: Label {
            title: title.to_owned(),
            speedster,
            session,
            phase,
            name: take("Name"),
            turn: take("Turn"),
            prompt: take("Prompt"),
            extra,
        },
    })
}
