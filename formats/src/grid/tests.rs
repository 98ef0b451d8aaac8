use std::collections::BTreeMap;

use chrono::DateTime;
use gauges::Variable;

use super::*;

/// Compares values and time spans with those that ecCodes and netCDF4 read from the producers' files.
#[test]
#[ignore = "needs FLOODCAST_TEST_SAMPLES"]
fn real_files_match_eccodes_and_netcdf4() {
    let samples = PathBuf::from(std::env::var("FLOODCAST_TEST_SAMPLES").unwrap());
    let (mut table, mut compared) = (csv::Reader::from_path(samples.join("grids/expected.csv")).unwrap(), 0);
    for row in table.deserialize() {
        let row: BTreeMap<String, String> = row.unwrap();
        let files = GridFiles::open(&[samples.join(&row["file"])], &GridOptions::default()).unwrap();
        let variable = if row["units"] == "K" { Variable::Temperature } else { Variable::Precipitation };
        let layer = files.layers.iter().find(|layer| layer.field().variable == Some(variable));
        if row["variable"] == "t" {
            assert!(layer.is_none(), "the ground's temperature is not the air's");
            continue;
        }
        let span = ["valid_from", "valid_to"]
            .map(|end| DateTime::parse_from_rfc3339(&row[end]).unwrap().timestamp());
        let found = layer
            .unwrap()
            .parts
            .iter()
            .find_map(|part| Some((part, part.spans.iter().position(|candidate| *candidate == span)?)));
        let (part, step) = found.unwrap_or_else(|| panic!("no step for {row:?}"));
        let [lon, lat] = ["lon", "lat"].map(|axis| row[axis].parse().unwrap());
        let cell = part.layout.grid.footprint(lon, lat, None).unwrap()[0].0;
        let value = part.conversion.offset
            + part.conversion.factor * part.values(step..step + 1, &[cell]).unwrap()[0];
        let Ok(written) = row["value"].parse::<f64>() else {
            assert!(value.is_nan(), "{row:?}");
            continue;
        };
        let expected = match row["units"].as_str() {
            "K" => written - 273.15,
            "m" => written * 1000.0,
            "mm h-1" => written * 24.0,
            _ => written,
        };
        assert!((value - expected).abs() < 1e-4, "{value} for {row:?}");
        compared += 1;
    }
    assert_eq!(compared, 53);
}
