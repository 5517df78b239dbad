//! What each program needs from the machine it runs on: settings, text files, a screen, a clock,
//! signals and an exit code. It knows none of the system's rules.

mod clock;
mod exit;
pub mod screen;
pub mod settings;
mod stop;
pub mod text;
mod vigil;

pub use clock::Clock;
pub use exit::{Code, Fatal, run};
pub use stop::Stop;
pub use vigil::Vigil;

/// Bits from the operating system's generator, fit for secrets.
pub fn random() -> u128 {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).expect("the operating system has a random generator");
    u128::from_ne_bytes(bytes)
}
