//! An instance's commentary on a terminal: each request, and a drawing of the entries.

use crate::style::{fit, truncate_start};
use redistinto_protocol::Replacement;
use redistinto_protocol::activity::{Entries, Served};
use redistinto_protocol::event::Victim;
use redistinto_protocol::lang::{counted, pick, tr};
use redistinto_protocol::messages::instance::{Request, Written};
use redistinto_protocol::text::{count, excerpt};

/// Entries in a row, and the columns of each. A row fits a terminal of 80 columns.
const ROW: u64 = 8;
const CELL: usize = 9;

/// The request, then the memory before it if other values had to make room, and the memory after it.
pub fn served(Served { request, written, before, after, without_file }: &Served) -> String {
    let action = match request {
        Request::Set { key, value, durable } => {
            let verb = if *durable { pick("write", "escribe") } else { "SET  " };
            format!("{verb} {key} {}", excerpt(value.as_str(), 40))
        }
        Request::Update { key, value: Some(value), .. } => {
            format!("{} {key} {}", pick("update", "actualiza"), excerpt(value.as_str(), 40))
        }
        Request::Store { key, .. } | Request::Update { key, .. } => format!("STORE {key}"),
        Request::Delete(key) => tr!("delete {key}", "borra {key}"),
        _ => tr!("compacted, along with another instance", "compactó, junto con otra instancia"),
    };
    let mut lines = vec![match written {
        None => action,
        Some(Written { result: Ok(()), free, .. }) => {
            let free = counted(
                *free,
                ["entry free", "entries free"],
                ["entrada libre", "entradas libres"],
            );
            format!("{action}  ({free})")
        }
        Some(Written { result: Err(failure), .. }) => {
            tr!("{action}  failed: {failure}", "{action}  falló: {failure}")
        }
    }];
    let victims = written.as_ref().map_or(&[][..], |written| &written.victims);
    lines.extend(before.iter().map(|before| entries(before, victims)));
    for victim @ Victim { key, first, kept, .. } in victims {
        lines.push(match kept {
            true => tr!(
                "  ✕ evicted {key} from entry {first} to disk",
                "  ✕ reemplazó {key}, de la entrada {first}, que pasa al disco"
            ),
            false => tr!(
                "  ✕ evicted {key} from entry {first} and dropped it",
                "  ✕ reemplazó {key}, de la entrada {first}, que se pierde"
            ),
        });
        lines.extend(eviction(victim).iter().map(|reason| format!("    {reason}")));
        if without_file.contains(key) {
            lines.push(tr!(
                "    this value has no file yet; a STORE or the next dump writes it",
                "    este valor aún no tiene archivo; lo escribirá un STORE o el próximo dump"
            ));
        }
    }
    if written.as_ref().is_some_and(|written| written.compacted) {
        lines.push(tr!("  compacted: {}", "  compactó: {}", compaction()));
    } else if written.is_none() && after.is_some() {
        lines.push(tr!("  becomes", "  pasa a ser"));
    }
    lines.extend(after.iter().map(|after| entries(after, &[])));
    lines.join("\n")
}

pub fn dumped() -> &'static str {
    pick("dumped", "dump: cada valor está en su archivo")
}

/// Rows of cells under their numbers. `▼` is the pointer, `·` a free entry and `✕` a victim.
pub fn entries(Entries { shown, total, pointer, values }: &Entries, victims: &[Victim]) -> String {
    let mut lines = Vec::new();
    for start in shown.clone().step_by(ROW as usize) {
        let end = shown.end.min(start + ROW);
        let number =
            |entry| fit(&format!("{}{entry}", if entry == *pointer { '▼' } else { ' ' }), CELL);
        lines.push(format!("  {}", (start..end).map(number).collect::<String>().trim_end()));
        let (mut row, mut entry) = (String::from("  "), start);
        while entry < end {
            let value = values.iter().find(|it| (it.first..it.first + it.count).contains(&entry));
            let cells = value.map_or(1, |it| end.min(it.first + it.count) - entry);
            let width = cells as usize * CELL - 1;
            let text = value.map_or("·".into(), |value| {
                let mark = match victims.iter().any(|victim| victim.key == value.key) {
                    true => "✕",
                    // The rest of a value that began in an earlier row.
                    false if value.first < entry => "↳",
                    false => "",
                };
                let room = width - mark.chars().count();
                format!("{mark}{}", truncate_start(&value.key.to_string(), room))
            });
            row += &format!("│{}", fit(&text, width));
            entry += cells;
        }
        lines.push(row + "│");
    }
    if shown.end - shown.start < *total {
        lines.push(tr!(
            "  of {total} entries; the pointer is at {pointer}",
            "  de {total} entradas; el puntero está en la {pointer}"
        ));
    }
    lines.join("\n")
}

/// Why an instance compacts.
pub fn compaction() -> &'static str {
    pick(
        "enough entries were free, but not next to each other",
        "había suficientes entradas libres, pero no contiguas",
    )
}

/// Why this value was the victim.
pub fn eviction(victim: &Victim) -> Vec<String> {
    let Victim { first, pointer, replacement, .. } = victim;
    let why = match replacement {
        Replacement::Circ => tr!(
            "at entry {first}, the next from the pointer at {pointer}",
            "en la entrada {first}, la siguiente desde el puntero en {pointer}"
        ),
        Replacement::Lru => {
            let uses = counted(
                victim.unused_for,
                ["SET or STORE", "SETs and STOREs"],
                ["SET o STORE", "SET o STORE"],
            );
            tr!(
                "the least recently used, with {uses} since",
                "el usado hace más tiempo, con {uses} desde entonces"
            )
        }
        Replacement::Bsu => {
            let bytes = count(victim.bytes, "byte", "bytes");
            tr!(
                "the biggest, with {bytes} (entry {first}, pointer at {pointer})",
                "el más grande, con {bytes} (entrada {first}, puntero en {pointer})"
            )
        }
    };
    let among = match victim.count {
        1 => pick("among the values of one entry", "entre los valores atómicos"),
        _ => pick(
            "among longer values, as none of one entry is left",
            "entre los valores más largos, pues no queda ninguno atómico",
        ),
    };
    vec![format!("{replacement}, {among}:"), why]
}

#[cfg(test)]
mod tests {
    use super::*;
    use redistinto_protocol::console::EntryView;

    #[test]
    fn a_value_is_drawn_across_its_entries_and_rows() {
        let value = |key: &str, first, count| EntryView {
            key: key.parse().unwrap(),
            first,
            count,
            bytes: 1,
        };
        let values = vec![value("deportes:messi", 0, 1), value("料理", 2, 2), value("long", 7, 2)];
        let drawn = entries(&Entries { shown: 0..10, total: 10, pointer: 2, values }, &[]);
        let want = [
            "   0        1       ▼2        3        4        5        6        7",
            "  │…s:messi│·       │料理             │·       │·       │·       │long    │",
            "   8        9",
            "  │↳long   │·       │",
        ];
        assert_eq!(drawn, want.join("\n"));
    }
}
