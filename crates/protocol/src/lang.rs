//! The language of what people read: English or Spanish.
//!
//! A message is written where it is used, in both languages, with [`tr!`]. The compiler refuses one
//! that lacks a language, or whose two texts have different placeholders.
//!
//! The language is English until a program calls [`Lang::set`]. It changes only words, so no rule
//! and nothing on the wire or on disk may depend on it.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub use crate::tr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Lang {
    #[strum(to_string = "en")]
    English,
    #[strum(to_string = "es")]
    Spanish,
}

static IS_SPANISH: AtomicBool = AtomicBool::new(false);

thread_local! {
    static SCOPED: Cell<Option<Lang>> = const { Cell::new(None) };
}

impl Lang {
    /// The language of a code or a locale, such as `es`, `es-419` or `es_AR.UTF-8`.
    pub fn of_locale(locale: &str) -> Option<Self> {
        match locale.trim().split(['_', '-', '.', '@']).next()?.to_ascii_lowercase().as_str() {
            "en" => Some(Self::English),
            "es" => Some(Self::Spanish),
            _ => None,
        }
    }

    pub fn current() -> Self {
        SCOPED.get().unwrap_or(if IS_SPANISH.load(Relaxed) { Self::Spanish } else { Self::English })
    }

    /// Makes this the language of the whole program.
    pub fn set(self) {
        IS_SPANISH.store(self == Self::Spanish, Relaxed);
    }

    /// Runs `write` in this language. Other threads keep theirs.
    pub fn scope<T>(self, write: impl FnOnce() -> T) -> T {
        let outer = SCOPED.replace(Some(self));
        let written = write();
        SCOPED.set(outer);
        written
    }
}

/// Like `format!`, with the text in English and then in Spanish.
///
/// ```
/// # use redistinto_protocol::lang::{Lang, tr};
/// let blocked = |key| tr!("blocked on {key}", "bloqueado en {key}");
/// assert_eq!(blocked("menu"), "blocked on menu");
/// assert_eq!(Lang::Spanish.scope(|| blocked("menu")), "bloqueado en menu");
/// ```
///
/// This does not compile, because the Spanish leaves out the key:
///
/// ```compile_fail,E0080
/// # use redistinto_protocol::lang::tr;
/// let blocked = |key: &str| tr!("blocked on {key}", "bloqueado");
/// ```
#[macro_export]
macro_rules! tr {
    ($english:literal, $spanish:literal $(, $($arguments:tt)*)?) => {{
        const _: () = assert!(
            $crate::lang::placeholders($english) == $crate::lang::placeholders($spanish),
            "the two languages have different placeholders"
        );
        match $crate::lang::Lang::current() {
            $crate::lang::Lang::English => format!($english $(, $($arguments)*)?),
            $crate::lang::Lang::Spanish => format!($spanish $(, $($arguments)*)?),
        }
    }};
}

/// The one of two words, or of two lists of words, that is in the current language.
pub fn pick<T>(english: T, spanish: T) -> T {
    match Lang::current() {
        Lang::English => english,
        Lang::Spanish => spanish,
    }
}

/// "1 key" or "2 claves", given the singular and the plural in each language.
pub fn counted(number: impl TryInto<u64>, english: [&str; 2], spanish: [&str; 2]) -> String {
    let [one, many] = pick(english, spanish);
    let number = number.try_into().unwrap_or(u64::MAX);
    format!("{number} {}", if number == 1 { one } else { many })
}

/// A hash of the `{…}` in `text` that does not depend on their order: the sum of their FNV-1a hashes.
pub const fn placeholders(text: &str) -> u64 {
    let (mut rest, mut sum, mut open) = (text.as_bytes(), 0_u64, None::<u64>);
    while let [byte, after @ ..] = rest {
        open = match (*byte, open) {
            (b'{', _) => Some(0xcbf2_9ce4_8422_2325),
            (_, None) => None,
            (b'}', Some(hash)) => {
                sum = sum.wrapping_add(hash);
                None
            }
            (byte, Some(hash)) => Some((hash ^ byte as u64).wrapping_mul(0x100_0000_01b3)),
        };
        rest = after;
    }
    sum
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn placeholders_may_move_but_not_change() {
        assert_eq!(placeholders("{a} before {b:>3}"), placeholders("{b:>3} después de {a}"));
        for other in ["{a}", "{a} {b}", "{a} {c:>3}", "{a} {a} {b:>3}", "{a} {b:>3} {}"] {
            assert_ne!(placeholders("{a} before {b:>3}"), placeholders(other), "{other}");
        }
    }

    #[test]
    fn a_locale_is_read_by_its_language_alone() {
        for spanish in ["es", "ES", "es_AR.UTF-8", "es-419", "es.UTF-8", "es@euro"] {
            assert_eq!(Lang::of_locale(spanish), Some(Lang::Spanish), "{spanish}");
        }
        for other in ["", "C", "et_EE", "eu_ES", "estonian"] {
            assert_eq!(Lang::of_locale(other), None, "{other}");
        }
    }

    #[test]
    fn a_scope_gives_back_the_language_around_it() {
        let word = || pick("key", "clave");
        let inside = Lang::Spanish.scope(|| [Lang::English.scope(word), word()]);
        assert_eq!((inside, word()), (["key", "clave"], "key"));
    }
}
