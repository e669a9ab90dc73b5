//! A set of placed triangles whose size follows the number of parts, not of triangles.

use std::ops::Range;

/// A set of placed triangle indices.
#[derive(Clone, Debug, Default)]
pub struct TriangleSet {
    /// Disjoint and in ascending order.
    ranges: Vec<Range<usize>>,
}

impl TriangleSet {
    /// `ranges` must be disjoint and in ascending order.
    pub fn from_ranges(ranges: impl IntoIterator<Item = Range<usize>>) -> Self {
        let mut merged_ranges: Vec<Range<usize>> = Vec::new();
        for range in ranges {
            match merged_ranges.last_mut() {
                Some(last) if last.end == range.start => last.end = range.end,
                _ => merged_ranges.push(range),
            }
        }
        Self { ranges: merged_ranges }
    }

    /// Returns the parts of `triangles` that are not in the set, in ascending order.
    pub fn subtract_from(&self, triangles: Range<usize>) -> Vec<Range<usize>> {
        let following_ranges = &self.ranges[self.ranges.partition_point(|range| range.end <= triangles.start)..];
        let (mut gaps, mut start) = (Vec::new(), triangles.start);
        for range in following_ranges.iter().take_while(|range| range.start < triangles.end) {
            gaps.push(std::mem::replace(&mut start, range.end)..range.start);
        }
        gaps.push(start..triangles.end);
        gaps.retain(|gap| !gap.is_empty());
        gaps
    }

    pub fn contains(&self, triangle: u32) -> bool {
        let index = self.ranges.partition_point(|range| range.end <= triangle as usize);
        self.ranges.get(index).is_some_and(|range| range.start <= triangle as usize)
    }
}
