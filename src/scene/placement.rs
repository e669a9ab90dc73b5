//! Maps the placed triangles of a scene to its stored triangles, so that a repeated mesh is stored once.

use std::borrow::Cow;
use std::ops::Range;

use nalgebra::{Matrix4, Point3};
use rayon::prelude::*;

use super::{Scene, VertexAttribute};

/// A run of placed triangles and the stored triangles that it shows.
#[derive(Clone, Debug)]
pub struct Placement {
    /// Indices of placed triangles.
    pub triangles: Range<usize>,
    /// The index in [`Scene::triangles`] of the run's first triangle. The others follow it.
    pub first_stored_triangle: usize,
    /// The affine transform from stored positions to the scene's coordinates. `None` if they are the same.
    pub transform: Option<Matrix4<f64>>,
    /// Whether the second and third corners of each triangle are swapped, as glTF requires of a mirrored copy.
    pub is_winding_reversed: bool,
}

impl Placement {
    /// Indices into [`Scene::triangles`].
    pub fn stored_triangles(&self) -> Range<usize> {
        self.first_stored_triangle..self.first_stored_triangle + self.triangles.len()
    }

    /// Converts a stored position to the scene's coordinates.
    #[inline]
    pub(crate) fn transform_position(&self, position: [f64; 3]) -> [f64; 3] {
        self.transform.as_ref().map_or(position, |transform| apply_affine_transform(transform, position))
    }

    /// Puts the vertices of a stored triangle in the order of the placed triangle's corners.
    #[inline]
    pub(crate) fn order_vertices(&self, [a, b, c]: [u32; 3]) -> [u32; 3] {
        if self.is_winding_reversed { [a, c, b] } else { [a, b, c] }
    }

    /// Returns the subrange of the run that lies in `triangles`, which must overlap it.
    fn clip(&self, triangles: &Range<usize>) -> Self {
        let start = self.triangles.start.max(triangles.start);
        Self {
            triangles: start..self.triangles.end.min(triangles.end),
            first_stored_triangle: self.first_stored_triangle + (start - self.triangles.start),
            ..*self
        }
    }
}

/// Transforms a position, ignoring the last row of `transform`.
#[inline]
pub(crate) fn apply_affine_transform(transform: &Matrix4<f64>, [x, y, z]: [f64; 3]) -> [f64; 3] {
    let [x_axis, y_axis, z_axis, translation] = &transform.data.0;
    let compute_axis = |axis: usize| x_axis[axis] * x + y_axis[axis] * y + z_axis[axis] * z + translation[axis];
    [compute_axis(0), compute_axis(1), compute_axis(2)]
}

impl Scene {
    /// The number of placed triangles, which counts every copy of a repeated mesh.
    pub fn triangle_count(&self) -> usize {
        self.placements.last().map_or(self.triangles.len(), |placement| placement.triangles.end)
    }

    /// Appends a copy of the `stored_triangles` to `placements`, and returns the indices of its placed triangles.
    ///
    /// In a scene with placements, a stored triangle is shown only by these calls, even if it is not repeated.
    pub fn add_placement(
        &mut self,
        stored_triangles: Range<usize>,
        transform: Option<Matrix4<f64>>,
        is_winding_reversed: bool,
    ) -> Range<usize> {
        let start = self.placements.last().map_or(0, |last| last.triangles.end);
        let triangles = start..start + stored_triangles.len();
        match self.placements.last_mut() {
            // The parts of one copy become one placement, and so one instance in the BVH.
            Some(last)
                if last.stored_triangles().end == stored_triangles.start
                    && (last.transform, last.is_winding_reversed) == (transform, is_winding_reversed) =>
            {
                last.triangles.end = triangles.end;
            }
            _ => self.placements.push(Placement {
                triangles: triangles.clone(),
                first_stored_triangle: stored_triangles.start,
                transform,
                is_winding_reversed,
            }),
        }
        triangles
    }

