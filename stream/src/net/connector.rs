//! The client's side of the handshake.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use quinn::{Connection, ConnectionError, Endpoint};
use tokio::time::timeout;

use super::quic::{IDLE_TIMEOUT, REFUSED, TOKEN_MISMATCH, network_error, round_trip, transport_config};
use super::token::{SERVER_NAME, Token};
use crate::limits::MAX_REPLY_BYTES;
use crate::protocol::{self, Hello, VERSION, Welcome};
use crate::{Error, Identity};

/// Connects to one server, as often as it is asked to.
pub struct Connector {
    pub endpoint: Endpoint,
    address: SocketAddr,
    pub hello: Vec<u8>,
}

impl Connector {
    pub fn new(address: SocketAddr, token: &Token, identity: Identity) -> Result<Self, Error> {
        let local = match address.ip() {
            ip if ip.is_loopback() => ip,
            ip if ip.is_ipv4() => Ipv4Addr::UNSPECIFIED.into(),
            _ => Ipv6Addr::UNSPECIFIED.into(),
        };
        let mut endpoint = Endpoint::client((local, 0).into()).map_err(network_error)?;
        let mut config = token.client_config();
        config.transport_config(transport_config(0, MAX_REPLY_BYTES).into());
        endpoint.set_default_client_config(config);
        Ok(Self {
            endpoint,
            address,
            hello: protocol::encode(&Hello { version: VERSION, proof: token.proof(), identity }),
        })
    }

    /// Gives the connection and the server's exposure.
    pub async fn connect(&self) -> Result<(Connection, f32), Error> {
        let address = self.address;
        let explain = |error| match error {
            ConnectionError::ApplicationClosed(close) => match String::from_utf8_lossy(&close.reason).into_owned() {
                reason if close.error_code == REFUSED => Error::Refused(reason),
                reason => Error::Network(format!("the server at {address} is busy: {reason}")),
            },
            ConnectionError::TransportError(_) => Error::Refused(TOKEN_MISMATCH.into()),
            _ => {
                Error::Network(format!("no server answers at {address}; check the address, and that UDP gets through"))
            }
        };
        let connection = self.endpoint.connect(address, SERVER_NAME).map_err(network_error)?.await.map_err(explain)?;
        let reply = timeout(2 * IDLE_TIMEOUT, round_trip(&connection, &self.hello)).await.map_err(network_error)?;
        let Welcome { exposure } =
            protocol::decode(&reply.map_err(|error| connection.close_reason().map_or(error, explain))?)?;
        exposure.is_finite().then_some((connection, exposure)).ok_or(Error::Malformed)
    }
}
