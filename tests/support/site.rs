//! Lays a server out like PyPI (`/simple`) and download.pytorch.org (`/whl`).

use super::channel::CHANNELS;
use super::packages::{Package, sha256};
use super::server::Server;

/// What a page says about a file.
#[derive(Clone, Copy, Default)]
pub struct Style {
    pub no_digest: bool,
    pub side_file: bool,
    pub attributes: &'static str,
}

impl Style {
    pub const NO_DIGEST: Self = Self {
        no_digest: true,
        side_file: false,
        attributes: "",
    };
    pub const SIDE_FILE: Self = Self {
        no_digest: false,
        side_file: true,
        attributes: "",
    };

    pub const fn with(attributes: &'static str) -> Self {
        Self {
            no_digest: false,
            side_file: false,
            attributes,
        }
    }
}

impl Server {
    pub fn pypi(&self, packages: &[Package]) -> &Self {
        self.pypi_as(Style::default(), packages)
    }

    pub fn pypi_as(&self, style: Style, packages: &[Package]) -> &Self {
        for package in packages {
            let path = format!("/packages/{}", package.filename);
            self.publish(
                &format!("/simple/{}/", package.project()),
                &path,
                &format!("../..{path}"),
                package,
                style,
            );
        }
        self
    }

    pub fn torch(&self, folder: &str, packages: &[Package]) -> &Self {
        self.torch_as(Style::default(), folder, packages)
    }

    pub fn torch_as(&self, style: Style, folder: &str, packages: &[Package]) -> &Self {
        for package in packages {
            let path = format!("/whl/{folder}/{}", package.filename);
            self.publish(
                &format!("/whl/{folder}/{}/", package.project()),
                &path,
                &path.replace('+', "%2B"),
                package,
                style,
            );
        }
        self
    }

    /// Serves a package at `path` and links to it, as `href`, from `page`.
    pub fn publish(
        &self,
        page: &str,
        path: &str,
        href: &str,
        package: &Package,
        style: Style,
    ) -> &Self {
        self.put(path, package.bytes());
        let fragment = if style.no_digest {
            String::new()
        } else {
            format!("#sha256={}", package.sha256())
        };
        let mut attributes = style.attributes.to_owned();
        if style.side_file {
            self.put(&format!("{path}.metadata"), package.metadata());
            attributes += &format!(
                " data-core-metadata=\"sha256={}\"",
                sha256(package.metadata().as_bytes())
            );
        }
        let mut listings = self.state.listings.lock().unwrap();
        let links = listings.entry(page.to_owned()).or_default();
        *links += &format!(
            "<a href=\"{href}{fragment}\" {attributes}>{}</a><br/>\n",
            package.filename
        );
        self.put(
            page,
            format!("<!DOCTYPE html>\n<html><body>\n{links}</body></html>"),
        )
    }

    /// This server's entry in a mirrors file.
    pub fn entry(&self, name: &str) -> String {
        let url = &self.url;
        let channels = CHANNELS
            .map(|(channel, folder)| format!("conda.{channel} = '{url}/anaconda/{folder}'\n"));
        format!(
            "[[mirror]]\nname = '{name}'\npypi = '{url}/simple'\ntorch = '{url}/whl'\n{}",
            channels.concat()
        )
    }
}
