//! Bytes that this machine holds outside the cache.

use crate::LINUX;
use crate::support::*;

const PIPS: &str = "home/.cache/pip/http-v2/0/1";

fn big() -> Package {
    tagged("big-1").padded(12 * MIB)
}

/// pip keeps no file's name, which must then be told from its tags.
fn tagged(stem: &str) -> Package {
    wheel(stem).member(&format!("{stem}.dist-info/WHEEL"), "Tag: py3-none-any\r\n")
}

/// A polite mirror gets one request for a file. With more, a busy machine makes one take over from
/// another, and the bytes that were under way come twice.
fn serving() -> (Server, Sandbox) {
    let server = Server::start();
    server.pypi(&[big()]);
    let sandbox = Sandbox::with_mirrors(&(server.entry("a") + "polite = true"));
    (server, sandbox)
}

/// Fetches into `out`, and returns the percentage of the wheel that was downloaded.
fn share_downloaded(sandbox: &Sandbox, flags: &str) -> u64 {
    let outcome = sandbox.ok(&format!("fetch big {LINUX} -o out --json {flags}"));
    assert_eq!(sandbox.tree("out/wheels")[&big().filename], big().sha256());
    let summary = &outcome.json()["summary"];
    let mirrors = summary["mirrors"].as_array().unwrap();
    assert!(
        mirrors.iter().all(|mirror| mirror["trouble"].is_null()),
        "{summary}"
    );
    summary["carried"].as_u64().unwrap() * 100 / big().bytes().len() as u64
}

fn as_old_pip_saves(body: &[u8]) -> Vec<u8> {
    let size = (body.len() as u32).to_be_bytes();
    [
        b"cc=4,\x82\xa8response\x87\xa4body\xc6",
        &size[..],
        body,
        b"\xa7headers\x80",
    ]
    .concat()
}

#[test]
fn each_tools_cache_supplies_a_file_under_any_name_and_is_only_read() {
    let (bytes, address) = (big().bytes().to_vec(), "a".repeat(56));
    for (path, content) in [
        (format!("{PIPS}/{address}.body"), bytes.clone()),
        (
            format!("home/.cache/pip/http/a/{address}"),
            as_old_pip_saves(&bytes),
        ),
        ("home/miniconda3/pkgs/x.conda".to_owned(), bytes.clone()),
        ("home/.cache/modelscope/hub/a/b".to_owned(), bytes.clone()),
        (
            "home/.cache/torch/hub/checkpoints/模型.pth".to_owned(),
            bytes.clone(),
        ),
    ] {
        let (_server, sandbox) = serving();
        sandbox.write(&path, content);
        let before = sandbox.tree("home");
        let plan = sandbox.plan(&format!("big {LINUX}")).json();
        assert_eq!(
            (&plan["already_here"], &plan["to_download"]),
            (&bytes.len().into(), &0.into())
        );
        assert!(share_downloaded(&sandbox, "") < 2, "{path}");
        assert!(!sandbox.path("cache/v1/files").exists());
        assert_eq!(sandbox.tree("home"), before);
        sandbox.remove("out");
        assert!(share_downloaded(&sandbox, "--no-cache") >= 100);
    }
}

#[test]
fn a_models_files_are_found_by_either_kind_of_digest() {
    let server = Server::start();
    server.models(&[&model("org/small").weights("model.safetensors", MIB)]);
    let sandbox = Sandbox::with_mirrors(&server.model_entry("a", "huggingface"));
    sandbox.ok("fetch --model org/small -o first --no-cache");
    server.forget();
    sandbox
        .ok("fetch --model org/small -o out --reuse first")
        .reports("plan-already-here");
    assert!(
        server
            .requests()
            .iter()
            .all(|request| !request.path.contains("/resolve/"))
    );
    assert_eq!(sandbox.tree("out"), sandbox.tree("first"));
}

#[test]
fn a_damaged_copy_costs_time_even_if_it_was_once_right() {
    let (_server, sandbox) = serving();
    sandbox.write("downloads/one", big().bytes());
    sandbox
        .ok(&format!("resolve big {LINUX} --reuse downloads"))
        .reports("plan-already-here");
    let changed = sandbox
        .path("downloads/one")
        .metadata()
        .unwrap()
        .modified()
        .unwrap();
    sandbox.flip_byte("downloads/one");
    let file = std::fs::File::options()
        .append(true)
        .open(sandbox.path("downloads/one"));
    file.unwrap().set_modified(changed).unwrap();
    // The digest is remembered, so only the copying shows the damage.
    sandbox
        .ok(&format!("resolve big {LINUX} --reuse downloads"))
        .reports("plan-already-here");
    sandbox.write("more/two", big().bytes());
    assert!(share_downloaded(&sandbox, "--reuse downloads --reuse more") < 2);
    sandbox.remove("out");
    assert_eq!(share_downloaded(&sandbox, "--reuse downloads"), 100);
    assert!(sandbox.path("downloads/one").exists());
    sandbox
        .run("resolve big --reuse downloads/one")
        .exits(2)
        .reports("reuse-needs-folder");
}

