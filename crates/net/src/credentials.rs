//! One credentials file for a whole cluster: mutual TLS 1.3 with a private authority.
//!
//! The file holds one member certificate, the authority's certificate and the member's key. Every
//! program shows that certificate and accepts no other authority, so having the file is what makes
//! a member. Only HTTPS clients look at the hosts that it names. The authority's own key is never saved.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rcgen::{ExtendedKeyUsagePurpose, KeyUsagePurpose};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, pem::PemObject};
use rustls::{ClientConfig, RootCertStore, ServerConfig, server::WebPkiClientVerifier};
use std::io::{self, Read, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::{error::Error, fmt, fs, sync::Arc};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::{Accept, Connect, TlsAcceptor, TlsConnector, rustls};

/// The name in every member certificate. `.invalid` can never be a real host's.
const MEMBER: &str = "member.redistinto.invalid";
/// The hosts that every member certificate names too.
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "::1"];
/// Far more than a credentials file has, so that a wrong path or an endless pipe is not read whole.
pub const CREDENTIALS_BYTES: u64 = 64 << 10;

fn remedy(cause: &io::Error) -> &'static str {
    match cause.kind() {
        io::ErrorKind::PermissionDenied => {
            "Give it to this user, or to root and this user's group with mode 640"
        }
        _ => "`redistinto keygen FILE` makes one",
    }
}

#[derive(Debug, thiserror::Error)]
pub enum CredentialsError {
    #[error("cannot read the credentials file {}: {cause}. {}", path.display(), remedy(cause))]
    Read { path: PathBuf, cause: io::Error },
    #[error("{} is no credentials file: {cause}. Copy it again, or make one with `redistinto keygen FILE`", path.display())]
    Invalid { path: PathBuf, cause: String },
    #[error("other users have access to the credentials file {0} (mode {mode:04o}). Run `chmod 600 {0}`; a file that root owns may be 640, for a group", path.display())]
    NotPrivate { path: PathBuf, mode: u32 },
    #[error("cannot create {}: {cause}. Choose a new file in a writable folder", path.display())]
    Write { path: PathBuf, cause: io::Error },
}

#[derive(Clone)]
pub struct Credentials {
    connector: TlsConnector,
    acceptor: TlsAcceptor,
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Credentials(..)")
    }
}

impl Credentials {
    /// Writes new credentials that only their owner can read. Never replaces a file. HTTPS clients
    /// will accept a server with them at `hosts`, and on loopback.
    pub fn generate(path: &Path, hosts: &[String]) -> Result<(), CredentialsError> {
        let write = || {
            let text = new_pem(hosts).map_err(io::Error::other)?;
            let mut file =
                fs::File::options().write(true).create_new(true).mode(0o600).open(path)?;
            file.write_all(text.as_bytes())?;
            file.sync_all()
        };
        write().map_err(|cause| CredentialsError::Write { path: path.into(), cause })
    }

    pub fn load(path: &Path) -> Result<Self, CredentialsError> {
        let mut pem = Vec::new();
        let metadata = fs::File::open(path)
            .and_then(|file| {
                (&file).take(CREDENTIALS_BYTES).read_to_end(&mut pem).and(file.metadata())
            })
            .map_err(|cause| CredentialsError::Read { path: path.into(), cause })?;
        let credentials = Self::parse(&pem).map_err(|cause| CredentialsError::Invalid {
            path: path.into(),
            cause: cause.to_string(),
        })?;
        // A pipe keeps nothing that anyone else could read later.
        if metadata.is_file() && !is_private(metadata.uid(), metadata.mode()) {
            let mode = metadata.mode() & 0o777;
            return Err(CredentialsError::NotPrivate { path: path.into(), mode });
        }
        Ok(credentials)
    }

