//! A loopback proxy that stands in for every host, with a certificate authority of its own.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::spawn;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::pki_types::PrivatePkcs8KeyDer;

use super::server::Server;

/// What happens to a connection for one host.
pub enum Route {
    To(Server),
    Hang,
    Refuse,
}

/// Speaks HTTP CONNECT and SOCKS5, and ends TLS itself. It never connects anywhere.
pub struct Proxy {
    pub address: String,
    pub authority_pem: String,
    hosts: Arc<Mutex<Vec<String>>>,
}

type Authority = CertifiedIssuer<'static, KeyPair>;

impl Proxy {
    pub fn start(route: impl Fn(&str) -> Route + Send + Sync + 'static) -> Self {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        params
            .distinguished_name
            .push(DnType::CommonName, "torchferry test authority");
        let authority = Authority::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            address: listener.local_addr().unwrap().to_string(),
            authority_pem: authority.pem(),
            hosts: Arc::default(),
        };
        let shared = Arc::new((route, authority, Arc::clone(&proxy.hosts)));
        spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let shared = Arc::clone(&shared);
                spawn(move || {
                    let (route, authority, hosts) = &*shared;
                    let (host, go_ahead) = handshake(&mut stream)?;
                    hosts.lock().unwrap().push(host.clone());
                    match route(&host) {
                        Route::Refuse => Ok(()),
                        Route::Hang => stream.read(&mut [0]).map(drop),
                        Route::To(server) => stream
                            .write_all(go_ahead)
                            .and_then(|()| server.converse(secure(stream, &host, authority))),
                    }
                });
            }
        });
        proxy
    }

    /// The hosts that were asked for.
    pub fn hosts(&self) -> Vec<String> {
        self.hosts.lock().unwrap().clone()
    }
}

/// The host that the client wants, and the reply that lets it go on.
fn handshake(stream: &mut TcpStream) -> io::Result<(String, &'static [u8])> {
    let read = |stream: &mut TcpStream, length: usize| {
        let mut bytes = vec![0; length];
        stream.read_exact(&mut bytes).map(|()| bytes)
    };
    let mut start = read(stream, 2)?;
    if start[0] == 5 {
        read(stream, start[1].into())?;
        stream.write_all(&[5, 0])?;
        let length = read(stream, 5)?[4].into();
        let host = read(stream, length + 2)?;
        return Ok((
            String::from_utf8_lossy(&host[..length]).into_owned(),
            &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0],
        ));
    }
    while !start.ends_with(b"\r\n\r\n") {
        start.extend(read(stream, 1)?);
    }
    let host = String::from_utf8_lossy(&start)
        .split([' ', ':'])
        .nth(1)
        .unwrap_or_default()
        .to_owned();
    Ok((host, b"HTTP/1.1 200 OK\r\n\r\n"))
}

fn secure(stream: TcpStream, host: &str, authority: &Authority) -> impl Read + Write + use<> {
    let key = KeyPair::generate().unwrap();
    let certificate = CertificateParams::new([host.to_owned()])
        .unwrap()
        .signed_by(&key, authority)
        .unwrap();
    let config = rustls::ServerConfig::builder_with_provider(
        rustls::crypto::aws_lc_rs::default_provider().into(),
    );
    let config = config
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth();
    let config = config
        .with_single_cert(
            vec![certificate.der().clone()],
            PrivatePkcs8KeyDer::from(key.serialize_der()).into(),
        )
        .unwrap();
    stream.set_nodelay(true).unwrap();
    rustls::StreamOwned::new(
        rustls::ServerConnection::new(config.into()).unwrap(),
        stream,
    )
}
