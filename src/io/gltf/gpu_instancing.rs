//! Writes the placements of a mesh with `EXT_mesh_gpu_instancing`.

use gltf::json::accessor::FLOAT;
use serde_json::{Value, json};

use super::builder::Builder;
use super::elements::into_bytes;
use super::json::get_array;
use super::source::Source;
use crate::io::instance_transform::InstanceTransform;

const GPU_INSTANCING: &str = "EXT_mesh_gpu_instancing";

/// Appends the attributes of `instances`, and makes `node` show them.
pub(super) fn append_instances(builder: &mut Builder, node: &mut Value, instances: &[InstanceTransform]) {
    // A reader without the extension would show only one copy.
    builder.require_extension(GPU_INSTANCING);
    let mut append_accessor = |element_type: &str, values: Vec<f32>| {
        let view = builder.append_view(into_bytes(values));
        let accessor =
            json!({ "bufferView": view, "componentType": FLOAT, "type": element_type, "count": instances.len() });
        builder.push_item("accessors", accessor)
    };
    let translation = append_accessor("VEC3", instances.iter().flat_map(|instance| instance.translation).collect());
    let rotation = append_accessor("VEC4", instances.iter().flat_map(|instance| instance.rotation).collect());
    let scale = append_accessor("VEC3", instances.iter().flat_map(|instance| instance.scale).collect());
    node["extensions"][GPU_INSTANCING] =
        json!({ "attributes": { "TRANSLATION": translation, "ROTATION": rotation, "SCALE": scale } });
}

impl Source {
    pub(in crate::io) fn uses_gpu_instancing(&self) -> bool {
        get_array(&self.json, "extensionsUsed").iter().any(|name| name == GPU_INSTANCING)
    }
}
