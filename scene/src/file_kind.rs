//! Tells the files that someone meant as a model from those that only come with one.

use std::io::Read;
use std::path::Path;

use crate::formats::Format;
use crate::source::open_file;

/// The extensions of the files that [`crate::load`] reads, in the order of preference within an archive.
pub const MODEL_EXTENSIONS: [&str; 8] = ["glb", "gltf", "vrm", "fbx", "obj", "ply", "stl", "zip"];

/// Meshes, scenes, CAD, voxels, point clouds and splats that are not read.
const OTHER_MODELS: &str = "3dm 3ds 3dxml 3mf abc ac amf ase b3d b3dm babylon bbmodel blend brep c4d catpart catproduct \
    dae drc dwg dxf e57 f3d f3z fcstd glxf hip iam ifc iges igs ipt jt kmz ksplat las laz ldr lwo lws lxo m3d ma max mb \
    md2 md3 md5mesh mdl mpd mqo ms3d off pcd pmd pmx prt pts ptx qb rbxl rbxm rvt sat scad skp sldasm sldprt smd sog splat \
    spz step stp stpz u3d usd usda usdc usdz vox vrml vtk vtp vtu wrl wrz x x3d x3db x3dv x_b x_t xyz zpr ztl";
/// Archives and compressed files that are not opened.
const OTHER_ARCHIVES: &str = "7z br bz2 cab gz lz4 lzh lzma rar tar tbz2 tgz txz unitypackage xz zipx zst";
/// These come with models in their thousands, or are old or unfinished copies of one, and are not opened to see what they hold.
const NO_UPLOADS: &str = "bak bin bmp crdownload dds exr filepart gif hdr jpeg jpg ktx2 md meta mtl orig part partial png psd tga \
    tif tiff tmp txt webp";

/// What a file is to someone who looks for models.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileKind {
    /// A model or an archive in a format that is read.
    Model,
    /// A model in another format.
    OtherModel,
    /// An archive in another format.
    OtherArchive,
}

impl FileKind {
    /// By its extension, in any letter case.
    pub fn of_name(name: impl AsRef<Path>) -> Option<Self> {
        let name = name.as_ref();
        if has_extension(name, MODEL_EXTENSIONS) {
            Some(Self::Model)
        } else if has_extension(name, OTHER_MODELS.split(' ')) {
            Some(Self::OtherModel)
        } else {
            has_extension(name, OTHER_ARCHIVES.split(' ')).then_some(Self::OtherArchive)
        }
    }

    /// By its extension or, since sites also store uploads under a bare number, by its first bytes.
    pub fn of_file(path: &Path) -> Option<Self> {
        let by_content = || {
            if has_extension(path, NO_UPLOADS.split(' ')) || path.as_os_str().as_encoded_bytes().ends_with(b"~") {
                return None;
            }
            let (file, length) = open_file(path).ok()?;
            let mut head = Vec::new();
            file.take(Format::HEAD).read_to_end(&mut head).ok()?;
            // Documents and paintings are zip archives too, but have extensions.
            let is_bare_zip = path.extension().is_none() && head.starts_with(b"PK\x03\x04");
            (is_bare_zip || Format::is_evident(&head, length)).then_some(Self::Model)
        };
        Self::of_name(path).or_else(by_content)
    }
}

fn has_extension<'a>(path: &Path, known: impl IntoIterator<Item = &'a str>) -> bool {
    path.extension().is_some_and(|found| known.into_iter().any(|known| found.eq_ignore_ascii_case(known)))
}
