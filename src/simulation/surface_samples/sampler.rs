//! Evaluates the coverage by thin snow at a point on a face of any orientation.
//!
//! coverage = max(supply · retention, fringe, accretion)
//!
//! The supply comes from the sites on a gentle face, where wind, avalanches and sun have changed it, and from flake
//! rays elsewhere. The retention falls with the true slope, at a lower angle on a smooth material, and is averaged over
//! the tilts of a normal map. The fringe continues the solid snow past its boundary. The constants are tuned by eye.

use std::cell::LazyCell;
use std::f32::consts::FRAC_PI_2;
use std::ops::Range;

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::site_lookup::{NearestSite, SiteLookup};
use super::support::{Support, Supports};
use crate::bvh::Bvh;
use crate::math::{Bounds, Rectangle, from_xz, lerp, sample_triplanar_noise, smoothstep};
use crate::scene::Scene;
use crate::simulation::deposition::SnowfallWeights;
use crate::simulation::support_settings::SupportPoint;
use crate::simulation::wind::{Accretion, WindField};
use crate::simulation::{Climate, SimulationParameters, SnowParameters};

/// Flakes overlap at random, so the coverage saturates with this exponent of the missing thickness.
const COVERAGE_EXPONENT: f32 = 1.5;
/// The angle of the flake rays from the vertical, for a flutter of 1 m, and its upper limit. Both are gradients.
const RAY_GRADIENT_PER_FLUTTER: f32 = 1.3;
const MAX_RAY_GRADIENT: f32 = 0.6;
/// The azimuth of each flake ray from a face's downhill direction in radians, and its relative gradient. The first ray
/// leans away from the face the most, so the others are not traced if it is occluded.
const FLAKE_RAYS: [(f32, f32); 3] = [(0.0, 1.4), (1.1, 0.7), (-0.9, 0.4)];
/// The flux that flutter brings to a vertical face, per unit of ray gradient. It is the mean of a half-normal variable.
const FLUTTER_FLUX: f32 = 0.4;
/// The offset of a ray origin per unit of coordinate magnitude, which exceeds the rounding error of a surface point.
const RELATIVE_RAY_OFFSET: f32 = 16.0 * f32::EPSILON;
/// The constant part of that offset, in units of `min_solid_thickness`.
const RAY_OFFSET_PER_THICKNESS: f32 = 0.1;
/// A line of sight to a site ends this many spacings above it.
const SIGHT_HEIGHT: f32 = 0.5;

/// Single flakes adhere at this slope whatever the bulk does, so the shedding angle is its mean with the angle of repose.
const ADHESION_ANGLE: f32 = 60_f32.to_radians();
/// The shedding angle on a terrain, as a fraction of its angle of repose. It leaves cliffs dark from afar.
const TERRAIN_ANGLE_FRACTION: f32 = 0.95;
/// The factor on the shedding angle of a mirror, and the roughnesses over which it rises to 1.
const SMOOTH_ANGLE_FACTOR: f32 = 0.86;
const ROUGHNESS_RANGE: Range<f32> = 0.1..0.7;
/// The porosities over which a cut-out changes from a leaf to a spray of needles or small leaves.
const SPRAY_POROSITIES: Range<f32> = 0.25..0.8;
/// The factor on the shedding angle of a leaf, and of a spray, whose card stands for needles at many angles.
const FOLIAGE_ANGLE_FACTORS: [f32; 2] = [1.05, 1.45];
/// The same for the retention. The margins shed their snow, so foliage is never wholly white.
const FOLIAGE_RETENTION_FACTORS: [f32; 2] = [0.56, 0.72];
/// The retention falls from 1 to 0 over these slopes, in shedding angles.
const SHEDDING_RANGE: Range<f32> = 0.66..1.36;
/// The supply changes from the sites to the flake rays over these slopes, in shedding angles.
const FLAKE_SUPPLY_RANGE: Range<f32> = 0.6..0.85;
/// No face or texel with a larger slope retains falling snow.
const MAX_RETAINING_SLOPE: f32 = 86_f32.to_radians();
/// The retention falls to 0 over this many radians below that slope.
const WALL_FADE_ANGLE: f32 = 0.14;
/// The reduction of the slope in a crack, in radians per unit of concavity, and its limit in either direction.
const SLOPE_PER_CONCAVITY: f32 = 1.0;
const MAX_CONCAVITY_SLOPE: f32 = 0.15;
/// The standard deviation of the noise in the slope, in radians, and its feature size in finest spacings.
const SLOPE_NOISE_AMPLITUDE: f32 = 0.05;
const SLOPE_NOISE_WAVELENGTH: f32 = 9.0;
/// The width of the fringe is a multiple of the snowfall's depth. Its limits keep it resolved by the samples.
const FRINGE_WIDTHS_IN_SPACINGS: Range<f32> = 4.0..5.0;
const FRINGE_WIDTH_IN_DEPTHS: f32 = 1.5;
/// The fringe clings to a slope that is larger by this many radians.
const FRINGE_SLOPE_MARGIN: f32 = 0.32;
/// A tile samples the faces within this many finest spacings of its core, so that a patch on its border is whole.
const CORE_MARGIN_IN_SPACINGS: f32 = 16.0;
/// A point that would have a lower coverage under an open sky traces no flake ray, or only the first.
const MIN_TRACED_COVERAGE: f32 = 0.03;
const MIN_PENUMBRA_COVERAGE: f32 = 0.35;
/// The distance over which a ray from a cut-out is reused, in finest spacings.
const RAY_REUSE_DISTANCE: f32 = 8.0;

