//! Adds noise to the snow depth, so that the surface on level ground is not a plane.
//!
//! The noise has a standard deviation of `relief / DEVIATIONS_PER_RELIEF` in metres, scaled down where the snow is
//! thin. The volume is conserved over the longest wavelength.

use std::ops::Range;

use super::resolution::compute_resolution_weight;
use crate::math::{ConnectedComponents, lerp, smoothstep};
use crate::simulation::SnowParameters;
use crate::simulation::graph::{Site, SiteGraph, Windows};
use crate::simulation::sampling::BandNoise;

/// Each band's wavelength in snow depths and its weight. The squared weights sum to 1. Tuned by eye.
const BANDS: [(f32, f32); 3] = [(7.0, 0.33), (15.0, 0.62), (37.0, 0.71)];
/// Loose snow is smoother: its shortest band is weaker by this factor. Tuned by eye.
const LOOSE_SHORT_BAND_FACTOR: f32 = 0.2;
/// The wavelength of the lumps, in snow depths. Tuned by eye.
const LUMP_WAVELENGTH: f32 = 2.8;
/// The weight of the lumps on stiff and on wet snow. Loose snow has none. Tuned by eye.
const LUMP_WEIGHTS: [f32; 2] = [0.22, 1.3];
/// The lumps are this much weaker in the troughs of the second band, so that some areas are calm. Tuned by eye.
const LUMP_MODULATION: f32 = 0.7;
/// The weight of the pits in slush, and the values of the lumps' noise over which they open. Tuned by eye.
const PIT_WEIGHT: f32 = 9.0;
const PIT_NOISE: Range<f32> = 0.1..1.5;
/// The relief is the height from trough to crest, which is about four standard deviations.
const DEVIATIONS_PER_RELIEF: f32 = 4.0;
/// A band has zero weight at this wavelength in site spacings, and full weight at one more, to avoid aliasing.
const MIN_WAVELENGTH_IN_SPACINGS: f32 = 3.0;
/// The maximum fraction of its depth that a site loses, so that a trough never exposes the support.
const MAX_REMOVED_FRACTION: f32 = 0.8;
/// That limit falls to 0 over these fractions of its snowfall that a site has, so that a ridge gets no thinner.
const RIDGE_RETENTIONS: Range<f32> = 0.55..1.0;
/// The radius of the windows that conserve volume, in snow depths. Shorter windows would flatten the longest band.
const CONSERVATION_RADIUS_IN_DEPTHS: f32 = 60.0;

/// Returns `depths` with relief at the sites for which `is_shaped` holds, which form `components`.
///
/// `get_spacing` returns the spacing at which the relief is sampled around a site.
pub(super) fn add_relief(
    graph: &SiteGraph,
    snow: &SnowParameters,
    components: &ConnectedComponents,
    is_shaped: &[bool],
    depths: Vec<f32>,
    get_spacing: impl Fn(&Site) -> f32 + Sync,
) -> Vec<f32> {
    if snow.relief == 0.0 {
        return depths;
    }
    let noise = ReliefNoise::new(snow);
    let mut relief_depths = graph.map_sites(|site_index, site| {
        let depth = depths[site_index];
        if !is_shaped[site_index] || depth <= snow.min_solid_thickness {
            return depth;
        }
        let snow = &graph.localize(snow, site_index);
        let noise = if graph.has_modifiers() { &ReliefNoise::new(snow) } else { &noise };
        let noise = noise.sample(graph, snow, site_index, get_spacing(site));
        let height_offset = compute_resolution_weight(site, snow) * noise * snow.relief / DEVIATIONS_PER_RELIEF;
        let retention = depth / (snow.depth * site.exposure.fraction).max(f32::MIN_POSITIVE);
        let max_removed_fraction =
            MAX_REMOVED_FRACTION * smoothstep(RIDGE_RETENTIONS.start, RIDGE_RETENTIONS.end, retention);
        depth + depth.min(snow.depth) * (height_offset / snow.depth).max(-max_removed_fraction)
    });
    let has_relief = |site: usize| relief_depths[site] != depths[site];
    let windows = Windows::new(graph, components, CONSERVATION_RADIUS_IN_DEPTHS * snow.depth, has_relief);
    graph.restore_volume(&windows, &depths, &mut relief_depths);
    relief_depths
}

struct ReliefNoise {
    bands: [BandNoise; BANDS.len()],
    lumps: BandNoise,
}

impl ReliefNoise {
    fn new(snow: &SnowParameters) -> Self {
        let create_noise = |index: usize, wavelength: f32| {
            BandNoise::new(snow.seed.wrapping_add(1 + index as u64), wavelength * snow.depth)
        };
        Self {
            bands: std::array::from_fn(|index| create_noise(index, BANDS[index].0)),
            lumps: create_noise(BANDS.len(), LUMP_WAVELENGTH),
        }
    }

    /// Returns the weighted sum of the noise that `spacing` resolves at `site`.
    fn sample(&self, graph: &SiteGraph, snow: &SnowParameters, site: usize, spacing: f32) -> f32 {
        let sample_band = |band: &BandNoise, wavelength: f32| {
            let weight = (wavelength * snow.depth / spacing - MIN_WAVELENGTH_IN_SPACINGS).clamp(0.0, 1.0);
            if weight > 0.0 { weight * band.sample_site(graph, site) } else { 0.0 }
        };
        let mut values: [f32; BANDS.len()] =
            std::array::from_fn(|index| sample_band(&self.bands[index], BANDS[index].0));
        values[0] *= lerp(LOOSE_SHORT_BAND_FACTOR, 1.0, snow.compute_stiffness());
        let lumps = sample_band(&self.lumps, LUMP_WAVELENGTH) * (1.0 + LUMP_MODULATION * values[1].clamp(-1.0, 1.0));
        let lump_weight =
            lerp(LUMP_WEIGHTS[0] * snow.compute_stiffness().powi(2), LUMP_WEIGHTS[1], snow.compute_wetness());
        let pits = snow.compute_slushiness() * smoothstep(PIT_NOISE.start, PIT_NOISE.end, lumps + values[0]);
        values.iter().zip(BANDS).map(|(value, (_, weight))| weight * value).sum::<f32>() + lump_weight * lumps
            - PIT_WEIGHT * pits
    }
}
