//! The strategies that the default one is measured against.

mod panotree;
mod random;

pub use panotree::{PanoTree, PanoTreeSettings};
pub use random::Random;
