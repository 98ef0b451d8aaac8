"""The package as a user calls it, held against the program and its API. FLOODCAST is the program's path."""

import io
import json
import multiprocessing
import os
import re
import signal
import subprocess
import sys
import threading
import time
import urllib.request
from pathlib import Path

import floodcast
import nbclient
import nbformat
import numpy as np
import pandas as pd
import pytest
import xarray as xr

ROOT = Path(__file__).resolve().parents[2]
FULDA = ROOT / "assets/demo/fulda.csv"
PROGRAM = Path(os.environ.get("FLOODCAST", ROOT / "target/release/floodcast")).resolve()
GAUGE = {"id": "fulda", "name": "Fulda", "lat": 51.19, "lon": 9.5, "area_km2": 2976.41}
TRIGGER = {"name": "Early", "gauges": ["fulda"], "return_period_years": 1.5, "probability": 0.3, "max_lead_days": 3}
DAY = "1984-02-07"
OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))
NAMES = {"Q": "discharge_m3s", "Prec": "precipitation_mm", "tmean": "temperature_c"}
RECORD = pd.read_csv(FULDA, skiprows=[1], index_col="date", date_format="%d.%m.%Y").rename(columns=NAMES)
RECORD = RECORD[list(NAMES.values())]


def program(folder, arguments):
    return subprocess.run([PROGRAM, "-C", folder, *arguments.split()], capture_output=True, check=True).stdout


def new_project(folder, ids=("fulda",)):
    project = floodcast.Project.create(folder)
    project.import_gauges(pd.DataFrame([GAUGE | {"id": own} for own in ids]))
    return project


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = new_project(tmp_path_factory.mktemp("python"))
    project.import_series(RECORD, gauge="fulda")
    return project


def test_python_the_program_and_the_api_give_the_same_numbers(project, tmp_path):
    forecast = project.forecast(pd.Timestamp(DAY), weather="climatology").sel(gauge_id="fulda")
    evaluation = project.evaluate("1984-01-01", "1985-12-31", weather="observed", leads=range(4), forecasts=True)
    backtest = project.backtest(TRIGGER | {"max_lead_days": np.int64(3)}, sweep=True)
    assert forecast.q50_m3s.attrs["units"] == evaluation.scores.attrs["units"]["crps_m3s"] == "m3 s-1"
    assert len(evaluation.forecasts) == 4 * 731 and len(backtest.floods) > 0 and len(backtest.sweep) > 0

    # A project of its own, from the original file.
    (tmp_path / "gauges.csv").write_text(pd.DataFrame([GAUGE]).to_csv(index=False))
    (tmp_path / "trigger.json").write_text(json.dumps(TRIGGER))
    program(tmp_path, f"import gauges {tmp_path}/gauges.csv")
    program(tmp_path, f"import series {FULDA} --column tmax= --column tmin=")
    program(tmp_path, f"forecast --date {DAY} --weather climatology")
    program(tmp_path, "evaluate river --from 1984-01-01 --to 1985-12-31 --weather observed --leads 0,1,2,3")
    key = re.search(rb"\S{30,}", program(tmp_path, "key create test"))[0].decode()
    serve = [PROGRAM, "-C", tmp_path, "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://\S+", server.stdout.readline())[0]
            served = OPENER.open(f"{address}/v1/export/forecast?format=csv").read()
            scores = pd.read_csv(OPENER.open(f"{address}/v1/export/scores?lead=2"))
            headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
            body = json.dumps(TRIGGER).encode()
            tested = json.load(OPENER.open(urllib.request.Request(f"{address}/v1/backtests", body, headers)))
        finally:
            server.kill()
    for csv in [served, program(tmp_path, "export forecast")]:
        table = pd.read_csv(io.BytesIO(csv))
        for name in ["mean_m3s", "q05_m3s", "q50_m3s", "q95_m3s"]:
            np.testing.assert_array_equal(table[name].astype("float32"), forecast[name])
    for name in ["nse", "kge", "crps_m3s"]:
        np.testing.assert_array_equal(scores[name], evaluation.scores.query("lead_days == 2")[name])
    for report in [tested, json.loads(program(tmp_path, f"backtest {tmp_path}/trigger.json --json"))]:
        for name in ["hits", "misses", "false_alarms", "flood_list", "activation_list", "hit_rate"]:
            assert report[name] == backtest.report[name]


