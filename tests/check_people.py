"""Counts people in real flood maps, and follows the number from a local stand-in for JRC to a message and a trigger.

Usage: python3 tests/check_people.py FLOODCAST TERRAIN    (needs numpy, shapely, lxml, eccodes and GDAL's programs)
TERRAIN has the folder jamaica.
"""

import json
import os
import subprocess
import tomllib
import urllib.error
import urllib.request
import zipfile
from pathlib import Path

import numpy as np
import shapely
from flood_maps import FULDA, JAMAICA, PROGRAM, TERRAIN, asked, bands, exported, people, run, run_checks, tool
from lxml import etree

POPULATION = TERRAIN / "jamaica/population.tif"
# By the nearest cell, for each of JRC's maps.
PUBLISHED = [88_573, 92_110, 96_942, 98_313, 99_009, 101_884, 104_463]


def collection(path, features):
    features = [
        {"type": "Feature", "properties": own, "geometry": shapely.geometry.mapping(shape)} for own, shape in features
    ]
    Path(path).write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def total(options):
    return int(people(options)[0]["possible"])


def the_whole_island():
    run(f"import population {POPULATION}")
    for years in [10, 50, 500]:
        run(f"import flood-map {JAMAICA[years]} --gauge minho --return-period-years {years}")
    counts = [total(f"--gauge minho --return-period-years {years}") for years in [10, 50, 500]]
    print(f"  people: {counts}")
    assert np.allclose(counts, [PUBLISHED[index] for index in [0, 2, 6]], rtol=0.002)

    # A second gauge with the same water adds nobody.
    run(f"import flood-map {JAMAICA[10]} --gauge twin --return-period-years 10")
    halves = [
        ({"ADM1_EN": "=West"}, shapely.box(-79, 17, -77.3, 19)),
        ({"ADM1_EN": "East"}, shapely.box(-77.3, 17, -76, 19)),
    ]
    collection("districts.geojson", halves)
    run("import districts districts.geojson")
    rows = people("--return-period-years 10")
    assert [row["possible"] for row in rows if row["row"] == "uncounted_gauge"] == ["", ""], rows
    rows = {(row["row"], row["name"]): int(row["possible"]) for row in rows if row["possible"]}
    assert rows["total", ""] == rows["gauge", "twin"] == counts[0], rows
    flooded = (bands(POPULATION) * (bands(JAMAICA[10]) > 0)).reshape(1807, 2880)
    assert abs(rows["district", "'=West"] / flooded[:, :1284].sum() - 1) < 0.002, rows
    assert abs(rows["district", "'=West"] + rows["district", "East"] - counts[0]) <= 1

    # Large cells in another projection hold the same people, spread more evenly.
    tool("gdalwarp", "-q", "-t_srs", "EPSG:3448", "-tr", 200, 200, "-r", "sum", POPULATION, "projected.tif")
    run("remove minho --flood-maps --yes")
    run("import population projected.tif")
    assert abs(total("--gauge twin --return-period-years 10") / counts[0] - 1) < 0.05
    tool("gdal_translate", "-q", "-projwin", -78.3, 18.5, -77.4, 17.7, POPULATION, "west.tif")
    assert "does not cover" in run("import population west.tif", 1)
    tool("gdal_translate", "-q", "-scale", 0, 1, 0, 122, POPULATION, "density.tif")
    assert "not a density" in run("import population density.tif", 1)


