//! What is fitted once for a gauge and a river model, and then held fixed.

use serde::{Deserialize, Serialize};

use crate::{
    Adaptation, AlertLevel, Basis, Climate, Date, MissingInput, NoThresholds, OfficialLevelError, RainSource,
    Series, Station, TemperatureSource, ThresholdError, Thresholds,
    frequency::{AnnualMaximum, Fit},
    screening::Norms,
};

/// The model's levels are scaled to a short record only if the two share this many days.
const MIN_OVERLAP_DAYS: usize = 365;
/// The share of days that count as high flow in that scaling.
const HIGH_FLOW_SHARE: f64 = 0.02;

/// The weather source and climate indices that the river model uses for a gauge.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Driver {
    /// The source of its precipitation and temperature.
    pub weather_source: String,
    pub climate: Climate,
    /// The basin's area or climate lies outside what the model learned from.
    pub outside_training: bool,
    /// For a model that reads any rain source: the main source, and up to two more.
    #[serde(default)]
    pub rain_sources: Vec<RainSource>,
    #[serde(default)]
    pub adaptation: Option<Adaptation>,
    /// `None` if the weather source has its own temperature.
    #[serde(default)]
    pub temperature: Option<TemperatureSource>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// The model's inputs, or the reason why it cannot run on this gauge.
    pub driver: Result<Driver, MissingInput>,
    pub record: Result<Thresholds, ThresholdError>,
    pub model: Result<Thresholds, ThresholdError>,
    /// The model's thresholds scaled to the real river, for a record that is too short.
    pub scaled_model: Option<Thresholds>,
    /// The annual maxima that `record` and `model` were fitted to.
    #[serde(default)]
    pub record_maxima: Vec<AnnualMaximum>,
    #[serde(default)]
    pub model_maxima: Vec<AnnualMaximum>,
    /// Statistics of the whole record, which new values are screened against.
    #[serde(default)]
    pub norms: Norms,
}

impl Calibration {
    /// The ratio of observed to simulated high flows over the days that both have.
    pub fn high_flow_ratio(observed_m3s: &Series, simulated_m3s: &Series) -> Option<f64> {
        let (observed, simulated): (Vec<f32>, Vec<f32>) =
            observed_m3s.days().filter_map(|(day, flow)| Some((flow, simulated_m3s.get(day)?))).unzip();
        if observed.len() < MIN_OVERLAP_DAYS {
            return None;
        }
        let high_flow = |mut flows: Vec<f32>| {
            flows.sort_by(|a, b| b.total_cmp(a));
            f64::from(flows[..(flows.len() as f64 * HIGH_FLOW_SHARE) as usize].iter().sum::<f32>())
        };
        Some(high_flow(observed) / high_flow(simulated)).filter(|ratio| ratio.is_normal())
    }

    fn has_short_record(&self) -> bool {
        matches!(self.record, Err(ThresholdError::TooShort { .. }))
    }

    /// The station's levels, unless the flow record shows that no flood would reach them.
    pub fn official_levels(
        &self,
        station: &Station,
        date: Date,
    ) -> Result<Vec<AlertLevel>, OfficialLevelError> {
        let levels = station.official_levels(date)?;
        let rare_m3s = self.record.as_ref().ok().and_then(|own| own.discharge_m3s(50.0));
        let is_far = levels
            .first()
            .zip(rare_m3s)
            .is_some_and(|(lowest, rare_m3s)| lowest.discharge_m3s > 2.0 * rare_m3s);
        if is_far { Err(OfficialLevelError::FarAboveFloods) } else { Ok(levels) }
    }

    /// Whether a forecast may use readings. They move it to the scale of the real river, so they are not
    /// allowed if the only thresholds are the model's unscaled ones.
    pub fn allows_readings(&self, station: &Station, date: Date) -> bool {
        !self.has_short_record()
            || self.scaled_model.is_some()
            || self.model.is_err()
            || station.official_levels(date).is_ok_and(|levels| !levels.is_empty())
    }

    /// The thresholds for a forecast made with or without readings. If the record shows that the river is dry
    /// or regulated, the model's thresholds are not used either.
    pub fn thresholds(&self, uses_readings: bool) -> Result<&Thresholds, NoThresholds> {
        self.fit(uses_readings).map_err(|error| self.no_thresholds(uses_readings, error.clone()))
    }

    fn no_thresholds(&self, uses_readings: bool, error: ThresholdError) -> NoThresholds {
        if self.is_judged_by_record(uses_readings) {
            NoThresholds::Record(error)
        } else {
            NoThresholds::Model(error)
        }
    }

    pub fn thresholds_if_any(&self, uses_readings: bool) -> Option<&Thresholds> {
        self.fit(uses_readings).ok()
    }

    fn is_judged_by_record(&self, uses_readings: bool) -> bool {
        uses_readings || (self.record.is_err() && !self.has_short_record())
    }

    fn fit(&self, uses_readings: bool) -> Result<&Thresholds, &ThresholdError> {
        if self.is_judged_by_record(uses_readings) {
            self.record.as_ref().or_else(|error| self.scaled_model.as_ref().ok_or(error))
        } else {
            self.model.as_ref()
        }
    }

    pub fn maxima(&self, basis: Basis) -> &[AnnualMaximum] {
        if basis == Basis::Record { &self.record_maxima } else { &self.model_maxima }
    }

    /// The flow of any return period, for a forecast made with or without readings.
    pub fn return_level_m3s(&self, years: f64, uses_readings: bool) -> Result<f64, NoThresholds> {
        let thresholds = self.thresholds(uses_readings)?;
        let maxima: Vec<f64> = self.maxima(thresholds.basis).iter().map(|year| year.discharge_m3s).collect();
        let fit = Fit::new(thresholds.distribution, &maxima)
            .map_err(|error| self.no_thresholds(uses_readings, error.into()))?;
        Ok(fit.return_level(years).max(0.0) * thresholds.scaled_by.unwrap_or(1.0))
    }

    /// The ratio of the real river's flow to the model's flow without readings, at the threshold nearest to
    /// `flow_m3s`. `None` without a record.
    pub fn bias_factor(&self, flow_m3s: f64) -> Option<f64> {
        let (real, model) = (self.thresholds_if_any(true)?, self.thresholds_if_any(false)?);
        let pairs = real
            .levels
            .iter()
            .zip(&model.levels)
            .map(|(real, model)| (real.discharge_m3s, model.discharge_m3s));
        let nearest = pairs.min_by(|a, b| (a.0 - flow_m3s).abs().total_cmp(&(b.0 - flow_m3s).abs()));
        nearest.map(|(real, model)| real / model)
    }

    /// The last day that any thresholds were fitted to.
    pub fn fitted_through(&self) -> Option<Date> {
        self.record.iter().chain(&self.model).map(|thresholds| thresholds.period.to).max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::new_year;

    #[test]
    fn the_high_flow_ratio_needs_a_year_of_overlap() {
        let simulated = Series::new(new_year(2000), (0..4000).map(|day| (day % 97) as f32).collect());
        let observed = |days: &str| simulated.map(|flow| 1.5 * flow).within(&[days.parse().unwrap()]);
        assert_eq!(Calibration::high_flow_ratio(&observed("2003-01-01..2004-12-31"), &simulated), Some(1.5));
        assert_eq!(Calibration::high_flow_ratio(&observed("2003-01-01..2003-10-31"), &simulated), None);
    }
}
