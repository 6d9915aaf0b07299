//! Choosing versions with PubGrub.

pub mod candidates;
pub mod decisions;
mod needs;
pub mod node;
pub mod prefetch;
pub mod problem;
mod provider;
mod search;
pub mod solve;
mod table_needs;
