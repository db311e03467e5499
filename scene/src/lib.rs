//! Loads 3D files into one structure-of-arrays scene, with clusters, levels of detail and a two-level BVH.
//!
//! [`load`] reads a file; [`SceneBuilder`] takes meshes from memory. Both give a [`Scene`], whose geometry is
//! immutable and whose instances can change.
//!
//! | Module | Job |
//! |---|---|
//! | `load/` | Files to calls on the builder: format detection, side files, images, proxies, and an importer for each format |
//! | `builder` | Validates what it is given, and makes the scene |
//! | `mesh/` | The processing of one mesh: validation, normals, welding, clusters |
//! | `splats/` | Gaussian splats, and the surface that stands in for them |
//! | `tables/` | What a scene stores: geometry, materials, textures, instances, lights and cameras |
//! | `heuristics/` | Guesses at what a file does not say: the subject, the backdrop and the up axis |
//! | `bvh/`, `ray/` | Bounding volume hierarchies, and the ray queries that use them |
//! | `limits`, `error`, `warning` | What is refused, and what the user is told |

mod bounds;
mod builder;
mod bvh;
mod camera;
mod error;
mod heuristics;
pub mod limits;
mod load;
mod mesh;
mod ray;
mod scene;
pub mod shapes;
mod splats;
mod tables;
mod warning;

pub use bounds::Bounds;
pub use builder::SceneBuilder;
pub use bvh::binary::{Bvh, BvhNode};
pub use bvh::flat::{FlatBvh, PlacedTriangle};
pub use bvh::wide::Ray;
pub use camera::Camera;
pub use error::{Error, LoadError};
pub use heuristics::stance::Stance;
#[doc(hidden)]
pub use heuristics::surface::summits;
pub use heuristics::up_axis::{Up, UpGuess};
pub use load::{FileKind, LoadOptions, MODEL_EXTENSIONS, Neighbours, load, load_upload};
pub use mesh::cluster::Cluster;
pub use mesh::data::{MeshData, Topology};
pub use ray::crossings::{Crossing, RayWalker};
pub use ray::query::{Hit, RayQuery};
pub use scene::Scene;
pub use splats::cloud::{Gaussian, SplatChunk, SplatCloud};
pub use splats::{Splat, SplatData};
pub use tables::authored::{Authored, Light};
pub use tables::contents::{Contents, FileFormat, LeftOut, Node};
pub use tables::geometry::{Geometry, Mesh};
pub use tables::instances::{Instance, Instances, visibility};
pub use tables::material::{AlphaMode, Material, Sampler, Shading, TextureRef, TextureSlot, Wrap};
pub use tables::texture::{Encoding, Texture, linear_to_srgb, srgb_to_linear};
pub use warning::{Warning, code as warning_code};
