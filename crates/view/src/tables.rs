//! The table that an exam asks for, and several algorithms side by side.

use crate::describe::{self, duration};
use crate::style::{BOLD, DIM, NAME_WIDTH, PLAIN, Style, abridged, colour_of, fit, truncate};
use crate::timeline::{Column, Lane, Schedule, State, Timeline};
use comfy_table::{CellAlignment, Table, presets};
use redistinto_protocol::event::Ending;
use redistinto_protocol::lang::{counted, pick, tr};
use redistinto_protocol::text::{figure, listed};
use redistinto_protocol::{Scale, Tick};
use unicode_width::UnicodeWidthStr;

/// A run's length, its preemptions and who was left waiting, in one line.
pub fn outcome(run: &Timeline) -> String {
    let mut text = duration(run.clock, run.scale);
    if run.idle > 0 {
        text += &tr!(" ({} idle)", " ({} de CPU ociosa)", run.scale.time(run.idle));
    }
    if run.preemptions > 0 {
        text += &format!(
            ", {}",
            counted(run.preemptions, ["preemption", "preemptions"], ["desalojo", "desalojos"])
        );
    }
    if let blocked @ [_, ..] = &run.blocked()[..] {
        text += &tr!("; left blocked: ESI {}", "; sin desbloquear: ESI {}", listed(blocked));
    }
    if let unadmitted @ [_, ..] = &run.unadmitted()[..] {
        text += &tr!("; never admitted: ESI {}", "; sin admitir: ESI {}", listed(unadmitted));
    }
    text
}

/// The figures of a run as a whole, in one line.
pub fn totals(run: &Timeline) -> String {
    let (used, rate) = (or_dash(utilization(run)), or_dash(throughput(run)));
    let switches = counted(
        run.switches,
        ["context switch", "context switches"],
        ["cambio de contexto", "cambios de contexto"],
    );
    match run.scale {
        Scale::Whole => tr!(
            "CPU utilisation {used}, throughput {rate} a tick, {switches}",
            "Uso de CPU {used}, productividad {rate} por unidad, {switches}"
        ),
        _ => tr!(
            "CPU utilisation {used}, throughput {rate} a unit, {switches}",
            "Uso de CPU {used}, productividad {rate} por unidad, {switches}"
        ),
    }
}

fn utilization(run: &Timeline) -> Option<String> {
    run.utilization().map(|share| format!("{}%", figure((share * 1000.0).round() / 10.0)))
}

/// For each unit, to three significant digits.
fn throughput(run: &Timeline) -> Option<String> {
    let rate = run.throughput()? * run.scale.ticks_per_unit() as f64;
    format!("{rate:.2e}").parse::<f64>().ok().map(|rounded| rounded.to_string())
}

/// What became of an ESI that did not finish.
pub fn unfinished(lane: &Lane, scale: Scale) -> Option<String> {
    match (lane.end.as_ref().map(|end| &end.ending), &lane.wait) {
        (Some(Ending::Finished), _) => None,
        (Some(ending), _) => Some(describe::ending(ending).into()),
        (None, Some(wait)) => Some(describe::wait(wait, scale)),
        (None, None) if lane.is_held() => Some(tr!("unadmitted", "sin admitir")),
        (None, None) => Some(tr!("unfinished", "inconcluso")),
    }
}

/// A column's cell in the row of means.
pub fn mean(column: Column, run: &Timeline) -> String {
    if column.has_mean() { or_dash(column.mean_cell(run)) } else { String::new() }
}

/// Where the screen is too narrow for all the columns, the last two get a table of their own.
pub fn exam(run: &Timeline, style: Style, full: bool) -> String {
    let columns = Column::of([run]);
    let whole = table_of(&columns, run, full);
    let width = |at: usize| whole.iter().filter_map(|row| row.get(at)).map(|it| it.width()).max();
    let tables = match (0..=columns.len()).filter_map(width).sum::<usize>() + 2 * columns.len() {
        needed if needed <= style.width => lay_out(whole, &notes(run, full), style),
        _ => {
            let (first, second) = columns.split_at(columns.len() - 2);
            let first = lay_out(table_of(first, run, full), &notes(run, full), style);
            format!("{first}\n{}", lay_out(table_of(second, run, full), &[], style))
        }
    };
    format!("{tables}\n{}\n", totals(run))
}

