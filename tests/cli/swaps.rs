//! Runs that are killed, or whose disk fails, while they change a bundle.

use std::collections::BTreeMap;
use std::process::Command;
use std::sync::LazyLock;

use fastrand::Rng;

use crate::support::*;
use crate::{LINUX, WINDOWS};

/// Built with the C compiler that building torchferry needs anyway.
static DISK_FAULTS: LazyLock<String> = LazyLock::new(|| {
    let library = concat!(env!("CARGO_TARGET_TMPDIR"), "/disk_faults.so");
    let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/support/disk_faults.c");
    let draft = format!("{library}.{}", std::process::id());
    Command::new("cc")
        .args(["-shared", "-fPIC", "-o", &draft, source, "-ldl"])
        .finish()
        .exits(0);
    std::fs::rename(draft, library).unwrap();
    library.to_owned()
});

fn with_fault(sandbox: &Sandbox, line: &str, fault: &str, step: usize) -> Outcome {
    sandbox
        .command(line)
        .env("LD_PRELOAD", &*DISK_FAULTS)
        .env(fault, step.to_string())
        .finish()
}

fn first_versions() -> Server {
    let server = Server::start();
    server.pypi(&[
        wheel("app-1").requires(&["lib"]),
        wheel("lib-1"),
        wheel("old-1"),
        wheel("pip-25"),
    ]);
    server
}

/// Kills `line` at each of its steps in turn, each time starting from a whole older bundle.
fn kill_at_every_step(line: &str, mut after_kill: impl FnMut(&Sandbox, &Server)) {
    let old = first_versions();
    let new = old.twin();
    new.pypi(&[wheel("app-2").requires(&["lib"]), wheel("lib-2")]);
    let first = Sandbox::new(&[&old]);
    first.ok(&format!("fetch app old {LINUX} -o out --no-cache"));
    for step in 1.. {
        let sandbox = Sandbox::new(&[&new]);
        sandbox
            .program("cp")
            .arg("-a")
            .arg(first.path("out"))
            .arg(".")
            .finish()
            .exits(0);
        if with_fault(&sandbox, line, "KILL_AT", step).code == Some(0) {
            assert!(step > 15, "only {step} steps were seen");
            return;
        }
        after_kill(&sandbox, &new);
    }
}

