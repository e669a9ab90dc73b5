//! The inputs of the surface samples, which outlive the simulation so that only a run that is meshed samples in detail.

use std::sync::Arc;

use super::analyzed_scene::AnalyzedScene;
use super::parameters::ResolvedParameters;
use super::partition::MeshPartition;
use crate::bvh::Bvh;
use crate::meshing::{Dusting, DustingParameters};
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::deposition::SnowfallWeights;
use crate::simulation::surface_samples::{FaceRun, SurfaceSampler, deposit_on_walls};
use crate::simulation::wind::WindField;

pub(super) struct ThinSnow {
    bvh: Arc<Bvh>,
    weights: Arc<SnowfallWeights>,
    wind_field: Option<Arc<WindField>>,
    /// The triangles that are not bare, warm or hidden.
    runs: Vec<FaceRun>,
}

impl ThinSnow {
    pub fn new(
        analyzed: &AnalyzedScene<'_>,
        bvh: Arc<Bvh>,
        partition: &MeshPartition<'_>,
        weights: Arc<SnowfallWeights>,
        wind_field: Option<Arc<WindField>>,
    ) -> Self {
        let (scene, bare_triangles) = (&analyzed.selection.scene, analyzed.selection.collect_bare_triangles(&bvh));
        let parts = scene.parts.iter().map(|part| (part.triangles.clone(), part.material));
        let ground = (scene.triangle_count()..bvh.triangle_count(), None);
        let mut runs = Vec::new();
        for (triangles, material_index) in parts.chain([ground]).filter(|(triangles, _)| !triangles.is_empty()) {
            let partition_id = partition.get_partition_id(triangles.start as u32);
            let has_dusting = partition.find_preset(partition_id).is_none_or(|preset| preset.defaults().has_dusting);
            if has_dusting && MeshPartition::is_visible(partition_id) {
                let ranges = bare_triangles
                    .subtract_from(triangles)
                    .into_iter()
                    .flat_map(|range| analyzed.selection.warm_triangles.subtract_from(range));
                let triangle_ranges = ranges.map(|range| range.start as u32..range.end as u32);
                runs.extend(triangle_ranges.map(|triangles| FaceRun { triangles, material_index, partition_id }));
            }
        }
        Self { bvh, weights, wind_field, runs }
    }

    /// Returns the supports of the sites in world space. A planet's are on charts.
    pub fn get_support_bvh<'a>(&'a self, analyzed: &'a AnalyzedScene<'_>) -> Option<&'a Bvh> {
        let bvh = analyzed.foliage.as_ref().map_or(&*self.bvh, |foliage| &foliage.support_bvh);
        analyzed.metrics.atlas.is_none().then_some(bvh)
    }

    /// Moves snow from `shaped` to the walls, and returns its volume in m³.
    pub fn deposit_on_walls(
        &self,
        analyzed: &AnalyzedScene<'_>,
        parameters: &ResolvedParameters,
        shaped: &mut ShapedSnowpack,
    ) -> f64 {
        // A terrain's faces all have sites, and the padding of a planet's charts would count twice.
        if analyzed.metrics.surfaces.has_only_sheets() || analyzed.metrics.atlas.is_some() {
            return 0.0;
        }
        deposit_on_walls(&self.create_sampler(analyzed, parameters), &self.runs, shaped)
    }

    pub fn sample_dusting(
        &self,
        analyzed: &AnalyzedScene<'_>,
        parameters: &ResolvedParameters,
        shaped: &ShapedSnowpack,
        partition: &MeshPartition<'_>,
    ) -> Dusting {
        let dusting_parameters = DustingParameters {
            surface_offset: parameters.meshing.surface_offset,
            min_solid_thickness: parameters.simulation.snow.min_solid_thickness,
            lattice_spacing: parameters.simulation.sampling.lattice_spacing,
            atlas: analyzed.metrics.atlas,
            has_textures: !parameters.settings.no_textures,
        };
        let sampler = self.create_sampler(analyzed, parameters);
        Dusting::new(&sampler, shaped, &self.runs, dusting_parameters, |id| partition.count_copies(id))
    }

    pub fn create_sampler<'a>(
        &'a self,
        analyzed: &'a AnalyzedScene<'_>,
        parameters: &'a ResolvedParameters,
    ) -> SurfaceSampler<'a> {
        let (scene, wind_field) = (&analyzed.selection.scene, self.wind_field.as_deref());
        SurfaceSampler::new(scene, &self.bvh, &parameters.simulation, &self.weights, wind_field)
    }
}
