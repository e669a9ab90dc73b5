//! Reads FBX, as text or binary, with the ufbx library.

mod geometry;
mod materials;
mod reader;
mod roles;
mod transforms;

pub(super) use reader::read_fbx;
