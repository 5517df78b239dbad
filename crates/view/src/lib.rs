//! What people read and type: events and replies as text, JSON, tables and charts, and the grammar
//! of commands. It is pure: it has no socket, file, clock, thread or environment variable.
//!
//! Its words are in the language that the caller has chosen with `redistinto_protocol::lang`.
//!
//! Data goes one way. Events build a `timeline`, `gantt` lays that out as bars, and the terminal
//! chart, the SVG, the TikZ picture and the live [`page`] each draw those bars.

mod csv;
pub mod describe;
mod gantt;
pub mod grammar;
pub mod json;
pub mod page;
pub mod report;
pub mod style;
pub mod tables;
pub mod timeline;
