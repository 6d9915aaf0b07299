//! `torchferry cache`.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use super::console::Console;
use super::global::Global;
use super::{report, units};
use crate::base::text::{count, size};
use crate::error::Result;
use crate::plan::{LOCK_NAME, Plan};
use crate::store::{Policy, Store, prune, usage};

/// Show or shrink the download cache
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  torchferry cache info
  torchferry cache prune --older-than 30d --max-size 10GB
  torchferry cache prune --keep torchferry.lock")]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Print the cache's folder
    #[command(after_help = "Example:\n  torchferry cache dir")]
    Dir,
    /// Print what the cache holds
    #[command(after_help = "Example:\n  torchferry cache info --json")]
    Info,
    /// Remove entries, least recently used first
    #[command(after_help = "Example:\n  torchferry cache prune --keep a.lock --keep b.lock",
              group = clap::ArgGroup::new("policy").required(true).multiple(true))]
    Prune {
        /// Remove what has not been used for this long, such as 30d
        #[arg(long, value_name = "AGE", value_parser = units::age, group = "policy")]
        older_than: Option<Duration>,
        /// Remove until the cache is no larger than this, such as 10GB
        #[arg(long, value_name = "SIZE", value_parser = units::bytes, group = "policy")]
        max_size: Option<u64>,
        /// Keep the files of these locks or bundles; alone, it removes all else
        #[arg(long, value_name = "LOCK", num_args = 1.., group = "policy")]
        keep: Vec<PathBuf>,
        /// Remove everything
        #[arg(long, group = "policy", conflicts_with_all = ["older_than", "max_size", "keep"])]
        all: bool,
    },
}

impl Args {
    pub fn run(self, global: &Global, console: &Console) -> Result<()> {
        let store = Store::lasting(global.cache_dir()?);
        let folder = store.root().display().to_string();
        let (document, text) = match self.action {
            Action::Dir => (json!({"version": 1, "dir": folder}), folder),
            Action::Info => {
                let parts = usage(&store)?;
                let bytes: u64 = parts.iter().map(|(_, usage)| usage.bytes).sum();
                let rows = parts.iter().rev().map(|(part, usage)| {
                    vec![(*part).to_owned(), usage.files.to_string(), size(usage.bytes)]
                });
                let text =
                    format!("{folder}\n{}\nTotal: {}", report::table(rows, &[1, 2]), size(bytes));
                let parts: std::collections::BTreeMap<_, _> = parts.into_iter().collect();
                (json!({"version": 1, "dir": folder, "bytes": bytes, "parts": parts}), text)
            }
            Action::Prune { older_than, max_size, keep, all: _ } => {
                let mut policy = Policy { older_than, max_size, ..Policy::default() };
                for path in keep {
                    let plan =
                        Plan::from_lock(if path.is_dir() { path.join(LOCK_NAME) } else { path })?;
                    policy.keep.extend(plan.files.iter().filter_map(|file| file.sha256));
                }
                let removed = prune(&store, &policy)?;
                (
                    json!({"version": 1, "removed": removed}),
                    format!("Removed {} ({})", count(removed.files, "file"), size(removed.bytes)),
                )
            }
        };
        if global.json { console.json(&document) } else { console.data(text) }
    }
}
