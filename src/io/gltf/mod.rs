//! glTF 2.0, as `.gltf` or `.glb`.
//!
//! The JSON is kept as it was parsed and is appended to, so that unknown extensions and exact numbers are preserved.
//! Each item that reading needs is validated and deserialised when it is first accessed.

mod accessor;
mod animation;
mod bake_writer;
mod baked_material;
mod baked_primitive;
mod builder;
mod cameras;
mod compression;
mod container;
mod draw_list;
mod elements;
mod extension_files;
mod flatten;
mod geometry;
mod gpu_instancing;
mod hierarchy;
mod json;
mod lines;
mod lods;
mod material_reader;
mod material_writer;
mod model_writer;
mod morph_targets;
mod motions;
mod node_chain;
mod node_transform;
mod primitive;
mod provenance;
mod scene_writer;
mod source;
mod uri;
mod usage;
mod vertex_storage;

pub(super) use builder::Builder;
pub(super) use material_reader::collect_missing_alpha_warnings;
pub(super) use model_writer::ModelWriter;
pub(super) use primitive::AttributeSet;
pub(super) use scene_writer::SceneWriter;
pub(super) use source::Source;
