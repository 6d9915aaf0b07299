//! One HTTP request, with its redirects followed and its failure classified.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use reqwest::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, LOCATION, RANGE, RETRY_AFTER};
use reqwest::{Client, Method, Response};

use super::fault::Fault;
use super::host::Host;
use super::network::Network;
use super::reply::{Reply, header};
use crate::base::address::Address;
use crate::error::{Error, Result};

const MAX_REDIRECTS: usize = 10;

/// How to reach servers, whichever they are.
#[derive(Clone)]
pub struct Connection {
    pub offline: bool,
    /// The longest silence before a request is given up.
    pub timeout: Duration,
    pub retries: u32,
    /// Bytes a second, over all downloads.
    pub rate_limit: Option<u64>,
    /// Certificate authorities to trust besides the system's.
    pub certificates: Vec<PathBuf>,
    /// Empty leaves the choice to the system's settings.
    pub proxies: Vec<Proxy>,
    pub netrc: Option<PathBuf>,
}

impl Default for Connection {
    fn default() -> Self {
        Self {
            offline: false,
            timeout: Duration::from_secs(15),
            retries: 5,
            rate_limit: None,
            certificates: Vec::new(),
            proxies: Vec::new(),
            netrc: None,
        }
    }
}

#[derive(Clone)]
pub struct Proxy {
    /// `http` or `https`: the addresses that go through it.
    pub scheme: &'static str,
    pub address: Address,
    /// The flag or variable that named it.
    pub set_by: String,
    pub except: String,
}

/// Part of a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Span {
    /// From the first offset up to, but not including, the second.
    Between(u64, u64),
    Last(u64),
}

#[derive(Debug, Clone, Copy, Default)]
pub struct Query {
    pub head: bool,
    pub span: Option<Span>,
    /// Set for pages, which may also come compressed.
    pub accept: Option<&'static str>,
    /// The server is a storage bucket, where a 403 that is not a web page means "absent".
    pub bucket: bool,
}

impl Connection {
    pub(super) fn client(&self) -> Result<Client> {
        // HTTP/2 would put every request to a host on one TCP connection, and lose the gain
        // wherever the limit is per connection.
        let mut builder = Client::builder()
            .user_agent(concat!("torchferry/", env!("CARGO_PKG_VERSION")))
            .http1_only()
            .no_gzip()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(self.timeout);
        builder = builder.tls_backend_preconfigured(super::trust::settings(&self.certificates)?);
        for proxy in &self.proxies {
            let url = proxy.address.exposed().clone();
            let rule = if proxy.scheme == "https" {
                reqwest::Proxy::https(url)
            } else {
                reqwest::Proxy::http(url)
            };
            let rule =
                rule.map_err(|error| Error::usage(root_cause(&error)).within(&proxy.set_by))?;
            builder = builder.proxy(rule.no_proxy(reqwest::NoProxy::from_string(&proxy.except)));
        }
        builder.build().map_err(|error| {
            Error::network(format!("Cannot set up HTTPS: {}", root_cause(&error)))
                .hint("Install the system's CA certificates, or name a PEM file with `--cert`")
        })
    }
}

impl Network {
    /// Sends a request under the host's limits. Only a success comes back as a reply.
    pub async fn send(&self, host: &Host, url: &Address, query: Query) -> Result<Reply, Fault> {
        let client = self.client.as_ref().ok_or(Fault::Offline)?;
        let mut url = url.clone();
        let mut charged = host;
        for _ in 0..=MAX_REDIRECTS {
            let permit = charged.admit(query.span.is_some()).await;
            let response = self.send_once(client, &url, query).await?;
            let status = response.status();
            self.reporter.detail(format!("{} {url}", status.as_u16()));
            if status.is_success() {
                return Ok(Reply::new(response, permit, self.connection.timeout));
            }
            let Some(next) = header(&response, LOCATION).filter(|_| status.is_redirection()) else {
                return Err(self.classify(charged, response, query).await);
            };
            let next = url.follow(next);
            let next =
                next.ok_or_else(|| Fault::Unusable("a redirect to no web address".into()))?;
            if url.scheme() == "https" && next.scheme() == "http" {
                return Err(Fault::Unusable("a redirect from HTTPS to HTTP".into()));
            }
            if next.origin() != url.origin() {
                charged = self.polite_host_at(&next).unwrap_or(host);
            }
            url = next;
        }
        Err(Fault::Unusable(format!("more than {MAX_REDIRECTS} redirects")))
    }

