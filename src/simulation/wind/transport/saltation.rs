//! Saltation: erodes snow where the surface wind can carry more than its load, and deposits it where it carries less.
//!
//! The load q is the volume that crosses a unit width during one layer, in m². A wind speed u above the threshold t
//! has a transport capacity proportional to u (u² − t²). Along the wind,
//!
//! dq/ds = (ambient − q) / M − Δ,    Δ = (q − capacity) / L,
//!
//! where Δ is the depth change, L the saturation length and M the mixing length. The first term is the exchange with
//! the cloud of suspended snow above. The capacity is evaluated implicitly, at the surface raised by Δ, so a drift
//! stops growing when it reaches fast enough air and one downwind sweep is stable for any storm duration.
//!
//! The sweep is a first-order upwind finite-volume scheme on the dual cells: the volume that leaves a cell through a
//! shared face enters its neighbour. Snow enters and leaves the surface layer only across the scene's border and by
//! exchange with the cloud. That exchange has three parts: the mixing term, the load that separates from the surface at
//! a step and reattaches behind it, and the load in the vertical air flow that balances a cell's horizontal divergence.
//! All are computed from the loads, independently of the depths.
//!
//! The constants are tuned by eye.

use super::clearance::compute_max_drift_depths;
use super::faces::{DualFaces, Face, FaceKind, FaceLayout};
use super::shelter::compute_obstacle_height;
use super::surface_wind::{SurfaceWind, SurfaceWindSample, compute_gust_directions};
use crate::simulation::SnowParameters;
use crate::simulation::graph::{EdgeKind, HalfEdge, SiteGraph};
use crate::simulation::wind::parameters::{REFERENCE_LENGTH_SCALE, WindParameters};
use crate::simulation::wind::ramps::{Smoothstep, compute_smooth_ramp};

/// The fetch per u (u² − t²) at `REFERENCE_LENGTH_SCALE`, in m⁻² s³. The capacity equals the snowfall on the fetch,
/// which is 10 m at 8 m/s and 100 m at 15 m/s.
const FETCH_COEFFICIENT: f32 = 1.0 / 30.0;
/// The exponent of the length scale in the fetch of large scenes. Mountains are far wider than snow is blown.
const LANDSCAPE_FETCH_EXPONENT: f32 = 0.35;
/// The half-width of the blend around the threshold speed due to gusts, as a fraction of that speed.
const THRESHOLD_BLEND_FRACTION: f32 = 0.25;
/// The saturation length L, in length scales.
const SATURATION_LENGTH: f32 = 8.0;
/// The mixing length M, in length scales.
const MIXING_LENGTH: f32 = 60.0;
/// Where the sites are far apart, M is this many spacings, which stands for the relief between them.
const MIXING_LENGTH_IN_SPACINGS: f32 = 10.0;
/// The limit on that length, in length scales.
const MAX_MIXING_LENGTH: f32 = 180.0;

/// The load of a saturated cloud, relative to the transport capacity over open ground.
const CLOUD_CAPACITY: f32 = 2.0;
/// The height over which the cloud's concentration decays by 1/e, in length scales.
const CLOUD_SCALE_HEIGHT: f32 = 6.0;
/// The fraction of the cloud's concentration that is independent of height.
const CLOUD_BACKGROUND_FRACTION: f32 = 0.07;
/// The exponent of the exposure that the supply is divided by: the cloud reaches further under cover than the snowfall.
const SUPPLY_EXPOSURE_EXPONENT: f32 = 0.7;
/// The lower limit on the exposure in that division.
const MIN_SUPPLY_EXPOSURE: f32 = 0.05;

