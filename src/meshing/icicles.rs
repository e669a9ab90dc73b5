//! Meshes icicles as closed, tapered and rippled solids of revolution. Lengths are in metres.

use std::collections::BTreeMap;
use std::f32::consts::TAU;

use glam::{Vec2, Vec3};
use rand::RngExt;

use crate::math::{create_point_rng, from_xz, lerp, sample_noise};
use crate::mesh::{Anchor, IndexedMesh};
use crate::simulation::melt::Icicle;

const SIDE_COUNT: usize = 6;
/// The wavelength of the ripples (Chen and Morris 2013). A ring lies on each crest and in each trough.
const RIPPLE_WAVELENGTH: f32 = 0.01;
/// The bounds on an icicle's ring count. The ripples of a longer one are stretched.
const MIN_RING_COUNT: usize = 2;
const MAX_RING_COUNT: usize = 64;
/// The amplitudes of the ripples and of the longer bulges, as fractions of the radius. Tuned by eye.
const RIPPLE_AMPLITUDE: f32 = 0.07;
const BULGE_AMPLITUDE: f32 = 0.11;
/// The size of a bulge, in root radii. Tuned by eye.
const BULGE_SIZE: f32 = 2.2;
/// The radius falls as this power of the distance to the tip, at random between the two. Tuned by eye.
const TAPER_EXPONENTS: [f32; 2] = [0.75, 1.25];
/// The radius of the drop at the tip, as a fraction of that of the root. Tuned by eye.
const TIP_RADIUS_FRACTION: f32 = 0.1;

/// Returns a mesh for each partition, with at most `max_triangles` drawn triangles in all.
///
/// Each icicle comes with its partition id. To fit, the ripples are stretched first, and then the shortest are omitted.
pub fn build_icicle_meshes(
    mut icicles: Vec<(u32, Icicle)>,
    max_triangles: usize,
    count_copies: impl Fn(u32) -> usize,
) -> Vec<IndexedMesh> {
    icicles.sort_by(|(_, a), (_, b)| b.length.total_cmp(&a.length));
    let Some(&(_, Icicle { length: max_length, .. })) = icicles.first() else { return Vec::new() };
    let count_rings =
        |icicle: &Icicle, ring_spacing: f32| ((icicle.length / ring_spacing) as usize).max(MIN_RING_COUNT);
    let count_triangles = |(partition_id, icicle): &(u32, Icicle), ring_spacing: f32| {
        2 * SIDE_COUNT * count_rings(icicle, ring_spacing) * count_copies(*partition_id)
    };
    let mut ring_spacing = (0.5 * RIPPLE_WAVELENGTH).max(max_length / MAX_RING_COUNT as f32);
    while ring_spacing < max_length
        && icicles.iter().map(|icicle| count_triangles(icicle, ring_spacing)).sum::<usize>() > max_triangles
    {
        ring_spacing *= 2.0;
    }
    let (mut meshes, mut triangle_count) = (BTreeMap::new(), 0);
    for entry @ &(partition_id, icicle) in &icicles {
        triangle_count += count_triangles(entry, ring_spacing);
        if triangle_count > max_triangles {
            break;
        }
        let mesh = meshes.entry(partition_id).or_insert_with(|| IndexedMesh { partition_id, ..IndexedMesh::default() });
        append_icicle(mesh, &icicle, count_rings(&icicle, ring_spacing));
    }
    meshes.into_values().collect()
}

fn append_icicle(mesh: &mut IndexedMesh, &Icicle { root, length, radius, .. }: &Icicle, ring_count: usize) {
    let mut rng = create_point_rng(0, root);
    let (phase, taper_exponent) =
        (TAU * rng.random::<f32>(), lerp(TAPER_EXPONENTS[0], TAPER_EXPONENTS[1], rng.random()));
    let (first_vertex, first_triangle) = (mesh.positions.len() as u32, mesh.triangles.len());
    for ring in 0..ring_count {
        let t = ring as f32 / ring_count as f32;
        let centre = root - Vec3::Y * length * t;
        let ripple = RIPPLE_AMPLITUDE * rng.random_range(0.5..1.5) * if ring % 2 == 0 { 1.0 } else { -1.0 };
        let ring_radius = radius * lerp(TIP_RADIUS_FRACTION, 1.0, (1.0 - t).powf(taper_exponent));
        mesh.positions.extend((0..SIDE_COUNT).map(|side| {
            let offset = from_xz(Vec2::from_angle(phase + TAU * side as f32 / SIDE_COUNT as f32), 0.0) * ring_radius;
            let noise_point = (centre + offset) / (BULGE_SIZE * radius);
            centre + offset * (1.0 + ripple + BULGE_AMPLITUDE * sample_noise(0, noise_point))
        }));
    }
    let [top, tip] = [0, 1].map(|index| mesh.positions.len() as u32 + index);
    mesh.positions.extend([root + Vec3::Y * radius, root - Vec3::Y * length]);
    let get_vertex = |ring: usize, side: usize| first_vertex + (ring * SIDE_COUNT + side % SIDE_COUNT) as u32;
    for side in 0..SIDE_COUNT {
        mesh.triangles.push([top, get_vertex(0, side + 1), get_vertex(0, side)]);
        for ring in 1..ring_count {
            let [a, b, c, d] = [(1, 0), (1, 1), (0, 1), (0, 0)].map(|(up, next)| get_vertex(ring - up, side + next));
            mesh.triangles.extend([[a, b, c], [a, c, d]]);
        }
        mesh.triangles.push([tip, get_vertex(ring_count - 1, side), get_vertex(ring_count - 1, side + 1)]);
    }
    mesh.anchors.resize(mesh.positions.len(), Anchor { position: root, ..Anchor::default() });
    mesh.normals.resize(mesh.positions.len(), Vec3::ZERO);
    for triangle in &mesh.triangles[first_triangle..] {
        let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize]);
        triangle.iter().for_each(|&vertex| mesh.normals[vertex as usize] += (b - a).cross(c - a));
    }
    mesh.normals[first_vertex as usize..].iter_mut().for_each(|normal| *normal = normal.normalize_or(Vec3::Y));
}
