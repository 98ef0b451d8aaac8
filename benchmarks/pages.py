"""The time and the memory that the pages take on a large project.

The gauges of a small project are copied with their forecasts, alerts and scores, and scattered around the originals.

Usage: python3 benchmarks/pages.py PROJECT NEW_FOLDER GAUGES
PROJECT has made live forecasts up to the day in FLOODCAST_NOW, and an evaluation. A NEW_FOLDER that exists is used again.
"""

import gzip
import json
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import time
import urllib.request
from contextlib import closing
from pathlib import Path

PROGRAM = "target/release/floodcast"
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
REPEATS = 9
# Each table's columns that differ in a copy, and the rows that are copied. Earlier days matter only during an alert.
COPIES = {
    "gauges": ({"id": "copy", "lat": "lat + y", "lon": "lon + x"}, "id = original"),
    "forecasts": ({}, "gauge_id = original AND (run_id = (SELECT MAX(id) FROM runs) OR severity > 1)"),
    "alerts": ({"id": "REPLACE(id, original, copy)"}, "gauge_id = original"),
    "scores": ({}, "gauge_id = original"),
    "confidences": ({}, "gauge_id = original"),
}


def replicate(path: Path, count: int) -> None:
    with closing(sqlite3.connect(path)) as store, store:
        ids, chance = [gauge for (gauge,) in store.execute("SELECT id FROM gauges")], random.Random(0)
        store.execute("CREATE TEMPORARY TABLE copies (copy, original, x, y)")
        copies = [(f"c{n:06}", ids[n % len(ids)], chance.gauss(), chance.gauss()) for n in range(count - len(ids))]
        store.executemany("INSERT INTO copies VALUES (?, ?, ?, ?)", copies)
        for table, (changes, condition) in COPIES.items():
            changes = {"gauge_id": "copy", "body": "REPLACE(body, original, copy)"} | changes
            columns = [changes.get(row[1], row[1]) for row in store.execute(f"PRAGMA table_info({table})")]
            store.execute(f"CREATE TEMPORARY TABLE old_{table} AS SELECT * FROM {table}")
            store.execute(f"CREATE INDEX by_{table} ON old_{table} ({condition.split()[0]})")
            rows = f"SELECT {', '.join(columns)} FROM copies CROSS JOIN old_{table} WHERE {condition}"
            store.execute(f"INSERT INTO {table} {rows}")
        store.execute("DELETE FROM score_columns")


def get(url: str, key: str) -> tuple[float, bytes]:
    """The milliseconds that a request takes, and its body."""
    started = time.monotonic()
    headers = {"accept-encoding": "gzip", "authorization": f"Bearer {key}"}
    body = OPENER.open(urllib.request.Request(url, headers=headers)).read()
    return 1000 * (time.monotonic() - started), gzip.decompress(body)


def measure(folder: Path) -> None:
    command = [PROGRAM, "-C", str(folder)]
    key = subprocess.check_output([*command, "key", "create", f"at {time.time()}", "--role", "forecaster"], text=True)
    with subprocess.Popen([*command, "serve", "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address, key = re.findall(r"http://\S+", server.stdout.readline())[0], key.strip()
            alert = json.loads(get(f"{address}/v1/alerts?limit=1", key)[1])["alerts"][0]
            print(re.findall(r"\d+ flood alerts?", get(address, key)[1].decode())[0])
            gauge = f"gauges/{alert['gauge_id']}"
            pages = ["", "map.json", "?q=creek+near", "bulletin", "weather", "skill", "skill?lead=3&sort=name"]
            for path in [*pages, gauge, f"{gauge}/skill", "v1/desk", "v1/alerts.atom", f"v1/alerts/{alert['id']}/cap"]:
                replies = [get(f"{address}/{path}", key) for _ in range(REPEATS)]
                first, median = replies[0][0], sorted(ms for ms, _ in replies)[REPEATS // 2]
                print(f"/{path}: first {first:.0f} ms, median {median:.0f} ms, {len(replies[0][1]) // 1000} kB")
            print(re.findall(r"VmHWM.*", Path(f"/proc/{server.pid}/status").read_text())[0])
        finally:
            server.terminate()


if __name__ == "__main__":
    project, large = Path(sys.argv[1]), Path(sys.argv[2])
    if not large.exists():
        shutil.copytree(project, large)
        replicate(large / "floodcast.db", int(sys.argv[3]))
    measure(large)
