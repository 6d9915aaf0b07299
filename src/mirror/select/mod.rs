//! Asking several mirrors for one thing, and telling their failures from the link's.

pub mod ask;
mod contender;
pub mod outage;
mod race;
mod witnesses;
