//! An anchor, and how it is written as a commit's description.

use std::fmt;

use anyhow::{Context as _, Result, ensure};
use jj_lib::hex_util::encode_reverse_hex;
use jj_lib::object_id::ObjectId as _;
use serde::{Deserialize, Serialize};

use super::node::Hash;
use crate::base::text::{local_time, one_line};
use crate::engine::git::GitHead;
use crate::engine::store::COMMITTER;

pub const HUMAN: &str = "human";

/// Shown as its first 8 letters, which are chosen to be unique in the store.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct AnchorId(#[serde(with = "serde_bytes")] pub [u8; 16]);

impl AnchorId {
    pub const SHOWN_BYTES: usize = 4;
    /// Stands for the working copy in the porcelain; no anchor gets it.
    pub const WORKING_COPY: Self = Self([0xff; 16]);

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for AnchorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&encode_reverse_hex(&self.0[..Self::SHOWN_BYTES]))
    }
}

impl fmt::Debug for AnchorId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// The person's edits, found before a turn.
    Pre,
    /// A speedster's turn.
    Post,
    #[default]
    Manual,
    /// A state inside a turn, which is not an anchor.
    Step,
}

impl Phase {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pre => "pre",
            Self::Post => "post",
            Self::Manual => "manual",
            Self::Step => "step",
        }
    }

    fn parse(text: &str) -> Option<Self> {
        [Self::Pre, Self::Post, Self::Manual, Self::Step]
            .into_iter()
            .find(|phase| phase.as_str() == text)
    }
}

/// What the one who seals an anchor says about it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Label {
    /// If empty, the local time becomes the title.
    pub title: String,
    pub speedster: String,
    pub session: String,
    pub phase: Phase,
    pub name: Option<String>,
    /// Shared by a turn's anchor and its steps.
    pub turn: Option<String>,
    pub prompt: Option<String>,
    /// Further trailers in order, as keys without `Fp-` and any text. A key may repeat.
    pub extra: Vec<(String, String)>,
}

impl Label {
    /// The person's own anchor.
    pub fn human(title: impl Into<String>) -> Self {
        Self {
            title: title.into(),
            speedster: HUMAN.into(),
            session: HUMAN.into(),
            ..Self::default()
        }
    }

    /// The values of the further trailers named `key`.
    pub fn extras<'a>(&'a self, key: &'a str) -> impl Iterator<Item = &'a str> {
        self.extra.iter().filter(move |(found, _)| found == key).map(|(_, value)| value.as_str())
    }
}

/// An anchor or a step.
#[derive(Clone, Debug)]
pub struct Anchor {
    pub id: AnchorId,
    pub label: Label,
    /// The real repository's HEAD when it was sealed.
    pub git: GitHead,
    pub unix_ms: i64,
    /// Counts up in order of birth, whatever the clock does.
    pub order: u64,
    /// Counts the rewrites, so that recovery can tell the newest.
    pub revision: u32,
    pub tree: Hash,
}

/// Text that is not one plain line is written as a JSON string, so that it cannot forge a trailer.
fn encode(value: &str) -> String {
    let is_plain = !value.is_empty() && !value.starts_with('"') && one_line(value) == value;
    if is_plain { value.to_owned() } else { serde_json::Value::from(value).to_string() }
}

fn decode(value: &str) -> String {
    serde_json::from_str(value).unwrap_or_else(|_| value.to_owned())
}

impl Anchor {
    pub fn is_step(&self) -> bool {
        self.label.phase == Phase::Step
    }

    /// Whether it only stands in for one whose commit cannot be read.
    pub fn is_unreadable(&self) -> bool {
        self.tree == Hash::empty_tree()
    }

    /// Puts the title and the name on one line each, as they will be read back.
    pub fn tidy(&mut self) {
        self.label.title = one_line(&self.label.title);
        if self.label.title.is_empty() {
            self.label.title = local_time(self.unix_ms);
        }
        self.label.name = self.label.name.as_deref().map(one_line).filter(|name| !name.is_empty());
    }

    pub fn description(&self) -> String {
        let label = &self.label;
        let known = [
            ("Session", Some(label.session.clone())),
            ("Speedster", Some(label.speedster.clone())),
            ("Phase", Some(label.phase.as_str().to_owned())),
            ("Base", self.git.commit.clone()),
            ("Branch", self.git.branch.clone()),
            ("Name", label.name.clone()),
            ("Order", Some(self.order.to_string())),
            ("Time", Some(self.unix_ms.to_string())),
            ("Revision", (self.revision > 0).then(|| self.revision.to_string())),
            ("Turn", label.turn.clone()),
            ("Prompt", label.prompt.clone()),
        ];
        let known = known.iter().filter_map(|(key, value)| Some((*key, value.as_ref()?)));
        let extra = label.extra.iter().map(|(key, value)| (key.as_str(), value));
        let trailers =
            known.chain(extra).map(|(key, value)| format!("Fp-{key}: {}\n", encode(value)));
        format!("{}\n\n{}", label.title, trailers.collect::<String>())
    }

    /// Reads a commit that fp wrote, and the hash of its parent.
    pub fn from_commit(bytes: &[u8]) -> Result<(Self, Option<Hash>)> {
        let commit = gix::objs::CommitRef::from_bytes(bytes, Hash::KIND)?;
        ensure!(commit.committer()?.name == COMMITTER, "The commit is not fp's");
        let change_id = jj_lib::git_backend::extract_change_id_from_commit(&commit)
            .context("The commit has no id")?;
        let description = String::from_utf8_lossy(commit.message);
        let (title, trailers) =
            description.split_once("\n\n").context("The commit has no trailers")?;
        let mut extra: Vec<_> = (trailers.lines())
            .filter_map(|line| line.strip_prefix("Fp-")?.split_once(": "))
            .map(|(key, value)| (key.to_owned(), decode(value)))
            .collect();
        let mut take =
            |wanted: &str| Some(extra.remove(extra.iter().position(|(key, _)| key == wanted)?).1);
        let mut required =
            |key: &str| take(key).with_context(|| format!("The commit has no Fp-{key}"));
        let (session, speedster) = (required("Session")?, required("Speedster")?);
        let phase = Phase::parse(&required("Phase")?).context("The commit has an unknown phase")?;
        let anchor = Self {
            id: AnchorId(change_id.as_bytes().try_into()?),
            order: required("Order")?.parse()?,
            unix_ms: required("Time")?.parse()?,
            revision: take("Revision").map_or(Ok(0), |revision| revision.parse())?,
            git: GitHead { commit: take("Base"), branch: take("Branch") },
            tree: commit.tree().into(),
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
        };
        Ok((anchor, commit.parents().next().map(Hash::from)))
    }
}
