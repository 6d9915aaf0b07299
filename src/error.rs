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

/// A particular cause that a program can act on. Most errors have only an [`ErrorKind`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reason {
    /// The request needs torch, and states no variant, GPU or driver.
    NeedsVariant,
    /// The request does not say which Python the target has.
    NeedsPython,
    /// No source lists a torch of that version and variant for the target.
    TorchNotListed,
    /// The build cannot run on the target's GPU or driver.
    CannotRun,
    /// The lock was required to match the request, and does not.
    LockMismatch,
    /// The lock was written by a newer torchferry.
    NewerLock,
    /// The folder holds a bundle for another target, or one with a torch that would be lost.
    OtherTarget,
    /// A file that torchferry did not write is in the way.
    ForeignFile,
    /// The disk has too little room.
    DiskFull,
    /// The compiled libraries do not fit together, or do not fit the target.
    Misfit,
}

/// What failed and why, with what to do next as separate hints.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    reason: Option<Reason>,
    message: String,
    hints: Vec<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl fmt::Display) -> Self {
        Self {
            kind,
            reason: None,
            message: message.to_string(),
            hints: Vec::new(),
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
        let mut message = format!("{heading}:");
        for item in items {
            message += &format!("\n{item}").replace('\n', "\n  ");
        }
        Self::new(kind, message)
    }

    pub(crate) fn because(mut self, reason: Reason) -> Self {
        self.reason = Some(reason);
        self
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

    /// The particular cause, if it is one that a program can act on.
    pub fn reason(&self) -> Option<Reason> {
        self.reason
    }

    /// Next steps, most useful first.
    pub fn hints(&self) -> &[String] {
        &self.hints
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        let is_full = matches!(
            error.kind(),
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded
        );
        let error = Self::new(ErrorKind::Disk, error);
        if is_full {
            error
                .because(Reason::DiskFull)
                .hint("Free some space and run the command again; the bytes that arrived are kept")
        } else {
            error.hint(
                "Check the path and its permissions; `-o` and `--cache-dir` choose other folders",
            )
        }
    }
}
