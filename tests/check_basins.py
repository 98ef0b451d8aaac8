"""Holds basins against published areas, and downloads real flow directions from a local stand-in for HydroSHEDS.

Usage: python3 tests/check_basins.py FLOODCAST TERRAIN CAMELS_US    (needs shapely, pyproj, pandas and GDAL's programs)
TERRAIN has the folders glofas, rhine, alaska and basinatlas.
"""

import io
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pandas as pd
import pyproj
import shapely

PROGRAM, TERRAIN, CAMELS = (Path(name).resolve() for name in sys.argv[1:])
GLOFAS, RHINE, ALASKA = (TERRAIN / name for name in ["glofas/ldd.tif", "rhine/rhine_d8.tif", "alaska/fdr.tif"])


def run(*command):
    return subprocess.run([str(part) for part in command], capture_output=True, text=True)


def basin(lat, lon, *options):
    """The properties and the outline, or the refusal."""
    ran = run(PROGRAM, "basin", "--lat", lat, "--lon", lon, *options)
    if ran.returncode:
        return {"area_km2": float("nan"), "refusal": ran.stderr}
    feature = json.loads(ran.stdout)
    outline = shapely.geometry.shape(feature["geometry"])
    assert outline.is_valid, (lat, lon)
    return feature["properties"] | {"outline": outline}


def share_within_a_tenth(name, places, directions):
    """Each place is a latitude, a longitude and an area. A refusal is a miss."""
    places = list(places)
    with ThreadPoolExecutor(2) as pool:
        found = pool.map(lambda place: basin(*place[:2], "--area-km2", place[2], "--directions", directions), places)
    errors = pd.Series([abs(own["area_km2"] / place[2] - 1) for own, place in zip(found, places, strict=True)])
    print(f"  {name}: {(errors < 0.1).sum()} of {len(places)} within 10 %, {errors.isna().sum()} refused")
    return (errors < 0.1).mean()


def published_areas():
    gauges = pd.read_csv(CAMELS / "camels_attributes_v2.0/camels_topo.txt", sep=";").query("area_gages2 > 1000")
    assert share_within_a_tenth("CAMELS-US", gauges[["gauge_lat", "gauge_lon", "area_gages2"]].values, GLOFAS) >= 0.9
    swiss = pd.read_csv(TERRAIN / "rhine/swiss-gauge-areas.csv")
    theirs = (swiss.pyflwdir_best_of_3x3_km2 / swiss.official_km2 - 1).abs() < 0.1
    print(f"  pyflwdir on the Rhine: {theirs.sum()}")
    assert (
        share_within_a_tenth("Rhine", swiss[["gauge_lat", "gauge_lon", "official_km2"]].values, RHINE) >= theirs.mean()
    )
    # The Aare and the Rhine have about the same area where they meet.
    rivers = basin(47.607, 8.225, "--directions", RHINE)
    assert sorted(round(own["area_km2"], -3) for own in [rivers, *rivers["other_rivers"]]) == [16000, 18000, 33000]
    # This area lies between those above and below the Moselle.
    assert "more than one river" in basin(50.365, 7.606, "--area-km2", 124000, "--directions", RHINE).get("refusal", "")
    assert "no land" in basin(30, -40, "--directions", GLOFAS)["refusal"]
    # The cell under this gauge misses the Amazon.
    amazon = basin(-1.9472, -55.5111, "--directions", GLOFAS)
    polygon_km2 = pyproj.Geod(ellps="WGS84").geometry_area_perimeter(amazon["outline"])[0] / 1e6
    assert abs(amazon["area_km2"] / 4_691_667 - 1) < 0.01 and abs(polygon_km2 / amazon["area_km2"] - 1) < 1e-3


def alaskas_rivers():
    cells = run("gdal_translate", "-of", "XYZ", TERRAIN / "alaska/uda.tif", "/vsistdout/").stdout
    return pd.read_csv(io.StringIO(cells), sep=" ", names=["lon", "lat", "km2"]).query("km2 > 2")


def the_answer_key():
    outcomes = []
    for lon, lat, km2 in alaskas_rivers().sample(40, random_state=0).values:
        found = basin(lat, lon, "--directions", ALASKA)
        if "refusal" in found:
            assert "runs off the edge" in found["refusal"], found
        else:
            assert abs(found["area_km2"] / km2 - 1) < 0.01, (lat, lon, km2, found)
            outcomes.append(abs(found["area_km2"] / km2 - 1))
    print(f"  Alaska: {len(outcomes)} of 40 within {max(outcomes):.2%}; the others run off the raster")
    assert len(outcomes) >= 20


