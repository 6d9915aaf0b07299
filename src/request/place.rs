//! Where in the request something was said.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

#[derive(Clone, Default)]
pub enum Place {
    #[default]
    CommandLine,
    Flag(&'static str),
    Line(Arc<Path>, usize),
    /// The first line that holds `needle`. It is looked for only when a message needs it.
    Entry {
        path: Arc<Path>,
        text: Arc<str>,
        needle: String,
    },
}

impl Place {
    pub fn is_in_file(&self) -> bool {
        matches!(self, Self::Line(..) | Self::Entry { .. })
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CommandLine => f.write_str("the command line"),
            Self::Flag(flag) => write!(f, "`{flag}`"),
            Self::Line(path, number) => write!(f, "{}:{number}", path.display()),
            Self::Entry { path, text, needle } => {
                match text.lines().position(|line| line.contains(needle)) {
                    Some(index) => write!(f, "{}:{}", path.display(), index + 1),
                    None => path.display().fmt(f),
                }
            }
        }
    }
}
