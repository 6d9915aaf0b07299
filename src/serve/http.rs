//! Answers requests from a site's table.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Redirect, Response};
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tower_http::services::ServeFile;

use super::site::{Entry, Site};
use crate::address;
use crate::error::Result;

const SIMPLE_JSON: &str = "application/vnd.pypi.simple.v1+json";

/// Serves until the future is dropped.
pub async fn serve(site: Site, listener: TcpListener) -> Result<()> {
    let listener = listener.tap_io(|stream| _ = stream.set_nodelay(true));
    Ok(axum::serve(listener, axum::Router::new().fallback(answer).with_state(Arc::new(site)))
        .await?)
}

async fn answer(State(site): State<Arc<Site>>, request: Request) -> Response {
    if ![Method::GET, Method::HEAD].contains(request.method()) {
        return StatusCode::METHOD_NOT_ALLOWED.into_response();
    }
    let mut path = address::decode(request.uri().path().strip_prefix('/').unwrap_or_default());
    if site.entries.contains_key(&format!("{path}/index.html")) {
        return Redirect::permanent(&format!("/{path}/")).into_response();
    }
    if path.is_empty() || path.ends_with('/') {
        let accepts_json = request
            .headers()
            .get(header::ACCEPT)
            .and_then(|accept| accept.to_str().ok())
            .is_some_and(|accept| accept.contains(SIMPLE_JSON));
        path += if accepts_json && !path.is_empty() { "index.json" } else { "index.html" };
    }
    match site.entries.get(&path) {
        None => StatusCode::NOT_FOUND.into_response(),
        Some(Entry::File(file)) => match ServeFile::new(file).try_call(request).await {
            Ok(response) => response.map(Body::new),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        },
        Some(Entry::Text(content)) => {
            let kind = match path.rsplit('/').next() {
                Some("index.html") => "text/html; charset=utf-8",
                Some("index.json") => SIMPLE_JSON,
                Some("repodata.json") => "application/json",
                _ => "text/plain; charset=utf-8",
            };
            (
                [
                    (header::CONTENT_TYPE, kind),
                    (header::VARY, "Accept"),
                    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
                ],
                content.clone(),
            )
                .into_response()
        }
    }
}
