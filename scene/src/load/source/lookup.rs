//! The result of looking a name up in a folder or an archive.

pub enum Lookup<T> {
    Found(T),
    Missing,
    /// It leads out of the asset's root.
    Outside,
    /// It leads into what belongs to another upload.
    OtherUpload,
}
