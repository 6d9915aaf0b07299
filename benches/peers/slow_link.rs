//! Every mirror behind one link of 2 MB/s and 250 ms, in the built-in shape.
//!
//! Targets, with polite mirrors alone: a `fetch` time of 1.10, bytes of 1.05, and a `resolve` of 15
//! s and 12 MB. In the built-in shape, a `fetch` time of 1.08.

use std::path::PathBuf;
use std::process::Command;

use crate::TARGET;
use crate::measure::{Run, run};
use crate::support::{Campus, Link, Package, Sandbox, Server, sha256, wheel};

const RATE: f64 = 2e6;
const LATENCY_MS: u64 = 250;
const REAL: [&str; 3] = ["torch", "transformers", "pandas"];

/// What is asked for, and a server that has it.
pub struct Work {
    pub site: Server,
    pub requirements: String,
    flags: &'static str,
}

pub fn link() -> Link {
    Link::new(RATE, LATENCY_MS)
}

/// A tree of packages, each of which needs four others, with an older release beside each.
fn tree(sizes: &[usize]) -> Work {
    let site = Server::start();
    for (number, size) in sizes.iter().enumerate() {
        let children = (4 * number + 1..=4 * number + 4).filter(|child| *child < sizes.len());
        let needing = |package: Package, child| package.requires(&[&format!("p{child}>=1")]);
        let newest = children.fold(wheel(&format!("p{number}-2")), needing);
        site.pypi(&[wheel(&format!("p{number}-1")), newest.padded(*size)]);
    }
    site.pypi(&[wheel("pip-25")]);
    Work {
        site,
        requirements: "p0".to_owned(),
        flags: "",
    }
}

/// 60 packages of 100 MB, from 20 kB to 16 MB, mixed over the levels of the tree.
pub fn sixty() -> Work {
    let size = |rank: usize| match rank {
        0 => 16_000_000,
        1..=6 => 7_000_000,
        7..=18 => 2_500_000,
        19..=34 => 620_000,
        35..=46 => 150_000,
        _ => 20_000,
    };
    let sizes: Vec<_> = (0..60)
        .map(|number| size((number * 37 + 25) % 60))
        .collect();
    tree(&sizes)
}

