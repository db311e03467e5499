//! Counts a document's JSON without keeping it, so that one past the limits is refused before it takes memory.

use std::fmt;

use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::container::describe;
use crate::Error;
use crate::limits::{self, Limit};

/// Stops at the first count that passes its limit.
pub fn check(json: &str) -> Result<(), Error> {
    let mut census = Census::default();
    let root = Counter { census: &mut census, place: Place::Root, is_listed: false };
    let counted = root.deserialize(&mut serde_json::Deserializer::from_str(json));
    counted.map_err(|error| census.refusal.unwrap_or_else(|| describe(error)))
}

#[derive(Default)]
struct Census {
    nodes: u64,
    materials: u64,
    records: u64,
    maps: u64,
    values: u64,
    settings: u64,
    refusal: Option<Error>,
}

/// Where a value stands in the document.
#[derive(Clone, Copy, PartialEq)]
enum Place {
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
    census: &'a mut Census,
    place: Place,
    /// Whether the value is an item of a list.
    is_listed: bool,
}

impl Counter<'_> {
    fn count<E: de::Error>(&mut self, limit: Limit, counter: fn(&mut Census) -> &mut u64) -> Result<(), E> {
        limit.count(counter(self.census)).map_err(|refusal| {
            self.census.refusal = Some(refusal);
            E::custom(limit.what)
        })
    }

    fn count_container<E: de::Error>(&mut self) -> Result<(), E> {
        if self.is_listed { self.count(limits::JSON_RECORDS, |census| &mut census.records) } else { Ok(()) }
    }

    /// Whether an object here is kept with all its keys.
    fn is_map(&self) -> bool {
        matches!(self.place, Place::Settings | Place::Attributes)
    }

    fn inner(&mut self, place: Place, is_listed: bool) -> Counter<'_> {
        Counter { census: self.census, place, is_listed }
    }
}

impl<'de> DeserializeSeed<'de> for Counter<'_> {
    type Value = ();

    fn deserialize<D: de::Deserializer<'de>>(mut self, deserializer: D) -> Result<(), D::Error> {
        match self.place {
            Place::Extras => return deserializer.deserialize_ignored_any(de::IgnoredAny).map(drop),
            Place::Settings => self.count(limits::JSON_SETTINGS, |census| &mut census.settings)?,
            _ => self.count(limits::JSON_VALUES, |census| &mut census.values)?,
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
        let place = match self.place {
            Place::MaterialList => Place::Settings,
            place if self.is_map() => place,
            _ => Place::Elsewhere,
        };
        while items.next_element_seed(self.inner(place, true))?.is_some() {
            match self.place {
                Place::NodeList => self.count(limits::NODES, |census| &mut census.nodes)?,
                Place::MaterialList => self.count(limits::MATERIALS, |census| &mut census.materials)?,
                _ => {}
            }
        }
        Ok(())
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut entries: A) -> Result<(), A::Error> {
        self.count_container()?;
        if self.is_map() {
            self.count(limits::JSON_MAPS, |census| &mut census.maps)?;
        }
        while let Some(key) = entries.next_key::<String>()? {
            let place = match (self.place, key.as_str()) {
                (Place::Settings, _) | (Place::Root, "cameras") | (_, "extensions") => Place::Settings,
                (_, "attributes" | "targets") => Place::Attributes,
                (Place::Root, "materials") => Place::MaterialList,
                (Place::Root, "nodes") => Place::NodeList,
                (_, "extras" | "asset" | "name" | "uri") => Place::Extras,
                _ => Place::Elsewhere,
            };
            entries.next_value_seed(self.inner(place, false))?;
        }
        Ok(())
    }
}
