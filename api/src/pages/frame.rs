//! The layout that all pages share: navigation links, and a banner with the forecast's date and age.

use alerts::cap::escaped;
use chrono::NaiveDate;
use engine::selected_run::{RunInfo, SelectedRun};
use gauges::{RunKind, days_between};

use super::words;
use crate::{Service, problem::Problem, request::Link, run_query::RunQuery};

pub struct Frame {
    /// The relative path to the home page, ending in a slash.
    pub root: String,
    pub path: String,
    pub title: String,
    /// The query string that makes links to other pages select the same run.
    pub run_query: String,
    pub banner: Option<Banner>,
}

pub struct Banner {
    pub date: NaiveDate,
    /// `current`, `old`, `stale`, `past` or `replay`.
    pub class: &'static str,
    pub age: String,
    pub has_perfect_foresight: bool,
    /// The date that was asked for, if it has no forecast.
    pub missing_date: Option<NaiveDate>,
    /// The link that shows this forecast even after later ones are issued.
    pub dated: String,
    /// Links to other issue dates.
    pub earlier: Option<String>,
    pub later: Option<String>,
    pub latest: Option<String>,
    /// The page's other query parameters, which the date form submits as hidden fields.
    pub hidden_fields: Vec<(String, String)>,
}

impl Frame {
    pub fn new(path: &str, title: &str) -> Self {
        let root = format!("./{}", "../".repeat(path.matches('/').count().saturating_sub(1)));
        Self { root, path: path.to_owned(), title: title.to_owned(), run_query: String::new(), banner: None }
    }

    /// Whether the page shows the latest forecast, and that forecast was issued yesterday.
    pub fn is_a_day_old(&self) -> bool {
        self.banner.as_ref().is_some_and(|banner| banner.class == "old")
    }

    /// Whether the page shows a replay with the weather that really came.
    pub fn has_perfect_foresight(&self) -> bool {
        self.banner.as_ref().is_some_and(|banner| banner.has_perfect_foresight)
    }

    pub fn gauge_link(&self, id: &str) -> String {
        format!("{}gauges/{}{}", self.root, escaped(id), self.run_query)
    }
}

impl Service {
    /// Selects the run that a page shows, and adds its banner to the frame. If a date has no run, the last one before it
    /// stands in, or else the first.
    pub(super) async fn frame_with_run(
        &self,
        mut frame: Frame,
        query: RunQuery,
        link: &Link,
    ) -> Result<(Frame, SelectedRun), Problem> {
        // The latest run is shown with its open alerts and its age, even if it was requested by date.
        let latest = self.select_run(RunQuery { issued: None, kind: query.kind }).await?;
        let newest = latest.run.as_ref().map(|info| (info.run.kind, info.run.issue_date));
        let asked = query.issued;
        let query = match (asked, newest) {
            (Some(date), Some((kind, _))) if self.store.run(query.kind, asked).await?.is_none() => {
                let [earlier, later] = self.store.dates_around(kind, date).await?;
                RunQuery { issued: earlier.or(later), ..query }
            }
            (Some(_), None) => RunQuery { issued: None, ..query },
            _ => query,
        };
        let is_latest = query.issued.is_none_or(|date| newest.is_some_and(|(_, issued)| issued == date));
        let query = RunQuery { issued: query.issued.filter(|_| !is_latest), ..query };
        if !is_latest || query.kind.is_some() {
            let pairs = [
                ("issued", query.issued.map(|date| date.to_string())),
                ("kind", query.kind.map(|kind| kind.into_str().into())),
            ];
            frame.run_query = format!("?{}", serde_urlencoded::to_string(pairs).unwrap_or_default());
        }
        let selected = if is_latest { latest } else { self.select_run(query).await? };
        if let Some(RunInfo { run, stale, .. }) = &selected.run {
            let [earlier, later] = self.store.dates_around(run.kind, run.issue_date).await?;
            let issued = format!(
                "issued {} at {}",
                words::age(self.clock.now() - run.issued_at),
                run.issued_at.format("%R UTC")
            );
            let (class, age) = match run.kind {
                RunKind::Replay => {
                    let days = days_between(run.issue_date, self.clock.today());
                    (
                        "replay",
                        format!(
                            "A replay of {}, not today's rivers",
                            words::age(chrono::TimeDelta::days(days))
                        ),
                    )
                }
                RunKind::Live if *stale => ("stale", format!("Out of date: {issued}")),
                RunKind::Live if is_latest && run.issue_date < self.clock.today() => {
                    ("old", format!("Yesterday's forecast, {issued}"))
                }
                RunKind::Live if is_latest => ("current", words::capitalised(&issued)),
                RunKind::Live => ("past", format!("From the archive: {issued}")),
            };
            let link_to_date = |date: NaiveDate| {
                // The link to the newest run has no date, so that the page shows the next run when it is issued.
                let issued = if newest == Some((run.kind, date)) { String::new() } else { date.to_string() };
                link.query(&[("issued", &issued), ("kind", run.kind.into_str()), ("page", "")])
            };
            frame.banner = Some(Banner {
                date: run.issue_date,
                class,
                age,
                has_perfect_foresight: run.has_perfect_foresight(),
                missing_date: asked.filter(|&date| date != run.issue_date),
                dated: link.query(&[("issued", &run.issue_date.to_string()), ("kind", run.kind.into_str())]),
                earlier: earlier.map(link_to_date),
                later: later.map(link_to_date),
                latest: (asked.is_some() || !frame.run_query.is_empty())
                    .then(|| link.query(&[("issued", ""), ("kind", "")])),
                hidden_fields: link
                    .pairs(&[("issued", "")])
                    .map(|(name, value)| (name.into(), value.into()))
                    .collect(),
            });
        }
        Ok((frame, selected))
    }
}