#[test]
fn an_unfinished_download_counts_as_far_as_it_goes() {
    let bytes = big().bytes();
    let start = &bytes[..bytes.len() * 8 / 10];
    for name in [
        big().filename,
        format!("{}.part", big().filename),
        "未确认 1.crdownload".to_owned(),
    ] {
        let (_server, sandbox) = serving();
        sandbox.write(&format!("downloads/{name}"), start);
        sandbox.write("downloads/longer.part", noise(11 * MIB, 7));
        let plan = sandbox
            .plan(&format!("big {LINUX} --reuse downloads"))
            .json();
        assert_eq!(plan["already_here"], start.len());
        assert!(!sandbox.path("cache/v1/partial").exists());
        assert_eq!(
            share_downloaded(&sandbox, "--reuse downloads"),
            20,
            "{name}"
        );
    }
}

#[test]
fn a_wrong_beginning_is_dropped_and_no_mirror_is_blamed() {
    let after_a_wrong_beginning = |sandbox: &Sandbox| {
        let path = format!("downloads/{}", big().filename);
        sandbox.write(&path, &big().bytes()[..8 * MIB]);
        sandbox.flip_byte(&path);
        share_downloaded(sandbox, "--reuse downloads")
    };
    let (server, alone) = serving();
    assert!((100..103).contains(&after_a_wrong_beginning(&alone)));
    let twin = server.twin();
    assert!(after_a_wrong_beginning(&Sandbox::new(&[&server, &twin])) >= 100);
}

#[test]
fn offline_needs_no_earlier_run() {
    let (server, sandbox) = serving();
    let app = tagged("app-1").requires(&["big", "local"]);
    sandbox.write(&format!("{PIPS}/{}.body", "a".repeat(56)), app.bytes());
    sandbox.write(
        &format!("home/.cache/pip/http/{}", "b".repeat(56)),
        as_old_pip_saves(&big().bytes()),
    );
    sandbox.write("wheels/local-1-py3-none-any.whl", wheel("local-1").bytes());
    sandbox.write(
        "downloads/big-2-py3-none-any.whl",
        wheel("big-2").padded(MIB).bytes(),
    );
    sandbox.flip_byte("downloads/big-2-py3-none-any.whl");
    let fetch = format!("fetch app {LINUX} -f wheels --reuse downloads --offline --json -o out");
    sandbox.ok(&fetch).chose("app-1 big-1 local-1");
    sandbox.ok("verify out");
    // A private package must not be taken for one of the same name from anywhere.
    sandbox.fails(&format!("{fetch}2 --index {}/private", server.url));
    assert!(server.requests().is_empty());
}

#[test]
fn offline_hashes_a_held_wheel_once_and_trusts_no_remembered_digest_with_its_bytes() {
    let (_server, sandbox) = serving();
    let path = "downloads/big-2-py3-none-any.whl";
    sandbox.write(path, wheel("big-2").padded(2 * MIB).bytes());
    let request = format!("big {LINUX} --reuse downloads --offline");
    sandbox.plan(&request).chose("big-2");

    // Only a second reading could notice this.
    let file = std::fs::File::open(sandbox.path(path)).unwrap();
    let changed = file.metadata().unwrap().modified().unwrap();
    sandbox.flip_byte(path);
    file.set_modified(changed).unwrap();
    sandbox.plan(&request).chose("big-2");
    sandbox.fails(&format!("fetch {request} -o out"));
    assert!(sandbox.tree("out/wheels").is_empty());
}

#[test]
fn resolve_copies_no_local_file_and_its_lock_still_finds_them() {
    let (_server, sandbox) = serving();
    sandbox.write("wheels/local-1-py3-none-any.whl", wheel("local-1").bytes());
    sandbox.write("data.bin", "data");
    sandbox.ok(&format!(
        "resolve local -f wheels --file data.bin {LINUX} -o a.lock"
    ));
    assert!(!sandbox.path("cache/v1/files").exists());
    sandbox.ok("fetch --lock a.lock -o out --no-cache -f wheels --reuse .");
    sandbox.ok("fetch --lock a.lock -o again");
    assert_eq!(sandbox.tree("again"), sandbox.tree("out"));
}