    async fn send_once(
        &self,
        client: &Client,
        url: &Address,
        query: Query,
    ) -> Result<Response, Fault> {
        let method = if query.head { Method::HEAD } else { Method::GET };
        let mut request =
            client.request(method, self.credentials.with_tokens(url).ok_or(Fault::NoToken)?);
        if let Some(login) = self.credentials.login_for(url) {
            request = request.basic_auth(login.user, login.password);
        }
        request = match query.accept {
            Some(accept) => request.header(ACCEPT, accept).header(ACCEPT_ENCODING, "gzip"),
            None => request.header(ACCEPT_ENCODING, "identity"),
        };
        request = match query.span {
            Some(Span::Between(start, end)) => {
                request.header(RANGE, format!("bytes={start}-{}", end.saturating_sub(1)))
            }
            Some(Span::Last(length)) => request.header(RANGE, format!("bytes=-{length}")),
            None => request,
        };
        let timeout = self.connection.timeout;
        let unreachable = |cause: String| Fault::Unreachable(cause + &self.proxy_remark(url));
        match tokio::time::timeout(timeout, request.send()).await {
            Ok(Ok(response)) => Ok(response),
            Ok(Err(error)) => Err(match root_cause(&error) {
                // The TLS library's error reaches us only as text.
                cause if cause.contains("certificate") => Fault::Untrusted(cause),
                cause if error.is_connect() || error.is_timeout() => unreachable(cause),
                cause => Fault::Broken(cause),
            }),
            Err(_) => Err(unreachable(format!(
                "no answer within the `--timeout` of {} s",
                timeout.as_secs()
            ))),
        }
    }

    fn proxy_remark(&self, url: &Address) -> String {
        let proxy = self.connection.proxies.iter().find(|proxy| proxy.scheme == url.scheme());
        proxy.map_or_else(String::new, |Proxy { address, set_by, .. }| {
            format!("; {set_by} sets the proxy {}://{}", address.scheme(), address.authority())
        })
    }

    async fn classify(&self, host: &Host, response: Response, query: Query) -> Fault {
        let status = response.status().as_u16();
        match status {
            404 | 410 => Fault::Absent,
            400 | 405 | 416 | 501 if query.span.is_some() => Fault::NoRanges,
            403 if query.bucket && query.span.is_none() => {
                if self.is_web_page(response).await {
                    Fault::Refused(status)
                } else {
                    Fault::Absent
                }
            }
            // In a bucket, it may only be that the file is absent.
            403 if query.bucket => {
                if self.is_web_page(response).await {
                    Fault::RangeRefused
                } else {
                    Fault::NoRanges
                }
            }
            403 if query.span.is_some() => Fault::RangeRefused,
            401 | 403 | 407 | 451 => Fault::Refused(status),
            429 | 503 => match retry_after(&response) {
                Some(pause) if pause > Host::LONGEST_PAUSE => Fault::Refused(status),
                retry_after => {
                    host.pause(retry_after.unwrap_or_default());
                    Fault::Busy { status, retry_after }
                }
            },
            408 | 500.. => Fault::Broken(format!("HTTP {status}")),
            _ => Fault::Unusable(format!("HTTP {status}")),
        }
    }

    async fn is_web_page(&self, response: Response) -> bool {
        if header(&response, CONTENT_TYPE).is_some_and(|kind| kind.contains("html")) {
            return true;
        }
        let start = Reply::new(response, None, self.connection.timeout).chunk().await;
        start.ok().flatten().is_some_and(|start| Reply::looks_like_html(&start))
    }
}

fn retry_after(response: &Response) -> Option<Duration> {
    let value = header(response, RETRY_AFTER)?.trim();
    let date = || httpdate::parse_http_date(value).ok()?.duration_since(SystemTime::now()).ok();
    value.parse().ok().map(Duration::from_secs).or_else(date)
}

/// The innermost error, which says the most and does not quote the URL.
fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
