//! The mirrors as one run uses them.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use url::Url;

use super::client::Connection;
use super::config::{Layout, Mirror, Mirrors, Tree};
use super::credentials::Credentials;
use super::host::{Endpoint, Health, Host};
use super::location::Location;
use crate::base::address;
use crate::base::address::Address;
use crate::base::secrets::MASK;
use crate::base::sync::lock;
use crate::base::text::read_user_file;
use crate::error::{Error, Result};
use crate::event::Reporter;

pub struct Network {
    pub connection: Connection,
    pub reporter: Reporter,
    /// `None` when offline.
    pub(super) client: Option<reqwest::Client>,
    pub(super) credentials: Credentials,
    trees: BTreeMap<Tree, Vec<Arc<Endpoint>>>,
    /// Addresses from outside the mirrors file.
    others: Mutex<HashMap<Url, Arc<Endpoint>>>,
}

impl Network {
    /// `typed` holds the request's addresses, for their credentials.
    pub fn new(
        mirrors: &Mirrors,
        typed: &[Address],
        connection: Connection,
        reporter: Reporter,
    ) -> Result<Self> {
        let mut credentials = Credentials::default();
        if let Some(path) = &connection.netrc {
            // The parser's message can quote a password.
            let netrc = read_user_file(path)?.parse().map_err(|_| {
                Error::input(format!("`{}` is not a netrc file", path.display()))
                    .hint("Each entry reads `machine HOST login USER password PASSWORD`")
            })?;
            credentials.read_netrc(&netrc);
        }
        let mut trees = BTreeMap::<_, Vec<_>>::new();
        for mirror in &mirrors.0 {
            let host = Arc::new(Host::new(mirror));
            for (tree, url) in &mirror.trees {
                credentials.remember(url);
                let tree = trees.keys().find(|known| tree.is_like(known)).unwrap_or(tree).clone();
                trees.entry(tree).or_default().push(endpoint(&host, &url.public(), mirror.layout));
            }
        }
        typed.iter().for_each(|url| credentials.remember(url));
        let client = (!connection.offline).then(|| connection.client()).transpose()?;
        Ok(Self { connection, reporter, client, credentials, trees, others: Mutex::default() })
    }

    /// The mirrors of a tree, in listed order.
    pub fn endpoints(&self, tree: &Tree) -> &[Arc<Endpoint>] {
        self.trees.iter().find(|(own, _)| own.is_like(tree)).map_or(&[], |(_, endpoints)| endpoints)
    }

    /// Where the mirrors keep another publisher's file, by their `[mirror.urls]` lines.
    pub fn routes(&self, address: &Address) -> Vec<Location> {
        let mut locations = Vec::new();
        for (tree, endpoint) in self.trees() {
            if let Tree::Publisher(start) = tree
                && let Some(rest) = address.exposed().as_str().strip_prefix(start.as_str())
                && let Ok(url) = format!("{}{rest}", endpoint.base).parse::<Url>()
            {
                locations.push(Location::at(endpoint, vec![url.into()]));
            }
        }
        locations
    }

    pub fn trees(&self) -> impl Iterator<Item = (&Tree, &Arc<Endpoint>)> {
        self.trees
            .iter()
            .flat_map(|(tree, endpoints)| endpoints.iter().map(move |endpoint| (tree, endpoint)))
    }

    /// An address from outside the mirrors file, as the origin of whatever it serves.
    pub fn endpoint_at(&self, address: &Address) -> Arc<Endpoint> {
        self.credentials.remember_tokens(address);
        let url = address.public();
        let mut others = lock(&self.others);
        if let Some(known) = others.get(&url) {
            return Arc::clone(known);
        }
        let listed =
            self.trees().map(|(_, endpoint)| endpoint).filter(|endpoint| endpoint.host.polite);
        let same_server =
            listed.chain(others.values()).find(|known| known.base.origin() == url.origin());
        let host = same_server.map_or_else(
            || {
                Arc::new(Host::new(&Mirror {
                    name: address::authority(&url),
                    origin: true,
                    ..Mirror::default()
                }))
            },
            |known| Arc::clone(&known.host),
        );
        Arc::clone(others.entry(url.clone()).or_insert(endpoint(&host, &url, Layout::Index)))
    }

    pub fn has_credentials_for(&self, url: &Url) -> bool {
        self.credentials.login_for(&url.into()).is_some() || url.as_str().contains(MASK)
    }

    /// The polite mirror that a redirect has led to, whose limits then apply.
    pub(super) fn polite_host_at(&self, address: &Address) -> Option<&Host> {
        let url = address.exposed();
        let mut endpoints = self.trees().map(|(_, endpoint)| endpoint);
        endpoints
            .find(|known| {
                known.host.polite
                    && known.base.host() == url.host()
                    && known.base.port() == url.port()
            })
            .map(|known| &*known.host)
    }

    /// A line for each mirror that failed as a whole.
    pub fn troubles(&self) -> Vec<String> {
        let troubled = self.trees().filter_map(|(_, endpoint)| {
            let fault = endpoint.health.trouble().or_else(|| endpoint.host.files.trouble())?;
            Some((&endpoint.host.name, fault))
        });
        let by_name: BTreeMap<_, _> = troubled.collect();
        by_name.into_iter().map(|(name, fault)| format!("Mirror {name} {fault}")).collect()
    }
}

fn endpoint(host: &Arc<Host>, url: &Url, layout: Layout) -> Arc<Endpoint> {
    Arc::new(Endpoint {
        host: Arc::clone(host),
        base: url.clone(),
        layout,
        health: Health::default(),
        files: super::gate::Gate::default(),
    })
}
