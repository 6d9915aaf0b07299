//! `torchferry fetch`.

use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Instant;

use regex::Regex;
use serde_json::{Value, json};

use super::batch::Batch;
use super::console::Console;
use super::global::Global;
use super::run::Run;
use super::{batch, report};
use crate::base::secrets::redact;
use crate::base::text::pattern;
use crate::bundle::{Destination, Scratch, WorkFolder};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::message;
use crate::download::Summary;
use crate::error::{Error, Result};
use crate::ferry::{Context, Ferry, Fetch};
use crate::plan::LOCK_NAME;
use crate::plan::{Plan, matching};
use crate::rehearse::{self, Commands, Recording};
use crate::request::Outcome;
use crate::request::{Access, Options, Request};

const LONG_DOWNLOAD: u64 = 50_000_000;

/// Resolve, download and verify a request, and write its bundle
#[derive(clap::Args)]
#[command(
    after_help = "  torchferry fetch --torch 2.5.1 --cuda 12.1 --python 3.11 \\
      --platform windows -o usb/torch
  torchferry fetch --cuda cpu -r requirements.txt -o bundle
  torchferry fetch --have freeze.txt timm -o usb/more
  torchferry fetch --lock torchferry.lock -o bundle"
)]
pub struct Args {
    /// The bundle's folder
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Replace a bundle that is for another target, or whose torch would be lost
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    run: Run,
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
    /// Extend the request that is locked there, instead of replacing it
    #[arg(long, conflicts_with_all = ["lock", "manifest"])]
    pub add: bool,
    /// Move to newer versions instead of keeping the locked ones
    #[arg(long, short = 'U', conflicts_with_all = ["locked", "lock"])]
    pub upgrade: bool,
    #[command(flatten)]
    pub options: Options,
}

impl Goal {
    /// The lock that `--lock` names, checked against the request under `--locked`.
    pub async fn lock(&self, context: &Context) -> Result<Option<(Plan, Access)>> {
        let Some(path) = &self.lock else {
            return Ok(None);
        };
        let (plan, access) = match Access::for_lock(&self.options) {
            Ok(access) => (Plan::from_lock(path)?, access),
            // The flags hold a request, which is there to be compared with the lock.
            Err(_) if self.locked => {
                let request = context.request(&self.options, None).await?;
                let plan = Plan::from_lock(path)?;
                let request = request.with_python_of(Some(&plan.target))?;
                matching::require_match(&plan, &request.beside(context.mirrors()))?;
                (plan, request.access)
            }
            Err(error) => return Err(error),
        };
        Ok(Some((plan.held_to(&access)?, access)))
    }

    /// `output` is the bundle or the lock that is being written.
    pub async fn request(&self, context: &Context, output: &Path) -> Result<Request> {
        context
            .request(&self.options, self.add.then_some(output))
            .await
    }

    pub fn destination(&self, folder: PathBuf) -> Destination {
        Destination {
            upgrade: self.upgrade,
            locked: self.locked,
            ..Destination::new(folder)
        }
    }
}

impl Args {
    pub async fn run(self, global: &Global, console: &Arc<Console>) -> Result<()> {
        let started = Instant::now();
        require_local_folder(&self.output)?;
        let destination = Destination {
            replace: self.replace,
            language: console.language,
            ..self.goal.destination(self.output)
        };
        let ferry = global.ferry(console)?;
        if let Some(path) = &self.goal.manifest {
            if self.run.commands().is_some() {
                return Err(Error::usage(message!("run-with-manifest")));
            }
            let requests = batch::read(path, &self.goal.options)?;
            return fetch_all(requests, ferry, &destination, global, console).await;
        }
        // The lock that `--lock` names may be the very one that is waiting to be moved in.
        destination.finish_swap()?;
        let context = Context::eager(ferry);
        let job = Job {
            goal: self.goal,
            context,
            destination,
            console,
        };
        let (plan, summary, shown) = Box::pin(job.run(self.run.commands())).await?;
        let document = sum_up(&plan, &summary, &shown, &job.destination, started, console);
        if global.json {
            console.json(&document)
        } else {
            Ok(())
        }
    }
}

struct Job<'a> {
    goal: Goal,
    context: Context,
    destination: Destination,
    console: &'a Console,
}

/// A bundle's plan, how its bytes came, and those of its notes that have been printed.
type Written = (Plan, Summary, Vec<Diagnostic>);

