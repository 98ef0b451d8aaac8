//! A map of gauges that are coloured by a number.

use askama::Template;
use engine::settings::MapSettings;

/// More dots than this would only hide each other.
pub const MAX_DOTS: usize = 10_000;

/// Four ascending class boundaries, which give five colour classes.
pub type Edges = [f64; 4];

pub fn class(edges: &Edges, value: Option<f64>) -> String {
    value.map_or("none".into(), |value| edges.partition_point(|&edge| edge <= value).to_string())
}

pub struct GaugeValue {
    pub name: String,
    pub id: String,
    pub position: [f64; 2],
    pub value: Option<f64>,
}

#[derive(Template)]
#[template(path = "value_map.html")]
pub struct ValueMap<'a> {
    /// The name of the colour palette in the style sheet.
    palette: &'a str,
    title: &'a str,
    options: &'a MapSettings,
    /// Each class, with its range in words.
    legend: Vec<(String, String)>,
    /// What follows `gauges/ID` in the link of a dot.
    link_ending: String,
    dots: String,
}

impl askama::filters::HtmlSafe for ValueMap<'_> {}

impl<'a> ValueMap<'a> {
    pub fn new(
        palette: &'a str,
        title: &'a str,
        options: &'a MapSettings,
        edges: &Edges,
        link_ending: String,
        gauges: impl Iterator<Item = GaugeValue>,
    ) -> Self {
        let inner = edges.array_windows().map(|[low, high]| format!("{low} to {high}"));
        let ranges =
            [format!("below {}", edges[0])].into_iter().chain(inner).chain([format!("{} or more", edges[3])]);
        let legend = (0..)
            .map(|class: usize| class.to_string())
            .zip(ranges)
            .chain([("none".into(), "no value".into())]);
        let dot = |GaugeValue { name, id, position: [lon, lat], value }| {
            (name, id, lon as f32, lat as f32, class(edges, value), super::words::score(&value))
        };
        Self {
            palette,
            title,
            options,
            legend: legend.collect(),
            link_ending,
            dots: serde_json::to_string(&gauges.map(dot).collect::<Vec<_>>()).unwrap_or_default(),
        }
    }
}
