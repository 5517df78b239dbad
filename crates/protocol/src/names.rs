//! Text that is checked once, where it enters: from a person or from the wire.

use crate::EsiId;
use crate::lang::{pick, tr};
use crate::limits::{KEY_BYTES, KEY_CHARS, VALUE_BYTES};
use crate::text::{excerpt, printable};
use compact_str::CompactString;
use serde::{Deserialize, Serialize};
use std::{borrow::Borrow, fmt, str::FromStr};

macro_rules! checked_text {
    ($name:ident, $inner:ty, $error:ty) => {
        impl $name {
            /// The text itself, unescaped.
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = $error;

            fn from_str(text: &str) -> Result<Self, $error> {
                Self::try_from(<$inner>::from(text))
            }
        }

        /// Safe for a terminal or a log.
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                printable(&self.0).fmt(f)
            }
        }
    };
}

/// 1 to 512 bytes of text, with no white space or control character. Keys order by their bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "CompactString")]
pub struct Key(CompactString);
checked_text!(Key, CompactString, KeyError);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum KeyError {
    #[error("{}", tr!("a key cannot be empty", "una clave no puede estar vacía"))]
    Empty,
    #[error("{}", tr!(
        "the key has {0} characters, and the limit is {KEY_CHARS}",
        "la clave tiene {0} caracteres, y el límite es {KEY_CHARS}",
        .0
    ))]
    TooLongForEsi(usize),
    #[error("{}", tr!(
        "the key has {0} bytes, and the limit is {KEY_BYTES}",
        "la clave tiene {0} bytes, y el límite es {KEY_BYTES}",
        .0
    ))]
    TooLong(usize),
    #[error("{}", tr!(
        "a key cannot hold white space or a control character, and this one has U+{:04X}",
        "una clave no puede tener espacios ni caracteres de control, y esta tiene U+{:04X}",
        *.0 as u32
    ))]
    BadCharacter(char),
}

impl TryFrom<CompactString> for Key {
    type Error = KeyError;

    fn try_from(text: CompactString) -> Result<Self, KeyError> {
        if let Some(bad) = text.chars().find(|c| c.is_whitespace() || c.is_control()) {
            return Err(KeyError::BadCharacter(bad));
        }
        match text.len() {
            0 => Err(KeyError::Empty),
            1..=KEY_BYTES => Ok(Self(text)),
            bytes => Err(KeyError::TooLong(bytes)),
        }
    }
}

impl Key {
    /// A key for an ESI, which keeps to the assignment's 40 characters.
    pub fn for_esi(text: &str) -> Result<Self, KeyError> {
        match (text.parse(), text.chars().count()) {
            (Ok(_) | Err(KeyError::TooLong(_)), chars) if chars > KEY_CHARS => {
                Err(KeyError::TooLongForEsi(chars))
            }
            (key, _) => key,
        }
    }
}

impl Borrow<str> for Key {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// UTF-8 text of at most 1 MiB.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Value(String);
checked_text!(Value, String, ValueTooLarge);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}", tr!(
        "the value is over the limit of 1 MiB ({VALUE_BYTES} bytes)",
        "el valor supera el límite de 1 MiB ({VALUE_BYTES} bytes)"
    ))]
pub struct ValueTooLarge;

impl TryFrom<String> for Value {
    type Error = ValueTooLarge;

    fn try_from(text: String) -> Result<Self, ValueTooLarge> {
        if text.len() <= VALUE_BYTES { Ok(Self(text)) } else { Err(ValueTooLarge) }
    }
}

impl Value {
    /// `None` unless the bytes are UTF-8 and within the limit.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Option<Self> {
        String::from_utf8(bytes.into()).ok()?.try_into().ok()
    }

    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_bytes()
    }

    pub fn into_string(self) -> String {
        self.0
    }

    pub fn digest(&self) -> Digest {
        Digest(xxhash_rust::xxh3::xxh3_128(self.as_bytes()))
    }
}

/// A value's hash. A `STORE` carries the hash of the `SET` that it is to confirm.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest(u128);

/// An instance's name. It is also the default name of its folder, hence the narrow alphabet.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "CompactString")]
pub struct InstanceName(CompactString);
checked_text!(InstanceName, CompactString, NameError);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", tr!(
        "an instance's name has 1 to 40 letters, digits, `-`, `_` or `.`, and starts with a letter or a digit",
        "el nombre de una instancia tiene de 1 a 40 letras, dígitos, `-`, `_` o `.`, y empieza con una letra o un dígito"
    ))]
pub struct NameError;

impl TryFrom<CompactString> for InstanceName {
    type Error = NameError;

    fn try_from(text: CompactString) -> Result<Self, NameError> {
        let plain = text.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c));
        let fits = text.starts_with(char::is_alphanumeric) && text.chars().count() <= KEY_CHARS;
        if plain && fits { Ok(Self(text)) } else { Err(NameError) }
    }
}

/// What a client or a script is called. Any text makes one: it is escaped and cut to 120 characters.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String")]
pub struct Label(String);

impl Label {
    pub fn new(text: &str) -> Self {
        // Cutting after escaping makes this idempotent, so a label crosses the wire unchanged.
        Self(excerpt(&printable(text).to_string(), 120).to_string())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<String> for Label {
    fn from(text: String) -> Self {
        Self::new(&text)
    }
}

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// Whoever holds or awaits a token.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Who {
    Esi(EsiId),
    Console,
    Client(Label),
}

impl fmt::Display for Who {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Esi(esi) => write!(f, "ESI {esi}"),
            Self::Console => f.write_str(pick("console", "consola")),
            Self::Client(label) => write!(f, "{} {label}", pick("client", "cliente")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_is_measured_in_bytes_and_an_esis_in_characters() {
        assert!("ñ".repeat(256).parse::<Key>().is_ok());
        assert_eq!("ñ".repeat(257).parse::<Key>(), Err(KeyError::TooLong(514)));
        assert!(Key::for_esi(&"🔑".repeat(40)).is_ok());
        for chars in [41, 513] {
            assert_eq!(Key::for_esi(&"a".repeat(chars)), Err(KeyError::TooLongForEsi(chars)));
        }
        assert_eq!("".parse::<Key>(), Err(KeyError::Empty));
        assert_eq!("a\u{a0}b".parse::<Key>(), Err(KeyError::BadCharacter('\u{a0}')));
    }

    #[test]
    fn an_instance_name_cannot_leave_its_folder() {
        for name in ["..", "a/b", "", ".hidden"] {
            assert_eq!(name.parse::<InstanceName>(), Err(NameError), "{name}");
        }
    }

    #[test]
    fn a_label_survives_being_checked_twice() {
        let label = Label::new(&"a\n".repeat(100));
        assert!(!label.as_str().contains('\n'));
        assert_eq!(Label::new(label.as_str()), label);
    }
}
