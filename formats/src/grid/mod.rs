//! Gridded weather, as NetCDF, HDF5, Zarr or GRIB2, read as daily fields. A day may be spread over many files.

mod axes;
mod grib;
mod netcdf;
mod plan;
mod rain;
#[cfg(test)]
mod tests;
mod time;
mod units;

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    rc::Rc,
};

use clap::Args;
use gauges::{Date, Field, Grid, Period, Variable, add_days, days_between};
use tempfile::TempDir;

use self::{
    axes::Frame,
    plan::Span,
    rain::Steps,
    time::{DAY_SECONDS, day_of},
    units::Conversion,
};
use crate::{Error, Result};

const VALUES_PER_READ: usize = 1 << 23;
/// A little more than a global grid of 0.1°.
const MAX_CELLS: usize = 7_000_000;
const MAX_UNPACKED_GB: u128 = 50;

/// What the user says of files that do not say it themselves.
#[derive(Args, Clone, Default)]
pub struct GridHints {
    /// The variable that is precipitation, if its name is not a usual one
    #[arg(long, value_name = "VARIABLE")]
    pub precipitation: Option<String>,
    /// The variable that is the temperature at 2 m, if its name is not a usual one
    #[arg(long, value_name = "VARIABLE")]
    pub temperature: Option<String>,
    /// What a step's amount of rain covers, where the file has no time bounds
    #[arg(long, value_name = "SPAN")]
    pub steps: Option<Steps>,
}

/// One run of a weather model, or one of its members.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Forecast {
    pub name: String,
    /// In seconds since 1970.
    made_at: i64,
    pub member: Option<u32>,
}

impl Forecast {
    /// Its first whole day.
    pub fn issue_date(&self) -> Date {
        day_of(self.made_at + DAY_SECONDS - 1)
    }
}

/// One level of one variable in one file.
struct Part {
    path: PathBuf,
    field: Field,
    unit: String,
    forecast: Option<Forecast>,
    frame: Rc<Frame>,
    conversion: Conversion,
    /// Of each step.
    spans: Vec<Span>,
    /// A step without a span is known to be a moment, and not its day's mean.
    is_instant: bool,
    place: Place,
}

enum Place {
    Array(netcdf::Slice),
    Message(usize),
}

impl Part {
    /// `[steps, cells]`, in the file's unit.
    fn values(&self, steps: std::ops::Range<usize>, cells: &[usize]) -> Result<Vec<f64>> {
        match &self.place {
            Place::Array(slice) => slice.values(&netcdf::open(&self.path)?, &self.frame, steps, cells),
            Place::Message(index) => grib::values(&self.path, *index, &self.frame, cells),
        }
    }
}

/// One level of one variable, through all the files.
pub struct Layer {
    /// At least one.
    parts: Vec<Part>,
    /// Each with the part, step and weight of its terms.
    days: BTreeMap<Date, Vec<(usize, usize, f64)>>,
    /// Those that the files cover only in part.
    pub partial_days: usize,
}

pub struct GridFiles {
    /// Past weather first, then forecasts from the oldest run on.
    pub layers: Vec<Layer>,
    /// What the user should know about how they were read.
    pub notes: BTreeSet<String>,
    _unpacked: Vec<TempDir>,
}

fn first_bytes(path: &Path) -> Vec<u8> {
    let mut start = Vec::new();
    let _ = File::open(path).and_then(|file| file.take(8).read_to_end(&mut start));
    start
}

/// By its first bytes. A workbook is a ZIP archive too, and is none.
pub fn is_grid_file(path: &Path) -> bool {
    let start = first_bytes(path);
    let is_workbook = || {
        File::open(path)
            .ok()
            .and_then(|file| zip::ZipArchive::new(file).ok()?.index_for_name("xl/workbook.xml"))
            .is_some()
    };
    [&b"GRIB"[..], b"CDF\x01", b"CDF\x02", b"CDF\x05", b"\x89HDF"].iter().any(|mark| start.starts_with(mark))
        || start.starts_with(b"PK\x03\x04") && !is_workbook()
}

