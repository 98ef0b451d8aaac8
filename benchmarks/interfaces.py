"""Times each feature through the command line, Python and the API, on a small input and on a large one.

The projects have 4 and 40 real rivers. Nothing is downloaded: `fetch` calls a local stand-in for Open-Meteo.

Usage: python3 benchmarks/interfaces.py PROJECT TERRAIN    (needs the package floodcast)
PROJECT has imported CAMELS-CH. TERRAIN has the folders rhine, glofas, jamaica and muncy, as for `make check-terrain`.
"""

import json
import os
import re
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import lru_cache
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import floodcast
import pandas as pd
from grid_server import serve

PROGRAM = Path("target/release/floodcast").resolve()
SOURCE, TERRAIN = (Path(name).resolve() for name in sys.argv[1:])
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
SIZES = [4, 40]
VALUES = ["discharge_m3s", "precipitation_mm", "temperature_c"]
BASINS = [("rhine/rhine_d8.tif", 47.56, 7.62, 35_900), ("glofas/ldd.tif", -1.925, -55.525, 4_680_000)]
FLOOD_MAPS = [
    ((17.9, -77.27), "m", ["jamaica/depth_1in10.tif", "jamaica/depth_1in200.tif"]),
    ((41.21, -76.79), "ft", [f"muncy/depth_{percent}pct_projected_clipped.tif" for percent in ["10", "01"]]),
]
# A child's peak memory includes that of its parent, so a small process starts the program.
LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print("\\n", time.perf_counter() - started, usage.ru_maxrss / 1024)
sys.exit(status != 0)
"""

# By feature and interface: a cell for each size.
cells: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))


def duration(seconds: float) -> str:
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def program(folder: Path, command: str, feature: str | None = None) -> str:
    launch = [sys.executable, "-S", "-c", LAUNCHER, str(PROGRAM), "-C", str(folder), *command.split()]
    ran = subprocess.run(launch, capture_output=True, text=True, cwd=folder)
    assert ran.returncode == 0, (command, ran.stderr)
    if feature:
        seconds, megabytes = map(float, ran.stdout.split()[-2:])
        cells[feature]["program"].append(f"{duration(seconds)}, {megabytes:.0f} MB")
    return ran.stdout


def timed(feature: str, interface: str, call: Callable[[], object], repeats: int = 1) -> None:
    seconds = []
    for _ in range(repeats):
        started = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - started)
    cells[feature][interface].append(duration(statistics.median(seconds)))


@contextmanager
def served(folder: Path) -> Iterator[Callable[..., None]]:
    """Gives a function that times a request. A job is timed until it is done."""
    key = re.findall(r"\S{30,}", program(folder, "key create benchmark --role operator"))[0]
    command = [str(PROGRAM), "-C", str(folder), "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        assert server.stdout
        address = re.findall(r"http://\S+", server.stdout.readline())[0]

        def ask(path: str, body: object = None) -> None:
            headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
            request = urllib.request.Request(address + path, json.dumps(body).encode() if body else None, headers)
            reply = OPENER.open(request).read()
            if path.startswith("/v1/jobs") and (job := json.loads(reply))["state"] != "done":
                assert job["state"] in ["queued", "running"], job
                time.sleep(0.01)
                ask(f"/v1/jobs/{job['id']}")

        try:
            yield lambda feature, *request: timed(feature, "api", lambda: ask(*request), 3)
        finally:
            server.terminate()


def two_projects(folder: Path, gauges: pd.DataFrame, settings: str = "") -> floodcast.Project:
    """The program's project is `folder`. Python gets one of its own, so that neither finds the other's results."""
    for own in [folder, folder / "python"]:
        own.mkdir()
        (own / "floodcast.toml").write_text(settings)
        floodcast.Project(own).import_gauges(gauges)
    return floodcast.Project(folder / "python")


def rivers(count: int) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The first gauges that have twenty years of data."""
    with closing(sqlite3.connect(SOURCE / "floodcast.db")) as store:
        gauges = pd.read_sql("SELECT id, name, lat, lon, area_km2 FROM gauges ORDER BY id", store)
    source, records = floodcast.Project(SOURCE), {}
    for gauge in gauges.id:
        record = source.series(gauge, start="2001-01-01", end="2020-12-31").groupby("date")[VALUES].first().dropna()
        if len(record) > 7000:
            records[gauge] = record
        if len(records) == count:
            return gauges[gauges.id.isin(records)], pd.concat(records, names=["gauge_id"])
    raise SystemExit(f"{SOURCE} has fewer than {count} gauges with data from 2001 to 2020")


def time_rivers(folder: Path, count: int) -> None:
    gauges, series = rivers(count)
    project, first = two_projects(folder, gauges), gauges.id.iloc[0]
    series.to_csv(folder / "series.csv")
    trigger = {"name": "All", "gauges": list(gauges.id), "return_period_years": 2, "probability": 0.3}
    trigger["max_lead_days"] = 3
    (folder / "trigger.json").write_text(json.dumps(trigger))
    weather, years = "--weather climatology", "--from 2016-01-01 --to 2020-12-31"
    features: list[tuple[str, str, Callable[[], object]]] = [
        ("Import 20 years", "import series series.csv", lambda: project.import_series(series)),
        (
            "First forecast, with thresholds",
            f"forecast --date 2020-12-01 {weather}",
            lambda: project.forecast("2020-12-01", weather="climatology"),
        ),
        (
            "Next forecast",
            f"forecast --date 2020-12-02 {weather}",
            lambda: project.forecast("2020-12-02", weather="climatology"),
        ),
        (
            "Evaluate 5 years",
            f"evaluate river {years} --weather observed --scores scores.csv",
            lambda: project.evaluate("2016-01-01", "2020-12-31", weather="observed"),
        ),
        ("Backtest on all gauges", "backtest trigger.json --json", lambda: project.backtest(trigger)),
        ("Export a forecast", "export forecast --out forecast.csv", project.stored_forecast),
        (
            "Export the mixture",
            f"export mixture --date 2020-12-02 {weather} --out mixture.csv",
            lambda: project.mixture("2020-12-02", weather="climatology"),
        ),
        (
            "Train for 100 steps",
            "train river --steps 100 --out model",
            lambda: project.train(steps=100, out=project.folder / "model"),
        ),
    ]
    for feature, command, call in features:
        program(folder, command, feature)
        timed(feature, "python", call)
    with served(folder) as ask:
        ask("Backtest on all gauges", "/v1/backtests", trigger)
        ask("Export a forecast", "/v1/export/forecast?format=csv")
        ask("The map's gauges", "/map.json")
        ask("A gauge's page", f"/gauges/{first}")
        ask("The skill page of all gauges", "/skill")


