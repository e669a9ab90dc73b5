//! Removes the teeth, flutes and creases that columns leave on steep faces.
//!
//! There, one cell in plan spans several spacings of height, so the boundary zigzags along the fall line. It is smoothed
//! as a curve, and the vertices behind it follow by harmonic interpolation. The top then relaxes as a membrane that
//! stays above the support, and so does an abrupt taper on any support. The constants are tuned by eye.

use std::ops::Range;

use glam::{Vec3, Vec3A};
use rayon::iter::Either;
use rayon::prelude::*;

use super::seating::SteepEnd;
use super::stencils::{BoundaryStencil, compute_link_mean, iterate_jacobi, smooth_values};
use crate::math::{ConnectedComponents, lerp, smoothstep};
use crate::mesh::VertexTriangleAdjacency;
use crate::meshing::layer_mesh::{LayerMesh, LayerVertex, MIN_VERTICES_PER_TASK};

/// The gradients of the underside (54° to 66°) over which a vertex becomes steep.
const STEEP_GRADIENTS: Range<f32> = 1.4..2.2;
/// The steepness spreads over this many rings of vertices, and is multiplied by `DILATION_DECAY` at each.
const DILATION_PASS_COUNT: usize = 3;
const DILATION_DECAY: f32 = 0.8;
/// The fraction of the distance to the mean of its neighbours that a steep vertex moves in one iteration.
const STEP_FRACTION: f32 = 0.7;

/// The smoothing of the boundary has a standard deviation of √(step · count) vertices, or about three cells.
const BOUNDARY_ITERATION_COUNT: usize = 24;
/// The boundary vertex counts of a solid over which that smoothing fades in. A smaller solid would shrink to a point,
/// which is what closes a pinhole in a large one.
const BOUNDARY_LENGTHS: Range<f32> = 10.0..60.0;
/// The fraction of its smoothing that the boundary takes, so that the vertices around a pinhole stay distinct.
const BOUNDARY_OFFSET_FRACTION: f32 = 0.9;
/// The limit on the horizontal displacement of the boundary, in spacings.
const MAX_HORIZONTAL_DISPLACEMENT: f32 = 1.5;
/// The iterations that carry that displacement into the interior.
const INTERIOR_ITERATION_COUNT: usize = 6;
/// The displacements, in spacings, over which the smoothing of the underside fades in.
const RETRACTION_DISTANCES: Range<f32> = 0.03..0.25;
const UNDERSIDE_ITERATION_COUNT: usize = 6;

const MEMBRANE_ITERATION_COUNT: usize = 14;
/// The fraction of its height above the support that the top keeps, for thin and for thick snow.
const MIN_HEIGHT_FRACTIONS: [f32; 2] = [0.95, 0.45];
/// The thicknesses between those two, in spacings. The support can rise through thin snow between the vertices.
const THICKNESSES: Range<f32> = 0.3..1.5;
/// A vertex is on a crest if a neighbour is below its support's plane at an angle with this sine (33°).
const MIN_CREST_SINE: f32 = 0.55;
/// The limit on the displacement of its top along that plane, in thicknesses. The crest would show through beyond it.
const MAX_SLIDE_PER_THICKNESS: f32 = 0.5;
const DISPLACEMENT_ITERATION_COUNT: usize = 3;

/// The vertices of a layer that lie on or near a steep support.
pub(super) struct SteepRegion {
    /// For each vertex of the layer, 1 on a steep support and 0 a few vertices from it.
    weights: Vec<f32>,
    /// The index and the step of each interior vertex that has a weight.
    interior: Vec<(usize, f32)>,
    pub ends: Vec<SteepEnd>,
}

/// Fairing gives every vertex a normal, so this is valid only before it.
fn is_taper_end(vertex: &LayerVertex) -> bool {
    vertex.is_welded() && vertex.normal == Vec3::ZERO
}

