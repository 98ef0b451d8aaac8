//! Writes alerts as CAP 1.2 messages.

mod feed;
mod sequence;
mod xml;

use std::io;

use chrono::{DateTime, NaiveTime, Utc};
use gauges::{ALERT_WINDOW_DAYS, Gauge, RunKind, Severity, valid_date};
use geo::{MultiPolygon, Simplify};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use self::xml::{Xml, document, text_elements};
pub use self::{
    feed::{Entry, feed},
    sequence::{Message, MessageId, messages},
};
use crate::{Alert, GaugeResult};

pub const MEDIA_TYPE: &str = "application/cap+xml";
const ESCAPED_CHARS: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const MAX_RING_POINTS: usize = 100;

/// The `[cap]` table of the settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sender {
    pub sender: String,
    pub sender_name: Option<String>,
    pub status: Status,
    pub instruction: Option<String>,
    /// The radius of the circle that is used for a gauge without an alert area.
    pub radius_km: f32,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
pub enum Status {
    Test,
    Actual,
}

impl Default for Sender {
    fn default() -> Self {
        Self {
            sender: "floodcast".into(),
            sender_name: None,
            status: Status::Test,
            instruction: None,
            radius_km: 10.0,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum SenderError {
    #[error("cap.sender: expected an address such as warnings@example.org, without spaces, commas, < or &")]
    Address,
    #[error("cap.status = \"Actual\" needs your own cap.sender")]
    DefaultAddress,
    #[error("cap.radius_km: expected a number from 0.1 to 500")]
    Radius,
}

impl Sender {
    pub fn check(&self) -> Result<(), SenderError> {
        if self.sender.is_empty() || self.sender.contains(|c: char| c.is_whitespace() || ",<&".contains(c)) {
            Err(SenderError::Address)
        } else if self.status == Status::Actual && self.sender == Self::default().sender {
            Err(SenderError::DefaultAddress)
        } else if !(0.1..=500.0).contains(&self.radius_km) {
            Err(SenderError::Radius)
        } else {
            Ok(())
        }
    }
}

/// Percent-encodes an id for use in a URL path or a CAP identifier.
pub fn escaped(id: &str) -> String {
    utf8_percent_encode(id, ESCAPED_CHARS).to_string()
}

/// The human-readable text of a message.
pub struct Wording {
    pub language: String,
    pub event: String,
    pub headline: String,
    pub description: String,
    pub web: String,
    /// A `Cancel` has no description, so it carries this in its note.
    pub forecaster_note: Option<String>,
}

/// Formats a time for CAP, which forbids the `Z` suffix.
fn time(at: DateTime<Utc>) -> String {
    at.format("%FT%T-00:00").to_string()
}

impl MessageId {
    /// Includes the time, because run ids start again in a new project.
    fn identifier(self, gauge_id: &str) -> String {
        let action = self.action.map(|number| format!(".{number}")).unwrap_or_default();
        format!("{}.{}.{}{action}", escaped(gauge_id), self.run_id, self.sent_at.format("%Y%m%dT%H%M%S"))
    }
}

impl Message {
    pub fn xml(
        &self,
        alert: &Alert,
        sender: &Sender,
        words: Wording,
        gauge: &Gauge,
        alert_area: Option<&MultiPolygon>,
    ) -> io::Result<Vec<u8>> {
        let is_replay = alert.kind == RunKind::Replay;
        let status = if sender.status == Status::Test {
            "Test"
        } else if is_replay {
            "Exercise"
        } else {
            "Actual"
        };
        let kind = if self.is_cancel() {
            "Cancel"
        } else if !self.earlier.is_empty() {
            "Update"
        } else {
            "Alert"
        };
        let reference = |earlier: &MessageId| {
            format!("{},{},{}", sender.sender, earlier.identifier(&gauge.id), time(earlier.sent_at))
        };
        let notes = [
            is_replay.then(|| format!("Exercise: a replay of {}.", self.result.issue_date)),
            self.is_cancel().then(|| words.headline.clone()),
            words.forecaster_note.clone().filter(|_| self.is_cancel()),
        ];
        document("alert", "urn:oasis:names:tc:emergency:cap:1.2", |xml| {
            text_elements(
                xml,
                [
                    ("identifier", Some(self.id.identifier(&gauge.id))),
                    ("sender", Some(sender.sender.clone())),
                    ("sent", Some(time(self.id.sent_at))),
                    ("status", Some(status.into())),
                    ("msgType", Some(kind.into())),
                    ("scope", Some("Public".into())),
                    ("note", notes.into_iter().flatten().reduce(|a, b| format!("{a} {b}"))),
                    ("references", self.earlier.iter().map(reference).reduce(|a, b| format!("{a} {b}"))),
                    ("incidents", Some(escaped(&alert.id))),
                ],
            )?;
            if !self.is_cancel() {
                xml.create_element("info")
                    .write_inner_content(|xml| self.info(xml, sender, words, gauge, alert_area))?;
            }
            Ok(())
        })
    }

    fn info(
        &self,
        xml: &mut Xml,
        sender: &Sender,
        words: Wording,
        gauge: &Gauge,
        alert_area: Option<&MultiPolygon>,
    ) -> io::Result<()> {
        let GaugeResult { severity, peak, high_reading, .. } = self.result;
        let is_observed = high_reading.is_some_and(|high| high.severity == severity);
        // CAP's `Expected` means within the hour, which a forecast of daily means cannot tell.
        let urgency = if high_reading.is_some() { "Immediate" } else { "Future" };
        let certainty = if is_observed {
            "Observed"
        } else if peak.is_some_and(|peak| peak.deciding_probability() > 0.5) {
            "Likely"
        } else {
            "Possible"
        };
        let severity = match severity {
            Severity::Extreme => "Extreme",
            Severity::Danger => "Severe",
            _ => "Moderate",
        };
        // A replay's forecast dates are in the past, so the week until expiry counts from when the message was sent.
        let expires = valid_date(self.id.sent_at.date_naive(), ALERT_WINDOW_DAYS + 1)
            .and_time(NaiveTime::MIN)
            .and_utc();
        text_elements(
            xml,
            [
                ("language", Some(words.language)),
                ("category", Some("Met".into())),
                ("event", Some(words.event)),
                ("urgency", Some(urgency.into())),
                ("severity", Some(severity.into())),
                ("certainty", Some(certainty.into())),
                ("expires", Some(time(expires))),
                ("senderName", sender.sender_name.clone()),
                ("headline", Some(words.headline)),
                ("description", Some(words.description)),
                ("instruction", sender.instruction.clone()),
                ("web", Some(words.web)),
            ],
        )?;
        let rings = alert_area.map(rings).unwrap_or_default();
        let circle = rings.is_empty().then(|| format!("{},{} {}", gauge.lat, gauge.lon, sender.radius_km));
        let area = [("areaDesc", Some(gauge.name.clone()))]
            .into_iter()
            .chain(rings.into_iter().map(|ring| ("polygon", Some(ring))));
        xml.create_element("area")
            .write_inner_content(|xml| text_elements(xml, area.chain([("circle", circle)])))?;
        Ok(())
    }
}

/// The outer ring of each part of an area, closed and simplified, as `lat,lon` pairs. Small parts are kept,
/// because one may be a village.
fn rings(area: &MultiPolygon) -> Vec<String> {
    let short = area.iter().filter_map(|part| {
        let tolerances = std::iter::successors(Some(1e-4), |degrees| Some(degrees * 1.5)).take(40);
        tolerances
            .map(|degrees| part.simplify(degrees).into_inner().0)
            .find(|ring| ring.0.len() <= MAX_RING_POINTS)
    });
    let pairs = |ring: geo::LineString| {
        ring.coords().map(|point| format!("{:.4},{:.4}", point.y, point.x)).collect::<Vec<_>>().join(" ")
    };
    short.filter(|ring| ring.0.len() >= 4).map(pairs).collect()
}