@lru_cache
def open_meteo_point(first_day: str, last_day: str, names: str, members: int) -> str:
    hours = pd.date_range(first_day, f"{last_day} 23:00", freq="h")
    hourly: dict[str, list[float] | list[str]] = {"time": list(hours.strftime("%Y-%m-%dT%H:%M"))}
    units = {}
    for name in names.split(","):
        for member in range(members):
            column = f"{name}_member{member:02}" if member else name
            hourly[column] = [(7 * hour + member) % 11 / 20 for hour in range(len(hours))]
            units[column] = "mm" if name == "precipitation" else "°C"
    return json.dumps({"utc_offset_seconds": 0, "hourly_units": units, "hourly": hourly})


def open_meteo(path: str) -> bytes | None:
    if not path.startswith("/open_meteo"):
        return None
    query, today = dict(parse_qsl(urlsplit(path).query)), pd.Timestamp(os.environ["FLOODCAST_NOW"][:10])
    first = query.get("start_date", f"{today - pd.Timedelta(days=int(query.get('past_days', 0))):%F}")
    last = query.get("end_date", f"{today + pd.Timedelta(days=int(query.get('forecast_days', 7)) - 1):%F}")
    point = open_meteo_point(first, last, query["hourly"], 51 if "ensemble" in path else 1)
    points = query["latitude"].count(",") + 1
    return (point if points == 1 else f"[{','.join([point] * points)}]").encode()


def time_fetch(folder: Path, count: int) -> None:
    feeds = "ensemble = 'ifs'\nrain = []\nglofas = false\narchived_forecasts = false\nflood_maps = false\n"
    gauges = pd.DataFrame({"id": [f"g{n}" for n in range(count)], "lat": 47, "lon": range(count), "area_km2": 100})
    project = two_projects(folder, gauges, f"[feeds]\n{feeds}history_years = 2\n{serve(open_meteo)}")
    os.environ["FLOODCAST_NOW"] = "2021-06-01T09:00:00Z"
    for own in [folder, project.folder]:
        program(own, f"add {' '.join(gauges.id)}")
    os.environ["FLOODCAST_NOW"] = "2021-06-02T09:00:00Z"
    timed("Fetch a morning's weather", "python", lambda: project.run("fetch"))
    program(folder, "fetch", "Fetch a morning's weather")
    del os.environ["FLOODCAST_NOW"]


def time_terrain(folder: Path, size: int) -> None:
    (file, lat, lon, area_km2), (position, unit, maps) = BASINS[size], FLOOD_MAPS[size]
    gauge = {"id": "g", "lat": position[0], "lon": position[1], "area_km2": 1500}
    settings = f"[basins]\ndirections = '{TERRAIN / file}'\n{serve(open_meteo)}"
    project = two_projects(folder, pd.DataFrame([gauge]), settings)
    program(folder, f"basin --lat {lat} --lon {lon} --area-km2 {area_km2} --directions {TERRAIN / file}", "Basin")
    timed("Basin", "python", lambda: floodcast.delineate(lat, lon, area_km2=area_km2, directions=TERRAIN / file))
    for years, name in zip([10, 100], maps, strict=True):
        for own in [floodcast.Project(folder), project]:
            own.run("import flood-map", TERRAIN / name, gauge="g", return_period_years=years, depth_unit=unit)
    program(folder, "export flood-map --gauge g --return-period-years 50 --out map.tif", "Flood map")
    out = folder / "python.tif"
    timed("Flood map", "python", lambda: project.run("export flood-map", gauge="g", return_period_years=50, out=out))
    with served(folder) as ask:
        ask("Basin", "/v1/jobs", {"kind": "basin", "lat": lat, "lon": lon, "area_km2": area_km2})
        ask("Flood map", "/v1/gauges/g/flood-map?format=geotiff&return_period_years=50")


def main() -> None:
    # With a key there is no quota to wait for.
    os.environ |= {"NO_PROXY": "*", "OPEN_METEO_API_KEY": "none"}
    warnings.simplefilter("ignore", floodcast.FloodcastWarning)
    for size, count in enumerate(SIZES):
        with tempfile.TemporaryDirectory() as folder:
            time_rivers(Path(folder, "rivers"), count)
            time_fetch(Path(folder, "fetch"), count)
            time_terrain(Path(folder, "terrain"), size)
    print(
        "| Feature | Command line, small | large | Python, small | large | API, small | large |\n" + "| --- " * 7 + "|"
    )
    for feature, own in cells.items():
        row = [cell for interface in ["program", "python", "api"] for cell in own[interface] or ["", ""]]
        print(f"| {feature} | {' | '.join(row)} |".replace("  ", " "))


if __name__ == "__main__":
    main()
