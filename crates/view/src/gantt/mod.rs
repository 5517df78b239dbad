//! The Gantt chart: one layout, and its drawing as text, as SVG and for LaTeX.

pub mod layout;
pub mod svg;
pub mod terminal;
#[cfg(test)]
mod tests;
pub mod tikz;
