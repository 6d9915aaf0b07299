//! Putting a solution, or the lack of one, into words.

pub mod building;
mod diagnose;
pub mod explain;
pub mod notes;
