//! What `redistinto run` shows: the story, the charts and the tables.

mod examples;
mod exercises;
mod exports;
mod in_process;
mod jobs;
mod long_runs;
mod scheduling;
pub mod support;
mod svg;
mod terminal;
