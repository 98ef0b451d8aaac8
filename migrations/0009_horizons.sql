-- Each block of weather forecasts records how many days each of its forecasts has.
-- Earlier blocks had seven days, and earlier ensembles nine.
ALTER TABLE weather_forecasts ADD COLUMN lead_days BIGINT NOT NULL DEFAULT 7;
ALTER TABLE weather_ensembles ADD COLUMN lead_days BIGINT NOT NULL DEFAULT 9;
