//! Reads the population grid over a reach.

use std::{fmt, path::PathBuf};

use feeds::{CountryCode, TerrainFile};
use formats::flood_map::{MapGrid, MapRaster};
use serde::{Deserialize, Serialize};
use terrain::{Exposure, FloodPlain, NEVER};

use super::FloodMapError;
use crate::{About, Result, ensure, terrain_cache::Cache};

/// The west and the north edge of the first tile of GHS-POP.
const GHS_CORNER: [f64; 2] = [-180.007_916_7, 89.099_583_3];
/// The grid is read in strips of about this many cells.
const STRIP_CELLS: f64 = 4e6;
/// No city is this dense over a whole reach.
const MAX_PEOPLE_PER_KM2: f64 = 100_000.0;
/// The grid must cover this share of the largest flood.
const MIN_COVERED_SHARE: f64 = 0.98;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Population {
    /// A raster of the people in each cell.
    File(PathBuf),
    WorldPop {
        country: CountryCode,
        year: i32,
    },
    GhsPop,
}

impl fmt::Display for Population {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File(path) => write!(f, "{}", path.file_name().unwrap_or_default().display()),
            Self::WorldPop { country, year } => write!(f, "WorldPop {year} (CC BY 4.0), for {country} only"),
            Self::GhsPop => f.write_str("GHS-POP 2025 (© European Union, CC BY 4.0)"),
        }
    }
}

impl Population {
    /// The files that cover a reach, each with a number that is the same for every reach.
    pub(super) async fn files(&self, grid: &MapGrid, cache: &Cache) -> Result<Vec<(u64, PathBuf)>> {
        match *self {
            Self::File(ref path) => return Ok(vec![(0, path.clone())]),
            Self::WorldPop { country, year } => {
                return Ok(vec![(0, cache.fetch_raster(TerrainFile::WorldPop { country, year }).await?)]);
            }
            Self::GhsPop => {}
        }
        let ([west, south, east, north], mut files) = (grid.bounds_on(&MapGrid::degrees())?, Vec::new());
        let tile = |degrees: f64| (degrees / 10.0).floor() as i32 + 1;
        for row in tile(GHS_CORNER[1] - north)..=tile(GHS_CORNER[1] - south) {
            for column in tile(west - GHS_CORNER[0])..=tile(east - GHS_CORNER[0]) {
                let path = cache.fetch_tile(TerrainFile::GhsPop { row, column }).await?;
                files.extend(path.map(|path| ((100 * row + column) as u64, path)));
            }
        }
        Ok(files)
    }
}

/// Adds the people of the files to the exposure. Returns whether the files cover the reach.
pub(super) fn spread(
    files: &[(u64, PathBuf)],
    grid: &MapGrid,
    plain: &FloodPlain,
    exposure: &mut Exposure,
) -> Result<bool> {
    let wet: Vec<usize> = (0..plain.steps.len()).filter(|&cell| plain.steps[cell] != NEVER).collect();
    let sample: Vec<_> = wet.iter().step_by(wet.len() / 1000 + 1).map(|&cell| grid.centre_of(cell)).collect();
    let (mut covered, mut has_data) = (0, false);
    for (number, path) in files {
        let raster = MapRaster::open(path)?;
        // A reach on the other side of the globe may have no place in the file's projection.
        let Ok(places) = grid.to(&raster.grid)?.points(sample.iter().copied()) else { continue };
        covered += places.into_iter().filter_map(|place| raster.grid.cell_at(place)).count();
        has_data |= spread_file(&raster, *number, grid, plain, exposure).in_file(path)?;
    }
    Ok(has_data && covered as f64 >= MIN_COVERED_SHARE * sample.len() as f64)
}

/// Returns whether the file has any data in the reach. A cell without data has no people.
fn spread_file(
    raster: &MapRaster,
    number: u64,
    grid: &MapGrid,
    plain: &FloodPlain,
    exposure: &mut Exposure,
) -> Result<bool> {
    let [left, top, right, bottom] = grid.bounds_on(&raster.grid)?;
    // The margin allows for the curved edges of another projection.
    let margin = 1.0 + 0.02 * (right - left).max(bottom - top);
    let [left, top, right, bottom] =
        raster.grid.clip([left - margin, top - margin, right + margin, bottom + margin].map(f64::round));
    if left == right || top == bottom {
        return Ok(false);
    }
    let (to_map, strip_rows) = (raster.grid.to(grid)?, (STRIP_CELLS / (right - left)).ceil());
    let (mut has_data, mut total) = (false, 0.0);
    for first_row in (top as usize..bottom as usize).step_by(strip_rows as usize) {
        let (strip, people) = raster
            .read([left, first_row as f64, right, bottom.min(first_row as f64 + strip_rows)], [1.0; 2])?;
        has_data |= people.iter().any(|&people| people >= 0.0);
        for (row, people) in (first_row..).zip(people.chunks(strip.columns)) {
            let settled = || (left as usize..).zip(people).filter(|(_, people)| **people > 0.0);
            let corners = |(column, _)| {
                [(0, 0), (1, 0), (0, 1)].map(|(x, y): (usize, usize)| ((column + x) as f64, (row + y) as f64))
            };
            let corners = to_map.points(settled().flat_map(corners))?;
            for ((column, &people), &corners) in settled().zip(corners.as_chunks().0) {
                exposure.add(
                    plain,
                    number << 40 | (row * raster.grid.columns + column) as u64,
                    people,
                    corners,
                );
                total += f64::from(people);
            }
        }
    }
    let [width_m, height_m] = raster.grid.cell_m((left, top))?;
    let per_km2 = 1e6 * total / (width_m * (right - left) * height_m * (bottom - top));
    ensure!(per_km2 <= MAX_PEOPLE_PER_KM2, FloodMapError::ImpossiblePopulation(per_km2));
    Ok(has_data)
}