impl Job<'_> {
    async fn run(&self, commands: Option<Commands>) -> Result<Written> {
        let Self {
            goal,
            context,
            destination,
            console,
        } = self;
        let fetch = match (goal.lock(context).await?, &commands) {
            (Some((plan, access)), _) => context.prepare_lock(plan, &access, destination)?,
            (None, Some(commands)) if !goal.locked => return self.rehearse(commands).await,
            (None, _) => {
                context
                    .prepare(
                        &goal.request(context, &destination.folder).await?,
                        destination,
                    )
                    .await?
            }
        };
        let (mut plan, summary, shown) = download(fetch, console).await?;
        // Nothing may be added to these files, so only the proof is left.
        if let Some(commands) = &commands {
            rehearse::prove(context, &destination.folder, &plan, commands)
                .await?
                .add_to(&mut plan);
        }
        Ok((plan, summary, shown))
    }

    async fn rehearse(&self, commands: &Commands) -> Result<Written> {
        let Self {
            goal,
            context,
            destination,
            console,
        } = self;
        let lock = Plan::from_lock(destination.folder.join(LOCK_NAME))
            .ok()
            .filter(|_| !goal.upgrade);
        let rehearsal = Some(commands.start_from(lock.as_ref()));
        // The run answers some of the warnings, so `--strict` waits for it.
        let options = Options {
            rehearsal,
            strict: false,
            ..goal.options.clone()
        };
        let request = context
            .request(&options, goal.add.then_some(&destination.folder))
            .await?;
        let (mut plan, mut summary, shown) =
            download(context.prepare(&request, destination).await?, console).await?;
        if plan
            .spec
            .rehearsal
            .as_ref()
            .is_some_and(|found| found.outcome != Outcome::Unproven)
        {
            plan.notes.push(message!("rehearsed-already").info());
        } else {
            let (context, options, is_adding) = (context.clone(), &options, goal.add);
            let recording = Recording {
                context,
                commands,
                options,
                is_adding,
                destination,
                request,
                plan,
                summary,
            };
            (plan, summary) = recording.run().await?;
        }
        plan.is_strict = goal.options.strict;
        plan.require_no_warnings(&[])?;
        Ok((plan, summary, shown))
    }
}

/// Either would quietly become a folder of that name.
fn require_local_folder(output: &Path) -> Result<()> {
    // One letter before the colon is a drive.
    static REMOTE: LazyLock<Regex> = LazyLock::new(|| pattern(r"^[\w.@-]{2,}:"));
    static ARCHIVE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i-u)\.(zip|7z|rar|tgz|tar(\.(gz|bz2|xz|zst))?)$"));
    let typed = output.to_string_lossy();
    match redact(&typed) {
        _ if output.is_dir() => Ok(()),
        // Few names have a colon, and the others are spared compiling the pattern.
        output if typed.contains(':') && REMOTE.is_match(&typed) => {
            Err(Error::usage(message!("output-is-remote", output)))
        }
        output if ARCHIVE.is_match(&typed) => {
            Err(Error::usage(message!("output-is-archive", output)))
        }
        _ => Ok(()),
    }
}

async fn fetch_all(
    requests: Vec<(String, Options)>,
    mut ferry: Ferry,
    parent: &Destination,
    global: &Global,
    console: &Console,
) -> Result<()> {
    // Even with no cache, a file that several requests share is downloaded once.
    let work = WorkFolder::of(&parent.folder);
    let scratch = if global.no_cache {
        Some(Scratch::join(work.clone())?)
    } else {
        None
    };
    if let Some(scratch) = &scratch {
        ferry = ferry.with_cache(scratch.cache());
    }
    let context = Context::eager(ferry);
    let mut batch = Batch::new(requests, console);
    while let Some((name, request)) = batch.next(&context).await {
        let started = Instant::now();
        let destination = Destination {
            folder: parent.folder.join(&name),
            ..parent.clone()
        };
        let outcome = match context.prepare(&request, &destination).await {
            Ok(fetch) => download(fetch, console)
                .await
                .map(|(plan, summary, shown)| {
                    sum_up(&plan, &summary, &shown, &destination, started, console)
                }),
            Err(error) => Err(error),
        };
        batch.record(name, outcome);
    }
    batch.finish(global.json, None)?;
    drop(scratch);
    Ok(work.tidy()?)
}

/// Shows the plan, and fetches it.
pub async fn download(mut fetch: Fetch, console: &Console) -> Result<Written> {
    fetch.count_bytes_here().await;
    console.clear();
    console.show(report::plan_table(console, fetch.plan()));
    report::changes(console, fetch.plan());
    // Someone who watches may stop a long download because of a note. A log is read from its end.
    let is_watched = console.is_terminal() && fetch.plan().size() >= LONG_DOWNLOAD;
    let notes = fetch.plan().diagnostics().to_vec();
    let (shown, held) = notes.split_at(if is_watched { notes.len() } else { 0 });
    console.notes(shown);
    let outcome = fetch.run().await;
    let (plan, summary) = outcome.inspect_err(|_| console.notes(held))?;
    Ok((plan, summary, shown.to_vec()))
}

/// Returns the JSON document.
fn sum_up(
    plan: &Plan,
    summary: &Summary,
    shown: &[Diagnostic],
    destination: &Destination,
    started: Instant,
    console: &Console,
) -> Value {
    console.show(report::summary(console, plan, summary));
    let folder = destination.folder.display();
    let seconds = started.elapsed().as_secs_f32();
    console.status(message!(
        "bundle-written",
        folder,
        seconds = format!("{:.1}", seconds)
    ));
    let notes = plan.diagnostics().iter();
    console.notes(notes.filter(|note| note.is_warning() || !shown.contains(note)));
    let mut document = report::plan_json(plan);
    document["summary"] = json!(summary);
    document
}
