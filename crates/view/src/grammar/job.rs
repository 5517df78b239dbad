//! A textbook job, as in `A 5,2,3 at 4`.

use redistinto_protocol::text::excerpt;
use redistinto_protocol::{Job, Key, Prediction, Tick};

/// The key that a job asks for on each of its ticks.
pub fn job_key(name: &str) -> Result<Key, String> {
    format!("job:{name}").parse().map_err(|error| format!("`job:NAME` must be a key: {error}"))
}

pub(super) fn parse_estimate(text: &str) -> Result<f64, String> {
    Prediction::parse_estimate(text).map_err(|error| error.to_string())
}

/// Reads `NAME BURSTS [at TICK] [estimate E | previous E,BURST]`.
pub fn parse_job(text: &str) -> Result<(String, Job), String> {
    let ticks = |word: &str| {
        word.parse::<Tick>()
            .map_err(|_| format!("`{}` is no whole number of ticks", excerpt(word, 40)))
    };
    // People put spaces after commas.
    let text = text.split(',').map(str::trim).collect::<Vec<_>>().join(",");
    let words: Vec<_> = text.split_whitespace().collect();
    let [name, bursts, options @ ..] = &words[..] else {
        return Err("a job needs a name and its bursts, as in `A 5` or `A 5,2,3 at 4`".into());
    };
    job_key(name)?;
    let bursts = bursts.split(',').map(ticks).collect::<Result<_, _>>()?;
    let mut job = Job { bursts, arrival: None, prediction: Prediction::Known };
    for option in options.chunks(2) {
        let predicted = job.prediction != Prediction::Known;
        match (
            option[0].to_lowercase().as_str(),
            option.get(1).map(|word| (word, word.split_once(','))),
        ) {
            ("at", Some((tick, _))) if job.arrival.is_none() => job.arrival = Some(ticks(tick)?),
            ("estimate", Some((estimate, _))) if !predicted => {
                job.prediction = Prediction::First(parse_estimate(estimate)?);
            }
            ("previous", Some((_, Some((estimate, burst))))) if !predicted => {
                let (estimate, burst) = (parse_estimate(estimate)?, ticks(burst)?);
                job.prediction = Prediction::Previous { estimate, burst };
            }
            _ => {
                return Err(format!(
                    "cannot read `{}`; after the bursts may come `at TICK`, and either `estimate E` or `previous E,BURST`",
                    excerpt(&option.join(" "), 40)
                ));
            }
        }
    }
    job.check().map_err(|error| error.to_string())?;
    Ok((name.to_string(), job))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_reads_as_an_exam_sets_it() {
        let prediction = Prediction::Previous { estimate: 2.5, burst: 6 };
        let want = Job { bursts: vec![5, 2, 3], arrival: Some(4), prediction };
        assert_eq!(parse_job("A 5, 2,3 previous 2.5, 6 AT 4"), Ok(("A".into(), want)));
        for bad in
            ["A", "A 0", "A 5,2", "A 5 at", "A 5 at 1 at 2", "A 5 estimate 1 previous 1,1", "A 1.5"]
        {
            assert!(parse_job(bad).is_err(), "{bad}");
        }
    }
}
