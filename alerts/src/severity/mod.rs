//! Decides a gauge's severity. Only evidence that the river is lower can lower or end an alert.

mod readings;
#[cfg(test)]
pub(crate) mod tests;
mod watch;

use gauges::{
    AlertLevel, Cause, ForecastLevels, GaugeForecast, HighReading, InputSummary, Loss, Run, Severity,
    Station, Thresholds, Watch,
};

pub use self::readings::{Readings, high_reading};
use self::watch::watch;

/// The default of the setting `alert_probability`.
pub const DEFAULT_PROBABILITY: f64 = 0.3;
pub const DEFAULT_WATCH_PROBABILITY: f64 = 0.1;

/// The chances of passing a level, on any day of the alert window, that raise an alert and a watch.
#[derive(Clone, Copy, Debug)]
pub struct Probabilities {
    pub alert: f64,
    pub watch: f64,
}

/// The inputs from which a severity is decided.
pub struct Evidence<'a> {
    /// The forecast flows and the levels. If either is missing, its `reason` says why.
    pub forecast: &'a GaugeForecast,
    pub inputs: &'a InputSummary,
    pub readings: &'a Readings,
    /// The gauge's live forecasts of the last week and of its open alert, the oldest first.
    pub earlier: &'a [Earlier],
    pub station: &'a Station,
    pub probabilities: Probabilities,
}

#[derive(Clone, Debug)]
pub struct Earlier {
    pub severity: Severity,
    pub inputs: InputSummary,
    /// Whether this forecast is part of the gauge's open alert.
    pub is_in_alert: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    pub severity: Severity,
    /// Always set if the severity is `unknown`.
    pub reason: Option<Cause>,
    pub high_reading: Option<HighReading>,
    pub withdraws_alert: bool,
    pub watch: Option<Watch>,
}

impl Assessment {
    pub fn applied_to(self, forecast: GaugeForecast) -> GaugeForecast {
        let Self { severity, reason, high_reading, withdraws_alert, watch } = self;
        GaugeForecast { severity, reason, high_reading, withdraws_alert, watch, ..forecast }
    }
}

/// The severity is the worst level that is passed within the alert window with the alert probability, or that a
/// trusted reading is above. It is `unknown` instead if that would lower an alert after an input was lost, or if
/// nothing alerts and something keeps the forecast from showing that the river is `normal`.
pub fn assess(evidence: &Evidence) -> Assessment {
    let Evidence { forecast, readings, inputs, probabilities, .. } = *evidence;
    let high_reading = readings.high();
    let passed = worst_passed(forecast, &forecast.levels.alerting(), probabilities.alert)
        .max(high_reading.map(|high| high.severity));
    let held = evidence.held_above(passed.unwrap_or(Severity::Normal));
    let (no_forecast, no_levels) = if forecast.days.is_empty() {
        (forecast.reason.clone(), None)
    } else {
        (None, forecast.reason.clone())
    };
    let doubt = no_forecast.or_else(|| readings.doubt()).or(no_levels);
    let (severity, reason) = match passed {
        _ if held.is_some() => (Severity::Unknown, doubt.or(held.clone())),
        Some(severity) => (severity, doubt),
        None => match doubt.or_else(|| evidence.uncorrected_flood()).or_else(|| evidence.near_alert()) {
            Some(cause) => (Severity::Unknown, Some(cause)),
            None => (Severity::Normal, None),
        },
    };
    let withdraws_alert = passed.is_none() && held.is_none() && evidence.is_alert_retracted();
    let watch = watch(forecast, inputs.issue_date, probabilities).filter(|_| severity == Severity::Normal);
    Assessment { severity, reason, high_reading, withdraws_alert, watch }
}

