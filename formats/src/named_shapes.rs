//! Reads the districts and the sites in which a user wants the floods counted.

use std::{collections::HashSet, path::Path};

use gauges::Site;
use geo::{InteriorPoint, MultiPolygon};

use crate::{
    Document, Error, FormatOptions, Result,
    basins::{Layer, SHAPE, Shape, is_vector_file, read_layers},
    gauge_list::{LAT, LON, number, text},
    table::{Content, Table, is_named},
};

const MAX_DISTRICTS: usize = 50_000;
const MAX_SITES: usize = 200_000;
/// Among them are the headings of OCHA's boundaries, GADM and geoBoundaries, the finest level first.
const NAME: &[&str] = &[
    "name",
    "adm4name",
    "adm4en",
    "name4",
    "adm3name",
    "adm3en",
    "name3",
    "adm2name",
    "adm2en",
    "name2",
    "adm1name",
    "adm1en",
    "name1",
    "shapename",
    "district",
    "nom",
    "nombre",
    "nome",
];
const KIND: &[&str] = &["kind", "type", "category", "amenity"];

/// A table and the shape of each of its lines, counted from 1. A file that is only a table has no shapes.
fn tables(path: &Path, format: &FormatOptions) -> Result<Vec<(Table, Vec<Option<Shape>>)>> {
    let table = |document| {
        Table::read(document, format, "name, lat and lon", |heading| {
            [NAME, LAT, LON].iter().any(|names| is_named(heading, names)) || heading == SHAPE
        })
    };
    if !is_vector_file(path) {
        return Ok(vec![(table(Document::open(path)?)?, Vec::new())]);
    }
    let of_layer = |Layer { attributes, shapes }| {
        Ok((table(Document { path: path.to_owned(), content: Content::Sheets(vec![attributes]) })?, shapes))
    };
    read_layers(path)?.into_iter().map(of_layer).collect()
}

fn name_column(table: &Table) -> Result<usize> {
    let absent =
        || table.error(table.header_line, "there is no column name; name yours like --column 'HEADING=name'");
    table.first_named("name", NAME)?.ok_or_else(absent)
}

/// Each polygon with its name. A name that is repeated gets a number.
pub fn read_districts(path: &Path, format: &FormatOptions) -> Result<Vec<(String, MultiPolygon)>> {
    let [(table, mut shapes)] = <[_; 1]>::try_from(tables(path, format)?).map_err(|_| {
        Error::in_file(
            path,
            "it must have one layer; save the level of districts that you want as a file of its own",
        )
    })?;
    if shapes.len() > MAX_DISTRICTS {
        return Err(Error::in_file(path, format!("it has more than the limit of {MAX_DISTRICTS} districts")));
    }
    let (column, mut names, mut districts) = (name_column(&table)?, HashSet::new(), Vec::new());
    for row in table.rows.iter() {
        let Some(Shape::Outline(outline)) = shapes.get_mut(row.line.wrapping_sub(1)).and_then(Option::take)
        else {
            return Err(table.error(row.line, "the district has no polygon"));
        };
        let given = Some(text(&table, row, column)?).filter(|name| !name.is_empty());
        let given = given.ok_or_else(|| table.error(row.line, "the district has no name"))?;
        let name = if names.insert(given.clone()) { given } else { format!("{given} ({})", row.line) };
        districts.push((name, outline));
    }
    Ok(districts)
}

/// A polygon stands for a point inside it.
pub fn read_sites(path: &Path, format: &FormatOptions) -> Result<Vec<Site>> {
    let mut sites = Vec::new();
    for (table, mut shapes) in tables(path, format)? {
        let (name, kind) = (name_column(&table)?, table.first_named("kind", KIND)?);
        let (lat, lon) = (table.first_named("lat", LAT)?, table.first_named("lon", LON)?);
        for row in table.rows.iter() {
            let degrees = |column: Option<usize>, most: f64| {
                column.map_or(Ok(None), |column| number(&table, row, column, 1.0, &(-most..=most)))
            };
            let position = match shapes.get_mut(row.line.wrapping_sub(1)).and_then(Option::take) {
                Some(Shape::Point(point)) => Some(point.x_y()),
                Some(Shape::Line(line)) => line.interior_point().map(geo::Point::x_y),
                Some(Shape::Outline(outline)) => outline.interior_point().map(geo::Point::x_y),
                None => degrees(lon, 180.0)?.zip(degrees(lat, 90.0)?),
            };
            let (lon, lat) = position.ok_or_else(|| table.error(row.line, "the site has no lat and lon"))?;
            let kind = kind.map(|column| text(&table, row, column)).transpose()?.unwrap_or_default();
            sites.push(Site { name: text(&table, row, name)?, kind, lat, lon });
            if sites.len() > MAX_SITES {
                return Err(Error::in_file(path, format!("it has more than the limit of {MAX_SITES} sites")));
            }
        }
    }
    Ok(sites)
}
