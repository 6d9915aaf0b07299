//! Mirrors: their configuration, the HTTP client, and asking several for one thing.

pub mod ask;
mod client;
mod config;
mod credentials;
mod fault;
mod gate;
mod host;
mod known;
mod location;
mod network;
mod reply;
mod trust;

pub use self::client::{Connection, Proxy, Query, Span};
pub use self::config::{Layout, Mirror, Mirrors, Tree};
pub use self::fault::{Failures, Fault};
pub use self::host::{Endpoint, Host};
pub use self::location::{Location, child};
pub use self::network::Network;
pub use self::reply::Reply;
