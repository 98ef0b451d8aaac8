"""Writes one archive with xarray in the ways that real ones come, and checks that `import grid` reads each alike.

Usage: python3 tests/check_grids.py FLOODCAST    (needs xarray and netCDF4)
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import numpy as np
import xarray as xr

DAYS, AXES = 10, ("time", "lat", "lon")
HOUR = np.timedelta64(1, "h")


def clean():
    random = np.random.default_rng(0)
    shape = (DAYS, 3, 5)
    archive = xr.Dataset(
        {
            "pr": (AXES, random.exponential(4, shape), {"units": "mm"}),
            "tas": (AXES, random.normal(10, 5, shape), {"units": "degC"}),
            "zg": (("time", "plev", "lat", "lon"), random.normal(3000, 50, (DAYS, 2, 3, 5)), {"units": "m"}),
        },
        {
            "time": np.datetime64("1970-01-01", "ns") + 24 * HOUR * np.arange(DAYS),
            "plev": ("plev", [850.0, 500.0], {"units": "hPa"}),
            "lat": ("lat", [40.0, 41.0, 42.0], {"units": "degrees_north"}),
            "lon": ("lon", [-2.0, -1.0, 0.0, 1.0, 2.0], {"units": "degrees_east"}),
        },
    )
    archive.tas[:, 0, 0] = np.nan
    return archive


def with_unit(array, unit):
    return array.assign_attrs(units=unit)


def encoded(archive, **encoding):
    archive = archive.copy(deep=True)
    for array in archive.data_vars.values():
        array.encoding = dict(encoding)
    return archive


def packed(array):
    """With no fill value of its own."""
    return (array / 0.001).round().fillna(-32767).astype("int16").assign_attrs(units=array.units, scale_factor=0.001)


def six_hourly(archive, rain_unit, rain_factor):
    steps = archive.isel(time=np.repeat(np.arange(DAYS), 4))
    steps["time"] = steps.time + 6 * HOUR * np.tile(np.arange(4), DAYS)
    return steps.assign(pr=with_unit(steps.pr * rain_factor, rain_unit))


def stamped_at_the_end(archive, hours):
    starts = archive.time.values
    archive = archive.assign_coords(time=("time", starts + hours * HOUR, {"bounds": "time_bnds"}))
    archive.time.encoding["units"] = "hours since 1900-01-01"
    return archive.assign(time_bnds=(("time", "ends"), np.stack([starts, starts + hours * HOUR], 1)))


def variants(archive):
    in_pa = archive.assign_coords(plev=with_unit(archive.plev * 100, "Pa"))
    return {
        "clean": [archive],
        "from the north": [archive.isel(lat=slice(None, None, -1))],
        "0 to 360": [archive.assign_coords(lon=archive.lon % 360).sortby("lon")],
        "other order": [archive.transpose("lon", "plev", "time", "lat")],
        "other names": [archive.rename(time="valid_time", lat="latitude", lon="longitude", plev="level")],
        "SI units": [
            in_pa.assign(pr=with_unit(in_pa.pr / 86400, "kg m-2 s-1"), tas=with_unit(in_pa.tas + 273.15, "K"))
        ],
        "metres": [archive.assign(pr=with_unit(archive.pr / 1000, "m"))],
        "inches and °F": [
            archive.assign(pr=with_unit(archive.pr / 25.4, "inches"), tas=with_unit(archive.tas * 1.8 + 32, "degF"))
        ],
        "tenths in six hours": [six_hourly(archive, "0.1 mm/6h", 10 / 4)],
        "dated by attributes": [
            archive.isel(time=day, drop=True).assign_attrs(
                time_coverage_start=f"1970-01-{day + 1:02}T00:00:00Z",
                time_coverage_end=f"1970-01-{day + 1:02}T23:59:59Z",
            )
            for day in range(DAYS)
        ],
        "packed": [encoded(archive, dtype="int32", scale_factor=1e-4, add_offset=100.0, _FillValue=-32767)],
        "missing_value": [encoded(archive, dtype="float32", missing_value=-999.9, _FillValue=None)],
        "a height of 2 m": [archive.assign(tas=archive.tas.expand_dims(height=[2.0], axis=1))],
        "by variable": [archive[["pr", "tas"]], archive[["zg"]].isel(plev=[0]), archive[["zg"]].isel(plev=[1])],
        "by level": [archive[["pr", "tas"]], archive[["zg"]].isel(plev=0), archive[["zg"]].isel(plev=1)],
        "valid_min": [archive.assign(tas=archive.tas.fillna(-999).assign_attrs(valid_min=-90.0))],
        "unwritten": [archive.assign(tas=packed(archive.tas))],
        "by days": [archive.isel(time=slice(4, None)), archive.isel(time=slice(5))],
        "a file a day": [
            archive.assign(pr=archive.pr.assign_attrs(long_name="Daily rain")).isel(time=[day]) for day in range(DAYS)
        ],
        "at noon": [archive.assign_coords(time=archive.time + 12 * HOUR)],
        "stamped at the end": [stamped_at_the_end(archive, 24)],
        "six-hourly rates": [six_hourly(archive, "mm/h", 1 / 24)],
        "six-hourly amounts": [stamped_at_the_end(six_hourly(archive, "mm", 1 / 4), 6)],
    }


def as_era5(archive):
    return archive[["pr"]].rename(pr="tp")


def advised(archive):
    """Files that are refused, the flags that were given, and those in the message that read them rightly."""
    rain, steps = archive[["pr"]], six_hourly(archive, "mm", 1 / 4)[["pr"]]
    counted = steps.pr.cumsum("time").assign_coords(time=steps.time + 6 * HOUR)
    counter = with_unit(xr.concat([0 * steps.pr[:1], counted], "time"), "mm").to_dataset()
    return [
        ([steps], "", "--stamps start"),
        ([steps], "--steps daily", "--stamps start"),
        ([steps.isel(time=[step]) for step in range(4 * DAYS)], "--steps daily", "--stamps start"),
        ([steps.assign_coords(time=steps.time + 6 * HOUR)], "", "--stamps end"),
        ([counter], "--stamps end", "--steps running"),
        ([as_era5(rain.assign(pr=with_unit(rain.pr / 24_000, "m")))], "", "--steps daily-mean"),
        ([as_era5(rain.assign(pr=with_unit(rain.pr / 1000, "m")))], "", "--steps daily"),
    ]


def refusals(archive):
    return {
        "pass --stamps start": [six_hourly(archive, "mm", 1 / 4)[["pr"]]],
        "what time each step covers": [six_hourly(archive, "mm", 1 / 4)[["pr"]].isel(time=[step]) for step in range(4)],
        "cover no whole day": [stamped_at_the_end(six_hourly(archive, "mm", 1 / 24)[["pr"]], 1)],
        "a mean of some shorter steps": [archive.pr.assign_attrs(cell_methods="time: mean").to_dataset()],
        "no whole day": [stamped_at_the_end(six_hourly(archive, "mm/h", 1 / 24).isel(time=[0]), 6)],
        "is a forecast": [archive.assign_coords(step=48 * HOUR)],
        "cannot be": [archive.assign(tas=archive.tas + 273.15)],
        "is not one like": [archive.assign(pr=with_unit(archive.pr, "mm/month"))],
        "name one with --precipitation": [archive.assign(tp=archive.pr)],
        "do not make up days": [archive.isel(time=slice(None, None, 5))],
        "only real dates": [archive.convert_calendar("noleap")],
        "no latitude axis": [archive.rename(lat="y").assign_coords(y=("y", [0, 1e3, 2e3], {"units": "m"}))],
        "4 of each day's 24 hours": [as_era5(six_hourly(archive, "m", 1 / 24_000))],
        "monthly values": [
            archive.isel(time=[0, 1]).assign_coords(time=archive.time[0].values + HOUR * np.array([0, 744]))
        ],
        "river discharge": [with_unit(archive.pr, "m**3 s**-1").rename("dis24").to_dataset()],
        "floodcast import series": [archive[["pr"]].isel(lat=0, lon=0)],
        "its cells are not those": [archive, archive.isel(lon=slice(3))],
    }


def imported(program, files, cut_bytes=0, flags=(), then=()):
    """The command's errors, and the stored fields."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{number}.nc") for number in range(len(files))]
        for file, path in zip(files, paths):
            file.to_netcdf(path, format="NETCDF3_CLASSIC" if cut_bytes else "NETCDF4")
            path.write_bytes(path.read_bytes()[: -cut_bytes or None])
        ran = subprocess.run([program, "import", "grid", *paths, *flags], cwd=folder, capture_output=True, text=True)
        assert ran.returncode in (0, 1), ran.stderr
        if then:
            subprocess.run([program, "import", "grid", *paths, *then], cwd=folder, capture_output=True, check=True)
        if not Path(folder, "floodcast.db").exists():
            return ran.stderr, {}
        with closing(sqlite3.connect(Path(folder, "floodcast.db"))) as store:
            grids = [json.loads(body)["grid"] for (body,) in store.execute("SELECT body FROM grids")]
            blocks = store.execute("SELECT field, cell_values FROM grid_blocks WHERE block = 0").fetchall()
        assert grids or not blocks
        assert all(grid == {"lats": [40, 41, 42], "lons": [-2, -1, 0, 1, 2]} for grid in grids), grids
        return ran.stderr, {name: np.frombuffer(block, "<f4").reshape(-1, 3, 5)[:DAYS] for name, block in blocks}


