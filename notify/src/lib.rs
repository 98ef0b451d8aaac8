//! Delivery of stored notifications, by webhook and email, and the words that they are put in.

mod address;
mod courier;
mod email;
mod phrases;
mod webhook;
mod wish;

use serde::Deserialize;

pub use self::{
    courier::{Courier, Until},
    email::EmailOptions,
    phrases::{Phrases, Speaker},
    wish::{Area, Wish},
};

/// The `[webhooks]` table of the settings.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebhookOptions {
    /// Private ranges that a webhook may point at.
    pub allow: Vec<ipnet::IpNet>,
}

/// All that delivery is set up with.
#[derive(Clone)]
pub struct Post {
    /// Where readers reach the server, with no slash at the end.
    pub public_url: String,
    pub phrases: Phrases,
    pub webhooks: WebhookOptions,
    pub email: Option<EmailOptions>,
}