def test_the_mixture_gives_the_quantiles_of_the_issued_forecast(project):
    options = {"weather": "climatology", "members": 5}
    issued = project.forecast(DAY, **options).sel(gauge_id="fulda")
    flows = project.flows(DAY, quantiles=[0.5, 0.95, 0.999], **options)
    np.testing.assert_allclose(flows["q0.95_m3s"], issued.q95_m3s, rtol=1e-4)
    members = project.flows(DAY, quantiles=[0.5], by_member=True, **options)
    assert members.member.nunique() == 5 and members.groupby("lead_days").mean_m3s.std().iloc[-1] > 0
    np.testing.assert_allclose(members.groupby("lead_days").mean_m3s.mean(), issued.mean_m3s, rtol=1e-5)

    # The asymmetric Laplace CDF, as the manual gives it.
    mixture = project.mixture(DAY, **options).merge(flows, on="lead_days")
    for level in [0.5, 0.95, 0.999]:
        z, tau = (mixture[f"q{level}_m3s"] - mixture.location_m3s) / mixture.scale_m3s, mixture.asymmetry
        cdf = np.where(z < 0, tau * np.exp((1 - tau) * z.clip(upper=0)), 1 - (1 - tau) * np.exp(-tau * z.clip(0)))
        np.testing.assert_allclose((mixture.weight * cdf).groupby(mixture.lead_days).sum() / 5, level, atol=5e-5)


def test_a_dataset_is_read_in_its_own_units(tmp_path):
    ids = ["007", "-7", "NA"]
    project, days = new_project(tmp_path, ids), RECORD[:400]
    dataset = xr.concat([days.rename_axis("time").to_xarray()] * 3, pd.Index(ids, name="gauge_id"))
    in_other_units = {"q": (dataset.discharge_m3s * 1000).assign_attrs(units="L/s")}
    in_other_units["tas"] = (dataset.temperature_c + 273.15).assign_attrs(units="K")
    project.import_series(xr.Dataset(in_other_units))
    project.import_inputs(xr.Dataset({"Snow (mm)": dataset.precipitation_mm}))
    for own in ids:
        stored = project.series(own).set_index("source")
        np.testing.assert_allclose(stored.loc["file"].discharge_m3s, days.discharge_m3s, rtol=1e-6)
        np.testing.assert_allclose(stored.loc["file"].temperature_c, days.temperature_c, atol=1e-4)
        np.testing.assert_allclose(stored.loc["snow_mm"].own_input, days.precipitation_mm, rtol=1e-6)
    project.import_series(pd.concat(dict.fromkeys(ids, RECORD), names=["gauge_id"]))
    assert sorted(project.evaluate("1985-01-01", "1985-01-31", leads=[0]).scores.gauge_id) == sorted(ids)


def test_stated_units_are_used_and_never_guessed_between(tmp_path, capfd):
    project, days = new_project(tmp_path), RECORD[:400]
    dataset = days.to_xarray().assign_coords(gauge_id="fulda")
    for name, unit in {"discharge_m3s": "m3 s-1", "precipitation_mm": "mm", "temperature_c": "degC"}.items():
        dataset[name].attrs["units"] = unit
    frame = (days / [1e-3, 25.4, 1]).set_axis(["flow", "rain", "temperature"], axis=1).assign(wind=1)
    frame.attrs["units"] = {"flow": "L/s", "rain": "inches"}
    project.import_series(dataset, source="a")
    project.import_series(dataset.rename(gauge_id="basin").expand_dims("basin"), source="b")
    assert '"wind" is not used' in project.import_series(frame, gauge="fulda", source="c")
    for source in "abc":
        stored = project.series("fulda").set_index("source").loc[source]
        np.testing.assert_allclose(stored[days.columns], days, rtol=1e-6)
    assert "HDF5" not in capfd.readouterr().err

    flows = RECORD.discharge_m3s.copy()
    pd.testing.assert_frame_equal(floodcast.frequency(flows.to_xarray()), floodcast.frequency(flows))
    flows.attrs["units"] = "cfs"
    with pytest.raises(ValueError, match="two units, m3/s and cfs"):
        floodcast.frequency(flows)


def test_numbers_serve_as_ids_and_truth_values_as_inputs(tmp_path):
    project = new_project(tmp_path, [101.0, 102.0])
    project.import_series(RECORD.assign(gauge_id=101.0))
    project.import_inputs((RECORD.temperature_c < 0).rename("frozen"), gauge=101)
    assert project.series(101).query("source == 'frozen'").own_input.sum() == (RECORD.temperature_c < 0).sum()
    with pytest.warns(floodcast.FloodcastWarning, match="102"):
        assert project.forecast(DAY, weather="climatology").severity.sel(gauge_id="102") == "unknown"
    project.evaluate("1984-01-01", "1985-12-31", weather="observed", leads=range(4))
    assert len(project.backtest(TRIGGER | {"gauges": [101]}).floods) > 0


