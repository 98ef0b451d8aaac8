-- A box of 100,000 gauges is searched in these indexes alone, without reading the wide rows.
CREATE INDEX gauges_in_brief ON gauges (id, lat, lon, name, search_text);
CREATE UNIQUE INDEX forecasts_by_severity ON forecasts (run_id, severity, gauge_id);
CREATE INDEX alerts_by_gauge ON alerts (gauge_id, kind, ended_on);
CREATE INDEX scores_by_lead ON scores (evaluation_id, lead_days, gauge_id);

-- What its scores say of each gauge under each river model. It is derived when an evaluation is finished.
CREATE TABLE confidences (
    gauge_id   TEXT NOT NULL REFERENCES gauges (id),
    model      TEXT NOT NULL,
    confidence TEXT NOT NULL,
    PRIMARY KEY (gauge_id, model)
);
