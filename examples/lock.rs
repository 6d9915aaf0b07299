//! Asks which build suits a card, and locks it:
//! `cargo run --example lock -- mirrors.toml torchferry.lock [PROXY]`.

use std::time::Duration;

use torchferry::{Ferry, Mirrors, Options, Reason, Request};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [mirrors, lock, proxy @ ..] = &arguments[..] else {
        return Err("usage: lock MIRRORS_FILE LOCK [PROXY]".into());
    };

    let mirrors: Mirrors = std::fs::read_to_string(mirrors)?.parse()?;
    let mut ferry = Ferry::new(mirrors).with_timeout(Duration::from_secs(60));
    if let Some(proxy) = proxy.first() {
        ferry = ferry.with_proxy(proxy)?;
    }

    let mut options = Options::default();
    options.torch = Some("2.5".into());
    options.gpus = vec!["GTX 1060".into()];
    options.driver = Some("560.94".into());
    options.python = Some("3.11".into());
    options.platform = Some("windows".into());

    for build in torchferry::advise(&options)?.builds() {
        options.torch = Some(build.torch.clone());
        options.cuda = Some(build.cuda.clone());
        match ferry.write_lock(&Request::new(&options)?, lock).await {
            Ok(plan) => {
                println!(
                    "locked torch {} {}: {} bytes",
                    build.torch,
                    build.cuda,
                    plan.size()
                );
                return Ok(());
            }
            Err(error) if error.reason() == Some(Reason::TorchNotListed) => {
                println!("no mirror has torch {} {}", build.torch, build.cuda);
            }
            Err(error) => return Err(error.into()),
        }
    }
    Err("no mirror has a build that runs on the card".into())
}
