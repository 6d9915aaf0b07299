//! Telling the files that hold a key or a password.

use std::io::Read;
use std::path::Path;

use super::files::split;

const NAMES: &str = ".envrc .git-credentials .htpasswd .netrc _netrc .npmrc .pgpass .pypirc \
    credentials credentials.json id_dsa id_ecdsa id_ed25519 id_rsa kaggle.json local_settings.py \
    secrets.json secrets.py secrets.toml secrets.yaml secrets.yml token token.txt";
const ENDINGS: &str = "env jks key keystore p12 pfx ppk";
const FOLDERS: &str = ".aws .docker .gnupg .kube .ssh";
/// After `.env.`, these mark a file that only shows which settings there are.
const SAMPLES: &str = "default defaults dist example examples sample template";

/// A larger file of such a name is something else, such as a vocabulary.
const LARGEST: u64 = 64 * 1024;

fn is_in(words: &str, word: &str) -> bool {
    words.split_whitespace().any(|listed| listed == word)
}

pub fn is_by_name(path: &str, size: u64) -> bool {
    let path = path.to_lowercase();
    let (folder, name) = split(&path);
    let mut words = name.split('.');
    let is_sample = words.clone().any(|word| is_in(SAMPLES, word));
    let has_ending = name.contains('.')
        && words
            .next_back()
            .is_some_and(|ending| is_in(ENDINGS, ending));
    let is_named = is_in(NAMES, name) || ((has_ending || name.starts_with(".env.")) && !is_sample);
    (1..=LARGEST).contains(&size)
        && (is_named || folder.split('/').any(|part| is_in(FOLDERS, part)))
}

/// A private key may have any name, and a `.pem` may hold only certificates.
pub fn is_on_disk(path: &str, real: &Path, size: u64) -> bool {
    let holds_key = || {
        let mut text = Vec::new();
        let read =
            fs_err::File::open(real).and_then(|file| file.take(LARGEST).read_to_end(&mut text));
        read.is_ok() && has_private_key(&encoding_rs::UTF_8.decode(&text).0, path)
    };
    is_by_name(path, size) || (size <= LARGEST && may_be_key(path) && holds_key())
}

/// Source code and pictures are not opened for this.
fn may_be_key(path: &str) -> bool {
    let name = split(path).1.trim_start_matches('.');
    let ending = name
        .rsplit_once('.')
        .map(|(_, ending)| ending.to_lowercase());
    ending.is_none_or(|ending| is_in("asc bak json old p8 pem priv txt", &ending))
}

/// Google's service accounts have theirs inside a JSON string.
fn has_private_key(text: &str, path: &str) -> bool {
    text.lines().map(str::trim_start).any(|line| {
        let is_heading = line.starts_with("-----BEGIN ") || path.ends_with(".json");
        is_heading && (line.contains("PRIVATE KEY-----") || line.contains("PRIVATE KEY BLOCK-----"))
    })
}
