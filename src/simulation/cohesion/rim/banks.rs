//! Deposits the snow that falls from the rims as smooth banks on the existing snow.
//!
//! Depths are in metres and volumes in m³. Any volume that is not deposited is added to the budget.

use super::insets::InsetSolver;
use crate::math::ConnectedComponents;
use crate::simulation::avalanche::DepositDiffusion;
use crate::simulation::graph::{HalfEdge, SiteGraph, Windows};
use crate::simulation::snowpack::remove_from_bare_sites;
use crate::simulation::{SnowParameters, Snowpack};

/// The soft upper bound of a bank's depth before rescaling, relative to the snow under it. Tuned by eye.
const MAX_BANK_DEPTH_RATIO: f32 = 2.0;
/// The maximum factor that rescales the banks to the landed volume. It applies where the banks are nearly empty, as
/// in a scene without ground.
const MAX_BANK_SCALE: f64 = 4.0;
/// The maximum fraction by which the volume that the banks cannot hold deepens the existing snow. Tuned by eye.
const MAX_DEPTH_GAIN: f64 = 0.25;

/// Smooths `landed_depths` into banks, and adds them to `snowpack`. The volume is conserved in windows of `radius`.
pub(super) fn deposit_banks(
    graph: &SiteGraph,
    snow: &SnowParameters,
    solver: &InsetSolver,
    radius: f32,
    mut landed_depths: Vec<f32>,
    snowpack: &mut Snowpack,
) {
    snowpack.budget.melted += remove_from_bare_sites(graph, &mut landed_depths);
    if landed_depths.iter().all(|&depth| depth == 0.0) {
        return;
    }
    let bank_depths = shape_banks(graph, snow, solver, landed_depths.clone(), &snowpack.depths);
    let is_at_border =
        graph.map_sites(|site, _| graph.get_edges(site).iter().any(|edge| edge.target == HalfEdge::OUTSIDE));
    let get_depths = |site: usize| [landed_depths[site], bank_depths[site], snowpack.depths[site]];
    let compute_terms = |site: usize| {
        let [landed, bank, existing] =
            get_depths(site).map(|depth| f64::from(depth) * f64::from(graph.sites[site].area));
        [landed, bank, existing, f64::from(is_at_border[site]), graph.sites[site].budget_weight() * landed]
    };
    // `shape_banks` removes volume at drop edges and on snow-free sites. It falls onto the other banks of the window,
    // whatever their component. What they cannot hold leaves over an open border, or else stays in the window.
    let mut outflow = 0.0;
    let compute_scales = |[landed, bank, existing, border_weight, booked]: [f64; 5]| {
        let bank_scale = if bank > 0.0 { (landed / bank).min(MAX_BANK_SCALE) } else { 0.0 };
        let residual = landed - bank_scale * bank;
        if residual <= 0.0 || border_weight > 0.0 {
            outflow += if residual > 0.0 { residual * (booked / landed) } else { 0.0 };
            return [0.0, bank_scale as f32, 0.0];
        }
        let depth_gain = (residual / existing).min(MAX_DEPTH_GAIN);
        [(residual - depth_gain * existing).max(0.0) / landed, bank_scale, depth_gain].map(|scale| scale as f32)
    };
    let single_component = ConnectedComponents { labels: vec![0; graph.sites.len()], count: 1 };
    let scales =
        Windows::new(graph, &single_component, radius, |_| true).interpolate_factors(compute_terms, compute_scales);
    snowpack.depths = graph.map_sites(|site, _| {
        let added_depths = get_depths(site).into_iter().zip(scales[site]).map(|(depth, scale)| depth * scale);
        snowpack.depths[site] + added_depths.sum::<f32>()
    });
    snowpack.budget.left_scene += outflow;
}

/// Diffuses `landed_depths`, tapers them at drop edges, and limits them relative to `existing_depths`.
fn shape_banks(
    graph: &SiteGraph,
    snow: &SnowParameters,
    solver: &InsetSolver,
    mut landed_depths: Vec<f32>,
    existing_depths: &[f32],
) -> Vec<f32> {
    let cover_fractions = graph.map_sites(|site, _| (existing_depths[site] / snow.min_solid_thickness).min(1.0));
    let zero_depths = vec![0.0; landed_depths.len()];
    DepositDiffusion::new(graph, snow, &cover_fractions).diffuse_deposits(&zero_depths, &mut landed_depths);
    let tapered_depths = solver.taper_field(graph, landed_depths);
    graph.map_sites(|site, _| {
        let (depth, max_depth) = (tapered_depths[site].max(0.0), MAX_BANK_DEPTH_RATIO * existing_depths[site]);
        depth * max_depth / depth.hypot(max_depth).max(f32::MIN_POSITIVE)
    })
}
