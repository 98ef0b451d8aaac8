//! Daily grids of past rain: the rain gauge analysis of NOAA's CPC, and CHIRPS.

use gauges::Date;
use reqwest::Url;

use crate::{Client, Result, Service, if_found, options::address};

const NETCDF: [&[u8]; 2] = [b"\x89HDF", b"CDF"];
const TIFF: [&[u8]; 2] = [b"II", b"MM"];

impl Client {
    fn cpc_url(&self, year: i32) -> Url {
        let root = "https://downloads.psl.noaa.gov/Datasets/cpc_global_precip";
        address(self.options.urls.cpc.as_ref(), root, &[&format!("precip.{year}.nc")], &[])
    }

    /// The `NetCDF` file of one year.
    pub async fn cpc_year(&self, year: i32) -> Result<Vec<u8>> {
        self.download(Service::Cpc, &self.cpc_url(year), None, &NETCDF).await
    }

    /// Checks that the file of a year exists, from its first bytes.
    pub async fn check_cpc_year(&self, year: i32) -> Result<()> {
        self.download(Service::Cpc, &self.cpc_url(year), Some((0, Some(7))), &NETCDF).await.map(drop)
    }

    /// The address of a day's `GeoTIFF`: the final one, or else the preliminary one. `None` if there is neither.
    pub async fn chirps_day(&self, date: Date) -> Result<Option<String>> {
        let [year, day] = ["%Y", "%Y.%m.%d"].map(|format| date.format(format).to_string());
        for (folder, kind) in [("final", "sat"), ("prelim", "prelim")] {
            let path = [folder, "sat", &year, &format!("chirps-v3.0.{kind}.{day}.tif")];
            let root = "https://data.chc.ucsb.edu/products/CHIRPS/v3.0/daily";
            let url = address(self.options.urls.chirps.as_ref(), root, &path, &[]);
            if if_found(self.download(Service::Chirps, &url, Some((0, Some(7))), &TIFF).await)?.is_some() {
                return Ok(Some(url.into()));
            }
        }
        Ok(None)
    }
}
