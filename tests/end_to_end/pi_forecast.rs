//! Weather forecasts as Delft-FEWS writes them.

use std::fmt::Write;

use gauges::{Date, add_days};

/// The rain and temperature of each day from the issue date on.
pub type Days = Vec<[f64; 2]>;

/// With several members for a gauge, it is an ensemble.
pub fn pi_forecast(issue_date: Date, gauges: &[(&str, Vec<Days>)]) -> String {
    let mut xml = String::from("<TimeSeries xmlns='http://www.wldelft.nl/fews/PI'>");
    for (id, members) in gauges {
        for (number, days) in members.iter().enumerate() {
            let member =
                format!("<ensembleId>EPS</ensembleId><ensembleMemberIndex>{number}</ensembleMemberIndex>");
            let member = if members.len() > 1 { member.as_str() } else { "" };
            for (index, (kind, parameter, unit)) in
                [("accumulative", "P.fc", "mm"), ("mean", "T.fc", "oC")].into_iter().enumerate()
            {
                write!(
                    xml,
                    "<series><header><type>{kind}</type><locationId>{id}</locationId><parameterId>{parameter}</parameterId>{member}\
                     <forecastDate date='{issue_date}' time='00:00:00'/><units>{unit}</units></header>"
                )
                .unwrap();
                for (day, lead) in days.iter().zip(1..) {
                    write!(
                        xml,
                        "<event date='{}' time='00:00:00' value='{}'/>",
                        add_days(issue_date, lead),
                        day[index]
                    )
                    .unwrap();
                }
                xml += "</series>";
            }
        }
    }
    xml + "</TimeSeries>"
}
