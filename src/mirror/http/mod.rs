//! One request to one server, under that server's limits and the link's.

mod circuit_breaker;
pub mod client;
pub mod connection;
pub mod credentials;
pub mod failures;
pub mod fault;
pub mod history;
pub mod host;
pub mod link;
pub mod location;
pub mod network;
pub mod pace;
pub mod query;
pub mod reply;
mod throttle;
mod trust;
pub mod watch;
