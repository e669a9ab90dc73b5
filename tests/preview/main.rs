//! The preview renderer.

#[path = "../common/mod.rs"]
mod common;
mod fixtures;
mod framing;
mod overlays;
mod shading;
