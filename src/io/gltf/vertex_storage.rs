//! Copies decoded primitives into the vertex and triangle arrays of a model, in parallel.

use nalgebra::Matrix4;
use rayon::prelude::*;

use super::draw_list::Draw;
use super::primitive::DecodedPrimitive;
use crate::io::error::{Cause, ParseError};
use crate::io::limits::{self, GeometryTotals};
use crate::io::model::{Model, NormalTransform, PARALLEL_GRAIN_SIZE, append_named_attributes, is_mirroring};
use crate::scene::apply_affine_transform;

/// One primitive of one copy of a mesh.
pub(super) struct PrimitiveCopy<'a> {
    pub draw: &'a Draw,
    pub primitive: &'a DecodedPrimitive,
    /// From the primitive's positions to the scene's coordinates.
    pub transform: Matrix4<f64>,
    /// Whether all copies use the same untransformed vertices.
    pub is_shared: bool,
    /// False if a preceding copy stores the vertices and triangles.
    pub is_stored: bool,
}

/// Allocates zeroed arrays for `totals`. An attribute that none of `variants` has stays empty.
pub(super) fn allocate_model(totals: &GeometryTotals, variants: &[Vec<DecodedPrimitive>]) -> Result<Model, Cause> {
    let get_length = |has_attribute: fn(&DecodedPrimitive) -> bool| {
        if variants.iter().flatten().any(has_attribute) { totals.vertex_count } else { 0 }
    };
    let mut model = Model::default();
    model.scene.triangles = limits::allocate_zeroed(totals.triangle_count)?;
    model.scene.positions = limits::allocate_zeroed(totals.vertex_count)?;
    model.scene.uvs = limits::allocate_zeroed(get_length(|primitive| !primitive.uvs.is_empty()))?;
    model.scene.colours = limits::allocate_zeroed(get_length(|primitive| !primitive.colours.is_empty()))?;
    model.shading.normals = limits::allocate_zeroed(get_length(|primitive| !primitive.normals.is_empty()))?;
    Ok(model)
}

/// Fills the arrays of `model`, and checks the transformed positions of every copy.
pub(super) fn store_copies(model: &mut Model, copies: &[PrimitiveCopy]) -> Result<(), ParseError> {
    let mut vertices = 0..0;
    for PrimitiveCopy { primitive, .. } in copies.iter().filter(|copy| copy.is_stored) {
        vertices = vertices.end..vertices.end + primitive.positions.len();
        append_named_attributes(&mut model.scene, &primitive.attributes, &vertices);
    }
    let mut remaining_slices = OutputSlices {
        positions: &mut model.scene.positions,
        normals: &mut model.shading.normals,
        uvs: &mut model.scene.uvs,
        colours: &mut model.scene.colours,
        triangles: &mut model.scene.triangles,
        first_vertex: 0,
    };
    let slices: Vec<_> =
        copies.iter().map(|copy| copy.is_stored.then(|| remaining_slices.split_off(copy.primitive))).collect();
    let store_copy = |PrimitiveCopy { primitive, transform, is_shared, .. }: &PrimitiveCopy,
                      slices: Option<OutputSlices>| {
        if !is_shared {
            return slices.map_or(Ok(()), |slices| slices.write_primitive(primitive, transform));
        }
        slices.map_or(Ok(()), |slices| slices.write_primitive(primitive, &Matrix4::identity()))?;
        primitive.positions.iter().try_for_each(|&position| transform_position(transform, position).map(drop))
    };
    let error = copies.par_iter().zip(slices).find_map_first(|(copy, slices)| {
        let cause = store_copy(copy, slices).err()?;
        Some(cause.at(format_args!("meshes[{}] in nodes[{}]", copy.draw.mesh_index, copy.draw.node_index)))
    });
    error.map_or(Ok(()), Err)
}

/// Fails if the result exceeds the limit on coordinates.
fn transform_position(transform: &Matrix4<f64>, [x, y, z]: [f32; 3]) -> Result<[f64; 3], Cause> {
    limits::check_position(apply_affine_transform(transform, [x.into(), y.into(), z.into()]))
}

/// Disjoint ranges of a model's arrays, which one task fills.
struct OutputSlices<'a> {
    positions: &'a mut [[f64; 3]],
    normals: &'a mut [[f32; 3]],
    uvs: &'a mut [[f32; 2]],
    colours: &'a mut [[f32; 4]],
    triangles: &'a mut [[u32; 3]],
    first_vertex: u32,
}

impl OutputSlices<'_> {
    /// Removes and returns the leading ranges that one copy of `primitive` needs.
    fn split_off(&mut self, primitive: &DecodedPrimitive) -> Self {
        let vertex_range = ..primitive.positions.len();
        let first_vertex = self.first_vertex;
        self.first_vertex += vertex_range.end as u32;
        Self {
            positions: self.positions.split_off_mut(vertex_range).unwrap_or_default(),
            normals: self.normals.split_off_mut(vertex_range).unwrap_or_default(),
            uvs: self.uvs.split_off_mut(vertex_range).unwrap_or_default(),
            colours: self.colours.split_off_mut(vertex_range).unwrap_or_default(),
            triangles: self.triangles.split_off_mut(..primitive.triangles.len()).unwrap_or_default(),
            first_vertex,
        }
    }

    fn write_primitive(self, primitive: &DecodedPrimitive, transform: &Matrix4<f64>) -> Result<(), Cause> {
        let Self { positions, normals, uvs, colours, triangles, first_vertex } = self;
        let normal_transform = NormalTransform::new(transform);
        for (target, &normal) in normals.iter_mut().zip(&primitive.normals) {
            *target = normal_transform.apply(normal);
        }
        uvs[..primitive.uvs.len()].copy_from_slice(&primitive.uvs);
        if primitive.colours.is_empty() {
            colours.fill([1.0; 4]);
        } else {
            colours.copy_from_slice(&primitive.colours);
        }
        // A scan is one large primitive, which would otherwise use a single thread.
        let is_mirrored = is_mirroring(transform);
        let triangle_pairs = triangles.par_iter_mut().zip(&*primitive.triangles).with_min_len(PARALLEL_GRAIN_SIZE);
        triangle_pairs.for_each(|(target, &[a, b, c])| {
            *target = if is_mirrored { [a, c, b] } else { [a, b, c] }.map(|vertex| first_vertex + vertex);
        });
        let transform_chunk = |(targets, sources): (&mut [[f64; 3]], &[[f32; 3]])| {
            let mut pairs = targets.iter_mut().zip(sources);
            pairs.find_map(|(target, &source)| {
                transform_position(transform, source).map(|result| *target = result).err()
            })
        };
        let chunks =
            positions.par_chunks_mut(PARALLEL_GRAIN_SIZE).zip(primitive.positions.par_chunks(PARALLEL_GRAIN_SIZE));
        chunks.find_map_first(transform_chunk).map_or(Ok(()), Err)
    }
}
