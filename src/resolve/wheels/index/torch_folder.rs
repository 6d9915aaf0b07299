//! Telling which variant a link on a torch page belongs to.

use std::fmt;

use url::Url;
use uv_normalize::PackageName;

use super::file::File;
use crate::base::address;
use crate::base::name::RelativePath;
use crate::compat::family;
use crate::compat::family::Tie;
use crate::plan::Source;
use crate::request::Shelf;
use crate::target::Variant;

/// One variant's folder, such as `cu121` or `nightly/cpu`.
#[derive(Debug, Clone, Copy)]
pub struct TorchFolder {
    pub shelf: Option<Shelf>,
    pub variant: Variant,
}

impl TorchFolder {
    fn shelf_prefix(&self) -> String {
        self.shelf.map_or_else(String::new, |shelf| format!("{shelf}/"))
    }

    /// The frozen page that lists every variant.
    pub fn legacy_page(&self) -> String {
        match self.shelf {
            Some(Shelf::Lts) => format!("{}torch_lts.html", self.shelf_prefix()),
            _ => format!("{}torch_stable.html", self.shelf_prefix()),
        }
    }

    /// A link's path below `/whl`, wherever it points. `None` for another variant's file.
    pub fn path_of(&self, link: &Url, mirror: &Url) -> Option<RelativePath> {
        let segments = address::segments(link);
        let (filename, folders) = segments.split_last()?;
        let root = address::segments(mirror);
        let below_mirror = folders
            .strip_prefix(&root[..root.len().saturating_sub(1)])
            .filter(|_| link.origin() == mirror.origin());
        let below_whl =
            folders.iter().rposition(|folder| folder == "whl").map(|index| &folders[index + 1..]);
        let known = below_whl
            .or(below_mirror)
            .map(|folders| folders.iter().map(|folder| format!("{folder}/")).collect::<String>());
        let own = format!("{self}/");
        let folder = match known {
            Some(folder)
                if folder.starts_with(&own)
                    || folder == self.shelf_prefix()
                    || folder.is_empty() =>
            {
                folder
            }
            Some(folder) if folder.split('/').any(names_a_variant) => return None,
            // A link to some other store is on this variant's page, and the mirror keeps it here.
            _ if folders
                .last()
                .is_some_and(|last| names_a_variant(last) && *last != self.variant.to_string()) =>
            {
                return None;
            }
            _ => own,
        };
        format!("{folder}{filename}").parse().ok()
    }

    /// The folder whose files also serve this variant, for a project that is the same in all.
    pub fn shared_for(&self, name: &PackageName) -> Option<Self> {
        (family::tie(name.as_str()) == Some(Tie::Neutral))
            .then_some(Self { variant: Variant::Cpu, ..*self })
    }

    /// Whether a file that `path_of` accepted is really this variant.
    pub fn holds(&self, name: &PackageName, file: &File) -> bool {
        let label = file.version.local().to_string();
        let is_in_folder = matches!(&file.source, Source::Torch { path } if path.as_str().starts_with(&format!("{self}/")));
        // Where torch had only a CPU build, its wheels sit above the variants' folders.
        let filename = file.link.filename.as_str();
        let is_only_build = filename.contains("-macosx_")
            || (self.variant == Variant::Cpu && filename.ends_with("_aarch64.whl"));
        let is_neutral_torch =
            name.as_str() == "torch" && !is_in_folder && !is_only_build && label.is_empty();
        let is_core = family::tie(name.as_str()) == Some(Tie::Core);
        (label == self.variant.to_string() || !names_a_variant(&label))
            && !is_neutral_torch
            && (file.wheel.is_some() || !is_core)
    }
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
        write!(f, "{}{}", self.shelf_prefix(), self.variant)
    }
}
