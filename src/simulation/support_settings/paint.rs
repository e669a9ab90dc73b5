//! Weights that are painted on the supports, at their vertices or in an image in their texture coordinates.

use glam::{Vec2, Vec3, Vec3Swizzles};

use crate::scene::Scene;
use crate::settings::PaintTarget;
use crate::simulation::weight_image::WeightImage;

/// The weights of one source.
pub enum PaintLayer {
    Constant(f32),
    /// A weight for each vertex of the scene.
    Vertices(Vec<f32>),
    /// An image over the unit square, which repeats, and the coordinates of each vertex of the scene in it.
    Image(WeightImage, Vec<Vec2>),
}

/// The mean and the variance of a weight over a region.
#[derive(Clone, Copy)]
pub(super) struct WeightStatistics {
    pub mean: f32,
    pub variance: f32,
}

/// The painted weights of a scene. An unpainted part has the weight 1.
pub struct PaintedWeights {
    /// The scene's triangles and placements, without their vertices.
    topology: Scene,
    layers: Vec<PaintLayer>,
    /// For each part and then for added ground, the index of its layer for each [`PaintTarget`].
    part_layers: Vec<[Option<usize>; 2]>,
}

/// A prepared scene has one set of weights, so identity suffices for the keys of its caches.
impl PartialEq for PaintedWeights {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl PaintedWeights {
    pub fn new(scene: &Scene, layers: Vec<PaintLayer>, part_layers: Vec<[Option<usize>; 2]>) -> Self {
        let topology =
            Scene { triangles: scene.triangles.clone(), placements: scene.placements.clone(), ..Scene::default() };
        Self { topology, layers, part_layers }
    }

    /// The index of the layer of `part` for each [`PaintTarget`].
    pub fn get_layer_indices(&self, part: usize) -> [Option<usize>; 2] {
        self.part_layers[part]
    }

    /// Measures the weight on `triangle` over the bounding box of `points`, which are projected onto its plane.
    pub(super) fn measure_weight(
        &self,
        target: PaintTarget,
        triangle: &PaintedTriangle,
        points: &[Vec3],
    ) -> WeightStatistics {
        let get_vertices = || self.topology.get_vertices(triangle.index as usize).map(|vertex| vertex as usize);
        let (mean, variance) = match self.part_layers[triangle.part][target as usize].map(|index| &self.layers[index]) {
            None => (1.0, 0.0),
            Some(&PaintLayer::Constant(weight)) => (weight, 0.0),
            Some(PaintLayer::Vertices(weights)) => {
                let [min, max] =
                    triangle.bound_values(get_vertices().map(|vertex| Vec2::splat(weights[vertex])), points);
                // The variance of a uniform distribution.
                (min.x.midpoint(max.x), (max.x - min.x).powi(2) / 12.0)
            }
            Some(PaintLayer::Image(image, uvs)) => {
                let [min, max] = triangle.bound_values(get_vertices().map(|vertex| uvs[vertex]), points);
                measure_repeated_image(image, min, max)
            }
        };
        WeightStatistics { mean, variance }
    }
}

/// Returns the mean and the variance of `image` from `min` to `max`, which may span its borders.
fn measure_repeated_image(image: &WeightImage, min: Vec2, max: Vec2) -> (f32, f32) {
    // A point on the far border of a tile belongs to that tile, since most layouts end there.
    let tile = min.floor().min(max.ceil() - 1.0).max(min.floor().min(Vec2::ZERO));
    let (min, max) = (min - tile, (max - tile).min(min - tile + 1.0));
    let split_interval = |axis: usize| {
        let wrapped_interval = (max[axis] > 1.0).then(|| (0.0, max[axis] - 1.0));
        [(min[axis], max[axis].min(1.0))].into_iter().chain(wrapped_interval)
    };
    let (mut sums, mut total_area) = (Vec2::ZERO, 0.0);
    for (left, right) in split_interval(0) {
        for (top, bottom) in split_interval(1) {
            let (mean, variance) = image.compute_mean_and_variance(Vec2::new(left, top), Vec2::new(right, bottom));
            let area = (right - left).max(f32::EPSILON) * (bottom - top).max(f32::EPSILON);
            sums += area * Vec2::new(mean, variance + mean * mean);
            total_area += area;
        }
    }
    let [mean, mean_square] = (sums / total_area).to_array();
    (mean, (mean_square - mean * mean).max(0.0))
}

/// A placed triangle of the scene, or of added ground.
pub(super) struct PaintedTriangle {
    pub index: u32,
    pub part: usize,
    pub corners: [Vec3; 3],
}

impl PaintedTriangle {
    /// Returns the barycentric coordinates of the projection of `point` onto the triangle's plane.
    fn compute_barycentric(&self, point: Vec3) -> Vec3 {
        let [a, b, c] = self.corners.map(|corner| corner.as_dvec3());
        let (normal, offset) = ((b - a).cross(c - a), point.as_dvec3() - a);
        let [u, v] = [offset.cross(c - a), (b - a).cross(offset)]
            .map(|product| (product.dot(normal) / normal.length_squared()) as f32);
        Some(Vec3::new(1.0 - u - v, u, v)).filter(|weights| weights.is_finite()).unwrap_or(Vec3::splat(1.0 / 3.0))
    }

