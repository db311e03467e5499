//! Checks that this machine's drivers compute what they should.

mod hand_off;
mod kernels;
mod pictures;
mod result;

pub use hand_off::hand_off;
pub use kernels::kernels;
pub use pictures::pictures;
