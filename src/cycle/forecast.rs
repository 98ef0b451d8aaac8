//! One run: every gauge's forecast for one issue date.

use anyhow::{Result, bail, ensure};
use chrono::Datelike;
use gauges::{
    Clock, Date, FlowDistribution, ForecastDay, GaugeForecast, Period, Run, RunKind, Severity, add_days,
};
use hydro::{Mixture, Request, hindcast_start};
use learn::Progress;
use sha2::{Digest, Sha256};
use store::Saved;

use super::{
    Cycle, GAUGES_PER_CHUNK, load_records,
    setup::{Basins, Setup},
};

pub struct Issued {
    pub run: Run,
    pub saved: Saved,
    pub forecasts: Vec<GaugeForecast>,
}

impl Cycle<'_> {
    /// Forecasts every gauge, and stores the run with its alerts.
    pub async fn forecast(&self, issue_date: Date, clock: Clock) -> Result<Issued> {
        let today = clock.today();
        ensure!(issue_date <= today, "cannot issue a forecast on {issue_date}: today is {today} (UTC)");
        let gauges = self.store.gauges().await?;
        let fitted = self.calibrations(&gauges, issue_date.year()).await?;
        let drawn =
            self.outlook.draw(self.store, &gauges, Period { from: issue_date, to: issue_date }).await?;

        // Nothing from the issue date on is even read.
        let read = Period { from: self.outlook.first_day_read(issue_date), to: add_days(issue_date, -1) };
        let (mut forecasts, mut inputs) = (Vec::new(), Sha256::new());
        let progress = Progress::new("forecasting", gauges.len());
        for (gauges, fitted) in gauges.chunks(GAUGES_PER_CHUNK).zip(fitted.chunks(GAUGES_PER_CHUNK)) {
            let records = load_records(self.store, gauges, read).await?;
            let basins = Basins::new(&records, fitted);
            let setups: Vec<Setup> =
                (0..basins.basins.len()).map(|i| self.setup(&basins, i, issue_date, Some(&drawn))).collect();
            let requests: Vec<Request> = setups.iter().filter_map(Setup::request).collect();
            let flows = self.model.predict(&basins.basins, &requests, |days| {
                days.iter().map(Mixture::distribution).collect()
            })?;
            let mut flows = flows.into_iter();
            for setup in &setups {
                let flows: Vec<FlowDistribution> =
                    setup.request().and_then(|_| flows.next()).unwrap_or_default();
                forecasts.push(self.judge(&basins, setup, &flows));
                hash_inputs(&mut inputs, &basins, setup);
            }
            let unfitted =
                gauges.iter().zip(fitted).filter_map(|(gauge, fit)| Some((gauge, fit.as_ref().err()?)));
            forecasts.extend(unfitted.map(|(gauge, reason)| GaugeForecast::unknown(&gauge.id, reason)));
            progress.advance(gauges.len());
        }
        drop(progress);
        if forecasts.iter().all(|forecast| forecast.days.is_empty() && !forecast.severity.is_alert()) {
            let Some(GaugeForecast { gauge_id, reason: Some(reason), .. }) = forecasts.first() else {
                bail!("the project has no gauges; add them with `floodcast import`");
            };
            bail!("no gauge can be forecast on {issue_date}, so nothing was stored. {gauge_id}: {reason}");
        }

        let mut run = Run {
            kind: if issue_date == today { RunKind::Live } else { RunKind::Replay },
            issue_date,
            issued_at: chrono::DateTime::UNIX_EPOCH,
            model: self.model.hash.clone(),
            weather: self.outlook.name().to_owned(),
            weather_model: self.outlook.emulator().map(|emulator| emulator.hash.clone()),
            members: self.outlook.members,
            seed: self.outlook.seed,
            assimilation: self.assimilation,
            alert_probability: self.settings.alert_probability,
            complete: forecasts.iter().all(|forecast| forecast.severity != Severity::Unknown),
        };
        inputs.update(serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), &run, &forecasts))?);
        run.issued_at = clock.now();
        let saved = self.store.put_run(&run, &format!("{:x}", inputs.finalize()), &forecasts).await?;
        Ok(Issued { run, saved, forecasts })
    }

    /// `flows` run from lead 0, and are empty if there is no forecast.
    fn judge(&self, basins: &Basins, setup: &Setup, flows: &[FlowDistribution]) -> GaugeForecast {
        let calibration = basins.calibrations[setup.basin];
        let thresholds = calibration.thresholds(setup.reading.is_some());
        let days: Vec<ForecastDay> = flows
            .iter()
            .enumerate()
            .skip(1)
            .map(|(lead_days, &flow)| ForecastDay { lead_days, flow })
            .collect();
        let read_yesterday = setup.reading.filter(|reading| reading.date == add_days(setup.issue_date, -1));
        let yesterday_m3s = read_yesterday
            .map(|reading| reading.discharge_m3s)
            .or(flows.first().map(|flow| flow.quantile_m3s(0.5)));
        let weather = setup.weather.as_ref();
        let mut forecast = GaugeForecast {
            gauge_id: basins.basins[setup.basin].record.gauge.id.clone(),
            severity: Severity::Unknown,
            reason: weather.err().or(thresholds.as_ref().err()).cloned(),
            trend: yesterday_m3s.and_then(|flow| alerts::trend(flow, &days)),
            thresholds: thresholds.ok().cloned(),
            reading: setup.reading,
            weather_source: Some(calibration.weather_source.clone()),
            weather_gap_days: weather.map_or(0, |weather| weather.gap_days),
            climate_period: Some(calibration.climate.period),
            outside_training: calibration.outside_training,
            members: weather.map_or(0, |weather| weather.members.len()),
            days,
        };
        forecast.severity = alerts::severity(&forecast, setup.issue_date, self.settings.alert_probability);
        forecast
    }
}

/// Everything about one gauge that the river model reads.
fn hash_inputs(hash: &mut Sha256, basins: &Basins, setup: &Setup) {
    let basin = &basins.basins[setup.basin];
    let read = Period { from: hindcast_start(setup.issue_date), to: add_days(setup.issue_date, -1) };
    let past = basin
        .record
        .sources
        .values()
        .flat_map(|source| source.values())
        .flat_map(|series| series.window(read));
    let future = setup.weather.iter().flat_map(|weather| weather.members.as_flattened());
    let gauge = &basin.record.gauge;
    let statics =
        gauge.attributes.values().copied().chain(basin.climate.indices).chain([gauge.area_km2 as f32]);
    for value in statics.chain(past).chain(future.flat_map(|day| [day.precipitation_mm, day.temperature_c])) {
        hash.update(value.to_le_bytes());
    }
}
