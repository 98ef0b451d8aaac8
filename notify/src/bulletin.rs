//! Formats a bulletin, for a message and for a page.

use alerts::bulletin::{Bulletin, BulletinGauge, Section, Topic};

use crate::{MessageFormatter, message::format_flow};

/// One gauge of a bulletin, in words. A cell is empty if it does not apply.
pub struct BulletinRow {
    pub severity: String,
    pub river: String,
    pub place: String,
    pub height: String,
    pub day: String,
    pub chance: String,
    pub remarks: Vec<String>,
}

impl MessageFormatter<'_> {
    pub fn bulletin_headline(self, bulletin: &Bulletin) -> String {
        let [new, rising, unknown] = [Topic::New, Topic::Rising, Topic::Unknown]
            .map(|wanted| bulletin.count(|topic| topic == wanted).to_string());
        let (date, alerts) =
            (bulletin.date.to_string(), bulletin.count(Topic::is_open_alert) + bulletin.held_alerts);
        self.phrase(
            if bulletin.stale { "bulletin_stale" } else { "bulletin.daily" },
            &[
                ("date", &date),
                ("alerts", &alerts.to_string()),
                ("new", &new),
                ("rising", &rising),
                ("unknown", &unknown),
            ],
        )
    }

    /// Says that there is nothing to list, or that alerts are left out.
    fn bulletin_remark(self, bulletin: &Bulletin) -> Option<String> {
        match bulletin.held_alerts {
            0 => {
                (bulletin.sections.is_empty() && !bulletin.stale).then(|| self.phrase("bulletin_quiet", &[]))
            }
            count => Some(self.phrase("bulletin_held", &[("count", &count.to_string())])),
        }
    }

    /// The lines between the headline and the sections.
    pub fn bulletin_summary(self, bulletin: &Bulletin) -> Vec<String> {
        let degraded = (bulletin.degraded_gauges > 0)
            .then(|| self.phrase("bulletin_degraded", &[("count", &bulletin.degraded_gauges.to_string())]));
        let people = bulletin
            .people
            .map(|people| self.phrase("people_total", &[("people", &self.people_sentence(people))]));
        [self.bulletin_remark(bulletin), degraded, people].into_iter().flatten().collect()
    }

    pub fn section_heading(self, section: &Section) -> String {
        format!("{} ({})", self.phrase(&format!("topic_{}", section.topic.into_str()), &[]), section.count)
    }

    pub fn section_rest(self, section: &Section) -> Option<String> {
        let rest = section.count - section.gauges.len();
        (rest > 0).then(|| self.phrase("bulletin_more", &[("count", &rest.to_string())]))
    }

    pub fn bulletin_row(self, BulletinGauge { gauge, previous_severity }: &BulletinGauge) -> BulletinRow {
        let severity = self.phrase(gauge.severity.into_str(), &[]);
        let severity = match previous_severity.filter(|&previous| previous != gauge.severity) {
            Some(previous) => {
                let previous = self.phrase(previous.into_str(), &[]);
                self.phrase("bulletin_was", &[("severity", &severity), ("previous", &previous)])
            }
            None => severity,
        };
        // If only a reading raises the alert, the forecast's likeliest day would seem to deny it.
        let peak =
            gauge.peak.filter(|peak| gauge.high_reading.is_none() || peak.deciding_probability() >= 0.01);
        let height = peak.map(|peak| {
            let flow = format!("{} m³/s", format_flow(peak.q50_m3s.into()));
            gauge.heights.map_or(flow.clone(), |heights| format!("{:.2} m ({flow})", heights.q50_m))
        });
        let chance = peak.map(|peak| {
            let (percent, until) =
                (wording::percent(peak.deciding_probability()), peak.within_until.unwrap_or(peak.valid_date));
            let level = self.level(peak.return_period_years, peak.threshold_m3s);
            self.phrase(
                "bulletin_chance",
                &[("percent", &percent), ("level", &level), ("until", &until.to_string())],
            )
        });
        let held = gauge
            .review
            .held_until
            .map(|time| self.phrase("held", &[("time", &time.format("%R").to_string())]));
        let beyond = peak
            .and(gauge.heights)
            .filter(|heights| heights.beyond_rating)
            .map(|_| self.phrase("beyond_rating", &[]));
        let remarks = [self.reading_line(gauge), self.people_line(gauge), held]
            .into_iter()
            .chain(self.review_lines(gauge));
        BulletinRow {
            severity,
            river: gauge.name.clone(),
            place: format!("{:.3}, {:.3}", gauge.lat, gauge.lon),
            height: height.unwrap_or_default(),
            day: peak.map(|peak| peak.valid_date.to_string()).unwrap_or_default(),
            chance: chance.unwrap_or_default(),
            remarks: remarks.chain(self.doubt_lines(gauge)).chain([beyond]).flatten().collect(),
        }
    }

    pub fn bulletin_lines(self, bulletin: &Bulletin) -> Vec<String> {
        let mut lines = self.bulletin_summary(bulletin);
        for section in &bulletin.sections {
            lines.extend([String::new(), self.section_heading(section).to_uppercase()]);
            for row in section.gauges.iter().map(|gauge| self.bulletin_row(gauge)) {
                lines.push(format!("- {} ({}): {}", row.river, row.place, row.severity));
                let cells =
                    [("column_chance", row.chance), ("column_day", row.day), ("column_height", row.height)];
                let cells = cells.into_iter().filter(|(_, cell)| !cell.is_empty());
                let cells = cells.map(|(key, cell)| format!("{}: {cell}", self.phrase(key, &[])));
                lines.extend(cells.chain(row.remarks).map(|line| format!("  {line}")));
            }
            lines.extend(self.section_rest(section));
        }
        lines.push(String::new());
        lines
    }
}
