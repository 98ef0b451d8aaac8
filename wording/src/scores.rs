//! Words for evaluations and their scores.

use gauges::skill::{ARCHIVED_WEATHER, LIVE_WEATHER, OBSERVED_WEATHER, SIMULATED_WEATHER, Share};

/// Why an evaluation can lack the score of floods warned of in time.
pub const WARNINGS_NOT_SCORED: &str = "Floods warned of in time were not scored. That needs forecasts of lead 7, \
    readings of those days, and a flow record that is long enough to give a 2-year flow.";

/// Shown with every replay that had observed weather.
pub const PERFECT_FORESIGHT: &str =
    "This replay used the weather that really came, which no real forecast has.";

/// Names the weather of an evaluation, and says if no live run can have it.
pub fn scored_weather(name: &str) -> String {
    match name {
        OBSERVED_WEATHER => "the weather that really came, which no real forecast has".into(),
        SIMULATED_WEATHER => {
            "simulated weather forecasts, which are the observed weather with random errors".into()
        }
        ARCHIVED_WEATHER => "archived forecasts of ECMWF's weather model".into(),
        LIVE_WEATHER => "the weather that each live forecast had".into(),
        name => format!("{name} weather"),
    }
}

/// A caveat for shares of floods, if there are too few floods to trust them.
pub fn few_floods(floods: usize) -> Option<String> {
    const ENOUGH: usize = 10;
    (1..ENOUGH).contains(&floods).then(|| {
        format!(
            "These shares rest on only {}, so the next floods may go very differently.",
            crate::counted(floods, "flood")
        )
    })
}

/// "60 % (48-71)", or a dash if there is nothing to take a share of.
pub fn share(share: Option<Share>) -> String {
    share.map_or("-".into(), |Share { share, lower, upper }| {
        format!("{:.0} % ({:.0}-{:.0})", 100.0 * share, 100.0 * lower, 100.0 * upper)
    })
}
