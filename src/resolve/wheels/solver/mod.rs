//! Choosing versions with PubGrub.

pub mod prefetch;
pub mod problem;
pub mod provider;
pub mod solve;
