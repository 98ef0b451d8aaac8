//! `floodcast frequency`.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, value_parser};
use engine::frequency::{FrequencyOptions, frequency};
use formats::{ReadOptions, export::write_levels};
use gauges::{POSSIBLE_AREA_KM2, frequency::Distribution, parse_name};

use super::{Context, flag_args::FlagArgs, options::number_in};
use crate::output::stdout;

#[derive(Args)]
pub struct Frequency {
    /// Daily flows in any format of `import series`, or a table of annual peaks
    file: PathBuf,
    /// The distribution to fit: gev, gumbel or lp3
    #[arg(long, default_value = Distribution::default().into_str(), value_parser = parse_name::<Distribution>)]
    distribution: Distribution,
    /// The return periods to estimate
    #[arg(long, value_name = "YEARS", value_delimiter = ',', default_value = "2,5,10,20,25,50,100", value_parser = number_in(1.0, 1e6))]
    return_periods: Vec<f64>,
    /// For daily flows: the month in which the water year starts [default: the month of the low-flow season]
    #[arg(long, value_name = "MONTH", value_parser = value_parser!(u32).range(1..=12))]
    water_year_start_month: Option<u32>,
    /// The gauge to read, if the file has several
    #[arg(long, value_name = "ID")]
    gauge: Option<String>,
    /// The basin's area, which is needed for flows in mm/day
    #[arg(long, value_name = "AREA", value_parser = number_in(0.0, *POSSIBLE_AREA_KM2.end()))]
    area_km2: Option<f64>,
    #[command(flatten)]
    read: FlagArgs<ReadOptions>,
}

impl Frequency {
    pub fn run(self, context: &Context) -> Result<()> {
        let Self { file, distribution, return_periods, water_year_start_month, gauge, area_km2, read } = self;
        let options = FrequencyOptions {
            file,
            distribution,
            return_periods_years: return_periods,
            water_year_start_month,
            gauge_id: gauge,
            area_km2,
            read: read.0,
        };
        let (levels, mut output) = (frequency(&options, &context.progress)?, stdout());
        write_levels(&mut output, &levels)?;
        Ok(output.finish()?)
    }
}
