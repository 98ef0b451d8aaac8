"""Fetches ensembles, CPC and CHIRPS from a local server whose files were written by ecCodes, xarray and GDAL.

Usage: python3 tests/check_fetched_grids.py FLOODCAST    (needs eccodes, netCDF4, xarray and gdal_translate)
"""

import csv
import datetime as dt
import json
import os
import re
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

import eccodes
import numpy as np
import xarray as xr

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "benchmarks"))
from grid_server import ensemble_files, labelled, serve  # noqa: E402

PROGRAM, TODAY = Path(sys.argv[1]).resolve(), dt.datetime(1988, 11, 20)
HOUR, DAY = dt.timedelta(hours=1), dt.timedelta(days=1)
# Each basin lies half east and half west of a line. It rains only east of it, except in the CHIRPS files.
BASINS = {"east": (91.25, -6), "west": (-68.75, 5)}
asked, missing = [], []


def run(command, code=0):
    environment = os.environ | {"FLOODCAST_NOW": f"{TODAY:%F}T09:30:00Z", "NO_PROXY": "*", "no_proxy": "*"}
    # With a key, the refused requests to Open-Meteo use no quota that would have to be waited for.
    environment["OPEN_METEO_API_KEY"] = "none"
    ran = subprocess.run([PROGRAM, *command.split()], capture_output=True, text=True, env=environment)
    assert ran.returncode == code, (command, ran.stdout, ran.stderr)
    return ran.stdout if command.startswith("export") else ran.stdout + ran.stderr


def is_wet(lons):
    return np.any([(lons - line) % 360 < 4 for line, _ in BASINS.values()], 0)


