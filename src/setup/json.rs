//! A JSON settings file that keeps its comments, order and layout while it is edited.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result, anyhow};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::files::{self, Files};
use crate::agents::config::Syntax;

const BOM: &str = "\u{feff}";

/// Comments and trailing commas, as editors allow them, and none of JSON5.
const JSONC: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

pub struct Settings {
    pub original: String,
    root: CstRootNode,
    pub top: CstObject,
    /// The text before any edit, with an empty object where it had no value.
    unedited: String,
}

impl Settings {
    /// A file that does not exist is an empty one.
    pub fn open(path: &Path) -> Result<Self> {
        let original = files::read_text(path)?.unwrap_or_default();
        let root = CstRootNode::parse(original.trim_start_matches(BOM), &JSONC)
            .map_err(|error| anyhow!("it is not valid JSON ({error})"))?;
        let top = root.object_value_or_create().context("it does not hold a JSON object")?;
        let mut names: Vec<_> = top.properties().iter().filter_map(|p| p.decoded_name()).collect();
        names.sort();
        // An edit would go to the first of the two, and agents read the last.
        let is_edited = |name: &str| name == "hooks" || name.to_lowercase().contains("mcp");
        if let Some(pair) = names.windows(2).find(|pair| pair[0] == pair[1] && is_edited(&pair[0]))
        {
            anyhow::bail!("it has the key \"{}\" twice", pair[0]);
        }
        Ok(Self { unedited: root.to_string(), original, root, top })
    }

    /// The object under `key`, made if need be.
    pub fn section(&self, key: &str) -> Result<CstObject> {
        self.top.object_value_or_create(key).with_context(|| format!("\"{key}\" is not an object"))
    }

    pub fn is_edited(&self) -> bool {
        self.root.to_string() != self.unedited
    }

    /// Whether the two, as edited, differ in nothing but white space and commas.
    pub fn says_the_same(&self, other: &Self) -> bool {
        tokens(&self.root.to_string()) == tokens(&other.root.to_string())
    }

    pub fn save(&self, path: &Path, files: &mut Files) -> Result<bool> {
        if !self.is_edited() {
            return Ok(false);
        }
        let bom = if self.original.starts_with(BOM) { BOM } else { "" };
        let text = format!("{bom}{}", self.root);
        // Taking entries out can leave line breaks and commas that the file did not have before.
        let first = files.first_backup(path).and_then(|backup| fs::read_to_string(backup).ok());
        let text = first.filter(|first| is_tidier(first, &text)).unwrap_or(text);
        match tokens(&text).concat().as_str() {
            "{}" | r#"{"version":1}"# => files.write_blank(path, text.as_bytes()),
            _ => files.write(path, text.as_bytes()),
        }
    }

    /// What keeps an agent that reads `syntax` from loading the file.
    pub fn obstacle(&self, syntax: Syntax) -> Option<&'static str> {
        let fails = |options| CstRootNode::parse(&self.unedited, &options).is_err();
        if syntax == Syntax::Unknown {
            None
        } else if !matches!(syntax, Syntax::Comments | Syntax::CommentsAndBom)
            && fails(ParseOptions { allow_comments: false, ..JSONC })
        {
            Some("comments")
        } else if fails(ParseOptions { allow_trailing_commas: false, ..JSONC }) {
            Some("trailing commas")
        } else if !matches!(syntax, Syntax::Bom | Syntax::CommentsAndBom)
            && self.original.starts_with(BOM)
        {
            Some("byte order mark")
        } else {
            None
        }
    }
}

/// Whether `first` differs from `text` only in white space and by having fewer trailing commas.
fn is_tidier(first: &str, text: &str) -> bool {
    let commas = |text: &str| text.matches(',').count();
    tokens(first) == tokens(text)
        && commas(first) <= commas(text)
        && first.starts_with(BOM) == text.starts_with(BOM)
}

/// All that a settings file holds but white space and commas. No value counts as an empty object.
fn tokens(text: &str) -> Vec<String> {
    fn of(node: &CstNode) -> Vec<String> {
        match node {
            CstNode::Container(container) => container.children().iter().flat_map(of).collect(),
            _ if node.is_whitespace() || node.is_newline() || node.is_comma() => Vec::new(),
            _ => vec![node.to_string()],
        }
    }
    let Ok(root) = CstRootNode::parse(text.trim_start_matches(BOM), &JSONC) else {
        return Vec::new();
    };
    root.object_value_or_create();
    root.children().iter().flat_map(of).collect()
}

pub fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => (*value).into(),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => text.into(),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(fields) => {
            CstInputValue::Object(fields.iter().map(|(k, v)| (k.clone(), input(v))).collect())
        }
    }
}

/// Removes the property `key` if nothing, not even a comment, is left in its list or object.
pub fn remove_if_empty(object: &CstObject, key: &str) {
    let Some(property) = object.get(key) else { return };
    let text = property.value().map(|value| value.to_string()).unwrap_or_default();
    if matches!(text.split_whitespace().collect::<String>().as_str(), "[]" | "{}") {
        property.remove();
    }
}
