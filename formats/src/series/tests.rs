use super::*;
use crate::flags::Flags;

/// Formats each value as `gauge variable date value`. Reads only gauge 007, unless the flags include `--all`.
fn read(bytes: impl AsRef<[u8]>, flags: &str) -> std::result::Result<Vec<String>, String> {
    let gauges = ["007", "008"].map(|id| Gauge { id: id.into(), area_km2: 172.8, ..Gauge::default() });
    let read = ReadOptions::from_flags(flags.split_whitespace().filter(|&flag| flag != "--all")).unwrap();
    let gauge =
        if flags.contains("--all") { GaugeChoice::Named(None) } else { GaugeChoice::Only(&gauges[0]) };
    let options = SeriesOptions { gauges: &gauges, gauge, source: "file", read: &read, unfinished: None };
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("river.csv"), bytes).unwrap();
    let file = Document::open(&folder.path().join("river.csv")).and_then(|file| read_series(file, options));
    let mut values = Vec::new();
    for record in file.map_err(|error| error.to_string())?.records {
        for (variable, series) in &record.sources["file"] {
            let shown = |(day, value): (_, f32)| {
                format!("{} {} {day} {}", record.gauge.id, variable.name(), (value * 1e3).round() / 1e3)
            };
            values.extend(series.days().map(shown));
        }
    }
    Ok(values)
}

