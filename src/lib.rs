//! Checkpoints for AI coding sessions. `docs/architecture.md` is the map.
//!
//! The library exists for the `fp` binary and its tests; the stable interface is the command line.

pub mod agents;
pub mod app;
pub mod commands;
pub mod engine;
pub mod environment;
pub mod mask;
pub mod mcp;
pub mod patch;
pub mod problem;
pub mod setup;
pub mod terminal;
pub mod text;
pub mod timeline;
pub mod turns;
pub mod ui;
pub mod web;
