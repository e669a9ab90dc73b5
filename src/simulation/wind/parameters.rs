//! The wind's parameters, its undisturbed boundary layer, and the site spacing that its effects require.
//!
//! The boundary layer is logarithmic: u(y) = u* / κ · ln(1 + y / y₀), with the friction velocity u*, the von Kármán
//! constant κ and the roughness length y₀.

use glam::{Vec2, Vec3Swizzles};

use super::ramps::Smoothstep;
use crate::math::Bounds;

/// The length scale of a scene with one house, in metres. The transport constants are calibrated for it.
pub const REFERENCE_LENGTH_SCALE: f32 = 0.2;
/// The length scale, in metres, from which a scene is a landscape. Real ripples are at most a few metres long.
const MAX_RIPPLE_LENGTH_SCALE: f32 = 3.0 * REFERENCE_LENGTH_SCALE;

const VON_KARMAN: f32 = 0.41;
/// The standard anemometer height, in metres. It grows with the length scale above `REFERENCE_LENGTH_SCALE`.
const REFERENCE_HEIGHT: f32 = 10.0;
/// The roughness length of drifting snow, in length scales: 1 mm at `REFERENCE_LENGTH_SCALE`.
const ROUGHNESS_LENGTH: f32 = 0.005;

/// The maximum horizontal travel of a flake per unit of fall. Such a path is effectively horizontal.
const MAX_SLANT: f32 = 100.0;
/// The flutter that turbulence adds in a strong wind, per square root of the length scale in metres. Tuned by eye.
const TURBULENT_FLUTTER: f32 = 0.8;
/// The turbulent velocity as a fraction of the mean speed. Tuned by eye.
const TURBULENCE_INTENSITY: f32 = 0.2;
/// The weight of the slant in the catch ratio, by gradient magnitude: flakes that hit a cliff do not stay on it.
const CATCH_BY_GRADIENT: Smoothstep = Smoothstep(3.0, 1.5);

/// The fraction of the threshold speed from which gusts and speed-up at corners move snow. Tuned by eye.
pub(super) const MIN_TRANSPORT_SPEED_FRACTION: f32 = 0.5;
/// The transport intensity by local speed over threshold speed. Tuned by eye.
const INTENSITY_BY_RELATIVE_SPEED: Smoothstep = Smoothstep(0.6, 2.2);
/// The fraction of the calm-air relief that the wind removes at full transport intensity. Tuned by eye.
const MAX_RELIEF_REDUCTION: f32 = 0.75;

/// The approximate site budget for resolving ripples.
const RIPPLE_SITE_BUDGET: f32 = 90_000.0;
/// The margin that is added to the focus size to estimate the rippled area, in refinement radii.
const RIPPLE_AREA_MARGIN: f32 = 1.5;
/// The range of the site spacing that resolves ripples, in length scales.
const RIPPLE_SPACING_RANGE: [f32; 2] = [0.3, 0.6];
/// The site spacing that resolves drifts and snow shadows, in length scales.
const DRIFT_SPACING: f32 = 1.5;
/// The maximum site count across the focus when ripples form. It bounds the cost of wide scenes.
const MAX_SITES_ACROSS_WITH_RIPPLES: f32 = 700.0;
/// The maximum site count across the focus when the wind only slants the snowfall.
const MAX_SITES_ACROSS_WITHOUT_TRANSPORT: f32 = 400.0;
/// The maximum site count across a landscape, which refinement by relief already samples finely enough for drifts.
const MAX_SITES_ACROSS_LANDSCAPE: f32 = 100.0;
/// The refinement radius per obstacle height. Tuned by eye.
const REFINEMENT_RADIUS_PER_HEIGHT: f32 = 1.3;
/// The range of the obstacle height that sets the refinement radius, in length scales.
const REFINEMENT_HEIGHT_RANGE: [f32; 2] = [30.0, 50.0];
/// The downwind extension of the finely sampled region, in refinement radii. It covers the near wake.
const WAKE_EXTENSION: f32 = 0.5;
/// The minimum distance over which the site spacing grows by one unit of length.
const MIN_DISTANCE_PER_SPACING_GROWTH: f32 = 20.0;

/// The wind of a weather period, independent of the scene. Speeds are in m/s.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WindConditions {
    /// The speed at the reference height.
    pub speed: f32,
    /// The unit vector, in X and Z, along which the wind blows.
    pub downwind: Vec2,
    /// Whether the wind only slants the snowfall, with no flow around the scene.
    pub is_uniform: bool,
    /// The terminal velocity of a flake.
    pub fall_speed: f32,
    /// The speed above which saltation starts, or `None` for a material that never drifts.
    pub threshold_speed: Option<f32>,
}

