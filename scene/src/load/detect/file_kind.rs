//! File extensions: which files someone meant as a model, and which only come with one.

use std::path::Path;

/// The extensions of the files that [`crate::load`] reads, in the order of preference within an archive. Any may be
/// followed by `.gz`.
pub const MODEL_EXTENSIONS: [&str; 24] = [
    "glb", "gltf", "vrm", "fbx", "obj", "usdz", "dae", "zae", "kmz", "3mf", "usd", "usdc", "usda", "ply", "sog", "spz",
    "splat", "vox", "stl", "step", "stp", "stpz", "p21", "zip",
];

/// Meshes, scenes, CAD, voxels, point clouds and splats that are not read.
const OTHER_MODELS: &str = "3dm 3ds 3dxml abc ac amf ase b3d b3dm babylon bbmodel blend brep c4d catpart catproduct drc dwg \
    dxf e57 f3d f3z fcstd glxf hip iam ifc iges igs ipt jt ksplat las laz ldr lwo lws lxo m3d ma max mb md2 md3 md5mesh mdl \
    mpd mqo ms3d off pcd pmd pmx prt pts ptx qb rbxl rbxm rvt sat scad skp sldasm sldprt smd u3d vrml vtk vtp vtu wrl wrz x \
    x3d x3db x3dv x_b x_t xyz zpr ztl";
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
        if has_extension(without_gz(name), MODEL_EXTENSIONS) {
            Some(Self::Model)
        } else if has_extension(without_gz(name), OTHER_MODELS.split(' ')) {
            Some(Self::OtherModel)
        } else {
            has_extension(name, OTHER_ARCHIVES.split(' ')).then_some(Self::OtherArchive)
        }
    }
}

pub fn has_extension<'a>(path: impl AsRef<Path>, known: impl IntoIterator<Item = &'a str>) -> bool {
    path.as_ref().extension().is_some_and(|found| known.into_iter().any(|known| found.eq_ignore_ascii_case(known)))
}

/// The file's name, as it was before it was gzipped.
pub fn without_gz(path: &Path) -> &Path {
    let name = if has_extension(path, ["gz"]) { path.file_stem() } else { path.file_name() };
    Path::new(name.unwrap_or_default())
}