def publish():
    """The edge between two of JRC's tiles lies near the gauges."""
    tiles = []
    for number, (west, east) in enumerate([(-77.6, -77.25), (-77.25, -76.9)], 1):
        tiles.append(({"id": number, "name": "N20_W80"}, shapely.box(west, 17.5, east, 18.2)))
        for years, source in JAMAICA.items():
            Path(f"server/jrc_flood_maps/RP{years}").mkdir(parents=True, exist_ok=True)
            target = f"server/jrc_flood_maps/RP{years}/ID{number}_N20_W80_RP{years}_depth.tif"
            tool(
                "gdal_translate",
                "-q",
                "-co",
                "TILED=YES",
                "-co",
                "COMPRESS=DEFLATE",
                "-projwin",
                west,
                18.2,
                east,
                17.5,
                source,
                target,
            )
    collection("server/jrc_flood_maps/tile_extents.geojson", tiles)
    name = "GHS_POP_E2025_GLOBE_R2023A_4326_3ss_V1_0_R8_C11"
    Path("server/ghs_pop").mkdir()
    with zipfile.ZipFile(f"server/ghs_pop/{name}.zip", "w") as archive:
        archive.write(POPULATION, f"{name}.tif")
    Path("server/worldpop/2025/JAM/v1/100m/constrained").mkdir(parents=True)
    Path("server/worldpop/2025/JAM/v1/100m/constrained/jam_pop_2025_CN_100m_R2025A_v1.tif").symlink_to(POPULATION)


def get(address):
    try:
        with urllib.request.urlopen(address) as reply:
            return reply.read()
    except urllib.error.HTTPError as error:
        return f"{error.code} {error.read()}".encode()


def from_jrc_to_a_warning():
    publish()
    broken = Path("server/jrc_flood_maps/RP50/ID1_N20_W80_RP50_depth.tif")
    whole = broken.read_bytes()
    broken.write_bytes(whole[:2000])
    assert broken.name in run("flood-maps fetch --gauge minho", 1)
    broken.write_bytes(whole)
    notes = run("flood-maps fetch")
    assert "brook has no flood map: JRC maps only" in notes and "hill has no flood map" in notes, notes
    depths, _ = exported("minho", "--return-period-years 100")
    bounds = json.loads(tool("gdalinfo", "-json", "map.tif"))["cornerCoordinates"]
    window = [
        "-te",
        *bounds["lowerLeft"],
        *bounds["upperRight"],
        "-ts",
        *json.loads(tool("gdalinfo", "-json", "map.tif"))["size"],
    ]
    for source, target in [(JAMAICA[100], "truth.tif"), (POPULATION, "people.tif")]:
        tool("gdalwarp", "-q", *window, source, target)
    truth = bands("truth.tif")
    # The rest of the water belongs to other rivers.
    assert (depths >= truth)[depths > 0].all() and 0.5 < (depths > 0).sum() / (truth > 0).sum() < 0.9
    by_ghs = total("--gauge minho --return-period-years 100")
    assert abs(by_ghs - bands("people.tif")[depths > 0].sum()) < 1
    run("import population --worldpop jam")
    assert total("--gauge minho --return-period-years 100") == by_ghs and any("jam_pop" in path for path in asked)

    # The Fulda's flood of 1984 comes to both gauges.
    Path("sites.csv").write_text(
        "name;type;lat;lon\n<b>Clinic;clinic;17,77;-77,25\nHill camp;camp;17,95;-77,15\nFar;camp;18,4;-78\n"
    )
    notes = run("import sites sites.csv")
    assert "with 2 in" in notes and 'covers 1 site, such as ["Far"]' in notes, notes
    for gauge in ["minho", "twin"]:
        run(f"import series {FULDA} --gauge {gauge}")
    os.environ["FLOODCAST_NOW"] = "1984-02-09T06:00:00Z"
    run("forecast")
    rows = people()
    whole, minho, twin = rows[:3]
    counts = [int(row["possible"]) for row in (whole, minho, twin)]
    assert max(counts[1:]) <= counts[0] < 0.7 * sum(counts[1:]) and whole["possible_at_least"] == "true", rows
    assert [row["name"] for row in rows if row["row"] == "site"] == ["<b>Clinic"]
    assert {"brook", "hill"} <= {row["id"] for row in rows if row["row"] == "uncounted_gauge"}, rows
    bulletin = tool(PROGRAM, "bulletin", "--language", "fr")
    assert bulletin.count("Habitants de la zone") == 3 and "environ 20\xa0000" in bulletin, bulletin
    served(int(minho["possible"]))
    triggers(total("--gauge minho --return-period-years 10"), int(minho["possible"]))
    run("desk raise minho --to extreme --reason dam")
    assert "forecaster expects worse" in run("export people --gauge minho", 1)
    # With fewer people, the maps cannot judge the triggers any more.
    tool("gdal_translate", "-q", "-scale", 0, 1, 0, 0.1, POPULATION, "fewer.tif")
    run("import population fewer.tif")
    assert "All alerts together" not in tool(PROGRAM, "bulletin")
    os.environ["FLOODCAST_NOW"] = "1984-02-09T07:00:00Z"
    run("forecast")
    assert "trigger.unknown" in tool(PROGRAM, "deliveries", "list")


