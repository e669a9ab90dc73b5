//! Finds thin features, such as rails, twigs and ledges, in a vertical cross-section through a column.
//!
//! In section coordinates, X is the signed distance from the column and Y is the height, both in metres.

use std::ops::ControlFlow;

use arrayvec::ArrayVec;
use glam::{Vec2, Vec3};

/// The extent of a section on each side of its column, in cell lengths.
pub(super) const SECTION_RADIUS: f32 = 2.0;
/// A feature that extends beyond this fraction of the section's radius was clipped, so its width is unknown.
const MAX_EXTENT_FRACTION: f32 = 0.999;
/// A section with more top segments or more wall segments is too complex to be represented by one column.
const MAX_SEGMENT_COUNT: usize = 96;
/// The gradient (68°) above which a segment is a wall and not a top surface. Tuned by eye.
const MAX_TOP_GRADIENT: f32 = 2.5;
/// The minimum width of a segment in metres, which avoids a division by zero.
const MIN_SEGMENT_WIDTH: f32 = 1e-12;
/// The maximum horizontal gap between two segments of one surface, in cell lengths. Tuned by eye.
const MAX_MERGE_GAP: f32 = 0.05;
/// The maximum vertical step between two segments of one surface, in cell lengths. Tuned by eye.
const MAX_MERGE_STEP: f32 = 0.1;
/// A wall divides a surface if it crosses the level this many cell lengths above the surface's top. Tuned by eye.
const MIN_WALL_HEIGHT: f32 = 0.3;
/// The minimum width of a feature, in cell lengths. Tuned by eye.
const MIN_FEATURE_WIDTH: f32 = 0.04;

/// A line segment in section coordinates, with `start.x <= end.x`.
#[derive(Clone, Copy)]
struct Segment {
    start: Vec2,
    end: Vec2,
}

impl Segment {
    fn interpolate_height(&self, x: f32) -> f32 {
        let Self { start, end } = self;
        start.y + (end.y - start.y) * (x - start.x) / (end.x - start.x).max(MIN_SEGMENT_WIDTH)
    }

    /// Returns the X at which the segment crosses `height`.
    fn find_crossing(&self, height: f32) -> Option<f32> {
        let Self { start, end } = self;
        ((start.y < height) != (end.y < height))
            .then(|| start.x + (end.x - start.x) * (height - start.y) / (end.y - start.y))
    }
}

/// A chain of connected top segments.
struct TopSurface {
    min_x: f32,
    /// The endpoint with the largest X.
    end: Vec2,
    max_height: f32,
}

/// A narrow top surface in section coordinates.
#[derive(Clone, Copy)]
pub(super) struct ThinFeature {
    pub centre_x: f32,
    pub height: f32,
    pub width: f32,
}

/// The intersection of the scene with a vertical plane through a column.
pub(super) struct CrossSection {
    /// The leg length of the smallest cells at the column, in metres.
    cell_length: f32,
    top_segments: ArrayVec<Segment, MAX_SEGMENT_COUNT>,
    wall_segments: ArrayVec<Segment, MAX_SEGMENT_COUNT>,
}

impl CrossSection {
    pub fn new(cell_length: f32) -> Self {
        Self { cell_length, top_segments: ArrayVec::new(), wall_segments: ArrayVec::new() }
    }

    /// Intersects a triangle with the section. Its `corners` are in section coordinates, with Z as the signed distance
    /// from the plane. Breaks if the section is full.
    pub fn add_triangle(&mut self, corners: [Vec3; 3]) -> ControlFlow<()> {
        let radius = SECTION_RADIUS * self.cell_length;
        let Some([a, b]) = intersect_section_plane(corners) else { return ControlFlow::Continue(()) };
        let segment = Segment { start: a, end: b };
        if segment.end.x < -radius || segment.start.x > radius {
            return ControlFlow::Continue(());
        }
        let push_result = if (b.y - a.y).abs() < MAX_TOP_GRADIENT * (b.x - a.x).abs() {
            let clipped_xs = [segment.start.x.max(-radius), segment.end.x.min(radius)];
            let [start, end] = clipped_xs.map(|x| Vec2::new(x, segment.interpolate_height(x)));
            self.top_segments.try_push(Segment { start, end })
        } else {
            self.wall_segments.try_push(segment)
        };
        if push_result.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    }

