//! Fitting each gauge's climate and thresholds, and knowing when a stored fit still holds.

use anyhow::Result;
use chrono::Datelike;
use gauges::{
    Basis, Calibration, Date, Driver, Gauge, Period, Record, Series, ThresholdError, Thresholds,
    frequency::{annual_maxima, low_flow_month},
    screening::Norms,
};
use hydro::Basin;
use learn::Progress;
use rayon::prelude::*;
use store::StoredCalibration;
use tracing::info;

use super::{Cycle, GAUGES_PER_CHUNK, load_records};
use crate::output::counted;

const NO_WEATHER: &str = "the gauge has no precipitation and temperature; import them with `floodcast import series`, or fetch them with `floodcast add`";
const NO_CLIMATE: &str = "the gauge has less than a year of precipitation and temperature";

/// What imports since a fit have left of it.
enum Standing {
    Holds(Box<Calibration>),
    /// New days may give thresholds where the record was too short. The driver stays, and so do the flows.
    LacksThresholds(Driver),
    Outdated,
}

/// Days from the issue date on never renew a fit, so that a replay does not change when they do.
/// Nor do this year's new days, so that thresholds move once a year and not every morning.
fn standing(stored: StoredCalibration, issue_date: Date) -> Standing {
    let was_fitted = stored.has_changed_fitted_days();
    let StoredCalibration { calibration, changed_from, .. } = stored;
    let Some(changed) = changed_from else { return Standing::Holds(Box::new(calibration)) };
    match &calibration.driver {
        Err(_) => Standing::Outdated,
        Ok(_) if changed < issue_date && (was_fitted || changed.year() < issue_date.year()) => {
            Standing::Outdated
        }
        Ok(driver) if matches!(calibration.model, Err(ThresholdError::TooShort { .. })) => {
            Standing::LacksThresholds(driver.clone())
        }
        Ok(_) => Standing::Holds(Box::new(calibration)),
    }
}

