//! Refines the layer around stamps, tracks and banks, and displaces its vertices by their fine shapes.
//!
//! The layer is built from the depths before pressing, so fairing blurs no imprint. The constants are tuned by eye.

use glam::{Vec3, Vec3Swizzles};
use rustc_hash::{FxHashMap, FxHashSet};

use super::normals::displace_with_normals;
use crate::math::lerp;
use crate::mesh::{VertexTriangleAdjacency, get_half_edges};
use crate::meshing::layer_mesh::{LayerMesh, LayerVertex};
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::indentation::{Imprints, Patch, SiteDeformation, SnowPoint};

/// An edge is bisected if it is longer than this many vertex spacings. It is between the diagonal and two legs.
const MAX_EDGE_LENGTH: f32 = 1.7;
/// Outside the imprints, the spacing of the vertices is this many cell widths, so that no edge there is bisected.
const UNREFINED_SPACING: f32 = 2.0;
/// The minimum spacing as a fraction of the largest coordinate, which is 8 to 16 units in the last place of `f32`.
const MIN_RELATIVE_SPACING: f32 = 8.0 * f32::EPSILON;
/// The simplification error in an imprint, in vertex spacings.
const TOLERANCE_PER_SPACING: f32 = 0.15;
/// The limit on the simplification error, and on the depth of a hollow in rubble, as a fraction of the depth.
const MAX_DEPTH_FRACTION: f32 = 0.3;

/// The fields of a vertex that only this stage needs.
#[derive(Clone, Copy)]
struct VertexDetail {
    spacing: f32,
    rubble_weight: f32,
    /// Whether the vertex is on an edge whose triangles may be bisected.
    is_refined: bool,
}

/// Does nothing if `shaped` has no imprints.
pub(super) fn apply_imprints(layer: &mut LayerMesh, shaped: &ShapedSnowpack) {
    let Some(imprints) = &shaped.imprints else { return };
    let create_detail = |vertex: &LayerVertex| {
        let site = vertex.site as usize;
        let max_spacing = UNREFINED_SPACING * shaped.graph.sites[site].voronoi_area.sqrt();
        let min_spacing = MIN_RELATIVE_SPACING * vertex.top.abs().max_element();
        VertexDetail {
            spacing: imprints.vertex_spacings[site].min(max_spacing).max(min_spacing),
            rubble_weight: imprints.rubble_weights[site],
            is_refined: imprints.vertex_spacings[site].is_finite(),
        }
    };
    let mut refiner = Refiner::new(layer.vertices.iter().map(create_detail).collect(), layer);
    for triangle in std::mem::take(&mut refiner.layer.triangles) {
        refiner.bisect_triangle(triangle);
    }
    let details = refiner.details;
    let adjacency = VertexTriangleAdjacency::new(layer.vertices.len(), &layer.triangles);
    displace_with_normals(layer, &adjacency, |layer| displace_vertices(layer, shaped, imprints, &details));
}

/// Bisects edges by a test of their endpoints alone, so that adjacent triangles agree.
struct Refiner<'a> {
    layer: &'a mut LayerMesh,
    details: Vec<VertexDetail>,
    /// By the endpoints of the edge, in ascending order.
    midpoints: FxHashMap<[u32; 2], u32>,
    /// The half-edges between boundary vertices. One without a twin is on the boundary.
    boundary_half_edges: FxHashSet<[u32; 2]>,
}

impl<'a> Refiner<'a> {
    fn new(details: Vec<VertexDetail>, layer: &'a mut LayerMesh) -> Self {
        let is_candidate = |edge: &[u32; 2]| {
            edge.iter().any(|&vertex| details[vertex as usize].is_refined)
                && edge.iter().all(|&vertex| layer.vertices[vertex as usize].is_boundary)
        };
        let boundary_half_edges =
            layer.triangles.iter().copied().flat_map(get_half_edges).filter(is_candidate).collect();
        Self { layer, details, midpoints: FxHashMap::default(), boundary_half_edges }
    }

    /// Appends the leaves of `triangle` to the layer. The longest edge that needs it is bisected first.
    fn bisect_triangle(&mut self, triangle: [u32; 3]) {
        let measure_edge = |(corner, edge): (usize, [u32; 2])| {
            let [a, b] = edge.map(|vertex| self.details[vertex as usize]);
            if !a.is_refined && !b.is_refined {
                return None;
            }
            let length = self.layer.vertices[edge[0] as usize].top.distance(self.layer.vertices[edge[1] as usize].top);
            (length > MAX_EDGE_LENGTH * a.spacing.midpoint(b.spacing)).then_some((corner, length))
        };
        let long_edges = get_half_edges(triangle).into_iter().enumerate().filter_map(measure_edge);
        let Some((corner, _)) = long_edges.max_by(|a, b| a.1.total_cmp(&b.1)) else {
            return self.layer.triangles.push(triangle);
        };
        let [a, b, c] = [0, 1, 2].map(|offset| triangle[(corner + offset) % 3]);
        let midpoint = self.get_or_create_midpoint(a, b);
        self.bisect_triangle([a, midpoint, c]);
        self.bisect_triangle([midpoint, b, c]);
    }

