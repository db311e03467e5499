//! Descriptor set layouts, and sets that are written once.

use std::sync::Arc;

use ash::vk;

use super::{Device, Owned};
use crate::Error;

pub struct SetLayout {
    pub raw: Owned<vk::DescriptorSetLayout>,
    /// The type and count of each binding, numbered from zero.
    bindings: Vec<(vk::DescriptorType, u32)>,
}

impl SetLayout {
    pub fn new(
        device: &Arc<Device>,
        stages: vk::ShaderStageFlags,
        bindings: &[(vk::DescriptorType, u32)],
    ) -> Result<Self, Error> {
        let describe = |(binding, &(descriptor_type, descriptor_count))| vk::DescriptorSetLayoutBinding {
            binding,
            descriptor_type,
            descriptor_count,
            stage_flags: stages,
            ..Default::default()
        };
        let described: Vec<_> = (0..).zip(bindings).map(describe).collect();
        let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&described);
        // SAFETY: all that `info` points to outlives the call.
        let raw = Owned::new(device, unsafe { device.raw.create_descriptor_set_layout(&info, None) })?;
        Ok(Self { raw, bindings: bindings.to_vec() })
    }
}

#[derive(Clone, Copy)]
pub enum Descriptor {
    Buffer(vk::DescriptorBufferInfo),
    Image(vk::DescriptorImageInfo),
}

impl Descriptor {
    pub fn range(buffer: vk::Buffer, offset: usize, size: usize) -> Self {
        Self::Buffer(vk::DescriptorBufferInfo { buffer, offset: offset as u64, range: size as u64 })
    }

    pub fn sampled(image: &super::Image, sampler: vk::Sampler) -> Self {
        Self::Image(vk::DescriptorImageInfo {
            sampler,
            image_view: *image.view,
            image_layout: vk::ImageLayout::GENERAL,
        })
    }

    pub fn storage(image: &super::Image) -> Self {
        Self::sampled(image, vk::Sampler::null())
    }
}

/// Sets of one layout, with the pool that holds them.
pub struct DescriptorSets {
    pub sets: Vec<vk::DescriptorSet>,
    _pool: Owned<vk::DescriptorPool>,
}

impl DescriptorSets {
    /// One set for each of `contents`, which lists every element of every binding in order.
    pub fn new(layout: &SetLayout, contents: &[impl AsRef<[Descriptor]>]) -> Result<Self, Error> {
        let device = &layout.raw.device;
        let count = contents.len() as u32;
        let size =
            |&(ty, each): &(vk::DescriptorType, u32)| vk::DescriptorPoolSize { ty, descriptor_count: each * count };
        let sizes: Vec<_> = layout.bindings.iter().map(size).collect();
        let info = vk::DescriptorPoolCreateInfo::default().max_sets(count).pool_sizes(&sizes);
        // SAFETY: all that `info` points to outlives the call.
        let pool = Owned::new(device, unsafe { device.raw.create_descriptor_pool(&info, None) })?;
        let layouts = vec![*layout.raw; contents.len()];
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(*pool).set_layouts(&layouts);
        // SAFETY: the pool was sized for these sets.
        let sets = unsafe { device.raw.allocate_descriptor_sets(&info) }?;

        let mut writes = Vec::new();
        for (&set, content) in sets.iter().zip(contents) {
            let places =
                (0..).zip(&layout.bindings).flat_map(|(binding, &(ty, each))| (0..each).map(move |i| (binding, ty, i)));
            assert_eq!(places.clone().count(), content.as_ref().len(), "a set must be written whole");
            writes.extend(places.zip(content.as_ref()).map(|((binding, ty, element), descriptor)| {
                let write = vk::WriteDescriptorSet::default().dst_set(set).dst_binding(binding);
                let write = write.dst_array_element(element).descriptor_type(ty);
                match descriptor {
                    Descriptor::Buffer(info) => write.buffer_info(std::slice::from_ref(info)),
                    Descriptor::Image(info) => write.image_info(std::slice::from_ref(info)),
                }
            }));
        }
        // SAFETY: the sets are new, so nothing is using them.
        unsafe { device.raw.update_descriptor_sets(&writes, &[]) };
        Ok(Self { sets, _pool: pool })
    }
}
