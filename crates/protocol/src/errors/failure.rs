//! The ways in which a statement, a read or a write can fail.

use super::cause::Cause;
use crate::lang::pick;
use crate::text::printable;
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum FailureKind {
    Syntax,
    KeyTooLong,
    ValueTooLarge,
    UnknownKey,
    KeyNotLocked,
    KeyEvicted,
    KeyUnreachable,
    NoInstance,
    NoSpace,
    ValueLost,
    StorageFailed,
    OutcomeUnknown,
    TooManyTokens,
}

impl FailureKind {
    /// The name that events and messages use.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// What the user can do about it.
    pub fn remedy(self) -> &'static str {
        match self {
            Self::Syntax => pick(
                "Write `GET key`, `SET key value` or `STORE key`",
                "Escriba `GET clave`, `SET clave valor` o `STORE clave`",
            ),
            Self::KeyTooLong => pick("Use a shorter key", "Use una clave más corta"),
            Self::ValueTooLarge => {
                pick("Split the value over several keys", "Reparta el valor entre varias claves")
            }
            Self::UnknownKey => pick(
                "Check its spelling, and GET it first",
                "Revise cómo está escrita, y haga antes un GET",
            ),
            Self::KeyNotLocked => pick(
                "GET it first; a STORE gives the token back",
                "Haga antes un GET; un STORE libera la clave",
            ),
            Self::KeyEvicted => pick(
                "GET it again, or run the coordinator with `--evicted keep`",
                "Repita el GET, o inicie el coordinador con `--evicted keep`",
            ),
            Self::KeyUnreachable => pick(
                "Start that instance; if it is gone for good, give up its keys with `redistinto forget NAME`",
                "Inicie esa instancia; si no va a volver, renuncie a sus claves con `redistinto forget NOMBRE`",
            ),
            Self::NoInstance => pick("Start one with `instance`", "Inicie una con `instance`"),
            Self::NoSpace => pick(
                "Raise the coordinator's `entries` or `entry_size`; if keys of an earlier run fill it, restart the instance with `--fresh`",
                "Aumente `entries` o `entry_size` en el coordinador; si la ocupan claves de una prueba anterior, reinicie la instancia con `--fresh`",
            ),
            Self::ValueLost => pick("Run the update again", "Repita la actualización"),
            Self::StorageFailed => pick(
                "Make room on that disk, or make it writable",
                "Libere espacio en ese disco, o permita escribir en él",
            ),
            Self::OutcomeUnknown => pick(
                "Either value may stand, whole: read the key before you retry",
                "Puede haber quedado cualquiera de los dos valores, entero: lea la clave antes de reintentar",
            ),
            Self::TooManyTokens => {
                pick("Give some tokens back first", "Libere antes algunas claves")
            }
        }
    }

    pub fn because(self, cause: impl Into<Cause>) -> Failure {
        Failure { kind: self, cause: cause.into() }
    }
}

/// Shown as its kind, its cause and the remedy.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{}: {}. {}.", kind.name(), printable(&cause.to_string()), kind.remedy())]
pub struct Failure {
    pub kind: FailureKind,
    pub cause: Cause,
}
