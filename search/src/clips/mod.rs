//! The paths of moving cameras.

mod fly_through;
mod leg;
mod route;
mod tour;
mod turntable;

pub use fly_through::FlyThrough;
pub use turntable::turntable;
