//! What surrounds every page: the way to the others, and the forecast's date and age.

use alerts::cap::escaped;
use chrono::NaiveDate;
use gauges::{RunKind, days_between};

use super::words;
use crate::{
    Service,
    problem::Problem,
    request::Link,
    standing::{RunInfo, RunQuery, Standing},
};

pub struct Frame {
    /// The way up to the first page, ending in a slash.
    pub root: String,
    pub path: String,
    pub title: String,
    /// The query that keeps other pages on the same forecast.
    pub carried: String,
    pub banner: Option<Banner>,
}

pub struct Banner {
    pub date: NaiveDate,
    /// `current`, `old`, `stale`, `past` or `replay`.
    pub tone: &'static str,
    pub age: String,
    /// Links to other issue dates.
    pub earlier: Option<String>,
    pub later: Option<String>,
    pub latest: Option<String>,
    /// The page's other parameters, for the date's form.
    pub kept: Vec<(String, String)>,
}

impl Frame {
    pub fn new(path: &str, title: &str) -> Self {
        let root = format!("./{}", "../".repeat(path.matches('/').count().saturating_sub(1)));
        Self { root, path: path.to_owned(), title: title.to_owned(), carried: String::new(), banner: None }
    }

    /// Its forecast is the latest, but of the day before.
    pub fn is_a_day_old(&self) -> bool {
        self.banner.as_ref().is_some_and(|banner| banner.tone == "old")
    }

    pub fn gauge_link(&self, id: &str) -> String {
        format!("{}gauges/{}{}", self.root, escaped(id), self.carried)
    }
}

impl Service {
    /// For a page that shows one run.
    pub(super) async fn framed(
        &self,
        mut frame: Frame,
        query: RunQuery,
        link: &Link,
    ) -> Result<(Frame, Standing), Problem> {
        // By its date or not, the latest run is shown with its open alerts and its age.
        let latest = self.standing(RunQuery { issued: None, kind: query.kind }).await?;
        let newest = latest.run.as_ref().map(|info| (info.run.kind, info.run.issue_date));
        let is_latest = query.issued.is_none_or(|date| newest.is_some_and(|(_, issued)| issued == date));
        let query = RunQuery { issued: query.issued.filter(|_| !is_latest), ..query };
        if !is_latest || query.kind.is_some() {
            let pairs = [
                ("issued", query.issued.map(|date| date.to_string())),
                ("kind", query.kind.map(|kind| kind.name().into())),
            ];
            frame.carried = format!("?{}", serde_urlencoded::to_string(pairs).unwrap_or_default());
        }
        let standing = if is_latest { latest } else { self.standing(query).await? };
        if let Some(RunInfo { run, stale, .. }) = &standing.run {
            let [earlier, later] = self.store.dates_around(run.kind, run.issue_date).await?;
            let issued = format!(
                "issued {} at {}",
                words::age(self.clock.now() - run.issued_at),
                run.issued_at.format("%R UTC")
            );
            let (tone, age) = match run.kind {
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
            let step = |date: NaiveDate| {
                // Without its date, the page goes on to the next forecast by itself.
                let issued = if newest == Some((run.kind, date)) { String::new() } else { date.to_string() };
                link.query(&[("issued", &issued), ("kind", run.kind.name()), ("page", "")])
            };
            frame.banner = Some(Banner {
                date: run.issue_date,
                tone,
                age,
                earlier: earlier.map(step),
                later: later.map(step),
                latest: (!frame.carried.is_empty()).then(|| link.query(&[("issued", ""), ("kind", "")])),
                kept: link
                    .pairs(&[("issued", "")])
                    .map(|(name, value)| (name.into(), value.into()))
                    .collect(),
            });
        }
        Ok((frame, standing))
    }
}
