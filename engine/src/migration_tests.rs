//! What the migrations add to a store of version 0.1. The end-to-end tests check that such a store opens whole.

use gauges::{Period, known_days, skill::TrackRecord};
use store::{GaugeFilter, View};

use crate::Project;

#[tokio::test]
async fn old_blocks_get_their_widths_and_scores_become_track_records() {
    let folder = tempfile::tempdir().unwrap();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/fixtures/0.1-every-table/floodcast.db");
    std::fs::copy(fixture, folder.path().join("floodcast.db")).unwrap();
    let project = Project::open(folder.path().into()).unwrap();
    let store = project.store().await.unwrap();

    let archives = store.archives("fulda", Period::ALL).await.unwrap();
    assert_eq!(archives["single"].values().map(|days| known_days(days)).max(), Some(7));
    let ensembles = store.ensembles("fulda", "eps", Period::year(1984)).await.unwrap();
    assert_eq!(ensembles.values().flat_map(|members| members.values()).map(Vec::len).max(), Some(9));

    let model = &store.evaluations().await.unwrap()[0].1.model;
    let view = View { model, ..View::WORLD };
    let found =
        store.find_gauges(view, &GaugeFilter { text: "Fúl da", ..GaugeFilter::first(1) }).await.unwrap();
    assert_ne!(found[0].track_record, TrackRecord::default());
}
