//! The processing of one mesh, from what an importer hands over to what the geometry table stores.

pub mod cluster;
pub mod data;
mod normals;
pub mod prepare;
