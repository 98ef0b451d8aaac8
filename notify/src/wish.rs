//! A subscription as it is asked for, by the API or the command line.

use alerts::{Channel, Subscription, SubscriptionStatus, Watch, trigger::Trigger};
use chrono::{DateTime, Utc};
use gauges::{
    BoundingBox, Severity,
    outline::{self, Rings},
};
use serde::Deserialize;
use store::{Error::Refused, Result, Store};
use utoipa::ToSchema;

use crate::{Post, address::checked_url};

const MAX_GAUGES: usize = 1000;
const MAX_POLYGON_POINTS: usize = 10_000;

/// One of `gauges`, `bbox`, `polygon` and `trigger`, and one of `webhook` and `email`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Wish {
    pub gauges: Option<Vec<String>>,
    /// West, south, east and north, in degrees.
    #[schema(min_items = 4, max_items = 4)]
    pub bbox: Option<[f64; 4]>,
    pub polygon: Option<Area>,
    pub trigger: Option<Trigger>,
    pub webhook: Option<String>,
    pub email: Option<String>,
    /// By default `warning`.
    pub min_severity: Option<Severity>,
    /// `en`, `fr`, `es`, or any that the operator has added.
    pub language: Option<String>,
    #[serde(default)]
    pub weekly_all_quiet: bool,
}

/// A GeoJSON geometry.
#[derive(Deserialize, ToSchema)]
#[serde(tag = "type", content = "coordinates")]
pub enum Area {
    Polygon(Vec<Vec<[f64; 2]>>),
    MultiPolygon(Vec<Vec<Vec<[f64; 2]>>>),
}

impl Area {
    fn rings(self) -> Result<Rings> {
        let parts = match self {
            Self::Polygon(rings) => vec![rings],
            Self::MultiPolygon(parts) => parts,
        };
        let points = || parts.iter().flatten().flatten();
        if points().count() > MAX_POLYGON_POINTS
            || points().any(|[lon, lat]| lon.abs() > 360.0 || lat.abs() > 90.0)
            || parts.iter().flatten().any(|ring| ring.len() < 3)
            || points().count() == 0
        {
            return Err(Refused(format!(
                "a polygon has rings of [longitude, latitude], with 3 to {MAX_POLYGON_POINTS} points in all"
            )));
        }
        Ok(outline::to_rings(&outline::normalised(&outline::from_rings(parts))))
    }
}

impl Wish {
    /// Checks it and stores it. Gives a webhook's secret too.
    pub async fn grant(
        self,
        store: &Store,
        post: &Post,
        owner: Option<String>,
        now: DateTime<Utc>,
    ) -> Result<(Subscription, Option<String>)> {
        let channel = match (self.webhook, self.email) {
            (Some(url), None) => {
                Channel::Webhook(checked_url(&url, &post.webhooks.allow).map_err(Refused)?.into())
            }
            (None, Some(_)) if post.email.is_none() => {
                return Err(Refused("no email can be sent: the settings have no [email]".into()));
            }
            (None, Some(address)) => match address.trim().parse::<lettre::Address>() {
                Ok(address) if !address.user().contains(['"', '/']) => Channel::Email(address.to_string()),
                _ => return Err(Refused("email: expected a plain address like name@example.org".into())),
            },
            _ => return Err(Refused("give either a webhook or an email".into())),
        };
        let language = post.phrases.checked(self.language).map_err(Refused)?;
        if self.min_severity.is_some_and(|severity| !severity.is_alert() || self.trigger.is_some()) {
            return Err(Refused("min_severity: expected warning, danger or extreme, and no trigger".into()));
        }
        let watch = match (self.gauges, self.bbox, self.polygon, self.trigger) {
            (Some(ids), None, None, None) if (1..=MAX_GAUGES).contains(&ids.len()) => {
                for id in &ids {
                    store.gauge(id).await?.ok_or_else(|| Refused(format!("there is no gauge {id:?}")))?;
                }
                Watch::Gauges(ids)
            }
            (None, Some(edges), None, None) => {
                BoundingBox::try_from(edges.map(|edge| edge.to_string()).join(","))
                    .map_err(|cause| Refused(format!("bbox: {cause}")))?;
                Watch::Bbox(edges)
            }
            (None, None, Some(area), None) => Watch::Polygon(area.rings()?),
            (None, None, None, Some(trigger)) => Watch::Trigger(store.pin(&trigger).await?),
            _ => {
                return Err(Refused(format!(
                    "give one of bbox, polygon, trigger, and gauges with 1 to {MAX_GAUGES} ids"
                )));
            }
        };
        // Swapped coordinates must not leave someone waiting for news that cannot come.
        if matches!(watch, Watch::Bbox(_) | Watch::Polygon(_)) {
            let is_watched = watch.filter();
            if !store.gauges().await?.iter().any(|gauge| is_watched(&gauge.id, [gauge.lon, gauge.lat])) {
                return Err(Refused("no gauge lies in that area; is the longitude first?".into()));
            }
        }
        let mut subscription = Subscription {
            id: String::new(),
            owner,
            status: SubscriptionStatus::Unconfirmed,
            watch,
            channel,
            min_severity: self.min_severity.unwrap_or(Severity::Warning),
            language,
            weekly_all_quiet: self.weekly_all_quiet,
            created_at: now,
        };
        let secret = store.subscribe(&mut subscription).await?;
        Ok((subscription, secret))
    }
}
