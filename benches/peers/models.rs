//! Three shards from three unequal mirrors, beside the Hub's own client.
//!
//! Targets with sound mirrors: 1.08 times the ideal, in 64 MB.

use std::time::Duration;

use crate::measure::{median, run, run_with};
use crate::support::{Sandbox, Server, model};

const MB: f64 = 1e6;
const SHARDS: usize = 3;
const SHARD_SIZE: usize = 120_000_000;
/// Each with its MB/s.
const MIRRORS: [(&str, &str, f64); 3] = [
    ("hub", "huggingface", 5.0),
    ("copy", "huggingface", 20.0),
    ("scope", "modelscope", 10.0),
];

pub fn table() {
    let weights = model("org/large").shards(SHARDS, SHARD_SIZE);
    println!(
        "| Mirrors | torchferry | Peak memory | `hf download` from the fastest | Its memory \
         |\n|---|---|---|---|---|"
    );
    for (title, liar) in [("All sound", ""), ("The fastest is corrupt", "copy")] {
        let (mut entries, mut rate_of_honest, mut servers) = (String::new(), 0.0, Vec::new());
        for (name, site, rate) in MIRRORS {
            let server = Server::start();
            server.models(&[&weights]).rate(rate * MB);
            server.latency(Duration::from_millis(20));
            if name == liar {
                server.corrupt_large_files();
            } else {
                rate_of_honest += rate * MB;
            }
            entries += &server.model_entry(name, site);
            servers.push(server);
        }
        let ideal = (SHARDS * SHARD_SIZE) as f64 / rate_of_honest;
        let ours = median(3, || {
            let sandbox = Sandbox::with_mirrors(&entries);
            let fetch = run(&sandbox, 300, "torchferry fetch --model org/large -o out");
            sandbox.ok("verify out");
            fetch
        });

        let sandbox = Sandbox::with_mirrors("");
        let endpoint = format!("{}/huggingface", servers[1].url);
        let line = "hf download org/large --local-dir theirs";
        let theirs = run_with(&sandbox, 300, line, |command| {
            command.env("HF_ENDPOINT", &endpoint);
        });
        let shard = "model-00001-of-00003.safetensors";
        let verdict = match sandbox.tree("theirs").get(shard) {
            Some(digest) if *digest == weights.sha256_of(shard) => "",
            _ => ", and its files are wrong",
        };
        println!(
            "| {title} | {} | {:.0} MB | {}{verdict} | {:.0} MB |",
            ours.ratio(ideal),
            ours.peak_megabytes,
            theirs.ratio(ideal),
            theirs.peak_megabytes
        );
    }
}
