//! Hub'Eau's hydrometry API, for France.

use chrono::{DateTime, Utc};
use gauges::{Date, DayStart, Period};
use reqwest::Url;
use serde::{Deserialize, de::DeserializeOwned};

use crate::{
    Client, Details, Error, Result, Service,
    options::address,
    quota::Cost,
    station::{Row, TimedFlow},
};

/// A station's code is its site's code followed by two digits.
const SITE_CODE_CHARS: usize = 8;
/// Sandre's qualifications of a value that is unknown (0, 4 and 8) or doubtful (12).
const BAD_QUALIFICATIONS: [u8; 4] = [0, 4, 8, 12];
/// West, south, east and north of mainland France, the Antilles with Guiana, and Mayotte with Réunion.
const REGIONS: [[f64; 4]; 3] =
    [[-6.0, 41.0, 10.0, 52.0], [-64.0, 2.0, -51.0, 19.0], [44.0, -22.0, 56.0, -12.0]];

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
    code_qualification: Option<u8>,
}

#[derive(Deserialize)]
struct Observation {
    code_station: Option<String>,
    date_obs: DateTime<Utc>,
    /// In L/s.
    resultat_obs: Option<f64>,
    code_qualification_obs: Option<u8>,
}

fn is_bad(qualification: Option<u8>) -> bool {
    qualification.is_some_and(|code| BAD_QUALIFICATIONS.contains(&code))
}

fn region_of([lon, lat]: [f64; 2]) -> Option<usize> {
    REGIONS.iter().position(|&[west, south, east, north]| {
        (west..=east).contains(&lon) && (south..=north).contains(&lat)
    })
}

/// Some sites have their longitude and latitude swapped, which puts them far from France.
fn unswapped([lon, lat]: [f64; 2]) -> [f64; 2] {
    if region_of([lon, lat]).is_none() && region_of([lat, lon]).is_some() { [lat, lon] } else { [lon, lat] }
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

    pub(crate) async fn hubeau_details(&self, code: &str) -> Result<Details> {
        let url = self
            .hubeau(&["referentiel", "sites"], &[("code_site", code.get(..SITE_CODE_CHARS).unwrap_or(code))]);
        let found: Page<Site> = self.get(Service::Hubeau, &url, Cost::ONE).await?;
        let site = found.data.into_iter().next();
        let site = site.ok_or_else(|| Error::Failed {
            service: Service::Hubeau,
            cause: format!("has no site for {code}"),
        })?;
        let position = site.longitude_site.zip(site.latitude_site).map(|position| unswapped(position.into()));
        Ok(Details {
            name: site.libelle_site,
            position,
            area_km2: site.surface_bv,
            // Overseas, the local day is assumed.
            day_start: position
                .filter(|&position| region_of(position) == Some(0))
                .map(|_| DayStart::default()),
            code: None,
        })
    }

    async fn hubeau_list<T: DeserializeOwned>(&self, path: &str, query: &[(&str, &str)]) -> Result<Vec<T>> {
        let url = self.hubeau(&[path], &[query, &[("size", "20000")]].concat());
        let next = |page: &Page<T>| page.next.clone().filter(|_| !page.data.is_empty());
        Ok(self.pages(Service::Hubeau, url, next).await?.into_iter().flat_map(|page| page.data).collect())
    }

    pub(crate) async fn hubeau_flows(&self, code: &str, period: Period) -> Result<Vec<Row>> {
        let [from, to] = [period.from, period.to].map(|date| date.to_string());
        let query = [
            ("code_entite", code),
            ("grandeur_hydro_elab", "QmnJ"),
            ("date_debut_obs_elab", &from),
            ("date_fin_obs_elab", &to),
        ];
        let row = |day: Day| {
            Some(Row {
                date: day.date_obs_elab,
                discharge_m3s: if is_bad(day.code_qualification) {
                    None
                } else {
                    Some(day.resultat_obs_elab? / 1000.0)
                },
                rank: day.code_station.is_none().into(),
            })
        };
        Ok(self.hubeau_list("obs_elab", &query).await?.into_iter().filter_map(row).collect())
    }

    pub(crate) async fn hubeau_real_time(&self, code: &str, from: DateTime<Utc>) -> Result<Vec<TimedFlow>> {
        let from = from.format("%FT%TZ").to_string();
        let query = [("code_entite", code), ("grandeur_hydro", "Q"), ("date_debut_obs", &from)];
        let all: Vec<Observation> = self.hubeau_list("observations_tr", &query).await?;
        // A site's reply has its own series and those of its stations. `None` sorts first.
        let series = all.iter().map(|each| &each.code_station).min();
        let trusted = all
            .iter()
            .filter(|each| Some(&each.code_station) == series && !is_bad(each.code_qualification_obs));
        Ok(trusted.filter_map(|each| Some((each.date_obs, each.resultat_obs? / 1000.0))).collect())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn swapped_coordinates_are_put_right_in_every_region() {
        // Blois, Cayenne, Pointe-à-Pitre, Mamoudzou and Saint-Denis.
        for [lon, lat] in [[1.34, 47.58], [-52.33, 4.94], [-61.53, 16.24], [45.23, -12.78], [55.45, -20.88]] {
            assert_eq!([[lon, lat], [lat, lon]].map(super::unswapped), [[lon, lat]; 2]);
        }
    }
}
