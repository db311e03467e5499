//! Checks every count in a binary layer against the file's size, since the library allocates by them unchecked.

use std::collections::HashSet;
use std::io::Cursor;

use openusd::usdc::CrateFile;

use super::layer_check::check_path;
use super::{describe, library_panicked};
use crate::Error;

/// Compressed items in a byte of a file. Real files reach about two.
const MAX_ITEMS_PER_BYTE: u64 = 32;
/// Dictionaries and time samples within one another.
const MAX_DEPTH: usize = 32;

// A value is described in 64 bits: these flags, its type, and in the low 48 where it lies.
const IS_ARRAY: u64 = 1 << 63;
const IS_INLINED: u64 = 1 << 62;
const IS_COMPRESSED: u64 = 1 << 61;

// The types whose data has counts.
const FLOATS: std::ops::RangeInclusive<u8> = 7..=9;
const DICTIONARY: u8 = 31;
const REFERENCE_LIST_OP: u8 = 35;
const TIME_SAMPLES: u8 = 46;
const PAYLOAD_LIST_OP: u8 = 55;
const TIME_CODE: u8 = 56;
/// Each with the bytes of an item.
const LIST_OPS: [(u8, u64); 8] = [(32, 4), (33, 4), (34, 4), (36, 4), (37, 8), (38, 4), (39, 8), (54, 4)];
const VECTORS: [u8; 7] = [40, 41, 45, 48, 49, 50, 58];

// The first byte of a list op says whether it is explicit, and which of six lists follow.
const IS_EXPLICIT: u8 = 1;
const HAS_EXPLICIT_ITEMS: u8 = 1 << 1;
const LISTS: u8 = 0b111_1110;

#[derive(Clone, Copy)]
struct Reader<'a> {
    file: &'a [u8],
    at: u64,
}

impl<'a> Reader<'a> {
    fn at(self, at: u64) -> Self {
        Self { at, ..self }
    }

    fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        let bytes = self.file.get(self.at as usize..self.at.checked_add(length)? as usize)?;
        self.at += length;
        Some(bytes)
    }

    fn number(&mut self, bytes: u64) -> Option<u64> {
        Some(self.take(bytes)?.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    /// A count of items that are stored as they are.
    fn count(&mut self) -> Option<u64> {
        self.number(8).filter(|&count| count <= self.file.len() as u64)
    }

    fn compressed_count(&mut self) -> Option<u64> {
        self.number(8).filter(|&count| count <= MAX_ITEMS_PER_BYTE * self.file.len() as u64)
    }

    fn compressed_blocks(&mut self, count: usize) -> Option<()> {
        (0..count).try_for_each(|_| self.count().and_then(|length| self.take(length)).map(drop))
    }

    /// Jumps by the offset that stands here.
    fn follow_offset(&mut self) -> Option<()> {
        self.at = self.at.checked_add_signed(self.at(self.at).number(8)? as i64)?;
        Some(())
    }
}

pub fn checked(mut file: Vec<u8>) -> Result<Vec<u8>, Error> {
    // Aspose.3D lists explicit items without calling the list explicit. USD takes them, and the library would lose every binding.
    let mut unmarked = check(&file)?;
    unmarked.retain(|&header| file[header] == HAS_EXPLICIT_ITEMS);
    if !unmarked.is_empty() {
        unmarked.iter().for_each(|&header| file[header] |= IS_EXPLICIT);
        // Such a byte may also be part of a count.
        check(&file)?;
    }
    Ok(file)
}

/// Returns where the list ops start.
fn check(file: &[u8]) -> Result<Vec<usize>, Error> {
    let damaged = || Error::Damaged("it is truncated, or a count in its USD crate is larger than the file".into());
    let start = Reader { file, at: 0 };
    let minor_version = start.at(9).number(1).ok_or_else(damaged)?;
    if minor_version < 4 {
        return Err(Error::Unsupported(format!("version 0.{minor_version} of USD's crate format")));
    }
    check_sections(start).ok_or_else(damaged)?;
    let tables = std::panic::catch_unwind(|| CrateFile::open(Cursor::new(file))).map_err(library_panicked)?;
    let mut values = Values { start, minor_version, checked: HashSet::new(), list_ops: Vec::new() };
    let tables = tables.map_err(describe)?;
    tables.paths.iter().try_for_each(|path| check_path(path.as_str().as_bytes()))?;
    tables.fields.iter().try_for_each(|field| values.check(field.value_rep.0, 0)).ok_or_else(damaged)?;
    Ok(values.list_ops)
}

fn check_sections(start: Reader) -> Option<()> {
    let mut table = start.at(start.at(16).number(8)?);
    for _ in 0..table.count()? {
        let name = table.take(16)?.split(|&byte| byte == 0).next()?;
        let mut section = start.at(table.number(8)?);
        table.take(8)?;
        let (counts, blocks) = match name {
            b"TOKENS" => (2, 1),
            b"STRINGS" => (1, 0),
            b"FIELDS" => (1, 2),
            b"FIELDSETS" => (1, 1),
            b"PATHS" => (2, 3),
            b"SPECS" => (1, 3),
            _ => (0, 0),
        };
        (0..counts).try_for_each(|_| section.compressed_count().map(drop))?;
        section.compressed_blocks(blocks)?;
    }
    Some(())
}

struct Values<'a> {
    start: Reader<'a>,
    minor_version: u64,
    checked: HashSet<u64>,
    list_ops: Vec<usize>,
}