def publish(path, source, *options):
    """Puts a raster into a ZIP file on the server."""
    name = Path(path).stem
    assert not run(
        "gdal_translate", "-co", "COMPRESS=DEFLATE", "-co", "TILED=YES", *options, source, f"{name}.tif"
    ).returncode
    Path(path).parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        archive.write(f"{name}.tif")


def downloads():
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, code="-", size="-"):
            asked.append(self.path)

        def log_error(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    Path("floodcast.toml").write_text(f"[feeds.urls]\nhydrosheds = '{address}'\nbasin_atlas = '{address}'")
    os.environ |= {"XDG_CACHE_HOME": os.getcwd(), "NO_PROXY": "*"}

    # Alaska's raster is moved east, so that the edge between two tiles cuts one of its basins in half.
    rivers = alaskas_rivers().query("20 < km2 < 60").sample(20, random_state=0).values
    found = (basin(lat, lon, "--directions", ALASKA) for lon, lat, _ in rivers)
    whole = next(own for own in found if "outline" in own and not own["other_rivers"])
    east, north = round((-130 - whole["outline"].centroid.x) * 1200) / 1200 - 1 / 2400, -1 / 2400
    west, top = -131.12625 + east, 56.745416667 + north
    corners = [west, top, west + 1220 / 1200, top - 674 / 1200]
    run("gdal_translate", "-a_nodata", 255, "-a_ullr", *corners, ALASKA, "moved.tif")
    for lon in [140, 130]:
        publish(f"na_dir_3s/n50w{lon}_dir.zip", "moved.tif", "-projwin", -lon, 60, 10 - lon, 50)
    publish("hyd_glo_dir_30s.zip", RHINE)
    for _ in range(2):
        tiled = basin(whole["lat"] + north, whole["lon"] + east)
        assert abs(tiled["area_km2"] / whole["area_km2"] - 1) < 1e-3 and "3 arc seconds" in tiled["source"], tiled
        assert sorted(asked) == ["/na_dir_3s/n50w130_dir.zip", "/na_dir_3s/n50w140_dir.zip"]
    rheinfelden = basin(47.56, 7.8, "--area-km2", 34479)
    assert abs(rheinfelden["area_km2"] / 34479 - 1) < 0.02 and asked[2:] == ["/hyd_glo_dir_30s.zip"]
    # No fine tile is served here.
    assert "30 arc seconds" in basin(46.75, 8.09, "--area-km2", 555)["source"]

    # Two real rows of BasinATLAS, as a geodatabase. They get made-up shapes that halve the basin.
    rows, middle = pd.read_csv(TERRAIN / "basinatlas/timor.csv").iloc[:2].copy(), rheinfelden["outline"].centroid.x
    halves = [shapely.box(0, 40, middle, 50), shapely.box(middle, 40, 20, 50)]
    rows.assign(WKT=[half.wkt for half in halves]).to_csv("atlas.csv", index=False)
    options = [
        "-nln",
        "BasinATLAS_v10_lev12",
        "-nlt",
        "MULTIPOLYGON",
        "-a_srs",
        "EPSG:4326",
        "-oo",
        "AUTODETECT_TYPE=YES",
    ]
    assert not run("ogr2ogr", "-f", "OpenFileGDB", "BasinATLAS_v10.gdb", "atlas.csv", *options).returncode
    with zipfile.ZipFile("20082137", "w") as archive:
        for part in Path("BasinATLAS_v10.gdb").iterdir():
            archive.write(part)
    Path("gauges.csv").write_text("id,lat,lon,area_km2\nrhine,47.56,7.8,34479")
    run(PROGRAM, "import", "gauges", "gauges.csv")
    imported = run(PROGRAM, "import", "basins", "--download-atlas")
    assert imported.returncode == 0, imported.stderr
    attributes = json.loads(sqlite3.connect("floodcast.db").execute("SELECT attributes FROM gauges").fetchone()[0])
    weights = [half.intersection(rheinfelden["outline"]).area for half in halves]
    expected = (rows.ele_mt_sav * weights).sum() / sum(weights)
    assert len(attributes) == 20 and abs(attributes["hydroatlas.ele_mt_sav"] / expected - 1) < 0.01, attributes


if __name__ == "__main__":
    for check in [published_areas, the_answer_key, downloads]:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            check()
        print(f"{check.__name__}: as it should be")
