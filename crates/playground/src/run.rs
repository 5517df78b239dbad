//! A scenario played to its end, or until it is cut off for its size.

use crate::editor::Scenario;
use redistinto_core::cluster::{Cluster, Output};
use redistinto_exercise::scenario::{ESIS, Host, Inline};
use redistinto_protocol::console::Command;
use redistinto_protocol::event::Event;
use redistinto_protocol::lang::tr;
use redistinto_view::report;
use std::ops::ControlFlow;

pub type Entry = report::Entry<<Inline as Host>::Script>;

/// The most steps, events and replies in a run. Each tick of CPU is one event.
pub const ENTRIES: usize = 50_000;

pub struct Run {
    /// Paused, with nothing left to deliver.
    pub cluster: Cluster,
    /// Says why the run was cut off, if it was.
    pub cut: Option<String>,
}

/// Gives `take` each entry of the transcript.
pub fn play(scenario: &Scenario, mut take: impl FnMut(&Entry)) -> Run {
    let (mut cluster, mut entries, mut esis, mut is_cut) = (scenario.cluster(), 0, 0, false);
    // A scenario's own scripts are always at hand, so it has no error to end with.
    let _ = scenario.play_on(&mut cluster, &mut |entry| {
        entries += 1;
        esis += usize::from(matches!(entry, Entry::Event(Event::Admitted { .. })));
        take(&entry);
        is_cut = entries > ENTRIES || esis > ESIS;
        if is_cut { ControlFlow::Break(Ok(())) } else { ControlFlow::Continue(()) }
    });
    if is_cut {
        // The tick that has begun must end.
        cluster.command(Command::Pause);
        for output in cluster.run() {
            if let Output::Event(event) = output {
                take(&Entry::Event(event));
            }
        }
    }
    let cut = is_cut.then(|| {
        tr!(
            "This run was cut off. The playground takes {ENTRIES} ticks and events, and {ESIS} ESIs; `redistinto run` has no such limit.",
            "Esta ejecución se interrumpió. Aquí caben {ENTRIES} ticks y eventos, y {ESIS} ESI; `redistinto run` no tiene ese límite."
        )
    });
    Run { cluster, cut }
}
