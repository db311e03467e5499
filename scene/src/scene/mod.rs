//! The scene: immutable geometry and materials, an instance table, and what is derived from that table.

mod restage;

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use glam::{DAffine3, DVec3};

use crate::bvh::wide::WideBvh;
use crate::heuristics::surface::{self, Density, Landmarks, Sampling, SurfacePoint};
use crate::heuristics::{hull, subject};
use crate::mesh::prepare::EXTREME_POINTS;
use crate::ray::crossings::{self, RayWalker};
use crate::ray::flatten::flatten;
use crate::ray::two_level::{TopLevel, invert};
use crate::ray::wide::WideRayCaster;
use crate::tables::Tables;
use crate::{
    Authored, Bounds, Bvh, Camera, Contents, FlatBvh, Geometry, Hit, Instances, Material, RayQuery, Texture, UpGuess,
    Warning, visibility,
};

/// Building the wide BVH costs about as much for each triangle as it saves on this many rays.
const RAYS_PER_TRIANGLE: u64 = 2;
/// How many [`RayQuery::detail_points`] a scene has.
const DETAIL_POINTS: Sampling = Sampling { points: 256, primitives: 60_000 };
/// The vertices among which its summits are found.
const SUMMIT_CANDIDATES: usize = 150_000;
/// Rounding may put a vertex this many radii outside the subject's box.
const SUBJECT_TOLERANCE: f64 = 1e-6;

/// Everything that is drawn and searched. A clone shares the geometry and textures, and has instances of its own.
#[derive(Clone, Debug)]
pub struct Scene {
    tables: Tables,
    warnings: Vec<Warning>,
    side_files: Vec<PathBuf>,
    entry: Option<String>,
    contents: Arc<Contents>,
    up_guess: Option<UpGuess>,
    derived: Arc<Derived>,
    lazy: Arc<Lazy>,
    id: u64,
}

/// What is built on first use, and dropped when an instance changes.
#[derive(Debug, Default)]
struct Lazy {
    flat: OnceLock<Option<Arc<FlatBvh>>>,
    wide: OnceLock<WideRayCaster>,
    /// The same with glass, for a [`RayWalker`].
    wide_crossings: OnceLock<WideBvh>,
    landmarks: OnceLock<Landmarks>,
}

/// What is computed again whenever the instance table changes.
#[derive(Debug)]
struct Derived {
    instance_bounds: Vec<Bounds>,
    bounds: Bounds,
    subject: Bounds,
    subject_instances: Vec<usize>,
    top_level: TopLevel,
    revision: u64,
}

impl Derived {
    fn new(tables: &Tables, previous: Option<&Self>) -> Self {
        Self::with_subject(tables, previous, None)
    }

    /// The `subject` is measured unless it is given.
    fn with_subject(tables: &Tables, previous: Option<&Self>, subject: Option<Bounds>) -> Self {
        static REVISIONS: AtomicU64 = AtomicU64::new(0);
        let instances = &tables.instances;
        let bounds_of = |(i, transform): (usize, &DAffine3)| match tables.mesh_of(i) {
            mesh if mesh.index_count > 0 && transform.is_finite() => mesh.bounds.transformed(transform),
            _ => Bounds::EMPTY,
        };
        let instance_bounds: Vec<Bounds> = instances.transforms().iter().enumerate().map(bounds_of).collect();
        let inverses: Vec<DAffine3> = instances.transforms().iter().map(invert).collect();

        let has_bit = |i: usize, bit: u8| instances.masks()[i] & bit != 0;
        let visible: Vec<usize> = (0..instances.len())
            .filter(|&i| !instance_bounds[i].is_empty() && has_bit(i, visibility::CAMERA))
            .collect();
        let bounds = visible.iter().fold(Bounds::EMPTY, |bounds, &i| bounds.union(instance_bounds[i]));

        let marked: Vec<usize> = visible.iter().copied().filter(|&i| has_bit(i, visibility::SUBJECT)).collect();
        let subject_instances = if marked.is_empty() { visible } else { marked };
        let has_same_subject = |previous: &Self| {
            let is_unmoved = |&i: &usize| {
                previous.top_level.inverse_transforms[i] == inverses[i]
                    && previous.instance_bounds[i] == instance_bounds[i]
            };
            previous.subject_instances == subject_instances && subject_instances.iter().all(is_unmoved)
        };
        let subject = subject.unwrap_or_else(|| match previous {
            // Measuring samples triangles, which is too slow for each frame in which something else moves.
            Some(previous) if has_same_subject(previous) => previous.subject,
            _ => subject::bounds(tables, &subject_instances),
        });

        let origin = if subject.is_empty() { DVec3::ZERO } else { subject.center() };
        let top_level = TopLevel::new(tables, &instance_bounds, inverses, origin);
        let revision = REVISIONS.fetch_add(1, Ordering::Relaxed);
        Self { instance_bounds, bounds, subject, subject_instances, top_level, revision }
    }
}

