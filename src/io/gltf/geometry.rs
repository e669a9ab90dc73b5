//! Encodes triangles and their attributes as a primitive, uncompressed or with meshopt.

use std::array::from_fn;

use bytemuck::Pod;
use bytes::Bytes;
use gltf::json::accessor::{BYTE, FLOAT, UNSIGNED_INT, UNSIGNED_SHORT};
use gltf::json::buffer::{ARRAY_BUFFER, ELEMENT_ARRAY_BUFFER};
use rayon::prelude::*;
use serde_json::{Value, json};

use super::builder::Builder;
use super::elements::into_bytes;
use super::json::get_or_insert_array;
use crate::io::model::{PARALLEL_GRAIN_SIZE, gather_attribute, zero_non_finite};
use crate::io::pbr_material::saturate;
use crate::mesh::compact_indices;

const _: () = assert!(cfg!(target_endian = "little"), "attributes are written in the native byte order");

/// The quantisation bits between zero and the maximum magnitude. A position step is 1 mm at a maximum of 500 m.
const POSITION_BITS: i32 = 19;
const UV_BITS: i32 = 18;
const DEPTH_BITS: i32 = 12;
const UNIT_BITS: i32 = 9;

/// Each attribute has one value for each position, or is empty.
#[derive(Default)]
pub(super) struct Geometry {
    pub positions: Vec<[f32; 3]>,
    /// Of unit length.
    pub normals: Vec<[f32; 3]>,
    pub uvs: Vec<[f32; 2]>,
    pub colours: Vec<[f32; 4]>,
    pub depths: Vec<[f32; 1]>,
    pub arrival_times: Vec<[f32; 1]>,
    pub targets: Vec<MorphTarget>,
    pub triangles: Vec<[u32; 3]>,
}

/// The differences from the attributes of a [`Geometry`]. Each has one value for each position, or is empty.
pub(super) struct MorphTarget {
    pub positions: Vec<[f32; 3]>,
    pub normals: Vec<[f32; 3]>,
    pub colours: Vec<[f32; 4]>,
}

impl MorphTarget {
    /// `position_exponent` is that of the quantisation step, if the target is compressed.
    fn encode(self, target_index: usize, position_exponent: Option<i32>) -> [Stream; 3] {
        let unit_exponent = position_exponent.map(|_| compute_step_exponent(1.0, UNIT_BITS));
        let streams = [
            encode_floats("POSITION", self.positions, position_exponent),
            encode_floats("NORMAL", self.normals, unit_exponent),
            encode_floats("COLOR_0", self.colours, unit_exponent),
        ];
        streams.map(|stream| Stream { target_index: Some(target_index), ..stream })
    }
}

#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Uncompressed,
    /// `max_coordinate` is the maximum magnitude in all meshes that share one quantisation grid.
    Meshopt {
        max_coordinate: f32,
    },
}

/// An encoded attribute or index array.
struct Stream {
    /// `None` for the indices.
    attribute_name: Option<String>,
    /// The index of its morph target, if it belongs to one.
    target_index: Option<usize>,
    accessor: Value,
    byte_stride: usize,
    count: usize,
    bytes: Bytes,
    /// The meshopt filter, if `bytes` is compressed.
    filter: Option<&'static str>,
}

/// Encoding does not use the [`Builder`], so primitives can be encoded in parallel.
pub(super) struct EncodedPrimitive(Vec<Stream>);

