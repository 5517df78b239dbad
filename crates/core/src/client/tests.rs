use super::Grant;
use super::{Event, Loss, Need, Session};
use redistinto_protocol::messages::client::{Call, Denial, Done, News, Pass, Request};
use redistinto_protocol::messages::client::{Revocation, Wait};
use redistinto_protocol::messages::{Terms, Welcome};
use redistinto_protocol::{Cause, Eviction, FailureKind, Fence, Layout, RequestId, Secret};
use std::time::Duration;

type Named = Session<&'static str, &'static str>;

fn s(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

fn welcome(secret: u128, remembered: bool) -> Welcome<Terms> {
    let layout = Layout { entries: 1, entry_size: 1, evicted: Eviction::Drop };
    let terms = Terms { secret: Secret(secret), remembered, layout, term: None };
    Welcome { lease: s(100), terms }
}

fn ask(session: &mut Named, max_hold: Option<Duration>) -> Option<RequestId> {
    session.lock("k".parse().unwrap(), Wait::Timed, max_hold, false, "lock")
}

/// The kinds of the requests in the outbox.
fn sent(session: &mut Named) -> String {
    let kind = |request: Request| format!("{request:?}").split(['(', ' ']).next().unwrap().into();
    session.outbox().map(kind).collect::<Vec<String>>().join(" ")
}

/// A session with a lease of 100 s, which was granted a token at time zero.
fn holding(max_hold: Option<Duration>) -> (Named, RequestId) {
    let mut session = Named::new(&welcome(1, false), false, s(0));
    let id = ask(&mut session, max_hold).unwrap();
    assert_eq!(sent(&mut session), "Lock");
    let granted = session.hear(News::Granted(id, Fence(7), None));
    assert_eq!(
        granted,
        Some(Event::Locked(
            id,
            "lock",
            Ok(Grant { pass: Pass::new(Fence(7), Secret(1)), value: None })
        ))
    );
    (session, id)
}

fn write_and_release(session: &mut Named, id: RequestId) -> RequestId {
    let (key, value) = ("k".parse().unwrap(), String::from("v").try_into().unwrap());
    let call = Call::Write {
        key,
        pass: Pass::new(Fence(7), Secret(1)),
        value: Some(value),
        release: true,
    };
    session.call(call, Some(id), "write").unwrap()
}

fn renew_at(session: &mut Named, now: Duration) {
    session.advance(now);
    let Some(Request::Renew(number)) = session.outbox().last() else { panic!("none is due") };
    session.hear(News::Renewed(number));
}

#[test]
fn renewals_extend_a_hold_until_it_is_revoked() {
    let (mut session, id) = holding(None);
    renew_at(&mut session, s(20));
    assert_eq!(session.held_until(id), s(119));
    for now in [40, 60] {
        assert_eq!(
            session.hear(News::Revoked(id, Revocation::Unblocked)),
            Some(Event::Revoked(id))
        );
        renew_at(&mut session, s(now));
        assert_eq!((session.loss(id), session.held_until(id)), (Some(Loss::Unlocked), s(119)));
    }
}

#[test]
fn the_longest_hold_bounds_the_promise_and_then_releases() {
    let (mut session, id) = holding(Some(s(30)));
    renew_at(&mut session, s(20));
    assert_eq!(session.held_until(id), Duration::from_millis(29_700));
    session.hear(News::Revoked(id, Revocation::MaxHold));
    assert_eq!((sent(&mut session), session.held_until(id)), ("Release".into(), s(0)));
    session.reconnect(&welcome(1, false));
    assert_eq!(sent(&mut session), "Resumed Renew");
}

#[test]
fn an_expired_lease_ends_the_session_once_and_a_late_grant_is_none() {
    let (mut session, held) = holding(None);
    let waiting = ask(&mut session, None).unwrap();
    assert_eq!([79, 80, 81].map(|now| session.advance(s(now))), [false, true, false]);
    assert_eq!((session.loss(held), session.held_until(held)), (Some(Loss::LeaseExpired), s(99)));
    assert_eq!(session.hear(News::Granted(waiting, Fence(8), None)), None);
    assert_eq!(ask(&mut session, None), None);
}

#[test]
fn an_expired_session_reports_its_end_once_its_holder_has_stopped_and_then_gives_up() {
    let (mut session, held) = holding(None);
    session.advance(s(80));
    assert_eq!(session.need(), Need::Quiet);
    session.release(held);
    assert_eq!(session.need(), Need::Connection);
    session.reconnect(&welcome(1, false));
    assert_eq!(sent(&mut session), "Resumed End");
    session.disconnect();
    assert_eq!(
        [109, 110].map(|now| (session.advance(s(now)), session.need()).1),
        [Need::Connection, Need::Finish]
    );
}

#[test]
fn a_release_is_sent_unless_the_coordinator_ended_the_claim() {
    for worked in [true, false] {
        let (mut session, id) = holding(None);
        let call = write_and_release(&mut session, id);
        session.hear(match worked {
            true => News::Done(call, Done::Written),
            false => News::Denied(call, Denial::OldGrant),
        });
        session.release(id);
        assert_eq!(sent(&mut session), if worked { "Call" } else { "Call Release" });
    }
    let (mut session, _) = holding(None);
    let denied = ask(&mut session, None).unwrap();
    session.hear(News::Denied(denied, Denial::Busy));
    session.release(denied);
    assert_eq!(sent(&mut session), "Lock");
}

#[test]
fn a_write_is_sent_again_only_to_a_coordinator_that_remembers() {
    let (mut session, id) = holding(None);
    write_and_release(&mut session, id);
    assert_eq!(session.reconnect(&welcome(1, true)), []);
    assert_eq!(sent(&mut session), "Reclaim Call Resumed Renew");

    let events = session.reconnect(&welcome(1, false));
    let [Event::Answered("write", Err(Denial::Failed(failure)))] = &events[..] else { panic!() };
    assert_eq!(failure.kind, FailureKind::OutcomeUnknown);
    assert_eq!(sent(&mut session), "Resumed Renew");
}

#[test]
fn the_grant_of_a_failed_write_and_release_is_not_reclaimed() {
    let (mut session, id) = holding(None);
    let call = write_and_release(&mut session, id);
    let failure = FailureKind::OutcomeUnknown.because(Cause::CoordinatorRestarted);
    session.hear(News::Denied(call, Denial::Failed(failure)));
    session.reconnect(&welcome(1, false));
    assert_eq!(sent(&mut session), "Resumed Renew");
}

#[test]
fn a_shorter_lease_bounds_new_grants_at_once_and_leaves_old_ones_their_time() {
    let (mut session, old) = holding(None);
    session.reconnect(&Welcome { lease: s(10), ..welcome(1, false) });
    let new = ask(&mut session, None).unwrap();
    session.hear(News::Granted(new, Fence(8), None));
    let times = [old, new].map(|id| session.held_until(id));
    assert_eq!(times, [s(99), Duration::from_millis(9_900)]);
    assert!(session.advance(s(8)));
    assert_eq!((session.need(), session.deadline()), (Need::Quiet, s(18)));
}

#[test]
fn a_write_made_while_disconnected_goes_to_the_restarted_coordinator() {
    let (mut session, id) = holding(None);
    session.disconnect();
    write_and_release(&mut session, id);
    assert_eq!(session.reconnect(&welcome(1, false)), []);
    assert_eq!(sent(&mut session), "Reclaim Call Resumed Renew");
}

#[test]
fn a_new_secret_ends_the_grants_but_a_waiter_keeps_its_age() {
    let (mut session, held) = holding(None);
    ask(&mut session, None).unwrap();
    session.advance(s(3));
    assert_eq!(session.reconnect(&welcome(2, false)), [Event::Revoked(held)]);
    assert_eq!(session.loss(held), Some(Loss::Over));
    assert!(
        matches!(session.outbox().next(), Some(Request::Lock { waited, .. }) if waited == s(3))
    );
}

#[test]
fn with_standbys_a_silent_coordinator_is_noticed_within_a_second() {
    let mut session = Named::new(&welcome(1, false), true, s(0));
    while session.need() == Need::Nothing {
        session.advance(session.deadline());
    }
    assert_eq!(session.need(), Need::AnotherCoordinator);
    assert_eq!(session.deadline(), Duration::from_millis(1500));
}

#[test]
fn a_longer_lease_from_before_a_restart_covers_an_old_grant_but_no_new_one() {
    let (mut session, held) = holding(None);
    session.reconnect(&Welcome { lease: s(10), ..welcome(1, false) });
    assert_eq!(session.held_until(held), s(99));

    session.release(held);
    let id = ask(&mut session, None).unwrap();
    session.reconnect(&Welcome { lease: s(10), ..welcome(2, false) });
    session.hear(News::Granted(id, Fence(8), None));
    assert_eq!(session.held_until(id), Duration::from_millis(9900));
}

#[test]
fn a_connection_that_stays_silent_is_given_up_long_before_the_lease() {
    let (mut session, held) = holding(None);
    let mut now = s(0);
    while session.need() == Need::Nothing {
        now = session.deadline();
        session.advance(now);
    }
    assert_eq!((session.need(), now, session.loss(held)), (Need::Connection, s(45), None));
}