/// The Climate Data Store sends ZIP archives, whatever their names say.
fn unpack(path: &Path, into: &Path) -> std::result::Result<Vec<PathBuf>, Box<dyn std::error::Error>> {
    let mut archive = zip::ZipArchive::new(File::open(path)?)?;
    if archive.decompressed_size().is_some_and(|size| size > MAX_UNPACKED_GB * 1_000_000_000) {
        return Err(format!("it unpacks to more than the limit of {MAX_UNPACKED_GB} GB").into());
    }
    let mut paths = Vec::new();
    for index in 0..archive.len() {
        let unpacked = into.join(format!("{} part {index}", path.file_name().unwrap_or_default().display()));
        std::io::copy(&mut archive.by_index(index)?, &mut File::create(&unpacked)?)?;
        paths.extend(Some(unpacked).filter(|path| is_grid_file(path)));
    }
    if paths.is_empty() { Err("this ZIP archive holds no NetCDF or GRIB file".into()) } else { Ok(paths) }
}

impl GridFiles {
    /// Reads what the files say of themselves, and no values yet.
    pub fn open(paths: &[PathBuf], hints: &GridHints) -> Result<Self> {
        let (mut files, mut unpacked) = (Vec::new(), Vec::new());
        for path in paths {
            if first_bytes(path).starts_with(b"PK\x03\x04") {
                let folder = TempDir::new().map_err(|error| Error::in_file(path, error))?;
                files.extend(unpack(path, folder.path()).map_err(|cause| Error::in_file(path, cause))?);
                unpacked.push(folder);
            } else {
                files.push(path.clone());
            }
        }
        let (mut notes, mut grib_frames, mut frames) = (BTreeSet::new(), Vec::new(), Vec::<Rc<Frame>>::new());
        let mut groups: BTreeMap<_, Vec<Part>> = BTreeMap::new();
        for path in &files {
            let parts = match first_bytes(path)[..] {
                [b'G', b'R', b'I', b'B', _, _, _, 1] => {
                    return Err(Error::in_file(
                        path,
                        "it is GRIB1, which cannot be read; ask for it as NetCDF",
                    ));
                }
                [b'G', b'R', b'I', b'B', ..] => grib::parts(path, &mut grib_frames)?,
                _ => netcdf::parts(path, hints, &mut notes)?,
            };
            if parts.is_empty() {
                notes.insert(format!("{} has no precipitation or 2 m temperature", path.display()));
            }
            for mut part in parts {
                let grid = frames
                    .iter()
                    .position(|frame| frame.grid.is_same(&part.frame.grid))
                    .unwrap_or_else(|| {
                        frames.push(part.frame.clone());
                        frames.len() - 1
                    });
                // Thousands of files share one copy.
                if frames[grid].has_order_of(&part.frame) {
                    part.frame = frames[grid].clone();
                }
                groups
                    .entry((part.forecast.clone(), grid, part.field.name.clone(), part.conversion.is_amount))
                    .or_default()
                    .push(part);
            }
        }
        Ok(Self {
            layers: groups.into_values().map(Layer::new).collect::<Result<_>>()?,
            notes,
            _unpacked: unpacked,
        })
    }
}

