//! An instance in a snapshot: its entries now, and how it last made room.

use crate::describe;
use redistinto_protocol::Key;
use redistinto_protocol::console::{EntryTable, EntryView, InstanceView, Rearrangement};
use redistinto_protocol::event::Victim;
use redistinto_protocol::lang::{counted, tr};
use serde_json::{Value, json};

pub(super) fn instance(view: &InstanceView, table: Option<&EntryTable>) -> Value {
    let table = table.filter(|_| view.connected).map(|table| {
        let mut shown = json!(table);
        shown["rearrangements"] = table.rearrangements.iter().map(rearrangement).collect();
        shown
    });
    json!({"name": view.name, "connected": view.connected, "keys": view.keys, "table": table})
}

/// A title, and the memory at each stage with a caption.
fn rearrangement(it: &Rearrangement) -> Value {
    let keys: Vec<&Key> = it.victims.iter().map(|victim| &victim.key).collect();
    let stage = |caption: String, values: &[EntryView], victims: &[&Key], pointer: Option<u64>| json!({"caption": caption, "values": values, "victims": victims, "pointer": pointer});
    let mut stages = Vec::new();
    if let Some(first) = it.victims.first() {
        let before: Vec<_> = it.victims.iter().map(place).chain(it.with_holes.clone()).collect();
        let reasons: Vec<_> = it.victims.iter().map(reason).collect();
        stages.push(stage(reasons.join("\n"), &before, &keys, Some(first.pointer)));
    }
    let holes = match (it.compacted, &it.key) {
        (true, Some(_)) => tr!("The holes: {}.", "Los huecos: {}.", describe::compaction()),
        _ => tr!("The holes.", "Los huecos."),
    };
    stages.push(stage(holes, &it.with_holes, &[], None));
    let outcome = match (it.compacted, &it.key) {
        (true, Some(key)) => tr!(
            "The values slide down, and {key} goes after them.",
            "Los valores se corren, y {key} va a continuación."
        ),
        (false, Some(key)) => {
            tr!("{key} takes the first hole that fits.", "{key} ocupa el primer hueco en que cabe.")
        }
        (_, None) => tr!("The values slide down.", "Los valores se corren."),
    };
    stages.push(stage(outcome, &it.after, &[], None));
    json!({"title": title(it), "from": it.shown.start, "to": it.shown.end, "stages": stages})
}

fn title(Rearrangement { key, evictions, compacted, .. }: &Rearrangement) -> String {
    let Some(key) = key else {
        return tr!(
            "A compaction, along with another instance",
            "Una compactación, junto con otra instancia"
        );
    };
    let evicted = counted(*evictions, ["eviction", "evictions"], ["reemplazo", "reemplazos"]);
    let what = match (evictions, compacted) {
        (0, _) => tr!("a compaction", "una compactación"),
        (_, true) => tr!("{evicted} and a compaction", "{evicted} y una compactación"),
        (_, false) => evicted,
    };
    tr!("Room for {key}: {what}", "Lugar para {key}: {what}")
}

fn place(Victim { key, first, count, bytes, .. }: &Victim) -> EntryView {
    EntryView { key: key.clone(), first: *first, count: *count, bytes: *bytes }
}

fn reason(victim: &Victim) -> String {
    format!("✕ {}. {}.", victim.key, describe::eviction(victim).join(" "))
}
