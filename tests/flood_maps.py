"""What the checks of flood maps share. The script's arguments are the program and the folder of real rasters."""

import csv
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
sys.path.append(str(ROOT / "benchmarks"))
from grid_server import serve  # noqa: E402

PROGRAM, TERRAIN = (Path(name).resolve() for name in sys.argv[1:])
FULDA = ROOT / "assets/demo/fulda.csv"
# The files are named for other return periods than they have.
JAMAICA = {
    years: TERRAIN / f"jamaica/depth_1in{name}.tif"
    for years, name in zip([10, 20, 50, 75, 100, 200, 500], [10, 20, 50, 100, 200, 500, 1000], strict=True)
}
# The paths that the local server has been asked for.
asked = []


def tool(*command):
    return subprocess.check_output([str(part) for part in command], text=True)


def run(arguments, code=0):
    """The warnings and notes."""
    ran = subprocess.run([PROGRAM, *arguments.split()], capture_output=True, text=True)
    assert ran.returncode == code, (arguments, ran.stderr)
    return ran.stderr


def people(options=""):
    return list(csv.DictReader(tool(PROGRAM, "export", "people", *options.split()).splitlines()))


def bands(path):
    """[band, cell], with zero where there is no data."""
    tool("gdal_translate", "-q", "-of", "ENVI", "-co", "INTERLEAVE=BSQ", path, "raw.bin")
    count = len(json.loads(tool("gdalinfo", "-json", path))["bands"])
    return np.fromfile("raw.bin", "float32").reshape(count, -1).clip(min=0)


def exported(gauge, options):
    warnings = run(f"export flood-map --gauge {gauge} --out map.tif {options}")
    return bands("map.tif"), warnings


def overlap(a, b):
    """The critical success index."""
    return ((a > 0) & (b > 0)).sum() / ((a > 0) | (b > 0)).sum()


def published(path):
    asked.append(path)
    file = Path(f"server{path}")
    return file.read_bytes() if file.is_file() else None


def run_checks(checks, gauges):
    """Each check has a new project, whose feeds are the files in its folder `server`."""
    os.environ |= {"NO_PROXY": "*", "no_proxy": "*"}
    urls = serve(published)
    for check in checks:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            settings = "weather = ['climatology']\nmembers = 5\nwebhooks.allow = ['127.0.0.1/32']\n"
            Path("floodcast.toml").write_text(settings + urls)
            Path("gauges.csv").write_text("\n".join(["id,lat,lon,area_km2", *gauges]))
            run("import gauges gauges.csv")
            check()
        print(f"{check.__name__}: as it should be")
