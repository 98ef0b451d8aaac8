//! The one rule for a gauge's severity. Only evidence that the river is lower can lower or end an alert.

mod readings;
#[cfg(test)]
pub(crate) mod tests;

use gauges::{
    AlertLevel, Cause, GaugeForecast, HighReading, InputSummary, Loss, Run, Severity, Station, Thresholds,
};

pub use self::readings::{Readings, high_reading};

/// An even chance would miss too many floods: a peak's timing spreads its chance over two days.
pub const DEFAULT_PROBABILITY: f64 = 0.3;

/// All that a severity is decided from.
pub struct Evidence<'a> {
    /// Its flows and levels, and as its `reason` why it lacks either.
    pub forecast: &'a GaugeForecast,
    pub inputs: &'a InputSummary,
    pub readings: &'a Readings,
    /// The gauge's live forecasts of the last week and of its open alert, the oldest first.
    pub earlier: &'a [Earlier],
    pub station: &'a Station,
    /// The chance, on any one day, of passing a level that raises an alert.
    pub probability: f64,
}

#[derive(Clone, Debug)]
pub struct Earlier {
    pub severity: Severity,
    pub inputs: InputSummary,
    /// It is one of those that the gauge's open alert rests on.
    pub is_in_alert: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Assessment {
    pub severity: Severity,
    /// It is set whenever the severity is `unknown`.
    pub reason: Option<Cause>,
    pub high_reading: Option<HighReading>,
    pub withdraws_alert: bool,
}

impl Assessment {
    pub fn applied_to(self, forecast: GaugeForecast) -> GaugeForecast {
        let Self { severity, reason, high_reading, withdraws_alert } = self;
        GaugeForecast { severity, reason, high_reading, withdraws_alert, ..forecast }
    }
}

/// The severity is the worst level that some day passes with the alerting chance, or that a trusted reading is
/// above. It is `unknown` instead if that would lower an alert after an input was lost, or if nothing alerts and
/// something keeps the forecast from showing that the river is `normal`.
pub fn assess(evidence: &Evidence) -> Assessment {
    let Evidence { forecast, readings, probability, .. } = *evidence;
    let high_reading = readings.high();
    let passed = worst_passed(forecast, &forecast.alert_levels(), probability)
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
    Assessment { severity, reason, high_reading, withdraws_alert }
}

/// What a stored run says of a gauge today. It can only turn the stored severity into `unknown`.
pub fn as_shown(
    stored: Option<GaugeForecast>,
    gauge_id: &str,
    run: &Run,
    is_stale_on: Option<gauges::Date>,
) -> GaugeForecast {
    let forecast = stored.unwrap_or_else(|| GaugeForecast::unknown(gauge_id, Cause::NotInRun));
    let (issued_on, Some(today)) = (run.issue_date, is_stale_on) else { return forecast };
    let cause =
        if issued_on > today { Cause::IssuedInFuture { issued_on } } else { Cause::OutOfDate { issued_on } };
    GaugeForecast { severity: Severity::Unknown, reason: Some(cause), trend: None, ..forecast }
}

/// Whether a flood is so likely that a lost input could decide it. Only then, or in an alert, do earlier forecasts matter.
pub fn is_near_alert(forecast: &GaugeForecast, probability: f64) -> bool {
    worst_passed(forecast, &forecast.alert_levels(), near_chance(probability, Loss::Reading)).is_some()
}

/// The chance from which a forecast with this loss cannot rule a flood out. A reading is the best evidence that
/// there is, so its loss weighs more.
pub(crate) fn near_chance(probability: f64, loss: Loss) -> f64 {
    probability / if loss == Loss::Reading { 10.0 } else { 3.0 }
}

fn worst_passed(forecast: &GaugeForecast, levels: &[AlertLevel], chance: f64) -> Option<Severity> {
    let is_passed = |level: &&AlertLevel| {
        forecast.days.iter().any(|day| day.flow.exceedance(level.discharge_m3s) >= chance)
    };
    levels.iter().rfind(is_passed).map(|level| level.severity)
}

impl Evidence<'_> {
    fn last_week(&self) -> impl DoubleEndedIterator<Item = &Earlier> {
        self.earlier.iter().filter(|earlier| earlier.inputs.covers(self.inputs.issue_date))
    }

    /// An alert that is still in force above this severity, and that had an input which today's forecast lacks.
    fn held_above(&self, severity: Severity) -> Option<Cause> {
        let raised_by_excluded_reading = |inputs: &InputSummary| {
            inputs.high_reading_on.is_some() && inputs.has_excluded_reading(self.station)
        };
        let judged = self.last_week().filter(|earlier| earlier.severity != Severity::Unknown);
        // What a later forecast has already lowered is no longer in force.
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
        let levels = self.forecast.alert_levels();
        let losses = self
            .last_week()
            .filter_map(|earlier| self.inputs.loss_since(&earlier.inputs, false, self.station));
        losses
            .into_iter()
            .find(|&loss| worst_passed(self.forecast, &levels, near_chance(self.probability, loss)).is_some())
            .map(|loss| Cause::NearAlert { loss })
    }

    /// Official levels are the real river's. A model that runs low could stay under them in a flood.
    fn uncorrected_flood(&self) -> Option<Cause> {
        let GaugeForecast { official, reading, bias_factor, thresholds, .. } = self.forecast;
        let is_uncorrected = !official.is_empty() && reading.is_none() && bias_factor.is_none();
        let own_levels = thresholds.as_ref().filter(|_| is_uncorrected).map(Thresholds::alert_levels)?;
        worst_passed(self.forecast, &own_levels, self.probability).map(|_| Cause::UncorrectedFlow)
    }

    fn is_alert_retracted(&self) -> bool {
        let mut alerting =
            self.earlier.iter().filter(|own| own.is_in_alert && own.severity.is_alert()).peekable();
        alerting.peek().is_some() && alerting.all(|earlier| earlier.inputs.is_retracted(self.station))
    }
}
