//! The coordinator's commentary on a terminal: a verb, the key, and the details.

use redistinto_protocol::activity::{Activity, Placement};
use redistinto_protocol::lang::{pick, tr};
use redistinto_protocol::text::{excerpt, listed, printable};
use redistinto_protocol::{EsiId, FailureKind};

pub fn activity(activity: &Activity) -> String {
    let request = pick("request", "pedido");
    match activity {
        Activity::Request(key, who, None) => {
            line(request, tr!("{key}  from {who}", "{key}  de {who}"))
        }
        Activity::Request(key, who, Some(place)) => line(
            request,
            tr!(
                "{key}  from {who}, number {place} in the queue",
                "{key}  de {who}, que queda número {place} en la cola"
            ),
        ),
        Activity::Grant(key, who) => {
            line(pick("grant", "concede"), tr!("{key}  to {who}", "{key}  a {who}"))
        }
        Activity::Release(key, who) => {
            line(pick("release", "libera"), tr!("{key}  by {who}", "{key}  de {who}"))
        }
        Activity::Placed(key, instance, why) => {
            let why = placement(why);
            line(
                pick("place", "ubica"),
                tr!("{key}  on {instance} ({why})", "{key}  en {instance} ({why})"),
            )
        }
        Activity::Set { key, value, durable, by, on } => {
            let verb = if *durable { pick("write", "escribe") } else { "SET" };
            let value = excerpt(value.as_str(), 40);
            line(verb, tr!("{key}  by {by}, on {on}: {value}", "{key}  de {by}, en {on}: {value}"))
        }
        Activity::Store { key, by, on: Some(on) } => {
            line("STORE", tr!("{key}  by {by}, on {on}", "{key}  de {by}, en {on}"))
        }
        Activity::Store { key, by, on: None } => line(
            "STORE",
            tr!("{key}  by {by}, with no value to save", "{key}  de {by}, sin valor que guardar"),
        ),
        Activity::Delete { key, by, on } => {
            line(pick("delete", "borra"), tr!("{key}  by {by}, on {on}", "{key}  de {by}, en {on}"))
        }
        Activity::WriteFailed(key, kind) => {
            line(pick("fail", "falla"), format!("{key}  {}", kind.name()))
        }
        Activity::Compact(instance) => line(
            pick("compact", "compacta"),
            tr!(
                "every instance, because {instance} had to",
                "todas las instancias, porque {instance} lo necesitó"
            ),
        ),
    }
}

pub fn abort(esi: EsiId, number: u64, statement: &str, error: FailureKind) -> String {
    let error = error.name();
    line(
        pick("abort", "aborta"),
        tr!(
            "ESI {esi} at line {number}, {statement}: {error}",
            "ESI {esi} en la línea {number}, {statement}: {error}"
        ),
    )
}

fn line(verb: &str, details: String) -> String {
    format!("{verb:<8} {details}")
}

fn placement(why: &Placement) -> String {
    match why {
        Placement::Turn(all) if all.len() == 1 => {
            tr!("EL: the only instance", "EL: es la única instancia")
        }
        Placement::Turn(all) => {
            tr!("EL: its turn among {}", "EL: es su turno entre {}", listed(all))
        }
        Placement::MostFree { free, tied } => {
            let free = listed(free.iter().map(|(name, free)| format!("{name} {free}")));
            match tied {
                false => {
                    tr!("LSU: most free entries; {free}", "LSU: tiene más entradas libres; {free}")
                }
                true => tr!(
                    "LSU: tied for most free entries, and its turn; {free}",
                    "LSU: empata en entradas libres y es su turno; {free}"
                ),
            }
        }
        Placement::Letter(letter, letters) => {
            let (first, last) = (letters.start(), letters.end());
            tr!(
                "KE: `{letter}` is among its letters, {first} to {last}",
                "KE: la `{letter}` está entre sus letras, {first}-{last}"
            )
        }
        Placement::NoLetter(initial) => tr!(
            "KE: `{}` is no letter from a to z, so EL decides, and it is its turn",
            "KE: `{}` no es una letra del rango a-z, así que decide EL, y es su turno",
            printable(&initial.to_string())
        ),
    }
}
