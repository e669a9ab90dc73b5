//! Box mapping for isotropic textures: each triangle is projected along a face, edge or corner direction of a cube.

use std::array;
use std::sync::LazyLock;

use glam::{IVec3, Vec2, Vec3, Vec3A};

use super::indexed_mesh::IndexedMesh;
use crate::math::iter_set_bits;

/// Rounding a unit normal times this factor gives one of the 26 directions to the neighbours of a voxel.
const PROJECTION_AXIS_SCALE: f32 = 1.25;
/// A triangle joins an existing chart above this cosine to its axis. A texture is then stretched by at most a third.
const MIN_CHART_COSINE: f32 = 0.75;
/// The same for the vertical axis. Its stretch is along the fall line, where it would show as streaks.
const MIN_VERTICAL_COSINE: f32 = 0.84;
const AXIS_STRIDES: IVec3 = IVec3::new(1, 3, 9);

/// The unit axis, and the tangents for U and V, of each [`ProjectionAxis`]. The first tangent is horizontal.
static FRAMES: LazyLock<[[Vec3A; 3]; 27]> = LazyLock::new(|| {
    array::from_fn(|index| {
        let normal = (IVec3::splat(index as i32) / AXIS_STRIDES % 3 - 1).as_vec3a().normalize_or(Vec3A::Y);
        let tangent = Vec3A::Y.cross(normal).normalize_or(Vec3A::X);
        [normal, tangent, tangent.cross(normal)]
    })
});

/// A direction of projection, as the index of a voxel in a block of 3 × 3 × 3.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ProjectionAxis(u8);

impl ProjectionAxis {
    const UP: Self = Self(16);

    /// Returns the axis that is nearest to `normal`.
    pub fn from_normal(normal: Vec3) -> Self {
        let voxel = (normal.normalize_or(Vec3::Y) * PROJECTION_AXIS_SCALE + 1.5).as_ivec3();
        Self(voxel.dot(AXIS_STRIDES) as u8)
    }

    /// Returns the coordinates of `position` in the plane that is perpendicular to the axis.
    pub fn project_point(self, position: Vec3) -> Vec2 {
        let [_, u_tangent, v_tangent] = FRAMES[usize::from(self.0)];
        Vec2::new(u_tangent.dot(position.into()), v_tangent.dot(position.into()))
    }
}

/// A node in the linked list of the copies of a vertex, which starts at the vertex itself.
#[derive(Clone, Copy, Default)]
struct VertexCopy {
    /// `None` until a triangle uses the vertex.
    axis: Option<ProjectionAxis>,
    /// The index of the next copy, or 0 at the end of the list.
    next: u32,
}

/// Iterates over the axis of each copy of `vertex`.
fn iter_copies(copies: &[VertexCopy], vertex: usize) -> impl Iterator<Item = ProjectionAxis> {
    std::iter::successors(Some(vertex), |&index| Some(copies[index].next as usize).filter(|&next| next > 0))
        .filter_map(|index| copies[index].axis)
}

impl IndexedMesh {
    /// Duplicates the vertices on seams between projections, and returns the UV of each vertex in metres.
    pub fn generate_box_uvs(&mut self) -> Vec<Vec2> {
        let mut copies = vec![VertexCopy::default(); self.positions.len()];
        for index in 0..self.triangles.len() {
            let axis = Some(self.select_axis(self.triangles[index].map(|vertex| vertex as usize), &copies));
            for corner in 0..3 {
                let mut copy = self.triangles[index][corner] as usize;
                while copies[copy].axis.is_some() && copies[copy].axis != axis {
                    if copies[copy].next == 0 {
                        copies[copy].next =
                            self.push_vertex(self.positions[copy], self.normals[copy], self.values[copy]);
                        copies.push(VertexCopy::default());
                    }
                    copy = copies[copy].next as usize;
                }
                (copies[copy].axis, self.triangles[index][corner]) = (axis, copy as u32);
            }
        }
        let project_vertex =
            |(copy, &position): (&VertexCopy, &Vec3)| copy.axis.map_or(Vec2::ZERO, |axis| axis.project_point(position));
        copies.iter().zip(&self.positions).map(project_vertex).collect()
    }

