//! Whose certificates are trusted: the system's authorities, and those that the user names.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, OtherError, SignatureScheme};

use crate::base::read::read_user_file;
use crate::diagnostic::message;
use crate::error::{Error, Result};

#[derive(Debug)]
struct Verifier {
    /// Made for the first handshake. A run with no HTTPS needs no authority, and a machine may have none.
    usual: OnceLock<Result<rustls_platform_verifier::Verifier, rustls::Error>>,
    provider: Arc<CryptoProvider>,
    named: Vec<CertificateDer<'static>>,
}

/// `files` hold the certificates to trust besides the system's.
pub fn settings(files: &[PathBuf]) -> Result<ClientConfig> {
    let mut named = Vec::new();
    for path in files {
        named.extend(certificates_in(path)?);
    }

    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let verifier = Verifier {
        usual: OnceLock::new(),
        provider: Arc::clone(&provider),
        named,
    };
    // What the user names is checked at once, and no mirror is blamed for it.
    if !verifier.named.is_empty() {
        verifier.usual().map_err(cannot_set_up)?;
    }
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(cannot_set_up)?;
    let mut config = builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth();
    config.alpn_protocols = vec![b"http/1.1".to_vec()];
    Ok(config)
}

pub fn cannot_set_up(cause: impl Display) -> Error {
    Error::network(message!("https-unavailable", cause))
}

fn certificates_in(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    let text = read_user_file(path)?;
    match CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<Vec<_>, _>>() {
        Ok(found) if !found.is_empty() => Ok(found),
        _ => Err(Error::input(message!(
            "no-certificate",
            path = path.display()
        ))),
    }
}

fn system_verifier(
    named: &[CertificateDer<'static>],
    provider: Arc<CryptoProvider>,
) -> Result<rustls_platform_verifier::Verifier, rustls::Error> {
    let mut roots = named.to_vec();
    roots.extend(displaced_authorities());
    // On Windows even an empty list sets up a certificate engine of its own, which Wine cannot do.
    if roots.is_empty() {
        return rustls_platform_verifier::Verifier::new(provider);
    }
    rustls_platform_verifier::Verifier::new_with_extra_roots(roots, provider)
}

/// On Linux, `SSL_CERT_FILE` and `SSL_CERT_DIR` take the place of the system's authorities. People
/// set them to add one.
#[cfg(target_os = "linux")]
fn displaced_authorities() -> Vec<CertificateDer<'static>> {
    if ["SSL_CERT_FILE", "SSL_CERT_DIR"]
        .iter()
        .all(|name| std::env::var_os(name).is_none())
    {
        return Vec::new();
    }
    let mut found = Vec::new();
    for folder in openssl_probe::candidate_cert_dirs() {
        found.extend(rustls_native_certs::load_certs_from_paths(None, Some(folder)).certs);
    }
    found.retain(|certificate| webpki::anchor_from_trusted_cert(certificate).is_ok());
    found
}

#[cfg(not(target_os = "linux"))]
fn displaced_authorities() -> Vec<CertificateDer<'static>> {
    Vec::new()
}

impl Verifier {
    fn usual(&self) -> Result<&rustls_platform_verifier::Verifier, rustls::Error> {
        let load = || system_verifier(&self.named, Arc::clone(&self.provider));
        self.usual.get_or_init(load).as_ref().map_err(Clone::clone)
    }
}

impl ServerCertVerifier for Verifier {
    /// `openssl req -x509` marks a server's own certificate as an authority, which rustls refuses.
    /// One that the user has named is accepted for its own host names. Its dates have passed their
    /// check by the time that this error is given.
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let usual = self
            .usual()
            .map_err(|cause| CertificateError::Other(OtherError(Arc::new(cause))))?;
        match usual.verify_server_cert(certificate, intermediates, name, ocsp, now) {
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(cause)))
                if matches!(
                    cause.0.downcast_ref(),
                    Some(webpki::Error::CaUsedAsEndEntity)
                ) && self.named.contains(certificate) =>
            {
                rustls::client::verify_server_name(
                    &ParsedCertificate::try_from(certificate)?,
                    name,
                )?;
                Ok(ServerCertVerified::assertion())
            }
            outcome => outcome,
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual()?
            .verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        self.usual()?
            .verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider
            .signature_verification_algorithms
            .supported_schemes()
    }
}
