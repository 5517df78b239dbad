//! What must be true of a history, whatever the faults were.

use crate::history::{Event, Fact, Seconds};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Totals {
    pub grants: usize,
    pub writes: usize,
}

/// All that one client saw under one fencing number.
#[derive(Debug)]
struct Grant<'a> {
    first: &'a Event,
    held_until: Seconds,
    read: Option<u64>,
    wrote: bool,
}

pub fn check(events: &[Event]) -> Result<Totals, String> {
    let grants = grants_in_fence_order(events)?;
    let mut by_key = BTreeMap::<_, Vec<_>>::new();
    grants.iter().for_each(|grant| by_key.entry(&grant.first.key).or_default().push(grant));
    for grants in by_key.values() {
        one_holder_at_a_time(grants)?;
        no_write_is_lost(grants)?;
    }
    fences_rise(&grants)?;
    Ok(Totals { grants: grants.len(), writes: grants.iter().filter(|it| it.wrote).count() })
}

fn grants_in_fence_order(events: &[Event]) -> Result<Vec<Grant<'_>>, String> {
    let mut grants = BTreeMap::new();
    for event in events {
        let new = Grant { first: event, held_until: event.at, read: None, wrote: false };
        let grant = grants.entry(event.fence).or_insert(new);
        if (&grant.first.client, grant.first.asked) != (&event.client, event.asked) {
            return Err(format!("a fence was given twice: {:?} and {event:?}", grant.first));
        }
        match event.fact {
            Fact::Held => grant.held_until = event.at,
            Fact::Read(count) => grant.read = Some(count),
            Fact::Wrote => grant.wrote = true,
        }
    }
    Ok(grants.into_values().collect())
}

fn one_holder_at_a_time(grants: &[&Grant]) -> Result<(), String> {
    match grants.windows(2).find(|pair| pair[0].held_until >= pair[1].first.at) {
        Some(pair) => Err(format!("two holders, or a fence that fell: {pair:#?}")),
        None => Ok(()),
    }
}

/// A write that was not confirmed may have happened or not, but only before the next read.
fn no_write_is_lost(grants: &[&Grant]) -> Result<(), String> {
    let mut possible = 0..=0;
    for grant in grants {
        let Some(count) = grant.read else { continue };
        if !possible.contains(&count) {
            return Err(format!(
                "a write was lost or invented: {possible:?} expected in {grant:#?}"
            ));
        }
        possible = count + u64::from(grant.wrote)..=count + 1;
    }
    Ok(())
}

/// Across keys too: a lock that is asked for after another was granted has the higher fence.
fn fences_rise(grants: &[Grant]) -> Result<(), String> {
    let mut last_asked: Option<&Event> = None;
    for Grant { first, .. } in grants {
        match last_asked {
            Some(lower) if lower.asked > first.at => {
                return Err(format!("a fence fell: {lower:?} came after {first:?}"));
            }
            Some(lower) if lower.asked > first.asked => {}
            _ => last_asked = Some(first),
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use Fact::{Held, Read, Wrote};

    /// The facts are a second apart, and the first is a second after the request.
    fn turn(key: &str, fence: u64, asked: Seconds, facts: &[Fact]) -> Vec<Event> {
        let event = |(&fact, step): (&Fact, u8)| {
            let at = asked + f64::from(step);
            Event { client: "c".into(), key: key.into(), fence, asked, at, fact }
        };
        facts.iter().zip(1..).map(event).collect()
    }

    #[test]
    fn each_kind_of_violation_is_found_and_an_unconfirmed_write_may_go_either_way() {
        let after = |first: &[Fact], second| check(&[turn("k", 5, 0.0, first), second].concat());
        let (confirmed, unconfirmed) = ([Held, Read(0), Held, Wrote], [Held, Read(0), Held]);
        for (second, violation) in [
            (turn("k", 6, 1.0, &[Held]), "two holders"),
            (turn("k", 6, 9.0, &[Held, Read(0)]), "lost"),
            (turn("k", 6, 9.0, &[Held, Read(2)]), "invented"),
            (turn("k", 5, 9.0, &[Held]), "twice"),
            (turn("other", 4, 9.0, &[Held]), "a fence fell"),
        ] {
            assert!(after(&confirmed, second).unwrap_err().contains(violation), "{violation}");
        }
        for count in [0, 1] {
            let totals = after(&unconfirmed, turn("k", 6, 9.0, &[Held, Read(count), Wrote]));
            assert_eq!(totals, Ok(Totals { grants: 2, writes: 1 }));
        }
    }
}
