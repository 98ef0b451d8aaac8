//! The ensembles' own global grids, from ECMWF and NOAA. Each GRIB2 file has an index, so only the rain and the
//! temperature are downloaded.

use chrono::{DateTime, TimeDelta, Utc};
use futures_util::{StreamExt, TryStreamExt, stream};
use gauges::{Date, Variable};
use reqwest::Url;
use serde::Deserialize;

use crate::{Client, EnsembleModel, Error, Result, Service, client::ByteRange, if_found, options::address};

pub const LAST_STEP_HOURS: i64 = 360;
/// NOAA's grid of 0.25° ends here, and that of 0.5° goes on.
const LAST_FINE_GEFS_HOURS: i64 = 240;
const CONNECTIONS: usize = 16;

/// One run of an ensemble.
#[derive(Clone, Copy)]
pub struct ModelRun {
    pub model: EnsembleModel,
    pub start: DateTime<Utc>,
}

/// Where one member's field of one step lies.
pub struct FieldAddress {
    pub member: u32,
    pub variable: Variable,
    file: Url,
    range: ByteRange,
}

/// A file of one step. `member` is `None` if it has all the perturbed members.
struct GribFile {
    url: Url,
    member: Option<u32>,
}

#[derive(Deserialize)]
struct EcmwfIndexLine {
    param: String,
    number: Option<String>,
    #[serde(rename = "_offset")]
    offset: u64,
    #[serde(rename = "_length")]
    length: u64,
}

impl ModelRun {
    /// The runs of 06 and 18 UTC are left out, because the IFS's are short.
    pub fn previous(self) -> Self {
        Self { start: self.start - TimeDelta::hours(12), ..self }
    }

    fn service(self) -> Service {
        if self.model == EnsembleModel::Gefs { Service::Gefs } else { Service::Ecmwf }
    }
}

impl FieldAddress {
    pub fn file_name(&self) -> &str {
        self.file.path().rsplit('/').next().unwrap_or_default()
    }
}

impl Client {
    /// Today's run of 00 UTC if it is complete, or else the run before it.
    pub async fn newest_run(&self, model: EnsembleModel, today: Date) -> Result<ModelRun> {
        let newest = ModelRun { model, start: today.and_time(chrono::NaiveTime::MIN).and_utc() };
        for run in [newest, newest.previous()] {
            if if_found(self.field_addresses(run, LAST_STEP_HOURS).await)?.is_some() {
                return Ok(run);
            }
        }
        let cause =
            format!("has neither the run of {} nor the one before it", newest.start.format("%F %H UTC"));
        Err(Error::NotFound { service: newest.service(), cause })
    }

    /// The rain and the temperature of every member at one step.
    pub async fn field_addresses(&self, run: ModelRun, step_hours: i64) -> Result<Vec<FieldAddress>> {
        let read = async |file: GribFile| {
            let (mut url, is_gefs) = (file.url.clone(), run.model == EnsembleModel::Gefs);
            let path =
                if is_gefs { format!("{}.idx", url.path()) } else { url.path().replace(".grib2", ".index") };
            url.set_path(&path);
            let index = self.download(run.service(), &url, None, &[b"{", b"1:"]).await?;
            let index = String::from_utf8_lossy(&index);
            Ok::<_, Error>(if is_gefs { gefs_fields(&file, &index) } else { ecmwf_fields(&file, &index) })
        };
        let each = stream::iter(self.files(run, step_hours)).map(read).buffered(CONNECTIONS);
        let fields: Vec<FieldAddress> = each.try_concat().await?;
        let has = |member, variable| {
            fields.iter().any(|field| (field.member, field.variable) == (member, variable))
        };
        match (0..run.model.members())
            .find(|&member| !Variable::WEATHER.iter().all(|&variable| has(member, variable)))
        {
            None => Ok(fields),
            Some(member) => Err(Error::NotFound {
                service: run.service(),
                cause: format!(
                    "lacks member {member} at hour {step_hours} of the run of {}",
                    run.start.format("%F %H UTC")
                ),
            }),
        }
    }

    /// The GRIB2 message of each field, in the same order.
    pub async fn download_fields(&self, run: ModelRun, fields: &[FieldAddress]) -> Result<Vec<Vec<u8>>> {
        let download = async |field: &FieldAddress| {
            self.download(run.service(), &field.file, Some(field.range), &[b"GRIB"]).await
        };
        stream::iter(fields).map(download).buffered(CONNECTIONS).try_collect().await
    }

