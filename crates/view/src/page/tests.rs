use super::Model;
use redistinto_protocol::console::{Answer, HoldChange, HoldChangeKind};
use redistinto_protocol::event::{Event, Wait};
use redistinto_protocol::{EsiId, Label, Who};

#[test]
fn each_grant_is_listed_once_or_counted_as_missed() {
    let mut model = Model::default();
    let grant = |number| HoldChange {
        key: format!("k{number}").parse().unwrap(),
        client: Who::Client(Label::new("a")),
        kind: HoldChangeKind::Granted,
    };
    // The last answer is from a coordinator that has restarted.
    for (first, last) in [(1, 2), (1, 2), (2, 3), (9, 10), (1, 1)] {
        model.update(Ok(Answer::Holds((first..=last).map(grant).collect(), last)));
    }
    let lines = model.log.lines(&model.timeline);
    let texts = lines.as_array().unwrap().iter().rev().map(|line| line["text"].as_str().unwrap());
    let texts: Vec<_> = texts.map(|text| text.replace("client a was granted ", "")).collect();
    assert_eq!(texts, ["k1", "k2", "k3", "… 5 more grants and releases", "k9", "k10", "k1"]);
}

#[test]
fn the_chart_starts_where_the_cpu_is_known() {
    let mut model = Model::default();
    model.record(Event::Admitted { tick: 100, esi: EsiId(2), name: Label::new("late") });
    // It has been running since before the first event.
    model.record(Event::Blocked { tick: 110, esi: EsiId(1), on: Wait::Io(1) });
    assert_eq!(model.timeline.since, Some(110));
}
