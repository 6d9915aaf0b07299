//! Indexes and pages of links: what kind of source each address is.

use std::path::Path;

use url::Url;

use super::Wants;
use crate::base::address::Address;
use crate::error::{Error, Result};
use crate::mirror::{Tree, known};
use crate::request::{Likeness, TorchAddress};

/// Takes what an address in a torch index states.
pub fn torch_address(wants: &mut Wants, address: &Address) -> Result<Likeness> {
    let url = address.exposed();
    let likeness = Likeness::of(url);
    if likeness == Likeness::Unlike {
        return Ok(likeness);
    }
    let Some(TorchAddress {
        root,
        shelf,
        variant,
    }) = TorchAddress::recognise(url)
    else {
        return Ok(likeness);
    };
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
    if Likeness::of(url.exposed()) == Likeness::Unlike {
        // As in pip, the last one counts most.
        wants.access.first_choices.insert(0, (Tree::Pypi, url));
    } else {
        extra_index(wants, text)?;
    }
    Ok(())
}

/// An index that any project may come from.
pub fn extra_index(wants: &mut Wants, text: &str) -> Result<()> {
    if let Some(url) = private_index(wants, text)?
        && !wants.spec.indexes.contains(&url)
    {
        wants.spec.indexes.push(url);
    }
    Ok(())
}

/// Returns the address, unless it is a public mirror's.
pub fn private_index(wants: &mut Wants, text: &str) -> Result<Option<Url>> {
    let url = Address::parse(text)?.into_folder();
    if torch_address(wants, &url)? == Likeness::Known {
        return Ok(None);
    }
    if known::is_built_in(&Tree::Pypi, url.exposed()) {
        wants.access.first_choices.push((Tree::Pypi, url));
        return Ok(None);
    }
    let public = url.public();
    wants.access.typed.push(url);
    Ok(Some(public))
}

pub fn find_links(wants: &mut Wants, text: &str, base: &Path) -> Result<()> {
    if let Ok(url) = Url::parse(text)
        && url.scheme() == "file"
        && let Ok(folder) = url.to_file_path()
    {
        return add_folder(wants, &folder);
    }
    if !text.contains("://") {
        return add_folder(wants, &base.join(text));
    }
    let url = Address::parse(text)?;
    if torch_address(wants, &url)? != Likeness::Known {
        wants.spec.find_links.push(url.public());
        wants.access.typed.push(url);
    }
    Ok(())
}

fn add_folder(wants: &mut Wants, folder: &Path) -> Result<()> {
    let entries = fs_err::read_dir(folder)
        .map_err(|error| Error::input(error).hint("`--find-links` takes a folder or a URL"))?;
    let mut files = Vec::new();
    for entry in entries {
        files.push(entry?.path());
    }
    files.sort();
    wants.access.local_files.extend(files);
    Ok(())
}
