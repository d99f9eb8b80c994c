//! Checkpoints for AI coding sessions. `docs/architecture.md` is the map.
//!
//! The library exists for the `fp` binary and its tests; the stable interface is the command line.

pub mod agents;
pub mod app;
pub mod base;
pub mod commands;
pub mod engine;
pub mod mcp;
pub mod model;
pub mod setup;
pub mod terminal;
pub mod ui;
pub mod web;
