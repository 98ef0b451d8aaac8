"""Times floodcast's LSTM layer beside PyTorch's, forward and backward, in turns on the same cores.

Usage: python3 benchmarks/lstm_speed.py    (needs numpy and torch)
"""

import os
import statistics
import subprocess
import time
import timeit

import numpy as np
import torch

STEPS, INPUTS = 365, 32
SIZES = [(64, 128), (256, 256)]  # batch, cells
ROUNDS, REPEATS, WARM_UPS = 3, 6, 2
THREADS = len(os.sched_getaffinity(0))


def ours(batch: int, cells: int) -> list[float]:
    numbers = [STEPS, batch, INPUTS, cells, THREADS, REPEATS]
    command = ["cargo", "run", "--quiet", "--release", "--example", "lstm_speed", "--", *map(str, numbers)]
    # As in the program, candle must not split the products of each thread again.
    environment = {**os.environ, "RAYON_NUM_THREADS": "1", "CANDLE_NUM_THREADS": "1"}
    return [float(line) for line in subprocess.check_output(command, env=environment, text=True).split()]


def theirs(batch: int, cells: int) -> list[float]:
    lstm, inputs = torch.nn.LSTM(INPUTS, cells), torch.rand(STEPS, batch, INPUTS) * 2 - 1
    seconds = []
    for _ in range(REPEATS):
        lstm.zero_grad()
        started = time.perf_counter()
        lstm(inputs)[0].sum().backward()
        seconds.append(time.perf_counter() - started)
    return seconds


def peak_gflops() -> float:
    """The rate of one large matrix product, in the faster of two libraries."""
    matrix = np.ones((4096, 4096), "float32")
    tensor = torch.from_numpy(matrix)
    seconds = timeit.repeat(lambda: matrix @ matrix, number=1) + timeit.repeat(lambda: tensor @ tensor, number=1)
    return 2 * len(matrix) ** 3 / min(seconds) / 1e9


def gflop(batch: int, cells: int) -> float:
    """The matrix products of one pass: the gates, the gradient of the weights, and the gradient of the state."""
    return 2 * STEPS * batch * 4 * cells * (2 * INPUTS + 3 * cells) / 1e9


def main() -> None:
    torch.set_num_threads(THREADS)
    torch.set_flush_denormal(True)
    peak = peak_gflops()
    print(f"PyTorch {torch.__version__}, {THREADS} threads, a peak of {peak:.0f} GFLOPS\n")
    print("| Batch | Cells | floodcast | PyTorch | Speed-up | Share of the peak |\n" + "| --- " * 6 + "|")
    for batch, cells in SIZES:
        rounds = [[timer(batch, cells)[WARM_UPS:] for timer in (ours, theirs)] for _ in range(ROUNDS)]
        own, peer = (statistics.median(s for both in rounds for s in both[side]) for side in (0, 1))
        times = f"{1000 * own:.0f} ms | {1000 * peer:.0f} ms"
        print(f"| {batch} | {cells} | {times} | {peer / own:.2f} | {100 * gflop(batch, cells) / own / peak:.0f} % |")


if __name__ == "__main__":
    main()
