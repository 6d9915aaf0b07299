//! Runs each request of a manifest, going on past those that fail.

use std::path::Path;

use serde_json::{Value, json};

use super::console::Console;
use crate::base::text::join;
use crate::error::{Error, Result};
use crate::request::{Options, Request, manifest};

pub struct Batch {
    requests: std::vec::IntoIter<(String, Options)>,
    documents: Vec<Value>,
    failed: Vec<String>,
}

impl Batch {
    pub fn read(path: &Path, flags: &Options) -> Result<Self> {
        if *flags != Options::default() {
            return Err(Error::usage(
                "`--manifest` holds the requests, so it takes no request flags",
            )
            .hint("Move them into the manifest"));
        }
        Ok(Self {
            requests: manifest::read(path)?.into_iter(),
            documents: Vec::new(),
            failed: Vec::new(),
        })
    }

    /// The next valid request and its name.
    pub fn next(&mut self, console: &Console) -> Option<(String, Request)> {
        loop {
            let (name, options) = self.requests.next()?;
            console.status(format!("\n== {name} =="));
            match Request::new(&options) {
                Ok(request) => return Some((name, request)),
                Err(error) => self.record(name, Err(error), console),
            }
        }
    }

    pub fn record(&mut self, name: String, outcome: Result<Value>, console: &Console) {
        let mut document =
            outcome.clone().unwrap_or_else(|error| super::report::failure_json(&error));
        (document["name"], document["ok"]) = (name.as_str().into(), outcome.is_ok().into());
        self.documents.push(document);
        if let Err(error) = outcome {
            console.clear();
            console.failure(&error.within(&name));
            self.failed.push(name);
        }
    }

    /// `key` is for a CI cache, and stands for all the requests' files.
    pub fn finish(self, as_json: bool, key: Option<&str>, console: &Console) -> Result<()> {
        let message = format!(
            "{} of {} requests failed: {}",
            self.failed.len(),
            self.documents.len(),
            join(&self.failed, ", ")
        );
        if as_json {
            let mut document =
                json!({"version": 1, "ok": self.failed.is_empty(), "requests": self.documents});
            match key {
                _ if !self.failed.is_empty() => document["error"] = message.as_str().into(),
                Some(key) => document["key"] = key.into(),
                None => {}
            }
            console.json(&document)?;
        }
        if self.failed.is_empty() {
            return Ok(());
        }
        Err(Error::unsatisfiable(message).hint("Each one's error is above; the others are done"))
    }
}