    /// Returns an upper bound on the distance from `point` to the triangle, which is exact above its interior.
    pub fn estimate_distance(&self, point: Vec3) -> f32 {
        let weights = self.compute_barycentric(point).max(Vec3::ZERO);
        point.distance(
            glam::Mat3::from_cols(self.corners[0], self.corners[1], self.corners[2]) * weights / weights.element_sum(),
        )
    }

    /// Returns the point of the triangle's plane that is vertically above or below `point`. It is not finite on a wall.
    pub fn project_vertically(&self, point: Vec3) -> Vec3 {
        let [a, b, c] = self.corners;
        let normal = (b - a).cross(c - a);
        point.with_y(a.y - (point - a).xz().dot(normal.xz()) / normal.y)
    }

    /// Returns the corners of a square of `radius` around `point`, in the triangle's plane.
    pub fn build_footprint(&self, point: Vec3, radius: f32) -> [Vec3; 4] {
        let [a, b, c] = self.corners;
        let (tangent, bitangent) = (b - a).cross(c - a).normalize_or(Vec3::Y).any_orthonormal_pair();
        [tangent, -tangent, bitangent, -bitangent].map(|direction| point + radius * direction)
    }

    /// Interpolates the corners' `values` at `points`, and returns their bounds, clamped to those of `values`.
    fn bound_values(&self, [a, b, c]: [Vec2; 3], points: &[Vec3]) -> [Vec2; 2] {
        let (lower_limit, upper_limit) = (a.min(b).min(c), a.max(b).max(c));
        points.iter().fold([upper_limit, lower_limit], |[min, max], &point| {
            let weights = self.compute_barycentric(point);
            let value = (a * weights.x + b * weights.y + c * weights.z).max(lower_limit).min(upper_limit);
            [min.min(value), max.max(value)]
        })
    }
}

#[cfg(test)]
mod tests {
    use image::GrayAlphaImage;

    use super::*;
    use crate::math::Bounds;

    #[test]
    fn an_image_repeats_and_its_far_border_belongs_to_its_own_tile() {
        // The right half is white.
        let image = GrayAlphaImage::from_fn(8, 8, |x, _| [255 * u8::from(x >= 4), 255].into());
        let image = WeightImage::new(&image, Bounds::from_points([Vec3::ZERO, Vec3::ONE])).unwrap();
        for (left, right, expected_mean) in
            [(0.0, 0.0, 0.0), (1.0, 1.0, 1.0), (2.6, 2.9, 1.0), (-0.9, -0.6, 0.0), (0.7, 1.1, 0.75), (-3.2, 7.9, 0.5)]
        {
            let (mean, variance) = measure_repeated_image(&image, Vec2::new(left, 0.2), Vec2::new(right, 0.3));
            assert!((mean - expected_mean).abs() < 1e-4, "{left} to {right}: {mean}");
            assert!((variance - mean * (1.0 - mean)).abs() < 1e-4, "{left} to {right}: {variance}");
        }
    }
}
