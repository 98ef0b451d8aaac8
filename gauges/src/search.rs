//! Finding a gauge by the words that people type for its name.

use deunicode::deunicode;

/// The words of a text, in lower case and without accents or punctuation. `München` and `Muenchen` give the same.
pub fn words(text: &str) -> Vec<String> {
    let plain = deunicode(text).to_lowercase().replace("ae", "a").replace("oe", "o").replace("ue", "u");
    split(&plain).map(String::from).collect()
}

fn split(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

/// An id for a name, like `isar-munchen`.
pub fn slug(name: &str) -> String {
    split(&deunicode(name).to_lowercase()).collect::<Vec<_>>().join("-")
}

/// A gauge matches a search if this text contains the whole of it in lower case, or else each of its [`words`].
pub fn text(id: &str, name: &str) -> String {
    format!("{id} {name}\n{} {}", words(id).concat(), words(name).concat()).to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_forgives_accents_spaces_and_the_order_of_words() {
        let finds = |query, name| words(query).iter().all(|word| text("01-b", name).contains(word));
        for (query, name) in [
            ("riviere  au saumon ", "Rivière au Saumon"),
            ("Saumon, Rivière", "Riviere au-Saumon"),
            ("ausaumon", "Rivière au Saumon"),
            ("Rivie\u{300}re", "Rivière"),
            ("muenchen", "Isar München"),
            ("München", "Isar Muenchen"),
            ("wisla", "Wisła"),
            ("weisse", "Weiße Elster"),
            ("дунай", "ДУНАЙ"),
            ("01 B", "Elbe"),
        ] {
            assert!(finds(query, name), "{query} misses {name}");
        }
        assert!(!finds("elbe dresden", "Elbe at Torgau"));
    }
}
