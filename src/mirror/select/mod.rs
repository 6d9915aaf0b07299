//! Asking several mirrors for one thing, and telling their failures from the link's.

pub mod ask;
mod link_health;
pub mod outage;
mod race;
mod request_target;
