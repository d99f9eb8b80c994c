//! Who really called a hook. Some agents run the hooks of others, so the slug in a hook's command
//! says only whose settings it stands in.

use std::env;

use super::protocol::Payload;
use super::{
    Agent, antigravity, claude_code, codex, copilot, cursor, devin, find, gemini, grok, qwen,
    windsurf,
};

pub fn caller(wired: &str, payload: &Payload) -> Option<&'static dyn Agent> {
    find(match wired {
        claude_code::SLUG => sender_of(payload),
        cursor::SLUG if sender_of(payload) == grok::SLUG => grok::SLUG,
        copilot::CLI | copilot::VSCODE if payload.has("timestamp") => copilot::running_here(),
        wired => wired,
    })
}

/// The order matters. Variables come last, since an agent inherits those of the one that started it.
fn sender_of(payload: &Payload) -> &'static str {
    let has = |key| payload.has(key);
    let is_geminis_event =
        || payload.event_name().is_some_and(|name| gemini::OWN_EVENTS.contains(&&*name));
    if has("workspaceRoot") {
        grok::SLUG
    } else if has("cursor_version") {
        cursor::SLUG
    } else if has("conversationId") {
        antigravity::SLUG
    } else if has("agent_action_name") {
        windsurf::SLUG
    } else if has("timestamp") && is_geminis_event() {
        gemini::SLUG
    } else if has("turn_id") && !has("prompt_id") {
        codex::SLUG
    } else if has("timestamp") && has("permission_mode") {
        qwen::SLUG
    } else if has("timestamp") {
        copilot::running_here()
    } else if !has("transcript_path") && env::var_os(devin::PROJECT_VARIABLE).is_some() {
        devin::SLUG
    } else {
        claude_code::SLUG
    }
}
