//! A secret reaches its server, and no output, command line, lock, bundle or cache. Nor does a
//! child outlive the run.

use std::io::Read;
use std::net::TcpListener;

use crate::LINUX;
use crate::folders::index;
use crate::support::*;

const PASSWORD: &str = "hunter2xyzzy";
/// `me:hunter2xyzzy`, as a header has it.
const BASIC: &str = "bWU6aHVudGVyMnh5enp5";
const WORD: &str = "x7Kq2mZp9RtV4bNw";
const HEX: &str = "9f86d081884c7d659a2feaa0c55ad015";
const SECRETS: [&str; 5] = [PASSWORD, BASIC, WORD, HEX, TOKEN];

/// A server that answers only those who bring one of the secrets.
fn company(sandbox: &Sandbox) -> Server {
    let (server, lib) = (Server::start(), wheel("lib-1"));
    for start in ["", &format!("/t/{WORD}"), &format!("/{HEX}")] {
        let file = format!("{start}/packages/{}", lib.filename);
        for page in ["/simple/lib/", "/links/"] {
            server.publish(
                &format!("{start}{page}"),
                &file,
                &file,
                &lib,
                Style::default(),
            );
        }
    }
    server.put(
        &format!("/packages/{}?token={WORD}", lib.filename),
        lib.bytes(),
    );
    server.put("/net.pth", "weights");
    for folder in ["linux-64", "noarch"] {
        let packages = [
            conda("python 3.11.9 h0", &[]),
            conda("pip 24.0 0", &["python"]),
        ];
        let packages = &packages[..if folder == "noarch" { 0 } else { 2 }];
        server.channel(&format!("t/{WORD}/team/{folder}"), packages);
    }
    sandbox
        .project("repository", "lib-1", &[], "")
        .commit("repository");
    sandbox.publish("repository", &server, "/lib.git");
    server.models(&[&model("org/ours").weights("model.safetensors", 10).private()]);
    server.rule(|request, response| {
        let headers = ["authorization", "proxy-authorization"].map(|own| request.header(own));
        let brought = format!("{} {headers:?}", request.path);
        if !SECRETS.iter().any(|secret| brought.contains(secret)) {
            *response = Response::new(401, "text/plain", "");
            (response.headers).insert("WWW-Authenticate", "Basic realm=\"team\"".into());
        }
    });
    server
}

