//! The one error type that leaves the library.

use std::{fmt, io};

/// The result of anything that torchferry does.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The broad cause of an [`Error`], for callers that branch on it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option is missing, malformed or at odds with another.
    Usage,
    /// A file or folder that the caller named cannot be used.
    Input,
    /// No set of packages meets the request.
    Unsatisfiable,
    /// No mirror supplied something that is needed.
    Network,
    /// Bytes are not what they should be.
    Integrity,
    /// A local read or write failed.
    Disk,
}

/// What failed and why, with what to do next as separate hints.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    hints: Vec<String>,
    /// What was asked for is simply not listed, which says less than a conflict does.
    pub(crate) is_absence: bool,
    /// The request turned out to need torch, and does not say which build.
    pub(crate) lacks_variant: bool,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            message: message.to_string(),
            hints: Vec::new(),
            is_absence: false,
            lacks_variant: false,
        }
    }

    pub(crate) fn usage(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn input(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Input, message)
    }

    pub(crate) fn unsatisfiable(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Unsatisfiable, message)
    }

    pub(crate) fn network(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Network, message)
    }

    pub(crate) fn integrity(message: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Integrity, message)
    }

    /// A heading with one indented line for each item.
    pub(crate) fn list(
        kind: ErrorKind,
        heading: impl fmt::Display,
        items: impl IntoIterator<Item = impl fmt::Display>,
    ) -> Self {
        let lines = items.into_iter().map(|item| format!("\n{item}").replace('\n', "\n  "));
        Self::new(kind, format!("{heading}:{}", lines.collect::<String>()))
    }

    pub(crate) fn hint(mut self, hint: impl fmt::Display) -> Self {
        let hint = hint.to_string();
        if !self.hints.contains(&hint) {
            self.hints.push(hint);
        }
        self
    }

    pub(crate) fn with_hints(self, hints: impl IntoIterator<Item = impl fmt::Display>) -> Self {
        hints.into_iter().fold(self, Self::hint)
    }

    /// Says where the failure happened, ahead of the message.
    pub(crate) fn within(mut self, place: impl fmt::Display) -> Self {
        self.message = format!("{place}: {}", self.message);
        self
    }

    /// Blames a file's content rather than the command line.
    pub(crate) fn in_file(mut self, place: impl fmt::Display) -> Self {
        self.kind = ErrorKind::Input;
        self.within(place)
    }

    /// The broad cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Next steps, most useful first.
    pub fn hints(&self) -> &[String] {
        &self.hints
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let hint = match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                "Free some space and run the command again; the bytes that arrived are kept"
            }
            _ => "Check the path and its permissions; `-o` and `--cache-dir` choose other folders",
        };
        Self::new(ErrorKind::Disk, error).hint(hint)
    }
}