/// The forecast to show for a gauge today. It is the stored one with its issued severity, but `unknown` if that is
/// missing or stale.
pub fn forecast_to_show(
    stored: Option<GaugeForecast>,
    gauge_id: &str,
    run: &Run,
    is_stale_on: Option<gauges::Date>,
) -> GaugeForecast {
    let forecast =
        stored.map_or_else(|| GaugeForecast::unknown(gauge_id, Cause::NotInRun), GaugeForecast::as_issued);
    let (issued_on, Some(today)) = (run.issue_date, is_stale_on) else { return forecast };
    let cause =
        if issued_on > today { Cause::IssuedInFuture { issued_on } } else { Cause::OutOfDate { issued_on } };
    GaugeForecast { severity: Severity::Unknown, reason: Some(cause), trend: None, watch: None, ..forecast }
}

/// Whether a flood is likely enough that a lost input could change the severity. Earlier forecasts matter
/// only then, or during an alert.
pub fn is_near_alert(forecast: &GaugeForecast, probability: f64) -> bool {
    worst_passed(forecast, &forecast.levels.alerting(), near_alert_probability(probability, Loss::Reading))
        .is_some()
}

/// The lowest chance of passing a level at which a forecast that has lost this input cannot rule out a flood. It
/// is lower for a lost reading, because readings are the best evidence.
pub(crate) fn near_alert_probability(probability: f64, loss: Loss) -> f64 {
    probability / if loss == Loss::Reading { 10.0 } else { 3.0 }
}

fn worst_passed(forecast: &GaugeForecast, levels: &[AlertLevel], chance: f64) -> Option<Severity> {
    let is_passed = |level: &&AlertLevel| forecast.chance_in_alert_window(level.discharge_m3s) >= chance;
    levels.iter().rfind(is_passed).map(|level| level.severity)
}

impl Evidence<'_> {
    fn last_week(&self) -> impl DoubleEndedIterator<Item = &Earlier> {
        self.earlier.iter().filter(|earlier| earlier.inputs.covers(self.inputs.issue_date))
    }

    /// Finds an alert above `severity` that is still in force, and whose forecast had an input that today's lacks.
    fn held_above(&self, severity: Severity) -> Option<Cause> {
        let raised_by_excluded_reading = |inputs: &InputSummary| {
            inputs.high_reading_on.is_some() && inputs.has_excluded_reading(self.station)
        };
        let judged = self.last_week().filter(|earlier| earlier.severity != Severity::Unknown);
        // A severity that a later forecast has already lowered is no longer in force.
        let mut in_force = Severity::Extreme;
        judged.filter(|earlier| !raised_by_excluded_reading(&earlier.inputs)).rev().find_map(|earlier| {
            in_force = in_force.min(earlier.severity);
            let loss = self
                .inputs
                .loss_since(&earlier.inputs, true, self.station)
                .filter(|_| in_force > severity)?;
            Some(Cause::AlertHeld { severity: in_force, alerted_on: earlier.inputs.issue_date, loss })
        })
    }

    fn near_alert(&self) -> Option<Cause> {
        let levels = self.forecast.levels.alerting();
        let losses = self
            .last_week()
            .filter_map(|earlier| self.inputs.loss_since(&earlier.inputs, false, self.station));
        losses
            .into_iter()
            .find(|&loss| {
                worst_passed(self.forecast, &levels, near_alert_probability(self.probabilities.alert, loss))
                    .is_some()
            })
            .map(|loss| Cause::NearAlert { loss })
    }

    /// Checks uncorrected flows against the model's own thresholds. Official levels describe the real river,
    /// so a model with a low bias could stay below them in a flood.
    fn uncorrected_flood(&self) -> Option<Cause> {
        let ForecastLevels { official, bias_factor, thresholds } = &self.forecast.levels;
        let is_uncorrected =
            !official.is_empty() && self.forecast.inputs.reading.is_none() && bias_factor.is_none();
        let own_levels = thresholds.as_ref().filter(|_| is_uncorrected).map(Thresholds::alert_levels)?;
        worst_passed(self.forecast, &own_levels, self.probabilities.alert).map(|_| Cause::UncorrectedFlow)
    }

    fn is_alert_retracted(&self) -> bool {
        let mut alerting =
            self.earlier.iter().filter(|own| own.is_in_alert && own.severity.is_alert()).peekable();
        alerting.peek().is_some() && alerting.all(|earlier| earlier.inputs.is_retracted(self.station))
    }
}
