//! The shares of floods warned of and of false alerts, at one gauge or pooled over many.

use serde::Serialize;
use utoipa::ToSchema;

use super::{WarningCounts, YearCounts};
use crate::skill::Share;

/// A share is null if there was no flood, or no alert.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct WarningRates {
    pub floods: usize,
    /// The share of floods for which the forecast of that morning alerted.
    pub warned_0d: Option<Share>,
    /// The same for the forecast of two days before.
    pub warned_2d: Option<Share>,
    pub warned_4d: Option<Share>,
    /// The median number of days for which the alert had been in force when a flood began, among the floods that were
    /// warned of on the day. It counts up to 6 days. Null in scores of earlier versions.
    pub usual_warning_days: Option<f64>,
    /// The alerts whose outcome is known.
    pub alerts: usize,
    /// The share of alerts that no flood followed.
    pub false_alerts: Option<Share>,
}

impl WarningRates {
    pub fn of(counts: impl IntoIterator<Item = YearCounts>) -> Self {
        let years = YearCounts::by_year(counts);
        let [warned_0d, warned_2d, warned_4d] = std::array::from_fn(|index| {
            Share::of_years(years.iter().map(|year| (year.warned[index], year.floods)))
        });
        let total = YearCounts::total(&years);
        Self {
            floods: total.floods,
            warned_0d,
            warned_2d,
            warned_4d,
            usual_warning_days: total.usual_warning_days(),
            alerts: total.alerts,
            false_alerts: Share::of_years(years.iter().map(|year| (year.false_alerts, year.alerts))),
        }
    }

    /// In the order of [`super::WARNING_DAYS`].
    pub fn warned(&self) -> [Option<Share>; 3] {
        [self.warned_0d, self.warned_2d, self.warned_4d]
    }
}

/// Floods warned of in time. A flood is a rise above the record's 2-year flow after seven days below it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, ToSchema)]
pub struct WarningSummary {
    pub gauges: usize,
    /// A forecast alerted if its chance of a flood within the week was at least this.
    pub alert_probability: f64,
    pub forecast: WarningRates,
    /// It alerts if the river would pass the level within the week, should its last daily rise go on.
    pub persistence: WarningRates,
    /// It alerts by how often that season had a flood outside the scored period. Null if there are too few such years.
    pub climatology: Option<WarningRates>,
}

impl WarningSummary {
    /// Pools the gauges of one evaluation. Returns `None` if there are none.
    pub fn of<'a>(gauges: impl IntoIterator<Item = &'a WarningCounts>) -> Option<Self> {
        let gauges: Vec<&WarningCounts> = gauges.into_iter().collect();
        let pooled = WarningCounts::pooled(gauges.iter().copied())?;
        Some(Self {
            gauges: gauges.len(),
            alert_probability: pooled.alert_probability,
            forecast: WarningRates::of(pooled.forecast),
            persistence: WarningRates::of(pooled.persistence),
            climatology: pooled.climatology.map(WarningRates::of),
        })
    }

    /// The forecast and then each baseline that could be scored, with their names.
    pub fn rows(&self) -> impl Iterator<Item = (&'static str, WarningRates)> + use<> {
        let climatology = self.climatology.map(|rates| ("climatology", rates));
        [("forecast", self.forecast), ("persistence", self.persistence)].into_iter().chain(climatology)
    }
}
