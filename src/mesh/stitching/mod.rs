//! Joins the clipped pieces of closed meshes that were computed separately, and so agree only approximately.
//!
//! The pieces are clipped to rectangles that leave a narrow gap between them. Where the boundaries on both sides match,
//! each moves half of the way to the other. Triangles then fill the gap, and cap any part of a boundary that has no
//! counterpart. Every cut edge gets exactly one new triangle, so the union is closed however much the pieces differ.

mod boundary;
mod hole_filling;
mod matching;
#[cfg(test)]
mod tests;

use glam::{Vec3, Vec3Swizzles};

use super::clipping::CutEdge;
use super::indexed_mesh::IndexedMesh;
use crate::math::{NearestPointIndex, Rectangle, smoothstep};
use boundary::Boundary;

/// The displacement of a boundary vertex fades out over this multiple of itself, which adds a slope of about 2°.
const FALLOFF_PER_DISPLACEMENT: f32 = 30.0;
/// Normals are averaged within this cosine (45°). Otherwise they belong to different sides of a hard edge.
const MIN_BLENDED_COSINE: f32 = 0.7;

/// The changes that join one piece to its neighbours.
#[derive(Default)]
pub struct Seam {
    adjustments: Vec<Adjustment>,
    /// The piece's part of the new triangles.
    strip: IndexedMesh,
}

/// How a boundary vertex approaches its counterpart.
#[derive(Clone, Copy)]
struct Adjustment {
    position: Vec3,
    value: f32,
    displacement: Vec3,
    /// The counterpart's normal, or zero without one.
    target_normal: Vec3,
}

impl Adjustment {
    fn blend_normal(&self, normal: Vec3) -> Vec3 {
        if normal.dot(self.target_normal) > MIN_BLENDED_COSINE {
            (normal + self.target_normal).normalize()
        } else {
            normal
        }
    }
}

/// Returns the seam of each piece, given its cut edges. Boundaries match within `min_radius`, or within the greater
/// value of a vertex.
pub fn stitch_pieces(pieces: &[&[CutEdge]], min_radius: f32) -> Vec<Seam> {
    let mut boundary = Boundary::new(pieces);
    let matches = matching::match_corners(&boundary, min_radius);
    let create_adjustment = |node: &boundary::Node| Adjustment {
        position: node.position,
        value: 0.0,
        displacement: Vec3::ZERO,
        target_normal: Vec3::ZERO,
    };
    let mut adjustments: Vec<Adjustment> = boundary.nodes.iter().map(create_adjustment).collect();
    for (corner, counterpart) in boundary.corners.iter().zip(&matches) {
        let adjustment = &mut adjustments[corner.node];
        adjustment.value = corner.vertices[1].value;
        if let Some(counterpart) = counterpart {
            (adjustment.displacement, adjustment.target_normal) = (0.5 * counterpart.offset, counterpart.normal);
            boundary.nodes[corner.node].is_matched = true;
        }
    }
    let mut seams: Vec<Seam> = pieces.iter().map(|_| Seam::default()).collect();
    for (node, adjustment) in boundary.nodes.iter_mut().zip(&adjustments) {
        node.position += adjustment.displacement;
        seams[node.piece].adjustments.push(*adjustment);
    }
    for (corner, counterpart) in matches.iter().enumerate() {
        let partner = counterpart.map(|counterpart| counterpart.nearest_corner).filter(|&partner| partner > corner);
        if let Some(partner) =
            partner.filter(|&partner| matches[partner].is_some_and(|back| back.nearest_corner == corner))
        {
            boundary.bridge_corners(corner, partner);
        }
    }
    for triangle in hole_filling::fill_holes(&mut boundary) {
        let corners = triangle.map(|corner| &boundary.corners[corner]);
        let [a, b, c] = corners.map(|corner| boundary.nodes[corner.node].position);
        let strip = &mut seams[boundary.nodes[corners[0].node].piece].strip;
        let vertices = corners.map(|corner| {
            let vertex = corner.select_vertex((b - a).cross(c - a));
            let normal = adjustments[corner.node].blend_normal(vertex.normal.into());
            strip.push_vertex(boundary.nodes[corner.node].position, normal, vertex.value)
        });
        strip.triangles.push(vertices);
    }
    seams
}

impl Seam {
    pub fn count_triangles(&self) -> usize {
        self.strip.triangles.len()
    }

    /// Adjusts `mesh`, which was clipped to `rectangle`, and appends its part of the new triangles.
    ///
    /// A vertex near the boundary follows it vertically in proportion to its value, so an underside stays where it is.
    pub fn apply(&self, mesh: &mut IndexedMesh, rectangle: Rectangle) {
        let index = NearestPointIndex::new(&Vec::from_iter(self.adjustments.iter().map(|entry| entry.position)));
        let compute_falloff = |adjustment: &Adjustment| FALLOFF_PER_DISPLACEMENT * adjustment.displacement.y.abs();
        let max_falloff = self.adjustments.iter().map(compute_falloff).fold(0.0, f32::max);
        let interior = rectangle.expand(-max_falloff);
        for (vertex, position) in mesh.positions.iter_mut().enumerate() {
            if position.xz().cmpgt(interior.min).all() && position.xz().cmplt(interior.max).all() {
                continue;
            }
            let Some(adjustment) = index.find_nearest(*position).map(|nearest| &self.adjustments[nearest]) else {
                continue;
            };
            let (distance, falloff) = (position.distance(adjustment.position), compute_falloff(adjustment));
            if *position == adjustment.position {
                *position += adjustment.displacement;
                mesh.normals[vertex] = adjustment.blend_normal(mesh.normals[vertex]);
            } else if distance < falloff && adjustment.value > 0.0 {
                let weight =
                    (1.0 - smoothstep(0.0, falloff, distance)) * (mesh.values[vertex] / adjustment.value).min(1.0);
                position.y += weight * adjustment.displacement.y;
            }
        }
        let first_vertex = mesh.positions.len() as u32;
        mesh.positions.extend(&self.strip.positions);
        mesh.normals.extend(&self.strip.normals);
        mesh.values.extend(&self.strip.values);
        mesh.triangles.extend(self.strip.triangles.iter().map(|triangle| triangle.map(|vertex| first_vertex + vertex)));
    }
}
