"""A project: a folder with gauges, their data, models and forecasts."""

from __future__ import annotations

import json
import pathlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from ._command import Day, Path, run, text
from ._listener import LOG
from ._tables import Data, as_file, read_table, scratch

SETTINGS = "floodcast.toml"
STORE = "floodcast.db"


@dataclass(frozen=True, repr=False)
class Evaluation:
    scores: pd.DataFrame
    """A row for each gauge and lead."""
    forecasts: pd.DataFrame | None
    """A row for each gauge, issue date and lead, with the observed flow. `None` unless it was asked for."""
    summary: str

    def __repr__(self) -> str:
        return self.summary


@dataclass(frozen=True)
class Backtest:
    report: dict[str, Any]
    """Everything that the API's backtest returns: hits, misses, false alarms, rates with their intervals, and notes."""
    years: pd.DataFrame
    """A row for each stage, weather and year."""
    activations: pd.DataFrame
    floods: pd.DataFrame
    sweep: pd.DataFrame
    """The results with other thresholds and probabilities. It is empty without `sweep=True`."""


class Project:
    """Opens a project. Data can be a pandas or xarray object, or the path of any file that the command reads."""

    def __init__(self, folder: Path) -> None:
        self.folder = pathlib.Path(folder).expanduser().resolve()
        if not any((self.folder / name).exists() for name in [SETTINGS, STORE]):
            raise FileNotFoundError(f"there is no project in {self.folder}; start one with Project.create")

    @classmethod
    def create(cls, folder: Path, *, exist_ok: bool = False) -> Project:
        folder = pathlib.Path(folder).expanduser()
        if not any((folder / name).exists() for name in [SETTINGS, STORE]):
            run(folder, "init", [], {})
        elif not exist_ok:
            raise FileExistsError(f"there is already a project in {folder}; open it with Project")
        return cls(folder)

    def __repr__(self) -> str:
        return f"floodcast.Project({str(self.folder)!r})"

    def run(self, command: str, /, *arguments: object, **options: object) -> str:
        """Runs any command, as in `run("import rating", "table.csv", gauge="fulda")`, and returns what it prints."""
        return run(self.folder, command, arguments, options).printed.decode().rstrip()

    def _table(self, command: str, **options: object) -> pd.DataFrame:
        return read_table(run(self.folder, command, [], options).printed)

    def _import(self, kind: str, data: Data, options: Mapping[str, object], *, is_table: bool = False) -> str:
        with as_file(data, is_table=is_table) as file:
            printed, notes = run(self.folder, f"import {kind}", [file], options)
        return "\n".join([*notes, printed.decode().rstrip()])

    def import_gauges(self, data: Data, **options: object) -> str:
        """Adds or updates gauges, from `id`, `name`, `lat`, `lon` and `area_km2`. Each import returns its report."""
        return self._import("gauges", data, options, is_table=True)

    def import_series(self, data: Data, *, gauge: str | None = None, **options: object) -> str:
        """Imports dated flow, level or weather, such as `discharge_m3s`, `precipitation_mm` and `temperature_c`."""
        return self._import("series", data, {"gauge": gauge, **options})

    def import_grid(self, data: xr.Dataset | xr.DataArray | Path, **options: object) -> str:
        """Imports gridded weather as the daily mean of each basin."""
        return self._import("grid", data, options)

    def import_attributes(self, data: Data, **options: object) -> str:
        """Imports your own basin attributes for `train`, from `gauge_id` and a column for each."""
        return self._import("attributes", data, options, is_table=True)

    def import_inputs(self, data: Data, *, gauge: str | None = None, **options: object) -> str:
        """Imports your own daily inputs for `train`, with a column for each."""
        return self._import("inputs", data, {"gauge": gauge, **options}, is_table=True)

    def series(
        self, gauge: str, *, start: Day | None = None, end: Day | None = None, **options: object
    ) -> pd.DataFrame:
        """The stored data of a gauge, with a row for each source and day."""
        return self._table("export series", gauge=gauge, start=start, end=end, **options)

    def forecast(self, date: Day | None = None, **options: object) -> xr.Dataset:
        """Forecasts every gauge, by default for today, and updates the alerts. A past date is replayed.

        A gauge without a forecast has NaN flows, and its `reason` says why. A live run notifies the subscribers.
        """
        report = self.run("forecast", date=date, **options)
        LOG.info("%s", report)
        first, issue_date, kind, *_ = report.split()
        if first != "Issued":
            raise LookupError(f"no run was issued: {report}")
        return self.stored_forecast(issue_date, kind=kind.strip("(,"))

    def stored_forecast(self, date: Day | None = None, **options: object) -> xr.Dataset:
        """A forecast that was issued before, by default the latest. Its dimensions are `gauge_id` and `time`."""
        with scratch() as folder:
            self.run("export forecast", date=date, out=folder / "forecast.nc", **options)
            forecast = xr.load_dataset(folder / "forecast.nc").swap_dims(station="gauge_id")
        # As a number, `unknown` would be lower than `normal`.
        names = np.array(forecast.severity.attrs["flag_meanings"].split())
        return forecast.assign(severity=("gauge_id", names[forecast.severity.to_numpy()]))

    def flows(
        self,
        date: Day | None = None,
        *,
        quantiles: Sequence[float] | None = None,
        by_member: bool = False,
        **options: object,
    ) -> pd.DataFrame:
        """The mean and any quantiles of the river model's flow, for all weather members together or for each."""
        return self._table("export flows", date=date, quantiles=quantiles, by_member=by_member, **options)

    def mixture(self, date: Day | None = None, **options: object) -> pd.DataFrame:
        """The parameters of the river model's mixture, with a row for each gauge, lead, member and component."""
        return self._table("export mixture", date=date, **options)

    def evaluate(
        self, start: Day | None = None, end: Day | None = None, *, forecasts: bool = False, **options: object
    ) -> Evaluation:
        """Reforecasts every day of a period and scores the flows. The reforecasts are stored for `backtest`."""
        with scratch() as folder:
            scores, series = folder / "scores.csv", folder / "series.csv" if forecasts else None
            summary = self.run("evaluate river", start=start, end=end, scores=scores, series=series, **options)
            return Evaluation(
                read_table(scores.read_bytes()), read_table(series.read_bytes()) if series else None, summary
            )

    def backtest(
        self, trigger: Mapping[str, object] | Path, *, events: Data | None = None, **options: object
    ) -> Backtest:
        """Tests a trigger on the stored reforecasts. A mapping has the fields of a trigger's file."""
        with scratch() as folder, ExitStack() as files:
            if isinstance(trigger, Mapping):
                if "gauges" in trigger:
                    trigger = {**trigger, "gauges": [str(own) for own in np.ravel(np.array(trigger["gauges"]))]}
                plain = json.dumps(dict(trigger), default=lambda own: getattr(own, "tolist", lambda: text(own))())
                (trigger := folder / "trigger.json").write_text(plain)
            known = None if events is None else files.enter_context(as_file(events, is_table=True))
            report = json.loads(
                self.run("backtest", trigger, json=True, years=folder / "years.csv", events=known, **options)
            )
            tables = (pd.json_normalize(report.get(name) or []) for name in ["activation_list", "flood_list", "sweep"])
            return Backtest(report, read_table((folder / "years.csv").read_bytes()), *tables)

    def train(self, start: Day | None = None, end: Day | None = None, **options: object) -> str:
        """Trains a river model on these days, and returns the report. Without `out`, it becomes the project's model."""
        return self.run("train river", start=start, end=end, **options)
