//! Finds the `GloFAS` cell that lies on a gauge's river. The cell under the gauge often has only a small tributary.

use feeds::open_meteo::{self, GLOFAS, GLOFAS_FIRST_DAY, glofas_cells};
use gauges::{
    Date, Feed, Gauge, MAX_HORIZON_DAYS, Moments, OtherFlows, Period, Record, Series, add_days, days_between,
    m3s_per_mm,
};

use super::{FetchError, Fetcher, request::Arrived};
use crate::{Result, ensure};

/// Cells are compared by their mean flow over this many days.
const COMPARED_DAYS: usize = 730;
/// The search goes no further from the gauge than this many cells, of about 5 km each.
const MAX_DISTANCE_CELLS: i32 = 2;
/// The search ends once a cell's mean flow is within this factor of the gauge's.
const GOOD_RATIO: f32 = 1.5;
/// A cell whose mean flow is further off than this lies on another river.
const MAX_RATIO: f32 = 3.0;

/// The usual cost of the search and of the chosen cell's history.
pub(super) fn history_calls(today: Date) -> f64 {
    let days = Period { from: GLOFAS_FIRST_DAY, to: today }.len_days();
    open_meteo::glofas_calls(9, COMPARED_DAYS) + open_meteo::glofas_calls(1, days)
}

/// The flows that a cell should have: the last years of the gauge's record, or else a steady flow from its climate.
fn expected_flows(record: &Record, today: Date) -> Option<Series> {
    let covered = Period { from: GLOFAS_FIRST_DAY, to: add_days(today, -1) };
    let last_days = |series: &Series| {
        let days = Period::before(add_days(series.period()?.overlap(covered)?.to, 1), COMPARED_DAYS);
        Some(series.within(&[days.overlap(covered)?])).filter(|flows| flows.count() >= COMPARED_DAYS / 2)
    };
    last_days(&record.discharge_m3s()).or_else(|| {
        let (rain, temperature) = record.weather(open_meteo::HISTORY)?;
        let rain = last_days(rain)?;
        let runoff_mm =
            turc_runoff_mm(365.0 * Moments::of(rain.values()).mean, Moments::of(temperature.values()).mean);
        Some(rain.map(|_| runoff_mm / 365.0 * m3s_per_mm(record.gauge.area_km2) as f32))
    })
}

/// A year's runoff from its precipitation and mean temperature (Turc 1954). The formula gives deserts none, so 2 % of
/// the rain is the least.
fn turc_runoff_mm(rain_mm: f32, temperature_c: f32) -> f32 {
    let demand_mm = (300.0 + 25.0 * temperature_c + 0.05 * temperature_c.powi(3)).max(100.0);
    (rain_mm - rain_mm / (0.9 + (rain_mm / demand_mm).powi(2)).sqrt()).max(0.02 * rain_mm)
}

/// By how many times the mean flows differ, on the days that both have. It is at least 1.
fn ratio(cell_m3s: &Series, expected_m3s: &Series) -> f32 {
    let pairs = expected_m3s.days().filter_map(|(day, expected)| Some((cell_m3s.get(day)?, expected)));
    let (cell, expected) = pairs.fold((0.0, 0.0), |sums, pair| (sums.0 + pair.0, sums.1 + pair.1));
    if cell > 0.0 && expected > 0.0 { f32::max(cell / expected, expected / cell) } else { f32::INFINITY }
}

