//! Traces the light that reaches a surface point: sunlight, skylight, and one bounce of each.
//!
//! Back faces block and reflect light even if their material is single-sided. The constants are tuned by eye.

use arrayvec::ArrayVec;
use glam::{Vec2, Vec3};

use super::daylight::Daylight;
use super::material::BlendMode;
use super::render_scene::RenderScene;
use super::sampling::{decorrelate_sample, generate_lattice, sample_cosine_hemisphere};
use super::surface::SurfacePoint;
use crate::bvh::{BvhView, Hit};

/// The fraction of the unoccluded skylight that approximates all further bounces. It makes cavities in snow blue.
const MULTIPLE_BOUNCE_FRACTION: Vec3 = Vec3::new(0.38, 0.48, 0.66);
/// The factor on reflected sunlight. It is below 1 so that shadows beside warm-coloured walls stay blue.
const SUN_BOUNCE_FACTOR: f32 = 0.8;
/// The width of the texture filter at a bounce, in pixel footprints. Reflected light needs only the mean colour.
const BOUNCE_FILTER_WIDTH: f32 = 16.0;
/// The length of a ray in diagonals of the scene's bounding box. It exceeds 1 so that every ray leaves the scene.
const RELATIVE_RAY_LENGTH: f32 = 1.1;
/// An ambient ray passes through a blended surface up to this opacity, and is reflected above it.
const MAX_TRANSMITTING_OPACITY: f32 = 0.5;
/// A shadow ray ends once its transmittance is at most this value, which is near the display's resolution.
const MIN_TRANSMITTANCE: f32 = 0.01;
/// The ambient ratio that is assumed for a surface in a mirror reflection, which is typical of a wall near the ground.
const REFLECTED_AMBIENT_RATIO: f32 = 0.85;
/// The maximum number of decals that an ambient ray records.
const MAX_DECAL_COUNT: usize = 4;

/// The light at a point, relative to that on an unoccluded surface. It varies slowly even where the normal varies
/// quickly, so filtering it does not blur the shading.
#[derive(Clone, Copy, Default)]
pub struct Illumination {
    /// The visible fraction of the sun's disc.
    pub sun_visibility: f32,
    /// The irradiance from the sky and from other surfaces, divided by that from the unoccluded sky.
    pub ambient_ratio: Vec3,
}

impl Illumination {
    pub fn compute_irradiance(&self, daylight: &Daylight, normal: Vec3) -> Vec3 {
        daylight.compute_sun_irradiance(normal) * self.sun_visibility
            + daylight.compute_sky_irradiance(normal) * self.ambient_ratio
    }
}

pub struct LightTracer<'a> {
    pub daylight: Daylight,
    scene: &'a RenderScene<'a>,
    view: BvhView<'a>,
    ray_length: f32,
}

impl<'a> LightTracer<'a> {
    pub fn new(scene: &'a RenderScene<'a>, daylight: Daylight) -> Self {
        let ray_length = RELATIVE_RAY_LENGTH * scene.bvh.bounds().size().length();
        Self { daylight, scene, view: scene.bvh.view(), ray_length }
    }

    /// Estimates [`Illumination::sun_visibility`] from a lattice of `ray_count` rays that is shifted by `offset`.
    pub fn estimate_sun_visibility(&self, point: &SurfacePoint, offset: Vec2, ray_count: usize) -> f32 {
        if !self.daylight.is_facing_sun(point.normal) {
            return 0.0;
        }
        let trace_sample = |sample| self.trace_transmittance(point, self.daylight.sample_sun_direction(sample));
        generate_lattice(offset, ray_count).map(trace_sample).sum::<f32>() / ray_count as f32
    }

    /// Estimates [`Illumination::ambient_ratio`] from a lattice of `ray_count` rays that is shifted by `offset`.
    pub fn estimate_ambient_ratio(&self, point: &SurfacePoint, offset: Vec2, ray_count: usize) -> Vec3 {
        // The unoccluded sky is a control variate with a known integral, so open ground has no noise.
        let (mut difference_sum, mut shared_sky_visibility) = (Vec3::ZERO, None);
        for sample in generate_lattice(offset, ray_count) {
            let direction = sample_incident_direction(point, sample);
            let Some((bounce_point, colour)) = self.find_reflecting_surface(point, direction) else { continue };
            let sample = decorrelate_sample(sample);
            // Reflected skylight is weak and smooth, so each pair of bounces shares one ray to the sky.
            let sky_visibility = shared_sky_visibility.take().unwrap_or_else(|| {
                let sky_direction = sample_incident_direction(&bounce_point, sample);
                *shared_sky_visibility.insert(self.trace_transmittance(&bounce_point, sky_direction))
            });
            let illumination = Illumination {
                sun_visibility: SUN_BOUNCE_FACTOR * self.estimate_sun_visibility(&bounce_point, sample, 1),
                ambient_ratio: MULTIPLE_BOUNCE_FRACTION + (1.0 - MULTIPLE_BOUNCE_FRACTION) * sky_visibility,
            };
            difference_sum += colour * illumination.compute_irradiance(&self.daylight, bounce_point.normal)
                - self.daylight.compute_sky_radiance(direction);
        }
        1.0 + difference_sum / (self.daylight.compute_sky_irradiance(point.normal) * ray_count as f32)
    }

