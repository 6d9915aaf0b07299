//! Where one mirror keeps one file.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use futures::future::BoxFuture;
use tokio::sync::OnceCell;
use tokio::time::Instant;
use url::Url;

use super::circuit_breaker::Manner;
use super::fault::Fault;
use super::host::{Endpoint, Host};
use super::network::Network;
use super::query::Query;
use super::reply::Reply;
use crate::base::address::{Address, child};
use crate::base::sync::lock;

type Lookup = BoxFuture<'static, Result<Vec<Address>, Fault>>;
type Finder = dyn Fn() -> Lookup + Send + Sync;

#[derive(Clone)]
pub struct Location(Arc<Inner>);

struct Inner {
    endpoint: Arc<Endpoint>,
    custom: Custom,
    /// Where its redirects last ended, if it is `Custom::Signs`.
    signed: Mutex<Option<Address>>,
    /// Addresses to try in turn. A PyPI mirror's are known only once its page has been read.
    urls: OnceCell<Vec<Address>>,
    finder: Option<Box<Finder>>,
    found_at: OnceLock<Instant>,
    /// The first of the addresses that is still worth trying.
    working: AtomicUsize,
}

/// What a server does that others do not.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Custom {
    None,
    /// It answers 403 for what it lacks.
    Bucket,
    /// It redirects to an address that works for a while, and limits how often it is asked for one.
    Signs,
}

impl Location {
    pub fn at(endpoint: &Arc<Endpoint>, urls: Vec<Address>) -> Self {
        Self::new(endpoint, Custom::None, Some(urls), None)
    }

    /// A path below the mirror's own address.
    pub fn below(endpoint: &Arc<Endpoint>, path: &str) -> Self {
        Self::at(endpoint, vec![child(&endpoint.base, path).into()])
    }

    /// A path on a server that answers 403 for what it lacks.
    pub fn in_bucket(endpoint: &Arc<Endpoint>, path: &str) -> Self {
        Self::new(
            endpoint,
            Custom::Bucket,
            Some(vec![child(&endpoint.base, path).into()]),
            None,
        )
    }

    /// A location that is looked up only if it is used.
    pub fn lazy(
        endpoint: &Arc<Endpoint>,
        finder: impl Fn() -> Lookup + Send + Sync + 'static,
    ) -> Self {
        Self::new(endpoint, Custom::None, None, Some(Box::new(finder)))
    }

    /// A model's file, on a server that may redirect to a signed address.
    pub fn signed(endpoint: &Arc<Endpoint>, url: Url) -> Self {
        Self::new(endpoint, Custom::Signs, Some(vec![url.into()]), None)
    }

    /// The same, where the file is looked up only if it is used.
    pub fn signed_once_found(
        endpoint: &Arc<Endpoint>,
        finder: impl Fn() -> Lookup + Send + Sync + 'static,
    ) -> Self {
        Self::new(endpoint, Custom::Signs, None, Some(Box::new(finder)))
    }

    fn new(
        endpoint: &Arc<Endpoint>,
        custom: Custom,
        urls: Option<Vec<Address>>,
        finder: Option<Box<Finder>>,
    ) -> Self {
        let (endpoint, urls) = (Arc::clone(endpoint), OnceCell::new_with(urls));
        Self(Arc::new(Inner {
            endpoint,
            custom,
            signed: Mutex::default(),
            urls,
            finder,
            found_at: OnceLock::new(),
            working: AtomicUsize::new(0),
        }))
    }

    pub fn endpoint(&self) -> &Endpoint {
        &self.0.endpoint
    }

    pub fn host(&self) -> &Arc<Host> {
        &self.0.endpoint.host
    }

    /// Whether the mirror has been late or failing, for pages or for files.
    pub fn is_demoted(&self) -> bool {
        self.endpoint().health.is_demoted() || self.host().files.is_demoted()
    }

    /// The addresses known so far, best first.
    pub fn known_urls(&self) -> &[Address] {
        let Some(urls) = self.0.urls.get() else {
            return &[];
        };
        &urls[self.0.working.load(Ordering::Relaxed)..]
    }

    /// When looking up the addresses ended, or last seemed to move.
    pub(in crate::mirror) fn last_lookup_progress(&self) -> Option<Instant> {
        if self.0.urls.initialized() {
            self.0.found_at.get().copied()
        } else {
            self.endpoint().health.last_heard()
        }
    }

