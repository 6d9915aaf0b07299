//! The command line. Only this module prints, reads settings from the environment or picks exit
//! codes.

mod advise;
mod batch;
mod cache;
mod console;
mod doctor;
mod fetch;
mod files;
mod global;
mod guide;
mod help;
mod install;
mod language;
mod mirrors;
mod models;
mod other_caches;
mod probe;
mod progress;
mod report;
mod resolve;
mod run;
mod serve;
mod settings;
mod show;
mod table;
mod typing;
mod units;
mod verify;

use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::{CommandFactory, Parser, Subcommand};

use self::console::Console;
use self::global::Global;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::{Language, message};
use crate::error::{Error, ErrorKind, Result};
use crate::input::usage;

const FAILED: u8 = 1;
const MISUSED: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Turn a torch, CUDA and Python combination into a folder that installs with no network
#[derive(Parser)]
#[command(
    name = "torchferry",
    version,
    max_term_width = 100,
    after_help = "  torchferry install
  torchferry doctor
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
    Install(install::Args),
    Fetch(fetch::Args),
    Doctor(doctor::Args),
    Resolve(resolve::Args),
    Verify(verify::Args),
    Show(show::Args),
    Advise(advise::Args),
    Probe(probe::Args),
    Mirrors(mirrors::Args),
    Serve(serve::Args),
    Cache(cache::Args),
    /// Print a completion script for a shell
    #[command(after_help = "  torchferry completions bash >> ~/.bash_completion")]
    Completions {
        /// The shell to complete for
        shell: clap_complete::Shell,
    },
}

/// Runs the `torchferry` command. It is not part of the library's API.
pub fn main() -> ExitCode {
    let language = language::chosen();
    let typed = Vec::from_iter(std::env::args_os());
    if typed.len() > 1 || !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
        let (words, guesses) = typing::forgive(typed, &Cli::command());
        return run_words(words, &guesses, language);
    }
    let console = Console::new(false, false, language);
    let status = match guide::ask(&console) {
        Ok(words) => run_words(
            typed
                .into_iter()
                .chain(words.into_iter().map(OsString::from))
                .collect(),
            &[],
            language,
        ),
        Err(error) => {
            console.failure(&error);
            ExitCode::from(FAILED)
        }
    };
    guide::keep_window_open(&console);
    status
}

/// `guesses` say how the words differ from those that were typed.
fn run_words(words: Vec<OsString>, guesses: &[Diagnostic], language: Language) -> ExitCode {
    let Cli { command, global } = match Cli::try_parse_from(&words) {
        Ok(cli) => cli,
        Err(error) => return without_running(&error, &words, language),
    };
    let as_json = global.json;
    // macOS allows only 256 by default. If this fails, so few are enough for most runs.
    let _ = rlimit::increase_nofile_limit(4096);
    let console = Console::new(global.quiet, global.verbose > 0, language);
    console.notes(guesses);
    let downloads = matches!(command, Command::Fetch(_) | Command::Install(_));
    let ending = run_to_end(command, global, &console);
    console.close();

    let print_failure = |error: &Error| {
        if as_json && !console.has_printed_data() {
            // The error goes to stderr too, whatever becomes of stdout.
            let _ = console.json(&report::failure_json(error));
        }
    };
    match ending {
        Ending::Done => ExitCode::SUCCESS,
        Ending::Interrupted => {
            print_failure(&Error::interrupted());
            console.status(if downloads {
                message!("download-interrupted")
            } else {
                message!("interrupted")
            });
            ExitCode::from(INTERRUPTED)
        }
        Ending::Failed(error) => {
            print_failure(&error);
            console.failure(&error);
            ExitCode::from(if error.kind() == ErrorKind::Usage {
                MISUSED
            } else {
                FAILED
            })
        }
    }
}

enum Ending {
    Done,
    Interrupted,
    Failed(Error),
}

