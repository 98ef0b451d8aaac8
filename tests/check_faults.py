"""Kills, a full disk, a database that restarts, slow clients and several servers, all on this machine's loopback.

Usage: scripts/with-postgres.sh python3 tests/check_faults.py FLOODCAST DEMO_PROJECT    (needs what check_notices.py does)
"""

import fcntl
import json
import os
import random
import re
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.error
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from notices import FULDA, PROGRAM, Receiver, morning, project, request, run, subscribe, wait_for

DEMO = Path(sys.argv[2]).resolve()
RULES = Path(__file__).resolve().parents[1] / "deploy/prometheus-rules.yaml"
SERVER = os.environ["FLOODCAST_TEST_POSTGRES"]
GAUGES = "abcdefgh"
chance = random.Random(0)


def use_postgres(name):
    subprocess.run(["psql", "--quiet", SERVER, "-c", f"CREATE DATABASE {name}"], check=True)
    os.environ["FLOODCAST_DATABASE_URL"] = f"{SERVER}&dbname={name}"


def ask(sql):
    if url := os.environ.get("FLOODCAST_DATABASE_URL"):
        return subprocess.check_output(["psql", "-At", url, "-c", sql], text=True).split()
    with closing(sqlite3.connect("floodcast.db")) as store:
        assert store.execute("PRAGMA quick_check").fetchall() == [("ok",)]
        return [str(row[0]) for row in store.execute(sql)]


def refusal(command):
    ran = subprocess.run([PROGRAM, *command.split()], capture_output=True, text=True)
    assert ran.returncode == 1, (command, ran.stderr)
    return ran.stderr


def timed(command):
    start = time.monotonic()
    run(command)
    return time.monotonic() - start


