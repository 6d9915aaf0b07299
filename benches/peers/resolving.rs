//! Resolving from a cold cache.

use std::time::Duration;

use crate::TARGET;
use crate::measure::{median, run, run_with};
use crate::support::{MIB, Proxy, Route, Sandbox, Server, Style, wheel};

/// 60 projects of three versions each, four levels deep. One in ten is 10 MiB.
fn index(style: Style) -> Server {
    let server = Server::start();
    for number in 0..60 {
        let children = (4 * number + 1..=4 * number + 4)
            .filter(|child| *child < 60)
            .map(|child| format!("p{child}>=1"));
        let children: Vec<_> = children.collect();
        let children: Vec<_> = children.iter().map(String::as_str).collect();
        let size = if number % 10 == 0 { 10 * MIB } else { 50_000 };
        server.pypi_as(
            style,
            &["1", "2", "3"].map(|version| {
                wheel(&format!("p{number}-{version}"))
                    .requires(&children)
                    .padded(size)
            }),
        );
    }
    server
        .pypi_as(style, &[wheel("pip-25")])
        .latency(Duration::from_millis(150));
    server
}

fn ours(mirrors: &str) -> f64 {
    let run = median(3, || {
        run(
            &Sandbox::with_mirrors(mirrors),
            120,
            &format!("torchferry resolve p0 {TARGET}"),
        )
    });
    run.outcome.says("61 files");
    run.seconds
}

pub fn table() {
    let hanging = Server::start();
    hanging.rule(|_, response| response.hang = true);
    println!(
        "| Index | torchferry | uv pip compile | First mirror hangs | Polite mirror \
         |\n|---|---|---|---|---|"
    );
    for (title, style) in [
        ("with `.metadata`", Style::SIDE_FILE),
        ("without", Style::default()),
    ] {
        let server = index(style);
        let uv = median(3, || {
            let sandbox = Sandbox::new(&[]);
            sandbox.write("requirements.in", "p0");
            run(
                &sandbox,
                120,
                &format!(
                    "uv pip compile requirements.in --no-cache --python-version 3.11 -i {}/simple",
                    server.url
                ),
            )
        });
        let entry = server.entry("index");
        let [alone, second, polite] = [
            entry.clone(),
            hanging.entry("hangs") + &entry,
            entry + "polite = true",
        ]
        .map(|mirrors| ours(&mirrors));
        println!(
            "| {title} | {alone:.2} s | {:.2} s | +{:.2} s | {polite:.1} s |",
            uv.seconds,
            second - alone
        );
    }
}

/// The README's first command, with the built-in mirrors behind a proxy that lets only PyPI answer.
pub fn dead_hosts() {
    let server = Server::start();
    let pair = |label: &str| {
        ["torch-2.5.1", "torchvision-0.20.1"]
            .map(|name| wheel(&format!("{name}{label}-cp311-cp311-win_amd64")).padded(20 * MIB))
    };
    server
        .pypi(&pair(""))
        .pypi(&[wheel("pip-25")])
        .torch("cpu", &pair("+cpu"));
    let time = |others: fn(Server) -> Route| {
        let server = server.clone();
        let is_pypi = |host: &str| Some(host) == uv_distribution_types::PYPI_URL.host_str();
        let proxy = Proxy::start(move |host| {
            if is_pypi(host) {
                Route::To(server.clone())
            } else {
                others(server.clone())
            }
        });
        let once = || {
            let sandbox = Sandbox::with_mirrors(include_str!("../../mirrors.toml"));
            sandbox.write("authority.pem", &proxy.authority_pem);
            let line = "torchferry fetch --torch 2.5.1 --cuda cpu --python 3.11 --platform \
                        windows -o bundle --cert authority.pem";
            run_with(&sandbox, 60, line, |command| {
                _ = command.env("ALL_PROXY", &proxy.address)
            })
        };
        median(3, once).seconds
    };
    let healthy = time(Route::To);
    let (hanging, refusing) = (
        time(|_| Route::Hang) - healthy,
        time(|_| Route::Refuse) - healthy,
    );
    println!(
        "Every host answering: {healthy:.2} s. Only PyPI, the rest hanging: {hanging:+.2} s; the \
         rest refusing: {refusing:+.2} s."
    );
}
