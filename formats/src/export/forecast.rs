//! Exports a run's forecasts in each supported format.

use std::io::{self, Write};

use gauges::{ALERT_WINDOW_DAYS, GaugeForecast, Record, Run, Severity, WatchFields, valid_date};
use geojson::{Feature, FeatureWriter, Geometry, feature::Id};
use serde_json::{Map, Value, json};
use wording::Reasons;

use super::{
    Csv,
    statistics::{level_m3s, statistic_m3s, statistics},
};

#[derive(Clone, Copy, Debug, PartialEq, strum::EnumString, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum ForecastFormat {
    Csv,
    Geojson,
    /// CF time series.
    Netcdf,
    /// Delft-FEWS PI.
    FewsXml,
    FewsJson,
}

pub struct ForecastExport<'a> {
    pub run: &'a Run,
    pub is_stale: bool,
    /// Each gauge's forecast, with its record for the days of that forecast.
    pub gauges: Vec<(GaugeForecast, Record)>,
}

/// Converts to JSON with the shortest digits of the f32. Converting to f64 first would give seventeen.
fn number(value: f32) -> Value {
    value.to_string().parse().unwrap_or_default()
}

/// Keeps the kind of an I/O error, so that callers can recognise a closed pipe.
fn io_error(error: geojson::Error) -> io::Error {
    match error {
        geojson::Error::Io(error) => error,
        geojson::Error::MalformedJson(error) => error.into(),
        other => io::Error::other(other),
    }
}

impl ForecastExport<'_> {
    /// The number of days in the longest forecast, but at least the length of the alert window.
    pub(super) fn horizon_days(&self) -> usize {
        self.gauges.iter().map(|(forecast, _)| forecast.days.len()).fold(ALERT_WINDOW_DAYS, usize::max)
    }

    pub fn write(&self, format: ForecastFormat, mut out: impl Write) -> io::Result<()> {
        match format {
            ForecastFormat::Csv => self.write_csv(&mut out),
            ForecastFormat::Geojson => self.write_geojson(&mut out),
            ForecastFormat::Netcdf => self.write_netcdf(&mut out),
            ForecastFormat::FewsXml => self.write_fews_xml(&mut out),
            ForecastFormat::FewsJson => self.write_fews_json(&mut out),
        }?;
        out.flush()
    }

    pub fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut csv = Csv::forecasts(out)?;
        for (forecast, record) in &self.gauges {
            csv.forecast_rows(self.run, self.is_stale, forecast, record)?;
        }
        csv.finish()
    }

    /// Writes a point feature for each gauge.
    pub fn write_geojson(&self, mut out: impl Write) -> io::Result<()> {
        let mut writer = FeatureWriter::from_writer(&mut out);
        for (forecast, record) in &self.gauges {
            writer.write_feature(&self.feature(forecast, record)).map_err(io_error)?;
        }
        writer.finish().map_err(io_error)?;
        drop(writer);
        writeln!(out)
    }

    fn feature(&self, forecast: &GaugeForecast, Record { gauge, .. }: &Record) -> Feature {
        let day = |day: &gauges::ForecastDay| {
            let date = valid_date(self.run.issue_date, day.lead_days);
            let flows =
                statistics().map(|(name, level)| (name + "_m3s", number(statistic_m3s(&day.flow, level))));
            let chances = Severity::ALERTS.into_iter().flat_map(|severity| {
                let (name, level) = (severity.into_str(), level_m3s(forecast, severity));
                [
                    (format!("p_{name}"), level.map(|level| day.flow.exceedance(level))),
                    (format!("p_within_{name}"), level.and_then(|level| day.chance_within(level))),
                ]
            });
            let chances =
                chances.map(|(name, chance)| (name, json!(chance.map(|chance| number(chance as f32)))));
            let when = [
                ("lead_days".into(), json!(day.lead_days)),
                ("valid_date".into(), json!(date)),
                ("in_alert_window".into(), json!(day.is_in_alert_window())),
            ];
            flows.chain(chances).chain(when).collect::<Map<_, _>>()
        };
        let watch = WatchFields::from(forecast.watch);
        let properties = json!({
            "gauge_id": gauge.id,
            "name": gauge.name,
            "issue_date": self.run.issue_date,
            "kind": self.run.kind,
            "severity": forecast.severity,
            "model_severity": forecast.review_fields().model_severity,
            "reason": forecast.reason_text(),
            "reason_code": forecast.reason.as_ref().map(gauges::Cause::code),
            "watch": watch.watch,
            "watch_chance": watch.watch_chance,
            "watch_threshold_m3s": watch.watch_threshold_m3s,
            "watch_until": watch.watch_until,
            "degraded": !forecast.degraded.is_empty(),
            "stale": self.is_stale,
            "weather": forecast.inputs.future_weather.source,
            "model": self.run.model,
            "basis": forecast.levels.basis(),
            "days": forecast.days.iter().map(day).collect::<Vec<_>>(),
        });
        Feature {
            id: Some(Id::String(gauge.id.clone())),
            geometry: Some(Geometry::new(geojson::Value::Point(vec![gauge.lon, gauge.lat]))),
            properties: properties.as_object().cloned(),
            ..Feature::default()
        }
    }
}
