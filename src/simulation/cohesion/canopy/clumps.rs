//! Joins the loads on foliage into clumps: the connected components of a union of domes, one on each sample.

use glam::{Vec2, Vec3, Vec3A, Vec3Swizzles, Vec4};
use rayon::prelude::*;

use super::closed_mesh::ClosedMesh;
use super::isosurface::{Shape, SurfaceVertex, triangulate_union};
use super::loads::Load;
use crate::math::{Bounds, ConnectedComponents, lerp};
use crate::mesh::compact_indices;

/// The minimum radius of a dome in spacings, at which adjacent ones join. Tuned by eye.
const MIN_RADIUS: f32 = 0.9;
/// The depth of a dome's base below its sample, in spacings. It compensates for the smoothing. Tuned by eye.
const BASE_DEPTH: f32 = 0.2;
/// The additional depth per unit of gradient, without which the grid would cut a thin, sloping load into strips.
const BASE_DEPTH_PER_GRADIENT: f32 = 0.55;
/// The minimum volume of a clump in cubic spacings, on a spray and on a leaf. A small one is a faceted crumb, which
/// needles hide and a leaf does not. Tuned by eye.
const MIN_VOLUMES: [f32; 2] = [2.0, 6.0];
/// A taller clump hangs like a drop, and falls, unless it is this many spacings wide and so rests on many shoots. Tuned by eye.
const MAX_HEIGHT_PER_WIDTH: f32 = 1.05;
const MAX_DROP_WIDTH: f32 = 16.0;
/// A component with fewer triangles is below those volumes.
const MIN_TRIANGLE_COUNT: usize = 24;
/// A clump whose vertices are all further from their samples, in spacings, is a detached fragment.
const MAX_CONTACT_DISTANCE: f32 = 1.2;

/// A closed piece of snow on foliage. Lengths are in metres.
pub struct Clump {
    pub positions: Vec<Vec3>,
    pub normals: Vec<Vec3>,
    /// Wound anticlockwise from the exterior.
    pub triangles: Vec<[u32; 3]>,
    /// The index of a vertex that lies on the foliage.
    pub contact_vertex: usize,
    /// The scene triangle under `contact_vertex`.
    pub support_triangle: u32,
    /// The output mesh, or `None` if the clump is not drawn.
    pub partition_id: Option<u32>,
    pub spacing: f32,
    pub max_depth: f32,
    /// The horizontal area, in m².
    pub area: f32,
    /// In m³.
    pub volume: f32,
}

/// A half ellipsoid that is sheared to stand on a sloping base. Lengths are in spacings.
struct Dome {
    centre: Vec3,
    gradient: Vec2,
    radius: f32,
    height: f32,
}

impl Dome {
    fn new(load: &Load, spacing: f32) -> Self {
        let (height, base_depth) =
            (load.depth / spacing, BASE_DEPTH + BASE_DEPTH_PER_GRADIENT * load.gradient.length());
        Self {
            centre: load.sample.position / spacing - Vec3::Y * base_depth,
            gradient: load.gradient,
            radius: (load.radius_per_depth * height).max(MIN_RADIUS),
            height: height + base_depth,
        }
    }
}

impl Shape for Dome {
    fn compute_bounds(&self) -> Bounds {
        let rise = self.radius * self.gradient.length();
        let extents = [
            Vec3::new(-self.radius, -rise, -self.radius),
            Vec3::new(self.radius, rise.hypot(self.height), self.radius),
        ];
        Bounds::from_points(extents.map(|extent| self.centre + extent))
    }

    #[inline]
    fn compute_depths(&self, xs: Vec4, y: f32, z: f32) -> Vec4 {
        let (xs, z) = (xs - self.centre.x, z - self.centre.z);
        let heights = (y - self.centre.y - self.gradient.y * z) - self.gradient.x * xs;
        let scaled_heights = heights.max(Vec4::ZERO) * (self.radius / self.height);
        heights.min(self.radius - (xs * xs + z * z + scaled_heights * scaled_heights).sqrt())
    }
}

/// `get_partition_id` maps a scene triangle to its output mesh.
pub(super) fn build_clumps(
    loads: &[Load],
    spacing: f32,
    get_partition_id: &(dyn Fn(u32) -> Option<u32> + Sync),
) -> Vec<Clump> {
    let domes: Vec<Dome> = loads.iter().map(|load| Dome::new(load, spacing)).collect();
    let (vertices, triangles) = triangulate_union(&domes);
    let build_clump = |component: Component| build_clump(component, loads, spacing, get_partition_id);
    split_components(&vertices, &triangles).into_par_iter().filter_map(build_clump).collect()
}

