//! The flood levels that a forecast is compared with.

use crate::{AlertLevel, Basis, Severity, Thresholds};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ForecastLevels {
    pub thresholds: Option<Thresholds>,
    /// The gauge's official levels, merged with the thresholds of the other severities. Empty without official levels.
    pub official: Vec<AlertLevel>,
    /// Without readings, the model's flows are multiplied by this before they are compared with official levels.
    pub bias_factor: Option<f64>,
}

impl ForecastLevels {
    /// The levels that decide the severity, in rising order.
    pub fn alerting(&self) -> Vec<AlertLevel> {
        match &self.thresholds {
            Some(thresholds) if self.official.is_empty() => thresholds.alert_levels(),
            _ => self.official.clone(),
        }
    }

    /// All levels for which chances are given, in rising order. A level that raises no alert is `normal`.
    pub fn all(&self) -> Vec<AlertLevel> {
        let mut levels = self.alerting();
        for fitted in self.thresholds.iter().filter(|_| self.official.is_empty()).flat_map(|set| &set.levels)
        {
            let return_period_years = Some(fitted.return_period_years);
            if levels.iter().all(|level| level.return_period_years != return_period_years) {
                levels.push(AlertLevel {
                    severity: Severity::Normal,
                    discharge_m3s: fitted.discharge_m3s,
                    return_period_years,
                });
            }
        }
        levels.sort_by(|a, b| a.discharge_m3s.total_cmp(&b.discharge_m3s));
        levels
    }

    pub fn basis(&self) -> Option<Basis> {
        if self.official.is_empty() {
            self.thresholds.as_ref().map(|set| set.basis)
        } else {
            Some(Basis::Official)
        }
    }
}
