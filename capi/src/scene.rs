//! A scene on the device, whose instances can change.

use std::ffi::c_char;
use std::num::NonZeroU32;
use std::sync::{Arc, Mutex};

use belvedere::glam::Vec3;
use belvedere::renderer::{Backend, Background, Exposure, PathTracing, Renderer, SunPosition, Tonemap};
use belvedere::scene::{self, LoadOptions, Scene};
use belvedere::{Error, FrontChances, LightName, LightOptions, LookOptions, Mode, Viewfinder};

use crate::builder::{BvBuilder, Parts};
use crate::call::{call, create, destroy};
use crate::context::{BV_LOG_INFO, BvContext, Context};
use crate::input::{descriptor, fill, flags, given, offer, one_of, path, set};
use crate::instances::{BvInstanceDesc, Row, Table};
use crate::lock::lock;
use crate::memory::{INDEX_BYTES, INSTANCE_BYTES, Reservation, TEXEL_BYTES, VERTEX_BYTES};
use crate::status::{BvStatus, Result, usage};
use crate::values::{self, BV_MODE_OBJECT, BV_MODE_WORLD, BvBounds};

pub const BV_BACKGROUND_ENVIRONMENT: u32 = 0;
pub const BV_BACKGROUND_TRANSPARENT: u32 = 1;
pub const BV_BACKGROUND_COLOR: u32 = 2;
/// Rays on datacentre cards, and the rasteriser elsewhere.
pub const BV_BACKEND_AUTO: u32 = 0;
pub const BV_BACKEND_RASTER: u32 = 1;
pub const BV_BACKEND_TRACE: u32 = 2;
/// Use `exposure`, and meter nothing.
pub const BV_SCENE_FIXED_EXPOSURE: u32 = 1;
/// The ACES tone curve, in place of Khronos PBR Neutral.
pub const BV_SCENE_ACES: u32 = 2;
/// Use `sun_azimuth` and `sun_elevation`, and do not choose a sun for each picture.
pub const BV_SCENE_FIXED_SUN: u32 = 4;
/// Cast no shadow on the ground under the scene.
pub const BV_SCENE_NO_SHADOW: u32 = 8;
/// Add no fill light, ground, haze or bloom.
pub const BV_SCENE_PHYSICAL: u32 = 16;
/// Draw final pictures with the path tracer.
pub const BV_SCENE_PHOTO: u32 = 32;
/// Day for a world, and the studio for an object.
pub const BV_LIGHT_AUTO: u32 = 0;
pub const BV_LIGHT_DAY: u32 = 1;
pub const BV_LIGHT_GOLDEN: u32 = 2;
pub const BV_LIGHT_OVERCAST: u32 = 3;
pub const BV_LIGHT_NIGHT: u32 = 4;
pub const BV_LIGHT_STUDIO: u32 = 5;

/// How a scene is lit and shown.
#[repr(C)]
pub struct BvSceneDesc {
    pub size: usize,
    /// The path of an equirectangular .hdr or .exr file, which replaces the sky or the studio.
    pub environment: *const c_char,
    /// A BV_MODE_ value.
    pub mode: u32,
    /// A BV_BACKEND_ value.
    pub backend: u32,
    /// A BV_BACKGROUND_ value.
    pub background: u32,
    pub background_color: [f32; 3],
    /// In stops.
    pub exposure: f32,
    /// BV_SCENE_ bits.
    pub flags: u32,
    /// A BV_LIGHT_ value.
    pub light: u32,
    /// In degrees: round from +Z towards +X, and up from the horizon.
    pub sun_azimuth: f32,
    pub sun_elevation: f32,
    /// In degrees, anticlockwise as seen from above.
    pub environment_rotation: f32,
    /// An f-number for depth of field, or zero for none.
    pub aperture: f32,
    /// Paths for each pixel with BV_SCENE_PHOTO, or zero for as many as it needs.
    pub samples: u32,
}

