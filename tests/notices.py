"""A small project that alerts on demand, and a webhook receiver. The program is the script's first argument."""

import json
import os
import re
import socket
import subprocess
import sys
import threading
import time
import urllib.request
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

PROGRAM = Path(sys.argv[1]).resolve()
FULDA = Path(__file__).resolve().parents[1] / "assets/demo/fulda.csv"
NAME = 'Fulda <b>&"é{lat}'
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def run(command):
    ran = subprocess.run([PROGRAM, *command.split()], capture_output=True, text=True)
    assert ran.returncode == 0, (command, ran.stdout, ran.stderr)
    return ran.stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def project(settings="", gauges=("a",)):
    """Official levels of 100, 200 and 300 m³/s, in the dry August of 1988. A reading then sets the severity."""
    os.environ.pop("FLOODCAST_NOW", None)
    Path("floodcast.toml").write_text(
        f"weather = ['climatology']\nmembers = 5\n{settings}\n[webhooks]\nallow = ['127.0.0.1/32']"
    )
    name = NAME.replace('"', '""')
    rows = [f'{gauge},"{name}",51.19,9.5,2976,100,200,300' for gauge in gauges]
    Path("gauges.csv").write_text("\n".join(["id,name,lat,lon,area_km2,warning_m3s,danger_m3s,extreme_m3s", *rows]))
    run("import gauges gauges.csv")
    for gauge in gauges:
        run(f"import series {FULDA} --gauge {gauge}")


def morning(day, flow=None, gauges=("a",), command="run"):
    os.environ["FLOODCAST_NOW"] = f"1988-08-{day:02}T06:00:00Z"
    if flow:
        Path("flow.csv").write_text(
            "gauge,date,q_m3s\n" + "".join(f"{own},1988-08-{day - 1:02},{flow}\n" for own in gauges)
        )
        run("import series flow.csv")
    return run(command)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


@contextmanager
def served(port=0):
    server = subprocess.Popen([PROGRAM, "serve", "--listen", f"127.0.0.1:{port}"], stdout=subprocess.PIPE, text=True)
    try:
        yield re.search(r"http://\S+", server.stdout.readline())[0]
    finally:
        server.kill()
        server.wait()


def request(url, body=None, key=None):
    headers = {"Authorization": f"Bearer {key}"} if key else {}
    with OPENER.open(urllib.request.Request(url, body, headers)) as reply:
        return reply.read()


class Receiver(ThreadingHTTPServer):
    """`answer` gives the status for a path. What it accepts is kept, with its headers."""

    request_queue_size = 128

    def __init__(self, answer=lambda path: 204):
        self.accepted, self.paths = [], []
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                body = self.rfile.read(int(self.headers["content-length"]))
                receiver.paths.append(self.path)
                status = answer(self.path)
                if status == 204 and len(body) == int(self.headers["content-length"]):
                    receiver.accepted.append((self.path, dict(self.headers), body))
                self.send_response(status)
                self.send_header("location", "/redirected")
                self.send_header("content-length", "0")
                self.end_headers()

            def log_message(self, *_):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def handle_error(self, *_):
        """The sender is killed on purpose."""

    def types(self, path):
        return [json.loads(body)["type"] for own, _, body in self.accepted if own == path]


def subscribe(arguments):
    return re.search(r"whsec_\S+|$", run(f"subscribe {arguments}"))[0]
