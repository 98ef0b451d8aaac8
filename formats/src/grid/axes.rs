//! Finds a file's time, latitude and longitude axes, and sorts the cells northwards and eastwards.

use std::ops::Range;

use gauges::{
    Grid,
    steps::{DAY_SECONDS, Span, Stamp},
};

use crate::{Result, arrays::Arrays, dates, table::points::has_points};

const MONTHLY: &str = "it holds monthly values, which cannot be used; download hourly or daily ones";

#[derive(Debug, thiserror::Error)]
#[error("its {0} need two or more values, about evenly spaced, in degrees")]
pub struct UnevenAxisError(&'static str);

/// A grid, and the order in which a file stores its rows and columns.
pub struct GridLayout {
    pub grid: Grid,
    /// The index in the file of each row and each column of the grid.
    rows: Vec<usize>,
    columns: Vec<usize>,
}

impl GridLayout {
    pub fn new(lats: &[f64], lons: &[f64]) -> std::result::Result<Self, UnevenAxisError> {
        let lats = lats.iter().map(|&lat| if lat.abs() <= 90.0 { lat } else { f64::NAN });
        let (lats, rows) = sort_evenly_spaced(lats).ok_or(UnevenAxisError("latitudes"))?;
        let (lons, columns) = sort_eastwards(lons).ok_or(UnevenAxisError("longitudes"))?;
        Ok(Self { grid: Grid { lats, lons }, rows, columns })
    }

    pub fn has_order_of(&self, other: &Self) -> bool {
        self.rows == other.rows && self.columns == other.columns
    }

    /// The row and column at which the file stores a cell.
    pub fn in_file(&self, cell: usize) -> [usize; 2] {
        [self.rows[cell / self.columns.len()], self.columns[cell % self.columns.len()]]
    }

    /// The smallest ranges of the file's rows and columns that contain these cells.
    pub fn window(&self, cells: &[usize]) -> [Range<usize>; 2] {
        [0, 1].map(|axis| {
            let places = || cells.iter().map(|&cell| self.in_file(cell)[axis]);
            places().min().unwrap_or(0)..places().max().unwrap_or(0) + 1
        })
    }

    pub fn window_cells(&self, cells: &[usize]) -> usize {
        self.window(cells).iter().map(ExactSizeIterator::len).product()
    }
}

pub struct Axes {
    /// The dimension names of time, latitude and longitude. The time's is empty if a one-step file has none.
    pub names: [String; 3],
    pub layout: std::rc::Rc<GridLayout>,
    /// The span of each time step. Without bounds, a span starts and ends at the step's time.
    pub spans: Vec<Span>,
    /// Whether the time unit is days, which implies daily values. An unprocessed reanalysis has a finer unit.
    pub is_in_days: bool,
}

impl Axes {
    pub fn is_bounded(&self) -> bool {
        self.spans.iter().all(|[from, to]| from < to)
    }

    pub fn find(arrays: &Arrays) -> Result<Self> {
        let mut coordinates = Vec::new();
        for name in arrays.names()? {
            if matches!(arrays.dimensions(&name)?.as_slice(), [(dimension, _)] if *dimension == name) {
                coordinates.push((arrays.unit(&name)?.to_lowercase(), name));
            }
        }
        let find = |what: &str, is_match: fn(&str, &str) -> bool| {
            let found = coordinates.iter().find(|(unit, name)| is_match(unit, &name.to_lowercase()));
            found.map(|(_, name)| name.clone()).ok_or_else(|| {
                arrays.error(format!(
                    "it has no {what} axis; it must be by time, latitude and longitude, not projected"
                ))
            })
        };
        if has_points(arrays)? {
            return Err(arrays.error("it holds the series of one point or more, and no grid; read it with `floodcast import series FILE --gauge ID`"));
        }
        let (time, spans) = match find("time", |unit, _| unit.contains(" since ")) {
            Ok(time) => (time.clone(), arrays.spans(&time, &time)?),
            // The Climate Data Store numbers its months like 20200101.
            Err(_) if coordinates.iter().any(|(_, name)| ["date", "month"].contains(&name.as_str())) => {
                return Err(arrays.error(MONTHLY));
            }
            Err(error) => match span_from_attributes(arrays)?.ok_or(error)? {
                [from, to] if to - from > 2 * DAY_SECONDS => return Err(arrays.error(MONTHLY)),
                span => (String::new(), vec![span]),
            },
        };
        let lat =
            find("latitude", |unit, name| unit.ends_with("_north") || ["lat", "latitude"].contains(&name))?;
        let lon =
            find("longitude", |unit, name| unit.ends_with("_east") || ["lon", "longitude"].contains(&name))?;

        let values = |name: &str| arrays.numbers(name, &[name], None);
        let layout =
            GridLayout::new(&values(&lat)?, &values(&lon)?).map_err(|cause| arrays.error(cause))?.into();
        let is_in_days = arrays.unit(&time).is_ok_and(|unit| unit.to_lowercase().starts_with('d'));
        let step = spans.array_windows().map(|[a, b]| b[1] - a[1]).min().unwrap_or(DAY_SECONDS);
        if step <= 0 {
            return Err(arrays.error("its times repeat or run backwards"));
        }
        if step >= 28 * DAY_SECONDS {
            return Err(arrays.error(MONTHLY));
        }
        if DAY_SECONDS % step != 0 {
            return Err(
                arrays.error(format!("its time steps of {} hours do not make up days", step as f64 / 3600.0))
            );
        }
        Ok(Self { names: [time, lat, lon], layout, spans, is_in_days })
    }
}

/// Sorts the values, and returns their original indices too. `None` unless they are about evenly spaced.
fn sort_evenly_spaced(values: impl Iterator<Item = f64>) -> Option<(Vec<f64>, Vec<usize>)> {
    let mut sorted: Vec<(f64, usize)> = values.zip(0..).collect();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let gaps = || sorted.windows(2).map(|pair| pair[1].0 - pair[0].0);
    let least = gaps().reduce(f64::min)?;
    gaps().all(|gap| gap > 0.0 && gap < 3.0 * least).then(|| sorted.into_iter().unzip())
}

/// Sorts longitudes eastwards from the grid's western edge, which is the one after the widest gap. A global
/// grid starts at 180° W, and a repeated last column is dropped.
fn sort_eastwards(lons: &[f64]) -> Option<(Vec<f64>, Vec<usize>)> {
    let is_closed = ((lons.last()? - lons[0]).abs() - 360.0).abs() < 1e-4;
    let lons: Vec<f64> = lons[..lons.len() - usize::from(is_closed)]
        .iter()
        .map(|lon| (lon + 180.0).rem_euclid(360.0) - 180.0)
        .collect();
    let mut sorted = lons.clone();
    sorted.sort_by(f64::total_cmp);
    let around = sorted[0] + 360.0 - sorted[sorted.len() - 1];
    let west =
        sorted.windows(2).find(|pair| pair[1] - pair[0] > 1.5 * around).map_or(sorted[0], |pair| pair[1]);
    sort_evenly_spaced(lons.into_iter().map(|lon| if lon < west { lon + 360.0 } else { lon }))
}

/// Reads the time span from the file's global attributes, as named in NASA's daily files or by ACDD.
fn span_from_attributes(arrays: &Arrays) -> Result<Option<Span>> {
    let instant = |[date, time, whole]: [&str; 3]| {
        let time = arrays.file_attribute(time)?.unwrap_or_default();
        let text = arrays
            .file_attribute(date)?
            .map(|date| format!("{date} {time}"))
            .or(arrays.file_attribute(whole)?);
        Ok(text.and_then(|text| dates::parse(text.trim(), None, None).ok()).map(Stamp::instant))
    };
    let from: Option<i64> = instant(["BeginDate", "BeginTime", "time_coverage_start"])?;
    let to = instant(["EndDate", "EndTime", "time_coverage_end"])?;
    Ok(from.map(|from| [from, to.unwrap_or(from).max(from)]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn longitudes_run_east_from_the_western_edge_however_they_are_counted() {
        let ordered = |lons: &[f64]| sort_eastwards(lons).unwrap();
        assert_eq!(ordered(&[0.0, 5.0, 350.0, 355.0]), (vec![-10.0, -5.0, 0.0, 5.0], vec![2, 3, 0, 1]));
        assert_eq!(ordered(&[-175.0, 175.0, 180.0]), (vec![175.0, 180.0, 185.0], vec![1, 2, 0]));
        assert_eq!(
            ordered(&[0.0, 90.0, 180.0, 270.0, 360.0]),
            (vec![-180.0, -90.0, 0.0, 90.0], vec![2, 3, 0, 1])
        );
        for broken in [&[][..], &[1.0], &[1.0, 1.0], &[1.0, 2.0, f64::NAN], &[1.0, 2.0, 20.0]] {
            assert_eq!(sort_eastwards(broken), None);
        }
    }
}
