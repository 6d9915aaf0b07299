//! The flags that every command takes, and the environment behind them.

use std::env;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use etcetera::BaseStrategy;

use super::console::Console;
use super::other_caches;
use super::units;
use crate::base::address::Address;
use crate::base::read::read_user_file;
use crate::diagnostic::message;
use crate::environment::Surroundings;
use crate::error::{Error, Result};
use crate::ferry::Ferry;
use crate::mirror::{Connection, HubToken, Mirrors, Proxy};
use crate::store::Store;

#[derive(clap::Args)]
#[command(next_help_heading = "Global options", about = None, long_about = None)]
pub struct Global {
    /// Use this list of mirrors instead of the built-in one
    #[arg(
        long,
        global = true,
        env = "TORCHFERRY_MIRRORS_FILE",
        value_name = "FILE",
        hide_env_values = true
    )]
    mirrors_file: Option<PathBuf>,
    /// Use only these mirrors, in this order
    #[arg(
        long = "mirror",
        global = true,
        value_name = "NAME,...",
        value_delimiter = ','
    )]
    mirror_names: Vec<String>,
    /// Keep downloads here
    #[arg(
        long,
        global = true,
        env = "TORCHFERRY_CACHE_DIR",
        value_name = "DIR",
        hide_env_values = true
    )]
    cache_dir: Option<PathBuf>,
    /// Neither read nor fill the cache, and look in no other tool's
    #[arg(long, global = true)]
    pub no_cache: bool,
    /// Also look in this folder for files that need not be downloaded, even unfinished ones
    #[arg(long, global = true, value_name = "DIR")]
    reuse: Vec<PathBuf>,
    /// Use only what this machine holds, and make no request
    #[arg(long, global = true)]
    offline: bool,
    /// Cap the download speed, such as 500K or 2M (bytes a second)
    #[arg(long, global = true, value_name = "RATE", value_parser = units::rate)]
    limit_rate: Option<u64>,
    /// Give up a request after this much silence
    #[arg(long, global = true, env = "TORCHFERRY_TIMEOUT", value_name = "SECONDS",
          default_value_t = 15, value_parser = clap::value_parser!(u64).range(1..=3600),
          hide_env_values = true)]
    timeout: u64,
    /// Retry a mirror this often while it makes no progress
    #[arg(long, global = true, env = "TORCHFERRY_RETRIES", value_name = "N", default_value_t = 5,
          value_parser = clap::value_parser!(u32).range(..=10_000), hide_env_values = true)]
    retries: u32,
    /// Wait this long for a link that goes down, such as 90s or 2h
    #[arg(long, global = true, env = "TORCHFERRY_WAIT", value_name = "TIME", default_value = "30m",
          value_parser = units::duration, hide_env_values = true)]
    wait: Duration,
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, global = true, value_name = "FILE")]
    cert: Option<PathBuf>,
    /// Send every request through this HTTP or SOCKS proxy
    #[arg(long, global = true, value_name = "URL")]
    proxy: Option<String>,
    /// Also send your Hugging Face token to these mirrors of the Hub
    #[arg(long, global = true, value_name = "NAME,...", value_delimiter = ',')]
    send_token: Vec<String>,
    /// Print one JSON document
    #[arg(long, global = true)]
    pub json: bool,
    /// Print only data and errors
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Also print each request, each fault and the lesser notes
    #[arg(short, long, global = true, action = clap::ArgAction::Count)]
    pub verbose: u8,
    /// Speak English (en) or Chinese (zh) [default: the system's language]
    // `language::chosen` has read it already.
    #[arg(
        long,
        global = true,
        env = "TORCHFERRY_LANG",
        value_name = "en|zh",
        hide_env_values = true
    )]
    lang: Option<String>,
}

impl Global {
    pub fn ferry(&self, console: &Arc<Console>) -> Result<Ferry> {
        let listener = Arc::clone(console);
        let mut mirrors = self.mirrors()?;
        if let Some((name, text)) = variable(&["HF_ENDPOINT"])
            && self.mirror_names.is_empty()
        {
            match Address::parse(&text) {
                Ok(endpoint) => mirrors.prefer_hub(endpoint),
                Err(error) => console.note(&message!("setting-ignored", name, error).info()),
            }
        }
        mirrors.trust_with_token(&self.send_token)?;
        let mut ferry = Ferry::new(mirrors).on_event(move |event| listener.event(event));
        ferry.connection = self.connection(console)?;
        if let Some(path) = self.reuse.iter().find(|path| !path.is_dir()) {
            return Err(Error::usage(message!(
                "reuse-needs-folder",
                path = path.display()
            )));
        }
        ferry = ferry.with_wait(self.wait).reusing(self.reuse.clone());
        if self.no_cache {
            return Ok(ferry);
        }
        Ok(ferry
            .with_cache(self.cache_dir()?)
            .reusing(other_caches::folders()))
    }

