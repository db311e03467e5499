//! Counts a document's JSON without keeping it, so that one past the limits is refused before it takes memory.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::schema::describe;
use crate::Error;
use crate::limits::{self, Limit};

/// Stops at the first count that passes its limit.
pub fn check(json: &str) -> Result<(), Error> {
    let mut counts = Counts::default();
    let root = Counter { counts: &mut counts, section: Section::Root, is_list_item: false };
    let counted = root.deserialize(&mut serde_json::Deserializer::from_str(json));
    counted.map_err(|error| counts.limit_error.unwrap_or_else(|| describe(error)))
}

#[derive(Default)]
struct Counts {
    nodes: u64,
    materials: u64,
    records: u64,
    maps: u64,
    values: u64,
    settings: u64,
    limit_error: Option<Error>,
}

/// Where a value stands in the document.
#[derive(Clone, Copy, PartialEq)]
enum Section {
    Root,
    NodeList,
    MaterialList,
    /// In what the schema keeps as untyped JSON, which takes the most memory for its size.
    Settings,
    /// A set of attributes, or a list of them.
    Attributes,
    /// In what the schema keeps as one string, or not at all.
    Extras,
    Elsewhere,
}

struct Counter<'a> {
    counts: &'a mut Counts,
    section: Section,
    /// Whether the value is an item of a list.
    is_list_item: bool,
}

impl Counter<'_> {
    fn count<E: de::Error>(&mut self, limit: Limit, counter: fn(&mut Counts) -> &mut u64) -> Result<(), E> {
        limit.count(counter(self.counts)).map_err(|limit_error| {
            self.counts.limit_error = Some(limit_error);
            E::custom(limit.what)
        })
    }

    fn count_container<E: de::Error>(&mut self) -> Result<(), E> {
        if self.is_list_item { self.count(limits::JSON_RECORDS, |counts| &mut counts.records) } else { Ok(()) }
    }

    /// Whether an object here is kept with all its keys.
    fn is_map(&self) -> bool {
        matches!(self.section, Section::Settings | Section::Attributes)
    }

    fn inner(&mut self, section: Section, is_list_item: bool) -> Counter<'_> {
        Counter { counts: self.counts, section, is_list_item }
    }
}

impl<'de> DeserializeSeed<'de> for Counter<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(mut self, deserializer: D) -> Result<(), D::Error> {
        match self.section {
            Section::Extras => return deserializer.deserialize_ignored_any(de::IgnoredAny).map(drop),
            Section::Settings => self.count(limits::JSON_SETTINGS, |counts| &mut counts.settings)?,
            _ => self.count(limits::JSON_VALUES, |counts| &mut counts.values)?,
        }
        deserializer.deserialize_any(self)
    }
}

/// A visitor's methods for values that hold nothing.
macro_rules! plain_values {
    ($($method:ident($($kind:ty)?)),*) => {
        $(fn $method<E>(self $(, _: $kind)?) -> Result<(), E> { Ok(()) })*
    };
}

impl<'de> Visitor<'de> for Counter<'_> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("JSON")
    }

    plain_values!(visit_unit(), visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut items: A) -> Result<(), A::Error> {
        self.count_container()?;
        let section = match self.section {
            Section::MaterialList => Section::Settings,
            section if self.is_map() => section,
            _ => Section::Elsewhere,
        };
        while items.next_element_seed(self.inner(section, true))?.is_some() {
            match self.section {
                Section::NodeList => self.count(limits::NODES, |counts| &mut counts.nodes)?,
                Section::MaterialList => self.count(limits::MATERIALS, |counts| &mut counts.materials)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        self.count_container()?;
        if self.is_map() {
            self.count(limits::JSON_MAPS, |counts| &mut counts.maps)?;
        }
        while let Some(key) = entries.next_key::<String>()? {
            let section = match (self.section, key.as_str()) {
                (Section::Settings, _) | (Section::Root, "cameras") | (_, "extensions") => Section::Settings,
                (_, "attributes" | "targets") => Section::Attributes,
                (Section::Root, "materials") => Section::MaterialList,
                (Section::Root, "nodes") => Section::NodeList,
                (_, "extras" | "asset" | "name" | "uri") => Section::Extras,
                _ => Section::Elsewhere,
            };
            entries.next_value_seed(self.inner(section, false))?;
        }
        Ok(())
    }
}
