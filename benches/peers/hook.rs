//! What the hook in an environment's Python costs, beside the same Python without it.
//!
//! Targets: under 5 ms at start-up, and under 100 MB of memory to answer with a 2 GB file.

use std::time::Instant;

use crate::measure::{in_turns, run};
use crate::support::{Sandbox, Server};

const ADDRESS: &str = "https://data.example.org/large.bin";
const SIZE: u64 = 2_000_000_000;
const STARTS: usize = 201;

/// Each reads the answer to its end, as `blocks`.
const CLIENTS: [(&str, &str); 4] = [
    (
        "urllib",
        "import urllib.request as u\nr = u.urlopen(url)\nblocks = iter(lambda: r.read(1 << 20), b'')",
    ),
    (
        "requests",
        "import requests\nblocks = requests.get(url, stream=True).iter_content(1 << 20)",
    ),
    (
        "httpx",
        "import httpx\nc = httpx.Client()\nblocks = c.send(c.build_request('GET', url), stream=True).iter_bytes()",
    ),
    (
        "aiohttp",
        "import aiohttp, asyncio\nasync def sizes():\n async with aiohttp.request('GET', url) as r:\n  return [range(len(b)) async for b in r.content.iter_any()]\nblocks = asyncio.run(sizes())",
    ),
];

pub fn table() {
    let sandbox = Sandbox::new(&[&Server::start()]);
    let ok = |line: &str| run(&sandbox, 600, line).outcome.exits(0);
    ok(&format!("truncate -s {SIZE} large.bin"));
    ok(&format!(
        "torchferry fetch --file-as large.bin {ADDRESS} --no-cache -o bundle"
    ));

    println!("| Python | Start | With the hook |\n|---|---|---|");
    let data = std::env::var("TORCHFERRY_TEST_DATA").unwrap();
    for python in [
        format!("{data}/python3.15/bin/python"),
        "python3".to_owned(),
    ] {
        ok("rm -rf env plain");
        ok(&format!(
            "sh bundle/install.sh --into env --python {python}"
        ));
        ok("cp -a env plain");
        ok("sh -c 'rm plain/lib/*/site-packages/torchferry_runtime.*'");
        let [without, with] = in_turns(
            STARTS,
            [&|| start_up(&sandbox, "plain"), &|| {
                start_up(&sandbox, "env")
            }],
        );
        let version = ok("env/bin/python -V").stdout;
        println!("| {} | {without:.1} ms | {with:.1} ms |", version.trim());
    }

    // Nothing in the sandbox can reach an index.
    let mut uv = std::process::Command::new("uv");
    uv.args("pip install -q requests httpx aiohttp --python".split(' '));
    assert!(uv.arg(sandbox.path("env")).status().unwrap().success());
    println!("\n| Client | 2 GB in | Memory |\n|---|---|---|");
    for (client, code) in CLIENTS {
        sandbox.write(
            "read.py",
            format!("url = '{ADDRESS}'\n{code}\nprint(sum(map(len, blocks)))"),
        );
        let read = run(&sandbox, 600, "env/bin/python read.py");
        assert_eq!(read.outcome.exits(0).stdout.trim(), SIZE.to_string());
        println!(
            "| {client} | {:.1} s | {:.0} MB |",
            read.seconds, read.peak_megabytes
        );
    }
}

/// In milliseconds.
fn start_up(sandbox: &Sandbox, environment: &str) -> f64 {
    let mut python = sandbox.program(sandbox.path(environment).join("bin/python"));
    let started = Instant::now();
    assert!(python.args(["-c", "pass"]).status().unwrap().success());
    started.elapsed().as_secs_f64() * 1e3
}
