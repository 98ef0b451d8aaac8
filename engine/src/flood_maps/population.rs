//! Reads the population grid over a reach.

use std::{fmt, path::PathBuf};

use feeds::{CountryCode, TerrainFile};
use formats::flood_map::{MapGrid, MapRaster};
use serde::{Deserialize, Serialize};
use terrain::{Exposure, FloodPlain, NEVER, Tally};

use super::FloodMapError;
use crate::{About, Result, ensure, terrain_cache::Cache};

/// The west and the north edge of the first tile of GHS-POP.
const GHS_CORNER: [f64; 2] = [-180.007_916_7, 89.099_583_3];
/// The grid is read in strips of about this many cells.
const STRIP_CELLS: f64 = 4e6;
/// In no city do people live this densely on average, counted in cells of at least `MIN_DENSITY_CELL_M`.
const MAX_PEOPLE_PER_KM2: f64 = 250_000.0;
const MIN_DENSITY_CELL_M: f64 = 80.0;
/// The grid must cover this share of the largest flood.
const MIN_COVERED_SHARE: f64 = 0.98;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Population {
    File { path: PathBuf, bytes: u64 },
    WorldPop { country: CountryCode, year: i32 },
    GhsPop,
}

impl fmt::Display for Population {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::File { path, .. } => write!(f, "{}", path.file_name().unwrap_or_default().display()),
            Self::WorldPop { country, year } => write!(f, "WorldPop {year} (CC BY 4.0), for {country} only"),
            Self::GhsPop => f.write_str("GHS-POP 2025 (© European Union, CC BY 4.0)"),
        }
    }
}

impl Population {
    /// The files that cover a reach, each with a number that is the same for every reach.
    pub(super) async fn files(&self, grid: &MapGrid, cache: &Cache) -> Result<Vec<(u64, PathBuf)>> {
        match *self {
            Self::File { ref path, bytes } => {
                let is_same = path.metadata().is_ok_and(|file| file.len() == bytes);
                return is_same
                    .then(|| vec![(0, path.clone())])
                    .ok_or(FloodMapError::PopulationChanged)
                    .in_file(path);
            }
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

/// `None` if the files do not cover the reach.
pub(super) fn spread(
    files: &[(u64, PathBuf)],
    grid: &MapGrid,
    plain: &FloodPlain,
    districts: Vec<String>,
) -> Result<Option<Exposure>> {
    let wet = || (0..plain.steps.len()).filter(|&cell| plain.steps[cell] != NEVER);
    let sample: Vec<_> = wet().step_by(wet().count() / 1000 + 1).map(|cell| grid.centre_of(cell)).collect();
    let (mut covered, mut is_complete, mut tally) = (0, true, Tally::default());
    for (number, path) in files {
        let raster = MapRaster::open(path)?;
        // A reach on the other side of the globe may have no place in the file's projection.
        let Ok(places) = grid.to(&raster.grid)?.points(sample.iter().copied()) else { continue };
        covered += places.into_iter().filter_map(|place| raster.grid.cell_at(place)).count();
        is_complete &= spread_file(&raster, *number, grid, plain, &mut tally).in_file(path)?;
    }
    // A cell without data may be empty, or may lie beyond the border of the grid's country.
    let is_known = is_complete || !tally.is_empty();
    Ok((is_known && covered as f64 >= MIN_COVERED_SHARE * sample.len() as f64)
        .then(|| tally.finish(districts)))
}

/// Returns whether the file has data in all its cells around the reach.
fn spread_file(
    raster: &MapRaster,
    number: u64,
    grid: &MapGrid,
    plain: &FloodPlain,
    tally: &mut Tally,
) -> Result<bool> {
    let [left, top, right, bottom] = grid.bounds_on(&raster.grid)?;
    // The margin allows for the curved edges of another projection.
    let margin = 1.0 + 0.02 * (right - left).max(bottom - top);
    let [left, top, right, bottom] =
        raster.grid.clip([left - margin, top - margin, right + margin, bottom + margin].map(f64::round));
    if left == right || top == bottom {
        return Ok(true);
    }
    tally.begin_grid(
        number,
        raster.grid.cell_m((raster.grid.columns as f64 / 2.0, raster.grid.rows as f64 / 2.0))?[1],
    );
    let (to_map, strip_rows) = (raster.grid.to(grid)?, (STRIP_CELLS / (right - left)).ceil());
    let (mut is_complete, mut sum, mut sum_of_squares) = (true, 0.0, 0.0);
    for first_row in (top as usize..bottom as usize).step_by(strip_rows as usize) {
        let (strip, people) = raster
            .read([left, first_row as f64, right, bottom.min(first_row as f64 + strip_rows)], [1.0; 2])?;
        is_complete &= people.iter().all(|&people| people >= 0.0);
        for (row, people) in (first_row..).zip(people.chunks(strip.columns)) {
            let settled = || (left as usize..).zip(people).filter(|(_, people)| **people > 0.0);
            let corners = |(column, _)| {
                [(0, 0), (1, 0), (0, 1)].map(|(x, y): (usize, usize)| ((column + x) as f64, (row + y) as f64))
            };
            let corners = to_map.points(settled().flat_map(corners))?;
            for ((column, &people), &corners) in settled().zip(corners.as_chunks().0) {
                let people = f64::from(people);
                tally.add(plain, [column, row], people, corners);
                (sum, sum_of_squares) = (sum + people, sum_of_squares + people * people);
            }
        }
    }
    let area_m2: f64 =
        raster.grid.cell_m((left, top))?.map(|side_m| side_m.max(MIN_DENSITY_CELL_M)).iter().product();
    let per_km2 = 1e6 * sum_of_squares / sum.max(1.0) / area_m2;
    ensure!(per_km2 <= MAX_PEOPLE_PER_KM2, FloodMapError::ImpossiblePopulation(per_km2));
    Ok(is_complete)
}
