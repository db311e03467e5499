//! The immutable part of a scene: vertex streams, indices, clusters and each mesh's BVH.

use std::sync::Arc;

use glam::{Vec2, Vec3};

use crate::mesh::prepare::PreparedMesh;
use crate::{Bounds, Bvh, Cluster, SplatCloud, Topology};

/// A range of the scene's geometry with one material.
#[derive(Clone, Debug)]
pub struct Mesh {
    /// What its indices list.
    pub topology: Topology,
    /// An index into the scene's materials.
    pub material: u32,
    /// The first of its indices at full detail.
    pub first_index: u32,
    /// How many there are at full detail. Zero if none of its primitives was usable.
    pub index_count: u32,
    /// The root of its cluster tree, unless it is empty or stands in for splats.
    pub root_cluster: Option<u32>,
    /// The root of its tree in [`Geometry::bvh`], if it has triangles.
    pub root_node: Option<u32>,
    /// In its own space.
    pub bounds: Bounds,
    /// Its outermost vertices along the axes and the diagonals.
    pub extremes: Vec<Vec3>,
    /// Whether any vertex is not white.
    pub has_colors: bool,
    /// If it has these, they are drawn and its triangles are not.
    pub splats: Option<Arc<SplatCloud>>,
}

impl Mesh {
    /// Its triangles, lines or points at full detail.
    pub fn primitive_count(&self) -> u32 {
        self.index_count / self.topology.corners() as u32
    }
}

/// Every mesh of a scene. The vertex streams are equally long.
#[derive(Clone, Debug, Default)]
pub struct Geometry {
    /// In each mesh's own space.
    pub positions: Vec<Vec3>,
    /// Signed normalised. Zero where faces are shaded flat.
    pub normals: Vec<[i16; 4]>,
    /// Signed normalised, with the bitangent's sign last. Zero where absent.
    pub tangents: Vec<[i16; 4]>,
    /// Both sets of texture coordinates. In a point cloud, the second holds the distance between points.
    pub uvs: Vec<[Vec2; 2]>,
    /// Linear, unsigned normalised.
    pub colors: Vec<[u16; 4]>,
    /// Into the streams, for every level of detail.
    pub indices: Vec<u32>,
    /// The meshes.
    pub meshes: Vec<Mesh>,
    /// The cluster trees of all meshes.
    pub clusters: Vec<Cluster>,
    /// The bottom level of the BVH. An item is the place in `indices` where a triangle starts.
    pub bvh: Bvh,
}

impl Geometry {
    pub(crate) fn append(&mut self, mesh: PreparedMesh) {
        let first_vertex = self.positions.len() as u32;
        let first_index = self.indices.len() as u32;
        let first_cluster = self.clusters.len() as u32;
        let id = self.meshes.len() as u32;

        let vertices = || mesh.vertices.iter();
        self.positions.extend(vertices().map(|vertex| vertex.position));
        self.normals.extend(vertices().map(|vertex| vertex.normal));
        self.tangents.extend(vertices().map(|vertex| vertex.tangent));
        self.uvs.extend(vertices().map(|vertex| vertex.uvs));
        self.colors.extend(vertices().map(|vertex| vertex.color));

        self.indices.extend(mesh.indices.iter().map(|index| index + first_vertex));
        self.clusters.extend(mesh.clusters.iter().map(|cluster| Cluster {
            first_index: cluster.first_index + first_index,
            first_child: cluster.first_child + first_cluster,
            mesh: id,
            ..*cluster
        }));
        self.meshes.push(Mesh {
            topology: mesh.topology,
            material: mesh.material,
            first_index,
            index_count: mesh.index_count as u32,
            root_cluster: (!mesh.clusters.is_empty()).then_some(first_cluster),
            root_node: (!mesh.bvh.nodes.is_empty()).then(|| self.bvh.append(&mesh.bvh, first_index)),
            bounds: Bounds::of(vertices().map(|vertex| vertex.position.as_dvec3())),
            extremes: mesh.extreme_points(),
            has_colors: vertices().any(|vertex| vertex.color != [u16::MAX; 4]),
            splats: None,
        });
    }

    /// The vertices of the triangle that begins at `start` in `indices`.
    #[inline]
    pub(crate) fn triangle(&self, start: u32) -> [usize; 3] {
        [0, 1, 2].map(|k| self.indices[start as usize + k] as usize)
    }

    /// A mesh's indices at full detail.
    pub fn mesh_indices(&self, mesh: &Mesh) -> &[u32] {
        &self.indices[mesh.first_index as usize..][..mesh.index_count as usize]
    }
}