fn run_to_end(command: Command, global: Global, console: &Arc<Console>) -> Ending {
    // A rehearsal resolves and fetches from deep inside its own steps.
    let runtime = match tokio::runtime::Builder::new_multi_thread()
        .enable_all()
        .thread_stack_size(16 << 20)
        .build()
    {
        Ok(runtime) => runtime,
        Err(error) => return Ending::Failed(error.into()),
    };
    let ending = runtime.block_on(async {
        // The command runs as a task, so that Ctrl-C is heard even while it computes.
        let task = tokio::spawn(run(command, global, Arc::clone(console)));
        tokio::select! {
            joined = task => match joined {
                Ok(Ok(())) => Ending::Done,
                Ok(Err(error)) if error.diagnostic().code() == "interrupted" => Ending::Interrupted,
                Ok(Err(error)) => Ending::Failed(error),
                Err(crash) => std::panic::resume_unwind(crash.into_panic()),
            },
            Some(()) = interrupted() => Ending::Interrupted,
            Some(()) = terminated() => Ending::Interrupted,
        }
    });
    crate::base::children::end_all();
    // An interrupted download needs a moment to save its resume state.
    let grace = if matches!(ending, Ending::Interrupted) {
        Duration::from_secs(2)
    } else {
        Duration::ZERO
    };
    shut_down(runtime, grace);
    ending
}

/// `shutdown_timeout` would detach the threads just as they end, and glibc's `pthread_detach` may
/// then read a stack that is gone. Dropping the runtime joins them.
fn shut_down(runtime: tokio::runtime::Runtime, grace: Duration) {
    let (running, ended) = std::sync::mpsc::channel::<()>();
    std::mem::forget(std::thread::Builder::new().spawn(move || drop((runtime, running))));
    ended.recv_timeout(grace).ok();
}

async fn interrupted() -> Option<()> {
    loop {
        tokio::signal::ctrl_c().await.ok()?;
        if !crate::base::children::CtrlC::pass_on() {
            return Some(());
        }
    }
}

/// `kill`, `timeout` and CI services stop a program with this signal.
#[cfg(unix)]
async fn terminated() -> Option<()> {
    use tokio::signal::unix::{SignalKind, signal};
    signal(SignalKind::terminate()).ok()?.recv().await
}

#[cfg(not(unix))]
async fn terminated() -> Option<()> {
    None
}

/// clap stops at an error, and also at `--help` and `--version`.
fn without_running(stop: &clap::Error, words: &[OsString], language: Language) -> ExitCode {
    use clap::error::ErrorKind::{
        DisplayHelp, DisplayHelpOnMissingArgumentOrSubcommand, DisplayVersion,
    };
    let console = Console::new(false, false, language);
    if stop.use_stderr() && words.iter().any(|word| word == "--json") {
        let _ = console.json(&report::failure_json(&usage::error(stop)));
    }
    let shows_text = [
        DisplayHelp,
        DisplayHelpOnMissingArgumentOrSubcommand,
        DisplayVersion,
    ];
    if words.len() == 1 {
        // clap takes a setting in the environment for an argument, and would show no examples.
        let mut command = help::in_language(Cli::command(), language, false);
        console.help(&command.render_help(), true);
    } else if shows_text.contains(&stop.kind()) {
        let is_short = words.iter().any(|word| word == "-h");
        let again =
            help::in_language(Cli::command(), language, is_short).try_get_matches_from(words);
        console.help(
            &again.as_ref().err().unwrap_or(stop).render(),
            stop.use_stderr(),
        );
    } else {
        console.failure(&usage::error(stop).hint(message!("hint-help")));
    }
    ExitCode::from(if stop.use_stderr() { MISUSED } else { 0 })
}

async fn run(command: Command, global: Global, console: Arc<Console>) -> Result<()> {
    match command {
        Command::Fetch(args) => args.run(&global, &console).await,
        Command::Install(args) => args.run(&global, &console).await,
        Command::Doctor(args) => args.run(&global, &console),
        Command::Resolve(args) => args.run(&global, &console).await,
        Command::Verify(args) => args.run(&global, &console).await,
        Command::Show(args) => args.run(&global, &console),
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
