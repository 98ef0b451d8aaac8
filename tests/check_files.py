"""Writes workbooks, polygons, reanalyses and GRIB forecasts with other people's libraries, and checks what is read.

Usage: python3 tests/check_files.py FLOODCAST    (needs eccodes, openpyxl, pyogrio, pyproj, shapely and xarray)
"""

import csv
import datetime as dt
import os
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pyogrio.raw
import pyproj
import shapely
import xarray as xr

PROGRAM = Path(sys.argv[1]).resolve()
FULDA = Path(__file__).resolve().parents[1] / "assets/demo/fulda.csv"
HOUR = np.timedelta64(1, "h")


def run(command, code=0):
    ran = subprocess.run([PROGRAM, *command.split()], capture_output=True, text=True)
    assert ran.returncode == code, (command, ran.stdout, ran.stderr)
    return ran.stderr if code else ran.stdout


def table(command):
    return list(csv.DictReader(run(command).splitlines()))


def stored(gauge, column, source):
    rows = table(f"export series --gauge {gauge}")
    return {row["date"]: round(float(row[column]), 2) for row in rows if row["source"] == source and row[column]}


def gauges(*rows):
    Path("gauges.csv").write_text("\n".join(["id,lat,lon,area_km2", *rows]))
    run("import gauges gauges.csv")


