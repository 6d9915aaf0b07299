//! Mirrors, in three layers. Each uses only those before it: `config`, `http` and `select`.

mod config;
mod http;
mod select;

pub use self::config::entry::{Layout, Mirror};
pub use self::config::known;
pub use self::config::list::Mirrors;
pub use self::config::tree::{Tree, channel_spelling};
pub use self::http::connection::{Connection, Proxy};
pub use self::http::credentials::HubToken;
pub use self::http::failures::Failures;
pub use self::http::fault::{Fault, Withheld};
pub use self::http::history::History;
pub use self::http::host::{Endpoint, Host};
pub use self::http::location::Location;
pub use self::http::network::Network;
pub use self::http::query::{Query, Span, Wanted};
pub use self::http::reply::Reply;
pub use self::select::{ask, outage};
pub use crate::base::address::child;
