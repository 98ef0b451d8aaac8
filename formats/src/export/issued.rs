//! A run's forecasts, in each format that they are exported in.

use std::io::{self, Write};

use gauges::{Date, FlowDistribution, GaugeForecast, LEAD_DAYS, Record, Run, Severity, valid_date};
use serde_json::{Map, Value, json};

use super::{Csv, rows::QUANTILE_PERCENTS};

pub struct Issued<'a> {
    pub run: &'a Run,
    pub is_stale: bool,
    /// Each with the gauge's record of the forecast's week.
    pub gauges: Vec<(GaugeForecast, Record)>,
}

/// The mean, then the quantiles.
pub(super) fn statistics() -> impl Iterator<Item = (String, Option<f64>)> {
    let quantile = |percent| (format!("q{percent:02}"), Some(f64::from(percent) / 100.0));
    [("mean".into(), None)].into_iter().chain(QUANTILE_PERCENTS.map(quantile))
}

/// For each lead from 1, also where there is no forecast.
pub(super) fn week(forecast: &GaugeForecast) -> [Option<&FlowDistribution>; LEAD_DAYS] {
    std::array::from_fn(|day| forecast.days.get(day).map(|day| &day.flow))
}

pub(super) fn statistic_m3s(flow: &FlowDistribution, level: Option<f64>) -> f32 {
    level.map_or(flow.mean_m3s, |level| flow.quantile_m3s(level))
}

pub(super) fn level_m3s(forecast: &GaugeForecast, severity: Severity) -> Option<f64> {
    forecast.alert_levels().iter().find(|level| level.severity == severity).map(|level| level.discharge_m3s)
}

/// With its shortest digits, where a plain conversion would give seventeen.
fn number(value: f32) -> Value {
    value.to_string().parse().unwrap_or_default()
}

impl Issued<'_> {
    pub(super) fn dates(&self) -> [Date; LEAD_DAYS] {
        std::array::from_fn(|day| valid_date(self.run.issue_date, day + 1))
    }

    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut csv = Csv::forecasts(out)?;
        for (forecast, record) in &self.gauges {
            csv.forecast_rows(self.run, self.is_stale, forecast, record)?;
        }
        csv.finish()
    }

    /// A point for each gauge.
    pub fn write_geojson(&self, mut out: impl Write) -> io::Result<()> {
        write!(out, r#"{{"type":"FeatureCollection","features":["#)?;
        for (index, (forecast, record)) in self.gauges.iter().enumerate() {
            write!(out, "{}\n{}", if index > 0 { "," } else { "" }, self.feature(forecast, record))?;
        }
        writeln!(out, "]}}")
    }

    fn feature(&self, forecast: &GaugeForecast, Record { gauge, .. }: &Record) -> Value {
        let day = |(day, date): (&gauges::ForecastDay, Date)| {
            let flows =
                statistics().map(|(name, level)| (name + "_m3s", number(statistic_m3s(&day.flow, level))));
            let chances = Severity::ALERTS.map(|severity| {
                let chance =
                    level_m3s(forecast, severity).map(|level| number(day.flow.exceedance(level) as f32));
                (format!("p_{}", severity.name()), json!(chance))
            });
            let when = [("lead_days".into(), json!(day.lead_days)), ("valid_date".into(), json!(date))];
            flows.chain(chances).chain(when).collect::<Map<_, _>>()
        };
        json!({
            "type": "Feature",
            "id": gauge.id,
            "geometry": {"type": "Point", "coordinates": [gauge.lon, gauge.lat]},
            "properties": {
                "gauge_id": gauge.id,
                "name": gauge.name,
                "issue_date": self.run.issue_date,
                "kind": self.run.kind,
                "severity": forecast.severity,
                "reason": forecast.reason_text(),
                "degraded": !forecast.degraded.is_empty(),
                "stale": self.is_stale,
                "weather": forecast.weather,
                "model": self.run.model,
                "basis": forecast.basis(),
                "days": forecast.days.iter().zip(self.dates()).map(day).collect::<Vec<_>>(),
            },
        })
    }
}
