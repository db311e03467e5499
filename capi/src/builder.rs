//! Collects a scene from an engine's memory.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use belvedere::scene::{Encoding, SceneBuilder, Texture, limits};
use image::RgbaImage;

use crate::call::{call, create, destroy};
use crate::context::{BvContext, Context};
use crate::input::{descriptor, given, grown_descriptor, offer};
use crate::instances::{BvInstanceDesc, Row, Table};
use crate::lock::lock;
use crate::material::{BvLightDesc, BvMaterialDesc};
use crate::memory::{INSTANCE_BYTES, Reservation, TEXEL_BYTES};
use crate::mesh::{BvMeshDesc, BvSplatsDesc};
use crate::status::{BvStatus, Result, usage};
use crate::values::{BvImage, pixels};

/// Collects textures, materials, meshes, lights and instances for bv_scene_create. A call that fails adds nothing.
pub struct BvBuilder {
    pub(crate) parts: Mutex<Parts>,
    pub(crate) context: Arc<Context>,
}

pub(crate) struct Parts {
    pub scene: SceneBuilder,
    pub table: Table,
    pub reservation: Reservation,
    /// A texture is made of one when a material shows what its channels mean.
    images: Vec<RgbaImage>,
    textures: HashMap<(u32, Encoding, bool), u32>,
    /// Each one's index in the scene, and which sets of texture coordinates it reads.
    materials: Vec<(u32, [bool; 2])>,
    mesh_count: usize,
}

impl Parts {
    pub fn new(context: &Context) -> Result<Self> {
        let (scene, table, images, textures, materials) = Default::default();
        Ok(Self {
            scene,
            table,
            reservation: context.memory.reserve(0, "a scene")?,
            images,
            textures,
            materials,
            mesh_count: 0,
        })
    }

    fn texture(&mut self, context: &Context, key @ (id, encoding, nearest): (u32, Encoding, bool)) -> Result<u32> {
        if let Some(&known) = self.textures.get(&key) {
            return Ok(known);
        }
        limits::TEXTURES.check(self.textures.len() as u64 + 1)?;
        let image = self.images.get(id as usize - 1).ok_or_else(|| usage(format!("there is no texture {id}")))?;
        let size = Texture::size_for(image.width(), image.height());
        self.reservation.absorb(context.memory.reserve(u64::from(size).pow(2) * TEXEL_BYTES, "a texture")?);
        Ok(*self.textures.entry(key).or_insert(self.scene.add_texture(Texture::new(
            image.clone(),
            size,
            encoding,
            nearest,
        ))))
    }
}

/// Runs a call that adds something, and gives its id if the caller wants it.
unsafe fn add(
    builder: *mut BvBuilder,
    id: *mut u32,
    body: impl FnOnce(&mut Parts, &Context) -> Result<usize>,
) -> BvStatus {
    call(|| {
        offer(id, 0)?;
        let builder = given(builder, "the builder")?;
        offer(id, body(&mut lock(&builder.parts), &builder.context)? as u32)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_builder_create(context: *mut BvContext, builder: *mut *mut BvBuilder) -> BvStatus {
    create(builder, || {
        let context = Context::of(context)?;
        Ok(BvBuilder { parts: Parts::new(&context)?.into(), context })
    })
}

/// Its use in a material says whether it is sRGB. It is resampled to a square of up to 4096 pixels, with mipmaps.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_builder_add_texture(
    builder: *mut BvBuilder,
    image: *const BvImage,
    id: *mut u32,
) -> BvStatus {
    add(builder, id, |parts, context| {
        let pixels = pixels(image)?;
        limits::TEXTURES.check(parts.images.len() as u64 + 1)?;
        parts
            .reservation
            .absorb(context.memory.reserve(4 * u64::from(pixels.size[0]) * u64::from(pixels.size[1]), "an image")?);
        parts.images.push(pixels.to_rgba()?);
        Ok(parts.images.len())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_builder_add_material(
    builder: *mut BvBuilder,
    desc: *const BvMaterialDesc,
    id: *mut u32,
) -> BvStatus {
    add(builder, id, |parts, context| {
        let material = grown_descriptor(desc, BvMaterialDesc::FIRST_SIZE)?
            .resolve(|id, encoding, nearest| parts.texture(context, (id, encoding, nearest)))?;
        let reads = [0, 1].map(|set| material.textures.iter().flatten().any(|used| used.uv_set == set));
        parts.materials.push((parts.scene.add_material(material)?, reads));
        Ok(parts.materials.len())
    })
}

/// Add every mesh that an instance may ever show, since a scene takes no more.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_builder_add_mesh(
    builder: *mut BvBuilder,
    desc: *const BvMeshDesc,
    id: *mut u32,
) -> BvStatus {
    add(builder, id, |parts, context| {
        let desc = descriptor(desc)?;
        let reservation = context.memory.reserve(desc.bytes()?, "a mesh")?;
        let mut mesh = desc.read()?;
        let reads;
        (mesh.material, reads) = match desc.material {
            0 => (parts.scene.default_material(&mesh), [false; 2]),
            id => *parts.materials.get(id as usize - 1).ok_or_else(|| usage(format!("there is no material {id}")))?,
        };
        if let Some(set) = (0..2).find(|&set| reads[set] && mesh.uvs[set].is_empty()) {
            return Err(usage(format!("the mesh's material has a texture that needs uvs[{set}], which is null")));
        }
        parts.mesh_count = parts.scene.add_mesh(mesh)? as usize + 1;
        parts.reservation.absorb(reservation);
        Ok(parts.mesh_count)
    })
}

/// Gaussian splats. The id is that of a mesh, which instances place like any other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_builder_add_splats(
    builder: *mut BvBuilder,
    desc: *const BvSplatsDesc,
    id: *mut u32,
) -> BvStatus {
    add(builder, id, |parts, context| {
        let desc = descriptor(desc)?;
        let reservation = context.memory.reserve(desc.bytes()?, "splats")?;
        parts.mesh_count = parts.scene.add_splats(desc.read()?)? as usize + 1;
        parts.reservation.absorb(reservation);
        Ok(parts.mesh_count)
    })
}

/// The id holds in the scene too.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_builder_add_instance(
    builder: *mut BvBuilder,
    desc: *const BvInstanceDesc,
    id: *mut u32,
) -> BvStatus {
    add(builder, id, |parts, context| {
        let row = Row::read(desc, parts.mesh_count)?;
        let reservation = context.memory.reserve(INSTANCE_BYTES, "an instance")?;
        parts.scene.add_instance(row.resolve(false))?;
        parts.reservation.absorb(reservation);
        Ok(parts.table.add(row)? as usize)
    })
}

/// Lights are optional: a world always has a sky, and an object a studio.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_builder_add_light(builder: *mut BvBuilder, desc: *const BvLightDesc) -> BvStatus {
    add(builder, std::ptr::null_mut(), |parts, _| {
        parts.scene.authored.lights.push(descriptor(desc)?.resolve()?);
        Ok(0)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_builder_destroy(builder: *mut BvBuilder) {
    destroy(builder);
}
