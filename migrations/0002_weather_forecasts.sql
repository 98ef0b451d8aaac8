-- What a weather service forecast for a basin.
CREATE TABLE weather_forecasts (
    gauge_id TEXT NOT NULL REFERENCES gauges (id),
    -- Of the issue dates.
    year     BIGINT NOT NULL,
    source   TEXT NOT NULL,
    -- For each issue date from 1 January and each lead from 1 to 7, precipitation in mm and
    -- temperature in °C, as little-endian f32; NaN is missing.
    weeks    BYTEA NOT NULL,
    PRIMARY KEY (gauge_id, year, source)
);
