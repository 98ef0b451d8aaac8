"""Runs a season day by day twice, with sound data and with faults, and compares the severities.

Usage: python3 benchmarks/faulty_season.py FLOODCAST DATA FIRST_DAY LAST_DAY    (needs pandas, xarray and zarr)

DATA has gauges.csv, a file for each gauge in series/, and archived forecasts in GFS/timeseries.zarr, as Caravan
MultiMet lays them out.
"""

import io
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import xarray as xr

PROGRAM, DATA = str(Path(sys.argv[1]).resolve()), Path(sys.argv[2]).resolve()
SEASON = pd.date_range(sys.argv[3], sys.argv[4])
DAY = pd.Timedelta(days=1)
ORDER = ["normal", "warning", "danger", "extreme"]
FLOW, RAIN = "discharge_m3s", "precipitation_mm"
# For each kind of fault: the chance that it starts on a day at a gauge, and how many days it lasts.
FAULTS = {"spike": (0.01, 1), "zero": (0.005, 3), "stuck": (0.003, 12), "missing": (0.01, 2), "rain": (0.01, 1)}
# Sensors fail most often in floods. This is the chance of a zero after a day among the highest 1 %.
ZERO_AFTER_FLOOD = 0.2
# The chances that a day's weather forecast does not come, and that it has only five days.
NO_FORECAST, SHORT_FORECAST = 0.05, 0.05


def floodcast(folder: Path, today: pd.Timestamp, *arguments: str) -> str:
    environment = os.environ | {"FLOODCAST_NOW": f"{today:%F}T09:00:00Z", "RAYON_NUM_THREADS": "1"}
    return subprocess.run([PROGRAM, *arguments], cwd=folder, env=environment, capture_output=True, text=True).stdout


def pi_forecasts(archive: xr.Dataset, dates: list[pd.Timestamp], leads: int) -> str:
    parts = []
    for name, header in [("gfs_total_precipitation", "accumulative P.fc mm"), ("gfs_temperature_2m", "mean T.fc oC")]:
        kind, parameter, unit = header.split()
        table = archive[name].reindex(date=dates).to_series().unstack("lead_time")
        for (basin, date), values in table.dropna().iterrows():
            events = [
                f"<event date='{date + lead * DAY:%F}' time='00:00:00' value='{value:.2f}'/>"
                for lead, value in enumerate(values.iloc[:leads], 1)
            ]
            parts.append(
                f"<series><header><type>{kind}</type><locationId>{basin.removeprefix('camels_')}</locationId>"
                f"<parameterId>{parameter}</parameterId><forecastDate date='{date:%F}' time='00:00:00'/>"
                f"<units>{unit}</units></header>{''.join(events)}</series>"
            )
    return f"<TimeSeries>{''.join(parts)}</TimeSeries>"


def with_faults(record: pd.DataFrame, draw: random.Random) -> pd.DataFrame:
    record, high_m3s, free_from = record.assign(fault=""), record[FLOW].quantile(0.99), SEASON[0]
    for day in SEASON:
        before_m3s = record[FLOW][day - DAY]
        chances = FAULTS | ({"zero": (ZERO_AFTER_FLOOD, 3)} if before_m3s > high_m3s else {})
        kinds = [kind for kind, (chance, _) in chances.items() if draw.random() < chance]
        if day < free_from or not kinds or kinds[0] == "rain" and not 2 < record[RAIN][day] < 19:
            continue
        kind, free_from = kinds[0], day + FAULTS[kinds[0]][1] * DAY
        column = RAIN if kind == "rain" else FLOW
        wrong = {"zero": 0, "stuck": before_m3s, "missing": float("nan")}.get(kind, 100 * record[column][day])
        record.loc[day : free_from - DAY, [column, "fault"]] = [wrong, kind]
    return record


def season(has_faults: bool) -> pd.DataFrame:
    """Each day's severity at each gauge, with the last fault of the week before."""
    archive, draw = xr.open_zarr(DATA / "GFS/timeseries.zarr", chunks=None).load(), random.Random(1)
    records = {}
    for path in sorted(DATA.glob("series/*.csv")):
        record = pd.read_csv(path, index_col="date", parse_dates=True)
        records[path.stem] = with_faults(record, draw) if has_faults else record.assign(fault="")
    days = pd.concat(records, names=["gauge_id"]).reset_index()
    with tempfile.TemporaryDirectory() as name:
        folder, results = Path(name), []

        def send(today: pd.Timestamp, observed: pd.DataFrame, forecasts: str) -> None:
            observed.drop(columns="fault").to_csv(folder / "days.csv", index=False)
            (folder / "gfs.xml").write_text(forecasts)
            floodcast(folder, today, "import", "series", "days.csv", "--skip-impossible", "--missing", "none")
            floodcast(folder, today, "import", "series", "gfs.xml", "--source", "gfs")

        floodcast(folder, SEASON[0], "import", "gauges", str(DATA / "gauges.csv"))
        year_before = list(pd.date_range(end=SEASON[0] - DAY, periods=365))
        send(SEASON[0], days[days.date < SEASON[0]], pi_forecasts(archive, year_before, 7))
        for today in SEASON:
            leads = draw.choices([0, 5, 7], [NO_FORECAST, SHORT_FORECAST, 1 - NO_FORECAST - SHORT_FORECAST])[0]
            leads = leads if has_faults else 7
            send(today, days[days.date == today - DAY], pi_forecasts(archive, [today], leads))
            if has_faults and today == SEASON[len(SEASON) // 4]:
                floodcast(folder, today + 120 * DAY, "run")
            floodcast(folder, today, "run")
            issued = pd.read_csv(io.StringIO(floodcast(folder, today, "export", "forecast")), dtype=str)
            week = days[days.date.between(today - 7 * DAY, today - DAY) & (days.fault != "")]
            last = week.groupby("gauge_id").fault.last()
            issued = issued.drop_duplicates("gauge_id").assign(date=today)
            weather = {0: "no forecast", 5: "short forecast"}.get(leads)
            results.append(issued.assign(fault=weather or [last.get(id, "earlier or none") for id in issued.gauge_id]))
            print(f"\r{today:%F}", end="", file=sys.stderr)
    starts = (days.fault != "") & (days.fault != days.fault.shift())
    print(f"\nFaults: {dict(Counter(days.fault[starts]))}", file=sys.stderr)
    return pd.concat(results).set_index(["date", "gauge_id"])


def outcome(clean: str, faulted: str) -> str:
    if faulted == clean or "unknown" in (clean, faulted):
        return "same" if faulted == clean else "unknown in one"
    return "lower" if ORDER.index(faulted) < ORDER.index(clean) else "higher"


def main() -> None:
    with ThreadPoolExecutor() as pool:
        clean, faulted = pool.map(season, [False, True])
    both = faulted.assign(clean=clean.severity)
    both["outcome"] = [outcome(*pair) for pair in zip(both.clean, both.severity)]
    print(pd.crosstab(both.clean, both.severity, margins=True))
    print(pd.crosstab(both.fault, both.outcome, margins=True))
    print(both[both.outcome.isin(["lower", "higher"])][["clean", "severity", "fault", "p_warning"]].to_string())


if __name__ == "__main__":
    main()
