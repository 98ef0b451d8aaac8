"""A daily forecast of many gauges, and the load that their server bears.

The gauges are copies of CAMELS-US ones, scattered around them, with their thresholds and two years of weather and flow.
Each has an ensemble of 50 members and 15 days, taken from its own past, so no weather model is timed.

Usage: python3 benchmarks/scale.py PROJECT NEW_FOLDER GAUGES forecast|load [POSTGRES_URL]
PROJECT has imported CAMELS-US and made a forecast. `load` needs wrk, and the folder that `forecast` left.
Given an empty database, `forecast` moves the new project there. It times a first run, and then the next morning's.
If RELEASE names a built checkout of version 0.1 that has such a project in its folder `us`, that version is timed too.
"""

import gzip
import os
import random
import re
import sqlite3
import struct
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import closing
from pathlib import Path

# The hindcast starts on 1 January of the year before, so the end of a year is the slowest.
YESTERDAY, TODAY = "1996-12-30", "1996-12-31"
BOX = "bbox=-125,40,-117,47"


def ensemble(store: sqlite3.Connection, gauge: str) -> bytes:
    def winters(variable: str) -> list[tuple[float, ...]]:
        blocks = (
            "SELECT daily_values FROM original.series_blocks WHERE gauge_id = ? AND source = 'daymet' AND variable = ?"
        )
        years = store.execute(f"{blocks} AND year BETWEEN 1986 AND 1995 ORDER BY year", [gauge, variable]).fetchall()
        return [struct.unpack_from("<15f", block, 28 * week) for (block,) in years for week in range(5)]

    members = enumerate(zip(winters("precipitation_mm"), winters("temperature_c")))
    return b"".join(struct.pack("<31f", number, *sum(zip(*weather), ())) for number, weather in members)


def replicate(original: Path, copy: Path, count: int) -> None:
    with closing(sqlite3.connect(copy)) as store, store:
        store.execute("ATTACH ? AS original", [str(original)])
        members = {
            gauge: ensemble(store, gauge) for (gauge,) in store.execute("SELECT id FROM original.gauges").fetchall()
        }
        store.execute("INSERT INTO weather_forecast_sources VALUES ('given', ?, ?, 1)", [YESTERDAY, TODAY])
        ids, chance = list(members), random.Random(0)
        for number in range(count):
            names = {"copy": f"{number:06}", "of": ids[number % len(ids)], "x": chance.gauss(), "y": chance.gauss()}
            for table, columns, condition in [
                ("gauges", "name, search_text, lat + :y, lon + :x, area_km2, NULL, attributes, station", "id = :of"),
                ("calibrations", "model, settings, NULL, body", "gauge_id = :of"),
                (
                    "series_blocks",
                    "year, source, variable, daily_values",
                    "gauge_id = :of AND year IN (1995, 1996) AND source IN ('daymet', 'nldas', 'maurer', 'usgs')",
                ),
            ]:
                store.execute(
                    f"INSERT INTO {table} SELECT :copy, {columns} FROM original.{table} WHERE {condition}", names
                )
            store.executemany(
                "INSERT INTO weather_ensembles VALUES (?, ?, 'given', ?, 15)",
                [(names["copy"], day, members[ids[number % len(ids)]]) for day in [YESTERDAY, TODAY]],
            )


def start(folder: Path, command: str, output: int = subprocess.DEVNULL, day: str = TODAY) -> subprocess.Popen[str]:
    return subprocess.Popen(
        ["target/release/floodcast", "-C", folder, *command.split()],
        env=os.environ | {"FLOODCAST_NOW": f"{day}T09:00:00Z"},
        stdout=output,
        stderr=subprocess.DEVNULL,
        text=True,
    )