/// The drift height that reaches the undisturbed speed in any wake, in length scales.
const EQUILIBRIUM_DRIFT_HEIGHT: f32 = 6.0;
/// The limit on the deposition per layer, in units of `EQUILIBRIUM_DRIFT_HEIGHT`.
const MAX_DEPOSITION: f32 = 3.0;
/// The weight of a site's elevation as part of a drift's height, by elevation in units of `EQUILIBRIUM_DRIFT_HEIGHT`.
const DRIFT_BASE_BY_ELEVATION: Smoothstep = Smoothstep(1.7, 0.8);
/// The shelter depth that halves the speed, in length scales.
const HALF_SPEED_SHELTER_DEPTH: f32 = 1.2;
/// The speed ratio that a horseshoe vortex of full strength adds.
const VORTEX_SPEED_RATIO: f32 = 1.0;
/// The relative gain of that ratio in a weak vortex, as at a wall's end, where the flow grid misses the speed-up.
const WEAK_VORTEX_GAIN: f32 = 0.5;
/// The deposition weight by gradient magnitude, in units of the repose gradient.
const DEPOSITION_BY_GRADIENT: Smoothstep = Smoothstep(1.0, 0.7);
/// The range of the repose gradient in `DEPOSITION_BY_GRADIENT`.
const REPOSE_GRADIENT_RANGE: [f32; 2] = [0.01, 2.0];
/// The deposition weight by a site's snowfall relative to open ground. It keeps drifts out of interiors.
const DEPOSITION_BY_SNOWFALL: Smoothstep = Smoothstep(0.0, 0.1);

/// The fraction of cohesive snow that forms a crust which no wind erodes.
const MIN_CRUST_FRACTION: f32 = 0.27;
/// The speed at which 1/e of the remaining crust survives, in threshold speeds.
const CRUST_BREAKING_SPEED: f32 = 2.3;
/// The speed ratio that a horseshoe vortex of full strength adds when breaking the crust.
const VORTEX_CRUST_SPEED_RATIO: f32 = 2.0;
/// The relative increase of the speed that acts on the crust of a thin support, due to shaking.
const THIN_SUPPORT_SPEED_GAIN: f32 = 0.9;
/// The bound on the erosion before its soft limit, in erodible depths. tanh(3) is within 0.5% of 1.
const MAX_UNLIMITED_EROSION: f32 = 3.0;
/// The bisection steps that precede the final secant step of the root finder.
const BISECTION_COUNT: usize = 6;

/// The result of drifting one layer. Volumes are in m³.
pub struct TransportResult {
    pub depths: Vec<f32>,
    /// The inflow across the windward border, plus the net exchange with the cloud if that is an inflow.
    pub blown_in: f64,
    /// The outflow across the lee border, plus the net exchange with the cloud if that is an outflow.
    pub blown_out: f64,
}

/// The inputs for drifting one layer.
pub struct SnowTransport<'a> {
    pub wind: &'a WindParameters,
    pub graph: &'a SiteGraph,
    pub surface_wind: &'a SurfaceWind,
    pub snow: &'a SnowParameters,
    /// The depth at each site before the layer.
    pub initial_depths: &'a [f32],
    /// The depth that the layer's snowfall adds at each site.
    pub snowfall_depths: &'a [f32],
    /// The depth that has fallen on each site, including this layer. The crust grows with it, so that erosion does not
    /// depend on the number of layers.
    pub cumulative_snowfall_depths: &'a [f32],
    /// The fraction of the transport at each site that drifting at the scale of a terrain replaces.
    pub terrain_drift_weights: &'a [f32],
    /// The depth that the layer adds to open, level ground.
    pub open_depth: f32,
    /// Whether `initial_depths` has hardened, so that no wind erodes it.
    pub is_base_hardened: bool,
}

/// The supply and the limits of the depth change at one site.
#[derive(Clone, Copy, Default)]
struct BedConditions {
    /// The load in equilibrium with a saturated cloud, in m².
    ambient_load: f32,
    erodible_depth: f32,
    max_deposition: f32,
}

/// The state of the sweep in one gust direction, per site unless stated otherwise.
struct GustState {
    is_swept: Vec<bool>,
    /// The load that leaves a swept site, in m². In `f32`, rounding error would accumulate along the wind.
    loads: Vec<f64>,
    /// The cloud's load as a fraction of its capacity. Deposition in a long wake or a town depletes it.
    cloud_saturations: Vec<f32>,
    depth_changes: Vec<f32>,
    /// The net inflow across the scene's border, in m³.
    border_inflows: Vec<f64>,
    /// The net inflow from the cloud to all sites, in m³.
    cloud_inflow: f64,
}

