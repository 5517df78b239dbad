//! The pages' files, which are embedded in the program.
//!
//! A text is `{{English|español}}` in HTML, where this module keeps one of the two, and
//! `tr("English", "español")` in a script, which follows the HTML's `lang`.

use redistinto_protocol::lang::pick;

#[derive(rust_embed::Embed)]
#[folder = "assets"]
struct Assets;

/// Each file's name, and its contents in the current language.
pub fn all() -> impl Iterator<Item = (String, String)> {
    sources().map(|(name, text)| match name.ends_with(".html") {
        true => (name, in_one_language(&text)),
        false => (name, text),
    })
}

fn sources() -> impl Iterator<Item = (String, String)> {
    Assets::iter().map(|name| {
        let text = String::from_utf8_lossy(&Assets::get(&name).expect("it is listed").data).into();
        (name.into(), text)
    })
}

fn in_one_language(html: &str) -> String {
    let mut parts = html.split("{{");
    let start = parts.next().unwrap_or_default().to_string();
    parts.fold(start, |chosen, part| {
        let (texts, rest) = part.split_once("}}").expect("a text is closed");
        let (english, spanish) = texts.split_once('|').expect("a text has two languages");
        chosen + pick(english, spanish) + rest
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use redistinto_protocol::lang::{Lang, placeholders};

    /// The string that `code` starts with, and the code after it.
    fn string(code: &str) -> Option<(&str, &str)> {
        let quote = code.trim_start().chars().next().filter(|c| "\"`".contains(*c))?;
        code.trim_start()[1..].split_once(quote)
    }

    #[test]
    fn each_text_in_a_script_has_both_languages_and_the_same_placeholders() {
        let mut texts = 0;
        for (name, script) in sources().filter(|(name, _)| name.ends_with(".js")) {
            for call in script.split("tr(").skip(1) {
                let (english, rest) = string(call).unwrap_or_else(|| panic!("{name}: {call}"));
                let spanish = rest.strip_prefix(',').and_then(string);
                let (spanish, _) = spanish.unwrap_or_else(|| panic!("{name}: {english}"));
                assert_eq!(placeholders(english), placeholders(spanish), "{name}: {english}");
                texts += 1;
            }
        }
        assert!(texts > 0);
    }

    #[test]
    fn a_page_is_in_one_language() {
        for lang in [Lang::English, Lang::Spanish] {
            let files: Vec<_> = lang.scope(|| all().collect());
            for (name, html) in files.iter().filter(|(name, _)| name.ends_with(".html")) {
                assert!(html.contains(&format!("<html lang=\"{lang}\">")), "{name}");
                assert!(!html.contains(['{', '|', '}']), "{name}");
            }
        }
    }
}