def test_a_gridded_dataset_becomes_basin_means(tmp_path):
    project = new_project(tmp_path)
    axes = {"time": RECORD.index[:30].to_numpy(), "lat": np.arange(49.0, 54), "lon": np.arange(7.0, 12)}
    rain = RECORD.precipitation_mm[:30].to_numpy()
    grid = xr.DataArray(rain[:, None, None] * np.ones((5, 5)), axes, name="pr", attrs={"units": "mm/day"})
    with pytest.warns(floodcast.FloodcastWarning, match="no temperature"):
        project.import_grid(grid, source="mine")
    np.testing.assert_allclose(project.series("fulda").precipitation_mm, rain, rtol=1e-5)


def test_arrays_are_simulated_as_the_program_simulates_the_file(tmp_path):
    expected = pd.read_csv(io.BytesIO(program(tmp_path, f"simulate {FULDA} --area-km2 2976.41")))
    rain, temperature = RECORD.precipitation_mm, RECORD.temperature_c
    for flows in [
        floodcast.simulate(rain, temperature.to_xarray(), 2976.41),
        floodcast.simulate(rain.to_numpy(), list(temperature), 2976.41, start="1979-01-01"),
    ]:
        np.testing.assert_array_equal(flows.q50_m3s, expected.q50_m3s)
        assert flows.index.equals(RECORD.index)
    inches = (rain / 25.4).rename(None)
    with_attrs = inches.copy()
    with_attrs.attrs["units"] = "inches"
    for own, options in [
        (inches.to_xarray().assign_attrs(units="in"), {}),
        (with_attrs, {}),
        (inches.rename("prcp (in)"), {}),
        (inches, {"precipitation_unit": "inches"}),
    ]:
        flows = floodcast.simulate(own, temperature, 2976.41, **options)
        np.testing.assert_allclose(flows.q50_m3s, expected.q50_m3s, rtol=1e-3)
    with pytest.raises(TypeError, match="start"):
        floodcast.simulate(rain.to_numpy(), temperature.to_numpy(), 2976.41)
    with pytest.warns(floodcast.FloodcastWarning, match="gaps in the weather"):
        assert np.isnan(floodcast.simulate(rain.mask(rain.index == DAY), temperature, 2976.41).mean_m3s[DAY])
    assert floodcast.frequency(RECORD.discharge_m3s, return_periods=[2, 10]).discharge_m3s.is_monotonic_increasing


def test_a_basin_is_delineated(tmp_path):
    # The inner cells flow south, and their last row flows east to its one outlet.
    rows = ["0 0 0 0 0", "16 4 4 4 1", "16 4 4 4 1", "16 1 1 0 1", "0 0 0 0 0"]
    header = "ncols 5\nnrows 5\nxllcorner 0\nyllcorner 0\ncellsize 0.1\n"
    (tmp_path / "d8.asc").write_text(header + "\n".join(rows))
    basin = floodcast.delineate(0.15, 0.35, area_km2=1100, directions=tmp_path / "d8.asc")
    assert basin["properties"]["area_km2"] == pytest.approx(9 * 11.1**2, rel=0.01)


def test_errors_are_ordinary_exceptions(project, tmp_path):
    with pytest.raises(FileNotFoundError):
        floodcast.Project(tmp_path / "none")
    with pytest.raises(FileExistsError):
        floodcast.Project.create(project.folder)
    with pytest.raises(LookupError, match="elbe"):
        project.series("elbe")
    with pytest.raises(TypeError, match="membres"):
        project.forecast(DAY, membres=3)
    with pytest.raises(ValueError, match="empty"):
        project.evaluate(leads=[])
    with pytest.raises(ValueError, match="members"):
        project.forecast(DAY, members=0)
    with pytest.raises(ValueError, match="discharge_m3s"):
        project.import_series(-RECORD.discharge_m3s, gauge="fulda")


def test_long_work_shows_progress_lets_threads_run_and_stops_on_ctrl_c(project, tmp_path, capsys):
    def interrupt():
        for _ in range(150):
            time.sleep(0.01)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        project.train(minutes=60, out=tmp_path / "model")
    assert not (tmp_path / "model").exists() and "training" in capsys.readouterr().err
    assert "Wrote model" in project.train(end="1983-12-31", steps=2, out=tmp_path / "other")
    inherited = subprocess.check_output([sys.executable, "-c", "import os; print(os.getenv('CANDLE_NUM_THREADS'))"])
    assert inherited.strip() == b"None"


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_is_refused_and_does_not_hang(project):
    with multiprocessing.get_context("fork").Pool(1) as pool, pytest.raises(RuntimeError, match="spawn"):
        pool.apply(project.series, ["fulda"])


def test_the_example_notebook_draws_its_hydrograph():
    notebook = nbclient.execute(nbformat.read(ROOT / "examples/fulda.ipynb", 4), cwd=ROOT / "examples")
    assert any("image/png" in output.get("data", {}) for output in notebook.cells[-1].outputs)
