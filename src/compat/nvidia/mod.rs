//! NVIDIA's cards, drivers and downloads.

pub mod architectures;
pub mod downloads;
pub mod gpus;
pub mod toolkits;