/// The flake rays of a cut-out, which the samples near it reuse. Rays through foliage are slow, and its cards are too
/// small to show a penumbra.
#[derive(Default)]
pub struct RayCache {
    /// The origin of the last ray, and whether it reached the sky.
    last_ray: Option<(Vec3, bool)>,
}

/// A point on one side of a face.
#[derive(Clone, Copy)]
pub struct SurfacePoint {
    pub position: Vec3,
    pub normal: Vec3,
    /// The mean sine of the angle at which the surrounding surface rises above the tangent plane.
    pub concavity: f32,
    pub support: Support,
}

/// The thin snow at a [`SurfacePoint`].
#[derive(Clone, Copy, Default)]
pub struct SurfaceSample {
    /// The fraction of the support that the snow hides.
    pub coverage: f32,
    /// Whether solid snow hides the point.
    pub is_buried: bool,
    /// The spacing that resolves the coverage, in metres.
    pub spacing: f32,
}

pub struct SurfaceSampler<'a> {
    pub bvh: &'a Bvh,
    pub supports: Supports<'a>,
    pub snow: &'a SnowParameters,
    /// In a tiled run, the part of the scene that this tile accounts for.
    pub core: Option<Rectangle>,
    climate: &'a Climate,
    weights: &'a SnowfallWeights,
    accretion: Option<Accretion<'a>>,
    finest_spacing: f32,
    /// The horizontal displacement of a typical flake ray per unit of rise.
    ray_gradient: f32,
    /// The displacements of `FLAKE_RAYS` per unit of rise, for a face whose downhill direction is X.
    ray_offsets: [Vec2; FLAKE_RAYS.len()],
}

impl<'a> SurfaceSampler<'a> {
    /// `scene` has the materials and texture coordinates of the triangles of `bvh`.
    pub fn new(
        scene: &'a Scene,
        bvh: &'a Bvh,
        parameters: &'a SimulationParameters,
        weights: &'a SnowfallWeights,
        wind_field: Option<&'a WindField>,
    ) -> Self {
        let snow = &parameters.snow;
        let gradient = (RAY_GRADIENT_PER_FLUTTER * snow.flutter).min(MAX_RAY_GRADIENT);
        Self {
            bvh,
            supports: Supports::new(scene),
            snow,
            core: parameters.core,
            climate: &parameters.climate,
            weights,
            accretion: wind_field
                .and_then(|field| Accretion::new(field, &weights.support_settings.compute_upper_bounds(snow))),
            finest_spacing: parameters.sampling.spacing,
            ray_gradient: gradient,
            ray_offsets: FLAKE_RAYS.map(|(azimuth, factor)| Vec2::from_angle(azimuth) * factor * gradient),
        }
    }

    /// Whether the triangle with `corners` may affect the thin snow in the core of a tile.
    pub fn is_near_core(&self, corners: [Vec3; 3]) -> bool {
        let compute_extent = || Rectangle::from_bounds(Bounds::from_points(corners));
        self.core
            .is_none_or(|core| core.expand(CORE_MARGIN_IN_SPACINGS * self.finest_spacing).overlaps(compute_extent()))
    }

    pub fn is_below_snow_line(&self, position: Vec3) -> bool {
        self.weights.compute_snow_line_weight(position) < 1.0
    }

    /// Whether a face with `normal` could hold thin snow if it were exposed. It traces no rays.
    pub fn can_hold_snow(&self, normal: Vec3, support: Support) -> bool {
        let max_tilt = self.supports.get_tilts(support).last().map_or(0.0, |&tilt| tilt.max(0.0));
        // The cosine of a nearly right angle is close to its complement.
        let min_normal_y = FRAC_PI_2 - MAX_RETAINING_SLOPE - max_tilt;
        normal.y > min_normal_y || self.is_windward(normal)
    }

