//! Triangulates the boundary of a union of shapes by marching cubes (Lorensen and Cline 1987), on a sparse grid.
//!
//! Coordinates are in voxels. The cases are derived from one rule for the faces of a cube, which separates diagonal
//! interior corners. So adjacent cubes agree, and the surface is a closed manifold.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use glam::{IVec3, Vec3, Vec4};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::math::{Bounds, iter_set_bits};

/// The number of cubes along each side of a block.
const BLOCK_SIDE: i32 = 12;
/// The distances between the indices of a block's grid points. A row has padding for four lanes from its last point.
const STRIDES: IVec3 = IVec3::new(1, ROW_LENGTH as i32, ROW_LENGTH as i32 * (BLOCK_SIDE + 1));
const ROW_LENGTH: usize = BLOCK_SIDE as usize + 4;
const ROW_COUNT: usize = (BLOCK_SIDE as usize + 1).pow(2);
/// The number of blocks in one parallel task, which share their buffers and their vertex list.
const BLOCKS_PER_TASK: usize = 64;
/// The field far from all shapes. Shapes are evaluated this far outside their bounds.
const EXTERIOR_VALUE: f32 = -1.0;
/// The minimum distance of a vertex from the ends of its edge, which prevents coincident vertices.
const MIN_EDGE_T: f32 = 0.05;
/// A polygon with this many vertices may cross one face twice. It gets a central vertex, since a diagonal in that face
/// could also belong to the adjacent cube.
const MIN_CENTRED_POLYGON_LENGTH: usize = 6;

/// An edge of a cube: its lower corner, in which bit `i` is the offset along axis `i`, and its axis.
type CubeEdge = (usize, usize);

/// The polygons of each set of interior corners, anticlockwise from the exterior.
static CASES: LazyLock<Vec<Vec<Vec<CubeEdge>>>> = LazyLock::new(|| (0..256).map(trace_polygons).collect());

pub(super) trait Shape: Sync {
    fn compute_bounds(&self) -> Bounds;
    /// Estimates the distance to the surface, which is positive in the interior, from four points on a line along X.
    fn compute_depths(&self, xs: Vec4, y: f32, z: f32) -> Vec4;
}

#[derive(Clone, Copy)]
pub(super) struct SurfaceVertex {
    pub position: Vec3,
    /// The index of the shape on whose surface the vertex lies.
    pub shape: u32,
}

/// Returns the vertices, and the triangles wound anticlockwise from the exterior.
pub(super) fn triangulate_union(shapes: &[impl Shape]) -> (Vec<SurfaceVertex>, Vec<[u32; 3]>) {
    let mut shapes_by_block: FxHashMap<IVec3, Vec<u32>> = FxHashMap::default();
    for (index, shape) in (0..).zip(shapes) {
        let [min, max] = compute_grid_range(shape);
        let [first, last] = [min - 1, max].map(|point| point.div_euclid(IVec3::splat(BLOCK_SIDE)));
        iter_grid_points(first, last).for_each(|block| shapes_by_block.entry(block).or_default().push(index));
    }
    let mut blocks: Vec<_> = shapes_by_block.into_iter().collect();
    blocks.sort_unstable_by_key(|(block, _)| block.to_array());
    let triangulate_blocks = |blocks: &[(IVec3, Vec<u32>)]| {
        crate::runtime::check_interrupt();
        let (mut grid, mut piece) = (BlockGrid::new(), Piece::default());
        for (block, shape_indices) in blocks {
            grid.sample_shapes(block * BLOCK_SIDE, shapes, shape_indices);
            grid.append_vertices(shape_indices, &mut piece);
            grid.append_triangles(&mut piece);
        }
        piece
    };
    weld_pieces(blocks.par_chunks(BLOCKS_PER_TASK).with_max_len(1).map(triangulate_blocks).collect())
}

/// The surface in some blocks, with duplicate vertices on the faces between them.
#[derive(Default)]
struct Piece {
    vertices: Vec<SurfaceVertex>,
    triangles: Vec<[u32; 3]>,
    /// The index of each vertex on a face of a block, and the grid point and the axis of its edge.
    border_vertices: Vec<(usize, (IVec3, u8))>,
}

