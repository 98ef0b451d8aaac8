//! XML writing that is safe for text from users.

use std::io;

use quick_xml::{
    Writer,
    events::{BytesDecl, BytesText, Event},
};

pub type Xml = Writer<Vec<u8>>;

pub fn text_elements<'a>(
    xml: &mut Xml,
    all: impl IntoIterator<Item = (&'a str, Option<String>)>,
) -> io::Result<()> {
    for (name, text) in all.into_iter().filter_map(|(name, text)| Some((name, text?))) {
        let allowed: String = text
            .chars()
            .filter(|&c| (c == '\n' || !c.is_control()) && !['\u{fffe}', '\u{ffff}'].contains(&c))
            .collect();
        xml.create_element(name).write_text_content(BytesText::new(&allowed))?;
    }
    Ok(())
}

pub fn document(
    root: &str,
    namespace: &str,
    content: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<Vec<u8>> {
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element(root).with_attribute(("xmlns", namespace)).write_inner_content(content)?;
    Ok(xml.into_inner())
}
