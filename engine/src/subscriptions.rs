//! Creates, confirms, tests and ends subscriptions.

use alerts::{
    Channel, Coverage, Subscription, SubscriptionStatus,
    news::{News, NewsKind},
    trigger::Trigger,
};
use gauges::{BoundingBox, BoundingBoxError, Severity, outline};
use geo::CoordsIter;
use learn::Progress;
use notify::{AddressError, DeliveryConfig};
use serde::Deserialize;
use store::{Store, StoredSubscription, Transaction};
use utoipa::ToSchema;

use crate::{Project, Result, commit::news, ensure, selected_run::NotFound, triggers};

const MAX_GAUGES: usize = 1000;
const MAX_NAMED: usize = 5;
const MAX_POLYGON_POINTS: usize = 10_000;
const MAX_PER_KEY: usize = 1000;
/// A key cannot send one address more requests for confirmation than this.
const MAX_UNCONFIRMED: usize = 3;

#[derive(Debug, thiserror::Error, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
pub enum SubscriptionError {
    #[error("give either a webhook or an email")]
    NoChannel,
    #[error("email cannot be sent, because the settings have no [email] table")]
    EmailNotSetUp,
    #[error(transparent)]
    InvalidAddress(#[from] AddressError),
    #[error(transparent)]
    UnknownLanguage(#[from] notify::UnknownLanguage),
    #[error("min_severity: expected warning, danger or extreme; it cannot be combined with a trigger")]
    InvalidMinSeverity,
    #[error("watch cannot be combined with a trigger, or with a min_severity above warning")]
    InvalidWatch,
    #[error("bulletin cannot be combined with a trigger, or with a min_severity above warning")]
    InvalidBulletin,
    #[error("only a webhook has a signing secret")]
    NoSecret,
    #[error("give exactly one of these: bbox, polygon, trigger, or gauges (a list of 1 to {MAX_GAUGES} ids)")]
    NothingToWatch,
    #[error("there is no gauge {0:?}")]
    UnknownGauge(String),
    #[error("bbox: {0}")]
    InvalidBbox(BoundingBoxError),
    #[error(
        "a polygon must be a list of rings of [longitude, latitude] points, with 3 to \
         {MAX_POLYGON_POINTS} points in total"
    )]
    InvalidPolygon,
    #[error("no gauge lies in that area; is the longitude first?")]
    NoGaugeInArea,
    #[error("a key may have up to {MAX_PER_KEY} subscriptions")]
    TooManySubscriptions,
    #[error("that email address already has three unconfirmed subscriptions; confirm or delete one first")]
    TooManyUnconfirmed,
    #[error("the subscription is {}", .0.into_str())]
    NotActive(SubscriptionStatus),
}

/// Give one of `gauges`, `bbox`, `polygon` and `trigger`, and one of `webhook` and `email`. A bulletin of all gauges
/// needs none of the first four.
#[derive(Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct NewSubscription {
    pub gauges: Option<Vec<String>>,
    /// West, south, east and north, in degrees.
    #[schema(min_items = 4, max_items = 4)]
    pub bbox: Option<[f64; 4]>,
    /// A GeoJSON geometry of the type `Polygon` or `MultiPolygon`.
    #[schema(value_type = Option<Object>)]
    pub polygon: Option<geojson::Geometry>,
    pub trigger: Option<Trigger>,
    pub webhook: Option<String>,
    pub email: Option<String>,
    /// By default `warning`.
    pub min_severity: Option<Severity>,
    /// Also send a message when a watch begins, and when it ends without an alert.
    #[serde(default)]
    pub watch: bool,
    /// Send one bulletin a day, in place of the messages of the day's first forecast.
    #[serde(default)]
    pub bulletin: bool,
    /// `en`, `de`, `es`, `fr`, `it`, or a language that the operator has added. By default `en`.
    pub language: Option<String>,
    /// Also send a message after each week without news.
    #[serde(default)]
    pub weekly_all_quiet: bool,
}

