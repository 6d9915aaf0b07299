//! An HTTP/1.1 server that can misbehave in any way a mirror does.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{sleep, spawn};
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::hub::Hosted;
use super::link::{Break, Line, Link};

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    /// As sent, so still percent-encoded.
    pub path: String,
    pub headers: HashMap<String, String>,
    pub time: Instant,
    /// How many requests for this path came before.
    pub nth: usize,
}

#[derive(Clone, Default)]
pub struct Response {
    pub status: u16,
    pub headers: BTreeMap<&'static str, String>,
    pub body: Bytes,
    /// Close the connection after this many bytes.
    pub cut_after: Option<usize>,
    /// Go silent after this many bytes.
    pub stall_after: Option<usize>,
    /// Never answer.
    pub hang: bool,
    /// Bytes a second on this connection.
    pub rate: Option<f64>,
    /// State no length, and end the body by closing.
    pub no_length: bool,
    /// Repeat the body for as long as the client reads.
    pub endless: bool,
}

type Rule = dyn Fn(&Request, &mut Response) + Send + Sync;

#[derive(Default)]
pub struct State {
    pub files: Mutex<HashMap<String, (Bytes, usize)>>,
    /// The links on each generated page.
    pub listings: Mutex<HashMap<String, String>>,
    /// The newest first.
    pub models: Mutex<Vec<Hosted>>,
    rule: Mutex<Option<Arc<Rule>>>,
    log: Mutex<Vec<Request>>,
    counts: Mutex<HashMap<String, usize>>,
    /// The server's own rate, over all of its connections.
    line: Mutex<Option<Line>>,
    link: Option<Link>,
    latency: Mutex<Duration>,
    package_bytes: AtomicUsize,
    busy: AtomicUsize,
    most_busy: AtomicUsize,
    edition: AtomicUsize,
}

#[derive(Clone)]
pub struct Server {
    pub url: String,
    pub state: Arc<State>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    pub fn is_package(&self) -> bool {
        [".whl", ".tar.gz", ".conda", ".tar.bz2", ".zip", ".exe"]
            .iter()
            .any(|ending| self.path.ends_with(ending))
            || self.path.starts_with("/blobs/")
    }

    pub fn is_download(&self) -> bool {
        self.is_package() && self.method == "GET"
    }
}

impl Response {
    pub fn new(status: u16, kind: &str, body: impl Into<Bytes>) -> Self {
        Self {
            status,
            headers: [("Content-Type", kind.to_owned())].into(),
            body: body.into(),
            ..Self::default()
        }
    }

    pub fn page(status: u16) -> Self {
        Self::new(
            status,
            "text/html",
            "<!DOCTYPE html><html><body>Your network is on a watch list.</body></html>",
        )
    }

    pub fn redirect(to: &str) -> Self {
        Self {
            status: 302,
            headers: [("Location", to.to_owned())].into(),
            ..Self::default()
        }
    }

