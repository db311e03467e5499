//! The material table and the texture arrays on the device.

use std::collections::HashMap;
use std::sync::Arc;

use ash::vk;
use belvedere_scene::{AlphaMode, Encoding, Material, Sampler, Scene, Shading, Texture, TextureRef, Wrap};
use belvedere_shaders::constants::*;
use belvedere_shaders::{MaterialRecord, TextureRecord};

use super::layouts::Layouts;
use crate::gpu::{Buffer, Descriptor, DescriptorSets, Image, ImageSpec, Owned, sampler};
use crate::{Device, Error};

/// The alpha from which a blended surface counts as solid. Lossy textures do not reach 1.
const SOLID_ALPHA: f32 = 0.98;

const _: () = assert!(Texture::SIZES.len() * 2 == TEXTURE_CLASSES as usize);
const _: () = assert!(belvedere_scene::TextureSlot::COUNT == TEXTURE_SLOTS as usize);
const _: () = assert!(size_of::<MaterialRecord>() <= MATERIAL_STRIDE as usize);

pub struct DeviceMaterials {
    pub table: Buffer,
    sets: DescriptorSets,
    /// For the textures beyond the core. The first is blank, and serves every material that has none.
    more_sets: DescriptorSets,
    more_of_material: Vec<u32>,
    /// One for each class that has a texture.
    arrays: Vec<Option<Image>>,
    /// Bound where there is no texture, and never read.
    blank: Image,
    samplers: HashMap<Sampler, Owned<vk::Sampler>>,
}

impl DeviceMaterials {
    pub fn new(device: &Arc<Device>, layouts: &Layouts, scene: &Scene) -> Result<Self, Error> {
        // Each texture's array and its layer there.
        let mut counts = [0; TEXTURE_CLASSES as usize];
        let place = |texture: &Texture| {
            let array =
                (texture.size / Texture::SIZES[0]).ilog2() * 2 + u32::from(texture.encoding != Encoding::Linear);
            counts[array as usize] += 1;
            (array, counts[array as usize] - 1)
        };
        let places: Vec<(u32, u32)> = scene.textures().iter().map(place).collect();
        let usage = vk::ImageUsageFlags::SAMPLED | vk::ImageUsageFlags::TRANSFER_DST;
        let array = |(array, layers): (usize, u32)| {
            let size = Texture::SIZES[array / 2];
            let format = [vk::Format::R8G8B8A8_UNORM, vk::Format::R8G8B8A8_SRGB][array % 2];
            let spec = ImageSpec { levels: size.ilog2() + 1, ..ImageSpec::layered(format, [size; 2], layers, usage) };
            (layers > 0).then(|| Image::new(device, spec)).transpose()
        };
        let arrays = counts.into_iter().enumerate().map(array).collect::<Result<Vec<_>, _>>()?;
        let blank = Image::new(device, ImageSpec::layered(vk::Format::R8G8B8A8_UNORM, [1; 2], 1, usage))?;
        let image_of = |texture: u32| arrays[places[texture as usize].0 as usize].as_ref().unwrap_or(&blank);
        for (index, texture) in (0..).zip(scene.textures()) {
            let levels: Vec<&[u8]> = texture.levels.iter().map(|level| level.as_flattened()).collect();
            image_of(index).upload(places[index as usize].1, &levels)?;
        }

        let stride = MATERIAL_STRIDE as usize;
        let mut rows = vec![0; scene.materials().len() * stride];
        for (row, material) in rows.chunks_exact_mut(stride).zip(scene.materials()) {
            row[..size_of::<MaterialRecord>()].copy_from_slice(bytemuck::bytes_of(&record(material, &places)));
        }
        let table = Buffer::with_data::<u8>(device, &rows, vk::BufferUsageFlags::UNIFORM_BUFFER)?;

        let used =
            scene.materials().iter().flat_map(|material| material.textures.iter().flatten().map(|used| used.sampler));
        let mut samplers = HashMap::new();
        for sampler in used.chain([Sampler::default()]) {
            if let std::collections::hash_map::Entry::Vacant(entry) = samplers.entry(sampler) {
                entry.insert(make_sampler(device, sampler)?);
            }
        }
        let describe = |used: &Option<TextureRef>| match used {
            Some(used) => Descriptor::sampled(image_of(used.texture), *samplers[&used.sampler]),
            None => Descriptor::sampled(&blank, *samplers[&Sampler::default()]),
        };
        let mut core = Vec::<Vec<_>>::new();
        let mut more_of_material = Vec::new();
        let mut more = vec![vec![describe(&None); (TEXTURE_SLOTS - CORE_SLOTS) as usize]];
        for (index, material) in scene.materials().iter().enumerate() {
            let (first, rest) = material.textures.split_at(CORE_SLOTS as usize);
            let row = Descriptor::range(table.raw, index * stride, size_of::<MaterialRecord>());
            core.push([row].into_iter().chain(first.iter().map(describe)).collect());
            let has_more = rest.iter().any(Option::is_some);
            more_of_material.push(if has_more { more.len() as u32 } else { 0 });
            more.extend(has_more.then(|| rest.iter().map(describe).collect()));
        }
        let sets = DescriptorSets::new(&layouts.material, &core)?;
        let more_sets = DescriptorSets::new(&layouts.more_maps, &more)?;
        Ok(Self { table, sets, more_sets, more_of_material, arrays, blank, samplers })
    }

