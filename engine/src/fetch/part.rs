//! The kinds of data that are fetched for a gauge.

use feeds::{EnsembleModel, Options, RainProduct};
use gauges::Period;

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Readings,
    RealTime,
    Recent,
    Ensemble(EnsembleModel),
    NewHistory,
    Rain(RainProduct),
    Glofas,
    History(Period),
    RainHistory(RainProduct),
    PreviousRuns(Period),
    GlofasHistory,
}

impl Part {
    /// What today's forecast uses, in the order in which it is fetched.
    pub fn of_today(options: &Options) -> Vec<Self> {
        let ensembles = options.ensembles.iter().copied().map(Self::Ensemble);
        let extras =
            options.rain.iter().copied().map(Self::Rain).chain(options.glofas.then_some(Self::Glofas));
        [Self::Readings, Self::RealTime, Self::Recent, Self::NewHistory]
            .into_iter()
            .chain(ensembles)
            .chain(extras)
            .collect()
    }

    /// A stored feed holds its attempts under these names, and messages use them.
    pub fn name(self) -> &'static str {
        match self {
            Self::Readings => "readings",
            Self::RealTime => "real-time readings",
            Self::Recent => "recent weather",
            Self::Ensemble(EnsembleModel::Ifs) => "IFS ensemble",
            Self::Ensemble(EnsembleModel::Aifs) => "AIFS ensemble",
            Self::Ensemble(EnsembleModel::Gefs) => "GEFS ensemble",
            Self::NewHistory => "newest history",
            Self::Rain(RainProduct::Cpc) => "CPC rain",
            Self::Rain(RainProduct::Chirps) => "CHIRPS rain",
            Self::Glofas => "GloFAS forecast",
            Self::History(_) => "history",
            Self::RainHistory(RainProduct::Cpc) => "CPC history",
            Self::RainHistory(RainProduct::Chirps) => "CHIRPS history",
            Self::PreviousRuns(_) => "archived forecasts",
            Self::GlofasHistory => "GloFAS history",
        }
    }

    /// Whether the fetch as a whole fails without it. Of the ensembles, one is enough.
    pub fn is_essential(self) -> bool {
        matches!(self, Self::Readings | Self::Recent | Self::NewHistory | Self::History(_))
    }
}
