//! Rain beyond what the network has seen. A network cannot learn what no record shows, and its response levels off.
//! So most of an extreme day's rain bypasses the network, and runs off as the water balance requires.

use gauges::DayWeather;

use crate::throughput::RAIN_DAYS;

/// The two parameters of the SCS runoff equation. The network never reads more rain than their sum.
const INITIAL_LOSS_MM: f32 = 80.0;
const RETENTION_MM: f32 = 120.0;

pub fn is_excessive(precipitation_mm: f32) -> bool {
    precipitation_mm > INITIAL_LOSS_MM
}

fn excess_mm(precipitation_mm: f32) -> f32 {
    let above_mm = (precipitation_mm - INITIAL_LOSS_MM).max(0.0);
    above_mm * above_mm / (above_mm + RETENTION_MM)
}

/// The part of a day's precipitation that the network reads.
pub fn retained_mm(precipitation_mm: f32) -> f32 {
    precipitation_mm - excess_mm(precipitation_mm)
}

/// The part that runs off directly. Snow does not.
pub fn direct_runoff_mm(day: DayWeather) -> f32 {
    excess_mm(day.precipitation_mm) * (day.temperature_c.max(0.0) / 4.0).min(1.0)
}

/// The shares of that runoff which reach the gauge on the same day and on the next three. Large basins are slower.
pub fn unit_hydrograph(area_km2: f64) -> [f32; RAIN_DAYS] {
    let late = (0.2 * (area_km2 as f32 / 100.0).powf(0.25)).min(0.7);
    let early = 1.0 - late;
    [early.powi(3), 3.0 * early * early * late, 3.0 * early * late * late, late.powi(3)]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_water_is_lost_and_nearly_all_further_rain_of_an_extreme_storm_runs_off() {
        let runoff_mm = |precipitation_mm, temperature_c| {
            direct_runoff_mm(DayWeather { precipitation_mm, temperature_c })
        };
        for mm in [0.0, 80.0, 150.0, 900.0] {
            assert!((runoff_mm(mm, 10.0) + retained_mm(mm) - mm).abs() < 1e-3 && retained_mm(mm) < 200.0);
        }
        assert!(runoff_mm(501.0, 10.0) - runoff_mm(500.0, 10.0) > 0.9);
        assert_eq!([runoff_mm(80.0, 10.0), runoff_mm(500.0, -1.0), runoff_mm(f32::NAN, f32::NAN)], [0.0; 3]);
        assert!(
            [1.0, 3e3, 1e6].iter().all(|&km2| (unit_hydrograph(km2).iter().sum::<f32>() - 1.0).abs() < 1e-5)
        );
    }
}
