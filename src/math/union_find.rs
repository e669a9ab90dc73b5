//! Disjoint sets, and the connected components that they find.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use rayon::prelude::*;

/// The minimum number of triangles in one parallel task, which amortises the scheduling overhead.
const MIN_TRIANGLES_PER_TASK: usize = 8192;

/// A union-find forest with path halving, which threads can share (Anderson and Woll 1991).
pub struct UnionFind {
    parents: Vec<AtomicU32>,
}

impl UnionFind {
    /// Creates `element_count` singleton sets.
    pub fn new(element_count: usize) -> Self {
        Self { parents: (0..element_count as u32).map(AtomicU32::new).collect() }
    }

    /// Returns the representative of the set that contains `element`.
    #[inline]
    pub fn find_root(&self, mut element: usize) -> usize {
        loop {
            let parent = self.parents[element].load(Relaxed);
            let grandparent = self.parents[parent as usize].load(Relaxed);
            if parent == grandparent {
                return parent as usize;
            }
            // Any ancestor is a valid parent, so a concurrent write does no harm.
            self.parents[element].store(grandparent, Relaxed);
            element = grandparent as usize;
        }
    }

    /// Merges the set of the root `child` into that of the root `parent`, which stays the representative.
    #[inline]
    pub fn link_roots(&mut self, child: usize, parent: usize) {
        *self.parents[child].get_mut() = parent as u32;
    }

    /// Merges the sets of `elements` under the lower root, so that the result does not depend on the order of the calls.
    #[inline]
    fn merge_sets(&self, elements: [u32; 2]) {
        loop {
            let [a, b] = elements.map(|element| self.find_root(element as usize) as u32);
            let (parent, child) = (a.min(b), a.max(b));
            if a == b || self.parents[child as usize].compare_exchange(child, parent, Relaxed, Relaxed).is_ok() {
                return;
            }
        }
    }
}

/// The connected components of an undirected graph, numbered in order of their lowest vertex.
pub struct ConnectedComponents {
    /// The component index of each vertex.
    pub labels: Vec<u32>,
    pub count: usize,
}

impl ConnectedComponents {
    pub fn from_edges(vertex_count: usize, edges: impl ParallelIterator<Item = [u32; 2]>) -> Self {
        let sets = UnionFind::new(vertex_count);
        edges.for_each(|edge| sets.merge_sets(edge));
        Self::from_sets(sets)
    }

    pub fn from_triangles(vertex_count: usize, triangles: &[[u32; 3]]) -> Self {
        let triangles = triangles.par_iter().with_min_len(MIN_TRIANGLES_PER_TASK);
        Self::from_edges(vertex_count, triangles.flat_map_iter(|&[a, b, c]| [[a, b], [a, c]]))
    }

    fn from_sets(sets: UnionFind) -> Self {
        // A parent has a lower index than its children, so one ascending pass labels every vertex.
        let (mut labels, mut count): (Vec<u32>, _) = (sets.parents.into_iter().map(AtomicU32::into_inner).collect(), 0);
        for vertex in 0..labels.len() {
            let parent = labels[vertex] as usize;
            labels[vertex] = if parent == vertex { count } else { labels[parent] };
            count += u32::from(parent == vertex);
        }
        Self { labels, count: count as usize }
    }

    /// Sums `get_value` over the vertices of each component.
    pub fn sum_by_component(&self, get_value: impl Fn(usize) -> f32) -> Vec<f64> {
        let mut sums = vec![0.0; self.count];
        for (vertex, &label) in self.labels.iter().enumerate() {
            sums[label as usize] += f64::from(get_value(vertex));
        }
        sums
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_pcg::Pcg32;

    use super::*;

    #[test]
    fn linking_keeps_the_parent_as_the_representative() {
        let mut sets = UnionFind::new(5);
        for (child, parent) in [(0, 1), (1, 3), (3, 2)] {
            sets.link_roots(child, parent);
        }
        assert_eq!([0, 1, 2, 3, 4].map(|element| sets.find_root(element)), [2, 2, 2, 2, 4]);
    }

    #[test]
    fn components_match_minimum_label_propagation() {
        const VERTEX_COUNT: u32 = 200;
        let mut rng = Pcg32::seed_from_u64(1);
        for edge_count in [0, 50, 120, 600] {
            let edges: Vec<[u32; 2]> =
                (0..edge_count).map(|_| [(); 2].map(|()| rng.random_range(0..VERTEX_COUNT))).collect();
            let mut min_vertices: Vec<u32> = (0..VERTEX_COUNT).collect();
            for _ in 0..VERTEX_COUNT {
                for [a, b] in edges.iter().map(|edge| edge.map(|vertex| vertex as usize)) {
                    let min_vertex = min_vertices[a].min(min_vertices[b]);
                    (min_vertices[a], min_vertices[b]) = (min_vertex, min_vertex);
                }
            }
            let roots: Vec<u32> = (0..VERTEX_COUNT).filter(|&vertex| min_vertices[vertex as usize] == vertex).collect();
            let expected: Vec<u32> =
                min_vertices.iter().map(|root| roots.binary_search(root).unwrap() as u32).collect();

            let components = ConnectedComponents::from_edges(VERTEX_COUNT as usize, edges.into_par_iter());
            assert_eq!((components.labels, components.count), (expected, roots.len()));
        }
    }

    #[test]
    fn values_are_summed_per_component() {
        let components = ConnectedComponents::from_edges(4, [[3, 0], [1, 2]].into_par_iter());
        assert_eq!(components.sum_by_component(|vertex| [1.0, 2.0, 4.0, 8.0][vertex]), [9.0, 6.0]);
    }
}
