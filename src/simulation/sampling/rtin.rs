//! A conforming triangulation of the sky, refined by longest-edge bisection of right isosceles triangles.
//!
//! Evans, Kirkpatrick and Townsend, "Right-Triangulated Irregular Networks" (2001). Vertices have integer coordinates
//! in units of the finest spacing, relative to the world origin, so they do not depend on the extent of the ground.
//!
//! The *size* of a cell is the length of its legs in finest spacings: 1, √2, 2, 2√2, 4 and so on. Size thresholds such
//! as 2.1 lie between these values, so that rounding cannot change a comparison.

use glam::IVec2;
use rayon::prelude::*;

/// The index of a vertex or cell that does not exist.
pub(super) const INVALID_INDEX: u32 = u32::MAX;

/// The approximate number of root squares along the longer axis. Few enough for a quadratic adjacency search.
const ROOT_SQUARES_PER_AXIS: u32 = 8;
/// Only the finest cells, of size 1, are below this size. The midpoint of their hypotenuse is not an integer.
const MIN_SPLITTABLE_SIZE: f32 = 1.1;

/// A right isosceles triangle in the bisection hierarchy.
#[derive(Clone, Copy)]
pub(super) struct Cell {
    /// The vertex indices: the apex at the right angle first, then in order of rotation from X towards Z.
    pub corners: [u32; 3],
    /// The cell across the edge opposite each corner, or [`INVALID_INDEX`].
    neighbours: [u32; 3],
    /// The index of the first of two consecutive children, or [`INVALID_INDEX`] for a leaf.
    first_child: u32,
}

/// The parents of a vertex that a split inserted.
pub(super) struct EdgeSplit {
    /// The endpoints of the bisected edge, then the two apexes opposite it. The last may be [`INVALID_INDEX`].
    pub parents: [u32; 4],
}

/// A right-triangulated irregular network.
#[derive(Clone)]
pub(super) struct Rtin {
    pub vertices: Vec<IVec2>,
    /// The root cells, then all their descendants in order of creation.
    pub cells: Vec<Cell>,
    root_count: usize,
}

impl Rtin {
    /// Builds a coarse grid of squares that contains `min` and `max` strictly in its interior.
    pub fn from_bounds(min: IVec2, max: IVec2) -> Self {
        let square_size = ((max - min).max_element() as u32 / ROOT_SQUARES_PER_AXIS).next_power_of_two().max(2) as i32;
        let first_square = (min - 1).div_euclid(IVec2::splat(square_size));
        let square_counts = (max + 1).div_euclid(IVec2::splat(square_size)) + 1 - first_square;
        let vertices = (0..=square_counts.y)
            .flat_map(|z| (0..=square_counts.x).map(move |x| (first_square + IVec2::new(x, z)) * square_size))
            .collect();
        let mut cells = Vec::new();
        for z in 0..square_counts.y {
            for x in 0..square_counts.x {
                let [a, b, c, d] =
                    [(0, 0), (1, 0), (1, 1), (0, 1)].map(|(dx, dz)| ((z + dz) * (square_counts.x + 1) + x + dx) as u32);
                // The diagonals alternate, as they do after bisecting larger squares.
                let is_even = (first_square.x + x + first_square.y + z) % 2 == 0;
                let triangles = if is_even { [[b, c, a], [d, a, c]] } else { [[a, b, d], [c, d, b]] };
                cells.extend(triangles.map(|corners| Cell::new_leaf(corners, [INVALID_INDEX; 3])));
            }
        }
        link_root_cells(&mut cells);
        Self { vertices, root_count: cells.len(), cells }
    }

    /// Returns the positions of the corners of `cell`, apex first.
    pub fn get_corner_positions(&self, cell: u32) -> [IVec2; 3] {
        self.cells[cell as usize].corners.map(|vertex| self.vertices[vertex as usize])
    }

    /// Returns the length of the legs of `cell`, in finest spacings.
    pub fn compute_cell_size(&self, cell: u32) -> f32 {
        let [apex, leg_end, _] = self.get_corner_positions(cell);
        (apex - leg_end).as_vec2().length()
    }

    /// Whether `cell` is a leaf that is larger than the finest size.
    pub fn is_splittable(&self, cell: u32) -> bool {
        self.is_leaf(cell) && self.compute_cell_size(cell) > MIN_SPLITTABLE_SIZE
    }

    fn is_leaf(&self, cell: u32) -> bool {
        self.cells[cell as usize].first_child == INVALID_INDEX
    }

    /// Returns the cell that has the same hypotenuse as `cell`.
    fn find_diamond_partner(&self, cell: u32) -> Option<u32> {
        let neighbour = self.cells[cell as usize].neighbours[0];
        (neighbour != INVALID_INDEX && self.cells[neighbour as usize].neighbours[0] == cell).then_some(neighbour)
    }

