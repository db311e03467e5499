//! File extensions: which files someone meant as a model, and which only come with one.

use std::path::Path;

/// The extensions of the files that [`crate::load`] reads, in the order of preference within an archive.
pub const MODEL_EXTENSIONS: [&str; 8] = ["glb", "gltf", "vrm", "fbx", "obj", "ply", "stl", "zip"];

/// Meshes, scenes, CAD, voxels, point clouds and splats that are not read.
const OTHER_MODELS: &str = "3dm 3ds 3dxml 3mf abc ac amf ase b3d b3dm babylon bbmodel blend brep c4d catpart catproduct \
    dae drc dwg dxf e57 f3d f3z fcstd glxf hip iam ifc iges igs ipt jt kmz ksplat las laz ldr lwo lws lxo m3d ma max mb \
    md2 md3 md5mesh mdl mpd mqo ms3d off pcd pmd pmx prt pts ptx qb rbxl rbxm rvt sat scad skp sldasm sldprt smd sog splat \
    spz step stp stpz u3d usd usda usdc usdz vox vrml vtk vtp vtu wrl wrz x x3d x3db x3dv x_b x_t xyz zpr ztl";
/// Archives and compressed files that are not opened.
const OTHER_ARCHIVES: &str = "7z br bz2 cab gz lz4 lzh lzma rar tar tbz2 tgz txz unitypackage xz zipx zst";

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
}

pub(super) fn has_extension<'a>(path: &Path, known: impl IntoIterator<Item = &'a str>) -> bool {
    path.extension().is_some_and(|found| known.into_iter().any(|known| found.eq_ignore_ascii_case(known)))
}