def served(count):
    server = subprocess.Popen([PROGRAM, "serve", "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE, text=True)
    try:
        address = next(word for word in server.stdout.readline().split() if word.startswith("http://"))
        run("export flood-map --gauge minho --out map.tif")
        assert get(f"{address}/v1/gauges/minho/flood-map?format=geotiff") == Path("map.tif").read_bytes()
        features = {
            own["properties"]["shows"]: own
            for own in json.loads(get(f"{address}/v1/gauges/minho/flood-map"))["features"]
        }
        assert features["possible"]["properties"]["people"] == count
        assert json.loads(get(f"{address}/v1/people?gauge=minho"))["total"]["possible"]["people"] == count
        assert get(f"{address}/v1/gauges/minho/flood-map?return_period_years=5").startswith(b"404")
        assert b"has no flood map. This does not mean dry land" in get(f"{address}/gauges/brook")

        gauge = json.loads(get(f"{address}/v1/gauges/minho"))
        message = etree.fromstring(get(f"{address}/v1/alerts/{gauge['properties']['alert_id']}/cap"))
        rings = [[pair.split(",")[::-1] for pair in own.text.split()] for own in message.iter("{*}polygon")]
        area = shapely.union_all([shapely.Polygon(np.array(ring, float)) for ring in rings])
        flood = shapely.geometry.shape(features["possible"]["geometry"])
        # Yesterday's reading is above the possible flood, so a circle of 10 km is added.
        inner, outer = (shapely.geometry.shape(gauge["geometry"]).buffer(degrees) for degrees in [0.085, 0.096])
        assert area.contains(flood) and area.contains(inner)
        assert (area - outer).area <= (flood.convex_hull - inner).area
        assert "Possible, with a chance of 10 %: a" in message.findtext(".//{*}description")
    finally:
        server.terminate()
        server.wait()


def triggers(smallest, possible):
    receiver = tomllib.loads(Path("floodcast.toml").read_text())["feeds"]["urls"]["usgs"]
    run("evaluate river --from 1984-01-01 --to 1984-03-31 --weather climatology")

    def write(count):
        Path("trigger.toml").write_text(f"name = 'a'\ngauges = ['minho']\npeople = {count}\nprobability_within = 0.1")

    for count in [smallest, 10**7]:
        write(count)
        assert f"more than {smallest} and up to" in run("backtest trigger.toml", 1)
    # The trigger fires exactly if the possible flood has so many people.
    for count, fires in [(possible, True), (possible + 1, False)]:
        write(count)
        assert f"({count} people)" in json.loads(tool(PROGRAM, "backtest", "trigger.toml", "--json"))["description"][0]
        before = tool(PROGRAM, "deliveries", "list").count("trigger.activated")
        run(f"subscribe --trigger trigger.toml --webhook {receiver}")
        assert tool(PROGRAM, "deliveries", "list").count("trigger.activated") == before + fires


if __name__ == "__main__":
    gauges = ["minho,17.85,-77.262,2976", "twin,17.87,-77.27,2976", "brook,17.85,-77.262,90", "hill,18.1,-77.5,600"]
    run_checks([the_whole_island, from_jrc_to_a_warning], gauges)
