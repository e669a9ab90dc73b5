//! Applies bedforms to a shaped snowpack.
//!
//! Bedforms are procedural, and the surface wind at each site sets their amplitude. The outputs are the depth, a
//! downwind displacement that steepens lee faces and can make them overhang, and a feature weight for meshing. The
//! volume is conserved locally, except for the scour at windward walls, which leaves the scene.
//! The constants are tuned by eye.

use glam::{Vec2, Vec3};
use rayon::prelude::*;

use super::overhang::adjust_overhangs;
use super::patterns::{CORNICE_NOISE, PatternSampler};
use super::site_fields::{SiteFields, compute_site_fields};
use crate::math::{compute_secant, from_xz};
use crate::simulation::SnowParameters;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::graph::Windows;
use crate::simulation::wind::flow::WindField;
use crate::simulation::wind::parameters::WindParameters;
use crate::simulation::wind::ramps::{Smoothstep, compute_smooth_ramp};
use crate::simulation::wind::transport::SurfaceWind;

/// The thickness that bedforms leave at a solid site, in units of `min_solid_thickness`.
const MIN_REMAINING_THICKNESS: f32 = 2.0;
/// The radius of the windows that conserve volume, in length scales. Shorter windows would flatten the dunes.
const CONSERVATION_RADIUS: f32 = 60.0;
/// The fraction of the mesh fairing that is suppressed at full transport intensity, to keep crests sharp.
const MAX_FEATURE_WEIGHT: f32 = 0.75;
/// The lee weight by the descent of the support along the wind.
const LEE_WEIGHT_BY_DESCENT: Smoothstep = Smoothstep(0.15, 0.4);
/// The open-ground weight by exposure.
const OPEN_GROUND_BY_EXPOSURE: Smoothstep = Smoothstep(0.0, 0.6);

/// The weight of the local wind on ripples by the shelter depth that the drift has not filled, in length scales.
const LOCAL_WIND_BY_SHELTER_DEPTH: Smoothstep = Smoothstep(2.0, 0.0);
/// The speed ratio that forms ripples under full shelter.
const RIPPLE_BASE_SPEED_RATIO: f32 = 0.3;
/// The weight of the local speed ratio that is added to `RIPPLE_BASE_SPEED_RATIO`.
const RIPPLE_LOCAL_SPEED_WEIGHT: f32 = 0.7;
/// The limit on the local speed ratio for ripples.
const MAX_RIPPLE_SPEED_RATIO: f32 = 1.3;
/// The speed ratio that a drift's surface gains per length scale of height.
const SPEED_RATIO_PER_DRIFT_HEIGHT: f32 = 0.15;
/// The erodible depth that ripples of full size need, in length scales.
const FULL_RIPPLE_DEPTH: f32 = 0.6;
/// The relative ripple amplitude at a boundary.
const RIPPLE_BOUNDARY_AMPLITUDE: f32 = 0.3;
/// The relative ripple amplitude that is added in the interior.
const RIPPLE_INTERIOR_AMPLITUDE: f32 = 0.7;
/// The fraction of the ripple amplitude that is suppressed on lee faces and fresh drifts.
const RIPPLE_SUPPRESSION: f32 = 0.8;
/// The relative dune height from which a slip face suppresses ripples fully.
const MIN_SLIP_FACE_HEIGHT: f32 = 0.3;
/// The fresh-drift weight by drift height, in length scales.
const FRESH_DRIFT_BY_HEIGHT: Smoothstep = Smoothstep(0.3, 1.8);
/// The streak height, in length scales.
const STREAK_HEIGHT: f32 = 0.05;

/// The dune height per snow depth.
const DUNE_HEIGHT_PER_DEPTH: f32 = 0.45;
/// The snow depth above which dunes grow no further, in length scales.
const MAX_DUNE_BED_DEPTH: f32 = 1.2;
/// The speed ratio at which the transport intensity of dunes is evaluated. They need more wind than ripples.
const DUNE_SPEED_RATIO: f32 = 0.8;
/// The fraction of the dune height that is proportional to the snow's stiffness.
const DUNE_FIRMNESS_WEIGHT: f32 = 0.5;
/// The approximate mean of the dune profile, which is subtracted.
const DUNE_MEAN_HEIGHT: f32 = 0.25;
/// The downwind displacement of a dune's brink per unit of height.
const DUNE_DISPLACEMENT: f32 = 0.8;

/// The ridge height per drift height.
const RIDGE_HEIGHT_PER_DRIFT_HEIGHT: f32 = 0.9;
/// The drift height above which ridges grow no further, in length scales.
const MAX_RIDGE_DRIFT_HEIGHT: f32 = 4.0;
/// The ridge weight by distance downwind of the obstacles' front, in length scales. The windward drift stays smooth.
const RIDGE_WEIGHT_BY_DISTANCE: Smoothstep = Smoothstep(-5.0, 20.0);
/// The exponent with which the horseshoe vortex suppresses ridges and tails.
const VORTEX_SUPPRESSION_EXPONENT: i32 = 4;