impl SteepRegion {
    pub fn find(layer: &LayerMesh, adjacency: &VertexTriangleAdjacency) -> Self {
        let bottoms = layer.collect_points(|vertex| vertex.bottom);
        let measure_steepness = |index: usize, link: &[[u32; 2]]| {
            let vertex = &layer.vertices[index];
            let up = Vec3A::from(layer.compute_up(vertex.bottom));
            // Where the snow ends without a rim, a steep top is as coarse as a steep support.
            let is_taper_end = is_taper_end(vertex);
            // An edge counts as at least one spacing long, so the sides of a twig are not steep.
            let compute_squared_gradient = |&[neighbour, _]: &[u32; 2]| {
                let neighbour = neighbour as usize;
                let position = if is_taper_end { layer.vertices[neighbour].top.into() } else { bottoms[neighbour] };
                let offset = position - bottoms[index];
                let squared_rise = offset.dot(up).powi(2);
                squared_rise / (offset.length_squared() - squared_rise).max(vertex.spacing.powi(2))
            };
            let gradient = link.iter().map(compute_squared_gradient).fold(0.0, f32::max).sqrt();
            smoothstep(STEEP_GRADIENTS.start, STEEP_GRADIENTS.end, gradient)
        };
        let (mut weights, mut dilated) = (Vec::new(), Vec::new());
        adjacency.map_vertices_into(measure_steepness, &mut weights);
        for _ in 0..DILATION_PASS_COUNT {
            let dilate_weight = |index: usize, link: &[[u32; 2]]| {
                link.iter().map(|&[other, _]| DILATION_DECAY * weights[other as usize]).fold(weights[index], f32::max)
            };
            adjacency.map_vertices_into(dilate_weight, &mut dilated);
            std::mem::swap(&mut weights, &mut dilated);
        }
        let weighted_vertices =
            weights.par_iter_mut().zip(&layer.vertices).enumerate().with_min_len(MIN_VERTICES_PER_TASK);
        let (interior, ends) = weighted_vertices
            .filter(|(_, (weight, _))| **weight > 0.0)
            .filter_map(|(index, (weight, vertex))| {
                *weight *= (1.0 - vertex.feature_weight) * f32::from(!vertex.is_draped());
                match vertex.is_boundary {
                    _ if *weight == 0.0 => None,
                    true => vertex.is_welded().then(|| {
                        Either::Right(SteepEnd { vertex: index, weight: *weight, is_taper: is_taper_end(vertex) })
                    }),
                    false => Some(Either::Left((index, STEP_FRACTION * *weight))),
                }
            })
            .collect();
        Self { weights, interior, ends }
    }

    /// Smooths the boundary, and moves the tops and the undersides near it along.
    pub fn straighten_boundary(
        &self,
        layer: &mut LayerMesh,
        adjacency: &VertexTriangleAdjacency,
        stencils: &[BoundaryStencil],
    ) {
        let mut offsets = self.compute_boundary_offsets(layer, stencils);
        iterate_jacobi(&mut offsets, &self.interior, INTERIOR_ITERATION_COUNT, |offsets, index, _| {
            compute_link_mean(offsets, index, adjacency)
        });
        let updates = layer.vertices.par_iter_mut().zip(&offsets).with_min_len(MIN_VERTICES_PER_TASK);
        updates.filter(|(_, offset)| **offset != Vec3A::ZERO).for_each(|(vertex, &offset)| {
            // A chord passes through a convex support. Against a wall, the site's plane is not the one that matters.
            let (offset, normal) = (Vec3::from(offset), vertex.support_normal.normalize());
            let penetration = if vertex.wall_tangent.unpack() == Vec3::ZERO { -offset.dot(normal) } else { 0.0 };
            let offset = offset + normal * penetration.max(0.0);
            (vertex.top, vertex.bottom) = (vertex.top + offset, vertex.bottom + offset);
        });
        self.retract_underside(layer, adjacency, &offsets);
    }

    /// Smooths the underside where `offsets` has moved it. It would otherwise hang below the boundary at each old tooth.
    fn retract_underside(&self, layer: &mut LayerMesh, adjacency: &VertexTriangleAdjacency, offsets: &[Vec3A]) {
        let scale_step = |&(index, step): &(usize, f32)| {
            let distance = offsets[index].length() / layer.vertices[index].spacing;
            (index, step * smoothstep(RETRACTION_DISTANCES.start, RETRACTION_DISTANCES.end, distance))
        };
        let items: Vec<_> = self.interior.iter().map(scale_step).filter(|&(_, step)| step > 0.0).collect();
        let mut bottoms = layer.collect_points(|vertex| vertex.bottom);
        smooth_values(&mut bottoms, &items, UNDERSIDE_ITERATION_COUNT, adjacency);
        items.iter().for_each(|&(index, _)| layer.vertices[index].bottom = bottoms[index].into());
    }