#[repr(C)]
pub struct BvSceneInfo {
    pub size: usize,
    /// The box round the subject.
    pub bounds: BvBounds,
    /// BV_MODE_WORLD or BV_MODE_OBJECT.
    pub mode: u32,
    pub mesh_count: u32,
    pub instance_count: u32,
}

/// A scene on the device. Its instances can change at any time, and each job or batch sees them as they were when it
/// started.
pub struct BvScene(pub(crate) Arc<Level>);

pub(crate) struct Level {
    pub mode: Mode,
    pub front: Option<FrontChances>,
    pub renderer: Arc<Renderer>,
    state: Mutex<State>,
    pub context: Arc<Context>,
}

struct State {
    scene: Scene,
    table: Table,
    /// Whether the table has changed since the scene took it.
    is_stale: bool,
    reservation: Reservation,
}

unsafe fn look(desc: *const BvSceneDesc) -> Result<(Option<Mode>, LookOptions)> {
    let desc = descriptor(desc)?;
    let [is_fixed, is_aces, has_fixed_sun, no_shadow, physical, is_photo] = flags(desc.flags)?;
    let color = Vec3::from(desc.background_color);
    if !((-30.0..=30.0).contains(&desc.exposure) && color == color.clamp(Vec3::ZERO, Vec3::ONE)) {
        return Err(usage("the exposure must be from -30 to 30, and the background's colour from 0 to 1"));
    }
    let names =
        [LightName::Auto, LightName::Day, LightName::Golden, LightName::Overcast, LightName::Night, LightName::Studio];
    let light = LightOptions {
        name: Some(one_of(desc.light, &names, "the light")?),
        sun: has_fixed_sun.then_some(SunPosition { azimuth: desc.sun_azimuth, elevation: desc.sun_elevation }),
        rotation: set(desc.environment_rotation),
        aperture: set(desc.aperture),
        no_shadow,
        physical,
        pale_backdrop: false,
    };
    let look = LookOptions {
        light,
        path_tracing: is_photo.then_some(PathTracing { samples: NonZeroU32::new(desc.samples) }),
        backend: one_of(desc.backend, &[None, Some(Backend::Raster), Some(Backend::Trace)], "the back end")?,
        environment: path(desc.environment),
        background: one_of(
            desc.background,
            &[Background::Environment, Background::Transparent, Background::Color(color)],
            "the background",
        )?,
        tonemap: if is_aces { Tonemap::Aces } else { Tonemap::Neutral },
        exposure: if is_fixed { Exposure::Fixed(desc.exposure) } else { Exposure::Auto },
    };
    Ok((values::mode(desc.mode)?, look))
}

impl Level {
    pub unsafe fn of(handle: *mut BvScene) -> Result<Arc<Self>> {
        Ok(given(handle, "the scene")?.0.clone())
    }

    fn upload(context: Arc<Context>, mut state: State, (mode, look): (Option<Mode>, LookOptions)) -> Result<BvScene> {
        let machine = context.machine()?;
        state.table.follow(state.scene.instances());
        let scene = state.current();
        let viewfinder = context.run(|| Viewfinder::new(machine, &scene, mode, &look))?;
        context.log.write(BV_LOG_INFO, "renderer", &viewfinder.describe());
        context.log.warn(&viewfinder.warnings);
        let Viewfinder { mode, front, renderer, .. } = viewfinder;
        Ok(BvScene(Arc::new(Self { mode, front, renderer, state: state.into(), context })))
    }

    /// The scene as it is now.
    pub fn snapshot(&self) -> Scene {
        lock(&self.state).current()
    }
}

impl State {
    fn current(&mut self) -> Scene {
        if self.is_stale {
            self.scene.edit_instances(|instances| *instances = self.table.resolve());
            self.is_stale = false;
        }
        self.scene.clone()
    }
}

