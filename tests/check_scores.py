"""Holds the scores of `evaluate` against hydroeval and scoringrules, on the demo's rivers.

Usage: python3 tests/check_scores.py FLOODCAST    (needs hydroeval and scoringrules)
"""

import csv
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import hydroeval
import numpy as np
import scoringrules

DEMO = Path(__file__).parent.parent / "assets" / "demo"
RIVERS = {"fulda": "m3/s", "au-saumon": "mm/day"}
# The levels of the stored quantiles, in thousandths.
LEVELS = [2, 10, 25, 50, 100, 150, 200, 250, 300, 400, 500, 600, 700, 750, 800, 850, 900, 925, 950, 965, 980, 990]
LEVELS += [995, 998, 999]


def table(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def stored_quantiles(project, gauge, lead):
    with closing(sqlite3.connect(project / "floodcast.db")) as store:
        blocks = store.execute("SELECT days FROM reforecasts WHERE gauge_id = ? ORDER BY year", [gauge]).fetchall()
    days = np.frombuffer(b"".join(block for (block,) in blocks), "<f4").reshape(-1, 4 + len(LEVELS))
    return days[days[:, 1] == lead, 4:]


def check(project):
    series, scores = table(project / "series.csv"), table(project / "scores.csv")
    scores = [score for score in scores if score["gauge_id"] in RIVERS]
    assert len(scores) == 6
    for score in scores:
        gauge, lead = score["gauge_id"], score["lead_days"]
        days = [day for day in series if (day["gauge_id"], day["lead_days"]) == (gauge, lead)]
        mean, observed = (np.array([float(day[name]) for day in days]) for name in ("mean_m3s", "observed_m3s"))
        quantiles = stored_quantiles(project, gauge, int(lead))
        members = np.array([np.interp(np.arange(0.25, 1000, 0.5), LEVELS, day) for day in quantiles])
        theirs = dict(
            zip(["kge", "correlation", "variability_ratio", "bias_ratio"], hydroeval.kge(mean, observed).flat)
        )
        theirs["nse"] = hydroeval.nse(mean, observed)
        theirs["crps_m3s"] = scoringrules.crps_ensemble(observed, members, estimator="qd").mean()
        for name, value in theirs.items():
            assert abs(float(score[name]) - value) < 1e-4 * max(1, abs(value)), (gauge, lead, name, score[name], value)
        print(f"{gauge}, lead {lead}: CRPS {score['crps_m3s']} against {theirs['crps_m3s']:.6f}")


def check_weather(project, floodcast):
    """A single issue date, whose members `export weather` gives."""
    floodcast("train weather --to 1985-12-31 --steps 50")
    floodcast("evaluate weather --from 1987-03-01 --to 1987-03-07 --every 7 --members 20 --scores weather.csv")
    floodcast("export weather --date 1987-03-01 --members 20 --out members.csv")
    observed = {}
    for gauge in RIVERS:
        floodcast(f"export series --gauge {gauge} --from 1987-03-01 --to 1987-03-07 --out days.csv")
        observed[gauge] = table(project / "days.csv")
    members, scores = table(project / "members.csv"), table(project / "weather.csv")
    scores = [score for score in scores if score["variable"] in members[0]]
    assert len(scores) == 14
    for score in scores:
        name, lead = score["variable"], score["lead_days"]
        truth = np.array([float(observed[gauge][int(lead) - 1][name]) for gauge in RIVERS])
        drawn = [[day[name] for day in members if (day["gauge_id"], day["lead_days"]) == (g, lead)] for g in RIVERS]
        crps = scoringrules.crps_ensemble(truth, np.array(drawn, float), estimator="fair").mean()
        assert abs(float(score["crps"]) - crps) < 0.01, (name, lead, score["crps"], crps)
    print(f"weather, {name}, lead {lead}: CRPS {score['crps']} against {crps:.4f}")


def main(program):
    with tempfile.TemporaryDirectory() as folder:

        def floodcast(words, *files):
            subprocess.run([program, *words.split(), *files], cwd=folder, check=True, stdout=subprocess.DEVNULL)

        floodcast("import gauges", DEMO / "gauges.csv")
        for gauge, unit in RIVERS.items():
            floodcast(f"import series --gauge {gauge} --flow-unit {unit}", DEMO / f"{gauge}.csv")
        floodcast(
            "evaluate river --from 1987-01-01 --to 1988-12-31 --weather climatology --leads 0,1,5"
            " --scores scores.csv --series series.csv"
        )
        check(Path(folder))
        check_weather(Path(folder), floodcast)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
