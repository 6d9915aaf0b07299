//! Putting a solution, or the lack of one, into words.

mod diagnose;
pub mod explain;
pub mod notes;