    /// Estimates the coverage of a face with the normal and the support of `point`, if it were exposed.
    pub fn estimate_coverage(&self, point: &SurfacePoint) -> f32 {
        let angle = self.compute_shedding_angle(point.support, 0.0);
        let retention = self.compute_retention(point, compute_slope(point.normal) - MAX_CONCAVITY_SLOPE, angle);
        retention.max(f32::from(self.is_windward(point.normal)))
    }

    /// Whether snow may reach `point` and be visible there or on a steeper face beside it. It is cheaper than [`sample`](Self::sample).
    pub fn is_exposed(&self, point: &SurfacePoint, sites: &SiteLookup<'_>) -> bool {
        let nearest = sites.find_nearest(point.position, point.normal);
        let accretion = self.accretion.iter().filter(|_| self.is_windward(point.normal));
        let mut directions = (self.list_flake_directions(point).into_iter().take(1))
            .chain(accretion.flat_map(Accretion::list_ray_directions));
        (!nearest.is_buried || sites.is_near_boundary(point.position, nearest.site))
            && (directions.any(|direction| self.is_sky_visible(point, direction))
                || self.find_site_supply(point, sites, &nearest).is_some_and(|supply| supply > 0.0))
    }

    pub fn sample(&self, point: &SurfacePoint, sites: &SiteLookup<'_>) -> SurfaceSample {
        self.sample_with_cache(point, sites, &mut RayCache::default())
    }

    /// As [`sample`](Self::sample). The result also depends on the earlier samples that used `cache`.
    pub fn sample_with_cache(
        &self,
        point: &SurfacePoint,
        sites: &SiteLookup<'_>,
        cache: &mut RayCache,
    ) -> SurfaceSample {
        let nearest = sites.find_nearest(point.position, point.normal);
        let NearestSite { site, spacing, is_buried, .. } = nearest;
        let angle = self.compute_shedding_angle(point.support, site.terrain_weight);
        let slope = self.compute_effective_slope(point);
        let fringe_margin = FRINGE_SLOPE_MARGIN * (1.0 - site.terrain_weight);
        let fringe_retention = self.compute_retention(point, slope - fringe_margin, angle);
        if is_buried {
            return SurfaceSample { coverage: fringe_retention, is_buried, spacing };
        }
        let retention = if fringe_retention > 0.0 { self.compute_retention(point, slope, angle) } else { 0.0 };
        let width = (FRINGE_WIDTH_IN_DEPTHS * self.snow.depth)
            .clamp(FRINGE_WIDTHS_IN_SPACINGS.start * site.spacing, FRINGE_WIDTHS_IN_SPACINGS.end * site.spacing);
        let proximity = LazyCell::new(|| smoothstep(width, 0.0, sites.measure_solid_distance(point.position, width)));
        let max_coverage =
            if retention < MIN_PENUMBRA_COVERAGE { lerp(retention, fringe_retention, *proximity) } else { retention };
        let mut coverage = 0.0;
        if max_coverage > MIN_TRACED_COVERAGE {
            let flake_weight = smoothstep(FLAKE_SUPPLY_RANGE.start, FLAKE_SUPPLY_RANGE.end, slope / angle)
                * (1.0 - site.terrain_weight);
            let site_supply = (flake_weight < 1.0).then(|| self.find_site_supply(point, sites, &nearest)).flatten();
            let mut trace_supply = || self.trace_flake_supply(point, max_coverage >= MIN_PENUMBRA_COVERAGE, cache);
            let supply = match site_supply {
                Some(supply) if flake_weight == 0.0 => supply,
                Some(supply) => lerp(supply, trace_supply(), flake_weight),
                None => trace_supply(),
            };
            coverage = supply * retention;
            if supply > 0.0 && coverage < fringe_retention {
                coverage = lerp(coverage, fringe_retention, *proximity * supply.sqrt());
            }
        }
        SurfaceSample { coverage: coverage.max(self.trace_accretion(point)), is_buried, spacing }
    }

    /// Returns the coverage of a face that is too steep for the sites to supply it.
    pub(super) fn sample_wall_coverage(&self, point: &SurfacePoint) -> f32 {
        let angle = self.compute_shedding_angle(point.support, 0.0);
        let retention = self.compute_retention(point, self.compute_effective_slope(point), angle);
        let coverage = if retention > 0.0 {
            retention * self.trace_flake_supply(point, true, &mut RayCache::default())
        } else {
            0.0
        };
        coverage.max(self.trace_accretion(point))
    }