    fn files(&self, ModelRun { model, start }: ModelRun, step_hours: i64) -> Vec<GribFile> {
        let [date, hour] = ["%Y%m%d", "%H"].map(|format| start.format(format).to_string());
        let ecmwf = |folder: &str, stream: &str, kind: &str, member| {
            let name = format!("{date}{hour}0000-{step_hours}h-{stream}-{kind}.grib2");
            let path = [date.as_str(), &format!("{hour}z"), folder, "0p25", stream, &name];
            let root = "https://ecmwf-forecasts.s3.eu-central-1.amazonaws.com";
            GribFile { url: address(self.options.urls.ecmwf.as_ref(), root, &path, &[]), member }
        };
        let gefs = |member: u32| {
            let (folder, product) = if step_hours <= LAST_FINE_GEFS_HOURS {
                ("pgrb2sp25", "pgrb2s.0p25")
            } else {
                ("pgrb2ap5", "pgrb2a.0p50")
            };
            let kind = if member == 0 { 'c' } else { 'p' };
            let name = format!("ge{kind}{member:02}.t{hour}z.{product}.f{step_hours:03}");
            let path = [&format!("gefs.{date}"), hour.as_str(), "atmos", folder, &name];
            let root = "https://noaa-gefs-pds.s3.amazonaws.com";
            GribFile { url: address(self.options.urls.gefs.as_ref(), root, &path, &[]), member: Some(member) }
        };
        match model {
            // Since May 2026, the single IFS forecast is the ensemble's control run.
            EnsembleModel::Ifs => vec![ecmwf("ifs", "oper", "fc", Some(0)), ecmwf("ifs", "enfo", "ef", None)],
            EnsembleModel::Aifs => {
                vec![ecmwf("aifs-ens", "enfo", "cf", Some(0)), ecmwf("aifs-ens", "enfo", "pf", None)]
            }
            EnsembleModel::Gefs => (0..model.members()).map(gefs).collect(),
        }
    }
}

/// Each line is a JSON object.
fn ecmwf_fields(file: &GribFile, index: &str) -> Vec<FieldAddress> {
    let field = |line: &str| {
        let EcmwfIndexLine { param, number, offset, length } = serde_json::from_str(line).ok()?;
        Some(FieldAddress {
            variable: Variable::WEATHER[["tp", "2t"].iter().position(|name| *name == param)?],
            member: file.member.or_else(|| number?.parse().ok().filter(|&number| number > 0))?,
            file: file.url.clone(),
            range: (offset, Some(offset.checked_add(length)?.checked_sub(1)?)),
        })
    };
    index.lines().filter_map(field).collect()
}

/// Each line is like `18:8838298:d=2025080100:APCP:surface:12-18 hour acc fcst:ENS=+1`. A message ends where the next
/// one starts.
fn gefs_fields(file: &GribFile, index: &str) -> Vec<FieldAddress> {
    let lines: Vec<Vec<&str>> = index.lines().map(|line| line.split(':').collect()).collect();
    let offset = |line: usize| lines.get(line)?.get(1)?.parse::<u64>().ok();
    let field = |line: usize| {
        let variable = match lines[line].get(3..5)? {
            ["APCP", "surface"] => Variable::Precipitation,
            ["TMP", "2 m above ground"] => Variable::Temperature,
            _ => return None,
        };
        let range = (offset(line)?, offset(line + 1).and_then(|next| next.checked_sub(1)));
        Some(FieldAddress { member: file.member?, variable, file: file.url.clone(), range })
    };
    (0..lines.len()).filter_map(field).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[ignore = "needs FLOODCAST_TEST_SAMPLES"]
    fn the_centres_own_indexes_give_the_byte_ranges() {
        let ranges = |name: &str, member, read: fn(&GribFile, &str) -> Vec<FieldAddress>| {
            let path = format!("{}/{name}", std::env::var("FLOODCAST_TEST_SAMPLES").unwrap());
            let file = GribFile { url: "http://127.0.0.1/".parse().unwrap(), member };
            let fields = read(&file, &std::fs::read_to_string(path).unwrap());
            fields.iter().map(|field| (field.member, field.variable, field.range)).collect::<Vec<_>>()
        };
        let [rain, temperature] = Variable::WEATHER;
        assert_eq!(
            ranges("feeds/ifs-ens-20230501-00z-102h-excerpt.index", None, ecmwf_fields),
            [(21, rain, (0, Some(812_042)))]
        );
        assert_eq!(
            ranges("ecmwf/aifs-single-20250301-00z-6h.index", Some(0), ecmwf_fields),
            [(0, temperature, (33_029_714, Some(33_602_283))), (0, rain, (55_640_090, Some(56_293_530)))]
        );
        assert_eq!(
            ranges("noaa-gfs/gep01.t00z.pgrb2s.0p25.f015.idx", Some(1), gefs_fields),
            [(1, temperature, (3_789_696, Some(4_229_796))), (1, rain, (8_838_298, Some(9_080_633)))]
        );
    }
}
