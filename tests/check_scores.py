"""Holds the scores of `evaluate` against hydroeval and scoringrules, on the demo's rivers.
Floods warned of in time are counted again here, from the series file.

Usage: python3 tests/check_scores.py FLOODCAST    (needs hydroeval and scoringrules)
"""

import csv
import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import date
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
        query = "SELECT days, has_highest FROM reforecasts WHERE gauge_id = ? ORDER BY year"
        blocks = store.execute(query, [gauge]).fetchall()
    # Three keys, then the mean and the quantiles of the day's flow. Those of the highest flow so far may follow.
    width = 1 + len(LEVELS)
    years = [np.frombuffer(block, "<f4").reshape(-1, 3 + width * (1 + has_highest)) for block, has_highest in blocks]
    days = np.concatenate([year[:, : 3 + width] for year in years])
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


def ordinal(day):
    return date.fromisoformat(day).toordinal()


def two_year_flow(project, gauge):
    with closing(sqlite3.connect(project / "floodcast.db")) as store:
        (body,) = store.execute("SELECT body FROM calibrations WHERE gauge_id = ?", [gauge]).fetchone()
    levels = json.loads(body)["record"]["Ok"]["levels"]
    return next(level["discharge_m3s"] for level in levels if level["return_period_years"] == 2)


def count_warnings(above, alerting, days):
    """`above` says for each observed day whether the river was above its 2-year flow. Days are ordinals."""
    calm = {day for day in days if all(above.get(day - back) is False for back in range(1, 8))}
    floods = [day for day in calm if above.get(day)]
    outcomes = []
    for first in calm & alerting:
        if alerting & {first - 1, first - 2, first - 3}:
            continue
        last = first
        while later := alerting & {last + 1, last + 2, last + 3}:
            last = max(later)
        river = [above.get(day) for day in range(first, last + 8)]
        if any(river) or (None not in river and last + 3 in days):
            outcomes.append(any(river))
    counts = {"floods": len(floods), "alerts": len(outcomes)}
    counts |= {f"warned_{ahead}d": np.mean([day - ahead in alerting for day in floods]) for ahead in (0, 2, 4)}
    return counts | {"false_alerts": 1 - np.mean(outcomes) if outcomes else None}


def check_warnings(project, floodcast, options):
    start, end = "1982-01-01", "1988-12-31"
    floodcast(f"evaluate river --from {start} --to {end} {options} --scores scores.csv --series series.csv")
    series, scores = table(project / "series.csv"), table(project / "scores.csv")
    scores = [score for score in scores if score["gauge_id"] in RIVERS and score["lead_days"] == "7"]
    assert len(scores) == 2
    for score in scores:
        gauge = score["gauge_id"]
        level = two_year_flow(project, gauge)
        rows = [row for row in series if row["gauge_id"] == gauge]
        # The series file has no suspect values, and the record adds the days outside the period.
        floodcast(f"export series --gauge {gauge} --out days.csv")
        flows = {row["date"]: row["discharge_m3s"] for row in table(project / "days.csv")}
        flows |= {row["valid_date"]: row["observed_m3s"] for row in rows}
        above = {ordinal(day): float(flow) > level for day, flow in flows.items() if flow}
        # The last lead of each issue date replaces the earlier ones.
        rows = sorted((row for row in rows if 1 <= int(row["lead_days"]) <= 7), key=lambda row: row["lead_days"])
        chances = {ordinal(row["issue_date"]): float(row["p_within_2y"]) for row in rows}
        alerting = {day for day, chance in chances.items() if chance >= float(score["alert_probability"])}
        theirs = count_warnings(above, alerting, range(ordinal(start), max(chances) + 1))
        assert theirs["floods"] > 0
        for name, value in theirs.items():
            agrees = score[name] == "" if value is None else abs(float(score[name]) - value) < 1e-6
            assert agrees, (gauge, options, name, score[name], value)
        print(f"{gauge}, {options}: {theirs['floods']} floods and {theirs['alerts']} alerts agree")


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
        for options in ("--weather observed", "--weather observed --no-assimilation --leads 7"):
            check_warnings(Path(folder), floodcast, options)
        check_weather(Path(folder), floodcast)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
