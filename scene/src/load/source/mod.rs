//! Where side files come from: the asset's own folder or archive, and never the network.

mod archive;
mod folder;
mod lookup;
mod names;
mod neighbours;
mod resolver;

pub use archive::Archive;
pub use folder::Folder;
pub use names::{decode_name, fold_name, shown_name};
pub use neighbours::Neighbours;
pub use resolver::Resolver;
