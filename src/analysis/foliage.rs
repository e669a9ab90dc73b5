//! Finds the foliage of a scene: leaves, cards of needles, and the twigs among them.
//!
//! Foliage is finer than the sites, so cohesive snow on it is modelled as clumps and the columns do not see it. Each
//! connected component of a part is classified once, in its first placement. The constants are tuned by eye.

use std::ops::Range;

use glam::{IVec3, Vec3};
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use crate::bvh::Bvh;
use crate::math::ConnectedComponents;
use crate::mesh::{VertexWelder, compact_indices};
use crate::scene::{Placement, Scene, TriangleSet};

/// The number of points at which the alpha test of a component is sampled.
const ALPHA_SAMPLE_COUNT: usize = 48;
/// The increments of the R2 sequence (Roberts 2018), which spreads those points.
const R2_INCREMENTS: [f32; 2] = [0.754_877_7, 0.569_840_3];
/// The minimum transparent fraction of a card. A lower one indicates a solid surface with a ragged border.
const MIN_HOLE_FRACTION: f32 = 0.15;
/// A component is a card if this fraction of its opaque points have a hole within `FRINGE_WIDTH`, in metres.
const MIN_FRINGE_FRACTION: f32 = 0.3;
const FRINGE_WIDTH: f32 = 0.1;
/// In a part that has this many components with holes, all of them are cards.
const MIN_CARD_COUNT: usize = 8;

/// The maximum area of an opaque leaf, in m².
const MAX_LEAF_AREA: f32 = 0.05;
/// The minimum mean cosine between the triangles of a leaf and its largest one. A pebble has about 0.5.
const MIN_LEAF_FLATNESS: f32 = 0.75;
/// The minimum number of opaque leaves in a part.
const MIN_LEAF_COUNT: usize = 40;
/// Leaves point in all directions. Tiles and panes do not: many consecutive ones have normals above this cosine.
const PARALLEL_COSINE: f32 = 0.998;
const MAX_PARALLEL_FRACTION: f32 = 0.2;
/// An opaque part is only welded if one of this many windows of consecutive triangles has leaves, which saves time.
const WINDOW_COUNT: usize = 3;
const WINDOW_LENGTH: usize = 2048;

/// The maximum mean width of the triangles of a twig, in metres.
const MAX_TWIG_TRIANGLE_WIDTH: f32 = 0.012;
/// Most of a twig lies in or next to the cells of this size that contain leaves, in metres.
const LEAF_CELL_SIZE: f32 = 0.15;
/// The number of triangles at which that is tested.
const PROXIMITY_SAMPLE_COUNT: usize = 32;

pub struct Foliage {
    pub triangles: TriangleSet,
    /// The scene without its foliage. All triangles keep their indices.
    pub support_bvh: Bvh,
}

impl Foliage {
    /// Returns `None` if `scene` has no foliage. `bvh` must be the hierarchy of `scene`.
    pub fn find(scene: &Scene, bvh: &Bvh) -> Option<Self> {
        let is_foliage = classify_stored_triangles(scene, bvh);
        let (mut stored_ranges, mut start) = (Vec::new(), 0);
        for run in is_foliage.chunk_by(bool::eq) {
            stored_ranges.extend(run[0].then_some(start..start + run.len()));
            start += run.len();
        }
        if stored_ranges.is_empty() {
            return None;
        }
        let placed_ranges = scene.iter_placements(0..scene.triangle_count()).flat_map(|placement| {
            let stored = placement.stored_triangles();
            let to_placed =
                move |index: usize| placement.triangles.start + index.clamp(stored.start, stored.end) - stored.start;
            let following = &stored_ranges[stored_ranges.partition_point(|range| range.end <= stored.start)..];
            let overlapping = following.iter().take_while(move |range| range.start < stored.end);
            overlapping.map(move |range| to_placed(range.start)..to_placed(range.end))
        });
        let triangles = TriangleSet::from_ranges(placed_ranges);
        Some(Self { support_bvh: bvh.without_triangles(triangles.clone()), triangles })
    }
}

/// Returns the first placement of each stored part.
fn list_first_placements(scene: &Scene) -> Vec<Placement> {
    let mut visited_ranges = FxHashSet::default();
    let placements = scene.parts.iter().flat_map(|part| scene.iter_placements(part.triangles.clone()));
    placements
        .filter(|placement| !placement.triangles.is_empty() && visited_ranges.insert(placement.stored_triangles()))
        .collect()
}

