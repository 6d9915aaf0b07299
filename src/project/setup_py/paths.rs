//! `open`, `os.path` and `pathlib`, over the project's own files and nothing else.

use super::memory::BYTES_A_STEP;
use super::script::Script;
use super::text::pieces;
use super::value::{Arguments, Shape, Value};
use crate::project::files::{Entry, normalise, split};
use crate::project::lines::TOP;

/// `os.path.join`.
pub fn join<'a>(parts: impl IntoIterator<Item = &'a Value>) -> Option<String> {
    /// No system takes a longer path.
    const LONGEST: usize = 4096;
    let mut whole = String::new();
    for part in parts {
        let part = part
            .as_path()
            .filter(|part| whole.len() + part.len() < LONGEST)?;
        if part.starts_with('/') {
            whole.clear();
        } else if !whole.is_empty() && !whole.ends_with('/') {
            whole.push('/');
        }
        whole += part;
    }
    Some(whole)
}

impl Script<'_> {
    /// A path from the top of the tree, if it is inside.
    fn inside(&self, path: &str) -> Option<String> {
        match path.strip_prefix(TOP) {
            Some(rest) if rest.is_empty() || rest.starts_with('/') => normalise(rest),
            _ if path.starts_with('/') || path.contains(['\\', ':']) => None,
            _ => normalise(&format!("{}/{path}", self.working_folder.as_ref()?)),
        }
    }

    fn absolute(&self, path: &str) -> Option<String> {
        let whole = format!("{TOP}/{}", self.inside(path)?);
        Some(whole.trim_end_matches('/').to_owned())
    }

    pub fn entry(&mut self, path: &str) -> Entry {
        /// What looking for a file costs, in steps.
        const COST: usize = 100;
        let Some(path) = self
            .inside(path)
            .filter(|path| !self.written.contains(path))
        else {
            return Entry::Unread;
        };
        if !self.memory.spend(COST) {
            return Entry::Unread;
        }
        let entry = self.root.files.entry(&path);
        if let Entry::Text(text) = &entry {
            self.memory.spend(text.len() / BYTES_A_STEP);
        }
        entry
    }

    pub fn read(&mut self, path: &Value) -> Option<String> {
        match self.entry(path.as_path()?) {
            Entry::Text(text) => Some(text),
            Entry::Missing | Entry::Folder | Entry::Unread => None,
        }
    }

    pub fn open(&mut self, path: &Value, mode: Option<&Value>) -> Option<Value> {
        let mode = mode.map_or(Some("r"), Value::as_text);
        if mode.is_none_or(|mode| mode.contains(['w', 'a', 'x', '+'])) {
            self.overwrite(path);
            return None;
        }
        let text = self.read(path)?;
        Some(pieces(
            &mut self.memory,
            Shape::File,
            text.split_inclusive('\n'),
        ))
    }

    pub fn overwrite(&mut self, path: &Value) {
        self.written
            .extend(path.as_path().and_then(|path| self.inside(path)));
    }

    /// A function of `os` or `os.path`, by its last name.
    pub fn call_os(&mut self, name: &str, arguments: &[Value]) -> Option<Value> {
        match name {
            "join" => return join(arguments).map(Value::text),
            "getcwd" => return self.absolute("").map(Value::text),
            "chdir" => {
                let folder = arguments.first().and_then(Value::as_path);
                self.working_folder = folder.and_then(|folder| self.inside(folder));
                return Some(Value::None);
            }
            _ => {}
        }
        let path = arguments.first()?.as_path()?;
        match name {
            "abspath" | "realpath" | "normpath" => self.absolute(path).map(Value::text),
            "fspath" => Some(Value::text(path)),
            "dirname" => Some(Value::text(split(path).0)),
            "basename" => Some(Value::text(split(path).1)),
            "split" => Some(pieces(
                &mut self.memory,
                Shape::Tuple,
                <[_; 2]>::from(split(path)),
            )),
            "splitext" => {
                let ending = ending_of(split(path).1);
                let parts = [&path[..path.len() - ending.len()], ending];
                Some(pieces(&mut self.memory, Shape::Tuple, parts))
            }
            "exists" | "isfile" | "isdir" => self.is(name, path).map(Value::Bool),
            "listdir" => {
                let names = self.root.files.names_in(&self.inside(path)?);
                Some(pieces(
                    &mut self.memory,
                    Shape::List,
                    names.iter().map(String::as_str),
                ))
            }
            _ => None,
        }
    }

    fn is(&mut self, question: &str, path: &str) -> Option<bool> {
        let inside = self
            .inside(path)
            .filter(|path| !self.written.contains(path))?;
        // A snapshot may gain this file after it has been read.
        if split(&inside).1 == "PKG-INFO" {
            return None;
        }
        Some(match self.entry(path) {
            // Sdists often leave such a list out by mistake, and their scripts then name nothing.
            Entry::Missing if inside.contains("requirements") => return None,
            Entry::Missing => false,
            Entry::Folder => question != "isfile",
            Entry::Text(_) | Entry::Unread => question != "isdir",
        })
    }

    pub fn path_attribute(&mut self, path: &str, name: &str) -> Option<Value> {
        let (folder, last) = split(path.trim_end_matches('/'));
        match name {
            "parent" => Some(Value::Path(folder.into())),
            "parents" => {
                let cuts = path
                    .rmatch_indices('/')
                    .map(|(at, _)| Value::Path(path[..at].into()));
                Some(self.list_of(cuts))
            }
            "name" => Some(Value::text(last)),
            "suffix" => Some(Value::text(ending_of(last))),
            "stem" => Some(Value::text(&last[..last.len() - ending_of(last).len()])),
            _ => None,
        }
    }

    pub fn path_method(&mut self, path: &str, name: &str, arguments: &Arguments) -> Option<Value> {
        let value = Value::Path(path.into());
        let as_path = |path: String| Value::Path(path.into());
        match name {
            "resolve" | "absolute" => self.absolute(path).map(as_path),
            "joinpath" => join([&value].into_iter().chain(&arguments.positional)).map(as_path),
            "with_name" => {
                join([&Value::text(split(path).0), arguments.get(0, "name")?]).map(as_path)
            }
            "as_posix" => Some(Value::text(path)),
            "read_text" | "read_bytes" => self.read(&value).map(Value::text),
            "open" => self.open(&value, arguments.get(0, "mode")),
            "exists" | "is_file" | "is_dir" => {
                self.is(&name.replace('_', ""), path).map(Value::Bool)
            }
            "iterdir" => self.glob(&format!("{path}/*"), as_path),
            "glob" => {
                let pattern = join([&value, arguments.get(0, "pattern")?])?;
                self.glob(&pattern, as_path)
            }
            "write_text" | "write_bytes" | "unlink" => {
                self.overwrite(&value);
                None
            }
            _ => None,
        }
    }

    /// A pattern with one `*`, in its last part.
    pub fn glob(&mut self, pattern: &str, wrap: fn(String) -> Value) -> Option<Value> {
        let (folder, last) = split(pattern);
        let (start, end) = last.split_once('*')?;
        if [folder, start, end]
            .iter()
            .any(|part| part.contains(['*', '?', '[']))
        {
            return None;
        }
        let names = self.root.files.names_in(&self.inside(folder)?);
        self.memory.spend(names.len());
        let mut found = Vec::new();
        for name in names {
            if name
                .strip_prefix(start)
                .is_some_and(|rest| rest.ends_with(end))
            {
                found.push(wrap(join([&Value::text(folder), &Value::text(name)])?));
            }
        }
        Some(self.list_of(found))
    }
}

fn ending_of(name: &str) -> &str {
    name.rfind('.')
        .filter(|at| *at > 0)
        .map_or("", |at| &name[at..])
}
