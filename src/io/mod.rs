//! Reads scenes from glTF, USD, FBX, OBJ, PLY and STL files, and writes them out again with meshes added.
//!
//! [`read`] returns a [`Document`]: the triangles as a [`Scene`](crate::scene::Scene), and the source data that
//! [`Document::write`] preserves.

mod assets;
mod batch_writer;
mod config;
mod digest;
mod document;
mod document_writer;
mod encoded_image;
mod error;
#[cfg(feature = "fbx")]
mod fbx;
mod format;
mod frames;
mod geojson_lines;
mod gltf;
mod instance_transform;
pub mod limits;
mod mesh_layout;
mod model;
#[cfg(any(feature = "fbx", feature = "usd"))]
mod model_assembly;
mod obj;
mod opacity_map;
mod output;
mod pbr_material;
mod ply;
pub(crate) mod png;
mod polygon;
mod polylines;
mod proxy_geometry;
mod speckle_bands;
mod spool;
mod staged_file;
mod stl;
pub(crate) mod table;
pub(crate) mod text;
mod tokenizer;
#[cfg(any(feature = "fbx", feature = "usd"))]
mod triangle_mesh;
#[cfg(feature = "usd")]
mod usd;
#[cfg(any(feature = "fbx", feature = "usd"))]
mod uv_transform;
mod weather;
mod weight_image;

pub use config::ConfigError;
pub(crate) use digest::{hash_bytes, hash_files};
pub use document::{Document, ReadOptions, read};
pub use document_writer::{WriteOptions, WriteSummary};
pub(crate) use error::format_path;
pub use error::{Cause, Error};
pub use format::check_output_format;
pub(crate) use frames::format_frame_path;
pub(crate) use geojson_lines::{MapLines, get_crs_name, read_geojson_lines};
pub(crate) use output::OutputFiles;
pub use output::{check_writable, write_atomically};
pub(crate) use proxy_geometry::read_proxies;
pub(crate) use spool::{Chunk, Spool};
pub(crate) use staged_file::TEMPORARY_PREFIX;
pub(crate) use text::get_extension;
pub(crate) use weather::{WeatherRow, WeatherTable, read_weather_table};
pub(crate) use weight_image::read_weight_image;