#[test]
fn messy_files_give_the_same_values_as_a_clean_file() {
    let clean =
        "date,discharge_m3s,precipitation_mm,temperature_c\n1984-02-12,1200.5,0,-5\n1984-02-13,,25.4,10\n";
    let expected = read(clean, "").unwrap();
    assert_eq!((expected[0].as_str(), expected.len()), ("007 discharge_m3s 1984-02-12 1200.5", 5));
    let utf16: Vec<u8> =
        format!("\u{feff}{}", clean.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (variant, flags) in [
        (&utf16[..], ""),
        (b"Pegel Gr\xfcnau\r\n\r\nDatum;Q;P;T\r\n;m\xb3/s;mm;\xb0C\r\n13.02.1984;-999;25,4;10\r\n;;;\r\n12.02.1984;1.200,5;0;-5\r\n", ""),
        ("Date,Mean daily flow (L/s),Rain [in],Air temp (°F)\n2/12/1984,\"1,200,500\",0,23\n2/13/1984,NaN,1,50\n2/13/1984,NaN,1,50".as_bytes(), ""),
        (b"site,date,q_mm_day,prcp,tas_K\n007,19840212,600.25,0,268.15\n008,19840212,1,1,280\n007,19840213,NA,25.4,283.15\n", ""),
        (b"Daily flow and rain\nYear Month Day  Q (m3/s)   P   T\n1984  2 12  1200.5  0  -5\n1984  2 13  -999  25.4  10\n", ""),
        (b"Tag;Wert;N;T\n12.02.84;1200,5;0;23\n13.02.84;9999;1;50\n", "--column Tag=date --column Wert=Q --column N=rain --first-year 1950 --missing 9999 --flow-unit m3/s --precipitation-unit in --temperature-unit F"),
        (b"date,time,q_m3s,p,t\n1984-02-12,06:00,1200,0,-6\n1984-02-12,18:00,1201,0,-4\n1984-02-13,06:00,7,25,9\n1984-02-13,18:00,,0.4,11\n1984-02-14,06:00,1,1,1\n", ""),
        (b"date,discharge_m3s (m3 s-1),precipitation_mm (mm/day),temperature_c (degC)\n1984-02-12,1200.5,0,-5\n1984-02-13,,25.4,10\n", ""),
        (b"date,discharge_vol(m3/s),precipitation_mm(in),t\n1984-02-12,1200.5,0,-5\n1984-02-13,,1,10\n", "--column precipitation_mm(in)=precipitation"),
        (b"date,q_m3s,p,t\n1984-02-12,1,0,-5\n1984-02-12,1200.5,0,-5\n1984-02-13,-3,25.4,10\n", "--duplicates last --skip-impossible"),
    ] {
        assert_eq!(read(variant, flags), Ok(expected.clone()), "{}", String::from_utf8_lossy(variant));
    }
}

#[test]
fn a_heading_with_two_different_units_is_refused() {
    for heading in ["precipitation_mm (in)", "discharge_m3s (cfs)", "temperature_c [K]"] {
        let refusal = read(format!("date,{heading}\n1984-02-12,0\n"), "").unwrap_err();
        assert!(refusal.contains("names two units"), "{refusal}");
    }
    assert_eq!(read("date,Rain in (mm)\n1984-02-12,2\n", "").unwrap(), ["007 precipitation_mm 1984-02-12 2"]);
}

#[test]
fn several_gauges_are_read_from_rows_columns_rdb_and_fews() {
    let expected = ["007 discharge_m3s 2020-01-01 2.832", "008 discharge_m3s 2020-01-01 5.663"]
        .map(String::from)
        .to_vec();
    let usgs = |site, column, flow| {
        format!(
            "# note\nagency_cd\tsite_no\tdatetime\t{column}_00060_00003\n5s\t15s\t20d\t14n\nUSGS\t{site}\t2020-01-01\t{flow}\nUSGS\t{site}\t2020-01-02\tIce\n"
        )
    };
    let fews = |site, flow| {
        format!(
            r#"{{"header": {{"type": "mean", "locationId": "{site}", "parameterId": "Q.obs", "missVal": "-1.0", "units": "CFS"}}, "events": [{{"date": "2020-01-02", "time": "00:00:00", "value": "{flow}"}}, {{"date": "2020-01-03", "time": "00:00:00", "value": "-1"}}, {{"date": "2020-01-04", "time": "00:00:00", "value": "5", "flag": "6"}}]}}"#
        )
    };
    for (text, flags) in [
        (
            "station,date,flow_cfs\n008,2020-01-01,200\n007,2020-01-01,100\n009,2020-01-01,1\n".to_owned(),
            "--all",
        ),
        ("date,007 (cfs),008 (cfs)\n2020-01-01,100,200\n".to_owned(), "--all"),
        ("date,007,008\n2020-01-01,100,200\n".to_owned(), "--all --flow-unit cfs"),
        (usgs("007", 12, 100) + &usgs("008", 34, 200), "--all"),
        (format!(r#"{{"timeSeries": [{}, {}]}}"#, fews("007", 100), fews("008", 200)), "--all"),
    ] {
        assert_eq!(read(&text, flags), Ok(expected.clone()), "{text}");
        assert_eq!(read(&text, &flags.replace("--all", "")), Ok(expected[..1].to_vec()), "{text}");
    }
}

#[test]
fn rain_in_the_repeated_hour_at_the_end_of_summer_time_is_counted() {
    let hours = (0..3)
        .map(|hour| format!("{hour:02}:00+02:00"))
        .chain((2..24).map(|hour| format!("{hour:02}:00+01:00")));
    let rows: Vec<String> = hours.map(|time| format!("2020-10-25T{time},1")).collect();
    assert_eq!(
        read(format!("time,rain\n{}", rows.join("\n")), "").unwrap(),
        ["007 precipitation_mm 2020-10-25 25"]
    );
}

#[test]
fn refusals_name_the_file_the_line_and_the_cause() {
    for (text, message) in [
        ("", "river.csv: the file is empty"),
        ("a,b\n1,2\n", "line 1: expected a header"),
        ("date,value\n2000-01-01,2\n", "line 1: column \"value\" is not known"),
        ("date,p\n", "line 1: no rows"),
        ("date,p\n2000-01-01,90\n2000-02-01,80\n2000-03-01,70\n", "a value a month"),
        (
            "date,rain,unit\n2000-01-01,1,in\n2000-01-02,1,mm\n",
            "line 3: \"mm\" in column \"unit\" is another unit",
        ),
        ("date,rain\n#,mm/month\n2000-01-01,1\n", "has a unit that is not"),
        ("date,flow\n2000-01-01,2\n", "line 1: column \"flow\" has no unit; pass --flow-unit"),
        ("date,stage\n2000-01-01,2\n", "line 1: column \"stage\" has no unit; pass --level-unit"),
        ("date,Q (m)\n2000-01-01,2\n", "line 1: column \"Q (m)\" is in \"m\", which is no unit of discharge"),
        ("date,rain,p\n2000-01-01,2,2\n", "line 1: columns \"rain\" and \"p\" could both"),
        ("date,p\r\n\r\n\r\n2000-01-01,-2\r\n", "line 4: \"-2\" in column \"p\" (read as mm) cannot be"),
        ("date,t\n2000-01-01,280\n", "line 1: column \"t\" states no unit"),
        ("date,q_m3s\n2000-01-01,9000\n", "runoff of 4500 mm"),
        (
            "date,q_cfs\n2000-01-01,90\n2000-01-02,9999\n",
            "line 3: \"9999\" in column \"q_cfs\" looks like a code",
        ),
        ("date,p\n2000-01-01,1\n2000-02-30,1\n", "line 3: \"2000-02-30\" in column \"date\" is not a date"),
        (
            "date,p\n01/02/2000,1\n",
            "line 2: \"01/02/2000\" in column \"date\" could have the day or the month",
        ),
        ("date;q_m3s\n2000-01-01;1.234\n", "line 2: \"1.234\" in column \"q_m3s\" could have a decimal mark"),
        (
            "date,p\n2000-01-01,1\n2000-01-01,2\n",
            "line 3: column \"p\" has a second value for 2000-01-01, after line 2; pass --duplicates",
        ),
        ("date,p\n2000-01-01 06:00,1\n2000-01-01 07:00,1\n", "no whole day"),
        ("date,p,t\n2000-01-01,1,5,3\n", "line 2: this row has 4 fields and the header 3"),
        ("gauge_id,date,p\n008,2000-01-01,1\n", "it holds the gauges \"008\", and none of them is \"007\""),
        ("<TimeSeries><series>", "cannot be read as Delft-FEWS"),
    ] {
        let error = read(text, "").unwrap_err();
        assert!(error.contains("river.csv") && error.contains(message), "{error}");
    }
}

#[test]
fn fews_partial_days_quantiles_and_duplicate_forecasts_are_refused() {
    let made = "<forecastDate date='2020-01-01' time='00:00:00'/>";
    for (header, copies, message) in [
        ("<timeStep unit='second' multiplier='3600'/>".to_owned(), 1, "only a part of the day"),
        (format!("<qualifierId>q90</qualifierId>{made}"), 1, "is no member"),
        (made.to_owned(), 2, "is a second forecast"),
    ] {
        let series = format!(
            "<series><header><type>accumulative</type><locationId>007</locationId><parameterId>P</parameterId>{header}<units>mm</units></header><event date='2020-01-02' time='00:00:00' value='1'/></series>"
        );
        let error = read(format!("<TimeSeries>{}</TimeSeries>", series.repeat(copies)), "").unwrap_err();
        assert!(error.contains(message), "{error}");
    }
}
