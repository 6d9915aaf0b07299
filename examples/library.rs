//! Fetches a bundle from Rust: `cargo run --example library -- mirrors.toml bundle`.

use torchferry::{Destination, Event, Ferry, Mirrors, Options, Request};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [mirrors, folder] = &arguments[..] else {
        return Err("usage: library MIRRORS_FILE DIR".into());
    };

    let mut options = Options::default();
    options.torch = Some("2.5.1".into());
    options.cuda = Some("cpu".into());
    options.python = Some("3.11".into());
    options.platform = Some("windows".into());

    let ferry = Ferry::new(Mirrors::from_file(mirrors)?).on_event(|event| {
        if let Event::FileVerified { name, .. } = event {
            eprintln!("verified {name}");
        }
    });
    let fetch = ferry
        .prepare(&Request::new(&options)?, &Destination::new(folder))
        .await?;
    for file in fetch.plan().files() {
        println!("{} {}", file.name(), file.version());
    }
    fetch.run().await?;
    torchferry::verify(folder)?;
    Ok(())
}
