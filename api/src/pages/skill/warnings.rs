//! The headline of the skill pages: floods warned of in time.

use askama::Template;
use gauges::skill::{Evaluation, Share, WarningSummary};

use crate::pages::words;

#[derive(Template)]
#[template(path = "floods_warned.html")]
pub struct FloodsWarned {
    weather: String,
    summary: Option<WarningSummary>,
}

impl askama::filters::HtmlSafe for FloodsWarned {}

impl FloodsWarned {
    /// Returns `None` for another model, whose flows have no chances to alert by.
    pub fn of(evaluation: &Evaluation, summary: Option<&WarningSummary>) -> Option<Self> {
        (!evaluation.is_of_other_model()).then(|| Self {
            weather: wording::scored_weather(&evaluation.weather),
            summary: summary.copied(),
        })
    }
}

fn percent(share: f64) -> String {
    format!("{:.0}\u{a0}%", 100.0 * share)
}

/// A share and its interval, for a cell of the table. The word joiner keeps the interval on one line.
fn cell(share: Option<Share>) -> [String; 2] {
    share.map_or(["–".into(), String::new()], |Share { share, lower, upper }| {
        [percent(share), format!("{:.0}–\u{2060}{:.0}", 100.0 * lower, 100.0 * upper)]
    })
}

fn warning_time(days: Option<f64>) -> String {
    match days {
        None => "–".into(),
        Some(1.0) => "1 day".into(),
        Some(days @ 6.0..) => format!("{days} days or more"),
        Some(days) => format!("{days} days"),
    }
}

fn sentence(WarningSummary { forecast, .. }: &WarningSummary) -> String {
    let floods = match forecast.warned().map(|share| share.map(|share| percent(share.share))) {
        [Some(on_the_day), Some(two_days), Some(four_days)] => format!(
            "Of {}, {on_the_day} had a warning on the day, {two_days} two days ahead and {four_days} four days ahead.",
            words::counted(&forecast.floods, "flood")
        ),
        _ => "There was no flood to warn of.".into(),
    };
    let alerts = forecast.false_alerts.map_or("There was no alert to judge.".into(), |share| {
        format!("Of {}, {} were false.", words::counted(&forecast.alerts, "alert"), percent(share.share))
    });
    let usual = forecast.usual_warning_days.map(|days| match days {
        0.0 => " A warning usually came only on the morning of the flood.".into(),
        _ => format!(" A warning usually came {} before the flood.", warning_time(Some(days))),
    });
    format!("{floods}{} {alerts}", usual.unwrap_or_default())
}
