//! An incremental Delaunay triangulation of grid points (Bowyer-Watson), with exact integer predicates.

/// `[column, row]`.
pub(super) type GridPoint = [u16; 2];

/// Four times a triangle's index, plus the index of the corner at which the half-edge starts.
type HalfEdge = u32;
/// The twin of a half-edge on the boundary.
const NO_TWIN: HalfEdge = u32::MAX;
/// The `candidate_error` of a new triangle, until its candidate has been searched for.
const PENDING_ERROR: f32 = -1.0;

#[derive(Clone, Copy, Default)]
pub(super) struct Triangle {
    /// In the order that makes [`compute_doubled_area`] positive.
    pub corners: [GridPoint; 3],
    twins: [HalfEdge; 3],
    /// The point to insert next, and its vertical error. They are stored here for cache locality.
    pub candidate: GridPoint,
    pub candidate_error: f32,
}

#[derive(Clone, Copy)]
struct CavityEdge {
    start: GridPoint,
    end: GridPoint,
    outer_twin: HalfEdge,
}

pub(super) struct Triangulation {
    pub triangles: Vec<Triangle>,
    /// The indices of the triangles that the last insertion created.
    new_triangles: Vec<u32>,
    /// The indices of the triangles whose `candidate_error` is `PENDING_ERROR`.
    pub pending_triangles: Vec<u32>,
    cavity_boundary: Vec<CavityEdge>,
    edge_stack: Vec<HalfEdge>,
}

#[inline]
fn compute_offset(origin: GridPoint, point: GridPoint) -> [i64; 2] {
    [i64::from(point[0]) - i64::from(origin[0]), i64::from(point[1]) - i64::from(origin[1])]
}

#[inline]
pub(super) fn compute_doubled_area(a: GridPoint, b: GridPoint, c: GridPoint) -> i64 {
    let (ab, ac) = (compute_offset(a, b), compute_offset(a, c));
    ab[0] * ac[1] - ab[1] * ac[0]
}

/// The size limits of a grid keep the determinant within 63 bits.
#[inline]
fn is_in_circumcircle([a, b, c]: [GridPoint; 3], point: GridPoint) -> bool {
    let (a, b, c) = (compute_offset(point, a), compute_offset(point, b), compute_offset(point, c));
    let expand_cofactor =
        |a: [i64; 2], b: [i64; 2], c: [i64; 2]| (a[0] * a[0] + a[1] * a[1]) * (b[0] * c[1] - b[1] * c[0]);
    expand_cofactor(a, b, c) + expand_cofactor(b, c, a) + expand_cofactor(c, a, b) > 0
}

impl Triangulation {
    /// Creates the two triangles of the rectangle from the origin to `[east, south]`.
    pub fn new([east, south]: GridPoint) -> Self {
        let triangles = [([[east, south], [0, 0], [east, 0]], 4), ([[0, 0], [east, south], [0, south]], 0)]
            .map(|(corners, twin)| Triangle { corners, twins: [twin, NO_TWIN, NO_TWIN], ..Triangle::default() });
        Self {
            triangles: triangles.into(),
            new_triangles: vec![0, 1],
            pending_triangles: Vec::new(),
            cavity_boundary: Vec::new(),
            edge_stack: Vec::new(),
        }
    }

    /// Returns a triangle that contains `point`, by a visibility walk from the last insertion.
    pub fn locate_point(&self, point: GridPoint) -> u32 {
        let mut triangle_index = self.new_triangles[0];
        loop {
            let Triangle { corners, twins, .. } = self.triangles[triangle_index as usize];
            match (0..3).find(|&edge| compute_doubled_area(corners[edge], corners[(edge + 1) % 3], point) < 0) {
                Some(edge) => triangle_index = twins[edge] / 4,
                None => return triangle_index,
            }
        }
    }

    /// Inserts a `point` that lies in or on `containing_triangle`, and is none of its corners.
    pub fn insert_point(&mut self, containing_triangle: u32, point: GridPoint) {
        self.find_cavity(containing_triangle, point);
        let edge_count = self.cavity_boundary.len();
        while self.new_triangles.len() < edge_count {
            self.new_triangles.push(self.triangles.len() as u32);
            self.triangles.push(Triangle::default());
        }
        for (edge_index, &CavityEdge { start, end, outer_twin }) in self.cavity_boundary.iter().enumerate() {
            let next = if edge_index + 1 == edge_count { 0 } else { edge_index + 1 };
            let previous = if edge_index == 0 { edge_count - 1 } else { edge_index - 1 };
            // The fan around a point on the boundary is open.
            let next_twin =
                if self.cavity_boundary[next].start == end { 4 * self.new_triangles[next] + 2 } else { NO_TWIN };
            let previous_twin = if self.cavity_boundary[previous].end == start {
                4 * self.new_triangles[previous] + 1
            } else {
                NO_TWIN
            };
            let (triangle_index, twins) = (self.new_triangles[edge_index], [outer_twin, next_twin, previous_twin]);
            let triangle = &mut self.triangles[triangle_index as usize];
            // Whether the index is listed already is unpredictable, so it is removed again without a branch.
            let is_listed = triangle.candidate_error == PENDING_ERROR;
            self.pending_triangles.push(triangle_index);
            self.pending_triangles.truncate(self.pending_triangles.len() - usize::from(is_listed));
            *triangle =
                Triangle { corners: [start, end, point], twins, candidate: point, candidate_error: PENDING_ERROR };
            if outer_twin != NO_TWIN {
                self.triangles[outer_twin as usize / 4].twins[outer_twin as usize % 4] = 4 * triangle_index;
            }
        }
    }

    /// Sets `new_triangles` to the triangles whose circumcircles contain `point`, and `cavity_boundary` to the edges
    /// around them in order.
    fn find_cavity(&mut self, containing_triangle: u32, point: GridPoint) {
        const NEXT_CORNER: [u32; 4] = [1, 2, 0, 0];
        const PREVIOUS_CORNER: [u32; 4] = [2, 0, 1, 0];
        self.cavity_boundary.clear();
        self.new_triangles.clear();
        self.new_triangles.push(containing_triangle);
        self.edge_stack.extend([2, 1, 0].map(|corner| 4 * containing_triangle + corner));
        while let Some(edge) = self.edge_stack.pop() {
            let (triangle, corner) = (&self.triangles[edge as usize / 4], edge as usize % 4);
            let twin = triangle.twins[corner];
            if twin != NO_TWIN && is_in_circumcircle(self.triangles[twin as usize / 4].corners, point) {
                self.new_triangles.push(twin / 4);
                self.edge_stack.push(twin & !3 | PREVIOUS_CORNER[twin as usize % 4]);
                self.edge_stack.push(twin & !3 | NEXT_CORNER[twin as usize % 4]);
                continue;
            }
            let (start, end) = (triangle.corners[corner], triangle.corners[NEXT_CORNER[corner] as usize]);
            if twin != NO_TWIN || compute_doubled_area(start, end, point) != 0 {
                self.cavity_boundary.push(CavityEdge { start, end, outer_twin: twin });
            }
        }
    }
}