    /// Returns the scene without placements: every copy has its own vertices and triangles, in the scene's coordinates.
    pub fn flatten(&self) -> Cow<'_, Self> {
        if self.placements.is_empty() {
            return Cow::Borrowed(self);
        }
        let mut flat_scene = Self {
            parts: self.parts.clone(),
            objects: self.objects.clone(),
            materials: self.materials.clone(),
            instances: self.instances.clone(),
            is_frame_known: self.is_frame_known,
            attributes: self
                .attributes
                .iter()
                .map(|source| VertexAttribute { name: source.name.clone(), values: Vec::new() })
                .collect(),
            ..Self::default()
        };
        for placement in &self.placements {
            let triangles = &self.triangles[placement.stored_triangles()];
            let used_vertices = self.list_used_vertices(placement);
            let first_vertex = flat_scene.positions.len();
            let reindex_vertex =
                |vertex: u32| (first_vertex + used_vertices.partition_point(|&used| used < vertex)) as u32;
            flat_scene
                .triangles
                .extend(triangles.iter().map(|&vertices| placement.order_vertices(vertices).map(reindex_vertex)));
            for vertex in used_vertices.iter().map(|&vertex| vertex as usize) {
                flat_scene.positions.push(placement.transform_position(self.positions[vertex]));
                flat_scene.uvs.extend(self.uvs.get(vertex));
                flat_scene.colours.extend(self.colours.get(vertex));
                for (attribute, source) in flat_scene.attributes.iter_mut().zip(&self.attributes) {
                    attribute.values.extend(source.values.get(vertex));
                }
            }
        }
        Cow::Owned(flat_scene)
    }

    /// Returns the stored vertices of `placement`, in the ascending order in which [`Self::flatten`] copies them.
    pub(crate) fn list_used_vertices(&self, placement: &Placement) -> Vec<u32> {
        let mut vertices = self.triangles[placement.stored_triangles()].as_flattened().to_vec();
        vertices.sort_unstable();
        vertices.dedup();
        vertices
    }

    /// Returns the first placed triangle that is not stored, or has a vertex that is missing or not finite.
    pub(crate) fn find_invalid_triangle(&self) -> Option<usize> {
        let is_valid_vertex = |vertex: &u32| {
            self.positions.get(*vertex as usize).is_some_and(|position| position.iter().all(|value| value.is_finite()))
        };
        let invalid_triangles: Vec<usize> =
            self.triangles.par_iter().positions(|vertices| !vertices.iter().all(is_valid_vertex)).collect();
        self.iter_placements(0..self.triangle_count()).find_map(|placement| {
            let stored = placement.stored_triangles();
            if stored.end > self.triangles.len() || placement.transform.iter().flatten().any(|value| !value.is_finite())
            {
                return Some(placement.triangles.start);
            }
            let next_invalid =
                invalid_triangles.get(invalid_triangles.partition_point(|&index| index < stored.start))?;
            stored.contains(next_invalid).then(|| placement.triangles.start + (next_invalid - stored.start))
        })
    }

    /// The corners of a placed triangle.
    pub fn corners(&self, triangle: usize) -> [Point3<f64>; 3] {
        let (vertices, placement) = self.resolve_triangle(triangle);
        vertices.map(|vertex| {
            let position = self.positions[vertex as usize];
            placement.map_or(position, |placement| placement.transform_position(position)).into()
        })
    }

    /// Returns the indices in `positions`, `uvs` and `colours` of the corners of a placed triangle.
    pub fn get_vertices(&self, triangle: usize) -> [u32; 3] {
        self.resolve_triangle(triangle).0
    }

    /// Returns the vertex indices of a placed triangle, and its placement if that has a transform.
    pub(crate) fn resolve_triangle(&self, triangle: usize) -> ([u32; 3], Option<&Placement>) {
        if self.placements.is_empty() {
            return (self.triangles[triangle], None);
        }
        let placement = &self.placements[self.find_placement_index(triangle)];
        let vertices = self.triangles[placement.first_stored_triangle + (triangle - placement.triangles.start)];
        (placement.order_vertices(vertices), placement.transform.is_some().then_some(placement))
    }

    /// Iterates over the placements that together cover exactly the placed `triangles`.
    pub(crate) fn iter_placements(&self, triangles: Range<usize>) -> impl Iterator<Item = Placement> {
        let identity = self.placements.is_empty().then(|| Placement {
            triangles: triangles.clone(),
            first_stored_triangle: triangles.start,
            transform: None,
            is_winding_reversed: false,
        });
        self.placements[self.find_placement_index(triangles.start)..]
            .iter()
            .take_while(move |placement| placement.triangles.start < triangles.end)
            .map(move |placement| placement.clip(&triangles))
            .chain(identity)
    }

    /// Iterates over the corners of the placed `triangles`.
    pub(crate) fn iter_corners(&self, triangles: Range<usize>) -> impl Iterator<Item = [[f64; 3]; 3]> {
        self.iter_placements(triangles).flat_map(move |placement| {
            self.triangles[placement.stored_triangles()].iter().map(move |&vertices| {
                placement
                    .order_vertices(vertices)
                    .map(|vertex| placement.transform_position(self.positions[vertex as usize]))
            })
        })
    }

    fn find_placement_index(&self, triangle: usize) -> usize {
        self.placements.partition_point(|placement| placement.triangles.end <= triangle)
    }
}
