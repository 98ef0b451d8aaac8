"""Times upstream areas and single basins beside pyflwdir, on flow directions that are already in memory.

Usage: python3 benchmarks/basins.py FILE LON LAT    (needs pyflwdir, rasterio and `cargo build --release --examples`)
LON and LAT are a point exactly on the river.
"""

import resource
import subprocess
import sys
import time
import timeit
from collections.abc import Callable
from typing import Any

import pyflwdir
import rasterio


def best_ms(work: Callable[[], object]) -> float:
    """The first call compiles pyflwdir's functions."""
    work()
    return 1000 * min(timeit.repeat(work, number=1, repeat=5))


def main(path: str, lon: str, lat: str) -> None:
    started = time.monotonic()
    command = ["target/release/floodcast", "basin", "--lon", lon, "--lat", lat, "--directions", path]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000
    print(f"the whole command: {time.monotonic() - started:.2f} s, at most {peak_mb:.0f} MB")

    with rasterio.open(path) as raster:
        codes, transform = raster.read(1), raster.transform

    def parsed() -> Any:
        return pyflwdir.from_array(codes, transform=transform, latlon=True)

    def outline(directions: Any) -> Any:
        return directions.basins(xy=([float(lon)], [float(lat)]))

    ready = parsed()
    theirs = {
        "upstream areas": [lambda: parsed().upstream_area("km2"), lambda: ready.upstream_area("km2")],
        "one basin": [lambda: outline(parsed()), lambda: outline(ready)],
    }
    ours = subprocess.check_output(["target/release/examples/basin_speed", path, lon, lat], text=True).splitlines()
    for (task, works), line in zip(theirs.items(), ours, strict=True):
        (fresh_ms, ready_ms), (seconds, area_km2) = map(best_ms, works), map(float, line.split())
        print(
            f"{task}: {1000 * seconds:.1f} ms for {area_km2:.0f} km²; pyflwdir {fresh_ms:.1f} ms, "
            f"or {ready_ms:.1f} ms once it has parsed and ordered the cells"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
