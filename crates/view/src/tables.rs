//! The table that an exam asks for, and the four algorithms side by side.

use super::Report;
use super::style::{Ink, NAME_WIDTH, Style, abridged, cut};
use super::timeline::{Lane, Means, State, Timeline};
use comfy_table::{CellAlignment, Table, presets};
use redistinto_planner::console::words;
use redistinto_protocol::Tick;
use redistinto_protocol::event::Ending;
use redistinto_protocol::text::listed;
use unicode_width::UnicodeWidthStr;

pub const HEADINGS: [&str; 4] = ["ARRIVAL", "FINISH", "TURNAROUND", "WAITING"];

/// An ESI's figures under [`HEADINGS`].
pub fn figures(lane: &Lane) -> [String; 4] {
    let end = lane.end.as_ref();
    let waiting = end.map_or_else(|| lane.ticks(State::Ready), |end| end.waiting);
    [lane.arrival, end.map(|end| end.tick), end.map(|end| end.turnaround), Some(waiting)]
        .map(dashed)
}

/// The mean turnaround and the mean waiting.
pub fn means(run: &Timeline) -> [String; 2] {
    let shown = |means: Means| [means.turnaround, means.waiting].map(|mean| format!("{mean:.2}"));
    run.means().map_or(["-".into(), "-".into()], shown)
}

/// What became of an ESI that did not finish.
pub fn fate(lane: &Lane) -> Option<String> {
    match (lane.end.as_ref().map(|end| &end.ending), &lane.wait) {
        (Some(Ending::Finished), _) => None,
        (Some(ending), _) => Some(ending.name().into()),
        (None, Some(wait)) => Some(words::wait(wait)),
        (None, None) => Some("unfinished".into()),
    }
}

pub fn exam(Report { timeline: run, format, style, .. }: &Report) -> String {
    let heading = ["ESI"].into_iter().chain(HEADINGS).chain(["RUNNING", "BLOCKED"]);
    let (mut rows, mut notes) = (vec![heading.map(String::from).collect()], vec![None]);
    for row in abridged(run.lanes.iter(), format.full) {
        notes.push(row.ok().and_then(|(_, lane)| fate(lane)));
        rows.push(row.map_or_else(left_out, |(esi, lane)| {
            let blocked = [State::Blocked, State::Io, State::AwaitsDevice].map(|it| lane.ticks(it));
            let spent = [lane.ticks(State::Running), blocked.iter().sum()].map(|it| it.to_string());
            [cut(&run.who(*esi), NAME_WIDTH)]
                .into_iter()
                .chain(figures(lane))
                .chain(spent)
                .collect()
        }));
    }
    rows.push(["mean", "", ""].map(String::from).into_iter().chain(means(run)).collect());
    let finished = run.finished().count();
    let partial = (1..run.lanes.len()).contains(&finished);
    notes.push(partial.then(|| format!("of the {finished} that finished")));
    lay_out(rows, &notes, *style)
}

pub fn comparison(reports: &[Report]) -> String {
    let Report { timeline: first, format, style, .. } = &reports[0];
    let row = |name: &str, cell: &dyn Fn(&Report) -> String| -> Vec<String> {
        [cut(name, NAME_WIDTH)].into_iter().chain(reports.iter().map(cell)).collect()
    };
    let mut text = String::new();
    for (at, measure) in HEADINGS[2..].iter().enumerate() {
        let mut rows = vec![row(measure, &|report| report.policy.algorithm.to_string())];
        for esi in abridged(first.lanes.keys(), format.full) {
            rows.push(esi.map_or_else(left_out, |esi| {
                row(&first.who(*esi), &|report| {
                    let end = report.timeline.lanes.get(esi).and_then(Lane::finished);
                    dashed(end.map(|end| [end.turnaround, end.waiting][at]))
                })
            }));
        }
        rows.push(row("mean", &|report| means(&report.timeline)[at].clone()));
        // The two tables' columns line up.
        rows[0][0] = format!("{measure:<0$}", HEADINGS[2].len());
        text += &(lay_out(rows, &[], *style) + "\n");
    }
    text + &verdict(reports) + "\n"
}

fn verdict(reports: &[Report]) -> String {
    let finished = |report: &Report| -> Vec<bool> {
        report.timeline.lanes.values().map(|lane| lane.finished().is_some()).collect()
    };
    if reports.iter().any(|report| finished(report) != finished(&reports[0])) {
        return "Different ESIs finished (- did not), so the means are not comparable.".into();
    }
    let waiting = |report: &Report| report.timeline.finished().map(|end| end.waiting).sum::<Tick>();
    let least = reports.iter().map(waiting).min();
    let best: Vec<_> = reports.iter().filter(|report| Some(waiting(report)) == least).collect();
    match best.len() == reports.len() {
        true => "The mean waiting is the same under all four.".into(),
        false => {
            format!("Least mean waiting: {}.", listed(best.iter().map(|it| it.policy.algorithm)))
        }
    }
}

fn dashed(ticks: Option<Tick>) -> String {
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
        let (ink, note_ink) = match at == 0 || at == last {
            true => (Ink::Strong, Ink::Faint),
            false => (Ink::Plain, Ink::Of(State::Blocked)),
        };
        let line = line.trim_end();
        let note = notes.get(at).and_then(Option::as_ref).map_or_else(String::new, |note| {
            let beside = style.fits(line.width() + 2 + note.width());
            format!("{}  {}", if beside { "" } else { "\n" }, style.paint(note_ink, note))
        });
        format!("{}{note}\n", style.paint(ink, line))
    };
    table.lines().enumerate().map(line).collect()
}
