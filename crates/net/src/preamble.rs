//! The preamble: the first eight bytes that each side sends, in a form that no version changes.
//! They are `RDST`, the protocol version, the service, and whether the server has room.

use crate::error::{LinkError, Service};
use redistinto_protocol::wire::VERSION;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

/// Sends our preamble and checks the peer's.
pub(crate) async fn exchange(
    stream: &mut Box<dyn Stream>,
    service: Service,
    full: bool,
) -> Result<(), LinkError> {
    let [high, low] = VERSION.to_be_bytes();
    stream.write_all(&[b'R', b'D', b'S', b'T', high, low, service as u8, full.into()]).await?;
    stream.flush().await?;
    let mut theirs = [0; 8];
    // A TLS alert has only seven bytes, so look at the first two before waiting for the rest.
    stream.read_exact(&mut theirs[..2]).await?;
    match theirs[..2] {
        [0x15 | 0x16, 0x03] => return Err(LinkError::WantsTls),
        [b'R', b'D'] => stream.read_exact(&mut theirs[2..]).await?,
        _ => return Err(LinkError::OtherProtocol(service)),
    };
    let [_, _, b'S', b'T', high, low, their_service, their_full] = theirs else {
        return Err(LinkError::OtherProtocol(service));
    };
    match u16::from_be_bytes([high, low]) {
        VERSION if their_service != service as u8 => Err(LinkError::OtherProtocol(service)),
        VERSION if full || their_full != 0 => Err(LinkError::Full),
        VERSION => Ok(()),
        theirs => Err(LinkError::Version { ours: VERSION, theirs }),
    }
}
