//! Indexes and pages of links: what kind of source each address is.

use std::path::Path;

use url::Url;

use super::torch::TorchAddress;
use super::wants::Wants;
use crate::base::address::Address;
use crate::error::{Error, Result};
use crate::mirror::{Tree, known};

/// How surely an address is a copy of PyTorch's index. A folder named `cpu` proves nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Likeness {
    /// It is on a built-in mirror, so it holds nothing private.
    Known,
    /// It is named like one, and may hold private packages too.
    Likely,
    /// It only ends like a variant's folder.
    Possible,
    Unlike,
}

impl Likeness {
    pub fn of(url: &Url) -> Self {
        let path = url.path().trim_end_matches('/').to_ascii_lowercase();
        if TorchAddress::recognise(url).is_none() {
            Self::Unlike
        } else if known::is_built_in(&Tree::Torch, url) {
            Self::Known
        } else if path.contains("/whl/") || url.as_str().contains("torch") {
            Self::Likely
        } else if path.ends_with("/simple") {
            Self::Unlike
        } else {
            Self::Possible
        }
    }
}

/// Takes what an address in a torch index states.
pub fn torch_address(wants: &mut Wants, address: &Address) -> Result<Likeness> {
    let url = address.exposed();
    let likeness = Likeness::of(url);
    let found = TorchAddress::recognise(url).filter(|_| likeness != Likeness::Unlike);
    let Some(TorchAddress { root, shelf, variant }) = found else { return Ok(likeness) };
    match variant {
        Some(variant) if likeness == Likeness::Possible => wants.suggested_variant = Some(variant),
        Some(variant) => wants.state_variant(variant)?,
        None => {}
    }
    wants.spec.shelf = shelf.or(wants.spec.shelf);
    wants.access.first_choices.push((Tree::Torch, root));
    Ok(likeness)
}

pub fn index_url(wants: &mut Wants, text: &str) -> Result<()> {
    let url = Address::parse(text)?.into_folder();
    match Likeness::of(url.exposed()) {
        // As in pip, the last one counts most.
        Likeness::Unlike => wants.access.first_choices.insert(0, (Tree::Pypi, url)),
        _ => drop(extra_index(wants, text)?),
    }
    Ok(())
}

/// Returns the address if it is a private index.
pub fn extra_index(wants: &mut Wants, text: &str) -> Result<Option<Url>> {
    let url = Address::parse(text)?.into_folder();
    if torch_address(wants, &url)? == Likeness::Known {
        return Ok(None);
    }
    if known::is_built_in(&Tree::Pypi, url.exposed()) {
        wants.access.first_choices.push((Tree::Pypi, url));
        return Ok(None);
    }
    let public = url.public();
    if !wants.spec.indexes.contains(&public) {
        wants.spec.indexes.push(public.clone());
    }
    wants.access.typed.push(url);
    Ok(Some(public))
}

pub fn find_links(wants: &mut Wants, text: &str, base: &Path) -> Result<()> {
    let local = Url::parse(text)
        .ok()
        .and_then(|url| url.to_file_path().ok().filter(|_| url.scheme() == "file"));
    if local.is_some() || !text.contains("://") {
        let folder = local.unwrap_or_else(|| base.join(text));
        let entries = fs_err::read_dir(folder)
            .map_err(|error| Error::input(error).hint("`--find-links` takes a folder or a URL"))?;
        let mut files: Vec<_> = entries.map(|entry| Ok(entry?.path())).collect::<Result<_>>()?;
        files.sort();
        wants.access.local_files.extend(files);
        return Ok(());
    }
    let url = Address::parse(text)?;
    if torch_address(wants, &url)? != Likeness::Known {
        wants.spec.find_links.push(url.public());
        wants.access.typed.push(url);
    }
    Ok(())
}
