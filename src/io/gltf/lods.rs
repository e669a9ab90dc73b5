//! Attaches the coarser levels of an added mesh to its nodes, with `MSFT_lod`.
//!
//! Their nodes belong to no scene, so a reader without the extension shows only the finest level.

use serde_json::json;

use super::builder::Builder;

const LOD_EXTENSION: &str = "MSFT_lod";

/// Appends a copy of each of `node_indices` for each of `mesh_indices`, which are in order of decreasing detail.
pub(super) fn append_lod_nodes(builder: &mut Builder, node_indices: &[usize], mesh_indices: &[usize]) {
    for &node_index in node_indices.iter().filter(|_| !mesh_indices.is_empty()) {
        builder.list_extension("extensionsUsed", LOD_EXTENSION);
        let append_level = |&mesh_index: &usize| {
            let mut node = builder.json["nodes"][node_index].clone();
            (node["name"], node["mesh"]) = (builder.json["meshes"][mesh_index]["name"].clone(), mesh_index.into());
            builder.push_item("nodes", node)
        };
        let level_nodes: Vec<usize> = mesh_indices.iter().map(append_level).collect();
        builder.json["nodes"][node_index]["extensions"][LOD_EXTENSION] = json!({ "ids": level_nodes });
    }
}