impl NewSubscription {
    /// Checks the subscription and stores it. `owner` is the name of the API key that asks for it.
    /// Also returns a webhook's signing secret.
    pub async fn create(
        self,
        project: &Project,
        owner: Option<String>,
        progress: &Progress,
    ) -> Result<(Subscription, Option<String>)> {
        let (store, config, now) =
            (project.store().await?, project.delivery_config(progress), project.clock.now());
        let (channel, language) = (
            self.channel(&config)?,
            config.phrases.language(self.language.as_deref()).map_err(SubscriptionError::from)?,
        );
        ensure!(
            self.min_severity.is_none_or(|severity| severity.is_alert() && self.trigger.is_none()),
            SubscriptionError::InvalidMinSeverity
        );
        // A subscriber who heard of a watch but not of the warning that follows it would think the danger small.
        let hears_every_alert = self.trigger.is_none() && self.min_severity <= Some(Severity::Warning);
        ensure!(!self.watch || hears_every_alert, SubscriptionError::InvalidWatch);
        ensure!(!self.bulletin || hears_every_alert, SubscriptionError::InvalidBulletin);
        let is_email = matches!(channel, Channel::Email(_));
        let mut subscription = Subscription {
            id: String::new(),
            owner,
            status: if is_email { SubscriptionStatus::Unconfirmed } else { SubscriptionStatus::Active },
            channel,
            min_severity: self.min_severity.unwrap_or(Severity::Warning),
            language,
            weekly_all_quiet: self.weekly_all_quiet,
            created_at: now,
            watch: self.watch,
            bulletin: self.bulletin,
            coverage: self.coverage(store).await?,
        };

        let mut transaction = store.begin().await?;
        check_limits(&mut transaction, &subscription).await?;
        let secret = transaction.put_subscription(&mut subscription).await?;
        if is_email {
            transaction.put_news(&subscription, &[News::new(NewsKind::Confirm)], now).await?;
        } else {
            news::write_for_new_subscriber(&mut transaction, &subscription, now).await?;
        }
        transaction.commit().await?;
        Ok((subscription, (!is_email).then_some(secret)))
    }

    fn channel(&self, config: &DeliveryConfig) -> Result<Channel, SubscriptionError> {
        match (&self.webhook, &self.email) {
            (Some(url), None) => {
                Ok(Channel::Webhook(notify::checked_url(url, &config.webhooks.allow)?.into()))
            }
            (None, Some(_)) if config.email.is_none() => Err(SubscriptionError::EmailNotSetUp),
            (None, Some(address)) => Ok(Channel::Email(notify::checked_email(address)?)),
            _ => Err(SubscriptionError::NoChannel),
        }
    }

    /// Checks the gauges, area or trigger.
    pub async fn coverage(self, store: &Store) -> Result<Coverage> {
        let area = match (self.gauges, self.bbox, self.polygon, self.trigger) {
            (Some(ids), None, None, None) if (1..=MAX_GAUGES).contains(&ids.len()) => {
                for id in &ids {
                    ensure!(store.gauge(id).await?.is_some(), SubscriptionError::UnknownGauge(id.clone()));
                }
                return Ok(Coverage::Gauges(ids));
            }
            (None, None, None, Some(trigger)) => {
                let model = triggers::model_in_use(store).await?;
                return Ok(Coverage::Trigger(triggers::pin(store, &trigger, model.as_deref()).await?));
            }
            (None, Some(edges), None, None) => BoundingBox::try_from(edges)
                .map(|_| Coverage::Bbox(edges))
                .map_err(SubscriptionError::InvalidBbox)?,
            (None, None, Some(polygon), None) => {
                Coverage::Polygon(checked_polygon(polygon).ok_or(SubscriptionError::InvalidPolygon)?)
            }
            (None, None, None, None) if self.bulletin => return Ok(BoundingBox::WORLD.into()),
            _ => return Err(SubscriptionError::NothingToWatch.into()),
        };
        // With swapped coordinates, the subscriber would wait for news that cannot come.
        let is_covered = area.filter();
        ensure!(
            store.gauges().await?.iter().any(|gauge| is_covered(&gauge.id, [gauge.lon, gauge.lat])),
            SubscriptionError::NoGaugeInArea
        );
        Ok(area)
    }
}

fn checked_polygon(polygon: geojson::Geometry) -> Option<outline::Rings> {
    let geometry: geo::Geometry = geo::Geometry::try_from(polygon).ok()?;
    let is_on_earth = geometry.coords_iter().all(|point| point.x.abs() <= 360.0 && point.y.abs() <= 90.0);
    let is_valid = is_on_earth && (1..=MAX_POLYGON_POINTS).contains(&geometry.coords_count());
    let rings = outline::to_rings(&outline::from_geometry(Some(geometry).filter(|_| is_valid)?)?);
    // A closed ring repeats its first point.
    rings.iter().flatten().all(|ring| ring.len() > 3).then_some(rings)
}

async fn check_limits(transaction: &mut Transaction, subscription: &Subscription) -> Result<()> {
    let Some(owner) = &subscription.owner else { return Ok(()) };
    ensure!(
        transaction.count_subscriptions(owner).await? < MAX_PER_KEY,
        SubscriptionError::TooManySubscriptions
    );
    let is_unconfirmed = |other: &&StoredSubscription| {
        other.subscription.owner == subscription.owner
            && other.subscription.status == SubscriptionStatus::Unconfirmed
    };
    let same_address = transaction.subscriptions_to_same_address(subscription).await?;
    ensure!(
        same_address.iter().filter(is_unconfirmed).count() < MAX_UNCONFIRMED,
        SubscriptionError::TooManyUnconfirmed
    );
    Ok(())
}

