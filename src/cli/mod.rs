//! The command line. Only this module prints, reads settings from the environment or picks exit codes.

mod advise;
mod batch;
mod cache;
mod console;
mod fetch;
mod global;
mod mirrors;
mod probe;
mod progress;
mod report;
mod resolve;
mod serve;
mod units;
mod verify;

use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::{CommandFactory, Parser, Subcommand};

use self::console::Console;
use self::global::Global;
use crate::base::secrets::redact;
use crate::error::{Error, ErrorKind, Result};

const INTERRUPTED: u8 = 130;

/// Turn a torch, CUDA and Python combination into a folder that installs with no network
#[derive(Parser)]
#[command(
    name = "torchferry",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  torchferry fetch --torch 2.5.1 --cuda 12.1 --python 3.11 \\
      --platform windows -o usb/torch
  torchferry verify usb/torch"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

#[derive(Subcommand)]
enum Command {
    Fetch(fetch::Args),
    Resolve(resolve::Args),
    Verify(verify::Args),
    Advise(advise::Args),
    Probe(probe::Args),
    Mirrors(mirrors::Args),
    Serve(serve::Args),
    Cache(cache::Args),
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  torchferry completions bash >> ~/.bash_completion")]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

/// Runs the `torchferry` command. It is not part of the library's API.
pub fn main() -> ExitCode {
    let Cli { command, global } = Cli::try_parse().unwrap_or_else(|error| refuse_usage(&error));
    let as_json = global.json;
    // macOS allows only 256 by default. If this fails, so few are enough for most runs.
    let _ = rlimit::increase_nofile_limit(4096);
    let console = Console::new(&global);
    let downloads = matches!(command, Command::Fetch(_));
    let outcome = tokio::runtime::Runtime::new().map_err(Into::into).and_then(|runtime| {
        let outcome = runtime.block_on(async {
            // The command runs as a task, so that Ctrl-C is heard even while it computes.
            let mut task = tokio::spawn(run(command, global, Arc::clone(&console)));
            tokio::select! {
                joined = &mut task => joined.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic())).map(|()| true),
                Ok(()) = tokio::signal::ctrl_c() => Ok(false),
            }
        });
        // An interrupted download needs a moment to save its ledger.
        runtime.shutdown_timeout(if matches!(outcome, Ok(false)) { Duration::from_secs(2) } else { Duration::ZERO });
        outcome
    });
    console.close();
    let failure = match &outcome {
        Ok(true) => None,
        Ok(false) => Some(Error::network("Interrupted")),
        Err(error) => Some(error.clone()),
    };
    if let Some(error) = failure.filter(|_| as_json && !console.has_printed_data()) {
        // The error goes to stderr below, whatever becomes of stdout.
        let _ = console.json(&report::failure_json(&error));
    }
    match outcome {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => {
            console.status(if downloads { "Interrupted. The bytes that arrived are kept, and the same command goes on from there." } else { "Interrupted." });
            ExitCode::from(INTERRUPTED)
        }
        Err(error) => {
            console.failure(&error);
            ExitCode::from(if error.kind() == ErrorKind::Usage { 2 } else { 1 })
        }
    }
}

/// Ends with clap's own message, and with a document too if one was asked for.
fn refuse_usage(error: &clap::Error) -> ! {
    if error.use_stderr() && std::env::args_os().any(|word| word == "--json") {
        let text = error.to_string();
        let message = text.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ");
        let document = report::failure_json(&Error::usage(redact(message.trim())));
        let _ = writeln!(std::io::stdout(), "{document:#}");
    }
    error.exit()
}

async fn run(command: Command, global: Global, console: Arc<Console>) -> Result<()> {
    match command {
        Command::Fetch(args) => args.run(&global, &console).await,
        Command::Resolve(args) => args.run(&global, &console).await,
        Command::Verify(args) => args.run(&global, &console),
        Command::Advise(args) => args.run(&global, &console),
        Command::Probe(args) => args.run(&console),
        Command::Mirrors(args) => args.run(&global, &console).await,
        Command::Serve(args) => args.run(&global, &console).await,
        Command::Cache(args) => args.run(&global, &console),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "torchferry", &mut script);
            console.data(String::from_utf8_lossy(&script))
        }
    }
}
