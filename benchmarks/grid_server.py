"""A local stand-in for the file servers of ECMWF, NOAA and CHIRPS. It serves byte ranges, and ecCodes writes its GRIB2.

`benchmarks/ensemble_grids.py` and `tests/check_fetched_grids.py` use it.
"""

import datetime as dt
import itertools
import json
import re
import threading
from collections.abc import Callable
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple

import eccodes

SERVICES = (
    "usgs nldi ea hubeau open_meteo_archive open_meteo_forecast open_meteo_ensemble open_meteo_previous_runs "
    "open_meteo_flood ecmwf gefs cpc chirps hydrosheds basin_atlas jrc_flood_maps copernicus_dem ghs_pop worldpop"
).split()
ECMWF_FILE = r"/ecmwf/(\d{8})/(\d\d)z/([\w/-]+)/\1(?:\2)0000-([1-9]\d*)h-(\w+-\w+)\.(grib2|index)"
GEFS_FILE = (
    r"/gefs/gefs\.(\d{8})/(\d\d)/atmos/(pgrb2sp25|pgrb2ap5)/ge(c00|p\d\d)\.t(?:\2)z\.(\w+\.0p\d\d)\.f(\d{3})(\.idx)?"
)
ECMWF_MEMBERS = {
    ("ifs/0p25/oper", "oper-fc"): range(1),
    ("ifs/0p25/enfo", "enfo-ef"): range(1, 51),
    ("aifs-ens/0p25/enfo", "enfo-cf"): range(1),
    ("aifs-ens/0p25/enfo", "enfo-pf"): range(1, 51),
}


class Field(NamedTuple):
    """`model` is ifs, aifs or gefs. Rain is the total from `from_hour`, which is None for a temperature."""

    model: str
    run: dt.datetime
    member: int
    from_hour: int | None
    hour: int


def labelled(handle: Any, field: Field) -> bytes:
    """Gives an ecCodes message the header of this field, and releases it."""
    keys: dict[str, int | str] = {
        "centre": "kwbc" if field.model == "gefs" else "ecmf",
        "dataDate": int(f"{field.run:%Y%m%d}"),
        "dataTime": 100 * field.run.hour,
        "productDefinitionTemplateNumber": 1 if field.from_hour is None else 11,
        "perturbationNumber": field.member,
    }
    if field.from_hour is None:
        keys |= {"parameterCategory": 0, "parameterNumber": 0, "typeOfFirstFixedSurface": 103, "level": 2}
        keys["step"] = field.hour
    else:
        keys |= {"parameterCategory": 1, "parameterNumber": {"ifs": 193, "aifs": 52, "gefs": 8}[field.model]}
        keys |= {"typeOfFirstFixedSurface": 1, "typeOfStatisticalProcessing": 1}
        keys["stepRange"] = f"{field.from_hour}-{field.hour}"
    for key, value in keys.items():
        eccodes.codes_set(handle, key, value)
    message: bytes = eccodes.codes_get_message(handle)
    eccodes.codes_release(handle)
    return message


def ensemble_files(encode: Callable[[Field], bytes]) -> Callable[[str], bytes | None]:
    """The files and indexes of all three ensembles, by path. Other bytes lie between the fields, as in the real files."""
    lock, other = threading.Lock(), b"another field"

    @lru_cache(64)
    def gefs(run: dt.datetime, member: int, hour: int) -> tuple[bytes, bytes]:
        names = ["TMP:2 m above ground", "TMAX:2 m above ground", "APCP:surface"]
        parts = [
            encode(Field("gefs", run, member, None, hour)),
            other,
            encode(Field("gefs", run, member, hour - 6, hour)),
        ]
        offsets = itertools.accumulate(map(len, parts), initial=0)
        lines = [
            f"{number}:{offset}:d={run:%Y%m%d%H}:{name}:" for number, offset, name in zip((1, 2, 3), offsets, names)
        ]
        return b"".join(parts), "\n".join(lines).encode()

    @lru_cache(4)
    def ecmwf(model: str, run: dt.datetime, members: range, hour: int) -> tuple[bytes, bytes]:
        parts, lines, offset = [], [], 0
        for member, (name, from_hour) in itertools.product(reversed(members), [("tp", 0), ("10u", 0), ("2t", None)]):
            parts.append(other if name == "10u" else encode(Field(model, run, member, from_hour, hour)))
            number = {"number": str(member)} if member else {}
            lines.append(json.dumps({"param": name, **number, "_offset": offset, "_length": len(parts[-1])}))
            offset += len(parts[-1])
        return b"".join(parts), "\n".join(lines).encode()

    def find(path: str) -> bytes | None:
        if match := re.fullmatch(ECMWF_FILE, path):
            date, time, folder, hour, kind, ending = match.groups()
            run, members = dt.datetime.strptime(date + time, "%Y%m%d%H"), ECMWF_MEMBERS.get((folder, kind))
            if members and int(hour) <= 360:
                with lock:
                    return ecmwf(re.split("[/-]", folder)[0], run, members, int(hour))[ending == "index"]
        if match := re.fullmatch(GEFS_FILE, path):
            date, time, folder, member, product, hour, ending = match.groups()
            if (folder, product) == ("pgrb2ap5", "pgrb2a.0p50") or (product == "pgrb2s.0p25" and int(hour) <= 240):
                with lock:
                    return gefs(dt.datetime.strptime(date + time, "%Y%m%d%H"), int(member[1:]), int(hour))[bool(ending)]
        return None

    return find


def serve(find: Callable[[str], bytes | None]) -> str:
    """Starts the server. Returns the settings that send every feed to it."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"
        disable_nagle_algorithm = True

        def do_HEAD(self) -> memoryview:
            whole = find(self.path)
            body, wanted = memoryview(whole or b""), re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers["range"] or "")
            self.send_response(404 if whole is None else 206 if wanted else 200)
            if whole and wanted:
                first, last = int(wanted[1]), min(int(wanted[2] or len(whole)), len(whole) - 1)
                self.send_header("content-range", f"bytes {first}-{last}/{len(whole)}")
                body = body[first : last + 1]
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            return body

        def do_GET(self) -> None:
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_: Any) -> None:
            pass

    class Server(ThreadingHTTPServer):
        request_queue_size = 64

    server = Server(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return "[feeds.urls]\n" + "".join(f"{name} = 'http://127.0.0.1:{server.server_port}/{name}'\n" for name in SERVICES)
