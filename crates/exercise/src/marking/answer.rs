//! Reads a timeline in the forms in which people write one.

use super::tokens::{Name, Token, Vocabulary};
use super::words::{ANSWER_BYTES, Unmarkable};
use crate::schedule::{Row, Slot, Turn};
use redistinto_protocol::text::excerpt;
use redistinto_protocol::{Scale, Time};

pub struct Answer {
    /// At most one for each CPU.
    pub rows: Vec<Row<Name>>,
    /// Whether it gives a name for each unit, and no times.
    pub by_units: bool,
}

/// The turns, or the index of the first token that does not fit the form.
type Reading = Result<Vec<Turn<Name>>, usize>;

impl Answer {
    pub fn read(
        text: &str,
        names: &[String],
        cpus: usize,
        scale: Scale,
    ) -> Result<Self, Unmarkable> {
        if text.len() > ANSWER_BYTES {
            return Err(Unmarkable::TooLong);
        }
        // A shell leaves a `\n` in quotes as it was typed.
        let text = text.replace("\\n", "\n");
        let has_point =
            text.as_bytes().windows(2).any(|it| it[0] == b'.' && it[1].is_ascii_digit());
        // In `[0,8)` the comma is no decimal one.
        let has_intervals = text.contains('[') && text.contains(')');
        let vocabulary =
            Vocabulary::new(names, scale != Scale::Whole && !has_point && !has_intervals);
        let (mut answer, mut is_empty) = (Self { rows: Vec::new(), by_units: true }, true);
        for line in lines(&text, names, cpus)? {
            let tokens = vocabulary.tokens(&line)?;
            is_empty &= tokens.is_empty();
            let by_units = units(&tokens).ok().filter(|_| !has_range(&tokens));
            answer.by_units &= by_units.is_some();
            answer.rows.push(row(by_units.map_or_else(|| timed(&tokens), Ok)?)?);
        }
        if is_empty { Err(Unmarkable::Empty) } else { Ok(answer) }
    }
}

/// Each CPU's text. A line that follows `CPU 1:` belongs to that CPU until the next such label.
fn lines(text: &str, names: &[String], cpus: usize) -> Result<Vec<String>, Unmarkable> {
    let is_content = |line: &&str| !line.is_empty() && !line.starts_with('#') && !is_rule(line);
    let mut lines: Vec<_> = text.split(['\n', '\r']).map(str::trim).filter(is_content).collect();
    if let [line] = lines[..]
        && cpus > 1
        && !names.iter().any(|name| name.contains([';', '/']))
    {
        lines = line.split([';', '/']).map(str::trim).filter(is_content).collect();
    }
    let names_a_job = names.iter().any(|name| name.to_lowercase().starts_with("cpu"));
    let labelled = |line| label(line).filter(|(_, rest)| !names_a_job || rest.starts_with(':'));
    let numbers = || lines.iter().filter_map(|line| Some(labelled(line)?.0));
    let Some(first) = numbers().min().map(|least| least.min(1)) else {
        return match cpus {
            1 => Ok(vec![lines.join(" ")]),
            _ if lines.len() > cpus => Err(Unmarkable::Lines { cpus, lines: lines.len() }),
            _ => Ok(lines.into_iter().map(String::from).collect()),
        };
    };
    let (mut texts, mut cpu) = (vec![String::new(); cpus], 0);
    for line in &lines {
        let (number, rest) = labelled(line).unwrap_or((cpu + first, line));
        cpu = number - first;
        texts.get_mut(cpu).ok_or(Unmarkable::NoSuchCpu(cpus))?.extend([" ", rest]);
    }
    Ok(texts)
}

/// Whether the line is a border of a pasted table, such as `|---|---|` or `+---+`.
fn is_rule(line: &str) -> bool {
    line.contains("---") && line.contains(['|', '+']) && line.chars().all(|c| "-|+: ".contains(c))
}

/// The number in a leading `CPU 2`, and the rest of the line. A bare `CPU:` is the first.
fn label(line: &str) -> Option<(usize, &str)> {
    let line = line.trim_start_matches(['|', ' ']);
    let rest = line.get(3..).filter(|_| line[..3].eq_ignore_ascii_case("cpu"))?.trim_start();
    match rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count()) {
        ("", rest) => Some((1, rest)),
        (number, rest) => Some((number.parse().ok()?, rest)),
    }
}

/// Whether a dash joins two numbers with no spaces. So with jobs called 1 and 2, `1 - 2` has an
/// idle unit and `1-2` is a turn.
fn has_range(tokens: &[Token]) -> bool {
    tokens.windows(3).any(|three| {
        let text = &three[0].rest[..three[0].rest.len() - three[2].rest.len()];
        three[0].time.and(three[2].time).is_some() && three[1].is_dash && !text.contains(' ')
    })
}

