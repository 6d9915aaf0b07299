//! Whether a set of packages holds everything that its members need.

pub mod conda;
pub mod wheels;