impl Values<'_> {
    fn check(&mut self, value: u64, depth: usize) -> Option<()> {
        let kind = (value >> 48) as u8;
        let mut data = self.start.at(value & ((1 << 48) - 1));
        (depth < MAX_DEPTH).then_some(())?;
        if value & IS_ARRAY != 0 {
            return if data.at == 0 { Some(()) } else { self.array(data, kind, value & IS_COMPRESSED != 0) };
        }
        if value & IS_INLINED != 0 && kind != REFERENCE_LIST_OP && kind != PAYLOAD_LIST_OP
            || self.checked.contains(&value)
        {
            return Some(());
        }
        match kind {
            DICTIONARY => self.dictionary(&mut data, depth)?,
            TIME_SAMPLES => {
                data.follow_offset()?;
                self.check(data.number(8)?, depth + 1)?;
                data.follow_offset()?;
                (0..data.count()?).try_for_each(|_| self.check(data.number(8)?, depth + 1))?;
            }
            REFERENCE_LIST_OP => {
                self.list_op(data, |values, data| data.take(24).and_then(|_| values.dictionary(data, depth)))?
            }
            PAYLOAD_LIST_OP => {
                self.list_op(data, |values, data| data.take(if values.minor_version < 8 { 8 } else { 24 }).map(drop))?
            }
            _ if let Some(&(_, bytes)) = LIST_OPS.iter().find(|list| list.0 == kind) => {
                self.list_op(data, |_, data| data.take(bytes).map(drop))?
            }
            _ if VECTORS.contains(&kind) => data.count().map(drop)?,
            _ => return Some(()),
        }
        self.checked.insert(value);
        Some(())
    }

    fn array(&self, mut data: Reader, kind: u8, is_compressed: bool) -> Option<()> {
        /// Shorter arrays are stored as they are, whatever their flag says.
        const MIN_COMPRESSED: u64 = 4;
        data.take(if self.minor_version < 5 { 4 } else { 0 })?;
        let count = data.number(if self.minor_version < 7 { 4 } else { 8 })?;
        if !is_compressed || count < MIN_COMPRESSED {
            return data.take(count).map(drop);
        }
        (count <= MAX_ITEMS_PER_BYTE * data.file.len() as u64).then_some(())?;
        // Floats are compressed as integers, or as a table and indices into it.
        if (FLOATS.contains(&kind) || kind == TIME_CODE) && data.take(1)? == b"t" {
            let entry_bytes = if kind == TIME_CODE { 8 } else { 2 << (kind - FLOATS.start()) };
            data.number(4).and_then(|entries| data.take(entries * entry_bytes))?;
        }
        data.compressed_blocks(1)
    }

    fn dictionary(&mut self, data: &mut Reader, depth: usize) -> Option<()> {
        (0..data.count()?).try_for_each(|_| {
            data.take(4)?;
            data.follow_offset()?;
            self.check(data.number(8)?, depth + 1)
        })
    }

    fn list_op(&mut self, mut data: Reader, item: impl Fn(&mut Self, &mut Reader) -> Option<()>) -> Option<()> {
        self.list_ops.push(data.at as usize);
        let lists = (data.take(1)?[0] & LISTS).count_ones();
        (0..lists).try_for_each(|_| (0..data.count()?).try_for_each(|_| item(self, &mut data)))
    }
}