impl Scene {
    pub(crate) fn new(tables: Tables, warnings: Vec<Warning>, contents: Contents, up_guess: Option<UpGuess>) -> Self {
        let derived = Derived::new(&tables, None);
        Self {
            id: derived.revision,
            derived: derived.into(),
            lazy: Arc::default(),
            tables,
            warnings,
            side_files: Vec::new(),
            entry: None,
            contents: contents.into(),
            up_guess,
        }
    }

    pub(crate) fn with_source(self, side_files: Vec<PathBuf>, entry: Option<String>) -> Self {
        Self { side_files, entry, ..self }
    }

    pub(crate) fn tables(&self) -> &Tables {
        &self.tables
    }

    fn landmarks(&self) -> &Landmarks {
        self.lazy.landmarks.get_or_init(|| Landmarks {
            detail_points: self
                .surface_points(Density::Detail, DETAIL_POINTS)
                .iter()
                .map(|point| point.position)
                .collect(),
            summits: surface::summits(&self.subject_points(SUMMIT_CANDIDATES), self.subject()),
        })
    }

    fn surface_points(&self, density: Density, sampling: Sampling) -> Vec<SurfacePoint> {
        surface::points(&self.tables, &self.derived.subject_instances, self.tolerant_subject(), density, sampling)
    }

    fn tolerant_subject(&self) -> Bounds {
        self.subject().grown(self.subject().radius() * SUBJECT_TOLERANCE)
    }

    /// What its file lists by name.
    pub fn contents(&self) -> &Contents {
        &self.contents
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
        &self.tables.authored
    }

    /// Moves, adds or hides instances, then rebuilds the bounds and the top of the BVH.
    ///
    /// # Panics
    /// If an added instance names a mesh that the scene does not have.
    pub fn edit_instances(&mut self, edit: impl FnOnce(&mut Instances)) {
        edit(&mut self.tables.instances);
        self.derived = Derived::new(&self.tables, Some(&self.derived)).into();
        self.lazy = Arc::default();
    }

    /// Vertices, meshes, clusters and the bottom of the BVH.
    pub fn geometry(&self) -> &Geometry {
        &self.tables.geometry
    }

    /// The material table.
    pub fn materials(&self) -> &[Material] {
        &self.tables.materials
    }

    /// The textures that the materials name.
    pub fn textures(&self) -> &[Texture] {
        &self.tables.textures
    }

    /// The instance table.
    pub fn instances(&self) -> &Instances {
        &self.tables.instances
    }

    /// Each instance's box in the scene; empty for one that has nothing to draw.
    #[inline]
    pub fn instance_bounds(&self) -> &[Bounds] {
        &self.derived.instance_bounds
    }

    /// Each instance's transform from the scene's space to its mesh's.
    pub fn inverse_transforms(&self) -> &[DAffine3] {
        &self.derived.top_level.inverse_transforms
    }

    /// The top of the BVH. Its items are instances, and its boxes are relative to [`Scene::origin`].
    pub fn top_level(&self) -> &Bvh {
        &self.derived.top_level.bvh
    }

    /// One tree over every placed triangle, unless the scene is too large for that. The first call after an edit builds
    /// it.
    pub fn flat_bvh(&self) -> Option<&Arc<FlatBvh>> {
        let flat = &self.lazy.flat;
        // It is built outside the cell: a rayon thread that waits inside could take up another job that needs it.
        let build = || flatten(&self.tables, &self.derived.top_level, self.instance_bounds(), self.subject().radius());
        let built = flat.get().is_none().then(|| build().map(Arc::new));
        flat.get_or_init(|| built.flatten()).as_ref()
    }

