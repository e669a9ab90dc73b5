//! Traces contour lines by marching squares. The tests and benchmarks of contour maps use it too.

use std::collections::BTreeMap;

/// A level, and an edge of the grid: its first node, and whether it runs along X or along Y.
type Edge = (i64, usize, bool);

/// Returns the height and points of each line at a multiple of `interval`, on a unit grid of `size` nodes.
pub fn trace_isolines(
    size: [usize; 2],
    interval: f64,
    sample_height: impl Fn(f64, f64) -> f64,
) -> Vec<(f64, Vec<[f64; 2]>)> {
    let column_count = size[0];
    let get_position = |node: usize| [node % column_count, node / column_count].map(|index| index as f64);
    let levels: Vec<f64> =
        (0..column_count * size[1]).map(get_position).map(|[x, y]| sample_height(x, y) / interval).collect();

    // Each segment leads from one edge of a cell to another, with the high ground on its left.
    let mut segments: BTreeMap<Edge, Edge> = BTreeMap::new();
    for node in (0..levels.len() - column_count).filter(|node| node % column_count + 1 < column_count) {
        let corner_levels =
            [node, node + 1, node + column_count + 1, node + column_count].map(|corner| levels[corner].floor() as i64);
        let edges = [(node, true), (node + 1, false), (node + column_count, true), (node, false)];
        for level in
            corner_levels.into_iter().fold(i64::MAX, i64::min) + 1..=corner_levels.into_iter().fold(i64::MIN, i64::max)
        {
            let is_high = |corner: usize| corner_levels[corner % 4] >= level;
            for start in (0..4).filter(|&side| is_high(side) && !is_high(side + 1)) {
                let end = (start + 1..start + 4).find(|&side| is_high(side + 1)).unwrap_or(start) % 4;
                segments.insert((level, edges[start].0, edges[start].1), (level, edges[end].0, edges[end].1));
            }
        }
    }

    let compute_crossing = |(level, node, is_along_x): Edge| {
        let ([x, y], next) = (get_position(node), node + if is_along_x { 1 } else { column_count });
        let t = (level as f64 - levels[node]) / (levels[next] - levels[node]);
        if is_along_x { [x + t, y] } else { [x, y + t] }
    };
    let is_border = |&&(_, node, is_along_x): &&Edge| {
        let axis = usize::from(is_along_x);
        [0, size[axis] - 1].contains(&(get_position(node)[axis] as usize))
    };
    let starts: Vec<Edge> = segments.keys().filter(is_border).chain(segments.keys()).copied().collect();
    let follow_line = |start: Edge| {
        let points: Vec<_> =
            std::iter::successors(Some(start), |edge| segments.remove(edge)).map(compute_crossing).collect();
        (points.len() > 1).then_some((start.0 as f64 * interval, points))
    };
    starts.into_iter().filter_map(follow_line).collect()
}
