//! Step "calibrate": fits each gauge's climate indices and thresholds, unless the stored fit is still valid.

use chrono::Datelike;
use gauges::{
    Basis, Calibration, Date, Driver, Gauge, MissingInput, Period, Record, Series, ThresholdError,
    Thresholds,
    frequency::{annual_maxima, low_flow_month},
    screening::Norms,
};
use hydro::Basin;
use rayon::prelude::*;
use store::StoredCalibration;
use wording::counted;

use super::{GAUGES_PER_CHUNK, Pipeline, load_records};
use crate::{Result, models::calibration_key};

/// The state of a stored calibration after the imports since it was fitted.
enum Validity {
    Valid(Box<Calibration>),
    /// New days may give thresholds where the record was too short. The driver is kept, so the flows do not change.
    LacksThresholds(Driver),
    Outdated,
}

/// Days from the issue date on never outdate a fit, so that a replay does not change when they do.
/// New days of this year do not either, so that thresholds move once a year and not every morning.
fn validity(stored: StoredCalibration, issue_date: Date) -> Validity {
    let was_fitted = stored.has_changed_fitted_days();
    let StoredCalibration { calibration, changed_from, .. } = stored;
    let Some(changed) = changed_from else { return Validity::Valid(Box::new(calibration)) };
    match &calibration.driver {
        Err(_) => Validity::Outdated,
        Ok(_) if changed < issue_date && (was_fitted || changed.year() < issue_date.year()) => {
            Validity::Outdated
        }
        Ok(driver) if matches!(calibration.model, Err(ThresholdError::TooShort { .. })) => {
            Validity::LacksThresholds(driver.clone())
        }
        Ok(_) => Validity::Valid(Box::new(calibration)),
    }
}

impl Pipeline<'_> {
    /// The calibration of each gauge, for forecasts issued up to this date.
    pub async fn calibrate(&self, gauges: &[Gauge], issue_date: Date) -> Result<Vec<Calibration>> {
        self.calibrate_without(gauges, issue_date, None).await
    }

    /// The calibration of each gauge for reforecasts of this period. The model does not adapt to the period's flows.
    pub async fn calibrate_for_scoring(&self, gauges: &[Gauge], period: Period) -> Result<Vec<Calibration>> {
        self.calibrate_without(gauges, period.to, self.model.adapts().then_some(period)).await
    }

    async fn calibrate_without(
        &self,
        gauges: &[Gauge],
        issue_date: Date,
        hidden: Option<Period>,
    ) -> Result<Vec<Calibration>> {
        let key = calibration_key(&self.model.hash, hidden);
        // Fits of schema 7 were made without screening. They lack the first word, so they are made again.
        let settings =
            format!("screened {} {}", self.settings.distribution.into_str(), self.settings.alert_probability);
        let revision = self.store.revision().await?;
        let (mut fitted, mut stale, mut behind) = (Vec::new(), Vec::new(), 0);
        for (index, gauge) in gauges.iter().enumerate() {
            let stored = self.store.calibration(&gauge.id, &key).await?;
            let stored = stored.filter(|stored| stored.settings == settings && !self.refit);
            let is_behind = stored.as_ref().is_some_and(StoredCalibration::has_changed_fitted_days);
            match stored.map_or(Validity::Outdated, |stored| validity(stored, issue_date)) {
                Validity::Valid(calibration) => {
                    behind += usize::from(is_behind);
                    fitted.push((index, *calibration));
                }
                Validity::LacksThresholds(driver) => stale.push((index, Some(driver))),
                Validity::Outdated => stale.push((index, None)),
            }
        }
        if behind > 0 {
            let gauges = counted(behind, "gauge");
            self.progress.note(format_args!(
                "note: the data of {gauges} have changed since the thresholds were fitted; the thresholds \
                 are kept unless you pass --refit"
            ));
        }
        let task = self.progress.task("fitting thresholds", stale.len());
        for chunk in stale.chunks(GAUGES_PER_CHUNK) {
            let mut records =
                load_records(self.store, chunk.iter().map(|(index, _)| &gauges[*index]), Period::ALL).await?;
            let norms: Vec<Norms> = records.par_iter_mut().map(Record::screen).collect();
            let drivers = records.par_iter_mut().zip(chunk).map(|(record, (_, kept))| match kept {
                Some(driver) => {
                    self.model.prepare(record, Some(driver));
                    Ok(driver.clone())
                }
                None => self.model.driver_of_any_rain(record),
            });
            let mut drivers: Vec<_> = drivers.collect();
            let new = records.iter().zip(&mut drivers).zip(chunk).filter(|(_, (_, kept))| kept.is_none());
            let new = new.filter_map(|((record, driver), _)| Some((record, driver.as_mut().ok()?)));
            self.model.adapt(&mut new.collect::<Vec<_>>(), hidden)?;
            let fits = self.fit(&records, drivers, norms)?;
            let named: Vec<_> = records.iter().map(|record| record.gauge.id.as_str()).zip(&fits).collect();
            self.store.put_calibrations(&key, &settings, revision, &named).await?;
            if hidden.is_some() {
                self.stand_in_until_first_run(named, revision).await?;
            }
            fitted.extend(chunk.iter().map(|(index, _)| *index).zip(fits));
            task.advance(chunk.len())?;
        }
        fitted.sort_by_key(|(index, _)| *index);
        Ok(fitted.into_iter().map(|(_, fit)| fit).collect())
    }

    /// Pages and triggers need thresholds before the model's first run. That run fits its own, as the settings differ.
    async fn stand_in_until_first_run(&self, fits: Vec<(&str, &Calibration)>, revision: i64) -> Result<()> {
        let mut lacking = Vec::new();
        for (id, fit) in fits {
            if self.store.calibration(id, &self.model.hash).await?.is_none() {
                lacking.push((id, fit));
            }
        }
        Ok(self.store.put_calibrations(&self.model.hash, "", revision, &lacking).await?)
    }

    fn fit(
        &self,
        records: &[Record],
        drivers: Vec<Result<Driver, MissingInput>>,
        norms: Vec<Norms>,
    ) -> Result<Vec<Calibration>> {
        let driven =
            records.iter().zip(&drivers).filter_map(|(record, driver)| Some((record, driver.as_ref().ok()?)));
        let basins: Vec<Basin> = driven.map(|(record, driver)| Basin::of_driver(record, driver)).collect();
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

    /// Runs the model over each basin's whole weather record, without readings.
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
        driver: Result<Driver, MissingInput>,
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
            .and_then(|model| model.if_rarely_exceeded_in(&simulation.alerting_m3s));
        let scaled_model = match (&record, &model) {
            (Err(ThresholdError::TooShort { .. }), Ok(model)) => {
                Calibration::high_flow_ratio(observed_m3s, &simulation.median_m3s)
                    .and_then(|ratio| model.scaled(ratio).if_rarely_exceeded_in(observed_m3s).ok())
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
