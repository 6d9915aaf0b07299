//! `torchferry fetch`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value, json};

use super::batch::Batch;
use super::console::Console;
use super::global::Global;
use super::report;
use crate::bundle::{Destination, Scratch, WorkFolder};
use crate::error::Result;
use crate::ferry::{Context, Ferry, Fetch};
use crate::plan::Plan;
use crate::request::{Access, Options, Request};

/// Resolve, download and verify a request, and write its bundle
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  torchferry fetch --torch 2.5.1 --cuda 12.1 --python 3.11 \\
      --platform windows -o usb/torch
  torchferry fetch --cuda cpu -r requirements.txt -o bundle
  torchferry fetch --lock torchferry.lock -o bundle")]
pub struct Args {
    /// The bundle's folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace a bundle that is for another target
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    goal: Goal,
}

/// What `fetch` and `resolve` work from: a request, or a lock.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
pub struct Goal {
    /// Take exactly the files of this lock, without resolving
    #[arg(long, value_name = "FILE")]
    lock: Option<PathBuf>,
    /// Take several named requests from a torchferry.toml, one sub-folder each
    #[arg(long, value_name = "FILE", conflicts_with = "lock")]
    pub manifest: Option<PathBuf>,
    /// Fail if the lock is missing or no longer matches the request
    #[arg(long)]
    pub locked: bool,
    /// Move to newer versions instead of keeping the locked ones
    #[arg(long, short = 'U', conflicts_with_all = ["locked", "lock"])]
    pub upgrade: bool,
    #[command(flatten)]
    pub options: Options,
}

impl Goal {
    /// The lock that `--lock` names, checked against the request under `--locked`.
    pub fn lock(&self, ferry: &Ferry) -> Result<Option<(Plan, Access)>> {
        let Some(path) = &self.lock else { return Ok(None) };
        let access = Access::for_lock(&self.options);
        if access.is_err() && self.locked {
            let (request, plan) = (Request::new(&self.options)?, Plan::from_lock(path)?);
            plan.require_locked_for(&request.beside(&ferry.mirrors))?;
            return Ok(Some((plan, request.access)));
        }
        let access = access?;
        Ok(Some((Plan::from_lock(path)?, access)))
    }

    pub fn destination(&self, folder: PathBuf) -> Destination {
        Destination { upgrade: self.upgrade, locked: self.locked, ..Destination::new(folder) }
    }
}

impl Args {
    pub async fn run(self, global: &Global, console: &Arc<Console>) -> Result<()> {
        let started = Instant::now();
        let destination =
            Destination { replace: self.replace, ..self.goal.destination(self.output) };
        let ferry = global.ferry(console)?;
        if let Some(path) = &self.goal.manifest {
            return fetch_all(
                Batch::read(path, &self.goal.options)?,
                ferry,
                &destination,
                global,
                console,
            )
            .await;
        }
        // The lock that `--lock` names may be the very one that is waiting to be moved in.
        destination.finish_swap()?;
        let lock = self.goal.lock(&ferry)?;
        let context = Context::new(ferry);
        let fetch = match lock {
            Some((plan, access)) => context.prepare_lock(plan, &access, &destination)?,
            None => context.prepare(&Request::new(&self.goal.options)?, &destination).await?,
        };
        let document = carry_out(fetch, &destination, started, console).await?;
        if global.json { console.json(&document) } else { Ok(()) }
    }
}

async fn fetch_all(
    mut batch: Batch,
    ferry: Ferry,
    parent: &Destination,
    global: &Global,
    console: &Console,
) -> Result<()> {
    // Even with no cache, a file that several requests share is downloaded once.
    let work = WorkFolder::of(&parent.folder);
    let scratch = global.no_cache.then(|| Scratch::join(work.clone())).transpose()?;
    let context = Context::new(match &scratch {
        Some(scratch) => ferry.with_cache(scratch.cache()),
        None => ferry,
    });
    while let Some((name, request)) = batch.next(console) {
        let (started, destination) =
            (Instant::now(), Destination { folder: parent.folder.join(&name), ..parent.clone() });
        let outcome = async {
            carry_out(
                context.prepare(&request, &destination).await?,
                &destination,
                started,
                console,
            )
            .await
        };
        batch.record(name, outcome.await, console);
    }
    batch.finish(global.json, None, console)?;
    drop(scratch);
    Ok(work.tidy()?)
}

/// Shows the plan, fetches it and sums up. Returns the JSON document.
async fn carry_out(
    fetch: Fetch,
    destination: &Destination,
    started: Instant,
    console: &Console,
) -> Result<Value> {
    console.clear();
    console.status(report::plan_table(fetch.plan()));
    report::notes(console, fetch.plan());
    let (plan, summary) = fetch.run().await?;
    console.status(report::summary(&plan, &summary));
    let (folder, seconds) = (destination.folder.display(), started.elapsed().as_secs_f32());
    console.status(format!(
        "Wrote `{folder}` in {seconds:.1} s. Its README.txt says how to install it."
    ));
    let mut document = report::plan_json(&plan);
    document["summary"] = json!(summary);
    Ok(document)
}
