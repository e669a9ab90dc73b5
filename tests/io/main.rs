//! Reading and writing files, through the public interface.

mod added;
mod attributes;
mod baking;
#[path = "../common/mod.rs"]
mod common;
mod companions;
mod config;
mod errors;
#[cfg(feature = "fbx")]
mod fbx;
mod fixtures;
mod frames;
mod gltf_assets;
mod gltf_reading;
mod gltf_visibility;
mod gltf_writing;
mod instancing;
mod lods;
mod mtl;
mod mutation;
mod obj;
mod ply;
mod safety;
mod stl;
#[cfg(feature = "usd")]
mod usd_fixtures;
#[cfg(feature = "usd")]
mod usd_reading;
#[cfg(feature = "usd")]
mod usd_safety;
#[cfg(feature = "usd")]
mod usd_surfaces;
#[cfg(feature = "usd")]
mod usd_writing;
