"""Converts between pandas and xarray objects and the files that the commands read and write."""

import csv
import io
import pathlib
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from ._command import Path

Data: TypeAlias = pd.DataFrame | pd.Series | xr.Dataset | xr.DataArray | Path

UNITS = {"_m3s": "m3 s-1", "_mm": "mm", "_c": "degC", "_m": "m", "_wm2": "W m-2", "_pa": "Pa", "_days": "days"}
IDS = ["gauge_id", "id"]
DATES = ["date", "issue_date", "valid_date", "from", "to", "watch_until"]
TEXTS = ["gauge_id", "name", "source", "model", "weather", "reason", "degraded", "stage"]


@contextmanager
def scratch() -> Iterator[pathlib.Path]:
    with tempfile.TemporaryDirectory(prefix="floodcast-") as folder:
        yield pathlib.Path(folder)


def frame_of(data: xr.Dataset | xr.DataArray) -> pd.DataFrame:
    """Without the coordinates that are not dimensions, which would be read as values."""
    dataset = data.to_dataset() if isinstance(data, xr.DataArray) else data
    for name, coordinate in dataset.coords.items():
        if name == "gauge_id" and name not in dataset.dims and coordinate.ndim == 1:
            dataset = dataset.swap_dims({coordinate.dims[0]: name})
    return dataset.reset_coords(drop=True).to_dataframe()


def with_unit(values: pd.Series | xr.DataArray) -> str:
    """The name, with any unit from `attrs["units"]`. That is one unit, or a unit for each name."""
    units, name = values.attrs.get("units"), "" if values.name is None else str(values.name)
    unit = units.get(values.name) if isinstance(units, Mapping) else units
    is_value = name not in IDS and values.dtype.kind in "fiu"
    return f"{name} ({unit})" if unit and is_value else name


def plain(column: pd.Series | pd.Index) -> pd.Series | pd.Index:
    """True and False become 1 and 0. Ids that pandas has turned into floats become whole numbers again."""
    is_whole = column.name in IDS and column.dtype.kind == "f" and (column.dropna() % 1 == 0).all()
    return column.astype("Int64") if is_whole or column.dtype.kind == "b" else column


def write_table(data: pd.DataFrame | pd.Series, file: Path, *, states_units: bool) -> None:
    """The levels of the index that have a name, or hold dates, are written as columns."""
    columns = [data] if isinstance(data, pd.Series) else [column for _, column in data.items()]
    index, headings = data.index, [with_unit(own) if states_units else own.name for own in columns]
    for level in reversed(range(index.nlevels)):
        values = index.get_level_values(level)
        name = values.name or ("date" if isinstance(values, pd.DatetimeIndex | pd.PeriodIndex) else None)
        if name is not None and all(name != own.name for own in columns):
            columns, headings = [values.rename(name), *columns], [name, *headings]
    # Formatting each distinct value once is twice as fast. A missing value has the code -1.
    factors = (pd.factorize(plain(column)) for column in columns)
    texts = [np.append(distinct.astype(str), "")[codes] for codes, distinct in factors]
    with open(file, "w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(headings)
        writer.writerows(zip(*texts, strict=True))


@contextmanager
def as_file(data: Data, *, is_table: bool = False) -> Iterator[Path]:
    """A frame becomes a CSV file. A dataset becomes a NetCDF file with its units, unless it must be a table."""
    if isinstance(data, xr.Dataset | xr.DataArray):
        if "gauge_id" in data.coords and data.coords["gauge_id"].ndim == 0:
            data = data.expand_dims("gauge_id")
        if is_table:
            data = frame_of(data)
    with scratch() as folder:
        if isinstance(data, xr.Dataset | xr.DataArray):
            data.to_netcdf(folder / "dataset.nc")
            yield folder / "dataset.nc"
        elif isinstance(data, pd.DataFrame | pd.Series):
            write_table(data, folder / "frame.csv", states_units=not is_table)
            yield folder / "frame.csv"
        else:
            yield data


def read_table(content: bytes) -> pd.DataFrame:
    """The unit of each column that has one is in `attrs["units"]`."""
    frame = pd.read_csv(io.BytesIO(content), dtype=dict.fromkeys(TEXTS, "str"), keep_default_na=False, na_values=[""])
    for name in frame.columns.intersection(DATES):
        frame[name] = pd.to_datetime(frame[name], format="%Y-%m-%d")
    for name in frame.columns.intersection(TEXTS):
        # The files put a quote before any text that a spreadsheet would run as a formula.
        if (escaped := frame[name].str.startswith("'", na=False)).any():
            frame.loc[escaped, name] = frame.loc[escaped, name].str.replace(r"^'([-=+@\t\r])", r"\1", regex=True)
    frame.attrs["units"] = {name: unit for name in frame.columns for end, unit in UNITS.items() if name.endswith(end)}
    return frame
