"""Reads the exports and the API with other people's clients.

Usage: python3 tests/check_exports.py FLOODCAST DEMO_PROJECT    (needs fewsxml, schemathesis, xarray and GDAL's ogrinfo)
"""

import gzip
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import urllib.error
import urllib.request
from pathlib import Path

import fewsxml
import numpy as np
import pandas as pd
import xarray as xr
from notices import OPENER, PROGRAM, served

DEMO = Path(sys.argv[2]).resolve()
SCHEMATHESIS = [
    Path(sys.executable).with_name("schemathesis"),
    "--config-file",
    Path(__file__).resolve().with_name("schemathesis.toml"),
]
ODD = "=cmd|<é>&"


def run(*command):
    ran = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"NO_PROXY": "*", "no_proxy": "*"})
    assert ran.returncode == 0, (command, print(ran.stdout, ran.stderr))
    return ran.stdout


def get(url, **headers):
    try:
        reply = OPENER.open(
            urllib.request.Request(url, headers={name.replace("_", "-"): text for name, text in headers.items()})
        )
    except urllib.error.HTTPError as refusal:
        reply = refusal
    return reply.status, reply.headers, reply.read()


def files(server):
    for form in ["csv", "geojson", "netcdf", "fews-xml", "fews-json"]:
        run(PROGRAM, "export", "forecast", "--format", form, "--out", f"forecast.{form}")
        assert (
            form == "netcdf"
            or get(f"{server}/v1/export/forecast?format={form}")[2] == Path(f"forecast.{form}").read_bytes()
        )
    table = pd.read_csv("forecast.csv")
    fulda = table[table.gauge_id == "fulda"]
    assert len(fulda) == 15
    assert table.gauge_id[0] == f"'{ODD}" and table.severity[0] == "unknown"

    stations = xr.open_dataset("forecast.netcdf").set_xindex("gauge_id")
    own, dark = (stations.sel(gauge_id=name) for name in ["fulda", ODD])
    assert (own.time.values == pd.to_datetime(fulda.valid_date).values).all() and own.lat == 51.19
    for name in ["mean_m3s", "q05_m3s", "q95_m3s", "p_danger"]:
        assert np.allclose(own[name], fulda[name], atol=1e-6) and dark[name].isnull().all()
    meanings = stations.severity.flag_meanings.split()
    assert [meanings[int(each.severity)] for each in (own, dark)] == ["danger", "unknown"] and "added" in str(
        dark.reason.values
    )

    series = {
        (each.header.locationId, *each.header.qualifierId): each.event
        for each in fewsxml.read("forecast.fews-xml").series
    }
    assert np.allclose([event.value for event in series["fulda", "q50"]], fulda.q50_m3s)
    assert series["fulda", "q50"][0].date == "1984-02-10" and {event.flag for event in series[ODD, "q50"]} == {9}
    # Read back as another model, it is the same forecast.
    day = "--from 1984-02-09 --to 1984-02-09 --leads 1 --compare xml=forecast.fews-xml --compare json=forecast.fews-json --scores scores.csv"
    run(PROGRAM, "evaluate", "river", "--name", "back", *day.split())
    observed, scores = fulda.observed_m3s.iloc[0], pd.read_csv("scores.csv").set_index("gauge_id")
    assert np.allclose(
        scores.loc["fulda", ["crps_m3s_xml", "crps_m3s_json"]].astype(float),
        abs(fulda.mean_m3s.iloc[0] - observed),
        atol=1e-3,
    )

    layer = run("ogrinfo", "-al", "forecast.geojson")
    assert "Feature Count: 4" in layer and "severity (String) = danger" in layer and "POINT (9.5 51.19)" in layer
    assert get(f"{server}/v1/export/series/fulda")[2].decode() == run(PROGRAM, "export", "series", "--gauge", "fulda")
    scores = pd.read_csv(io.BytesIO(get(f"{server}/v1/export/scores?evaluation=back")[2]))
    assert list(scores.n_days) == [0, 1, 1, 1]


def collections(server):
    assert re.findall(r"\d: (\w+)", run("ogrinfo", f"OAPIF:{server}")) == ["gauges", "alerts"]
    gauges = run("ogrinfo", "-oo", "PAGE_SIZE=1", f"OAPIF:{server}", "gauges")
    assert re.findall(r"severity \(String\) = (\w+)", gauges) == ["unknown", "normal", "normal", "danger"]
    assert run("ogrinfo", "-spat", "-80", "40", "-70", "50", f"OAPIF:{server}", "gauges").count("POINT") == 2
    alerts = run("ogrinfo", f"OAPIF:{server}", "alerts")
    assert "gauge_id (String) = fulda" in alerts and "POINT (9.5 51.19)" in alerts
    # The river model decides how early the alert opens.
    early = sum(each["opened_on"] <= "1984-02-03" for each in json.loads(get(f"{server}/v1/alerts")[2])["alerts"])
    for query, count in [("datetime=1984-02-09T12:00:00Z", 1), ("datetime=../1984-02-03", early)]:
        page = json.loads(get(f"{server}/collections/alerts/items?{query}")[2])
        assert len(page["features"]) == page["numberMatched"] == count
    then = json.loads(get(f"{server}/collections/gauges/items?datetime=../1984-02-05")[2])["features"]
    assert then[-1]["properties"]["issue_date"] == "1984-02-05"
    assert "conformance" in [link["rel"] for link in json.loads(get(server, accept="application/json")[2])["links"]]


def caching(server):
    url = f"{server}/v1/gauges"
    _, headers, body = get(url, accept_encoding="gzip", origin="https://maps.example.org")
    assert gzip.decompress(body) == get(url)[2] and headers["access-control-allow-origin"] == "*"
    assert get(url, if_none_match=headers["etag"])[::2] == (304, b"")
    run(PROGRAM, "forecast", "--date", "1984-02-10")
    assert get(url, if_none_match=headers["etag"])[0] == 200


def description(server):
    key = run(PROGRAM, "key", "create", "fuzz", "--role", "operator").strip()
    run(*SCHEMATHESIS, "run", f"{server}/openapi.json", "--header", f"Authorization: Bearer {key}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(shutil.copytree(DEMO, folder, dirs_exist_ok=True))
        # Nothing may be sent to the webhooks that schemathesis makes up, and its jobs may download nothing.
        settings = ["api.requests_per_minute = 1000000", "deliver = false", "basins.directions = 'absent.tif'"]
        Path("floodcast.toml").write_text("\n".join(settings))
        Path("odd.csv").write_text(f"id,lat,lon,area_km2\n{ODD},10,10,100")
        run(PROGRAM, "import", "gauges", "odd.csv")
        with served() as address:
            for check in [files, collections, caching, description]:
                check(address)
                print(f"{check.__name__}: as it should be")
