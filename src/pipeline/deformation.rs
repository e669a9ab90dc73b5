//! Resolves the settings of the proxies for one run, and applies them to its snow.

use std::sync::Arc;

use super::parameters::ResolvedParameters;
use super::proxies::Proxies;
use super::warnings::Warning;
use crate::bvh::Bvh;
use crate::settings::{Length, ProxyRole};
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::deformation::Deformers;
use crate::simulation::indentation::{Indenters, Plasticity, TrackParameters};

/// The width of a footpath, and the track width of a car, in metres at a scale of 1.
const DEFAULT_SHOVEL_WIDTH: f64 = 0.9;
const DEFAULT_TYRE_GAUGE: f64 = 1.55;
/// A line may pass this far under a step or a deck and still mark it, in metres at a scale of 1. Tuned by eye.
const LAYER_TOLERANCE: f64 = 0.5;

/// Sets the deformers of `parameters`, and adds the regions that they need to its spacing field.
pub(super) fn resolve_deformers(proxies: &Proxies, parameters: &mut ResolvedParameters, scene: &Bvh) {
    if proxies.patterns.is_empty() {
        return;
    }
    let (settings, snow) = (&parameters.settings, &parameters.simulation.snow);
    // The defaults are not written to the settings, so that they follow the scale when a report is reused.
    let scale = settings.track_scale.unwrap_or(1.0);
    let resolve_length = |length: Option<Length>, default: f64| length.map_or(default * scale, Length::metres) as f32;
    let tracks = TrackParameters {
        scale: scale as f32,
        tyre_gauge: resolve_length(settings.tyre_gauge, DEFAULT_TYRE_GAUGE),
        shovel_width: resolve_length(settings.shovel_width, DEFAULT_SHOVEL_WIDTH),
        snow_depth: snow.depth,
        seed: snow.seed,
    };
    let deformers = Deformers {
        shovels: Arc::new(Indenters::from_shovels(&proxies.shovels, &tracks, scene)),
        stamps: Arc::new(Indenters::from_stamps(&proxies.stamps, &tracks, scene)),
        plasticity: Plasticity::new(snow, resolve_length(settings.later_snow, 0.0), tracks.scale),
        vertex_spacing: settings.stamp_detail.map(|spacing| spacing.metres() as f32),
        layer_tolerance: resolve_length(None, LAYER_TOLERANCE),
    };
    let regions = deformers.list_required_regions(parameters.simulation.sampling.lattice_spacing);
    Arc::make_mut(&mut parameters.spacing_field).set_required_regions(regions);
    parameters.deformers = Some(deformers);
}

/// Deforms `shaped`, and returns the warnings of the proxies.
pub(super) fn deform_snow(
    proxies: &Proxies,
    shaped: &mut ShapedSnowpack,
    parameters: &ResolvedParameters,
    scene: &Bvh,
) -> Vec<Warning> {
    let Some(deformers) = &parameters.deformers else {
        return Vec::from_iter((!parameters.settings.proxies.is_empty()).then_some(Warning::UnusedProxyFiles));
    };
    if deformers.plasticity.later_fraction >= 1.0 {
        return vec![Warning::BuriedProxies];
    }
    let effective_patterns = deformers.deform_snowpack(shaped, &parameters.simulation.snow, scene);
    let create_warning = |(_, (role, pattern)): (usize, &(ProxyRole, String))| Warning::IneffectiveProxy {
        name: role.get_key().to_owned(),
        pattern: pattern.clone(),
    };
    let ineffective_patterns =
        proxies.patterns.iter().enumerate().filter(|(index, _)| !effective_patterns.contains(index));
    proxies.file_warnings.iter().cloned().map(Warning::File).chain(ineffective_patterns.map(create_warning)).collect()
}
