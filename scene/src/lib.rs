//! Loads 3D files into one structure-of-arrays scene, with clusters, levels of detail and a two-level BVH.
//!
//! [`load`] reads a file; [`SceneBuilder`] takes meshes from memory. Both give a [`Scene`], whose geometry is
//! immutable and whose instances can change.

mod authored;
mod backdrop;
mod bounds;
mod builder;
mod bvh;
mod camera;
mod cluster;
mod error;
mod file_kind;
mod flat_bvh;
mod formats;
mod geometry;
mod images;
mod instances;
pub mod limits;
mod load;
mod material;
mod mesh;
mod normals;
mod ray;
mod scene;
pub mod shapes;
mod shell;
mod source;
mod subject;
mod texture;
mod upright;
mod wide_bvh;
mod wide_rays;

pub use authored::{Authored, Light};
pub use bounds::Bounds;
pub use builder::SceneBuilder;
pub use bvh::{Bvh, BvhNode};
pub use camera::Camera;
pub use cluster::Cluster;
pub use error::{Error, LoadError, Warning};
pub use file_kind::{FileKind, MODEL_EXTENSIONS};
pub use flat_bvh::{FlatBvh, PlacedTriangle};
pub use geometry::{Geometry, Mesh};
pub use instances::{Instance, Instances, visibility};
pub use load::{LoadOptions, load, load_upload};
pub use material::{AlphaMode, Material, Sampler, Shading, TextureRef, TextureSlot, Wrap};
pub use mesh::{MeshData, Topology};
pub use ray::{Hit, RayQuery};
pub use scene::Scene;
pub use source::Neighbours;
pub use texture::{Encoding, Texture, linear_to_srgb, srgb_to_linear};
pub use upright::Up;
