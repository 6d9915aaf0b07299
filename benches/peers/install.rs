//! The install script beside uv, on real torch with its NVIDIA wheels and a data scientist's tools.
//!
//! Targets: 1.15 times uv's time for a first install, and 0.7 s for the small changes.

use crate::TARGET;
use crate::measure::{Run, in_turns, run};
use crate::real_index::{RealIndex, TORCH};
use crate::support::Sandbox;

const STACK: &str = "torchvision==0.23.0 transformers==4.56.1 datasets matplotlib scikit-learn \
                     jupyterlab tensorboard";
/// From the one to the other, a package is added, one is moved and one is dropped.
const FIRST: &str = "tqdm==4.66.5 tabulate";
const SECOND: &str = "tqdm==4.67.1 einops";

fn script(bundle: &str, flags: &str) -> String {
    format!("sh {bundle}/install.sh --into env --python python3 --no-check {flags}")
}

fn print_row(title: &str, ours: f64, uv: f64) {
    println!("| {title} | {ours:.2} s | {uv:.2} s | {:.2} |", ours / uv);
}

pub fn table() {
    let stack = format!("torch=={TORCH} {STACK}");
    let index = RealIndex::start(&[&format!("{stack} {FIRST} pip uv"), SECOND]);
    let sandbox = Sandbox::with_mirrors(&index.mirrors);
    let ok = |line: &str| run(&sandbox, 900, line).outcome.exits(0);
    for (bundle, own) in [("second", SECOND), ("first", FIRST)] {
        let fetch =
            format!("torchferry fetch {stack} {own} --cuda 12.8 {TARGET} -o {bundle} --json");
        let plan = ok(&fetch);
        let packages = plan.in_role("runtime").split(' ').count();
        println!("The {bundle} bundle has {packages} packages.");
    }
    println!("\n| Install | install.sh | uv | Ratio |\n|---|---|---|---|");
    let uv = |verb: &str, env: &str, bundle: &str, flags: &str| {
        format!(
            "uv pip {verb} -q --python {env} --cache-dir uv-cache --no-index \
             -f {bundle}/wheels {flags} {bundle}/requirements.txt"
        )
    };
    let ours_anew = |bundle: &str, flags: &str| {
        ok("rm -rf env uv-cache");
        run(&sandbox, 900, &script(bundle, flags)).time()
    };
    let uv_anew = |flags: &str| {
        ok("rm -rf env uv-cache");
        ok("uv venv -q --python python3 env");
        run(
            &sandbox,
            900,
            &uv("install", "env", "first", &format!("{flags} -r")),
        )
        .time()
    };
    let first_install = |title: &str, flags: &str| {
        let [theirs, ours] = in_turns(3, [&|| uv_anew(flags), &|| ours_anew("first", flags)]);
        print_row(title, ours, theirs);
    };
    first_install("First", "");

    if let Ok(earlier) = std::env::var("TORCHFERRY_EARLIER") {
        ok(&format!(
            "{earlier} fetch --lock first/torchferry.lock -o earlier"
        ));
        let [before, ours] = in_turns(
            5,
            [&|| ours_anew("earlier", ""), &|| ours_anew("first", "")],
        );
        print_row("First, beside the earlier release's script", ours, before);
    }

    ours_anew("first", "");
    let ours_changes = || {
        ok(&script("first", "--prune"));
        let Run {
            seconds, outcome, ..
        } = run(&sandbox, 900, &script("second", "--prune"));
        outcome
            .exits(0)
            .says("tqdm 4.66.5 -> 4.67.1")
            .says("remove   tabulate");
        seconds
    };
    ok("uv venv -q --python python3 uv-env");
    let uv_changes = || {
        ok(&uv("sync", "uv-env", "first", ""));
        run(&sandbox, 900, &uv("sync", "uv-env", "second", "")).time()
    };
    let [ours, theirs] = in_turns(9, [&ours_changes, &uv_changes]);
    print_row("Three small changes", ours, theirs);
    ok("rm -rf uv-env");
    first_install("First, with bytecode", "--compile-bytecode");
}
