//! PLY: meshes, edges, point clouds and Gaussian splats.

pub mod header;
mod mesh;
mod splats;
mod table;

use self::header::Header;
use crate::Error;
use crate::load::import::ImportContext;

pub fn import(file: &[u8], context: &mut ImportContext) -> Result<(), Error> {
    let header = Header::parse(file)?;
    let end = header.end.ok_or_else(|| Error::Damaged("it is truncated: it stops before \"end_header\"".into()))?;
    let tables = table::read(&header, &file[end..])?;
    let table = |name: &str| tables.iter().find(|table| table.element.name == name && table.len() > 0);

    let vertices = table("vertex").ok_or(Error::NoGeometry)?;
    let faces = table("face").or(table("tristrips"));
    match faces.map_or_else(|| splats::read(vertices, table("chunk"), table("sh")), |_| Ok(None))? {
        Some(splats) => super::splats::add(splats, context),
        None => mesh::add(vertices, faces, table("edge"), &header.texture_files, context),
    }
}
