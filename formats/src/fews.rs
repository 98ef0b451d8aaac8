//! Delft-FEWS's Published Interface for time series, as XML or JSON.

use gauges::{
    Date, Gauge, Series, Unit, Variable, add_days,
    steps::{Stamp, Stamps, Step, Timing},
    words::key,
};
use serde::Deserialize;

use crate::{
    Document, Error, Hints, Result,
    error::quoted,
    quantity::{DAILY, check, checked_days, is_missing_code},
    table::dates,
};

/// From this flag on, a value is unreliable or missing.
const FIRST_BAD_FLAG: u8 = 6;
/// The US National Weather Service's names.
const PARAMETERS: [(&str, Variable); 7] = [
    ("map", Variable::Precipitation),
    ("fmap", Variable::Precipitation),
    ("mat", Variable::Temperature),
    ("fmat", Variable::Temperature),
    ("qme", Variable::Discharge),
    ("sqin", Variable::Discharge),
    ("sqme", Variable::Discharge),
];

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

/// `None` if the document is neither XML nor JSON.
pub fn read(document: &Document) -> Option<Result<Vec<PiSeries>>> {
    let text = document.text()?.trim_start();
    let file: std::result::Result<File, String> = match text.chars().next()? {
        '<' => quick_xml::de::from_str(text).map_err(|error| error.to_string()),
        '{' => serde_json::from_str(text).map_err(|error| error.to_string()),
        _ => return None,
    };
    let refusal = |cause| {
        Error::in_file(
            &document.path,
            format!("it is no WaterML 2.0, and cannot be read as Delft-FEWS PI time series: {cause}"),
        )
    };
    Some(file.map(|file| file.series).map_err(refusal))
}

fn stamp(date: &str, time: &str) -> std::result::Result<Stamp, String> {
    let text = format!("{date} {time}");
    dates::parse(text.trim(), None, None).map_err(|cause| format!("{} {cause}", quoted(&text)))
}

impl PiSeries {
    pub fn name(&self) -> String {
        format!("{} at {}", quoted(&self.header.parameter_id), quoted(&self.header.location_id))
    }

    /// By the start of the parameter's name, as in `Q.obs`, unless `--column` renames it.
    pub fn variable(&self, hints: &Hints) -> Option<Variable> {
        let id = &self.header.parameter_id;
        if let Some((_, new)) = hints.spelling.column.iter().find(|(old, _)| old == id) {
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

    /// Like `q05`. It is no member, and must not be averaged with the others.
    pub fn is_quantile(&self) -> bool {
        self.header
            .qualifier_id
            .iter()
            .any(|id| id.strip_prefix('q').is_some_and(|percent| percent.parse::<u8>().is_ok()))
    }

    /// Of a forecast, as it is written.
    pub fn made_at(&self) -> Option<[&str; 2]> {
        self.header.forecast_date.as_ref().map(|made| [made.date.as_str(), &made.time])
    }

    /// Of a forecast: its first whole day.
    pub fn issue_date(&self) -> std::result::Result<Option<Date>, String> {
        let made =
            self.header.forecast_date.as_ref().map(|made| stamp(&made.date, &made.time)).transpose()?;
        Ok(made.map(|made| add_days(made.date, i64::from(made.second > 0))))
    }

    /// Members that are named, like `gep08`, are known by their digits.
    pub fn member(&self) -> Option<u32> {
        self.header.ensemble_id.as_ref().filter(|id| *id != "main")?;
        let digits: String =
            self.header.ensemble_member_index.as_ref()?.chars().filter(char::is_ascii_digit).collect();
        Some(digits.parse().unwrap_or(0))
    }

    pub fn unit(&self, variable: Variable, hints: &Hints) -> std::result::Result<Unit, String> {
        let ((flag, given), name, units) = (hints.unit(variable), self.name(), &self.header.units);
        let flag = flag.unwrap_or_default();
        match (Unit::of(variable, units), given) {
            (Some(own), Some(given)) if !own.agrees_with(given) => {
                Err(format!("{name} is in {own}, but {flag} says {given}; leave that flag out"))
            }
            (Some(unit), _) => Ok(unit),
            (None, _) if key(units).is_empty() => given.ok_or_else(|| {
                format!("{name} has no unit; pass {flag} with one like {}", Unit::listed(variable))
            }),
            (None, _) => Err(format!(
                "{name} is in {}, which is not a unit like {}",
                quoted(units),
                Unit::listed(variable)
            )),
        }
    }

    /// By the file's own clock. The readings come with it, unless they are daily means.
    pub fn daily(
        &self,
        variable: Variable,
        gauge: &Gauge,
        hints: &Hints,
        warnings: &mut Vec<String>,
    ) -> std::result::Result<(Series, Vec<Step>), String> {
        let (name, Header { r#type, miss_val, .. }) = (self.name(), &self.header);
        let unit = self.unit(variable, hints)?;
        let mut readings = Vec::new();
        for Event { date, time, value, flag } in &self.events {
            let is_missing = value.is_empty()
                || value == miss_val
                || flag.parse().is_ok_and(|flag: u8| flag >= FIRST_BAD_FLAG);
            let refusal = |cause: &str| format!("{name} on {date} {time}: {} {cause}", quoted(value));
            let written: f64 =
                if is_missing { f64::NAN } else { value.parse().map_err(|_| refusal("is not a number"))? };
            let (stamp, mut value) = (stamp(date, time)?, unit.convert(written, Some(gauge.area_km2)));
            if miss_val.parse() == Ok(written) || is_missing_code(written) {
                value = f64::NAN;
            } else if let Some(cause) =
                check(variable, value * unit.checked_share_of_day(), gauge, stamp.date)
                    .err()
                    .filter(|_| !value.is_nan())
            {
                if !hints.skip_impossible {
                    return Err(refusal(&format!(
                        "{cause}; to leave such values out, pass --skip-impossible"
                    )));
                }
                warnings.push(refusal(&format!("{cause}; it is left out")));
                value = f64::NAN;
            }
            readings.push(Step { stamp, value, line: 0 });
        }
        if readings.len() == 1 && self.header.time_step.as_ref().is_some_and(TimeStep::is_sub_daily) {
            warnings.push(format!("{name} is left out: its one value is of only a part of the day"));
            return Ok((Series::default(), readings));
        }
        // A total or a mean is stamped at the end of its step.
        let stamps = hints.step.stamps.unwrap_or(if r#type == "instantaneous" && !unit.is_amount() {
            Stamps::Start
        } else {
            Stamps::End
        });
        let is_daily = readings.array_windows().all(|[a, b]| a.stamp.second == b.stamp.second);
        let timed = if is_daily && stamps == Stamps::End { Vec::new() } else { readings.clone() };
        let timing = Timing { stamps: Some(stamps), steps: hints.step.steps, duplicates: hints.duplicates };
        match checked_days(readings, (unit, timing), &name, gauge, warnings)? {
            (_, Some([_, second])) if hints.duplicates.is_none() => Err(format!(
                "{name} has a second value for {}; pass --duplicates first, last or mean",
                second.stamp.date
            )),
            (series, _) => Ok((series, timed)),
        }
    }
}
