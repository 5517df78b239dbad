//! Messages as bytes. This is the only module that knows bincode.

use crate::limits::{FRAME_BYTES, LISTING_BYTES};
use bincode::config::standard;
use serde::{Serialize, de::DeserializeOwned};

/// Raise this with any change to a message. A test fails until you do.
pub const VERSION: u16 = 2;

#[derive(Debug, thiserror::Error)]
pub enum DecodeError {
    #[error("bytes left over")]
    BytesLeftOver,
    #[error("{0}")]
    Invalid(String),
}

/// Appends the message's bytes to `out`, and returns how many they are.
pub fn encode(message: &impl Serialize, out: &mut Vec<u8>) -> usize {
    bincode::serde::encode_into_std_write(message, out, standard())
        .expect("every message can be written to memory")
}

/// Reads one message that fills `bytes` exactly.
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, DecodeError> {
    // A few bytes can declare a huge string, which bincode would allocate before reading it. Its
    // limit counts every integer at full width, hence the factor.
    let decoded = if bytes.len() < FRAME_BYTES {
        bincode::serde::decode_from_slice(bytes, standard().with_limit::<{ 8 * FRAME_BYTES }>())
    } else {
        bincode::serde::decode_from_slice(bytes, standard().with_limit::<{ 4 * LISTING_BYTES }>())
    };
    match decoded {
        Ok((message, used)) if used == bytes.len() => Ok(message),
        Ok(_) => Err(DecodeError::BytesLeftOver),
        Err(error) => Err(DecodeError::Invalid(error.to_string())),
    }
}
