//! Plots of rain and flow for the days around the issue date.

use gauges::{
    ALERT_WINDOW_DAYS, Correction, Date, Filling, GaugeForecast, OtherFlows, Period, Reading, Record, Series,
    Variable, add_days, days_between, screening::Suspect, valid_date,
};
use wording::Describe;

use super::levels;
use crate::pages::{
    plot::{Axis, Plot, Tick},
    words::{self, Scale},
};

const PAST_DAYS: i64 = 10;
const MAX_THRESHOLD_RATIO: f64 = 6.0;
/// An axis with more days than this labels only every second day.
const MAX_DAY_LABELS: usize = 18;

/// The days that the plots show.
pub fn period(issue_date: Date, forecast: &GaugeForecast) -> Period {
    let last_lead_days = forecast.days.len().max(ALERT_WINDOW_DAYS);
    Period { from: add_days(issue_date, -PAST_DAYS), to: valid_date(issue_date, last_lead_days) }
}

pub struct Hydrograph<'a> {
    /// The record, without its suspect values.
    record: &'a Record,
    suspects: &'a [Suspect],
    forecast: &'a GaugeForecast,
    issue_date: Date,
    scale: Scale<'a>,
    observed_m3s: Series,
    level_m: Series,
}

impl<'a> Hydrograph<'a> {
    pub fn new(
        record: &'a Record,
        suspects: &'a [Suspect],
        forecast: &'a GaugeForecast,
        issue_date: Date,
        scale: Scale<'a>,
    ) -> Self {
        Self {
            record,
            suspects,
            forecast,
            issue_date,
            scale,
            observed_m3s: record.discharge_m3s(),
            level_m: record.readings(Variable::Level),
        }
    }

    /// The day's observation as a number and as text. A water level is the measured one, or else is computed with
    /// that day's rating table.
    pub fn observed(&self, day: Date) -> Option<(f64, String)> {
        let scale = match (self.scale, self.level_m.get(day)) {
            (Scale::Metres(_), Some(level_m)) => return Some((level_m.into(), format!("{level_m:.2}"))),
            (Scale::Metres(_), None) => Scale::Metres(self.record.gauge.station.rating_on(day)?),
            (scale, _) => scale,
        };
        self.observed_m3s.get(day).map(|flow| (scale.value(flow), scale.number(flow)))
    }

    /// The issue date is at zero.
    fn x(&self, date: Date) -> f64 {
        days_between(self.issue_date, date) as f64
    }

    fn day_axis(&self, period: Period) -> Axis {
        let tick =
            |date| Tick { is_minor: self.x(date) % 3.0 != 0.0, ..Tick::new(self.x(date), words::day(&date)) };
        let labelled =
            period.days().filter(|&date| period.len_days() <= MAX_DAY_LABELS || self.x(date) % 2.0 == 0.0);
        Axis::new("", [self.x(period.from) - 0.5, self.x(period.to) + 0.5], labelled.map(tick))
    }

    /// Shades the forecast's days, and those after the alert window more darkly.
    fn shade_forecast(&self, plot: &mut Plot) {
        plot.shade_from("ahead", -0.5);
        if self.forecast.days.len() > ALERT_WINDOW_DAYS {
            plot.shade_from("later", ALERT_WINDOW_DAYS as f64 - 0.5);
        }
    }

    /// A y axis that covers `flows_m3s` and the observed flows. It also covers the next threshold above them,
    /// unless that is so high that the curves would look flat.
    fn flow_axis(&self, visible: Period, flows_m3s: impl Iterator<Item = f32>) -> Axis {
        let high_m3s = self.forecast.high_reading.map(|high| high.reading.discharge_m3s);
        let observed = visible.days().filter_map(|day| self.observed_m3s.get(day)).chain(high_m3s);
        let mut flows: Vec<f64> = flows_m3s.chain(observed).map(f64::from).collect();
        let highest = flows.iter().copied().fold(0.0, f64::max);
        let next =
            levels(self.forecast).iter().map(|level| 1.06 * level.flow_m3s).find(|&level| level > highest);
        flows.extend(next.filter(|&level| level < MAX_THRESHOLD_RATIO * highest || highest == 0.0));
        flows.extend((!matches!(self.scale, Scale::Metres(_))).then_some(0.0));
        Axis::around(
            self.scale.unit(),
            flows
                .into_iter()
                .map(|flow| self.scale.value(flow))
                .chain(visible.days().filter_map(|day| Some(self.observed(day)?.0))),
        )
    }

