//! Why a connection ended, or never began.

use crate::frame::FrameError;
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::limits::CONNECTIONS;
use std::{fmt, io, time::Duration};

/// Which server a connection is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    Coordinator = 1,
    Planner = 2,
}

impl fmt::Display for Service {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Coordinator => pick("coordinator", "coordinador"),
            Self::Planner => pick("planner", "planificador"),
        })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("{}", tr!("it closed the connection", "cerró la conexión"))]
    Closed,
    #[error("{}", tr!("it was silent for {0:?}", "no respondió durante {0:?}", .0))]
    Silent(Duration),
    #[error("{}", tr!(
        "it is a standby, and no active one answered",
        "es un servidor de reserva, y no respondió ninguno activo"
    ))]
    Standby,
    #[error("{}", tr!("it does not read what it is sent", "no lee lo que se le envía"))]
    NotReading,
    #[error(transparent)]
    Frame(#[from] FrameError),
    #[error("{}", tr!(
        "it does not speak the protocol of a Re Distinto {0}; check the address and port",
        "no habla el protocolo de un {0} de Re Distinto; revise la dirección y el puerto",
        .0
    ))]
    OtherProtocol(Service),
    #[error("{}", tr!(
        "it speaks protocol version {theirs} and this program speaks {ours}. Upgrade {}, to run one release everywhere",
        "habla la versión {theirs} del protocolo, y este programa la {ours}. Actualice {}, para usar la misma versión en todos",
        if .theirs < .ours { pick("that one", "aquel") } else { pick("this program", "este programa") }
    ))]
    Version { ours: u16, theirs: u16 },
    #[error("{}", tr!(
        "the server is at its limit of connections ({CONNECTIONS}, or what its descriptor limit allows)",
        "el servidor llegó a su límite de conexiones ({CONNECTIONS}, o las que permita su límite de descriptores)"
    ))]
    Full,
    #[error("{}", tr!(
        "it uses credentials and this side has none; pass the cluster's file with `--credentials`",
        "usa credenciales y este lado no tiene; indique el archivo del clúster con `--credentials`"
    ))]
    WantsTls,
    #[error("{}", tr!(
        "it does not use credentials and this side does; give both the same `--credentials` file",
        "no usa credenciales y este lado sí; use el mismo archivo de `--credentials` en ambos"
    ))]
    NoTls,
    #[error("{}", tr!(
        "its credentials are not ours ({0}); give both sides the same `--credentials` file",
        "sus credenciales no son las nuestras ({0}); use el mismo archivo de `--credentials` en ambos",
        .0
    ))]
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
