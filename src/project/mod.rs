//! Source trees: what they declare, and their snapshots. None of their code is ever run.

pub mod archive;
pub mod files;
pub mod lines;
pub mod listing;
mod setup_py;
