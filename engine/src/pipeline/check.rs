//! Step "check and fill": masks a record's suspect values, and fills its last days of weather.

use alerts::Readings;
use gauges::{
    AlertLevel, Bridged, Calibration, Cause, Date, Filling, MissingInput, Period, RECENT_DAYS, Reading,
    Record, Series, Station, Thresholds, Variable, guessed_days,
    screening::{PartDay, Suspect},
};
use hydro::READING_MAX_AGE_DAYS;
use store::Store;

use crate::{Result, gap_filling::GapFilling};

/// A reanalysis is normally some days late. If another source has to replace more days than this, something failed.
const USUAL_REPLACED_DAYS: usize = 10;

/// A record as the river model reads it on one issue date.
pub struct CheckedRecord {
    pub record: Record,
    pub repairs: Repairs,
    /// Set if the past weather is not enough for the river model.
    pub missing: Option<MissingInput>,
}

#[derive(Clone, Default)]
pub struct Repairs {
    /// The values of the last days that were masked.
    pub suspects: Vec<Suspect>,
    pub bridged: Vec<Bridged>,
}

pub async fn check_and_fill(
    store: &Store,
    mut record: Record,
    calibration: &Calibration,
    gap_filling: GapFilling,
) -> Result<CheckedRecord> {
    let suspects = record.screening(&calibration.norms, gap_filling.issue_date).suspects;
    record.mask(&suspects);
    let bridged = match &calibration.driver {
        Ok(driver) => gap_filling.fill(store, &mut record, &driver.weather_source).await?,
        Err(missing) => Err(missing.clone()),
    };
    let missing = bridged.as_ref().err().cloned();
    let repairs = Repairs {
        bridged: bridged.unwrap_or_default(),
        ..Repairs::of_suspects(&suspects, gap_filling.issue_date)
    };
    Ok(CheckedRecord { record, repairs, missing })
}

impl Repairs {
    pub fn of_suspects(all: &[Suspect], issue_date: Date) -> Self {
        let recent = Period::before(issue_date, RECENT_DAYS);
        Self {
            suspects: all.iter().filter(|suspect| recent.contains(suspect.date)).cloned().collect(),
            bridged: Vec::new(),
        }
    }

    /// Whether this is suspect rain that no other source could replace with an observation.
    fn was_guessed(&self, suspect: &Suspect) -> bool {
        !suspect.is_flow()
            && self
                .bridged
                .iter()
                .any(|part| part.by != Filling::Observed && part.dates.contains(&suspect.date))
    }
}

/// A gauge's readings after screening. Each issue date uses those before it.
pub struct TrustedReadings<'a> {
    station: &'a Station,
    calibration: &'a Calibration,
    pub flow_m3s: Series,
    level_m: Series,
}

impl<'a> TrustedReadings<'a> {
    pub fn new(screened: &'a Record, calibration: &'a Calibration) -> Self {
        let (flow_m3s, level_m) = (screened.discharge_m3s(), screened.readings(Variable::Level));
        Self { station: &screened.gauge.station, calibration, flow_m3s, level_m }
    }

    /// Each way in which the past data of a forecast are worse than they should be.
    pub fn faults(&self, issue_date: Date, repairs: &Repairs) -> Vec<Cause> {
        let source = self.calibration.driver.as_ref().map_or("", |driver| &driver.weather_source);
        let suspect_rain = repairs.suspects.iter().filter(|suspect| repairs.was_guessed(suspect));
        let guessed = Some(guessed_days(&repairs.bridged)).filter(|&days| days > 0);
        let is_late =
            |part: &&Bridged| part.by == Filling::Observed && part.dates.len() > USUAL_REPLACED_DAYS;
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
            .chain(
                self.calibration
                    .official_levels(self.station, issue_date)
                    .err()
                    .map(Cause::UnusableOfficialLevels),
            )
            .chain(balance.map(Cause::WaterBalance))
            .collect()
    }

    /// What the readings show about the river on the morning of the issue date.
    pub fn on(&self, issue_date: Date, repairs: &Repairs, part_day: &PartDay) -> Readings {
        let recent = Period::before(issue_date, READING_MAX_AGE_DAYS);
        let newest = |series: &Series| recent.days().filter_map(|day| Some((day, series.get(day)?))).last();
        let latest = newest(&self.flow_m3s).map(|(date, discharge_m3s)| Reading { date, discharge_m3s });
        // A later reading shows what the river did, whether or not the suspect value was true.
        let is_unresolved = |suspect: &&Suspect| {
            recent.contains(suspect.date)
                && (suspect.is_flow() || repairs.was_guessed(suspect))
                && latest.is_none_or(|reading| reading.date <= suspect.date)
        };
        let official = self.calibration.official_levels(self.station, issue_date).unwrap_or_default();
        let real_levels = AlertLevel::merged(&official, self.calibration.thresholds_if_any(true));
        let model_levels =
            || self.calibration.thresholds_if_any(false).map_or_else(Vec::new, Thresholds::alert_levels);
        Readings {
            issue_date,
            latest,
            part_day: part_day.highest,
            suspect: part_day.suspect.as_ref().or(repairs.suspects.iter().rfind(is_unresolved)).cloned(),
            level_m: newest(&self.level_m),
            is_unrated: official.is_empty(),
            official: self.station.official.clone(),
            are_levels_the_models: real_levels.is_empty(),
            levels: if real_levels.is_empty() { model_levels() } else { real_levels },
        }
    }
}
