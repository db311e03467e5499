//! Benchmarks of whole jobs, loading, the renderer, the scorer, the two together, the pass, the search, the first shots,
//! adaptive quality and streaming.

mod adaptive;
mod job;
mod load;
mod pass;
mod pipeline;
mod plot;
mod render;
mod report;
mod scenes;
mod score;
mod search;
mod shots;
#[cfg(feature = "stream")]
mod stream;
mod timing;
mod usage;

pub use adaptive::{AdaptiveWorkload, adaptive};
pub use job::{JobWorkload, job};
pub use load::load;
pub use pass::pass;
pub use pipeline::pipeline;
pub use render::render;
pub use report::Report;
pub use scenes::{export, scene};
pub use score::score;
pub use search::{SearchWorkload, search};
pub use shots::{ShotsWorkload, shots};
#[cfg(feature = "stream")]
pub use stream::{StreamWorkload, stream};
pub use timing::Workload;