def forecast(project: Path, folder: Path, count: int, postgres_url: str | None = None) -> None:
    assert start(folder, "init").wait() == 0
    (folder / "floodcast.toml").unlink()
    store = folder / "floodcast.db"
    replicate(project / "floodcast.db", store, count)
    input_bytes = store.stat().st_size
    if postgres_url:
        started = time.monotonic()
        assert start(folder, f"copy --to {postgres_url}").wait() == 0
        print(f"copied in {time.monotonic() - started:.0f} s")
        (folder / "floodcast.toml").write_text(f'database = "{postgres_url}"')
    for day in [YESTERDAY, TODAY]:
        os.sync()
        size_bytes, started = store.stat().st_size, time.monotonic()
        child = start(folder, "forecast", subprocess.PIPE, day)
        assert child.stdout
        print(child.stdout.read().splitlines()[0])
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0
        print(f"{count} gauges: {time.monotonic() - started:.1f} s, {usage.ru_maxrss * 1024 / 1e9:.2f} GB")
    if not postgres_url:
        forecast_bytes = store.stat().st_size - size_bytes
        print(f"for each gauge, {input_bytes // count} bytes of inputs and {forecast_bytes // count} of forecast")
    if release := os.environ.get("RELEASE"):
        print("version 0.1, for seven days:", flush=True)
        with tempfile.TemporaryDirectory(dir=folder.resolve()) as scratch:
            command = [sys.executable, "benchmarks/scale.py", "us", f"{scratch}/copy", str(count), "forecast"]
            subprocess.run(command, cwd=release, check=True)


def wrk(address: str, path: str, seconds: int = 10) -> float:
    """`path` is Lua. Gives the requests a second."""
    with tempfile.NamedTemporaryFile("w") as script:
        print(f'request = function() return wrk.format("GET", {path}) end', file=script, flush=True)
        command = ["wrk", "-t1", "-c32", f"-d{seconds}s", "--latency", "--timeout", "30s", "-s", script.name, address]
        report = subprocess.check_output(command, text=True)
    print(path, *re.findall(r"(?<= )99%.*|Requests/sec.*|Non-2xx.*|Socket errors.*", report), sep="\n  ")
    return float(re.findall(r"Requests/sec: +(\S+)", report)[0])


def load(folder: Path, count: int) -> None:
    server = start(folder, "serve --listen 127.0.0.1:0", subprocess.PIPE)
    try:
        assert server.stdout
        address = re.findall(r"http://\S+", server.stdout.readline())[0]
        forecasts = f'string.format("/v1/gauges/%06d/forecast", math.random(0, {count - 1}))'
        print(
            f"  {wrk(address, forecasts) / wrk(address, repr('/healthz'), 3):.2f} of the rate of a reply that does nothing"
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        for path in [f"{path}?{box}" for path in ["map.json", "v1/gauges", "v1/alerts"] for box in [BOX, ""]] + [""]:
            times = []
            for _ in range(11):
                started = time.monotonic()
                body = opener.open(
                    urllib.request.Request(f"{address}/{path}", headers={"accept-encoding": "gzip"})
                ).read()
                times.append(1000 * (time.monotonic() - started))
            print(f"/{path}: a median of {sorted(times)[5]:.0f} ms for {len(gzip.decompress(body)) // 1000} kB")
        # A change to an earlier day would have the thresholds fitted again.
        days = [f"{number:06},{TODAY},{random.random()}" for number in range(count)]
        (folder / "rain.csv").write_text("\n".join(["gauge,date,precipitation_mm", *days]))
        for command in [f"import series {folder}/rain.csv --source daymet", "forecast --seed 1"]:
            print(f"during {command.split()[0]}:")
            writer = start(folder, command)
            while writer.poll() is None:
                wrk(address, forecasts, 30)
            assert writer.returncode == 0
    finally:
        server.terminate()


if __name__ == "__main__":
    original, copy, gauges = Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3])
    forecast(original, copy, gauges, *sys.argv[5:]) if sys.argv[4] == "forecast" else load(copy, gauges)
