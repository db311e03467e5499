//! The scene: immutable geometry and materials, an instance table, and what is derived from that table.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use glam::{DAffine3, DVec3};

use crate::wide_rays::WideRays;
use crate::{Authored, Bounds, Bvh, FlatBvh, Geometry, Instances, Material, Texture, Warning, subject, visibility};

/// Everything that is drawn and searched. A clone shares the geometry and textures, and has instances of its own.
#[derive(Clone, Debug)]
pub struct Scene {
    geometry: Arc<Geometry>,
    materials: Arc<[Material]>,
    textures: Arc<[Texture]>,
    instances: Instances,
    authored: Authored,
    warnings: Vec<Warning>,
    side_files: Vec<PathBuf>,
    entry: Option<String>,
    derived: Arc<Derived>,
    on_demand: Arc<OnDemand>,
    id: u64,
}

/// What follows from the instance table, and is built when it is first asked for.
#[derive(Debug, Default)]
struct OnDemand {
    flat: OnceLock<Option<Arc<FlatBvh>>>,
    wide: OnceLock<WideRays>,
}

/// What follows from the instance table.
#[derive(Debug)]
struct Derived {
    instance_bounds: Vec<Bounds>,
    inverses: Vec<DAffine3>,
    bounds: Bounds,
    subject: Bounds,
    subject_instances: Vec<usize>,
    top: Bvh,
    revision: u64,
}

impl Derived {
    fn new(geometry: &Geometry, instances: &Instances, before: Option<&Self>) -> Self {
        static REVISIONS: AtomicU64 = AtomicU64::new(0);
        let mesh = |instance: usize| &geometry.meshes[instances.meshes()[instance] as usize];
        let instance_bounds: Vec<Bounds> = (instances.transforms().iter().enumerate())
            .map(|(i, transform)| match mesh(i).index_count > 0 && transform.is_finite() {
                true => mesh(i).bounds.transformed(transform),
                false => Bounds::EMPTY,
            })
            .collect();
        let inverses: Vec<DAffine3> = instances.transforms().iter().map(invert).collect();
        let present = (0..instances.len()).filter(|&i| !instance_bounds[i].is_empty());
        let seen: Vec<usize> = present.clone().filter(|&i| instances.masks()[i] & visibility::CAMERA != 0).collect();
        let bounds = seen.iter().fold(Bounds::EMPTY, |bounds, &i| bounds.union(instance_bounds[i]));
        let chosen: Vec<usize> =
            seen.iter().copied().filter(|&i| instances.masks()[i] & visibility::SUBJECT != 0).collect();
        let subject_instances = if chosen.is_empty() { seen } else { chosen };
        let has_stayed = |before: &&Self| {
            before.subject_instances == subject_instances
                && (subject_instances.iter())
                    .all(|&i| (before.inverses[i], before.instance_bounds[i]) == (inverses[i], instance_bounds[i]))
        };
        // This samples triangles, which is too slow for each frame in which something else moves.
        let measure = || subject::bounds(geometry, instances, &subject_instances);
        let subject = before.filter(has_stayed).map_or_else(measure, |before| before.subject);

        let origin = origin(subject);
        // The BVH is in f32, and takes differences.
        let fits = |Bounds { min, max }: Bounds| {
            [min, max].iter().all(|&corner| (corner - origin).abs().cmplt(DVec3::splat(1e37)).all())
        };
        let is_traced = |&i: &usize| mesh(i).root_node.is_some() && inverses[i].is_finite() && fits(instance_bounds[i]);
        let traced: Vec<usize> = present.filter(is_traced).collect();
        let relative = |&i: &usize| {
            let Bounds { min, max } = instance_bounds[i];
            // Rounding to f32 must not shrink the box.
            let slack = (min - origin).abs().max((max - origin).abs()).max_element() * 1e-6;
            ((min - origin - slack).as_vec3(), (max - origin + slack).as_vec3())
        };
        let top = Bvh::build(&traced.iter().map(relative).collect::<Vec<_>>(), 1, |i| traced[i as usize] as u32);
        Self {
            instance_bounds,
            inverses,
            bounds,
            subject,
            subject_instances,
            top,
            revision: REVISIONS.fetch_add(1, Ordering::Relaxed),
        }
    }
}

/// The inverse, also of a transform that flattens one axis, which is given a negligible thickness.
fn invert(transform: &DAffine3) -> DAffine3 {
    let mut thick = *transform;
    for axis in 0..3 {
        let a = transform.matrix3.col((axis + 1) % 3);
        let b = transform.matrix3.col((axis + 2) % 3);
        if transform.matrix3.col(axis) == DVec3::ZERO {
            *thick.matrix3.col_mut(axis) = a.cross(b).normalize_or_zero() * a.length() * 1e-6;
        }
    }
    if thick.matrix3.determinant().is_normal() { thick.inverse() } else { DAffine3::NAN }
}

fn origin(subject: Bounds) -> DVec3 {
    if subject.is_empty() { DVec3::ZERO } else { subject.center() }
}

