//! Split rendering: [`serve()`] streams the far part of a scene. With the `viewer` feature, `play` or `replay` draws
//! the near part.
//!
//! An engine uses the [`parts`] instead: a [`parts::Player`] gives the far layer for [`crate::renderer::Frames`].

#[cfg(feature = "viewer")]
mod play;
pub(crate) mod serve;
mod setup;

use std::path::Path;

use parts::Token;

use crate::Error;
use crate::input::text;

pub use belvedere_stream as parts;
#[cfg(feature = "viewer")]
pub use play::{PlayOptions, ReplayedFrame, play, replay};
pub use serve::{ServeOptions, serve};

/// Reads a token from a file.
pub fn read_token(path: &Path) -> Result<Token, Error> {
    Ok(Token::new(&text::read(path)?)?)
}
