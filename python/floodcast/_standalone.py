"""The commands that need no project."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from ._command import Day, run
from ._tables import Data, as_file, read_table, scratch, with_unit


def _run(command: str, arguments: list[object], options: dict[str, object]) -> bytes:
    # An empty folder, so that a project in the working directory has no effect.
    with scratch() as folder:
        return run(folder, command, arguments, options).printed


def simulate(
    precipitation_mm: ArrayLike,
    temperature_c: ArrayLike,
    area_km2: float,
    *,
    start: Day | None = None,
    **options: object,
) -> pd.DataFrame:
    """A basin's daily flow from a year or more of its daily weather, by default with the built-in model.

    Series and data arrays bring their own dates and units. Plain arrays need `start`, their first day. NaN is a gap.
    """
    columns: dict[str, Any] = {}
    variables = {}
    for name, own in {"precipitation_mm": precipitation_mm, "temperature_c": temperature_c}.items():
        # The heading keeps any unit that the values state, in their name or in their attributes.
        variable = name.split("_")[0]
        heading = f"{variable} {with_unit(own) if isinstance(own, pd.Series | xr.DataArray) else ''}".strip()
        columns[heading] = own.to_series() if isinstance(own, xr.DataArray) else own
        variables[heading] = variable if f"{variable}_unit" in options else name
    weather = pd.DataFrame(columns)
    if isinstance(weather.index, pd.DatetimeIndex | pd.PeriodIndex) == (start is not None):
        raise TypeError("give either values with dates as their index, or plain arrays and their first day as start")
    if start is not None:
        weather.index = pd.DatetimeIndex(np.datetime64(pd.Timestamp(start).date()) + np.arange(len(weather)))
    with as_file(weather.rename_axis("date")) as file:
        flows = _run("simulate", [file], {"area_km2": area_km2, "column": variables, **options})
    return read_table(flows).set_index("date")


def frequency(flows: Data, **options: object) -> pd.DataFrame:
    """The flow of each return period, from daily flows (`discharge_m3s`) or annual peaks (`peak_m3s`)."""
    with as_file(flows) as file:
        return read_table(_run("frequency", [file], options)).set_index("return_period_years")


def delineate(lat: float, lon: float, *, area_km2: float | None = None, **options: object) -> dict[str, Any]:
    """The basin of a point on a river, as a GeoJSON Feature. Without `directions`, HydroSHEDS is downloaded."""
    feature: dict[str, Any] = json.loads(_run("basin", [], {"lat": lat, "lon": lon, "area_km2": area_km2, **options}))
    return feature