    fn parse(pem: &[u8]) -> Result<Self, Box<dyn Error>> {
        let pem = pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem);
        // The parser's own errors quote the file, which is a secret.
        let certificates: Result<Vec<_>, _> = CertificateDer::pem_slice_iter(pem).collect();
        let [first, second] = <[_; 2]>::try_from(certificates.unwrap_or_default())
            .map_err(|_| "it does not hold two certificates")?;
        let key = PrivateKeyDer::from_pem_slice(pem).map_err(|_| "it holds no private key")?;
        // Release 0.1.0 wrote the authority first. Only the member's certificate matches the key.
        Self::assemble(first.clone(), second.clone(), key.clone_key())
            .or_else(|_| Self::assemble(second, first, key))
    }

    fn assemble(
        member: CertificateDer<'static>,
        authority: CertificateDer<'static>,
        key: PrivateKeyDer<'static>,
    ) -> Result<Self, Box<dyn Error>> {
        let mut roots = RootCertStore::empty();
        roots.add(authority)?;
        let roots = Arc::new(roots);
        // Deprecated for its lack of post-quantum key exchange, but it builds in seconds anywhere.
        #[allow(deprecated)]
        let ring = Arc::new(rustls::crypto::ring::default_provider());
        let members = WebPkiClientVerifier::builder_with_provider(roots.clone(), ring.clone());
        let server = ServerConfig::builder_with_provider(ring.clone())
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_client_cert_verifier(members.build()?)
            .with_single_cert(vec![member.clone()], key.clone_key())?;
        let client = ClientConfig::builder_with_provider(ring)
            .with_protocol_versions(&[&rustls::version::TLS13])?
            .with_root_certificates(roots)
            .with_client_auth_cert(vec![member], key)?;
        Ok(Self { connector: Arc::new(client).into(), acceptor: Arc::new(server).into() })
    }

    /// Starts TLS as a member of the cluster, on a connection that this side opened.
    pub fn connect(&self, socket: TcpStream) -> Connect<TcpStream> {
        let name = ServerName::try_from(MEMBER).expect("the member name is a valid DNS name");
        self.connector.connect(name, socket)
    }

    /// Starts TLS on a connection that the other side opened, which must be a member too.
    pub fn accept<S: AsyncRead + AsyncWrite + Unpin>(&self, socket: S) -> Accept<S> {
        self.acceptor.accept(socket)
    }
}

/// PostgreSQL's rule for a private key: only its owner has access, except that root may let a
/// group read it.
fn is_private(owner: u32, mode: u32) -> bool {
    mode & if owner == 0 { 0o037 } else { 0o077 } == 0
}

/// Bits from the operating system's generator, fit for secrets and identities.
pub fn random() -> u128 {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the operating system has a random generator");
    u128::from_ne_bytes(bytes)
}

/// Accepts a DNS name or an IP address.
pub fn check_host(text: &str) -> Result<String, &'static str> {
    let host = ServerName::try_from(text).map(|_| text.into());
    host.map_err(|_| "write a host's name or IP address, without a port")
}

/// OpenSSL needs the member first, its authority key identifier, and the authority's key usage.
fn new_pem(hosts: &[String]) -> Result<String, rcgen::Error> {
    let mut params = CertificateParams::default();
    params.distinguished_name.push(DnType::CommonName, "Re Distinto cluster");
    params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    let authority = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
    let names = [MEMBER].into_iter().chain(LOOPBACK).map(String::from).chain(hosts.to_vec());
    let mut params = CertificateParams::new(Vec::from_iter(names))?;
    params.use_authority_key_identifier_extension = true;
    params.extended_key_usages =
        vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    params.distinguished_name.push(DnType::CommonName, "Re Distinto member");
    let key = KeyPair::generate()?;
    let member = params.signed_by(&key, &authority)?;
    Ok([member.pem(), authority.pem(), key.serialize_pem()].concat())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// That spares it the signatures, which are most of a handshake's time.
    #[tokio::test]
    async fn a_peer_that_connects_again_resumes_its_tls_session() {
        use rustls::HandshakeKind::{Full, Resumed};
        use tokio::io::{AsyncReadExt, AsyncWriteExt};

        let credentials = Credentials::parse(new_pem(&[]).unwrap().as_bytes()).unwrap();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let handshake = async || {
            let socket = TcpStream::connect(listener.local_addr().unwrap()).await.unwrap();
            let accepted = credentials.accept(listener.accept().await.unwrap().0);
            let (mut client, mut server) =
                tokio::try_join!(credentials.connect(socket), accepted).unwrap();
            // The ticket comes ahead of the first byte.
            server.write_u8(0).await.unwrap();
            client.read_u8().await.unwrap();
            client.get_ref().1.handshake_kind()
        };
        assert_eq!([handshake().await, handshake().await], [Some(Full), Some(Resumed)]);
    }

    #[test]
    fn a_file_that_is_there_but_forbidden_is_not_to_be_made_again() {
        let cause = io::ErrorKind::PermissionDenied.into();
        let said = CredentialsError::Read { path: "cluster.pem".into(), cause }.to_string();
        assert!(said.contains("mode 640") && !said.contains("keygen"), "{said}");
    }

    #[test]
    fn only_root_may_share_the_file_with_a_group() {
        let modes = [0o400, 0o600, 0o440, 0o640, 0o660, 0o650, 0o604, 0o602, 0o644];
        let allowed = |owner| Vec::from_iter(modes.into_iter().filter(|&m| is_private(owner, m)));
        assert_eq!(allowed(1000), [0o400, 0o600]);
        assert_eq!(allowed(0), [0o400, 0o600, 0o440, 0o640]);
    }
}
