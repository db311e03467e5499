//! What the `belvedere` command's benchmarks and checks, and the training recipe, reach into. It is not API, and
//! changes without notice.

pub use crate::device::selection::uuid_text;
pub use crate::input::text::read as read_text;
pub use crate::job::memory::{of_process as process_memory, proc_field};
pub use crate::output::camera_list::PATH_RATE;
pub use crate::output::folder::OutputFolder;
pub use crate::output::names::SHOTS_FILE;
pub use crate::scene_setup::shape_features::{up_measures, world_measures};
pub use crate::scoring::hand_off::{HandOff, Tiles};
pub use crate::search_loop::ray_cameras::{opening_camera, sample_cameras};
#[cfg(feature = "stream")]
pub use crate::stream::serve::scene_exposure;
pub use crate::tiles::pipeline::{BatchResult, TileClient, TilePipeline};
pub use crate::understanding::outside_views::{OutsideViews, Slant};