impl Geometry {
    pub fn encode(mut self, encoding: Encoding) -> EncodedPrimitive {
        let is_compressed = matches!(encoding, Encoding::Meshopt { .. });
        if is_compressed {
            self.optimize_vertex_order();
        }
        let Self { positions, normals, uvs, colours, depths, arrival_times, targets, triangles } = self;
        let vertex_count = positions.len();
        let quantize_colour = |colour: &[f32; 4]| colour.map(|channel| (saturate(channel) * 65535.0).round() as u16);
        let colours: Vec<_> = colours.iter().map(quantize_colour).collect();
        let colour_accessor = json!({ "componentType": UNSIGNED_SHORT, "type": "VEC4", "normalized": true });
        let streams = match encoding {
            Encoding::Uncompressed => [
                encode_floats("POSITION", positions, None),
                encode_floats("NORMAL", normals, None),
                encode_floats("TEXCOORD_0", uvs, None),
                encode_attribute("COLOR_0", colour_accessor, colours, None),
                encode_floats("_DEPTH", depths, None),
            ],
            Encoding::Meshopt { max_coordinate } => {
                let normals: Vec<_> = normals.iter().map(|&[x, y, z]| [x, y, z, 0.0]).collect();
                let normal_accessor = json!({ "componentType": BYTE, "type": "VEC3", "normalized": true });
                let uv_exponent = compute_step_exponent(find_max_magnitude(&uvs), UV_BITS);
                let depth_exponent = compute_step_exponent(find_max_magnitude(&depths), DEPTH_BITS);
                [
                    encode_floats("POSITION", positions, Some(compute_step_exponent(max_coordinate, POSITION_BITS))),
                    encode_attribute(
                        "NORMAL",
                        normal_accessor,
                        meshopt::encode_filter_oct::<i8>(&normals, 8),
                        Some("OCTAHEDRAL"),
                    ),
                    encode_floats("TEXCOORD_0", uvs, Some(uv_exponent)),
                    encode_attribute("COLOR_0", colour_accessor, colours, Some("NONE")),
                    encode_floats("_DEPTH", depths, Some(depth_exponent)),
                ]
            }
        };
        let index_stream = encode_indices(triangles.into_flattened(), vertex_count, is_compressed);
        let position_exponent = match encoding {
            Encoding::Uncompressed => None,
            Encoding::Meshopt { max_coordinate } => Some(compute_step_exponent(max_coordinate, POSITION_BITS)),
        };
        let arrival_stream =
            encode_floats("_ARRIVAL", arrival_times, position_exponent.map(|_| compute_step_exponent(1.0, DEPTH_BITS)));
        let target_streams =
            targets.into_iter().enumerate().flat_map(|(index, target)| target.encode(index, position_exponent));
        EncodedPrimitive(
            streams
                .into_iter()
                .chain([arrival_stream])
                .chain(target_streams)
                .filter(|stream| stream.count > 0)
                .chain([index_stream])
                .collect(),
        )
    }

    /// Reorders triangles and vertices for locality, on which meshopt's compression ratio depends.
    fn optimize_vertex_order(&mut self) {
        meshopt::optimize_vertex_cache_in_place(self.triangles.as_flattened_mut(), self.positions.len());
        let vertex_order = compact_indices(&mut self.triangles);
        self.positions = gather_attribute(&self.positions, &vertex_order);
        self.normals = gather_attribute(&self.normals, &vertex_order);
        self.uvs = gather_attribute(&self.uvs, &vertex_order);
        self.colours = gather_attribute(&self.colours, &vertex_order);
        self.depths = gather_attribute(&self.depths, &vertex_order);
        self.arrival_times = gather_attribute(&self.arrival_times, &vertex_order);
        for target in &mut self.targets {
            target.positions = gather_attribute(&target.positions, &vertex_order);
            target.normals = gather_attribute(&target.normals, &vertex_order);
            target.colours = gather_attribute(&target.colours, &vertex_order);
        }
    }
}

impl EncodedPrimitive {
    /// Appends uncompressed `indices` and named `attributes`, and returns the JSON of a primitive without a material.
    pub fn append_floats<const N: usize>(
        builder: &mut Builder,
        indices: Vec<u32>,
        vertex_count: usize,
        attributes: Vec<(String, Vec<[f32; N]>)>,
    ) -> Value {
        let streams = attributes.into_iter().map(|(name, values)| encode_floats(&name, values, None));
        Self(streams.chain([encode_indices(indices, vertex_count, false)]).collect())
            .append_streams(builder, json!({ "attributes": {} }))
    }

    /// Appends the buffer views and accessors, and returns the primitive's JSON.
    pub fn append_to(self, builder: &mut Builder, material_index: usize) -> Value {
        self.append_streams(builder, json!({ "attributes": {}, "material": material_index }))
    }

    fn append_streams(self, builder: &mut Builder, mut primitive: Value) -> Value {
        for Stream { attribute_name, target_index, mut accessor, byte_stride, count, bytes, filter } in self.0 {
            let view_index = match filter {
                None => builder.append_view(bytes),
                Some(filter) => {
                    let mode = if attribute_name.is_some() { "ATTRIBUTES" } else { "TRIANGLES" };
                    let extension =
                        json!({ "mode": mode, "filter": filter, "byteStride": byte_stride, "count": count });
                    builder.append_compressed_view(bytes, count * byte_stride, extension)
                }
            };
            if filter == Some("OCTAHEDRAL") {
                builder.require_extension("KHR_mesh_quantization");
            }
            (accessor["bufferView"], accessor["count"]) = (view_index.into(), count.into());
            let accessor_index = builder.push_item("accessors", accessor).into();
            let view = &mut builder.json["bufferViews"][view_index];
            if let Some(name) = attribute_name {
                (view["target"], view["byteStride"]) = (ARRAY_BUFFER.into(), byte_stride.into());
                let attributes = match target_index {
                    Some(index) => {
                        let targets = get_or_insert_array(&mut primitive, "targets");
                        targets.resize(index + 1, json!({}));
                        &mut targets[index]
                    }
                    None => &mut primitive["attributes"],
                };
                attributes[name] = accessor_index;
            } else {
                view["target"] = ELEMENT_ARRAY_BUFFER.into();
                primitive["indices"] = accessor_index;
            }
        }
        primitive
    }
}

