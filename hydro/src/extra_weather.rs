//! Extra weather variables, in forms that are comparable between weather products.

use gauges::Variable;

/// The daily range of temperature, the humidity and the sunshine.
pub const EXTRA_VARIABLES: usize = 3;
/// Sunshine is measured against its own running mean over about this many days.
const SUNSHINE_WINDOW_DAYS: f32 = 30.0;

/// `[variable][day]`, scaled, and NaN where missing. `daily` returns the source's values of a variable.
pub fn extra_weather(daily: impl Fn(Variable) -> Vec<f32>) -> [Vec<f32>; EXTRA_VARIABLES] {
    let paired = |first, second| daily(first).into_iter().zip(daily(second));
    // Some products repeat the mean as the maximum and the minimum.
    let range = paired(Variable::TemperatureMax, Variable::TemperatureMin)
        .map(|(max, min)| if max > min { (max - min - 11.0) / 5.0 } else { f32::NAN });
    let humidity =
        paired(Variable::VapourPressure, Variable::Temperature).map(|(vapour_pa, temperature_c)| {
            ((vapour_pa / saturation_pa(temperature_c)).clamp(0.0, 1.2) - 0.65) / 0.2
        });
    // Some products average over daylight hours and others over 24 hours, so only a ratio is comparable.
    let sunshine = daily(Variable::Shortwave).into_iter().scan((0.0, 0.0), |(mean_wm2, days), today_wm2| {
        if !today_wm2.is_nan() {
            *days = SUNSHINE_WINDOW_DAYS.min(*days + 1.0);
            *mean_wm2 += (today_wm2 - *mean_wm2) / *days;
        }
        Some(((today_wm2 / mean_wm2.max(1.0)).clamp(0.0, 2.0) - 1.0) / 0.3)
    });
    [range.collect(), humidity.collect(), sunshine.collect()]
}

/// Tetens' formula, over water.
fn saturation_pa(temperature_c: f32) -> f32 {
    610.8 * (17.27 * temperature_c / (temperature_c + 237.3)).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saturation_matches_the_table_of_fao_paper_56() {
        for (temperature_c, kpa) in [(1.0, 0.657), (20.0, 2.338), (35.0, 5.623)] {
            assert!((saturation_pa(temperature_c) / 1000.0 - kpa).abs() < 1e-3);
        }
    }

    #[test]
    fn inputs_do_not_depend_on_a_products_conventions() {
        let product = |daylight_share: f32| {
            extra_weather(|variable| match variable {
                Variable::Shortwave => [300.0, f32::NAN, 100.0].map(|wm2| wm2 * daylight_share).into(),
                Variable::VapourPressure => vec![f32::NAN; 3],
                _ => vec![7.0; 3],
            })
        };
        let ([range, humidity, daylight], [_, _, whole_day]) = (product(1.0), product(0.5));
        assert_eq!((range.len(), humidity.len()), (3, 3));
        assert!(range.iter().chain(&humidity).chain([&daylight[1]]).all(|value| value.is_nan()));
        assert!(daylight[2] < -1.0 && daylight[2] == whole_day[2]);
    }
}
