//! Data goes to stdout; progress, notes and errors go to stderr.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use console::{Style, Term};
use textwrap::{WordSeparator, WordSplitter};

use super::progress::Progress;
use crate::base::sync::lock;
use crate::base::text::{join, size};
use crate::error::{Error, Result};
use crate::event::Event;

pub struct Console {
    quiet: bool,
    verbose: bool,
    is_terminal: bool,
    progress: Mutex<Progress>,
    /// Set at the end, when tasks that are winding down should no longer draw.
    closed: AtomicBool,
    has_printed_data: AtomicBool,
}

impl Console {
    pub fn new(quiet: bool, verbose: bool) -> Arc<Self> {
        let is_terminal = io::stderr().is_terminal() && !console::is_dumb();
        let progress = Mutex::new(Progress::new(is_terminal));
        Arc::new(Self {
            quiet,
            verbose,
            is_terminal,
            progress,
            closed: AtomicBool::new(false),
            has_printed_data: AtomicBool::new(false),
        })
    }

    pub fn event(&self, event: Event<'_>) {
        if self.quiet || self.closed.load(Ordering::Relaxed) {
            return;
        }
        if let Event::Note(text) = event {
            return self.note(text);
        }
        if let Event::Detail(text) = event
            && self.verbose
        {
            return self.labelled("debug", &Style::new().dim(), text);
        }
        if let Event::FileVerified { name, size: bytes } = event
            && self.verbose
        {
            self.status(format!("Verified {name} ({})", size(bytes)));
        }
        // The lock is let go first, since writing takes it again.
        let line = lock(&self.progress).update(event);
        if let Some(line) = line {
            self.status(line);
        }
    }

    pub fn is_terminal(&self) -> bool {
        self.is_terminal
    }

    /// Writes to stdout. A reader that has gone away is no error.
    pub fn data(&self, text: impl Display) -> Result<()> {
        lock(&self.progress).clear();
        self.has_printed_data.store(true, Ordering::Relaxed);
        match writeln!(io::stdout(), "{}", printable(&text.to_string())) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
            _ => Ok(()),
        }
    }

    /// The document under `--json`, and otherwise the text.
    pub fn json_or(
        &self,
        as_json: bool,
        document: &serde_json::Value,
        text: impl Display,
    ) -> Result<()> {
        if as_json {
            self.json(document)
        } else {
            self.data(text)
        }
    }

    pub fn json(&self, document: &serde_json::Value) -> Result<()> {
        self.data(format!("{document:#}"))
    }

    /// Whether the run's one JSON document is out already.
    pub fn has_printed_data(&self) -> bool {
        self.has_printed_data.load(Ordering::Relaxed)
    }

    pub fn status(&self, text: impl Display) {
        if !self.quiet {
            self.write(&printable(&text.to_string()));
        }
    }

    pub fn note(&self, text: &str) {
        if !self.quiet {
            self.labelled("note", &Style::new().yellow().bold(), text);
        }
    }

    pub fn failure(&self, error: &Error) {
        self.labelled("error", &Style::new().red().bold(), &error.to_string());
        for hint in error.hints() {
            self.labelled("hint", &Style::new().cyan().bold(), hint);
        }
    }

    /// Takes the bars off the screen.
    pub fn clear(&self) {
        lock(&self.progress).clear();
    }

    pub fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
        self.clear();
    }

    fn labelled(&self, label: &str, style: &Style, text: &str) {
        let label = style.clone().for_stderr().apply_to(format!("{label}:"));
        self.write(&wrapped(
            &format!("{label} {}", printable(text)),
            &Term::stderr(),
        ));
    }

    fn write(&self, text: &str) {
        // There is nowhere left to report a failure to write to stderr.
        lock(&self.progress).suspend(|| drop(writeln!(io::stderr(), "{text}")));
    }
}

/// Text from an index must not drive the terminal.
fn printable(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && c != '\n' && c != '\t',
        "\u{fffd}",
    )
}

/// Breaks prose between words to fit a terminal. Commands stay on one line, to be copied.
pub fn wrapped(text: &str, terminal: &Term) -> String {
    let (true, Some((_, width))) = (terminal.is_term(), terminal.size_checked()) else {
        return text.to_owned();
    };
    let fill = |line: &str| {
        let indent = " ".repeat(line.len() - line.trim_start().len() + 2);
        let options = textwrap::Options::new(width.into())
            .subsequent_indent(&indent)
            .break_words(false);
        let options = options
            .word_splitter(WordSplitter::NoHyphenation)
            .word_separator(WordSeparator::AsciiSpace);
        if line.contains("torchferry fetch --") {
            line.to_owned()
        } else {
            textwrap::fill(line, options)
        }
    };
    join(text.lines().map(fill), "\n")
}
