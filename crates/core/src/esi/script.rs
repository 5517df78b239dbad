//! A script, read as it runs.

use super::parse;
use redistinto_protocol::limits::LINE_BYTES;
use redistinto_protocol::messages::esi::{Instruction, Order};
use redistinto_protocol::text::{decoded, read_line};
use redistinto_protocol::{Failure, Key, Statement, Tick};
use std::io::{self, BufReader, Read};
use std::iter::Peekable;

/// A line that costs a tick: its number, and its statement or its syntax error.
type Line = (u64, Result<Statement, Failure>);

/// The lines of a script that cost a tick. Only one is in memory at a time.
pub struct Script(Box<dyn Iterator<Item = io::Result<Line>> + Send>);

impl Script {
    pub fn read(bytes: impl Read + Send + 'static) -> Self {
        let (mut text, mut line, mut number) = (BufReader::new(decoded(bytes)), Vec::new(), 0);
        Self(Box::new(std::iter::from_fn(move || {
            loop {
                number += 1;
                let whole = match read_line(&mut text, &mut line, LINE_BYTES) {
                    Ok(whole) => whole?,
                    Err(error) => return Some(Err(error)),
                };
                if let Some(statement) = parse::line(&line, whole) {
                    return Some(Ok((number, statement)));
                }
            }
        })))
    }

    /// A textbook job: `GET key`, once for each tick.
    pub fn job(key: Key, ticks: Tick) -> Self {
        Self(Box::new((1..=ticks).map(move |line| Ok((line, Ok(Statement::Get(key.clone())))))))
    }
}

impl Iterator for Script {
    type Item = io::Result<Line>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.next()
    }
}

/// All of an ESI's state: its place in the script.
pub struct Runner {
    lines: Peekable<Script>,
    /// The instruction for the next order. It is read while the one before it runs.
    next: Option<Instruction>,
    /// The last `GET`, in case it blocks.
    again: Option<Instruction>,
}

impl Runner {
    pub fn new(script: Script) -> io::Result<Self> {
        let mut runner = Self { lines: script.peekable(), next: None, again: None };
        runner.read_ahead()?;
        Ok(runner)
    }

    pub fn is_empty(&self) -> bool {
        self.next.is_none()
    }

    /// The instruction to send the coordinator for this order, if there is one. Call
    /// [`read_ahead`](Self::read_ahead) before the next order.
    pub fn obey(&mut self, order: &Order) -> Option<Instruction> {
        match order {
            Order::Again => self.again.clone(),
            Order::Next => {
                let is_get = |next: &&Instruction| matches!(next.statement, Ok(Statement::Get(_)));
                self.again = self.next.as_ref().filter(is_get).cloned();
                self.next.take()
            }
            _ => None,
        }
    }

    pub fn read_ahead(&mut self) -> io::Result<()> {
        if self.next.is_none()
            && let Some((line, statement)) = self.lines.next().transpose()?
        {
            self.next = Some(Instruction { line, statement, last: self.lines.peek().is_none() });
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_reads_the_same_however_it_was_saved() {
        let read =
            |bytes: Vec<u8>| Script::read(io::Cursor::new(bytes)).map(Result::unwrap).collect();
        let clean = "# menú\nGET caña\n\nSET caña 🍺 fría\n";
        let want: Vec<Line> = read(clean.into());
        assert_eq!(
            want.iter().map(|(line, ok)| (*line, ok.is_ok())).collect::<Vec<_>>(),
            [(2, true), (4, true)]
        );
        let windows = format!("\u{feff}{}", clean.trim_end().replace('\n', "\r\n"));
        assert_eq!(read(windows.clone().into()), want);
        assert_eq!(read(windows.encode_utf16().flat_map(u16::to_le_bytes).collect()), want);
        assert_eq!(read(windows.encode_utf16().flat_map(u16::to_be_bytes).collect()), want);
    }
}
