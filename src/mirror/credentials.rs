//! User names and passwords, each bound to the one server that it is for.

use std::collections::HashMap;

use url::{Origin, Url};

use crate::address::decode;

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
        if let Some(login) = written_in(url) {
            self.typed.insert(url.origin(), login);
        }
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