impl GustState {
    fn new(beds: &[BedConditions]) -> Self {
        Self {
            is_swept: vec![false; beds.len()],
            loads: beds.iter().map(|bed| bed.ambient_load.into()).collect(),
            cloud_saturations: vec![1.0; beds.len()],
            depth_changes: vec![0.0; beds.len()],
            border_inflows: vec![0.0; beds.len()],
            cloud_inflow: 0.0,
        }
    }

    /// Books `inflow`, the signed volume that enters `site` through `face`, unless a neighbour exchanges it directly.
    fn record_face_flux(&mut self, site: usize, face: &Face<'_>, inflow: f64) {
        // A cycle of the wind directions has one face whose downwind site is swept first. Its flux passes via the cloud.
        let is_in_sweep_order = |neighbour: usize| self.is_swept[neighbour] == (face.outflow_width < 0.0);
        match face.kind {
            FaceKind::Shared if face.neighbour.is_some_and(is_in_sweep_order) => {}
            FaceKind::Shared | FaceKind::Separated => self.cloud_inflow += inflow,
            FaceKind::Border => self.border_inflows[site] += inflow,
        }
    }
}

impl SnowTransport<'_> {
    /// Sweeps the sites once per gust direction, and applies the mean depth change.
    pub fn run(&self) -> TransportResult {
        let graph = self.graph;
        let (max_depths, layout) = rayon::join(
            || compute_max_drift_depths(graph, self.wind.length_scale),
            || FaceLayout::new(graph, self.wind.length_scale),
        );
        let depths = graph.map_sites(|site, _| self.initial_depths[site] + self.snowfall_depths[site]);
        let beds = graph.map_sites(|site, _| self.compute_bed_conditions(site, depths[site], max_depths[site]));
        let (left, right) = rayon::join(|| self.sweep_gust(0, &layout, &beds), || self.sweep_gust(1, &layout, &beds));
        let drifted_depths = graph.map_sites(|site, _| {
            (depths[site] + left.depth_changes[site].midpoint(right.depth_changes[site])).max(0.0)
        });

        // Averaging the gusts first cancels their opposite fluxes across a border that is parallel to the wind.
        let border_inflows = left.border_inflows.iter().zip(&right.border_inflows);
        let net_inflows = border_inflows
            .map(|(left_inflow, &right_inflow)| left_inflow.midpoint(right_inflow))
            .chain([left.cloud_inflow.midpoint(right.cloud_inflow)]);
        TransportResult {
            depths: drifted_depths,
            blown_in: net_inflows.clone().map(|inflow| inflow.max(0.0)).sum(),
            blown_out: net_inflows.map(|inflow| (-inflow).max(0.0)).sum(),
        }
    }

    fn get_threshold_speed(&self) -> f32 {
        self.wind.threshold_speed.unwrap_or(f32::MAX)
    }

    /// The transport rate u (u² − t²) at `speed_ratio`, in m³/s³.
    fn compute_transport_rate(&self, speed_ratio: f32) -> f32 {
        let (speed, threshold) = (speed_ratio * self.wind.speed, self.get_threshold_speed());
        speed * compute_smooth_ramp(speed - threshold, THRESHOLD_BLEND_FRACTION * threshold) * (speed + threshold)
    }

    /// The fetch per unit of transport rate at this scene's length scale.
    fn compute_fetch_coefficient(&self) -> f32 {
        let relative_scale = self.wind.length_scale / REFERENCE_LENGTH_SCALE;
        FETCH_COEFFICIENT * relative_scale.min(relative_scale.powf(LANDSCAPE_FETCH_EXPONENT))
    }

    fn compute_bed_conditions(&self, site_index: usize, depth: f32, max_depth: f32) -> BedConditions {
        let (site, snowfall) = (&self.graph.sites[site_index], self.snowfall_depths[site_index]);
        let open_snowfall = self.open_depth;
        let exposure_factor = site.exposure.fraction.max(MIN_SUPPLY_EXPOSURE).powf(SUPPLY_EXPOSURE_EXPONENT);
        let supply_depth = (snowfall / exposure_factor).min(open_snowfall.max(snowfall));
        let open_fetch = self.compute_fetch_coefficient() * self.compute_transport_rate(1.0);
        let ambient_load = open_fetch * supply_depth * self.compute_cloud_concentration(site_index);
        if site.is_bare {
            return BedConditions { ambient_load, ..BedConditions::default() };
        }
        let crust_depth = self.compute_crust_fraction(site_index) * self.cumulative_snowfall_depths[site_index]
            + f32::from(self.is_base_hardened) * self.initial_depths[site_index];
        let repose_gradient = self.snow.repose_gradient().clamp(REPOSE_GRADIENT_RANGE[0], REPOSE_GRADIENT_RANGE[1]);
        let deposition_weight = DEPOSITION_BY_GRADIENT.scale_edges(repose_gradient).evaluate(site.gradient.length())
            * DEPOSITION_BY_SNOWFALL.evaluate(snowfall / open_snowfall);
        let deposition_limit = MAX_DEPOSITION * EQUILIBRIUM_DRIFT_HEIGHT * self.wind.length_scale;
        let saltation_weight = (1.0 - self.terrain_drift_weights[site_index]).max(0.0);
        BedConditions {
            ambient_load,
            erodible_depth: (depth - crust_depth).max(0.0) * saltation_weight,
            max_deposition: (max_depth - depth).clamp(0.0, deposition_limit) * deposition_weight * saltation_weight,
        }
    }

    /// The concentration of the cloud at `site`, relative to ground level. A thin support receives nothing.
    fn compute_cloud_concentration(&self, site: usize) -> f32 {
        let SurfaceWindSample { thin_support_weight, elevation, .. } = self.surface_wind.samples[site];
        let decay = (-elevation / (CLOUD_SCALE_HEIGHT * self.wind.length_scale)).exp();
        (CLOUD_BACKGROUND_FRACTION + (1.0 - CLOUD_BACKGROUND_FRACTION) * decay) * (1.0 - thin_support_weight)
    }

    /// The fraction of the snowfall at `site` that cohesion protects from erosion.
    fn compute_crust_fraction(&self, site: usize) -> f32 {
        let SurfaceWindSample { speed_ratio, thin_support_weight, .. } = self.surface_wind.samples[site];
        let vortex_ratio = VORTEX_CRUST_SPEED_RATIO * self.surface_wind.vortex_scour.strengths[site];
        let speed =
            self.wind.speed * (speed_ratio + vortex_ratio) * (1.0 + THIN_SUPPORT_SPEED_GAIN * thin_support_weight);
        let intact_fraction = (-(speed / (CRUST_BREAKING_SPEED * self.get_threshold_speed())).powi(2)).exp();
        let min_fraction = MIN_CRUST_FRACTION * (1.0 - thin_support_weight);
        self.graph.localize(self.snow, site).cohesion.min(1.0) * (min_fraction + (1.0 - min_fraction) * intact_fraction)
    }

    /// Advects the load through all sites in the gust with the index `gust`.
    fn sweep_gust(&self, gust: usize, layout: &FaceLayout<'_>, beds: &[BedConditions]) -> GustState {
        let directions = compute_gust_directions(&self.surface_wind.samples, gust);
        let dual_faces = DualFaces { layout, directions };
        let capacity_per_rate = self.compute_fetch_coefficient() * self.open_depth;
        let (mut state, mut faces) = (GustState::new(beds), Vec::new());
        for site in dual_faces.sort_sites_downwind().into_iter().map(|site| site as usize) {
            faces.clear();
            faces.extend(dual_faces.iter_faces(site));
            self.update_site(site, &faces, beds[site], capacity_per_rate, &mut state);
        }
        state
    }

    /// Solves the volume balance of the dual cell of `site`, and books its fluxes in `state`.
    fn update_site(
        &self,
        site: usize,
        faces: &[Face<'_>],
        bed: BedConditions,
        capacity_per_rate: f32,
        state: &mut GustState,
    ) {
        let iter_inflow_faces = || faces.iter().filter(|face| face.outflow_width < 0.0);
        let get_outflow_width = |face: &Face<'_>| f64::from(face.outflow_width);
        let inflow_width = -iter_inflow_faces().map(get_outflow_width).sum::<f64>();
        let compute_depletion = |face: &Face<'_>| {
            let saturation = face.neighbour.map_or(1.0, |neighbour| state.cloud_saturations[neighbour]);
            (1.0 - saturation) * -face.outflow_width / inflow_width as f32
        };
        let saturation = (1.0 - iter_inflow_faces().map(compute_depletion).sum::<f32>()).max(0.0);
        let ambient_load = f64::from(saturation * bed.ambient_load);

        let (mut inflow, budget_weight) = (0.0, self.graph.sites[site].budget_weight());
        for face in iter_inflow_faces() {
            let upwind_load = face.neighbour.map_or(ambient_load, |neighbour| {
                state.loads[neighbour] / f64::from(self.compute_obstacle_attenuation(site, face.edge, neighbour))
            });
            let face_inflow = -get_outflow_width(face) * upwind_load;
            state.record_face_flux(site, face, budget_weight * face_inflow);
            inflow += face_inflow;
        }

        // The balance is: inflow − inflow_width · q + mixing_width · (ambient − q) = area · Δ.
        let area = f64::from(self.graph.sites[site].area);
        let mixing_width = area / f64::from(self.compute_mixing_length(site));
        let total_width = inflow_width + mixing_width;
        let (mixed_load, path_length) = ((inflow + mixing_width * ambient_load) / total_width, area / total_width);
        // The root is approximate, and must not deposit more than the load.
        let depth_change = self
            .solve_depth_change(site, bed, mixed_load as f32, path_length as f32, capacity_per_rate)
            .min((mixed_load / path_length) as f32);
        let load = (mixed_load - f64::from(depth_change) * path_length).max(0.0);

        for face in faces.iter().filter(|face| face.outflow_width > 0.0) {
            state.record_face_flux(site, face, budget_weight * -get_outflow_width(face) * load);
        }
        let divergence_width: f64 = faces.iter().map(get_outflow_width).sum();
        state.cloud_inflow += budget_weight * (mixing_width * (ambient_load - load) + divergence_width * load);

        let cloud_capacity =
            (CLOUD_CAPACITY * capacity_per_rate * self.compute_transport_rate(1.0)).max(f32::MIN_POSITIVE);
        let saturation_change = ((load - ambient_load) * (mixing_width / total_width)) as f32 / cloud_capacity;
        state.cloud_saturations[site] = (saturation + saturation_change).clamp(0.0, 1.0);
        state.loads[site] = load;
        state.depth_changes[site] = depth_change;
        state.is_swept[site] = true;
    }

    fn compute_mixing_length(&self, site: usize) -> f32 {
        let length_scale = self.wind.length_scale;
        (MIXING_LENGTH_IN_SPACINGS * self.graph.sites[site].spacing)
            .clamp(MIXING_LENGTH * length_scale, MAX_MIXING_LENGTH * length_scale)
    }

    /// The divisor of the load that reaches `site_index` across `edge`. It grows with the height of the step there.
    fn compute_obstacle_attenuation(&self, site_index: usize, edge: &HalfEdge, upwind_site: usize) -> f32 {
        if edge.kind == EdgeKind::Continuous {
            return 1.0;
        }
        let site = &self.graph.sites[site_index];
        let step_height = site.floor() - self.graph.sites[upwind_site].floor();
        let height = compute_obstacle_height(site, edge, site.floor()).max(step_height);
        1.0 + (height / (CLOUD_SCALE_HEIGHT * self.wind.length_scale)).powi(2)
    }

    /// Solves Δ = (q − capacity(Δ)) / L for the depth change Δ at `site`, where q = `load` − Δ · `path_length`.
    fn solve_depth_change(
        &self,
        site: usize,
        bed: BedConditions,
        load: f32,
        path_length: f32,
        capacity_per_rate: f32,
    ) -> f32 {
        let saturation_length = SATURATION_LENGTH * self.wind.length_scale;
        let compute_residual = |depth_change: f32| {
            let capacity =
                capacity_per_rate * self.compute_transport_rate(self.compute_speed_ratio(site, depth_change));
            load - capacity - depth_change * (path_length + saturation_length)
        };
        let max_change = bed.max_deposition.min(load / saturation_length);
        let depth_change = find_root(compute_residual, -MAX_UNLIMITED_EROSION * bed.erodible_depth, max_change);
        if depth_change < 0.0 {
            // A hard limit would leave a crease at the bottom of a scour hollow.
            bed.erodible_depth * (depth_change / bed.erodible_depth).tanh()
        } else {
            self.reduce_deposition_on_obstacle(site, depth_change)
        }
    }

    /// The speed ratio at `site` after its surface has risen by `depth_change`.
    fn compute_speed_ratio(&self, site: usize, depth_change: f32) -> f32 {
        let SurfaceWindSample { speed_ratio, speed_ratio_gradient, elevation, .. } = self.surface_wind.samples[site];
        let length_scale = self.wind.length_scale;
        // Erosion lowers the ground into slower air, whereas a roof stays exposed.
        let rise = if depth_change < 0.0 { depth_change / (1.0 + elevation / length_scale) } else { depth_change };
        let gradient = speed_ratio_gradient.max((EQUILIBRIUM_DRIFT_HEIGHT * length_scale).recip());
        let unsheltered_ratio = (speed_ratio + rise * gradient).max(0.0);
        let shelter_depth = (self.surface_wind.shelter_depths[site] - depth_change.max(0.0)).max(0.0);
        let vortex_strength = self.surface_wind.vortex_scour.strengths[site];
        unsheltered_ratio / (1.0 + shelter_depth / (HALF_SPEED_SHELTER_DEPTH * length_scale))
            + VORTEX_SPEED_RATIO * vortex_strength * (1.0 + WEAK_VORTEX_GAIN * (1.0 - vortex_strength))
    }

    /// Reduces `deposition` on a low obstacle, whose elevation already provides part of the drift's height.
    fn reduce_deposition_on_obstacle(&self, site: usize, deposition: f32) -> f32 {
        let elevation = self.surface_wind.samples[site].elevation;
        let drift_height = EQUILIBRIUM_DRIFT_HEIGHT * self.wind.length_scale;
        let base_height = elevation * DRIFT_BASE_BY_ELEVATION.scale_edges(drift_height).evaluate(elevation);
        (deposition * deposition + base_height * base_height).sqrt() - base_height
    }
}

/// The root of the decreasing function `compute_residual`, clamped to `min..=max`. That interval must contain 0.
fn find_root(compute_residual: impl Fn(f32) -> f32, min: f32, max: f32) -> f32 {
    let initial_residual = compute_residual(0.0);
    if initial_residual == 0.0 {
        return 0.0;
    }
    let has_initial_sign = |residual: f32| (residual > 0.0) == (initial_residual > 0.0);
    let (mut inner, mut inner_residual) = (0.0, initial_residual);
    let mut outer = if initial_residual > 0.0 { max } else { min };
    let mut outer_residual = compute_residual(outer);
    if has_initial_sign(outer_residual) {
        return outer;
    }
    for _ in 0..BISECTION_COUNT {
        let midpoint = 0.5 * (inner + outer);
        let residual = compute_residual(midpoint);
        if has_initial_sign(residual) {
            (inner, inner_residual) = (midpoint, residual);
        } else {
            (outer, outer_residual) = (midpoint, residual);
        }
    }
    inner + (outer - inner) * inner_residual / (inner_residual - outer_residual)
}
