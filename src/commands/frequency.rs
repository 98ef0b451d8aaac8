//! `floodcast frequency`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, value_parser};
use formats::{Document, Flows, Hints, export::write_levels};
use gauges::{
    Gauge, MIN_YEARS, POSSIBLE_AREA_KM2,
    frequency::{CONFIDENCE, Distribution, Fit, annual_maxima, low_flow_month, return_levels},
    skill::median,
};
use tracing::{info, warn};

use super::options::number_in;
use crate::output::Output;

/// A 2-year flow that differs from the median peak by more than this factor shows a poor fit.
const MAX_MEDIAN_FACTOR: f64 = 1.5;

#[derive(Args)]
pub struct Frequency {
    /// A series of flow in any format of `import series`, or a table of annual peaks
    file: PathBuf,
    /// gev, gumbel or lp3
    #[arg(long, default_value = Distribution::default().name())]
    distribution: Distribution,
    #[arg(long, value_name = "YEARS", value_delimiter = ',', default_value = "2,5,10,20,25,50,100", value_parser = number_in(1.0, 1e6))]
    return_periods: Vec<f64>,
    /// The month in which a daily series' water year starts [default: that of its low-flow season]
    #[arg(long, value_name = "MONTH", value_parser = value_parser!(u32).range(1..=12))]
    water_year_start_month: Option<u32>,
    /// The gauge to take from a file of several
    #[arg(long, value_name = "ID")]
    gauge: Option<String>,
    /// The basin's area, for flow in mm/day
    #[arg(long, value_name = "AREA", value_parser = number_in(0.0, *POSSIBLE_AREA_KM2.end()))]
    area_km2: Option<f64>,
    #[command(flatten)]
    hints: Hints,
}

impl Frequency {
    pub fn run(self) -> Result<()> {
        let gauge = Gauge {
            id: self.gauge.clone().unwrap_or_default(),
            area_km2: self.area_km2.unwrap_or(0.0),
            ..Gauge::default()
        };
        let (flows, warnings) = formats::read_flows(Document::open(&self.file)?, &gauge, &self.hints)?;
        for warning in &warnings {
            warn!("{warning}");
        }
        let (maxima, what) = match flows {
            Flows::PeaksM3s(peaks) => (peaks, "annual peaks".to_owned()),
            Flows::DailyM3s(series) => {
                let month = self.water_year_start_month.unwrap_or_else(|| low_flow_month(&series));
                let maxima = annual_maxima(&series, month).iter().map(|year| year.discharge_m3s).collect();
                (maxima, format!("complete water years, starting in month {month}"))
            }
        };
        let (file, years) = (self.file.display(), maxima.len());
        ensure!(years >= MIN_YEARS, "{file}: it has {years} {what}; at least {MIN_YEARS} are needed");
        let levels = return_levels(self.distribution, &maxima, &self.return_periods)
            .with_context(|| file.to_string())?;
        info!(
            "{} fitted to {years} {what}; the bounds are a {:.0} % interval",
            self.distribution.name(),
            100.0 * CONFIDENCE
        );
        if let Some(warning) = self.misfit(&maxima) {
            warn!("{warning}");
        }
        let mut output = Output::file_or_stdout(None)?;
        write_levels(output.writer(), &levels)?;
        output.finish()
    }

    /// The 2-year flow is passed in half of all years, so it should lie near the median peak.
    fn misfit(&self, maxima: &[f64]) -> Option<String> {
        let median = median(maxima.iter().copied())?;
        let fitted = Fit::new(self.distribution, maxima).ok()?.return_level(2.0).max(0.0);
        let passed = maxima.iter().filter(|&&peak| peak > fitted).count();
        (!(median / MAX_MEDIAN_FACTOR..=median * MAX_MEDIAN_FACTOR).contains(&fitted)).then(|| {
            format!(
                "the fitted 2-year flow, {fitted:.2} m³/s, is far from the median peak, {median:.2} m³/s, and was passed in {passed} of {} years. \
                 This distribution does not suit the record, or a peak is wrong; do not rely on these flows",
                maxima.len()
            )
        })
    }
}
