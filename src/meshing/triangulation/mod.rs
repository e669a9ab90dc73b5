//! Triangulates the sites that a layer covers, and extends the mesh to where the layer ends between columns.

mod boundary;
mod wall_corner;

use std::ops::Range;

use arrayvec::ArrayVec;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::layer_mesh::{LayerMesh, LayerVertex};
use boundary::MIN_ITEMS_PER_TASK;
pub(super) use boundary::{BoundaryCrossing, LayerBoundary};
use wall_corner::find_wall_corner;

/// The number of profiles that are built at once, which limits peak memory.
const PROFILE_BATCH_SIZE: usize = 1 << 12;
/// The minimum number of profiles in one parallel task, which amortises the cost of scheduling it.
const MIN_PROFILES_PER_TASK: usize = 256;
/// The number of sites that one parallel task triangulates.
const SITES_PER_TASK: usize = 2048;
/// The number of triangles to reserve for each site. An interior site has 2 on average, and a boundary site more.
const RESERVED_TRIANGLES_PER_SITE: usize = 4;
/// The vertex count of the most detailed profile, which is that of a tall rim.
const MAX_PROFILE_LENGTH: usize = 4;

/// The cross-section of a layer along one crossing: the vertices from the site, exclusive, out to the boundary.
pub(super) type Profile = ArrayVec<LayerVertex, MAX_PROFILE_LENGTH>;

/// Builds a layer with one vertex for each covered site, followed by the profiles and the wall corners.
///
/// Both callbacks return vertices in the local frame of the site. A crossing with an entry in `substitutes` shares the
/// profile of that crossing, which must be adjacent and have the same site. The list may be empty.
pub(super) fn triangulate_layer(
    boundary: &LayerBoundary,
    substitutes: &[Option<u32>],
    build_site_vertex: impl Fn(usize) -> LayerVertex + Sync,
    build_profile: impl Fn(usize, &BoundaryCrossing) -> Profile + Sync,
) -> LayerMesh {
    let graph = boundary.graph;
    let covered_sites: Vec<u32> =
        (0..graph.sites.len() as u32).filter(|&site| boundary.is_covered[site as usize]).collect();
    let mut site_vertices = vec![0; graph.sites.len()];
    (0..).zip(&covered_sites).for_each(|(vertex, &site)| site_vertices[site as usize] = vertex);
    let profile_count = boundary.crossings.len() - substitutes.iter().flatten().count();
    // The unused capacity is never touched, whereas growing would copy every vertex.
    let mut vertices = Vec::with_capacity(covered_sites.len() + MAX_PROFILE_LENGTH * profile_count);
    let sites = covered_sites.par_iter().with_min_len(MIN_ITEMS_PER_TASK);
    vertices.par_extend(sites.map(|&site| build_site_vertex(site as usize).to_world(graph, site as usize)));
    let build_own_profile = |index: usize, crossing: &BoundaryCrossing| match substitutes.get(index) {
        Some(Some(_)) => Profile::new(),
        _ => build_profile(index, crossing),
    };
    let mut profile_ranges = append_profiles(boundary, build_own_profile, &mut vertices);
    for (index, substitute) in substitutes.iter().enumerate() {
        if let Some(substitute) = substitute {
            profile_ranges[index] = profile_ranges[*substitute as usize].clone();
        }
    }
    let corner_vertices = append_wall_corners(boundary, &profile_ranges, &mut vertices);

    let triangulate_sites = |sites: &[u32]| {
        let mut triangles = Vec::with_capacity(sites.len() * RESERVED_TRIANGLES_PER_SITE);
        for &site in sites {
            boundary.for_each_polygon(site as usize, |path_sites, end_crossings| {
                if end_crossings.is_some_and(|[from, to]| profile_ranges[from] == profile_ranges[to]) {
                    return;
                }
                let mut polygon: SmallVec<u32, 8> =
                    path_sites.iter().map(|&site| site_vertices[site as usize]).collect();
                if let Some([from, to]) = end_crossings {
                    let corner = corner_vertices[from];
                    polygon.extend(
                        [profile_ranges[from].start].into_iter().chain(corner).chain([profile_ranges[to].start]),
                    );
                    // A wall corner may be a reflex vertex, so it must be the apex of the fan.
                    // A path of more than three sites revisits a column, so another polygon may have the same diagonal
                    // between two sites. The apex is then the crossing `from`, which is the apex of no other polygon.
                    polygon.rotate_right(if corner.is_some() || path_sites.len() > 3 { 2 } else { 0 });
                    triangulate_strip(profile_ranges[from].clone(), profile_ranges[to].clone(), &mut triangles);
                }
                triangles.extend(polygon[1..].array_windows().map(|&[b, c]| [polygon[0], b, c]));
            });
        }
        triangles
    };
    let triangles = covered_sites.par_chunks(SITES_PER_TASK).map(triangulate_sites).collect::<Vec<_>>().concat();
    LayerMesh { vertices, triangles, spacing: graph.spacing, centre: graph.centre(), ..LayerMesh::default() }
}