    fn quantiles(&self, (issued, forecast): (Date, &GaugeForecast), level: f64) -> Vec<[f64; 2]> {
        let point = |day: &gauges::ForecastDay| {
            [self.x(valid_date(issued, day.lead_days)), self.scale.value(day.flow.quantile_m3s(level))]
        };
        forecast.days.iter().map(point).collect()
    }

    fn draw_observed(&self, plot: &mut Plot, visible: Period) {
        let point = |day| [self.x(day), self.observed(day).map_or(f64::NAN, |(value, _)| value)];
        plot.line("observed", visible.days().filter(|&day| day < self.issue_date).map(point));
        plot.line("outcome", visible.days().filter(|&day| self.x(day) >= -1.0).map(point));
        for (day, (_, text)) in visible.days().filter_map(|day| Some((day, self.observed(day)?))) {
            let class = if day < self.issue_date { "observed" } else { "outcome" };
            plot.dot(class, point(day), format!("{}: {text} {}", words::date(&day), self.scale.unit()));
        }
    }

    /// Each other model that has flows for these days: its simulation before the issue date, and then its median.
    pub fn other_models(&self) -> Vec<(&'a String, Vec<(Date, f32)>)> {
        let visible = period(self.issue_date, self.forecast);
        let of_model = |(name, flows): (&'a String, &OtherFlows)| {
            let past = flows.simulated_m3s.days().filter(|&(day, _)| day < self.issue_date);
            let ahead = flows.days(self.issue_date).into_iter();
            let ahead =
                ahead.map(|day| (valid_date(self.issue_date, day.lead_days), day.flow.quantile_m3s(0.5)));
            (name, past.chain(ahead).filter(|&(day, _)| visible.contains(day)).collect::<Vec<_>>())
        };
        self.record.other_models.iter().map(of_model).filter(|(_, days)| !days.is_empty()).collect()
    }

    pub fn flow(&self) -> Plot {
        let (visible, current) = (period(self.issue_date, self.forecast), (self.issue_date, self.forecast));
        let range =
            self.forecast.days.iter().flat_map(|day| [0.05, 0.95].map(|level| day.flow.quantile_m3s(level)));
        let others = self.other_models();
        let range = range.chain(others.iter().flat_map(|(_, days)| days).map(|&(_, flow)| flow));
        let summary = "Observed and forecast flow by day. The table below has the numbers.";
        let mut plot = Plot::new(summary, self.day_axis(visible), self.flow_axis(visible, range));
        self.shade_forecast(&mut plot);
        for (class, low, high) in [("outer", 0.05, 0.95), ("inner", 0.25, 0.75)] {
            let sides = self.quantiles(current, low).into_iter().zip(self.quantiles(current, high));
            plot.band(class, &sides.map(|([x, low], [_, high])| [x, low, high]).collect::<Vec<_>>());
        }
        for (rank, level) in
            levels(self.forecast).iter().filter(|level| level.severity.is_alert()).enumerate()
        {
            let name = format!("{} · {}", level.name, self.scale.amount(level.flow_m3s));
            if rank == 0 {
                plot.note_if_above(
                    self.scale.value(level.flow_m3s),
                    format!("↑ {name}: far above this chart"),
                );
            }
            plot.rule(level.severity.into_str(), self.scale.value(level.flow_m3s), name);
        }
        for (index, (_, days)) in others.iter().enumerate() {
            let flows = Series::from_days(days);
            let point = |day| [self.x(day), flows.get(day).map_or(f64::NAN, |flow| self.scale.value(flow))];
            plot.line(&format!("other-{}", index % 3), visible.days().map(point));
        }
        plot.line("median", self.quantiles(current, 0.5));
        self.draw_observed(&mut plot, visible);
        self.draw_suspects(&mut plot, Suspect::is_flow, |flow| {
            (self.scale.value(flow), self.scale.number(flow))
        });
        if let Some(high) =
            self.forecast.high_reading.filter(|high| self.observed(high.reading.date).is_none())
        {
            let Reading { date, discharge_m3s } = high.reading;
            let text =
                format!("{}, highest so far: {}", words::date(&date), self.scale.amount(discharge_m3s));
            plot.dot("observed", [self.x(date), self.scale.value(discharge_m3s)], text);
        }
        plot
    }

