//! Why a statement, a read or a write failed.

use crate::lang::tr;
use crate::limits::{CLAIMS, LINE_BYTES};
use crate::text::listed;
use crate::{InstanceName, Key, KeyError, Op, ValueTooLarge, Who};
use serde::{Deserialize, Serialize};
use std::fmt;

/// A `String` in here is a short piece of the script, or an operating system's message.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    BareCarriageReturn,
    NotUtf8,
    Nul,
    Invisible(char),
    LineTooLong,
    UnknownWord(String),
    Misspelled(String, Op),
    NoKey(Op),
    NoValue,
    TextAfterKey(Op, String),
    BadKey(#[from] KeyError),
    BadValue(#[from] ValueTooLarge),

    HeldByOther(Key, Who),
    NotHeld(Key),
    Unused(Key),
    TokenLimit,

    Dropped(Key),
    SetLost(Key),
    Changed(Key),
    NoneConnected(Key),
    NoneJoined(Key),
    HomeAway(Key, InstanceName),
    NoneJoinedForAll,
    NotAllUp(Vec<InstanceName>),
    Awaited(Key, Vec<InstanceName>),
    LargerThanMemory { needed: u64, entry_size: u64, entries: u64 },
    TooFewVictims { needed: u64, entry_size: u64 },

    InstanceLost(InstanceName),
    CoordinatorLost(String),
    CoordinatorRestarted,
    CoordinatorDiskRefused(String),
    InstanceDiskRefused(String),
    InstanceDiskFailed(String),
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::BareCarriageReturn => tr!(
                "the line holds a bare carriage return; save the script with LF or CRLF line ends",
                "la línea tiene un retorno de carro suelto; guarde el script con finales de línea LF o CRLF"
            ),
            Self::NotUtf8 => tr!(
                "the line is not UTF-8 text; save the script as UTF-8",
                "la línea no es texto UTF-8; guarde el script como UTF-8"
            ),
            Self::Nul => tr!(
                "the line holds a NUL; save the script as UTF-8",
                "la línea tiene un NUL; guarde el script como UTF-8"
            ),
            Self::Invisible(character) => tr!(
                "the line holds the invisible character U+{:04X}; type it again",
                "la línea tiene el carácter invisible U+{:04X}; escríbala de nuevo",
                *character as u32
            ),
            Self::LineTooLong => tr!(
                "the line is over the limit of {LINE_BYTES} bytes",
                "la línea supera el límite de {LINE_BYTES} bytes"
            ),
            Self::UnknownWord(word) => tr!(
                "`{word}` is no statement",
                "`{word}` no es una sentencia"
            ),
            Self::Misspelled(word, op) => tr!(
                "`{word}` is no statement (did you mean `{op}`?)",
                "`{word}` no es una sentencia (¿quiso decir `{op}`?)"
            ),
            Self::NoKey(op) => tr!("{op} needs a key", "{op} necesita una clave"),
            Self::NoValue => tr!(
                "SET needs a value after its key",
                "SET necesita un valor después de la clave"
            ),
            Self::TextAfterKey(op, text) => tr!(
                "only a `# comment` may follow the key of a {op}, not `{text}`",
                "a la clave de un {op} solo puede seguirle un `# comentario`, no `{text}`"
            ),
            Self::BadKey(error) => error.to_string(),
            Self::BadValue(error) => error.to_string(),
            Self::HeldByOther(key, holder) => tr!(
                "the token of {key} is with {holder}",
                "la clave {key} está tomada por {holder}"
            ),
            Self::NotHeld(key) => tr!(
                "this ESI does not hold {key}",
                "este ESI no tiene tomada la clave {key}"
            ),
            Self::Unused(key) => tr!(
                "{key} has no value and no holder",
                "{key} no tiene valor ni dueño"
            ),
            Self::TokenLimit => tr!(
                "it holds or awaits {CLAIMS} tokens, which is the limit",
                "tiene o espera {CLAIMS} claves, que es el límite"
            ),
            Self::Dropped(key) => tr!(
                "the value of {key} was dropped to make room",
                "el valor de {key} se descartó para hacer lugar"
            ),
            Self::SetLost(key) => tr!(
                "the instance restarted and no longer has the last SET of {key}",
                "la instancia se reinició y ya no tiene el último SET de {key}"
            ),
            Self::Changed(key) => tr!(
                "{key} does not have the value that the update read",
                "{key} no tiene el valor que leyó la actualización"
            ),
            Self::NoneConnected(key) => tr!(
                "{key} needs an instance and none is connected",
                "{key} necesita una instancia y no hay ninguna conectada"
            ),
            Self::NoneJoined(key) => tr!(
                "no instance has joined to say whether {key} has a value",
                "no se ha conectado ninguna instancia que diga si {key} tiene valor"
            ),
            Self::HomeAway(key, instance) => tr!(
                "{key} is on {instance}, which is not connected",
                "{key} está en {instance}, que no está conectada"
            ),
            Self::Awaited(key, instances) => tr!(
                "{key} may be on {}, not connected yet",
                "{key} puede estar en {}, aún sin conectar",
                listed(instances)
            ),
            Self::NoneJoinedForAll => tr!(
                "this needs every instance, and none has joined",
                "esto necesita todas las instancias, y no se ha conectado ninguna"
            ),
            Self::NotAllUp(missing) => tr!(
                "this needs every instance, and is missing {}",
                "esto necesita todas las instancias, y falta {}",
                listed(missing)
            ),
            Self::LargerThanMemory { needed, entry_size, entries } => tr!(
                "the value needs {needed} entries of {entry_size} bytes, and the instance has {entries}",
                "el valor necesita {needed} entradas de {entry_size} bytes, y la instancia tiene {entries}"
            ),
            Self::TooFewVictims { needed, entry_size } => tr!(
                "the value needs {needed} entries of {entry_size} bytes, and evicting every atomic value would not free that many",
                "el valor necesita {needed} entradas de {entry_size} bytes, y reemplazar todos los valores atómicos no liberaría tantas"
            ),
            Self::InstanceLost(instance) => tr!(
                "{instance} was lost, or its disk hung, during the write",
                "{instance} se desconectó, o su disco se colgó, durante la escritura"
            ),
            Self::CoordinatorLost(message) => message.to_string(),
            Self::CoordinatorRestarted => tr!(
                "the coordinator restarted before it answered",
                "el coordinador se reinició antes de responder"
            ),
            Self::CoordinatorDiskRefused(error) => tr!(
                "the coordinator's disk refused ({error})",
                "el disco del coordinador rechazó la operación ({error})"
            ),
            Self::InstanceDiskRefused(error) => tr!(
                "the instance's disk refused ({error})",
                "el disco de la instancia rechazó la operación ({error})"
            ),
            Self::InstanceDiskFailed(error) => tr!(
                "the instance's disk failed during the write ({error})",
                "el disco de la instancia falló durante la escritura ({error})"
            ),
        })
    }
}
