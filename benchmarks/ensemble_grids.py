"""Times the fetch of one IFS ensemble as global grids, averaged over many basins, from a server on the same machine.

The basins are the outlines of a project's gauges, copied to random places between 55° S and 65° N. Every field has the
values of the two real messages, so it takes as long to decode as they do. The peer decodes the same fields with ecCodes
on one core, and does nothing else.

Usage: python3 benchmarks/ensemble_grids.py FLOODCAST PROJECT BASINS RAIN.grib2 TEMPERATURE.grib2
The two files are any `tp` and `2t` of ECMWF's open data at 0.25°.
"""

import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import eccodes
from grid_server import Field, ensemble_files, labelled, serve

FIELDS = {"rain": 51 * 62, "temperature": 51 * 31}


def add_basins(original: Path, copy: Path, count: int) -> None:
    with closing(sqlite3.connect(original)) as store:
        real = store.execute(
            "SELECT lon, lat, area_km2, coordinates FROM gauges JOIN basins ON id = gauge_id"
        ).fetchall()
    chance = random.Random(0)
    with closing(sqlite3.connect(copy)) as store, store:
        for number in range(count):
            (lon, lat, area_km2, rings), id = real[number % len(real)], f"{number:06}"
            east, north = chance.uniform(-170, 170), chance.uniform(-55, 65)
            moved = [
                [[[x - lon + east, y - lat + north] for x, y in ring] for ring in part] for part in json.loads(rings)
            ]
            store.execute(
                "INSERT INTO gauges VALUES (?, ?, ?, ?, ?, ?, NULL, '{}', '{}')", [id, id, id, north, east, area_km2]
            )
            store.execute("INSERT INTO basins VALUES (?, ?)", [id, json.dumps(moved)])
            store.execute("INSERT INTO feeds VALUES (?, ?)", [id, json.dumps({"day_start": round(-east / 15)})])


def main(program: Path, project: Path, count: int, rain: Path, temperature: Path) -> None:
    messages = {"rain": rain.read_bytes(), "temperature": temperature.read_bytes()}

    def encode(field: Field) -> bytes:
        return labelled(
            eccodes.codes_new_from_message(messages["temperature" if field.from_hour is None else "rain"]), field
        )

    files, times = ensemble_files(encode), []

    def find(path: str) -> bytes | None:
        if path.startswith("/ecmwf"):
            times.append(time.monotonic())
        return files(path)

    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([program, "-C", folder, "init"], check=True, capture_output=True)
        # With a key there is no quota to wait for. The server refuses each request for Open-Meteo at once.
        environment = os.environ | {"OPEN_METEO_API_KEY": "none", "NO_PROXY": "*"}
        settings = "[feeds]\nensemble = 'ifs'\nensemble_route = 'grids'\nrain = []\nhistory_years = 2\n"
        Path(folder, "floodcast.toml").write_text(settings + serve(find))
        add_basins(project / "floodcast.db", Path(folder, "floodcast.db"), count)
        child = subprocess.Popen([program, "-C", folder, "fetch"], env=environment, stderr=subprocess.PIPE, text=True)
        assert child.stderr
        # The history is fetched next, and this line announces it.
        ends = [time.monotonic() for line in child.stderr if "the rest of the history" in line]
        usage = os.wait4(child.pid, 0)[2]
        with closing(sqlite3.connect(Path(folder, "floodcast.db"))) as store:
            assert store.execute("SELECT COUNT(*) FROM weather_ensembles WHERE lead_days >= 14").fetchone()[0] == count
    print(f"floodcast, {count} basins: {ends[0] - times[0]:.0f} s, {usage.ru_maxrss * 1024 / 1e9:.2f} GB")

    seconds = 0.0
    for name, message in messages.items():
        started = time.monotonic()
        for _ in range(100):
            handle = eccodes.codes_new_from_message(message)
            eccodes.codes_get_values(handle)
            eccodes.codes_release(handle)
        seconds += (time.monotonic() - started) * FIELDS[name] / 100
    print(f"ecCodes, decoding alone: {seconds:.0f} s, from 100 of each field")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]), Path(sys.argv[5]))
