//! Sends all pending notifications of one address as one email, by SMTP with TLS.

use std::{error::Error, path::PathBuf, time::Duration};

use alerts::news::NewsKind;
use lettre::{
    AsyncSmtpTransport, AsyncTransport, Message, Tokio1Executor,
    message::{
        Mailbox,
        header::{ContentType, HeaderName, HeaderValue},
    },
    transport::smtp::{
        authentication::Credentials,
        client::{Certificate, Tls, TlsParameters},
        extension::ClientId,
    },
};
use serde::Deserialize;
use sha2::{Digest, Sha256};
use store::{Notification, StoredSubscription};

use crate::{DeliveryConfig, SendError};

const PASSWORD_VARIABLE: &str = "FLOODCAST_SMTP_PASSWORD";
/// The port for implicit TLS. On any other port, STARTTLS is required.
const TLS_PORT: u16 = 465;
const TIMEOUT: Duration = Duration::from_mins(1);

pub type Transport = AsyncSmtpTransport<Tokio1Executor>;

/// The `[email]` table of the settings.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct EmailOptions {
    from: Mailbox,
    host: String,
    port: Option<u16>,
    username: Option<String>,
    /// The name that floodcast greets the server with. By default the domain of `from`.
    hello_name: Option<String>,
    /// A PEM file with an extra certificate authority to trust, for an organisation's internal mail server.
    pub ca_file: Option<PathBuf>,
}

#[derive(Debug, thiserror::Error)]
pub enum EmailSetupError {
    #[error("there is no [email] in the settings")]
    NoSettings,
    #[error("{}: {}", .0.display(), .1)]
    CaFile(PathBuf, std::io::Error),
    #[error("{PASSWORD_VARIABLE} is not set")]
    NoPassword,
    #[error(transparent)]
    Tls(#[from] lettre::transport::smtp::Error),
}

impl EmailOptions {
    pub(crate) fn transport(&self) -> Result<Transport, EmailSetupError> {
        let (mut tls, port) = (TlsParameters::builder(self.host.clone()), self.port.unwrap_or(587));
        if let Some(path) = &self.ca_file {
            tls = tls.add_root_certificate(Certificate::from_pem(
                &std::fs::read(path).map_err(|error| EmailSetupError::CaFile(path.clone(), error))?,
            )?);
        }
        let tls = if port == TLS_PORT { Tls::Wrapper(tls.build()?) } else { Tls::Required(tls.build()?) };
        let name =
            ClientId::Domain(self.hello_name.as_deref().unwrap_or(self.from.email.domain()).to_owned());
        let mut builder = Transport::builder_dangerous(&self.host).port(port).tls(tls).hello_name(name);
        if let Some(username) = &self.username {
            let password = std::env::var(PASSWORD_VARIABLE).map_err(|_| EmailSetupError::NoPassword)?;
            builder = builder.credentials(Credentials::new(username.clone(), password));
        }
        Ok(builder.build())
    }
}

fn compose(
    config: &DeliveryConfig,
    from: &Mailbox,
    all: &[(&Notification, &StoredSubscription)],
) -> Result<Message, Box<dyn Error>> {
    let formatter_for = |stored: &StoredSubscription| {
        config.phrases.formatter(&stored.subscription.language, &config.public_url)
    };
    let link = |stored: &StoredSubscription, action: &str| {
        format!("{}/email/{}/{action}", config.public_url, stored.secret)
    };
    // Sort overtaken news and exercises last. Within each group, trigger activations come first, then the highest
    // severity.
    let mut all = all.to_vec();
    all.sort_by_key(|(Notification { news, overtaken, .. }, _)| {
        (
            *overtaken,
            news.exercise,
            news.kind != NewsKind::Activated,
            std::cmp::Reverse(news.gauges.first().map(|gauge| gauge.severity)),
        )
    });
    let (mut parts, mut seen) = (Vec::new(), std::collections::HashSet::new());
    for (Notification { news, overtaken, .. }, stored) in &all {
        let formatter = formatter_for(stored);
        let text = if news.kind == NewsKind::Confirm {
            formatter.phrase("confirm", &[("link", &link(stored, "confirm"))])
        } else {
            formatter.text(news)
        };
        let part = (formatter.headline(news.kind.into_str(), news, *overtaken), text);
        parts.extend(seen.insert(part.clone()).then_some(part));
    }
    let (first, formatter) = (all[0].1, formatter_for(all[0].1));
    let subject = if parts.len() > 1 {
        formatter.phrase("several", &[("headline", &parts[0].0), ("count", &(parts.len() - 1).to_string())])
    } else {
        parts[0].0.clone()
    };
    let footer =
        format!("-- \n{}\n", formatter.phrase("unsubscribe", &[("link", &link(first, "unsubscribe"))]));
    let body: Vec<String> =
        parts.iter().map(|(headline, text)| format!("{headline}\n{text}")).chain([footer]).collect();

    let id = all
        .iter()
        .fold(Sha256::new(), |hash, (notification, _)| hash.chain_update(&notification.id))
        .finalize();
    let headers = [
        ("List-Unsubscribe", format!("<{}>", link(first, "unsubscribe"))),
        ("List-Unsubscribe-Post", "List-Unsubscribe=One-Click".into()),
        ("Auto-Submitted", "auto-generated".into()),
    ];
    let message = Message::builder()
        .from(from.clone())
        .to(Mailbox::new(None, first.subscription.channel.address().parse()?))
        .subject(subject.replace(char::is_control, " "))
        .message_id(Some(format!("<{:.32}@{}>", format!("{id:x}"), from.email.domain())))
        .header(ContentType::TEXT_PLAIN);
    let message = headers.into_iter().fold(message, |message, (name, value)| {
        message.raw_header(HeaderValue::new(HeaderName::new_from_ascii_str(name), value))
    });
    Ok(message.body(body.join("\n\n"))?)
}

pub(crate) async fn send(
    transport: &Result<Transport, EmailSetupError>,
    config: &DeliveryConfig,
    all: &[(&Notification, &StoredSubscription)],
) -> Result<(), SendError> {
    let (transport, options) = (
        transport.as_ref().map_err(SendError::temporary)?,
        config.email.as_ref().ok_or_else(|| SendError::temporary(EmailSetupError::NoSettings))?,
    );
    let message = compose(config, &options.from, all).map_err(SendError::temporary)?;
    let sent = tokio::time::timeout(TIMEOUT, transport.send(message))
        .await
        .map_err(|_| SendError::temporary("the mail server did not answer in time"))?;
    sent.map(drop).map_err(|error| SendError::temporary(format!("the mail server failed: {error}")))
}
