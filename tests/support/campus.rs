//! The built-in shape of mirrors as a campus sees it: blocked origins and university mirrors, all
//! behind one link.

use std::time::Duration;

use super::link::Link;
use super::sandbox::Sandbox;
use super::server::{Request, Server};

pub struct Campus {
    pub link: Link,
    pub polite: Vec<Server>,
    pub ordinary: Option<Server>,
    origins: String,
}

/// The most that any one polite mirror has seen.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Load {
    pub at_once: usize,
    pub requests_a_second: usize,
    pub ranges_a_second: usize,
}

impl Campus {
    /// Three hanging origins, and then five polite copies of `site`.
    pub fn new(site: &Server, link: Link) -> Self {
        let mut origins = String::new();
        for (name, source, path) in [
            ("pytorch", "torch", "whl"),
            ("pytorch-r2", "torch", "whl"),
            ("pypi", "pypi", "simple"),
        ] {
            let server = Server::behind(&link);
            server.rule(|_, response| response.hang = true);
            let url = &server.url;
            origins +=
                &format!("[[mirror]]\nname = '{name}'\norigin = true\n{source} = '{url}/{path}'\n");
        }
        Self {
            polite: (0..5).map(|_| site.twin_behind(&link)).collect(),
            ordinary: None,
            origins,
            link,
        }
    }

    /// Adds a mirror that is not polite, listed last.
    pub fn with_ordinary(mut self) -> Self {
        self.ordinary = Some(self.polite[0].twin_behind(&self.link));
        self
    }

    pub fn sandbox(&self) -> Sandbox {
        let mut text = self.origins.clone();
        for (number, server) in self.polite.iter().enumerate() {
            text += &server.entry(&format!("university{number}"));
            text += "polite = true\n";
        }
        if let Some(server) = &self.ordinary {
            text += &server.entry("company");
        }
        Sandbox::with_mirrors(&text)
    }

    /// The mirrors that answer, in listed order.
    pub fn mirrors(&self) -> impl Iterator<Item = &Server> {
        self.polite.iter().chain(&self.ordinary)
    }

    pub fn heaviest_load(&self) -> Load {
        let mut load = Load::default();
        for server in &self.polite {
            let mut requests = server.requests();
            load.at_once = load.at_once.max(server.most_at_once());
            load.requests_a_second = load.requests_a_second.max(most_in_a_second(&requests));
            requests.retain(|request| request.header("range").is_some());
            load.ranges_a_second = load.ranges_a_second.max(most_in_a_second(&requests));
        }
        load
    }
}

fn most_in_a_second(requests: &[Request]) -> usize {
    let within_a_second_of = |first: &Request| {
        let second = first.time..first.time + Duration::from_secs(1);
        let all = requests.iter();
        all.filter(|other| second.contains(&other.time)).count()
    };
    requests.iter().map(within_a_second_of).max().unwrap_or(0)
}
