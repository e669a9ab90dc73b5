//! Copies some triangles of a primitive, with all their attributes in the original component types.

use gltf::json::buffer::ARRAY_BUFFER;
use serde_json::{Value, json};

use super::builder::Builder;
use super::elements::{Elements, Selection};
use super::geometry::{EncodedPrimitive, merge_bounds};
use super::json::get_or_insert_array;
use super::primitive::RawPrimitive;
use crate::io::error::Cause;
use crate::mesh::VertexWelder;

/// glTF aligns each element of a vertex attribute to this many bytes.
const ELEMENT_ALIGNMENT: usize = 4;

/// A corner of a triangle: its vertex in the source primitive, and its coordinates in an atlas.
pub(super) type Corner = (u32, [f32; 2]);

/// A new primitive whose vertices are copies of those of a source.
pub(super) struct PrimitiveSubset {
    pub vertices: Vec<Corner>,
    indices: Vec<u32>,
}

impl PrimitiveSubset {
    /// Splits the vertices whose `corners` have different coordinates.
    pub fn new(corners: impl Iterator<Item = Corner>) -> Self {
        let mut welder = VertexWelder::default();
        let weld_corner = |corner: Corner| welder.get_or_insert_with((corner.0, corner.1.map(f32::to_bits)), || corner);
        let indices = corners.map(weld_corner).collect();
        Self { vertices: welder.into_vertices(), indices }
    }

    /// Appends it without a material, and returns its JSON. `added` are further attributes of `N` floats.
    pub fn append_to<const N: usize>(
        self,
        builder: &mut Builder,
        source: &RawPrimitive,
        omitted_names: &[&str],
        added: Vec<(String, Vec<[f32; N]>)>,
    ) -> Result<Value, Cause> {
        let vertices: Vec<u32> = self.vertices.iter().map(|&(vertex, _)| vertex).collect();
        let mut primitive = EncodedPrimitive::append_floats(builder, self.indices, vertices.len(), added);
        for (name, elements) in source.attributes.iter().filter(|(name, _)| !omitted_names.contains(&name.as_str())) {
            primitive["attributes"][name] = append_elements(builder, name, elements, &vertices)?.into();
        }
        for target in &source.targets {
            let mut item = json!({});
            for (name, elements) in target.iter().filter(|(name, _)| !omitted_names.contains(&name.as_str())) {
                item[name] = append_elements(builder, name, elements, &vertices)?.into();
            }
            get_or_insert_array(&mut primitive, "targets").push(item);
        }
        Ok(primitive)
    }
}

/// Appends an accessor of the `elements` at `vertices`, and returns its index.
fn append_elements(builder: &mut Builder, name: &str, elements: &Elements, vertices: &[u32]) -> Result<usize, Cause> {
    let min_count = vertices.iter().max().map_or(0, |&vertex| vertex as usize + 1);
    let element_type = ["SCALAR", "VEC2", "VEC3", "VEC4"].get(elements.component_count.wrapping_sub(1));
    let Some(element_type) = element_type.filter(|_| elements.count >= min_count) else {
        return Err(Cause::malformed(format_args!("the attribute {name} does not have a vector for each vertex")));
    };
    let (element_size, byte_stride) =
        (elements.element_size(), elements.element_size().next_multiple_of(ELEMENT_ALIGNMENT));
    let mut bytes = vec![0; byte_stride * vertices.len()];
    for (target, &vertex) in bytes.chunks_mut(byte_stride).zip(vertices) {
        target[..element_size]
            .copy_from_slice(&elements.bytes[vertex as usize * elements.byte_stride..][..element_size]);
    }
    let view_index = builder.append_view(bytes.into());
    let view = &mut builder.json["bufferViews"][view_index];
    (view["target"], view["byteStride"]) = (ARRAY_BUFFER.into(), byte_stride.into());
    let mut accessor = json!({
        "bufferView": view_index,
        "componentType": elements.component_type.as_gl_enum(),
        "type": element_type,
        "count": vertices.len(),
    });
    if elements.is_normalized {
        accessor["normalized"] = true.into();
    }
    if name == "POSITION" {
        let unnormalized = Elements { is_normalized: false, ..elements.clone() };
        let positions = unnormalized.read_floats(Selection::Indexed { indices: vertices, min_count }, [0.0; 3])?;
        let (min, max) = positions
            .into_iter()
            .map(|position| (position, position))
            .fold(([f32::MAX; 3], [f32::MIN; 3]), merge_bounds);
        (accessor["min"], accessor["max"]) = (json!(min), json!(max));
    }
    Ok(builder.push_item("accessors", accessor))
}
