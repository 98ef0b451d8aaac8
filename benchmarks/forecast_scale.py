"""Times one forecast of many basins, which are copies of CAMELS-US ones with their thresholds.

Its 50 members are weeks of the six years before, so no weather model is timed.

Usage: python3 benchmarks/forecast_scale.py PROJECT_DIR MODEL_FILE BASINS    (the project has imported CAMELS-US)
"""

import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

# The hindcast starts on 1 January of the year before, so the end of a year is the slowest.
ISSUE_DATE, YEARS = "1996-12-31", (1990, 1996)


def replicate(original: Path, copy: Path, basins: int) -> None:
    with closing(sqlite3.connect(copy)) as store, store:
        store.execute("ATTACH ? AS original", [str(original)])
        for (statement,) in store.execute("SELECT sql FROM original.sqlite_master WHERE sql NOT NULL").fetchall():
            store.execute(statement)
        store.execute("INSERT INTO _sqlx_migrations SELECT * FROM original._sqlx_migrations")
        ids = [row[0] for row in store.execute("SELECT id FROM original.gauges")]
        for number in range(basins):
            names = [f"copy-{number:06}", ids[number % len(ids)]]
            store.execute(
                "INSERT INTO gauges SELECT ?, name, search_text, lat, lon, area_km2, water_year_start_month, attributes"
                " FROM original.gauges WHERE id = ?",
                names,
            )
            store.execute(
                "INSERT INTO series_blocks SELECT ?, year, source, variable, daily_values FROM original.series_blocks"
                " WHERE gauge_id = ? AND year BETWEEN ? AND ? AND source IN ('daymet', 'usgs')",
                [*names, *YEARS],
            )
            store.execute(
                "INSERT INTO calibrations SELECT ?, model, settings, changed_from, body FROM original.calibrations"
                " WHERE gauge_id = ? AND changed_from IS NULL",
                names,
            )


def forecast(project: str, model: str) -> tuple[float, float]:
    """Its seconds and its peak memory in GB."""
    options = ["--date", ISSUE_DATE, "--weather", "climatology", "--members", "50", "--model", model]
    started = time.monotonic()
    with tempfile.TemporaryFile("w+") as output:
        child = subprocess.Popen(["target/release/floodcast", "-C", project, "forecast", *options], stdout=output)
        _, status, usage = os.wait4(child.pid, 0)
        if status != 0:
            sys.exit("the forecast failed")
        output.seek(0)
        print(output.readline(), end="")
    return time.monotonic() - started, usage.ru_maxrss * 1024 / 1e9


def main(project: str, model: str, basins: str) -> None:
    forecast(project, model)
    with tempfile.TemporaryDirectory() as folder:
        replicate(Path(project) / "floodcast.db", Path(folder) / "floodcast.db", int(basins))
        os.sync()
        seconds, gigabytes = forecast(folder, model)
    print(f"{basins} basins: {seconds:.1f} s, {gigabytes:.2f} GB")


if __name__ == "__main__":
    main(*sys.argv[1:])
