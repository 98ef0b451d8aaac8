//! A gauging station of any of the services.

use std::{collections::BTreeMap, fmt, str::FromStr};

use chrono::{DateTime, NaiveTime, TimeDelta, Utc};
use gauges::{
    Date, DayStart, Period, Series, TimedReading, Unit, Variable,
    steps::{Stamps, Step, Timing, whole_days},
};
use geo::MultiPolygon;

use crate::{
    Client, Result,
    quota::{DAY, HOUR},
};

#[derive(Clone, Debug, PartialEq)]
pub struct StationId {
    agency: Agency,
    pub code: String,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::IntoStaticStr, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "snake_case", const_into_str)]
enum Agency {
    Usgs,
    Ea,
    Hubeau,
}

#[derive(Debug, thiserror::Error)]
pub enum StationIdError {
    #[error("before the colon, {0}")]
    Agency(gauges::UnknownName),
    #[error("after the colon, expected the station's code, as in usgs:01031500")]
    Code,
}

impl FromStr for StationId {
    type Err = StationIdError;

    fn from_str(text: &str) -> std::result::Result<Self, StationIdError> {
        let (agency, code) = text.split_once(':').unwrap_or_default();
        let agency = gauges::parse_name(&agency.to_lowercase()).map_err(StationIdError::Agency)?;
        let code = code.trim().trim_start_matches("USGS-");
        if !(1..=100).contains(&code.len())
            || !code.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        {
            return Err(StationIdError::Code);
        }
        Ok(Self { agency, code: code.to_owned() })
    }
}

impl StationId {
    pub fn agency(&self) -> &'static str {
        self.agency.into_str()
    }
}

impl fmt::Display for StationId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", self.agency.into_str(), self.code)
    }
}

#[derive(Default)]
pub struct Details {
    pub name: Option<String>,
    /// Longitude and latitude.
    pub position: Option<[f64; 2]>,
    pub area_km2: Option<f64>,
    /// The start of the days that the agency's daily means are for.
    pub day_start: Option<DayStart>,
    /// Set if the agency knows the station by another code than the one that was asked for.
    pub code: Option<String>,
}

#[derive(Default)]
pub struct Readings {
    pub discharge_m3s: Series,
    /// Days whose value the service has withdrawn.
    pub withdrawn: Vec<Date>,
    /// A message for each impossible value, with the reason.
    pub impossible: Vec<String>,
}

/// The flows of the last hours or days, which the agency has not checked yet.
pub struct RealTime {
    /// On a clock that shows midnight at the start of the gauge's day.
    pub readings: Vec<TimedReading>,
    /// The means of the days that the readings cover.
    pub daily_m3s: Series,
}

/// A flow in m³/s, with its time.
pub(crate) type TimedFlow = (DateTime<Utc>, f64);

/// A service's value for one day. If a day has several, the one with the highest rank is used.
pub(crate) struct Row {
    pub date: Date,
    /// `None` if the service has withdrawn the value.
    pub discharge_m3s: Option<f64>,
    pub rank: usize,
}

impl Client {
    pub async fn details(&self, station: &StationId) -> Result<Details> {
        let details = match station.agency {
            Agency::Usgs => self.usgs_details(&station.code).await,
            Agency::Ea => self.ea_details(&station.code).await,
            Agency::Hubeau => self.hubeau_details(&station.code).await,
        }?;
        Ok(Details { area_km2: details.area_km2.filter(|&area| area > 0.0), ..details })
    }

    /// Fetches the flows since the first of these days, and at least those of the last 24 hours. Only these days get a
    /// daily mean.
    pub async fn real_time(
        &self,
        station: &StationId,
        days: Period,
        day_start: DayStart,
        area_km2: f64,
    ) -> Result<RealTime> {
        let from = DateTime::from_timestamp(day_start.instant(days.from).min(self.now() - DAY), 0)
            .unwrap_or_default();
        let flows = match station.agency {
            Agency::Usgs => self.usgs_real_time(&station.code, from).await,
            Agency::Ea => self.ea_real_time(&station.code, from).await,
            Agency::Hubeau => self.hubeau_real_time(&station.code, from).await,
        }?;
        // A logger's clock can be wrong, and a reading from the future would displace the real ones.
        let is_possible = |&(time, flow): &TimedFlow| {
            (from.timestamp()..self.now() + HOUR).contains(&time.timestamp())
                && Variable::Discharge.check(flow, Some(area_km2)).is_ok()
        };
        let step =
            |(time, value): TimedFlow| Step { stamp: day_start.stamp(time.timestamp()), value, line: 0 };
        let steps: Vec<Step> = flows.into_iter().filter(is_possible).map(step).collect();
        let reading = |Step { stamp, value, .. }: &Step| TimedReading {
            time: stamp.date.and_time(NaiveTime::MIN) + TimeDelta::seconds(stamp.second.into()),
            value: *value as f32,
        };
        let readings = TimedReading::latest(steps.iter().map(reading).collect());
        let timing = Timing { stamps: Some(Stamps::Start), ..Timing::default() };
        let whole = whole_days(steps, Unit::usual(Variable::Discharge)[0], timing);
        // Without several readings a day, one reading would count as its day's mean.
        let daily_m3s = if whole.stamps.is_some() { whole.series.within(&[days]) } else { Series::default() };
        Ok(RealTime { readings, daily_m3s })
    }

    /// Fetches the basin's outline. Only the USGS provides one.
    pub async fn basin(&self, station: &StationId) -> Result<Option<MultiPolygon>> {
        if station.agency == Agency::Usgs { self.usgs_basin(&station.code).await.map(Some) } else { Ok(None) }
    }

    /// Fetches the daily mean flows.
    pub async fn readings(&self, station: &StationId, period: Period, area_km2: f64) -> Result<Readings> {
        let mut rows = match station.agency {
            Agency::Usgs => self.usgs_flows(&station.code, period).await,
            Agency::Ea => self.ea_flows(&station.code, period).await,
            Agency::Hubeau => self.hubeau_flows(&station.code, period).await,
        }?;
        rows.sort_by_key(|row| (row.discharge_m3s.is_some(), row.rank));
        let best: BTreeMap<Date, Option<f64>> =
            rows.iter().map(|row| (row.date, row.discharge_m3s)).collect();
        let (mut readings, mut days) = (Readings::default(), Vec::new());
        for (&date, flow) in best.range(period.from..=period.to) {
            match flow.map(|flow| {
                Variable::Discharge
                    .check(flow, Some(area_km2))
                    .map_err(|cause| format!("{} m³/s on {date} {cause}", flow as f32))
            }) {
                Some(Ok(flow)) => days.push((date, flow as f32)),
                Some(Err(cause)) => readings.impossible.push(cause),
                None => readings.withdrawn.push(date),
            }
        }
        Ok(Readings { discharge_m3s: Series::from_days(&days), ..readings })
    }
}
