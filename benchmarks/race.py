"""Trains floodcast to a median NSE of 0.70, and NeuralHydrology's standard LSTM for 20 times as long.

Both learn CAMELS-US from Daymet, 1999-2008, and are scored on every tenth basin in 1989-99. floodcast starts anew with
a quarter more seconds until it gets there. Its time is that of the whole last command; NeuralHydrology's clock starts
only once its data is loaded.

Usage: python3 benchmarks/race.py CAMELS_US_DIR PROJECT_DIR SECONDS    (needs neuralhydrology==1.13.0)
The project has imported the same folder.
"""

import csv
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import torch
from neuralhydrology.evaluation import get_tester
from neuralhydrology.training.basetrainer import BaseTrainer
from neuralhydrology.utils.config import Config

GOAL_NSE, HANDICAP = 0.70, 20
# Those of Kratzert et al. (2019).
ATTRIBUTES = """elev_mean slope_mean area_gages2 frac_forest lai_max lai_diff gvf_max gvf_diff soil_depth_pelletier
    soil_depth_statsgo soil_porosity soil_conductivity max_water_content sand_frac silt_frac clay_frac
    carbonate_rocks_frac geol_permeability p_mean pet_mean aridity frac_snow high_prec_freq high_prec_dur
    low_prec_freq low_prec_dur p_seasonality"""
SETTINGS = {
    "experiment_name": "race",
    "dataset": "camels_us",
    "forcings": ["daymet"],
    "dynamic_inputs": ["prcp(mm/day)", "srad(W/m2)", "tmax(C)", "tmin(C)", "vp(Pa)"],
    "static_attributes": ATTRIBUTES.split(),
    "target_variables": ["QObs(mm/d)"],
    "clip_targets_to_zero": ["QObs(mm/d)"],
    "train_start_date": "01/10/1999",
    "train_end_date": "30/09/2008",
    "test_start_date": "01/10/1989",
    "test_end_date": "30/09/1999",
    "model": "cudalstm",
    "head": "regression",
    "hidden_size": 128,
    "initial_forget_bias": 3,
    "output_dropout": 0.4,
    "output_activation": "linear",
    "optimizer": "Adam",
    "loss": "NSE",
    "learning_rate": {0: 1e-3},
    "clip_gradient_norm": 1,
    "batch_size": 256,
    "seq_length": 365,
    "predict_last_n": 1,
    "epochs": 1,
    "save_weights_every": 1,
    "num_workers": 0,
    "log_tensorboard": False,
    "device": "cpu",
    "seed": 1,
}


class Timed:
    """Batches for so many seconds, over as many epochs as that takes."""

    def __init__(self, batches: Iterable[Any], seconds: float) -> None:
        self.batches, self.seconds, self.count = batches, seconds, 0

    def __iter__(self) -> Iterator[Any]:
        deadline = time.monotonic() + self.seconds
        while True:
            for batch in self.batches:
                if time.monotonic() > deadline:
                    return
                self.count += 1
                yield batch


def ours(project: str, seconds: float, scratch: Path) -> tuple[float, float]:
    """The seconds of the training command, and the median NSE."""
    floodcast, model = ["target/release/floodcast", "-C", project], str(scratch / "river.safetensors")
    training = f"train river --from 1999-10-01 --to 2008-09-30 --forcings daymet --minutes {seconds / 60}"
    started = time.monotonic()
    subprocess.run([*floodcast, *training.split(), "--out", model], check=True)
    taken = time.monotonic() - started
    scoring = "evaluate river --from 1989-10-01 --to 1999-09-30 --leads 0 --no-assimilation --name race"
    files = ["--model", model, "--gauges", str(scratch / "scored.txt"), "--scores", str(scratch / "scores.csv")]
    subprocess.run([*floodcast, *scoring.split(), *files], check=True)
    with open(scratch / "scores.csv", newline="", encoding="utf-8") as file:
        return taken, statistics.median(float(row["nse"]) for row in csv.DictReader(file))


def theirs(camels: Path, seconds: float, scratch: Path) -> tuple[int, float]:
    """The number of updates, and the median NSE."""
    files = {"train_basin_file": scratch / "all.txt", "test_basin_file": scratch / "scored.txt"}
    config = Config({**SETTINGS, **files, "data_dir": camels, "run_dir": scratch})
    trainer = BaseTrainer(config)
    trainer.initialize_training()
    trainer.loader = timed = Timed(trainer.loader, seconds)
    trainer.train_and_validate()
    tester = get_tester(config, config.run_dir, "test", init_model=True)
    basins = tester.evaluate(save_results=False, metrics=["NSE"])
    return timed.count, statistics.median(basin["1D"]["NSE"] for basin in basins.values())


def main(camels: str, project: str, seconds: str) -> None:
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    torch.set_flush_denormal(True)
    basins = sorted(path.name[:8] for path in Path(camels).glob("usgs_streamflow/*/*_streamflow_qc.txt"))
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "all.txt").write_text("\n".join(basins))
        (scratch / "scored.txt").write_text("\n".join(basins[::10]))
        attempts = (ours(project, float(seconds) * 1.25**attempt, scratch) for attempt in range(10))
        taken, own = next(attempt for attempt in attempts if attempt[1] >= GOAL_NSE)
        updates, peer = theirs(Path(camels), HANDICAP * taken, scratch)
    print(f"\nMedian NSE of {len(basins[::10])} basins\nfloodcast after {taken:.0f} s: {own:.3f}")
    print(f"NeuralHydrology after {HANDICAP * taken:.0f} s ({updates} updates): {peer:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
