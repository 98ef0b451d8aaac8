-- The flows that other models, such as GloFAS, simulated with observed weather.
CREATE TABLE other_simulations (
    gauge_id     TEXT NOT NULL REFERENCES gauges (id),
    year         BIGINT NOT NULL,
    model        TEXT NOT NULL,
    -- The flow in m³/s of each day from 1 January, as little-endian f32; NaN is missing.
    daily_values BYTEA NOT NULL,
    PRIMARY KEY (gauge_id, year, model)
);

-- Their forecasts.
CREATE TABLE other_forecasts (
    gauge_id   TEXT NOT NULL REFERENCES gauges (id),
    issue_date TEXT NOT NULL,
    model      TEXT NOT NULL,
    -- For each member and each lead from 1, the flow in m³/s, as little-endian f32; NaN is missing.
    members    BYTEA NOT NULL,
    lead_days  BIGINT NOT NULL,
    PRIMARY KEY (gauge_id, issue_date, model)
);