fn find_max_magnitude<const N: usize>(values: &[[f32; N]]) -> f32 {
    values.iter().copied().flat_map(zero_non_finite).map(f32::abs).fold(0.0, f32::max)
}

/// Returns the base-2 exponent of a step such that `max_magnitude` is at most 2^`bit_count` steps.
fn compute_step_exponent(max_magnitude: f32, bit_count: i32) -> i32 {
    (max_magnitude.log2().ceil().max(-80.0) as i32 - bit_count).min(100)
}

/// The minimum and the maximum of each component.
pub(super) type ComponentBounds<const N: usize> = ([f32; N], [f32; N]);

/// Comparisons are faster than `f32::min` and `f32::max`, and no value is NaN.
pub(super) fn merge_bounds<const N: usize>(
    (min, max): ComponentBounds<N>,
    (other_min, other_max): ComponentBounds<N>,
) -> ComponentBounds<N> {
    (
        from_fn(|axis| if other_min[axis] < min[axis] { other_min[axis] } else { min[axis] }),
        from_fn(|axis| if other_max[axis] > max[axis] { other_max[axis] } else { max[axis] }),
    )
}

/// With a `step_exponent`, `values` are rounded to multiples of that power of two, and compressed.
fn encode_floats<const N: usize>(name: &str, mut values: Vec<[f32; N]>, step_exponent: Option<i32>) -> Stream {
    let step = step_exponent.map(|exponent| 2f32.powi(exponent));
    let empty_bounds = ([f32::MAX; N], [f32::MIN; N]);
    let quantize_value = |value: &mut [f32; N]| {
        *value =
            zero_non_finite(*value).map(|component| step.map_or(component, |step| (component / step).round() * step));
        (*value, *value)
    };
    let (min, max) = values
        .par_chunks_mut(PARALLEL_GRAIN_SIZE)
        .map(|chunk| chunk.iter_mut().map(quantize_value).fold(empty_bounds, merge_bounds))
        .reduce(|| empty_bounds, merge_bounds);
    let element_type = ["SCALAR", "VEC2", "VEC3", "VEC4"][N - 1];
    let accessor = json!({ "componentType": FLOAT, "type": element_type, "min": min[..], "max": max[..] });
    match step_exponent.zip(step) {
        None => encode_attribute(name, accessor, values, None),
        // meshopt's own encoder chooses an exponent for each stream, but adjacent meshes need the same one.
        Some((exponent, step)) => {
            let pack_component = |component: f32| exponent << 24 | (component / step) as i32 & 0x00ff_ffff;
            let packed_values = values.iter().map(|value| value.map(pack_component)).collect();
            encode_attribute(name, accessor, packed_values, Some("EXPONENTIAL"))
        }
    }
}

/// `values` are compressed if there is a `filter`, which must already be applied to them.
fn encode_attribute<T: Pod + Send>(
    name: &str,
    accessor: Value,
    values: Vec<T>,
    filter: Option<&'static str>,
) -> Stream {
    let count = values.len();
    let bytes = match filter {
        // The extension allows only version 0 of the codec.
        Some(_) => meshopt::encode_vertex_buffer_level(&values, 2, Some(0)).expect("encoding cannot fail").into(),
        None => into_bytes(values),
    };
    Stream {
        attribute_name: Some(name.to_owned()),
        target_index: None,
        accessor,
        byte_stride: size_of::<T>(),
        count,
        bytes,
        filter,
    }
}

fn encode_indices(indices: Vec<u32>, vertex_count: usize, is_compressed: bool) -> Stream {
    // The maximum value of an index type is reserved for primitive restart.
    let is_16_bit = vertex_count <= usize::from(u16::MAX);
    let count = indices.len();
    let bytes = if is_compressed {
        meshopt::encode_index_buffer(&indices, vertex_count).expect("encoding cannot fail").into()
    } else if is_16_bit {
        into_bytes(indices.iter().map(|&index| index as u16).collect())
    } else {
        into_bytes(indices)
    };
    let (component_type, byte_stride) = if is_16_bit { (UNSIGNED_SHORT, 2) } else { (UNSIGNED_INT, 4) };
    let accessor = json!({ "componentType": component_type, "type": "SCALAR" });
    Stream {
        attribute_name: None,
        target_index: None,
        accessor,
        byte_stride,
        count,
        bytes,
        filter: is_compressed.then_some("NONE"),
    }
}
