//! Screening a gauge's record and filling its last days of weather. Runs and reforecasts both do it here.

use alerts::Readings;
use anyhow::Result;
use gauges::{
    AlertLevel, Bridged, COMPARED_DAYS, Calibration, Cause, Date, Filling, Period, RECENT_DAYS, Reading,
    Record, Series, Station, Thresholds, Variable, guessed_days,
    screening::{PartDay, Suspect},
};
use hydro::READING_MAX_AGE_DAYS;
use store::Store;

/// A reanalysis is some days late in the ordinary way. Later than this, something has failed.
const USUAL_STAND_IN_DAYS: usize = 10;

/// How a run fills the last days of weather.
#[derive(Clone, Copy)]
pub struct Bridge {
    pub(super) issue_date: Date,
    pub(super) max_guessed_days: usize,
}

/// What was done to a record for one issue date.
#[derive(Clone, Default)]
pub struct Repairs {
    /// The values of the last days that were masked.
    pub suspects: Vec<Suspect>,
    pub bridged: Vec<Bridged>,
}

impl Bridge {
    /// The record holds the year before the issue date. The inner error is the gauge's, and not the store's.
    pub(super) async fn over(
        self,
        store: &Store,
        record: &mut Record,
        source: &str,
    ) -> Result<Result<Vec<Bridged>, String>> {
        let mut recent = Period::before(self.issue_date, RECENT_DAYS).days();
        if record.archives.is_empty() && recent.any(|day| !record.day(source, day).is_known()) {
            record.archives =
                store.archives(&record.gauge.id, Period::before(self.issue_date, COMPARED_DAYS)).await?;
        }
        Ok(record.bridge(source, self.issue_date, self.max_guessed_days))
    }

    /// Masks the suspect values, then fills the weather. Gives the reason too if the river model cannot run.
    pub(super) async fn repair(
        self,
        store: &Store,
        record: &mut Record,
        calibration: &Calibration,
    ) -> Result<(Repairs, Option<String>)> {
        let suspects = record.screening(&calibration.norms, self.issue_date).suspects;
        record.mask(&suspects);
        let bridged = match &calibration.driver {
            Ok(driver) => self.over(store, record, &driver.weather_source).await?,
            Err(reason) => Err(reason.clone()),
        };
        let lack = bridged.as_ref().err().cloned();
        Ok((
            Repairs {
                bridged: bridged.unwrap_or_default(),
                ..Repairs::of_suspects(&suspects, self.issue_date)
            },
            lack,
        ))
    }
}

impl Repairs {
    pub fn of_suspects(all: &[Suspect], issue_date: Date) -> Self {
        let recent = Period::before(issue_date, RECENT_DAYS);
        Self {
            suspects: all.iter().filter(|own| recent.contains(own.date)).cloned().collect(),
            bridged: Vec::new(),
        }
    }

    fn was_guessed(&self, suspect: &Suspect) -> bool {
        !suspect.is_flow()
            && self
                .bridged
                .iter()
                .any(|part| part.by != Filling::Observed && part.dates.contains(&suspect.date))
    }
}

/// A gauge's trusted readings, from which any issue date takes those before it.
pub struct Gauging<'a> {
    station: &'a Station,
    calibration: &'a Calibration,
    pub flow_m3s: Series,
    level_m: Series,
}

impl<'a> Gauging<'a> {
    /// The record has been screened.
    pub fn new(record: &'a Record, calibration: &'a Calibration) -> Self {
        let (flow_m3s, level_m) = (record.discharge_m3s(), record.readings(Variable::Level));
        Self { station: &record.gauge.station, calibration, flow_m3s, level_m }
    }

    /// Each way in which the past data of a forecast are worse than they should be.
    pub fn faults(&self, issue_date: Date, repairs: &Repairs) -> Vec<Cause> {
        let source = self.calibration.driver.as_ref().map_or("", |driver| &driver.weather_source);
        let suspect_rain = repairs.suspects.iter().filter(|suspect| repairs.was_guessed(suspect));
        let guessed = Some(guessed_days(&repairs.bridged)).filter(|&days| days > 0);
        let is_late =
            |part: &&Bridged| part.by == Filling::Observed && part.dates.len() > USUAL_STAND_IN_DAYS;
        let late = repairs.bridged.iter().filter(is_late).map(|part| Cause::LongStandIn {
            source: part.source.clone(),
            replaced: source.to_owned(),
            days: part.dates.len(),
        });
        let balance = self.calibration.norms.impossible_balance(self.station);
        suspect_rain
            .cloned()
            .map(Cause::Suspect)
            .chain(guessed.map(|days| Cause::GuessedWeather { days }))
            .chain(late)
            .chain(self.station.official_levels(issue_date).err().map(Cause::UnusableOfficialLevels))
            .chain(balance.map(Cause::WaterBalance))
            .collect()
    }

    pub fn readings(&self, issue_date: Date, repairs: &Repairs, part_day: &PartDay) -> Readings {
        let recent = Period::before(issue_date, READING_MAX_AGE_DAYS);
        let newest = |series: &Series| recent.days().filter_map(|day| Some((day, series.get(day)?))).last();
        let latest = newest(&self.flow_m3s).map(|(date, discharge_m3s)| Reading { date, discharge_m3s });
        // A later reading shows what the river did, whether or not the suspect value was true.
        let is_open = |suspect: &&Suspect| {
            recent.contains(suspect.date)
                && (suspect.is_flow() || repairs.was_guessed(suspect))
                && latest.is_none_or(|reading| reading.date <= suspect.date)
        };
        let official = self.station.official_levels(issue_date).unwrap_or_default();
        let real_levels = AlertLevel::merged(&official, self.calibration.thresholds_if_any(true));
        let model_levels =
            || self.calibration.thresholds_if_any(false).map_or_else(Vec::new, Thresholds::alert_levels);
        let unrated = newest(&self.level_m).filter(|_| official.is_empty());
        Readings {
            issue_date,
            latest,
            part_day: part_day.highest,
            suspect: part_day.suspect.as_ref().or(repairs.suspects.iter().rfind(is_open)).cloned(),
            unrated,
            official: self.station.official.clone(),
            are_levels_the_models: real_levels.is_empty(),
            levels: if real_levels.is_empty() { model_levels() } else { real_levels },
        }
    }
}
