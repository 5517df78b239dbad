//! Why a server turned down a hello or a command.

use super::failure::Failure;
use crate::lang::{counted, tr};
use crate::limits::{TICKS, TTL};
use crate::text::listed;
use crate::{EsiId, Fence, InstanceName, Key, Label, Moment, Term, Who, WorkError};
use serde::{Deserialize, Serialize};
use std::fmt;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Refused {
    SecondPlanner,
    Standby,
    ResumedSince,
    NameTaken(InstanceName),
    OtherCluster(InstanceName),
    /// With the number of its keys, if that is known.
    OtherFolder(InstanceName, Option<usize>),
    InstanceDeposed(InstanceName, Term),
    CoordinatorDeposed(Term),

    UnknownConnection,
    BadWork(#[from] WorkError),
    JobNameTaken(Label, EsiId),
    ArrivalPast {
        arrival: Moment,
        now: Moment,
    },

    NotJoined,
    CoordinatorLost,
    StepTooLong,
    /// A `step` or `settle` was ended early by the command with this name.
    Interrupted(String, Moment),
    NoSuchEsi(EsiId),
    NothingToKill(EsiId),
    CannotBlock(NotRunnable),

    TokenFree(Key),
    TokenChanged(Key),
    InGrace(Key),
    Recovering,
    OtherFence {
        key: Key,
        wanted: Fence,
        holder: Who,
        present: Option<Fence>,
    },
    DelegatedRelease(Key),
    NotDetached(Key),
    TtlOutOfRange,

    NoInstances,
    NoSuchInstance(InstanceName, Vec<InstanceName>),
    InstanceDown(InstanceName),
    InstanceConnected(InstanceName),

    Restoring,
    NotEmpty(usize),
    TokensHeld,
    RestoredAlready,
    OtherRestore,
    RestoreNotBegun,
    RestoreIncomplete {
        found: u64,
        wanted: u64,
    },

    Failed(#[from] Failure),
    /// A message that the console or the launcher made itself. No server sends it.
    Locally(String),
}

impl fmt::Display for Refused {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::SecondPlanner => tr!(
                "it already has a planner, and there can be only one. Stop the other first",
                "ya tiene un planificador, y solo puede haber uno. Detenga primero el otro"
            ),
            Self::Standby => tr!("it is a standby", "es un servidor de reserva"),
            Self::ResumedSince => tr!(
                "this session has been resumed on a newer connection",
                "esta sesión se reanudó en una conexión más nueva"
            ),
            Self::NameTaken(name) => tr!(
                "an instance called {name} is already connected. Choose another `--name`",
                "ya hay una instancia conectada que se llama {name}. Elija otro `--name`"
            ),
            Self::OtherCluster(name) => tr!(
                "the folder of {name} belongs to another cluster. Check this `--mount` and the coordinator's \
                 `--data-dir`, which depend on the working directory. Or, to give up this instance's keys, \
                 start it with `--fresh`",
                "la carpeta de {name} es de otro clúster. Revise este `--mount` y el `--data-dir` del \
                 coordinador, que dependen del directorio de trabajo. O, para renunciar a las claves de \
                 esta instancia, iníciela con `--fresh`"
            ),
            Self::OtherFolder(name, keys) => {
                let keys = keys.map(|keys| counted(keys, ["key", "keys"], ["clave", "claves"]));
                let has = match keys {
                    Some(keys) => tr!("has {keys}", "tiene {keys}"),
                    None => tr!("may have keys", "puede tener claves"),
                };
                tr!(
                    "it knows {name} with another folder, which {has}. Start it with that `--mount` (or \
                     from the same directory as before), or with `--fresh` to give those keys up",
                    "conoce a {name} con otra carpeta, que {has}. Iníciela con ese `--mount` (o desde el \
                     mismo directorio que antes), o con `--fresh` para renunciar a esas claves"
                )
            }
            Self::InstanceDeposed(name, term) => tr!(
                "{name} has been replaced by the instance that was elected for term {term}",
                "{name} fue sustituida por la instancia elegida para el mandato {term}"
            ),
            Self::CoordinatorDeposed(term) => tr!(
                "this instance has joined a coordinator of the later term {term}. If the coordinator's keys in \
                 etcd were deleted or restored, restart the instance",
                "esta instancia se unió a un coordinador del mandato {term}, que es posterior. Si se borraron \
                 o restauraron las claves del coordinador en etcd, reinicie la instancia"
            ),
            Self::UnknownConnection => tr!(
                "the planner's coordinator does not know this ESI; give both the same `--coordinator`",
                "el coordinador del planificador no conoce a este ESI; use el mismo `--coordinator` en ambos"
            ),
            Self::BadWork(error) => error.to_string(),
            Self::JobNameTaken(name, esi) => tr!(
                "the name {name} is in use by ESI {esi}; give each job its own",
                "el ESI {esi} ya usa el nombre {name}; cada trabajo necesita el suyo"
            ),
            Self::ArrivalPast { arrival, now } => tr!(
                "{arrival} is past: the clock is at {}",
                "el {arrival} ya pasó: el reloj marca {}",
                now.scale.time(now.tick)
            ),
            Self::NotJoined => tr!(
                "the planner is waiting for the coordinator",
                "el planificador está esperando al coordinador"
            ),
            Self::CoordinatorLost => tr!(
                "the coordinator was lost",
                "se perdió la conexión con el coordinador"
            ),
            Self::StepTooLong => tr!(
                "a step has at most {TICKS} ticks",
                "un paso tiene como máximo {TICKS} ticks"
            ),
            Self::Interrupted(command, now) => tr!(
                "`{command}` cut it short at {now}",
                "`{command}` lo interrumpió en el {now}"
            ),
            Self::NoSuchEsi(esi) => tr!("there is no ESI {esi}", "no existe el ESI {esi}"),
            Self::NothingToKill(esi) => tr!(
                "ESI {esi} has ended and left no token",
                "el ESI {esi} ya terminó y no dejó claves tomadas"
            ),
            Self::CannotBlock(why) => tr!(
                "{why}; only a ready or running ESI can be blocked",
                "{why}; solo se puede bloquear un ESI listo o en ejecución"
            ),
            Self::TokenFree(key) => tr!(
                "{key} is not blocked: its token is free",
                "{key} no está bloqueada: nadie la tiene tomada"
            ),
            Self::TokenChanged(key) => tr!(
                "{key} has changed hands since it was shown, so nothing was done",
                "{key} cambió de manos desde que se mostró, así que no se hizo nada"
            ),
            Self::InGrace(key) => tr!(
                "a client may still hold {key} from before the coordinator restarted; try again when `redistinto locks` shows no one awaited",
                "un cliente aún puede tener {key} desde antes del reinicio del coordinador; reintente cuando `redistinto locks` no espere a nadie"
            ),
            Self::OtherFence { key, wanted, holder, present } => {
                let fence = match present {
                    Some(fence) => tr!("fence {fence}", "con el número {fence}"),
                    None => tr!("no fencing number", "sin número"),
                };
                tr!(
                    "{key} is not held under fence {wanted}: {holder} has it, with {fence}",
                    "{key} no está tomada con el número de fencing {wanted}: la tiene {holder}, {fence}"
                )
            }
            Self::DelegatedRelease(key) => tr!(
                "a delegated grant cannot release the lock on {key}",
                "una concesión delegada no puede liberar {key}"
            ),
            Self::NotDetached(key) => tr!(
                "the grant of {key} belongs to a connection, which renews and releases it by itself",
                "la concesión de {key} es de una conexión, que la renueva y la libera por sí misma"
            ),
            Self::TtlOutOfRange => {
                let [least, most] = [TTL.start(), TTL.end()].map(|ttl| ttl.as_secs());
                tr!("a ttl is from {least} to {most} seconds", "un ttl va de {least} a {most} segundos")
            }
            Self::NoInstances => tr!(
                "no instance has joined",
                "no se ha conectado ninguna instancia"
            ),
            Self::NoSuchInstance(name, all) => tr!(
                "no instance is called {name}; there are: {}",
                "ninguna instancia se llama {name}; existen: {}",
                listed(all)
            ),
            Self::InstanceDown(name) => tr!("{name} is down", "{name} está desconectada"),
            Self::InstanceConnected(name) => tr!(
                "{name} is connected. Stop it first",
                "{name} está conectada. Deténgala primero"
            ),
            Self::Recovering => tr!(
                "the coordinator has restarted, and grants nothing until its earlier sessions are back or over",
                "el coordinador se reinició, y no concede nada hasta que sus sesiones anteriores vuelvan o venzan"
            ),
            Self::Restoring => tr!(
                "the cluster serves nothing until its restore has finished. If that was interrupted, run \
                 `redistinto restore` again",
                "el clúster no atiende hasta que termine su restauración. Si se interrumpió, ejecute de \
                 nuevo `redistinto restore`"
            ),
            Self::NotEmpty(keys) => tr!(
                "a restore needs an empty cluster, and this one has {}",
                "una restauración necesita un clúster vacío, y este tiene {}",
                counted(*keys, ["key", "keys"], ["clave", "claves"])
            ),
            Self::TokensHeld => tr!(
                "a restore needs a cluster in which no token is held; see `redistinto locks`",
                "una restauración necesita un clúster sin claves tomadas; vea `redistinto locks`"
            ),
            Self::RestoredAlready => tr!(
                "this backup has been restored here already, and the cluster is in service",
                "este respaldo ya se restauró aquí, y el clúster está en servicio"
            ),
            Self::OtherRestore => tr!(
                "the cluster is half restored from another backup. Finish that one, or start an empty cluster",
                "el clúster está a medio restaurar de otro respaldo. Termine ese, o inicie un clúster vacío"
            ),
            Self::RestoreNotBegun => tr!(
                "the cluster has been cleared since this restore began; run it again",
                "el clúster se vació después de que empezó esta restauración; ejecútela de nuevo"
            ),
            Self::RestoreIncomplete { found, wanted } => tr!(
                "the cluster has {found} of the backup's {wanted} keys: an instance lost its folder, or \
                 `--evicted drop` dropped some. Mend that, and run the restore again",
                "el clúster tiene {found} de las {wanted} claves del respaldo: una instancia perdió su \
                 carpeta, o `--evicted drop` descartó algunas. Corríjalo, y repita la restauración"
            ),
            Self::Failed(failure) => failure.to_string(),
            Self::Locally(message) => message.to_string(),
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum NotRunnable {
    Unknown(EsiId),
    Expected(EsiId, Moment),
    Held(EsiId),
    Blocked(EsiId),
    Ended(EsiId),
}

impl fmt::Display for NotRunnable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&match self {
            Self::Unknown(esi) => tr!("there is no ESI {esi}", "no existe el ESI {esi}"),
            Self::Expected(esi, at) => {
                tr!("ESI {esi} arrives at {at}", "el ESI {esi} llega en el {at}")
            }
            Self::Held(esi) => {
                tr!("ESI {esi} waits for admission", "el ESI {esi} espera su admisión")
            }
            Self::Blocked(esi) => {
                tr!("ESI {esi} is blocked already", "el ESI {esi} ya está bloqueado")
            }
            Self::Ended(esi) => tr!("ESI {esi} has ended", "el ESI {esi} ya terminó"),
        })
    }
}
