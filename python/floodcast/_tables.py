"""Converts between pandas and xarray objects and the files that the commands read and write."""

import csv
import io
import pathlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import numpy as np
import pandas as pd
import xarray as xr

from ._command import Path

Data: TypeAlias = pd.DataFrame | pd.Series | xr.Dataset | xr.DataArray | Path

UNITS = {"_m3s": "m3 s-1", "_mm": "mm", "_c": "degC", "_m": "m", "_wm2": "W m-2", "_pa": "Pa", "_days": "days"}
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


def write_table(frame: pd.DataFrame, file: Path) -> None:
    """The levels of the index that have a name, or hold dates, are written as columns."""
    columns = [column for _, column in frame.items()]
    for level in reversed(range(frame.index.nlevels)):
        values = frame.index.get_level_values(level)
        name = values.name or ("date" if isinstance(values, pd.DatetimeIndex | pd.PeriodIndex) else None)
        if name is not None and name not in frame.columns:
            columns.insert(0, values.rename(name))
    # Formatting each distinct value once is twice as fast. A missing value has the code -1.
    texts = [np.append(distinct.astype(str), "")[codes] for codes, distinct in map(pd.factorize, columns)]
    with open(file, "w", encoding="utf-8", newline="") as out:
        writer = csv.writer(out)
        writer.writerow(column.name for column in columns)
        writer.writerows(zip(*texts, strict=True))


@contextmanager
def as_file(data: Data, *, is_table: bool = False) -> Iterator[Path]:
    """A frame becomes a CSV file. A dataset becomes a NetCDF file with its units, unless it must be a table."""
    if is_table and isinstance(data, xr.Dataset | xr.DataArray):
        data = frame_of(data)
    with scratch() as folder:
        if isinstance(data, xr.Dataset | xr.DataArray):
            data.to_netcdf(folder / "dataset.nc")
            yield folder / "dataset.nc"
        elif isinstance(data, pd.DataFrame | pd.Series):
            write_table(pd.DataFrame(data), folder / "frame.csv")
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