/// The exam's table as cells: the headings, a row for each ESI, and the means.
pub fn table_of(columns: &[Column], run: &Timeline, full: bool) -> Vec<Vec<String>> {
    let mut rows = vec![row("ESI", columns, |column| column.heading().into())];
    for esi in abridged(run.lanes.iter(), full) {
        rows.push(esi.map_or_else(left_out, |(esi, lane)| {
            row(&run.label(*esi), columns, |column| or_dash(column.cell(lane, run)))
        }));
    }
    rows.push(row(pick("mean", "promedio"), columns, |column| mean(*column, run)));
    rows
}

/// What goes after each row of the exam's table.
pub fn notes(run: &Timeline, full: bool) -> Vec<Option<String>> {
    let lanes = abridged(run.lanes.values(), full).into_iter();
    let lanes = lanes.map(|lane| unfinished(lane.ok()?, run.scale));
    let finished = run.finished().count();
    let partial = (1..run.lanes.len()).contains(&finished);
    let means =
        partial.then(|| tr!("of the {finished} that finished", "de los finalizados: {finished}"));
    [None].into_iter().chain(lanes).chain([means]).collect()
}

pub fn comparison(schedules: &[Schedule], style: Style, full: bool) -> String {
    let tables = comparison_tables(schedules, full).into_iter();
    tables.map(|rows| lay_out(rows, &[], style) + "\n").chain([verdict(schedules) + "\n"]).collect()
}

/// The cells of a table for each of three figures, and of one for the runs as a whole.
pub fn comparison_tables(schedules: &[Schedule], full: bool) -> Vec<Vec<Vec<String>>> {
    // Padded, so that the tables' columns line up.
    let heading =
        |title: &str| row(&fit(title, pick(11, 13)), schedules, |(name, _)| name.to_string());
    let (first, mut tables) = (schedules[0].1, Vec::new());
    for column in [Column::Turnaround, Column::Waiting, Column::Response] {
        let mut rows = vec![heading(column.heading())];
        for esi in abridged(first.lanes.keys(), full) {
            rows.push(esi.map_or_else(left_out, |esi| {
                row(&first.label(*esi), schedules, |(_, run)| {
                    let lane = run.lanes.get(esi).filter(|lane| lane.finished().is_some());
                    or_dash(lane.and_then(|lane| column.cell(lane, run)))
                })
            }));
        }
        rows.push(row(pick("mean", "promedio"), schedules, |(_, run)| mean(column, run)));
        tables.push(rows);
    }
    tables.push(vec![
        heading(pick("OVERALL", "EN TOTAL")),
        row(pick("utilisation", "uso de CPU"), schedules, |(_, run)| or_dash(utilization(run))),
        row(pick("throughput", "productividad"), schedules, |(_, run)| or_dash(throughput(run))),
        row(pick("switches", "cambios"), schedules, |(_, run)| run.switches.to_string()),
        row(pick("mean T/CPU", "T/CPU medio"), schedules, |(_, run)| mean(Column::Normalized, run)),
    ]);
    tables
}

/// Which algorithm did best, in one line.
pub fn verdict(schedules: &[Schedule]) -> String {
    let finished = |(_, run): &Schedule| -> Vec<bool> {
        run.lanes.values().map(|lane| lane.finished().is_some()).collect()
    };
    if schedules.iter().any(|schedule| finished(schedule) != finished(&schedules[0])) {
        return tr!(
            "Different ESIs finished (- did not), so the means are not comparable.",
            "No finalizaron los mismos ESI (- no finalizó), así que los promedios no son comparables."
        );
    }
    let waiting = |(_, run): &Schedule| run.finished().map(|end| end.figures.waiting).sum::<Tick>();
    let least = schedules.iter().map(waiting).min();
    let best: Vec<_> = schedules.iter().filter(|it| Some(waiting(it)) == least).collect();
    match best.len() == schedules.len() {
        true => tr!(
            "The mean waiting is the same under all of them.",
            "La espera promedio es la misma con todos."
        ),
        false => tr!(
            "Least mean waiting: {}.",
            "Menor espera promedio: {}.",
            listed(best.iter().map(|it| it.0))
        ),
    }
}

pub fn or_dash(cell: Option<String>) -> String {
    cell.unwrap_or_else(|| "-".into())
}

fn row<T>(name: &str, columns: &[T], cell: impl Fn(&T) -> String) -> Vec<String> {
    [truncate(name, NAME_WIDTH)].into_iter().chain(columns.iter().map(cell)).collect()
}

fn left_out(more: usize) -> Vec<String> {
    vec![tr!("… {more} more", "… {more} más")]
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
