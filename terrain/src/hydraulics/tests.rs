use proptest::{prelude::*, test_runner::RngSeed};

use super::{shallow_water::inverse_cube_root, *};

fn ground(rows: usize, columns: usize, cell_m: [f32; 2], elevation_m: impl Fn(f32, f32) -> f32) -> Ground {
    let at =
        |cell: usize| elevation_m((cell % columns) as f32 * cell_m[0], (cell / columns) as f32 * cell_m[1]);
    Ground { columns, cell_m, elevation_m: (0..rows * columns).map(at).collect() }
}

fn hydraulics(bankfull_m3s: f32, width_m: f32) -> Hydraulics {
    Hydraulics {
        bankfull_m3s,
        channel_width_m: Some(width_m),
        channel_roughness: 0.03,
        floodplain_roughness: 0.06,
        bed_m: None,
        outflow_level_m: None,
    }
}

fn settle(flooding: &mut Flooding, flow_m3s: f32) -> Vec<f32> {
    assert_eq!(flooding.settle(flow_m3s, |_| Ok::<_, ()>(())), Ok(true));
    flooding.depths_m()
}

#[test]
fn the_cube_root_matches_the_standard_library() {
    for x in (-30..20).map(|power| 1.3_f32.powi(power)) {
        assert!((inverse_cube_root(x) * x.cbrt() - 1.0).abs() < 1e-4, "{x}");
    }
}

/// The solution of Hunter et al. (2005), which Bates et al. (2010) use.
#[test]
fn a_wave_over_a_flat_plane_follows_the_analytical_solution() {
    let (roughness, speed_m_s) = (0.03_f32, 1.0_f32);
    let exact_m = |x_m: f32, time_s: f32| {
        (7.0 / 3.0 * (roughness * speed_m_s).powi(2) * (speed_m_s * time_s - x_m).max(0.0)).powf(3.0 / 7.0)
    };
    for (rows, columns, cell_m) in [(1, 200, [25.0, 40.0]), (200, 1, [40.0, 25.0])] {
        let mut water =
            ShallowWater::new(&ground(rows, columns, cell_m, |_, _| 0.0), &[roughness; 200], &[0]);
        let mut time_s = 0.0;
        water.run(3600.0, |water, step_s| {
            time_s += step_s;
            *water.depth_m(water.index(0)) = exact_m(0.0, time_s);
            0.0
        });
        let errors_m = (0_u8..)
            .zip(water.depths_m())
            .map(|(cell, depth_m)| depth_m - exact_m(25.0 * f32::from(cell), 3600.0));
        let error_m = (errors_m.map(|error_m| error_m * error_m).sum::<f32>() / 200.0).sqrt();
        assert!(error_m < 0.06, "{error_m} m, of a wave of {} m", exact_m(0.0, 3600.0));
    }
}

#[test]
fn a_uniform_flow_has_mannings_depth_in_the_channel_and_on_the_plain() {
    let (slope, plain_m) = (0.001_f32, 0.8_f32);
    let ground = ground(5, 120, [50.0; 2], |x_m, _| 100.0 - slope * x_m);
    let river = River::along(&ground, (240..360).collect());
    let manning = |area_m2: f32, radius_m: f32, roughness: f32| {
        area_m2 * radius_m.powf(2.0 / 3.0) * slope.sqrt() / roughness
    };
    let channel_m3s = |depth_m: f32| manning(20.0 * depth_m, 20.0 * depth_m / (20.0 + 2.0 * depth_m), 0.03);
    let mut flooding = Flooding::new(&ground, &river, hydraulics(channel_m3s(1.5), 20.0));
    flooding
        .boundaries
        .exits
        .retain(|&Exit { index, .. }| (0..5).any(|row| flooding.water.index(120 * row + 119) == index));
    let low = settle(&mut flooding, channel_m3s(1.0));
    assert!(low[60] == 0.0 && (low[300] - 20.0 / 50.0).abs() < 0.01, "{}", low[300]);
    let high = settle(&mut flooding, channel_m3s(1.5 + plain_m) + manning(250.0 * plain_m, plain_m, 0.06));
    assert!((high[60] - plain_m).abs() < 0.015, "{}", high[60]);
}

#[test]
fn the_river_is_the_gentlest_valley_through_the_gauge() {
    // A steeper tributary joins from the north above the gauge, and a gentler one from the south below it.
    let ground = ground(61, 61, [50.0; 2], |x_m, y_m| {
        let side = |at_m: f32, from_m: f32, slope: f32| slope * from_m + 0.05 * (x_m - at_m).abs();
        let north_m = if y_m < 1500.0 { side(700.0, 1500.0 - y_m, 0.004) } else { f32::MAX };
        let south_m = if y_m > 1500.0 { side(2300.0, y_m - 1500.0, 0.0002) } else { f32::MAX };
        -0.001 * x_m + (0.05 * (y_m - 1500.0).abs()).min(north_m).min(south_m)
    });
    let mut with_gap = ground.clone();
    with_gap.elevation_m[30 * 61 + 40..][..3].fill(f32::NAN);
    let ground = with_gap.without_gaps();
    let ends = |line: &[usize]| {
        River::find(&ground, 31 * 61 + 30, line).map(|river| [river.inflow(), river.outflow()])
    };
    assert_eq!(ends(&[]).unwrap(), [30 * 61, 30 * 61 + 60]);
    let tributary: Vec<usize> = (0..30).map(|row| row * 61 + 14).chain(30 * 61 + 14..30 * 61 + 40).collect();
    assert_eq!(ends(&tributary).unwrap(), [14, 30 * 61 + 60]);
    assert!(ends(&tributary[..9]).is_err());
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 8, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn no_water_is_lost_or_made_on_rough_ground(
        bumps_m in prop::collection::vec(0.0..3.0_f32, 40 * 50),
        flow_m3s in 20.0..900.0_f32,
        width_m in 5.0..90.0_f32,
    ) {
        let mut ground = ground(40, 50, [30.0, 20.0], |x_m, y_m| 900.0 - 0.004 * x_m + 0.01 * (y_m - 400.0).abs());
        ground.elevation_m.iter_mut().zip(bumps_m).for_each(|(ground_m, bump_m)| *ground_m += bump_m);
        let river = River::along(&ground, (1000..1050).collect());
        let Flooding { mut water, mut boundaries, .. } = Flooding::new(&ground, &river, hydraulics(30.0, width_m));
        water.run(3000.0, |water, step_s| boundaries.apply(water, flow_m3s, step_s));
        let in_channel_m3: f32 = boundaries.channel.stored_m3().map(|(_, m3)| m3).sum();
        let held_m3 = f64::from(in_channel_m3 + 600.0 * water.depths_m().iter().sum::<f32>());
        prop_assert!(((held_m3 + boundaries.left_m3) / boundaries.entered_m3 - 1.0).abs() < 1e-4);
    }
}