/// `A B A - C`
fn units(tokens: &[Token]) -> Reading {
    let turn = |(at, token): (usize, &Token)| {
        let (from, to) = (Time::whole(at as u64), Time::whole(at as u64 + 1));
        Ok(Turn { from, to, slot: token.slot.ok_or(at)? })
    };
    tokens.iter().enumerate().map(turn).collect()
}

/// Tries each form that has times. The error is at the furthest token that any of them reached.
fn timed(tokens: &[Token]) -> Result<Vec<Turn<Name>>, Unmarkable> {
    let mut furthest = 0;
    for form in [name_first, times_first, alternating, with_axis] {
        match form(tokens) {
            Ok(turns) => return Ok(turns),
            Err(at) => furthest = furthest.max(at),
        }
    }
    let rest = tokens[furthest.min(tokens.len() - 1)].rest;
    Err(Unmarkable::Form(excerpt(rest.trim_end(), 20).to_string()))
}

/// Two times from `at` on, with any dashes between them, and the index after them.
fn range(tokens: &[Token], at: usize) -> Option<(Time, Time, usize)> {
    let from = tokens.get(at)?.time?;
    let last = at + 1 + tokens[at + 1..].iter().take_while(|token| token.is_dash).count();
    Some((from, tokens.get(last)?.time?, last + 1))
}

/// `A 0-1 B 1-2 A 2-4`, or a job with all its turns, as in `A 0-1 2-4`.
fn name_first(tokens: &[Token]) -> Reading {
    let (mut turns, mut at) = (Vec::new(), 0);
    // A name made of digits is followed by a time, and the start of a turn by a dash.
    let is_name = |at: usize| {
        tokens[at].slot.is_some() && tokens.get(at + 1).is_some_and(|next| !next.is_dash)
    };
    while let Some(token) = tokens.get(at) {
        let (slot, name_at) = (token.slot.ok_or(at)?, at);
        at += 1;
        while let Some((from, to, next)) = range(tokens, at)
            && (at == name_at + 1 || !is_name(at))
        {
            turns.push(Turn { from, to, slot });
            at = next;
        }
        // A dash with no times only separates two turns.
        if at == name_at + 1 && !token.is_dash {
            return Err(name_at);
        }
    }
    Ok(turns)
}

/// `0-1 A 1-2 B`
fn times_first(tokens: &[Token]) -> Reading {
    let (mut turns, mut at) = (Vec::new(), 0);
    while tokens[at..].iter().any(|token| !token.is_dash) {
        let (from, to, next) = range(tokens, at).ok_or(at)?;
        let slot = tokens.get(next).and_then(|token| token.slot).ok_or(at)?;
        turns.push(Turn { from, to, slot });
        at = next + 1;
    }
    Ok(turns)
}

/// `0 A 1 B 2 A 4`
fn alternating(tokens: &[Token]) -> Reading {
    let turn = |at: usize| {
        let (slot, to) = (tokens.get(at + 1)?.slot?, tokens.get(at + 2)?.time?);
        Some(Turn { from: tokens[at].time?, to, slot })
    };
    (0..(tokens.len() - 1).max(1)).step_by(2).map(|at| turn(at).ok_or(at)).collect()
}

/// A chart as books draw it: the names in one line, and the times between them in a line above or
/// below. If the times only number the columns, the last lasts one unit.
fn with_axis(tokens: &[Token]) -> Reading {
    let (names, axis) = match tokens[0].slot {
        Some(_) => tokens.split_at(tokens.len() / 2),
        None => (&tokens[tokens.len().div_ceil(2)..], &tokens[..tokens.len().div_ceil(2)]),
    };
    let mut times =
        axis.iter().map(|token| token.time).collect::<Option<Vec<_>>>().ok_or(0_usize)?;
    if times.len() == names.len()
        && times.iter().copied().eq((0..).map(Time::whole).take(times.len()))
    {
        times.push(Time::whole(times.len() as u64));
    }
    let turn = |(name, times): (&Token, &[Time])| {
        Some(Turn { from: times[0], to: times[1], slot: name.slot? })
    };
    let turns: Option<Vec<_>> = names.iter().zip(times.windows(2)).map(turn).collect();
    turns.filter(|turns| !turns.is_empty() && turns.len() == names.len()).ok_or(0)
}

fn row(mut turns: Vec<Turn<Name>>) -> Result<Row<Name>, Unmarkable> {
    if let Some(&Turn { from, to, .. }) = turns.iter().find(|turn| turn.to <= turn.from) {
        return Err(Unmarkable::Backwards { from, to });
    }
    turns.retain(|turn| turn.slot != Slot::Idle);
    turns.sort_by_key(|turn| turn.from);
    if let Some(pair) = turns.windows(2).find(|pair| pair[1].from < pair[0].to) {
        return Err(Unmarkable::Overlap(pair[1].from));
    }
    let mut row = Row(Vec::new());
    turns.into_iter().for_each(|turn| row.push(turn));
    Ok(row)
}
