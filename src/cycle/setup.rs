//! What goes into one gauge's forecast of one date. Runs and reforecasts both decide it here.

use gauges::{Calibration, Date, Reading, Record};
use hydro::{Basin, Request};

use super::{Cycle, outlook::Future};

pub struct Setup {
    /// An index into the basins.
    pub basin: usize,
    pub issue_date: Date,
    /// Set if the forecast uses readings, and is judged in the frame of the real river.
    pub reading: Option<Reading>,
    /// The reason if there can be no forecast.
    pub weather: Result<Weather, String>,
}

pub struct Weather {
    pub gap_days: usize,
    pub future: Future,
}

impl Setup {
    pub fn request(&self) -> Option<Request<'_>> {
        let Future { members, archive, .. } = &self.weather.as_ref().ok()?.future;
        Some(Request {
            basin: self.basin,
            issue_date: self.issue_date,
            uses_readings: self.reading.is_some(),
            members,
            archive: *archive,
        })
    }
}

/// The gauges that the river model can run on, as it takes them.
pub struct Basins<'a> {
    pub basins: Vec<Basin<'a>>,
    pub calibrations: Vec<&'a Calibration>,
}

impl<'a> Basins<'a> {
    pub fn new(gauges: impl IntoIterator<Item = (&'a Record, &'a Calibration)>) -> Self {
        let basin = |(record, fit): (_, &'a Calibration)| {
            let driver = fit.driver.as_ref().ok()?;
            Some((Basin::new(record, &driver.weather_source, &driver.climate), fit))
        };
        let (basins, calibrations) = gauges.into_iter().filter_map(basin).unzip();
        Self { basins, calibrations }
    }
}

impl Cycle<'_> {
    /// A future with no members gives lead 0 alone.
    pub(super) fn setup(
        &self,
        basins: &Basins,
        index: usize,
        issue_date: Date,
        future: Result<Future, String>,
    ) -> Setup {
        let basin = &basins.basins[index];
        let may_read = self.assimilation
            && basins.calibrations[index].allows_readings(&basin.record.gauge.station, issue_date);
        let weather = future.and_then(|future| {
            let gap_days = basin
                .weather_gap_days(issue_date)
                .map_err(|gap| format!("source {:?} has {gap}", basin.source))?;
            Ok(Weather { gap_days, future })
        });
        Setup {
            basin: index,
            issue_date,
            reading: basin.latest_reading(issue_date).filter(|_| may_read),
            weather,
        }
    }
}