/// The subscriptions of one key, or else all.
pub async fn list(project: &Project, owner: Option<&str>) -> Result<Vec<StoredSubscription>> {
    Ok(project.store().await?.subscriptions(owner, None).await?)
}

/// With an `owner`, another key's subscription is not found.
pub async fn find(project: &Project, owner: Option<&str>, id: &str) -> Result<StoredSubscription> {
    let found = project.store().await?.subscriptions(owner, Some(id)).await?.pop();
    Ok(found.ok_or_else(|| NotFound::NoSubscription { id: id.to_owned(), of_key: owner.is_some() })?)
}

/// Also deletes the notifications that wait for the subscription.
pub async fn remove(project: &Project, subscription: &Subscription) -> Result<()> {
    Ok(project.store().await?.delete_subscription(&subscription.id).await?)
}

/// Replaces a webhook's signing secret, and returns the new one. The old one stops working at once.
pub async fn replace_secret(project: &Project, subscription: &Subscription) -> Result<String> {
    ensure!(matches!(subscription.channel, Channel::Webhook(_)), SubscriptionError::NoSecret);
    Ok(project.store().await?.replace_secret(&subscription.id).await?)
}

/// What a subscription covers, in sentences.
pub async fn describe(project: &Project, subscription: &Subscription) -> Result<Vec<String>> {
    let store = project.store().await?;
    let place = match &subscription.coverage {
        Coverage::Trigger(rule) => return triggers::describe(store, rule).await,
        Coverage::Gauges(ids) if ids.len() <= MAX_NAMED => {
            triggers::names(store, ids).await?.into_values().collect::<Vec<_>>().join("; ")
        }
        Coverage::Gauges(ids) => format!("{} gauges", ids.len()),
        area if area.bbox() == Some(BoundingBox::WORLD) => "all gauges".into(),
        Coverage::Bbox([west, south, east, north]) => {
            format!("the gauges from {west}° to {east}° east and from {south}° to {north}° north")
        }
        Coverage::Polygon(_) => "the gauges in a drawn area".into(),
    };
    let lowest = if subscription.watch { "watch" } else { subscription.min_severity.into_str() };
    let what = if subscription.bulletin {
        "The daily bulletin".into()
    } else {
        format!("Messages of {lowest} or worse")
    };
    Ok(vec![format!("{what} for {place}.")])
}

/// Confirms the address that got this token by email. A subscription that has been stopped stays stopped.
pub async fn confirm(project: &Project, token: &str) -> Result<Subscription> {
    let mut transaction = project.store().await?.begin().await?;
    let mut subscription = transaction.subscription_by_token(token).await?.ok_or(NotFound::UnknownLink)?;
    if subscription.status == SubscriptionStatus::Unconfirmed {
        transaction.set_status(&mut subscription, SubscriptionStatus::Active).await?;
        news::write_for_new_subscriber(&mut transaction, &subscription, project.clock.now()).await?;
    }
    transaction.commit().await?;
    Ok(subscription)
}

/// Writes a test message into the outbox.
pub async fn send_test(project: &Project, subscription: &Subscription) -> Result<()> {
    ensure!(
        subscription.status == SubscriptionStatus::Active,
        SubscriptionError::NotActive(subscription.status)
    );
    let mut transaction = project.store().await?.begin().await?;
    transaction.put_news(subscription, &[News::new(NewsKind::Test)], project.clock.now()).await?;
    Ok(transaction.commit().await?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_polygon_needs_three_points_on_the_earth_in_each_ring() {
        let is_accepted = |kind: &str, coordinates: &str| {
            let text = format!(r#"{{"type": "{kind}", "coordinates": {coordinates}}}"#);
            serde_json::from_str(&text).ok().and_then(checked_polygon).is_some()
        };
        assert!(is_accepted("Polygon", "[[[0, 0], [1, 0], [1, 1]]]"));
        for rings in ["[]", "[[]]", "[[[0], [1], [2]]]", "[[[0, 0], [1, 0]]]", "[[[0, 0], [1, 0], [1, 91]]]"]
        {
            assert!(
                !is_accepted("Polygon", rings) && !is_accepted("MultiPolygon", &format!("[{rings}]")),
                "{rings}"
            );
        }
        assert!(!is_accepted("Point", "[0, 0]") && !is_accepted("Point", "[]"));
    }
}
