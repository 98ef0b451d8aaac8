//! Writes forecasts as Delft-FEWS PI time series: one for each gauge and statistic.

use std::io::{self, Write};

use gauges::{ALERT_WINDOW_DAYS, Date, ForecastDay, GaugeForecast, Record, add_days};
use quick_xml::{Writer, events::BytesText};
use serde_json::{Map, Value, json};
use wording::{Describe, Reasons};

use super::{
    ForecastExport,
    statistics::{days, statistic_m3s, statistics},
};

const VERSION: &str = "1.28";
const MISSING: &str = "-999.0";

/// A series in the form of PI-JSON. In XML, the entries of an object become attributes.
struct Series {
    header: Vec<(&'static str, Value)>,
    events: Vec<Value>,
}

fn midnight(date: Date) -> Value {
    json!({"date": date, "time": "00:00:00"})
}

impl ForecastExport<'_> {
    fn series(&self) -> impl Iterator<Item = Series> {
        let horizon_days = self.horizon_days();
        self.gauges.iter().flat_map(move |(forecast, record)| {
            statistics()
                .map(move |(name, level)| self.one_series(forecast, record, &name, level, horizon_days))
        })
    }

    fn one_series(
        &self,
        forecast: &GaugeForecast,
        record: &Record,
        name: &str,
        level: Option<f64>,
        horizon_days: usize,
    ) -> Series {
        // A daily mean is stamped at the end of its day.
        let (end_of, gauge) = (|lead: usize| add_days(self.run.issue_date, lead as i64), &record.gauge);
        let state =
            [format!("{} forecast, severity {}", self.run.kind.into_str(), forecast.severity.into_str())];
        let degraded = forecast.degraded.iter().map(|cause| format!("degraded: {}", cause.describe()));
        let window = (forecast.days.len() > ALERT_WINDOW_DAYS)
            .then(|| format!("the severity is for the first {ALERT_WINDOW_DAYS} days"));
        let watch = forecast.watch.map(|watch| {
            let percent = wording::percent(watch.chance);
            format!(
                "watch: {percent} % chance of passing {:.1} m3/s by {}",
                watch.threshold_m3s, watch.last_date
            )
        });
        let state: Vec<String> = state
            .into_iter()
            .chain(forecast.levels.basis().map(|basis| format!("basis {}", basis.into_str())))
            .chain(forecast.reason_text())
            .chain(degraded)
            .chain(window)
            .chain(watch)
            .collect();
        let header = vec![
            ("type", json!("mean")),
            ("locationId", json!(gauge.id)),
            ("parameterId", json!("Q.fcst")),
            ("qualifierId", json!([name])),
            ("timeStep", json!({"unit": "second", "multiplier": "86400"})),
            ("startDate", midnight(end_of(1))),
            ("endDate", midnight(end_of(horizon_days))),
            ("forecastDate", midnight(self.run.issue_date)),
            ("missVal", json!(MISSING)),
            ("stationName", json!(gauge.name)),
            ("lat", json!(gauge.lat.to_string())),
            ("lon", json!(gauge.lon.to_string())),
            ("units", json!("m3/s")),
            ("fileDescription", json!(state.join("; "))),
        ];
        let event = |(day, end): (Option<&ForecastDay>, Date)| {
            let (value, flag) =
                day.map_or((MISSING.into(), "9"), |day| (statistic_m3s(&day.flow, level).to_string(), "0"));
            json!({"date": end, "time": "00:00:00", "value": value, "flag": flag})
        };
        Series { header, events: days(forecast, horizon_days).zip((1..).map(end_of)).map(event).collect() }
    }

    pub fn write_fews_json(&self, mut out: impl Write) -> io::Result<()> {
        write!(out, r#"{{"version":"{VERSION}","timeZone":"0.0","timeSeries":["#)?;
        for (index, Series { header, events }) in self.series().enumerate() {
            let header: Map<_, _> = header.into_iter().map(|(name, value)| (name.into(), value)).collect();
            write!(
                out,
                "{}\n{}",
                if index > 0 { "," } else { "" },
                json!({"header": header, "events": events})
            )?;
        }
        writeln!(out, "]}}")
    }

    pub fn write_fews_xml(&self, mut out: impl Write) -> io::Result<()> {
        writeln!(out, r#"<?xml version="1.0" encoding="UTF-8"?>"#)?;
        let mut xml = Writer::new_with_indent(out, b' ', 1);
        let root = xml.create_element("TimeSeries");
        let root = root.with_attributes([("xmlns", "http://www.wldelft.nl/fews/PI"), ("version", VERSION)]);
        root.write_inner_content(|xml| {
            element(xml, "timeZone", &json!("0.0"))?;
            for Series { header, events } in self.series() {
                xml.create_element("series").write_inner_content(|xml| {
                    xml.create_element("header").write_inner_content(|xml| {
                        header.iter().try_for_each(|(name, value)| element(xml, name, value))
                    })?;
                    events.iter().try_for_each(|event| element(xml, "event", event))
                })?;
            }
            Ok(())
        })?;
        Ok(())
    }
}

fn element(xml: &mut Writer<impl Write>, name: &str, value: &Value) -> io::Result<()> {
    match value {
        Value::Array(items) => return items.iter().try_for_each(|item| element(xml, name, item)),
        Value::Object(entries) => {
            let attributes = entries.iter().filter_map(|(key, value)| Some((key.as_str(), value.as_str()?)));
            xml.create_element(name).with_attributes(attributes).write_empty()?
        }
        text => {
            xml.create_element(name).write_text_content(BytesText::new(text.as_str().unwrap_or_default()))?
        }
    };
    Ok(())
}