/// Appends the profile of each crossing to `vertices`, and returns its index range.
fn append_profiles(
    boundary: &LayerBoundary,
    build_profile: impl Fn(usize, &BoundaryCrossing) -> Profile + Sync,
    vertices: &mut Vec<LayerVertex>,
) -> Vec<Range<u32>> {
    let mut profile_ranges = Vec::with_capacity(boundary.crossings.len());
    for (batch_index, crossings) in boundary.crossings.chunks(PROFILE_BATCH_SIZE).enumerate() {
        let build_world_profile = |(index_in_batch, crossing): (usize, &BoundaryCrossing)| {
            let mut profile = build_profile(batch_index * PROFILE_BATCH_SIZE + index_in_batch, crossing);
            profile.iter_mut().for_each(|vertex| *vertex = vertex.to_world(boundary.graph, crossing.site as usize));
            profile
        };
        let profiles: Vec<Profile> =
            crossings.par_iter().enumerate().with_min_len(MIN_PROFILES_PER_TASK).map(build_world_profile).collect();
        for profile in &profiles {
            profile_ranges.push(vertices.len() as u32..(vertices.len() + profile.len()) as u32);
            vertices.extend_from_slice(profile);
        }
    }
    profile_ranges
}

/// Appends the wall corners to `vertices`, and returns the index of the corner that follows each crossing, if any.
fn append_wall_corners(
    boundary: &LayerBoundary,
    profile_ranges: &[Range<u32>],
    vertices: &mut Vec<LayerVertex>,
) -> Vec<Option<u32>> {
    let get_single_vertex = |crossing_index: usize| {
        let range = &profile_ranges[crossing_index];
        (range.len() == 1).then(|| &vertices[range.start as usize])
    };
    let find_corner = |(index, crossing): (usize, &BoundaryCrossing)| {
        let next_index = crossing.next as usize;
        let endpoints = [get_single_vertex(index)?, get_single_vertex(next_index)?];
        Some((index, find_wall_corner(boundary.graph, [crossing, &boundary.crossings[next_index]], endpoints)?))
    };
    let corners: Vec<(usize, LayerVertex)> =
        boundary.crossings.par_iter().enumerate().with_min_len(MIN_ITEMS_PER_TASK).filter_map(find_corner).collect();
    let mut corner_vertices = vec![None; boundary.crossings.len()];
    for (crossing_index, corner) in corners {
        corner_vertices[crossing_index] = Some(vertices.len() as u32);
        vertices.push(corner);
    }
    corner_vertices
}

/// Appends the triangle strip between the profiles with the vertex ranges `from` and `to`.
fn triangulate_strip(from: Range<u32>, to: Range<u32>, triangles: &mut Vec<[u32; 3]>) {
    let (mut a, mut b) = (from.start, to.start);
    while a + 1 < from.end || b + 1 < to.end {
        if from.end - a >= to.end - b {
            triangles.push([a, a + 1, b]);
            a += 1;
        } else {
            triangles.push([a, b + 1, b]);
            b += 1;
        }
    }
}
