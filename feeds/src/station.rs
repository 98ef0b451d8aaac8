//! A gauging station of any of the services.

use std::{collections::BTreeMap, fmt, str::FromStr};

use gauges::{Date, Period, Series, Variable};
use geo::MultiPolygon;

use crate::{Client, Result};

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
            || !code.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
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
}

#[derive(Default)]
pub struct Readings {
    pub discharge_m3s: Series,
    /// Days whose value the service has withdrawn.
    pub withdrawn: Vec<Date>,
    /// A message for each impossible value, with the reason.
    pub impossible: Vec<String>,
}

/// A service's value for one day. If a day has several, the one with the highest rank is used.
pub(crate) struct Row {
    pub date: Date,
    /// `None` if the service has withdrawn the value.
    pub discharge_m3s: Option<f64>,
    pub rank: usize,
}

impl Client {
    pub async fn details(&mut self, station: &StationId) -> Result<Details> {
        match station.agency {
            Agency::Usgs => self.usgs_details(&station.code).await,
            Agency::Ea => self.ea_details(&station.code).await,
            Agency::Hubeau => self.hubeau_details(&station.code).await,
        }
    }

    /// Fetches the basin's outline. Only the USGS provides one.
    pub async fn basin(&mut self, station: &StationId) -> Result<Option<MultiPolygon>> {
        if station.agency == Agency::Usgs { self.usgs_basin(&station.code).await.map(Some) } else { Ok(None) }
    }

    /// Fetches the daily mean flows.
    pub async fn readings(&mut self, station: &StationId, period: Period, area_km2: f64) -> Result<Readings> {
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
