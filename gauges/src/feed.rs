//! Where a gauge's readings and weather are fetched from, and the results of the last fetches.

use std::collections::BTreeMap;

use chrono::{DateTime, Utc};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Feed {
    /// Like `usgs:01031500`. An ungauged place has none.
    pub station: Option<String>,
    /// Longitude and latitude of the points whose mean is the basin's weather.
    pub points: Vec<[f64; 2]>,
    /// The last attempt for each kind of data.
    pub attempts: BTreeMap<String, Attempt>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Attempt {
    pub succeeded_at: Option<DateTime<Utc>>,
    /// Set if the last try failed.
    pub error: Option<String>,
}
