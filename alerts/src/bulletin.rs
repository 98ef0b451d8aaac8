//! The daily bulletin: what has changed since yesterday in a region, the worst first.

use chrono::NaiveDate;
use gauges::{FloodedPeople, Severity};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::news::GaugeNews;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Bulletin {
    /// The day that the bulletin is about.
    pub date: NaiveDate,
    /// The issue date of its forecast.
    pub issue_date: NaiveDate,
    /// The forecast is out of date. Every gauge is `unknown`, and only the open alerts are listed.
    pub stale: bool,
    /// The sections that have gauges, in the order of their topics.
    pub sections: Vec<Section>,
    /// The number of alerts that a message leaves out, because they wait for a forecaster's review.
    pub held_alerts: usize,
    /// The number of gauges whose forecast had worse data than usual, whether or not they are listed.
    #[serde(default)]
    pub degraded_gauges: usize,
    /// In the reaches of all open alerts, with nobody counted twice. Null if no such reach has a count.
    #[serde(default)]
    pub people: Option<FloodedPeople>,
}

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema, strum::IntoStaticStr,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum Topic {
    New,
    /// The alert has a higher severity than yesterday.
    Rising,
    Unchanged,
    Falling,
    Ended,
    /// The gauge has no alert, but could not be assessed.
    Unknown,
    Watch,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Section {
    pub topic: Topic,
    /// The number of its gauges, including any that are not listed.
    pub count: usize,
    /// The worst first.
    pub gauges: Vec<BulletinGauge>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct BulletinGauge {
    /// If an alert stays open at an `unknown` gauge, `severity` is that of the alert, and `reason` says why.
    #[serde(flatten)]
    pub gauge: GaugeNews,
    /// The severity of yesterday's alert.
    pub previous_severity: Option<Severity>,
}

impl Topic {
    /// From the severities of a gauge's alert yesterday and today.
    pub fn of_alert(yesterday: Option<Severity>, today: Option<Severity>) -> Option<Self> {
        Some(match (yesterday, today) {
            (None, None) => return None,
            (None, Some(_)) => Self::New,
            (Some(_), None) => Self::Ended,
            _ if today > yesterday => Self::Rising,
            _ if today < yesterday => Self::Falling,
            _ => Self::Unchanged,
        })
    }

    pub fn is_open_alert(self) -> bool {
        self <= Self::Falling
    }
}

impl Bulletin {
    pub fn count(&self, is_counted: impl Fn(Topic) -> bool) -> usize {
        self.sections.iter().filter(|section| is_counted(section.topic)).map(|section| section.count).sum()
    }
}
