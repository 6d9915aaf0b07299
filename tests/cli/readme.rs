//! The documented commands, as they are written.

use crate::support::*;
use crate::torch::pair;

/// The `torchferry` commands in a document's shell blocks, without the program's name.
pub fn commands(document: &str) -> Vec<String> {
    let blocks = document
        .split("```sh\n")
        .skip(1)
        .map(|block| block.split("```").next().unwrap().replace("\\\n", " "));
    blocks
        .flat_map(|block| {
            block
                .lines()
                .filter_map(|line| Some(line.strip_prefix("torchferry ")?.to_owned()))
                .collect::<Vec<_>>()
        })
        .collect()
}

#[test]
fn the_first_command_works_where_only_pypi_answers() {
    let pypi = Server::start();
    pypi.pypi(&pair("2.5.1", "0.20.1", "cp311-cp311-win_amd64")).pypi(&[wheel("pip-25")]);
    for dead in [|| Route::Hang, || Route::Refuse] {
        let server = pypi.clone();
        let proxy = Proxy::start(move |host| {
            if Some(host) == uv_distribution_types::PYPI_URL.host_str() {
                Route::To(server.clone())
            } else {
                dead()
            }
        });
        let sandbox = Sandbox::with_mirrors("");
        sandbox.write("authority.pem", &proxy.authority_pem);
        let mut command = sandbox.command(&commands(include_str!("../../README.md"))[0]);
        command
            .env_remove("TORCHFERRY_MIRRORS_FILE")
            .env("ALL_PROXY", &proxy.address)
            .env("SSL_CERT_FILE", "authority.pem");
        // With this, waiting on a dead host even once would hang the test.
        Outcome::from(command.env("TORCHFERRY_TIMEOUT", "3600").output().unwrap())
            .exits(0)
            .says("No torch source answered");
        sandbox.ok("verify bundle --json").chose("torch-2.5.1 torchvision-0.20.1");
        assert!(proxy.hosts().contains(&"download.pytorch.org".to_owned()));
    }
}
