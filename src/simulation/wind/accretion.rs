//! Accretion: snow that the wind drives onto steep faces, such as walls and trunks.
//!
//! coverage = stickiness · (1 − exp(−visibility · incidence · (speed − `MIN_SPEED`) / `COVERAGE_SPEED` · noise))
//!
//! `visibility` is the fraction of upwind rays that leave the scene, and `incidence` measures how directly the face
//! opposes the wind. The coverage ranges from 0 to 1. The constants are tuned by eye.

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::flow::WindField;
use super::ramps::Smoothstep;
use crate::bvh::Bvh;
use crate::math::{from_xz, sample_triplanar_noise};
use crate::simulation::SnowParameters;

/// The stickiness by cohesion. Most dry powder bounces off.
const STICKINESS_BY_COHESION: Smoothstep = Smoothstep(0.0, 1.7);
/// The snowfall depth that can cover a face fully, in units of `min_solid_thickness`.
const FULL_COVERAGE_DEPTH: f32 = 4.0;
/// Below this speed, in m/s, flakes do not stick to a wall.
const MIN_SPEED: f32 = 1.5;
/// The excess speed, in m/s, at which a face perpendicular to the wind reaches 1 − 1/e of its maximum coverage.
const COVERAGE_SPEED: f32 = 6.0;
/// The incidence by the Y component of the normal: 0 at a slope of 45° and 1 at 70°.
const INCIDENCE_BY_NORMAL_Y: Smoothstep = Smoothstep(0.7, 0.34);
/// The incidence by the upwind component of the normal.
const INCIDENCE_BY_UPWIND_COMPONENT: Smoothstep = Smoothstep(0.05, 0.9);
/// The gradient and the azimuth from upwind, in radians, of each visibility ray.
const VISIBILITY_RAYS: [(f32, f32); 3] = [(0.12, -0.25), (0.45, 0.0), (0.25, 0.25)];
/// The upwind distance at which the speed is sampled, in length scales. Inertia keeps flakes at that speed while the
/// air decelerates in front of a wall.
const SPEED_SAMPLE_DISTANCE: f32 = 7.5;
/// The gradient of the line from a surface point to its speed sample.
const SPEED_SAMPLE_GRADIENT: f32 = 0.4;
/// The feature size of the noise, in length scales.
const NOISE_WAVELENGTH: f32 = 4.0;
/// The amplitude of the noise in the logarithm of the deposition.
const NOISE_AMPLITUDE: f32 = 0.7;

/// Evaluates the coverage of steep faces by wind-driven snow.
pub struct Accretion<'a> {
    field: &'a WindField,
    /// The maximum coverage, from 0 to 1.
    stickiness: f32,
    seed: u64,
}

impl<'a> Accretion<'a> {
    /// Returns `None` if `snow` does not stick to steep faces.
    pub fn new(field: &'a WindField, snow: &SnowParameters) -> Option<Self> {
        let supply_fraction = (snow.depth / (FULL_COVERAGE_DEPTH * snow.min_solid_thickness)).min(1.0);
        let stickiness = STICKINESS_BY_COHESION.evaluate(snow.cohesion) * supply_fraction;
        (stickiness > 0.0).then_some(Self { field, stickiness, seed: snow.seed })
    }

    /// Returns the accretion in the same wind on a support whose parameters are `snow`.
    pub fn with_snow(&self, snow: &SnowParameters) -> Option<Self> {
        Self::new(self.field, snow)
    }

    /// How directly a face with `normal` opposes the wind, from 0 to 1.
    pub fn compute_incidence(&self, normal: Vec3) -> f32 {
        INCIDENCE_BY_UPWIND_COMPONENT.evaluate(-normal.xz().dot(self.field.parameters().downwind))
            * INCIDENCE_BY_NORMAL_Y.evaluate(normal.y.abs())
    }

    /// The displacements of the upwind rays, per unit of horizontal length.
    pub fn list_ray_directions(&self) -> [Vec3; VISIBILITY_RAYS.len()] {
        let upwind = -self.field.parameters().downwind;
        VISIBILITY_RAYS.map(|(gradient, azimuth)| from_xz(Vec2::from_angle(azimuth).rotate(upwind), gradient))
    }

    /// The coverage, from 0 to 1, of a face with `normal`. `origin` lies just off the face.
    pub fn compute_coverage(&self, bvh: &Bvh, origin: Vec3, normal: Vec3) -> f32 {
        let (wind, incidence) = (self.field.parameters(), self.compute_incidence(normal));
        if incidence == 0.0 {
            return 0.0;
        }
        let (view, ray_length) = (bvh.view(), bvh.bounds().size().length());
        let directions = self.list_ray_directions().into_iter();
        let visible_count = directions.filter(|&direction| !view.is_occluded(origin, direction * ray_length)).count();
        if visible_count == 0 {
            return 0.0;
        }
        let visibility = visible_count as f32 / VISIBILITY_RAYS.len() as f32;
        let sample_offset = from_xz(-wind.downwind, SPEED_SAMPLE_GRADIENT) * SPEED_SAMPLE_DISTANCE * wind.length_scale;
        let excess_speed = (self.field.sample_velocity(origin + sample_offset).length() - MIN_SPEED).max(0.0);
        let noise = sample_triplanar_noise(self.seed, origin / (NOISE_WAVELENGTH * wind.length_scale));
        let deposition = visibility * incidence * (excess_speed / COVERAGE_SPEED) * (NOISE_AMPLITUDE * noise).exp();
        self.stickiness * (1.0 - (-deposition).exp())
    }
}
