//! MagicaVoxel's .vox, through dot_vox: its models, its scene graph at the first frame, and its materials.

mod faces;

use std::collections::BTreeMap;

use dot_vox::{Dict, DotVoxData, Model, SceneNode};
use glam::{DAffine3, DMat3, DVec3, IVec3, Vec4};

use self::faces::{Grid, Rectangle};
use super::assembly::{Assembly, AssemblyNode, Part};
use super::colors::from_srgb;
use crate::error::indexed;
use crate::load::import::ImportContext;
use crate::{AlphaMode, Error, Material, MeshData};

const FILE_HEADER_BYTES: usize = 8;
const CHUNK_HEADER_BYTES: usize = 12;
/// How bright a voxel of full emission is, beside a white one in ordinary light.
const FULL_EMISSION: f32 = 4.0;
/// Even the clearest glass is this opaque, so that it shows.
const MIN_GLASS_OPACITY: f32 = 0.2;

pub fn import(mut file: Vec<u8>, context: &mut ImportContext) -> Result<(), Error> {
    check_chunks(&mut file)?;
    let data = dot_vox::load_bytes(&file).map_err(|error| Error::Damaged(format!("it does not parse: {error}")))?;
    let mut assembly = Assembly::new();
    let palette = Palette::new(&data, &mut assembly)?;
    let mut grid = Grid::new();
    let mut parts_of = |model: usize, assembly: &mut Assembly| {
        add_model(indexed(&data.models, model, "model")?, &palette, &mut grid, assembly)
    };

    let mut models: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    // The nodes keep the file's numbers, so that the first is the root.
    for source in &data.scenes {
        let mut node = node(source, &data);
        if let SceneNode::Shape { models: frames, .. } = source
            && let Some(model) = frames.first().map(|frame| frame.model_id as usize)
        {
            node.parts = match models.get(&model) {
                Some(parts) => parts.clone(),
                None => models.entry(model).or_insert(parts_of(model, &mut assembly)?).clone(),
            };
        }
        assembly.add_node(node)?;
    }
    // In a file with no graph, further models are the frames of an animation.
    if models.is_empty() {
        let first = data.models.iter().position(|model| !model.voxels.is_empty()).ok_or(Error::NoGeometry)?;
        assembly.nodes = vec![AssemblyNode { parts: parts_of(first, &mut assembly)?, ..AssemblyNode::default() }];
    }
    assembly.place(0, context)
}

/// Refuses chunks that are cut short, or nested, which the parser would follow to any depth. Sets the size of the main
/// chunk, which some exporters leave wrong.
fn check_chunks(file: &mut [u8]) -> Result<(), Error> {
    let first = FILE_HEADER_BYTES + CHUNK_HEADER_BYTES;
    let truncated = |expected: usize| Error::Truncated {
        what: "a chunk".into(),
        expected: expected as u64,
        actual: file.len() as u64,
    };
    let word = |at: usize| file.get(at..at + 4).map(|bytes| bytemuck::pod_read_unaligned::<u32>(bytes) as usize);
    let declared_end = first + word(first - 4).ok_or_else(|| truncated(first))?;
    let mut end = first;
    while let Some((content, children)) = word(end + 4).zip(word(end + 8)) {
        let next = end + CHUNK_HEADER_BYTES + content;
        match (children, next <= file.len()) {
            (0, true) => end = next,
            _ if end >= declared_end => break,
            (0, false) => return Err(truncated(next)),
            _ => return Err(Error::Damaged("its chunks are nested".into())),
        }
    }
    file[first - 4..first].copy_from_slice(&((end - first) as u32).to_le_bytes());
    Ok(())
}

fn node(source: &SceneNode, data: &DotVoxData) -> AssemblyNode {
    match source {
        SceneNode::Transform { attributes, frames, child, layer_id } => AssemblyNode {
            name: attributes.get("_name").cloned().unwrap_or_default(),
            transform: frames.first().map_or(DAffine3::IDENTITY, |frame| {
                let position =
                    frame.position().map_or(IVec3::ZERO, |position| <(i32, i32, i32)>::from(position).into());
                DAffine3::from_mat3_translation(rotation(&frame.attributes).unwrap_or_default(), position.as_dvec3())
            }),
            is_invisible: attributes.get("_hidden").is_some_and(|flag| flag == "1")
                || data.layers.get(*layer_id as usize).is_some_and(|layer| layer.hidden()),
            children: vec![*child as usize],
            ..AssemblyNode::default()
        },
        SceneNode::Group { children, .. } => {
            AssemblyNode::group("", DAffine3::IDENTITY, children.iter().map(|&child| child as usize).collect())
        }
        SceneNode::Shape { .. } => AssemblyNode::default(),
    }
}

