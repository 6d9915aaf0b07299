//! Telling which variant a link on a torch page belongs to.

use std::fmt;

use url::Url;
use uv_normalize::PackageName;

use super::file::File;
use crate::base::address;
use crate::base::name::PlainPath;
use crate::compat::family;
use crate::compat::family::Member;
use crate::mirror::Layout;
use crate::plan::Source;
use crate::request::ReleaseChannel;
use crate::target::Variant;

/// One variant's folder, such as `cu121` or `nightly/cpu`.
#[derive(Debug, Clone, Copy)]
pub struct TorchFolder {
    pub release_channel: Option<ReleaseChannel>,
    pub variant: Variant,
}

impl TorchFolder {
    fn channel_prefix(&self) -> String {
        self.release_channel
            .map_or_else(String::new, |release_channel| format!("{release_channel}/"))
    }

    /// The pages that may list a project, beginning with the one that a mirror is meant to have.
    pub fn pages(&self, name: &PackageName, layout: Layout) -> Vec<String> {
        let (listing, stable) = (format!("{self}/"), format!("{self}/torch_stable.html"));
        let mut pages = match layout {
            Layout::Index => vec![format!("{self}/{name}/"), stable, listing],
            Layout::Flat => vec![listing, stable],
        };
        // The frozen page that lists every variant.
        let legacy = if self.release_channel == Some(ReleaseChannel::Lts) {
            "torch_lts.html"
        } else {
            "torch_stable.html"
        };
        pages.push(self.channel_prefix() + legacy);
        pages
    }

    /// A link's path below `/whl`, wherever it points. `None` for another variant's file.
    pub fn path_of(&self, link: &Url, mirror: &Url) -> Option<PlainPath> {
        let segments = address::segments(link);
        let (filename, folders) = segments.split_last()?;
        let prefix = format!("{self}/");
        if let Some(below) = below_root(folders, link, mirror) {
            let folder: String = below.iter().map(|part| format!("{part}/")).collect();
            if folder.starts_with(&prefix) || folder == self.channel_prefix() || folder.is_empty() {
                return format!("{folder}{filename}").parse().ok();
            }
            if folder.split('/').any(names_a_variant) {
                return None;
            }
        }
        if folders
            .last()
            .is_some_and(|last| names_a_variant(last) && *last != self.variant.to_string())
        {
            return None;
        }
        // A link to some other store is on this variant's page, and the mirror keeps it here.
        format!("{prefix}{filename}").parse().ok()
    }

    /// The folder whose files also serve this variant, for a project that is the same in all.
    pub fn shared_for(&self, name: &PackageName) -> Option<Self> {
        (family::member(name.as_str()) == Some(Member::Neutral)).then_some(Self {
            variant: Variant::Cpu,
            ..*self
        })
    }

    /// Whether a file that `path_of` accepted is really this variant.
    pub fn holds(&self, name: &PackageName, file: &File) -> bool {
        let label = file.version.local().to_string();
        if names_a_variant(&label) && label != self.variant.to_string() {
            return false;
        }
        if file.wheel.is_none() && family::member(name.as_str()) == Some(Member::Core) {
            return false;
        }
        if name.as_str() != "torch" || !label.is_empty() {
            return true;
        }
        // With no label, only its place says which variant a torch is. Where there was only a CPU
        // build, its wheels sit above the variants' folders.
        let prefix = format!("{self}/");
        let is_in_folder =
            matches!(&file.source, Source::Torch { path } if path.as_str().starts_with(&prefix));
        let filename = file.link.filename.as_str();
        is_in_folder
            || filename.contains("-macosx_")
            || (self.variant == Variant::Cpu && filename.ends_with("_aarch64.whl"))
    }
}

/// Those of a link's `folders` that lie below `whl`, or else below the mirror's own address.
fn below_root<'a>(folders: &'a [String], link: &Url, mirror: &Url) -> Option<&'a [String]> {
    if let Some(index) = folders.iter().rposition(|folder| folder == "whl") {
        return Some(&folders[index + 1..]);
    }
    if link.origin() != mirror.origin() {
        return None;
    }
    let mut root = address::segments(mirror);
    // The address ends with a slash, which leaves an empty segment.
    root.pop();
    folders.strip_prefix(&root[..])
}

/// Includes side builds such as `cpu-cxx11-abi` and `cu121_full`.
fn names_a_variant(text: &str) -> bool {
    let numbered = |prefix| {
        text.strip_prefix(prefix)
            .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
    };
    text.starts_with("cpu") || text == "xpu" || numbered("cu") || numbered("rocm")
}

impl fmt::Display for TorchFolder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.channel_prefix(), self.variant)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_is_rebased_unless_it_is_another_variants() {
        let mirror = Url::parse("http://m/wheels/").unwrap();
        let folder = TorchFolder {
            release_channel: None,
            variant: "cu121".parse().unwrap(),
        };
        for (link, expected) in [
            ("http://m/wheels/cu121/a.whl", Some("cu121/a.whl")),
            ("http://m/wheels/a.whl", Some("a.whl")),
            ("http://o/whl/cu121/a%2Bb.whl", Some("cu121/a+b.whl")),
            ("http://o/store/a.whl", Some("cu121/a.whl")),
            ("http://m/wheels/cu118/a.whl", None),
            ("http://o/whl/cu121_full/a.whl", None),
            ("http://o/store/cpu/a.whl", None),
            ("http://m/wheels/cu121/..%2Fa.whl", None),
        ] {
            let path = folder.path_of(&Url::parse(link).unwrap(), &mirror);
            assert_eq!(path.as_ref().map(PlainPath::as_str), expected, "{link}");
        }
    }
}
