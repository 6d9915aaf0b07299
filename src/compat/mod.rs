//! What no index can say about PyTorch, kept as tables in `data/`.

pub mod family;
pub mod limits;
pub mod releases;
mod table;
