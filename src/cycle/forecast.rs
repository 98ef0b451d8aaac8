//! One run: every gauge's forecast for one issue date.

use std::collections::BTreeMap;

use alerts::{Evidence, Readings};
use anyhow::{Result, bail, ensure};
use chrono::TimeDelta;
use gauges::{
    Cause, Clock, Date, FlowDistribution, Gauge, GaugeForecast, InputSummary, Member, Period, Run, RunKind,
    Shard, add_days,
};
use hydro::{Mixture, Request, hindcast_start};
use learn::Progress;
use sha2::{Digest, Sha256};
use store::{ClockFault, Gathered, Issued};
use tracing::warn;

use super::{
    Cycle, GAUGES_PER_CHUNK, Outlook,
    assemble::assemble,
    check::Gauging,
    prepare::{Prepared, Preparer},
    setup::{Basins, Setup},
};
use crate::operation::inbox::Refused;

impl Cycle<'_> {
    /// Gives `on_gauge` the members that a forecast of each gauge would take, or the reason that it has none.
    pub async fn future_weather(
        &self,
        gauges: &[Gauge],
        issue_date: Date,
        mut on_gauge: impl FnMut(&Gauge, Result<Vec<Member>, String>) -> Result<()>,
    ) -> Result<()> {
        let mut preparer = Preparer::new(self, gauges, issue_date);
        for (gauge, fit) in gauges.iter().zip(self.calibrations(gauges, issue_date).await?) {
            on_gauge(gauge, preparer.prepare(gauge, &fit).await?.future.map(|(_, future)| future.members))?;
        }
        Ok(())
    }

    /// What a run would say of these gauges.
    pub async fn forecasts(
        &self,
        gauges: &[Gauge],
        issue_date: Date,
        kind: RunKind,
    ) -> Result<Vec<GaugeForecast>> {
        let mut predicted = self.predict(gauges, issue_date, kind).await?;
        let is_live = kind == RunKind::Live;
        if is_live && self.drop_ended_sources(gauges, &predicted).await? {
            predicted = self.predict(gauges, issue_date, kind).await?;
        }
        // A replay depends on its own inputs alone, so that it can be repeated.
        let alerts = if is_live { self.store.alert_starts(issue_date).await? } else { BTreeMap::new() };
        let (probability, mut forecasts) = (self.settings.alert_probability, Vec::new());
        for (gauge, (mut forecast, readings)) in gauges.iter().zip(predicted) {
            let (alert_start, mut earlier) = (alerts.get(&gauge.id).copied(), Vec::new());
            if is_live {
                forecast.degraded.extend(self.refused_file(&forecast, issue_date));
                if alert_start.is_some() || alerts::is_near_alert(&forecast, probability) {
                    earlier = self.store.earlier_forecasts(&gauge.id, issue_date, alert_start).await?;
                }
            }
            let (inputs, station) =
                (&InputSummary::of(&forecast, issue_date, &self.model.hash), &gauge.station);
            let evidence = Evidence {
                forecast: &forecast,
                inputs,
                readings: &readings,
                earlier: &earlier,
                station,
                probability,
            };
            forecasts.push(alerts::assess(&evidence).applied_to(forecast));
        }
        Ok(forecasts)
    }

    /// One that may hold the reading which the forecast lacks.
    fn refused_file(&self, forecast: &GaugeForecast, issue_date: Date) -> Option<Cause> {
        forecast.reading_age_days(issue_date).filter(|&days| days > 1)?;
        let may_have_it = |file: &&Refused| file.gauge_id.as_ref().is_none_or(|id| *id == forecast.gauge_id);
        self.refused_files.iter().rfind(may_have_it).map(|file| Cause::RefusedFile(file.name.clone()))
    }

    /// Has a gauge fitted anew if its source has stopped, and another has gone on. Says whether any is.
    async fn drop_ended_sources(
        &self,
        gauges: &[Gauge],
        predicted: &[(GaugeForecast, Readings)],
    ) -> Result<bool> {
        let mut has_dropped = false;
        for (gauge, (GaugeForecast { weather_source, days, bridged, .. }, _)) in gauges.iter().zip(predicted)
        {
            if weather_source.is_some()
                && (days.is_empty() || bridged.iter().any(|part| part.dates.len() > gauges::RECENT_DAYS))
                && self.model.weather_source(&self.store.record(gauge, Period::ALL).await?)
                    != weather_source.as_deref()
            {
                self.store.forget_calibration(&gauge.id, &self.model.hash).await?;
                has_dropped = true;
            }
        }
        Ok(has_dropped)
    }

    /// Each gauge's forecast, not yet judged, with what its readings say.
    async fn predict(
        &self,
        gauges: &[Gauge],
        issue_date: Date,
        kind: RunKind,
    ) -> Result<Vec<(GaugeForecast, Readings)>> {
        let (fitted, mut preparer) =
            (self.calibrations(gauges, issue_date).await?, Preparer::new(self, gauges, issue_date));
        let mut forecasts = Vec::new();
        let progress = Progress::new("forecasting", gauges.len());
        for (gauges, fitted) in gauges.chunks(GAUGES_PER_CHUNK).zip(fitted.chunks(GAUGES_PER_CHUNK)) {
            let mut prepared: Vec<Prepared> = Vec::new();
            for (gauge, fit) in gauges.iter().zip(fitted) {
                let mut own = preparer.prepare(gauge, fit).await?;
                // Only the latest are kept, so a replay could not be repeated with them.
                if kind == RunKind::Live {
                    own.record.timed = self.store.timed_readings(&gauge.id).await?;
                }
                prepared.push(own);
            }
            let basins = Basins::new(prepared.iter().map(|each| &each.record).zip(fitted));
            let driven = prepared.iter().zip(fitted).filter(|(_, fit)| fit.driver.is_ok());
            let setup = |(index, (each, _)): (usize, (&Prepared, _))| {
                self.setup(&basins, index, issue_date, each.future.clone().map(|(_, future)| future))
            };
            let setups: Vec<Setup> = driven.enumerate().map(setup).collect();
            let requests: Vec<Request> = setups.iter().filter_map(Setup::request).collect();
            let flows = self.model.predict(&basins.basins, &requests, |days| {
                days.iter().map(Mixture::distribution).collect()
            })?;
            let (mut setups, mut flows) = (setups.iter(), flows.into_iter());
            for (prepared, calibration) in prepared.iter().zip(fitted) {
                let setup = calibration.driver.as_ref().ok().and_then(|_| setups.next());
                let flows: Vec<FlowDistribution> =
                    setup.and_then(Setup::request).and_then(|_| flows.next()).unwrap_or_default();
                let Prepared { record, repairs, .. } = prepared;
                let gauging = Gauging::new(record, calibration);
                let part_day = record.part_day(&calibration.norms, issue_date, &repairs.suspects);
                let mut forecast = assemble(prepared, &gauging, calibration, issue_date, setup, &flows);
                forecast.suspects.extend(part_day.suspect.clone());
                forecast.inputs_hash = setup.map_or(0, |setup| hash_inputs(&basins, setup));
                forecasts.push((forecast, gauging.readings(issue_date, repairs, &part_day)));
            }
            progress.advance(gauges.len());
        }
        Ok(forecasts)
    }

    /// That of every gauge, or of a shard's. The store sums it up.
    async fn run(
        &self,
        issue_date: Date,
        clock: Clock,
        shard: Option<Shard>,
    ) -> Result<(Run, Vec<GaugeForecast>)> {
        let (today, mut gauges) = (clock.today(), self.store.gauges().await?);
        ensure!(issue_date <= today, "cannot issue a forecast on {issue_date}: today is {today} (UTC)");
        ensure!(
            !gauges.is_empty(),
            "the project has no gauges; add them with `floodcast add` or `floodcast import`"
        );
        gauges.retain(|gauge| shard.is_none_or(|shard| shard.has(&gauge.id)));
        let kind = if issue_date == today { RunKind::Live } else { RunKind::Replay };
        if kind == RunKind::Live {
            match self.store.set_aside_misdated_runs(clock.now()).await? {
                Some(ClockFault::WasAhead(date)) => {
                    warn!(
                        "runs dated up to {date} were made while the clock was ahead, and have been set aside"
                    );
                }
                Some(ClockFault::IsBehind(date)) => {
                    warn!(
                        "forecasts have been issued up to {date}, so this clock seems to be behind; this run changes no current alert"
                    );
                }
                None => {}
            }
        }
        let forecasts = self.forecasts(&gauges, issue_date, kind).await?;
        let is_used = |outlook: &&Outlook| {
            let name = Some(outlook.name());
            forecasts.iter().any(|forecast| forecast.weather == name)
        };
        let mut used = self.outlooks().filter(is_used);
        let run = Run {
            kind,
            issue_date,
            issued_at: clock.now(),
            model: self.model.hash.clone(),
            weather: self.outlook.name(),
            weather_model: used.find_map(Outlook::model).map(|(hash, _)| hash.clone()),
            members: self.outlook.members,
            seed: self.outlook.seed,
            assimilation: self.assimilation,
            alert_probability: self.settings.alert_probability,
            complete: false,
            degraded_gauges: 0,
        };
        Ok((run, forecasts))
    }

    /// Forecasts every gauge, and stores the run with its alerts.
    pub async fn forecast(&self, issue_date: Date, clock: Clock) -> Result<Issued> {
        let (run, forecasts) = self.run(issue_date, clock, None).await?;
        let Err(failure) = check_not_empty(issue_date, &forecasts) else {
            return Ok(self.store.put_run(run, forecasts).await?);
        };
        // In live operation even an empty run is stored, or yesterday's `normal` would stay on show.
        if run.kind == RunKind::Live && self.store.run(Some(run.kind), None).await?.is_some() {
            self.store.put_run(run, forecasts).await?;
        }
        Err(failure)
    }

    /// The run is issued without the other shards if they take longer than `patience`.
    pub async fn forecast_shard(
        &self,
        issue_date: Date,
        clock: Clock,
        shard: Shard,
        patience: TimeDelta,
    ) -> Result<Gathered> {
        let (run, forecasts) = self.run(issue_date, clock, Some(shard)).await?;
        let shared = (run.kind, issue_date, shard.count, run.alert_probability, self.options());
        let batch = learn::file_hash(&serde_json::to_vec(&shared)?);
        Ok(self.store.put_shard(&batch, shard, &run, &forecasts, clock.now() + patience).await?)
    }
}