    /// Suspect values do not extend the axis. One that is out of range is drawn at the edge, labelled with its
    /// value.
    fn draw_suspects(
        &self,
        plot: &mut Plot,
        is_drawn: impl Fn(&Suspect) -> bool,
        value_and_text: impl Fn(f32) -> (f64, String),
    ) {
        for suspect in self.suspects.iter().filter(|suspect| is_drawn(suspect)) {
            let (value, figure) = value_and_text(suspect.value);
            let point = [self.x(suspect.date), plot.nearest_y(value)];
            plot.dot("suspect", point, words::capitalised(&suspect.describe()));
            if point[1] < value {
                plot.label("suspect", point, format!("↑ {figure}?"));
            }
        }
    }

    /// The observed rain as the model received it, including the days filled from another source.
    fn observed_rain_mm(&self) -> Series {
        let filled_days = self
            .forecast
            .inputs
            .past_weather
            .bridged
            .iter()
            .filter(|part| part.by == Filling::Observed)
            .flat_map(|part| {
                part.dates.iter().map(|&day| {
                    (
                        day,
                        Correction::apply(part.correction, self.record.day(&part.source, day))
                            .precipitation_mm,
                    )
                })
            });
        let source = self.forecast.inputs.past_weather.source.as_deref().unwrap_or_default();
        let primary = self.record.series(source, Variable::Precipitation).cloned().unwrap_or_default();
        primary.or(&Series::from_days(&filled_days.filter(|(_, mm)| !mm.is_nan()).collect::<Vec<_>>()))
    }

    pub fn rain(&self) -> Plot {
        let observed = self.observed_rain_mm();
        let max_mm = observed
            .values()
            .chain(self.forecast.inputs.future_weather.rain_mm.iter().map(|day| day[2]))
            .fold(10.0, f32::max);
        let top_mm = f64::from(max_mm / 10.0).ceil() * 10.0;
        let (x, y) = (
            self.day_axis(period(self.issue_date, self.forecast)),
            Axis::new("Rain and snow, mm", [0.0, top_mm], [0.0, top_mm].map(|mm| Tick::new(mm, mm))),
        );
        let mut plot = Plot::new("Observed and forecast precipitation over the basin by day.", x, y);
        self.shade_forecast(&mut plot);
        for (day, [low, mean, high]) in
            self.forecast.inputs.future_weather.rain_mm.iter().map(|day| day.map(f64::from)).enumerate()
        {
            plot.bar("inner", day as f64, mean);
            plot.line("whisker", [[day as f64, low], [day as f64, high]]);
        }
        for day in period(self.issue_date, self.forecast).days() {
            match observed.get(day) {
                Some(mm) if day < self.issue_date => plot.bar("fallen", self.x(day), mm.into()),
                Some(mm) => plot.dot(
                    "outcome",
                    [self.x(day), mm.into()],
                    format!("{}: {mm:.1} mm", words::date(&day)),
                ),
                // Mark a missing day, which would otherwise look like a dry day.
                None if day < self.issue_date => plot.label("gap", [self.x(day), 0.0], "?".into()),
                None => {}
            }
        }
        let is_shown = |suspect: &Suspect| {
            suspect.source.is_some() && suspect.source == self.forecast.inputs.past_weather.source
        };
        self.draw_suspects(&mut plot, is_shown, |mm| (mm.into(), format!("{mm:.0}")));
        plot
    }

    /// Plots the medians of recent forecasts. `all` is sorted newest first.
    pub fn changes(&self, all: &[(Date, GaugeForecast)]) -> Plot {
        let visible =
            Period { from: add_days(self.issue_date, -6), ..period(self.issue_date, self.forecast) };
        let medians =
            all.iter().flat_map(|(_, forecast)| &forecast.days).map(|day| day.flow.quantile_m3s(0.5));
        let mut plot = Plot::new(
            "The medians of the last forecasts.",
            self.day_axis(visible),
            self.flow_axis(visible, medians),
        );
        if let Some(level) = levels(self.forecast).first() {
            plot.rule(level.severity.into_str(), self.scale.value(level.flow_m3s), level.name.clone());
        }
        for (age, (date, forecast)) in all.iter().enumerate().rev() {
            plot.line(&format!("issue-{age}"), self.quantiles((*date, forecast), 0.5));
        }
        self.draw_observed(&mut plot, visible);
        plot
    }
}