    /// Bisects `cell` if it is a leaf, and as many other cells as needed to avoid T-junctions. `cell` must be larger
    /// than the finest size. Appends one entry to `splits` for each new vertex.
    pub fn split_cell(&mut self, cell: u32, splits: &mut Vec<EdgeSplit>) {
        if !self.is_leaf(cell) {
            return;
        }
        let hypotenuse_neighbour = self.cells[cell as usize].neighbours[0];
        if hypotenuse_neighbour != INVALID_INDEX && self.find_diamond_partner(cell).is_none() {
            self.split_cell(hypotenuse_neighbour, splits);
        }
        let partner = self.find_diamond_partner(cell);
        let [apex, left, right] = self.cells[cell as usize].corners;
        let partner_apex = partner.map_or(INVALID_INDEX, |partner| self.cells[partner as usize].corners[0]);
        let midpoint = self.vertices.len() as u32;
        self.vertices.push((self.vertices[left as usize] + self.vertices[right as usize]) / 2);
        splits.push(EdgeSplit { parents: [left, right, apex, partner_apex] });
        let first_child = self.cells.len() as u32;
        self.add_children(cell, midpoint, partner.map(|_| first_child + 2));
        if let Some(partner) = partner {
            self.add_children(partner, midpoint, Some(first_child));
        }
    }

    /// Appends the two children of `cell`, whose apex is the vertex `midpoint`, and updates the adjacency.
    fn add_children(&mut self, cell: u32, midpoint: u32, partner_first_child: Option<u32>) {
        let Cell { corners: [apex, left, right], neighbours, .. } = self.cells[cell as usize];
        let (left_child, right_child) = (self.cells.len() as u32, self.cells.len() as u32 + 1);
        let [partner_left_child, partner_right_child] =
            partner_first_child.map_or([INVALID_INDEX; 2], |child| [child, child + 1]);
        self.cells[cell as usize].first_child = left_child;
        self.cells.push(Cell::new_leaf([midpoint, apex, left], [neighbours[2], partner_right_child, right_child]));
        self.cells.push(Cell::new_leaf([midpoint, right, apex], [neighbours[1], left_child, partner_left_child]));
        for (neighbour, child) in [(neighbours[2], left_child), (neighbours[1], right_child)] {
            if neighbour != INVALID_INDEX {
                let slots = self.cells[neighbour as usize].neighbours.iter_mut();
                slots.filter(|slot| **slot == cell).for_each(|slot| *slot = child);
            }
        }
    }

    /// Returns the leaf cells in the order of a Sierpiński curve.
    pub fn collect_leaves(&self) -> Vec<u32> {
        self.map_leaves(Some).collect()
    }

    /// Evaluates `compute_value` for the leaf cells in parallel, and yields the results in that order.
    pub fn map_leaves<T: Send>(&self, compute_value: impl Fn(u32) -> Option<T> + Sync) -> impl Iterator<Item = T> {
        let map_subtree = |root: u32| {
            let (mut values, mut stack) = (Vec::new(), vec![(root, false)]);
            while let Some((cell, is_reversed)) = stack.pop() {
                match self.cells[cell as usize].first_child {
                    INVALID_INDEX => values.extend(compute_value(cell)),
                    first_child => stack.extend([
                        (first_child + u32::from(!is_reversed), !is_reversed),
                        (first_child + u32::from(is_reversed), !is_reversed),
                    ]),
                }
            }
            values
        };
        (0..self.root_count as u32).into_par_iter().map(map_subtree).collect::<Vec<_>>().into_iter().flatten()
    }

    /// Calls `visit_leaf(cell, corner)` for each leaf that has `vertex` as a corner. `first_cell` is one of them.
    #[inline]
    pub fn for_each_incident_leaf(&self, vertex: u32, first_cell: u32, mut visit_leaf: impl FnMut(u32, usize)) {
        let find_corner = |cell: u32| {
            let [_, b, c] = self.cells[cell as usize].corners;
            usize::from(b == vertex) + 2 * usize::from(c == vertex)
        };
        let first_corner = find_corner(first_cell);
        visit_leaf(first_cell, first_corner);
        // The fan of a vertex on the border is open, so it is traversed in both directions.
        for turn in [1, 2] {
            let mut cell = self.cells[first_cell as usize].neighbours[(first_corner + turn) % 3];
            while cell != INVALID_INDEX {
                if cell == first_cell {
                    return;
                }
                let corner = find_corner(cell);
                visit_leaf(cell, corner);
                cell = self.cells[cell as usize].neighbours[(corner + turn) % 3];
            }
        }
    }
}

impl Cell {
    fn new_leaf(corners: [u32; 3], neighbours: [u32; 3]) -> Self {
        Self { corners, neighbours, first_child: INVALID_INDEX }
    }
}

