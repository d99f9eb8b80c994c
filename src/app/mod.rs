//! What the command line, the MCP server and the two browsers share: actions on a project, and
//! their results as plain data. The data's JSON form is what `--json` prints. Nothing here prints.

pub mod anchors;
pub mod bisect;
pub mod blame;
pub mod browse;
pub mod chat;
pub mod check;
pub mod confirm;
pub mod diff;
pub mod export;
pub mod forget;
pub mod gc;
pub mod handoff;
pub mod hook;
pub mod log;
pub mod notes;
pub mod readable;
pub mod recover;
pub mod restore;
pub mod run;
pub mod show;
pub mod status;
mod steps;
pub mod titler;
pub mod turns;
pub mod wording;
pub mod writing;
