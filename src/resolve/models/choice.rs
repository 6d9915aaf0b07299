//! Which of a repository's files to carry: one format of weights, and all that is not weights.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::base::text::pattern;
use crate::plan::LeftOut;
use crate::request::ModelGlob;

/// The names that the libraries look for in a folder, in the order that they do.
const WHOLE_MODELS: [&str; 10] = [
    "model.safetensors",
    "model.safetensors.index.json",
    "diffusion_pytorch_model.safetensors",
    "diffusion_pytorch_model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
    "diffusion_pytorch_model.bin",
    "diffusion_pytorch_model.bin.index.json",
    "open_clip_model.safetensors",
    "open_clip_pytorch_model.bin",
];
const ADAPTERS: [&str; 2] = ["adapter_model.safetensors", "adapter_model.bin"];

/// Folders that hold the same model once more.
const ASIDES: [&str; 5] = ["onnx", "openvino", "coreml", "original", "metal"];

/// Other weights travel if they are this many times smaller than the chosen ones. Scripts load
/// such heads and voices by name.
const SMALL_BESIDE: u64 = 20;

/// In the order of choice, where a repository has no standard name.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Format {
    Safetensors,
    Pickle,
    /// torch does not load it.
    Foreign(&'static str),
}

#[derive(Clone)]
pub struct Choice<'a> {
    sizes: &'a BTreeMap<&'a str, u64>,
    chosen: BTreeSet<&'a str>,
    /// What the user's patterns match. If that is nothing, the usual choice is made.
    matched: BTreeSet<&'a str>,
}

impl<'a> Choice<'a> {
    pub fn without_weights(sizes: &'a BTreeMap<&'a str, u64>) -> Self {
        Self {
            sizes,
            chosen: BTreeSet::new(),
            matched: BTreeSet::new(),
        }
    }

    /// The choice as far as names can tell. Each of its [`indexes`](Self::indexes) is yet to be read.
    pub fn new(sizes: &'a BTreeMap<&'a str, u64>, globs: &[&ModelGlob]) -> Self {
        let mut choice = Self::without_weights(sizes);
        let paths = || sizes.keys().copied();
        choice.matched = paths()
            .filter(|path| globs.iter().any(|glob| glob.matches(path)))
            .collect();
        if choice.matched.is_empty() {
            choice.choose_usual();
            return choice;
        }
        let kind = |path: &'a str| (folder_of(path), format_of(path));
        let kinds: BTreeSet<_> = choice.matched.iter().map(|path| kind(path)).collect();
        let indexes = paths().filter(|path| is_index(path) && kinds.contains(&kind(path)));
        choice.chosen = choice.matched.iter().copied().chain(indexes).collect();
        choice
    }

    fn weights(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let paths = self.sizes.keys().copied();
        paths.filter(|path| format_of(path).is_some())
    }

    fn choose_usual(&mut self) {
        let mut by_folder = BTreeMap::<_, Vec<_>>::new();
        for path in self.weights().filter(|path| is_for_torch(path)) {
            by_folder.entry(folder_of(path)).or_default().push(path);
        }
        for (folder, paths) in &by_folder {
            let first_of = |names: &[&str]| {
                let named = |name: &&str| paths.iter().copied().find(|path| name_of(path) == *name);
                names.iter().find_map(named)
            };
            let standard = [first_of(&WHOLE_MODELS), first_of(&ADAPTERS)];
            self.chosen.extend(standard.into_iter().flatten());
            if standard == [None, None] && self.sizes.contains_key(&*format!("{folder}config.json"))
            {
                self.chosen.extend(without_pickled_twins(paths));
            }
        }
        if self.chosen.is_empty() {
            let all: Vec<_> = by_folder.into_values().flatten().collect();
            self.chosen.extend(without_pickled_twins(&all));
        }
        // Beside weights for another runtime, a few pickled bytes are not the model.
        let largest = self.weights().map(|path| self.sizes[path]).max();
        if self.size_of_weights().saturating_mul(SMALL_BESIDE) <= largest.unwrap_or(0)
            && !self.chosen.iter().any(|path| has_standard_stem(path))
        {
            let others = || self.weights().filter(|path| !is_for_torch(path));
            let first = others().filter_map(format_of).min();
            let of_first: Vec<_> = others().filter(|path| format_of(path) == first).collect();
            self.chosen.extend(of_first);
        }
    }

    pub fn is_by_patterns(&self) -> bool {
        !self.matched.is_empty()
    }

