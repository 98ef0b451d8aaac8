use gauges::{QUANTILE_LEVELS, add_days, new_year};
use rand::Rng;

use super::*;

const DAYS: usize = 2400;

/// Floods that come at random and recede.
fn river(name: &str) -> Vec<f32> {
    let mut rng = learn::seeded(name, &[]);
    let next = |flow: &mut f32, _| {
        *flow = 0.8 * *flow + 2.0 + 100.0 * rng.random::<f32>().powi(12);
        Some(*flow)
    };
    (0..DAYS).scan(10.0, next).collect()
}

/// Persistence with a wide band, from lead 1.
fn forecast(reading_m3s: f32) -> Vec<ForecastDay> {
    let quantiles_m3s = QUANTILE_LEVELS.map(|level| reading_m3s * (level / (1.0 - level)).powf(0.25) as f32);
    let flow = FlowDistribution { mean_m3s: reading_m3s, quantiles_m3s };
    (1..=3).map(|lead_days| ForecastDay { lead_days, flow, highest: Some(flow.scaled(1.1)) }).collect()
}

fn on(flows: &[f32], day: usize, has_forecast: bool) -> Hydrograph {
    let medians = if has_forecast { vec![flows[day - 1]; 4] } else { Vec::new() };
    Hydrograph::new(
        &Series::new(new_year(2000), flows.to_vec()),
        add_days(new_year(2000), day as i64),
        medians,
    )
}

/// Fitted on the first 2,000 days. The gauge upstream has readings only.
fn fitted(down: &[f32], up: &[f32]) -> Routing {
    let day = |day: usize| {
        (
            add_days(new_year(2000), day as i64),
            on(down, day, true),
            forecast(down[day - 1]),
            on(up, day, false),
        )
    };
    let all: Vec<_> = (30..2000).map(day).collect();
    let forecasts: Vec<_> = all.iter().map(|(date, own, days, _)| (*date, own, &days[..])).collect();
    let candidate =
        Candidate { gauge_id: "up", hydrographs: all.iter().map(|each| (each.0, &each.3)).collect() };
    Routing::fit(&forecasts, &Series::new(new_year(2000), down.to_vec()), &[candidate])
}

#[test]
fn a_wave_is_forecast_from_upstream_at_the_learned_travel_time_and_a_gap_changes_nothing() {
    let mut up = river("up");
    let down: Vec<f32> = (0..DAYS).map(|day| 1.5 * up[day.saturating_sub(4)]).collect();
    let routing = fitted(&down, &up);
    assert!((routing.links[0].gauge.travel_days - 4.0).abs() <= 0.1, "{:?}", routing.links);
    let (mut plain_crps, mut crps) = (0.0, 0.0);
    for day in 2100..DAYS - 3 {
        let mut days = forecast(down[day - 1]);
        plain_crps += days[2].flow.crps_m3s(down[day + 2]);
        assert!(routing.apply(&on(&down, day, true), &[&on(&up, day, false)], &mut days));
        crps += days[2].flow.crps_m3s(down[day + 2]);
        for (index, each) in days.iter().enumerate() {
            let highest = each.highest.unwrap();
            assert!(each.flow.quantiles_m3s.is_sorted() && highest.quantiles_m3s.is_sorted());
            assert!(days[..=index].iter().all(|earlier| highest.at_least(&earlier.flow) == highest));
        }
    }
    assert!(crps < 0.4 * plain_crps, "{crps} against {plain_crps}");

    up[2199] = f32::NAN;
    let mut days = forecast(down[2199]);
    assert!(!routing.apply(&on(&down, 2200, true), &[&on(&up, 2200, false)], &mut days));
    assert_eq!(days, forecast(down[2199]));
}

#[test]
fn a_gauge_with_too_short_a_record_is_not_used() {
    let (down, mut up) = (river("down"), river("up"));
    up[..1500].fill(f32::NAN);
    assert_eq!(fitted(&down, &up), Routing::default());
}

#[test]
fn least_squares_finds_known_coefficients() {
    let inputs: Vec<[f32; 3]> = river("a").into_iter().zip(river("b")).map(|(a, b)| [a, 0.0, b]).collect();
    let found =
        least_squares::solve(inputs.iter().map(|row| (&row[..], 2.0 * row[0] - 0.5 * row[2], 1.0)), 3);
    assert!(
        found.iter().zip([2.0, 0.0, -0.5]).all(|(found, known)| (found - known).abs() < 0.01),
        "{found:?}"
    );
}
