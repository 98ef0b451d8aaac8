//! The points at which a basin's weather is fetched.

use feeds::{RainProduct, open_meteo};
use gauges::{DayStart, FETCHED_FORECAST_PREFIXES, Gauge};

use super::{FedGauge, Fetcher, Part};
use crate::Result;

/// One point of weather represents about this much of a basin, which is a cell of ERA5 or a little less.
const KM2_PER_POINT: f64 = 500.0;
const MAX_POINTS: usize = 16;

/// The longitude and latitude of the points whose weather is averaged for a basin.
pub(crate) fn weather_points(gauge: &Gauge, basin: Option<&geo::MultiPolygon>) -> Vec<[f64; 2]> {
    let count = ((gauge.area_km2 / KM2_PER_POINT).ceil() as usize).min(MAX_POINTS);
    let spread =
        basin.map(|basin| gauges::outline::spread_points(basin, count)).filter(|points| !points.is_empty());
    // The points are rounded as in a request, so that they compare equal on any machine.
    spread
        .unwrap_or_else(|| vec![[gauge.lon, gauge.lat]])
        .iter()
        .map(|point| point.map(|degrees| (degrees * 1e4).round() / 1e4))
        .collect()
}

impl Fetcher<'_> {
    /// If a gauge's place or basin has been corrected, the weather that was fetched before is of another place.
    pub(super) async fn erase_weather_if_moved(&self, FedGauge { gauge, feed }: &mut FedGauge) -> Result<()> {
        let points = weather_points(gauge, self.store.basin(&gauge.id).await?.as_ref());
        if points == feed.points {
            return Ok(());
        }
        self.progress.note(format_args!(
            "note: the position or the basin of {} has changed, so its weather is fetched again",
            gauge.id
        ));
        let mut import = self.store.begin_import().await?;
        for source in [open_meteo::HISTORY, open_meteo::RECENT]
            .into_iter()
            .chain(RainProduct::ALL.map(RainProduct::source))
        {
            import.erase(&gauge.id, source, |_| true).await?;
        }
        for prefix in FETCHED_FORECAST_PREFIXES {
            import.erase_forecasts(&gauge.id, prefix).await?;
        }
        import.finish("a changed basin", self.project.clock.now()).await?;
        feed.attempts.retain(|part, _| part == Part::Readings.name());
        feed.fetched.clear();
        feed.reforecast.iter_mut().for_each(|(_, inputs)| inputs.clear());
        let followed_the_sun = |[lon, _]: &[f64; 2]| feed.day_start == Some(DayStart::solar(*lon));
        if feed.station.is_none() && feed.points.iter().any(followed_the_sun) {
            feed.day_start = Some(DayStart::solar(gauge.lon));
        }
        feed.points = points;
        Ok(())
    }
}
