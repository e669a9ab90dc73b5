//! Clips a mesh to the vertical prism over a rectangle (Sutherland and Hodgman, 1974).

use arrayvec::ArrayVec;
use glam::{Vec2, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::adjacency::get_half_edges;
use super::indexed_mesh::IndexedMesh;
use crate::math::{Rectangle, lerp};

/// A half-edge on a side of the prism, in the direction of its triangle.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CutEdge {
    pub endpoints: [CutVertex; 2],
    /// The normal of that side, which points out of the prism.
    pub outward: [f32; 3],
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct CutVertex {
    pub position: [f32; 3],
    pub normal: [f32; 3],
    pub value: f32,
}

/// One side of the prism.
#[derive(Clone, Copy)]
struct Plane {
    axis: usize,
    coordinate: f32,
    /// 1 if the inside has the greater coordinates, and otherwise -1.
    sign: f32,
}

impl Plane {
    fn list_sides(Rectangle { min, max }: Rectangle) -> [Self; 4] {
        [(0, min.x, 1.0), (0, max.x, -1.0), (2, min.y, 1.0), (2, max.y, -1.0)].map(|(axis, coordinate, sign)| Self {
            axis,
            coordinate,
            sign,
        })
    }

    /// Positive inside.
    fn compute_distance(self, position: Vec3) -> f32 {
        self.sign * (position[self.axis] - self.coordinate)
    }
}

impl IndexedMesh {
    /// Removes what lies outside `rectangle`. `uvs` has one entry for each vertex, or none. The mesh must have no anchors.
    ///
    /// The vertices within `clearance` of a side first move away from it, so that only new vertices lie on it.
    pub fn clip_to_rectangle(&mut self, uvs: &mut Vec<Vec2>, rectangle: Rectangle, clearance: f32) {
        Plane::list_sides(rectangle).into_iter().for_each(|plane| self.clip_to_plane(uvs, plane, clearance));
        let (triangles, vertices) = (std::mem::take(&mut self.triangles), &mut Vec::new());
        (*self, *vertices) = self.extract_submesh(triangles);
        *uvs = vertices.iter().filter_map(|&vertex| uvs.get(vertex as usize).copied()).collect();
    }

    /// Returns the half-edges that [`clip_to_rectangle`](Self::clip_to_rectangle) has opened.
    pub fn collect_cut_edges(&self, rectangle: Rectangle) -> Vec<CutEdge> {
        let get_vertex = |vertex: u32| CutVertex {
            position: self.positions[vertex as usize].into(),
            normal: self.normals[vertex as usize].into(),
            value: self.values[vertex as usize],
        };
        let planes = Plane::list_sides(rectangle);
        let find_cut_edge = |edge: [u32; 2]| {
            let contains_edge = |plane: &&Plane| {
                edge.iter().all(|&vertex| self.positions[vertex as usize][plane.axis] == plane.coordinate)
            };
            let plane = planes.iter().find(contains_edge)?;
            Some(CutEdge { endpoints: edge.map(get_vertex), outward: (Vec3::AXES[plane.axis] * -plane.sign).into() })
        };
        self.triangles.par_iter().copied().flat_map_iter(get_half_edges).filter_map(find_cut_edge).collect()
    }

    fn clip_to_plane(&mut self, uvs: &mut Vec<Vec2>, plane: Plane, clearance: f32) {
        for position in &mut self.positions {
            // The map is monotonic, so distinct vertices stay distinct.
            let offset = position[plane.axis] - plane.coordinate;
            if offset.abs() < clearance {
                position[plane.axis] = plane.coordinate + offset.midpoint(clearance.copysign(offset));
            }
        }
        let is_inside: Vec<bool> = self.positions.iter().map(|&point| plane.compute_distance(point) > 0.0).collect();
        if !is_inside.contains(&false) {
            return;
        }
        let mut crossings = FxHashMap::default();
        for triangle in std::mem::take(&mut self.triangles) {
            if triangle.iter().all(|&vertex| is_inside[vertex as usize]) {
                self.triangles.push(triangle);
                continue;
            }
            let mut polygon = ArrayVec::<u32, 4>::new();
            for [start, end] in get_half_edges(triangle) {
                polygon.extend(is_inside[start as usize].then_some(start));
                if is_inside[start as usize] != is_inside[end as usize] {
                    let edge = if is_inside[start as usize] { [start, end] } else { [end, start] };
                    polygon.push(*crossings.entry(edge).or_insert_with(|| self.push_crossing(uvs, plane, edge)));
                }
            }
            for corner in 2..polygon.len() {
                let triangle = [polygon[0], polygon[corner - 1], polygon[corner]];
                let [a, b, c] = triangle.map(|vertex| self.positions[vertex as usize]);
                self.triangles.extend((a != b && b != c && c != a).then_some(triangle));
            }
        }
    }

    /// Appends the intersection of `plane` with `edge`, which starts inside. Coincident edges give identical positions.
    fn push_crossing(&mut self, uvs: &mut Vec<Vec2>, plane: Plane, edge: [u32; 2]) -> u32 {
        let [inner, outer] = edge.map(|vertex| vertex as usize);
        let [start, end] = [self.positions[inner], self.positions[outer]];
        let t = plane.compute_distance(start) / (plane.compute_distance(start) - plane.compute_distance(end));
        let mut position = start + (end - start) * t;
        position[plane.axis] = plane.coordinate;
        if !uvs.is_empty() {
            uvs.push(uvs[inner].lerp(uvs[outer], t));
        }
        let normal = self.normals[inner].lerp(self.normals[outer], t).normalize_or(self.normals[inner]);
        self.push_vertex(position, normal, lerp(self.values[inner], self.values[outer], t))
    }
}