/// A connected surface, with its own vertex indices.
#[derive(Default)]
struct Component {
    vertices: Vec<SurfaceVertex>,
    triangles: Vec<[u32; 3]>,
}

fn split_components(vertices: &[SurfaceVertex], triangles: &[[u32; 3]]) -> Vec<Component> {
    let ConnectedComponents { labels, count } = ConnectedComponents::from_triangles(vertices.len(), triangles);
    let mut vertex_counts = vec![0; count];
    let assign_index = |&label: &u32| {
        vertex_counts[label as usize] += 1;
        vertex_counts[label as usize] as u32 - 1
    };
    let local_indices: Vec<u32> = labels.iter().map(assign_index).collect();
    // A closed surface has about two triangles for each vertex.
    let allocate_component =
        |count: usize| Component { vertices: Vec::with_capacity(count), triangles: Vec::with_capacity(2 * count) };
    let mut components: Vec<Component> = vertex_counts.into_iter().map(allocate_component).collect();
    vertices.iter().zip(&labels).for_each(|(&vertex, &label)| components[label as usize].vertices.push(vertex));
    for triangle in triangles {
        let component = &mut components[labels[triangle[0] as usize] as usize];
        component.triangles.push(triangle.map(|vertex| local_indices[vertex as usize]));
    }
    components.retain(|component| component.triangles.len() >= MIN_TRIANGLE_COUNT);
    components
}

/// Returns `None` for a component that is too small, too tall or detached from the foliage.
fn build_clump(
    Component { vertices, triangles }: Component,
    loads: &[Load],
    spacing: f32,
    get_partition_id: &(dyn Fn(u32) -> Option<u32> + Sync),
) -> Option<Clump> {
    let mut mesh = ClosedMesh { positions: vertices.iter().map(|vertex| vertex.position.into()).collect(), triangles };
    mesh.smooth_positions();
    let vertex_loads = vertices.iter().map(|vertex| &loads[vertex.shape as usize]);
    let get_sample_position = |load: &Load| Vec3A::from(load.sample.position) / spacing;
    let squared_distances = (mesh.positions.iter().zip(vertex_loads.clone()))
        .map(|(position, load)| position.distance_squared(get_sample_position(load)));
    let (contact_vertex, squared_distance) = squared_distances.enumerate().min_by(|a, b| a.1.total_cmp(&b.1))?;
    let contact = &loads[vertices[contact_vertex].shape as usize];
    mesh.positions[contact_vertex] = get_sample_position(contact);
    let measure_triangle = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize] - mesh.positions[contact_vertex]);
        let area_vector = 0.5 * (b - a).cross(c - a);
        Vec2::new(a.dot(area_vector) / 3.0, area_vector.y.max(0.0))
    };
    // Decimation keeps the volume. An enclosed cavity has a negative one.
    let [volume, area] = mesh.triangles.iter().map(measure_triangle).sum::<Vec2>().to_array();
    let size = Bounds::from_points(mesh.positions.iter().map(|&position| position.into())).size();
    let width = size.xz().max_element();
    if volume <= lerp(MIN_VOLUMES[0], MIN_VOLUMES[1], contact.solidity)
        || width < MAX_DROP_WIDTH && size.y > MAX_HEIGHT_PER_WIDTH * width
        || squared_distance >= MAX_CONTACT_DISTANCE.powi(2)
    {
        return None;
    }
    let mut normals = mesh.compute_normals();
    mesh.decimate_edges(&mut normals, contact_vertex as u32);
    let kept_vertices = compact_indices(&mut mesh.triangles);
    Some(Clump {
        positions: kept_vertices.iter().map(|&vertex| (mesh.positions[vertex as usize] * spacing).into()).collect(),
        normals: kept_vertices.iter().map(|&vertex| normals[vertex as usize].into()).collect(),
        triangles: mesh.triangles,
        contact_vertex: kept_vertices.iter().position(|&vertex| vertex as usize == contact_vertex)?,
        support_triangle: contact.sample.triangle,
        partition_id: get_partition_id(contact.sample.triangle),
        spacing,
        max_depth: vertex_loads.map(|load| load.depth).fold(0.0, f32::max),
        area: area * spacing.powi(2),
        volume: volume * spacing.powi(3),
    })
}
