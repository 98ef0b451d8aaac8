//! Scores as CSV: a row for each gauge and lead.

use std::io::{self, Write};

use gauges::skill::{
    Comparison, EVENT_YEARS, EXCEEDANCE_YEARS, Evaluation, Score, WARNING_DAYS, WarningRates, WarningSummary,
};

use super::{Csv, optional, text};

type Field = (String, String);

fn number(name: impl Into<String>, value: Option<f64>) -> Field {
    (name.into(), optional(value.map(|value| value as f32)))
}

fn field(name: &str, value: &dyn ToString) -> Field {
    (name.to_owned(), value.to_string())
}

fn score_fields(score: &Score) -> Vec<Field> {
    let mut fields = vec![
        field("lead_days", &score.lead_days),
        field("n_days", &score.n_days),
        number("nse", score.nse),
        number("kge", score.kge),
        number("crps_m3s", score.crps_m3s),
        number("correlation", score.correlation),
        number("variability_ratio", score.variability_ratio),
        number("bias_ratio", score.bias_ratio),
        number("skill_persistence", score.skill_persistence),
        number("skill_climatology", score.skill_climatology),
        number("nse_persistence", score.persistence.nse),
        number("nse_climatology", score.climatology.nse),
        number("crps_persistence_m3s", score.persistence.crps_m3s),
        number("crps_climatology_m3s", score.climatology.crps_m3s),
        number("coverage", score.coverage),
        number("coverage_high_flow", score.coverage_high_flow),
        number("peak_timing_days", score.peak_timing_days),
        number("peak_bias", score.peak_bias),
    ];
    for years in EVENT_YEARS {
        let event = score.event(years);
        let values = [
            ("precision", event.and_then(|event| event.precision)),
            ("recall", event.and_then(|event| event.recall)),
            ("f1", event.and_then(|event| event.f1)),
            ("observed_events", event.map(|event| event.observed_events as f64)),
            ("forecast_events", event.map(|event| event.forecast_events as f64)),
        ];
        fields.extend(values.map(|(name, value)| number(format!("{name}_{years}y"), value)));
    }
    for years in EXCEEDANCE_YEARS {
        let days = score.exceedance(years);
        fields.push(number(format!("expected_days_{years}y"), days.map(|days| days.expected_days)));
        fields.push(number(format!("observed_days_{years}y"), days.map(|days| days.observed_days as f64)));
    }
    fields.extend([
        field("in_training", &score.in_training),
        field("gauge_in_training", &score.gauge_in_training),
    ]);
    fields
}

fn rate_fields(rates: Option<WarningRates>, suffix: &str) -> Vec<Field> {
    let warned = rates.map(|rates| rates.warned()).unwrap_or_default();
    let shares = WARNING_DAYS.iter().map(|days| format!("warned_{days}d")).zip(warned);
    let shares = shares.chain([("false_alerts".into(), rates.and_then(|rates| rates.false_alerts))]);
    let mut fields = vec![number(format!("alerts{suffix}"), rates.map(|rates| rates.alerts as f64))];
    for (name, share) in shares {
        fields.push(number(format!("{name}{suffix}"), share.map(|share| share.share)));
        // The intervals of the baselines are left out, to keep the file readable.
        if suffix.is_empty() {
            fields.push(number(format!("{name}_lower"), share.map(|share| share.lower)));
            fields.push(number(format!("{name}_upper"), share.map(|share| share.upper)));
        }
    }
    fields
}

fn warning_fields(summary: Option<&WarningSummary>) -> Vec<Field> {
    [
        vec![number("floods", summary.map(|summary| summary.forecast.floods as f64))],
        rate_fields(summary.map(|summary| summary.forecast), ""),
        vec![number("usual_warning_days", summary.and_then(|summary| summary.forecast.usual_warning_days))],
        rate_fields(summary.map(|summary| summary.persistence), "_persistence"),
        rate_fields(summary.and_then(|summary| summary.climatology), "_climatology"),
        vec![number("alert_probability", summary.map(|summary| summary.alert_probability))],
    ]
    .concat()
}

fn comparison_fields((name, Comparison { ours, theirs }): (&&str, &Comparison)) -> Vec<Field> {
    let mut fields = vec![field(&format!("n_days_{name}"), &theirs.n_days)];
    for (score, ours, theirs) in [
        ("nse", ours.nse, theirs.nse),
        ("kge", ours.kge, theirs.kge),
        ("crps_m3s", ours.crps_m3s, theirs.crps_m3s),
    ] {
        fields.push(number(format!("{score}_{name}"), theirs));
        fields.push(number(
            format!("{score}_minus_{name}"),
            ours.zip(theirs).map(|(ours, theirs)| ours - theirs),
        ));
    }
    fields
}

/// Writes the header with the first row, because the columns depend on the other models.
pub struct ScoreWriter<'a, W: Write> {
    csv: Csv<W>,
    has_header: bool,
    evaluation: &'a Evaluation,
    /// The names of the other models.
    others: &'a [&'a str],
}

impl<'a, W: Write> ScoreWriter<'a, W> {
    pub fn new(out: W, evaluation: &'a Evaluation, others: &'a [&'a str]) -> Self {
        Self { csv: Csv::without_header(out), has_header: false, evaluation, others }
    }

    /// `gauge` is its id and name. Its `warnings` are the same in each of its rows. There is one comparison for each
    /// other model.
    pub fn row(
        &mut self,
        [id, name]: [&str; 2],
        score: &Score,
        warnings: Option<&WarningSummary>,
        comparisons: &[Comparison],
    ) -> io::Result<()> {
        let Evaluation { period, members, assimilation, model, .. } = self.evaluation;
        let method = [
            field("from", &period.from),
            field("to", &period.to),
            field("weather", &text(self.evaluation.weather_at(score.lead_days))),
            field("members", members),
            field("assimilation", assimilation),
            field("model", &text(model)),
        ];
        let fields = [field("gauge_id", &text(id))].into_iter().chain(score_fields(score)).chain(method);
        let comparisons = self.others.iter().zip(comparisons).flat_map(comparison_fields);
        let row: Vec<Field> = fields
            .chain(warning_fields(warnings))
            .chain(comparisons)
            .chain([field("name", &text(name))])
            .collect();
        if !std::mem::replace(&mut self.has_header, true) {
            self.csv.row(row.iter().map(|(name, _)| name))?;
        }
        self.csv.row(row.iter().map(|(_, value)| value))
    }

    pub fn finish(self) -> io::Result<()> {
        self.csv.finish()
    }
}
