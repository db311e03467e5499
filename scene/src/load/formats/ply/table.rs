//! A PLY file's body, as a table for each element. Binary rows of one length are read where they lie.

use std::borrow::Cow;

use super::header::{Element, Encoding, Header, Property, Scalar};
use crate::Error;
use crate::load::text::{ambiguous_commas, number, number_words, plain_text};

pub struct Table<'a> {
    pub element: &'a Element,
    /// The properties that are not lists, row after row.
    rows: Cow<'a, [u8]>,
    encoding: Encoding,
    /// One for each property that is a list.
    lists: Vec<List>,
}

#[derive(Clone, Default)]
pub struct List {
    values: Vec<f64>,
    /// Where each row's values end.
    ends: Vec<usize>,
}

impl List {
    pub fn row(&self, row: usize) -> &[f64] {
        &self.values[row.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[row]]
    }
}

#[derive(Clone, Copy)]
pub struct Column<'a> {
    /// As the header has it.
    pub scalar: Scalar,
    bytes: &'a [u8],
    stride: usize,
    encoding: Encoding,
}

impl Column<'_> {
    #[inline]
    pub fn get(&self, row: usize) -> f64 {
        decode(&self.bytes[row * self.stride..], stored_as(self.scalar, self.encoding), self.encoding)
    }
}

/// Text keeps all its digits, whatever its type.
fn stored_as(scalar: Scalar, encoding: Encoding) -> Scalar {
    if encoding == Encoding::Text { Scalar::F64 } else { scalar }
}

#[inline]
fn decode(bytes: &[u8], scalar: Scalar, encoding: Encoding) -> f64 {
    macro_rules! read {
        ($kind:ty) => {{
            let bytes = *bytes.first_chunk().expect("its row is whole");
            (if encoding == Encoding::BigEndian {
                <$kind>::from_be_bytes(bytes)
            } else {
                <$kind>::from_le_bytes(bytes)
            }) as f64
        }};
    }
    match scalar {
        Scalar::I8 => read!(i8),
        Scalar::U8 => read!(u8),
        Scalar::I16 => read!(i16),
        Scalar::U16 => read!(u16),
        Scalar::I32 => read!(i32),
        Scalar::U32 => read!(u32),
        Scalar::I64 => read!(i64),
        Scalar::F32 => read!(f32),
        Scalar::F64 => read!(f64),
    }
}

impl<'a> Table<'a> {
    fn empty(element: &'a Element, encoding: Encoding) -> Self {
        let lists = element.properties.iter().filter(|property| property.length.is_some()).map(|_| List::default());
        Self { element, rows: Cow::Owned(Vec::new()), encoding, lists: lists.collect() }
    }

    pub fn len(&self) -> usize {
        self.element.count
    }

    fn scalars(&self) -> impl Iterator<Item = &'a Property> {
        self.element.properties.iter().filter(|property| property.length.is_none())
    }

    fn size_of(&self, property: &Property) -> usize {
        stored_as(property.scalar, self.encoding).size()
    }

    fn stride(&self) -> usize {
        self.scalars().map(|property| self.size_of(property)).sum()
    }

    pub fn column(&self, name: &str) -> Option<Column<'_>> {
        let scalar = self.scalars().find(|property| property.name == name)?.scalar;
        let offset =
            self.scalars().take_while(|property| property.name != name).map(|before| self.size_of(before)).sum();
        let bytes = self.rows.get(offset..).unwrap_or_default();
        Some(Column { scalar, bytes, stride: self.stride(), encoding: self.encoding })
    }

    /// All of these columns, or none.
    pub fn columns<const N: usize>(&self, names: [&str; N]) -> Option<[Column<'_>; N]> {
        names.map(|name| self.column(name)).into_iter().collect::<Option<Vec<_>>>()?.try_into().ok()
    }

    /// The list whose name starts with `prefix`.
    pub fn list(&self, prefix: &str) -> Option<&List> {
        let mut lists = self.element.properties.iter().filter(|property| property.length.is_some());
        lists.position(|property| property.name.starts_with(prefix)).map(|index| &self.lists[index])
    }

    /// Reads every row. `next` gives a value of a type, and if asked to, appends it as it is stored. It is told of a row's first.
    fn fill(&mut self, mut next: impl FnMut(Scalar, Option<&mut Vec<u8>>, bool) -> Option<f64>) -> Result<(), Error> {
        let Self { element, rows, lists, .. } = self;
        let rows = rows.to_mut();
        let mut read_row = || {
            let mut lists = lists.iter_mut();
            for (place, property) in element.properties.iter().enumerate() {
                let Some(length) = property.length else {
                    next(property.scalar, Some(rows), place == 0)?;
                    continue;
                };
                let list = lists.next()?;
                for _ in 0..next(length, None, place == 0)? as usize {
                    list.values.push(next(property.scalar, None, false)?);
                }
                list.ends.push(list.values.len());
            }
            Some(())
        };
        let count = if element.properties.is_empty() { 0 } else { element.count };
        (0..count).try_for_each(|row| read_row().ok_or_else(|| short_list(element, row)))
    }
}

fn short_list(element: &Element, found: usize) -> Error {
    Error::short_list(&format!("rows of \"{:.40}\"", element.name), element.count as u64, found as u64)
}

pub fn read<'a>(header: &'a Header, body: &'a [u8]) -> Result<Vec<Table<'a>>, Error> {
    let mut tables: Vec<_> = header.elements.iter().map(|element| Table::empty(element, header.encoding)).collect();
    match header.encoding {
        Encoding::Text => read_text(&mut tables, &plain_text(body))?,
        _ => read_binary(&mut tables, body)?,
    }
    Ok(tables)
}

fn read_binary<'a>(tables: &mut [Table<'a>], mut body: &'a [u8]) -> Result<(), Error> {
    for table in tables {
        let encoding = table.encoding;
        if table.lists.is_empty() {
            let found = body.len() / table.stride().max(1);
            let rows = body.split_off(..table.stride() * table.len());
            table.rows = rows.ok_or_else(|| short_list(table.element, found))?.into();
            continue;
        }
        table.fill(|scalar, row, _| {
            let bytes = body.split_off(..scalar.size())?;
            row.into_iter().for_each(|row| row.extend_from_slice(bytes));
            Some(decode(bytes, scalar, encoding))
        })?;
    }
    Ok(())
}

fn read_text(tables: &mut [Table], body: &[u8]) -> Result<(), Error> {
    let lines = || body.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
    // Where each row has a line, any values past those that are declared are passed over. Other files wrap their rows.
    let has_line_per_row = lines().count() == tables.iter().map(Table::len).sum::<usize>();
    let mut lines = lines();
    let mut words = number_words(if has_line_per_row { &[] } else { body });
    let mut has_spare_words = false;
    let mut bad_word = None;
    let filled = tables.iter_mut().try_for_each(|table| {
        table.fill(|_, row, starts_row| {
            if starts_row && has_line_per_row {
                has_spare_words |= words.next().is_some();
                words = number_words(lines.next()?);
            }
            let word = words.next()?;
            let value = number(word);
            bad_word = value.is_none().then_some(word);
            row.into_iter().zip(value).for_each(|(row, value)| row.extend(value.to_le_bytes()));
            value
        })
    });
    match bad_word {
        Some(word) => Err(Error::Damaged(format!("\"{:.40}\" is not a number", String::from_utf8_lossy(word)))),
        // Only the counts show whether a comma was read rightly.
        None if (filled.is_err() || has_spare_words || words.next().is_some()) && body.contains(&b',') => {
            Err(ambiguous_commas("in its rows"))
        }
        None => filled,
    }
}
