//! An XML document as one array of elements that borrow its text. It knows no namespaces, and expands no entities but
//! XML's own.

use std::borrow::Cow;

use quick_xml::Reader;
use quick_xml::events::Event;
use quick_xml::events::attributes::Attributes;

use crate::load::text::{number, number_words, utf8};
use crate::{Error, limits};

pub struct Document<'a> {
    /// In the order in which they start.
    items: Vec<Item<'a>>,
}

struct Item<'a> {
    /// Its name and its attributes.
    tag: &'a str,
    /// What follows that up to the next tag.
    text: &'a str,
    name_length: u32,
    /// The first item after its descendants.
    end: u32,
}

#[derive(Clone, Copy)]
pub struct Element<'a> {
    items: &'a [Item<'a>],
    /// Its place in the document.
    pub index: usize,
}

impl<'a> Document<'a> {
    pub fn parse(xml: &'a str) -> Result<Self, Error> {
        let mut reader = Reader::from_str(xml);
        reader.config_mut().allow_dangling_amp = true;
        let mut items: Vec<Item> = Vec::new();
        let mut open = Vec::new();
        let truncated = || Error::Damaged("it is truncated: its XML stops within an element".into());
        loop {
            let start = reader.buffer_position() as usize;
            let event = reader.read_event().map_err(|error| match error {
                quick_xml::Error::Syntax(_) if reader.buffer_position() as usize >= xml.len() => truncated(),
                _ => Error::Damaged(format!("in its XML, at byte {}: {error:.200}", reader.error_position())),
            })?;
            let end = reader.buffer_position() as usize;
            match &event {
                Event::Start(tag) | Event::Empty(tag) => {
                    let is_empty = matches!(event, Event::Empty(_));
                    let rest = xml.get(end..).filter(|_| !is_empty).unwrap_or_default();
                    items.push(Item {
                        tag: xml.get(start + 1..start + 1 + tag.len()).unwrap_or_default(),
                        text: match rest.trim_start().strip_prefix("<![CDATA[") {
                            Some(data) => data.split("]]>").next(),
                            None => rest.split('<').next(),
                        }
                        .unwrap_or_default(),
                        name_length: tag.name().0.len() as u32,
                        end: items.len() as u32 + 1,
                    });
                    open.extend((!is_empty).then_some(items.len() - 1));
                    limits::XML_ELEMENTS.check(items.len() as u64)?;
                    limits::NODE_DEPTH.check(open.len() as u64)?;
                }
                Event::End(_) => open.pop().into_iter().for_each(|index| items[index].end = items.len() as u32),
                Event::Eof => return Err(truncated()),
                _ => continue,
            }
            // What follows the root is padding, or the end of a longer file that this one was saved over.
            if open.is_empty() && !items.is_empty() {
                return Ok(Self { items });
            }
        }
    }

    pub fn root(&self) -> Element<'_> {
        Element { items: &self.items, index: 0 }
    }
}

/// A file's text without its comments, which may lie within an element's own text.
pub fn without_comments(file: &[u8]) -> Cow<'_, str> {
    let text = utf8(file);
    let mut kept = String::new();
    let mut rest = &*text;
    while let Some(start) = memchr::memmem::find(rest.as_bytes(), b"<!--")
        && let Some((_, after)) = rest[start..].split_once("-->")
    {
        kept += &rest[..start];
        rest = after;
    }
    if rest.len() == text.len() { text } else { (kept + rest).into() }
}

fn without_prefix(name: &str) -> &str {
    name.bytes().position(|byte| byte == b':').map_or(name, |colon| &name[colon + 1..])
}

/// Text with its entities replaced, or as it is if it has a bare ampersand.
pub fn unescaped(text: &str) -> Cow<'_, str> {
    quick_xml::escape::unescape(text).unwrap_or(Cow::Borrowed(text))
}

/// The numbers in a list, up to the first word that is none.
pub fn numbers(text: &str) -> impl Iterator<Item = f64> {
    number_words(text.as_bytes()).map_while(number)
}

impl<'a> Element<'a> {
    fn item(self) -> &'a Item<'a> {
        &self.items[self.index]
    }

    pub fn name(self) -> &'a str {
        without_prefix(self.item().tag.get(..self.item().name_length as usize).unwrap_or_default())
    }

    /// Not unescaped.
    pub fn text(self) -> &'a str {
        self.item().text.trim()
    }

    /// Each one's name, and its value, which is not unescaped.
    pub fn attributes(self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let Item { tag, name_length, .. } = *self.item();
        let mut attributes = Attributes::new(tag, tag.len().min(name_length as usize));
        attributes.with_checks(false);
        attributes.map_while(Result::ok).filter_map(|attribute| match attribute.value {
            Cow::Borrowed(value) => Some((without_prefix(attribute.key.0), value)),
            Cow::Owned(_) => None,
        })
    }

    pub fn attribute(self, name: &str) -> Option<&'a str> {
        self.attributes().find(|attribute| attribute.0 == name).map(|attribute| attribute.1)
    }

    /// An attribute that is a whole number.
    pub fn integer(self, name: &str) -> Option<usize> {
        self.attribute(name)?.trim().parse().ok()
    }

    pub fn children(self) -> impl Iterator<Item = Self> {
        let within = move |index: usize| (index < self.item().end as usize).then_some(Self { index, ..self });
        std::iter::successors(within(self.index + 1), move |child| within(child.item().end as usize))
    }

    pub fn children_named(self, name: &str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name)
    }

    pub fn child(self, name: &str) -> Option<Self> {
        self.children_named(name).next()
    }

    pub fn descendants(self) -> impl Iterator<Item = Self> {
        (self.index + 1..self.item().end as usize).map(move |index| Self { index, ..self })
    }

    pub fn descendant(self, name: &str) -> Option<Self> {
        self.descendants().find(|descendant| descendant.name() == name)
    }
}
