//! One shared secret, by which each side knows the other.

use std::net::SocketAddr;
use std::sync::Arc;

use quinn::rustls::RootCertStore;
use quinn::rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rcgen::{CertificateParams, KeyPair};
use ring::hmac;

use crate::Error;
use crate::limits::MIN_TOKEN_LENGTH;

/// The name in the server's certificate.
pub const SERVER_NAME: &str = "belvedere";
/// What comes before an Ed25519 seed in PKCS #8 (RFC 8410, section 7).
const PKCS8_PREFIX: [u8; 16] = [0x30, 0x2e, 2, 1, 0, 0x30, 5, 6, 3, 0x2b, 0x65, 0x70, 4, 0x22, 4, 0x20];

/// A secret that the server and its clients share. The default is none, which only loopback accepts.
///
/// The server's TLS key is derived from it, so a client trusts that one certificate, and only then shows a proof of its
/// own. Whoever holds the token can therefore also pose as the server.
#[derive(Clone, Default)]
pub struct Token(String);

impl std::fmt::Debug for Token {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Token").finish_non_exhaustive()
    }
}

impl Token {
    /// Anyone who can reach the server can test guesses offline, so a token must be long and random.
    pub const MIN_LENGTH: usize = MIN_TOKEN_LENGTH;

    /// White space round `text` is not part of it.
    pub fn new(text: &str) -> Result<Self, Error> {
        if text.trim().chars().count() < Self::MIN_LENGTH {
            Err(Error::WeakToken)
        } else {
            Ok(Self(text.trim().into()))
        }
    }

    pub(super) fn check(&self, address: SocketAddr) -> Result<(), Error> {
        if self.0.is_empty() && !address.ip().to_canonical().is_loopback() {
            Err(Error::NeedsToken(address))
        } else {
            Ok(())
        }
    }

    fn key(&self) -> hmac::Key {
        hmac::Key::new(hmac::HMAC_SHA256, self.0.as_bytes())
    }

    pub(super) fn proof(&self) -> [u8; 32] {
        hmac::sign(&self.key(), b"client").as_ref().try_into().expect("SHA-256 gives 32 bytes")
    }

    /// In constant time.
    pub(super) fn accepts(&self, proof: &[u8]) -> bool {
        hmac::verify(&self.key(), b"client", proof).is_ok()
    }

    fn credentials(&self) -> (CertificateDer<'static>, PrivatePkcs8KeyDer<'static>) {
        let key = PrivatePkcs8KeyDer::from([&PKCS8_PREFIX, hmac::sign(&self.key(), b"server").as_ref()].concat());
        let signed =
            KeyPair::try_from(&key).and_then(|pair| CertificateParams::new([SERVER_NAME.into()])?.self_signed(&pair));
        (signed.expect("any 32 bytes are an Ed25519 seed").der().clone(), key)
    }

    pub(super) fn server_config(&self) -> quinn::ServerConfig {
        let (certificate, key) = self.credentials();
        quinn::ServerConfig::with_single_cert(vec![certificate], key.into()).expect("the key is the certificate's")
    }

    pub(super) fn client_config(&self) -> quinn::ClientConfig {
        let mut roots = RootCertStore::empty();
        roots.add(self.credentials().0).expect("the certificate is well formed");
        quinn::ClientConfig::with_root_certificates(Arc::new(roots)).expect("there is a root")
    }
}
