use crate::harness::{Project, asset, number, rows};

#[test]
fn importing_twice_changes_nothing() {
    let project = Project::fulda();
    let before = project.stored();
    assert!(project.import("series --gauge fulda", &asset("fulda.csv")).out.contains("Nothing changed"));
    assert!(before == project.stored());
}

#[test]
fn an_import_that_fails_leaves_the_store_as_it_was() {
    let project = Project::fulda();
    let before = project.run("export series --gauge fulda").out;
    project.write("bad.csv", "date,precipitation_mm\n1984-01-01,99\n1984-01-02,-4\n");
    assert!(project.refusal("import series bad.csv --gauge fulda").contains("bad.csv, line 3"));
    assert_eq!(project.run("export series --gauge fulda").out, before);
}

#[test]
fn each_series_keeps_its_source_through_an_export_and_an_import() {
    let project = Project::fulda();
    project.import("series --gauge fulda --source radar", "date,precipitation_mm\n1984-02-08,7.5\n");
    let exported = project.run("export series --gauge fulda").out;
    let flood: Vec<_> = rows(&exported).into_iter().filter(|row| row["date"] == "1984-02-08").collect();
    assert_eq!((flood[0]["source"].as_str(), number(&flood[0], "discharge_m3s")), ("file", 360.0));
    assert_eq!(
        ["source", "discharge_m3s", "precipitation_mm"].map(|name| &flood[1][name]),
        ["radar", "", "7.5"]
    );

    let copy = Project::with_gauge();
    copy.import("series --gauge fulda", &exported);
    assert_eq!(copy.run("export series --gauge fulda").out, exported);
}

#[test]
fn flow_in_mm_is_converted_with_the_gauges_area() {
    let first = &rows(&Project::demo().run("export series --gauge au-saumon").out)[0];
    // 0.63 mm over 740 km² in 86,400 s.
    assert!((number(first, "discharge_m3s") - 0.63e-3 * 740e6 / 86_400.0).abs() < 1e-5);
}

#[test]
fn the_flow_imported_last_is_used_whatever_its_source() {
    let project = Project::fulda();
    for (source, flow) in [("revised", 400.0), ("backup", 380.0), ("file", 360.0)] {
        let ran = project.import(
            &format!("series --gauge fulda --source {source}"),
            &format!("date,q_m3s\n1984-02-08,{flow}\n"),
        );
        assert!(ran.out.contains("1 reading of another source replaced"), "{}", ran.out);
        let day = project.serve().get("/v1/gauges/fulda/observations?from=1984-02-08&limit=1");
        assert_eq!(day["observations"][0]["discharge_m3s"], flow);
    }
}
