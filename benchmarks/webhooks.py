"""Times 10,000 webhooks of one alert to a local receiver, beside a bare Python loop that posts as many.

Usage: python3 benchmarks/webhooks.py FLOODCAST
"""

import asyncio
import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

COUNT = 10_000
PROGRAM = Path(sys.argv[1]).resolve()
FULDA = Path(__file__).resolve().parents[1] / "assets/demo/fulda.csv"
received: list[bytes] = []


async def receive(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while not reader.at_eof():
        try:
            head = await reader.readuntil(b"\r\n\r\n")
        except asyncio.IncompleteReadError:
            return
        received.append(await reader.readexactly(int(re.findall(rb"(?i)content-length: (\d+)", head)[0])))
        writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")


def run(command: str) -> str:
    return subprocess.run([PROGRAM, *command.split()], capture_output=True, text=True, check=True).stdout


def post(connection: http.client.HTTPConnection, path: str, body: bytes, key: str = "") -> None:
    connection.request("POST", path, body, {"Authorization": f"Bearer {key}"})
    reply = connection.getresponse()
    assert reply.read() is not None and reply.status < 300


def main() -> None:
    loop = asyncio.new_event_loop()
    port = loop.run_until_complete(asyncio.start_server(receive, "127.0.0.1", 0)).sockets[0].getsockname()[1]
    threading.Thread(target=loop.run_forever, daemon=True).start()
    os.environ["FLOODCAST_NOW"] = "1984-02-09T06:00:00Z"
    Path("floodcast.toml").write_text("api.requests_per_minute = 100000\nwebhooks.allow = ['127.0.0.1/32']")
    Path("gauges.csv").write_text("id,lat,lon,area_km2\nfulda,51.19,9.5,2976\n")
    run("import gauges gauges.csv")
    run(f"import series {FULDA}")
    with subprocess.Popen([PROGRAM, "serve", "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE, text=True) as server:
        assert server.stdout
        api = http.client.HTTPConnection(re.findall(r"http://(\S+)", server.stdout.readline())[0])
        for key in [run(f"key create key{number}").strip() for number in range(COUNT // 1000)]:
            for _ in range(1000):
                post(
                    api,
                    "/v1/subscriptions",
                    json.dumps({"gauges": ["fulda"], "webhook": f"http://127.0.0.1:{port}/"}).encode(),
                    key,
                )
        server.terminate()

    start = time.monotonic()
    run("run")
    ours, count = time.monotonic() - start, len(received)
    start, bare = time.monotonic(), http.client.HTTPConnection("127.0.0.1", port)
    for _ in range(COUNT):
        post(bare, "/", received[0])
    theirs = time.monotonic() - start
    print(
        f"{count} webhooks in {ours:.1f} s with the forecast, {ours / theirs:.1f} times the bare loop's {theirs:.1f} s"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
