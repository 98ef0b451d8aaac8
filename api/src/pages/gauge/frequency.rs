//! The flood-frequency curves of the record and of the model, with the annual maxima behind them.

use chrono::Datelike;
use gauges::{Calibration, Thresholds, frequency::Fit};

use crate::pages::{
    plot::{Axis, Plot, Tick},
    words::Scale,
};

const AXIS_RANGE_YEARS: [f64; 2] = [1.01, 100.0];

/// The Gumbel reduced variate. On this axis, a Gumbel distribution is a straight line.
fn x(return_period_years: f64) -> f64 {
    -(-(1.0 - 1.0 / return_period_years).ln()).ln()
}

pub fn plot(calibration: &Calibration, scale: Scale) -> Option<Plot> {
    let sets: Vec<&Thresholds> = calibration.record.iter().chain(&calibration.model).collect();
    sets.first()?;
    let maxima = sets.iter().flat_map(|set| calibration.maxima(set.basis)).map(|year| year.discharge_m3s);
    let uppers = sets.iter().flat_map(|set| &set.levels).map(|level| level.upper_m3s);
    let y = Axis::around(scale.unit(), maxima.chain(uppers).chain([0.0]).map(|flow| scale.value(flow)));
    let ticks = [1.1, 2.0, 5.0, 10.0, 20.0, 50.0, 100.0].map(|years| Tick::new(x(years), years));
    let summary = "Annual maxima and fitted flows against their return period.";
    let mut plot = Plot::new(summary, Axis::new("Return period, years", AXIS_RANGE_YEARS.map(x), ticks), y);
    for set in sets {
        let (class, mut years) = (set.basis.into_str(), calibration.maxima(set.basis).to_vec());
        let range = set.levels.iter().map(|level| {
            [x(level.return_period_years), scale.value(level.lower_m3s), scale.value(level.upper_m3s)]
        });
        plot.band(class, &range.collect::<Vec<_>>());
        years.sort_by(|a, b| b.discharge_m3s.total_cmp(&a.discharge_m3s));
        if let Ok(fit) =
            Fit::new(set.distribution, &years.iter().map(|year| year.discharge_m3s).collect::<Vec<_>>())
        {
            let steps = (0..=40).map(|step| 1.0 + 0.01 * 9900_f64.powf(f64::from(step) / 40.0));
            plot.line(class, steps.map(|years| [x(years), scale.value(fit.return_level(years))]));
        }
        for (year, rank) in years.iter().zip(1..) {
            // Weibull's plotting position.
            let period_years =
                ((years.len() + 1) as f64 / f64::from(rank)).clamp(AXIS_RANGE_YEARS[0], AXIS_RANGE_YEARS[1]);
            let text =
                format!("Water year to {}: {}", year.period.to.year(), scale.amount(year.discharge_m3s));
            plot.dot(class, [x(period_years), scale.value(year.discharge_m3s)], text);
        }
    }
    Some(plot)
}
