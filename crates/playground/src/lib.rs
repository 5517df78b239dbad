//! The playground's engine: a JSON request goes in, and a JSON answer comes out.
//!
//! `scripts/playground` compiles it to WebAssembly, and packs it with the page in `assets/`. The page
//! only draws the answers. The engine keeps nothing between requests: each holds its whole scenario,
//! and to show a tick it plays the scenario up to there. So the page may stop it at any time.
//!
//! ```
//! let request = r#"{"lang": "en", "ask": "solve", "text": "steps = 'job A 2'"}"#;
//! assert!(redistinto_playground::answer(request).contains("SJF-SD: 2 ticks"));
//! ```

mod catalog;
mod console;
mod editor;
mod examples;
mod form;
mod practice;
mod replay;
mod request;
mod run;
mod solution;
mod stops;
#[cfg(test)]
mod tests;
mod wasm;

pub use request::answer;
