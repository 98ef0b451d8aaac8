-- subscriber or forecaster.
ALTER TABLE api_keys ADD COLUMN role TEXT NOT NULL DEFAULT 'subscriber';

-- Every action of the forecaster's desk. It outlasts the forecasts and the gauges that it names.
CREATE TABLE desk_log (
    number   BIGINT PRIMARY KEY,
    gauge_id TEXT NOT NULL,
    body     TEXT NOT NULL
);
CREATE INDEX desk_log_by_gauge ON desk_log (gauge_id, number);

-- The column `severity` is now the issued severity. The body keeps the model's, and the desk's reviews.
ALTER TABLE forecasts ADD COLUMN has_review BIGINT NOT NULL DEFAULT 0;
-- Seconds since 1970.
ALTER TABLE forecasts ADD COLUMN held_until BIGINT;
ALTER TABLE forecasts ADD COLUMN has_suspect BIGINT NOT NULL DEFAULT 0;
CREATE INDEX forecasts_with_review ON forecasts (run_id, held_until, gauge_id) WHERE has_review = 1;
CREATE INDEX forecasts_with_suspect ON forecasts (run_id, gauge_id) WHERE has_suspect = 1;

-- The run of the alert's latest CAP message, and the desk's action if one caused it. Null if no message was sent.
ALTER TABLE alerts ADD COLUMN message_run_id BIGINT;
ALTER TABLE alerts ADD COLUMN message_action BIGINT;
UPDATE alerts SET message_run_id = (
    SELECT r.id FROM runs r JOIN forecasts f ON f.run_id = r.id AND f.gauge_id = alerts.gauge_id
    WHERE r.kind = alerts.kind AND r.issue_date >= alerts.opened_on AND r.issue_date <= COALESCE(alerts.ended_on, '9')
      AND (f.severity > 0 OR r.issue_date = alerts.ended_on AND f.body LIKE '%"withdraws_alert":true%')
    ORDER BY r.issue_date DESC, r.id DESC LIMIT 1);
