//! `torchferry resolve`.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::batch::Batch;
use super::console::Console;
use super::fetch::Goal;
use super::global::Global;
use super::report;
use crate::base::digest::Sha256;
use crate::base::text::join;
use crate::error::{Error, Result};
use crate::ferry::{Context, Urls};
use crate::plan::{Plan, job};
use crate::request::Request;

/// Print the files that a request needs, without fetching them
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  torchferry resolve --torch 2.5.1 --cuda 12.1 --python 3.11 --platform linux
  torchferry resolve --cuda cpu -r requirements.txt -o torchferry.lock
  torchferry resolve --lock torchferry.lock --urls")]
pub struct Args {
    /// Write the lock to this file
    #[arg(short, long, value_name = "FILE", conflicts_with_all = ["lock", "manifest"])]
    output: Option<PathBuf>,
    /// Print a line for each file: its URLs, tab-separated, best first
    #[arg(long, conflicts_with_all = ["json", "key"])]
    urls: bool,
    /// Print a key for a CI cache, which changes only when the files do
    #[arg(long)]
    key: bool,
    #[command(flatten)]
    goal: Goal,
}

impl Args {
    pub async fn run(self, global: &Global, console: &Arc<Console>) -> Result<()> {
        let ferry = global.ferry(console)?;
        let context = Context::new(ferry.clone());
        let urls = if self.urls || global.json { Urls::All } else { Urls::AsFarAsKnown };
        if let Some(path) = &self.goal.manifest {
            if self.goal.locked {
                let message = "`--locked` was given, and a manifest has no lock of its own";
                return Err(Error::input(message).hint(
                    "Its locks are in its bundles; \
                     `fetch --manifest FILE --locked -o DIR` checks those",
                ));
            }
            let (mut batch, mut plans) = (Batch::read(path, &self.goal.options)?, Vec::new());
            while let Some((name, request)) = batch.next(console) {
                let outcome = context.resolve(&request, urls).await;
                if let Ok(plan) = &outcome {
                    (!global.json && !self.key)
                        .then(|| console.data(self.text(plan)))
                        .transpose()?;
                    report::notes(console, plan);
                    plans.push(plan.clone());
                }
                batch.record(name, outcome.map(|plan| keyed_json(&plan)), console);
            }
            let key = cache_key(&plans);
            batch.finish(global.json, Some(&key), console)?;
            return if self.key && !global.json { console.data(key) } else { Ok(()) };
        }
        let (plan, access) = match (self.goal.lock(&ferry)?, &self.output) {
            (Some((plan, access)), _) => (plan, Some(access)),
            (None, Some(path)) => {
                let request = Request::new(&self.goal.options)?;
                (
                    context
                        .write_lock(&request, path, &self.goal.destination(PathBuf::new()))
                        .await?,
                    Some(request.access),
                )
            }
            (None, None) if self.goal.locked => {
                return Err(Error::usage("`--locked` needs a lock to check")
                    .hint("Name it with `--lock FILE` or `-o FILE`"));
            }
            (None, None) => {
                (context.resolve(&Request::new(&self.goal.options)?, urls).await?, None)
            }
        };
        let plan = match access.filter(|_| urls == Urls::All) {
            Some(access) => context.locate(plan, &access).await?,
            None => plan,
        };
        if global.json {
            console.json(&keyed_json(&plan))?;
        } else if self.key {
            console.data(cache_key(std::slice::from_ref(&plan)))?;
        } else {
            console.data(self.text(&plan))?;
        }
        report::notes(console, &plan);
        Ok(())
    }

    fn text(&self, plan: &Plan) -> String {
        if self.urls {
            join(plan.files.iter().map(|file| file.urls().join("\t")), "\n")
        } else {
            report::plan_table(plan)
        }
    }
}

fn keyed_json(plan: &Plan) -> serde_json::Value {
    let mut document = report::plan_json(plan);
    document["key"] = cache_key(std::slice::from_ref(plan)).into();
    document
}

fn cache_key(plans: &[Plan]) -> String {
    let files: BTreeSet<_> =
        plans.iter().flat_map(|plan| &plan.files).map(|file| job(file).key()).collect();
    format!("torchferry-1-{}", &Sha256::of(join(files, "\n")).to_string()[..32])
}
