//! Cuts a line of an answer into names, times and dashes.
//!
//! A job's name may have digits and punctuation in it, so the longest known word is taken at each
//! place. That also reads names with nothing between them, as in `AABA`.

use super::words::Unmarkable;
use crate::schedule::Slot;
use redistinto_protocol::Time;
use redistinto_protocol::text::{excerpt, listed};
use std::collections::{BTreeMap, BTreeSet, HashMap};

/// A job, as its place among the exercise's names.
pub type Name = usize;

/// In bytes. No job or file has a longer name, and the limit bounds the work at each place.
const LONGEST_NAME: usize = 255;
/// Each means an idle unit, or joins the two times of a turn.
const DASHES: [&str; 12] = ["-", "‐", "‑", "‒", "–", "—", "―", "−", "_", ".", "·", "…"];
const IDLE: [&str; 5] = ["idle", "ocioso", "ociosa", "libre", "∅"];
const SWITCH: [&str; 5] = ["*", "»", "cs", "switch", "cc"];
const FILLERS: [&str; 4] = ["->", "=>", "from", "to"];
const PUNCTUATION: &str = ",;|│¦:/()[]{}<>=→\"'`“”‘’\u{200b}\u{feff}";

/// A name made of digits is both a slot and a time.
#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub slot: Option<Slot<Name>>,
    pub time: Option<Time>,
    pub is_dash: bool,
    /// The line from this token on, for a message.
    pub rest: &'a str,
}

#[derive(Clone, Copy)]
enum Word {
    Slot(Slot<Name>),
    Dash,
    Filler,
}

pub struct Vocabulary<'a> {
    names: &'a [String],
    exact: HashMap<&'a str, Word>,
    lowercase: HashMap<String, Word>,
    /// The words' lengths in bytes, by their [`initial`].
    lengths: BTreeMap<Option<char>, BTreeSet<usize>>,
    /// Whether `0,5` is one number.
    decimal_comma: bool,
}

impl<'a> Vocabulary<'a> {
    pub fn new(names: &'a [String], decimal_comma: bool) -> Self {
        let jobs = || names.iter().zip((0..).map(|name| Word::Slot(Slot::Runs(name))));
        // Where two words are the same, the later one wins.
        let words: Vec<(&str, Word)> = (DASHES.into_iter().map(|it| (it, Word::Dash)))
            .chain(IDLE.map(|it| (it, Word::Slot(Slot::Idle))))
            .chain(SWITCH.map(|it| (it, Word::Slot(Slot::Switch))))
            .chain(FILLERS.map(|it| (it, Word::Filler)))
            .chain(jobs().filter_map(|(name, job)| Some((name.strip_suffix(".esi")?, job))))
            .chain(jobs().map(|(name, job)| (name.as_str(), job)))
            .filter(|(word, _)| (1..=LONGEST_NAME).contains(&word.len()))
            .collect();
        let mut lengths = BTreeMap::<_, BTreeSet<_>>::new();
        for (word, _) in &words {
            lengths.entry(initial(word)).or_default().insert(word.len());
        }
        Self {
            names,
            lowercase: words.iter().map(|(word, it)| (word.to_lowercase(), *it)).collect(),
            lengths,
            exact: words.into_iter().collect(),
            decimal_comma,
        }
    }

    pub fn tokens<'t>(&self, line: &'t str) -> Result<Vec<Token<'t>>, Unmarkable> {
        let (mut tokens, mut rest) = (Vec::new(), line.trim_start());
        while let Some(first) = rest.chars().next() {
            let (number, known) = (self.number(rest), self.word(rest));
            let length = known.map_or(0, |(length, _)| length).max(number.len());
            let word = known.filter(|(own, _)| *own == length).map(|(_, word)| word);
            let time = match length > 0 && number.len() == length {
                true => number.replace(',', ".").parse().ok(),
                false => None,
            };
            let (slot, is_dash) = match word {
                Some(Word::Slot(slot)) => (Some(slot), false),
                Some(Word::Dash) => (Some(Slot::Idle), true),
                Some(Word::Filler) => (None, false),
                None if time.is_some() || PUNCTUATION.contains(first) => (None, false),
                None if length > 0 => {
                    return Err(Unmarkable::BadTime(excerpt(number, 40).to_string()));
                }
                None => return Err(self.unknown(line, line.len() - rest.len())),
            };
            if slot.is_some() || time.is_some() {
                tokens.push(Token { slot, time, is_dash, rest });
            }
            rest = rest[length.max(first.len_utf8())..].trim_start();
        }
        Ok(tokens)
    }

    /// The longest known word that `text` starts with, and its length.
    fn word(&self, text: &str) -> Option<(usize, Word)> {
        self.lengths.get(&initial(text))?.iter().rev().find_map(|&length| {
            let start = text.get(..length)?;
            let word =
                self.exact.get(start).or_else(|| self.lowercase.get(&start.to_lowercase()))?;
            // Jobs called C and S may be written together as `CS`.
            let splits = !matches!(word, Word::Slot(Slot::Runs(_)))
                && start.split_inclusive(|_| true).all(|letter| self.is_job(letter));
            (!splits).then_some((length, *word))
        })
    }

    fn is_job(&self, word: &str) -> bool {
        matches!(self.lowercase.get(&word.to_lowercase()), Some(Word::Slot(Slot::Runs(_))))
    }

    /// The number that `text` starts with, which may be empty.
    fn number<'t>(&self, text: &'t str) -> &'t str {
        let digits = |text: &str| text.bytes().take_while(u8::is_ascii_digit).count();
        let is_point = |c| c == '.' || (c == ',' && self.decimal_comma);
        let whole = digits(text);
        match text[whole..].strip_prefix(is_point).map(digits) {
            Some(decimals @ 1..) if whole > 0 => &text[..whole + 1 + decimals],
            _ => &text[..whole],
        }
    }

    /// Names the whole word around the byte `at`.
    fn unknown(&self, line: &str, at: usize) -> Unmarkable {
        let ends_word = |c: char| c.is_whitespace() || PUNCTUATION.contains(c);
        let before = line[..at].rsplit(ends_word).next().unwrap_or_default();
        let word = line[at - before.len()..].split(ends_word).next().unwrap_or_default();
        Unmarkable::UnknownName { word: excerpt(word, 40).to_string(), names: listed(self.names) }
    }
}

/// The first character, in lower case.
fn initial(text: &str) -> Option<char> {
    text.chars().next()?.to_lowercase().next()
}
