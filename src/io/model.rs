//! A scene with its shading attributes, and the operations on attribute arrays that the formats share.

use std::borrow::Cow;
use std::ops::Range;

use nalgebra::{Matrix3, Matrix4, Vector3};
use rayon::prelude::*;

use super::error::Cause;
use super::pbr_material::PbrMaterial;
use crate::scene::Scene;

/// The minimum number of array elements in a parallel task.
pub(super) const PARALLEL_GRAIN_SIZE: usize = 1 << 15;

/// The attributes of a [`Scene`] that affect only its appearance.
#[derive(Clone, Debug, Default)]
pub(super) struct Shading {
    /// One for each position, or none at all. Zero where a vertex has none.
    pub normals: Vec<[f32; 3]>,
    /// One for each of the scene's materials.
    pub materials: Vec<PbrMaterial>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Model {
    pub scene: Scene,
    pub shading: Shading,
}

impl Shading {
    /// Returns the shading of the result of `scene.flatten()`.
    pub fn flatten(&self, scene: &Scene) -> Cow<'_, Self> {
        if scene.placements.is_empty() || self.normals.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut normals = Vec::new();
        for placement in &scene.placements {
            let transform = NormalTransform::new(&placement.transform.unwrap_or_else(Matrix4::identity));
            let vertices = scene.list_used_vertices(placement);
            normals.extend(vertices.into_iter().map(|vertex| transform.apply(self.normals[vertex as usize])));
        }
        Cow::Owned(Self { normals, materials: self.materials.clone() })
    }
}

/// Transforms the normals of a surface whose positions are transformed.
pub(super) struct NormalTransform(Matrix3<f32>);

impl NormalTransform {
    pub fn new(position_transform: &Matrix4<f64>) -> Self {
        Self(compute_normal_matrix(position_transform).normalize().cast())
    }

    /// Returns a unit vector, or zero if `normal` is zero or the transform is singular.
    pub fn apply(&self, normal: [f32; 3]) -> [f32; 3] {
        try_normalize((self.0 * Vector3::from(normal)).into()).unwrap_or_default()
    }
}

/// Returns the inverse transpose of the linear part of `transform`. It does not preserve the length of a normal.
pub(super) fn compute_normal_matrix(transform: &Matrix4<f64>) -> Matrix3<f64> {
    transform.fixed_view::<3, 3>(0, 0).into_owned().try_inverse().unwrap_or_default().transpose()
}

pub(super) fn is_mirroring(transform: &Matrix4<f64>) -> bool {
    transform.fixed_view::<3, 3>(0, 0).determinant() < 0.0
}

/// Checks that all `indices` are below `count`.
pub(super) fn check_indices(indices: &[u32], count: usize) -> Result<(), Cause> {
    let chunk_maxima =
        indices.par_chunks(PARALLEL_GRAIN_SIZE).map(|chunk| chunk.iter().fold(0, |max, &index| index.max(max)));
    match chunk_maxima.max() {
        Some(index) if index as usize >= count => {
            Err(Cause::OutOfRange { element: "vertex", index: index.into(), count })
        }
        _ => Ok(()),
    }
}

/// Applies `convert_value` to each of `values`, in parallel if there are many.
pub(super) fn map_parallel<T: Copy + Sync, U: Send>(values: &[T], convert_value: impl Fn(T) -> U + Sync) -> Vec<U> {
    values.par_iter().with_min_len(PARALLEL_GRAIN_SIZE).map(|&value| convert_value(value)).collect()
}

/// Returns the `values` at `indices`, or none for an absent attribute.
pub(super) fn gather_attribute<T: Copy>(values: &[T], indices: &[u32]) -> Vec<T> {
    if values.is_empty() { Vec::new() } else { indices.iter().map(|&index| values[index as usize]).collect() }
}

/// Returns `None` if the length of `vector` is zero or not finite.
pub(super) fn try_normalize(vector: [f32; 3]) -> Option<[f32; 3]> {
    let length = vector.iter().map(|&component| f64::from(component).powi(2)).sum::<f64>().sqrt();
    length.is_normal().then(|| vector.map(|component| (f64::from(component) / length) as f32))
}

/// Exporters write NaN for attributes that they failed to compute, which does not invalidate the geometry.
pub(super) fn zero_non_finite<const N: usize>(values: [f32; N]) -> [f32; N] {
    values.map(|value| if value.is_finite() { value } else { 0.0 })
}

/// Returns the value of full intensity for the floating-point colour `channels` of OBJ or PLY.
pub(super) fn infer_channel_maximum(mut channels: impl Iterator<Item = f32>) -> f32 {
    // Scanners write values up to 255, and modellers write fractions that may slightly exceed 1.
    if channels.any(|channel| channel >= 2.0) { 255.0 } else { 1.0 }
}

/// Returns the longest side and the centre of the bounding box of `positions`.
pub(super) fn compute_extent_and_centre<'a>(positions: impl IntoIterator<Item = &'a [f64; 3]>) -> (f64, Vector3<f64>) {
    let mut points = positions.into_iter().map(|&position| Vector3::from(position));
    let first_point = points.next().unwrap_or_default();
    let (min, max) = points.fold((first_point, first_point), |(min, max), point| (min.inf(&point), max.sup(&point)));
    ((max - min).max(), (min + max) / 2.0)
}

/// Returns an origin from which `f32` can represent the positions in a box. It is zero unless they are far from zero.
pub(super) fn select_origin(extent: f64, centre: Vector3<f64>) -> Vector3<f64> {
    // The origin is rounded, because most programs read a node's translation as `f32` too.
    if centre.amax() > extent { centre.cast::<f32>().cast::<f64>() } else { Vector3::zeros() }
}

/// Looks `key` up in an association list, and inserts it on first use. It suits a few keys that cannot be hashed.
pub(super) fn get_or_insert_with<K: PartialEq, V: Clone>(
    entries: &mut Vec<(K, V)>,
    key: K,
    create_value: impl FnOnce(&K) -> V,
) -> V {
    if let Some((_, value)) = entries.iter().find(|(entry_key, _)| *entry_key == key) {
        return value.clone();
    }
    let value = create_value(&key);
    entries.push((key, value.clone()));
    value
}

/// Appends the `values` of `vertices`. Once any vertex has the attribute, those without it get `default`.
pub(super) fn append_attribute<T: Copy>(
    attribute: &mut Vec<T>,
    values: impl ExactSizeIterator<Item = T>,
    vertices: &Range<usize>,
    default: T,
) {
    if values.len() > 0 || !attribute.is_empty() {
        attribute.resize(vertices.start, default);
        attribute.extend(values);
        attribute.resize(vertices.end, default);
    }
}

/// Appends the values of `vertices` to the named attributes of `scene`. `attributes` are in the requested order.
pub(super) fn append_named_attributes(scene: &mut Scene, attributes: &[Vec<f32>], vertices: &Range<usize>) {
    scene.attributes.resize_with(attributes.len(), Default::default);
    for (attribute, values) in scene.attributes.iter_mut().zip(attributes) {
        append_attribute(&mut attribute.values, values.iter().copied(), vertices, f32::NAN);
    }
}
