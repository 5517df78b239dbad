//! Times as people write them, and their relation to the planner's ticks.
//!
//! People count in *units*, and the planner in ticks. The two are the same unless a scenario has
//! decimal times; then a tick is a tenth, a hundredth or a thousandth of a unit.

use crate::Tick;
use crate::lang::{pick, tr};
use crate::text::excerpt;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};
use strum::VariantArray;

/// A number of units, with up to three decimals.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Time {
    thousandths: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", tr!(
        "`{0}` is no time; write a number such as 3 or 0.25, with at most three decimals",
        "`{0}` no es un tiempo; escriba un número como 3 o 0.25, con tres decimales como máximo",
        .0
    ))]
pub struct BadTime(String);

impl Time {
    pub const ZERO: Self = Self::whole(0);

    pub const fn whole(units: u64) -> Self {
        Self { thousandths: units.saturating_mul(1000) }
    }

    /// The longest tick of which this is a whole number.
    pub fn scale(self) -> Scale {
        let divides = |scale: &Scale| self.thousandths.is_multiple_of(scale.thousandths());
        Scale::VARIANTS.iter().copied().find(divides).unwrap_or(Scale::Thousandths)
    }
}

impl FromStr for Time {
    type Err = BadTime;

    fn from_str(text: &str) -> Result<Self, BadTime> {
        let number = text.trim();
        let (whole, decimals) =
            number.trim_start_matches('+').split_once('.').unwrap_or((number, ""));
        let decimals = decimals.trim_end_matches('0');
        let readable = number.contains(|c: char| c.is_ascii_digit()) && decimals.len() <= 3;
        match format!("{whole}{decimals:0<3}").parse() {
            Ok(thousandths) if readable && !decimals.contains('+') => Ok(Self { thousandths }),
            _ => Err(BadTime(excerpt(text, 40).to_string())),
        }
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = format!("{}.{:03}", self.thousandths / 1000, self.thousandths % 1000);
        f.pad(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

/// The part of a unit that one tick is. A finer scale is greater.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    VariantArray,
)]
pub enum Scale {
    #[default]
    Whole,
    Tenths,
    Hundredths,
    Thousandths,
}

impl Scale {
    /// The longest tick that makes all these times whole.
    pub fn fitting(times: impl IntoIterator<Item = Time>) -> Self {
        times.into_iter().map(Time::scale).max().unwrap_or_default()
    }

    pub fn ticks_per_unit(self) -> Tick {
        10_u64.pow(self as u32)
    }

    /// Rounds down a time that is finer than this scale.
    pub fn ticks(self, time: Time) -> Tick {
        time.thousandths / self.thousandths()
    }

    pub fn time(self, ticks: Tick) -> Time {
        Time { thousandths: ticks.saturating_mul(self.thousandths()) }
    }

    /// An estimate or a mean, from ticks to units.
    pub fn units(self, ticks: f64) -> f64 {
        ticks / self.ticks_per_unit() as f64
    }

    pub fn moment(self, tick: Tick) -> Moment {
        Moment { tick, scale: self }
    }

    fn thousandths(self) -> u64 {
        1000 / self.ticks_per_unit()
    }
}

/// A reading of the clock for a person: "tick 4", or "time 0.4" where ticks are not units.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Moment {
    pub tick: Tick,
    pub scale: Scale,
}

impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let noun = pick(if self.scale == Scale::Whole { "tick" } else { "time" }, "instante");
        write!(f, "{noun} {}", self.scale.time(self.tick))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_is_read_exactly_and_knows_its_scale() {
        for (text, shown, ticks_per_unit, ticks) in [
            ("30", "30", 1, 30),
            ("2.0", "2", 1, 2),
            (".4", "0.4", 10, 4),
            ("0.07", "0.07", 100, 7),
            ("10.1250", "10.125", 1000, 10_125),
        ] {
            let time: Time = text.parse().unwrap();
            assert_eq!(time.to_string(), shown);
            assert_eq!(
                (time.scale().ticks_per_unit(), time.scale().ticks(time)),
                (ticks_per_unit, ticks)
            );
        }
        for bad in ["", ".", "-1", "0.0001", "1e3", "1.2.3", ".+5", "99999999999999999999"] {
            assert!(bad.parse::<Time>().is_err(), "{bad}");
        }
    }
}
