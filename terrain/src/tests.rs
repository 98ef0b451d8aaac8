//! Random and drawn rasters. `tests/end_to_end/basins.rs` has the real ones.

use gauges::{Cell, RasterGrid, Window};
use geo::{Contains, Point, Validation};
use proptest::{prelude::*, test_runner::RngSeed};

use crate::{
    Directions, Encoding, Error,
    encoding::{END, STEPS},
};

fn directions(grid: RasterGrid, encoding: Encoding, codes: &[u8]) -> Directions<'_> {
    Directions::new(grid, encoding, 5000, move |window: Window| {
        let value =
            |cell| encoding.values().get(usize::from(codes[grid.window().index(cell).unwrap()])).copied();
        Ok(window.cells().map(|cell| value(cell).unwrap_or(255)).collect())
    })
}

fn local(rows: i32, columns: i32) -> RasterGrid {
    RasterGrid { west: 10.0, north: 1.0, cell_width_deg: 0.1, cell_height_deg: 0.1, rows, columns }
}

/// Each cell drains to its lowest neighbour, across the antimeridian too. The lowest and highest cells have no data.
fn downhill(grid: RasterGrid, heights: &[u16]) -> Vec<u8> {
    let height =
        |cell: Cell| grid.window().index(wrapped(grid, cell)).map_or(u16::MAX, |index| heights[index]);
    let direction = |cell: Cell| {
        let lowest = (0..8).min_by_key(|&to| height(cell.moved(STEPS[usize::from(to)]))).unwrap();
        match height(cell) {
            64_000.. => 9,
            own if height(cell.moved(STEPS[usize::from(lowest)])) < own => lowest,
            _ => END,
        }
    };
    grid.window().cells().map(direction).collect()
}

fn wrapped(grid: RasterGrid, cell: Cell) -> Cell {
    Cell { column: cell.column.rem_euclid(grid.columns), ..cell }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn areas_and_outlines_agree_with_walking_downstream_from_every_cell(
        noise in prop::collection::vec(0..9000_u16, 12 * 250),
        (row, column) in (0..12_i32, prop::sample::select(vec![0_i32, 1, 100, 239, 240, 249])),
    ) {
        let grid = RasterGrid { west: -180.0, cell_width_deg: 1.44, ..local(12, 250) };
        let slope = |cell: Cell| 1500 * (cell.row - row).abs().max((cell.column - column + 125).rem_euclid(250).abs_diff(125) as i32);
        let heights: Vec<u16> =
            grid.window().cells().zip(noise).map(|(cell, noise)| (slope(cell) + i32::from(noise)).min(65_000) as u16).collect();
        let codes = downhill(grid, &heights);
        let index = |cell| grid.window().index(wrapped(grid, cell));
        let path = |cell| std::iter::successors(Some(cell), |&at: &Cell| {
            Some(wrapped(grid, at.moved(*STEPS.get(usize::from(codes[index(at)?]))?)))
        });
        let mut expected_km2 = vec![0.0; codes.len()];
        for cell in grid.window().cells().filter(|&cell| codes[index(cell).unwrap()] <= END) {
            path(cell).for_each(|at| expected_km2[index(at).unwrap()] += grid.cell_area_km2(cell.row));
        }
        let (mut directions, window) = (directions(grid, Encoding::Keypad, &codes), Window::around(Cell { row, column }, [2, 3]));
        for (cell, area_km2) in window.cells().zip(directions.upstream_areas_km2(window).unwrap()) {
            prop_assert!((area_km2 - index(cell).map_or(0.0, |index| expected_km2[index])).abs() < 1e-6);
        }
        let outlet = path(Cell { row, column }).last().unwrap();
        let basin = directions.basin(outlet).unwrap();
        prop_assert!(basin.outline.is_valid() && (basin.area_km2 - expected_km2[index(outlet).unwrap()]).abs() < 1e-6);
        for cell in grid.window().cells() {
            prop_assert_eq!(basin.outline.contains(&Point::from(grid.centre(cell))), path(cell).any(|at| at == outlet));
        }
    }
}

/// Two rivers of 40 and 25 cells flow east, on either side of a dry row, and meet in it at column 40.
fn two_rivers() -> Vec<u8> {
    let direction = |Cell { row, column }| match (row, column) {
        (2, 39) => 1,
        (4, 39) => 7,
        (2, ..39) | (4, 15..39) | (3, 40..) => 0,
        _ => END,
    };
    local(7, 60).window().cells().map(direction).collect()
}

#[test]
fn a_point_snaps_to_its_river_and_a_confluence_gives_choices() {
    let (grid, codes) = (local(7, 60), two_rivers());
    let (mut directions, cell_km2) = (directions(grid, Encoding::Esri, &codes), grid.cell_area_km2(3));
    let mut snap = |row, column, cells: Option<f64>| {
        let found =
            directions.snap(grid.centre(Cell { row, column }), cells.map(|cells| cells * cell_km2)).unwrap();
        let rivers =
            [found.best].into_iter().chain(found.others).map(|outlet| (outlet.area_km2 / cell_km2).round());
        (rivers.collect::<Vec<_>>(), found.has_stated_area)
    };
    assert_eq!(snap(1, 30, None), (vec![31.0], true));
    assert_eq!(snap(4, 39, None), (vec![25.0, 66.0], true));
    assert_eq!(snap(4, 39, Some(40.0)), (vec![40.0], true));
    assert!(!snap(4, 39, Some(400.0)).1);
    assert!(directions.basin(Cell { row: 2, column: 9 }).unwrap().reaches_edge);
    assert!(!directions.basin(Cell { row: 4, column: 30 }).unwrap().reaches_edge);
}

#[test]
fn a_river_that_is_too_large_does_not_hide_the_smaller_one_beside_it() {
    let (grid, codes) = (local(7, 60), two_rivers());
    let mut directions = directions(grid, Encoding::Esri, &codes);
    directions.max_cells = 30;
    let outcome = directions.snap(grid.centre(Cell { row: 4, column: 39 }), None);
    assert!(
        matches!(&outcome, Err(Error::BasinTooLarge { smaller, .. }) if smaller[0].distance_km < 0.01),
        "{outcome:?}"
    );
}

#[test]
fn circles_and_other_numberings_are_refused() {
    let mut circle = directions(local(1, 2), Encoding::Esri, &[0, 4]);
    assert!(matches!(circle.basin(Cell { row: 0, column: 0 }), Err(Error::CircularDirections)));
    assert_eq!(Encoding::of(&[1, 2, 64, 0, 247, 255]).unwrap(), Encoding::Esri);
    assert_eq!(Encoding::of(&[1, 2, 5, 9, 255]).unwrap(), Encoding::Keypad);
    for sample in [&[1, 2, 3, 4, 5, 6, 7, 8][..], &[9, 16], &[64, 100, 101]] {
        assert!(matches!(Encoding::of(sample), Err(Error::UnknownDirections)));
    }
}
