//! Keeps clients that send or read nothing from using up the server's descriptors.

use std::io;
use std::net::SocketAddr;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, timeout};

use crate::base::sync::lock;

/// A client is dropped once nothing has been sent to it for this long.
pub const IDLE_LIMIT: Duration = Duration::from_secs(30);
/// When the server is full, less is enough. One that has never been answered goes first.
const UNANSWERED_WHEN_FULL: Duration = Duration::from_millis(500);
const IDLE_WHEN_FULL: Duration = Duration::from_secs(5);
const PAUSE: Duration = Duration::from_millis(50);

pub struct LimitedListener {
    listener: TcpListener,
    room: usize,
    clients: Vec<Client>,
}

struct Client {
    arrived: Instant,
    last_sent: Arc<Mutex<Option<Instant>>>,
    /// Dropping it ends the connection.
    keep_open: oneshot::Sender<()>,
}

pub struct Connection {
    stream: TcpStream,
    last_sent: Arc<Mutex<Option<Instant>>>,
    keep_open: Option<oneshot::Receiver<()>>,
}

impl LimitedListener {
    pub fn new(listener: TcpListener) -> Self {
        const KEPT_BACK: u64 = 32;
        let descriptors = rlimit::increase_nofile_limit(4096).unwrap_or(256).min(4096);
        // Each connection may have a file open too.
        let room = (descriptors.saturating_sub(KEPT_BACK) / 2).max(1) as usize;
        Self {
            listener,
            room,
            clients: Vec::new(),
        }
    }

    fn drop_idle(&mut self, unanswered: Duration, idle: Duration) {
        self.clients.retain(|client| {
            let is_lively = match *lock(&client.last_sent) {
                None => client.arrived.elapsed() < unanswered,
                Some(time) => time.elapsed() < idle,
            };
            is_lively && !client.keep_open.is_closed()
        });
    }
}

impl axum::serve::Listener for LimitedListener {
    type Io = Connection;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (Connection, SocketAddr) {
        loop {
            self.drop_idle(IDLE_LIMIT, IDLE_LIMIT);
            if self.clients.len() >= self.room {
                self.drop_idle(UNANSWERED_WHEN_FULL, IDLE_WHEN_FULL);
                sleep(PAUSE).await;
                continue;
            }
            match timeout(Duration::from_secs(1), self.listener.accept()).await {
                Ok(Ok((stream, address))) => {
                    let _ = stream.set_nodelay(true);
                    let (keep_open, kept_open) = oneshot::channel();
                    let last_sent = Arc::default();
                    self.clients.push(Client {
                        arrived: Instant::now(),
                        last_sent: Arc::clone(&last_sent),
                        keep_open,
                    });
                    return (
                        Connection {
                            stream,
                            last_sent,
                            keep_open: Some(kept_open),
                        },
                        address,
                    );
                }
                Ok(Err(_)) => sleep(PAUSE).await,
                Err(_) => {}
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

impl Connection {
    /// Fails once the connection has been dropped, and otherwise wakes the task when it is.
    fn check(&mut self, context: &mut Context<'_>) -> io::Result<()> {
        if self
            .keep_open
            .as_mut()
            .is_some_and(|keep_open| Pin::new(keep_open).poll(context).is_pending())
        {
            return Ok(());
        }
        self.keep_open = None;
        Err(io::ErrorKind::TimedOut.into())
    }
}

impl AsyncRead for Connection {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.check(context)?;
        Pin::new(&mut self.stream).poll_read(context, buffer)
    }
}

impl AsyncWrite for Connection {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.check(context)?;
        let written = Pin::new(&mut self.stream).poll_write(context, bytes);
        if written.is_ready() {
            *lock(&self.last_sent) = Some(Instant::now());
        }
        written
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(context)
    }
}
