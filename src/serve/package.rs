//! Sends one locked file, if it is still that file, with ranges as RFC 9110 has them.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use axum::body::Body;
use axum::extract::Request;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::sync::Mutex;
use tower_http::services::ServeFile;

use crate::base::digest::Sha256;
use crate::base::sync::blocking;

pub struct Package {
    pub path: PathBuf,
    sha256: Option<Sha256>,
    /// The file's size and time when it was last hashed, and whether it was right.
    checked: Mutex<(Option<Stat>, bool)>,
}

type Stat = (u64, SystemTime);

#[derive(Debug, PartialEq)]
enum Part {
    Whole,
    /// The first and the last byte.
    Between(u64, u64),
    Unsatisfiable,
}

impl Package {
    /// The file has just been verified.
    pub fn new(path: PathBuf, sha256: Option<Sha256>) -> Arc<Self> {
        let checked = Mutex::new((stat(&path), true));
        Arc::new(Self {
            path,
            sha256,
            checked,
        })
    }

    /// The file's size and time, unless it is gone or damaged.
    async fn if_sound(self: &Arc<Self>) -> Option<Stat> {
        let this = Arc::clone(self);
        let now = blocking(move || Ok(stat(&this.path))).await.ok()??;
        let mut checked = self.checked.lock().await;
        if checked.0 != Some(now) {
            let path = self.path.clone();
            let found = blocking(move || Ok(Sha256::of_file(&path)?)).await;
            *checked = (Some(now), found.ok() == self.sha256);
        }
        checked.1.then_some(now)
    }

    pub async fn send(self: &Arc<Self>, request: Request) -> Response {
        let Some((size, modified)) = self.if_sound().await else {
            return (
                StatusCode::SERVICE_UNAVAILABLE,
                "This file is missing or damaged on the server\n",
            )
                .into_response();
        };
        let etag = format!(
            "\"{}\"",
            self.sha256
                .map(|digest| digest.to_string())
                .unwrap_or_default()
        );
        let headers = request.headers();
        let names_it = |list: &str| list == "*" || list.contains(&etag);
        let is_current = text(headers, header::IF_RANGE)
            .is_none_or(|held| held == etag || held == httpdate::fmt_http_date(modified));
        let part = match text(headers, header::RANGE) {
            Some(range) if is_current && request.method() == Method::GET => part(range, size),
            _ => Part::Whole,
        };

        let mut response = match part {
            _ if text(headers, header::IF_MATCH).is_some_and(|list| !names_it(list)) => {
                StatusCode::PRECONDITION_FAILED.into_response()
            }
            _ if text(headers, header::IF_NONE_MATCH).is_some_and(names_it) => {
                StatusCode::NOT_MODIFIED.into_response()
            }
            Part::Unsatisfiable => (
                StatusCode::RANGE_NOT_SATISFIABLE,
                [(header::CONTENT_RANGE, format!("bytes */{size}"))],
            )
                .into_response(),
            Part::Whole => self.stream(request.method(), None).await,
            Part::Between(first, last) => {
                self.stream(request.method(), Some(format!("bytes={first}-{last}")))
                    .await
            }
        };
        if let Ok(etag) = HeaderValue::try_from(etag) {
            response.headers_mut().insert(header::ETAG, etag);
        }
        response
    }

    async fn stream(&self, method: &Method, range: Option<String>) -> Response {
        let mut request = Request::new(Body::empty());
        *request.method_mut() = method.clone();
        if let Some(Ok(range)) = range.map(HeaderValue::try_from) {
            request.headers_mut().insert(header::RANGE, range);
        }
        match ServeFile::new(&self.path).try_call(request).await {
            Ok(response) => response.map(Body::new),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    }
}

fn stat(path: &std::path::Path) -> Option<Stat> {
    let metadata = path.metadata().ok()?;
    Some((metadata.len(), metadata.modified().ok()?))
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

/// A server may ignore a range, and does so for another unit, several ranges, or a malformed one.
fn part(range: &str, size: u64) -> Part {
    let in_bytes = range
        .split_once('=')
        .filter(|(unit, _)| unit.eq_ignore_ascii_case("bytes"));
    let Some((first, last)) = in_bytes.and_then(|(_, range)| range.trim().split_once('-')) else {
        return Part::Whole;
    };
    if !first
        .bytes()
        .chain(last.bytes())
        .all(|byte| byte.is_ascii_digit())
    {
        return Part::Whole;
    }
    // Digits that do not fit are beyond any file's end.
    let number = |digits: &str| (!digits.is_empty()).then(|| digits.parse().unwrap_or(u64::MAX));
    let (first, last) = match (number(first), number(last)) {
        (None, None) => return Part::Whole,
        (Some(first), Some(last)) if last < first => return Part::Whole,
        (None, Some(length)) => (size.saturating_sub(length), u64::MAX),
        (Some(first), last) => (first, last.unwrap_or(u64::MAX)),
    };
    if first < size {
        Part::Between(first, last.min(size - 1))
    } else {
        Part::Unsatisfiable
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_range_of_a_file_of_ten_bytes() {
        for (range, expected) in [
            ("bytes=2-4", Part::Between(2, 4)),
            ("BYTES=2-", Part::Between(2, 9)),
            ("bytes=-3", Part::Between(7, 9)),
            ("bytes=0-99999999999999999999", Part::Between(0, 9)),
            ("bytes=10-", Part::Unsatisfiable),
            ("bytes=-0", Part::Unsatisfiable),
            ("bytes=4-2", Part::Whole),
            ("bytes=0-1,3-4", Part::Whole),
            ("lines=0-1", Part::Whole),
        ] {
            assert_eq!(part(range, 10), expected, "{range}");
        }
    }
}
