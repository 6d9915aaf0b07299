//! Whether this release and the one that `TORCHFERRY_EARLIER` names lock the same files, for seeded
//! requests on seeded indexes. `SEEDS` is the number of indexes.

use std::collections::BTreeMap;

use fastrand::Rng;

use crate::measure::run;
use crate::support::{Package, Sandbox, Server, Style, binary, compiled, sdist, wheel};

const PROJECTS: usize = 8;
const REQUESTS_AN_INDEX: usize = 40;
const EXTENSIONS: [&str; 2] = ["torch_scatter", "pyg_lib"];

fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// A requirement on a project after `after`, on torch, on an extension, or on nothing that exists.
fn requirement(rng: &mut Rng, after: usize) -> String {
    let line = match rng.u8(..20) {
        0 => "absent".to_owned(),
        1..5 => format!(
            "torch{}",
            pick(rng, &["", ">=2.1", ">=2.7", "<2.9", "<2.4", "<2"])
        ),
        5..7 => pick(rng, &EXTENSIONS).to_owned(),
        _ if after + 1 >= PROJECTS => "filelock".to_owned(),
        _ => {
            let project = rng.usize(after + 1..PROJECTS);
            format!(
                "p{project}{}",
                pick(rng, &["", "", ">=2", "<3", "==1", "!=3"])
            )
        }
    };
    let markers = [
        "",
        "",
        "",
        "; python_version >= '3.12'",
        "; python_version < '3.10'",
    ];
    line + pick(rng, &markers)
}

fn release(rng: &mut Rng, project: usize, version: u8) -> Vec<Package> {
    let stem = format!("p{project}-{version}");
    let mut files = vec![wheel(&stem)];
    if rng.u8(..3) == 0 {
        let oldest = 4 + 2 * version;
        files = (oldest..oldest + rng.u8(3..7))
            .map(|python| compiled(&stem, python))
            .collect();
        files.extend(rng.bool().then(|| sdist(&stem).member("fast.c", "")));
    }
    let lines: Vec<_> = (0..rng.u8(..3))
        .map(|_| requirement(rng, project))
        .collect();
    let lines: Vec<_> = lines.iter().map(String::as_str).collect();
    files
        .into_iter()
        .map(|file| file.requires(&lines))
        .collect()
}

fn index(rng: &mut Rng) -> Server {
    let server = Server::start();
    server.every_build();
    for project in 0..PROJECTS {
        for version in 1..=3 {
            server.pypi_as(Style::SIDE_FILE, &release(rng, project, version));
        }
    }
    for name in EXTENSIONS {
        let needs = [(); 2].map(|()| format!("p{}{}", PROJECTS - 1, pick(rng, &["", "<3", ">=2"])));
        let (changed, last) = ((2, rng.u8(..6)), (2, rng.u8(6..17)));
        let left_out = pick(rng, &["cu130", "cu126", "cu118", "none"]);
        if name == "torch_scatter" {
            server.pypi(&[1, 2].map(|version| {
                sdist(&format!("{name}-{version}")).requires(&[&needs[version - 1]])
            }));
        }
        server.pyg(|build| {
            let version = 1 + usize::from(build.series() > changed);
            let package = build.extension(&format!("{name}-{version}"));
            ((1, 10) <= build.series() && build.series() <= last && build.variant != left_out)
                .then(|| package.requires(&[&needs[version - 1]]))
        });
    }
    server
}

fn request(rng: &mut Rng) -> String {
    let mut words = Vec::new();
    for _ in 0..rng.u8(1..4) {
        let after = rng.usize(..3);
        words.push(format!("\"{}\"", requirement(rng, after)));
    }
    for choices in [
        &[
            "--python 3.8",
            "--python 3.11",
            "--python 3.13",
            "--with python -r python.toml",
        ][..],
        &[
            "--cuda 11.8",
            "--cuda 12.6",
            "--gpu T4 --driver 580.95",
            "--gpu P100",
            "--gpu A100 --driver 535.104",
        ],
        &["", "", "", "--torch 2.4", "--torch '>=2.6'", "--torch none"],
        &["", "", "", "--only-binary"],
    ] {
        words.push(pick(rng, choices).to_owned());
    }
    words.join(" ") + " --platform linux"
}

/// The lock, or nothing if the request is refused.
fn lock_of(program: &str, server: &Server, requests: &[String]) -> Option<String> {
    let sandbox = Sandbox::with_mirrors(&server.entry_with_pyg());
    let project = "[project]\nname = 'p'\nrequires-python = '>=3.8'\ndependencies = []";
    sandbox.write("python.toml", project);
    let mut lock = None;
    for request in requests {
        let outcome = run(
            &sandbox,
            600,
            &format!("{program} resolve -o a.lock {request}"),
        )
        .outcome;
        assert!(matches!(outcome.code, Some(0..=2)), "{}", outcome.stderr);
        lock = (outcome.code == Some(0)).then(|| sandbox.read("a.lock"));
    }
    lock
}

fn files_in(lock: &Option<String>) -> String {
    let Some(lock) = lock else {
        return "refused".to_owned();
    };
    let names = lock
        .lines()
        .filter_map(|line| line.strip_prefix("filename = "));
    names.collect::<Vec<_>>().join(" ")
}

pub fn compare() {
    let Ok(earlier) = std::env::var("TORCHFERRY_EARLIER") else {
        return println!("Not run: `TORCHFERRY_EARLIER` must name another release's binary.");
    };
    let seeds = std::env::var("SEEDS").map_or(10, |text| text.parse().unwrap());
    let mut counts = BTreeMap::<_, usize>::new();
    for seed in 0..seeds {
        let rng = &mut Rng::with_seed(seed);
        let server = index(rng);
        for _ in 0..REQUESTS_AN_INDEX {
            let mut requests = vec![request(rng)];
            // Some go on to add a package to their lock.
            if rng.u8(..4) == 0 {
                requests.push(format!("{} \"{}\"", requests[0], requirement(rng, 0)));
            }
            let [before, now] =
                [&earlier, &binary()].map(|program| lock_of(program, &server, &requests));
            let kind = match (&before, &now) {
                (None, None) => "Both refuse",
                _ if before == now => "The same lock",
                _ => {
                    let (before, now) = (files_in(&before), files_in(&now));
                    println!("Seed {seed}: {requests:?}\n  before: {before}\n  now:    {now}");
                    "Different"
                }
            };
            *counts.entry(kind).or_default() += 1;
        }
    }
    println!("{counts:?}");
}
