"""Imports real flood maps, and reads the exported ones with GDAL's programs.

Usage: python3 tests/check_flood_maps.py FLOODCAST TERRAIN    (needs numpy, shapely, eccodes and GDAL's programs)
TERRAIN has the folders muncy and jamaica.
"""

import json
from pathlib import Path

import numpy as np
import shapely
from flood_maps import FULDA, JAMAICA, TERRAIN, bands, exported, overlap, run, run_checks, tool

TEN, HUNDRED = (TERRAIN / f"muncy/depth_{chance}pct_projected_clipped.tif" for chance in ["10", "01"])


def return_periods():
    assert "pass --depth-unit" in run(f"import flood-map {TEN} --gauge muncy --return-period-years 10", 1)
    assert "km from the gauge" in run(f"import flood-map {TEN} --gauge jamaica --level-m 3 --depth-unit ft", 1)
    elevation = TERRAIN / "muncy/Muncy_dem_resampled.tif"
    assert "water levels" in run(f"import flood-map {elevation} --gauge muncy --level-m 3 --depth-unit ft", 1)
    # One map is in another projection.
    tool("gdalwarp", "-q", "-t_srs", "EPSG:4326", TEN, "degrees.tif")
    run("import flood-map degrees.tif --gauge muncy --return-period-years 10 --depth-unit ft")
    run(f"import flood-map {HUNDRED} --gauge muncy --return-period-years 100 --depth-unit ft")
    maps = [exported("muncy", f"--return-period-years {years}") for years in [10, 25, 100, 500]]
    assert json.loads(tool("gdalinfo", "-json", "map.tif"))["metadata"]["IMAGE_STRUCTURE"]["LAYOUT"] == "COG"
    assert ["at least" in warnings for _, warnings in maps] == [False, False, False, True]
    ten, between, hundred, beyond = (depths for depths, _ in maps)
    assert (ten <= between).all() and (between <= hundred).all() and (hundred == beyond).all()
    assert (ten > 0).sum() < (between > 0).sum() < (hundred > 0).sum()
    for depths, source in [(ten, TEN), (hundred, HUNDRED)]:
        assert abs(np.median(depths[depths > 0]) / np.median(bands(source)[bands(source) > 0]) - 0.3048) < 0.005
    assert "does not mean" in run("export flood-map --gauge muncy --return-period-years 5 --out none.tif", 1)
    assert not Path("none.tif").exists()


def a_map_that_is_left_out():
    files = {years: JAMAICA[years] for years in [10, 50, 500]}
    for years in [10, 500]:
        run(f"import flood-map {files[years]} --gauge jamaica --return-period-years {years}")
    tool("gdal_translate", "-q", "-projwin", -78.3, 18.5, -77.4, 17.7, files[10], "west.tif")
    tool("gdalwarp", "-q", "-ot", "Byte", "-dstnodata", 255, files[10], "bytes.tif")
    tool("gdal_translate", "-q", "-a_nodata", "none", "bytes.tif", "fill.tif")
    for options, cause in [
        ("west.tif --return-period-years 10", "cut both to the same reach"),
        (f"{files[10]} --return-period-years 1000", "has less water than"),
        ("fill.tif --return-period-years 20", "impossible depths"),
        (f"{files[50]} --level-m 3", "needs a rating table"),
    ]:
        assert cause in run(f"import flood-map {options} --gauge jamaica", 1), options
    found, _ = exported("jamaica", "--return-period-years 50")
    smaller, truth, larger = map(bands, files.values())
    scores = [overlap(depths, truth) for depths in [found, smaller, larger]]
    errors_m = [np.abs(depths - truth)[truth > 0].mean() for depths in [found, smaller, larger]]
    print(f"  overlap {np.round(scores, 3)}, depth error {np.round(errors_m, 3)} m: interpolated, smaller, larger")
    assert errors_m[0] < 0.5 * min(errors_m[1:])
    run("remove jamaica --flood-maps --yes")
    assert "no flood map" in run("export flood-map --gauge jamaica --return-period-years 50 --out none.tif", 1)


def a_forecast():
    """The Fulda's flood of 1984, on Muncy's maps."""
    run(f"import series {FULDA} --gauge fulda")
    for path, flow in [(TEN, 200), (HUNDRED, 600)]:
        run(f"import flood-map {path} --gauge fulda --discharge-m3s {flow} --depth-unit ft")
    for date in ["1984-02-08", "1984-08-08"]:
        run(f"forecast --date {date} --members 5")
    (likely, possible, chance), _ = exported("fulda", "--date 1984-02-08")
    assert 0 < (likely > 0).sum() < (possible > 0).sum() and (likely <= possible).all()
    assert overlap(likely, chance > 0.5) > 0.999 and overlap(possible, chance > 0.1) > 0.999
    # GDAL draws the outlines on the map's own cells again.
    run("export flood-map --gauge fulda --date 1984-02-08 --out flood.geojson")
    assert all(
        shapely.geometry.shape(own["geometry"]).is_valid
        for own in json.loads(Path("flood.geojson").read_text())["features"]
    )
    for name, depths in [("likely", likely), ("possible", possible)]:
        tool("gdal_create", "-q", "-if", "map.tif", "-bands", 1, "-burn", 0, "drawn.tif")
        tool("gdal_rasterize", "-q", "-burn", 1, "-where", f"shows = '{name}'", "flood.geojson", "drawn.tif")
        assert overlap(bands("drawn.tif"), depths) > 0.999
    assert "does not mean" in run("export flood-map --gauge fulda --date 1984-08-08 --out none.tif", 1)
    run(f"import flood-map {TEN} --gauge muncy --return-period-years 10 --depth-unit ft")
    assert "says nothing of floods" in run("export flood-map --gauge muncy --date 1984-02-08 --out none.tif", 1)


if __name__ == "__main__":
    gauges = ["muncy,41.2,-76.8,16000", "jamaica,18,-77.3,1700", "fulda,41.2,-76.8,2976"]
    run_checks([return_periods, a_map_that_is_left_out, a_forecast], gauges)