/// Sets the neighbours of all `cells` by exhaustive search.
fn link_root_cells(cells: &mut [Cell]) {
    for cell in 0..cells.len() {
        let corners = cells[cell].corners;
        cells[cell].neighbours = [0, 1, 2].map(|corner| {
            let endpoints = [corners[(corner + 1) % 3], corners[(corner + 2) % 3]];
            let has_edge = |candidate: usize| endpoints.iter().all(|vertex| cells[candidate].corners.contains(vertex));
            (0..cells.len())
                .find(|&candidate| candidate != cell && has_edge(candidate))
                .map_or(INVALID_INDEX, |neighbour| neighbour as u32)
        });
    }
}

#[cfg(test)]
pub(super) mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg32;
    use rustc_hash::{FxHashMap, FxHashSet};

    use super::*;

    const SCENE_MIN: IVec2 = IVec2::new(-37, -5);
    const SCENE_MAX: IVec2 = IVec2::new(41, 16);

    /// Builds a triangulation with cells of every size, and returns it with the record of its splits.
    pub fn build_random_rtin(seed: u64) -> (Rtin, Vec<EdgeSplit>) {
        let (mut rtin, mut splits) = (Rtin::from_bounds(SCENE_MIN, SCENE_MAX), Vec::new());
        let mut rng = Pcg32::seed_from_u64(seed);
        for _ in 0..12 {
            let mut cell = rng.random_range(0..rtin.cells.len() as u32);
            while rtin.is_splittable(cell) {
                rtin.split_cell(cell, &mut splits);
                cell = rtin.cells[cell as usize].first_child + rng.random_range(0..2);
            }
        }
        assert!(!splits.is_empty(), "seed {seed} split no cell");
        (rtin, splits)
    }

    /// Returns the minimum and maximum corner of the triangulated rectangle.
    pub fn compute_domain(rtin: &Rtin) -> (IVec2, IVec2) {
        rtin.vertices.iter().fold((IVec2::MAX, IVec2::MIN), |(min, max), &vertex| (min.min(vertex), max.max(vertex)))
    }

    #[test]
    fn leaves_are_right_isosceles_and_their_areas_sum_to_the_domain() {
        for (rtin, _) in (0..20).map(build_random_rtin) {
            let (min, max) = compute_domain(&rtin);
            assert!(min.cmplt(SCENE_MIN).all() && max.cmpgt(SCENE_MAX).all(), "domain {min} to {max}");
            let mut doubled_area = 0;
            for cell in rtin.collect_leaves() {
                let [apex, left, right] = rtin.get_corner_positions(cell);
                assert_eq!((left - apex).perp(), right - apex, "cell {cell}");
                doubled_area += (left - apex).perp_dot(right - apex);
            }
            assert_eq!(doubled_area, 2 * (max - min).element_product());
        }
    }

    #[test]
    fn random_splits_keep_the_mesh_conforming_and_the_adjacency_correct() {
        for (rtin, _) in (0..20).map(build_random_rtin) {
            let mut cells_by_edge = FxHashMap::default();
            for cell in rtin.collect_leaves() {
                let corners = rtin.get_corner_positions(cell);
                for corner in 0..3 {
                    let edge = (corners[(corner + 1) % 3], corners[(corner + 2) % 3]);
                    assert!(cells_by_edge.insert(edge, (cell, corner)).is_none(), "duplicate half-edge {edge:?}");
                }
            }
            let (min, max) = compute_domain(&rtin);
            for (&(start, end), &(cell, corner)) in &cells_by_edge {
                let expected_neighbour = cells_by_edge.get(&(end, start)).map_or(INVALID_INDEX, |&(cell, _)| cell);
                let is_on_border = (start.cmpeq(end) & (start.cmpeq(min) | start.cmpeq(max))).any();
                assert_eq!(expected_neighbour == INVALID_INDEX, is_on_border, "T-junction from {start} to {end}");
                assert_eq!(rtin.cells[cell as usize].neighbours[corner], expected_neighbour);
            }
        }
    }

    #[test]
    fn each_split_adds_one_distinct_vertex_at_the_midpoint_of_its_parents() {
        for (rtin, splits) in (0..20).map(build_random_rtin) {
            assert_eq!(rtin.vertices.iter().collect::<FxHashSet<_>>().len(), rtin.vertices.len());
            let new_vertices = &rtin.vertices[Rtin::from_bounds(SCENE_MIN, SCENE_MAX).vertices.len()..];
            assert_eq!(new_vertices.len(), splits.len());
            for (&vertex, split) in new_vertices.iter().zip(&splits) {
                for parents in split.parents.chunks(2).filter(|parents| parents[1] != INVALID_INDEX) {
                    assert_eq!(rtin.vertices[parents[0] as usize] + rtin.vertices[parents[1] as usize], 2 * vertex);
                }
            }
        }
    }
}
