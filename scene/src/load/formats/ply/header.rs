//! A PLY file's header, with its keywords in any letter case and any free text between them.

use crate::load::source::decode_name;
use crate::load::text::statement;
use crate::{Error, limits};

const MAX_LINES: usize = 10_000;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Encoding {
    #[default]
    Text,
    LittleEndian,
    BigEndian,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    F32,
    F64,
}

impl Scalar {
    fn named(name: &str) -> Result<Self, Error> {
        Ok(match name {
            "char" | "int8" => Self::I8,
            "uchar" | "uint8" => Self::U8,
            "short" | "int16" => Self::I16,
            "ushort" | "uint16" => Self::U16,
            "int" | "int32" => Self::I32,
            "uint" | "uint32" => Self::U32,
            "int64" | "uint64" => Self::I64,
            "float" | "float32" => Self::F32,
            "double" | "float64" => Self::F64,
            _ => return Err(Error::Damaged(format!("\"{name:.40}\" is not a type of PLY"))),
        })
    }

    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }
}

pub struct Property {
    /// In lower case.
    pub name: String,
    pub scalar: Scalar,
    /// The type of its length, if it is a list.
    pub length: Option<Scalar>,
}

pub struct Element {
    /// In lower case.
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

#[derive(Default)]
pub struct Header {
    pub encoding: Encoding,
    pub elements: Vec<Element>,
    pub texture_files: Vec<String>,
    pub has_antialiased_splats: bool,
    /// Where the body starts, unless the header has no end.
    pub end: Option<usize>,
}

impl Header {
    /// Reads as much of it as `file` holds, and refuses one that declares too much.
    pub fn parse(file: &[u8]) -> Result<Self, Error> {
        // After a header whose lines end in CR alone, a line feed is data.
        let first_end = file.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(0);
        let ends_in_return = file.get(first_end) == Some(&b'\r') && file.get(first_end + 1) != Some(&b'\n');
        let line_end = if ends_in_return { b'\r' } else { b'\n' };

        let mut header = Self::default();
        let mut length = 0;
        for line in file.split_inclusive(|&byte| byte == line_end).take(MAX_LINES) {
            length += line.len();
            let lower_case = String::from_utf8_lossy(line).to_lowercase();
            match lower_case.split_whitespace().collect::<Vec<_>>()[..] {
                ["end_header"] => return Ok(Self { end: Some(length), ..header }),
                _ if !line.ends_with(&[line_end]) => break,
                ["format", "binary_little_endian", ..] => header.encoding = Encoding::LittleEndian,
                ["format", "binary_big_endian", ..] => header.encoding = Encoding::BigEndian,
                ["comment", "texturefile", _, ..] => {
                    header.texture_files.push(decode_name(statement(statement(line).1).1))
                }
                ["comment", "postshot.anti_aliasing=1"] | ["comment", "splatrendermode:", "mip"] => {
                    header.has_antialiased_splats = true
                }
                ["element", name, count] => header.add_element(name, count)?,
                ["property", "list", length, scalar, name, ..] => header.add_property(name, scalar, Some(length))?,
                ["property", scalar, name, ..] => header.add_property(name, scalar, None)?,
                _ => {}
            }
        }
        Ok(header)
    }

    fn add_element(&mut self, name: &str, count: &str) -> Result<(), Error> {
        let count: u64 = count.parse().map_err(|_| Error::Damaged(format!("\"{count:.40}\" is not a count")))?;
        // Each corner of a face may get a vertex of its own.
        limits::VERTICES.check(count.saturating_mul(if name == "face" { 3 } else { 1 }))?;
        self.elements.push(Element { name: name.into(), count: count as usize, properties: Vec::new() });
        Ok(())
    }

    fn add_property(&mut self, name: &str, scalar: &str, length: Option<&str>) -> Result<(), Error> {
        let element = self.elements.last_mut().ok_or_else(|| Error::Damaged("a property has no element".into()))?;
        if matches!(name, "scale_0" | "packed_position") {
            limits::SPLATS.check(element.count as u64)?;
        }
        let length = length.map(Scalar::named).transpose()?;
        element.properties.push(Property { name: name.into(), scalar: Scalar::named(scalar)?, length });
        Ok(())
    }
}