impl Scene {
    pub(crate) fn new(
        geometry: Geometry,
        materials: Vec<Material>,
        textures: Vec<Texture>,
        instances: Instances,
        authored: Authored,
        warnings: Vec<Warning>,
    ) -> Self {
        let derived = Derived::new(&geometry, &instances, None);
        Self {
            id: derived.revision,
            derived: derived.into(),
            on_demand: Arc::default(),
            geometry: geometry.into(),
            materials: materials.into(),
            textures: textures.into(),
            instances,
            authored,
            warnings,
            side_files: Vec::new(),
            entry: None,
        }
    }

    pub(crate) fn with_source(self, side_files: Vec<PathBuf>, entry: Option<String>) -> Self {
        Self { side_files, entry, ..self }
    }

    /// The model that loading chose, if its archive had several and none was asked for.
    pub fn chosen_entry(&self) -> Option<&str> {
        self.entry.as_deref()
    }

    /// The other files that loading read or looked for. If none of them has changed, neither has the scene.
    pub fn side_files(&self) -> &[PathBuf] {
        &self.side_files
    }

    /// Lights, cameras and the like.
    pub fn authored(&self) -> &Authored {
        &self.authored
    }

    /// Moves, adds or hides instances, then rebuilds the bounds and the top of the BVH.
    ///
    /// # Panics
    /// If an added instance names a mesh that the scene does not have.
    pub fn edit_instances(&mut self, edit: impl FnOnce(&mut Instances)) {
        edit(&mut self.instances);
        self.derived = Derived::new(&self.geometry, &self.instances, Some(&self.derived)).into();
        self.on_demand = Arc::default();
    }

    /// Vertices, meshes, clusters and the bottom of the BVH.
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// The material table.
    pub fn materials(&self) -> &[Material] {
        &self.materials
    }

    /// The textures that the materials name.
    pub fn textures(&self) -> &[Texture] {
        &self.textures
    }

    /// The instance table.
    pub fn instances(&self) -> &Instances {
        &self.instances
    }

    /// Each instance's box in the scene; empty for one that has nothing to draw.
    #[inline]
    pub fn instance_bounds(&self) -> &[Bounds] {
        &self.derived.instance_bounds
    }

    /// Each instance's transform from the scene's space to its mesh's.
    pub fn inverse_transforms(&self) -> &[DAffine3] {
        &self.derived.inverses
    }

    /// The top of the BVH. Its items are instances, and its boxes are relative to [`Scene::origin`].
    pub fn top_level(&self) -> &Bvh {
        &self.derived.top
    }

    /// One tree over every placed triangle, unless the scene is too large for that. The first call after an edit builds it.
    pub fn flat_bvh(&self) -> Option<&Arc<FlatBvh>> {
        let flat = &self.on_demand.flat;
        // It is built outside the cell: a rayon thread that waits inside could take up another job that needs it.
        let built = flat.get().is_none().then(|| FlatBvh::new(self).map(Arc::new));
        flat.get_or_init(|| built.flatten()).as_ref()
    }

    pub(crate) fn wide_rays(&self) -> Option<&WideRays> {
        let flat = self.flat_bvh()?;
        // The copy must not hold the cell that holds it.
        let copy = || Self { on_demand: Arc::default(), ..self.clone() };
        Some(self.on_demand.wide.get_or_init(|| WideRays::new(copy(), flat.clone())))
    }

    /// A point near the subject. Positions relative to it keep their precision in f32.
    pub fn origin(&self) -> DVec3 {
        origin(self.derived.subject)
    }

    /// The box round everything that cameras see.
    pub fn bounds(&self) -> Bounds {
        self.derived.bounds
    }

    /// The box round what the scene is about, without far strays and ground that runs to the horizon.
    pub fn subject(&self) -> Bounds {
        self.derived.subject
    }

    /// Differs between any two scenes, and never changes.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// Differs between any two states of any scenes' instance tables, so it can key a cache.
    pub fn revision(&self) -> u64 {
        self.derived.revision
    }

    /// What was wrong with the input and was worked round.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Triangles, lines and points at full detail, with every instance counted.
    pub fn primitive_count(&self) -> u64 {
        let meshes = self.instances.meshes().iter().map(|&mesh| &self.geometry.meshes[mesh as usize]);
        meshes.map(|mesh| u64::from(mesh.index_count) / mesh.topology.corners() as u64).sum()
    }

    /// Vertices of the subject, in the scene's space: all of them, or about `most` taken evenly and the outermost.
    pub fn subject_points(&self, most: usize) -> Vec<DVec3> {
        let within = self.subject().grown(self.subject().radius() * 1e-6);
        subject::primitives(&self.geometry, &self.instances, &self.derived.subject_instances, most.div_ceil(3))
            .flatten()
            .chain(subject::extremes(
                &self.geometry,
                &self.instances,
                &self.derived.subject_instances,
                most.div_ceil(26),
            ))
            .filter(|&point| within.contains(point))
            .collect()
    }
}