#[test]
fn a_killed_swap_is_called_unfinished_and_is_finished_offline() {
    for request in [
        format!("{LINUX} --upgrade"),
        format!("{WINDOWS} --replace --no-cache"),
    ] {
        let mut unfinished = 0;
        kill_at_every_step(&format!("fetch app {request} -o out"), |sandbox, _| {
            let verdict = sandbox.run("verify out");
            if verdict.code == Some(0) {
                return;
            }
            unfinished += 1;
            verdict.error_is(expect![[r#"
                error[bundle-unfinished]: `out` is unfinished: a run was stopped while it was replacing the files
                hint: Run that `fetch` again, which finishes it with no network
            "#]]);
            if sandbox.path("out/install.sh").exists() {
                let script = ["out/install.sh", "--into", "env"];
                sandbox
                    .program("sh")
                    .args(script)
                    .finish()
                    .exits(1)
                    .reports("bundle-not-finished");
            }
            sandbox.ok("fetch --lock out/torchferry.lock -o out --offline --no-cache");
            sandbox.ok("verify out --json").chose("app-2 lib-2");
            assert!(!sandbox.path("out/.torchferry").exists());
            assert_eq!(sandbox.tree("out/wheels").len(), 2);
        });
        assert!(unfinished > 8, "{unfinished} kills fell inside the swap");
    }
}

#[test]
fn with_no_cache_a_kill_after_the_download_loses_no_file() {
    let server = Server::start();
    server.pypi_as(Style::SIDE_FILE, &[wheel("app-1")]);
    let line = format!("fetch app {LINUX} -o out --no-cache -v");
    let mut kills = 0;
    for step in 1.. {
        let sandbox = Sandbox::new(&[&server]);
        let first = with_fault(&sandbox, &line, "KILL_AT", step);
        if first.code == Some(0) {
            break;
        }
        if first.stderr.contains("Verified app-1") {
            kills += 1;
            server.forget();
            sandbox.ok(&line);
            assert!(server.downloads().is_empty(), "step {step}");
        }
    }
    assert!(kills > 10);
}

#[test]
fn a_failed_flush_is_never_passed_over() {
    let server = Server::start();
    // Large and slow enough to be flushed while it arrives.
    server
        .pypi_as(
            Style::SIDE_FILE,
            &[wheel("big-1").padded(9 * MIB), wheel("app-1")],
        )
        .rate(12e6);
    let sandbox = Sandbox::new(&[&server]);
    with_fault(
        &sandbox,
        &format!("fetch big {LINUX} -o big"),
        "FAIL_FLUSH",
        1,
    )
    .exits(1)
    .says("Input/output error");
    let line = |folder: &str| format!("fetch app {LINUX} -o {folder}");
    let flushes = (1..).take_while(|&step| {
        with_fault(&sandbox, &line(&format!("out{step}")), "FAIL_FLUSH", step).code == Some(1)
    });
    // Each file, the journal, and the six folders that were changed.
    sandbox.ok(&line("whole"));
    assert_eq!(flushes.count(), sandbox.tree("whole").len() + 1 + 6);
}

/// Detaching one that is just ending can crash in glibc, after the work has been done.
#[test]
fn a_run_detaches_no_thread() {
    let server = first_versions();
    let sandbox = Sandbox::new(&[&server]);
    with_fault(
        &sandbox,
        &format!("fetch app {LINUX} -o out"),
        "FAIL_DETACH",
        1,
    )
    .exits(0);
}

/// Paths that some bundle has and another lacks, and paths that none has.
const STRANGERS: [&str; 8] = [
    "notes.txt",
    "wheels/mine.txt",
    "tools/mine.py",
    "install.cmd",
    "install.sh",
    "wheels/lib-2-py3-none-any.whl",
    "wheels/old-1-py3-none-any.whl",
    "requirements.txt",
];

/// One folder, and everything that is done to it.
struct History {
    rng: Rng,
    sandbox: Sandbox,
    strangers: BTreeMap<String, String>,
    /// Paths where a file of ours was deleted. One saved there would pass for a damaged copy.
    vacated: Vec<String>,
    log: Vec<String>,
    successes: usize,
}

impl History {
    fn fetch(&mut self) {
        let mut pick = |choices: &[&'static str]| *self.rng.choice(choices).unwrap();
        let request = match pick(&["app", "app", "app old", "old", "--lock"]) {
            "--lock" => "--lock out/torchferry.lock".to_owned(),
            packages => format!(
                "{packages} {} {}",
                pick(&[LINUX, LINUX, WINDOWS]),
                pick(&["", "--upgrade", "--replace", "--upgrade --replace"])
            ),
        };
        let source = pick(&["--mirror old", "--mirror new", "--mirror new", "--offline"]);
        let line = format!(
            "fetch {request} {source} {} -o out",
            pick(&["", "--no-cache"])
        );
        let step = if self.rng.bool() {
            self.rng.usize(1..30)
        } else {
            0
        };
        self.log.push(format!("{line} (killed at {step})"));
        if with_fault(&self.sandbox, &line, "KILL_AT", step).code == Some(0) {
            self.successes += 1;
            self.vacated.clear();
            let verdict = self.sandbox.run("verify out");
            assert_eq!(verdict.code, Some(0), "{}{:#?}", verdict.stderr, self.log);
        }
    }

    fn damage(&mut self) {
        let tree = self.sandbox.tree("out");
        let ours: Vec<_> = tree
            .keys()
            .filter(|path| !self.strangers.contains_key(*path))
            .collect();
        let Some(&path) = self.rng.choice(&ours) else {
            return;
        };
        let (full, is_empty) = (format!("out/{path}"), tree[path] == sha256(b""));
        self.log.push(format!("damage {path}"));
        match self.rng.u8(..3) {
            0 if !is_empty => self.sandbox.flip_byte(&full),
            1 => self.sandbox.write(&full, ""),
            _ => {
                self.sandbox.remove(&full);
                self.vacated.push(path.clone());
            }
        }
    }

    fn save_a_stranger(&mut self) {
        let path = self.rng.choice(STRANGERS).unwrap().to_owned();
        let full = format!("out/{path}");
        if !self.sandbox.path(&full).exists() && !self.vacated.contains(&path) {
            self.log.push(format!("save {path}"));
            self.sandbox.write(&full, &full);
            self.strangers.insert(path, sha256(full.as_bytes()));
        }
    }

    /// What a careful user does after being refused, and what a careless one does to the sums.
    fn tidy_or_sum(&mut self) {
        if self.rng.bool() {
            self.log.push("take the strangers away".to_owned());
            for path in std::mem::take(&mut self.strangers).keys() {
                self.sandbox.remove(&format!("out/{path}"));
            }
        } else if self.sandbox.path("out/SHA256SUMS").exists() {
            self.log.push("sum everything".to_owned());
            let lines = self.sandbox.tree("out").into_iter();
            let sums: String = lines
                .map(|(path, digest)| format!("{digest}  {path}\n"))
                .collect();
            self.sandbox.write("out/SHA256SUMS", sums);
        }
    }
}

#[test]
fn whatever_happens_to_a_folder_success_verifies_and_strangers_are_untouched() {
    let old = first_versions();
    let new = old.twin();
    // With no size to be had, a lock can take one only from the file itself.
    new.pypi_as(
        Style::SIDE_FILE,
        &[wheel("app-2").requires(&["lib"]), wheel("lib-2")],
    );
    new.rule(|request, response| {
        if request.method == "HEAD" {
            *response = Response::page(405);
        }
    });
    let seeds = std::env::var("SEEDS").map_or(30, |text| text.parse().unwrap());
    let mut successes = 0;
    for seed in 0..seeds {
        let mut history = History {
            rng: Rng::with_seed(seed),
            sandbox: Sandbox::with_mirrors(&(old.entry("old") + &new.entry("new"))),
            strangers: BTreeMap::new(),
            vacated: Vec::new(),
            log: vec![format!("seed {seed}")],
            successes: 0,
        };
        for _ in 0..20 {
            match history.rng.u8(..10) {
                0..6 => history.fetch(),
                6 | 7 => history.damage(),
                8 => history.save_a_stranger(),
                _ => history.tidy_or_sum(),
            }
            let tree = history.sandbox.tree("out");
            for (path, digest) in &history.strangers {
                assert_eq!(tree.get(path), Some(digest), "{path}: {:#?}", history.log);
            }
        }
        successes += history.successes;
    }
    assert!(
        successes as u64 > 2 * seeds,
        "only {successes} runs succeeded"
    );
}