def rain_mm(start, end, member):
    """The rate changes every six hours. Each member has a tenth more than the one before."""
    hours = range(round((start - TODAY) / HOUR), round((end - TODAY) / HOUR))
    return sum((hour // 6 * 7) % 5 for hour in hours) / 20 * (1 + member / 10)


def encode(field):
    # The second week is on another grid, which also starts at another longitude.
    first_lon = 180 if field.hour > 240 else 0
    lons, handle = first_lon + np.arange(0, 360, 2.5), eccodes.codes_grib_new_from_samples("GRIB2")
    keys = {"Ni": 144, "Nj": 5, "iDirectionIncrementInDegrees": 2.5, "jDirectionIncrementInDegrees": 5}
    for end, lat, lon in [("First", 60.0, lons[0]), ("Last", 40.0, lons[-1] % 360)]:
        keys |= {f"latitudeOf{end}GridPointInDegrees": lat, f"longitudeOf{end}GridPointInDegrees": float(lon)}
    keys |= {
        "packingType": "grid_complex_spatial_differencing" if field.model == "gefs" else "grid_ccsds",
        "bitsPerValue": 20,
    }
    for key, value in keys.items():
        eccodes.codes_set(handle, key, value)
    end, wet = field.run + field.hour * HOUR, np.tile(is_wet(lons), 5)
    if field.from_hour is None:
        values = 273.15 + wet * (16 + 6 * np.cos(end.hour * np.pi / 12))
    else:
        values = (
            wet * rain_mm(field.run + field.from_hour * HOUR, end, field.member) / (1000 if field.model == "ifs" else 1)
        )
    eccodes.codes_set_values(handle, values)
    return labelled(handle, field)


def past_mm(date):
    return float(date.toordinal() * 5 % 11)


@cache
def cpc_file(year):
    """As NOAA's files are laid out, but with only a few rows. The newest day is two days old."""
    days = [day for number in range(366) if (day := dt.datetime(year, 1, 1) + number * DAY).year == year]
    days, lons = [day for day in days if day <= TODAY - 2 * DAY], np.arange(0.25, 360, 0.5)
    # The cells' edges lie on whole and half degrees, so the line cuts a cell in half.
    share = np.mean([is_wet(lons + shift) for shift in (-0.125, 0.125)], 0)
    rain = np.array([past_mm(day) for day in days])[:, None, None] * np.ones((1, 8, 1)) * share
    attributes = {"units": "mm", "cell_methods": "time: sum", "long_name": "Daily total of precipitation"}
    lats = ("lat", np.arange(51.75, 48, -0.5), {"units": "degrees_north"})
    file = xr.Dataset({"precip": (("time", "lat", "lon"), rain, attributes)}, {"time": days, "lat": lats, "lon": lons})
    encoding = {"precip": {"dtype": "float32", "zlib": True, "missing_value": -9.96921e36, "_FillValue": None}}
    file.to_netcdf(f"{year}.nc", encoding=encoding | {"time": {"units": "hours since 1900-01-01", "dtype": "float64"}})
    return Path(f"{year}.nc").read_bytes()


@cache
def chirps_file(mm):
    """It covers only the eastern basin. The code for the sea is not declared."""
    values = np.full((4, 8), mm)
    values[:, :4] = -9999
    rows = "\n".join(" ".join(map(str, row)) for row in values)
    Path("day.asc").write_text(f"ncols 8\nnrows 4\nxllcorner 87\nyllcorner 48\ncellsize 1\n{rows}\n")
    subprocess.run(
        "gdal_translate -q -ot Float32 -a_srs EPSG:4326 -co COMPRESS=LZW day.asc day.tif".split(), check=True
    )
    return Path("day.tif").read_bytes()


def find(path, ensembles=ensemble_files(encode)):
    asked.append(path)
    if any(re.search(pattern, path) for pattern in missing):
        return b"<html>Service unavailable</html>" if "cpc" in path else None
    if match := re.fullmatch(r"/cpc/precip\.(\d{4})\.nc", path):
        return cpc_file(int(match[1]))
    if match := re.fullmatch(
        r"/chirps/(final|prelim)/sat/(\d{4})/chirps-v3\.0\.(sat|prelim)\.(\2\.\d\d\.\d\d)\.tif", path
    ):
        date = dt.datetime.strptime(match[4], "%Y.%m.%d")
        kinds = ("final", "sat") if date < TODAY - 50 * DAY else ("prelim", "prelim")
        return chirps_file(past_mm(date)) if (match[1], match[3]) == kinds and date <= TODAY - 4 * DAY else None
    return ensembles(path)


def check_members(model, members):
    rows = list(csv.DictReader(run(f"export weather --weather open-data-{model}").splitlines()))
    assert len(rows) == 2 * 15 * members
    # The runs end during the last days, and climatology continues them.
    for row in (row for row in rows if int(row["lead_days"]) <= 14):
        start = dt.datetime.fromisoformat(row["valid_date"]) + BASINS[row["gauge_id"]][1] * HOUR
        assert abs(float(row["precipitation_mm"]) - rain_mm(start, start + DAY, int(row["member"])) / 2) < 0.02, row
        assert abs(float(row["temperature_c"]) - 8) < 0.02, row


def check_rain(gauge, source, share, first, last):
    rows = [
        row for row in csv.DictReader(run(f"export series --gauge {gauge}").splitlines()) if row["source"] == source
    ]
    assert (rows[0]["date"], rows[-1]["date"]) == (first, last), (rows[0], rows[-1])
    assert len(rows) == (dt.date.fromisoformat(last) - dt.date.fromisoformat(first)).days + 1
    for row in rows:
        assert abs(float(row["precipitation_mm"]) - share * past_mm(dt.date.fromisoformat(row["date"]))) < 0.01, row


def main():
    settings = "[feeds]\nensemble_route = 'grids'\nrain = ['cpc', 'chirps']\nhistory_years = 2\nretry_seconds = 0\n"
    Path("floodcast.toml").write_text(settings + serve(find))
    rings = {id: [[x - 1, 49], [x + 1, 49], [x + 1, 51], [x - 1, 51], [x - 1, 49]] for id, (x, _) in BASINS.items()}
    features = [
        {"type": "Feature", "properties": {"id": id}, "geometry": {"type": "Polygon", "coordinates": [ring]}}
        for id, ring in rings.items()
    ]
    Path("basins.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    run("import gauges basins.geojson")
    days = [TODAY - number * DAY for number in range(4000, 0, -1)]
    weather = [f"{id},{day:%F},{past_mm(day) / 2},8" for id in BASINS for day in days]
    Path("own.csv").write_text("\n".join(["gauge_id,date,precipitation_mm,temperature_c", *weather]))
    run("import series own.csv --source own")

    # This server has no Open-Meteo, so the commands fail after they have stored the grids.
    missing.extend([r"19881120/00z/aifs-ens/.*-360h-enfo-pf", "precip.1986"])
    added = run("add --all", code=1)
    assert "AIFS ensemble is not complete yet, so the run of 1988-11-19 12 UTC is used" in added, added
    assert "CPC history of 2 gauges could not be fetched" in added and "something else in place of precip.1986" in added
    for model, members in [("ifs", 51), ("aifs", 51), ("gefs", 31)]:
        check_members(model, members)
    check_rain("east", "chc-chirps", 1, "1986-11-21", "1988-11-16")
    print("ensembles and CHIRPS: read rightly")

    missing.clear(), asked.clear()
    run("fetch", code=1)
    assert {re.sub("/.*", "", path.split("z/")[1]) for path in asked if path.endswith(".grib2")} == {"aifs-ens"}
    assert [path for path in asked if re.match("/cpc|/chirps", path)] == ["/cpc/precip.1986.nc"]
    for gauge in BASINS:
        check_rain(gauge, "noaa-cpc", 0.5, "1986-01-01", "1988-11-18")
    assert sorted(os.listdir("cache")) == ["cpc-precip.1986.nc", "cpc-precip.1987.nc"]
    assert "open-data-ifs,open-data-aifs,open-data-gefs" in run("forecast") + run("status")
    print("a late run and a failed year: caught up")

    passed = [line for line in run("fetch --check", code=1).splitlines() if line.startswith("ok")]
    assert len(passed) == 5, passed


with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    main()
