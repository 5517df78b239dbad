//! Marking where each message ends in a stream of bytes.
//!
//! A frame is a 4-byte big-endian length and then that many bytes: a flag, and a message or a
//! part of one. Only a long listing needs several frames. An empty frame is a heartbeat.

use bytes::BytesMut;
use redistinto_protocol::limits::FRAME_BYTES;
use redistinto_protocol::wire;
use serde::{Serialize, de::DeserializeOwned};
use tokio_util::codec::{Decoder as _, LengthDelimitedCodec};

/// The longest hello: it bounds the memory that a peer can use before it is accepted.
pub const HELLO_BYTES: usize = 4096;

pub(crate) const HEARTBEAT: [u8; 4] = [0; 4];
const LAST: u8 = 0;
const MORE: u8 = 1;

#[derive(Debug, thiserror::Error)]
pub enum FrameError {
    #[error("it sent a message over the limit of {0} bytes")]
    TooLong(usize),
    #[error("it sent bytes that are no message ({0})")]
    Garbled(String),
}

/// Appends `message` to `out`, framed.
pub fn encode(message: &impl Serialize, out: &mut Vec<u8>) {
    let header = |body: usize, flag: u8| {
        let [a, b, c, d] = (body as u32 + 1).to_be_bytes();
        [a, b, c, d, flag]
    };
    let start = out.len();
    let body = start + 5;
    out.resize(body, 0);
    let length = wire::encode(message, out);
    if length < FRAME_BYTES {
        return out[start..body].copy_from_slice(&header(length, LAST));
    }
    let whole = out.split_off(body);
    out.truncate(start);
    let mut parts = whole.chunks(FRAME_BYTES - 1).peekable();
    while let Some(part) = parts.next() {
        out.extend(header(part.len(), if parts.peek().is_some() { MORE } else { LAST }));
        out.extend_from_slice(part);
    }
}

/// Takes messages off the front of a buffer, refusing any over its limit before making room for it.
pub struct Decoder {
    frames: LengthDelimitedCodec,
    parts: Vec<u8>,
    limit: usize,
}

impl Decoder {
    pub fn new(limit: usize) -> Self {
        let mut decoder = Self { frames: LengthDelimitedCodec::new(), parts: Vec::new(), limit };
        decoder.set_limit(limit);
        decoder
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
        self.frames.set_max_frame_length(limit.min(FRAME_BYTES));
    }

    /// The next message, or `None` until more bytes come.
    pub fn decode<T: DeserializeOwned>(
        &mut self,
        bytes: &mut BytesMut,
    ) -> Result<Option<T>, FrameError> {
        let frame_limit = self.frames.max_frame_length();
        while !bytes.is_empty()
            && let Some(frame) =
                self.frames.decode(bytes).map_err(|_| FrameError::TooLong(frame_limit))?
        {
            let Some((&flag, body)) = frame.split_first() else { continue };
            if self.parts.len() + body.len() > self.limit {
                return Err(FrameError::TooLong(self.limit));
            }
            match flag {
                LAST if self.parts.is_empty() => return parse(body).map(Some),
                LAST => {
                    self.parts.extend_from_slice(body);
                    return parse(&std::mem::take(&mut self.parts)).map(Some);
                }
                MORE => self.parts.extend_from_slice(body),
                _ => return Err(FrameError::Garbled(format!("flag {flag}"))),
            }
        }
        Ok(None)
    }
}

fn parse<T: DeserializeOwned>(body: &[u8]) -> Result<T, FrameError> {
    wire::decode(body).map_err(|error| FrameError::Garbled(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use redistinto_protocol::Key;
    use redistinto_protocol::limits::LISTING_BYTES;

    fn framed(message: &impl Serialize) -> BytesMut {
        let mut out = HEARTBEAT.to_vec();
        encode(message, &mut out);
        out[..].into()
    }

    #[test]
    fn a_message_arrives_byte_by_byte() {
        let (mut decoder, mut bytes, mut got) = (Decoder::new(99), BytesMut::new(), Vec::new());
        for byte in framed(&"hola") {
            bytes.extend([byte]);
            got.extend(decoder.decode::<String>(&mut bytes).unwrap());
        }
        assert_eq!(got, ["hola"]);
    }

    #[test]
    fn a_long_listing_spans_frames_only_where_allowed() {
        let listing = "x".repeat(3 * FRAME_BYTES);
        let got = Decoder::new(LISTING_BYTES).decode::<String>(&mut framed(&listing));
        assert!(got.unwrap() == Some(listing.clone()));
        let got = Decoder::new(FRAME_BYTES).decode::<String>(&mut framed(&listing));
        assert!(matches!(got, Err(FrameError::TooLong(FRAME_BYTES))));
    }

    #[test]
    fn a_declared_length_is_refused_before_it_is_allocated() {
        let got = Decoder::new(FRAME_BYTES).decode::<String>(&mut [0xff; 4][..].into());
        assert!(matches!(got, Err(FrameError::TooLong(_))));
        let got = Decoder::new(FRAME_BYTES).decode::<String>(&mut framed(&(u64::MAX / 2)));
        assert!(matches!(got, Err(FrameError::Garbled(_))));
    }

    #[test]
    fn a_key_from_the_wire_is_checked() {
        let got = Decoder::new(99).decode::<Key>(&mut framed(&"two words"));
        assert!(matches!(got, Err(FrameError::Garbled(_))));
    }
}