/// Builds clusters, levels of detail and a BVH, and uploads them, which takes about a second for a million triangles.
/// There must be a visible instance. Unless `desc` is wrong, the builder is left empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_scene_create(
    builder: *mut BvBuilder,
    desc: *const BvSceneDesc,
    scene: *mut *mut BvScene,
) -> BvStatus {
    create(scene, || {
        let BvBuilder { parts, context } = given(builder, "the builder")?;
        let look = look(desc)?;
        context.machine()?;
        let Parts { scene, table, reservation, .. } = std::mem::replace(&mut *lock(parts), Parts::new(context)?);
        let scene = context.run(|| scene.finish())?;
        Level::upload(context.clone(), State { scene, table, is_stale: true, reservation }, look)
    })
}

/// The same from any file that the `belvedere` command opens. Its instances have the ids from 1 to their count.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_scene_load(
    context: *mut BvContext,
    file: *const c_char,
    desc: *const BvSceneDesc,
    scene: *mut *mut BvScene,
) -> BvStatus {
    create(scene, || {
        let context = Context::of(context)?;
        let look = look(desc)?;
        let file = path(file).ok_or_else(|| usage("the path is null"))?;
        context.machine()?;
        let scene = context.run(|| scene::load(&file, &LoadOptions::default())).map_err(Error::from)?;
        let texels = scene.textures().iter().map(|texture| texture.size.pow(2) as usize).sum();
        let indices = scene.geometry().meshes.iter().map(|mesh| mesh.index_count as usize).sum();
        let counts = [scene.geometry().positions.len(), indices, scene.instances().len(), texels];
        let bytes = counts
            .into_iter()
            .zip([VERTEX_BYTES, INDEX_BYTES, INSTANCE_BYTES, TEXEL_BYTES])
            .map(|(count, each)| count as u64 * each);
        let reservation = context.memory.reserve(bytes.sum(), "the scene")?;
        Level::upload(context, State { scene, table: Table::default(), is_stale: false, reservation }, look)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_scene_info(scene: *mut BvScene, info: *mut BvSceneInfo) -> BvStatus {
    call(|| {
        let level = Level::of(scene)?;
        let scene = level.snapshot();
        let instance_count = lock(&level.state).table.count() as u32;
        let subject = Some(scene.subject()).filter(|subject| !subject.is_empty());
        let bounds = subject
            .map_or_else(BvBounds::default, |subject| BvBounds { min: subject.min.into(), max: subject.max.into() });
        let mode = if level.mode == Mode::World { BV_MODE_WORLD } else { BV_MODE_OBJECT };
        fill(info, || {
            Ok(BvSceneInfo { size: 0, bounds, mode, mesh_count: scene.geometry().meshes.len() as u32, instance_count })
        })
    })
}

unsafe fn edit(scene: *mut BvScene, body: impl FnOnce(&mut State, &Context) -> Result) -> BvStatus {
    call(|| {
        let level = Level::of(scene)?;
        let mut state = lock(&level.state);
        body(&mut state, &level.context).map(|()| state.is_stale = true)
    })
}

/// The new instance may get the id of one that was removed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_scene_add_instance(
    scene: *mut BvScene,
    desc: *const BvInstanceDesc,
    id: *mut u32,
) -> BvStatus {
    edit(scene, |State { scene, table, reservation, .. }, context| {
        offer(id, 0)?;
        let row = Row::read(desc, scene.geometry().meshes.len())?;
        reservation.absorb(context.memory.reserve(if table.has_hole() { 0 } else { INSTANCE_BYTES }, "an instance")?);
        offer(id, table.add(row)?)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_scene_get_instance(scene: *mut BvScene, id: u32, desc: *mut BvInstanceDesc) -> BvStatus {
    call(|| fill(desc, || Ok(lock(&Level::of(scene)?.state).table.get(id)?.describe())))
}

/// Moves, hides or shows an instance, or changes its mesh or its role.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_scene_set_instance(scene: *mut BvScene, id: u32, desc: *const BvInstanceDesc) -> BvStatus {
    edit(scene, |state, _| state.table.set(id, Row::read(desc, state.scene.geometry().meshes.len())?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_scene_remove_instance(scene: *mut BvScene, id: u32) -> BvStatus {
    edit(scene, |state, _| state.table.remove(id))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn bv_scene_destroy(scene: *mut BvScene) {
    destroy(scene);
}