    /// Every address, looking them up if that has not been done.
    pub async fn urls(&self) -> Result<&[Address], Fault> {
        let look_up = || async {
            let finder = self.0.finder.as_ref().ok_or(Fault::Absent)?;
            let urls = finder().await?;
            let _ = self.0.found_at.set(Instant::now());
            Ok::<_, Fault>(urls)
        };
        Ok(self.0.urls.get_or_try_init(look_up).await?)
    }

    pub async fn open(&self, network: &Network, query: Query) -> Result<Reply, Fault> {
        self.open_beside(network, query, "").await
    }

    /// Opens the file whose name is this one's followed by `suffix`.
    pub async fn open_beside(
        &self,
        network: &Network,
        query: Query,
        suffix: &str,
    ) -> Result<Reply, Fault> {
        let manner = if !suffix.is_empty() {
            Manner::SideFile
        } else if query.head {
            Manner::Head
        } else if query.span.is_some() {
            Manner::Range
        } else {
            Manner::Whole
        };
        let circuit_breaker = &self.endpoint().circuit_breaker;
        let _turn = circuit_breaker
            .enter(manner)
            .await
            .map_err(as_callers_know_it)?;
        let outcome = self.try_each(network, query, suffix).await;
        circuit_breaker.record(manner, outcome.as_ref().err());
        if outcome.is_ok() {
            self.host().files.hear();
        }
        outcome.map_err(as_callers_know_it)
    }

    /// For the downloader, which limits its own requests and drops a mirror that refuses.
    pub async fn open_at_once(&self, network: &Network, query: Query) -> Result<Reply, Fault> {
        let query = Query {
            is_urgent: true,
            ..query
        };
        self.try_each(network, query, "")
            .await
            .map_err(as_callers_know_it)
    }

    async fn try_each(
        &self,
        network: &Network,
        query: Query,
        suffix: &str,
    ) -> Result<Reply, Fault> {
        let query = Query {
            bucket: self.0.custom == Custom::Bucket,
            ..query
        };
        self.endpoint().health.set_asked();
        let urls = self.urls().await?;
        let mut outcome = Err(Fault::Absent);
        for (index, url) in urls
            .iter()
            .enumerate()
            .skip(self.0.working.load(Ordering::Relaxed))
        {
            let url = url.with_suffix(suffix);
            let is_last = index + 1 == urls.len();
            outcome = if self.0.custom == Custom::Signs {
                Box::pin(self.send_signed(network, &url, query)).await
            } else {
                network.send(self.host(), &url, query).await
            };
            match &outcome {
                // A guessed address may lead to a server's catch-all page.
                Ok(reply) if reply.claims_html() && !is_last => {}
                Ok(_) => {
                    self.0.working.store(index, Ordering::Relaxed);
                    break;
                }
                Err(fault) if fault.is_transient() => break,
                Err(_) => {}
            }
        }
        outcome
    }

    /// Uses the last signed address for as long as it works, and then asks `url` for another.
    async fn send_signed(
        &self,
        network: &Network,
        url: &Address,
        query: Query,
    ) -> Result<Reply, Fault> {
        let remembered = lock(&self.0.signed).clone();
        let first = remembered.as_ref().unwrap_or(url);
        let mut outcome = network.send(self.host(), first, query).await;
        if let Err(fault) = &outcome {
            *lock(&self.0.signed) = None;
            // A new address too may expire on a slow link before it is used.
            let may_have_expired = matches!(fault, Fault::Refused(403) | Fault::RangeRefused);
            if may_have_expired || (remembered.is_some() && !fault.is_transient()) {
                outcome = network.send(self.host(), url, query).await;
            }
        }
        if let Ok(reply) = &outcome {
            let address = reply.address();
            *lock(&self.0.signed) = (address != *url && !reply.claims_html()).then_some(address);
        }
        outcome
    }
}

impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Location")
            .field(&self.host().name)
            .field(&self.known_urls())
            .finish()
    }
}

/// Only the circuit breaker tells a refused range from one that is not served.
fn as_callers_know_it(fault: Fault) -> Fault {
    if fault == Fault::RangeRefused {
        Fault::NoRanges
    } else {
        fault
    }
}

impl Network {
    /// Where the mirrors keep another publisher's file, by their `[mirror.urls]` lines.
    pub fn routes(&self, address: &Address) -> Vec<Location> {
        let copies = self.copies(address).into_iter();
        let location = |(endpoint, url): (_, Url)| Location::at(&endpoint, vec![url.into()]);
        copies.map(location).collect()
    }
}
