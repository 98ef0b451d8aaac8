//! The daily bulletin, as a page that prints.

use alerts::{
    Coverage,
    bulletin::{Bulletin, Topic},
};
use askama::Template;
use axum::extract::State;
use chrono::NaiveDate;
use engine::bulletin::{LISTED, bulletin};
use gauges::{BoundingBox, RunKind};
use notify::MessageFormatter;
use serde::Deserialize;

use super::{Frame, Page, html};
use crate::{
    Service,
    request::{Limit, Params},
    run_query::RunQuery,
};

#[derive(Deserialize)]
pub struct BulletinQuery {
    issued: Option<NaiveDate>,
    kind: Option<RunKind>,
    bbox: Option<BoundingBox>,
    language: Option<String>,
    limit: Option<Limit>,
}

#[derive(Template)]
#[template(path = "bulletin.html")]
struct BulletinPage<'a> {
    frame: Frame,
    /// `None` before the first forecast.
    bulletin: Option<Bulletin>,
    words: MessageFormatter<'a>,
    language: String,
    /// Each language with its link.
    language_links: Vec<(&'a str, String)>,
    /// The region, with the number of its gauges and the link to all gauges.
    region: Option<(BoundingBox, usize, String)>,
    /// The link that lists every gauge of each section.
    whole: String,
    languages: Vec<&'a str>,
    has_email: bool,
}

impl BulletinPage<'_> {
    fn phrase(&self, key: &str) -> String {
        self.words.phrase(key, &[])
    }

    fn issued(&self, bulletin: &Bulletin) -> String {
        self.words.phrase("issued", &[("date", &bulletin.issue_date.to_string())])
    }
}

pub async fn page(State(service): State<Service>, Params(query, link): Params<BulletinQuery>) -> Page {
    let (language, delivery) = (service.language(query.language.as_deref())?, &service.delivery);
    let words = delivery.phrases.formatter(&language, &delivery.public_url);
    let (frame, run) = (
        Frame::new("/bulletin", &words.phrase("bulletin_title", &[])),
        RunQuery { issued: query.issued, kind: query.kind },
    );
    let (frame, selected) = service.frame_with_run(frame, run, &link).await?;
    let (coverage, limit) = (query.bbox.map(Coverage::from), query.limit.map_or(LISTED, |limit| limit.0));
    html(&BulletinPage {
        frame,
        bulletin: match selected.run {
            Some(_) => Some(bulletin(&service.project, &selected, coverage.as_ref(), limit).await?),
            None => None,
        },
        words,
        language,
        language_links: delivery
            .phrases
            .languages()
            .map(|own| (own, link.query(&[("language", own)])))
            .collect(),
        region: match query.bbox {
            Some(bbox) => Some((
                bbox,
                service.store.count_gauges(selected.view(Some(bbox))).await?,
                link.query(&[("bbox", "")]),
            )),
            None => None,
        },
        whole: link.query(&[("limit", &Limit::MAX.to_string())]),
        languages: delivery.phrases.languages().collect(),
        has_email: delivery.email.is_some(),
    })
}
