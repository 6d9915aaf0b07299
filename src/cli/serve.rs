//! `torchferry serve`.

use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;

use serde_json::json;

use super::console::Console;
use super::global::Global;
use crate::error::{Error, Result};
use crate::plan::LOCK_NAME;
use crate::serve::{Site, export, serve};
use crate::text::count;

/// Serve bundles as a package index and a conda channel
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  torchferry serve bundle --bind 0.0.0.0
  torchferry serve bundles --export /var/www/packages")]
pub struct Args {
    /// Bundles, or folders of bundles
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// Address to listen on, with or without a port
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    bind: String,
    /// Port to listen on; 0 picks a free one
    #[arg(long, default_value_t = 8080)]
    port: u16,
    /// Write the same tree as static files, instead of serving it
    #[arg(long, value_name = "DIR", conflicts_with_all = ["bind", "port"])]
    export: Option<PathBuf>,
}

impl Args {
    pub async fn run(self, global: &Global, console: &Console) -> Result<()> {
        let bundles: Vec<_> = self.folders.into_iter().flat_map(bundles_in).collect();
        if let Some(folder) = self.export {
            let site = Site::new(&bundles, "http://SERVER")?;
            export(&site, &folder)?;
            console.status(format!(
                "Wrote {} to `{}`",
                count(site.entries.len(), "file"),
                folder.display()
            ));
            return if global.json {
                console.json(&json!({"version": 1, "files": site.entries.len()}))
            } else {
                Ok(())
            };
        }
        let with_port = || {
            Some(SocketAddr::new(
                self.bind.replace("localhost", "127.0.0.1").parse::<IpAddr>().ok()?,
                self.port,
            ))
        };
        let address = self.bind.parse().ok().or_else(with_port);
        let address = address.ok_or_else(|| {
            Error::usage(format!("`{}` is not an IP address", self.bind))
                .hint("Write it as `0.0.0.0` or `0.0.0.0:8080`")
        })?;
        let listener = tokio::net::TcpListener::bind(address).await.map_err(|error| {
            Error::network(format!("Cannot listen on {address}: {error}"))
                .hint("Choose another with `--port`")
        })?;
        let url = format!("http://{}", listener.local_addr()?);
        let site = Site::new(&bundles, &url)?;
        console.status(format!(
            "Serving {}. The front page has the commands; Ctrl-C stops.",
            count(bundles.len(), "bundle")
        ));
        console.data(if global.json {
            json!({"version": 1, "url": url}).to_string()
        } else {
            url
        })?;
        serve(site, listener).await
    }
}

/// The folder itself, or the bundles that a manifest wrote into it.
fn bundles_in(folder: PathBuf) -> Vec<PathBuf> {
    let mut inner: Vec<_> = folder
        .read_dir()
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.path())
        .filter(|path| path.join(LOCK_NAME).exists())
        .collect();
    inner.sort();
    if inner.is_empty() || folder.join(LOCK_NAME).exists() { vec![folder] } else { inner }
}
