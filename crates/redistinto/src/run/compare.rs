//! `--compare`: which algorithms, and the scenario under each.

use redistinto_core::planner::algorithm::Algorithm;
use redistinto_core::planner::algorithms::{CLASSIC, named};
use redistinto_launcher::Scenario;
use redistinto_program::{Code, Fatal};
use redistinto_protocol::text::excerpt;
use std::path::PathBuf;

/// The algorithms to compare, each once. `list` is what followed `--compare=`.
///
/// After a space, the next word may be either a list or a file, so it arrives among `files`. It is
/// taken from there if no such file exists, and it has a comma or names an algorithm.
pub fn algorithms(list: &str, files: &mut Vec<PathBuf>) -> Result<Vec<&'static Algorithm>, Fatal> {
    let is_list = |path: &mut PathBuf| {
        !path.exists()
            && path.to_str().is_some_and(|word| word.contains(',') || named(word).is_ok())
    };
    let words = files.extract_if(.., is_list).map(|path| path.to_string_lossy().into_owned());
    let list = [list.to_string()].into_iter().chain(words).collect::<Vec<_>>().join(",");
    let mut chosen: Vec<&Algorithm> = Vec::new();
    for name in list.split(',').filter(|name| !name.trim().is_empty()) {
        let unknown =
            |error| Code::Usage.because(format!("--compare {}: {error}", excerpt(name, 40)));
        let algorithm = named(name).map_err(unknown)?;
        if chosen.iter().all(|other| other.names != algorithm.names) {
            chosen.push(algorithm);
        }
    }
    Ok(if chosen.is_empty() { CLASSIC.into() } else { chosen })
}

/// Fails if the scenario's settings do not suit one of the algorithms.
pub fn variants(
    scenario: &Scenario,
    algorithms: &[&'static Algorithm],
) -> Result<Vec<Scenario>, Fatal> {
    let variants: Result<_, _> =
        algorithms.iter().map(|algorithm| scenario.under(algorithm)).collect();
    variants.map_err(|error| Code::Usage.because(format!("--compare: {error}")))
}
