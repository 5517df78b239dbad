//! The Gantt chart: one layout, and its drawing as text and as SVG.

pub mod layout;
pub mod svg;
pub mod terminal;
#[cfg(test)]
mod tests;