pub fn check_not_empty(issue_date: Date, forecasts: &[GaugeForecast]) -> Result<()> {
    let is_empty = forecasts.iter().all(|forecast| forecast.days.is_empty() && !forecast.severity.is_alert());
    if let Some(first) = forecasts.first().filter(|_| is_empty) {
        bail!(
            "no gauge can be forecast on {issue_date}. {}: {}",
            first.gauge_id,
            first.reason_text().unwrap_or_default()
        );
    }
    Ok(())
}

/// Everything about one gauge that the river model reads.
fn hash_inputs(basins: &Basins, setup: &Setup) -> u64 {
    let basin = &basins.basins[setup.basin];
    let read = Period { from: hindcast_start(setup.issue_date), to: add_days(setup.issue_date, -1) };
    let past = basin
        .record
        .sources
        .values()
        .flat_map(|source| source.values())
        .flat_map(|series| series.window(read));
    let future = setup.weather.iter().flat_map(|weather| weather.future.members.as_flattened());
    let gauge = &basin.record.gauge;
    let statics =
        gauge.attributes.values().copied().chain(basin.climate.indices).chain([gauge.area_km2 as f32]);
    let values = statics.chain(past).chain(future.flat_map(|day| [day.precipitation_mm, day.temperature_c]));
    let digest = Sha256::digest(values.flat_map(f32::to_le_bytes).collect::<Vec<u8>>());
    u64::from_le_bytes(std::array::from_fn(|byte| digest[byte]))
}