    /// Whether any wall can hold snow, which takes a wind or the ledges of a normal map.
    pub(super) fn can_coat_walls(&self) -> bool {
        self.accretion.is_some() || self.supports.has_normal_maps()
    }

    fn list_flake_directions(&self, point: &SurfacePoint) -> [Vec3; FLAKE_RAYS.len()] {
        let downhill = point.normal.xz().normalize_or(Vec2::X);
        self.ray_offsets.map(|offset| from_xz(downhill.rotate(offset), 1.0))
    }

    fn is_windward(&self, normal: Vec3) -> bool {
        self.accretion.as_ref().is_some_and(|accretion| accretion.compute_incidence(normal) > 0.0)
    }

    /// Returns the slope in radians at which a face retains about half of its thin snow.
    fn compute_shedding_angle(&self, support: Support, terrain_weight: f32) -> f32 {
        let roughness_weight = smoothstep(ROUGHNESS_RANGE.start, ROUGHNESS_RANGE.end, support.roughness);
        let factor = self.interpolate_foliage_factor(support, FOLIAGE_ANGLE_FACTORS).unwrap_or(lerp(
            SMOOTH_ANGLE_FACTOR,
            1.0,
            roughness_weight,
        ));
        let snow = self.localize_snow(support);
        let object_angle = snow.repose_angle.midpoint(ADHESION_ANGLE) * factor;
        let terrain_angle = (TERRAIN_ANGLE_FRACTION * snow.terrain_repose_angle).max(0.5 * ADHESION_ANGLE);
        lerp(object_angle, terrain_angle, terrain_weight)
    }

    /// Returns `None` unless `support` is a cut-out.
    fn interpolate_foliage_factor(&self, support: Support, [leaf_factor, spray_factor]: [f32; 2]) -> Option<f32> {
        let porosity = self.supports.get_porosity(support)?;
        Some(lerp(leaf_factor, spray_factor, smoothstep(SPRAY_POROSITIES.start, SPRAY_POROSITIES.end, porosity)))
    }

    /// Returns the slope in radians, reduced in a crack and perturbed by noise.
    fn compute_effective_slope(&self, point: &SurfacePoint) -> f32 {
        let noise_position = point.position / (SLOPE_NOISE_WAVELENGTH * self.finest_spacing);
        compute_slope(point.normal) + SLOPE_NOISE_AMPLITUDE * sample_triplanar_noise(!self.snow.seed, noise_position)
            - (SLOPE_PER_CONCAVITY * point.concavity).clamp(-MAX_CONCAVITY_SLOPE, MAX_CONCAVITY_SLOPE)
    }

    /// Returns the fraction of the surface around `point` that keeps its snow at `slope`. Angles are in radians.
    fn compute_retention(&self, point: &SurfacePoint, slope: f32, shedding_angle: f32) -> f32 {
        let (tilts, true_slope) = (self.supports.get_tilts(point.support), compute_slope(point.normal));
        let compute_texel_retention = |tilt: &f32| {
            smoothstep(SHEDDING_RANGE.end, SHEDDING_RANGE.start, (slope - tilt) / shedding_angle)
                * smoothstep(MAX_RETAINING_SLOPE, MAX_RETAINING_SLOPE - WALL_FADE_ANGLE, true_slope - tilt)
        };
        let factor = self.interpolate_foliage_factor(point.support, FOLIAGE_RETENTION_FACTORS).unwrap_or(1.0);
        factor * tilts.iter().map(compute_texel_retention).sum::<f32>() / tilts.len() as f32
    }

    fn thickness_to_coverage(&self, thickness: f32) -> f32 {
        thickness_to_coverage(thickness / self.snow.min_solid_thickness)
    }

    /// Returns the coverage that the sites give `point`, or `None` if they lie on another surface.
    fn find_site_supply(&self, point: &SurfacePoint, sites: &SiteLookup<'_>, nearest: &NearestSite<'_>) -> Option<f32> {
        if !nearest.is_on_support || point.support.is_cut_out {
            return None;
        }
        let thickness = sites.interpolate_thickness(nearest, point.position, self.snow.min_solid_thickness);
        let (origin, target) = (self.compute_ray_origin(point), nearest.site.position);
        let is_visible =
            || !self.bvh.view().is_occluded(origin, target + Vec3::Y * SIGHT_HEIGHT * nearest.site.spacing - origin);
        (thickness == 0.0 || is_visible()).then(|| self.thickness_to_coverage(thickness))
    }

