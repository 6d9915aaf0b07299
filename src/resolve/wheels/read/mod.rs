//! Getting a listed file's metadata, with as little downloading as possible.

pub mod reader;
pub mod remote_wheel;
