//! Evidence from a gauge's own readings, independent of the forecast.

use gauges::{AlertLevel, Cause, Date, HighReading, Mark, Reading, Severity, screening::Suspect, valid_date};

#[derive(Clone, Debug, Default)]
pub struct Readings {
    pub issue_date: Date,
    /// The newest trusted daily mean, if it is recent.
    pub latest: Option<Reading>,
    /// The highest trusted reading since the last whole day.
    pub part_day: Option<Reading>,
    /// A recent suspect value that no trusted one has followed or replaced.
    pub suspect: Option<Suspect>,
    /// The newest water level, if it is recent.
    pub level_m: Option<(Date, f32)>,
    /// No rating table converts the official levels to flows.
    pub is_unrated: bool,
    pub official: Vec<(Severity, Mark)>,
    /// The alert levels of the real river or, if there are none, those of the model.
    pub levels: Vec<AlertLevel>,
    pub are_levels_the_models: bool,
}

/// The highest alert level that a reading is above, if any.
pub fn high_reading(reading: Reading, levels: &[AlertLevel]) -> Option<HighReading> {
    let level = levels.iter().rfind(|level| f64::from(reading.discharge_m3s) > level.discharge_m3s);
    level.map(|&AlertLevel { severity, discharge_m3s, return_period_years }| HighReading {
        reading,
        severity,
        return_period_years,
        threshold_m3s: discharge_m3s,
    })
}

impl Readings {
    fn is_current(&self, reading: Reading) -> bool {
        reading.date >= valid_date(self.issue_date, 0)
    }

    fn above_levels(&self) -> impl Iterator<Item = HighReading> {
        self.latest.into_iter().chain(self.part_day).filter_map(|reading| high_reading(reading, &self.levels))
    }

    /// The reading that raises an alert: the more severe of yesterday's and today's, or the newer in a tie.
    pub(super) fn high(&self) -> Option<HighReading> {
        let current = self.above_levels().filter(|high| self.is_current(high.reading));
        current.max_by_key(|high| high.severity).filter(|_| !self.are_levels_the_models)
    }

    /// Why the river may be higher than the forecast and the trusted readings show.
    pub fn doubt(&self) -> Option<Cause> {
        let unexplained =
            self.above_levels().find_map(|HighReading { reading, severity, return_period_years, .. }| {
                if self.are_levels_the_models {
                    // The model's levels may be far from those of the real river.
                    return Some(Cause::AboveModelLevel {
                        reading,
                        return_period_years: return_period_years?,
                    });
                }
                let has_successor = self.is_current(reading) || self.part_day.is_some();
                (!has_successor).then_some(Cause::SilentAfterHighReading { reading, severity })
            });
        self.suspect.clone().map(Cause::Suspect).or(unexplained).or_else(|| self.level_without_flow())
    }

    /// A water level above an official level, which no flow of that day shows.
    fn level_without_flow(&self) -> Option<Cause> {
        let (date, level_m) = self.level_m?;
        let is_passed =
            |(_, mark): &&(_, Mark)| matches!(*mark, Mark::LevelM(mark_m) if level_m > mark_m as f32);
        let &(severity, _) = self.official.iter().rfind(is_passed)?;
        if self.is_unrated {
            return Some(Cause::UnratedLevel { date, level_m, severity });
        }
        let is_low = |flow: Reading| flow.date == date && high_reading(flow, &self.levels).is_none();
        self.latest.is_some_and(is_low).then_some(Cause::LevelAboveFlow { date, level_m, severity })
    }
}