    /// The rasteriser's two descriptor sets for one material.
    pub fn sets(&self, material: u32) -> [vk::DescriptorSet; 2] {
        [self.sets.sets[material as usize], self.more_sets.sets[self.more_of_material[material as usize] as usize]]
    }

    /// Every array with a repeating sampler, for rays, and a bit for each one that exists.
    pub fn all_arrays(&self) -> (Vec<Descriptor>, u32) {
        let sampler = *self.samplers[&Sampler::default()];
        let arrays =
            self.arrays.iter().map(|array| Descriptor::sampled(array.as_ref().unwrap_or(&self.blank), sampler));
        (arrays.collect(), (0..).zip(&self.arrays).map(|(bit, array)| u32::from(array.is_some()) << bit).sum())
    }
}

fn record(material: &Material, places: &[(u32, u32)]) -> MaterialRecord {
    let texture = |used: TextureRef| {
        let (array, layer) = places[used.texture as usize];
        let [[a, b], [c, d], [u, v]] = used.transform.to_cols_array_2d();
        TextureRecord {
            to_u: [a, c, u],
            layer: layer as f32,
            to_v: [b, d, v],
            uv_set: used.uv_set.into(),
            wrap: used.sampler.wrap.map(|wrap| match wrap {
                Wrap::Repeat => WRAP_REPEAT,
                Wrap::Clamp => WRAP_CLAMP,
                Wrap::Mirror => WRAP_MIRROR,
            }),
            array,
            nearest: used.sampler.nearest.into(),
        }
    };
    // Zero stands for infinity. Exporters write that, or 1000, and rely on the specular colour alone.
    let ior = if material.ior < 1.0 { 1e4 } else { material.ior.min(1e4) };
    let reflectance =
        if material.shading == Shading::SpecularGlossiness { 1.0 } else { ((ior - 1.0) / (ior + 1.0)).powi(2) };
    let share = |value: f32| value.clamp(0.0, 1.0);
    MaterialRecord {
        base_color: if material.alpha == AlphaMode::Opaque {
            material.base_color.with_w(1.0)
        } else {
            material.base_color
        }
        .to_array(),
        emissive: material.emissive.to_array(),
        cutoff: match material.alpha {
            AlphaMode::Mask(cutoff) => cutoff,
            _ if material.is_faded() => f32::MAX,
            _ => SOLID_ALPHA,
        },
        reflectance: (material.specular_color.max(glam::Vec3::ZERO) * reflectance).to_array(),
        specular: share(material.specular),
        sheen_color: material.sheen_color.map(share).to_array(),
        sheen_roughness: material.sheen_roughness,
        absorption: material.absorption.to_array(),
        thickness: material.thickness.max(0.0),
        transmission: share(material.transmission),
        ior,
        clearcoat: share(material.clearcoat),
        clearcoat_roughness: share(material.clearcoat_roughness),
        clearcoat_normal_scale: material.clearcoat_normal_scale,
        anisotropy: share(material.anisotropy),
        anisotropy_direction: glam::Vec2::from_angle(material.anisotropy_rotation).to_array(),
        iridescence: share(material.iridescence),
        iridescence_ior: material.iridescence_ior.clamp(1.0, 10.0),
        iridescence_thickness: material.iridescence_thickness.map(|thickness| thickness.clamp(0.0, 1e5)),
        metallic: material.metallic,
        roughness: material.roughness,
        normal_scale: material.normal_scale,
        occlusion_strength: material.occlusion_strength,
        textures: material.textures.map(|used| used.map(texture).unwrap_or_default()),
    }
}

fn make_sampler(device: &Arc<Device>, sampler: Sampler) -> Result<Owned<vk::Sampler>, Error> {
    let [u, v] = sampler.wrap.map(|wrap| match wrap {
        Wrap::Repeat => vk::SamplerAddressMode::REPEAT,
        Wrap::Clamp => vk::SamplerAddressMode::CLAMP_TO_EDGE,
        Wrap::Mirror => vk::SamplerAddressMode::MIRRORED_REPEAT,
    });
    let info = sampler::trilinear(u)
        .address_mode_v(v)
        .mag_filter(if sampler.nearest { vk::Filter::NEAREST } else { vk::Filter::LINEAR })
        .anisotropy_enable(!sampler.nearest)
        .max_anisotropy(8.0);
    sampler::create(device, info)
}
