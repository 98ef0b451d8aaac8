//! The plots of the skill pages.

use gauges::skill::{Bin, Score};

use crate::pages::{
    plot::{Axis, Plot, Tick},
    words,
};

/// A line's CSS class, and its value at each lead.
type ByLead = (String, Vec<[f64; 2]>);

fn by_lead(summary: &str, y: Axis, leads: &[Score], lines: Vec<ByLead>) -> Plot {
    let [first, last] =
        [leads.first(), leads.last()].map(|score| score.map_or(0.0, |score| score.lead_days as f64));
    let ticks = leads.iter().map(|score| Tick::new(score.lead_days as f64, score.lead_days));
    let mut plot = Plot::new(summary, Axis::new("Days ahead", [first - 0.3, last + 0.3], ticks), y);
    for (class, points) in lines {
        for &point in &points {
            plot.dot(&class, point, words::score(&Some(point[1])));
        }
        plot.line(&class, points);
    }
    plot
}

/// `values` gives a score of the model, of persistence and of climatology.
fn lines(model_scores: &[Score], others: &[&[Score]], values: fn(&Score) -> [Option<f64>; 3]) -> Vec<ByLead> {
    let line = |scores: &[Score], index: usize| {
        scores
            .iter()
            .map(|score| [score.lead_days as f64, values(score)[index].unwrap_or(f64::NAN)])
            .collect()
    };
    let others =
        others.iter().enumerate().map(|(index, scores)| (format!("other-{}", index % 3), line(scores, 0)));
    let model_and_baselines = [("climatology", 2), ("persistence", 1), ("median", 0)]
        .map(|(class, index)| (class.to_owned(), line(model_scores, index)));
    others.chain(model_and_baselines).collect()
}

fn y_values(lines: &[ByLead]) -> impl Iterator<Item = f64> {
    lines.iter().flat_map(|line| &line.1).map(|point| point[1])
}

pub fn error(model_scores: &[Score], others: &[&[Score]]) -> Plot {
    let lines = lines(model_scores, others, |score| {
        [score.crps_m3s, score.persistence.crps_m3s, score.climatology.crps_m3s]
    });
    let y = Axis::around("CRPS, m³/s: lower is better", y_values(&lines).chain([0.0]));
    by_lead("The error by lead, beside the baselines'.", y, model_scores, lines)
}

pub fn efficiency(model_scores: &[Score], others: &[&[Score]]) -> Plot {
    let lines =
        lines(model_scores, others, |score| [score.nse, score.persistence.nse, score.climatology.nse]);
    let y = Axis::around("NSE: 1 is perfect", y_values(&lines).map(|nse| nse.max(-1.0)).chain([0.0, 1.0]));
    by_lead("The Nash-Sutcliffe efficiency by lead, beside the baselines'.", y, model_scores, lines)
}

fn percent_axis(title: &str) -> Axis {
    Axis::new(title, [0.0, 1.0], (0..=4).map(|quarter| Tick::new(f64::from(quarter) / 4.0, 25 * quarter)))
}

/// A reliability diagram. Each curve is paired with its CSS class.
pub fn reliability(curves: &[(&str, Vec<Bin>)]) -> Plot {
    let summary = "How often a flow was passed, against the chance that it was given.";
    let mut plot =
        Plot::new(summary, percent_axis("Forecast chance, %"), percent_axis("How often it happened, %"));
    plot.line("climatology", [[0.0, 0.0], [1.0, 1.0]]);
    for ((class, bins), side) in curves.iter().zip(["above", "below"]) {
        let point = |bin: &Bin| [bin.mean_chance, bin.observed_share];
        plot.line(class, bins.iter().map(point));
        for bin in bins {
            plot.dot(class, point(bin), words::counted(&bin.days, "day"));
            plot.label(&format!("{side} {class}"), point(bin), bin.days.to_string());
        }
    }
    plot
}

/// Plots cumulative distributions. Each curve is a CSS class and values in ascending order. The first curve,
/// without its outliers, sets the range of the x axis.
pub fn distribution(name: &str, curves: &[(String, Vec<f64>)]) -> Plot {
    let first = curves.first().map_or(&[][..], |curve| &curve.1);
    let x = Axis::around(name, first[first.len() / 50..first.len() - first.len() / 50].iter().copied());
    let mut plot =
        Plot::new("The share of gauges at or below each score.", x, percent_axis("Gauges at or below, %"));
    for (class, values) in curves.iter().rev() {
        let (count, stride) = (values.len() as f64, values.len().div_ceil(500).max(1));
        let steps = values.iter().enumerate().step_by(stride);
        plot.line(
            class,
            steps.flat_map(|(rank, &value)| [rank, rank + stride].map(|below| [value, below as f64 / count])),
        );
    }
    plot
}
