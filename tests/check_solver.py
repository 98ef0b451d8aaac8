"""Holds computed flood maps against a radar image, and downloads a real elevation model from a local server.

Usage: python3 tests/check_solver.py FLOODCAST TERRAIN    (needs numpy, pyproj, eccodes and GDAL's programs)
TERRAIN has the folders buscot and copernicus.
"""

import json
from pathlib import Path

import numpy as np
import pyproj
from flood_maps import FULDA, TERRAIN, asked, bands, exported, overlap, run, run_checks, tool

BUSCOT = TERRAIN / "buscot"
TO_DEGREES = pyproj.Transformer.from_crs(27700, 4326, always_xy=True)


def buscot():
    """The Thames in December 1992. The channel, its roughness and the levels are those of buscot_D.river."""
    header, ground = (
        (BUSCOT / "buscot.dem.ascii").read_text().splitlines()[:6],
        np.loadtxt(BUSCOT / "buscot.dem.ascii", skiprows=6),
    )
    assert "no projection" in run(
        f"flood-maps solve --gauge buscot --elevation {BUSCOT}/buscot.dem.ascii --discharge-m3s 73 --bankfull-m3s 40", 1
    )
    tool("gdal_translate", "-q", "-a_srs", "EPSG:27700", BUSCOT / "buscot.dem.ascii", "plain.tif")
    for x, y, _, _, crest, _ in map(str.split, (BUSCOT / "buscot.weir").read_text().strip().splitlines()[1:]):
        ground[(200_000 - int(y)) // 50 - 1, (int(x) - 422_950) // 50] = float(crest)
    np.savetxt("embanked.asc", ground, header="\n".join(header), comments="")
    tool("gdal_translate", "-q", "-a_srs", "EPSG:27700", "embanked.asc", "embanked.tif")
    points = [line.split()[:2] for line in (BUSCOT / "buscot.river").read_text().strip().splitlines()[2:]]
    line = [TO_DEGREES.transform(float(x), float(y)) for x, y in points]
    Path("river.geojson").write_text(json.dumps({"type": "LineString", "coordinates": line}))
    # The return period only selects the one map.
    run(f"import series {FULDA} --gauge buscot")
    run("forecast --date 1984-02-08")

    def score(options):
        run(f"flood-maps solve --gauge buscot --reach-km 5 --discharge-m3s 73 --channel-roughness 0.04 {options}")
        depths, _ = exported("buscot", "--return-period-years 100")
        return overlap(depths, bands(BUSCOT / "sargrid.asc"))

    survey = "--river river.geojson --channel-width-m 20 --bed-m 68.74 67.139 --outflow-level-m 69.3"
    scores = [
        score(f"--elevation {options}")
        for options in [f"embanked.tif {survey}", f"plain.tif {survey}", "plain.tif --bankfull-m3s 40"]
    ]
    print(f"  critical success index {np.round(scores, 3)}: as published, without the embankment, without any survey")
    assert scores[0] >= 0.65 and min(scores) > 0.5
    assert "unit and the datum" in run("flood-maps solve --gauge buscot --elevation plain.tif --bed-m 225 220", 1)
    assert "no data at the gauge" in run(
        "flood-maps solve --gauge aras --elevation plain.tif --discharge-m3s 9 --bankfull-m3s 4", 1
    )


def copernicus():
    """The crop is moved north, so that the edge between two tiles cuts the river."""
    for south, rows in [(41, (0, 200)), (40, (200, 161))]:
        name = f"Copernicus_DSM_COG_10_N{south}_00_E042_00_DEM"
        Path(f"server/copernicus_dem/{name}").mkdir(parents=True)
        corners = [42.5, 41 + (200 - rows[0]) / 3600, 42.55, 41 + (200 - sum(rows)) / 3600]
        source, target = TERRAIN / "copernicus/glo_30_left.tif", f"server/copernicus_dem/{name}/{name}.tif"
        tool("gdal_translate", "-q", "-srcwin", 0, rows[0], 180, rows[1], "-a_ullr", *corners, source, target)
    assert "first forecast" in run("flood-maps solve --gauge aras", 1)
    run(f"import series {FULDA} --gauge aras")
    run("forecast --date 1984-02-08")
    notes = run("flood-maps solve --gauge aras --reach-km 2")
    assert "to 41.01" in notes and "from 40.98" in notes and "are not counted" in notes, notes
    assert sum("Copernicus" in path for path in asked) == 2
    wet = [(exported("aras", f"--return-period-years {years}")[0] > 0).sum() for years in [2, 7, 30, 200]]
    assert wet == sorted(set(wet)) and wet[0] > 100, wet


if __name__ == "__main__":
    lon, lat = TO_DEGREES.transform(424_450, 198_520)
    run_checks([buscot, copernicus], [f"buscot,{lat},{lon},2976", "aras,41.003,42.522,2976"])
