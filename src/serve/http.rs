//! Answers requests from a site's table.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use tokio::net::TcpListener;
use uv_normalize::PackageName;

use super::connections::{IDLE_LIMIT, LimitedListener};
use super::live::Live;
use super::site::{Entry, Site};
use crate::base::address;
use crate::error::Result;

const SIMPLE_JSON: &str = "application/vnd.pypi.simple.v1+json";

/// Serves until the future is dropped.
pub async fn serve(live: Live, listener: TcpListener) -> Result<()> {
    let router = axum::Router::new()
        .fallback(answer_in_time)
        .with_state(Arc::new(live));
    Ok(axum::serve(LimitedListener::new(listener), router).await?)
}

/// Checking a bundle that has changed can take minutes. It goes on in a task of its own, and the
/// client is asked to come back.
async fn answer_in_time(State(live): State<Arc<Live>>, request: Request) -> Response {
    let task = tokio::spawn(async move { Some(answer(&*live.site().await.ok()?, request).await) });
    match tokio::time::timeout(IDLE_LIMIT / 3, task).await {
        Ok(Ok(Some(response))) => response,
        _ => (
            StatusCode::SERVICE_UNAVAILABLE,
            [(header::RETRY_AFTER, "10")],
        )
            .into_response(),
    }
}

/// The address of the page that a path means, if that is another: PEP 503 wants a final slash and
/// a normalised name.
fn proper_address(site: &Site, path: &str) -> Option<String> {
    let folder = path.strip_suffix('/').unwrap_or(path);
    let is_page = |folder: &str| site.entries.contains_key(&format!("{folder}/index.html"));
    let mut page = folder.to_owned();
    if !is_page(&page) {
        let (index, name) = folder.rsplit_once('/')?;
        page = format!("{index}/{}", name.parse::<PackageName>().ok()?);
    }
    (is_page(&page) && path != format!("{page}/")).then(|| format!("/{page}/"))
}

async fn answer(site: &Site, request: Request) -> Response {
    if ![Method::GET, Method::HEAD].contains(request.method()) {
        return StatusCode::METHOD_NOT_ALLOWED.into_response();
    }
    let mut path = address::decode(request.uri().path().strip_prefix('/').unwrap_or_default());
    if let Some(address) = proper_address(site, &path) {
        return Redirect::permanent(&address).into_response();
    }
    if path.is_empty() || path.ends_with('/') {
        let accept = request
            .headers()
            .get(header::ACCEPT)
            .and_then(|value| value.to_str().ok());
        let accepts_json = accept.is_some_and(|accept| accept.contains(SIMPLE_JSON));
        path += if accepts_json && !path.is_empty() {
            "index.json"
        } else {
            "index.html"
        };
    }
    match site.entries.get(&path) {
        None => site.hub.answer(request).await,
        Some(Entry::File(package)) => package.send(request).await,
        Some(Entry::Text(content)) => {
            let kind = match path.rsplit('/').next() {
                Some("index.html") => "text/html; charset=utf-8",
                Some("index.json") => SIMPLE_JSON,
                Some("repodata.json") => "application/json",
                _ => "text/plain; charset=utf-8",
            };
            let headers = [
                (header::CONTENT_TYPE, kind),
                (header::VARY, "Accept"),
                (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
            ];
            (headers, content.clone()).into_response()
        }
    }
}