/// The shelter depth at which a cornice ends, in snowfall depths.
const CORNICE_DROP: f32 = 2.3;
/// The limit on that shelter depth, in length scales.
const MAX_CORNICE_DROP: f32 = 3.6;
/// The relative amplitude of the noise on the cornice drop.
const CORNICE_NOISE_AMPLITUDE: f32 = 0.09;
/// The profile of a cornice's face by shelter depth, in cornice drops: 0 at its base and 1 at its brink.
const CORNICE_FACE_BY_SHELTER_DEPTH: Smoothstep = Smoothstep(1.0, 0.62);
/// The cornice weight by site spacing, in cornice drops.
const CORNICE_WEIGHT_BY_SPACING: Smoothstep = Smoothstep(1.0, 0.5);
/// The cornice weight per local depth in snowfall depths, up to a weight of 1.
const CORNICE_SUPPLY_GAIN: f32 = 2.0;
/// The cornice height per shelter depth.
const CORNICE_HEIGHT: f32 = 1.7;
/// The downwind displacement of a cornice per unit of height.
const CORNICE_DISPLACEMENT: f32 = 1.1;
/// The blur passes over the cornices, which remove their grid alignment.
const CORNICE_BLUR_PASS_COUNT: usize = 4;

/// The range of the gradient of a scour bank. Within it, the gradient is the repose gradient.
const BANK_GRADIENT_RANGE: [f32; 2] = [0.1, 0.8];
/// The vortex strength at the base of a scour bank.
const BANK_BASE_STRENGTH: f32 = 0.45;
/// The fraction of the erodible depth, up to one length scale, that remains in a scour hollow.
const HOLLOW_DEPTH_FRACTION: f32 = 0.15;
/// The speed ratio at which the transport intensity of scour is evaluated.
const SCOUR_SPEED_RATIO: f32 = 1.2;

/// Evaluates the bedforms per site. A `Vec2` result holds a height and a downwind displacement, in metres.
struct BedformGenerator<'a> {
    field: &'a WindField,
    wind: &'a WindParameters,
    surface_wind: &'a SurfaceWind,
    snow: &'a SnowParameters,
    shaped: &'a ShapedSnowpack,
    site_fields: Vec<SiteFields>,
}

/// Adds bedforms to the depths of `shaped`, and sets its displacements, feature weights and rim overhangs.
pub fn generate_bedforms(
    field: &WindField,
    surface_wind: &SurfaceWind,
    snow: &SnowParameters,
    shaped: &mut ShapedSnowpack,
) {
    let (graph, wind) = (&shaped.graph, field.parameters());
    let site_fields = compute_site_fields(wind, surface_wind, shaped);
    let generator = BedformGenerator { field, wind, surface_wind, snow, shaped, site_fields };

    let cornices = graph.blur(graph.map_sites(|site, _| generator.compute_cornice(site)), CORNICE_BLUR_PASS_COUNT);
    let (mut depths, displacements): (Vec<f32>, Vec<Vec3>) = (0..graph.sites.len())
        .into_par_iter()
        .with_min_len(1024)
        .map(|site| generator.compute_depth_and_displacement(site, cornices[site]))
        .unzip();
    let is_solid = |site: usize| shaped.is_solid[site];
    let windows =
        Windows::new(graph, &graph.find_components(is_solid), CONSERVATION_RADIUS * wind.length_scale, is_solid);
    graph.restore_volume(&windows, &shaped.snowpack.depths, &mut depths);
    let scour_depths = graph.map_sites(|site, _| generator.compute_scour_depth(site, depths[site]));
    let scoured_depths = graph.map_sites(|site, _| depths[site] - scour_depths[site]);
    let feature_weights = graph.map_sites(|site, _| {
        MAX_FEATURE_WEIGHT * wind.compute_transport_intensity(1.0) * generator.site_fields[site].interior_weight
    });

    shaped.snowpack.budget.left_scene += graph.compute_budget_volume(&scour_depths);
    shaped.snowpack.depths = scoured_depths;
    shaped.displacements = displacements;
    shaped.feature_weights = feature_weights;
    if let Some(rim) = &mut shaped.rim {
        adjust_overhangs(wind, surface_wind, &shaped.graph, rim);
    }
}