    fn get_or_create_midpoint(&mut self, a: u32, b: u32) -> u32 {
        *self.midpoints.entry([a.min(b), a.max(b)]).or_insert_with(|| {
            let index = self.layer.vertices.len() as u32;
            let is_boundary = self.layer.vertices[a as usize].is_boundary
                && self.boundary_half_edges.contains(&[a, b])
                && !self.boundary_half_edges.contains(&[b, a]);
            if is_boundary {
                self.boundary_half_edges.extend([[a, index], [index, b]]);
            }
            // The end with the finer spacing gives its site, which is then in reach of the imprint.
            let mut ends = [a, b].map(|vertex| (&self.layer.vertices[vertex as usize], self.details[vertex as usize]));
            ends.sort_by(|a, b| a.1.spacing.total_cmp(&b.1.spacing));
            let [(a, a_detail), (b, b_detail)] = ends;
            self.details.push(VertexDetail {
                // Linear interpolation makes the bisection terminate next to an edge that is not bisected.
                spacing: a_detail.spacing.midpoint(b_detail.spacing),
                rubble_weight: a_detail.rubble_weight.midpoint(b_detail.rubble_weight),
                is_refined: a_detail.is_refined && b_detail.is_refined,
            });
            let vertex = LayerVertex { is_boundary, ..interpolate_midpoint(a, b) };
            self.layer.vertices.push(vertex);
            index
        })
    }
}

fn interpolate_midpoint(a: &LayerVertex, b: &LayerVertex) -> LayerVertex {
    LayerVertex {
        top: a.top.midpoint(b.top),
        bottom: a.bottom.midpoint(b.bottom),
        normal: (a.normal + b.normal).normalize_or(a.normal),
        support_normal: a.support_normal.midpoint(b.support_normal),
        value: a.value.midpoint(b.value),
        floor: a.floor.midpoint(b.floor),
        sheet: a.sheet.filter(|_| b.is_draped()),
        ..*a
    }
}

fn displace_vertices(layer: &mut LayerMesh, shaped: &ShapedSnowpack, imprints: &Imprints, details: &[VertexDetail]) {
    let (mut vertex_indices, mut points) = (Vec::new(), Vec::new());
    let (mut point_indices, mut is_stamped) = (vec![None; layer.vertices.len()], Vec::new());
    for (index, (vertex, detail)) in layer.vertices.iter().zip(details).enumerate() {
        let site = vertex.site as usize;
        if imprints.layers[site].is_some() || detail.rubble_weight > 0.0 {
            let depth = measure_height(vertex);
            point_indices[index] = imprints.layers[site].map(|_| points.len() as u32);
            vertex_indices.push(index);
            is_stamped.push(imprints.layers[site].is_some());
            points.push(SnowPoint {
                xz: vertex.top.xz(),
                floor: vertex.top.y - depth,
                depth,
                gradient: shaped.support_gradients[site],
                layer: imprints.layers[site].unwrap_or_default(),
                spacing: detail.spacing,
            });
        }
    }
    let half_edges = layer.triangles.iter().copied().flat_map(get_half_edges);
    let mut patch = Patch::new(
        points,
        half_edges.filter_map(|[a, b]| Some([point_indices[a as usize]?, point_indices[b as usize]?])),
    );
    let rubble_heights = patch.map_points(|index, point| {
        let weight = details[vertex_indices[index]].rubble_weight;
        let height = if weight > 0.0 { imprints.plasticity.sample_rubble(point, weight) } else { 0.0 };
        height.clamp(-MAX_DEPTH_FRACTION * point.depth, point.depth)
    });
    patch.points.iter_mut().zip(&rubble_heights).for_each(|(point, height)| point.depth += height);
    let deformations = imprints.plasticity.press_patch(&patch, &imprints.stamps);

    for (index, &vertex_index) in vertex_indices.iter().enumerate() {
        let vertex = &mut layer.vertices[vertex_index];
        let deformation = if is_stamped[index] { deformations[index] } else { SiteDeformation::default() };
        let headroom = (shaped.graph.sites[vertex.site as usize].ceiling - vertex.top.y).max(0.0);
        let rise = (rubble_heights[index] + deformation.depth_change).min(headroom);
        // Outside the refined region, the triangles are too long to show a lip.
        if rise < 0.0 || rise > 0.0 && details[vertex_index].is_refined {
            let inset = shaped.rim.as_ref().map_or(1.0, |rim| rim.insets[vertex.site as usize]);
            raise_vertex(vertex, rise, inset, details[vertex_index].spacing);
            vertex.deformation = deformation;
        }
    }
}

/// Returns the vertical distance from the plane of the underside to the top.
fn measure_height(vertex: &LayerVertex) -> f32 {
    let height = if vertex.is_welded() {
        vertex.top.y - vertex.floor
    } else {
        (vertex.top - vertex.bottom).dot(vertex.support_normal)
    };
    height.max(0.0)
}

/// Moves the top of `vertex` up by `rise`. On a rim, whose `inset` is below 1, the overhang shrinks with the height.
fn raise_vertex(vertex: &mut LayerVertex, rise: f32, inset: f32, spacing: f32) {
    let (height, is_welded) = (measure_height(vertex), vertex.is_welded());
    let height_ratio = (height + rise) / height.max(f32::MIN_POSITIVE);
    let overhang = (vertex.top - vertex.bottom).with_y(0.0);
    let retreat = overhang * lerp((1.0 - height_ratio).max(0.0), 0.0, inset.clamp(0.0, 1.0));
    vertex.top += Vec3::Y * (rise + retreat.dot(vertex.support_normal)) - retreat;
    if is_welded {
        vertex.bottom = vertex.top;
    }
    vertex.value = (vertex.value + rise).max(0.0);
    vertex.spacing = vertex.spacing.min(spacing);
    vertex.max_tolerance = vertex.max_tolerance.min(MAX_DEPTH_FRACTION * (height + rise));
    vertex.tolerance = vertex.tolerance.min(TOLERANCE_PER_SPACING * spacing).min(vertex.max_tolerance);
}
