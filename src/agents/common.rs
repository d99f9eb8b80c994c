//! The payload and the dialect that Claude Code began and most agents follow.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::machine::Machine;
use super::protocol::{HookAnswer, HookCall, HookPhase, Payload, Reply};
use super::{installed, tools};
use crate::model::turn::{Event, EventKind};

#[derive(Deserialize)]
pub struct Fields {
    #[serde(alias = "sessionId")]
    pub session_id: Option<String>,
    #[serde(alias = "hookEventName")]
    pub hook_event_name: Option<String>,
    #[serde(alias = "transcriptPath")]
    pub transcript_path: Option<PathBuf>,
    pub cwd: Option<PathBuf>,
    #[serde(default, deserialize_with = "super::protocol::lossy")]
    pub prompt: Option<String>,
    pub prompt_id: Option<String>,
    pub turn_id: Option<String>,
    pub timestamp: Option<Value>,
    pub agent_id: Option<String>,
    pub parent_agent_id: Option<String>,
    pub pid: Option<u32>,
    #[serde(alias = "stopHookActive")]
    pub stop_hook_active: Option<bool>,
    #[serde(alias = "toolName")]
    pub tool_name: Option<String>,
    pub tool_calls: Option<Vec<ToolCall>>,
}

#[derive(Deserialize)]
pub struct ToolCall {
    tool_name: String,
}

impl Fields {
    pub fn is_event(&self, name: &str) -> bool {
        self.hook_event_name.as_deref() == Some(name)
    }

    pub fn has_only_used(&self, tools: &[&str]) -> bool {
        let batch = self.tool_calls.iter().flatten().map(|call| &call.tool_name);
        let mut used = self.tool_name.iter().chain(batch).peekable();
        used.peek().is_some() && used.all(|tool| tools.contains(&tool.as_str()))
    }

    /// `payload` is the one that these fields are from.
    pub fn call(
        self,
        payload: &Payload,
        slug: &str,
        phase: HookPhase,
        read_only: &'static [&'static str],
    ) -> HookCall {
        let kind = if self.is_event("SessionEnd") { EventKind::Leave } else { phase.kind() };
        // Without an id, the time of a prompt tells a new one from one that was reported twice.
        let sent_at = self
            .timestamp
            .filter(|_| phase == HookPhase::Pre)
            .map(|time| time.as_str().map_or(time.to_string(), str::to_owned));
        let is_interrupt = self.hook_event_name.as_deref() == Some("Interrupt");
        let event = Event {
            is_interrupt,
            subagent_session: self.parent_agent_id.as_ref().and(self.session_id.clone()),
            turn_id: self.prompt_id.or(self.turn_id).or(sent_at),
            prompt: self.prompt,
            tools: tools::reported(phase, payload, tools::usual_calls, read_only),
            transcript: self.transcript_path,
            pid: self.pid,
            from_subagent: self.agent_id.is_some(),
            is_continued: self.stop_hook_active == Some(true),
            ..Event::new(kind, slug, self.parent_agent_id.or(self.session_id))
        };
        HookCall::new(event, vec![self.cwd.unwrap_or_else(|| ".".into())])
    }
}

/// For an agent whose model can be told only after a tool, so that one that has read counts too.
pub fn kind_of(phase: HookPhase, tool: Option<&str>, read_only: &[&str]) -> EventKind {
    let has_read = phase == HookPhase::Step && tool.is_some_and(|tool| read_only.contains(&tool));
    if has_read { EventKind::Read } else { phase.kind() }
}

/// Whether a `Notification` says that the agent waits for a prompt.
pub fn is_idle_notice(payload: &Payload) -> bool {
    let kind = payload.raw().members().text(&["notification_type", "notificationType"]);
    kind.is_some_and(|kind| kind == "idle_prompt")
}

/// The usual reading. A step after nothing but `read_only` tools is no call at all.
pub fn read(
    payload: &Payload,
    slug: &str,
    phase: HookPhase,
    read_only: &'static [&'static str],
) -> Result<Option<HookCall>> {
    let fields: Fields = payload.parse()?;
    Ok((!fields.has_only_used(read_only)).then(|| fields.call(payload, slug, phase, read_only)))
}

/// `context_event` is the agent's name for the event that can carry context.
pub fn reply(answer: &HookAnswer, context_event: &str) -> Reply {
    if let Some(reason) = &answer.block {
        return Reply::json(json!({ "decision": "block", "reason": reason }));
    }
    let mut output = Map::new();
    if let Some(warning) = &answer.warning {
        output.insert("systemMessage".into(), json!(warning));
    }
    if let Some(context) = &answer.context {
        let specific = json!({ "hookEventName": context_event, "additionalContext": context });
        output.insert("hookSpecificOutput".into(), specific);
    }
    if output.is_empty() { Reply::default() } else { Reply::json(output.into()) }
}

pub fn steps_to_enable_hooks(machine: &Machine, settings: &Path) -> Vec<String> {
    let is_off = installed::read_settings(settings)["disableAllHooks"] == true;
    let step = format!("Hooks are off: take `disableAllHooks` out of {}", machine.short(settings));
    Vec::from_iter(is_off.then_some(step))
}
