//! Subscriptions: what they cover, and where to send the news.

use chrono::{DateTime, Utc};
use gauges::{
    BoundingBox, Severity,
    outline::{self, Rings},
};
use geo::{Coord, Intersects};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::trigger::Rule;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Subscription {
    pub id: String,
    /// The name of the API key that created the subscription. Null if the operator created it.
    pub owner: Option<String>,
    pub status: SubscriptionStatus,
    #[serde(flatten)]
    pub coverage: Coverage,
    #[serde(flatten)]
    pub channel: Channel,
    /// The lowest severity to report. It does not apply to triggers.
    pub min_severity: Severity,
    /// Whether to report when a watch begins and ends.
    #[serde(default)]
    pub watch: bool,
    /// Whether one bulletin replaces the messages of each day's first forecast.
    #[serde(default)]
    pub bulletin: bool,
    pub language: String,
    pub weekly_all_quiet: bool,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema, strum::IntoStaticStr)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case", const_into_str)]
pub enum SubscriptionStatus {
    /// The address has not been confirmed, and receives only the confirmation request.
    Unconfirmed,
    Active,
    /// The reader unsubscribed, or the webhook answered 410.
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Coverage {
    Gauges(Vec<String>),
    /// West, south, east and north.
    Bbox([f64; 4]),
    /// The coordinates of a GeoJSON `MultiPolygon`.
    #[schema(value_type = Vec<Vec<Vec<[f64; 2]>>>)]
    Polygon(Rings),
    Trigger(Rule),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Channel {
    Webhook(String),
    Email(String),
}

impl From<BoundingBox> for Coverage {
    fn from(BoundingBox { west, south, east, north }: BoundingBox) -> Self {
        Self::Bbox([west, south, east, north])
    }
}

impl Coverage {
    pub fn bbox(&self) -> Option<BoundingBox> {
        let &Self::Bbox([west, south, east, north]) = self else { return None };
        Some(BoundingBox { west, south, east, north })
    }

    /// Returns a predicate that tells, from a gauge's id, longitude and latitude, whether its alerts are covered.
    pub fn filter(&self) -> impl Fn(&str, [f64; 2]) -> bool + Send + Sync + use<> {
        let (mut ids, bbox, mut polygon) = (std::collections::HashSet::new(), self.bbox(), None);
        match self {
            Self::Gauges(listed) => ids.extend(listed.iter().cloned()),
            Self::Polygon(rings) => polygon = Some(outline::from_rings(rings.clone())),
            Self::Bbox(_) | Self::Trigger(_) => {}
        }
        move |id, [lon, lat]| {
            ids.contains(id)
                || bbox.is_some_and(|bbox| bbox.contains(lon, lat))
                || polygon.as_ref().is_some_and(|polygon| polygon.intersects(&Coord { x: lon, y: lat }))
        }
    }
}

impl Channel {
    pub fn address(&self) -> &str {
        let (Self::Webhook(address) | Self::Email(address)) = self;
        address
    }
}