fn rotation(frame: &Dict) -> Option<DMat3> {
    let byte: u8 = frame.get("_r")?.parse().ok()?;
    // It names the columns of the first two rows. The library panics unless they are two different ones.
    let columns = [byte & 3, byte >> 2 & 3];
    let is_valid = columns[0] != columns[1] && !columns.contains(&3);
    is_valid.then(|| glam::Mat3::from_cols_array_2d(&dot_vox::Rotation::from_byte(byte).to_cols_array_2d()).as_dmat3())
}

struct Palette {
    colors: Vec<Vec4>,
    /// For each index that is not plain paint: a material that has its colour, and whether that is glass.
    materials: BTreeMap<u8, (usize, bool)>,
}

impl Palette {
    fn new(data: &DotVoxData, assembly: &mut Assembly) -> Result<Self, Error> {
        let linear =
            |color: &dot_vox::Color| from_srgb(Vec4::from([color.r, color.g, color.b, 255].map(f32::from)) / 255.0);
        let mut colors: Vec<Vec4> = data.palette.iter().map(linear).collect();
        colors.resize(256, Material::default().base_color);
        let mut materials = BTreeMap::new();
        for source in &data.materials {
            let Some(index) = source.id.checked_sub(1).and_then(|index| u8::try_from(index).ok()) else { continue };
            if let Some(material) = material(source, colors[usize::from(index)]) {
                let is_clear = material.is_see_through();
                materials.insert(index, (assembly.add_material("", material)?, is_clear));
            }
        }
        Ok(Self { colors, materials })
    }
}

/// `None` for plain paint.
fn material(source: &dot_vox::Material, color: Vec4) -> Option<Material> {
    // Older files have one weight for every type.
    let share = |own: Option<f32>| own.or(source.weight()).filter(|share| *share > 0.0).map(|share| share.min(1.0));
    let plain = Material { base_color: color, ..Material::default() };
    let roughness =
        source.roughness().filter(|roughness| (0.0..=1.0).contains(roughness)).map_or(plain.roughness, f32::sqrt);
    Some(match source.material_type()? {
        "_metal" => Material { metallic: share(source.metalness())?, roughness, ..plain },
        "_emit" => Material { emissive: color.truncate() * FULL_EMISSION * share(source.emission())?, ..plain },
        "_glass" | "_blend" => {
            let opacity = (1.0 - share(source.transparency().or(source.opacity()))?).max(MIN_GLASS_OPACITY);
            Material { base_color: color.with_w(opacity), alpha: AlphaMode::Blend, roughness, ..plain }
        }
        _ => return None,
    })
}

/// Returns its parts. A model turns about its middle, rounded down.
fn add_model(model: &Model, palette: &Palette, grid: &mut Grid, assembly: &mut Assembly) -> Result<Vec<usize>, Error> {
    let is_clear = |index: u8| palette.materials.get(&index).is_some_and(|material| material.1);
    let mut meshes: BTreeMap<Option<usize>, MeshData> = BTreeMap::new();
    for Rectangle { corners, normal, color } in grid.rectangles(&model.voxels, is_clear)? {
        let material = palette.materials.get(&color).map(|material| material.0);
        let mesh = meshes.entry(material).or_default();
        mesh.indices.extend([0, 1, 2, 0, 2, 3].map(|corner| mesh.positions.len() as u32 + corner));
        mesh.positions.extend(corners.map(|corner| corner.as_vec3()));
        mesh.normals.extend([normal.as_vec3(); 4]);
        mesh.colors.extend([palette.colors[usize::from(color)]; 4].into_iter().filter(|_| material.is_none()));
    }
    let middle = DVec3::from([model.size.x, model.size.y, model.size.z].map(|side| f64::from(side / 2)));
    let offset = DAffine3::from_translation(-middle);
    meshes.into_iter().map(|(material, mesh)| assembly.add_part(Part { mesh, offset, material })).collect()
}
