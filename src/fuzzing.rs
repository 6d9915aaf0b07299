//! Every parser that reads outside input, behind one entry point for `cargo fuzz`.

use std::io::Cursor;

use crate::base::address::Address;
use crate::mirror::Mirrors;
use crate::package::metadata::Metadata;
use crate::package::{sdist, wheel};
use crate::plan::{Plan, lock};
use crate::request::{Options, Request, manifest};
use crate::resolve::wheels::index::listing;
use crate::resolve::wheels::read::remote_wheel;
use crate::store::Ledger;
use crate::target::Machine;

/// The parsers' names. Each has a folder of cases in `fuzz/cases`.
pub const PARSERS: [&str; 12] = [
    "listing",
    "command",
    "requirements",
    "nvidia-smi",
    "lock",
    "ledger",
    "sdist",
    "manifest",
    "mirrors",
    "repodata",
    "ranged-zip",
    "nvidia-table",
];

/// Feeds bytes to one parser, and says whether it accepted them. It must not panic or hang.
pub fn feed(parser: &str, bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    let project = "demo".parse().expect("the name is valid");
    // Text with a path in it would read this machine's files.
    let is_confined = !text.contains("..")
        && !text.contains("file:")
        && !["/", "\\"].iter().any(|root| {
            text.split(|c: char| !c.is_alphanumeric() && !":/\\.".contains(c))
                .any(|word| word.starts_with(root) && word.len() > 1)
        });
    let request = |options: Options| {
        let options =
            Options { platform: Some("linux".into()), python: Some("3.11".into()), ..options };
        Request::new(&options)
            .map(|request| lock::text(&Plan::empty(&request)).expect("a request can be locked"))
            .is_ok()
    };
    match parser {
        "listing" => listing::parse(
            bytes,
            &Address::parse("https://example.org/simple/demo/").expect("the URL is valid"),
        )
        .is_ok_and(|links| !links.is_empty()),
        "command" => {
            is_confined
                && request(Options {
                    from_command: vec![text.into()],
                    base: "/no/such/folder".into(),
                    ..Options::default()
                })
        }
        "requirements" => {
            let folder = tempfile::tempdir().expect("there is a temporary folder");
            let accepts = |name: &&str| {
                std::fs::write(folder.path().join(name), bytes).expect("the folder is writable");
                request(Options {
                    requirement_files: vec![folder.path().join(name)],
                    ..Options::default()
                })
            };
            is_confined && ["a.txt", "a.yml", "a.toml"].into_iter().filter(accepts).count() > 0
        }
        "nvidia-smi" => Machine::parse(&text).is_ok_and(|machine| {
            machine
                .gpus
                .iter()
                .take(3)
                .filter(|card| crate::compat::nvidia::gpus::identify(card).is_ok())
                .count()
                > 0
        }),
        "lock" => lock::parse(&text).is_ok_and(|plan| {
            lock::text(&plan).is_ok()
                && crate::bundle::check(&plan, &|_| "/no/such/file".into()).is_ok()
        }),
        "ledger" => Ledger::parse(bytes, u64::MAX).is_some_and(|ledger| ledger.bytes() > 0),
        "sdist" => {
            let mut archive = tar::Builder::new(flate2::write::GzEncoder::new(
                Vec::new(),
                flate2::Compression::none(),
            ));
            for (name, content) in [
                "setup.py",
                "setup.cfg",
                "demo.egg-info/requires.txt",
                "pyproject.toml",
                "PKG-INFO",
            ]
            .iter()
            .zip(text.split("@@"))
            {
                let mut header = tar::Header::new_gnu();
                header.set_size(content.len() as u64);
                archive
                    .append_data(&mut header, format!("demo-1/{name}"), content.as_bytes())
                    .expect("memory is writable");
            }
            let packed = archive
                .into_inner()
                .and_then(flate2::write::GzEncoder::finish)
                .expect("memory is writable");
            let raw = Metadata::parse(bytes, &project).is_ok()
                | sdist::read(Cursor::new(bytes), "demo-1.zip", &project).is_ok();
            raw | sdist::read(Cursor::new(packed), "demo-1.tar.gz", &project).is_ok()
        }
        "manifest" => manifest::parse(&text, "".as_ref()).is_ok(),
        "mirrors" => text.parse::<Mirrors>().is_ok(),
        "repodata" => crate::resolve::solve_for_fuzzing(text.into()) == Some(true),
        "ranged-zip" => {
            let in_pieces = remote_wheel::read_in_pieces(bytes, &project).and_then(Result::ok);
            let whole = wheel::read_from_wheel(Cursor::new(bytes), &project).ok();
            assert!(
                in_pieces.is_none() || in_pieces == whole,
                "pieces and the whole file disagree"
            );
            in_pieces.is_some()
        }
        "nvidia-table" => crate::compat::nvidia::downloads::parse(&text).is_ok_and(|rows| {
            let with = vec!["cuda-toolkit".into(), "cudnn".into()];
            let options = Options {
                platform: Some("windows".into()),
                torch: Some("none".into()),
                with,
                ..Options::default()
            };
            let mut request = Request::new(&options).expect("the request is valid");
            let cuda = rows.first().and_then(|row| row.cuda_version());
            request.access.nvidia_rows = rows;
            crate::resolve::choose_rows(&request, cuda, &[]).is_ok()
        }),
        other => panic!("`{other}` is not one of {PARSERS:?}"),
    }
}

#[cfg(test)]
mod tests {
    /// Seeds must be accepted, so that fuzzing starts from deep inside each parser. The other cases once crashed one.
    #[test]
    fn kept_cases_do_not_crash() {
        for parser in super::PARSERS {
            let folder =
                std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fuzz/cases").join(parser);
            for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
                let is_accepted = super::feed(parser, &std::fs::read(&path).unwrap());
                assert!(
                    is_accepted || !path.file_name().unwrap().to_string_lossy().starts_with("seed"),
                    "{}",
                    path.display()
                );
            }
        }
    }
}
