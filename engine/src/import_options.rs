//! The options of the imports that the inbox can make too.

use std::str::FromStr;

use formats::{
    ReadOptions,
    flags::{Flag, Flags},
    grid::GridOptions,
};

use crate::weather_choice::source_name;

#[derive(Clone, Debug)]
pub struct SeriesImportOptions {
    pub gauge: Option<String>,
    pub source: String,
    /// The flows are a model's, and not readings.
    pub is_simulated: bool,
    pub read: ReadOptions,
}

#[derive(Clone, Debug, Default)]
pub struct GridImportOptions {
    pub source: Option<String>,
    pub read: GridOptions,
}

impl Default for SeriesImportOptions {
    fn default() -> Self {
        Self { gauge: None, source: "file".into(), is_simulated: false, read: ReadOptions::default() }
    }
}

impl Flags for SeriesImportOptions {
    fn flags() -> Vec<Flag<Self>> {
        let gauge = Flag::new(
            ["gauge", "ID"],
            "The gauge that the values belong to [default: the gauges that the file names, or else the gauge that \
             the file or its folder is named after]",
            String::from_str,
            |options: &mut Self, id| options.gauge = Some(id),
        );
        let source = Flag::new(
            ["source", "NAME"],
            "Where the values come from, unless the file has a `source` column [default: file]",
            source_name,
            |options: &mut Self, name| options.source = name,
        );
        let simulated = Flag::switch(
            "simulated",
            "The flows are another model's history, and not readings. Its return periods are fitted to them",
            |options: &mut Self, ()| options.is_simulated = true,
        );
        [gauge, source, simulated]
            .into_iter()
            .chain(ReadOptions::flags_within(|options: &mut Self| &mut options.read))
            .collect()
    }
}

impl Flags for GridImportOptions {
    fn flags() -> Vec<Flag<Self>> {
        let source = Flag::new(
            ["source", "NAME"],
            "The name of this weather in the project [default: grid; for a forecast, the name of its model, such as \
             gfs, gefs, ifs or ifs-ens]",
            source_name,
            |options: &mut Self, name| options.source = Some(name),
        );
        [source]
            .into_iter()
            .chain(GridOptions::flags_within(|options: &mut Self| &mut options.read))
            .collect()
    }
}
