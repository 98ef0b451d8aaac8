//! Who wants to hear of what.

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
    /// The name of the key that made it; null if the operator did.
    pub owner: Option<String>,
    pub status: SubscriptionStatus,
    #[serde(flatten)]
    pub watch: Watch,
    #[serde(flatten)]
    pub channel: Channel,
    /// It has no bearing on a trigger.
    pub min_severity: Severity,
    pub language: String,
    pub weekly_all_quiet: bool,
    pub created_at: DateTime<Utc>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum SubscriptionStatus {
    /// The address has not been confirmed, and gets nothing but the request to do so.
    Unconfirmed,
    Active,
    /// The reader unsubscribed, or the webhook answered 410.
    Stopped,
}
gauges::named!(SubscriptionStatus { Unconfirmed => "unconfirmed", Active => "active", Stopped => "stopped" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Watch {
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

impl Watch {
    /// Tells whether a gauge, by its id, longitude and latitude, is one of those watched for alerts.
    pub fn filter(&self) -> impl Fn(&str, [f64; 2]) -> bool + Send + Sync + use<> {
        let (mut ids, mut bbox, mut polygon) = (std::collections::HashSet::new(), None, None);
        match self {
            Self::Gauges(listed) => ids.extend(listed.iter().cloned()),
            &Self::Bbox([west, south, east, north]) => bbox = Some(BoundingBox { west, south, east, north }),
            Self::Polygon(rings) => polygon = Some(outline::from_rings(rings.clone())),
            Self::Trigger(_) => {}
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
