//! What fetching costs, and which way the ensembles come.

use feeds::{EnsembleRoute, Options, RainProduct, open_meteo};
use gauges::Feed;

use super::{NEW_HISTORY_DAYS, glofas, history::wanted_history};
use crate::{Project, track_record::archived_period};

/// Open-Meteo serves the ensembles while a day's fetch takes no more calls than this. Without a key, that is half of the
/// hourly quota, which leaves room for history in the same run. With a key, it is about a thousand points.
const MAX_FREE_CALLS: f64 = 2500.0;
const MAX_PAID_CALLS: f64 = 36_000.0;
/// The usual size of one year of CPC's grids.
const CPC_YEAR_GB: f64 = 0.06;

/// Calls are counted as Open-Meteo counts them.
pub struct FetchCost {
    pub history_calls: f64,
    /// For the archived forecasts and the history of `GloFAS`.
    pub archive_calls: f64,
    pub daily_calls: f64,
    /// The download of CPC's years. It is needed only once for all gauges.
    pub cpc_gb: Option<f64>,
}

fn daily_calls<'a>(options: &Options, feeds: impl Iterator<Item = &'a Feed>, with_ensembles: bool) -> f64 {
    let of_gauge = |feed: &Feed| {
        let points = feed.points.len();
        let ensembles = options.ensembles.iter().filter(|_| with_ensembles);
        // The recent weather costs as much as the newest history.
        2.0 * open_meteo::history_calls(points, NEW_HISTORY_DAYS)
            + ensembles.map(|&model| open_meteo::ensemble_calls(points, model)).sum::<f64>()
            + f64::from(options.glofas)
    };
    feeds.map(of_gauge).sum()
}

pub(super) fn uses_grids<'a>(options: &Options, feeds: impl Iterator<Item = &'a Feed>) -> bool {
    match options.ensemble_route {
        EnsembleRoute::Auto => {
            daily_calls(options, feeds, true)
                > if open_meteo::has_key() { MAX_PAID_CALLS } else { MAX_FREE_CALLS }
        }
        route => route == EnsembleRoute::Grids,
    }
}

impl FetchCost {
    pub(crate) fn of<'a>(project: &Project, feeds: &(impl Iterator<Item = &'a Feed> + Clone)) -> Self {
        let (options, today) = (&project.settings.feeds, project.clock.today());
        let points = feeds.clone().map(|feed| feed.points.len()).sum();
        let archived = archived_period(today).filter(|_| options.archived_forecasts);
        let glofas_calls =
            if options.glofas { feeds.clone().count() as f64 * glofas::history_calls(today) } else { 0.0 };
        Self {
            history_calls: open_meteo::history_calls(points, wanted_history(project).len_days()),
            archive_calls: glofas_calls
                + archived.map_or(0.0, |days| open_meteo::previous_runs_calls(points, days.len_days())),
            daily_calls: daily_calls(options, feeds.clone(), !uses_grids(options, feeds.clone())),
            cpc_gb: options
                .rain
                .contains(&RainProduct::Cpc)
                .then(|| CPC_YEAR_GB * f64::from(options.history_years + 1)),
        }
    }
}
