//! The stencils that give the vertices of the next level, and their positions on the limit surface.

use std::f64::consts::TAU;

use nalgebra::Vector3;

use super::topology::{Edge, OneRing};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    CatmullClark,
    /// For meshes of triangles.
    Loop,
}

/// The vertices that a stencil gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Target {
    NextLevel,
    /// Exact if all faces are quadrilaterals, or triangles for Loop's scheme, and all creases are infinitely sharp.
    Limit,
}

pub fn compute_edge_point(scheme: Scheme, edge: &Edge, positions: &[[f64; 3]]) -> Vector3<f64> {
    let midpoint =
        edge.vertices.map(|vertex| Vector3::from(positions[vertex as usize])).iter().sum::<Vector3<f64>>() / 2.0;
    let face_weight = if scheme == Scheme::Loop { 0.75 } else { 0.5 };
    midpoint.lerp(&(edge.centroid_sum / 2.0), face_weight * (1.0 - f64::from(edge.sharpness).min(1.0)))
}

/// One vertex of a control mesh.
pub struct VertexStencil<'a> {
    pub scheme: Scheme,
    pub position: Vector3<f64>,
    pub sharpness: f32,
    pub ring: &'a OneRing,
    pub positions: &'a [[f64; 3]],
}

impl VertexStencil<'_> {
    pub fn evaluate(&self, target: Target) -> Vector3<f64> {
        let point = self.apply_rule(target, 0.0);
        // Where a sharpness runs out at this level, its fraction blends the rules with and without it.
        let sharpnesses = self.ring.creases.iter().map(|&(_, sharpness)| sharpness).chain([self.sharpness]);
        let fractions = sharpnesses.filter(|&sharpness| sharpness > 0.0 && sharpness <= 1.0);
        match fractions.fold((0.0, 0), |(sum, count), fraction| (sum + f64::from(fraction), count + 1)) {
            (_, 0) => point,
            (sum, count) => self.apply_rule(target, 1.0).lerp(&point, sum / f64::from(count)),
        }
    }

    /// Applies the corner, crease or smooth rule, with the features whose sharpness exceeds `threshold`.
    fn apply_rule(&self, target: Target, threshold: f32) -> Vector3<f64> {
        let creases = self.ring.creases.iter().filter(|&&(_, sharpness)| sharpness > threshold);
        match creases.clone().count() {
            _ if self.sharpness > threshold || self.ring.valence == 0 => self.position,
            0 | 1 => self.apply_smooth_rule(target),
            2 => {
                let sum: Vector3<f64> =
                    creases.map(|&(vertex, _)| Vector3::from(self.positions[vertex as usize])).sum();
                self.position.lerp(&(sum / 2.0), if target == Target::Limit { 1.0 / 3.0 } else { 0.25 })
            }
            _ => self.position,
        }
    }

    fn apply_smooth_rule(&self, target: Target) -> Vector3<f64> {
        let valence = f64::from(self.ring.valence);
        let compute_loop_weight = || 0.625 - (0.375 + (TAU / valence).cos() / 4.0).powi(2);
        // The weights of the mean of the neighbours, and of the mean of the face centroids.
        let [neighbour_weight, face_weight] = match (self.scheme, target) {
            (Scheme::CatmullClark, Target::NextLevel) => [1.0 / valence; 2],
            (Scheme::CatmullClark, Target::Limit) => [2.0 / (valence + 5.0), 4.0 / (valence + 5.0)],
            (Scheme::Loop, Target::NextLevel) => [compute_loop_weight(), 0.0],
            (Scheme::Loop, Target::Limit) => [1.0 / (1.0 + 0.375 / compute_loop_weight()), 0.0],
        };
        self.position
            + (self.ring.neighbour_sum / valence - self.position) * neighbour_weight
            + (self.ring.centroid_sum / f64::from(self.ring.face_count) - self.position) * face_weight
    }
}
