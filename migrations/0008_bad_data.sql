-- The last two days of each flow or level that came with times of day.
CREATE TABLE timed_readings (
    gauge_id TEXT NOT NULL REFERENCES gauges (id),
    source   TEXT NOT NULL,
    variable TEXT NOT NULL,
    -- JSON: each time with its value.
    body     TEXT NOT NULL,
    PRIMARY KEY (gauge_id, source, variable)
);

-- The land that a gauge's CAP messages warn.
CREATE TABLE alert_areas (
    gauge_id    TEXT PRIMARY KEY REFERENCES gauges (id),
    -- As in a GeoJSON MultiPolygon.
    coordinates TEXT NOT NULL
);

-- A confidence now depends on the forecast's weather and readings. The rows are derived again from the scores.
DELETE FROM confidences;
ALTER TABLE confidences RENAME COLUMN confidence TO track_record;
