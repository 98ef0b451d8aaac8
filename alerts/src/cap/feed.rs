//! The Atom feed of CAP messages.

use std::io;

use chrono::{DateTime, Utc};

use super::{
    MEDIA_TYPE, Sender, Status, Wording,
    xml::{Xml, document, text_elements},
};

pub struct Entry {
    pub address: String,
    pub updated: DateTime<Utc>,
    pub words: Wording,
}

/// `subtitle` tells readers whether an empty feed really means that there are no floods.
pub fn feed(
    sender: &Sender,
    address: &str,
    updated: DateTime<Utc>,
    subtitle: String,
    entries: Vec<Entry>,
) -> io::Result<Vec<u8>> {
    let name = sender.sender_name.as_ref().unwrap_or(&sender.sender);
    let link = |xml: &mut Xml, kind: (&str, &str), href: &str| {
        xml.create_element("link").with_attributes([kind, ("href", href)]).write_empty().map(drop)
    };
    document("feed", "http://www.w3.org/2005/Atom", |xml| {
        let title =
            format!("Flood alerts from {name}{}", if sender.status == Status::Test { " (test)" } else { "" });
        text_elements(
            xml,
            [
                ("id", Some(address.into())),
                ("title", Some(title)),
                ("subtitle", Some(subtitle)),
                ("updated", Some(updated.to_rfc3339())),
            ],
        )?;
        xml.create_element("author")
            .write_inner_content(|xml| text_elements(xml, [("name", Some(name.clone()))]))?;
        link(xml, ("rel", "self"), address)?;
        for Entry { address, updated, words } in entries {
            xml.create_element("entry").write_inner_content(|xml| {
                text_elements(
                    xml,
                    [
                        ("id", Some(address.clone())),
                        ("title", Some(words.headline)),
                        ("updated", Some(updated.to_rfc3339())),
                        ("summary", Some(words.description)),
                    ],
                )?;
                link(xml, ("type", MEDIA_TYPE), &address)
            })?;
        }
        Ok(())
    })
}
