//! Site graphs for unit tests.

use glam::{IVec2, Vec2};

use super::half_edge::{EdgeKind, HalfEdge, PackedNormal};
use super::site::{Exposure, Site};
use super::site_graph::SiteGraph;
use crate::math::from_xz;

/// The eight grid directions, in order of angle from X towards Z.
const DIRECTIONS: [[i32; 2]; 8] = [[1, 0], [1, 1], [0, 1], [-1, 1], [-1, 0], [-1, -1], [0, -1], [1, -1]];

/// Builds a fully exposed height field with the connectivity of a uniformly refined sky triangulation.
///
/// Site `row * columns + column` lies at XZ = `(column, row) * spacing` and has the area `spacing²`. Each site has four
/// axis-aligned edges with `dual_length == spacing`. Where `column + row` is even it also has four diagonal edges with
/// `dual_length == 0`. Edges that leave the grid are drop edges to [`HalfEdge::OUTSIDE`] with `boundary_t == 0.5`.
pub fn build_grid_graph(columns: usize, rows: usize, spacing: f32, get_height: impl Fn(Vec2) -> f32) -> SiteGraph {
    let grid_size = IVec2::new(columns as i32, rows as i32);
    let (mut sites, mut edges) = (Vec::new(), Vec::new());
    for vertex in (0..grid_size.y).flat_map(|z| (0..grid_size.x).map(move |x| IVec2::new(x, z))) {
        let (xz, first_edge) = (vertex.as_vec2() * spacing, edges.len());
        for step in iter_steps(vertex) {
            let (neighbour, offset) = (vertex + step, step.as_vec2() * spacing);
            let twin_slot = iter_steps(neighbour).position(|twin_step| twin_step == -step);
            let continuous_edge = HalfEdge {
                target: (neighbour.y * grid_size.x + neighbour.x) as u32,
                offset,
                dual_length: if step.x == 0 || step.y == 0 { spacing } else { 0.0 },
                boundary_t: 1.0,
                boundary_height: get_height(neighbour.as_vec2() * spacing),
                sill: f32::NEG_INFINITY,
                obstacle_normal: PackedNormal::default(),
                kind: EdgeKind::Continuous,
                twin_slot: twin_slot.expect("a diagonal step keeps the parity of a vertex") as u8,
            };
            edges.push(if neighbour.cmpge(IVec2::ZERO).all() && neighbour.cmplt(grid_size).all() {
                continuous_edge
            } else {
                let boundary_height = get_height(xz + 0.5 * offset);
                HalfEdge {
                    target: HalfEdge::OUTSIDE,
                    boundary_t: 0.5,
                    boundary_height,
                    sill: boundary_height,
                    kind: EdgeKind::Drop,
                    ..continuous_edge
                }
            });
        }
        let compute_slope =
            |axis: Vec2| (get_height(xz + 0.5 * spacing * axis) - get_height(xz - 0.5 * spacing * axis)) / spacing;
        sites.push(Site {
            spacing,
            terrain_weight: 0.0,
            position: from_xz(xz, get_height(xz)),
            ceiling: f32::INFINITY,
            gradient: Vec2::new(compute_slope(Vec2::X), compute_slope(Vec2::Y)),
            area: spacing * spacing,
            voronoi_area: spacing * spacing,
            exposure: Exposure { fraction: 1.0, ..Exposure::default() },
            triangle: 0,
            is_bridge: false,
            is_bare: false,
            is_alpha_tested: false,
            is_elevated: false,
            is_in_halo: false,
            is_smooth: false,
            column: sites.len() as u32,
            first_edge: first_edge as u32,
            edge_count: (edges.len() - first_edge) as u8,
        });
    }
    SiteGraph { sites, edges, spacing, radial_frames: None, settings: None }
}

/// The grid steps from `vertex` to its neighbours, in order of angle.
fn iter_steps(vertex: IVec2) -> impl Iterator<Item = IVec2> {
    let has_diagonals = vertex.element_sum() % 2 == 0;
    DIRECTIONS.into_iter().map(IVec2::from).step_by(if has_diagonals { 1 } else { 2 })
}
