//! Marks a student's timeline: the first wrong moment, why it is wrong, and the other rules under
//! which it would be right. All the sentences are in `words.rs`.

mod alternatives;
mod answer;
mod mark;
mod reasons;
mod run;
#[cfg(test)]
mod tests;
mod tokens;
mod words;

pub use mark::{Mark, mark};
pub use words::{ANSWER_BYTES, Unmarkable};
