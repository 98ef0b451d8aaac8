//! The addresses that notifications may be sent to.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
};

use ipnet::IpNet;
use reqwest::{
    Url,
    dns::{Addrs, Name, Resolve, Resolving},
};

const MAX_URL_CHARS: usize = 2000;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum AddressError {
    #[error("a webhook starts with https:// or http://, and has up to {MAX_URL_CHARS} characters")]
    NotUrl,
    #[error(
        "{0} is a private, loopback or link-local address; the operator can allow its range under [webhooks]"
    )]
    NotPublic(String),
    #[error("email: expected a plain address like name@example.org")]
    NotEmail,
}

/// The IANA's special-purpose ranges, and all of IPv6 outside `2000::/3`.
static NOT_PUBLIC: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    let ranges = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24 \
        192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3 \
        ::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20";
    ranges.split_whitespace().map(|range| range.parse().expect("these ranges are valid")).collect()
});

pub fn is_allowed(address: IpAddr, allowed: &[IpNet]) -> bool {
    let address = match address.to_canonical() {
        // NAT64 carries an IPv4 address in its last bits.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            Ipv4Addr::from_bits(v6.to_bits() as u32).into()
        }
        other => other,
    };
    let is_in = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&address));
    is_in(allowed) || !is_in(&NOT_PUBLIC)
}

/// Parses a webhook URL and checks its host, without a DNS lookup. [`GuardedResolver`] checks host names later.
pub fn checked_url(text: &str, allowed: &[IpNet]) -> Result<Url, AddressError> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| ["http", "https"].contains(&url.scheme()) && text.len() <= MAX_URL_CHARS);
    let url = url.ok_or(AddressError::NotUrl)?;
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    let address = if host == "localhost" { Some(Ipv4Addr::LOCALHOST.into()) } else { host.parse().ok() };
    if address.is_some_and(|address| !is_allowed(address, allowed)) {
        Err(AddressError::NotPublic(host.to_owned()))
    } else {
        Ok(url)
    }
}

pub fn checked_email(text: &str) -> Result<String, AddressError> {
    let address =
        text.trim().parse::<lettre::Address>().ok().filter(|address| !address.user().contains(['"', '/']));
    address.map(|address| address.to_string()).ok_or(AddressError::NotEmail)
}

/// A DNS resolver that returns only allowed addresses. The client connects to exactly these, which prevents DNS
/// rebinding.
pub struct GuardedResolver(pub Vec<IpNet>);

impl Resolve for GuardedResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let allowed = self.0.clone();
        Box::pin(async move {
            let found = tokio::net::lookup_host((name.as_str(), 0)).await?;
            let kept: Vec<_> = found.filter(|address| is_allowed(address.ip(), &allowed)).collect();
            if kept.is_empty() {
                Err(AddressError::NotPublic(name.as_str().to_owned()).into())
            } else {
                Ok(Box::new(kept.into_iter()) as Addrs)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_public_addresses_and_allowed_ranges_pass() {
        let passes =
            |host: &str, allowed: &[IpNet]| checked_url(&format!("https://{host}/hook"), allowed).is_ok();
        for host in [
            "127.0.0.1",
            "localhost",
            "2130706433",
            "0x7f.1",
            "0",
            "10.1.2.3",
            "172.31.0.1",
            "192.168.1.1",
            "169.254.1.1",
            "100.64.0.1",
            "[::1]",
            "[::]",
            "[::ffff:10.0.0.1]",
            "[fe80::1]",
            "[fd00::1]",
            "[64:ff9b::7f00:1]",
            "[2002:7f00:1::]",
            "public.example@127.0.0.1",
        ] {
            assert!(!passes(host, &[]), "{host}");
        }
        assert!(
            ["172.32.0.1", "[2600::1]", "[64:ff9b::101:101]", "example.org"]
                .iter()
                .all(|host| passes(host, &[]))
        );
        let office = ["10.1.0.0/16".parse().unwrap()];
        assert!(
            passes("10.1.2.3", &office)
                && passes("[::ffff:10.1.2.3]", &office)
                && !passes("10.2.0.1", &office)
        );
        assert!(checked_url("file:///etc/hosts", &[]).is_err());
    }

    #[tokio::test]
    async fn resolver_returns_private_addresses_only_if_allowed() {
        let resolve = |allowed| GuardedResolver(allowed).resolve("localhost".parse().unwrap());
        assert!(resolve(Vec::new()).await.is_err());
        let addresses: Vec<_> = resolve(vec!["127.0.0.0/8".parse().unwrap()]).await.unwrap().collect();
        assert!(!addresses.is_empty());
        assert!(addresses.iter().all(std::net::SocketAddr::is_ipv4));
    }
}