    /// Prefers the vertical axis, and then the one that the most corners of `triangle` already have.
    fn select_axis(&self, triangle: [usize; 3], copies: &[VertexCopy]) -> ProjectionAxis {
        let [a, b, c] = triangle.map(|vertex| Vec3A::from(self.positions[vertex]));
        let normal = (b - a).cross(c - a);
        let min_squared_dot = MIN_CHART_COSINE * MIN_CHART_COSINE * normal.length_squared();
        // An underside is hidden, so it needs no charts of its own.
        if normal.y.powi(2) >= MIN_VERTICAL_COSINE.powi(2) * normal.length_squared()
            || triangle.iter().any(|&vertex| self.normals[vertex] == Vec3::NEG_Y)
        {
            return ProjectionAxis::UP;
        }
        // Each corner's other axes, as a bit set.
        let [a, b, c] = triangle.map(|vertex| {
            iter_copies(copies, vertex).fold(0, |bits, axis| bits | 1 << axis.0) & !(1 << ProjectionAxis::UP.0)
        });
        let find_aligned_axis =
            |axes: u32| iter_set_bits(axes).find(|&index| FRAMES[index][0].dot(normal).powi(2) > min_squared_dot);
        let shared_axis = [a & b & c, a & b | b & c | c & a, a | b | c].into_iter().find_map(find_aligned_axis);
        shared_axis.map_or_else(|| ProjectionAxis::from_normal(normal.into()), |index| ProjectionAxis(index as u8))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Builds a horizontal triangle and a vertical one that share the edge from vertex 0 to vertex 1.
    fn build_right_angle_crease() -> IndexedMesh {
        let crease_normal = Vec3::new(1.0, 1.0, 0.0).normalize();
        let mut mesh = IndexedMesh { triangles: vec![[0, 2, 1], [0, 1, 3]], ..IndexedMesh::default() };
        mesh.push_vertex(Vec3::new(5.0, 3.0, 0.0), crease_normal, 0.1);
        mesh.push_vertex(Vec3::new(5.0, 3.0, 2.0), crease_normal, 0.2);
        mesh.push_vertex(Vec3::new(4.0, 3.0, 1.0), Vec3::Y, 0.3);
        mesh.push_vertex(Vec3::new(5.0, 1.0, 1.0), Vec3::X, 0.4);
        mesh
    }

    #[test]
    fn only_seam_vertices_are_duplicated_and_they_keep_their_attributes() {
        let (original, mut mesh) = (build_right_angle_crease(), build_right_angle_crease());
        assert_eq!(mesh.generate_box_uvs().len(), 6);
        assert_eq!(mesh.triangles, [[0, 2, 1], [4, 5, 3]]);
        for (&before, &after) in original.triangles.as_flattened().iter().zip(mesh.triangles.as_flattened()) {
            let get_attributes =
                |mesh: &IndexedMesh, vertex: usize| (mesh.positions[vertex], mesh.normals[vertex], mesh.values[vertex]);
            assert_eq!(get_attributes(&mesh, after as usize), get_attributes(&original, before as usize));
        }
    }

    #[test]
    fn axis_aligned_triangles_are_mapped_without_distortion() {
        let mut mesh = build_right_angle_crease();
        let uvs = mesh.generate_box_uvs();
        for &[a, b, c] in &mesh.triangles {
            for [from, to] in [[a, b], [b, c], [c, a]].map(|edge| edge.map(|vertex| vertex as usize)) {
                assert_eq!(uvs[from].distance(uvs[to]), mesh.positions[from].distance(mesh.positions[to]));
            }
        }
    }
}