    pub fn indexes(&self) -> Vec<&'a str> {
        let chosen = self.chosen.iter().copied();
        chosen.filter(|path| is_index(path)).collect()
    }

    /// Takes the shards that an index lists. Returns one that the repository lacks, if there is one.
    pub fn follow(&mut self, index: &'a str, shards: &BTreeSet<String>) -> Option<String> {
        let folder = folder_of(index);
        let mut paths = shards.iter().map(|shard| format!("{folder}{shard}"));
        if self.is_by_patterns() {
            let describes_matches = paths.all(|path| self.matched.contains(&*path));
            if !describes_matches && !self.matched.contains(index) {
                self.chosen.remove(index);
            }
            return None;
        }
        let mut lacking = None;
        for path in paths {
            match self.sizes.get_key_value(&*path) {
                Some((chosen, _)) => _ = self.chosen.insert(chosen),
                None => lacking = Some(path),
            }
        }
        lacking
    }

    fn size_of_weights(&self) -> u64 {
        let weights = self.chosen.iter().filter(|path| format_of(path).is_some());
        weights.fold(0, |sum, path| self.sizes[path].saturating_add(sum))
    }

    /// Every path to carry.
    pub fn finish(self) -> BTreeSet<&'a str> {
        let total = self.size_of_weights();
        let asides: BTreeSet<_> = self.chosen.iter().map(|path| aside_of(path)).collect();
        let stems: BTreeSet<_> = self.chosen.iter().map(|path| stem_of(path)).collect();
        let is_small_extra = |path: &str, size: u64| {
            let is_copy =
                has_standard_stem(path) || stems.contains(stem_of(path)) || is_index(path);
            is_for_torch(path) && !is_copy && size.saturating_mul(SMALL_BESIDE) < total
        };
        let mut carried = self.chosen.clone();
        for (path, size) in self.sizes {
            let travels = match (format_of(path), aside_of(path)) {
                (None, None) => true,
                (None, aside) => asides.contains(&aside),
                (Some(_), _) => !self.is_by_patterns() && is_small_extra(path, *size),
            };
            if travels {
                carried.insert(path);
            }
        }
        carried
    }
}

/// Sums files up by format, folder or name.
pub fn left_out<'a>(files: impl Iterator<Item = (&'a str, u64)>) -> LeftOut {
    static SHARD: LazyLock<Regex> = LazyLock::new(|| pattern(r"-\d+-of-\d+"));
    let mut sizes = BTreeMap::<String, u64>::new();
    let mut total = 0_u64;
    for (path, size) in files {
        total = total.saturating_add(size);
        let name = match (aside_of(path), format_of(path)) {
            (Some(folder), _) => format!("{}/", name_of(folder)),
            (None, Some(Format::Foreign(name))) => name.to_owned(),
            _ if is_index(path) => continue,
            _ => SHARD
                .replace(name_of(path), "-*")
                .replace(char::is_control, "?"),
        };
        let sum = sizes.entry(name).or_default();
        *sum = sum.saturating_add(size);
    }
    let mut names: Vec<_> = sizes.keys().cloned().collect();
    names.sort_by_key(|name| Reverse(sizes[name]));
    LeftOut { names, size: total }
}

pub fn is_weights(path: &str) -> bool {
    format_of(path).is_some() && !is_index(path)
}

fn format_of(path: &str) -> Option<Format> {
    let name = name_of(path).to_ascii_lowercase();
    if name.starts_with("openvino_") && (name.ends_with(".bin") || name.ends_with(".xml")) {
        return Some(Format::Foreign("OpenVINO"));
    }
    // An index is of the format of its shards.
    let name = match name.split_once(".index.") {
        Some((start, _)) if name.ends_with(".json") => start,
        _ => name.trim_end_matches(".data"),
    };
    Some(match name.rsplit_once('.')?.1 {
        "safetensors" => Format::Safetensors,
        "bin" | "pt" | "pth" | "ckpt" => Format::Pickle,
        "onnx" | "onnx_data" => Format::Foreign("ONNX"),
        "gguf" | "ggml" | "llamafile" => Format::Foreign("GGUF"),
        "h5" | "keras" | "tflite" => Format::Foreign("TensorFlow"),
        "msgpack" => Format::Foreign("Flax"),
        "ot" => Format::Foreign("Rust"),
        "mlmodel" => Format::Foreign("Core ML"),
        "nemo" => Format::Foreign("NeMo"),
        "pdparams" => Format::Foreign("Paddle"),
        _ => return None,
    })
}

fn is_index(path: &str) -> bool {
    path.ends_with(".json") && format_of(path).is_some()
}

fn is_for_torch(path: &str) -> bool {
    matches!(format_of(path), Some(Format::Safetensors | Format::Pickle))
        && aside_of(path).is_none()
}

/// The folder of another runtime that a path is in.
fn aside_of(path: &str) -> Option<&str> {
    let mut ends = path.match_indices('/').map(|(end, _)| &path[..end]);
    ends.find(|folder| {
        let name = name_of(folder).to_ascii_lowercase();
        ASIDES.contains(&&*name) || name.ends_with(".mlpackage") || name.ends_with(".mlmodelc")
    })
}