fn weld_pieces(pieces: Vec<Piece>) -> (Vec<SurfaceVertex>, Vec<[u32; 3]>) {
    let mut vertices = Vec::with_capacity(pieces.iter().map(|piece| piece.vertices.len()).sum());
    let mut triangles = Vec::with_capacity(pieces.iter().map(|piece| piece.triangles.len()).sum());
    let mut border_indices = FxHashMap::default();
    border_indices.reserve(pieces.iter().map(|piece| piece.border_vertices.len()).sum::<usize>() / 2);
    for piece in pieces {
        let mut border_vertices = piece.border_vertices.into_iter().peekable();
        let weld_vertex = |(index, vertex): (usize, SurfaceVertex)| {
            let new_index = vertices.len() as u32;
            let key = border_vertices.next_if(|&(border_index, _)| border_index == index).map(|(_, key)| key);
            let welded_index = key.map_or(new_index, |key| *border_indices.entry(key).or_insert(new_index));
            vertices.extend((welded_index == new_index).then_some(vertex));
            welded_index
        };
        let indices: Vec<u32> = piece.vertices.into_iter().enumerate().map(weld_vertex).collect();
        triangles.extend(piece.triangles.into_iter().map(|triangle| triangle.map(|vertex| indices[vertex as usize])));
    }
    (vertices, triangles)
}

/// Returns the first and the last grid point at which `shape` is evaluated.
fn compute_grid_range(shape: &impl Shape) -> [IVec3; 2] {
    let bounds = shape.compute_bounds().expand(Vec3::splat(-EXTERIOR_VALUE));
    [bounds.min.ceil().as_ivec3(), bounds.max.floor().as_ivec3()]
}

fn iter_grid_points(first: IVec3, last: IVec3) -> impl Iterator<Item = IVec3> {
    (first.z..=last.z)
        .flat_map(move |z| (first.y..=last.y).flat_map(move |y| (first.x..=last.x).map(move |x| IVec3::new(x, y, z))))
}

fn get_corner_offset(corner: usize) -> IVec3 {
    IVec3::new(corner as i32 & 1, corner as i32 >> 1 & 1, corner as i32 >> 2)
}

/// The field at the grid points of one block.
struct BlockGrid {
    origin: IVec3,
    depths: Vec<f32>,
    /// The position in the block's list of the shape that gives each depth. It is an `f32` to share the SIMD lanes.
    shape_slots: Vec<f32>,
    /// For each row along X, a bit for each interior point.
    interior_masks: [u32; ROW_COUNT],
    /// For each point, the vertex on its edge along each axis. It is only valid where the surface crosses that edge.
    edge_vertices: Vec<[u32; 3]>,
}

impl BlockGrid {
    fn new() -> Self {
        let point_count = ROW_COUNT * ROW_LENGTH;
        Self {
            origin: IVec3::ZERO,
            depths: vec![EXTERIOR_VALUE; point_count],
            shape_slots: vec![0.0; point_count],
            interior_masks: [0; _],
            edge_vertices: vec![[0; 3]; point_count],
        }
    }

    /// Replaces the field by the maximum over `shape_indices`, in the block that starts at `origin`.
    fn sample_shapes(&mut self, origin: IVec3, shapes: &[impl Shape], shape_indices: &[u32]) {
        (self.origin, self.interior_masks) = (origin, [0; _]);
        self.depths.fill(EXTERIOR_VALUE);
        for (slot, shape) in shape_indices.iter().map(|&index| &shapes[index as usize]).enumerate() {
            let [min, max] = compute_grid_range(shape);
            let (min, max) = (min.max(origin), max.min(origin + BLOCK_SIDE));
            for x in (min.x..=max.x).step_by(4) {
                let xs = x as f32 + Vec4::new(0.0, 1.0, 2.0, 3.0);
                let is_in_range = xs.cmple(Vec4::splat(max.x as f32));
                for z in min.z..max.z + 1 {
                    for y in min.y..max.y + 1 {
                        let index = (IVec3::new(x, y, z) - origin).dot(STRIDES) as usize;
                        let (depths, slots) = (&mut self.depths[index..][..4], &mut self.shape_slots[index..][..4]);
                        let (old, new) = (Vec4::from_slice(depths), shape.compute_depths(xs, y as f32, z as f32));
                        let is_deeper = is_in_range & new.cmpgt(old);
                        Vec4::select(is_deeper, new, old).write_to_slice(depths);
                        Vec4::select(is_deeper, Vec4::splat(slot as f32), Vec4::from_slice(slots))
                            .write_to_slice(slots);
                        self.interior_masks[index / ROW_LENGTH] |=
                            (is_in_range & new.cmpgt(Vec4::ZERO)).bitmask() << (x - origin.x);
                    }
                }
            }
        }
    }

