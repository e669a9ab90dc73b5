//! A fast approximation of the simulation, which the optimiser evaluates thousands of times.
//!
//! It applies the simulation's own snowfall gradients, drifting and thaw to the cells of a raster instead of to
//! sites, and takes the slides from a [`SlideResponse`]. It casts no shadows.

use glam::Vec2;

use super::parameters::{Parameter, decode_settings};
use super::slide_response::SlideResponse;
use crate::math::{ScalarGrid, from_xz};
use crate::pipeline::{ClimateReference, resolve_climate};
use crate::runtime::SingleEntryCache;
use crate::settings::{Length, Settings};
use crate::simulation::wind::{
    SnowParcel, TerrainDrift, compute_convexities, compute_shelter_angles, redistribute_snow,
};

/// Enough significant digits to leave the optimiser's finite differences unaffected.
const EXACT_DIGIT_COUNT: usize = 15;

pub(super) struct Surrogate {
    /// The settings that are not fitted.
    pub fixed_settings: Settings,
    pub parameters: Vec<Parameter>,
    elevations: ScalarGrid,
    gradients: Vec<Vec2>,
    reference: ClimateReference,
    slides: SlideResponse,
}

/// The terrain indices of the last evaluation. Most finite differences leave them unchanged.
#[derive(Default)]
pub(super) struct IndexCache {
    shelter_angles: SingleEntryCache<(Vec2, f32), ScalarGrid>,
    convexities: SingleEntryCache<f32, ScalarGrid>,
}

impl Surrogate {
    /// `elevations` is in metres east, up and south of the scene's origin.
    pub fn new(
        fixed_settings: Settings,
        parameters: Vec<Parameter>,
        elevations: ScalarGrid,
        slides: SlideResponse,
    ) -> Self {
        let cells = 0..elevations.values.len();
        let gradients = cells.clone().map(|cell| elevations.compute_gradient(cell)).collect();
        let positions =
            cells.filter(|&cell| !elevations.values[cell].is_nan()).map(|cell| elevations.get_position(cell));
        let [min, max] =
            positions.fold([Vec2::INFINITY, Vec2::NEG_INFINITY], |[min, max], xz| [min.min(xz), max.max(xz)]);
        let centre = from_xz(min.midpoint(max), elevations.compute_mean() as f32);
        let reference = ClimateReference { centre, thaw_height: centre.y, origin_height: 0.0, has_terrain: true };
        Self { fixed_settings, parameters, elevations, gradients, reference, slides }
    }

    /// Returns the depth of each cell, in metres, with the parameters at `coordinates`. It is NaN off the terrain.
    pub fn compute_depths(&self, coordinates: &[f64], cache: &IndexCache) -> Vec<f32> {
        let mut settings = decode_settings(&self.fixed_settings, &self.parameters, coordinates, EXACT_DIGIT_COUNT);
        let climate = resolve_climate(&mut settings, &self.reference);
        let (elevations, depth) = (&self.elevations, settings.depth.map_or(0.0, Length::metres) as f32);
        let mut snowfall = elevations.map_nodes(|cell| match elevations.values[cell] {
            elevation if elevation.is_nan() => 0.0,
            elevation => depth * climate.snowfall.compute_weight(from_xz(elevations.get_position(cell), elevation)),
        });
        if let Some(drift) = &climate.drift {
            self.drift_snowfall(drift, &mut snowfall.values, cache);
        }
        let compute_depth = |cell: usize| {
            let loss = climate
                .thaw
                .as_ref()
                .map_or(0.0, |thaw| thaw.compute_loss(elevations.values[cell], self.gradients[cell], |_| false));
            // Unlike `max`, `clamp` keeps NaN.
            (self.slides.compute_depth(coordinates, cell, snowfall.values[cell]) - loss).clamp(0.0, f32::MAX)
        };
        elevations.map_nodes(compute_depth).values
    }

    fn drift_snowfall(&self, drift: &TerrainDrift, depths: &mut [f32], cache: &IndexCache) {
        let (elevations, &TerrainDrift { downwind, shelter_distance, curvature_length, .. }) =
            (&self.elevations, drift);
        let shelter_angles = cache.shelter_angles.get_or_compute((downwind, shelter_distance), || {
            compute_shelter_angles(elevations, downwind, shelter_distance)
        });
        let convexities =
            cache.convexities.get_or_compute(curvature_length, || compute_convexities(elevations, curvature_length));
        let create_parcel = |(cell, &depth): (usize, &f32)| SnowParcel {
            xz: elevations.get_position(cell),
            volume: depth,
            retention: drift.compute_retention(shelter_angles.values[cell], convexities.values[cell]),
        };
        let factors = redistribute_snow(&depths.iter().enumerate().map(create_parcel).collect::<Vec<_>>());
        depths.iter_mut().zip(factors).for_each(|(depth, factor)| *depth *= factor);
    }
}
