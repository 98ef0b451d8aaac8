//! Delft-FEWS's Published Interface for time series, as XML or JSON.

use gauges::{
    Date, Gauge, Series, Unit, Variable, add_days,
    names::key,
    steps::{Stamp, Stamps, Step, Timing},
};
use serde::Deserialize;

use crate::{
    Document, Error, ReadOptions, Result,
    dates::{self, DateError},
    error::quoted,
    quantity::{CheckError, DAILY, DaysError, check, checked_days, is_missing_code},
};

/// A quality flag of this value or more means unreliable or missing.
const FIRST_BAD_FLAG: u8 = 6;
/// The parameter names of the US National Weather Service.
const PARAMETERS: [(&str, Variable); 7] = [
    ("map", Variable::Precipitation),
    ("fmap", Variable::Precipitation),
    ("mat", Variable::Temperature),
    ("fmat", Variable::Temperature),
    ("qme", Variable::Discharge),
    ("sqin", Variable::Discharge),
    ("sqme", Variable::Discharge),
];

/// `name` is that of the series, from [`PiSeries::name`].
#[derive(Debug, thiserror::Error)]
pub enum FewsError {
    #[error("{} {cause}", quoted(text))]
    Date { text: String, cause: DateError },
    #[error("{name} is in {stated}, but {flag} says {given}; leave that flag out")]
    UnitConflict { name: String, stated: Unit, flag: &'static str, given: Unit },
    #[error("{name} has no unit; pass {flag} with one like {}", Unit::listed(*variable))]
    NoUnit { name: String, flag: &'static str, variable: Variable },
    #[error("{name} is in {}, which is not a unit like {}", quoted(unit), Unit::listed(*variable))]
    UnknownUnit { name: String, unit: String, variable: Variable },
    /// `event` names the series, the time and the value.
    #[error("{event} is not a number")]
    NotANumber { event: String },
    #[error("{event} {cause}; to leave such values out, pass --skip-impossible")]
    Impossible { event: String, cause: CheckError },
    #[error("{name} {cause}")]
    Days { name: String, cause: DaysError },
    #[error("{name} has a second value for {date}; pass --duplicates first, last or mean")]
    Duplicate { name: String, date: Date },
}

#[derive(Deserialize)]
struct File {
    #[serde(alias = "timeSeries")]
    series: Vec<PiSeries>,
}

#[derive(Deserialize)]
pub struct PiSeries {
    pub header: Header,
    #[serde(default, alias = "event")]
    events: Vec<Event>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Header {
    r#type: String,
    pub location_id: String,
    pub parameter_id: String,
    #[serde(default)]
    qualifier_id: Vec<String>,
    ensemble_id: Option<String>,
    #[serde(alias = "ensembleMemberId")]
    ensemble_member_index: Option<String>,
    time_step: Option<TimeStep>,
    forecast_date: Option<Time>,
    #[serde(default)]
    miss_val: String,
    #[serde(default)]
    pub units: String,
}

#[derive(Deserialize)]
struct TimeStep {
    #[serde(default, alias = "@unit")]
    unit: String,
    #[serde(alias = "@multiplier")]
    multiplier: Option<String>,
}

impl TimeStep {
    fn is_sub_daily(&self) -> bool {
        let units = [("second", 86_400), ("minute", 1440), ("hour", 24)];
        let count = self.multiplier.as_ref().and_then(|text| text.parse().ok()).unwrap_or(1);
        units.iter().any(|&(unit, per_day)| self.unit == unit && count < per_day)
    }
}

#[derive(Deserialize)]
struct Time {
    #[serde(alias = "@date")]
    date: String,
    #[serde(default, alias = "@time")]
    time: String,
}

#[derive(Deserialize)]
struct Event {
    #[serde(alias = "@date")]
    date: String,
    #[serde(default, alias = "@time")]
    time: String,
    #[serde(default, alias = "@value")]
    value: String,
    #[serde(default, alias = "@flag")]
    flag: String,
}

pub fn is_xml_or_json(document: &Document) -> bool {
    document.text().is_some_and(|text| text.trim_start().starts_with(['<', '{']))
}

/// Parses the series of a document. `None` if it is neither XML nor JSON.
pub fn read(document: &Document) -> Option<Result<Vec<PiSeries>>> {
    let text = document.text().filter(|_| is_xml_or_json(document))?.trim_start();
    let unreadable = |cause: &dyn std::fmt::Display| {
        Error::in_file(
            &document.path,
            format!("it is no WaterML 2.0, and cannot be read as Delft-FEWS PI time series: {cause}"),
        )
    };
    let file: Result<File> = if text.starts_with('<') {
        quick_xml::de::from_str(text).map_err(|error| unreadable(&error))
    } else {
        serde_json::from_str(text).map_err(|error| unreadable(&error))
    };
    Some(file.map(|file| file.series))
}

fn stamp(date: &str, time: &str) -> std::result::Result<Stamp, FewsError> {
    let text = format!("{date} {time}");
    dates::parse(text.trim(), None, None).map_err(|cause| FewsError::Date { text, cause })
}

impl PiSeries {
    pub fn name(&self) -> String {
        format!("{} at {}", quoted(&self.header.parameter_id), quoted(&self.header.location_id))
    }

    /// Recognises the variable by the start of the parameter id, as in `Q.obs`, unless `--column` renames it.
    pub fn variable(&self, options: &ReadOptions) -> Option<Variable> {
        let id = &self.header.parameter_id;
        if let Some((_, new)) = options.format.column.iter().find(|(old, _)| old == id) {
            return DAILY.iter().find(|quantity| quantity.is_heading(new)).map(|quantity| quantity.variable);
        }
        let words: Vec<String> = id.split(['.', '_', ' ']).map(key).collect();
        let is_plain = !words
            .iter()
            .any(|word| ["max", "min", "water", "soil", "dew", "bias", "cum"].contains(&word.as_str()));
        let named =
            DAILY.iter().find(|quantity| quantity.is_name(id) || is_plain && quantity.is_name(&words[0]));
        named
            .map(|quantity| quantity.variable)
            .or_else(|| PARAMETERS.iter().find(|known| known.0 == key(id)).map(|known| known.1))
    }

    pub fn is_modelled(&self) -> bool {
        let id = key(&self.header.parameter_id);
        self.header.forecast_date.is_some()
            || self.header.ensemble_id.as_ref().is_some_and(|id| id != "main")
            || id.starts_with("sq")
            || ["sim", "forecast", "fcst", "berekend"].iter().any(|word| id.contains(word))
    }

    /// Whether the series is a quantile like `q05`, which must not be averaged with the ensemble members.
    pub fn is_quantile(&self) -> bool {
        self.header
            .qualifier_id
            .iter()
            .any(|id| id.strip_prefix('q').is_some_and(|percent| percent.parse::<u8>().is_ok()))
    }

    /// The date and time of a forecast, as the file writes them.
    pub fn made_at(&self) -> Option<[&str; 2]> {
        self.header.forecast_date.as_ref().map(|made| [made.date.as_str(), &made.time])
    }

    /// The first day that a forecast covers in full. `None` if the series is not a forecast.
    pub fn issue_date(&self) -> std::result::Result<Option<Date>, FewsError> {
        let made =
            self.header.forecast_date.as_ref().map(|made| stamp(&made.date, &made.time)).transpose()?;
        Ok(made.map(|made| add_days(made.date, i64::from(made.second > 0))))
    }

    /// The ensemble member's number. For a name like `gep08`, the digits are used.
    pub fn member(&self) -> Option<u32> {
        self.header.ensemble_id.as_ref().filter(|id| *id != "main")?;
        let digits: String =
            self.header.ensemble_member_index.as_ref()?.chars().filter(char::is_ascii_digit).collect();
        Some(digits.parse().unwrap_or(0))
    }

    pub fn unit(&self, variable: Variable, options: &ReadOptions) -> std::result::Result<Unit, FewsError> {
        let ((flag, given), name, units) = (options.unit(variable), self.name(), &self.header.units);
        let flag = flag.unwrap_or_default();
        match (Unit::of(variable, units), given) {
            (Some(stated), Some(given)) if !stated.agrees_with(given) => {
                Err(FewsError::UnitConflict { name, stated, flag, given })
            }
            (Some(unit), _) => Ok(unit),
            (None, _) if key(units).is_empty() => given.ok_or(FewsError::NoUnit { name, flag, variable }),
            (None, _) => Err(FewsError::UnknownUnit { name, unit: units.clone(), variable }),
        }
    }

    /// Returns the days, in the file's time zone, and also the readings unless they are daily means.
    pub fn daily(
        &self,
        variable: Variable,
        gauge: &Gauge,
        options: &ReadOptions,
        warnings: &mut Vec<String>,
    ) -> std::result::Result<(Series, Vec<Step>), FewsError> {
        let (name, Header { r#type, miss_val, .. }) = (self.name(), &self.header);
        let unit = self.unit(variable, options)?;
        let mut readings = Vec::new();
        for Event { date, time, value, flag } in &self.events {
            let is_missing = value.is_empty()
                || value == miss_val
                || flag.parse().is_ok_and(|flag: u8| flag >= FIRST_BAD_FLAG);
            let event = || format!("{name} on {date} {time}: {}", quoted(value));
            let written: f64 = if is_missing {
                f64::NAN
            } else {
                value.parse().map_err(|_| FewsError::NotANumber { event: event() })?
            };
            let (stamp, mut value) = (stamp(date, time)?, unit.convert(written, Some(gauge.area_km2)));
            if miss_val.parse() == Ok(written) || is_missing_code(written) {
                value = f64::NAN;
            } else if let Some(cause) =
                check(variable, value * unit.checked_share_of_day(), gauge, stamp.date)
                    .err()
                    .filter(|_| !value.is_nan())
            {
                if !options.skip_impossible {
                    return Err(FewsError::Impossible { event: event(), cause });
                }
                warnings.push(format!("{} {cause}; it is left out", event()));
                value = f64::NAN;
            }
            readings.push(Step { stamp, value, line: 0 });
        }
        if readings.len() == 1 && self.header.time_step.as_ref().is_some_and(TimeStep::is_sub_daily) {
            warnings.push(format!("{name} is left out: its one value is of only a part of the day"));
            return Ok((Series::default(), readings));
        }
        // A total or a mean is stamped at the end of its step.
        let stamps = options.step.stamps.unwrap_or(if r#type == "instantaneous" && !unit.is_amount() {
            Stamps::Start
        } else {
            Stamps::End
        });
        let is_daily = readings.array_windows().all(|[a, b]| a.stamp.second == b.stamp.second);
        let timed = if is_daily && stamps == Stamps::End { Vec::new() } else { readings.clone() };
        let timing =
            Timing { stamps: Some(stamps), steps: options.step.steps, duplicates: options.duplicates };
        match checked_days(readings, (unit, timing), &name, gauge, warnings) {
            Err(cause) => Err(FewsError::Days { name, cause }),
            Ok((_, Some([_, second]))) if options.duplicates.is_none() => {
                Err(FewsError::Duplicate { name, date: second.stamp.date })
            }
            Ok((series, _)) => Ok((series, timed)),
        }
    }
}
