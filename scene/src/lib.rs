//! Loads 3D files into Belvedere's structure-of-arrays scene.
