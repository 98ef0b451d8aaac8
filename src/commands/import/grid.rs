//! `floodcast import grid`.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::{Args, builder::NonEmptyStringValueParser};
use formats::grid::{GridFile, Roles};
use gauges::{Field, Variable};
use learn::Progress;
use store::{Import, StoredGrid};

use crate::{
    output::{say, table},
    project::Project,
};

#[derive(Args)]
pub struct ImportGrid {
    /// Files on one grid, with any of its variables and days
    #[arg(value_name = "FILE", required = true)]
    pub files: Vec<PathBuf>,
    /// The archive's name in the project
    #[arg(long, value_name = "NAME", default_value = "grid", value_parser = NonEmptyStringValueParser::new())]
    source: String,
    /// The variable that is precipitation, if its name is not a usual one
    #[arg(long, value_name = "VARIABLE")]
    precipitation: Option<String>,
    /// The variable that is the temperature at 2 m, if its name is not a usual one
    #[arg(long, value_name = "VARIABLE")]
    temperature: Option<String>,
}

impl ImportGrid {
    pub async fn run(&self, project: &Project) -> Result<Import> {
        let roles =
            Roles { precipitation: self.precipitation.as_deref(), temperature: self.temperature.as_deref() };
        // A wrong file is refused before any project is made or any other is read.
        let mut found: Vec<Field> = Vec::new();
        for path in &self.files {
            found.extend(GridFile::open(path, roles)?.layers.into_iter().map(|layer| layer.field));
        }
        for asked in [roles.precipitation, roles.temperature].into_iter().flatten() {
            ensure!(
                found.iter().any(|field| field.name == asked && field.variable.is_some()),
                "no file has a variable {asked:?} with a single level"
            );
        }
        let (mut import, mut rows) = (project.store_or_new().await?.begin_import().await?, Vec::new());
        for path in &self.files {
            rows.extend(self.put(&mut import, path, &GridFile::open(path, roles)?).await?);
        }
        table(["variable", "unit", "read_as", "period", "missing"], rows)?;

        if let Some(StoredGrid { name, grid, fields, period }) = import.grid(&self.source).await? {
            let [[west, south], [east, north]] =
                [0, grid.cells() - 1].map(|cell| grid.centre(cell).map(|degrees| degrees as f32));
            let (rows, columns) = (grid.lats.len(), grid.lons.len());
            say!(
                "The grid {name:?} has {rows} x {columns} cells, {south} to {north}° N and {west} to {east}° E, {period}"
            )?;
            for (variable, flag) in
                [(Variable::Precipitation, "precipitation"), (Variable::Temperature, "temperature")]
            {
                if !fields.iter().any(|field| field.variable == Some(variable)) {
                    eprintln!(
                        "warning: it has no {flag} yet, which rivers need; if one of its variables is that, name it with --{flag}"
                    );
                }
            }
        }
        Ok(import)
    }

    /// Gives a row about each of the file's variables.
    async fn put(&self, import: &mut Import, path: &Path, file: &GridFile<'_>) -> Result<Vec<[String; 5]>> {
        let (name, path) = (&self.source, path.display());
        file.notes.iter().for_each(|note| eprintln!("warning: {path}: {note}"));
        let fresh = || StoredGrid {
            name: name.clone(),
            grid: file.grid().clone(),
            fields: Vec::new(),
            period: file.period,
        };
        let mut stored = import.grid(name).await?.unwrap_or_else(fresh);
        ensure!(
            stored.grid.is_same(file.grid()),
            "{path}: its cells are not those of the grid {name:?}; give it another name with --source"
        );
        stored.period = stored.period.hull(file.period);

        let (mut rows, progress) =
            (Vec::new(), Progress::new("importing", file.layers.len() * file.period.len_days()));
        for layer in &file.layers {
            let field = &layer.field;
            let is_rival = |held: &&Field| {
                held.name == field.name || held.variable.is_some() && held.variable == field.variable
            };
            match stored.fields.iter().find(is_rival).cloned() {
                None => stored.fields.push(field.clone()),
                Some(held) if held == *field => {}
                // It was stored before it was named as precipitation or temperature, and so in another unit.
                Some(held) if held.variable.is_none() && field.variable.is_some() => {
                    eprintln!(
                        "warning: {} is stored anew as {}; import any other files of it again",
                        held.name, field.unit
                    );
                    import.drop_grid_field(&mut stored, &held.name).await?;
                    stored.fields.push(field.clone());
                }
                Some(held) => bail!(
                    "{path}: it has {} in {:?} where the grid {name:?} has {} in {:?}; name it as before, or give it another --source",
                    field.name,
                    field.unit,
                    held.name,
                    held.unit
                ),
            }
            let mut missing = 0;
            for days in file.runs() {
                let values = file.read(layer, days)?;
                missing += values.iter().filter(|value| value.is_nan()).count();
                import.put_grid_days(&stored, &field.name, days, &values).await?;
                progress.advance(days.len_days());
            }
            let share = 100.0 * missing as f64 / (file.period.len_days() * stored.grid.cells()) as f64;
            let [name, unit] = [&field.name, &layer.unit].map(|text| text.escape_debug().to_string());
            rows.push([
                name,
                unit,
                field.variable.map_or("-", Variable::name).into(),
                file.period.to_string(),
                format!("{share:.1} %"),
            ]);
        }
        import.put_grid(&stored).await?;
        Ok(rows)
    }
}
