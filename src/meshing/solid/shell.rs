//! Closes a layer into watertight shells, which consist of the top, the underside and the side walls between them.

use glam::Vec3;
use rustc_hash::FxHashMap;

use crate::math::ConnectedComponents;
use crate::mesh::{Anchor, AnchorKind, IndexedMesh, get_half_edges};
use crate::meshing::layer_mesh::{LayerMesh, LayerVertex, reverse_winding};
use crate::meshing::simplification::{LayerSide, SupportGuard, flip_edges_by_curvature, simplify_triangles};

/// An animated vertex sinks by this multiple of its tolerances, which bound its distance from the support.
const SINK_TOLERANCE_FACTOR: f32 = 2.0;
/// The minimum cosine between a triangle of the underside and the normal of a vertex that it shares with the top.
const MIN_SHARED_NORMAL_COSINE: f32 = -0.3;
/// A shell is removed if its volume is below that of a cube with this edge length, in spacings.
const MIN_SHELL_SIZE: f32 = 0.1;

/// Builds one closed shell for each connected component of `layer`. `coarseness` scales the underside's tolerance.
pub fn build_shell(layer: &LayerMesh, coarseness: f32, guard: &SupportGuard) -> IndexedMesh {
    let ((mut mesh, underside_triangles), (wall_edges, shells)) = rayon::join(
        || {
            rayon::join(
                || build_top(layer, coarseness, guard),
                // The underside is usually flatter than the top, so it is simplified again as a separate layer.
                || simplify_triangles(layer, coarseness, LayerSide::Underside, &SupportGuard::default()),
            )
        },
        || {
            (
                find_unwelded_boundary_edges(layer),
                ConnectedComponents::from_triangles(layer.vertices.len(), &layer.triangles),
            )
        },
    );
    // Each triangle of `mesh` has a source vertex in `layer`, which identifies its shell.
    let mut source_vertices: Vec<u32> = mesh.triangles.iter().chain(&underside_triangles).map(|&[a, ..]| a).collect();
    append_underside(layer, &underside_triangles, &mut mesh);
    for edge in wall_edges {
        append_side_wall(layer, edge, &mut mesh);
        source_vertices.resize(mesh.triangles.len(), edge[0]);
    }
    remove_degenerate_shells(layer, &shells, &source_vertices, &mut mesh);
    mesh
}

fn build_top(layer: &LayerMesh, coarseness: f32, guard: &SupportGuard) -> IndexedMesh {
    let mut mesh = layer.to_top_mesh();
    mesh.anchors.extend(layer.vertices.iter().map_while(|vertex| create_anchor(layer, vertex, false)));
    // On a coarsened mesh, the vertex normals are too sparse to predict the surface between them.
    if layer.is_cohesive && coarseness == 1.0 {
        mesh.triangles = reverse_winding(&flip_edges_by_curvature(layer, guard));
    }
    mesh
}

/// Returns `None` unless `layer` is animated.
fn create_anchor(layer: &LayerMesh, vertex: &LayerVertex, is_underside: bool) -> Option<Anchor> {
    layer.ratios.as_ref().map(|_| Anchor {
        position: vertex.bottom,
        sink: -layer.compute_up(vertex.bottom) * SINK_TOLERANCE_FACTOR * (vertex.bottom_tolerance + vertex.tolerance),
        kind: match vertex {
            _ if vertex.is_draped() => AnchorKind::NearestSite,
            _ if vertex.is_clump() => AnchorKind::Foliage,
            _ => AnchorKind::Site(vertex.site),
        },
        is_underside,
        imprint: (Vec3::Y * if is_underside { 0.0 } else { vertex.deformation.depth_change }, vertex.deformation.time),
    })
}

/// Appends a copy of the top or of the underside of `vertex` with `normal`, and returns its index.
fn push_layer_vertex(
    layer: &LayerMesh,
    vertex: &LayerVertex,
    is_underside: bool,
    normal: Vec3,
    mesh: &mut IndexedMesh,
) -> u32 {
    mesh.anchors.extend(create_anchor(layer, vertex, is_underside));
    let (position, value) = if is_underside { (vertex.bottom, 0.0) } else { (vertex.top, vertex.value) };
    mesh.push_vertex(position, normal, value)
}

