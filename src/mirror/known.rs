//! Recognising well-known mirrors in the addresses that people type.

use url::Url;

use super::config::{Mirror, Mirrors, Tree};
use crate::base::address;
use crate::base::address::Address;

/// Other host names of the built-in mirrors.
const SPELLINGS: &[(&str, &str)] = &[
    ("mirrors.tuna.tsinghua.edu.cn", "tsinghua"),
    ("pypi.tuna.tsinghua.edu.cn", "tsinghua"),
    ("pypi.mirrors.ustc.edu.cn", "ustc"),
    ("mirrors.sjtug.sjtu.edu.cn", "sjtu"),
    ("mirrors.nju.edu.cn", "nju"),
];

impl Mirrors {
    /// Whether an address belongs to a built-in mirror of a tree.
    pub(crate) fn is_known(tree: &Tree, url: &Url) -> bool {
        built_in_at(tree, url).is_some()
    }

    /// Whether an address is a file in a built-in mirror's copy of PyPI.
    pub(crate) fn is_pypi_file(url: &Url) -> bool {
        url.path().contains("packages/") && Self::is_known(&Tree::Pypi, url)
    }

    /// The channel that an address on a built-in mirror stands for.
    pub(crate) fn known_channel(url: &Url) -> Option<String> {
        let segments = address::segments(url);
        let name = segments.iter().rfind(|segment| {
            !segment.is_empty() && *segment != "noarch" && !segment.ends_with("64")
        })?;
        let has_copy = ["conda-forge", "main", "nvidia"]
            .iter()
            .any(|channel| Self::is_known(&Tree::Conda((*channel).to_owned()), url));
        // An address with a token or a label in it is more than its last word.
        let is_plain = !segments.iter().any(|segment| segment == "t" || segment == "label");
        (has_copy && is_plain).then(|| Self::channel_spelling(name))
    }

    /// A channel's name is part of a path, so its case matters. These are known to be in lower case.
    pub(crate) fn channel_spelling(name: &str) -> String {
        const LOWER_CASE: &str = "anaconda bioconda conda-forge defaults dglteam fastai free \
            huggingface intel main msys2 nodefaults nvidia pyg pytorch pytorch-lts pytorch-nightly \
            pytorch3d r rapidsai xformers";
        let lower = name.to_ascii_lowercase();
        if LOWER_CASE.split(' ').any(|known| known == lower) { lower } else { name.to_owned() }
    }

    /// Lets a channel that no mirror lists be looked for beside each mirror's conda-forge.
    pub(crate) fn add_channel(&mut self, name: &str) {
        let tree = Tree::Conda(name.to_owned());
        if self.0.iter().any(|mirror| mirror.trees.keys().any(|own| own.is_like(&tree))) {
            return;
        }
        let forge = Tree::Conda("conda-forge".to_owned());
        for mirror in &mut self.0 {
            if let Some(url) = mirror.trees.get(&forge).map(Address::exposed)
                && url.path().ends_with("/conda-forge/")
                && let Ok(parent) = url.join("..")
            {
                let beside = super::child(&parent, &format!("{name}/"));
                mirror.trees.insert(tree.clone(), beside.into());
            }
        }
    }

    /// Puts an address that the user typed ahead of the other mirrors of its tree.
    pub(crate) fn prefer(&mut self, tree: &Tree, typed: &Address) {
        let built_in = built_in_at(tree, &typed.public());
        let has_tree = self.0.iter().any(|mirror| mirror.trees.contains_key(tree));
        if built_in.is_some() && has_tree && *tree != Tree::Pypi {
            // Such an address only names the source.
            return;
        }
        let built_in_address = built_in.as_ref().and_then(|mirror| mirror.trees.get(tree));
        let url = built_in_address.unwrap_or(typed).public();
        let is_at_url =
            |mirror: &Mirror| mirror.trees.get(tree).is_some_and(|own| own.public() == url);
        let mirror = match self.0.iter().position(is_at_url) {
            Some(index) => self.0.remove(index),
            None => {
                let unknown = Mirror { name: typed.authority(), ..Mirror::default() };
                let trees = [(tree.clone(), url.into())].into();
                Mirror { trees, ..built_in.unwrap_or(unknown) }
            }
        };
        self.0.insert(0, mirror);
    }
}

/// Matches by host alone: people type `http`, and each mirror has had several paths.
fn built_in_at(tree: &Tree, url: &Url) -> Option<Mirror> {
    let host = url.host_str()?;
    let respelt = SPELLINGS.iter().find(|(spelling, _)| *spelling == host).map(|(_, name)| *name);
    Mirrors::built_in().ok()?.0.into_iter().find(|mirror| {
        let own = mirror.trees.get(tree);
        own.is_some_and(|own| {
            own.exposed().host_str() == Some(host) || respelt == Some(mirror.name.as_str())
        })
    })
}