    /// For one thread's part of a job that casts about this many `rays` in all.
    pub fn ray_walker(&self, rays: usize) -> RayWalker<'_> {
        let wide = self
            .flat_bvh_for(rays)
            .map(|flat| (&**flat, self.lazy.wide_crossings.get_or_init(|| crossings::collapse(&self.tables, flat))));
        let radius = self.subject().radius();
        RayWalker::new(&self.tables, &self.derived.top_level, if radius.is_normal() { radius } else { 1.0 }, wide)
    }

    /// The flat BVH, if building a wide one from it pays off over this many `rays`.
    fn flat_bvh_for(&self, rays: usize) -> Option<&Arc<FlatBvh>> {
        (self.tables.primitive_count() * RAYS_PER_TRIANGLE <= rays as u64).then(|| self.flat_bvh()).flatten()
    }

    /// Whether an instance is only there to draw an outline round another, and so must stop no light.
    pub fn is_outline_hull(&self, instance: usize) -> bool {
        hull::is_outline_hull(self, instance)
    }

    /// A point near the subject. Positions relative to it keep their precision in f32.
    pub fn origin(&self) -> DVec3 {
        self.derived.top_level.origin
    }

    /// The box round everything that cameras see.
    pub fn bounds(&self) -> Bounds {
        self.derived.bounds
    }

    /// The box round what the scene is about, without distant outliers and ground that runs to the horizon.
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
        (0..self.instances().len()).map(|instance| self.primitive_count_of(instance)).sum()
    }

    /// Those of one `instance`. The surface that stands in for splats has none.
    pub fn primitive_count_of(&self, instance: usize) -> u64 {
        let mesh = self.tables.mesh_of(instance);
        if mesh.splats.is_some() { 0 } else { mesh.primitive_count().into() }
    }

    /// Gaussian splats, with every instance counted.
    pub fn splat_count(&self) -> u64 {
        let clouds = (0..self.instances().len()).filter_map(|instance| self.tables.mesh_of(instance).splats.as_ref());
        clouds.map(|cloud| cloud.count as u64).sum()
    }

    /// Vertices of the subject, in the scene's space: all of them, or about `max_count` taken evenly and the outermost.
    pub fn subject_points(&self, max_count: usize) -> Vec<DVec3> {
        let instances = &self.derived.subject_instances;
        let sampled = subject::sample_primitives(&self.tables, instances, max_count.div_ceil(3)).flatten();
        let outermost = subject::extreme_points(&self.tables, instances, max_count.div_ceil(EXTREME_POINTS));
        let within = self.tolerant_subject();
        sampled.chain(outermost).filter(|&point| within.contains(point)).collect()
    }
}

impl RayQuery for Scene {
    fn subject(&self) -> Bounds {
        self.derived.subject
    }

    fn playable(&self) -> Bounds {
        subject::playable(self.derived.subject, self.tables.authored.colliders)
    }

    fn cameras(&self) -> &[Camera] {
        &self.tables.authored.cameras
    }

    fn detail_points(&self) -> &[DVec3] {
        &self.landmarks().detail_points
    }

    fn summits(&self) -> &[DVec3] {
        &self.landmarks().summits
    }

    fn cast(&self, origin: DVec3, direction: DVec3, max_distance: f64) -> Option<Hit> {
        self.derived.top_level.cast(&self.tables, origin, direction, max_distance)
    }

    fn leaves_solid(&self, origin: DVec3, direction: DVec3, max_distance: f64) -> bool {
        self.derived.top_level.leaves_solid(&self.tables, origin, direction, max_distance)
    }

    fn is_clear(&self, from: DVec3, to: DVec3) -> bool {
        self.derived.top_level.is_clear(&self.tables, from, to)
    }

    fn accelerated(&self, rays: usize) -> Option<&dyn RayQuery> {
        let flat = self.flat_bvh_for(rays)?;
        let build = || {
            WideRayCaster::new(
                self.tables.clone(),
                flat.clone(),
                self.subject(),
                self.landmarks().clone(),
                self.origin(),
            )
        };
        Some(self.lazy.wide.get_or_init(build))
    }
}
