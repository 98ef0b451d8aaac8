-- JSON: rating tables, official flood levels, excluded days and the choice of weather source.
ALTER TABLE gauges ADD COLUMN station TEXT NOT NULL DEFAULT '{}';

-- The members of a weather service's ensemble. Their mean is in weather_forecasts.
CREATE TABLE weather_ensembles (
    gauge_id   TEXT NOT NULL REFERENCES gauges (id),
    issue_date TEXT NOT NULL,
    source     TEXT NOT NULL,
    -- For each member, as little-endian f32: its number, then precipitation in mm and temperature
    -- in °C for nine days from the issue date; NaN is missing.
    members    BYTEA NOT NULL,
    PRIMARY KEY (gauge_id, issue_date, source)
);

-- Each name in weather_forecasts, with the issue dates that it spans.
CREATE TABLE weather_forecast_sources (
    source      TEXT PRIMARY KEY,
    first_date  TEXT NOT NULL,
    last_date   TEXT NOT NULL,
    is_ensemble BIGINT NOT NULL
);
INSERT INTO weather_forecast_sources
SELECT source, CAST(MIN(year) AS TEXT) || '-01-01', CAST(MAX(year) AS TEXT) || '-12-31', 0
FROM weather_forecasts GROUP BY source;

-- The gauges that `fetch` keeps up to date.
CREATE TABLE feeds (
    gauge_id TEXT PRIMARY KEY REFERENCES gauges (id),
    body     TEXT NOT NULL
);

-- What one command leaves for the next, such as how much of each service's quota is spent.
CREATE TABLE memos (
    name TEXT PRIMARY KEY,
    body TEXT NOT NULL
);
