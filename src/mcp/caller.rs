//! Who is calling. A server outlives turns and even sessions, so its environment is not enough
//! to tell which of the open turns is the caller's own.

use rmcp::RoleServer;
use rmcp::service::RequestContext;

use crate::agents::AGENTS;
use crate::app::turns::{self, OpenTurn};
use crate::app::writing::Listener;
use crate::engine::Project;
use crate::model::anchors::{HUMAN, Label};

/// Words in a client's name, for the agents whose slug is not among them.
const OTHER_NAMES: [(&str, &str); 2] =
    [("visual-studio-code", "vscode-copilot"), ("copilot", "copilot-cli")];
const UNNAMED: &str = "mcp";
const MOST_SLUG_CHARS: usize = 32;

/// What a request says about its sender.
pub struct Client {
    speedster: String,
    session: Option<String>,
    context: RequestContext<RoleServer>,
}

impl Client {
    pub fn of(context: RequestContext<RoleServer>) -> Self {
        let name = context.client_info().map(|info| info.name).unwrap_or_default();
        let codex = context.meta.get("x-codex-turn-metadata");
        let session = codex.and_then(|turn| turn["session_id"].as_str()).map(str::to_owned);
        Self { speedster: slug(&name), session, context }
    }

    /// Whether `turn` can be this client's. In a project that it only visits, its name says nothing.
    fn may_own(&self, turn: &OpenTurn, is_at_home: bool) -> bool {
        match (&self.session, turn.pid.zip(ancestors())) {
            (Some(session), _) => turn.session == *session,
            (None, Some((agent, ancestors))) => ancestors.contains(&agent),
            (None, None) => is_at_home && turn.speedster == self.speedster,
        }
    }
}

/// The processes above this one, since a launcher such as `npx` may stand between it and the
/// agent. Without `/proc`, only the parent is known.
#[cfg(unix)]
fn ancestors() -> Option<Vec<u32>> {
    let parent = |pid: &u32| {
        let status = std::fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    };
    Some(std::iter::successors(Some(std::os::unix::process::parent_id()), parent).collect())
}

#[cfg(not(unix))]
fn ancestors() -> Option<Vec<u32>> {
    None
}

fn slug(client_name: &str) -> String {
    let name = client_name.to_lowercase();
    let words = name.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let name = words.collect::<Vec<_>>().join("-");
    let mut known = AGENTS.iter().map(|agent| (agent.slug(), agent.slug())).chain(OTHER_NAMES);
    // A slug can be part of another word, as `pi` is of `copilot`.
    match known.find(|(words, _)| format!("-{name}-").contains(&format!("-{words}-"))) {
        Some((_, slug)) => slug.to_owned(),
        None if name.is_empty() || name == HUMAN => UNNAMED.to_owned(),
        None => name.chars().take(MOST_SLUG_CHARS).collect(),
    }
}

pub struct Caller {
    client: Client,
    /// Its own turn, if hooks have reported one and it can be told from the others.
    pub turn: Option<OpenTurn>,
    /// To be added to the answer.
    pub notices: Vec<String>,
}

impl Caller {
    /// Finds the client's turn, and makes this thread a part of it.
    pub fn enter(client: Client, project: &Project, is_at_home: bool) -> Self {
        turns::act_for(None);
        let mut fitting = turns::open_turns(project);
        fitting.retain(|turn| client.may_own(turn, is_at_home));
        let turn = turns::own_turn(project).or(fitting.pop().filter(|_| fitting.is_empty()));
        turns::act_for(turn.as_ref().map(|turn| turn.session.clone()));
        Self { client, turn, notices: Vec::new() }
    }

    /// `label` as the caller's.
    pub fn sign(&self, label: Label) -> Label {
        let Client { speedster, session, .. } = &self.client;
        let (speedster, session) = match &self.turn {
            Some(turn) => (&turn.speedster, &turn.session),
            None => (speedster, session.as_ref().unwrap_or(speedster)),
        };
        Label { speedster: speedster.clone(), session: session.clone(), ..label }
    }
}

impl Listener for Caller {
    fn notify(&mut self, notice: String) {
        self.notices.push(notice);
    }

    fn has_cancelled(&self) -> bool {
        self.client.context.ct.is_cancelled()
    }
}

#[cfg(test)]
mod tests {
    use super::slug;

    #[test]
    fn a_client_is_a_speedster_and_never_the_person() {
        for (name, expected) in [
            ("claude-code", "claude-code"),
            ("codex-mcp-client", "codex"),
            ("gemini-cli-mcp-client", "gemini"),
            ("Visual Studio Code - Insiders", "vscode-copilot"),
            ("My Agent\nFp-Speedster: x", "my-agent-fp-speedster-x"),
            ("github-copilot-developer", "copilot-cli"),
            ("pi", "pi"),
            ("Rapid API", "rapid-api"),
            ("Human", "mcp"),
            ("", "mcp"),
        ] {
            assert_eq!(slug(name), expected);
        }
    }
}
