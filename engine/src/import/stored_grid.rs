//! Decides whether the cells of a gridded variable are stored for the emulator.

use formats::grid::Layer;
use gauges::Field;
use learn::Progress;
use store::{Import, StoredGrid};
use weather::MAX_VALUES_PER_DAY;

use super::error::{GridNotKept, ImportError};
use crate::{Result, ensure};

/// Adds the layer's field and days to the grid of this name, and returns that grid. Returns `None` if only the
/// layer's basin means are to be stored.
pub async fn register(
    import: &mut Import,
    name: &str,
    layer: &Layer,
    has_basins: bool,
    progress: &Progress,
) -> Result<Option<StoredGrid>> {
    let (field, Some(period)) = (layer.field(), layer.period()) else { return Ok(None) };
    let new_grid =
        || StoredGrid { name: name.to_owned(), grid: layer.grid().clone(), fields: Vec::new(), period };
    let mut grid = import.grid(name).await?.unwrap_or_else(new_grid);
    let not_kept = if layer.forecast().is_some() {
        Some(GridNotKept::Forecast)
    } else if 2 * layer.grid().cells() > MAX_VALUES_PER_DAY {
        Some(GridNotKept::TooManyCells)
    } else {
        (!grid.grid.is_same(layer.grid())).then(|| GridNotKept::OtherCells(name.to_owned()))
    };
    if let Some(reason) = not_kept {
        ensure!(has_basins, ImportError::NothingToKeep { field: field.name.clone(), reason });
        if layer.forecast().is_none() && field.variable.is_some() {
            progress.note(format_args!(
                "note: only the basin averages of {} are stored, and not the grid itself: {reason}",
                field.name
            ));
        }
        return Ok(None);
    }
    grid.period = grid.period.hull(period);
    let is_same_quantity = |stored: &&Field| {
        stored.name == field.name || stored.variable.is_some() && stored.variable == field.variable
    };
    match grid.fields.iter().find(is_same_quantity).cloned() {
        None => grid.fields.push(field.clone()),
        Some(stored) if stored == *field => {}
        // The field was stored before it was named as precipitation or temperature, and so in another unit.
        Some(stored) if stored.variable.is_none() && field.variable.is_some() => {
            progress.warn(format_args!(
                "{} is now stored in the unit {}, and its earlier values are deleted; import any other \
                 files with this variable again",
                stored.name, field.unit
            ));
            import.drop_grid_field(&mut grid, &stored.name).await?;
            grid.fields.push(field.clone());
        }
        Some(stored) => {
            return Err(ImportError::FieldDiffers {
                grid: name.to_owned(),
                new: field.clone().into(),
                stored: stored.into(),
            }
            .into());
        }
    }
    import.put_grid(&grid).await?;
    Ok(Some(grid))
}
