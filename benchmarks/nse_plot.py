"""Draws the distribution of NSE over the basins, for every column of CSV files with a row per basin.

Usage: python3 benchmarks/nse_plot.py docs/camels-us-nse.png docs/camels-us-nse.csv PUBLISHED.csv    (needs matplotlib)
"""

import csv
import statistics
import sys

import matplotlib.pyplot as plt


def read(path: str) -> dict[str, list[float]]:
    with open(path, newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    return {name: sorted(float(row[name]) for row in rows if row[name]) for name in list(rows[0])[1:]}


def main(picture: str, *sources: str) -> None:
    columns = {name.replace("_", " "): scores for path in sources for name, scores in read(path).items()}
    figure, axis = plt.subplots(figsize=(8, 4.8), layout="constrained")
    axis.set_prop_cycle(color=[*plt.color_sequences["tab10"], "black"])
    for name, scores in sorted(columns.items(), key=lambda column: -statistics.median(column[1])):
        shares = [rank / len(scores) for rank in range(1, len(scores) + 1)]
        style = "-" if name.startswith("floodcast") else ":"
        axis.plot(scores, shares, style, label=f"{name}: {statistics.median(scores):.3f}")
    axis.set(xlim=(0, 1), ylim=(0, 1), xlabel="NSE, water years 1990-99", ylabel="share of basins with a lower NSE")
    axis.grid(alpha=0.3)
    axis.legend(title="median", alignment="left", fontsize=9)
    figure.savefig(picture, dpi=100)


if __name__ == "__main__":
    main(*sys.argv[1:])
