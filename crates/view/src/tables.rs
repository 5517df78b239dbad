//! The table that an exam asks for, and the four algorithms side by side.

use crate::describe;
use crate::style::{BOLD, DIM, NAME_WIDTH, PLAIN, Style, abridged, colour_of, truncate};
use crate::timeline::{Lane, Schedule, State, Timeline};
use comfy_table::{CellAlignment, Table, presets};
use redistinto_protocol::Tick;
use redistinto_protocol::event::Ending;
use redistinto_protocol::text::{count, listed};
use unicode_width::UnicodeWidthStr;

pub const HEADINGS: [&str; 4] = ["ARRIVAL", "FINISH", "TURNAROUND", "WAITING"];

/// An ESI's figures under [`HEADINGS`].
pub fn figures(lane: &Lane, now: Tick) -> [String; 4] {
    let end = lane.end.as_ref();
    let waiting = end.map_or_else(|| lane.ticks(State::Ready, now), |end| end.waiting);
    [lane.arrival, end.map(|end| end.tick), end.map(|end| end.turnaround), Some(waiting)]
        .map(or_dash)
}

/// The mean turnaround and the mean waiting.
pub fn means(run: &Timeline) -> [String; 2] {
    run.means().map_or(["-".into(), "-".into()], |means| means.map(|mean| format!("{mean:.2}")))
}

/// A run's length, its preemptions and who was left blocked, in one line.
pub fn outcome(run: &Timeline) -> String {
    let mut text = count(run.clock, "tick", "ticks");
    if run.idle > 0 {
        text += &format!(" ({} idle)", run.idle);
    }
    if run.preemptions > 0 {
        text += &format!(", {}", count(run.preemptions, "preemption", "preemptions"));
    }
    match run.blocked()[..] {
        [] => text,
        ref blocked => format!("{text}; left blocked: ESI {}", listed(blocked)),
    }
}

/// What became of an ESI that did not finish.
pub fn unfinished(lane: &Lane) -> Option<String> {
    match (lane.end.as_ref().map(|end| &end.ending), &lane.wait) {
        (Some(Ending::Finished), _) => None,
        (Some(ending), _) => Some(ending.name().into()),
        (None, Some(wait)) => Some(describe::wait(wait)),
        (None, None) => Some("unfinished".into()),
    }
}

pub fn exam(run: &Timeline, style: Style, full: bool) -> String {
    let heading = ["ESI"].into_iter().chain(HEADINGS).chain(["RUNNING", "BLOCKED"]);
    let (mut rows, mut notes) = (vec![heading.map(String::from).collect()], vec![None]);
    for row in abridged(run.lanes.iter(), full) {
        notes.push(row.ok().and_then(|(_, lane)| unfinished(lane)));
        rows.push(row.map_or_else(left_out, |(esi, lane)| {
            let ticks = |state| lane.ticks(state, run.clock);
            let blocked = ticks(State::Blocked) + ticks(State::Io) + ticks(State::QueuedForIo);
            let spent = [ticks(State::Running), blocked].map(|ticks| ticks.to_string());
            let label = truncate(&run.label(*esi), NAME_WIDTH);
            [&[label][..], &figures(lane, run.clock), &spent].concat()
        }));
    }
    rows.push(["mean", "", ""].map(String::from).into_iter().chain(means(run)).collect());
    let finished = run.finished().count();
    let partial = (1..run.lanes.len()).contains(&finished);
    notes.push(partial.then(|| format!("of the {finished} that finished")));
    lay_out(rows, &notes, style)
}

pub fn comparison(schedules: &[Schedule], style: Style, full: bool) -> String {
    let row = |name: &str, cell: &dyn Fn(&Schedule) -> String| -> Vec<String> {
        [truncate(name, NAME_WIDTH)].into_iter().chain(schedules.iter().map(cell)).collect()
    };
    let (first, mut text) = (schedules[0].1, String::new());
    for (at, measure) in HEADINGS[2..].iter().enumerate() {
        // Padded, so that the two tables' columns line up.
        let measure = format!("{measure:<0$}", HEADINGS[2].len());
        let mut rows = vec![row(&measure, &|(algorithm, _)| algorithm.to_string())];
        for esi in abridged(first.lanes.keys(), full) {
            rows.push(esi.map_or_else(left_out, |esi| {
                row(&first.label(*esi), &|(_, run)| {
                    let end = run.lanes.get(esi).and_then(Lane::finished);
                    or_dash(end.map(|end| [end.turnaround, end.waiting][at]))
                })
            }));
        }
        rows.push(row("mean", &|(_, run)| means(run)[at].clone()));
        text += &(lay_out(rows, &[], style) + "\n");
    }
    text + &verdict(schedules) + "\n"
}

fn verdict(schedules: &[Schedule]) -> String {
    let finished = |(_, run): &Schedule| -> Vec<bool> {
        run.lanes.values().map(|lane| lane.finished().is_some()).collect()
    };
    if schedules.iter().any(|schedule| finished(schedule) != finished(&schedules[0])) {
        return "Different ESIs finished (- did not), so the means are not comparable.".into();
    }
    let waiting = |(_, run): &Schedule| run.finished().map(|end| end.waiting).sum::<Tick>();
    let least = schedules.iter().map(waiting).min();
    let best: Vec<_> = schedules.iter().filter(|it| Some(waiting(it)) == least).collect();
    match best.len() == schedules.len() {
        true => "The mean waiting is the same under all four.".into(),
        false => format!("Least mean waiting: {}.", listed(best.iter().map(|it| it.0))),
    }
}

fn or_dash(ticks: Option<Tick>) -> String {
    ticks.map_or("-".into(), |ticks| ticks.to_string())
}

fn left_out(more: usize) -> Vec<String> {
    vec![format!("… {more} more")]
}

/// Names on the left, figures on the right, and each row's note after it.
fn lay_out(rows: Vec<Vec<String>>, notes: &[Option<String>], style: Style) -> String {
    let (last, mut table) = (rows.len() - 1, Table::new());
    table.load_preset(presets::NOTHING).add_rows(rows);
    for (at, column) in table.column_iter_mut().enumerate() {
        column.set_padding((if at == 0 { 0 } else { 2 }, 0));
        column.set_cell_alignment(if at == 0 { CellAlignment::Left } else { CellAlignment::Right });
    }
    let line = |(at, line): (usize, String)| {
        let (colour, note_colour) = match at == 0 || at == last {
            true => (BOLD, DIM),
            false => (PLAIN, colour_of(State::Blocked)),
        };
        let line = line.trim_end();
        let note = notes.get(at).and_then(Option::as_ref).map_or_else(String::new, |note| {
            let beside = !style.wraps || line.width() + 2 + note.width() <= style.width;
            format!("{}  {}", if beside { "" } else { "\n" }, style.paint(note_colour, note))
        });
        format!("{}{note}\n", style.paint(colour, line))
    };
    table.lines().enumerate().map(line).collect()
}
