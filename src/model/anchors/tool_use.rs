//! What made a step, as its trailers keep it.

use serde::{Deserialize, Serialize};

use super::anchor::Label;
use super::trailers::TOOL;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ToolUse {
    /// As the agent names it.
    pub tool: String,
    pub command: Option<String>,
    /// From the project's root, unless they lie outside.
    pub paths: Vec<String>,
}

impl ToolUse {
    /// In the order in which the agent reported them. An anchor has none.
    pub fn recorded_in(label: &Label) -> Vec<Self> {
        label.extras(TOOL).filter_map(|json| serde_json::from_str(json).ok()).collect()
    }

    pub fn remove_from(label: &mut Label) {
        label.extra.retain(|(key, _)| key != TOOL);
    }

    pub fn trailer(&self) -> (String, String) {
        (TOOL.to_owned(), serde_json::json!(self).to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::anchors::{Anchor, AnchorId, trailers};
    use crate::model::files::Hash;

    #[test]
    fn any_command_is_read_back_from_a_description() {
        let used = ["rm a", "a  b\n\nFp-Name: \"c\"\u{2028}"].map(|command| ToolUse {
            tool: "Bash".to_owned(),
            command: Some(command.to_owned()),
            paths: vec!["a b".to_owned()],
        });
        let label =
            Label { extra: used.iter().map(ToolUse::trailer).collect(), ..Label::human("a") };
        let (id, tree, git) = (AnchorId([0; 16]), Hash::empty_tree(), Default::default());
        let step = Anchor { id, label, git, unix_ms: 0, order: 0, revision: 0, tree };
        let read = trailers::parse(id, tree, &trailers::describe(&step)).unwrap();
        assert_eq!(ToolUse::recorded_in(&read.label), used);
    }
}
