//! Alerts as CAP 1.2 messages. Each run that judges its gauge gives one.

mod feed;
mod xml;

use std::io;

use chrono::{DateTime, NaiveTime, Utc};
use gauges::{Gauge, LEAD_DAYS, Run, RunKind, Severity, valid_date};
use geo::{MultiPolygon, Simplify};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

pub use self::feed::{Entry, feed};
use self::xml::{Xml, document, leaves};
use crate::{Alert, Judgement};

pub const MEDIA_TYPE: &str = "application/cap+xml";
const KEPT: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const MAX_RING_POINTS: usize = 100;

/// The `[cap]` table of the settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Sender {
    pub sender: String,
    pub sender_name: Option<String>,
    pub status: Status,
    pub instruction: Option<String>,
    /// Of the circle around a gauge that has no alert area.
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

impl Sender {
    pub fn check(&self) -> Result<(), &'static str> {
        if self.sender.is_empty() || self.sender.contains(|c: char| c.is_whitespace() || ",<&".contains(c)) {
            Err(
                "cap.sender: expected an address such as warnings@example.org, without spaces, commas, < or &",
            )
        } else if self.status == Status::Actual && self.sender == Self::default().sender {
            Err("cap.status = \"Actual\" needs your own cap.sender")
        } else if !(0.1..=500.0).contains(&self.radius_km) {
            Err("cap.radius_km: expected a number from 0.1 to 500")
        } else {
            Ok(())
        }
    }
}

/// For a path in an address, or a CAP identifier.
pub fn escaped(id: &str) -> String {
    utf8_percent_encode(id, KEPT).to_string()
}

/// The words of a message.
pub struct Wording {
    pub language: String,
    pub event: String,
    pub headline: String,
    pub description: String,
    pub web: String,
}

/// One message of an alert.
pub struct Message<'a> {
    pub alert: &'a Alert,
    pub run: &'a Run,
    pub judgement: &'a Judgement,
    /// The messages that it supersedes, which have not expired.
    earlier: Vec<&'a (Run, Judgement)>,
}

/// In order. `history` is what the runs said of the gauge while the alert lasted. A message never changes once its run
/// is stored, so an alert that reopens is cancelled and then raised again.
pub fn messages<'a>(alert: &'a Alert, history: &'a [(Run, Judgement)]) -> Vec<Message<'a>> {
    let (mut messages, mut standing) = (Vec::new(), Vec::<&(Run, Judgement)>::new());
    for each @ (run, judgement) in history
        .iter()
        .filter(|(_, judgement)| judgement.severity != Severity::Unknown || judgement.withdraws_alert)
    {
        let last = standing.last().map(|(_, last)| last.run_id);
        standing.retain(|(earlier, said)| {
            Some(said.run_id) == last || valid_date(earlier.issue_date, LEAD_DAYS) >= run.issue_date
        });
        if judgement.severity.is_alert() || !standing.is_empty() {
            messages.push(Message { alert, run, judgement, earlier: standing.clone() });
        }
        if judgement.severity.is_alert() { standing.push(each) } else { standing.clear() }
    }
    messages
}

/// CAP forbids `Z`.
fn time(at: DateTime<Utc>) -> String {
    at.format("%FT%T-00:00").to_string()
}

impl Message<'_> {
    /// Run ids start again in a new project, and the time tells those apart.
    fn identifier_of(&self, run: &Run, run_id: i64) -> String {
        format!("{}.{run_id}.{}", escaped(&self.alert.gauge_id), run.issued_at.format("%Y%m%dT%H%M%S"))
    }

    pub fn identifier(&self) -> String {
        self.identifier_of(self.run, self.judgement.run_id)
    }

    pub fn is_cancel(&self) -> bool {
        !self.judgement.severity.is_alert()
    }

    pub fn is_update(&self) -> bool {
        !self.earlier.is_empty()
    }

    pub fn xml(
        &self,
        sender: &Sender,
        words: Wording,
        gauge: &Gauge,
        alert_area: Option<&MultiPolygon>,
    ) -> io::Result<Vec<u8>> {
        let is_replay = self.run.kind == RunKind::Replay;
        let status = if sender.status == Status::Test {
            "Test"
        } else if is_replay {
            "Exercise"
        } else {
            "Actual"
        };
        let kind = if self.is_cancel() {
            "Cancel"
        } else if self.is_update() {
            "Update"
        } else {
            "Alert"
        };
        let reference = |(run, said): &&(Run, Judgement)| {
            format!("{},{},{}", sender.sender, self.identifier_of(run, said.run_id), time(run.issued_at))
        };
        let notes = [
            is_replay.then(|| format!("Exercise: a replay of {}.", self.run.issue_date)),
            self.is_cancel().then(|| words.headline.clone()),
        ];
        document("alert", "urn:oasis:names:tc:emergency:cap:1.2", |xml| {
            leaves(
                xml,
                [
                    ("identifier", Some(self.identifier())),
                    ("sender", Some(sender.sender.clone())),
                    ("sent", Some(time(self.run.issued_at))),
                    ("status", Some(status.into())),
                    ("msgType", Some(kind.into())),
                    ("scope", Some("Public".into())),
                    ("note", notes.into_iter().flatten().reduce(|a, b| format!("{a} {b}"))),
                    ("references", self.earlier.iter().map(reference).reduce(|a, b| format!("{a} {b}"))),
                    ("incidents", Some(escaped(&self.alert.id))),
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
        let Judgement { severity, peak, high_reading, .. } = *self.judgement;
        let is_observed = high_reading.is_some_and(|high| high.severity == severity);
        // CAP's `Expected` means within the hour, which a forecast of daily means cannot tell.
        let urgency = if high_reading.is_some() { "Immediate" } else { "Future" };
        let certainty = if is_observed {
            "Observed"
        } else if peak.is_some_and(|peak| peak.probability > 0.5) {
            "Likely"
        } else {
            "Possible"
        };
        let severity = match severity {
            Severity::Extreme => "Extreme",
            Severity::Danger => "Severe",
            _ => "Moderate",
        };
        // A replay's week lies in the past, so it stands for a week from when it was made.
        let expires =
            valid_date(self.run.issued_at.date_naive(), LEAD_DAYS + 1).and_time(NaiveTime::MIN).and_utc();
        leaves(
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
            .write_inner_content(|xml| leaves(xml, area.chain([("circle", circle)])))?;
        Ok(())
    }
}

/// The outer rings of an area's parts, closed and short, as `lat,lon` pairs. A small part may be a village.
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
