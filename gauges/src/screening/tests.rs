use proptest::{prelude::*, test_runner::RngSeed};
use rand::{Rng, SeedableRng};

use super::*;
use crate::{DayWeather, Gauge, MarkedDays, Series, new_year};

const DAYS: usize = 1500;

fn day(number: usize) -> Date {
    add_days(new_year(2000), number as i64)
}

/// Rain and flow of a linear reservoir of 864 km², where 1 mm a day is 10 m³/s.
fn river(seed: u64) -> [Vec<f32>; 2] {
    let (mut rng, mut stored_mm) = (rand_chacha::ChaCha8Rng::seed_from_u64(seed), 5.0);
    let rain: Vec<f32> =
        (0..DAYS).map(|_| if rng.random_bool(0.4) { -7.0 * rng.random::<f32>().ln() } else { 0.0 }).collect();
    let flow = rain.iter().map(|mm| {
        stored_mm = 0.8 * stored_mm + 0.35 * mm;
        2.0 * stored_mm + 1.0
    });
    [rain.clone(), flow.collect()]
}

fn record([rain, flow]: [Vec<f32>; 2]) -> Record {
    let mut record = Record::new(Gauge { area_km2: 864.0, ..Gauge::default() });
    for (variable, values) in [
        (Variable::Precipitation, rain),
        (Variable::Discharge, flow),
        (Variable::Temperature, vec![9.0; DAYS]),
    ] {
        record.insert("own", variable, Series::new(day(0), values));
    }
    record
}

/// The faults that a run issued on day `issue_day` finds.
fn found(record: &Record, issue_day: usize) -> Vec<(usize, Fault)> {
    let suspects = record.screening(&Norms::fit(record), day(issue_day)).suspects;
    suspects.iter().map(|own| (crate::days_between(day(0), own.date) as usize, own.fault)).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

    #[test]
    fn each_fault_is_found_on_its_own_days_and_a_sound_river_has_none(seed in 0..1000_u64, at in 400..1400_usize) {
        let with = |change: &dyn Fn(&mut [f32], &mut [f32])| {
            let [mut rain, mut flow] = river(seed);
            change(&mut rain[at..], &mut flow[at..]);
            found(&record([rain, flow]), DAYS)
        };
        // From its very lowest flows a river may run dry.
        prop_assume!(river(seed)[1][at - 1] > 4.0);
        prop_assert_eq!(with(&|_, _| {}), []);
        prop_assert_eq!(with(&|_, flow| flow[0] *= 100.0), [(at, Fault::Spike)]);
        prop_assert_eq!(with(&|rain, _| rain[0] = 639.0), [(at, Fault::Rain)]);
        prop_assert_eq!(with(&|_, flow| flow[..12].fill(0.0)), (at..at + 12).map(|day| (day, Fault::Drop)).collect::<Vec<_>>());
        let stuck = with(&|_, flow| {
            let first = flow[0];
            flow[..10].fill(first);
        });
        prop_assert_eq!(stuck, (at + 1..at + 10).map(|day| (day, Fault::Stuck)).collect::<Vec<_>>());
    }

    /// Reforecasts rely on this property.
    #[test]
    fn a_decided_issue_date_has_the_same_suspects_as_the_whole_record(
        seed in 0..1000_u64,
        faults in prop::collection::vec((1400..1480_usize, 1..9_usize, prop::sample::select(&[0.0_f32, 0.3, 12.0, 400.0, 2000.0, f32::NAN][..])), 1..4),
    ) {
        let [rain, mut flow] = river(seed);
        for (at, days, value) in faults {
            flow[at..at + days].fill(value);
        }
        let record = record([rain, flow]);
        let norms = Norms::fit(&record);
        let hindsight = record.screening(&norms, Date::MAX);
        let is_decided = |date: &Date| !hindsight.undecided.iter().any(|days| days.contains(*date));
        let decided: Vec<Date> = (1400..DAYS).map(day).filter(is_decided).collect();
        prop_assert!(!decided.is_empty());
        for issue_day in decided {
            let before: Vec<_> = hindsight.suspects.iter().filter(|own| own.date < issue_day).cloned().collect();
            prop_assert_eq!(record.screening(&norms, issue_day).suspects, before, "{}", issue_day);
        }
    }
}

#[test]
fn a_flood_without_rain_is_confirmed_by_the_next_reading_by_a_forecast_or_by_the_operator() {
    let [mut rain, mut flow] = river(1);
    rain[990..1010].fill(0.0);
    flow[1000..1004].copy_from_slice(&[300.0, 200.0, 90.0, 40.0]);
    let mut record = record([rain, flow]);
    assert_eq!([1001, 1002].map(|issue_day| found(&record, issue_day).len()), [1, 0]);

    let mut foreseen = record.clone();
    let storm = vec![DayWeather { precipitation_mm: 70.0, temperature_c: 9.0 }; 7];
    foreseen.archives.insert("nwp".into(), [(day(1000), storm)].into());
    let period = Period { from: day(1000), to: day(1000) };
    record.gauge.station.accepted.push(MarkedDays {
        period,
        variables: vec![Variable::Discharge],
        source: None,
        reason: None,
    });
    assert!(found(&foreseen, 1001).is_empty() && found(&record, 1001).is_empty());
}

#[test]
fn another_source_confirms_great_rain_or_contradicts_lesser_rain() {
    let with = |own_mm: f32, other_mm: Option<f32>| {
        let [mut rain, flow] = river(1);
        rain[1000] = own_mm;
        let mut record = record([rain, flow]);
        record.insert("other", Variable::Precipitation, Series::new(day(1000), Vec::from_iter(other_mm)));
        !found(&record, 1001).is_empty()
    };
    assert_eq!(
        [with(400.0, None), with(400.0, Some(95.0)), with(120.0, None), with(120.0, Some(1.2))],
        [true, false, false, true]
    );
}

#[test]
fn only_rain_that_never_decreases_is_taken_for_running_totals() {
    let is_refused = |members: &[[f32; 7]]| {
        let weeks = members.iter().map(|week| {
            week.map(|precipitation_mm| DayWeather { precipitation_mm, temperature_c: 0.0 }).to_vec()
        });
        let archives = [("nwp".to_owned(), day(0).iter_days().zip(weeks).collect())].into();
        running_totals(&Record { archives, ..Record::default() }).is_some()
    };
    let rising = [0.0, 1.0, 2.5, 4.0, 8.0, 9.0, 20.0];
    assert!(is_refused(&[rising; 5]) && is_refused(&[[0.0, 12.0, 31.5, 31.5, 31.5, 33.0, 33.0]]));
    assert!(
        !is_refused(&[rising])
            && !is_refused(&[[30.0; 7]; 5])
            && !is_refused(&[[0.0, 0.0, 0.0, 0.0, 0.0, 9.0, 40.0]; 31])
    );
    assert!(!is_refused(&[rising, rising, rising, rising, rising, [3.0, 0.0, 1.0, 2.0, 3.0, 4.0, 9.0]]));
}
