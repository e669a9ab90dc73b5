//! Assigns consecutive vertex indices in order of first use.

use std::hash::Hash;

use rustc_hash::FxHashMap;

/// A lookup table is faster than a hash map while it has at most this many entries for each triangle corner.
const MAX_TABLE_ENTRIES_PER_CORNER: usize = 16;

/// Re-indexes `triangles` from 0 in order of first use, and returns the original index of each remaining vertex.
pub fn compact_indices(triangles: &mut [[u32; 3]]) -> Vec<u32> {
    const UNASSIGNED: u32 = u32::MAX;
    let indices = triangles.as_flattened_mut();
    let (min_index, max_index) =
        indices.iter().fold((u32::MAX, 0), |(min, max), &index| (min.min(index), max.max(index)));
    let table_size = max_index.saturating_sub(min_index) as usize + 1;
    let is_dense = table_size <= MAX_TABLE_ENTRIES_PER_CORNER * indices.len();
    let mut dense_remap = if is_dense { vec![UNASSIGNED; table_size] } else { Vec::new() };
    let mut sparse_remap = FxHashMap::default();
    let mut original_indices = Vec::new();
    for index in indices {
        let new_index = dense_remap
            .get_mut((*index - min_index) as usize)
            .unwrap_or_else(|| sparse_remap.entry(*index).or_insert(UNASSIGNED));
        if *new_index == UNASSIGNED {
            *new_index = original_indices.len() as u32;
            original_indices.push(*index);
        }
        *index = *new_index;
    }
    original_indices
}

/// Builds a vertex list in which the corners that have equal keys share one vertex.
pub struct VertexWelder<K, V> {
    indices: FxHashMap<K, u32>,
    vertices: Vec<V>,
}

impl<K, V> Default for VertexWelder<K, V> {
    fn default() -> Self {
        Self { indices: FxHashMap::default(), vertices: Vec::new() }
    }
}

impl<K: Eq + Hash, V> VertexWelder<K, V> {
    pub fn with_capacity(vertex_count: usize) -> Self {
        let indices = FxHashMap::with_capacity_and_hasher(vertex_count, Default::default());
        Self { indices, vertices: Vec::with_capacity(vertex_count) }
    }

    /// Returns the index of the vertex for `key`, and calls `create_vertex` if `key` is new.
    pub fn get_or_insert_with(&mut self, key: K, create_vertex: impl FnOnce() -> V) -> u32 {
        *self.indices.entry(key).or_insert_with(|| {
            self.vertices.push(create_vertex());
            self.vertices.len() as u32 - 1
        })
    }

    pub fn into_vertices(self) -> Vec<V> {
        self.vertices
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dense_and_sparse_indices_are_compacted_in_order_of_first_use() {
        for stride in [1, 100_000] {
            let mut triangles = [[7, 3, 9], [9, 3, 4]].map(|triangle| triangle.map(|index| index * stride));
            assert_eq!(compact_indices(&mut triangles), [7, 3, 9, 4].map(|index| index * stride));
            assert_eq!(triangles, [[0, 1, 2], [2, 1, 3]]);
        }
    }

    #[test]
    fn an_empty_triangle_list_uses_no_vertices() {
        assert!(compact_indices(&mut []).is_empty());
    }

    #[test]
    fn welding_keeps_the_first_vertex_of_each_key() {
        let mut welder = VertexWelder::default();
        let indices = [21, 13, 11, 25, 23].map(|vertex| welder.get_or_insert_with(vertex % 10, || vertex));
        assert_eq!(indices, [0, 1, 0, 2, 1]);
        assert_eq!(welder.into_vertices(), [21, 13, 25]);
    }
}
