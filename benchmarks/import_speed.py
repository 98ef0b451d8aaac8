"""Times `floodcast import series` beside `pandas.read_csv` on the same files, which it makes from the demo's Fulda.

Usage: python3 benchmarks/import_speed.py FLOODCAST    (needs pandas)

pandas only parses the file and its dates. floodcast also checks each value, makes days of them, stores them and screens them.
"""

import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import Process
from pathlib import Path

import numpy as np
import pandas as pd

FULDA = Path(__file__).resolve().parents[1] / "assets/demo/fulda.csv"
GAUGES = 200
REPEATS = 3
PANDAS = """import sys, time, pandas
start = time.monotonic()
pandas.read_csv(sys.argv[1], parse_dates=["date"], **eval(sys.argv[2]))
print(time.monotonic() - start)"""
GERMAN = {"sep": ";", "decimal": ",", "date_format": "%d.%m.%Y"}
# Each file's number of values, and the options that pandas needs for it.
CASES: dict[str, tuple[int, dict[str, str]]] = {
    "small.csv": (3 * 13_000, {}),
    "daily.csv": (3 * 13_000 * GAUGES, {}),
    "german.csv": (3 * 13_000 * GAUGES, GERMAN),
    "logger.csv": (3 * 2_600_000, {}),
}


def write_files() -> None:
    fulda = pd.read_csv(FULDA, comment="#").iloc[:, [5, 4, 3]].set_axis(["q_m3s", "rain_mm", "temp_c"], axis=1)
    days = pd.date_range("1984-01-01", periods=13_000)
    one = pd.DataFrame(np.resize(fulda.to_numpy(), (len(days), 3)), columns=fulda.columns)
    one.insert(0, "date", days)
    ids = [f"{number:08}" for number in range(GAUGES)]
    Path("gauges.csv").write_text("id,lat,lon,area_km2\n" + "".join(f"{own},51,9.5,2976\n" for own in ids))
    many = pd.concat({own: one for own in ids}, names=["gauge_id"]).reset_index(level=0)
    many[: len(days)].to_csv("small.csv", index=False)
    many.to_csv("daily.csv", index=False)
    many.to_csv("german.csv", index=False, sep=";", decimal=",", date_format="%d.%m.%Y", lineterminator="\r\n")
    logger = one.iloc[np.arange(2_600_000) // 288].reset_index(drop=True)
    logger["date"] = pd.date_range("1990-01-01", periods=len(logger), freq="5min")
    logger["rain_mm"] = (logger.rain_mm * np.random.default_rng(0).exponential(1 / 288, len(logger))).round(2)
    logger.to_csv("logger.csv", index=False)


def measured(command: list[str]) -> tuple[float, float, str]:
    """Its seconds, its peak memory in MB, and what it printed."""
    with tempfile.TemporaryFile("w+") as output:
        start = time.monotonic()
        child = subprocess.Popen(command, stdout=output, stderr=output)
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.monotonic() - start
        output.seek(0)
        printed = output.read()
    assert status == 0, printed
    return seconds, usage.ru_maxrss / 1000, printed


def imported(program: str, name: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory(dir=".") as project:
        measured([program, "-C", project, "import", "gauges", "gauges.csv"])
        gauge = ["--gauge", "00000000"] if name == "logger.csv" else []
        return measured([program, "-C", project, "import", "series", name, *gauge])[:2]


def main(program: str) -> None:
    # In a process of its own, since a child's peak memory starts at its parent's.
    writer = Process(target=write_files)
    writer.start()
    writer.join()
    print("| File | MB | floodcast | Million values a second | pandas | Ratio of times |")
    for name, (values, options) in CASES.items():
        seconds, megabytes = min(imported(program, name) for _ in range(REPEATS))
        runs = [measured([sys.executable, "-c", PANDAS, name, repr(options)]) for _ in range(REPEATS)]
        peer_seconds, peer_megabytes = min((float(printed), peak) for _, peak, printed in runs)
        print(
            f"| {name} | {Path(name).stat().st_size / 1e6:.1f} | {seconds:.2f} s, {megabytes:.0f} MB "
            f"| {values / seconds / 1e6:.1f} | {peer_seconds:.2f} s, {peer_megabytes:.0f} MB | {seconds / peer_seconds:.2f} |"
        )


if __name__ == "__main__":
    path = str(Path(sys.argv[1]).resolve())
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main(path)
