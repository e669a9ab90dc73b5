//! Pairs the half-edges of a triangle list. Half-edge `3 * face + i` starts at corner `i` of its face.

/// The twin of a half-edge on the boundary.
pub const NO_TWIN: u32 = u32::MAX;

/// Returns the half-edge that follows `half_edge` in its triangle.
#[inline]
pub fn get_next_half_edge(half_edge: usize) -> usize {
    if half_edge % 3 == 2 { half_edge - 2 } else { half_edge + 1 }
}

/// Returns the half-edge that precedes `half_edge` in its triangle.
#[inline]
pub fn get_previous_half_edge(half_edge: usize) -> usize {
    if half_edge.is_multiple_of(3) { half_edge + 2 } else { half_edge - 1 }
}

/// Returns the opposite of each half-edge, or [`NO_TWIN`]. Twins are mutual, also on a non-manifold edge.
pub fn find_twins(vertex_count: usize, triangles: &[[u32; 3]]) -> Vec<u32> {
    let mut twins = vec![NO_TWIN; 3 * triangles.len()];
    // A linked list of the outgoing half-edges of each vertex. An entry has the end vertex and the next half-edge.
    let (mut list_heads, mut entries) = (vec![NO_TWIN; vertex_count], vec![[NO_TWIN; 2]; twins.len()]);
    for (face, &triangle) in triangles.iter().enumerate() {
        for (half_edge, [from, to]) in (3 * face..).zip(super::adjacency::get_half_edges(triangle)) {
            let mut candidate = list_heads[to as usize];
            while let Some(&[end, next]) = entries.get(candidate as usize)
                && (end != from || twins[candidate as usize] != NO_TWIN)
            {
                candidate = next;
            }
            if candidate == NO_TWIN {
                entries[half_edge] = [to, std::mem::replace(&mut list_heads[from as usize], half_edge as u32)];
            } else {
                link_twins(&mut twins, half_edge as u32, candidate);
            }
        }
    }
    twins
}

/// Makes `a` and `b` each other's twin. Either may be [`NO_TWIN`].
#[inline]
pub fn link_twins(twins: &mut [u32], a: u32, b: u32) {
    for (half_edge, twin) in [(a, b), (b, a)] {
        if let Some(entry) = twins.get_mut(half_edge as usize) {
            *entry = twin;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn twins_are_mutual_and_a_third_face_on_an_edge_has_none() {
        let twins = find_twins(5, &[[0, 1, 2], [1, 0, 3], [4, 1, 0]]);
        assert_eq!(twins, [3, NO_TWIN, NO_TWIN, 0, NO_TWIN, NO_TWIN, NO_TWIN, NO_TWIN, NO_TWIN]);
    }
}
