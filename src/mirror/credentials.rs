//! Passwords and tokens, each bound to the one server that it is for.

use std::collections::HashMap;
use std::sync::Mutex;

use url::{Origin, Url};

use crate::base::address;
use crate::base::address::{MASK, decode};
use crate::base::sync::lock;

#[derive(Clone)]
pub struct Login {
    pub user: String,
    pub password: Option<String>,
}

#[derive(Default)]
pub struct Credentials {
    typed: HashMap<Origin, Login>,
    /// By host name, as netrc has them.
    netrc: HashMap<String, Login>,
    /// Addresses that hold a token, by their masked form. Everything else knows only that form.
    tokens: Mutex<HashMap<Url, Url>>,
}

impl Credentials {
    /// Adds netrc's machines. Its `default` entry is left out, as it would go to every mirror.
    pub fn read_netrc(&mut self, netrc: &uv_netrc::Netrc) {
        for (host, entry) in netrc.hosts.iter().filter(|(host, _)| *host != "default") {
            let login = Login { user: entry.login.clone(), password: Some(entry.password.clone()) };
            self.netrc.insert(host.to_ascii_lowercase(), login);
        }
    }

    /// Remembers an address's credentials for its scheme, host and port.
    pub fn remember(&mut self, url: &Url) {
        self.remember_tokens(url);
        if let Some(login) = written_in(url) {
            self.typed.insert(url.origin(), login);
        }
    }

    pub fn remember_tokens(&self, url: &Url) {
        let url = address::without_login(url);
        if address::has_secret(&url) {
            lock(&self.tokens).insert(address::public(&url), url);
        }
    }

    /// Puts back the tokens of the most alike address on the same server. `None` if one is unknown.
    pub fn with_tokens(&self, url: &Url) -> Option<Url> {
        let mut whole = address::without_login(url);
        if !whole.as_str().contains(MASK) {
            return Some(whole);
        }
        let tokens = lock(&self.tokens);
        let shared_start = |masked: &Url| {
            masked.path().bytes().zip(url.path().bytes()).take_while(|(a, b)| a == b).count()
        };
        let on_server = tokens.iter().filter(|(masked, _)| masked.origin() == url.origin());
        let (_, known) = on_server.max_by_key(|(masked, _)| {
            (shared_start(masked), masked.query() == url.query(), *masked)
        })?;

        let mut segments = Vec::new();
        for (index, segment) in url.path().split('/').enumerate() {
            segments.push(if segment == MASK {
                known.path().split('/').nth(index)?
            } else {
                segment
            });
        }
        whole.set_path(&segments.join("/"));
        if let Some(query) = url.query() {
            let mut pairs = Vec::new();
            for pair in query.split('&') {
                pairs.push(match pair.strip_suffix(MASK) {
                    Some(key) => known.query()?.split('&').find(|own| own.starts_with(key))?,
                    None => pair,
                });
            }
            whole.set_query(Some(&pairs.join("&")));
        }
        Some(whole)
    }

    pub fn for_url(&self, url: &Url) -> Option<Login> {
        let known =
            || self.typed.get(&url.origin()).or_else(|| self.netrc.get(url.host_str()?)).cloned();
        written_in(url).or_else(known)
    }
}

fn written_in(url: &Url) -> Option<Login> {
    (!url.username().is_empty() || url.password().is_some())
        .then(|| Login { user: decode(url.username()), password: url.password().map(decode) })
}
