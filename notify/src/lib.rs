//! Formats stored notifications as text, and delivers them by webhook and email.

mod address;
mod bulletin;
mod dispatcher;
mod email;
mod message;
mod phrases;
mod webhook;

use serde::Deserialize;

pub use self::{
    address::{AddressError, checked_email, checked_url},
    bulletin::BulletinRow,
    dispatcher::{Dispatcher, Until},
    email::EmailOptions,
    message::MessageFormatter,
    phrases::{PhraseError, Phrases, UnknownLanguage},
};

/// The `[webhooks]` table of the settings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebhookOptions {
    /// Private ranges that a webhook may point at.
    pub allow: Vec<ipnet::IpNet>,
}

/// The configuration of notification delivery.
#[derive(Clone)]
pub struct DeliveryConfig {
    /// The server's public URL, with no trailing slash.
    pub public_url: String,
    pub phrases: Phrases,
    pub webhooks: WebhookOptions,
    pub email: Option<EmailOptions>,
}

/// Why one attempt to send a notification failed.
enum SendError {
    /// `wait_seconds` comes from the receiver's `Retry-After` header.
    Temporary { error: String, wait_seconds: Option<i64> },
    /// The receiver wants no more notifications.
    Gone,
}

impl SendError {
    fn temporary(error: impl std::fmt::Display) -> Self {
        Self::Temporary { error: error.to_string(), wait_seconds: None }
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the client for webhooks cannot be set up: {0}")]
pub struct SetupError(#[from] reqwest::Error);
