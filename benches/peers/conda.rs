//! A cold conda resolve beside micromamba's dry run, on conda-forge's repodata as micromamba saved
//! it.

use std::path::PathBuf;

use serde_json::{Map, Value};

use crate::TARGET;
use crate::large::Nginx;
use crate::measure::{median, run, run_with};
use crate::support::Sandbox;

fn saved(subdir: &str) -> Value {
    let cache = PathBuf::from(
        std::env::var_os("TORCHFERRY_TEST_DATA").expect("run this through benches/run"),
    )
    .join("mamba/pkgs/cache");
    let mut states = cache
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path().display().to_string())
        .filter(|path| path.ends_with(".state.json"));
    let state = states
        .find(|path| {
            std::fs::read_to_string(path)
                .unwrap()
                .contains(&format!("/{subdir}/repodata"))
        })
        .unwrap();
    serde_json::from_slice(&std::fs::read(state.replace(".state", "")).unwrap()).unwrap()
}

/// Adds copies of every record under other names, as a larger channel has more projects.
fn multiplied(mut repodata: Value, times: usize) -> String {
    for section in ["packages", "packages.conda"] {
        let originals: Map<_, _> = repodata[section].as_object().cloned().unwrap_or_default();
        for (copy, (filename, record)) in
            (1..times).flat_map(|copy| originals.iter().map(move |entry| (copy, entry)))
        {
            let mut record = record.clone();
            record["name"] = format!("copy{copy}-{}", record["name"].as_str().unwrap()).into();
            repodata[section][format!("copy{copy}-{filename}")] = record;
        }
    }
    repodata.to_string()
}

pub fn table() {
    let site = Sandbox::with_mirrors("");
    let nginx = Nginx::start(&site);
    let channel = format!("{}/conda-forge", nginx.url);
    let fresh = || {
        Sandbox::with_mirrors(&format!(
            "[[mirror]]\nname = 'nginx'\nconda.conda-forge = '{channel}'"
        ))
    };
    println!("| Records | Request | torchferry | micromamba |\n|---|---|---|---|");
    for times in [1, 10] {
        for subdir in ["linux-64", "noarch"] {
            let packed = zstd::encode_all(multiplied(saved(subdir), times).as_bytes(), 3).unwrap();
            site.write(
                &format!("www/conda-forge/{subdir}/repodata.json.zst"),
                packed,
            );
        }
        for (title, ours, theirs) in [
            (
                "CPU",
                "--cuda cpu --torch latest",
                "pytorch-cpu torchvision",
            ),
            (
                "CUDA 12.9",
                "--cuda 12.9 pytorch",
                "pytorch=*=cuda* cuda-version=12.9",
            ),
        ] {
            let ours = median(3, || {
                run(
                    &fresh(),
                    300,
                    &format!("torchferry resolve --format conda -c conda-forge {ours} {TARGET}"),
                )
            });
            let line = format!(
                "micromamba create --dry-run -y -r root -n x --override-channels -c {channel} \
                 python=3.11 {theirs}"
            );
            let theirs = median(3, || {
                run_with(&fresh(), 300, &line, |command| {
                    _ = command
                        .env("CONDA_OVERRIDE_CUDA", "12.9")
                        .env("CONDA_OVERRIDE_GLIBC", "2.28")
                })
            });
            println!(
                "| x{times} | {title} | {:.2} s, {:.0} MB | {:.2} s, {:.0} MB |",
                ours.seconds, ours.peak_megabytes, theirs.seconds, theirs.peak_megabytes
            );
        }
    }
}
