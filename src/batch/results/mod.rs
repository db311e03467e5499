//! What a batch keeps in its output folder: results.jsonl, the gallery, each asset's folder, and the registry of ids.

pub mod asset_folder;
pub mod chosen_shots;
pub mod edits;
mod file_tree;
pub mod fingerprint;
pub mod gallery;
pub mod id_registry;
pub mod journal;
pub mod record;
pub mod shot_keys;
