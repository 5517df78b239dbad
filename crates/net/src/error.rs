//! Why a connection ended, or never began.

use crate::frame::FrameError;
use redistinto_protocol::limits::CONNECTIONS;
use std::{io, time::Duration};

/// Which server a connection is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Service {
    Coordinator = 1,
    Planner = 2,
}

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("it closed the connection")]
    Closed,
    #[error("it was silent for {0:?}")]
    Silent(Duration),
    #[error("it is a standby, and no active one answered")]
    Standby,
    #[error("it does not read what it is sent")]
    NotReading,
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error("it does not speak the protocol of a Re Distinto {0}; check the address and port")]
    OtherProtocol(Service),
    #[error(
        "it speaks protocol version {theirs} and this program speaks {ours}. Upgrade {}, to run one release everywhere",
        if .theirs < .ours { "that one" } else { "this program" }
    )]
    Version { ours: u16, theirs: u16 },
    #[error(
        "the server is at its limit of connections ({CONNECTIONS}, or what its descriptor limit allows)"
    )]
    Full,
    #[error(
        "it uses credentials and this side has none; pass the cluster's file with `--credentials`"
    )]
    WantsTls,
    #[error(
        "it does not use credentials and this side does; give both the same `--credentials` file"
    )]
    NoTls,
    #[error("its credentials are not ours ({0}); give both sides the same `--credentials` file")]
    WrongCredentials(String),
    #[error(transparent)]
    Io(io::Error),
}

impl From<io::Error> for LinkError {
    fn from(error: io::Error) -> Self {
        use io::ErrorKind::{BrokenPipe, ConnectionReset, UnexpectedEof};
        use tokio_rustls::rustls::Error as Tls;
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(Tls::InvalidMessage(_)) => Self::NoTls,
            Some(tls) => Self::WrongCredentials(tls.to_string()),
            None if matches!(error.kind(), BrokenPipe | ConnectionReset | UnexpectedEof) => {
                Self::Closed
            }
            None => Self::Io(error),
        }
    }
}
