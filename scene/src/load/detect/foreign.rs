//! Names the formats that are not read, and what to export instead.

use std::path::Path;

use super::file_kind::{FileKind, has_extension, without_gz};
use crate::Error;

pub const EXPORT: &str = "export it as glTF, FBX, USD, OBJ, STEP or STL";
const AS_STEP: &str = "export it as STEP";
const AS_FBX: &str = "export it as FBX or glTF";
const AS_PLY: &str = "export it as PLY";
const REPACK: &str = "unpack it, or pack it as a zip";

struct Foreign {
    extensions: &'static str,
    /// How its files start, if they have a signature.
    signature: &'static [u8],
    name: &'static str,
    fix: &'static str,
}

const fn foreign(extensions: &'static str, signature: &'static [u8], name: &'static str, fix: &'static str) -> Foreign {
    Foreign { extensions, signature, name, fix }
}

const FORMATS: &[Foreign] = &[
    foreign("blend blend1", b"BLENDER", "a Blender project", "in Blender, export it as glTF"),
    foreign("max", b"", "a 3ds Max scene", AS_FBX),
    foreign("3ds", b"", "a 3D Studio file", AS_FBX),
    foreign("ma mb", b"//Maya", "a Maya scene", AS_FBX),
    foreign("c4d", b"", "a Cinema 4D project", AS_FBX),
    foreign("abc", b"Ogawa", "an Alembic file", "export it as USD or glTF"),
    foreign("skp", b"\xff\xfe\xff\x0eS\0k\0e\0t\0c\0h\0U\0p", "a SketchUp model", "export it as COLLADA, KMZ or glTF"),
    foreign("zpr ztl", b"", "a ZBrush project", "export it as OBJ or FBX"),
    foreign("3dm", b"3D Geometry File Format", "a Rhino model", "export it as glTF or STEP"),
    foreign("sldprt sldasm", b"", "a SolidWorks file", AS_STEP),
    foreign("f3d f3z", b"", "a Fusion design", AS_STEP),
    foreign("ipt iam", b"", "an Inventor file", AS_STEP),
    foreign("catpart catproduct", b"", "a CATIA file", AS_STEP),
    foreign("fcstd", b"", "a FreeCAD project", AS_STEP),
    foreign("iges igs", b"", "an IGES file", AS_STEP),
    foreign("dwg dxf", b"", "an AutoCAD drawing", "export it as FBX, STEP or STL"),
    foreign("ifc rvt", b"", "an IFC or Revit building model", "export it as glTF or FBX"),
    foreign("scad", b"", "an OpenSCAD program", "export it as 3MF or STL"),
    foreign("e57 las laz pcd pts ptx xyz", b"", "a point cloud in another format", AS_PLY),
    foreign("ksplat", b"", "a KSPLAT file", AS_PLY),
    foreign("rar", b"Rar!", "a RAR archive", REPACK),
    foreign("7z", b"7z\xbc\xaf", "a 7z archive", REPACK),
    foreign("tar tgz", b"", "a tar archive", REPACK),
];

/// Why a file with this `name` and these first bytes is refused, if it is in a format that is known and not read.
pub fn refusal(name: &str, head: &[u8]) -> Option<Error> {
    let is_it = |format: &&Foreign| {
        has_extension(without_gz(Path::new(name)), format.extensions.split(' '))
            || !format.signature.is_empty() && head.starts_with(format.signature)
    };
    let (found, fix) = match (FORMATS.iter().find(is_it), FileKind::of_name(name)) {
        (Some(format), _) => (format.name, format.fix),
        (None, Some(FileKind::OtherModel)) => ("a 3D file in another format", EXPORT),
        (None, Some(FileKind::OtherArchive)) => ("an archive that is not a zip", REPACK),
        (None, Some(FileKind::Model) | None) => return None,
    };
    Some(Error::NotAModel { found, fix })
}
