//! Hints for a misspelt name.

/// " Did you mean `x`?" if one of `known` is close to `typed`, and otherwise nothing.
pub fn suggestion<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let typed: String = typed.to_lowercase().chars().take(64).collect();
    let closeness = |name: &'a str| (strsim::jaro_winkler(&typed, &name.to_lowercase()), name);
    match known.into_iter().map(closeness).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((closeness, name)) if closeness > 0.8 => format!(" Did you mean `{name}`?"),
        _ => String::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_close_name_is_suggested() {
        assert_eq!(suggestion("Stauts", ["step", "status"]), " Did you mean `status`?");
        assert_eq!(suggestion("xyz", ["step", "status"]), "");
    }
}
