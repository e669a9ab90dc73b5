//! An image stretched over a rectangle, such as the sky, whose brightness times alpha is a weight.

use glam::{DVec2, Vec2, Vec3Swizzles};
use image::GrayAlphaImage;

use crate::math::Bounds;

/// The minimum width of a query rectangle, in pixels. A smaller one loses precision to cancellation in the table.
const MIN_QUERY_SIZE: f64 = 0.02;
/// The minimum extent of the map in metres, which avoids a division by zero for a scene without width.
const MIN_EXTENT: f64 = 1e-9;

/// A summed-area table (Crow 1984) of the weights and their squares.
#[derive(PartialEq)]
pub struct WeightImage {
    /// The XZ position of the north-west corner, in metres.
    origin: DVec2,
    pixels_per_metre: DVec2,
    /// The width and height in pixels.
    resolution: [usize; 2],
    /// For each pixel corner, the sum of the weights (X) and of their squares (Y) to its north-west.
    summed_areas: Vec<DVec2>,
}

impl WeightImage {
    /// Stretches `image` over the XZ extent of `bounds`. Returns `None` if every pixel is black or transparent.
    pub fn new(image: &GrayAlphaImage, bounds: Bounds) -> Option<Self> {
        let resolution = [image.width(), image.height()].map(|pixel_count| pixel_count as usize);
        let row_stride = resolution[0] + 1;
        let mut summed_areas = vec![DVec2::ZERO; row_stride * (resolution[1] + 1)];
        for (row, pixels) in image.rows().enumerate() {
            let mut row_sum = DVec2::ZERO;
            for (column, pixel) in pixels.enumerate() {
                let weight = f64::from(pixel[0]) * f64::from(pixel[1]) / (255.0 * 255.0);
                row_sum += DVec2::new(weight, weight * weight);
                let north_index = row * row_stride + column + 1;
                summed_areas[north_index + row_stride] = summed_areas[north_index] + row_sum;
            }
        }
        if summed_areas[summed_areas.len() - 1].x == 0.0 {
            return None;
        }
        let extent = bounds.size().xz().as_dvec2().max(DVec2::splat(MIN_EXTENT));
        let pixels_per_metre = DVec2::from(resolution.map(|pixel_count| pixel_count as f64)) / extent;
        Some(Self { origin: bounds.min.xz().as_dvec2(), pixels_per_metre, resolution, summed_areas })
    }

    /// Returns the mean and variance of the weight over the rectangle from `min_xz` to `max_xz`, clamped to the image.
    pub(super) fn compute_mean_and_variance(&self, min_xz: Vec2, max_xz: Vec2) -> (f32, f32) {
        let resolution = DVec2::from(self.resolution.map(|pixel_count| pixel_count as f64));
        let to_pixels = |xz: Vec2| (xz.as_dvec2() - self.origin) * self.pixels_per_metre;
        let min = to_pixels(min_xz).clamp(DVec2::ZERO, resolution - MIN_QUERY_SIZE);
        let max = to_pixels(max_xz).max(min + MIN_QUERY_SIZE).min(resolution);
        let sums = self.sample_table(max) - self.sample_table(max.with_x(min.x)) - self.sample_table(max.with_y(min.y))
            + self.sample_table(min);
        let [mean, mean_square] = (sums / (max - min).element_product()).to_array();
        (mean.clamp(0.0, 1.0) as f32, (mean_square - mean * mean).max(0.0) as f32)
    }

    /// Interpolates the summed-area table bilinearly at `pixel_position`.
    fn sample_table(&self, pixel_position: DVec2) -> DVec2 {
        let [column, row] = [0, 1].map(|axis| (pixel_position[axis] as usize).min(self.resolution[axis] - 1));
        let sample_row = |row: usize| {
            let west_index = row * (self.resolution[0] + 1) + column;
            self.summed_areas[west_index].lerp(self.summed_areas[west_index + 1], pixel_position.x - column as f64)
        };
        sample_row(row).lerp(sample_row(row + 1), pixel_position.y - row as f64)
    }
}
