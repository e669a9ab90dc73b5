//! The settings that vary between sites: the modifiers of the snow's parameters, and the painted weights.

use super::site_graph::{SiteGraph, SiteSettings};
use crate::simulation::modifier::compute_upper_bounds;
use crate::simulation::parameters::SnowParameters;

/// A cohesion, a pinning or a relief in metres that enables its process, but is too small to move any snow.
const NEGLIGIBLE_VALUE: f32 = 1e-6;

impl SiteGraph {
    /// Whether the snow's parameters vary between sites.
    #[inline]
    pub fn has_modifiers(&self) -> bool {
        self.settings.as_ref().is_some_and(|settings| !settings.modifiers.is_empty())
    }

    /// Returns the parameters at `site`, where those of the scene are `snow`.
    #[inline]
    pub fn localize(&self, snow: &SnowParameters, site: usize) -> SnowParameters {
        let modifier = self.settings.as_ref().and_then(|settings| settings.modifiers.get(site));
        modifier.map_or(*snow, |modifier| modifier.apply(snow))
    }

    /// As [`localize`](Self::localize), with the angle of repose that the site's terrain weight gives.
    #[inline]
    pub fn localize_with_terrain(&self, snow: &SnowParameters, site: usize) -> SnowParameters {
        self.localize(snow, site).with_terrain_weight(self.sites[site].terrain_weight)
    }

    /// Returns `snow` with the maximum depth, relief, pinning and cohesion of any site.
    pub fn compute_upper_bounds(&self, snow: &SnowParameters) -> SnowParameters {
        self.settings.as_ref().map_or(*snow, |settings| compute_upper_bounds(snow, &settings.distinct_modifiers))
    }

    /// Makes the cohesion, the pinning and the relief of `snow` positive if they are at any site, so that the processes
    /// which skip a scene without them run.
    pub fn enable_local_processes(&self, snow: &SnowParameters) -> SnowParameters {
        let bounds = self.compute_upper_bounds(snow);
        let raise_value = |value: f32, max_value: f32| value.max(max_value.min(NEGLIGIBLE_VALUE));
        SnowParameters {
            cohesion: raise_value(snow.cohesion, bounds.cohesion),
            pinning: raise_value(snow.pinning, bounds.pinning),
            relief: raise_value(snow.relief, bounds.relief),
            ..*snow
        }
    }

    /// Returns the factor by which overrides and paint scale the snowfall at `site`.
    pub fn get_snowfall_factor(&self, site: usize) -> f32 {
        self.get_weight(site, |settings| &settings.snowfall_factors)
    }

    /// Returns the painted factor on the melt at `site`.
    pub fn get_melt_weight(&self, site: usize) -> f32 {
        self.get_weight(site, |settings| &settings.melt_weights)
    }

    fn get_weight(&self, site: usize, get_weights: impl Fn(&SiteSettings) -> &[f32]) -> f32 {
        self.settings.as_deref().map_or(1.0, |settings| get_weights(settings)[site])
    }
}
