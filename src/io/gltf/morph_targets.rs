//! Writes the keyframes of added meshes as morph targets, and one animation that blends from each to the next.

use serde_json::{Value, json};

use super::builder::Builder;
use super::elements::into_bytes;
use super::json::get_or_insert_array;
use crate::scene::{AddedMesh, FRAME_RATE, Keyframe};

/// Returns the keyframes that differ from the base mesh, which has the last frame's positions and the peak opacities.
pub(super) fn list_targets(mesh: &AddedMesh) -> &[Keyframe] {
    let keyframes = mesh.animation.as_ref().map_or(&[][..], |animation| &animation.keyframes);
    match keyframes.split_last() {
        Some((last, others)) if mesh.opacities.is_empty() || last.opacities == mesh.opacities => others,
        _ => keyframes,
    }
}

/// Appends the sampler of the weights of `mesh`, and a channel for each of `node_indices`, to `animation`.
/// The default weights give the last frame.
pub(super) fn animate_weights(
    builder: &mut Builder,
    animation: &mut Value,
    mesh: &AddedMesh,
    mesh_index: usize,
    node_indices: &[usize],
) {
    let target_count = list_targets(mesh).len();
    let Some(keyframes) = mesh.animation.as_ref().map(|animation| &animation.keyframes).filter(|_| target_count > 0)
    else {
        return;
    };
    let list_weights = |keyframe: usize| (0..target_count).map(move |target| f32::from(target == keyframe));
    builder.json["meshes"][mesh_index]["weights"] = list_weights(keyframes.len() - 1).collect();
    let names = keyframes[..target_count].iter().map(|keyframe| format!("Frame {}", keyframe.frame));
    builder.json["meshes"][mesh_index]["extras"] = json!({ "targetNames": Vec::from_iter(names) });

    let times = keyframes.iter().map(|keyframe| (keyframe.frame as f64 / FRAME_RATE) as f32).collect();
    let weights = (0..keyframes.len()).flat_map(list_weights).collect();
    let sampler = json!({ "input": append_scalars(builder, times), "output": append_scalars(builder, weights) });
    let samplers = get_or_insert_array(animation, "samplers");
    let sampler_index = samplers.len();
    samplers.push(sampler);
    let create_channel =
        |node: &usize| json!({ "sampler": sampler_index, "target": { "node": node, "path": "weights" } });
    get_or_insert_array(animation, "channels").extend(node_indices.iter().map(create_channel));
}

/// Appends an accessor of `values`, and returns its index.
fn append_scalars(builder: &mut Builder, values: Vec<f32>) -> usize {
    let [min, max] = [f32::min, f32::max].map(|select| values.iter().copied().reduce(select));
    let count = values.len();
    let accessor = json!({
        "bufferView": builder.append_view(into_bytes(values)),
        "componentType": gltf::json::accessor::FLOAT,
        "count": count,
        "type": "SCALAR",
        "min": [min],
        "max": [max],
    });
    builder.push_item("accessors", accessor)
}
