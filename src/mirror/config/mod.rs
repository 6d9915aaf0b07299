//! `mirrors.toml`, and the changes that a request makes to its list.

pub mod entry;
mod file;
pub mod known;
pub mod list;
pub mod tree;