def main(program):
    archive = clean()
    expected = {"pr": archive.pr, "tas": archive.tas, "zg850": archive.zg[:, 0], "zg500": archive.zg[:, 1]}
    for variant, files in variants(archive).items():
        errors, fields = imported(program, files)
        assert fields.keys() == expected.keys(), (variant, errors)
        for name, values in fields.items():
            np.testing.assert_allclose(values, expected[name], atol=1e-3, err_msg=f"{variant}: {name}")
    for cause, files in refusals(archive).items():
        errors, fields = imported(program, files)
        assert cause in errors and not fields, (cause, errors)
    for files, given, advice in advised(archive):
        errors, fields = imported(program, files, flags=given.split(), then=advice.split())
        assert errors.startswith("error") and advice in errors and not (given and given in errors), (advice, errors)
        np.testing.assert_allclose(*fields.values(), archive.pr, atol=1e-3, err_msg=advice)
    assert "cut short" in imported(program, [archive], cut_bytes=2000)[0]

    errors, fields = imported(program, [six_hourly(archive, "mm/h", 1 / 24).drop_isel(time=5)])
    assert "only in part" in errors and np.isnan(fields["pr"][1]).all() and not np.isnan(fields["pr"][2]).any()
    in_kelvin = archive.drop_vars("tas").assign(air=with_unit(archive.tas + 273.15, "degK"))
    errors, fields = imported(program, [in_kelvin], then=["--temperature", "air"])
    assert "--temperature" in errors and np.allclose(fields["air"], archive.tas, atol=1e-3, equal_nan=True)
    print(f"{len(variants(archive))} ways to write a grid read alike")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