    /// Changes one byte in every 4 KiB.
    pub fn corrupt(&mut self) {
        let mut body = self.body.to_vec();
        body.iter_mut().step_by(4096).for_each(|byte| *byte ^= 1);
        self.body = body.into();
    }
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::default(),
        };
        let shared = server.clone();
        spawn(move || {
            for stream in listener.incoming().flatten() {
                shared.accept(stream);
            }
        });
        server
    }

    /// A server that is reached over `link`.
    pub fn behind(link: &Link) -> Self {
        // The port is given up during a refusal, so it must not be one that the system hands out.
        static NEXT_PORT: AtomicUsize = AtomicUsize::new(0);
        let listen = |_| {
            let count = NEXT_PORT.fetch_add(1, Ordering::Relaxed);
            let port = 10_000 + (std::process::id() as usize * 1000 + count) % 20_000;
            TcpListener::bind(format!("127.0.0.1:{port}")).ok()
        };
        let listener = (0..1000).find_map(listen).unwrap();
        let server = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            state: Arc::new(State {
                link: Some(link.clone()),
                ..State::default()
            }),
        };
        let (weak, url) = (Arc::downgrade(&server.state), server.url.clone());
        let (link, address) = (link.clone(), listener.local_addr().unwrap());
        let mut listener = Some(listener);
        spawn(move || {
            while let Some(state) = weak.upgrade() {
                if link.broken() == Some(Break::Refusal) {
                    listener = None;
                } else {
                    let open = listener.get_or_insert_with(|| TcpListener::bind(address).unwrap());
                    open.set_nonblocking(true).unwrap();
                    let url = url.clone();
                    let server = Self { url, state };
                    while let Ok((stream, _)) = open.accept() {
                        server.accept(stream);
                    }
                }
                sleep(Duration::from_millis(2));
            }
        });
        server
    }

    fn accept(&self, stream: TcpStream) {
        let server = self.clone();
        stream.set_nonblocking(false).unwrap();
        stream.set_nodelay(true).unwrap();
        spawn(move || server.converse(stream));
    }

    /// An address where nothing listens.
    pub fn closed_port() -> String {
        "http://127.0.0.1:1".to_owned()
    }

    pub fn put(&self, path: &str, content: impl Into<Bytes>) -> &Self {
        let edition = self.state.edition.fetch_add(1, Ordering::Relaxed);
        self.state
            .files
            .lock()
            .unwrap()
            .insert(path.to_owned(), (content.into(), edition));
        self
    }

    pub fn get(&self, path: &str) -> Option<Bytes> {
        self.state
            .files
            .lock()
            .unwrap()
            .get(path)
            .map(|(content, _)| content.clone())
    }

    pub fn remove(&self, path: &str) {
        self.state
            .files
            .lock()
            .unwrap()
            .remove(path)
            .expect("the path is served");
    }

    /// Another server with the same files.
    pub fn twin(&self) -> Self {
        self.copied_to(Self::start())
    }

    pub fn twin_behind(&self, link: &Link) -> Self {
        self.copied_to(Self::behind(link))
    }

    fn copied_to(&self, twin: Self) -> Self {
        *twin.state.files.lock().unwrap() = self.state.files.lock().unwrap().clone();
        *twin.state.listings.lock().unwrap() = self.state.listings.lock().unwrap().clone();
        twin
    }

    /// Lets a function change each response before it is sent.
    pub fn rule(&self, rule: impl Fn(&Request, &mut Response) + Send + Sync + 'static) -> &Self {
        *self.state.rule.lock().unwrap() = Some(Arc::new(rule));
        self
    }

    /// The same, for downloads of package files only.
    pub fn on_download(
        &self,
        rule: impl Fn(&Request, &mut Response) + Send + Sync + 'static,
    ) -> &Self {
        self.rule(move |request, response| {
            if request.is_download() {
                rule(request, response);
            }
        })
    }

    pub fn heal(&self) {
        self.rule(|_, _| {});
        *self.state.line.lock().unwrap() = None;
    }

    pub fn rate(&self, bytes_per_second: f64) -> &Self {
        *self.state.line.lock().unwrap() = Some(Line::new(bytes_per_second));
        self
    }

    pub fn latency(&self, latency: Duration) -> &Self {
        *self.state.latency.lock().unwrap() = latency;
        self
    }

    pub fn requests(&self) -> Vec<Request> {
        self.state.log.lock().unwrap().clone()
    }

    pub fn downloads(&self) -> Vec<Request> {
        self.requests()
            .into_iter()
            .filter(Request::is_download)
            .collect()
    }

    pub fn package_bytes(&self) -> usize {
        self.state.package_bytes.load(Ordering::SeqCst)
    }

    /// The most requests that it has been serving at once, abandoned ones included.
    pub fn most_at_once(&self) -> usize {
        self.state.most_busy.load(Ordering::SeqCst)
    }

    pub fn forget(&self) {
        self.state.log.lock().unwrap().clear();
        self.state.package_bytes.store(0, Ordering::SeqCst);
    }

    /// Answers requests on a connection until either side closes it.
    pub fn converse(&self, stream: impl Read + Write) -> io::Result<()> {
        let mut stream = BufReader::new(stream);
        let opened = Instant::now();
        while let Some(request) = self.read_request(&mut stream, opened)? {
            let exchange = Exchange::begin(&self.state, opened);
            let latency = *self.state.latency.lock().unwrap();
            sleep(
                latency
                    + self
                        .state
                        .link
                        .as_ref()
                        .map_or(Duration::ZERO, Link::latency),
            );
            let mut response = self.respond(&request);
            let rule = self.state.rule.lock().unwrap().clone();
            rule.inspect(|rule| rule(&request, &mut response));
            if !self.send(stream.get_mut(), &request, &response, exchange)? {
                break;
            }
        }
        Ok(())
    }

    fn read_request(
        &self,
        stream: &mut impl BufRead,
        opened: Instant,
    ) -> io::Result<Option<Request>> {
        let lines: Vec<String> = stream
            .lines()
            .take_while(|line| !line.as_ref().is_ok_and(String::is_empty))
            .collect::<io::Result<_>>()?;
        let [method, target, ..] = lines
            .first()
            .map_or(Vec::new(), |line| line.split(' ').collect())[..]
        else {
            return Ok(None);
        };
        self.cross(stream, 0, opened)?;
        // A client that takes this server for a proxy sends whole URLs.
        let path = target
            .strip_prefix("http://")
            .and_then(|rest| Some(&rest[rest.find('/')?..]))
            .unwrap_or(target)
            .to_owned();
        let headers = lines[1..]
            .iter()
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let nth = *self
            .state
            .counts
            .lock()
            .unwrap()
            .entry(format!("{method} {path}"))
            .and_modify(|count| *count += 1)
            .or_insert(0);
        let request = Request {
            method: method.to_owned(),
            path,
            headers: headers.collect(),
            time: Instant::now(),
            nth,
        };
        self.state.log.lock().unwrap().push(request.clone());
        Ok(Some(request))
    }

    /// What a well-behaved static server answers. Like download.pytorch.org, it reads a bare `+` as
    /// a space.
    pub fn respond(&self, request: &Request) -> Response {
        if let Some(response) = self.respond_as_hub(request) {
            return response;
        }
        let unsigned = request.path.split("?Signature=").next().unwrap();
        let is_blob = unsigned.starts_with("/blobs/");
        self.respond_with_file(if is_blob { unsigned } else { &request.path }, request)
    }

    pub(super) fn respond_with_file(&self, path: &str, request: &Request) -> Response {
        let path = percent_encoding::percent_decode_str(&path.replace('+', " "))
            .decode_utf8_lossy()
            .into_owned();
        let Some((content, edition)) = self.state.files.lock().unwrap().get(&path).cloned() else {
            return Response::new(404, "text/plain", "not found");
        };
        let kind = match content.first() {
            Some(b'{') if path.ends_with('/') => "application/vnd.pypi.simple.v1+json",
            _ if path.ends_with('/') || path.ends_with(".html") => "text/html",
            _ => "application/octet-stream",
        };
        let mut response = Response::new(200, kind, content.clone());
        response.headers.extend([
            ("ETag", format!("\"{edition}\"")),
            ("Accept-Ranges", "bytes".to_owned()),
        ]);
        if let Some((first, last)) = request
            .header("range")
            .and_then(|range| range.strip_prefix("bytes=")?.split_once('-'))
        {
            let size = content.len();
            let (start, end) = match (first.parse::<usize>(), last.parse::<usize>()) {
                (Ok(first), last) => (first, last.map_or(size, |last| size.min(last + 1))),
                (_, suffix) => (size.saturating_sub(suffix.unwrap()), size),
            };
            if start >= end {
                return Response::new(416, "text/plain", "");
            }
            (response.status, response.body) = (206, content.slice(start..end));
            response
                .headers
                .insert("Content-Range", format!("bytes {start}-{}/{size}", end - 1));
        }
        response
    }

    /// Waits for bytes to cross the link, if there is one.
    fn cross(&self, stream: &mut impl Read, bytes: usize, opened: Instant) -> io::Result<()> {
        match &self.state.link {
            Some(link) => link.carry(bytes, opened).map_err(|kind| kind.end(stream)),
            None => Ok(()),
        }
    }

    /// Returns whether the connection can be used again.
    fn send(
        &self,
        stream: &mut (impl Read + Write),
        request: &Request,
        response: &Response,
        mut exchange: Exchange,
    ) -> io::Result<bool> {
        if response.hang {
            return stream.read(&mut [0]).map(|_| false);
        }
        let mut head = format!("HTTP/1.1 {} Reply\r\n", response.status);
        response
            .headers
            .iter()
            .for_each(|(name, value)| head += &format!("{name}: {value}\r\n"));
        let is_sized = !response.no_length && !response.endless;
        head += &if is_sized {
            format!("Content-Length: {}\r\n\r\n", response.body.len())
        } else {
            "Connection: close\r\n\r\n".to_owned()
        };
        self.cross(stream, head.len(), exchange.opened)?;
        if request.method == "HEAD" || response.body.is_empty() {
            exchange.end();
        }
        stream.write_all(head.as_bytes())?;
        if request.method == "HEAD" {
            return stream.flush().map(|()| is_sized);
        }
        let length = response.body.len().min(
            response
                .cut_after
                .or(response.stall_after)
                .unwrap_or(usize::MAX),
        );
        let shared_rate = self.state.line.lock().unwrap().map(|line| line.rate);
        // A link takes small turns, since many connections share it.
        let link_rate = self.state.link.as_ref().map(|link| link.rate() / 4.0);
        let slowest = response
            .rate
            .into_iter()
            .chain(shared_rate)
            .chain(link_rate)
            .fold(f64::INFINITY, f64::min);
        let mut own_line = response.rate.map(Line::new);
        let mut unsent = response.body.len();
        let chunks =
            response.body[..length].chunks((slowest / 100.0).clamp(1.0, 65_536.0) as usize);
        for chunk in chunks
            .clone()
            .chain(chunks.cycle().take_while(|_| response.endless))
        {
            let shared_turn = take_turn(&mut self.state.line.lock().unwrap(), chunk.len());
            sleep(shared_turn.max(take_turn(&mut own_line, chunk.len())));
            self.cross(stream, chunk.len(), exchange.opened)?;
            unsent = unsent.saturating_sub(chunk.len());
            if unsent == 0 {
                exchange.end();
            }
            stream.write_all(chunk)?;
            self.state.package_bytes.fetch_add(
                if request.is_package() { chunk.len() } else { 0 },
                Ordering::SeqCst,
            );
        }
        stream.flush()?;
        if length < response.body.len() && response.stall_after.is_some() {
            stream.read(&mut [0]).map(drop)?;
        }
        Ok(is_sized && length == response.body.len())
    }
}

fn take_turn(line: &mut Option<Line>, bytes: usize) -> Duration {
    line.as_mut()
        .map_or(Duration::ZERO, |line| line.book(bytes))
}

/// Counts as a request that is being served, until the client could have the last byte.
struct Exchange<'a> {
    busy: Option<&'a AtomicUsize>,
    /// When its connection was opened.
    opened: Instant,
}

impl<'a> Exchange<'a> {
    fn begin(state: &'a State, opened: Instant) -> Self {
        let now_busy = state.busy.fetch_add(1, Ordering::SeqCst) + 1;
        state.most_busy.fetch_max(now_busy, Ordering::SeqCst);
        let busy = Some(&state.busy);
        Self { busy, opened }
    }

    fn end(&mut self) {
        if let Some(busy) = self.busy.take() {
            busy.fetch_sub(1, Ordering::SeqCst);
        }
    }
}

impl Drop for Exchange<'_> {
    fn drop(&mut self) {
        self.end();
    }
}
