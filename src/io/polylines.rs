//! Joins line segments into polylines. Exporters write a curve as separate segments, in any order and direction.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::scene::Polyline;

/// Returns the polylines through `segments`, each in the direction of most of its segments.
pub(super) fn join_segments(name: &str, segments: &[[[f64; 3]; 2]]) -> Vec<Polyline> {
    // Adding zero makes the two zeros equal.
    let to_key = |point: [f64; 3]| point.map(|coordinate| (coordinate + 0.0).to_bits());
    let segments: Vec<_> = segments.iter().filter(|[start, end]| start != end).collect();
    // The segments at each point, in descending order, so that the first is popped first.
    let mut incident_segments: FxHashMap<_, SmallVec<usize, 2>> = FxHashMap::default();
    for (index, segment) in segments.iter().enumerate().rev() {
        segment.iter().for_each(|&point| incident_segments.entry(to_key(point)).or_default().push(index));
    }
    let all_ends = || (0..segments.len()).flat_map(|index| [(index, 0), (index, 1)]);
    let open_ends: Vec<_> =
        all_ends().filter(|&(index, end)| incident_segments[&to_key(segments[index][end])].len() % 2 == 1).collect();

    let (mut is_used, mut polylines) = (vec![false; segments.len()], Vec::new());
    for (first_index, first_end) in open_ends.into_iter().chain(all_ends()) {
        let (mut points, mut direction_sum) = (vec![segments[first_index][first_end]], 0);
        let mut next_index = Some(first_index).filter(|&index| !is_used[index]);
        while let Some(index) = next_index {
            is_used[index] = true;
            let is_forward = points.last() == Some(&segments[index][0]);
            let point = segments[index][usize::from(is_forward)];
            points.push(point);
            direction_sum += if is_forward { 1 } else { -1 };
            let candidates = incident_segments.entry(to_key(point)).or_default();
            next_index = std::iter::from_fn(|| candidates.pop()).find(|&index| !is_used[index]);
        }
        if direction_sum < 0 {
            points.reverse();
        }
        polylines.extend((points.len() > 1).then(|| Polyline { name: name.to_owned(), points }));
    }
    polylines
}

#[cfg(test)]
mod tests {
    use super::*;

    fn join_along_x(segments: &[[f64; 2]]) -> Vec<Vec<f64>> {
        let segments: Vec<_> = segments.iter().map(|segment| segment.map(|x| [x, 0.0, 0.0])).collect();
        join_segments("", &segments).iter().map(|line| line.points.iter().map(|point| point[0]).collect()).collect()
    }

    #[test]
    fn shuffled_segments_form_one_polyline_in_the_direction_of_most() {
        assert_eq!(join_along_x(&[[2.0, 3.0], [1.0, 0.0], [1.0, 1.0], [1.0, 2.0]]), [[0.0, 1.0, 2.0, 3.0]]);
    }

    #[test]
    fn loops_and_branches_use_each_segment_once() {
        assert_eq!(join_along_x(&[[0.0, 1.0], [1.0, 2.0], [2.0, 0.0]]), [[0.0, 1.0, 2.0, 0.0]]);
        assert_eq!(join_along_x(&[[0.0, 1.0], [1.0, 2.0], [1.0, 5.0]]), [vec![0.0, 1.0, 2.0], vec![1.0, 5.0]]);
    }
}
