//! The physical parameters of the snow.

use std::f32::consts::FRAC_PI_4;
use std::ops::Range;

use glam::Vec3;

use crate::math::{lerp, smoothstep};

/// Below this repose gradient (0.5°), the material is treated as a liquid and forms level pools.
const MAX_LIQUID_GRADIENT: f32 = 0.0087;
/// Above this repose gradient (42°), piles are small and pointed.
const MIN_STEEP_GRADIENT: f32 = 0.9;
/// Angles above this, in radians, count as vertical: the tangent diverges and changes sign at 90°.
const VERTICAL_ANGLE: f32 = 89.9_f32.to_radians();
/// A slab of cohesive snow slides off a smooth face this many standard deviations below the angle of repose. Tuned by eye.
const SLAB_MARGIN_IN_DEVIATIONS: f32 = 2.4;
/// The relief, in snow depths, at which the fine detail reaches its full amplitude. Tuned by eye.
const FULL_ROUGHNESS_RELIEF: f32 = 0.2;
/// The cohesions over which snow becomes wet. Tuned by eye.
const WET_COHESIONS: Range<f32> = 1.0..1.8;
/// The angles of repose in radians (17° to 30°) over which cohesive snow stops being slush. Tuned by eye.
const SLUSH_ANGLES: Range<f32> = 0.3..0.52;

/// The parameters of slides on a terrain, in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RunoutParameters {
    /// The scale k of the holding depth, which is its value on level ground.
    pub holding_depth: f32,
    /// The path length on gentle ground over which a slide's volume decays by 1/e.
    pub length: f32,
}

/// The material parameters of the snow. Lengths are in metres and angles in radians.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SnowParameters {
    /// The depth on open, level ground.
    pub depth: f32,
    pub repose_angle: f32,
    /// The standard deviation of the angle of repose.
    pub repose_spread: f32,
    /// The angle of repose on the long slopes of a terrain.
    pub terrain_repose_angle: f32,
    /// The origin of the noise and the site lattice on a terrain, so that neither depends on what stands on it.
    pub terrain_centre: Vec3,
    /// `None` if snow on a terrain piles up at its angle of repose.
    pub runout: Option<RunoutParameters>,
    /// From 0 if avalanches move all snow above the angle of repose, to 1 if cohesion pins it.
    pub pinning: f32,
    /// 0 for cohesionless grains, 1 for ordinary snow.
    pub cohesion: f32,
    /// The horizontal scatter of a flake after a fall of 1 m.
    pub flutter: f32,
    /// The trough-to-crest height of the noise on the snow surface.
    pub relief: f32,
    /// Snow below this thickness is not meshed as a solid.
    pub min_solid_thickness: f32,
    /// The greatest step between two supports across which their snow may join into one surface.
    pub max_joined_step: f32,
    pub seed: u64,
}

impl SnowParameters {
    /// Returns the parameters on a support with `terrain_weight`. The spread keeps its ratio to the angle of repose.
    pub fn with_terrain_weight(&self, terrain_weight: f32) -> Self {
        if terrain_weight == 0.0 || self.terrain_repose_angle == self.repose_angle || self.is_liquid() {
            return *self;
        }
        let repose_angle = lerp(self.repose_angle, self.terrain_repose_angle, terrain_weight);
        Self { repose_angle, repose_spread: self.repose_spread * (repose_angle / self.repose_angle), ..*self }
    }

    /// Returns the maximum stable gradient, `tan(repose_angle)`.
    pub fn repose_gradient(&self) -> f32 {
        angle_to_gradient(self.repose_angle)
    }

    /// Whether the snow is cohesive and has a steep angle of repose, so that little of it slides.
    pub fn is_sticky(&self) -> bool {
        self.cohesion > 0.0 && self.has_steep_repose()
    }

    pub fn has_steep_repose(&self) -> bool {
        self.repose_gradient() > MIN_STEEP_GRADIENT
    }

    /// Returns the fraction of the depth on a stable slope that avalanches cannot move.
    pub fn pinned_fraction(&self) -> f32 {
        self.pinning * self.compute_stiffness()
    }

    /// Returns how well the snow keeps a shape, from 0 for loose grains and slush to 1 for fresh snow.
    pub fn compute_stiffness(&self) -> f32 {
        // Skipping the tangent matters, because many processes call this for each site.
        let gradient = if self.repose_angle < FRAC_PI_4 { self.repose_gradient() } else { 1.0 };
        (self.cohesion * gradient).min(1.0)
    }

    /// Returns the slope angle from which half of a snowfall slides. Pinned snow slides as a slab, which fails on a smooth
    /// face before its grains move. A rough face, such as a shingled roof, holds it up to the angle of repose.
    pub fn compute_sliding_angle(&self, is_smooth: bool) -> f32 {
        self.repose_angle
            - SLAB_MARGIN_IN_DEVIATIONS * self.repose_spread * self.pinned_fraction() * f32::from(is_smooth)
    }

    /// Returns the amplitude of crumbs, patches and other fine detail, from 0 without relief to 1.
    pub fn compute_roughness(&self) -> f32 {
        (self.relief / (FULL_ROUGHNESS_RELIEF * self.depth)).min(1.0)
    }

    /// Returns how much the snow sags and forms lumps, from 0 for fresh snow to 1 for wet snow.
    pub fn compute_wetness(&self) -> f32 {
        smoothstep(WET_COHESIONS.start, WET_COHESIONS.end, self.cohesion)
    }

    /// Returns how much melting has pitted the snow, from 0 to 1 for slush.
    pub fn compute_slushiness(&self) -> f32 {
        if self.cohesion > 0.0 {
            1.0 - smoothstep(SLUSH_ANGLES.start, SLUSH_ANGLES.end, self.repose_angle)
        } else {
            0.0
        }
    }

    pub fn is_liquid(&self) -> bool {
        self.repose_gradient() < MAX_LIQUID_GRADIENT
    }
}

/// Returns `tan(angle)` for an angle in radians: 0 for a negative angle, and infinity for a vertical one.
pub fn angle_to_gradient(angle: f32) -> f32 {
    // `tan` is several times slower.
    let (sine, cosine) = angle.max(0.0).sin_cos();
    if angle > VERTICAL_ANGLE { f32::INFINITY } else { sine / cosine }
}

#[cfg(test)]
impl SnowParameters {
    /// Creates cohesionless grains with no random variation, for unit tests.
    pub fn from_repose_degrees(degrees: f32) -> Self {
        Self {
            depth: 0.3,
            repose_angle: degrees.to_radians(),
            terrain_repose_angle: degrees.to_radians(),
            terrain_centre: Vec3::ZERO,
            runout: None,
            pinning: 0.0,
            repose_spread: 0.0,
            cohesion: 0.0,
            flutter: 0.0,
            relief: 0.0,
            min_solid_thickness: 0.003,
            max_joined_step: f32::INFINITY,
            seed: 1,
        }
    }
}
