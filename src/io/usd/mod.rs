//! USD, as `.usd`, `.usda`, `.usdc` or `.usdz`, on the openusd crate.
//!
//! Reading composes the stage and keeps no part of it. Writing builds one layer, which sublayers a USD input.

mod animation;
mod context;
mod encoding;
mod hierarchy;
mod layer_builder;
mod material_reader;
mod material_writer;
mod mesh_reader;
mod mesh_writer;
mod point_instancer;
mod primvar;
mod reader;
mod resolver;
mod shapes;
mod size_check;
mod skinning;
mod source;
mod tessellation;
mod traversal;
mod writer;

pub(super) use reader::read_usd;
pub(super) use source::Source;
pub(super) use writer::Writer;
