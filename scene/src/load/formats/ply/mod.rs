//! PLY: meshes, edges, point clouds and Gaussian splats.

pub mod header;
mod mesh;
mod splats;
mod table;

use self::header::Header;
use self::table::Table;
use super::UpAxis;
use crate::heuristics::up_axis;
use crate::load::import::ImportContext;
use crate::{Error, Instance, Instances, Topology, Up};

pub fn import(file: &[u8], context: &mut ImportContext) -> Result<UpAxis, Error> {
    let header = Header::parse(file)?;
    let end = header.end.ok_or_else(|| Error::Damaged("it is truncated: it stops before \"end_header\"".into()))?;
    let tables = table::read(&header, &file[end..])?;
    let table = |name: &str| tables.iter().find(|table| table.element.name == name && table.len() > 0);

    let vertices = table("vertex").ok_or(Error::NoGeometry)?;
    let faces = table("face").or(table("tristrips"));
    let Some(splats) =
        faces.map_or_else(|| splats::read(&header, vertices, table("chunk"), table("sh")), |_| Ok(None))?
    else {
        return mesh::add(vertices, faces, table("edge"), &header.texture_files, context)
            .map(|()| UpAxis::Usually(Up::Z));
    };
    super::splats::add_at(splats, splats::origin(vertices), context)?;
    context.builder.contents.up_as_points = up_as_points(vertices);
    Ok(UpAxis::OF_SPLATS)
}

/// The axis that is guessed for any other points of a PLY file.
fn up_as_points(vertices: &Table) -> Option<Up> {
    let (mut points, transform) = mesh::positions_and_normals(vertices).ok()?;
    points.topology = Topology::Points;
    points.indices = (0..vertices.len() as u32).collect();
    points.drop_invalid();
    let count = points.indices.len() as u64;
    Some(up_axis::guess(&[points], &Instances::from_iter([Instance::new(0, transform)]), count, Up::Z).up)
}
