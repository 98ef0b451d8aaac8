-- One schema for SQLite and PostgreSQL: only TEXT, BIGINT, DOUBLE PRECISION and BYTEA.
-- Dates are ISO text. A `body` is JSON; what is searched by also has a column of its own.

-- Each import that changed something.
CREATE TABLE imports (
    revision    BIGINT PRIMARY KEY,
    description TEXT NOT NULL,
    imported_at TEXT NOT NULL
);

CREATE TABLE gauges (
    id                     TEXT PRIMARY KEY,
    name                   TEXT NOT NULL,
    search_text            TEXT NOT NULL,
    lat                    DOUBLE PRECISION NOT NULL,
    lon                    DOUBLE PRECISION NOT NULL,
    area_km2               DOUBLE PRECISION NOT NULL,
    water_year_start_month BIGINT,
    attributes             TEXT NOT NULL
);

CREATE TABLE basins (
    gauge_id    TEXT PRIMARY KEY REFERENCES gauges (id),
    -- As in a GeoJSON MultiPolygon.
    coordinates TEXT NOT NULL
);

CREATE TABLE series_blocks (
    gauge_id     TEXT NOT NULL REFERENCES gauges (id),
    year         BIGINT NOT NULL,
    source       TEXT NOT NULL,
    variable     TEXT NOT NULL,
    -- A little-endian f32 for each day from 1 January; NaN is missing.
    daily_values BYTEA NOT NULL,
    PRIMARY KEY (gauge_id, year, source, variable)
);

CREATE TABLE calibrations (
    gauge_id     TEXT NOT NULL REFERENCES gauges (id),
    model        TEXT NOT NULL,
    settings     TEXT NOT NULL,
    -- The earliest day that imports have added or changed since the fit.
    changed_from TEXT,
    body         TEXT NOT NULL,
    PRIMARY KEY (gauge_id, model)
);

-- Of the runs of one kind and date, the last supersedes the others.
CREATE TABLE runs (
    id          BIGINT PRIMARY KEY,
    kind        TEXT NOT NULL,
    issue_date  TEXT NOT NULL,
    inputs_hash TEXT NOT NULL,
    body        TEXT NOT NULL
);
CREATE INDEX runs_by_date ON runs (kind, issue_date, id);

CREATE TABLE forecasts (
    run_id   BIGINT NOT NULL REFERENCES runs (id),
    gauge_id TEXT NOT NULL REFERENCES gauges (id),
    -- 0 unknown, 1 normal, 2 warning, 3 danger, 4 extreme.
    severity BIGINT NOT NULL,
    body     TEXT NOT NULL,
    -- For each lead from 1, the mean and the 25 quantiles in m³/s, as little-endian f32.
    days     BYTEA NOT NULL,
    PRIMARY KEY (run_id, gauge_id)
);

CREATE TABLE alerts (
    id        TEXT PRIMARY KEY,
    gauge_id  TEXT NOT NULL REFERENCES gauges (id),
    kind      TEXT NOT NULL,
    severity  BIGINT NOT NULL,
    opened_on TEXT NOT NULL,
    ended_on  TEXT,
    body      TEXT NOT NULL
);
CREATE INDEX alerts_by_end ON alerts (kind, ended_on, gauge_id);

CREATE TABLE evaluations (
    id   BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    -- Null until it is finished.
    body TEXT
);

CREATE TABLE reforecasts (
    evaluation_id BIGINT NOT NULL REFERENCES evaluations (id) ON DELETE CASCADE,
    gauge_id      TEXT NOT NULL REFERENCES gauges (id),
    -- Of the issue dates.
    year          BIGINT NOT NULL,
    -- For each forecast day, as little-endian f32: the issue date in days from 1 January, the lead,
    -- 1 if readings were used, then the mean and the 25 quantiles in m³/s.
    days          BYTEA NOT NULL,
    PRIMARY KEY (evaluation_id, gauge_id, year)
);

CREATE TABLE scores (
    evaluation_id BIGINT NOT NULL REFERENCES evaluations (id) ON DELETE CASCADE,
    gauge_id      TEXT NOT NULL REFERENCES gauges (id),
    lead_days     BIGINT NOT NULL,
    body          TEXT NOT NULL,
    PRIMARY KEY (gauge_id, evaluation_id, lead_days)
);