impl Fetcher<'_> {
    /// Chooses the cell, and fetches its history and today's forecast. It does nothing while the gauge has too
    /// little data to choose by.
    pub(super) async fn request_glofas_history(&self, feed: &mut Feed, arrived: &mut Arrived) -> Result<()> {
        let (gauge, today) = (&arrived.record.gauge, self.project.clock.today());
        let Some(expected_m3s) = expected_flows(&self.store.record(gauge, Period::ALL).await?, today) else {
            return Ok(());
        };
        let (cell, days) = (
            self.best_cell(gauge, &expected_m3s, feed.glofas_cell).await?,
            Period { from: GLOFAS_FIRST_DAY, to: add_days(today, -1) },
        );
        if let Some(cell) = cell {
            let simulated_m3s = self.client.glofas_history(&[cell], days).await?.remove(0);
            let forecasts = self.client.glofas_forecast(cell, today, 0).await?.forecasts;
            arrived.record.other_models.insert(GLOFAS.into(), OtherFlows { simulated_m3s, forecasts });
        }
        arrived.replaces_glofas = feed.glofas_cell.is_some() && feed.glofas_cell != cell;
        feed.glofas_cell = cell;
        feed.mark_fetched(GLOFAS, days);
        Ok(())
    }

    /// A reply does not say when its run was made, and a service that has stalled goes on with its last run.
    pub(super) async fn check_glofas_is_new(&self, gauge: &Gauge, new: &OtherFlows) -> Result<()> {
        let today = self.project.clock.today();
        let earlier = Period::before(add_days(today, -1), MAX_HORIZON_DAYS - 2);
        let stored = self.store.other_flows(&gauge.id, earlier).await?.remove(GLOFAS).unwrap_or_default();
        let Some(((&issued, old), new)) = stored.forecasts.last_key_value().zip(new.forecasts.get(&today))
        else {
            return Ok(());
        };
        let todays = |members: &[Vec<f32>], age_days| -> Vec<f32> {
            members.iter().filter_map(|flows| flows.get(age_days).copied()).collect()
        };
        let [old, new] = [todays(old, days_between(issued, today) as usize), todays(new, 0)];
        // All runs agree on a dry river.
        ensure!(old != new || new.iter().all(|&flow| flow == new[0]), FetchError::OldGlofasRun(issued));
        Ok(())
    }

    /// A cell that was `chosen` before stays if it still fits, because triggers are pinned to its flows.
    async fn best_cell(
        &self,
        gauge: &Gauge,
        expected_m3s: &Series,
        chosen: Option<[f64; 2]>,
    ) -> Result<Option<[f64; 2]>> {
        let (position, mut tried, mut has_flows) = ([gauge.lon, gauge.lat], Vec::new(), false);
        let Some(days) = expected_m3s.period() else { return Ok(None) };
        for distances in [0..=1, MAX_DISTANCE_CELLS..=MAX_DISTANCE_CELLS] {
            let cells: Vec<[f64; 2]> =
                distances.flat_map(|distance| glofas_cells(position, distance)).collect();
            let flows = self.client.glofas_history(&cells, days).await?;
            has_flows |= flows.iter().any(|flows| flows.count() > 0);
            tried.extend(flows.iter().map(|flows| ratio(flows, expected_m3s)).zip(cells));
            if tried.iter().any(|&(ratio, _)| ratio <= GOOD_RATIO) {
                break;
            }
        }
        ensure!(has_flows, FetchError::EmptyWeatherReply);
        tried.retain(|&(ratio, _)| ratio <= MAX_RATIO);
        let kept = tried.iter().copied().find(|&(ratio, cell)| Some(cell) == chosen && ratio <= GOOD_RATIO);
        let best = kept.or(tried.into_iter().min_by(|a, b| a.0.total_cmp(&b.0)));
        if chosen.is_some() && best.map(|(_, cell)| cell) != chosen {
            self.progress.warn(format_args!(
                "{} has left its GloFAS cell, so subscribe again to any trigger that uses GloFAS there",
                gauge.id
            ));
        }
        self.progress.note(match best {
            Some((ratio, [lon, lat])) => format!(
                "{}: the GloFAS cell at {lat}° N {lon}° E fits best. The two mean flows differ by a factor of {ratio:.2}",
                gauge.id
            ),
            None => format!("{}: no GloFAS cell nearby has a mean flow like this river's, so GloFAS is left out", gauge.id),
        });
        Ok(best.map(|(_, cell)| cell))
    }
}
