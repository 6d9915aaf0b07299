//! Mirrors: their configuration, the HTTP client, and asking several for one thing.

pub mod ask;
mod client;
mod config;
mod connection;
mod contender;
mod credentials;
mod fault;
mod gate;
mod history;
mod host;
pub mod known;
mod link;
mod list;
mod location;
mod network;
pub mod outage;
mod pace;
mod race;
mod reply;
mod throttle;
mod tree;
mod trust;
mod witnesses;

pub use self::client::{Query, Span};
pub use self::connection::{Connection, Proxy};
pub use self::credentials::HubToken;
pub use self::fault::{Failures, Fault, Withheld};
pub use self::history::History;
pub use self::host::{Endpoint, Host};
pub use self::list::{Layout, Mirror, Mirrors};
pub use self::location::{Location, child};
pub use self::network::Network;
pub use self::reply::Reply;
pub use self::tree::Tree;