    pub fn mirrors(&self) -> Result<Mirrors> {
        let mirrors = match self.mirrors_file.clone().or_else(personal_mirrors_file) {
            Some(path) => Mirrors::from_file(path)?,
            None => Mirrors::built_in()?,
        };
        if self.mirror_names.is_empty() {
            Ok(mirrors)
        } else {
            mirrors.only(&self.mirror_names)
        }
    }

    /// The cache, for a command that can do without one.
    pub fn store(&self) -> Option<Store> {
        let folder = self.cache_dir().ok().filter(|_| !self.no_cache)?;
        Some(Store::lasting(folder))
    }

    pub fn cache_dir(&self) -> Result<PathBuf> {
        let usual = || {
            Some(
                etcetera::choose_base_strategy()
                    .ok()?
                    .cache_dir()
                    .join("torchferry"),
            )
        };
        let folder = self.cache_dir.clone().or_else(usual);
        folder.ok_or_else(|| Error::usage(message!("no-home")))
    }

    fn connection(&self, console: &Console) -> Result<Connection> {
        let home = etcetera::home_dir().unwrap_or_default();
        let mut netrc = path_in("NETRC")
            .into_iter()
            .chain([home.join(".netrc"), home.join("_netrc")]);
        let mut certificates: Vec<_> = self.cert.clone().into_iter().collect();
        for name in ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"] {
            match path_in(name) {
                Some(path) if path.is_file() => certificates.push(path),
                // A stale variable is common, and harmless while the system's own authorities do.
                Some(path) => console
                    .note(&message!("certificate-ignored", name, path = path.display()).info()),
                None => {}
            }
        }
        certificates.dedup();
        Ok(Connection {
            offline: self.offline,
            timeout: Duration::from_secs(self.timeout),
            retries: self.retries,
            rate_limit: self.limit_rate,
            certificates,
            proxies: self.proxies()?,
            netrc: netrc.find(|path| path.is_file()),
            hub_token: hub_token(&home, console),
            ..Connection::default()
        })
    }

    /// The flag comes first, then the scheme's own variable, then the one for all.
    fn proxies(&self) -> Result<Vec<Proxy>> {
        let except = variable(&["no_proxy", "NO_PROXY"])
            .map(|(_, hosts)| hosts)
            .unwrap_or_default();
        let mut proxies = Vec::new();
        for scheme in Proxy::SCHEMES {
            let for_scheme = format!("{scheme}_proxy");
            let named = match &self.proxy {
                Some(text) => Some(("`--proxy`".to_owned(), text.clone())),
                None => variable(&[
                    &for_scheme,
                    &for_scheme.to_uppercase(),
                    "all_proxy",
                    "ALL_PROXY",
                ]),
            };
            if let Some((set_by, text)) = named {
                proxies.push(Proxy {
                    except: except.clone(),
                    ..Proxy::new(scheme, &text, set_by)?
                });
            }
        }
        Ok(proxies)
    }
}

pub fn surroundings() -> Result<Surroundings> {
    Ok(Surroundings {
        home: etcetera::home_dir().map_err(|_| Error::usage(message!("no-home")))?,
        active: variable(&["VIRTUAL_ENV", "CONDA_PREFIX"]).map(|(_, folder)| folder.into()),
    })
}

/// The variable's, or else the one that `hf auth login` has saved.
fn hub_token(home: &Path, console: &Console) -> Option<HubToken> {
    let (_, switch) = variable(&["HF_HUB_DISABLE_IMPLICIT_TOKEN"]).unwrap_or_default();
    if ["1", "ON", "YES", "TRUE"].contains(&switch.to_uppercase().as_str()) {
        return None;
    }

    let saved = || {
        let path =
            path_in("HF_TOKEN_PATH").unwrap_or_else(|| other_caches::hub_home(home).join("token"));
        Some((format!("`{}`", path.display()), read_user_file(&path).ok()?))
    };
    let (source, text) = variable(&["HF_TOKEN", "HUGGING_FACE_HUB_TOKEN"]).or_else(saved)?;
    if text.trim().is_empty() {
        return None;
    }
    HubToken::new(&text)
        .inspect_err(|error| {
            console.note(&message!("setting-ignored", name = source, error).info())
        })
        .ok()
}

fn personal_mirrors_file() -> Option<PathBuf> {
    let folder = etcetera::choose_base_strategy()
        .ok()?
        .config_dir()
        .join("torchferry");
    Some(folder.join("mirrors.toml")).filter(|path| path.exists())
}

/// The first of these variables that has a value, with its name.
pub fn variable(names: &[&str]) -> Option<(String, String)> {
    for name in names {
        if let Ok(value) = env::var(name)
            && !value.is_empty()
        {
            return Some(((*name).to_owned(), value));
        }
    }
    None
}

pub fn path_in(name: &str) -> Option<PathBuf> {
    variable(&[name]).map(|(_, value)| value.into())
}
