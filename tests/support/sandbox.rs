//! Runs the real binary in a scratch folder, where it can reach nothing but loopback.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use expect_test::Expect;
use regex::Regex;
use serde_json::Value;

use super::catalogue::is_reported;
use super::packages::sha256;
use super::process::Finish;
use super::server::Server;

/// The program under test. Naming an earlier release shows which tests it fails.
pub fn binary() -> String {
    std::env::var("TORCHFERRY_BINARY").unwrap_or(env!("CARGO_BIN_EXE_torchferry").to_owned())
}

/// Given a bare name and an environment of its own, `Command` forks, which copies the page tables
/// of this whole process. Given a path, it spawns.
fn on_path(program: &Path) -> PathBuf {
    std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default())
        .map(|folder| folder.join(program))
        .find(|path| path.is_file())
        .unwrap_or_else(|| program.to_owned())
}

pub struct Sandbox {
    folder: tempfile::TempDir,
}

pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    /// The servers become mirrors `a`, `b`, `c` and so on.
    pub fn new(servers: &[&Server]) -> Self {
        let entries = servers
            .iter()
            .zip('a'..)
            .map(|(server, name)| server.entry(&name.to_string()));
        Self::with_mirrors(&entries.collect::<String>())
    }

    pub fn with_mirrors(text: &str) -> Self {
        let sandbox = Self {
            folder: tempfile::tempdir().unwrap(),
        };
        sandbox.write("mirrors.toml", text);
        sandbox
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), content).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        fs::read_to_string(self.path(relative)).unwrap()
    }

    pub fn flip_byte(&self, relative: &str) {
        let mut content = fs::read(self.path(relative)).unwrap();
        let middle = content.len() / 2;
        content[middle] ^= 1;
        self.write(relative, content);
    }

    pub fn remove(&self, relative: &str) {
        let path = self.path(relative);
        if path.is_dir() {
            fs::remove_dir_all(path)
        } else {
            fs::remove_file(path)
        }
        .unwrap();
    }

    /// Every file below a folder, with its digest.
    pub fn tree(&self, relative: &str) -> BTreeMap<String, String> {
        let root = self.path(relative);
        let (mut found, mut folders) = (BTreeMap::new(), vec![root.clone()]);
        while let Some(folder) = folders.pop() {
            for path in folder
                .read_dir()
                .into_iter()
                .flatten()
                .map(|entry| entry.unwrap().path())
            {
                if path.is_dir() {
                    folders.push(path);
                } else {
                    found.insert(
                        path.strip_prefix(&root)
                            .unwrap()
                            .to_str()
                            .unwrap()
                            .replace('\\', "/"),
                        sha256(&fs::read(&path).unwrap()),
                    );
                }
            }
        }
        found
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = self.program(binary());
        command.args(shlex::split(line).unwrap());
        command
    }

    /// Any program, with this sandbox's environment.
    pub fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(on_path(program.as_ref()));
        command
            .current_dir(self.folder.path())
            .env_clear()
            .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "SystemRoot"));
        command
            .env("HOME", self.path("home"))
            .env("TORCHFERRY_CACHE_DIR", self.path("cache"));
        command.env("TORCHFERRY_MIRRORS_FILE", self.path("mirrors.toml"));
        command
            .env("ALL_PROXY", Server::closed_port())
            .env("NO_PROXY", "127.0.0.1");
        command
    }

    #[track_caller]
    pub fn run(&self, line: &str) -> Outcome {
        self.command(line).finish()
    }

    /// Runs a command that must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> Outcome {
        self.run(line).exits(0)
    }

    /// Runs a command that must fail with status 1.
    #[track_caller]
    pub fn fails(&self, line: &str) -> Outcome {
        self.run(line).exits(1)
    }

    /// The JSON plan of a request.
    #[track_caller]
    pub fn plan(&self, request: &str) -> Outcome {
        self.ok(&format!("resolve --json {request}"))
    }
}

impl Outcome {
    /// Compares the whole error and its hints. `UPDATE_EXPECT=1` rewrites the snapshot.
    #[track_caller]
    pub fn error_is(self, expected: Expect) -> Self {
        let start = self.stderr.find("error[").expect("there is an error");
        expected.assert_eq(&steady(&self.stderr[start..]));
        self
    }

    /// Compares every note and warning that was printed.
    #[track_caller]
    pub fn notes_are(self, expected: Expect) -> Self {
        let is_note = |line: &&str| {
            ["note: ", "warning[", "hint: "]
                .iter()
                .any(|start| line.starts_with(start))
        };
        let before_error = self.stderr.split("error[").next().unwrap();
        let notes = before_error.lines().filter(is_note);
        let notes = notes.map(|note| format!("{}\n", note.trim_start_matches("note: ")));
        expected.assert_eq(&steady(&notes.collect::<String>()));
        self
    }

    #[track_caller]
    pub fn prints(self, expected: Expect) -> Self {
        expected.assert_eq(&steady(&self.stdout));
        self
    }
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Looks for a message by its code. `says` is for the values in one, and for data.
    #[track_caller]
    pub fn reports(self, code: &str) -> Self {
        let output = format!("{}\n{}", self.stdout, self.stderr);
        assert!(is_reported(code, &output), "expected {code} in:\n{output}");
        self
    }

    #[track_caller]
    pub fn never_reports(self, code: &str) -> Self {
        let output = format!("{}\n{}", self.stdout, self.stderr);
        assert!(
            !is_reported(code, &output),
            "unexpected {code} in:\n{output}"
        );
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text) || self.stdout.contains(text),
            "expected {text:?} in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.stderr.contains(text) && !self.stdout.contains(text),
            "unexpected {text:?} in:\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// The plan's files in one role, as `name-version` separated by spaces.
    pub fn in_role(&self, role: &str) -> String {
        let files = self.json()["files"].as_array().unwrap().clone();
        let pin = |file: &Value| {
            format!(
                "{}-{}",
                file["name"].as_str().unwrap(),
                file["version"].as_str().unwrap()
            )
        };
        files
            .iter()
            .filter(|file| file["role"] == role)
            .map(pin)
            .collect::<Vec<_>>()
            .join(" ")
    }

    #[track_caller]
    pub fn chose(self, expected: &str) -> Self {
        assert_eq!(self.in_role("runtime"), expected, "{}", self.stderr);
        self
    }

    #[track_caller]
    pub fn file(&self, name: &str) -> Value {
        self.json()["files"]
            .as_array()
            .unwrap()
            .iter()
            .find(|file| file["name"] == name)
            .expect("the plan has the file")
            .clone()
    }
}

/// The text without what differs from one run or system to the next.
pub fn steady(text: &str) -> String {
    let ports = Regex::new(r"127\.0\.0\.1:\d{2,}").unwrap();
    let scratch = Regex::new(r"/[^\s`]*/\.tmp\w{6}/").unwrap();
    scratch
        .replace_all(&ports.replace_all(text, "SERVER"), "")
        .into_owned()
}