    /// Returns the radiance that arrives at `origin` from the mirror `direction`, without noise.
    pub fn trace_reflection(&self, origin: &SurfacePoint, direction: Vec3) -> Vec3 {
        let direction = mirror_above_triangle(origin, direction);
        let Some((point, colour)) = self.find_reflecting_surface(origin, direction) else {
            return self.daylight.compute_sky_radiance(direction);
        };
        let illumination = Illumination {
            sun_visibility: self.estimate_sun_visibility(&point, Vec2::ZERO, 1),
            ambient_ratio: Vec3::splat(REFLECTED_AMBIENT_RATIO),
        };
        colour * illumination.compute_irradiance(&self.daylight, point.normal)
    }

    /// Returns the first reflecting point from `origin` along `direction`, and its albedo. It is treated as Lambertian.
    fn find_reflecting_surface(&self, origin: &SurfacePoint, direction: Vec3) -> Option<(SurfacePoint, Vec3)> {
        let (hit, decal_hit) = self.find_reflecting_hit(origin, direction)?;
        let filter_width = BOUNCE_FILTER_WIDTH * origin.footprint;
        let surface = self.scene.resolve_hit(&hit);
        let mut colour = surface.sample_colour(filter_width);
        if let Some(decal_hit) = decal_hit {
            let decal_colour = self.scene.resolve_hit(&decal_hit).sample_colour(filter_width);
            colour = colour.lerp(decal_colour, decal_colour.w);
        }
        Some((surface.compute_point(direction, origin.footprint), colour.truncate()))
    }

    /// Finds the closest hit whose opacity exceeds `MAX_TRANSMITTING_OPACITY`, and any decal on that surface.
    fn find_reflecting_hit(&self, origin: &SurfacePoint, direction: Vec3) -> Option<(Hit, Option<Hit>)> {
        let (mut closest_hit, mut decal_hits) = (None::<Hit>, ArrayVec::<Hit, MAX_DECAL_COUNT>::new());
        self.view.traverse(origin.position, direction * self.ray_length, |hit| {
            match self.scene.get_blend_mode(&hit) {
                BlendMode::Decal => _ = decal_hits.try_push(hit),
                _ if self.compute_opacity(&hit, origin.footprint) > MAX_TRANSMITTING_OPACITY => closest_hit = Some(hit),
                _ => {}
            }
            closest_hit.map_or(1.0, |hit| hit.t)
        });
        let hit = closest_hit?;
        // A decal that is closer to the origin than to the hit lies on the origin's surface.
        decal_hits.retain(|decal_hit| decal_hit.t > 0.5 * hit.t && decal_hit.t <= hit.t);
        Some((hit, decal_hits.into_iter().max_by(|a, b| a.t.total_cmp(&b.t))))
    }

    /// Returns the fraction of the light from outside the scene in `direction` that reaches `point`.
    fn trace_transmittance(&self, point: &SurfacePoint, direction: Vec3) -> f32 {
        let mut transmittance = 1.0;
        self.view.traverse_unordered(point.position, direction * self.ray_length, |hit| {
            transmittance *= 1.0 - self.compute_opacity(&hit, point.footprint);
            if transmittance > MIN_TRANSMITTANCE { 1.0 } else { -1.0 }
        });
        transmittance
    }

    /// Returns the fraction of light that the surface at `hit` blocks.
    fn compute_opacity(&self, hit: &Hit, filter_width: f32) -> f32 {
        match self.scene.get_blend_mode(hit) {
            BlendMode::Opaque => 1.0,
            BlendMode::Blended => self.scene.resolve_hit(hit).sample_colour(filter_width).w,
            BlendMode::Decal | BlendMode::Outline => 0.0,
        }
    }
}

/// Maps `sample` to a cosine-weighted direction above the triangle of `point`.
fn sample_incident_direction(point: &SurfacePoint, sample: Vec2) -> Vec3 {
    mirror_above_triangle(point, sample_cosine_hemisphere(point.normal, sample))
}

/// Mirrors `direction` in the triangle of `point` if it points below it.
fn mirror_above_triangle(point: &SurfacePoint, direction: Vec3) -> Vec3 {
    direction - point.geometric_normal * (2.0 * direction.dot(point.geometric_normal).min(0.0))
}