impl Layer {
    fn new(parts: Vec<Part>) -> Result<Self> {
        let first = &parts[0];
        if let Some(other) = parts.iter().find(|part| part.field != first.field) {
            let cause = format!(
                "it has {} in {:?}, and {} has it in {:?}",
                other.field.name,
                other.unit,
                first.path.display(),
                first.unit
            );
            return Err(Error::in_file(&other.path, cause));
        }
        let steps: Vec<(usize, usize)> = parts
            .iter()
            .zip(0..)
            .flat_map(|(part, index)| (0..part.spans.len()).map(move |step| (index, step)))
            .collect();
        let spans: Vec<Span> = steps.iter().map(|&(part, step)| parts[part].spans[step]).collect();
        let days = if first.conversion.is_amount {
            plan::totals(&spans)
        } else {
            let needs_several = first.field.variable.is_some() && parts.iter().any(|part| part.is_instant);
            plan::means(
                &spans,
                if needs_several { DAY_SECONDS / 2 } else { DAY_SECONDS },
                first.forecast.is_some(),
            )
        };
        let touched: BTreeSet<Date> = spans.iter().map(|&[from, to]| day_of(from.max(to - 1))).collect();
        let terms = |terms: Vec<(usize, f64)>| {
            terms.into_iter().map(|(index, weight)| (steps[index].0, steps[index].1, weight)).collect()
        };
        Ok(Self {
            partial_days: touched.iter().filter(|day| !days.contains_key(day)).count(),
            days: days.into_iter().map(|(day, all)| (day, terms(all))).collect(),
            parts,
        })
    }

    pub fn field(&self) -> &Field {
        &self.parts[0].field
    }

    /// In the files.
    pub fn unit(&self) -> &str {
        &self.parts[0].unit
    }

    pub fn forecast(&self) -> Option<&Forecast> {
        self.parts[0].forecast.as_ref()
    }

    pub fn grid(&self) -> &Grid {
        &self.parts[0].frame.grid
    }

    /// From the first whole day to the last.
    pub fn period(&self) -> Option<Period> {
        let period = Period { from: *self.days.keys().next()?, to: *self.days.keys().next_back()? };
        let kept = self.forecast().map(|run| Period {
            from: run.issue_date(),
            to: add_days(run.issue_date(), gauges::ENSEMBLE_DAYS as i64 - 1),
        });
        period.overlap(kept.unwrap_or(period))
    }

    /// The period in runs of days that are small enough to be read at once.
    pub fn runs(&self, cells: usize) -> impl Iterator<Item = Period> + use<> {
        self.period().into_iter().flat_map(move |period| period.chunks(VALUES_PER_READ / cells.max(1)))
    }

    /// `[days, cells]`, of some of the grid's cells.
    pub fn read(&self, days: Period, cells: &[usize]) -> Result<Vec<f32>> {
        let start = |day: Date| days_between(days.from, day) as usize * cells.len();
        let (mut sums, mut uses) =
            (vec![f64::NAN; days.len_days() * cells.len()], BTreeMap::<_, Vec<_>>::new());
        for (&day, terms) in self.days.range(days.from..=days.to) {
            sums[start(day)..][..cells.len()].fill(0.0);
            for &(part, step, weight) in terms {
                uses.entry((part, step)).or_default().push((start(day), weight));
            }
        }
        let uses: Vec<_> = uses.into_iter().collect();
        let adjoining = uses.chunk_by(|(a, _), (b, _)| (a.0, a.1 + 1) == *b);
        let at_once = (VALUES_PER_READ / self.parts[0].frame.window_cells(cells)).max(1);
        for run in adjoining.flat_map(|run| run.chunks(at_once)) {
            let ((part, first), _) = run[0];
            let (part, Conversion { factor, offset, .. }) = (&self.parts[part], self.parts[part].conversion);
            for (values, (_, uses)) in
                part.values(first..first + run.len(), cells)?.chunks(cells.len()).zip(run)
            {
                for &(start, weight) in uses {
                    sums[start..]
                        .iter_mut()
                        .zip(values)
                        .for_each(|(sum, value)| *sum += weight * (offset + factor * value));
                }
            }
        }
        let checked = |(index, value): (usize, f64)| {
            self.field()
                .variable
                .map_or(Ok(value as f32), |variable: Variable| variable.check_modelled(value))
                .map_err(|cause| {
                    let day = add_days(days.from, (index / cells.len()) as i64);
                    let part = &self.parts[self.days[&day][0].0];
                    Error::in_file(
                        &part.path,
                        format!(
                            "{} on {day}, {value:.1} once converted from {:?}, {cause}",
                            part.field.name, part.unit
                        ),
                    )
                })
        };
        sums.into_iter().enumerate().map(checked).collect()
    }
}