    /// Returns the coverage that falling flakes give `point` before any is shed.
    fn trace_flake_supply(&self, point: &SurfacePoint, has_penumbra: bool, cache: &mut RayCache) -> f32 {
        let [first_direction, other_directions @ ..] = self.list_flake_directions(point);
        let is_reusable = |&(origin, _): &(Vec3, bool)| {
            point.support.is_cut_out && origin.distance(point.position) < RAY_REUSE_DISTANCE * self.finest_spacing
        };
        let trace_ray = || (point.position, self.is_sky_visible(point, first_direction));
        let ray @ (_, is_exposed) = cache.last_ray.filter(is_reusable).unwrap_or_else(trace_ray);
        cache.last_ray = point.support.is_cut_out.then_some(ray);
        if !is_exposed {
            return 0.0;
        }
        let has_penumbra = has_penumbra && !point.support.is_cut_out;
        let is_visible = |&&direction: &&Vec3| !has_penumbra || self.is_sky_visible(point, direction);
        let visible_count = other_directions.iter().filter(is_visible).count();
        let visibility = (1 + visible_count) as f32 / FLAKE_RAYS.len() as f32;
        let flux = point.normal.y.max(FLUTTER_FLUX * self.ray_gradient);
        let melted_thickness = self.compute_melted_thickness(point);
        let thickness = visibility * flux * self.snow.depth * self.compute_snowfall_weight(point) - melted_thickness;
        // A few rays cannot resolve the thickness in a penumbra, so the visible fraction fades the coverage as well.
        self.thickness_to_coverage(thickness) * visibility.sqrt()
    }

    fn trace_accretion(&self, point: &SurfacePoint) -> f32 {
        let Some(accretion) =
            self.accretion.as_ref().and_then(|accretion| accretion.with_snow(&self.localize_snow(point.support)))
        else {
            return 0.0;
        };
        let coverage = accretion.compute_coverage(self.bvh, self.compute_ray_origin(point), point.normal);
        if coverage > 0.0 {
            let melted_coverage = self.thickness_to_coverage(self.compute_melted_thickness(point));
            (coverage * self.compute_snowfall_weight(point).min(1.0) - melted_coverage).max(0.0)
        } else {
            0.0
        }
    }

    /// Returns the thickness that a thaw takes at `point`. Thin snow lets the support warm up, so no shadow protects it.
    fn compute_melted_thickness(&self, point: &SurfacePoint) -> f32 {
        let gradient = -point.normal.xz() / point.normal.y.max(f32::EPSILON);
        self.climate.thaw.as_ref().map_or(0.0, |thaw| {
            thaw.compute_loss(point.position.y, gradient, |_| false)
                * self.weights.support_settings.compute_melt_weight(self.bvh, self.locate_on_support(point))
        })
    }

    fn compute_snowfall_weight(&self, point: &SurfacePoint) -> f32 {
        self.weights.compute_support_weight(self.bvh, self.locate_on_support(point))
            * self.climate.compute_retained_weight(point.position)
    }

    fn localize_snow(&self, support: Support) -> SnowParameters {
        self.weights.support_settings.localize(self.snow, support.triangle)
    }

    fn locate_on_support(&self, point: &SurfacePoint) -> SupportPoint {
        SupportPoint { position: point.position, triangle: point.support.triangle, radius: self.finest_spacing }
    }

    fn compute_ray_origin(&self, point: &SurfacePoint) -> Vec3 {
        let rounding_error = RELATIVE_RAY_OFFSET * point.position.abs().max_element();
        point.position + point.normal * (RAY_OFFSET_PER_THICKNESS * self.snow.min_solid_thickness + rounding_error)
    }

    fn is_sky_visible(&self, point: &SurfacePoint, direction: Vec3) -> bool {
        let origin = self.compute_ray_origin(point);
        let rise = (self.bvh.bounds().max.y - origin.y).max(0.0) + self.finest_spacing;
        point.normal.dot(direction) > 0.0 && !self.bvh.view().is_occluded(origin, direction * (rise / direction.y))
    }
}

/// Returns the fraction of a support that snow hides. `relative_thickness` is in units of `min_solid_thickness`.
pub fn thickness_to_coverage(relative_thickness: f32) -> f32 {
    1.0 - (1.0 - relative_thickness.clamp(0.0, 1.0)).powf(COVERAGE_EXPONENT)
}

/// Returns the angle of a face with `normal` from the horizontal, in radians. It exceeds 90° on an overhang.
fn compute_slope(normal: Vec3) -> f32 {
    normal.y.clamp(-1.0, 1.0).acos()
}
