//! Runs seeds of the simulation. `scripts/simulate` builds and starts it.

use redistinto_sim::{Coverage, simulate};
use std::process::ExitCode;
use std::time::Instant;

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let (trace, numbers) = match arguments.split_first() {
        Some((flag, seed)) if flag == "--trace" => (true, seed),
        _ => (false, &arguments[..]),
    };
    let numbers: Result<Vec<u64>, _> = numbers.iter().map(|number| number.parse()).collect();
    let (count, first) = match (trace, numbers.as_deref()) {
        (true, Ok(&[seed])) => (1, seed),
        (false, Ok([])) => (10_000, 0),
        (false, Ok(&[count @ (1..)])) => (count, 0),
        (false, Ok(&[count @ (1..), first])) => (count, first),
        _ => {
            eprintln!(
                "usage: scripts/simulate [COUNT] [FIRST]\n       scripts/simulate --trace SEED"
            );
            return ExitCode::from(2);
        }
    };
    let (started, mut coverage) = (Instant::now(), Coverage::default());
    for done in 0..count {
        if done > 0 && done.is_multiple_of(10_000) {
            eprintln!("{done} of {count}");
        }
        coverage += &simulate(first.wrapping_add(done), trace);
    }
    println!(
        "{coverage}\nno promise broken: {count} from seed {first} on, in {:.1?}",
        started.elapsed()
    );
    ExitCode::SUCCESS
}