    /// Applies Laplacian smoothing to the top. Each vertex stays above a plane that is parallel to its support.
    pub fn relax_top(&self, layer: &mut LayerMesh, adjacency: &VertexTriangleAdjacency) {
        let attach_plane = |&(index, step): &(usize, f32)| {
            let vertex = &layer.vertices[index];
            let normal = vertex.support_normal.normalize();
            let thickness = (vertex.top - vertex.bottom).dot(normal) / vertex.spacing;
            let [thin_fraction, thick_fraction] = MIN_HEIGHT_FRACTIONS;
            let fraction =
                lerp(thin_fraction, thick_fraction, smoothstep(THICKNESSES.start, THICKNESSES.end, thickness));
            let is_below_plane = |&[neighbour, _]: &[u32; 2]| {
                let offset = layer.vertices[neighbour as usize].bottom - vertex.bottom;
                offset.dot(normal) < -MIN_CREST_SINE * offset.length()
            };
            let is_crest = adjacency.get_link(index).iter().any(is_below_plane);
            let max_slide =
                if is_crest { MAX_SLIDE_PER_THICKNESS * thickness.max(0.0) * vertex.spacing } else { f32::MAX };
            (
                index,
                (
                    step,
                    Vec3A::from(vertex.top),
                    Vec3A::from(normal),
                    (1.0 - fraction) * thickness * vertex.spacing,
                    max_slide,
                ),
            )
        };
        let items: Vec<_> = self.interior.par_iter().with_min_len(MIN_VERTICES_PER_TASK).map(attach_plane).collect();
        let mut tops = layer.collect_points(|vertex| vertex.top);
        iterate_jacobi(
            &mut tops,
            &items,
            MEMBRANE_ITERATION_COUNT,
            |tops, index, &(step, origin, normal, max_descent, max_slide)| {
                let offset = tops[index].lerp(compute_link_mean(tops, index, adjacency), step) - origin;
                let rise = offset.dot(normal);
                origin + normal * rise.max(-max_descent) + (offset - normal * rise).clamp_length_max(max_slide)
            },
        );
        for &(index, _) in &self.interior {
            let vertex = &mut layer.vertices[index];
            let [old_height, new_height] =
                [vertex.top, tops[index].into()].map(|top| (top - vertex.bottom).dot(vertex.support_normal));
            // Fairing and simplification must not use up the height that is left.
            if 0.0 < new_height && new_height < old_height {
                vertex.max_tolerance *= new_height / old_height;
            }
            (vertex.top, vertex.tolerance) = (tops[index].into(), vertex.tolerance.min(vertex.max_tolerance));
        }
    }

    /// Calls `displace`, and smooths the displacement that it gives the tops. The underside is too uneven here for a
    /// displacement that depends on it.
    pub fn smooth_displacement(
        &self,
        layer: &mut LayerMesh,
        adjacency: &VertexTriangleAdjacency,
        displace: impl FnOnce(&mut LayerMesh),
    ) {
        let mut offsets = layer.collect_points(|vertex| vertex.top);
        displace(layer);
        offsets
            .par_iter_mut()
            .zip(&layer.vertices)
            .with_min_len(MIN_VERTICES_PER_TASK)
            .for_each(|(offset, vertex)| *offset = Vec3A::from(vertex.top) - *offset);
        self.interior.iter().for_each(|&(index, _)| layer.vertices[index].top -= Vec3::from(offsets[index]));
        smooth_values(&mut offsets, &self.interior, DISPLACEMENT_ITERATION_COUNT, adjacency);
        self.interior.iter().for_each(|&(index, _)| layer.vertices[index].top += Vec3::from(offsets[index]));
    }

    /// Returns the displacement of each vertex by the smoothing of the curve in which the solid meets its support.
    fn compute_boundary_offsets(&self, layer: &LayerMesh, stencils: &[BoundaryStencil]) -> Vec<Vec3A> {
        let solids = ConnectedComponents::from_triangles(layer.vertices.len(), &layer.triangles);
        let mut boundary_lengths = vec![0.0; solids.count];
        stencils.iter().for_each(|&(index, _)| boundary_lengths[solids.labels[index] as usize] += 1.0);
        let attach_step = |&(index, neighbours): &BoundaryStencil| {
            let (vertex, length) = (&layer.vertices[index], boundary_lengths[solids.labels[index] as usize]);
            let step =
                STEP_FRACTION * self.weights[index] * smoothstep(BOUNDARY_LENGTHS.start, BOUNDARY_LENGTHS.end, length);
            // A vertex with a side wall rests against an obstacle, so it moves only vertically.
            let axis = (!vertex.is_welded()).then(|| Vec3A::from(layer.compute_up(vertex.bottom)));
            (step > 0.0).then_some((index, (neighbours, step, axis)))
        };
        let items: Vec<_> = stencils.par_iter().with_min_len(MIN_VERTICES_PER_TASK).filter_map(attach_step).collect();
        let mut bottoms = layer.collect_points(|vertex| vertex.bottom);
        iterate_jacobi(&mut bottoms, &items, BOUNDARY_ITERATION_COUNT, |bottoms, index, &([a, b], step, axis)| {
            let offset = bottoms[a as usize].midpoint(bottoms[b as usize]) - bottoms[index];
            bottoms[index] + step * axis.map_or(offset, |axis| offset.project_onto_normalized(axis))
        });
        let mut offsets = vec![Vec3A::ZERO; bottoms.len()];
        for (index, (.., axis)) in items {
            let vertex = &layer.vertices[index];
            let offset = BOUNDARY_OFFSET_FRACTION * (bottoms[index] - Vec3A::from(vertex.top));
            offsets[index] = match axis {
                // It rises only if its top is below the smoothed curve.
                Some(up) => up * offset.dot(up).max(0.0),
                None => {
                    let distance = offset.reject_from_normalized(layer.compute_up(vertex.top).into()).length();
                    offset * (MAX_HORIZONTAL_DISPLACEMENT * vertex.spacing / distance).min(1.0)
                }
            };
        }
        offsets
    }
}
