//! Draws the map of a return period or of a forecast: as depths, as outlines and in words.

use formats::flood_map::{Band, Layout, write_geotiff};
use gauges::{Flood, Site, outline::normalised};
use geo::{BooleanOps, Destination, Haversine, MultiPolygon, Point, Polygon};
use learn::Progress;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use store::Transaction;
use utoipa::ToSchema;
use wording::{Describe, RoughCount};

use super::{
    FloodMapError, MapChoice,
    assets::Sites,
    library::{self, Library},
    outlook::{Outlook, Size},
    reach::Steps,
};
use crate::{
    About, Error, Project, Result, ensure,
    selected_run::{GaugeStatus, NotFound, SelectedRun},
};

const NAMES: [&str; 2] = ["likely", "possible"];
/// A CAP area is drawn on this many blocks along the longer side of the reach.
const CAP_BLOCKS: usize = 48;

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum MapFormat {
    /// Outlines.
    #[default]
    Geojson,
    /// Depths in m, cloud-optimised.
    Geotiff,
}

impl MapFormat {
    /// A name without an extension, such as that of a pipe, gets depths.
    pub fn of_file(path: &std::path::Path) -> Result<Self> {
        match crate::output::extension(path).as_str() {
            "tif" | "tiff" | "" => Ok(Self::Geotiff),
            "geojson" | "json" => Ok(Self::Geojson),
            _ => Err(FloodMapError::UnknownMapFormat).in_file(path),
        }
    }
}

/// The bytes of the file.
pub async fn export_flood_map(
    project: &Project,
    gauge_id: &str,
    choice: MapChoice,
    format: MapFormat,
    progress: &Progress,
) -> Result<Vec<u8>> {
    let (selected, years) = choice.select(project).await?;
    let status = selected.gauge(project, gauge_id).await?;
    let draw = async {
        let mut snapshot = project.store().await?.snapshot().await?;
        let outlook = Outlook::load(&mut snapshot, &selected, &status, years).await?;
        ensure!(
            outlook.sizes[1].position.is_some(),
            FloodMapError::BelowSmallestMap(outlook.reach.floods[0])
        );
        let flood = match (years, &selected.run) {
            (None, Some(info)) => format!("the highest daily flow in the week from {}", info.run.issue_date),
            _ => Flood::ReturnPeriodYears(years.unwrap_or_default()).to_string(),
        };
        let map =
            Map { title: format!("{}: {flood}", status.gauge.name), is_forecast: years.is_none(), outlook };
        map.outlook.limits(map.is_forecast).iter().for_each(|limit| progress.warn(limit));
        match format {
            MapFormat::Geojson => map.outlines(&mut snapshot, gauge_id).await,
            MapFormat::Geotiff => map.depths(&mut snapshot, gauge_id).await,
        }
    };
    draw.await.about(gauge_id)
}

struct Map {
    title: String,
    is_forecast: bool,
    outlook: Outlook,
}

impl Outlook {
    /// Says which floods lie outside the maps.
    fn limits(&self, is_forecast: bool) -> Vec<String> {
        let (floods, [likely, possible]) = (&self.reach.floods, self.sizes);
        let subject = |is_both: bool, one: &str| {
            if is_both || !is_forecast { "The flood".into() } else { format!("The {one} flood") }
        };
        let below = likely.position.is_none().then(|| {
            let subject = subject(possible.position.is_none(), "likely");
            format!(
                "{subject} has no map, since it is smaller than {}. This does not mean dry land.",
                floods[0]
            )
        });
        let above = possible.is_at_least.then(|| {
            let (subject, largest) = (subject(likely.is_at_least, "possible"), floods[floods.len() - 1]);
            format!("{subject} is above the largest map, that of {largest}. It is at least as deep and wide as shown.")
        });
        below.into_iter().chain(above).collect()
    }

    fn source_line(&self) -> String {
        let people = self.reach.population.as_ref().map(|own| format!(" People are from {}.", own.source));
        format!("The map is {}.{}", self.reach.source.describe(), people.unwrap_or_default())
    }
}

impl Map {
    /// The names and sizes of its floods.
    fn floods(&self) -> Vec<(&'static str, Size)> {
        let sizes = self.outlook.sizes;
        if self.is_forecast {
            NAMES.into_iter().zip(sizes).collect()
        } else {
            vec![("return_period", sizes[0])]
        }
    }

    async fn depths(&self, snapshot: &mut Transaction, gauge_id: &str) -> Result<Vec<u8>> {
        let (mut stored, steps) =
            (snapshot.flood_maps(gauge_id).await?, snapshot.flood_steps(gauge_id).await?);
        stored.sort_by_key(|(flood, _)| self.outlook.reach.floods.iter().position(|own| own == flood));
        let Library { grid, maps, .. } = Library::new(library::decode(stored)?)?;
        let band = |(name, size): (&str, Size)| {
            let name = if self.is_forecast { format!("the {name} flood") } else { "the flood".into() };
            let (description, values) = match size.position {
                Some(position) => (
                    format!("Depth of {name}{}", if size.is_at_least { ", at least" } else { "" }),
                    maps.depths_m(position),
                ),
                None => {
                    (format!("No map of {name}. This does not mean dry land"), vec![0.0; grid.cell_count()])
                }
            };
            Band { description, unit: "m", values }
        };
        let mut bands: Vec<Band> = self.floods().into_par_iter().map(band).collect();
        if let Some(chances) = self.outlook.chances() {
            let chance = |step: u16| chances.get(usize::from(step)).copied().unwrap_or(0.0);
            let values = Steps::from_geotiff(steps)?.cells.into_iter().map(chance).collect();
            bands.push(Band { description: "Chance of flooding, at least".into(), unit: "1", values });
        }
        Ok(write_geotiff(
            &grid,
            &format!("{}. {}", self.title, self.outlook.source_line()),
            bands,
            Layout::CloudOptimised,
        )?)
    }

