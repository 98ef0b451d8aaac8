"""Times the flood solver beside landlab's OverlandFlow. Both pour a steady flow onto one cell of a closed grid.

Usage: python3 benchmarks/flood_speed.py RAW_FILE COLUMNS CELL_M ROW COLUMN FLOW_M3S HOURS
It needs landlab and `cargo build --release --examples`. `gdal_translate -of ENVI -ot Float32` writes such a file.
"""

import subprocess
import sys
import tempfile
import time

import numpy as np
from landlab import RasterModelGrid
from landlab.components import OverlandFlow

MAX_STEP_S = 10.0


def main(path: str, columns: str, cell_m: str, row: str, column: str, flow_m3s: str, hours: str) -> None:
    ground, seconds = np.fromfile(path, "float32").reshape(-1, int(columns)), 3600 * float(hours)
    with tempfile.NamedTemporaryFile() as file:
        ground.tofile(file.name)
        arguments = [file.name, columns, cell_m, str(int(row) * int(columns) + int(column)), flow_m3s, str(seconds)]
        our_s = float(subprocess.check_output(["target/release/examples/flood_speed", *arguments]))
        ours = np.fromfile(file.name, "float32").reshape(ground.shape)

    padded = np.pad(ground.astype(float), 1, "edge")
    grid = RasterModelGrid(padded.shape, xy_spacing=float(cell_m))
    grid.add_field("topographic__elevation", padded, at="node")
    depths = grid.add_zeros("surface_water__depth", at="node")
    grid.set_closed_boundaries_at_grid_edges(True, True, True, True)
    solver, source = OverlandFlow(grid, mannings_n=0.06, steep_slopes=True), grid.nodes[int(row) + 1, int(column) + 1]
    started, left_s = time.monotonic(), seconds
    while left_s > 0:
        step_s = min(solver.calc_time_step(), MAX_STEP_S, left_s)
        solver.overland_flow(step_s)
        depths[source] += float(flow_m3s) * step_s / float(cell_m) ** 2
        left_s -= step_s
    their_s, theirs = time.monotonic() - started, depths.reshape(padded.shape)[1:-1, 1:-1]

    both, either = (combine(ours > 0.05, theirs > 0.05).sum() for combine in (np.logical_and, np.logical_or))
    print(f"{our_s:.3f} s, against landlab's {their_s:.2f} s: {their_s / our_s:.0f} times as fast")
    print(f"{either} of {ground.size} cells are wet, and the two floods share {both / either:.0%} of them")


if __name__ == "__main__":
    main(*sys.argv[1:])