/// What the wind flows over.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Topography {
    /// The obstacles in the focus, on a plain or on no ground.
    Obstacles,
    /// A terrain that fills the focus.
    Terrain,
    /// The obstacles in the focus, on a terrain with these bounds.
    ObstaclesOnTerrain(Bounds),
}

/// [`WindConditions`] combined with the scales of one scene. Speeds are in m/s and lengths in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct WindParameters {
    pub(super) speed: f32,
    pub downwind: Vec2,
    is_uniform: bool,
    pub(super) fall_speed: f32,
    pub(super) threshold_speed: Option<f32>,
    /// The length that drifts, scour and ripples are proportional to: the scene's default depth.
    pub(super) length_scale: f32,
    /// The bounding box of the obstacles in the scene.
    pub(super) focus: Bounds,
    pub(super) topography: Topography,
    /// The site spacing required inside `focus`.
    focus_spacing: f32,
}

impl WindParameters {
    pub fn new(
        conditions: WindConditions,
        length_scale: f32,
        focus: Bounds,
        topography: Topography,
        scene_bounds: Bounds,
    ) -> Self {
        let WindConditions { speed, downwind, is_uniform, fall_speed, threshold_speed } = conditions;
        let wind = Self {
            speed,
            downwind,
            is_uniform,
            fall_speed,
            threshold_speed,
            length_scale,
            focus,
            topography,
            focus_spacing: 0.0,
        };
        Self { focus_spacing: wind.compute_focus_spacing(scene_bounds), ..wind }
    }

    /// Returns the wind over the terrain alone, if the obstacles need a grid that is nested in a terrain's.
    pub(super) fn derive_terrain_wind(&self) -> Option<Self> {
        match self.topography {
            Topography::ObstaclesOnTerrain(focus) if !self.is_uniform => {
                Some(Self { focus, topography: Topography::Terrain, ..*self })
            }
            _ => None,
        }
    }

    /// The bounding box of the terrain, if the scene has one.
    pub fn get_terrain_bounds(&self) -> Option<Bounds> {
        match self.topography {
            Topography::Obstacles => None,
            Topography::Terrain => Some(self.focus),
            Topography::ObstaclesOnTerrain(bounds) => Some(bounds),
        }
    }

    pub(super) fn is_nested(&self) -> bool {
        self.derive_terrain_wind().is_some()
    }

    pub(super) fn with_direction(self, downwind: Vec2) -> Self {
        Self { downwind, ..self }
    }

    pub fn is_uniform(&self) -> bool {
        self.is_uniform
    }

    /// Whether the wind can move deposited snow.
    pub fn can_transport(&self) -> bool {
        !self.is_uniform()
            && self.threshold_speed.is_some_and(|threshold| self.speed > MIN_TRANSPORT_SPEED_FRACTION * threshold)
    }

    /// Whether ripples are large enough to be visible around the focus.
    pub(super) fn has_ripples(&self) -> bool {
        self.length_scale < MAX_RIPPLE_LENGTH_SCALE && self.topography != Topography::Terrain
    }

    /// How strongly a wind of `speed_ratio` reshapes the snow, from 0 to 1.
    pub(super) fn compute_transport_intensity(&self, speed_ratio: f32) -> f32 {
        self.threshold_speed
            .map_or(0.0, |threshold| INTENSITY_BY_RELATIVE_SPEED.evaluate(speed_ratio * self.speed / threshold))
    }

    /// The fraction of the calm-air relief that remains in this wind.
    pub fn relief_fraction(&self) -> f32 {
        if self.can_transport() { 1.0 - MAX_RELIEF_REDUCTION * self.compute_transport_intensity(1.0) } else { 1.0 }
    }

    /// Adds the turbulent flutter to `calm_flutter`, in quadrature.
    pub fn compute_flutter(&self, calm_flutter: f32) -> f32 {
        let saturation = (TURBULENCE_INTENSITY * self.speed / self.fall_speed).tanh();
        let turbulent_flutter = TURBULENT_FLUTTER * self.length_scale.sqrt() * saturation;
        if self.is_uniform() { calm_flutter } else { calm_flutter.hypot(turbulent_flutter) }
    }

    /// The horizontal travel of a flake per unit of fall, in the undisturbed wind.
    pub(super) fn compute_free_stream_slant(&self) -> Vec2 {
        self.downwind * (self.speed / self.fall_speed).min(MAX_SLANT)
    }

