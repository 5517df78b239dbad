//! A textbook job, as in `A 5,2,3 at 4`.

use redistinto_protocol::lang::tr;
use redistinto_protocol::text::excerpt;
use redistinto_protocol::{Job, Key, Prediction, Priority, Scale, Time};

/// The key that a job asks for on each of its ticks.
pub fn job_key(name: &str) -> Result<Key, String> {
    Job::key(name).map_err(|error| {
        tr!("`job:NAME` must be a key: {error}", "`job:NOMBRE` debe ser una clave: {error}")
    })
}

pub(super) fn parse_estimate(text: &str) -> Result<f64, String> {
    Prediction::parse_estimate(text).map_err(|error| error.to_string())
}

pub fn parse_priority(text: &str) -> Result<Priority, String> {
    let (text, least, most) = (text.trim(), Priority::MIN, Priority::MAX);
    text.parse().map_err(|_| {
        tr!(
            "`{}` is no priority; write a whole number from {least} to {most}",
            "`{}` no es una prioridad; escriba un número entero de {least} a {most}",
            excerpt(text, 40)
        )
    })
}

/// Reads `NAME BURSTS [at TIME] [priority P] [estimate E | previous E,BURST]`, with the clauses in
/// any order.
pub fn parse_job(text: &str) -> Result<(String, Job), String> {
    let time = |word: &str| word.parse::<Time>().map_err(|error| error.to_string());
    // People put spaces after commas.
    let text = text.split(',').map(str::trim).collect::<Vec<_>>().join(",");
    let words: Vec<_> = text.split_whitespace().collect();
    let [name, bursts, options @ ..] = &words[..] else {
        return Err(tr!(
            "a job needs a name and its bursts, as in `A 5` or `A 5,2,3 at 4`",
            "un trabajo necesita un nombre y sus ráfagas, como en `A 5` o `A 5,2,3 at 4`"
        ));
    };
    job_key(name)?;
    let bursts = bursts.split(',').map(time).collect::<Result<_, _>>()?;
    let (mut job, mut priority) = (Job { bursts, ..Job::default() }, None);
    for option in options.chunks(2) {
        let predicted = job.prediction != Prediction::Known;
        match (
            option[0].to_lowercase().as_str(),
            option.get(1).map(|word| (word, word.split_once(','))),
        ) {
            ("at", Some((at, _))) if job.arrival.is_none() => job.arrival = Some(time(at)?),
            ("priority", Some((word, _))) if priority.is_none() => {
                priority = Some(parse_priority(word)?)
            }
            ("estimate", Some((estimate, _))) if !predicted => {
                job.prediction = Prediction::First(parse_estimate(estimate)?);
            }
            ("previous", Some((_, Some((estimate, burst))))) if !predicted => {
                let (estimate, burst) = (parse_estimate(estimate)?, time(burst)?);
                job.prediction = Prediction::Previous { estimate, burst };
            }
            _ => {
                return Err(tr!(
                    "cannot read `{}`; after the bursts may come `at TIME`, `priority P`, and either `estimate E` or `previous E,BURST`",
                    "no se entiende `{}`; tras las ráfagas pueden ir `at TIEMPO`, `priority P`, y `estimate E` o `previous E,RÁFAGA`",
                    excerpt(&option.join(" "), 40)
                ));
            }
        }
    }
    job.priority = priority.unwrap_or_default();
    job.check(Scale::fitting(job.times())).map_err(|error| error.to_string())?;
    Ok((name.to_string(), job))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_reads_as_an_exam_sets_it() {
        let time = |text: &str| text.parse::<Time>().unwrap();
        let prediction = Prediction::Previous { estimate: 2.5, burst: time("6") };
        let bursts = ["0", "2", "0.25", "1"].map(time).into();
        let want = Job { bursts, arrival: Some(time("4")), priority: -3, prediction };
        let text = "A 0, 2,0.25,1 previous 2.5, 6 Priority -3 AT 4";
        assert_eq!(parse_job(text), Ok(("A".into(), want)));
    }

    #[test]
    fn a_bad_job_is_refused_with_its_cause() {
        for (bad, cause) in [
            ("A", "needs a name and its bursts"),
            ("A 0", "needs a CPU burst"),
            ("A 0,2", "needs a CPU burst"),
            ("A 5,0,1", "only the first may be 0"),
            ("A 1.2345", "at most three decimals"),
            ("A 1000000000,0.5", "a burst lasts 1 to"),
            ("A 5 at", "cannot read `at`"),
            ("A 5 at 1 at 2", "cannot read `at 2`"),
            ("A 5 priority 0 priority 2", "cannot read `priority 2`"),
            ("A 5 priority 1.5", "is no priority"),
            ("A 5 estimate 1 previous 1,1", "cannot read `previous 1,1`"),
        ] {
            assert!(parse_job(bad).is_err_and(|error| error.contains(cause)), "{bad}");
        }
    }
}
