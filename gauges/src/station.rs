//! The operator's settings for a gauge: rating tables, official flood levels, and excluded or accepted days.

use serde::{Deserialize, Serialize};

use crate::{
    AlertLevel, Date, Period, RECENT_DAYS, Rating, RatingError, Series, Severity, Variable, add_days,
};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Station {
    /// Sorted by `valid_from`.
    pub ratings: Vec<Rating>,
    /// By rising severity.
    pub official: Vec<(Severity, Mark)>,
    /// Days that read as missing, whatever is imported for them.
    pub exclusions: Vec<MarkedDays>,
    /// Days that are never suspect.
    pub accepted: Vec<MarkedDays>,
    /// The operator has confirmed that the river's water balance is real, however unlikely it is.
    pub accepts_balance: bool,
    /// A weather source for the river model that overrides the automatic choice.
    pub weather_source: Option<String>,
    /// The gauge that this gauge's water reaches next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub downstream_id: Option<String>,
}

/// An official flood level, as the agency gave it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    DischargeM3s(f64),
    LevelM(f64),
}

/// Days of some variables that the operator has excluded or accepted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MarkedDays {
    pub period: Period,
    pub variables: Vec<Variable>,
    /// `None` means all sources.
    pub source: Option<String>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum OfficialLevelError {
    #[error("they are water levels, and there is no rating table")]
    NoRating,
    #[error(transparent)]
    Rating(#[from] RatingError),
    #[error("their flows must be above zero, and rise from warning to danger to extreme")]
    NotRising,
    #[error("the lowest is more than twice the river's 50-year flow, so they may have another datum or unit")]
    FarAboveFloods,
}

/// How many of the days around an issue date the operator had excluded by then.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ExcludedDays {
    pub(crate) readings: usize,
    pub(crate) rain: usize,
}

impl ExcludedDays {
    pub fn of(station: &Station, issue_date: Date) -> Self {
        let recent = Period::before(issue_date, RECENT_DAYS);
        Self {
            readings: station
                .excluded_days(Variable::Discharge, Period { to: add_days(issue_date, 1), ..recent }),
            rain: station.excluded_days(Variable::Precipitation, recent),
        }
    }

    pub fn is_none(&self) -> bool {
        *self == Self::default()
    }
}

impl MarkedDays {
    fn applies_to(&self, source: &str, variable: Variable) -> bool {
        self.variables.contains(&variable) && self.source.as_ref().is_none_or(|own| own == source)
    }
}

impl Station {
    pub fn accepts(&self, source: &str, variable: Variable, date: Date) -> bool {
        self.accepted.iter().any(|days| days.applies_to(source, variable) && days.period.contains(date))
    }

    /// How many days of the period are excluded. A day counts once for each exclusion that covers it.
    pub fn excluded_days(&self, variable: Variable, period: Period) -> usize {
        let own = self.exclusions.iter().filter(|days| days.variables.contains(&variable));
        own.filter_map(|days| days.period.overlap(period)).map(Period::len_days).sum()
    }

    pub fn rating_on(&self, date: Date) -> Option<&Rating> {
        self.ratings.iter().rfind(|rating| rating.valid_from <= Some(date))
    }

    /// Adds a table, and replaces any with the same `valid_from`.
    pub fn put_rating(&mut self, rating: Rating) {
        self.ratings.retain(|held| held.valid_from != rating.valid_from);
        self.ratings.push(rating);
        self.ratings.sort_by_key(|rating| rating.valid_from);
    }

    /// Converts each water level to a flow or a rating error. Days without a rating table are left out.
    pub fn rated<'a>(
        &'a self,
        level_m: &'a Series,
    ) -> impl Iterator<Item = (Date, Result<f64, RatingError>)> + 'a {
        level_m
            .days()
            .filter_map(|(day, level)| Some((day, self.rating_on(day)?.discharge_m3s(level.into()))))
    }

    /// The official levels as flows, or why they cannot be used.
    pub fn official_levels(&self, date: Date) -> Result<Vec<AlertLevel>, OfficialLevelError> {
        let level = |&(severity, mark): &(Severity, Mark)| {
            let discharge_m3s = match mark {
                Mark::DischargeM3s(flow) => flow,
                Mark::LevelM(level) => {
                    self.rating_on(date).ok_or(OfficialLevelError::NoRating)?.discharge_m3s(level)?
                }
            };
            Ok::<_, OfficialLevelError>(AlertLevel { severity, discharge_m3s, return_period_years: None })
        };
        let levels: Vec<AlertLevel> = self.official.iter().map(level).collect::<Result<_, _>>()?;
        let flows = [0.0].into_iter().chain(levels.iter().map(|level| level.discharge_m3s));
        if flows.is_sorted_by(|low, high| low < high) {
            Ok(levels)
        } else {
            Err(OfficialLevelError::NotRising)
        }
    }

    pub fn excludes(&self, source: &str, variable: Variable, date: Date) -> bool {
        self.exclusions.iter().any(|days| days.applies_to(source, variable) && days.period.contains(date))
    }

    pub fn without_excluded(&self, source: &str, variable: Variable, series: Series) -> Series {
        let excluded = self.exclusions.iter().filter(|days| days.applies_to(source, variable));
        let holes: Vec<Period> = excluded.map(|days| days.period).collect();
        if holes.is_empty() { series } else { series.within(&Period::ALL.without(&holes)) }
    }
}
