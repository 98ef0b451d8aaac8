//! Counts the people and the sites in the floods of several gauges, with nobody counted twice.

use std::{
    collections::{BTreeMap, BTreeSet},
    io::Write,
};

use chrono::NaiveDate;
use formats::export::{Csv, optional, text};
use gauges::{BoundingBox, FloodedPeople, PeopleCount, Severity, Site};
use serde::Serialize;
use store::Transaction;
use terrain::Exposure;
use utoipa::ToSchema;

use super::{MapChoice, assets::Assets, outlook::Outlook};
use crate::{
    About, Project, Result,
    selected_run::{NotFound, SelectedRun},
};

pub struct PeopleOptions {
    pub choice: MapChoice,
    /// By default every gauge that has an alert or a watch, or is `unknown`. For a return period, it is every gauge.
    pub gauge_id: Option<String>,
    pub bbox: Option<BoundingBox>,
}

#[derive(Serialize, ToSchema)]
pub struct PeopleReport {
    /// Null for a return period.
    pub issue_date: Option<NaiveDate>,
    /// Where reaches overlap, nobody is counted twice. It is `at_least` if any gauge's people are not fully counted.
    pub total: FloodedPeople,
    /// The ids of the gauges that may be in flood, but are `unknown` or have no flood maps or no population.
    pub uncounted_gauges: Vec<String>,
    pub gauges: Vec<GaugePeople>,
    /// Those with flooded people, the most first.
    pub districts: Vec<DistrictPeople>,
    /// Those in the possible flood.
    pub sites: Vec<FloodedSite>,
}

#[derive(Serialize, ToSchema)]
pub struct GaugePeople {
    pub gauge_id: String,
    pub name: String,
    #[serde(flatten)]
    pub people: FloodedPeople,
}

#[derive(Serialize, ToSchema)]
pub struct DistrictPeople {
    /// Null for the people outside all districts.
    pub name: Option<String>,
    #[serde(flatten)]
    pub people: FloodedPeople,
}

#[derive(Serialize, ToSchema)]
pub struct FloodedSite {
    #[serde(flatten)]
    pub site: Site,
    /// True if the likely flood reaches it too. Null if the likely flood has no map.
    pub is_likely: Option<bool>,
}

pub async fn people(project: &Project, options: &PeopleOptions) -> Result<PeopleReport> {
    let (selected, years) = options.choice.select(project).await?;
    let mut ids = Vec::new();
    if let Some(id) = &options.gauge_id {
        // The error says why this gauge has no count.
        let status = selected.gauge(project, id).await?;
        Outlook::load(&mut project.store().await?.snapshot().await?, &selected, &status, years)
            .await
            .about(id)?;
        ids.push(id.clone());
    } else {
        let all = if years.is_some() {
            project.gauges(None).await?.into_iter().map(|gauge| (gauge.id, gauge.lon, gauge.lat)).collect()
        } else {
            let (run_id, mut snapshot) = (
                selected.run.as_ref().ok_or(NotFound::NoRun)?.run_id,
                project.store().await?.snapshot().await?,
            );
            let not_normal =
                snapshot.gauges_of_run(run_id, (!selected.is_stale()).then_some(Severity::Normal)).await?;
            [not_normal, snapshot.gauges_with_watch(run_id).await?].concat()
        };
        let bbox = options.bbox.unwrap_or(BoundingBox::WORLD);
        ids.extend(all.into_iter().filter(|&(_, lon, lat)| bbox.contains(lon, lat)).map(|(id, ..)| id));
    }
    count(&mut project.store().await?.snapshot().await?, &selected, years, ids).await
}

/// The total, if the possible flood of any of these gauges has a count. There is none if the maps or the population
/// have changed since the forecast, because it would contradict the numbers that were issued.
pub(crate) async fn people_at_alerts(
    snapshot: &mut Transaction,
    selected: &SelectedRun,
    ids: Vec<String>,
) -> Result<Option<FloodedPeople>> {
    let PeopleReport { total, gauges, .. } = count(snapshot, selected, None, ids).await?;
    let ids: Vec<&str> = gauges.iter().map(|own| own.gauge_id.as_str()).collect();
    let issued = selected.gauges(snapshot, &ids).await?;
    let agrees = issued.iter().zip(&gauges).all(|(status, now)| status.forecast.people == Some(now.people));
    Ok(Some(total).filter(|total| total.possible.people.is_some() && agrees))
}

