//! One run: every gauge's forecast for one issue date.

use anyhow::{Result, bail, ensure};
use chrono::TimeDelta;
use gauges::{
    Clock, Date, FlowDistribution, Gauge, GaugeForecast, LEAD_DAYS, Member, Period, Run, RunKind, Severity,
    Shard, add_days,
};
use hydro::{Mixture, Request, hindcast_start};
use learn::Progress;
use sha2::{Digest, Sha256};
use store::{Gathered, Issued};

use super::{
    Cycle, GAUGES_PER_CHUNK, Outlook,
    judge::judge,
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
        let mut forecasts = self.predict(gauges, issue_date).await?;
        if kind == RunKind::Replay {
            return Ok(forecasts);
        }
        if self.drop_ended_sources(gauges, &forecasts).await? {
            forecasts = self.predict(gauges, issue_date).await?;
        }
        let alerting = self.store.alerting_since(Period::before(issue_date, LEAD_DAYS).from).await?;
        for forecast in &mut forecasts {
            if let Some(reason) = alerting
                .get(&forecast.gauge_id)
                .and_then(|all| alerts::cannot_clear(forecast, issue_date, all))
            {
                (forecast.severity, forecast.reason) = (Severity::Unknown, Some(reason));
            }
            let lacks_reading = forecast.reading_age_days(issue_date).is_some_and(|days| days > 1);
            let may_have_it = |file: &&Refused| {
                lacks_reading && file.gauge_id.as_ref().is_none_or(|id| *id == forecast.gauge_id)
            };
            if let Some(Refused { name, .. }) = self.refused_files.iter().rfind(may_have_it) {
                forecast.degraded.push(format!(
                    "yesterday's reading is missing, and may be in {name}, which the inbox refused"
                ));
            }
        }
        Ok(forecasts)
    }

    /// Has a gauge fitted anew if its source has stopped, and another has gone on. Says whether any is.
    async fn drop_ended_sources(&self, gauges: &[Gauge], forecasts: &[GaugeForecast]) -> Result<bool> {
        let mut has_dropped = false;
        for (gauge, GaugeForecast { weather_source, days, bridged, .. }) in gauges.iter().zip(forecasts) {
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

    async fn predict(&self, gauges: &[Gauge], issue_date: Date) -> Result<Vec<GaugeForecast>> {
        let (fitted, mut preparer) =
            (self.calibrations(gauges, issue_date).await?, Preparer::new(self, gauges, issue_date));
        let mut forecasts = Vec::new();
        let progress = Progress::new("forecasting", gauges.len());
        for (gauges, fitted) in gauges.chunks(GAUGES_PER_CHUNK).zip(fitted.chunks(GAUGES_PER_CHUNK)) {
            let mut prepared: Vec<Prepared> = Vec::new();
            for (gauge, fit) in gauges.iter().zip(fitted) {
                prepared.push(preparer.prepare(gauge, fit).await?);
            }
            let basins = Basins::new(prepared.iter().map(|each| &each.record), fitted);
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
                let judged =
                    judge(prepared, calibration, issue_date, setup, &flows, self.settings.alert_probability);
                forecasts.push(GaugeForecast {
                    inputs_hash: setup.map_or(0, |setup| hash_inputs(&basins, setup)),
                    ..judged
                });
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
        let forecasts = self.forecasts(&gauges, issue_date, kind).await?;
        let is_used = |outlook: &&Outlook| {
            let name = Some(outlook.name());
            forecasts.iter().any(|forecast| forecast.weather == name)
        };
        let mut used = [&self.outlook].into_iter().chain(self.fallbacks.iter().flatten()).filter(is_used);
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
    if let Some(GaugeForecast { gauge_id, reason, .. }) = forecasts.first().filter(|_| is_empty) {
        bail!(
            "no gauge can be forecast on {issue_date}. {gauge_id}: {}",
            reason.as_deref().unwrap_or_default()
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
