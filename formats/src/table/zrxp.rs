//! ZRXP, which WISKI exports: blocks of `#KEYvalue|*|` lines, each followed by its values.

use gauges::names::key;

use super::sheet::{MAX_NAME_CHARS, Sheet};

const SEPARATORS: [&str; 2] = ["|*|", ";*;"];

/// Returns a sheet for each block. `None` if the text is not ZRXP.
pub fn sheets(text: &str) -> Option<Vec<Sheet>> {
    let mut lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with("##"))
        .peekable();
    lines.peek().filter(|(_, line)| {
        line.starts_with('#') && SEPARATORS.iter().any(|separator| line.contains(separator))
    })?;
    let mut sheets = Vec::new();
    while let Some(&(header_line, _)) = lines.peek() {
        let mut fields = Vec::new();
        while let Some((_, line)) = lines.next_if(|(_, line)| line.starts_with('#')) {
            // A new version line starts a new block. The block before it had no values.
            if line.starts_with("#ZRXPVERSION") {
                fields.clear();
            }
            fields.extend(
                line[1..].split(SEPARATORS[0]).flat_map(|part| part.split(SEPARATORS[1])).map(str::trim),
            );
        }
        let field = |names: &[&str]| {
            let found =
                names.iter().find_map(|name| fields.iter().rev().find_map(|entry| entry.strip_prefix(name)));
            found.unwrap_or_default().trim().chars().take(MAX_NAME_CHARS).collect::<String>()
        };
        let (station, unit) = (field(&["SANR", "REXCHANGE", "SNAME"]), field(&["CUNIT"]));
        let layout: Vec<String> = field(&["LAYOUT"]).split(',').map(key).collect();
        let kind = [
            field(&["TSNAME"]),
            field(&["RTYPE"]),
            field(&["TSPATH"]).rsplit('/').next().unwrap_or_default().into(),
        ]
        .join(".")
        .to_lowercase();
        // Only the start of a word is matched, because the `min` in `15min` means minutes.
        let has_word = |start: &str| {
            kind.split(['.', '_', '-']).any(|word| {
                word.trim_start_matches("tages")
                    .trim_start_matches("day")
                    .trim_start_matches("tag")
                    .starts_with(start)
            })
        };
        let statistic = match () {
            () if layout.iter().any(|name| ["forecast", "member"].contains(&name.as_str())) => "forecast ",
            () if kind.contains("max") => "maximum ",
            () if has_word("min") && !has_word("minute") => "minimum ",
            () => "",
        };
        let parameter = format!("{statistic}{}", field(&["CNAME", "CNR"]));
        let position = |name: &str, usual| layout.iter().position(|entry| entry == name).unwrap_or(usual);
        let (time, value, gap) =
            (position("timestamp", 0), position("value", 1), field(&["RINVAL"]).parse::<f64>().ok());
        let is_utc = ["utc", "utc0", "gmt", "gmt0", "etcutc"].contains(&key(&field(&["TZ"])).as_str());
        let mut sheet = Sheet::of_series(header_line, &station, is_utc);
        while let Some((number, line)) = lines.next_if(|(_, line)| !line.starts_with('#')) {
            let [time, value] =
                [time, value].map(|column| line.split_whitespace().nth(column).unwrap_or_default());
            let is_gap = gap.is_some() && value.parse().ok() == gap;
            sheet
                .rows
                .push(number, [station.as_str(), &parameter, &unit, time, if is_gap { "" } else { value }]);
        }
        sheets.push(sheet);
    }
    Some(sheets)
}
