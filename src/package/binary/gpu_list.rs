//! The GPUs that a build of torch says that it has code for.

use std::io::{self, Read};
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::names::stem;
use crate::base::read::MIB;
use crate::target::MajorMinor;

pub const LARGEST_HOLDER: u64 = 256 * MIB;
/// Longer than any list, so that none is lost between two blocks.
const OVERLAP: usize = 1024;

/// The library with the text that `torch.cuda.get_arch_list()` returns.
pub fn is_holder(path: &str) -> bool {
    stem(path) == "torch_python" && super::names::is_library(path)
}

/// Empty for a build that is not for CUDA. PTX is left out, as it is in the tables' verdicts.
pub fn find(holder: impl Read) -> io::Result<Vec<MajorMinor>> {
    // The linker may merge the text with the end of another, so nothing marks its start.
    static LIST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)sm_\d{2,3}[af]?(?: (?:sm|compute)_\d{2,3}[af]?)*\x00")
            .expect("the pattern is valid")
    });
    let mut holder = holder.take(LARGEST_HOLDER);
    let mut longest = Vec::new();
    let mut block = Vec::new();
    while holder.by_ref().take(MIB).read_to_end(&mut block)? > 0 {
        for list in LIST.find_iter(&block) {
            if list.len() > longest.len() {
                longest = list.as_bytes().to_vec();
            }
        }
        block.drain(..block.len().saturating_sub(OVERLAP));
    }
    let text = String::from_utf8_lossy(&longest);
    Ok(text.split(' ').filter_map(capability).collect())
}

fn capability(word: &str) -> Option<MajorMinor> {
    let digits = word.strip_prefix("sm_")?.trim_end_matches(['a', 'f', '\0']);
    let packed: u16 = digits.parse().ok()?;
    Some(MajorMinor((packed / 10) as u8, (packed % 10) as u8))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text::join;

    #[test]
    fn the_longest_list_counts_wherever_it_lies() {
        for padding in [0, MIB as usize - 12] {
            let mut content = vec![b'x'; padding];
            content.extend(b"sm_70 sm_90a sm_120 compute_121\0 sm_50\0");
            assert_eq!(join(find(&content[..]).unwrap(), " "), "7.0 9.0 12.0");
        }
        assert_eq!(find(&b"needs sm_80 or later\0"[..]).unwrap(), []);
    }
}
