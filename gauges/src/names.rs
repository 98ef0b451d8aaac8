//! Parsing of names that users write.

use std::str::FromStr;

use strum::VariantNames;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("expected one of {}", .0.join(", "))]
pub struct UnknownName(&'static [&'static str]);

/// Parses the name of an enum's variant. The error lists the names that are allowed.
pub fn parse_name<T: FromStr + VariantNames>(name: &str) -> Result<T, UnknownName> {
    name.parse().map_err(|_| UnknownName(T::VARIANTS))
}

/// Removes case, accents, spaces and punctuation from a heading or a unit: `Q (m³/s)` is `qm3s`.
pub fn key(heading: &str) -> String {
    let plain = |letter| match letter {
        // In a file of mostly numbers, ³ and ² can be misread as these characters of the Central European
        // code page.
        '³' | 'ł' => '3',
        '²' | '˛' => '2',
        '¹' => '1',
        'é' | 'è' | 'ê' => 'e',
        'á' | 'ã' | 'ä' | 'å' => 'a',
        'ó' | 'ö' | 'ø' => 'o',
        'û' | 'ü' => 'u',
        'í' => 'i',
        'ç' => 'c',
        'ñ' => 'n',
        other => other,
    };
    heading.to_lowercase().replace('ß', "ss").chars().map(plain).filter(char::is_ascii_alphanumeric).collect()
}
