//! Source trees: what they declare, and their snapshots. None of their code is ever run.

pub mod archive;
pub mod declared;
pub mod files;
pub mod git;
pub mod lines;
pub mod listing;
pub mod origin;
pub mod scm;
mod setup_py;
mod sizes;
