//! What the user says of a file's values.

use clap::Args;
use gauges::{
    Unit, Variable,
    steps::{Duplicates, Stamps, Steps},
};

use crate::Spelling;

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Where a file is ambiguous")]
pub struct Hints {
    /// For a flow whose unit the file does not state, like m3/s, L/s, cfs, ML/day or mm/day
    #[arg(long, value_name = "UNIT", value_parser = unit_of(Variable::Discharge))]
    pub flow_unit: Option<Unit>,
    /// For a water level whose unit the file does not state, like m, cm or ft
    #[arg(long, value_name = "UNIT", value_parser = unit_of(Variable::Level))]
    pub level_unit: Option<Unit>,
    /// For precipitation whose unit the file does not state, like 0.1mm, inches, m or mm/h [default: mm]
    #[arg(long, value_name = "UNIT", value_parser = unit_of(Variable::Precipitation))]
    pub precipitation_unit: Option<Unit>,
    /// For a temperature whose unit the file does not state, like F, K or 0.1C [default: C]
    #[arg(long, value_name = "UNIT", value_parser = unit_of(Variable::Temperature))]
    pub temperature_unit: Option<Unit>,
    /// What to keep of two values for one day or time: first, last or mean
    #[arg(long, value_name = "KEEP")]
    pub duplicates: Option<Duplicates>,
    #[command(flatten)]
    pub step: StepHints,
    /// Turns times in UTC into those of the river's own clock, which is so many hours ahead
    #[arg(long, value_name = "HOURS", allow_hyphen_values = true, value_parser = zone_seconds)]
    pub utc_offset: Option<i32>,
    /// A code for rain that was too little to measure, like -1
    #[arg(long, value_name = "CODE", allow_hyphen_values = true)]
    pub trace: Option<f64>,
    /// Take values that cannot be as missing, and list them, instead of stopping
    #[arg(long)]
    pub skip_impossible: bool,
    #[command(flatten)]
    pub spelling: Spelling,
}

/// For tables and grids alike.
#[derive(Args, Clone, Copy, Debug, Default)]
pub struct StepHints {
    /// Whether a time is the start or the end of its step
    #[arg(long, value_name = "AT")]
    pub stamps: Option<Stamps>,
    /// What an amount of rain covers: each (its own step), daily, daily-mean (an average hour of its day), hourly
    /// (the hour before, as in ERA5), since-midnight (as in ERA5-Land) or running (a counter)
    #[arg(long, value_name = "SPAN")]
    pub steps: Option<Steps>,
}

fn unit_of(variable: Variable) -> impl Fn(&str) -> Result<Unit, String> + Clone {
    move |text| {
        Unit::of(variable, text).ok_or_else(|| format!("expected a unit like {}", Unit::listed(variable)))
    }
}

fn zone_seconds(hours: &str) -> Result<i32, &'static str> {
    let hours = hours.parse::<f64>().ok().filter(|hours| (-12.0..=14.0).contains(hours));
    hours
        .map(|hours| 60 * (60.0 * hours).round() as i32)
        .ok_or("expected hours from -12 to 14, like 1 or 5.5")
}

impl Hints {
    /// The flag for a variable's unit, if it has one, and what it says.
    pub(crate) fn unit(&self, variable: Variable) -> (Option<&'static str>, Option<Unit>) {
        let (flag, unit) = match variable {
            Variable::Discharge => ("--flow-unit", self.flow_unit),
            Variable::Level => ("--level-unit", self.level_unit),
            Variable::Precipitation => ("--precipitation-unit", self.precipitation_unit),
            Variable::Temperature | Variable::TemperatureMax | Variable::TemperatureMin => {
                ("--temperature-unit", self.temperature_unit)
            }
            Variable::Shortwave | Variable::VapourPressure => return (None, None),
        };
        // One flag serves the mean temperature and the extremes.
        (Some(flag), unit.and_then(|unit| Unit::of(variable, &unit.to_string())))
    }
}
