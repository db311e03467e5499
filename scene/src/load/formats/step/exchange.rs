//! The text of a STEP file (ISO 10303-21). Its entities are found in one pass, and each is parsed when it is asked for.

use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashMap;

use crate::Error;

/// Lists within lists.
const MAX_DEPTH: usize = 16;
/// An entity is parsed again for each use. Real files are read about three times over, and none may be read more often
/// than this.
const MAX_READINGS: usize = 100;
const MIN_READABLE_BYTES: usize = 16 << 20;

#[derive(Clone, Debug, Default)]
pub enum Value<'a> {
    Reference(u64),
    Number(f64),
    /// A string or an enumeration, without its quotes or its dots.
    Text(&'a [u8]),
    List(Vec<Value<'a>>),
    #[default]
    Unset,
}

impl<'a> Value<'a> {
    pub fn id(&self) -> Option<u64> {
        if let Self::Reference(id) = *self { Some(id) } else { None }
    }

    pub fn number(&self) -> Option<f64> {
        if let Self::Number(number) = *self { Some(number) } else { None }
    }

    pub fn text(&self) -> &'a [u8] {
        if let Self::Text(text) = *self { text } else { &[] }
    }

    pub fn is_false(&self) -> bool {
        self.text() == b"F"
    }

    pub fn list(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    pub fn numbers(&self) -> impl Iterator<Item = f64> {
        self.list().iter().filter_map(Self::number)
    }
}

/// An instance of one type, with the fields of its supertypes first. Or a complex one, with a record for each type.
pub struct Entity<'a> {
    pub id: u64,
    records: Vec<(&'a str, Vec<Value<'a>>)>,
}

impl<'a> Entity<'a> {
    /// That of a complex one is empty.
    pub fn kind(&self) -> &'a str {
        if let [(kind, _)] = self.records[..] { kind } else { "" }
    }

    pub fn is(&self, kind: &str) -> bool {
        self.records.iter().any(|record| record.0 == kind)
    }

    pub fn kinds(&self) -> impl Iterator<Item = &'a str> {
        self.records.iter().map(|record| record.0)
    }

    /// The fields of the first record.
    pub fn all_fields(&self) -> &[Value<'a>] {
        self.records.first().map_or(&[], |record| &record.1)
    }

    pub fn field(&self, index: usize) -> &Value<'a> {
        self.all_fields().get(index).unwrap_or(&Value::Unset)
    }

    /// The fields that the type `kind` adds. In an instance of one type, they start at `first`.
    pub fn fields(&self, kind: &str, first: usize) -> &[Value<'a>] {
        match &self.records[..] {
            [(_, fields)] => fields.get(first..).unwrap_or_default(),
            records => records.iter().find(|record| record.0 == kind).map_or(&[], |record| &record.1),
        }
    }
}

pub struct Exchange<'a> {
    pub header: &'a [u8],
    /// Each entity's id and its text, in the file's order.
    statements: Vec<(u64, &'a [u8])>,
    places: FxHashMap<u64, u32>,
    bytes_read: AtomicUsize,
    readable_bytes: usize,
}

impl<'a> Exchange<'a> {
    pub fn index(file: &'a [u8]) -> Result<Self, Error> {
        let mut statements = Vec::new();
        let mut header = file;
        let mut rest = file;
        let mut has_ended = false;
        while let Some(length) = statement_length(rest) {
            let mut text = Text(&rest[..length]);
            if text.take(b'#')
                && let Ok(id) = text.word().parse()
                && text.take(b'=')
            {
                header = &header[..header.len().min(file.len() - rest.len())];
                text.skip_space();
                statements.push((id, text.0));
                has_ended = false;
            } else {
                has_ended |= text.word() == "ENDSEC";
            }
            rest = &rest[length + 1..];
        }
        if !has_ended {
            return Err(Error::Damaged("it is truncated: it stops before \"ENDSEC\"".into()));
        }
        Ok(Self {
            header,
            places: statements.iter().map(|statement| statement.0).zip(0..).collect(),
            statements,
            bytes_read: AtomicUsize::new(0),
            readable_bytes: (MAX_READINGS * file.len()).max(MIN_READABLE_BYTES),
        })
    }