async fn count(
    snapshot: &mut Transaction,
    selected: &SelectedRun,
    years: Option<f64>,
    mut ids: Vec<String>,
) -> Result<PeopleReport> {
    ids.sort();
    ids.dedup();
    let (mapped, mut gauges, mut floods) =
        (snapshot.mapped_gauges().await?, Vec::new(), Vec::<(Outlook, Assets)>::new());
    let with_maps: Vec<&str> = ids.iter().filter(|id| mapped.contains(*id)).map(String::as_str).collect();
    for status in selected.gauges(snapshot, &with_maps).await? {
        let Some(outlook) = Outlook::if_any(snapshot, selected, &status, years).await? else { continue };
        let (gauge_id, name, people) = (status.gauge.id, status.gauge.name, outlook.people());
        if outlook.sizes[1].position.is_some() {
            floods.push((outlook, snapshot.exposure(&gauge_id).await?));
        }
        gauges.extend(people.map(|people| GaugePeople { gauge_id, name, people }));
    }

    // For the likely and the possible flood: the people by district, and a count with the marks of the whole.
    let [likely, possible] = [0, 1].map(|index| {
        let counted = || {
            let with_people = floods.iter().filter(|(outlook, _)| outlook.reach.population.is_some());
            with_people.filter_map(|(outlook, assets)| Some((&assets.exposure, outlook.sizes[index].step()?)))
        };
        let at_least = counted().count() < ids.len()
            || floods.iter().any(|(outlook, _)| outlook.sizes[index].is_at_least);
        let is_known = counted().next().is_some();
        let count = move |people: f64| PeopleCount {
            people: is_known.then_some(people.round() as u64),
            at_least: at_least && is_known,
        };
        (Exposure::people_by_district(counted()), count)
    });
    let counts = |[few, many]: [f64; 2]| FloodedPeople { likely: likely.1(few), possible: possible.1(many) };
    let district = |name: Option<&str>| DistrictPeople {
        name: name.map(String::from),
        people: counts([&likely.0, &possible.0].map(|all| all.get(&name).copied().unwrap_or(0.0))),
    };
    let has_districts = possible.0.keys().any(Option::is_some);
    let mut districts: Vec<_> = possible.0.keys().copied().filter(|_| has_districts).map(district).collect();
    districts.sort_by_key(|district| std::cmp::Reverse(district.people.possible.people));
    let counted: BTreeSet<&String> = gauges.iter().map(|own| &own.gauge_id).collect();
    Ok(PeopleReport {
        issue_date: selected.run.as_ref().filter(|_| years.is_none()).map(|info| info.run.issue_date),
        total: counts([&likely.0, &possible.0].map(|all| all.values().sum())),
        uncounted_gauges: ids.iter().filter(|id| !counted.contains(id)).cloned().collect(),
        gauges,
        districts,
        sites: flooded_sites(&floods),
    })
}

/// Those of the likely flood first.
fn flooded_sites(floods: &[(Outlook, Assets)]) -> Vec<FloodedSite> {
    let mut by_key = BTreeMap::new();
    for (Outlook { sizes: [likely, possible], .. }, assets) in floods {
        for (site, step) in assets.sites.iter().filter(|(_, step)| possible.step() >= Some(*step)) {
            let is_likely = likely.step().map(|last| last >= *step);
            let known = by_key.entry(site.key()).or_insert((site, is_likely));
            // "Not known" outweighs "no", and "yes" outweighs both.
            known.1 = if known.1 == Some(false) || is_likely == Some(true) { is_likely } else { known.1 };
        }
    }
    let mut sites: Vec<_> =
        by_key.into_values().map(|(site, is_likely)| FloodedSite { site: site.clone(), is_likely }).collect();
    sites.sort_by_key(|site| site.is_likely != Some(true));
    sites
}

impl PeopleReport {
    /// A site counts as 1 in each flood that reaches it.
    pub fn write_csv(&self, out: impl Write) -> Result<()> {
        let mut csv = Csv::new(
            out,
            ["row", "id", "name", "likely", "likely_at_least", "possible", "possible_at_least", "lat", "lon"],
        )?;
        let mut row = |[row, id, name]: [&str; 3], people: FloodedPeople, site: Option<&Site>| {
            let counts = [people.likely, people.possible]
                .map(|count| [optional(count.people), count.at_least.to_string()]);
            let position = [optional(site.map(|site| site.lat)), optional(site.map(|site| site.lon))];
            csv.row([row.into(), text(id), text(name)].into_iter().chain(counts.concat()).chain(position))
        };
        row(["total", "", ""], self.total, None)?;
        self.gauges.iter().try_for_each(|own| row(["gauge", &own.gauge_id, &own.name], own.people, None))?;
        let unknown = PeopleCount { people: None, at_least: false };
        for id in &self.uncounted_gauges {
            row(["uncounted_gauge", id, ""], FloodedPeople { likely: unknown, possible: unknown }, None)?;
        }
        for DistrictPeople { name, people } in &self.districts {
            row(
                name.as_ref().map_or(["outside_districts", "", ""], |name| ["district", "", name]),
                *people,
                None,
            )?;
        }
        for FloodedSite { site, is_likely } in &self.sites {
            let [likely, possible] =
                [is_likely.map(u64::from), Some(1)].map(|people| PeopleCount { people, at_least: false });
            row(["site", &site.kind, &site.name], FloodedPeople { likely, possible }, Some(site))?;
        }
        Ok(csv.finish()?)
    }
}
