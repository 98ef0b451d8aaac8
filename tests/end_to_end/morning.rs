//! A helper for daily runs on the Fulda, with one subscriber to its alerts and one to a trigger.

use serde_json::{Value, json};

use crate::{
    harness::Project,
    pi_forecast::{Days, pi_forecast},
    triggers::{held_subscription, key, news},
};

pub const FORECAST: &str = "/v1/gauges/fulda/forecast";

pub struct Fulda {
    pub project: Project,
    key: String,
    subscriptions: [String; 2],
}

/// Days with these amounts of rain, all at 12 °C.
pub fn rain(mm: &[f64]) -> Days {
    mm.iter().map(|&mm| [mm, 12.0]).collect()
}

impl Fulda {
    /// The project has the emulator, and thresholds of 235, 292 and 366 m³/s.
    pub fn new() -> Self {
        let project = Project::demo();
        for id in ["au-saumon", "baskatong"] {
            project.run(&format!("remove {id} --yes"));
        }
        let trigger = json!({"name": "act", "gauges": ["fulda"], "return_period_years": 2, "probability": 0.5, "max_lead_days": 4});
        let key = key(&project, "relief");
        let subscriptions = [json!({"gauges": ["fulda"]}), json!({"trigger": trigger})]
            .map(|wish| held_subscription(&project, &key, wish));
        Self { project, key, subscriptions }
    }

    pub fn go_to(&mut self, date: &str) -> &mut Self {
        self.project.now = format!("{date}T09:00:00Z");
        self
    }

    pub fn series(&mut self, csv: &str) -> &mut Self {
        self.project.import("series --gauge fulda", csv);
        self
    }

    /// Imports these members as today's weather forecast from the source `nwp`.
    pub fn weather(&mut self, members: Vec<Days>) -> &mut Self {
        let today = self.project.now[..10].parse().unwrap();
        self.project.import("series --source nwp", &pi_forecast(today, &[("fulda", members)]));
        self
    }

    /// The gauge's forecast after this command.
    pub fn after(&self, command: &str) -> Value {
        self.project.run(command);
        self.project.serve().get(FORECAST)
    }

    pub fn open_alerts(&self) -> Vec<Value> {
        self.project.serve().list("/v1/alerts", "alerts")
    }

    /// The notifications of the alert subscription, and those of the trigger subscription.
    pub fn news(&self) -> [Vec<Value>; 2] {
        let server = self.project.serve();
        self.subscriptions.each_ref().map(|id| news(&server, &self.key, id))
    }

    pub fn kinds(&self) -> [String; 2] {
        self.news()
            .map(|all| all.iter().map(|news| news["kind"].as_str().unwrap()).collect::<Vec<_>>().join(" "))
    }
}

pub fn says(reply: &Value, field: &str, text: &str) -> bool {
    reply[field].to_string().contains(text)
}
