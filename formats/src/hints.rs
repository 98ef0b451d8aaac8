//! What the user says of a file's values.

use clap::{Args, ValueEnum};
use gauges::Variable;

use crate::{Spelling, unit::Unit};

#[derive(Args, Clone, Debug, Default)]
#[command(next_help_heading = "Where a file is ambiguous")]
pub struct Hints {
    /// For a flow whose heading has no unit: m3/s, L/s, ML/day, cfs or mm/day
    #[arg(long, value_name = "UNIT", value_parser = |text: &str| Unit::of(Variable::Discharge, text))]
    pub flow_unit: Option<Unit>,
    /// For a water level whose heading has no unit: m, cm, mm or ft
    #[arg(long, value_name = "UNIT", value_parser = |text: &str| Unit::of(Variable::Level, text))]
    pub level_unit: Option<Unit>,
    /// For precipitation whose heading has no unit: mm, inches or mm/h [default: mm]
    #[arg(long, value_name = "UNIT", value_parser = |text: &str| Unit::of(Variable::Precipitation, text))]
    pub precipitation_unit: Option<Unit>,
    /// For a temperature whose heading has no unit: C, K or F [default: C]
    #[arg(long, value_name = "UNIT", value_parser = |text: &str| Unit::of(Variable::Temperature, text))]
    pub temperature_unit: Option<Unit>,
    /// What to keep of two values for one day or time
    #[arg(long, value_name = "KEEP")]
    pub duplicates: Option<Duplicates>,
    /// Whether the time of a reading is the start or the end of its step [default: as the file's first and last suggest]
    #[arg(long, value_name = "AT")]
    pub stamps: Option<Stamps>,
    /// Take values that cannot be as missing, and list them, instead of stopping
    #[arg(long)]
    pub skip_impossible: bool,
    #[command(flatten)]
    pub spelling: Spelling,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Duplicates {
    First,
    Last,
    Mean,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Stamps {
    Start,
    End,
}

impl Hints {
    /// The flag for a variable's unit, and what it says.
    pub(crate) fn unit(&self, variable: Variable) -> (&'static str, Option<Unit>) {
        match variable {
            Variable::Discharge => ("--flow-unit", self.flow_unit),
            Variable::Level => ("--level-unit", self.level_unit),
            Variable::Precipitation => ("--precipitation-unit", self.precipitation_unit),
            Variable::Temperature | Variable::TemperatureMax | Variable::TemperatureMin => {
                ("--temperature-unit", self.temperature_unit)
            }
            Variable::Shortwave | Variable::VapourPressure => ("--column", None),
        }
    }
}