    /// `None` if it is absent or malformed.
    pub fn entity(&self, id: u64) -> Option<Entity<'a>> {
        let text = self.statements[*self.places.get(&id)? as usize].1;
        (self.bytes_read.fetch_add(text.len(), Ordering::Relaxed) < self.readable_bytes).then_some(())?;
        Some(Entity { id, records: Text(text).records()? })
    }

    pub fn get(&self, reference: &Value) -> Option<Entity<'a>> {
        self.entity(reference.id()?)
    }

    /// The entities that have a type whose name ends with `suffix`.
    pub fn all(&self, suffix: &str) -> impl Iterator<Item = Entity<'a>> {
        let finder = memchr::memmem::Finder::new(suffix);
        let may_match = move |text: &[u8]| match text.first() {
            Some(b'(') => finder.find(text).is_some(),
            _ => Text(text).word().ends_with(suffix),
        };
        let candidates = self.statements.iter().filter(move |statement| may_match(statement.1));
        candidates
            .filter_map(|statement| self.entity(statement.0))
            .filter(move |entity| entity.kinds().any(|kind| kind.ends_with(suffix)))
    }

    /// Refuses a file whose entities were asked for so often that some were withheld.
    pub fn check_readings(&self) -> Result<(), Error> {
        match self.bytes_read.load(Ordering::Relaxed) < self.readable_bytes {
            true => Ok(()),
            false => Err(Error::Limit {
                what: "uses of each entity",
                amount: MAX_READINGS as u64 + 1,
                max: MAX_READINGS as u64,
            }),
        }
    }
}

/// Up to the first semicolon that is in no string or comment.
fn statement_length(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr::memchr3(b';', b'\'', b'/', &text[at..])?;
        match text[at..] {
            [b';', ..] => return Some(at),
            [b'\'', ..] => at += 1 + string_length(&text[at + 1..])? + 1,
            [b'/', b'*', ..] => at += memchr::memmem::find(&text[at + 2..], b"*/")? + 4,
            _ => at += 1,
        }
    }
}

/// Up to its closing quote. A quote within it should be doubled, and exporters forget that, so the closing one is the first
/// that a comma or a bracket follows.
fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 0;
    loop {
        at += memchr::memchr(b'\'', &text[at..])?;
        match text[at + 1..] {
            [b'\'', ..] => at += 2,
            _ if matches!(text[at + 1..].trim_ascii_start().first(), None | Some(b',' | b')' | b'/')) => {
                return Some(at);
            }
            _ => at += 1,
        }
    }
}

/// What is left of a statement.
struct Text<'a>(&'a [u8]);

impl<'a> Text<'a> {
    fn skip_space(&mut self) {
        self.0 = self.0.trim_ascii_start();
        while let Some(comment) = self.0.strip_prefix(b"/*") {
            self.0 = memchr::memmem::find(comment, b"*/").map_or(&[], |end| comment[end + 2..].trim_ascii_start());
        }
    }

    fn take(&mut self, byte: u8) -> bool {
        self.skip_space();
        self.0.first() == Some(&byte) && self.0.split_off_first().is_some()
    }

    fn word(&mut self) -> &'a str {
        self.skip_space();
        let length = self.0.iter().take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_').count();
        self.0.split_off(..length).and_then(|word| str::from_utf8(word).ok()).unwrap_or_default()
    }

    fn records(&mut self) -> Option<Vec<(&'a str, Vec<Value<'a>>)>> {
        let is_complex = self.take(b'(');
        let mut records = Vec::with_capacity(1);
        while records.is_empty() || is_complex && !self.take(b')') {
            let kind = self.word();
            self.take(b'(').then_some(())?;
            records.push((kind, self.items(0)?));
        }
        Some(records)
    }

    /// The values up to a closing bracket.
    fn items(&mut self, depth: usize) -> Option<Vec<Value<'a>>> {
        let mut items = Vec::new();
        while !self.take(b')') {
            items.push(self.value(depth)?);
            self.take(b',');
        }
        Some(items)
    }

    fn value(&mut self, depth: usize) -> Option<Value<'a>> {
        let first = *self.0.first().filter(|_| depth < MAX_DEPTH)?;
        if first.is_ascii_alphabetic() {
            // A value with its type's name round it.
            self.word();
            return self.take(b'(').then(|| self.items(depth + 1)?.pop())?;
        }
        let is_enumeration = first == b'.' && self.0.get(1).is_some_and(u8::is_ascii_alphabetic);
        if !is_enumeration && let Ok((number, length)) = fast_float2::parse_partial(self.0) {
            self.0 = &self.0[length..];
            return Some(Value::Number(number));
        }
        self.0 = &self.0[1..];
        let length = match first {
            b'#' => return self.word().parse().ok().map(Value::Reference),
            b'(' => return self.items(depth + 1).map(Value::List),
            b'$' | b'*' => return Some(Value::Unset),
            b'\'' => string_length(self.0)?,
            _ => memchr::memchr(first, self.0)?,
        };
        Some(Value::Text(&self.0.split_off(..=length)?[..length]))
    }
}
