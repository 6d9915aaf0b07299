//! Bundles as a package index and a conda channel, over HTTP or as static files.

mod connections;
mod export;
mod front_page;
mod http;
mod hub;
mod index;
mod live;
mod package;
mod site;

pub use self::export::export;
pub use self::http::serve;
pub use self::live::{Live, bundles_in};
pub use self::site::Site;
