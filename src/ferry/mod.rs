//! The library's entry point: settings, and the jobs that can be run with them.

mod context;
mod fetch;

use std::path::PathBuf;

pub use self::context::{Context, Urls};
pub use self::fetch::Fetch;
use crate::bundle::Destination;
use crate::error::Result;
use crate::event::{Event, Reporter};
use crate::mirror::{Connection, Mirrors};
use crate::plan::Plan;
use crate::request::{Access, Request};

/// Mirrors, a cache and a listener. Its methods need a multi-threaded Tokio runtime.
#[derive(Clone)]
pub struct Ferry {
    pub(crate) mirrors: Mirrors,
    pub(crate) connection: Connection,
    cache: Option<PathBuf>,
    reporter: Reporter,
}

impl Ferry {
    /// Uses these mirrors, with no cache and no listener.
    pub fn new(mirrors: Mirrors) -> Self {
        Self {
            mirrors,
            connection: Connection::default(),
            cache: None,
            reporter: Reporter::new(|_| {}),
        }
    }

    /// Keeps downloads in a folder that other runs may share.
    #[must_use]
    pub fn with_cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Calls a function with each event, possibly from several threads.
    #[must_use]
    pub fn on_event(self, listener: impl Fn(Event<'_>) + Send + Sync + 'static) -> Self {
        Self { reporter: Reporter::new(listener), ..self }
    }

    /// Uses only the cache, and makes no request.
    #[must_use]
    pub fn offline(mut self, offline: bool) -> Self {
        self.connection.offline = offline;
        self
    }

    /// Finds the files that a request needs, without fetching them.
    pub async fn resolve(&self, request: &Request) -> Result<Plan> {
        self.context().resolve(request, Urls::All).await
    }

    /// Resolves a request for a folder, keeping the versions that are locked there.
    pub async fn prepare(&self, request: &Request, destination: &Destination) -> Result<Fetch> {
        self.context().prepare(request, destination).await
    }

    /// Takes exactly the files of a lock.
    pub fn prepare_lock(&self, lock: Plan, destination: &Destination) -> Result<Fetch> {
        self.context().prepare_lock(lock, &Access::default(), destination)
    }

    fn context(&self) -> Context {
        Context::new(self.clone())
    }
}
