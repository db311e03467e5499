//! Belvedere's Vulkan renderer: many tiles a submit, into exportable memory.
