//! The stored scores of a weather ensemble.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scorecard {
    /// The forecast, its members, the truth and the dates, in words.
    pub method: String,
    /// The model had learned from some of those dates.
    pub in_training: bool,
    /// By variable, then by lead.
    pub rows: Vec<ScorecardRow>,
}

impl Scorecard {
    /// The hash of the emulator or seeds model that was scored. The method starts with it.
    pub fn weather_model(&self) -> Option<&str> {
        let rest = self.method.strip_prefix("emulator ").or(self.method.strip_prefix("seeds model "))?;
        rest.split([' ', ',']).next()
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ScorecardRow {
    pub variable: String,
    pub lead_days: usize,
    /// 1 minus the ratio of the CRPS to that of climatology.
    pub skill_climatology: Option<f64>,
    pub skill_persistence: Option<f64>,
    pub spread_skill: Option<f64>,
}
