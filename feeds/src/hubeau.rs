//! Hub'Eau's hydrometry API, for France.

use gauges::{Date, Period};
use reqwest::Url;
use serde::Deserialize;

use crate::{Client, Details, Error, Result, Service, options::address, quota::Cost, station::Row};

/// A station's code is its site's code followed by two digits.
const SITE_CODE_CHARS: usize = 8;

#[derive(Deserialize)]
struct Page<T> {
    data: Vec<T>,
    next: Option<String>,
}

#[derive(Deserialize)]
#[allow(clippy::struct_field_names, reason = "they are the service's")]
struct Site {
    libelle_site: Option<String>,
    longitude_site: Option<f64>,
    latitude_site: Option<f64>,
    /// In km².
    surface_bv: Option<f64>,
}

#[derive(Deserialize)]
struct Day {
    /// `None` in the series of the site itself, which is preferred if the site has several stations.
    code_station: Option<String>,
    date_obs_elab: Date,
    /// In L/s.
    resultat_obs_elab: Option<f64>,
}

impl Client {
    fn hubeau(&self, path: &[&str], query: &[(&str, &str)]) -> Url {
        address(
            self.options.urls.hubeau.as_ref(),
            "https://hubeau.eaufrance.fr/api/v2/hydrometrie",
            path,
            query,
        )
    }

    pub(crate) async fn hubeau_details(&mut self, code: &str) -> Result<Details> {
        let url = self
            .hubeau(&["referentiel", "sites"], &[("code_site", code.get(..SITE_CODE_CHARS).unwrap_or(code))]);
        let found: Page<Site> = self.get(Service::Hubeau, &url, Cost::ONE).await?;
        let site = found.data.into_iter().next();
        let site = site.ok_or_else(|| Error::Failed {
            service: Service::Hubeau,
            cause: format!("has no site for {code}"),
        })?;
        Ok(Details {
            name: site.libelle_site,
            position: site.longitude_site.zip(site.latitude_site).map(Into::into),
            area_km2: site.surface_bv,
        })
    }

    pub(crate) async fn hubeau_flows(&mut self, code: &str, period: Period) -> Result<Vec<Row>> {
        let [from, to] = [period.from, period.to].map(|date| date.to_string());
        let query = [
            ("code_entite", code),
            ("grandeur_hydro_elab", "QmnJ"),
            ("date_debut_obs_elab", &from),
            ("date_fin_obs_elab", &to),
            ("size", "20000"),
        ];
        let url = self.hubeau(&["obs_elab"], &query);
        let pages = self
            .pages(Service::Hubeau, url, |page: &Page<Day>| {
                page.next.clone().filter(|_| !page.data.is_empty())
            })
            .await?;
        let row = |day: Day| {
            Some(Row {
                date: day.date_obs_elab,
                discharge_m3s: Some(day.resultat_obs_elab? / 1000.0),
                rank: day.code_station.is_none().into(),
            })
        };
        Ok(pages.into_iter().flat_map(|page| page.data).filter_map(row).collect())
    }
}