fn without_pickled_twins<'a>(paths: &[&'a str]) -> Vec<&'a str> {
    let is_safe = |path: &&str| format_of(path) == Some(Format::Safetensors);
    let twin = |path: &str| stem_of(path).replace("pytorch_", "");
    let safe: BTreeSet<_> = paths.iter().copied().filter(is_safe).map(twin).collect();
    let kept = paths.iter().copied();
    kept.filter(|path| is_safe(path) || !safe.contains(&twin(path)))
        .collect()
}

/// Whether it is a shard, a variant or another format of weights that a library looks for.
fn has_standard_stem(path: &str) -> bool {
    let start = name_of(path).split(['.', '-']).next();
    let mut standard = WHOLE_MODELS.iter().chain(&ADAPTERS);
    standard.any(|name| name.split('.').next() == start)
}

/// With its final slash, or empty for the top.
fn folder_of(path: &str) -> &str {
    &path[..path.len() - name_of(path).len()]
}

fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

/// The path without the ending of its format.
fn stem_of(path: &str) -> &str {
    let path = path.trim_end_matches(".index.json");
    path.rsplit_once('.').map_or(path, |(stem, _)| stem)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::text::join;

    /// A file is `NAME` or `NAME:SIZE`. An index lists the shards that begin and end as it does.
    fn carried(files: &str, globs: &[&str]) -> String {
        let sized = files.split_whitespace().map(|file| {
            let (path, size) = file.split_once(':').unwrap_or((file, "1000"));
            (path, size.parse().unwrap())
        });
        let sizes: BTreeMap<_, _> = sized.collect();
        let globs: Vec<ModelGlob> = globs.iter().map(|glob| glob.parse().unwrap()).collect();
        let mut choice = Choice::new(&sizes, &Vec::from_iter(&globs));
        for index in choice.indexes() {
            let start = format!("{}-", stem_of(index));
            let is_shard =
                |path: &&&str| path.starts_with(&start) && format_of(path) == format_of(index);
            let shards = sizes.keys().filter(is_shard);
            choice.follow(
                index,
                &shards.map(|shard| name_of(shard).to_owned()).collect(),
            );
        }
        join(choice.finish(), " ")
    }

    #[test]
    fn takes_one_format_in_each_folder() {
        for (files, expected) in [
            (
                "config.json model.safetensors pytorch_model.bin tf_model.h5 flax_model.msgpack \
                 rust_model.ot 64.tflite onnx/config.json onnx/model.onnx spiece.model",
                "config.json model.safetensors spiece.model",
            ),
            (
                "model-1-of-2.safetensors model-2-of-2.safetensors model.safetensors.index.json \
                 consolidated.safetensors pytorch_model.bin.index.json:1 pytorch_model-1-of-1.bin \
                 original/model.safetensors original/config.json metal/model.bin",
                "model-1-of-2.safetensors model-2-of-2.safetensors model.safetensors.index.json",
            ),
            (
                "pytorch_model.bin sparse_linear.pt:3 optimizer.pt 2_Dense/model.safetensors:9 \
                 2_Dense/pytorch_model.bin:9 openvino_model.bin:1",
                "2_Dense/model.safetensors pytorch_model.bin sparse_linear.pt",
            ),
            (
                "model_index.json v1-5.ckpt v1-5.safetensors unet/config.json \
                 unet/diffusion_pytorch_model.bin unet/diffusion_pytorch_model.fp16.safetensors:9 \
                 unet/diffusion_pytorch_model.safetensors",
                "model_index.json unet/config.json unet/diffusion_pytorch_model.safetensors",
            ),
            (
                "adapter_model.bin adapter_model.safetensors",
                "adapter_model.safetensors",
            ),
            (
                "config.json tts.pth tts.safetensors codec.pth voices/a.pt:1",
                "codec.pth config.json tts.safetensors voices/a.pt",
            ),
            (
                "config.json imatrix.bin:1 onnx/model.onnx onnx/vocab.txt",
                "config.json imatrix.bin onnx/model.onnx onnx/vocab.txt",
            ),
            ("README.md q4.gguf", "README.md q4.gguf"),
        ] {
            assert_eq!(carried(files, &[]), expected);
        }
    }

    #[test]
    fn patterns_replace_only_the_choice_of_weights() {
        let files = "config.json model.safetensors head.pt:1 pytorch_model.bin.index.json \
                     pytorch_model-1-of-2.bin pytorch_model-2-of-2.bin onnx/a.onnx onnx/b.onnx \
                     onnx/vocab.txt";
        for (glob, expected) in [
            ("onnx/a.onnx", "config.json onnx/a.onnx onnx/vocab.txt"),
            (
                "*.bin",
                "config.json pytorch_model-1-of-2.bin pytorch_model-2-of-2.bin \
                 pytorch_model.bin.index.json",
            ),
            ("*-1-of-2.bin", "config.json pytorch_model-1-of-2.bin"),
            ("config.json", "config.json"),
            ("*.gguf", "config.json head.pt model.safetensors"),
        ] {
            assert_eq!(carried(files, &[glob]), expected, "{glob}");
        }
    }
}
