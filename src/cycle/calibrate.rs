//! Fitting each gauge's climate and thresholds, and knowing when a stored fit still holds.

use anyhow::Result;
use gauges::{
    Basis, Calibration, Climate, Gauge, Period, Record, Series, ThresholdError, Thresholds, add_days,
    frequency::low_flow_month, valid_date,
};
use hydro::{Basin, Request};
use learn::Progress;
use rayon::prelude::*;
use store::StoredCalibration;

use super::{Cycle, GAUGES_PER_CHUNK, load_records};

/// A gauge's calibration, or the reason that it has none.
pub type Fitted = Result<Calibration, String>;

const NO_WEATHER: &str =
    "the gauge has no precipitation and temperature; import them with `floodcast import series`";
const NO_CLIMATE: &str = "the gauge has less than a year of precipitation and temperature";

/// What imports since a fit have left of it.
enum Standing {
    Holds(Box<Calibration>),
    /// New data may now give thresholds where there were none. Its weather source and climate stay.
    LacksThresholds(String, Climate),
    Outdated,
}

impl Cycle<'_> {
    /// The calibration of each gauge, for forecasts issued in `year`.
    ///
    /// Values of that year or later do not renew a fit. So thresholds move once a year and not with
    /// each morning's reading, and a replay does not change when later days do.
    pub(super) async fn calibrations(&self, gauges: &[Gauge], year: i32) -> Result<Vec<Fitted>> {
        let settings = format!("{} {}", self.settings.distribution.name(), self.settings.alert_probability);
        let revision = self.store.revision().await?;
        let (mut fitted, mut stale) = (Vec::new(), Vec::new());
        for (index, gauge) in gauges.iter().enumerate() {
            let stored = self.store.calibration(&gauge.id, &self.model.hash).await?;
            let stored = stored.filter(|stored| stored.settings == settings && !self.refit);
            match stored.map_or(Standing::Outdated, |stored| standing(stored, year)) {
                Standing::Holds(calibration) => fitted.push((index, Ok(*calibration))),
                Standing::LacksThresholds(source, climate) => stale.push((index, Some((source, climate)))),
                Standing::Outdated => stale.push((index, None)),
            }
        }
        let progress = Progress::new("fitting thresholds", stale.len());
        for chunk in stale.chunks(GAUGES_PER_CHUNK) {
            let records =
                load_records(self.store, chunk.iter().map(|(index, _)| &gauges[*index]), Period::ALL).await?;
            let drivers = records
                .par_iter()
                .zip(chunk)
                .map(|(record, (_, kept))| kept.clone().map_or_else(|| self.driver(record), Ok));
            let fits = self.fit(&records, &drivers.collect::<Vec<_>>())?;
            let named = records
                .iter()
                .zip(&fits)
                .filter_map(|(record, fit)| Some((record.gauge.id.as_str(), fit.as_ref().ok()?)));
            self.store
                .put_calibrations(&self.model.hash, &settings, revision, &named.collect::<Vec<_>>())
                .await?;
            fitted.extend(chunk.iter().map(|(index, _)| *index).zip(fits));
            progress.advance(chunk.len());
        }
        fitted.sort_by_key(|(index, _)| *index);
        Ok(fitted.into_iter().map(|(_, fit)| fit).collect())
    }

    /// The weather source that drives the gauge, and its climate.
    fn driver(&self, record: &Record) -> Result<(String, Climate), String> {
        let source = self.model.weather_source(record).ok_or(NO_WEATHER)?;
        Ok((source.to_owned(), self.model.climate(record, source).ok_or(NO_CLIMATE)?))
    }

    fn fit(&self, records: &[Record], drivers: &[Result<(String, Climate), String>]) -> Result<Vec<Fitted>> {
        let driven =
            records.iter().zip(drivers).filter_map(|(record, driver)| Some((record, driver.as_ref().ok()?)));
        let basins: Vec<Basin> =
            driven.map(|(record, (source, climate))| Basin::new(record, source, climate)).collect();
        let simulations = self.simulate(&basins)?;
        let fits: Vec<Calibration> = basins
            .par_iter()
            .zip(simulations)
            .map(|(basin, flows)| self.calibration(basin, &flows))
            .collect();
        let mut fits = fits.into_iter();
        Ok(drivers
            .iter()
            .filter_map(|driver| driver.as_ref().err().cloned().map(Err).or_else(|| fits.next().map(Ok)))
            .collect())
    }

    /// Each basin's whole weather record through the model, without readings.
    fn simulate(&self, basins: &[Basin]) -> Result<Vec<Simulation>> {
        let requests = basins.par_iter().enumerate().flat_map_iter(|(index, basin)| {
            let dates = basin.weather_period().into_iter().flat_map(Period::days).map(|day| add_days(day, 1));
            let request =
                move |issue_date| Request { basin: index, issue_date, uses_readings: false, members: &[] };
            dates.filter(|&date| basin.weather_gap_days(date).is_ok()).map(request)
        });
        let requests: Vec<Request> = requests.collect();
        let levels = [0.5, 1.0 - self.settings.alert_probability];
        let flows = self
            .model
            .predict(basins, &requests, |days| levels.map(|level| days[0].quantiles_m3s([level])[0]))?;
        let mut days = vec![[Vec::new(), Vec::new()]; basins.len()];
        for (request, flows) in requests.iter().zip(flows) {
            for (days, flow) in days[request.basin].iter_mut().zip(flows) {
                days.push((valid_date(request.issue_date, 0), flow));
            }
        }
        let simulation = |[median, alerting]: &[Vec<_>; 2]| Simulation {
            median_m3s: Series::from_days(median),
            alerting_m3s: Series::from_days(alerting),
        };
        Ok(days.iter().map(simulation).collect())
    }

    fn calibration(&self, basin: &Basin, simulation: &Simulation) -> Calibration {
        let (gauge, observed_m3s) = (&basin.record.gauge, &basin.discharge_m3s);
        let fit = |basis, flows: &Series| {
            let month = gauge.water_year_start_month.unwrap_or_else(|| low_flow_month(flows));
            Thresholds::fit(basis, self.settings.distribution, flows, month)
        };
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
        Calibration {
            weather_source: basin.source.to_owned(),
            climate: basin.climate.clone(),
            outside_training: self.model.is_outside_training(gauge, basin.climate),
            record,
            model,
            scaled_model,
        }
    }
}

struct Simulation {
    median_m3s: Series,
    /// The flow that is passed with the chance that raises an alert.
    alerting_m3s: Series,
}

fn standing(StoredCalibration { calibration, changes, .. }: StoredCalibration, year: i32) -> Standing {
    match changes.first_year {
        _ if changes.gauge => Standing::Outdated,
        Some(changed) if changed < year => Standing::Outdated,
        Some(_)
            if calibration.thresholds(calibration.allows_readings()).is_err()
                || !calibration.allows_readings() =>
        {
            Standing::LacksThresholds(calibration.weather_source, calibration.climate)
        }
        _ => Standing::Holds(Box::new(calibration)),
    }
}
