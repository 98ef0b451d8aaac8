//! Short seeded trainings on the real Fulda, scored on years that they have not seen.

use std::{collections::BTreeMap, fs};

use crate::{
    evaluate::nse,
    harness::{Project, number, rows},
};

fn weights(project: &Project, name: &str) -> BTreeMap<String, Vec<f32>> {
    let bytes = fs::read(project.path(name)).unwrap();
    let floats = |data: &[u8]| data.as_chunks().0.iter().map(|&value| f32::from_le_bytes(value)).collect();
    let file = safetensors::SafeTensors::deserialize(&bytes).unwrap();
    file.iter().map(|(name, tensor)| (name.to_owned(), floats(tensor.data()))).collect()
}

#[test]
fn every_weight_of_both_networks_gets_a_gradient() {
    let project = Project::demo();
    for network in ["river", "weather"] {
        let [early, late] = [1, 10].map(|steps| {
            project.run(&format!("train {network} --to 1983-12-31 --steps {steps} --out model"));
            weights(&project, "model")
        });
        let trained: Vec<_> = early.iter().filter(|(name, _)| !name.starts_with("domain/")).collect();
        assert!(early.len() > 10 && !trained.is_empty());
        for (name, values) in trained {
            let moved = values.iter().zip(&late[name]).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
            // Weight decay alone moves a weight by less than 0.001 in these steps.
            assert!(moved > 0.002, "{network}: {name} moved by {moved}");
        }
    }
}

#[test]
fn the_river_model_beats_the_seasonal_mean_and_gains_from_readings() {
    let project = Project::fulda();
    project.run("train river --to 1985-12-31 --steps 250");
    let [without, with] = [" --no-assimilation", ""].map(|flag| {
        project.run(&format!(
            "evaluate river --from 1986-01-01 --weather observed --leads 0,1 --scores scores.csv{flag}"
        ));
        let scores = project.table("scores.csv");
        assert_eq!(scores.len(), 2);
        scores.iter().map(|row| number(row, "nse")).fold(1.0, f64::min)
    });

    let days = rows(&project.run("export series --gauge fulda").out);
    let (past, scored): (Vec<_>, Vec<_>) = days.iter().partition(|row| row["date"].as_str() < "1986");
    let monthly_mean = |month: &str| {
        let flows =
            past.iter().filter(|row| &row["date"][5..7] == month).map(|row| number(row, "discharge_m3s"));
        flows.clone().sum::<f64>() / flows.count() as f64
    };
    let seasonal: Vec<_> =
        scored.iter().map(|row| (monthly_mean(&row["date"][5..7]), number(row, "discharge_m3s"))).collect();
    assert!(without > nse(&seasonal) + 0.3 && with > without, "{} < {without} < {with}", nse(&seasonal));
}

#[test]
fn the_emulator_of_one_basin_beats_climatology_on_day_one() {
    let project = Project::fulda();
    project.run("train weather --to 1985-12-31 --steps 600");
    project.run("evaluate weather --from 1986-01-01 --members 16 --scores scores.csv");
    let first_day: Vec<_> =
        project.table("scores.csv").into_iter().filter(|row| row["lead_days"] == "1").collect();
    assert_eq!(first_day.len(), 4);
    for row in &first_day {
        assert!(number(row, "rmse") < number(row, "rmse_climatology"), "{row:?}");
        assert!((0.7..1.3).contains(&number(row, "spread_skill")), "{row:?}");
    }
}

#[test]
fn days_outside_the_training_period_do_not_affect_a_model() {
    let (untouched, changed) = (Project::fulda(), Project::fulda());
    changed.import("series --gauge fulda", "date,discharge_m3s\n1979-06-01,900\n1983-06-01,900\n");
    changed.import("series --gauge fulda", "date,discharge_m3s,precipitation_mm\n1986-01-01,900,90\n");
    for network in ["river", "weather"] {
        let [first, second] = [&untouched, &changed].map(|project| {
            project.run(&format!("train {network} --from 1980-01-01 --to 1985-12-31 --skip 1983-01-01..1983-12-31 --steps 5 --out model"));
            fs::read(project.path("model")).unwrap()
        });
        assert!(first == second, "{network}");
    }
}

#[test]
fn a_model_that_is_replaced_is_kept() {
    let project = Project::fulda();
    project.run("train river --steps 1");
    let first = fs::read(project.path("models/river.safetensors")).unwrap();
    project.run("train river --steps 2");
    assert!(
        first
            == fs::read(project.path(&format!("models/river.{}.safetensors", learn::file_hash(&first))))
                .unwrap()
    );
}