def killed(command, seconds):
    """Whether it was still at work, at a random moment of so many seconds."""
    child = subprocess.Popen([PROGRAM, *command.split()], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    time.sleep(chance.uniform(0, seconds))
    child.kill()
    return child.wait() == -signal.SIGKILL


def kills(each=25):
    """So many each in imports, trainings, forecasts and deliveries."""
    project(gauges=GAUGES)
    receiver = Receiver(lambda _: time.sleep(0.01) or 204)
    for index in range(3):
        subscribe(f"--bbox 9,51,10,52 --webhook {receiver.url}/{index}")

    def imports(turn):
        days = [
            f"{gauge},{year}-01-{day:02},{turn + 1}"
            for gauge in GAUGES
            for year in range(1950, 1970)
            for day in range(1, 29)
        ]
        Path("old.csv").write_text("\n".join(["gauge,date,precipitation_mm", *days]))
        yield "import series old.csv --source old"
        blocks = "SELECT COUNT(DISTINCT daily_values) FROM series_blocks WHERE source = 'old' AND year % 4 = 1"
        assert ask(blocks) in (["0"], ["1"]), "half an import shows"
        yield
        assert run("export series --gauge h --from 1969-01-28 --to 1969-01-28").count(f",{turn + 1},") == 1

    def trainings(_):
        yield "train river --from 1984-01-01 --to 1985-12-31 --steps 1 --cells 16 --batch 2 --resume --out model"
        assert not Path("model").exists() or run(f"simulate {FULDA} --area-km2 2976 --model model")
        yield
        models.add(Path("model").read_bytes())
        assert len(models) == 1

    def cycles(command, is_delivered_apart):
        def cycle(_):
            # The same day, corrected again and again, so that each run opens or withdraws every alert.
            flows.append(5 if flows[-1] > 100 else 110)
            Path("floodcast.toml").write_text("deliver = false\n" + settings)
            morning(3, flows[-1], GAUGES, "forecast" if is_delivered_apart else "key list")
            Path("floodcast.toml").write_text(settings if is_delivered_apart else "deliver = false\n" + settings)
            yield command
            gauges_per_run = "SELECT COUNT(gauge_id) FROM runs LEFT JOIN forecasts ON run_id = id GROUP BY id"
            # The first run may not be stored yet.
            assert set(ask(gauges_per_run)) <= {"8"}
            assert ask("SELECT COUNT(*) - 24 * (SELECT COUNT(*) FROM runs) FROM notifications") == ["0"], (
                "news and runs differ"
            )
            yield
            assert set(ask(gauges_per_run)) == {"8"}
            assert ask("SELECT COUNT(*) FROM alerts WHERE ended_on IS NULL") == ["8" if flows[-1] > 100 else "0"]
            if is_delivered_apart:
                assert len({headers["webhook-id"] for _, headers, _ in receiver.accepted}) == 24 * (len(flows) - 1)

        return cycle

    models, flows, settings = set(), [5], Path("floodcast.toml").read_text()
    for job in [imports, trainings, cycles("forecast", False), cycles("deliveries send", True)]:
        count, turn, seconds = 0, 0, []
        while count < each:
            steps = job(turn)
            command = next(steps)
            count += killed(command, seconds[-1]) if turn > 1 else 0
            next(steps)
            took = timed(command)
            seconds += [took] if turn < 2 else []
            next(steps, None)
            turn += 1


def kills_on_postgresql():
    use_postgres("kills")
    kills(each=5)


def a_full_disk():
    """In a mount namespace of its own, on a small disk in memory."""
    script = f"""
        mkdir small && mount -t tmpfs -o size=80m small small && cp -R {DEMO}/. small && cd small
        {PROGRAM} export forecast >../before
        for command in "forecast --date 1984-02-10" "import series {FULDA} --gauge fulda --source new" \\
                "train weather --steps 2" "export series --gauge fulda --out record.csv" "backup copy"; do
            cat /dev/zero >filler 2>/dev/null || truncate --size -40K filler
            {PROGRAM} $command >/dev/null 2>>../errors && echo "$command did not fail" && exit 1
            rm filler
            {PROGRAM} export forecast | cmp - ../before && {PROGRAM} $command >/dev/null 2>&1 || exit 1
            {PROGRAM} export forecast >../before && rm -rf copy
        done
        echo "inbox.series_options = ['--source', 'late']" >floodcast.toml && mkdir inbox && cp {FULDA} inbox
        cat /dev/zero >filler 2>/dev/null || truncate --size -40K filler
        {PROGRAM} run 2>&1 | grep -q "disk is full" && test -f inbox/fulda.csv"""
    if subprocess.run(["unshare", "--map-root-user", "--mount", "mount", "-t", "tmpfs", "probe", "."]).returncode:
        return print("  SKIPPED: this machine allows no mount namespace")
    ran = subprocess.run(["unshare", "--map-root-user", "--mount", "sh", "-c", script])
    errors = Path("errors").read_text()
    assert ran.returncode == 0 and len(re.findall("^error: .*(disk is full|No space left)", errors, re.M)) == 5, errors


def damaged_and_newer_files():
    shutil.copytree(DEMO, ".", dirs_exist_ok=True)
    before, emulator = run("export forecast"), Path("models/weather.safetensors").read_bytes()
    river = (FULDA.parents[1] / "river.safetensors").read_bytes()
    for broken, cause in [
        (river[:-1], "not a whole"),
        (river[:50], "not a whole"),
        (river.replace(b'version\\":2', b'version\\":7'), "model format 7"),
    ]:
        Path("models/river.safetensors").write_bytes(broken)
        assert re.search(f"river.safetensors.*{cause}", refusal("forecast --date 1984-02-10"))
    Path("models/river.safetensors").write_bytes(river)
    assert run("export forecast") == before
    Path("models/weather.safetensors").write_bytes(emulator[:-9])
    assert "climatology weather" in run("forecast --date 1984-02-10") and "fell back" in run("export forecast")
    with closing(sqlite3.connect("floodcast.db")) as store, store:
        store.execute(
            "INSERT INTO _sqlx_migrations (version, description, success, checksum, execution_time) VALUES (999, '', 1, x'', 0)"
        )
    assert re.search("floodcast.db.*schema 999, from a newer floodcast", refusal("status"))


@contextmanager
def server(name="log"):
    """Its address and process. Its JSON log goes to the named file."""
    with open(name, "w") as log:
        child = subprocess.Popen(
            [PROGRAM, "serve", "--listen", "127.0.0.1:0", "--log-format", "json"],
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
        )
    try:
        yield re.search(r"http://\S+", child.stdout.readline())[0], child
    finally:
        child.kill()
        child.wait()


def status(url):
    try:
        return request(url) and 200
    except urllib.error.HTTPError as refused:
        return refused.code


def metrics(address):
    text = request(f"{address}/metrics")
    subprocess.run(["promtool", "check", "metrics"], input=text, check=True)
    return {name: float(value) for name, value in re.findall(r"^floodcast_(\S+) (\S+)", text.decode(), re.M)}


def a_database_that_restarts():
    use_postgres("restarts")
    project()
    statuses, control = [503], os.environ["FLOODCAST_TEST_PG_CTL"].split()
    receiver = Receiver(lambda _: statuses[0])
    subscribe(f"--gauge a --webhook {receiver.url}/")
    os.environ["FLOODCAST_NOW"] = "1988-08-03T08:00:00Z"
    with server() as (address, _):
        assert metrics(address)["forecast_age_seconds"] == float("inf")
        Path("floodcast.toml").write_text("deliver = false\n" + Path("floodcast.toml").read_text())
        morning(3, 110)
        expected = {
            "forecast_age_seconds": 7200,
            "unknown_gauges": 0,
            "delivery_backlog": 1,
            'open_alerts{severity="warning"}': 1,
        }
        assert expected.items() <= metrics(address).items()
        used_by_rules = set(re.findall(r"floodcast_(\w+)", RULES.read_text()))
        assert used_by_rules and used_by_rules <= metrics(address).keys()
        subprocess.run(["promtool", "check", "rules", RULES], check=True, stdout=subprocess.DEVNULL)
        wait_for(lambda: receiver.paths)
        subprocess.run([*control, "stop", "--mode", "immediate"], check=True)
        try:
            assert [status(f"{address}/{path}") for path in ["healthz", "readyz", "v1/alerts"]] == [200, 503, 503]
        finally:
            subprocess.run([*control, "start"], check=True)
        statuses[0] = 204
        assert status(f"{address}/readyz") == 200 and len(json.loads(request(f"{address}/v1/alerts"))["alerts"]) == 1
        wait_for(lambda: receiver.types("/") == ["alert.opened"])


def several_servers():
    use_postgres("several")
    project("api.requests_per_minute = 1000")
    receiver, key = Receiver(lambda _: time.sleep(0.5) or 204), run("key create many").strip()
    with server() as (address, _):
        for index in range(300):
            request(
                f"{address}/v1/subscriptions",
                json.dumps({"gauges": ["a"], "webhook": f"{receiver.url}/{index}"}).encode(),
                key,
            )
    morning(3, 110, command="key list")
    Path("floodcast.toml").write_text("schedule = '0 6 * * *'\n" + Path("floodcast.toml").read_text())
    with ExitStack() as servers:
        for name in "xyz":
            servers.enter_context(server(name))
        wait_for(lambda: ask("SELECT COUNT(*) FROM notifications WHERE state = 'sent'") == ["300"])
        wait_for(lambda: "Issued" in "".join(Path(name).read_text() for name in "xyz"))
        time.sleep(2)
    messages = [json.loads(line)["message"] for name in "xyz" for line in Path(name).read_text().splitlines()]
    assert sum("running the cycle" in message for message in messages) == 1 and len(receiver.accepted) == 300
    [by_the_cycle] = [int(message.split()[0]) for message in messages if message.endswith(" sent")]
    assert by_the_cycle < 300, "the servers delivered nothing"


def a_cycle_that_is_stopped():
    project("schedule = '0 6 * * *'")
    morning(3, 110, command="key list")
    with open(".cycle.lock", "w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with server() as (_, child):
            wait_for(lambda: "waiting for another" in Path("log").read_text())
            child.terminate()
            assert child.wait(10) == 0
    assert ask("SELECT id FROM runs") == []
    with server():
        wait_for(lambda: "1 warning" in Path("log").read_text())


def slow_clients_and_sigterm():
    shutil.copytree(DEMO, ".", dirs_exist_ok=True)
    trigger = (FULDA.parents[2] / "examples/triggers/fulda.toml").read_bytes()
    head = f"POST /v1/backtests HTTP/1.1\r\nhost: x\r\nauthorization: Bearer {run('key create k').strip()}\r\ncontent-length: %d\r\n\r\n".encode()
    with server() as (address, child):

        def sent(start):
            connection = socket.create_connection(("127.0.0.1", int(address.rsplit(":")[-1])), timeout=30)
            connection.sendall(start)
            return connection

        silent, stalled = [sent(b"GET / HT") for _ in range(200)], sent(head % 99 + b"name")
        assert status(f"{address}/v1/alerts") == 200 and status(f"{address}/v1/gauges?q=%00") == 400
        assert b" 431 " in sent(b"GET / HTTP/1.1\r\nx: " + b"x" * 40_000).recv(99)
        assert b" 413 " in sent(head % 1_000_001 + b" " * 1_000_001).recv(99)
        assert b" 408 " in stalled.recv(99) and all(connection.recv(99) == b"" for connection in silent)

        in_flight = sent(head % len(trigger) + trigger[:9])
        time.sleep(0.5)
        child.terminate()
        time.sleep(0.5)
        in_flight.sendall(trigger[9:])
        assert b" 200 OK" in in_flight.recv(99) and child.wait(10) == 0
    assert {"/v1/backtests": 200}.items() <= {
        line["path"]: line["status"] for line in map(json.loads, open("log")) if "path" in line
    }.items()


if __name__ == "__main__":
    for check in [
        kills,
        kills_on_postgresql,
        a_full_disk,
        damaged_and_newer_files,
        a_database_that_restarts,
        several_servers,
        a_cycle_that_is_stopped,
        slow_clients_and_sigterm,
    ]:
        for variable in ["FLOODCAST_DATABASE_URL", "FLOODCAST_NOW"]:
            os.environ.pop(variable, None)
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            seconds = time.monotonic()
            check()
        print(f"{check.__name__}: as it should be, in {time.monotonic() - seconds:.0f} s")
