//! Weather forecasts that come as plain tables.

use std::{fmt::Write, fs};

use serde_json::json;

use crate::{
    harness::{Project, Row, number, rows},
    triggers::{held_subscription, key, news},
};

const HEADER: &str = "gauge_id,issue_date,lead_days,precipitation_mm,temperature_c";

/// A wet spell in the second week.
fn rain_mm(lead: usize) -> f64 {
    if (10..=12).contains(&lead) { 70.5 } else { (lead % 3) as f64 }
}

fn table(header: &str, row: impl Fn(usize) -> String) -> String {
    (1..=15).fold(format!("{header}\n"), |text, lead| text + &row(lead) + "\n")
}

fn clean() -> String {
    table(HEADER, |lead| format!("fulda,1988-11-20,{lead},{},6.5", rain_mm(lead)))
}

fn running_totals() -> String {
    table(HEADER, |lead| format!("fulda,1988-11-20,{lead},{},6.5", (1..=lead).map(rain_mm).sum::<f64>()))
}

fn flows(project: &Project, weather: &str) -> Vec<f64> {
    project.run(&format!("forecast --date 1988-11-20 --weather {weather}"));
    project.forecast_of("fulda", "1988-11-20").iter().map(|day: &Row| number(day, "mean_m3s")).collect()
}

#[test]
fn a_table_gives_fifteen_days_of_flow_however_it_was_saved() {
    let project = Project::fulda();
    project.import("series --source met", &clean());
    let expected = flows(&project, "met");
    assert!(expected.len() == 15 && expected[12] > 3.0 * expected[7], "{expected:?}");

    let valid_date = |lead: usize| gauges::valid_date("1988-11-20".parse().unwrap(), lead);
    let variants = [
        table("\u{feff}Gauge ID;Issue date;Lead (days);Precipitation (mm);Temperature (°C)\r", |lead| {
            format!(
                "fulda;20.11.1988;{};{};6,5\r",
                16 - lead,
                rain_mm(16 - lead).to_string().replace('.', ",")
            )
        }),
        table("station,issued,valid_date,rain (inches),temperature (F)", |lead| {
            format!("Fulda,1988-11-20 00:00,{},{},43.7", valid_date(lead), rain_mm(lead) / 25.4)
        }),
        table(&format!("{HEADER},member"), |lead| {
            format!("fulda,1988-11-20,{lead}.0,{},6.5,", rain_mm(lead))
        }) + "fulda,1988-11-20,16,3,6.5,\n",
    ];
    for (index, text) in variants.iter().enumerate() {
        project.import(&format!("series --source v{index}"), text);
        let flows = flows(&project, &format!("v{index}"));
        assert!(
            flows.len() == 15 && flows.iter().zip(&expected).all(|(a, b)| (a / b - 1.0).abs() < 1e-3),
            "{text}"
        );
    }
    project.import("series --source totals --steps running", &running_totals());
    assert_eq!(flows(&project, "totals"), expected);
}

#[test]
fn exported_members_come_back_the_same_and_several_ensembles_are_pooled() {
    let project = Project::fulda();
    let export =
        |weather: &str| project.run(&format!("export weather --date 1988-11-20 --weather {weather}")).out;
    let members = export("climatology --members 12");
    project.import("series --source a", &members);
    assert_eq!(export("a"), members);

    // The members have names, and no temperature.
    let mut named = "gauge_id,issue_date,lead_days,member,precipitation_mm\n".to_owned();
    for row in rows(&members) {
        writeln!(
            named,
            "fulda,1988-11-20,{},p{},{}",
            row["lead_days"], row["member"], row["precipitation_mm"]
        )
        .unwrap();
    }
    assert!(project.import("series --source b", &named).err.contains("has no temperature"));
    project.import("series --source c", &members);
    assert_eq!(flows(&project, "a,b,c").len(), 15);
    let forecast = project.serve().get("/v1/gauges/fulda/forecast?issued=1988-11-20");
    assert_eq!((&forecast["weather"], &forecast["members"]), (&"a,b,c".into(), &36.into()));
}

#[test]
fn a_table_that_could_be_misread_is_refused() {
    let project = Project::fulda();
    let with_leads = |lead: fn(usize) -> usize| {
        table(HEADER, |day| format!("fulda,1988-11-20,{},{},6.5", lead(day), rain_mm(day)))
    };
    for (text, cause) in [
        (with_leads(|day| day - 1), "line 2: the row has lead 0"),
        (with_leads(|day| 6 * day), "the first lead is 6"),
        (
            clean() + "fulda,1988-11-20,3,9,6.5\n",
            "line 17: \"9\" in column \"precipitation_mm\" is a second value",
        ),
        (running_totals(), "pass --steps running"),
        (clean().replace("lead_days", "lead_time (h)"), "may not count days"),
        (clean().replace("lead_days", "lead_time") + "fulda,1988-11-20,24,0,6.5\n", "may not count days"),
        (clean().replace(",4,", ",4.5,"), "not a whole number of days"),
        (clean().replace(",70.5,", ",-70.5,"), "cannot be"),
        (clean().replace("precipitation_mm", "wind"), "a forecast needs the columns"),
        (clean().replace("issue_date", "date"), "a forecast needs the columns"),
        (format!("{HEADER},valid_date\nfulda,1988-11-20,1,2,6.5,1988-11-21\n"), "its dates give lead 2"),
    ] {
        project.write("input.csv", text);
        let message = project.refusal("import series input.csv --source met");
        assert!(message.contains(cause), "{message}");
    }
    assert!(project.refusal("forecast --date 1988-11-20 --weather met").contains("no imported forecast"));
}

#[test]
fn a_table_in_the_inbox_fires_a_trigger_in_the_second_week() {
    let mut project = Project::fulda();
    project.now = "1988-11-20T09:00:00Z".into();
    project.run("forecast");
    let key = key(&project, "relief");
    let ids = [7, 15].map(|last| {
        let trigger = json!({"name": "a", "gauges": ["fulda"], "return_period_years": 2, "probability_within": 0.2, "max_lead_days": last});
        held_subscription(&project, &key, json!({"trigger": trigger}))
    });
    fs::create_dir(project.path("inbox")).unwrap();
    // One member alone would not do, because the model trusts a single forecast little in the second week.
    let members = |lead| {
        (0..12).map(move |member| {
            format!("fulda,1988-11-20,{lead},{},6.5,{member}", rain_mm(lead) + f64::from(member) / 4.0)
        })
    };
    project.write(
        "inbox/met.csv",
        table(&format!("{HEADER},member"), |lead| members(lead).collect::<Vec<_>>().join("\n")),
    );
    project.run("run");
    let has_fired =
        |id: String| news(&project.serve(), &key, &id).iter().any(|news| news["kind"] == "trigger.activated");
    assert_eq!(ids.map(has_fired), [false, true]);
}
