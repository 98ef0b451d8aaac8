//! Plots as SVG. Positions are percentages, so a plot fits any width while its text keeps its size.

use std::fmt::Write;

use askama::Template;

pub struct Axis {
    from: f64,
    to: f64,
    title: String,
    ticks: Vec<Tick>,
}

pub struct Tick {
    pub value: f64,
    pub label: String,
    /// A minor tick is hidden on narrow plots.
    pub is_minor: bool,
}

impl Tick {
    pub fn new(value: f64, label: impl std::fmt::Display) -> Self {
        Self { value, label: label.to_string(), is_minor: false }
    }
}

impl Axis {
    pub fn new(title: &str, [from, to]: [f64; 2], ticks: impl IntoIterator<Item = Tick>) -> Self {
        Self { from, to, title: title.to_owned(), ticks: ticks.into_iter().collect() }
    }

    /// An axis with ticks at round numbers, just wide enough for the values.
    pub fn around(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) = finite
            .map(|value| (value, value))
            .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
            .unwrap_or_default();
        let high = if high - low > 1e-6 * high.abs() { high } else { low + 1.0 };
        let power = 10_f64.powf(((high - low) / 6.0).log10().floor());
        let step =
            [1.0, 2.0, 5.0].into_iter().find(|factor| (high - low) / (factor * power) <= 6.0).unwrap_or(10.0)
                * power;
        let (first, last, decimals) =
            ((low / step).floor(), (high / step).ceil(), (-step.log10().floor()).max(0.0) as usize);
        let tick = |index: i64| Tick::new(index as f64 * step, format!("{:.decimals$}", index as f64 * step));
        Self::new(title, [first * step, last * step], (first as i64..=last as i64).map(tick))
    }

    pub fn contains(&self, value: f64) -> bool {
        (self.from..=self.to).contains(&value)
    }

    fn percent(&self, value: f64) -> f64 {
        (1e4 * (value - self.from) / (self.to - self.from)).round() / 100.0
    }
}

struct Mark {
    class: String,
    x: f64,
    y: f64,
    text: String,
}

#[derive(Template)]
#[template(path = "plot.html")]
pub struct Plot {
    /// The text alternative for screen readers.
    summary: String,
    x: Axis,
    y: Axis,
    paths: Vec<(String, String)>,
    dots: Vec<Mark>,
    labels: Vec<Mark>,
}

impl askama::filters::HtmlSafe for Plot {}

impl Plot {
    pub fn new(summary: &str, x: Axis, y: Axis) -> Self {
        Self { summary: summary.to_owned(), x, y, paths: Vec::new(), dots: Vec::new(), labels: Vec::new() }
    }

    fn to_percent(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        [self.x.percent(x), ((100.0 - self.y.percent(y)) * 100.0).round() / 100.0]
    }

    fn ticks(&self) -> [Vec<(f64, &Tick)>; 2] {
        let placed = |tick: &Tick, side: usize| self.to_percent([tick.value; 2])[side];
        [(&self.x, 0), (&self.y, 1)]
            .map(|(axis, side)| axis.ticks.iter().map(|tick| (placed(tick, side), tick)).collect())
    }

    /// Draws a line, with a gap wherever a value is NaN.
    pub fn line(&mut self, class: &str, points: impl IntoIterator<Item = [f64; 2]>) {
        let (mut path, mut command) = (String::new(), 'M');
        for [x, y] in points.into_iter().map(|point| self.to_percent(point)) {
            if y.is_finite() {
                let _ = write!(path, "{command}{x} {y}");
            }
            command = if y.is_finite() { 'L' } else { 'M' };
        }
        self.paths.push((class.to_owned(), path));
    }

    /// Draws a band. Each point is `[x, lower, upper]`.
    pub fn band(&mut self, class: &str, points: &[[f64; 3]]) {
        let lower = points.iter().map(|&[x, low, _]| [x, low]);
        self.line(&format!("band {class}"), lower.chain(points.iter().rev().map(|&[x, _, high]| [x, high])));
    }

    pub fn bar(&mut self, class: &str, x: f64, height: f64) {
        self.band(class, &[[x - 0.35, 0.0, height], [x + 0.35, 0.0, height]]);
    }

    /// Draws a dot, with `text` as its tooltip.
    pub fn dot(&mut self, class: &str, point: [f64; 2], text: String) {
        if self.x.contains(point[0]) && self.y.contains(point[1]) {
            let [x, y] = self.to_percent(point);
            self.dots.push(Mark { class: class.to_owned(), x, y, text });
        }
    }

    pub fn nearest_y(&self, y: f64) -> f64 {
        y.max(self.y.from).min(self.y.to)
    }

    pub fn label(&mut self, class: &str, point: [f64; 2], text: String) {
        let [x, y] = self.to_percent(point);
        self.labels.push(Mark { class: class.to_owned(), x, y, text });
    }

    /// Draws a labelled horizontal line, if `y` is within the axis range.
    pub fn rule(&mut self, class: &str, y: f64, text: String) {
        if self.y.contains(y) {
            self.line(&format!("rule {class}"), [[self.x.from, y], [self.x.to, y]]);
            self.label("rule", [self.x.from, y], text);
        }
    }

    pub fn note_if_above(&mut self, y: f64, text: String) {
        if y > self.y.to {
            self.label("rule", [self.x.from, self.y.from + 0.92 * (self.y.to - self.y.from)], text);
        }
    }

    /// Shades the area to the right of `x`.
    pub fn shade_from(&mut self, class: &str, x: f64) {
        self.band(class, &[x, self.x.to].map(|x| [x, self.y.from, self.y.to]));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn axis_covers_its_values_with_three_to_eight_ticks() {
        for values in [vec![], vec![0.0], vec![0.0, 0.003], vec![-41.0, 0.9, f64::NAN], vec![0.0, 3.6e6]] {
            let axis = Axis::around("", values.clone());
            assert!(values.iter().all(|&value| value.is_nan() || axis.contains(value)), "{values:?}");
            assert!((3..=8).contains(&axis.ticks.len()), "{values:?}");
        }
    }

    #[test]
    fn a_line_breaks_at_a_gap() {
        let mut plot = Plot::new("", Axis::new("", [0.0, 4.0], []), Axis::new("", [0.0, 1.0], []));
        plot.line("", [[0.0, 0.0], [1.0, 1.0], [2.0, f64::NAN], [3.0, 0.5]]);
        assert_eq!(plot.paths[0].1, "M0 100L25 0M75 50");
    }
}
