//! The formats of the render targets.

use ash::vk;

/// Of a pass's two colour attachments: radiance with coverage, and unlit colour with the distance ahead.
pub const COLOR_FORMAT: vk::Format = vk::Format::R16G16B16A16_SFLOAT;
/// Of its depth attachment, in which greater is nearer.
pub const DEPTH_FORMAT: vk::Format = vk::Format::D32_SFLOAT;