def workbooks():
    gauges("a,1,1,100", "b,1,1,100")
    book = openpyxl.Workbook()
    book.active.append(["Made by the river office"])
    for name, flow in [("a", 1.234), ("b", "2,5")]:
        sheet = book.create_sheet(name)
        sheet["B2"] = f"Gauge {name}"
        for row in [[], [None, "Date", "Time", "Flow"], [None, None, None, "m³/s"]]:
            sheet.append(row)
        for hour in range(30):
            sheet.append([None, dt.date(2020, 2, 3 + hour // 24), dt.time(hour % 24), "#N/A" if hour == 5 else flow])
    book.save("rivers.xlsx")
    run("import series rivers.xlsx")
    assert [stored(name, "discharge_m3s", "file") for name in "ab"] == [{"2020-02-03": 1.23}, {"2020-02-03": 2.5}]
    book["a"].title = "2020"
    book.save("rivers.xlsx")
    assert "--sheet" in run("import series rivers.xlsx --gauge a", code=1)
    assert "Nothing changed" in run("import series rivers.xlsx --gauge a --sheet 2020")
    book["b"]["XFD1048576"] = 1
    book.save("rivers.xlsx")
    assert "is not a date" in run("import series rivers.xlsx --gauge b --sheet b", code=1)

    # As Excel with American settings leaves dates that were typed with the day first.
    book = openpyxl.Workbook()
    book.active.append(["date", "flow (m3/s)"])
    for day in range(10, 15):
        book.active.append([dt.date(2020, day, 3) if day <= 12 else f"{day}/03/2020", day])
    book.save("swapped.xlsx")
    assert "swapped the day and the month" in run("import series swapped.xlsx --gauge a", code=1)


def polygons():
    """A basin in Fiji that is three quarters west of the antimeridian, where it rains 10 mm. East of it, 2 mm."""
    basin = shapely.segmentize(shapely.box(179.25, -17, 180.25, -16.5), 0.05)
    lons = np.array([178.5, 179.5, -179.5, -178.5])
    rain = (("time", "lat", "lon"), np.broadcast_to(np.where(lons > 0, 10.0, 2.0), (1, 2, 4)), {"units": "mm/day"})
    xr.Dataset({"pr": rain}, {"time": [np.datetime64("2020-01-01")], "lat": [-17.5, -16.5], "lon": lons}).to_netcdf(
        "a.nc"
    )
    area_km2 = abs(pyproj.Geod(ellps="WGS84").geometry_area_perimeter(basin)[0]) / 1e6
    for name, crs in [("a.shp", "EPSG:3460"), ("b.gpkg", "EPSG:32760"), ("c.geojson", "EPSG:4326")]:
        project = pyproj.Transformer.from_crs("EPSG:4326", crs, always_xy=True).transform
        shape = np.array([shapely.transform(basin, project, interleaved=False).wkb], dtype=object)
        fields = [np.array([name[0]], dtype=object), np.array([120.125])]
        pyogrio.raw.write(name, shape, fields, ["ID", "warning_m3"], geometry_type="Polygon", crs=crs)
        run(f"import gauges {name}")
        run("import grid a.nc")
        assert stored(name[0], "precipitation_mm", "grid") == {"2020-01-01": 8.0}, name
        Path("flow.csv").write_text("date,q_mm\n2020-01-01,86.4\n")
        run(f"import series flow.csv --gauge {name[0]}")
        assert abs(stored(name[0], "discharge_m3s", "file")["2020-01-01"] / area_km2 - 1) < 1e-3, name
    os.remove("a.prj")
    assert ".prj" in run("import gauges a.shp", code=1)


def reanalyses():
    """Both products, on the cells of either. The first day has 12 mm and the second 36, in a pattern of showers."""
    gauges("a,45.1,3.1,100")
    times = np.datetime64("2020-01-01T00", "ns") + HOUR * np.arange(60)
    hourly = np.array([0.0] + [(1.0 if hour < 24 else 3.0) * (hour % 2) for hour in range(59)]) / 1000
    running = np.array([hourly[(hour - 1) // 24 * 24 + 1 : hour + 1].sum() for hour in range(60)])
    for name, rain, step in [
        ("era5", hourly, 0.25),
        ("fine", hourly, 0.1),
        ("land", running, 0.1),
        ("coarse", running, 0.25),
    ]:
        axes, ones = ("time", "latitude", "longitude"), np.ones((1, 3, 3))
        variables = {"tp": (axes, rain[:, None, None] * ones, {"units": "m"})}
        variables["t2m"] = (axes, (273.15 + np.arange(60) % 24)[:, None, None] * ones, {"units": "K"})
        whole = xr.Dataset(
            variables, {"time": times, "latitude": 45 + step * np.arange(3)[::-1], "longitude": 3 + step * np.arange(3)}
        )

        old = xr.concat([whole.where(whole.time < times[30]), whole.where(whole.time >= times[30])], "expver")
        packed = {"dtype": "int16", "_FillValue": -32767}
        encoding = {"tp": packed | {"scale_factor": 2e-6}, "t2m": packed | {"scale_factor": 1e-3, "add_offset": 280.0}}
        old.to_netcdf(
            "old.nc", format="NETCDF3_64BIT", encoding=encoding | {"time": {"units": "hours since 1900-01-01"}}
        )
        for part, steps in enumerate([slice(40), slice(40, None)]):
            with zipfile.ZipFile(f"new{part}.nc", "w") as archive:
                for variable in variables:
                    new = whole[[variable]].isel(time=steps).rename(time="valid_time")
                    new.to_netcdf("part.nc", encoding={"valid_time": {"units": "seconds since 1970-01-01"}})
                    archive.write("part.nc", f"data_{variable}.nc")
        for layout, files in [("old", "old.nc"), ("new", "new1.nc new0.nc")]:
            run(f"import grid {files} --source {name}-{layout}")
            rain_mm = stored("a", "precipitation_mm", f"{name}-{layout}")
            rain_mm.pop("2019-12-31", None)
            assert rain_mm == {"2020-01-01": 12, "2020-01-02": 36}, (name, layout, rain_mm)
            assert stored("a", "temperature_c", f"{name}-{layout}") == {"2020-01-01": 11.5, "2020-01-02": 11.5}


def half_hours():
    """As IMERG has them: a file for each, in a group, by longitude before latitude."""
    gauges("a,45.05,3.15,10")
    for step in range(95):
        start = 1_261_872_000 + 1800 * step
        rate = (("time", "lon", "lat"), np.array([[[9.0, 9.0], [0.5, 9.0]]]), {"units": "mm/hr"})
        time = (
            "time",
            [start],
            {"units": "seconds since 1980-01-06 00:00:00 UTC", "calendar": "julian", "bounds": "time_bnds"},
        )
        variables = {"precipitation": rate, "time_bnds": (("time", "nv"), [[start, start + 1800]])}
        xr.Dataset(variables, {"time": time, "lon": [3.05, 3.15], "lat": [45.05, 45.15]}).to_netcdf(
            f"{step}.HDF5", group="Grid"
        )
    run("import grid --source imerg " + " ".join(f"{step}.HDF5" for step in range(95)))
    assert stored("a", "precipitation_mm", "imerg") == {"2020-01-01": 12}


def points():
    """One point of ERA5, and stations as CF lays them out."""
    gauges("a,45.1,3.1,100", "007,45,3,100")
    times = np.datetime64("2020-01-01T00", "ns") + HOUR * np.arange(49)
    variables = {"tp": ("valid_time", (np.arange(49) == 24) * 0.007, {"units": "m"})}
    variables["t2m"] = ("valid_time", np.full(49, 278.15), {"units": "K"})
    xr.Dataset(variables, {"valid_time": times, "latitude": 45.1, "longitude": 3.1}).to_netcdf("a.nc")
    run("import series a.nc --source era5")
    assert stored("a", "precipitation_mm", "era5") == {"2020-01-01": 7, "2020-01-02": 0}
    assert stored("a", "temperature_c", "era5") == {"2020-01-01": 5, "2020-01-02": 5}

    flow = {"units": "L s-1", "standard_name": "water_volume_transport_in_river_channel"}
    stations = xr.Dataset(
        {"obs": (("station", "time"), [[1500, np.nan], [2500, 3125]], flow)},
        {"time": times[:48:24], "code": ("station", ["a", "007"], {"cf_role": "timeseries_id"})},
    )
    os.mkdir("inbox")
    for name, layout, kind in [("one", stations, "NETCDF4"), ("two", stations.transpose(), "NETCDF3_CLASSIC")]:
        layout.to_netcdf(f"{name}.nc", format=kind)
        run(f"import series {name}.nc --source {name}")
        assert stored("a", "discharge_m3s", name) == {"2020-01-01": 1.5}
        assert stored("007", "discharge_m3s", name) == {"2020-01-01": 2.5, "2020-01-02": 3.12}
    os.rename("one.nc", "inbox/one.nc")
    subprocess.run([PROGRAM, "run"], capture_output=True)
    assert stored("a", "discharge_m3s", "file") == {"2020-01-01": 1.5}


def write_grib(path, centre, member, rain_spans, packing, share=1):
    """A run of 18 UTC. At 10° W it rains 1 mm an hour and a tenth more for each member; elsewhere it is dry."""
    import eccodes

    lons = np.arange(0, 360, 5) + (180 if centre == "ecmf" else 0)
    is_wet = np.tile(lons % 360 == 350, 5)
    hours = sorted({0} | {end for _, end in rain_spans})
    with open(path, "ab") as file:
        for start, end in [(None, hour) for hour in hours] + rain_spans:
            message = eccodes.codes_grib_new_from_samples("GRIB2")
            keys = {
                "centre": centre,
                "generatingProcessIdentifier": 161,
                "dataDate": 19840207,
                "dataTime": 1800,
                "Ni": 72,
                "Nj": 5,
            }
            for end_name, lat, lon in [("First", 60, lons[0]), ("Last", 40, lons[-1] % 360)]:
                keys |= {
                    f"latitudeOf{end_name}GridPointInDegrees": lat,
                    f"longitudeOf{end_name}GridPointInDegrees": int(lon),
                }
            keys |= {"iDirectionIncrementInDegrees": 5, "jDirectionIncrementInDegrees": 5}
            keys["productDefinitionTemplateNumber"] = [[0, 1], [8, 11]][start is not None][member is not None]
            keys |= {} if member is None else {"perturbationNumber": member}
            if start is None:
                keys |= {
                    "parameterCategory": 0,
                    "parameterNumber": 0,
                    "typeOfFirstFixedSurface": 103,
                    "level": 2,
                    "step": end,
                }
                values = 273.15 + is_wet * (8 + 3 * np.sin(end * np.pi / 12))
            else:
                keys |= {
                    "parameterCategory": 1,
                    "parameterNumber": 193 if centre == "ecmf" else 8,
                    "typeOfFirstFixedSurface": 1,
                }
                keys |= {"typeOfStatisticalProcessing": 1, "stepRange": f"{start}-{end}"}
                values = share * is_wet * (end - start) * (1 + (member or 0) / 10) / (1000 if centre == "ecmf" else 1)
            for key, value in (keys | {"packingType": packing, "bitsPerValue": 20}).items():
                eccodes.codes_set(message, key, value)
            eccodes.codes_set_values(message, values)
            eccodes.codes_write(message, file)
            eccodes.codes_release(message)


def forecasts():
    gauges("fulda,50,-10,2976")
    run(f"import series {FULDA}")
    hours = [*range(3, 120, 3), *range(120, 180, 6)]
    buckets, totals = [((hour - 1) // 6 * 6, hour) for hour in hours], [(0, hour) for hour in hours]
    for member in range(10):
        write_grib("gefs", "kwbc", member, buckets, "grid_complex_spatial_differencing")
        write_grib("ifs-ens", "ecmf", member, totals, "grid_ccsds")
    write_grib("gfs", "kwbc", None, buckets + totals, "grid_simple")
    write_grib("holed", "kwbc", None, buckets[:20] + buckets[22:], "grid_simple")
    run("import grid gefs ifs-ens gfs")
    for name in ["gefs", "ifs-ens"]:
        days = table(f"export weather --date 1984-02-08 --weather {name}")
        week = [day for day in days if int(day["lead_days"]) <= 7]
        found = [[float(day["precipitation_mm"]), float(day["temperature_c"])] for day in week]
        np.testing.assert_allclose(found, [[24 + 2.4 * (row // 7), 8] for row in range(70)], atol=0.011)
    first_days = [day for day in table("export weather --date 1984-02-08 --weather gfs") if day["lead_days"] == "1"]
    assert 15 < np.median([float(day["precipitation_mm"]) for day in first_days]) < 24
    assert "gefs weather" in run("forecast --date 1984-02-08")
    run("import grid holed --source holed")
    assert "1 degraded" in run("forecast --date 1984-02-08 --weather holed")
    assert [day["lead_days"] for day in table("export forecast --date 1984-02-08")] == ["1", "2"]
    write_grib("restarted", "ecmf", None, totals[:10], "grid_simple")
    write_grib("restarted", "ecmf", None, totals[10:], "grid_simple", share=0.01)
    assert "falls between hours 30 and 33" in run("import grid restarted", code=1)
    Path("cut").write_bytes(Path("gfs").read_bytes()[:-300])
    assert "cannot be read as GRIB2" in run("import grid cut", code=1)


if __name__ == "__main__":
    for check in [workbooks, polygons, reanalyses, half_hours, points, forecasts]:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            check()
        print(f"{check.__name__}: read rightly")