impl Cycle<'_> {
    /// The calibration of each gauge, for forecasts issued up to this date.
    pub(super) async fn calibrations(&self, gauges: &[Gauge], issue_date: Date) -> Result<Vec<Calibration>> {
        // Fits of schema 7 lack the first word, and were made without screening.
        let settings =
            format!("screened {} {}", self.settings.distribution.name(), self.settings.alert_probability);
        let revision = self.store.revision().await?;
        let (mut fitted, mut stale, mut behind) = (Vec::new(), Vec::new(), 0);
        for (index, gauge) in gauges.iter().enumerate() {
            let stored = self.store.calibration(&gauge.id, &self.model.hash).await?;
            let stored = stored.filter(|stored| stored.settings == settings && !self.refit);
            let is_behind = stored.as_ref().is_some_and(StoredCalibration::has_changed_fitted_days);
            match stored.map_or(Standing::Outdated, |stored| standing(stored, issue_date)) {
                Standing::Holds(calibration) => {
                    behind += usize::from(is_behind);
                    fitted.push((index, *calibration));
                }
                Standing::LacksThresholds(driver) => stale.push((index, Some(driver))),
                Standing::Outdated => stale.push((index, None)),
            }
        }
        if behind > 0 {
            let gauges = counted(behind, "gauge");
            info!(
                "note: later days of {gauges} have changed; the thresholds are kept, unless you pass --refit"
            );
        }
        let progress = Progress::new("fitting thresholds", stale.len());
        for chunk in stale.chunks(GAUGES_PER_CHUNK) {
            let mut records =
                load_records(self.store, chunk.iter().map(|(index, _)| &gauges[*index]), Period::ALL).await?;
            let norms: Vec<Norms> = records.par_iter_mut().map(Record::screen).collect();
            let drivers = records
                .par_iter()
                .zip(chunk)
                .map(|(record, (_, kept))| kept.clone().map_or_else(|| self.driver(record), Ok));
            let fits = self.fit(&records, drivers.collect(), norms)?;
            let named: Vec<_> = records.iter().map(|record| record.gauge.id.as_str()).zip(&fits).collect();
            self.store.put_calibrations(&self.model.hash, &settings, revision, &named).await?;
            fitted.extend(chunk.iter().map(|(index, _)| *index).zip(fits));
            progress.advance(chunk.len());
        }
        fitted.sort_by_key(|(index, _)| *index);
        Ok(fitted.into_iter().map(|(_, fit)| fit).collect())
    }

    fn driver(&self, record: &Record) -> Result<Driver, String> {
        let source = self.model.weather_source(record).ok_or(NO_WEATHER)?;
        let climate = self.model.climate(record, source).ok_or(NO_CLIMATE)?;
        let outside_training = self.model.is_outside_training(&record.gauge, &climate);
        Ok(Driver { weather_source: source.to_owned(), climate, outside_training })
    }

    fn fit(
        &self,
        records: &[Record],
        drivers: Vec<Result<Driver, String>>,
        norms: Vec<Norms>,
    ) -> Result<Vec<Calibration>> {
        let driven =
            records.iter().zip(&drivers).filter_map(|(record, driver)| Some((record, driver.as_ref().ok()?)));
        let basins: Vec<Basin> = driven
            .map(|(record, driver)| Basin::new(record, &driver.weather_source, &driver.climate))
            .collect();
        let mut simulated = self.simulate(&basins)?.into_iter();
        let simulations: Vec<Simulation> = drivers
            .iter()
            .map(|driver| driver.as_ref().ok().and_then(|_| simulated.next()).unwrap_or_default())
            .collect();
        let all = records.par_iter().zip(drivers).zip(simulations).zip(norms);
        Ok(all
            .map(|(((record, driver), simulation), norms)| {
                self.calibration(record, driver, &simulation, norms)
            })
            .collect())
    }

    /// Each basin's whole weather record through the model, without readings.
    fn simulate(&self, basins: &[Basin]) -> Result<Vec<Simulation>> {
        let levels = [0.5, 1.0 - self.settings.alert_probability];
        let flows = self.model.simulate(basins, |flow| flow.quantiles_m3s(levels))?;
        let simulation = |days: &Vec<(Date, [f32; 2])>| {
            let series = |level: usize| {
                Series::from_days(&days.iter().map(|(day, flows)| (*day, flows[level])).collect::<Vec<_>>())
            };
            Simulation { median_m3s: series(0), alerting_m3s: series(1) }
        };
        Ok(flows.iter().map(simulation).collect())
    }

    fn calibration(
        &self,
        observed: &Record,
        driver: Result<Driver, String>,
        simulation: &Simulation,
        norms: Norms,
    ) -> Calibration {
        let (gauge, observed_m3s) = (&observed.gauge, &observed.discharge_m3s());
        let month = |flows: &Series| gauge.water_year_start_month.unwrap_or_else(|| low_flow_month(flows));
        let fit =
            |basis, flows: &Series| Thresholds::fit(basis, self.settings.distribution, flows, month(flows));
        let [record_maxima, model_maxima] =
            [observed_m3s, &simulation.median_m3s].map(|flows| annual_maxima(flows, month(flows)));
        let record = fit(Basis::Record, observed_m3s);
        let model = fit(Basis::Model, &simulation.median_m3s)
            .and_then(|model| model.rare_in(&simulation.alerting_m3s));
        let scaled_model = match (&record, &model) {
            (Err(ThresholdError::TooShort { .. }), Ok(model)) => {
                Calibration::high_flow_ratio(observed_m3s, &simulation.median_m3s)
                    .and_then(|ratio| model.scaled(ratio).rare_in(observed_m3s).ok())
            }
            _ => None,
        };
        Calibration { driver, record, model, scaled_model, record_maxima, model_maxima, norms }
    }
}

#[derive(Default)]
struct Simulation {
    median_m3s: Series,
    /// The flow that is passed with the chance that raises an alert.
    alerting_m3s: Series,
}
