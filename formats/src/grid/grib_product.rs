//! Identifies the variable, time span and model run of a GRIB2 message from its product definition.

use chrono::NaiveDate;
use gauges::{Variable, steps::Span};
use grib::{
    SubMessage,
    def::grib2::{ProductDefinitionTemplate as Template, template::param_set::DateTime},
};

use super::Forecast;

const NCEP: u16 = 7;
const ECMWF: u16 = 98;
/// Types of surface, from the WMO's code table 4.5.
const GROUND: u8 = 1;
const HEIGHT_ABOVE_GROUND: u8 = 103;
/// A statistical process, from code table 4.10.
const ACCUMULATION: u8 = 1;
/// The unweighted and the weighted mean of all members, from code table 4.7.
const ENSEMBLE_MEANS: [u8; 2] = [0, 1];

pub struct Product {
    pub variable: Variable,
    pub unit: &'static str,
    pub span: Span,
    pub forecast: Forecast,
}

impl Product {
    /// `None` unless the message holds precipitation or the 2 m temperature.
    pub fn of<R>(message: &SubMessage<R>) -> Option<Self> {
        let (process, interval, member, derived) = match message.section4().ok()?.payload.template {
            Template::_4_0(t) => (t.generating_process, None, None, None),
            Template::_4_1(t) => (t.generating_process, None, Some(t.emsemble_forecast), None),
            Template::_4_2(t) => (t.generating_process, None, None, Some(t.derived_forecast)),
            Template::_4_8(t) => (t.generating_process, Some(t.time_interval), None, None),
            Template::_4_11(t) => {
                (t.generating_process, Some(t.time_interval), Some(t.emsemble_forecast), None)
            }
            Template::_4_12(t) => {
                (t.generating_process, Some(t.time_interval), None, Some(t.derived_forecast))
            }
            _ => return None,
        };
        // Other fields derived from an ensemble, such as its spread, are not weather.
        if derived.as_ref().is_some_and(|derived| !ENSEMBLE_MEANS.contains(&derived.derived_forecast_type)) {
            return None;
        }

        let (definition, centre) = (message.prod_def(), message.identification().centre_id());
        let (surface, _) = definition.fixed_surfaces()?;
        let is_at_2_m = surface.surface_type == HEIGHT_ABOVE_GROUND && (surface.value() - 2.0).abs() < 1e-9;
        let statistic = interval.as_ref().and_then(|interval| interval.time_ranges.first());
        let is_total = surface.surface_type == GROUND
            && statistic.is_some_and(|statistic| statistic.statistical_process_type == ACCUMULATION);
        let parameter = (
            message.indicator().discipline,
            definition.parameter_category()?,
            definition.parameter_number()?,
        );
        let (variable, unit) = match parameter {
            (0, 0, 0) if interval.is_none() && is_at_2_m => (Variable::Temperature, "K"),
            (0, 1, 8 | 52) if is_total => (Variable::Precipitation, "kg m-2"),
            // Each centre defines its own numbers from 192 on. At NCEP, 193 is freezing rain.
            (0, 1, 193) if is_total && centre == ECMWF => (Variable::Precipitation, "m"),
            _ => return None,
        };

        let times = message.temporal_info();
        let (made_at, from) = (times.ref_time?.timestamp(), times.forecast_time_target?.timestamp());
        let to = interval.map_or(Some(from), |interval| timestamp(&interval.end_of_overall_time_interval))?;
        let member = member.map(|member| member.perturbation_num.into());
        let name = source_name(centre, process.process_id, member.is_some(), derived.is_some());
        Some(Self { variable, unit, span: [from, to], forecast: Forecast { name, made_at, member } })
    }
}

/// Seconds since 1970, to the whole minute.
fn timestamp(time: &DateTime) -> Option<i64> {
    let date = NaiveDate::from_ymd_opt(time.year.into(), time.month.into(), time.day.into())?;
    Some(date.and_hms_opt(time.hour.into(), time.minute.into(), 0)?.and_utc().timestamp())
}

fn source_name(centre: u16, process_id: u8, is_member: bool, is_mean: bool) -> String {
    let model = match centre {
        NCEP if is_member || is_mean => "gefs",
        NCEP => "gfs",
        // The IFS's cycles are numbered from 100 up.
        ECMWF if process_id < 100 => "aifs",
        ECMWF => "ifs",
        _ => "grib",
    };
    let suffix = if is_mean {
        "-mean"
    } else if is_member && centre != NCEP {
        "-ens"
    } else {
        ""
    };
    format!("{model}{suffix}")
}