    /// Visits each part of a top surface, between walls or ends, that lies entirely inside the section, is open on at
    /// least one side, and is centred within half a cell length of the column.
    pub fn for_each_thin_feature(&mut self, mut visit_feature: impl FnMut(ThinFeature)) {
        let cell_length = self.cell_length;
        for TopSurface { min_x, end: Vec2 { x: max_x, .. }, max_height } in self.merge_top_segments() {
            let wall_height = max_height + MIN_WALL_HEIGHT * cell_length;
            let wall_xs = self.wall_segments.iter().filter_map(|wall| wall.find_crossing(wall_height));
            let mut breakpoints: ArrayVec<f32, { MAX_SEGMENT_COUNT + 2 }> =
                wall_xs.filter(|&x| min_x < x && x < max_x).chain([min_x, max_x]).collect();
            breakpoints.sort_unstable_by(f32::total_cmp);
            for &[start_x, end_x] in breakpoints.array_windows() {
                let (centre_x, width) = (0.5 * (start_x + end_x), end_x - start_x);
                let has_open_side = start_x == min_x || end_x == max_x;
                let is_unclipped = start_x.abs().max(end_x.abs()) < MAX_EXTENT_FRACTION * SECTION_RADIUS * cell_length;
                let is_nearest_column = centre_x.abs() <= 0.5 * cell_length;
                if has_open_side && is_unclipped && is_nearest_column && width > MIN_FEATURE_WIDTH * cell_length {
                    visit_feature(ThinFeature { centre_x, height: max_height, width });
                }
            }
        }
    }

    /// Sweeps the top segments in order of X, and merges those that are connected.
    fn merge_top_segments(&mut self) -> ArrayVec<TopSurface, MAX_SEGMENT_COUNT> {
        self.top_segments
            .sort_unstable_by(|a, b| a.start.x.total_cmp(&b.start.x).then(a.start.y.total_cmp(&b.start.y)));
        let mut surfaces: ArrayVec<TopSurface, MAX_SEGMENT_COUNT> = ArrayVec::new();
        for segment @ &Segment { start, end } in &self.top_segments {
            let is_connected = |surface: &&mut TopSurface| {
                start.x < surface.end.x + MAX_MERGE_GAP * self.cell_length
                    && (segment.interpolate_height(surface.end.x.min(end.x)) - surface.end.y).abs()
                        < MAX_MERGE_STEP * self.cell_length
            };
            match surfaces.iter_mut().find(is_connected) {
                Some(surface) => {
                    surface.max_height = surface.max_height.max(start.y).max(end.y);
                    if end.x > surface.end.x {
                        surface.end = end;
                    }
                }
                None => surfaces.push(TopSurface { min_x: start.x, end, max_height: start.y.max(end.y) }),
            }
        }
        surfaces
    }
}

/// Returns the ends of the intersection of a triangle with the plane Z = 0, in order of X.
#[inline]
pub(super) fn intersect_section_plane(corners: [Vec3; 3]) -> Option<[Vec2; 2]> {
    /// The corner that is alone on its side, and the other two, for each mask of the corners with a negative Z.
    const CORNER_ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [1, 2, 0], [2, 0, 1], [2, 0, 1], [1, 2, 0], [0, 1, 2]];
    let mask = Vec3::new(corners[0].z, corners[1].z, corners[2].z).cmplt(Vec3::ZERO).bitmask() as usize;
    let &[apex, first, second] = CORNER_ORDERS.get(mask.wrapping_sub(1))?;
    let intersect_edge = |end: Vec3| {
        let start = corners[apex];
        start.truncate().lerp(end.truncate(), start.z / (start.z - end.z))
    };
    let (a, b) = (intersect_edge(corners[first]), intersect_edge(corners[second]));
    Some(if a.x <= b.x { [a, b] } else { [b, a] })
}
