//! Finding a file's time, latitude and longitude, and putting them in our order.

use std::{collections::BTreeMap, ops::Range};

use gauges::{Date, Grid};

use super::time::{DAY_SECONDS, TimeUnit, day_of};
use crate::{Result, arrays::Arrays};

pub struct Axes {
    /// The dimensions of time, latitude and longitude.
    pub names: [String; 3],
    pub grid: Grid,
    /// For each of the grid's rows and columns, the file's.
    pub rows: Vec<usize>,
    pub columns: Vec<usize>,
    /// The time steps of each UTC day that has all of them.
    pub days: BTreeMap<Date, Range<usize>>,
    pub partial_days: usize,
    pub steps_per_day: usize,
    /// Whether a day's steps are known to cover it, once and whole.
    pub amounts_add_up: bool,
}

impl Axes {
    pub fn find(arrays: &Arrays) -> Result<Self> {
        let mut coordinates = Vec::new();
        for name in arrays.names()? {
            if matches!(arrays.dimensions(&name)?.as_slice(), [(dimension, _)] if *dimension == name) {
                coordinates.push((arrays.unit(&name)?.to_lowercase(), name));
            }
        }
        let find = |what: &str, is_it: fn(&str, &str) -> bool| {
            let found = coordinates.iter().find(|(unit, name)| is_it(unit, &name.to_lowercase()));
            found.map(|(_, name)| name.clone()).ok_or_else(|| {
                arrays.refusal(format!(
                    "it has no {what} axis; it must be by time, latitude and longitude, not projected"
                ))
            })
        };
        let time = find("time", |unit, _| unit.contains(" since "))?;
        let lat =
            find("latitude", |unit, name| unit.ends_with("_north") || ["lat", "latitude"].contains(&name))?;
        let lon =
            find("longitude", |unit, name| unit.ends_with("_east") || ["lon", "longitude"].contains(&name))?;

        let values = |name: &str| arrays.numbers(name, &[name], None);
        let uneven = |name| {
            arrays.refusal(format!("{name} needs two or more values, about evenly spaced, in degrees"))
        };
        let lats = values(&lat)?.into_iter().map(|lat| if lat.abs() <= 90.0 { lat } else { f64::NAN });
        let (lats, rows) = rising(lats).ok_or_else(|| uneven(&lat))?;
        let (lons, columns) = eastwards(&values(&lon)?).ok_or_else(|| uneven(&lon))?;

        let (seconds, span) = middles(arrays, &time)?;
        let (days, steps_per_day) = steps_by_day(&seconds, span).map_err(|cause| arrays.refusal(cause))?;
        let (days, partial): (BTreeMap<_, _>, BTreeMap<_, _>) =
            days.into_iter().partition(|(_, steps)| steps.len() == steps_per_day);
        // The bounds of a day often end at its last hour.
        let amounts_add_up =
            span.map_or(steps_per_day == 1, |span| 4 * span * steps_per_day as i64 >= 3 * DAY_SECONDS);
        let (names, grid) = ([time, lat, lon], Grid { lats, lons });
        Ok(Self {
            names,
            grid,
            rows,
            columns,
            days,
            partial_days: partial.len(),
            steps_per_day,
            amounts_add_up,
        })
    }
}

/// The values in order, and where each stood. A gap far wider than the others is no part of a grid.
fn rising(values: impl Iterator<Item = f64>) -> Option<(Vec<f64>, Vec<usize>)> {
    let mut sorted: Vec<(f64, usize)> = values.zip(0..).collect();
    sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
    let gaps = || sorted.windows(2).map(|pair| pair[1].0 - pair[0].0);
    let least = gaps().reduce(f64::min)?;
    gaps().all(|gap| gap > 0.0 && gap < 3.0 * least).then(|| sorted.into_iter().unzip())
}

/// From the western edge, which follows the widest gap. A globe starts at 180° W, and loses a repeated column.
fn eastwards(lons: &[f64]) -> Option<(Vec<f64>, Vec<usize>)> {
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
    rising(lons.into_iter().map(|lon| if lon < west { lon + 360.0 } else { lon }))
}

/// Each step's time in seconds since 1970. If it has bounds that is their middle, and the shortest's length comes too.
fn middles(arrays: &Arrays, time: &str) -> Result<(Vec<i64>, Option<i64>)> {
    let text = |attribute| Ok(arrays.text_attribute(time, attribute)?.unwrap_or_default());
    let unit =
        TimeUnit::parse(&arrays.unit(time)?, &text("calendar")?).map_err(|cause| arrays.refusal(cause))?;
    let seconds = |name: &str, dimensions: &[&str]| -> Result<Vec<i64>> {
        arrays
            .numbers(name, dimensions, None)?
            .into_iter()
            .map(|value| unit.seconds(value).map_err(|cause| arrays.refusal(cause)))
            .collect()
    };
    let bounds = text("bounds")?;
    let ends = match arrays.dimensions(&bounds).as_deref() {
        Ok([(first, _), (second, 2)]) if first == time => seconds(&bounds, &[first, second])?,
        _ => return Ok((seconds(time, &[time])?, None)),
    };
    let spans = || ends.chunks(2).map(|ends| ends[1] - ends[0]);
    if spans().any(|span| span > DAY_SECONDS) {
        return Err(arrays.refusal("its time steps each stand for more than a day"));
    }
    Ok((
        ends.chunks(2).map(|ends| ends[0].midpoint(ends[1])).collect(),
        spans().min().filter(|&span| span > 0),
    ))
}

/// With the number of steps in a whole day. `span` is how long each lasts, if that is known.
fn steps_by_day(
    seconds: &[i64],
    span: Option<i64>,
) -> std::result::Result<(BTreeMap<Date, Range<usize>>, usize), String> {
    let step = seconds.windows(2).map(|pair| pair[1] - pair[0]).min().or(span).unwrap_or(DAY_SECONDS);
    if step <= 0 {
        return Err("its times repeat or run backwards".into());
    }
    if DAY_SECONDS % step != 0 {
        return Err(format!("its time steps of {} hours do not make up days", step as f64 / 3600.0));
    }
    let mut days = BTreeMap::new();
    for (index, &time) in seconds.iter().enumerate() {
        days.entry(day_of(time)).or_insert(index..index).end += 1;
    }
    Ok((days, (DAY_SECONDS / step) as usize))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn longitudes_run_east_from_the_western_edge_however_they_are_counted() {
        let ordered = |lons: &[f64]| eastwards(lons).unwrap();
        assert_eq!(ordered(&[0.0, 5.0, 350.0, 355.0]), (vec![-10.0, -5.0, 0.0, 5.0], vec![2, 3, 0, 1]));
        assert_eq!(ordered(&[-175.0, 175.0, 180.0]), (vec![175.0, 180.0, 185.0], vec![1, 2, 0]));
        assert_eq!(
            ordered(&[0.0, 90.0, 180.0, 270.0, 360.0]),
            (vec![-180.0, -90.0, 0.0, 90.0], vec![2, 3, 0, 1])
        );
        for broken in [&[][..], &[1.0], &[1.0, 1.0], &[1.0, 2.0, f64::NAN], &[1.0, 2.0, 20.0]] {
            assert_eq!(eastwards(broken), None);
        }
    }
}
