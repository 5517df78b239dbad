//! Any text, as a textbook job: what is accepted can be scheduled, and an error is safe to show on
//! a terminal.
#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| {
    match redistinto_view::grammar::parse_job(text) {
        Err(error) => assert!(!error.contains(char::is_control)),
        Ok((name, job)) => {
            assert!(!name.is_empty() && !name.contains(char::is_control));
            let scale = redistinto_protocol::Scale::fitting(job.times());
            assert!(job.check(scale).is_ok() && job.cpu_ticks(scale) > 0);
        }
    }
});