/// torch for macOS, the one small build that PyPI has, under PyPI's own paths.
fn real() -> Work {
    let data = PathBuf::from(std::env::var("TORCHFERRY_TEST_DATA").expect("use benches/run"));
    let folder = data.join("slow-link");
    let script = "echo pip torch==2.8.0 transformers==4.56.1 pandas==2.3.2 | tr ' ' '\\n' | \
                  MACOSX_DEPLOYMENT_TARGET=14.0 uv pip compile -q --python-version 3.11 \
                  --python-platform macos - >pins.txt && pip download -q --no-deps -r pins.txt \
                  --python-version 3.11 --only-binary :all: --platform macosx_14_0_arm64 -d wheels";
    std::fs::create_dir_all(&folder).unwrap();
    let mut shell = Command::new("sh");
    assert!(
        shell
            .args(["-c", script])
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    let site = Server::start();
    for entry in folder.join("wheels").read_dir().unwrap() {
        let path = entry.unwrap().path();
        let filename = path.file_name().unwrap().to_str().unwrap();
        let project = wheel(filename).project();
        let content = std::fs::read(&path).unwrap();
        let digest = sha256(&content);
        let (mut place, mut page) = (
            format!(
                "/packages/{}/{}/{}/{filename}",
                &digest[..2],
                &digest[2..4],
                &digest[4..]
            ),
            format!("/simple/{project}/"),
        );
        site.put(&place, content.clone());
        site.put(
            &page,
            format!("<a href='../..{place}#sha256={digest}'>{filename}</a>"),
        );
        if project == "torch" {
            (place, page) = (format!("/whl/cpu/{filename}"), "/whl/cpu/torch/".to_owned());
            site.put(&place, content);
            site.put(
                &page,
                format!("<a href='{place}#sha256={digest}'>{filename}</a>"),
            );
        }
    }
    Work {
        site,
        requirements: REAL.join(" "),
        flags: "--python 3.11 --platform macos",
    }
}

impl Work {
    pub fn command(&self, verb: &str) -> String {
        let flags = if self.flags.is_empty() {
            TARGET
        } else {
            self.flags
        };
        format!("torchferry {verb} {} {flags}", self.requirements)
    }
}

/// The address on each mirror, the digest and the size of every file that a fetch took.
fn files_in(fetch: &Run, campus: &Campus) -> Vec<(Vec<String>, String, f64)> {
    let paths = campus.polite[0].state.files.lock().unwrap();
    let describe = |file: &serde_json::Value| {
        let ending = format!("/{}", file["filename"].as_str().unwrap());
        let path = paths.keys().find(|path| path.ends_with(&ending)).unwrap();
        let urls = campus
            .mirrors()
            .map(|mirror| format!("{}{path}", mirror.url));
        let digest = file["sha256"].as_str().unwrap().to_owned();
        (urls.collect(), digest, file["size"].as_f64().unwrap())
    };
    let files = fetch.outcome.json()["files"].as_array().unwrap().clone();
    files.iter().map(describe).collect()
}

/// The peers are spared the hanging origins, and know no limits: uv is told the first mirror that
/// answers, and aria2c all of them. Returns the seconds of each.
fn peers(work: &Work, campus: &Campus, files: &[(Vec<String>, String, f64)]) -> (f64, f64) {
    let sandbox = Sandbox::with_mirrors("");
    sandbox.write("requirements.in", work.requirements.replace(' ', "\n"));
    let compile = format!(
        "env MACOSX_DEPLOYMENT_TARGET=14.0 uv pip compile requirements.in --no-cache \
         --python-version 3.11 --python-platform macos -i {}/simple",
        campus.polite[0].url
    );
    let uv = run(&sandbox, 600, &compile);
    uv.outcome.exits(0);
    let mut list = String::new();
    for (urls, digest, _) in files {
        list += &format!("{}\n checksum=sha-256={digest}\n", urls.join("\t"));
    }
    sandbox.write("urls.txt", list);
    let aria2 = run(
        &sandbox,
        600,
        "aria2c -x8 -s24 -k1M -j8 -d aria2 -i urls.txt",
    );
    aria2.outcome.exits(0);
    (uv.seconds, aria2.seconds)
}

fn row(title: &str, work: &Work, has_ordinary: bool) -> String {
    let campus = || {
        let campus = Campus::new(&work.site, link());
        if has_ordinary {
            campus.with_ordinary()
        } else {
            campus
        }
    };
    let (resolving, fetching) = (campus(), campus());
    let resolve = run(&resolving.sandbox(), 600, &work.command("resolve"));
    resolve.outcome.exits(0);
    let mut fetch = run(
        &fetching.sandbox(),
        600,
        &work.command("fetch --json -o out"),
    );
    fetch.outcome = fetch.outcome.exits(0);

    let for_peers = campus();
    let files = files_in(&fetch, &for_peers);
    let bytes: f64 = files.iter().map(|(.., size)| size).sum();
    let mut line = format!(
        "| {title} | {:.2} | {:.3} | {:.1} s, {:.1} MB |",
        fetch.seconds / (bytes / RATE),
        fetching.link.bytes() as f64 / bytes,
        resolve.seconds,
        resolving.link.bytes() as f64 / 1e6,
    );
    if std::env::var_os("WITHOUT_PEERS").is_none() {
        let (uv, aria2) = peers(work, &for_peers, &files);
        line += &format!(
            " {:.2} | {:.3} | {uv:.1} s |",
            (uv + aria2) / (bytes / RATE),
            for_peers.link.bytes() as f64 / bytes
        );
    }
    line
}

pub fn table() {
    let (sixty, equal, real) = (sixty(), tree(&[1_667_000; 60]), real());
    let rows = [
        ("60 packages, polite only", &sixty, false),
        ("60 of one size, polite only", &equal, false),
        ("Real packages, polite only", &real, false),
        ("60 packages, built-in shape", &sixty, true),
        ("Real packages, built-in shape", &real, true),
    ];
    println!(
        "| Request and mirrors | `fetch` time | `fetch` bytes | `resolve` | Peers' time | Peers' \
         bytes | uv alone |\n|---|---|---|---|---|---|---|"
    );
    // Each row has a link of its own and mostly waits for it, so they run side by side.
    std::thread::scope(|scope| {
        let running = rows.map(|(title, work, has)| scope.spawn(move || row(title, work, has)));
        for line in running {
            println!("{}", line.join().unwrap());
        }
    });
}

/// What the polite mirrors see of 1,000 small packages.
pub fn manners() {
    let work = tree(&[10_000; 1000]);
    println!(
        "| Mirrors | `fetch` | At once | Requests a second | Ranges a second \
         |\n|---|---|---|---|---|"
    );
    let campus = || Campus::new(&work.site, link());
    for (title, campus) in [
        ("Polite only", campus()),
        ("Built-in shape", campus().with_ordinary()),
    ] {
        let fetch = run(&campus.sandbox(), 600, &work.command("fetch -o out"));
        fetch.outcome.exits(0);
        let load = campus.heaviest_load();
        println!(
            "| {title} | {:.0} s | {} | {} | {} |",
            fetch.seconds, load.at_once, load.requests_a_second, load.ranges_a_second
        );
    }
}
