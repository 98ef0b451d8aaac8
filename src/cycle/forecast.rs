//! One run: every gauge's forecast for one issue date.

use anyhow::{Result, anyhow, ensure};
use gauges::{
    Clock, Date, FlowDistribution, Gauge, GaugeForecast, LEAD_DAYS, Member, Period, Run, RunKind, Severity,
    add_days,
};
use hydro::{Mixture, Request, hindcast_start};
use learn::Progress;
use sha2::{Digest, Sha256};
use store::Saved;

use super::{
    Cycle, GAUGES_PER_CHUNK, Outlook,
    judge::judge,
    prepare::{Prepared, Preparer},
    setup::{Basins, Setup},
};

pub struct Issued {
    pub run: Run,
    pub saved: Saved,
    pub forecasts: Vec<GaugeForecast>,
}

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

    /// What a run would say of these gauges, and a hash of all that the river model read.
    pub async fn forecasts(
        &self,
        gauges: &[Gauge],
        issue_date: Date,
        kind: RunKind,
    ) -> Result<(Vec<GaugeForecast>, Sha256)> {
        let (mut forecasts, mut inputs) = self.predict(gauges, issue_date).await?;
        if kind == RunKind::Replay {
            return Ok((forecasts, inputs));
        }
        if self.drop_ended_sources(gauges, &forecasts).await? {
            (forecasts, inputs) = self.predict(gauges, issue_date).await?;
        }
        let alerting = self.store.alerting_since(Period::before(issue_date, LEAD_DAYS).from).await?;
        for forecast in &mut forecasts {
            if let Some(reason) = alerting
                .get(&forecast.gauge_id)
                .and_then(|all| alerts::cannot_clear(forecast, issue_date, all))
            {
                (forecast.severity, forecast.reason) = (Severity::Unknown, Some(reason));
            }
            let lacks_reading =
                forecast.reading.is_some_and(|reading| reading.date < add_days(issue_date, -1));
            if let Some(file) = self.refused_file.as_ref().filter(|_| lacks_reading) {
                forecast.degraded.push(format!(
                    "yesterday's reading is missing, and may be in {file}, which the inbox refused"
                ));
            }
        }
        Ok((forecasts, inputs))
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

    async fn predict(&self, gauges: &[Gauge], issue_date: Date) -> Result<(Vec<GaugeForecast>, Sha256)> {
        let (fitted, mut preparer) =
            (self.calibrations(gauges, issue_date).await?, Preparer::new(self, gauges, issue_date));
        let (mut forecasts, mut inputs) = (Vec::new(), Sha256::new());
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
            for setup in &setups {
                hash_inputs(&mut inputs, &basins, setup);
            }
            let (mut setups, mut flows) = (setups.iter(), flows.into_iter());
            for (prepared, calibration) in prepared.iter().zip(fitted) {
                let setup = calibration.driver.as_ref().ok().and_then(|_| setups.next());
                let flows: Vec<FlowDistribution> =
                    setup.and_then(Setup::request).and_then(|_| flows.next()).unwrap_or_default();
                forecasts.push(judge(
                    prepared,
                    calibration,
                    issue_date,
                    setup,
                    &flows,
                    self.settings.alert_probability,
                ));
            }
            progress.advance(gauges.len());
        }
        Ok((forecasts, inputs))
    }

    /// Forecasts every gauge, and stores the run with its alerts.
    pub async fn forecast(&self, issue_date: Date, clock: Clock) -> Result<Issued> {
        let today = clock.today();
        ensure!(issue_date <= today, "cannot issue a forecast on {issue_date}: today is {today} (UTC)");
        let gauges = self.store.gauges().await?;
        ensure!(
            !gauges.is_empty(),
            "the project has no gauges; add them with `floodcast add` or `floodcast import`"
        );
        let kind = if issue_date == today { RunKind::Live } else { RunKind::Replay };
        let (forecasts, mut inputs) = self.forecasts(&gauges, issue_date, kind).await?;

        let is_empty =
            forecasts.iter().all(|forecast| forecast.days.is_empty() && !forecast.severity.is_alert());
        let failure =
            forecasts.first().filter(|_| is_empty).map(|GaugeForecast { gauge_id, reason, .. }| {
                anyhow!(
                    "no gauge can be forecast on {issue_date}. {gauge_id}: {}",
                    reason.as_deref().unwrap_or_default()
                )
            });
        // In live operation even an empty run is stored, or yesterday's `normal` would stay on show.
        let is_operating = kind == RunKind::Live && self.store.run(Some(kind), None).await?.is_some();
        let failure = match failure {
            Some(failure) if !is_operating => return Err(failure),
            failure => failure,
        };

        let is_used = |outlook: &&Outlook| {
            let name = Some(outlook.name());
            forecasts.iter().any(|forecast| forecast.weather == name)
        };
        let used: Vec<&Outlook> =
            [&self.outlook].into_iter().chain(self.fallbacks.iter().flatten()).filter(is_used).collect();
        let mut names: Vec<String> = Vec::new();
        for name in used.iter().map(|outlook| outlook.name()) {
            names.extend((!names.contains(&name)).then_some(name));
        }
        let mut run = Run {
            kind,
            issue_date,
            issued_at: chrono::DateTime::UNIX_EPOCH,
            model: self.model.hash.clone(),
            weather: if names.is_empty() { self.outlook.name() } else { names.join(",") },
            weather_model: used.iter().find_map(|outlook| outlook.model()).map(|(hash, _)| hash.clone()),
            members: forecasts.iter().map(|forecast| forecast.members).max().unwrap_or(0),
            seed: self.outlook.seed,
            assimilation: self.assimilation,
            alert_probability: self.settings.alert_probability,
            complete: forecasts.iter().all(|forecast| forecast.severity != Severity::Unknown),
            degraded_gauges: forecasts.iter().filter(|forecast| !forecast.degraded.is_empty()).count(),
        };
        inputs.update(serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), &run, &forecasts))?);
        run.issued_at = clock.now();
        let saved = self.store.put_run(&run, &format!("{:x}", inputs.finalize()), &forecasts).await?;
        failure.map_or(Ok(Issued { run, saved, forecasts }), Err)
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
    let future = setup.weather.iter().flat_map(|weather| weather.future.members.as_flattened());
    let gauge = &basin.record.gauge;
    let statics =
        gauge.attributes.values().copied().chain(basin.climate.indices).chain([gauge.area_km2 as f32]);
    for value in statics.chain(past).chain(future.flat_map(|day| [day.precipitation_mm, day.temperature_c])) {
        hash.update(value.to_le_bytes());
    }
}
