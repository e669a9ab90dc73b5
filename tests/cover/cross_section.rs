//! Measures snow in the intersection of its shells with a vertical plane.

use std::ops::Range;

use nalgebra::Vector2;
use snowlay::scene::AddedMesh;

use crate::shapes::{Point, collect_triangles};

pub const ALL_HEIGHTS: Range<f64> = f64::MIN..f64::MAX;
const SAMPLE_COUNT: u32 = 100;

/// A point's 2D coordinates in the plane, and its signed distance from the plane.
type ProjectedPoint = (Vector2<f64>, f64);

/// Directed segments in (distance, height) coordinates. Distance increases along segments of a top surface and
/// decreases along segments of an underside.
pub struct CrossSection(Vec<[Vector2<f64>; 2]>);

impl CrossSection {
    /// Distance is measured from the XZ position `origin`, in the direction that is `degrees` from +X towards +Z.
    pub fn from_plane(snow: &[AddedMesh], origin: [f64; 2], degrees: f64) -> Self {
        let (sin, cos) = degrees.to_radians().sin_cos();
        let project_point = |[x, y, z]: Point| {
            let (x, z) = (x - origin[0], z - origin[1]);
            (Vector2::new(cos * x + sin * z, y), cos * z - sin * x)
        };
        let intersect_triangle = |corners: [Point; 3]| {
            let [a, b, c] = corners.map(project_point);
            // Both triangles of an edge interpolate from its endpoint on the negative side, so the segments connect.
            let find_crossing = |edges: [(ProjectedPoint, ProjectedPoint); 3]| {
                let (start, end) = edges.into_iter().find(|(start, end)| start.1 < 0.0 && end.1 >= 0.0)?;
                Some(start.0.lerp(&end.0, start.1 / (start.1 - end.1)))
            };
            Some([find_crossing([(a, b), (b, c), (c, a)])?, find_crossing([(b, a), (c, b), (a, c)])?])
        };
        Self(snow.iter().flat_map(collect_triangles).filter_map(intersect_triangle).collect())
    }

    /// The cross-section in the plane Z = `z`, in which distance equals X.
    pub fn from_z(snow: &[AddedMesh], z: f64) -> Self {
        Self::from_plane(snow, [0.0, z], 0.0)
    }

    /// The height and sign of each surface at `distance`. The sign is 1 for a top and -1 for an underside.
    fn iter_crossings(&self, distance: f64) -> impl Iterator<Item = (f64, f64)> {
        let segments = self.0.iter().filter(move |[start, end]| (start.x <= distance) != (end.x <= distance));
        segments.map(move |[start, end]| {
            let t = (distance - start.x) / (end.x - start.x);
            (start.lerp(end, t).y, (end.x - start.x).signum())
        })
    }

    /// The length of the interval `heights` that is inside the snow.
    pub fn measure_thickness(&self, distance: f64, heights: Range<f64>) -> f64 {
        self.iter_crossings(distance).map(|(height, sign)| sign * height.clamp(heights.start, heights.end)).sum()
    }

    /// The height of the highest surface within `heights`, or `heights.start` if there is none.
    pub fn measure_top(&self, distance: f64, heights: Range<f64>) -> f64 {
        let surface_heights = self.iter_crossings(distance).map(|(height, _)| height);
        surface_heights.filter(|&height| height < heights.end).fold(heights.start, f64::max)
    }

    /// The height of the lowest point of the section.
    pub fn measure_bottom(&self) -> f64 {
        self.0.as_flattened().iter().map(|point| point.y).fold(f64::INFINITY, f64::min)
    }

    pub fn sample_thickness_profile(&self, distances: Range<f64>, heights: Range<f64>) -> Vec<f64> {
        iter_sample_positions(distances).map(|distance| self.measure_thickness(distance, heights.clone())).collect()
    }

    pub fn sample_top_profile(&self, distances: Range<f64>, heights: Range<f64>) -> Vec<f64> {
        iter_sample_positions(distances).map(|distance| self.measure_top(distance, heights.clone())).collect()
    }

    /// The angle in degrees at which the top surface descends from `distances.start` to `distances.end`.
    pub fn measure_descent_angle(&self, distances: Range<f64>, heights: Range<f64>) -> f64 {
        let height_drop = self.measure_top(distances.start, heights.clone()) - self.measure_top(distances.end, heights);
        height_drop.atan2(distances.end - distances.start).to_degrees()
    }
}

/// The midpoints of `SAMPLE_COUNT` equal subintervals of `range`.
pub fn iter_sample_positions(range: Range<f64>) -> impl Iterator<Item = f64> {
    let length = range.end - range.start;
    (0..SAMPLE_COUNT).map(move |index| range.start + length * (f64::from(index) + 0.5) / f64::from(SAMPLE_COUNT))
}

/// Samples the thickness on a square XZ grid centred on the origin.
pub fn sample_thickness_grid(snow: &[AddedMesh], half_width: f64, heights: Range<f64>) -> Vec<f64> {
    let sample_row =
        |z| CrossSection::from_z(snow, z).sample_thickness_profile(-half_width..half_width, heights.clone());
    iter_sample_positions(-half_width..half_width).flat_map(sample_row).collect()
}