impl BedformGenerator<'_> {
    /// The part of `depth` that can be removed while `site` stays solid.
    fn compute_erodible_depth(&self, site: usize, depth: f32) -> f32 {
        let secant = compute_secant(self.shaped.graph.sites[site].gradient.length());
        let min_depth = MIN_REMAINING_THICKNESS * self.snow.min_solid_thickness * secant;
        if self.shaped.is_solid[site] { (depth - min_depth).max(0.0) } else { 0.0 }
    }

    /// 0 on level and windward slopes, rising to 1 on lee slopes.
    fn compute_lee_weight(&self, site: usize) -> f32 {
        LEE_WEIGHT_BY_DESCENT.evaluate(-self.site_fields[site].downwind_slope)
    }

    /// The smoothed depth at `site` in excess of the snowfall depth.
    fn compute_drift_height(&self, site: usize) -> f32 {
        (self.site_fields[site].snow_depth - self.snow.depth).max(0.0)
    }

    /// 1 on open ground, and 0 under cover, on tall obstacles, at boundaries and in a landscape.
    fn compute_open_ground_weight(&self, site: usize) -> f32 {
        let rim_inset = self.shaped.rim.as_ref().map_or(1.0, |rim| rim.insets[site].clamp(0.0, 1.0));
        self.surface_wind.samples[site].compute_ground_weight(self.wind)
            * OPEN_GROUND_BY_EXPOSURE.evaluate(self.shaped.graph.sites[site].exposure.fraction)
            * rim_inset
            * f32::from(self.wind.has_ripples())
    }

    fn create_pattern_sampler(&self, site: usize) -> PatternSampler {
        let (wind, xz) = (self.wind, self.shaped.graph.sites[site].xz());
        PatternSampler {
            seed: self.snow.seed,
            position: wind.rotate_to_wind_frame(xz) / wind.length_scale,
            spacing: wind.compute_site_spacing(xz).max(self.shaped.graph.sites[site].spacing) / wind.length_scale,
            speed_ratio: self.surface_wind.samples[site].speed_ratio,
        }
    }

    /// Sums all bedforms at `site`, given its blurred `cornice`.
    fn compute_depth_and_displacement(&self, site: usize, cornice: Vec2) -> (f32, Vec3) {
        let (fields, depth) = (&self.site_fields[site], self.shaped.snowpack.depths[site]);
        let erodible_depth = self.compute_erodible_depth(site, depth);
        if erodible_depth == 0.0 {
            return (depth, Vec3::ZERO);
        }
        let patterns = self.create_pattern_sampler(site);
        let [height, displacement] = (self.compute_waves(site, &patterns, erodible_depth) + cornice).to_array();
        let height = (height + self.compute_ridge_height(site, &patterns)).clamp(-erodible_depth, fields.max_rise);
        (depth + height, from_xz(self.wind.downwind, fields.downwind_slope) * displacement)
    }

    /// The height of the longitudinal bedforms: tails behind low obstacles, and ridges on drifts.
    fn compute_ridge_height(&self, site: usize, patterns: &PatternSampler) -> f32 {
        let (wind, fields) = (self.wind, &self.site_fields[site]);
        let downwind_distance = patterns.position.x - self.field.get_obstacle_front() / wind.length_scale;
        let amplitude = RIDGE_HEIGHT_PER_DRIFT_HEIGHT
            * self.compute_drift_height(site).min(MAX_RIDGE_DRIFT_HEIGHT * wind.length_scale)
            * self.snow.compute_stiffness().sqrt()
            * RIDGE_WEIGHT_BY_DISTANCE.evaluate(downwind_distance);
        let ridge_height = if amplitude > 0.0 { amplitude * patterns.sample_ridges() } else { 0.0 };
        (fields.tail_height + ridge_height)
            * wind.compute_transport_intensity(1.0)
            * self.compute_open_ground_weight(site)
            * (1.0 - fields.vortex_strength).powi(VORTEX_SUPPRESSION_EXPONENT)
    }

    /// The sum of the streaks, dunes, ripples and sastrugi at `site`.
    fn compute_waves(&self, site: usize, patterns: &PatternSampler, erodible_depth: f32) -> Vec2 {
        let (wind, fields, stiffness) = (self.wind, &self.site_fields[site], self.snow.compute_stiffness());
        let ripple_scale = self.compute_ripple_scale(site, erodible_depth);
        let streaks = Vec2::X * STREAK_HEIGHT * ripple_scale * patterns.sample_streaks();
        if !wind.has_ripples() {
            return streaks;
        }
        let fresh_drift_weight = FRESH_DRIFT_BY_HEIGHT.evaluate(self.compute_drift_height(site) / wind.length_scale);
        let (dune_height, brink_weight) = patterns.sample_dunes();
        let bed_depth = fields.snow_depth.min(MAX_DUNE_BED_DEPTH * wind.length_scale)
            * self.compute_open_ground_weight(site)
            * (1.0 - fresh_drift_weight);
        let dune_amplitude = DUNE_HEIGHT_PER_DEPTH
            * bed_depth
            * wind.compute_transport_intensity(DUNE_SPEED_RATIO)
            * ((1.0 - DUNE_FIRMNESS_WEIGHT) + DUNE_FIRMNESS_WEIGHT * stiffness);
        let dune_displacement = DUNE_DISPLACEMENT * dune_height * brink_weight * stiffness;
        let dunes = Vec2::new(dune_height - DUNE_MEAN_HEIGHT, dune_displacement) * dune_amplitude;

        let slip_face_weight = brink_weight * (dune_height / MIN_SLIP_FACE_HEIGHT).min(1.0);
        let suppression_weight = self.compute_lee_weight(site).max(slip_face_weight).max(fresh_drift_weight);
        let fine_relief =
            patterns.sample_fine_relief(stiffness) * ripple_scale * (1.0 - RIPPLE_SUPPRESSION * suppression_weight);
        streaks + (dunes + fine_relief) * Vec2::new(1.0, fields.interior_weight)
    }

    /// The factor, in metres, on the streak, ripple and sastrugi patterns at `site`.
    fn compute_ripple_scale(&self, site: usize, erodible_depth: f32) -> f32 {
        let (fields, length_scale) = (&self.site_fields[site], self.wind.length_scale);
        // The surface wind was sampled before drifting, and a drift rises into faster, less sheltered air.
        let drift_height = self.compute_drift_height(site);
        let local_ratio =
            self.surface_wind.samples[site].speed_ratio + SPEED_RATIO_PER_DRIFT_HEIGHT * drift_height / length_scale;
        let local_wind_weight =
            LOCAL_WIND_BY_SHELTER_DEPTH.scale_edges(length_scale).evaluate(fields.shelter_depth - drift_height)
                * self.shaped.graph.sites[site].exposure.fraction;
        let speed_ratio = RIPPLE_BASE_SPEED_RATIO
            + RIPPLE_LOCAL_SPEED_WEIGHT * local_ratio.min(MAX_RIPPLE_SPEED_RATIO) * local_wind_weight;
        length_scale.min(erodible_depth / FULL_RIPPLE_DEPTH)
            * self.wind.compute_transport_intensity(speed_ratio)
            * (RIPPLE_BOUNDARY_AMPLITUDE + RIPPLE_INTERIOR_AMPLITUDE * fields.interior_weight)
    }

    /// A wedge that extends the windward slope past a crest.
    fn compute_cornice(&self, site: usize) -> Vec2 {
        let lee_weight = self.compute_lee_weight(site);
        if lee_weight == 0.0 {
            return Vec2::ZERO;
        }
        let (wind, fields, patterns) = (self.wind, &self.site_fields[site], self.create_pattern_sampler(site));
        let drop_height = (CORNICE_DROP * self.snow.depth).min(MAX_CORNICE_DROP * wind.length_scale)
            * (1.0 + CORNICE_NOISE_AMPLITUDE * patterns.sample_noise(CORNICE_NOISE, 1.0));
        let wedge_height = CORNICE_HEIGHT
            * fields.shelter_depth
            * CORNICE_FACE_BY_SHELTER_DEPTH.scale_edges(drop_height).evaluate(fields.shelter_depth);
        let supply_weight = (CORNICE_SUPPLY_GAIN * self.shaped.snowpack.depths[site] / self.snow.depth).min(1.0)
            * (1.0 - self.surface_wind.samples[site].thin_support_weight);
        let weight = wind.compute_transport_intensity(1.0)
            * self.snow.compute_stiffness()
            * lee_weight
            * fields.interior_weight
            * supply_weight
            * CORNICE_WEIGHT_BY_SPACING.scale_edges(drop_height).evaluate(patterns.spacing * wind.length_scale);
        Vec2::new(1.0, CORNICE_DISPLACEMENT) * wedge_height * weight
    }

    /// The part of `depth` that the horseshoe vortex removes at `site`. It cuts a bank with a sharp brink into a drift.
    fn compute_scour_depth(&self, site: usize, depth: f32) -> f32 {
        let (length_scale, erodible_depth) = (self.wind.length_scale, self.compute_erodible_depth(site, depth));
        // The vortex strength decays exponentially, so its logarithm measures the distance from the bank's base.
        let log_decay = (BANK_BASE_STRENGTH / self.site_fields[site].vortex_strength).ln().max(0.0);
        let base_distance = self.surface_wind.vortex_scour.decay_length * log_decay;
        let bank_gradient = self.snow.repose_gradient().clamp(BANK_GRADIENT_RANGE[0], BANK_GRADIENT_RANGE[1]);
        let bank_height = bank_gradient * (base_distance.hypot(length_scale) - length_scale)
            + HOLLOW_DEPTH_FRACTION * erodible_depth.min(length_scale);
        compute_smooth_ramp(erodible_depth - bank_height, self.shaped.graph.spacing).min(erodible_depth)
            * self.wind.compute_transport_intensity(SCOUR_SPEED_RATIO)
    }
}