    /// The mapped area comes first and the sites last, so that a GIS draws each on top of the one before.
    async fn outlines(&self, snapshot: &mut Transaction, gauge_id: &str) -> Result<Vec<u8>> {
        let (steps, Sites { sites }) =
            (Steps::from_geotiff(snapshot.flood_steps(gauge_id).await?)?, snapshot.exposure(gauge_id).await?);
        let floods: Vec<(&str, Size)> = self.floods().into_iter().rev().collect();
        let outline = |&(_, size): &(&str, Size)| {
            size.step().map_or(MultiPolygon::empty(), |step| steps.extent(step).outline())
        };
        let outlines: Vec<MultiPolygon> = floods.par_iter().map(outline).collect();
        let shapes = steps.grid.in_degrees([&steps.grid.border()].into_iter().chain(&outlines))?;

        let feature = |geometry: Option<geojson::Value>, properties: Value| geojson::Feature {
            geometry: geometry.map(geojson::Geometry::new),
            properties: properties.as_object().cloned(),
            ..geojson::Feature::default()
        };
        let mut features = vec![feature(
            Some((&shapes[0]).into()),
            json!({"shows": "mapped_area", "note": self.outlook.source_line()}),
        )];
        for (&(name, size), shape) in floods.iter().zip(&shapes[1..]) {
            let people = self
                .outlook
                .reach
                .population
                .as_ref()
                .zip(size.step())
                .map(|(own, step)| own.people[usize::from(step)]);
            let note = (size.position.is_none() || size.is_at_least)
                .then(|| self.outlook.limits(self.is_forecast).join(" "));
            let properties =
                json!({"shows": name, "people": people, "at_least": size.is_at_least, "note": note});
            features.push(feature(size.position.map(|_| shape.into()), properties));
        }
        for (Site { name, kind, lat, lon }, step) in sites {
            let flooded = floods.iter().rfind(|(_, size)| size.step() >= Some(step)).map(|&(name, _)| name);
            let properties = json!({"shows": "site", "name": name, "kind": kind, "flooded": flooded});
            features.push(feature(Some(geojson::Value::Point(vec![lon, lat])), properties));
        }
        let foreign_members = json!({"description": self.title}).as_object().cloned();
        Ok(serde_json::to_vec(&geojson::FeatureCollection { bbox: None, features, foreign_members })?)
    }
}

/// What a reader must know about the map of a gauge's forecast.
#[derive(Serialize, ToSchema)]
pub struct MapNotes {
    /// Whether there is a map of the possible flood.
    pub is_drawn: bool,
    /// The people in the likely and in the possible flood, as a sentence.
    pub people: Option<String>,
    /// Why a flood has no map, or is larger than its map.
    pub limits: Vec<String>,
    /// The source of the map and its limits.
    pub source: Option<String>,
}

pub async fn notes(project: &Project, selected: &SelectedRun, status: &GaugeStatus) -> Result<MapNotes> {
    let limit =
        match Outlook::load(&mut project.store().await?.snapshot().await?, selected, status, None).await {
            Ok(outlook) => {
                let is_drawn = outlook.sizes[1].position.is_some();
                let people = outlook.people().filter(|_| is_drawn).map(|own| {
                    let [likely, possible] = RoughCount::pair(own).map(|count| count.describe());
                    format!("People in the likely flood: {likely}. In the possible flood: {possible}.")
                });
                return Ok(MapNotes {
                    is_drawn,
                    people,
                    limits: outlook.limits(true),
                    source: is_drawn.then(|| outlook.source_line()),
                });
            }
            Err(Error::FloodMap(FloodMapError::NoFloodMap)) => "This gauge has no flood map.",
            Err(Error::FloodMap(FloodMapError::UnknownFlood(_)) | Error::NotFound(NotFound::NoRun)) => {
                "There is no flood map while the forecast is unknown, or while a forecaster has raised it."
            }
            Err(Error::FloodMap(_)) => "This gauge's flood maps cannot be matched to its forecast.",
            Err(error) => return Err(error),
        };
    Ok(MapNotes {
        is_drawn: false,
        people: None,
        limits: vec![format!("{limit} This does not mean dry land.")],
        source: None,
    })
}

/// A simple outline around the possible flood, if it has a map. If that map may be too small, the usual circle is added.
pub(crate) async fn possible_area(
    project: &Project,
    selected: &SelectedRun,
    gauge_id: &str,
) -> Result<Option<MultiPolygon>> {
    let (status, mut snapshot) =
        (selected.gauge(project, gauge_id).await?, project.store().await?.snapshot().await?);
    let Some(outlook) = Outlook::if_any(&mut snapshot, selected, &status, None).await? else {
        return Ok(None);
    };
    let Some(step) = outlook.sizes[1].step() else { return Ok(None) };
    let steps = Steps::from_geotiff(snapshot.flood_steps(gauge_id).await?)?;
    let area = steps.grid.in_degrees([&steps.extent(step).rough_outline(CAP_BLOCKS)])?.remove(0);
    if !outlook.is_too_small(&status.forecast) {
        return Ok(Some(area));
    }
    let (gauge, radius_m) =
        (Point::new(status.gauge.lon, status.gauge.lat), 1000.0 * f64::from(project.settings.cap.radius_km));
    let circle =
        (0..36).map(|tenth| Haversine.destination(gauge, 10.0 * f64::from(tenth), radius_m)).collect();
    Ok(Some(area.union(&normalised(&Polygon::new(circle, Vec::new()).into()))))
}