fn classify_stored_triangles(scene: &Scene, bvh: &Bvh) -> Vec<bool> {
    let placements = list_first_placements(scene);
    let leaves: Vec<Vec<u32>> = placements
        .par_iter()
        .map(|placement| find_leaves(bvh, placement.triangles.clone(), &scene.triangles[placement.stored_triangles()]))
        .collect();
    let leaf_corners = leaves.iter().flatten().flat_map(|&triangle| bvh.get_triangle(triangle));
    let leaf_cells: FxHashSet<IVec3> = leaf_corners.map(to_leaf_cell).collect();
    let twigs: Vec<Vec<u32>> =
        placements.par_iter().map(|placement| find_twigs(bvh, placement.triangles.clone(), &leaf_cells)).collect();

    let mut is_foliage = vec![false; scene.triangles.len()];
    for (placement, (leaves, twigs)) in placements.iter().zip(leaves.iter().zip(&twigs)) {
        for &triangle in leaves.iter().chain(twigs) {
            is_foliage[placement.first_stored_triangle + triangle as usize - placement.triangles.start] = true;
        }
    }
    is_foliage
}

/// Groups `triangles` that share a vertex position.
fn find_components(bvh: &Bvh, triangles: Range<usize>) -> Vec<Vec<u32>> {
    let mut welder = VertexWelder::with_capacity(triangles.len());
    let mut weld_corner = |corner: Vec3| welder.get_or_insert_with((corner + 0.0).to_array().map(f32::to_bits), || ());
    let welded: Vec<[u32; 3]> =
        triangles.clone().map(|index| bvh.get_triangle(index as u32).map(&mut weld_corner)).collect();
    let ConnectedComponents { labels, count } =
        ConnectedComponents::from_triangles(welder.into_vertices().len(), &welded);
    let mut components = vec![Vec::new(); count];
    for (triangle, [vertex, ..]) in triangles.zip(welded) {
        components[labels[vertex as usize] as usize].push(triangle as u32);
    }
    components
}

/// Whether the vertex indices alone give enough components. Welding is far slower, and can only merge them.
fn may_have_leaves(corners: &[[u32; 3]]) -> bool {
    let mut corners = corners.to_vec();
    let vertex_count = compact_indices(&mut corners).len();
    ConnectedComponents::from_triangles(vertex_count, &corners).count >= MIN_LEAF_COUNT
}

/// Returns the normal of `triangle`, with its area as the length.
fn compute_area_vector(bvh: &Bvh, triangle: u32) -> Vec3 {
    let [a, b, c] = bvh.get_triangle(triangle);
    0.5 * (b - a).cross(c - a)
}

/// Returns the triangles of the cards and the opaque leaves among `triangles`, whose vertex indices are `corners`.
fn find_leaves(bvh: &Bvh, triangles: Range<usize>, corners: &[[u32; 3]]) -> Vec<u32> {
    let has_leaves = |window_index: usize| {
        let offset = triangles.len().saturating_sub(WINDOW_LENGTH) * window_index / (WINDOW_COUNT - 1);
        let window = triangles.start + offset..triangles.end.min(triangles.start + offset + WINDOW_LENGTH);
        may_have_leaves(&corners[offset..][..window.len()])
            && !select_opaque_leaves(bvh, find_components(bvh, window)).is_empty()
    };
    let is_masked = triangles.clone().any(|triangle| bvh.cutouts().is_alpha_tested(triangle as u32));
    let is_long = triangles.len() > WINDOW_COUNT * WINDOW_LENGTH;
    if !is_masked && !if is_long { (0..WINDOW_COUNT).any(has_leaves) } else { may_have_leaves(corners) } {
        return Vec::new();
    }
    let components = find_components(bvh, triangles);
    let measure_component = |component: &Vec<u32>| is_masked.then(|| measure_fringe_fraction(bvh, component)).flatten();
    let fringe_fractions: Vec<Option<f32>> = components.par_iter().map(measure_component).collect();
    let has_many_cards = fringe_fractions.iter().flatten().count() >= MIN_CARD_COUNT;
    let mut is_card = fringe_fractions
        .iter()
        .map(|fraction| fraction.is_some_and(|fraction| has_many_cards || fraction >= MIN_FRINGE_FRACTION));
    let (cards, others): (Vec<_>, Vec<_>) = components.into_iter().partition(|_| is_card.next() == Some(true));
    [cards.concat(), select_opaque_leaves(bvh, others)].concat()
}