    /// The depth that a uniformly slanted snowfall leaves on a slope with `gradient`, relative to level ground.
    pub fn compute_catch_ratio(&self, gradient: Vec2) -> f32 {
        (1.0 + self.compute_free_stream_slant().dot(gradient) * CATCH_BY_GRADIENT.evaluate(gradient.length())).max(0.0)
    }

    /// Rotates a horizontal vector into the wind frame, whose first axis points downwind.
    pub(super) fn rotate_to_wind_frame(&self, xz: Vec2) -> Vec2 {
        Vec2::new(self.downwind.dot(xz), self.downwind.perp_dot(xz))
    }

    /// The inverse of [`Self::rotate_to_wind_frame`].
    pub(super) fn rotate_to_scene_frame(&self, wind_xz: Vec2) -> Vec2 {
        self.downwind.rotate(wind_xz)
    }

    /// The site spacing that resolves snow shadows, drifts and bedforms at `xz`. It grows with the distance from the focus and its wake.
    pub(super) fn compute_site_spacing(&self, xz: Vec2) -> f32 {
        let radius = self.compute_refinement_radius();
        let wake_offset = self.downwind.dot(xz - self.focus.centre().xz()).clamp(0.0, WAKE_EXTENSION * radius);
        let shifted_xz = xz - self.downwind * wake_offset;
        let distance = shifted_xz.distance(shifted_xz.clamp(self.focus.min.xz(), self.focus.max.xz()));
        let quadratic_growth = self.focus_spacing * (distance / radius).powi(2);
        let spacing = self.focus_spacing + quadratic_growth.min(distance / MIN_DISTANCE_PER_SPACING_GROWTH);
        match self.topography {
            Topography::ObstaclesOnTerrain(bounds) => {
                spacing.min((bounds.size().xz().max_element() / MAX_SITES_ACROSS_LANDSCAPE).max(self.focus_spacing))
            }
            Topography::Obstacles | Topography::Terrain => spacing,
        }
    }

    /// The distance from the focus at which the site spacing is twice `focus_spacing`.
    fn compute_refinement_radius(&self) -> f32 {
        let [min_height, max_height] = REFINEMENT_HEIGHT_RANGE.map(|height| height * self.length_scale);
        REFINEMENT_RADIUS_PER_HEIGHT * self.focus.size().y.clamp(min_height, max_height)
    }

    fn compute_focus_spacing(&self, scene_bounds: Bounds) -> f32 {
        let focus_width = self.focus.size().xz().max_element();
        if !self.can_transport() || !self.has_ripples() {
            let max_site_count =
                if self.has_ripples() { MAX_SITES_ACROSS_WITHOUT_TRANSPORT } else { MAX_SITES_ACROSS_LANDSCAPE };
            return (DRIFT_SPACING * self.length_scale).max(focus_width / max_site_count);
        }
        let rippled_size = self.focus.size().xz() + RIPPLE_AREA_MARGIN * self.compute_refinement_radius();
        let rippled_area = rippled_size.min(scene_bounds.size().xz()).element_product();
        let [min_spacing, max_spacing] = RIPPLE_SPACING_RANGE.map(|spacing| spacing * self.length_scale);
        let ripple_spacing = (rippled_area / RIPPLE_SITE_BUDGET).sqrt().clamp(min_spacing, max_spacing);
        ripple_spacing.max(focus_width / MAX_SITES_ACROSS_WITH_RIPPLES)
    }

    /// The undisturbed speed at `height` above the ground, in units of `speed`.
    pub(super) fn compute_profile_speed(&self, height: f32) -> f32 {
        let roughness_length = ROUGHNESS_LENGTH * self.length_scale;
        self.compute_friction_velocity() / VON_KARMAN * (height.max(0.0) / roughness_length).ln_1p()
    }

    /// The friction velocity u*, in units of `speed`.
    fn compute_friction_velocity(&self) -> f32 {
        let reference_height = REFERENCE_HEIGHT * (self.length_scale / REFERENCE_LENGTH_SCALE).max(1.0);
        VON_KARMAN / (reference_height / (ROUGHNESS_LENGTH * self.length_scale)).ln_1p()
    }

    /// The kinematic shear stress u*², in units of `speed` squared.
    pub(super) fn compute_shear_stress(&self) -> f32 {
        self.compute_friction_velocity().powi(2)
    }

    /// The eddy viscosity κ u* y at `height` above the ground, in metres times `speed`.
    pub(super) fn compute_eddy_viscosity(&self, height: f32) -> f32 {
        VON_KARMAN * self.compute_friction_velocity() * height
    }
}
