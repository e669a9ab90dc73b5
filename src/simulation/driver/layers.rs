//! Divides a snowfall into layers, each of which shelters the later ones.

use std::sync::Arc;

use glam::Vec3;

use super::{Simulation, collect_exposures};
use crate::runtime::{Stage, StageTimer, is_expired};
use crate::simulation::deposition;
use crate::simulation::graph::Exposure;
use crate::simulation::state::{SimulationState, WeatherPeriod};
use crate::simulation::wind::WindField;

/// The flakes are traced for at most this many groups of layers, since the settled snow must be meshed for each.
const MAX_TRACED_GROUP_COUNT: usize = 4;
/// Flakes of a later layer start this many unrounded depths above the support, which clears the rim's bulge.
const LAUNCH_HEIGHT_PER_DEPTH: f32 = 1.3;
/// The additional offset of those flakes from the surface, in finest spacings.
const LAUNCH_OFFSET: f32 = 0.5;

impl Simulation<'_> {
    /// Steps one period for each layer. The snow of earlier layers occludes flakes and deflects the wind.
    pub(super) fn step_layers(
        &self,
        state: &mut SimulationState,
        wind_field: &mut Option<Arc<WindField>>,
        timer: &mut StageTimer<'_>,
    ) {
        let (parameters, deadline) = (self.parameters, self.avalanche_deadline);
        let mut exposures = collect_exposures(&state.graph);
        let get_group = |layer_index: usize| layer_index * MAX_TRACED_GROUP_COUNT / parameters.layer_count;
        for layer_index in 0..parameters.layer_count {
            timer.time_stage(Stage::Fall, || {
                if layer_index == 0 {
                    return;
                }
                if let Some(field) = wind_field.as_mut()
                    && field.parameters().can_transport()
                    && !is_expired(deadline)
                {
                    let open_depth = parameters.snow.depth * layer_index as f32 / parameters.layer_count as f32;
                    Arc::make_mut(field).update_ground(
                        self.scene.bvh,
                        &state.graph,
                        &state.snowpack.depths,
                        open_depth,
                    );
                }
                if get_group(layer_index) != get_group(layer_index - 1) {
                    exposures = self.compute_exposures_over_snow(state);
                }
            });
            let period = WeatherPeriod {
                snowfall_depth: parameters.snow.depth / parameters.layer_count as f32,
                loose_depth: None,
                snowfall_weights: &self.snowfall_weights,
                exposures: &exposures,
                wind_field: wind_field.as_deref(),
                retentions: self.retentions.as_ref(),
            };
            state.step(&period, parameters, deadline, timer);
        }
    }

    /// Returns the exposure of each site at the top of the settled snow, with that snow as an occluder.
    fn compute_exposures_over_snow(&self, state: &SimulationState) -> Vec<Exposure> {
        let (graph, bvh, parameters) = (&*state.graph, self.get_support_bvh(), self.parameters);
        if parameters.snow.flutter == 0.0 {
            return collect_exposures(graph);
        }
        let shaped = state.shape(parameters);
        let mut snow_triangles = (self.scene.triangulate_snow)(&shaped);
        if let Some(atlas) = &parameters.sampling.atlas {
            snow_triangles = snow_triangles.into_iter().flat_map(|corners| atlas.project_triangle(corners)).collect();
        }
        let covered_bvh = bvh.with_extra_triangles(&snow_triangles);
        let compute_exposure_change = |site_index: usize| {
            let (site, offset) = (&graph.sites[site_index], Vec3::Y * LAUNCH_OFFSET * graph.spacing);
            let top =
                site.position + Vec3::Y * LAUNCH_HEIGHT_PER_DEPTH * shaped.compute_unrounded_depth(site_index) + offset;
            let covered_exposure =
                if top.y < site.ceiling { self.trace_exposure(&covered_bvh, top).fraction } else { 0.0 };
            covered_exposure - self.trace_exposure(bvh, site.position + offset).fraction
        };
        deposition::resample_exposure(graph, parameters.sampling.flutter, compute_exposure_change)
    }
}
