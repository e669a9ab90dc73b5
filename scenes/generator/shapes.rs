//! Closed primitives, from which the scenes are built.

use std::f32::consts::{PI, TAU};

use glam::{Affine3A, Quat, Vec3, vec3};

use crate::model::{Model, Shading};
use crate::palette::{END_GRAIN, Material};

/// Returns a translation to `origin` with a rotation about Y, anticlockwise from above.
pub fn create_transform(origin: Vec3, degrees: f32) -> Affine3A {
    Affine3A::from_rotation_translation(Quat::from_rotation_y(degrees.to_radians()), origin)
}

/// Returns the horizontal unit vector `turns` of a circle from +Z, anticlockwise from above.
pub fn compute_direction(turns: f32) -> Vec3 {
    let (sine, cosine) = (turns * TAU).sin_cos();
    vec3(sine, 0.0, cosine)
}

impl Model {
    /// Joins rings of vertices with quads. Each ring runs anticlockwise when seen from the next.
    fn loft_quads(&mut self, rings: &[Vec<usize>], material: Material, shading: Shading) {
        for pair in rings.windows(2) {
            for side in 0..pair[0].len() {
                let next = (side + 1) % pair[0].len();
                self.add_face([pair[0][side], pair[0][next], pair[1][next], pair[1][side]], material, shading);
            }
        }
    }

    fn add_caps(&mut self, rings: &[Vec<usize>], material: Material) {
        self.add_face(rings[0].iter().rev().copied(), material, Shading::Flat);
        self.add_face(rings[rings.len() - 1].iter().copied(), material, Shading::Flat);
    }

    /// Joins rings like [`Self::loft_quads`] with triangles, for rings whose quads would not be planar. A ring of one
    /// vertex is a pole.
    pub fn loft_triangles(&mut self, rings: &[Vec<usize>], material: Material, shading: Shading) {
        for pair in rings.windows(2) {
            let get_vertex = |ring: usize, side: usize| pair[ring][side % pair[ring].len()];
            for side in 0..pair[0].len().max(pair[1].len()) {
                if pair[0].len() > 1 {
                    self.add_face(
                        [get_vertex(0, side), get_vertex(0, side + 1), get_vertex(1, side + 1)],
                        material,
                        shading,
                    );
                }
                if pair[1].len() > 1 {
                    self.add_face(
                        [get_vertex(0, side), get_vertex(1, side + 1), get_vertex(1, side)],
                        material,
                        shading,
                    );
                }
            }
        }
    }

    /// Extrudes a convex `outline` along `extrusion`. The outline is anticlockwise when seen from the vector's tip.
    pub fn add_prism(&mut self, outline: &[Vec3], extrusion: Vec3, material: Material) {
        let rings =
            [Vec3::ZERO, extrusion].map(|offset| self.add_vertices(outline.iter().map(|&point| point + offset)));
        self.loft_quads(&rings, material, Shading::Flat);
        self.add_caps(&rings, material);
    }

    /// Adds the axis-aligned box between the corners `low` and `high`.
    pub fn add_box(&mut self, low: [f32; 3], high: [f32; 3], material: Material) {
        let ([left, bottom, back], [right, top, front]) = (low, high);
        let outline = [(left, back), (left, front), (right, front), (right, back)].map(|(x, z)| vec3(x, bottom, z));
        self.add_prism(&outline, Vec3::Y * (top - bottom), material);
    }

    /// Adds a beam with a rectangular section whose `width` is horizontal.
    pub fn add_beam(&mut self, from: Vec3, to: Vec3, [width, height]: [f32; 2], material: Material) {
        let tangent = (to - from).normalize();
        let normal = Vec3::Y.cross(tangent).normalize_or(Vec3::X);
        let (normal, up) = (normal * width / 2.0, tangent.cross(normal) * height / 2.0);
        self.add_prism(
            &[-normal - up, normal - up, normal + up, up - normal].map(|corner| from + corner),
            to - from,
            material,
        );
    }

    /// Adds a tube through points that each have a radius.
    pub fn add_tube(&mut self, path: &[(Vec3, f32)], side_count: usize, material: Material, cap_material: Material) {
        let mut normal = (path[1].0 - path[0].0).any_orthogonal_vector();
        let mut rings = Vec::new();
        for (index, &(centre, radius)) in path.iter().enumerate() {
            let tangent = (path[(index + 1).min(path.len() - 1)].0 - path[index.saturating_sub(1)].0).normalize();
            // Parallel transport of the previous ring's frame prevents twisting.
            normal = normal.reject_from(tangent).normalize();
            let compute_radial = |side| Quat::from_axis_angle(tangent, TAU * side as f32 / side_count as f32) * normal;
            rings.push(self.add_vertices((0..side_count).map(|side| centre + compute_radial(side) * radius)));
        }
        self.loft_quads(&rings, material, if side_count > 4 { Shading::Smooth } else { Shading::Flat });
        self.add_caps(&rings, cap_material);
    }

    /// Adds a cylinder with end-grain caps.
    pub fn add_log(&mut self, from: Vec3, to: Vec3, radius: f32, material: Material) {
        self.add_tube(&[(from, radius), (to, radius)], 12, material, END_GRAIN);
    }

    /// Adds a solid of revolution about Y, from heights and radii.
    pub fn add_lathe(&mut self, profile: &[(f32, f32)], side_count: usize, material: Material) {
        let path: Vec<_> = profile.iter().map(|&(height, radius)| (Vec3::Y * height, radius)).collect();
        self.add_tube(&path, side_count, material, material);
    }

    /// Adds a faceted boulder with the given half sizes.
    pub fn add_boulder(&mut self, centre: Vec3, size: Vec3, material: Material) {
        const SIDE_COUNT: usize = 8;
        const BAND_COUNT: usize = 5;
        let start = self.sample_range(0.0, 1.0);
        let mut rings = vec![self.add_vertices([centre - Vec3::Y * size])];
        for band in 1..BAND_COUNT {
            let (radius, cosine) = (PI * band as f32 / BAND_COUNT as f32).sin_cos();
            let ring = (0..SIDE_COUNT).map(|side| {
                let turns = start + (side as f32 - band as f32 / 2.0) / SIDE_COUNT as f32;
                let point = compute_direction(turns) * radius - Vec3::Y * cosine + self.sample_offset(0.13);
                self.add_vertex(centre + point * size)
            });
            rings.push(ring.collect());
        }
        rings.push(self.add_vertices([centre + Vec3::Y * size * 0.95]));
        self.loft_triangles(&rings, material, Shading::Flat);
    }

    /// Splits a range into intervals of random length, about `mean_length`, and returns the bounds of each.
    pub fn split_range_randomly(&mut self, from: f32, to: f32, mean_length: f32) -> Vec<[f32; 2]> {
        let count = ((to - from) / mean_length * self.sample_range(0.9, 1.1)).round().max(1.0);
        let inner =
            (1..count as usize).map(|cut| from + (to - from) * (cut as f32 + self.sample_range(-0.3, 0.3)) / count);
        let cuts: Vec<f32> = [from].into_iter().chain(inner).chain([to]).collect();
        cuts.windows(2).map(|pair| [pair[0], pair[1]]).collect()
    }
}
