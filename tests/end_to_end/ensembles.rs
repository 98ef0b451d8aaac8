//! Weather members on the real Fulda: their scores and pictures, and members around a single forecast.

use std::fs;

use crate::harness::{Project, number, rows};

#[test]
fn a_member_is_the_same_in_an_ensemble_of_any_size() {
    let project = Project::demo();
    let [few, many] = [3, 10_000].map(|members| {
        rows(&project.run(&format!("export weather --date 1986-03-10 --gauge fulda --members {members}")).out)
    });
    assert_eq!((few.len(), many.len()), (45, 150_000));
    for (one, other) in few.iter().zip(&many) {
        assert!(
            ["precipitation_mm", "temperature_c"]
                .iter()
                .all(|name| (number(one, name) - number(other, name)).abs() < 0.011)
        );
    }
    assert!(many.iter().all(|day| number(day, "precipitation_mm") >= 0.0));
}

#[test]
fn a_30_day_rollout_stays_realistic_and_is_plotted() {
    let project = Project::demo();
    project
        .run("evaluate weather --from 1984-01-01 --to 1988-12-31 --every 3 --leads 1,30 --no-blend --scores scores.csv");
    let last_day: Vec<_> =
        project.table("scores.csv").into_iter().filter(|row| row["lead_days"] == "30").collect();
    assert_eq!(last_day.len(), 2, "one row each for precipitation and temperature");
    for score in &last_day {
        assert!(
            (0.7..1.3).contains(&number(score, "activity")) && number(score, "outside_range") < 0.01,
            "{score:?}"
        );
    }
    for (name, magic) in
        [("scores.png", &b"\x89PNG"[..]), ("ranks.png", b"\x89PNG"), ("forecast.gif", b"GIF89a")]
    {
        assert!(fs::read(project.path(&format!("plots/weather-{name}"))).unwrap().starts_with(magic));
    }
}

#[test]
fn the_emulator_of_three_gauges_is_no_worse_than_climatology_at_any_lead() {
    let project = Project::demo();
    let ratios = |flag: &str| -> Vec<f64> {
        project.run(&format!("evaluate weather --from 1984-01-01 --to 1988-12-31 --leads 1,3,5,7,15 --members 8 --scores scores.csv{flag}"));
        project
            .table("scores.csv")
            .iter()
            .map(|row| number(row, "crps") / number(row, "crps_fallback"))
            .collect()
    };
    let (blended, alone) = (ratios(""), ratios(" --no-blend"));
    assert!(blended.len() == 10 && blended.iter().all(|&ratio| ratio < 1.005), "{blended:?}");
    assert!(blended[5] < 0.8, "the temperature of day 1 has lost its skill: {blended:?}");
    assert!(blended.iter().sum::<f64>() < alone.iter().sum(), "{blended:?} {alone:?}");
}

#[test]
fn an_mse_emulator_can_drive_the_river_model_only_as_the_seed_of_an_ensemble() {
    let project = Project::fulda();
    project.run("train weather --to 1981-12-31 --objective mse --steps 150");
    assert!(
        project.refusal("forecast --date 1987-03-10 --weather emulator").contains("would take as certain")
    );
    assert!(project.refusal("import emulator --name climatology").contains("other than emulator"));
    project.run("import emulator --name guess --from 1982-01-01");
    // A model of format 1 does not know the errors of a single forecast, so it needs members around one.
    project.write("old.safetensors", include_bytes!("../fixtures/0.1/models/river.safetensors"));
    let with_old = "forecast --date 1987-03-10 --weather guess --model old.safetensors";
    assert!(project.refusal(&format!("{with_old} --members 1")).contains("as certain"));
    assert!(project.run(with_old).err.contains("so the default error model"));
    assert!(!project.run("forecast --date 1987-03-10 --weather guess").err.contains("error model"));
    assert!(project.refusal("train seeds --from 1982-01-01 --to 1982-04-30").contains("365 days"));

    project.run("train seeds --from 1982-01-01 --to 1986-12-31 --steps 500");
    let issued = project.run("forecast --date 1987-03-10 --weather guess");
    assert!(
        issued.err.contains("note: the seeds model") && issued.out.contains("supersedes"),
        "{}",
        issued.err
    );
    project.run("evaluate weather --weather guess --from 1987-01-01 --every 2 --leads 1,2,3,4,5,6,7,15 --scores scores.csv");
    let heat: Vec<_> =
        project.table("scores.csv").into_iter().filter(|row| row["variable"] == "temperature_c").collect();
    assert_eq!(heat.len(), 8);
    assert!(number(&heat[0], "crps") < 0.8 * number(&heat[0], "crps_climatology"), "{:?}", heat[0]);
    assert!(heat.iter().all(|lead| (0.7..1.3).contains(&number(lead, "spread_skill"))), "{heat:?}");
}

#[test]
fn a_seeds_model_of_two_forecasts_also_works_with_only_one() {
    let project = Project::fulda();
    project.run("train weather --to 1981-12-31 --steps 20");
    project.run("import emulator --name first --from 1982-01-01 --to 1987-12-31");
    project.run("import emulator --name second --from 1982-01-01 --to 1986-12-31 --seed 1");
    assert!(project.refusal("train seeds").contains("name one or two"));
    project.run("train seeds --weather first,second --to 1985-12-31 --steps 20");
    let members = |date: &str, names: &str| {
        let days =
            rows(&project.run(&format!("export weather --date {date} --weather {names} --members 2")).out);
        assert_eq!(days.len(), 2 * 15);
        days
    };
    assert!(members("1986-05-01", "second,first") != members("1986-05-01", "first"));
    assert!(members("1987-05-01", "second,first") == members("1987-05-01", "first"));
    assert!(
        project.refusal("forecast --date 1988-05-01 --weather first,second").contains("no whole forecast")
    );
}
