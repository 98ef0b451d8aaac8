"""Holds the alerts of January 1996 against what the gauges recorded, and draws both.

Usage: python3 benchmarks/flood_1996.py http://127.0.0.1:8080 docs/flood-1996.png    (needs matplotlib)

The server's project must hold CAMELS-US and replays of 15 to 26 January 1996.
"""

import json
import sys
import urllib.request
from dataclasses import dataclass
from typing import Any

import matplotlib.pyplot as plt

ISSUE_DAYS = range(15, 27)
# The flood's first days, and the rivers' state from the day before the first issue to the last lead 3.
ONSET_DAYS, RECORD_DAYS = range(18, 22), range(14, 29)
LEVELS = {"warning": 2, "danger": 5, "extreme": 20}
STYLES = {
    "unknown": ("x", "black"),
    "normal": (".", "#b8b8b8"),
    "warning": ("o", "#e6a400"),
    "danger": ("^", "#d55e00"),
    "extreme": ("s", "#7b1fa2"),
}


@dataclass
class Gauge:
    lon: float
    lat: float
    issued: dict[int, str]
    """The severity by day of January."""
    recorded: dict[int, str]
    """The level that the flow was above, by day of January."""


def get(url: str) -> Any:
    with urllib.request.urlopen(url) as reply:
        return json.load(reply)


def recorded_levels(gauge_url: str) -> dict[int, str]:
    """Empty for a gauge without thresholds from its record, or with a gap."""
    sets = [each for each in get(gauge_url)["properties"]["thresholds"] if each["basis"] == "record"]
    days = get(f"{gauge_url}/observations?from=1996-01-{RECORD_DAYS[0]}&to=1996-01-{RECORD_DAYS[-1]}")
    flows = [day["discharge_m3s"] for day in days["observations"]]
    if not sets or None in flows:
        return {}
    limits = {level["return_period_years"]: level["discharge_m3s"] for level in sets[0]["levels"]}
    passed = ([name for name, years in LEVELS.items() if flow > limits[years]] for flow in flows)
    return {day: names[-1] if names else "normal" for day, names in zip(RECORD_DAYS, passed)}


def load(server: str) -> list[Gauge]:
    gauges: dict[str, Gauge] = {}
    for day in ISSUE_DAYS:
        for feature in get(f"{server}/v1/gauges?issued=1996-01-{day}")["features"]:
            if feature["id"] not in gauges:
                lon, lat = feature["geometry"]["coordinates"]
                gauges[feature["id"]] = Gauge(lon, lat, {}, recorded_levels(f"{server}/v1/gauges/{feature['id']}"))
            gauges[feature["id"]].issued[day] = feature["properties"]["severity"]
    return [gauge for gauge in gauges.values() if gauge.recorded]


def print_table(gauges: list[Gauge]) -> None:
    print(f"{len(gauges)} gauges with a whole record\n")
    print("| Issued | In flood already | Rose that day | Of those, alerted | Other alerts | Of those, rose in 2 days |")
    print("| --- | --- | --- | --- | --- | --- |")
    for day in ISSUE_DAYS:
        calm = [gauge for gauge in gauges if gauge.recorded[day - 1] not in LEVELS]
        rising = [gauge for gauge in calm if gauge.recorded[day] in LEVELS]
        others = [gauge for gauge in calm if gauge.recorded[day] not in LEVELS and gauge.issued[day] in LEVELS]
        alerted = sum(gauge.issued[day] in LEVELS for gauge in rising)
        later = sum(any(gauge.recorded[day + ahead] in LEVELS for ahead in (1, 2)) for gauge in others)
        print(f"| {day} January | {len(gauges) - len(calm)} | {len(rising)} | {alerted} | {len(others)} | {later} |")
    onsets = [(gauge, next((day for day in ONSET_DAYS if gauge.recorded[day] in LEVELS), 0)) for gauge in gauges]
    flooded = [(gauge, day) for gauge, day in onsets if day and gauge.recorded[day - 1] not in LEVELS]
    for ahead in (0, 1, 2):
        warned = sum(gauge.issued[day - ahead] in LEVELS for gauge, day in flooded)
        print(
            f"\n{warned} of {len(flooded)} rivers that rose on 18-21 January had an alert {ahead} days before", end=""
        )
    print()


def draw(gauges: list[Gauge], path: str) -> None:
    order = list(STYLES)
    panels = {f"Issued {day} January": [gauge.issued[day] for gauge in gauges] for day in (18, 19, 20)}
    panels["Recorded, highest of 19-21 January"] = [
        max((gauge.recorded[day] for day in (19, 20, 21)), key=order.index) for gauge in gauges
    ]
    figure, axes = plt.subplots(1, 4, figsize=(13, 3.9), sharex=True, sharey=True, layout="constrained")
    for axis, (title, severities) in zip(axes, panels.items()):
        for name, (marker, colour) in STYLES.items():
            shown = [gauge for gauge, severity in zip(gauges, severities) if severity == name]
            label = f"{name} ({LEVELS[name]}-year flow)" if name in LEVELS else name
            axis.scatter([g.lon for g in shown], [g.lat for g in shown], 20, colour, marker=marker, label=label)
        axis.set(title=title, xlim=(-88, -68), ylim=(33, 47), aspect=1.3, xlabel="longitude")
    axes[0].set_ylabel("latitude")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5, frameon=False)
    figure.savefig(path, dpi=100)


if __name__ == "__main__":
    all_gauges = load(sys.argv[1])
    print_table(all_gauges)
    draw(all_gauges, sys.argv[2])
