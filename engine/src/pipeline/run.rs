//! Takes the gauges through the steps for one issue date.

use gauges::{
    Calibration, Cause, Date, Gauge, GaugeForecast, MissingInput, Period, RECENT_DAYS, RunKind, add_days,
    known_days, observed_member, valid_date,
};
use hydro::READING_MAX_AGE_DAYS;

use super::{
    GAUGES_PER_CHUNK, Pipeline,
    assemble::{GaugeInputs, Unassessed},
    check::{CheckedRecord, check_and_fill},
    gauge_members::GaugeMembers,
    model_members::ModelMembers,
    upstream::Purpose,
    weather_source::SourceKind,
};
use crate::{ErrorKind, Result, flood_maps::add_people, own_inputs::MaskedInputs};

/// The members that each source's model drew. A fallback's model runs only when the first gauge needs it.
pub(super) struct Draws<'a> {
    gauges: &'a [Gauge],
    issue_date: Date,
    by_source: Vec<Result<ModelMembers, MissingInput>>,
}

impl<'a> Draws<'a> {
    pub fn new(gauges: &'a [Gauge], issue_date: Date) -> Self {
        Self { gauges, issue_date, by_source: Vec::new() }
    }
}

impl Pipeline<'_> {
    /// The forecast and the severity of each gauge. Only new calibrations and warm states are stored.
    pub async fn forecast(
        &self,
        gauges: &[Gauge],
        issue_date: Date,
        kind: RunKind,
    ) -> Result<Vec<GaugeForecast>> {
        let mut forecasts = self.forecast_flows(gauges, issue_date, kind).await?;
        if kind == RunKind::Live && self.drop_ended_sources(gauges, &forecasts).await? {
            forecasts = self.forecast_flows(gauges, issue_date, kind).await?;
        }
        let mut forecasts = self.assess(gauges, forecasts, issue_date, kind).await?;
        add_people(self.store, (&self.model.hash, issue_date), gauges, &mut forecasts, self.progress).await;
        Ok(forecasts)
    }

    pub(super) async fn forecast_flows(
        &self,
        gauges: &[Gauge],
        issue_date: Date,
        kind: RunKind,
    ) -> Result<Vec<Unassessed>> {
        let calibrations = self.calibrate(gauges, issue_date).await?;
        let routings =
            self.unless_upstream_fails(self.routings(gauges, Purpose::Run(kind, issue_date)).await)?;
        let (all, calibrations) = routings.with_upstream(gauges, calibrations);
        let (mut draws, mut forecasts) = (Draws::new(&all, issue_date), Vec::new());
        let (task, mut masked) = (self.progress.task("forecasting", all.len()), MaskedInputs::default());
        let mut running = None;
        for (gauges, calibrations) in all.chunks(GAUGES_PER_CHUNK).zip(calibrations.chunks(GAUGES_PER_CHUNK))
        {
            let mut inputs = Vec::new();
            for (gauge, calibration) in gauges.iter().zip(calibrations) {
                let own = self.prepare(gauge, calibration, kind, &mut draws).await?;
                masked.count(
                    &self.model,
                    &own.checked.record,
                    Period::before(issue_date, READING_MAX_AGE_DAYS),
                );
                inputs.push(own);
            }
            // The model works on one chunk while the next is loaded.
            if let Some(chunk) = running.replace(self.start_chunk(inputs, calibrations, issue_date).await?) {
                forecasts.extend(self.finish_chunk(chunk, kind).await?);
            }
            task.update(forecasts.len(), "")?;
        }
        if let Some(chunk) = running {
            forecasts.extend(self.finish_chunk(chunk, kind).await?);
        }
        masked.warn(self.progress);
        self.unless_upstream_fails(
            routings.correct_run(self.store, gauges, issue_date, &mut forecasts).await,
        )?;
        forecasts.truncate(gauges.len());
        Ok(forecasts)
    }

    /// Loads a gauge's inputs, checks and fills them, and gets its weather members. Sources differ in the history
    /// that they need, so these three steps are repeated for each source until one has members.
    pub(super) async fn prepare(
        &self,
        gauge: &Gauge,
        calibration: &Calibration,
        kind: RunKind,
        draws: &mut Draws<'_>,
    ) -> Result<GaugeInputs> {
        let (date, mut failures) = (draws.issue_date, Vec::new());
        loop {
            let (index, source) = (failures.len(), &self.weather_sources[failures.len()]);
            let mut record = source
                .load_inputs(self.store, gauge, Period { from: date, to: date }, add_days(date, -1))
                .await?;
            self.model.prepare(&mut record, calibration.driver.as_ref().ok());
            // Only the latest timed readings are stored, so a replay that used them could not be repeated.
            if kind == RunKind::Live {
                record.timed = self.store.timed_readings(&gauge.id).await?;
            }
            let checked = check_and_fill(self.store, record, calibration, self.gap_filling(date)).await?;
            let future = match checked.missing.clone() {
                Some(missing) => Err(missing),
                None => match self.weather_members(index, &checked, calibration, draws).await? {
                    Ok(members) => Ok(members),
                    Err(missing) => {
                        failures.push(missing);
                        if failures.len() < self.weather_sources.len() {
                            continue;
                        }
                        Err(MissingInput::NoFutureWeather(std::mem::take(&mut failures)))
                    }
                },
            };
            let fallback = match &future {
                Ok(members) => self.fallback_cause(gauge, failures, members).await?,
                Err(_) => None,
            };
            let ensembles = future.as_ref().ok().map(|future| future.ensembles.join(","));
            let source = ensembles.filter(|names| !names.is_empty()).unwrap_or_else(|| source.name());
            return Ok(GaugeInputs { checked, future, source, fallbacks: index, fallback });
        }
    }

    /// The members that the source with this index has for one gauge. The inner error says why it has none.
    async fn weather_members(
        &self,
        index: usize,
        checked: &CheckedRecord,
        calibration: &Calibration,
        draws: &mut Draws<'_>,
    ) -> Result<Result<GaugeMembers, MissingInput>> {
        let (source, date) = (&self.weather_sources[index], draws.issue_date);
        if draws.by_source.len() == index {
            let (dates, gap_filling) = (Period { from: date, to: date }, Some(self.gap_filling(date)));
            draws.by_source.push(
                match source.draw(self.store, draws.gauges, dates, gap_filling, self.progress).await {
                    Err(error) if self.is_weather_chosen || error.kind() == ErrorKind::Cancelled => {
                        return Err(error);
                    }
                    drawn => drawn.map_err(|error| MissingInput::WeatherModelFailed(error.to_string())),
                },
            );
        }
        Ok(match (&draws.by_source[index], &calibration.driver) {
            (_, Ok(driver)) if matches!(source.kind, SourceKind::Observed) => {
                self.observed_weather(&checked.record.gauge, calibration, &driver.weather_source, date)
                    .await?
            }
            (Ok(drawn), Ok(driver)) => {
                source.members_of(drawn, &checked.record, &driver.weather_source, date)
            }
            (Err(missing), _) | (_, Err(missing)) => Err(missing.clone()),
        })
    }

    /// The weather that really came, without its suspect values. It is read from a record of its own, so that the
    /// river's past inputs still end on the day before the issue date.
    async fn observed_weather(
        &self,
        gauge: &Gauge,
        calibration: &Calibration,
        past_source: &str,
        issue_date: Date,
    ) -> Result<Result<GaugeMembers, MissingInput>> {
        let (source, dates) = (self.best_source(), Period { from: issue_date, to: issue_date });
        let last_day = valid_date(issue_date, source.horizon_days);
        let mut record = source.load_inputs(self.store, gauge, dates, last_day).await?;
        self.model.prepare(&mut record, calibration.driver.as_ref().ok());
        record.mask(&record.screening(&calibration.norms, Date::MAX).suspects);
        let member = observed_member(&record, past_source, issue_date, source.horizon_days);
        Ok(match known_days(&member) {
            0 => Err(MissingInput::NoWeatherForecast { source: source.name(), issue_date }),
            _ => Ok(GaugeMembers { members: vec![member], ..GaugeMembers::default() }),
        })
    }

    /// Why a gauge has worse weather than it should have had, if it has. There is one failure for each better source.
    async fn fallback_cause(
        &self,
        gauge: &Gauge,
        failures: Vec<MissingInput>,
        members: &GaugeMembers,
    ) -> Result<Option<Cause>> {
        let (used, mut first_failure) = (&self.weather_sources[failures.len()], None);
        for (source, missing) in self.weather_sources.iter().zip(failures) {
            // A fetched source is expected only at a gauge that has a feed.
            if !gauges::is_fetched_forecast(&source.name()) || self.store.has_feed(&gauge.id).await? {
                first_failure = Some((source.name(), missing));
                break;
            }
        }
        // Today's forecast from the expected source is not a fallback, even if it is short.
        let missing = first_failure
            .filter(|(name, _)| *name != used.name() || members.age_days > 0)
            .map(|(_, missing)| missing);
        let is_last_resort = !self.is_weather_chosen && matches!(used.kind, SourceKind::Climatology);
        let missing = missing.or(is_last_resort.then_some(MissingInput::NoForecastSource));
        Ok(missing.map(|lack| Cause::Fallback { weather: used.name(), age_days: members.age_days, lack }))
    }

    /// Deletes the calibration of each gauge whose weather source has stopped while another source has gone on.
    /// Returns whether it deleted any.
    async fn drop_ended_sources(&self, gauges: &[Gauge], forecasts: &[Unassessed]) -> Result<bool> {
        let mut has_dropped = false;
        for (gauge, Unassessed { forecast, .. }) in gauges.iter().zip(forecasts) {
            let past = &forecast.inputs.past_weather;
            let may_have_ended =
                forecast.days.is_empty() || past.bridged.iter().any(|part| part.dates.len() > RECENT_DAYS);
            if past.source.is_none() || !may_have_ended {
                continue;
            }
            let mut record = self.store.record(gauge, Period::ALL).await?;
            let driver = self.model.driver_of_any_rain(&mut record).ok();
            if driver.map(|driver| driver.weather_source) != past.source
                || record.has_assumed_temperature != past.has_assumed_temperature
            {
                self.store.delete_calibration(&gauge.id, &self.model.hash).await?;
                has_dropped = true;
            }
        }
        Ok(has_dropped)
    }
}
