//! Observed and simulated weather are labelled wherever they are shown, and verify no gauge.

use serde_json::json;

use crate::{
    harness::{DEMO, Project, asset, number, rows},
    triggers::{held_subscription, key, news},
};

const LABEL: &str = "the weather that really came, which no real forecast has";

/// The words of the demo's last line that starts like this.
fn demo_row(start: &str) -> Vec<&'static str> {
    DEMO.0.lines().rfind(|line| line.starts_with(start)).unwrap().split_whitespace().collect()
}

#[test]
fn the_demo_replays_the_highest_flow_of_the_record_with_both_weathers() {
    let flow = |day: &&crate::harness::Row| day["Q"].parse().unwrap_or(0.0_f64);
    let days = rows(&asset("fulda.csv"));
    assert_eq!(days.iter().max_by(|a, b| flow(a).total_cmp(&flow(b))).unwrap()["date"], "08.02.1984");
    assert!(DEMO.0.contains("On 1984-02-08 the Fulda") && DEMO.0.contains("the highest flow"), "{}", DEMO.0);

    let (project, printed) = (Project::demo(), demo_row("1984-02-06"));
    let [emulator, observed] = [("emulator", 1), ("observed", 4)].map(|(weather, column)| {
        project.run(&format!("forecast --date 1984-02-06 --weather {weather}"));
        let day = &project.forecast_of("fulda", "1984-02-06")[6];
        let chance = number(day, "p_within_2y");
        assert_eq!(printed[column..column + 3], [&wording::percent(chance), "%", &day["severity"]]);
        chance
    });
    assert!(observed > emulator, "{printed:?}");
    assert_eq!(["emulator  ", "observed  "].map(|weather| demo_row(weather)[1]), ["4"; 2]);
}

#[test]
fn a_replay_with_observed_weather_says_so_everywhere_and_is_never_verified() {
    let project = Project::demo();
    let key = key(&project, "relief");
    let id = held_subscription(&project, &key, json!({"gauges": ["fulda"]}));
    for (weather, is_labelled, confidence) in
        [("emulator", false, "verified"), ("observed", true, "unverified")]
    {
        let notify = if is_labelled { " --notify" } else { "" };
        let printed = project.run(&format!("forecast --date 1984-02-09 --weather {weather}{notify}")).out;
        let server = project.serve();
        let alert = &server.list("/v1/alerts?gauge=fulda", "alerts")[0];
        let cap = server.text(&format!("/v1/alerts/{}/cap", alert["id"].as_str().unwrap()));
        for text in [printed, server.text("/"), server.text("/gauges/fulda"), cap] {
            assert_eq!(text.contains(LABEL), is_labelled, "{text}");
        }
        assert_eq!(server.get("/v1/gauges/fulda/forecast")["confidence"], confidence);
    }
    let told = news(&project.serve(), &key, &id);
    assert!(!told.is_empty() && told.iter().all(|news| news["perfect_foresight"] == true), "{told:?}");
}

#[test]
fn simulated_weather_is_labelled_and_verifies_nothing() {
    let project = Project::fulda();
    let evaluate = |weather: &str| {
        let options = "--from 1984-01-01 --leads 1,7 --scores scores.csv";
        (
            project.run(&format!("evaluate river {options} --weather {weather}")).out,
            project.table("scores.csv"),
        )
    };
    let ((printed, simulated), (_, observed)) = (evaluate("simulated"), evaluate("observed"));
    assert!(printed.starts_with("Floods warned of in time, with simulated weather forecasts"), "{printed}");
    assert!(number(&simulated[1], "crps_m3s") > number(&observed[1], "crps_m3s"));
    assert!(number(&simulated[0], "nse") > 0.7, "these scores would verify a real forecast");

    project.run("forecast --date 1988-08-20 --weather climatology");
    let server = project.serve();
    assert_eq!(server.get("/v1/gauges/fulda/forecast")["confidence"], "unverified");
    assert!(server.text("/gauges/fulda/skill").contains("simulated weather"));
}