/// Returns the fraction of the opaque area of `component` that is near a hole, or `None` if it has too few holes.
fn measure_fringe_fraction(bvh: &Bvh, component: &[u32]) -> Option<f32> {
    let areas = component.iter().scan(0.0, |sum, &triangle| {
        *sum += compute_area_vector(bvh, triangle).length();
        Some(*sum)
    });
    let cumulative_areas: Vec<f32> = areas.collect();
    let (mut opaque_count, mut fringe_count) = (0.0_f32, 0.0);
    for sample in 0..ALPHA_SAMPLE_COUNT {
        let area = cumulative_areas[component.len() - 1] * (sample as f32 + 0.5) / ALPHA_SAMPLE_COUNT as f32;
        let triangle = component[cumulative_areas.partition_point(|&sum| sum < area).min(component.len() - 1)];
        let [u, v] = R2_INCREMENTS.map(|increment| (0.5 + increment * sample as f32).fract());
        let [u, v] = if u + v > 1.0 { [1.0 - u, 1.0 - v] } else { [u, v] };
        if !bvh.cutouts().is_hole(triangle, [u, v]) {
            let [a, b, c] = bvh.get_triangle(triangle);
            let [u_step, v_step] = [b, c].map(|corner| (FRINGE_WIDTH / a.distance(corner)).min(1.0));
            let neighbours = [[u - u_step, v], [u + u_step, v], [u, v - v_step], [u, v + v_step]];
            opaque_count += 1.0;
            fringe_count += f32::from(neighbours.into_iter().any(|point| bvh.cutouts().is_hole(triangle, point)));
        }
    }
    (opaque_count <= (1.0 - MIN_HOLE_FRACTION) * ALPHA_SAMPLE_COUNT as f32)
        .then(|| fringe_count / opaque_count.max(1.0))
}

/// Returns the triangles of the small, flat `components`, if those are numerous and point in all directions.
fn select_opaque_leaves(bvh: &Bvh, components: Vec<Vec<u32>>) -> Vec<u32> {
    let find_leaf_normal = |component: &[u32]| {
        let area_vectors = component.iter().map(|&triangle| compute_area_vector(bvh, triangle));
        let area = Some(area_vectors.clone().map(Vec3::length).sum::<f32>()).filter(|&area| area < MAX_LEAF_AREA)?;
        let largest = area_vectors.clone().max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))?;
        let normal = largest.try_normalize()?;
        (area_vectors.map(|vector| vector.dot(normal).abs()).sum::<f32>() > MIN_LEAF_FLATNESS * area).then_some(normal)
    };
    let (normals, leaves): (Vec<Vec3>, Vec<Vec<u32>>) =
        components.into_iter().filter_map(|component| Some((find_leaf_normal(&component)?, component))).unzip();
    let parallel_count = normals.array_windows().filter(|[a, b]| a.dot(*b).abs() > PARALLEL_COSINE).count();
    let is_disordered = (parallel_count as f32) < MAX_PARALLEL_FRACTION * leaves.len() as f32;
    if leaves.len() >= MIN_LEAF_COUNT && is_disordered { leaves.concat() } else { Vec::new() }
}

fn to_leaf_cell(point: Vec3) -> IVec3 {
    (point / LEAF_CELL_SIZE).floor().as_ivec3()
}

/// Returns the triangles of the thin components among `triangles` that lie mostly near `leaf_cells`.
fn find_twigs(bvh: &Bvh, triangles: Range<usize>, leaf_cells: &FxHashSet<IVec3>) -> Vec<u32> {
    let is_near_leaves = |triangle: u32| {
        let cell = to_leaf_cell(bvh.get_triangle(triangle)[0]);
        (0..27)
            .any(|index| leaf_cells.contains(&cell.saturating_add(IVec3::new(index % 3, index / 3 % 3, index / 9) - 1)))
    };
    let is_mostly_near_leaves = |count: usize, get_triangle: &dyn Fn(usize) -> u32| {
        let samples = (0..count).step_by(count.div_ceil(PROXIMITY_SAMPLE_COUNT));
        2 * samples.clone().filter(|&index| is_near_leaves(get_triangle(index))).count() > samples.len()
    };
    if leaf_cells.is_empty() || !is_mostly_near_leaves(triangles.len(), &|index| (triangles.start + index) as u32) {
        return Vec::new();
    }
    let is_twig = |component: &Vec<u32>| {
        let (mut area, mut length) = (0.0, 0.0);
        for &triangle in component {
            let [a, b, c] = bvh.get_triangle(triangle);
            area += compute_area_vector(bvh, triangle).length();
            length += a.distance(b).max(b.distance(c)).max(c.distance(a));
        }
        2.0 * area < MAX_TWIG_TRIANGLE_WIDTH * length
            && is_mostly_near_leaves(component.len(), &|index| component[index])
    };
    find_components(bvh, triangles).into_iter().filter(is_twig).flatten().collect()
}
