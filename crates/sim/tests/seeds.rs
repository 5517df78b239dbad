//! The seeds that run with every test.

use redistinto_sim::{
    CodePath, Coverage, crash_a_move_everywhere, forget_a_dropped_key, lose_a_set, simulate,
};
use strum::VariantArray;

#[test]
fn no_promise_is_broken_and_every_rare_path_is_taken() {
    // Few random seeds reach `value_lost`, or a move that fails.
    let mut coverage = lose_a_set(0);
    coverage += &crash_a_move_everywhere(0);
    (0..300).for_each(|seed| coverage += &simulate(seed, false));
    let missed: Vec<_> = CodePath::VARIANTS.iter().filter(|path| coverage[**path] == 0).collect();
    assert!(missed.is_empty(), "no seed reaches {missed:?}:\n{coverage}");
}

#[test]
fn a_seed_always_runs_the_same() {
    (1..20).for_each(|seed| assert_eq!(simulate(seed, false), simulate(seed, false), "{seed}"));
}

#[test]
fn a_moved_key_survives_a_crash_at_any_point() {
    let mut coverage = Coverage::default();
    (0..3).for_each(|seed| coverage += &crash_a_move_everywhere(seed));
    for path in [CodePath::Move, CodePath::BrokenMove, CodePath::SetAside, CodePath::LostRecords] {
        assert!(coverage[path] > 0, "no crash reaches {path:?}:\n{coverage}");
    }
    println!("{coverage}");
}

#[test]
fn an_old_value_does_not_outlive_a_dropped_one() {
    let dropped: u64 = (0..10).map(|seed| forget_a_dropped_key(seed)[CodePath::Dropped]).sum();
    assert!(dropped > 0);
}

#[test]
fn a_store_does_not_confirm_an_older_value_for_a_lost_set() {
    let coverage = lose_a_set(0);
    assert_eq!((coverage[CodePath::Store], coverage[CodePath::ValueLost]), (1, 1));
}