    fn get_interior_mask(&self, y: i32, z: i32) -> u32 {
        self.interior_masks[(z * (BLOCK_SIDE + 1) + y) as usize]
    }

    /// Appends a vertex for each edge that the surface crosses.
    fn append_vertices(&mut self, shape_indices: &[u32], piece: &mut Piece) {
        for z in 0..BLOCK_SIDE + 1 {
            for y in 0..BLOCK_SIDE + 1 {
                let mask = self.get_interior_mask(y, z);
                let crossing_masks = [
                    (mask ^ mask >> 1) & ((1 << BLOCK_SIDE) - 1),
                    mask ^ self.get_interior_mask((y + 1).min(BLOCK_SIDE), z),
                    mask ^ self.get_interior_mask(y, (z + 1).min(BLOCK_SIDE)),
                ];
                for (axis, crossing_mask) in crossing_masks.into_iter().enumerate() {
                    for x in iter_set_bits(crossing_mask) {
                        self.append_vertex(IVec3::new(x as i32, y, z), axis, shape_indices, piece);
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn append_vertex(&mut self, point: IVec3, axis: usize, shape_indices: &[u32], piece: &mut Piece) {
        let [start, end] = [point, point + IVec3::AXES[axis]].map(|point| point.dot(STRIDES) as usize);
        let t = (self.depths[start] / (self.depths[start] - self.depths[end])).clamp(MIN_EDGE_T, 1.0 - MIN_EDGE_T);
        let shape = shape_indices[self.shape_slots[if self.depths[start] > 0.0 { start } else { end }] as usize];
        let face_axes = (point.cmpeq(IVec3::ZERO) | point.cmpeq(IVec3::splat(BLOCK_SIDE))).bitmask();
        if face_axes & !(1 << axis) != 0 {
            piece.border_vertices.push((piece.vertices.len(), (self.origin + point, axis as u8)));
        }
        self.edge_vertices[start][axis] = piece.vertices.len() as u32;
        piece.vertices.push(SurfaceVertex { position: (self.origin + point).as_vec3() + Vec3::AXES[axis] * t, shape });
    }

    fn append_triangles(&self, piece: &mut Piece) {
        let mut indices = Vec::new();
        for z in 0..BLOCK_SIDE {
            for y in 0..BLOCK_SIDE {
                let masks @ [a, b, c, d] = [0, 1, 2, 3].map(|row| self.get_interior_mask(y + row % 2, z + row / 2));
                let (any_mask, all_mask) = (a | b | c | d, a & b & c & d);
                let cube_mask = (any_mask | any_mask >> 1) & !(all_mask & all_mask >> 1) & ((1 << BLOCK_SIDE) - 1);
                for x in iter_set_bits(cube_mask) {
                    let case: u32 = (0..4).map(|row| (masks[row] >> x & 3) << (2 * row)).sum();
                    let get_vertex = |&(corner, axis): &CubeEdge| {
                        let point = IVec3::new(x as i32, y, z) + get_corner_offset(corner);
                        self.edge_vertices[point.dot(STRIDES) as usize][axis]
                    };
                    for polygon in &CASES[case as usize] {
                        indices.clear();
                        indices.extend(polygon.iter().map(get_vertex));
                        piece.append_polygon(&mut indices);
                    }
                }
            }
        }
    }
}

impl Piece {
    fn append_polygon(&mut self, indices: &mut Vec<u32>) {
        if indices.len() >= MIN_CENTRED_POLYGON_LENGTH {
            let sum: Vec3 = indices.iter().map(|&index| self.vertices[index as usize].position).sum();
            let centre = SurfaceVertex { position: sum / indices.len() as f32, ..self.vertices[indices[0] as usize] };
            indices.push(indices[0]);
            indices.insert(0, self.vertices.len() as u32);
            self.vertices.push(centre);
        }
        self.triangles.extend(indices[1..].array_windows().map(|&[b, c]| [indices[0], b, c]));
    }
}

/// Returns the polygons of a cube in which the bits of `case` mark the interior corners.
fn trace_polygons(case: usize) -> Vec<Vec<CubeEdge>> {
    let is_interior = |corner: usize| case >> corner & 1 == 1;
    let get_edge = |a: usize, b: usize| (a.min(b), (a ^ b).trailing_zeros() as usize);
    // On each face, a segment leads from the edge before a run of interior corners to the edge after it.
    let mut successors = BTreeMap::new();
    for axis in 0..3 {
        let (normal, u, v) = (1 << axis, 1 << ((axis + 1) % 3), 1 << ((axis + 2) % 3));
        for face in [[0, v, u | v, u], [0, u, u | v, v].map(|corner| corner | normal)] {
            let get_corner = |index: usize| face[index % 4];
            for start in (0..4).filter(|&index| !is_interior(get_corner(index)) && is_interior(get_corner(index + 1))) {
                let end = start + (1..4).take_while(|step| is_interior(get_corner(start + step))).count();
                let [from, to] = [start, end].map(|index| get_edge(get_corner(index), get_corner(index + 1)));
                successors.insert(from, to);
            }
        }
    }
    let trace_polygon = || {
        let (_, first) = successors.pop_first()?;
        Some(std::iter::successors(Some(first), |edge| successors.remove(edge)).collect())
    };
    std::iter::from_fn(trace_polygon).collect()
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg32;
    use rustc_hash::FxHashSet;

    use super::*;
    use crate::mesh::get_half_edges;

    struct Sphere(Vec3, f32);

    impl Shape for Sphere {
        fn compute_bounds(&self) -> Bounds {
            Bounds::from_points([self.0]).expand(Vec3::splat(self.1))
        }

        fn compute_depths(&self, xs: Vec4, y: f32, z: f32) -> Vec4 {
            xs.map(|x| self.1 - Vec3::new(x, y, z).distance(self.0))
        }
    }

    #[test]
    fn sphere_across_blocks_has_its_volume() {
        let (vertices, triangles) = triangulate_union(&[Sphere(Vec3::new(0.3, -1.2, 11.7), 9.0)]);
        let compute_volume = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|vertex| vertices[vertex as usize].position);
            a.cross(b).dot(c) / 6.0
        };
        let ratio = triangles.iter().map(compute_volume).sum::<f32>() / (4.0 / 3.0 * std::f32::consts::PI * 729.0);
        // Chords of one voxel lie 0.02 voxels inside a radius of 9.
        assert!((0.985..1.0).contains(&ratio), "the volume ratio is {ratio}");
    }

    #[test]
    fn union_of_spheres_smaller_than_a_voxel_is_a_closed_manifold() {
        let mut rng = Pcg32::seed_from_u64(1);
        let spheres: Vec<Sphere> = (0..6000)
            .map(|_| Sphere(Vec3::from_array(rng.random()) * 20.0 - 5.0, rng.random_range(0.3..0.9)))
            .collect();
        let half_edges: Vec<[u32; 2]> = triangulate_union(&spheres).1.into_iter().flat_map(get_half_edges).collect();
        let unique_half_edges: FxHashSet<[u32; 2]> = half_edges.iter().copied().collect();
        assert!(half_edges.len() > 10_000);
        assert_eq!(unique_half_edges.len(), half_edges.len());
        assert!(half_edges.iter().all(|&[from, to]| unique_half_edges.contains(&[to, from])));
    }
}