#[test]
fn a_secret_in_any_place_is_found_nowhere_afterwards() {
    let public = index();
    let sandbox = Sandbox::new(&[&public]);
    let company = company(&sandbox);
    let (url, login) = (
        &company.url,
        company.url.replace("://", &format!("://me:{PASSWORD}@")),
    );
    let file = "packages/lib-1-py3-none-any.whl";
    let key = format!("-----BEGIN RSA PRIVATE KEY-----\n{PASSWORD}\n");
    let table = format!("[[tool.uv.index]]\nurl = '{login}/simple'");
    sandbox.project("tables", "app-1", &["lib"], &table);
    sandbox.project("p", "lib-1", &[], "").commit("p");
    sandbox.git("p", &format!("remote add origin {login}/lib.git"));
    for (path, text) in [
        ("p/.env", format!("KEY={PASSWORD}")),
        ("p/deploy_key", key),
        ("p/.aws/config", PASSWORD.to_owned()),
        (
            "netrc",
            format!("machine 127.0.0.1 login me password {PASSWORD}"),
        ),
        (
            "variable.txt",
            format!("-i {}/simple\nlib", login.replace(PASSWORD, "${SECRET}")),
        ),
        (
            "freeze.txt",
            format!("other @ git+{login}/lib.git\n-e git+{login}/lib.git#egg=more"),
        ),
        (
            "own.toml",
            format!("[[mirror]]\nname = 'own'\npypi = '{login}/simple'"),
        ),
        (
            "hub.toml",
            company.model_entry("hub", "huggingface") + "origin = true",
        ),
        ("home/.gitconfig", "[credential]\nhelper = store".to_owned()),
    ] {
        sandbox.write(path, text);
    }
    let requests = [
        format!("lib --index {login}/simple"),
        format!("lib --index {url}/t/{WORD}/simple"),
        format!("lib --index {url}/{HEX}/simple"),
        format!("lib -i {url}/{HEX}/simple"),
        format!("lib -f {url}/{HEX}/links/"),
        format!("lib --index {url}/simple --netrc"),
        "lib --mirrors-file own.toml".to_owned(),
        format!("lib --index http://team.test/simple --proxy {login}"),
        format!("{login}/{file}"),
        format!("{url}/{file}?token={WORD}"),
        format!("git+{login}/lib.git"),
        format!("--from-command 'pip install lib --extra-index-url {login}/simple'"),
        format!("--format conda -c {url}/anaconda/t/{WORD}/team -c nodefaults pip"),
        format!("--model {login}/net.pth"),
        "--model org/ours --mirrors-file hub.toml".to_owned(),
        "-r variable.txt".to_owned(),
        "-r tables/pyproject.toml".to_owned(),
        "--have freeze.txt dep".to_owned(),
        "-e p".to_owned(),
    ];
    // Git's own trace has the arguments of its children.
    sandbox.write("arguments/ours", "");
    let log = sandbox.path("arguments/ours");
    let path = sandbox.path_with_git_after(&format!("echo \"$@\" >>'{}'", log.display()));
    let run = |line: &str| {
        let mut command = sandbox.command(&line.replace(" --netrc", ""));
        command.envs([("PATH", &*path), ("SECRET", PASSWORD), ("HF_TOKEN", TOKEN)]);
        command.env("GIT_TRACE", sandbox.path("arguments/gits"));
        command.envs(
            line.contains("--netrc")
                .then(|| ("NETRC", sandbox.path("netrc"))),
        );
        SECRETS.iter().fold(command.finish(), |outcome, secret| {
            outcome.never_says(secret)
        })
    };
    for (number, request) in requests.iter().enumerate() {
        run(&format!(
            "fetch {request} {LINUX} -v --json -o out/{number}"
        ))
        .exits(0);
        run(&format!("resolve {request} {LINUX} --urls")).exits(0);
        run(&format!("show out/{number} --sbom")).exits(0);
    }
    // An error may repeat an address too.
    company.rule(|_, response| *response = Response::page(403));
    for request in &requests[..requests.len() - 2] {
        run(&format!(
            "fetch {request} {LINUX} -v --json --no-cache -o failed"
        ))
        .exits(1);
    }

    assert!(sandbox.read("arguments/gits").contains("remote-http"));
    assert!(sandbox.read("arguments/ours").contains("ls-remote"));
    for folder in ["out", "failed", "cache", "arguments", "home"] {
        for name in sandbox.tree(folder).keys() {
            let content = std::fs::read(sandbox.path(folder).join(name)).unwrap();
            let text = format!("{name} {}", String::from_utf8_lossy(&content));
            let found = SECRETS.iter().find(|secret| text.contains(*secret));
            assert_eq!(found, None, "{folder}/{name}");
        }
    }
    for request in public.requests() {
        assert!(SECRETS.iter().all(|secret| !request.path.contains(secret)));
    }
}

#[test]
fn git_ends_with_the_timeout_and_with_the_run() {
    let sandbox = Sandbox::new(&[&index()]);
    let commit = "c".repeat(40);
    for (scheme, revision, is_interrupted) in [
        ("git", "main", false),
        ("git", &commit, false),
        ("http", "main", false),
        ("git", "main", true),
        ("http", &commit, true),
    ] {
        let silent = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = format!(
            "git+{scheme}://{}/lib@{revision}",
            silent.local_addr().unwrap()
        );
        let timeout = if is_interrupted { 600 } else { 1 };
        let line = format!("resolve {address} {LINUX} --timeout {timeout}");
        let mut child = sandbox.command(&line).start();
        silent.set_nonblocking(true).unwrap();
        let mut connection = None;
        wait_until(|| {
            connection = silent.accept().ok();
            connection.is_some()
        });
        if is_interrupted {
            interrupt(&child);
        }
        child.finish().exits(if is_interrupted { 130 } else { 1 });
        // The connection closes once no process holds it.
        let (mut connection, _) = connection.unwrap();
        connection.set_nonblocking(false).unwrap();
        let patience = std::time::Duration::from_secs(20);
        connection.set_read_timeout(Some(patience)).unwrap();
        connection.read_to_end(&mut Vec::new()).unwrap();
    }
}