/// Appends `triangles` at the bottom positions of `layer`.
///
/// A welded vertex is shared with the top, unless its normal opposes the triangle. The underside of a thin wedge can
/// show through the top, and would then be black.
fn append_underside(layer: &LayerMesh, triangles: &[[u32; 3]], mesh: &mut IndexedMesh) {
    let mut bottom_indices = vec![None; layer.vertices.len()];
    for triangle in triangles {
        let [a, b, c] = triangle.map(|vertex| layer.vertices[vertex as usize].bottom);
        let face_normal = (b - a).cross(c - a);
        let min_dot = MIN_SHARED_NORMAL_COSINE * face_normal.length();
        let triangle = triangle.map(|vertex| {
            let source = &layer.vertices[vertex as usize];
            if source.is_welded() && source.normal.dot(face_normal) >= min_dot {
                return vertex;
            }
            *bottom_indices[vertex as usize].get_or_insert_with(|| {
                push_layer_vertex(layer, source, !source.is_welded(), -layer.compute_up(source.bottom), mesh)
            })
        });
        mesh.triangles.push(triangle);
    }
}

/// Appends a flat-shaded quadrilateral under a boundary `edge`, or a triangle if one endpoint is welded.
fn append_side_wall(layer: &LayerMesh, edge: [u32; 2], mesh: &mut IndexedMesh) {
    let [a, b] = edge.map(|vertex| &layer.vertices[vertex as usize]);
    let up = layer.compute_up(a.top);
    let normal = up.cross(b.top - a.top).normalize_or(up);
    let [[a_top, a_bottom], [b_top, b_bottom]] = [a, b].map(|vertex| {
        let top = push_layer_vertex(layer, vertex, false, normal, mesh);
        [top, if vertex.is_welded() { top } else { push_layer_vertex(layer, vertex, true, normal, mesh) }]
    });
    mesh.triangles.extend((!b.is_welded()).then_some([a_top, b_top, b_bottom]));
    mesh.triangles.extend((!a.is_welded()).then_some([a_top, b_bottom, a_bottom]));
}

/// Removes shells with a negligible or negative volume, which fairing and simplification can leave on steep faces.
fn remove_degenerate_shells(
    layer: &LayerMesh,
    shells: &ConnectedComponents,
    source_vertices: &[u32],
    mesh: &mut IndexedMesh,
) {
    let (mut origins, mut volumes) = (vec![None; shells.count], vec![0.0; shells.count]);
    for (triangle, &source_vertex) in mesh.triangles.iter().zip(source_vertices) {
        let shell = shells.labels[source_vertex as usize] as usize;
        let origin = *origins[shell].get_or_insert(mesh.positions[triangle[0] as usize].as_dvec3());
        let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize].as_dvec3() - origin);
        volumes[shell] += a.cross(b).dot(c) / 6.0;
    }
    let min_volume = f64::from(MIN_SHELL_SIZE * layer.spacing).powi(3);
    let mut is_kept =
        source_vertices.iter().map(|&vertex| volumes[shells.labels[vertex as usize] as usize] > min_volume);
    mesh.triangles.retain(|_| is_kept.next() == Some(true));
}

/// Returns the half-edges that have no twin and at least one endpoint that is not welded.
fn find_unwelded_boundary_edges(layer: &LayerMesh) -> Vec<[u32; 2]> {
    let is_candidate = |edge: &[u32; 2]| {
        let [a, b] = edge.map(|vertex| &layer.vertices[vertex as usize]);
        a.is_boundary && b.is_boundary && !(a.is_welded() && b.is_welded())
    };
    let mut edges: Vec<[u32; 2]> =
        layer.triangles.iter().copied().flat_map(get_half_edges).filter(is_candidate).collect();
    let mut unmatched_counts: FxHashMap<[u32; 2], i32> = FxHashMap::default();
    edges.iter().for_each(|&edge| *unmatched_counts.entry(edge).or_default() += 1);
    edges.retain(|&[from, to]| {
        let twin_count = unmatched_counts.get_mut(&[to, from]).filter(|count| **count > 0);
        twin_count.map(|count| *count -= 1).is_none()
    });
    edges
}
