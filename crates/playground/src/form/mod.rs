//! A scenario file as the editor's fields, and back. Every field is text, as it was typed.

mod cells;
mod headings;
mod paste;
mod read;
mod row;
mod write;

pub use paste::Paste;

use row::Row;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// The most rows in the table of jobs, and the most scripts, instances and settings of a section.
/// Each is drawn as fields, and too many of those would freeze the page.
const MOST_ITEMS: usize = 100;
/// The most bursts in a row. A job with more is written among the steps.
const MOST_BURSTS: usize = 31;

/// A section's settings by name. An empty one has its default.
type Settings = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Form {
    /// The comment at the top of the file.
    pub notes: String,
    /// The `job` steps that come before any other step, as far as the table can hold them.
    pub jobs: Vec<Row>,
    /// The other steps.
    pub steps: String,
    pub scripts: Vec<Script>,
    pub planner: Settings,
    pub coordinator: Settings,
    pub instances: Vec<Settings>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Script {
    pub name: String,
    pub text: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Mistake {
    /// The path of a field in the form, such as `jobs.2.arrival`, or else `file`.
    pub field: String,
    /// From 1, in a field of several lines.
    pub line: Option<usize>,
    pub message: String,
}

impl Mistake {
    pub fn new(field: String, line: Option<usize>, message: impl ToString) -> Self {
        Self { field, line, message: message.to_string() }
    }
}
