//! Opens flow directions: a user's file, or HydroSHEDS. All of this blocks its thread.

use std::{
    collections::{HashMap, hash_map::Entry},
    path::Path,
};

use feeds::TerrainFile;
use formats::Raster;
use gauges::{Cell, RasterGrid, Window};
use learn::Progress;
use terrain::{Directions, Encoding};
use tokio::runtime::Handle;

use super::BasinError;
use crate::{Error, Result, ensure, terrain_cache::Cache};

/// This many cells take about half a gigabyte.
const MAX_CELLS: usize = 40_000_000;
/// A larger basin, of more than 8,000 to 17,000 km², is drawn on the coarse cells.
const MAX_FINE_CELLS: usize = 2_000_000;
const TILE_CELLS: i32 = 12_000;
const FINE_GRID: RasterGrid = RasterGrid {
    west: -180.0,
    north: 60.0,
    cell_width_deg: 1.0 / 1200.0,
    cell_height_deg: 1.0 / 1200.0,
    rows: 12 * TILE_CELLS,
    columns: 36 * TILE_CELLS,
};
/// The encoding of a file is read from the cells that are up to this far from the point.
const SAMPLE_CELLS: i32 = 200;

pub(super) fn of_file<'a>(path: &Path, position: [f64; 2], progress: &'a Progress) -> Result<Directions<'a>> {
    let raster = Raster::open(path)?;
    let grid = raster.grid;
    let Cell { row, column } = grid.cell_at(position).ok_or(terrain::Error::NoLand)?;
    let north_west = Cell { row: (row - SAMPLE_CELLS).max(0), column: (column - SAMPLE_CELLS).max(0) };
    let rows = (row + SAMPLE_CELLS).min(grid.rows) - north_west.row;
    let columns = (column + SAMPLE_CELLS).min(grid.columns) - north_west.column;
    let is_sea = raster.codes(Window::around(Cell { row, column }, [0, 0]))? == [255];
    // A few small islands need not show the encoding.
    let encoding = Encoding::of(&raster.codes(Window { north_west, rows, columns })?)
        .map_err(|error| if is_sea { terrain::Error::NoLand } else { error })?;
    let read = move |window| -> Result<_> {
        progress.check()?;
        Ok(raster.codes(window)?)
    };
    Ok(Directions::new(grid, encoding, MAX_CELLS, move |window| Ok(read(window)?)))
}

fn raster_path(cache: &Cache, file: TerrainFile) -> Result<std::path::PathBuf> {
    Handle::current().block_on(cache.fetch_raster(file))
}

pub(super) fn coarse(cache: &Cache, position: [f64; 2]) -> Result<Directions<'_>> {
    of_file(&raster_path(cache, TerrainFile::CoarseDirections)?, position, &cache.progress)
}

/// The fine tiles of one region. The regions meet at divides, so a basin needs only one.
struct Tiles<'a> {
    cache: &'a Cache,
    region: &'static str,
    open: HashMap<[i32; 2], Raster>,
}

/// The west and the south edge of the tile that has this cell.
fn corner(cell: Cell) -> [i32; 2] {
    [cell.column / TILE_CELLS * 10 - 180, 50 - cell.row / TILE_CELLS * 10]
}

impl Tiles<'_> {
    /// The window must lie in one tile. A missing tile is an error, and never counts as sea.
    fn codes(&mut self, window @ Window { north_west: cell, .. }: Window) -> Result<Vec<u8>> {
        self.cache.progress.check()?;
        let [west, south] = corner(cell);
        let raster = match self.open.entry([west, south]) {
            Entry::Occupied(open) => open.into_mut(),
            Entry::Vacant(new) => {
                let path =
                    raster_path(self.cache, TerrainFile::FineTile { region: self.region, west, south })?;
                new.insert(Raster::open(&path)?)
            }
        };
        let north_west = Cell { row: cell.row % TILE_CELLS, column: cell.column % TILE_CELLS };
        let is_in_place = raster.grid.cell_at(FINE_GRID.centre(cell)) == Some(north_west);
        ensure!(is_in_place, BasinError::MisplacedTile);
        Ok(raster.codes(Window { north_west, ..window })?)
    }
}

/// `None` if no fine tile has land at the point.
pub(super) fn fine(cache: &Cache, position: [f64; 2]) -> Result<Option<Directions<'_>>> {
    let Some(cell) = FINE_GRID.cell_at(position) else { return Ok(None) };
    let [west, south] = corner(cell);
    let mut regions: Vec<_> = TerrainFile::regions(west, south).collect();
    regions.sort_by_key(|&region| !cache.folder_of(TerrainFile::FineTile { region, west, south }).exists());
    for region in regions {
        let mut tiles = Tiles { cache, region, open: HashMap::new() };
        match tiles.codes(Window::around(cell, [0, 0])) {
            Ok(own) if own == [255] => {}
            Err(Error::Feed(feeds::Error::NotFound { .. })) => {}
            Err(error) => return Err(error),
            Ok(_) => {
                let read = move |window| Ok(tiles.codes(window)?);
                return Ok(Some(Directions::new(FINE_GRID, Encoding::Esri, MAX_FINE_CELLS, read)));
            }
        }
    }
    Ok(None)
}
