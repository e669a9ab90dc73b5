//! Meshes the snow within the triangle budget, and converts it to the file's coordinates.

use std::collections::BTreeMap;

use glam::Vec2;
use rayon::prelude::*;

use super::analyzed_scene::AnalyzedScene;
use super::file_coordinates::{animate_mesh, convert_normals};
use super::parameters::ResolvedParameters;
use super::partition::{MeshAttachment, MeshPartition};
use super::thin_snow::ThinSnow;
use super::tiling::Tiling;
use super::triangle_budget::TriangleBudget;
use super::warnings::Warning;
use crate::mesh::IndexedMesh;
use crate::meshing::{Animator, DustingMesh, MeshPoses, SnowSurface, Timeline, build_wet_fringe, materials};
use crate::scene::{AddedMesh, Appearance, SNOW_MATERIAL, Up};
use crate::settings::{Preset, Settings};
use crate::simulation::History;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::melt::Icicle;
use crate::simulation::surface_samples::{MaskKey, Supports};

/// The texture tile of the dusting, relative to that of the solid snow. Tuned by eye.
const DUSTING_TILE_RATIO: f32 = 0.85;
/// The default limit on the keyframes of an animated file. Each adds about 40% of the size of a still mesh.
const DEFAULT_KEYFRAME_COUNT: usize = 8;
/// That limit if a trail grows, which advances by one keyframe at a time.
const TRAIL_KEYFRAME_COUNT: usize = 24;

/// The parts of a simulation's result that only its meshes show.
pub(super) struct MeshingInputs {
    pub icicles: Vec<Icicle>,
    pub is_thawed: bool,
    pub thaw_weights: Vec<f32>,
    pub history: Option<History>,
    pub peak: Option<ShapedSnowpack>,
}

/// The meshes of a run in local coordinates, apart from the ice.
#[derive(Default)]
pub(super) struct LocalMeshes {
    pub solid: Vec<IndexedMesh>,
    pub dusting: Vec<DustingMesh>,
    pub wet_fringe: Vec<IndexedMesh>,
}

pub(super) struct OutputMeshBuilder<'a> {
    /// The snow that is meshed. An animation starts from its greatest depths.
    pub shaped: &'a ShapedSnowpack,
    pub inputs: &'a MeshingInputs,
    pub partition: &'a MeshPartition<'a>,
    pub parameters: &'a ResolvedParameters,
    pub analyzed: &'a AnalyzedScene<'a>,
}

impl OutputMeshBuilder<'_> {
    /// Returns the meshes of the solid snow, of the dusting, of the ice and of the wet fringe, and the warnings about the triangle budget.
    pub fn build(&self, thin_snow: Option<ThinSnow>) -> ([Vec<AddedMesh>; 4], Vec<Warning>) {
        let Self { shaped, inputs, partition, parameters, analyzed } = *self;
        let snow = &parameters.simulation.snow;
        let timeline = inputs.history.as_ref().zip(parameters.settings.frames).map(|(history, frame_count)| {
            let default_count = if shaped.has_growing_trail() { TRAIL_KEYFRAME_COUNT } else { DEFAULT_KEYFRAME_COUNT };
            let max_keyframe_count = parameters.settings.keyframes.unwrap_or(default_count);
            let retained_depth = parameters.simulation.climate.peak_retained_fraction * snow.depth;
            Timeline::new(history, shaped, snow, retained_depth, [frame_count, max_keyframe_count])
        });
        let ice = TriangleBudget { partition, parameters }.build_ice_meshes(&inputs.icicles);
        let (meshes, warnings) = self.build_local(thin_snow, timeline.as_ref(), &ice);
        let converter = MeshConverter { partition, parameters, analyzed, is_thawed: inputs.is_thawed };
        let animator = timeline.as_ref().map(|timeline| Animator::new(timeline, shaped, snow, inputs.peak.is_some()));
        let animator = animator.as_ref();
        let convert_ice = |mesh: IndexedMesh| {
            let poses = animator.map(|animator| (animator.timeline, animator.pose_ice(&mesh)));
            converter.apply_poses(
                converter.convert_mesh(mesh, "Icicles", &materials::create_ice_material(), Vec::new()),
                poses,
                parameters.preset,
            )
        };
        let ice = ice.into_iter().map(convert_ice).collect();
        let [mut solid, mut dusting, wet_fringe] = converter.convert(meshes, animator);
        if let Some(first_mesh) = solid.first_mut().or(dusting.first_mut()) {
            first_mesh.note = serialize_portable_settings(&parameters.settings);
        }
        ([solid, dusting, ice, wet_fringe], warnings)
    }

    /// Returns meshes that leave room for `ice` in the triangle budget, and the warnings about that budget.
    pub fn build_local(
        &self,
        thin_snow: Option<ThinSnow>,
        timeline: Option<&Timeline>,
        ice: &[IndexedMesh],
    ) -> (LocalMeshes, Vec<Warning>) {
        let Self { shaped, partition, parameters, analyzed, .. } = *self;
        let (snow, sheet_support) = (&parameters.simulation.snow, analyzed.sheet_support.as_ref());
        let get_partition_id = |triangle| partition.get_partition_id(triangle);
        let scene = thin_snow.as_ref().and_then(|thin_snow| thin_snow.get_support_bvh(analyzed));
        let (surface, dusting) = rayon::join(
            || SnowSurface::new(shaped, snow, &parameters.meshing, sheet_support, scene, timeline, get_partition_id),
            || {
                let thin_snow = thin_snow
                    .as_ref()
                    .filter(|_| parameters.meshing.has_dusting && parameters.settings.bake.is_none())?;
                Some(thin_snow.sample_dusting(analyzed, parameters, shaped, partition))
            },
        );
        drop(thin_snow);
        let (solid, dusting, warnings) = TriangleBudget { partition, parameters }.build_meshes(surface, dusting, ice);
        (LocalMeshes { solid, dusting, wet_fringe: self.build_wet_fringe() }, warnings)
    }

    /// The fringe is the first detail that an animation, a triangle budget or a run without dusting leaves out.
    fn build_wet_fringe(&self) -> Vec<IndexedMesh> {
        let ResolvedParameters { settings, preset, meshing, simulation, .. } = self.parameters;
        if settings.frames.is_some() || settings.max_triangles.is_some() || !meshing.has_dusting || !preset.is_snow() {
            return Vec::new();
        }
        let get_partition_id = |triangle| self.partition.get_partition_id(triangle);
        build_wet_fringe(self.shaped, &simulation.snow, meshing, &self.inputs.thaw_weights, get_partition_id)
    }
}

/// Gives local meshes their materials, names and the file's coordinates.
pub(super) struct MeshConverter<'a> {
    pub partition: &'a MeshPartition<'a>,
    pub parameters: &'a ResolvedParameters,
    pub analyzed: &'a AnalyzedScene<'a>,
    pub is_thawed: bool,
}

impl MeshConverter<'_> {
    /// Returns the solid snow, the dusting and the wet fringe.
    pub fn convert(&self, meshes: LocalMeshes, animator: Option<&Animator<'_>>) -> [Vec<AddedMesh>; 3] {
        let tiling = Tiling::new(&self.parameters.settings, &self.analyzed.metrics, self.partition);
        let convert_fringe =
            |mesh| self.convert_mesh(mesh, "Wet fringe", &materials::create_wet_material(), Vec::new());
        [
            tiling.convert_solid(meshes.solid, self.parameters.simulation.snow.depth, |meshes| {
                self.convert_solid(meshes, animator)
            }),
            tiling.convert_dusting(meshes.dusting, |meshes| self.convert_dusting(meshes, animator)),
            meshes.wet_fringe.into_iter().map(convert_fringe).collect(),
        ]
    }

    fn apply_poses(&self, mesh: AddedMesh, poses: Option<(&Timeline, MeshPoses)>, preset: Preset) -> AddedMesh {
        let ResolvedParameters { settings, meshing, .. } = self.parameters;
        let Some((timeline, poses)) = poses else { return mesh };
        let can_fade = mesh.appearance.name == SNOW_MATERIAL && meshing.has_dusting && !settings.no_textures;
        let fade_appearance = can_fade.then(|| materials::create_fading_material(preset));
        animate_mesh(mesh, poses, &timeline.frames, fade_appearance, &self.analyzed.metrics.transform)
    }

    fn convert_solid(&self, meshes: Vec<IndexedMesh>, animator: Option<&Animator<'_>>) -> Vec<AddedMesh> {
        let ResolvedParameters { ref settings, texture_tile_size, .. } = *self.parameters;
        let has_textures = !settings.no_textures && !settings.no_snow_textures;
        let convert_mesh = |mut mesh: IndexedMesh| {
            let preset = self.get_preset(&mesh);
            let mut material = materials::create_solid_material(preset, has_textures);
            if self.is_thawed && preset.is_snow() && animator.is_none() {
                material = materials::create_thawed_material(material);
            }
            // The poses come first, since their normals need the vertices that the UV seams then split.
            let unsplit =
                animator.map(|animator| (animator.timeline, animator.pose_solid(&mesh), mesh.triangles.clone()));
            let uvs = if has_textures { mesh.generate_box_uvs() } else { Vec::new() };
            let uvs = uvs.into_iter().map(|uv| (uv / texture_tile_size).into()).collect();
            let poses = unsplit.map(|(timeline, poses, triangles)| (timeline, poses.follow_split(&triangles, &mesh)));
            self.apply_poses(self.convert_mesh(mesh, "Snow", &material, uvs), poses, preset)
        };
        meshes.into_iter().map(convert_mesh).collect()
    }

    fn convert_dusting(&self, meshes: Vec<DustingMesh>, animator: Option<&Animator<'_>>) -> Vec<AddedMesh> {
        let ResolvedParameters { ref settings, texture_tile_size, .. } = *self.parameters;
        let tile_size = DUSTING_TILE_RATIO * texture_tile_size;
        let mut mask_areas = BTreeMap::new();
        for mesh in meshes.iter().filter(|_| !settings.no_textures) {
            let preset = self.get_preset(&mesh.mesh);
            mesh.mask.inspect(|&key| *mask_areas.entry((key, preset)).or_insert(Vec2::ZERO) += mesh.areas);
        }
        let supports = Supports::new(&self.analyzed.selection.scene);
        let bake_material = |((key, preset), areas): ((MaskKey, _), Vec2)| {
            let tile_count = (areas.x / areas.y).sqrt() / tile_size;
            let maps = supports.get_maps(key);
            ((key, preset), materials::create_masked_material(preset, maps, key.get_uphill_direction(), tile_count))
        };
        let masked_materials: BTreeMap<_, _> = mask_areas.into_par_iter().map(bake_material).collect();
        let convert_mesh = |DustingMesh { mesh, uvs, mask, .. }| {
            let preset = self.get_preset(&mesh);
            let uv_unit = if mask.is_some() { 1.0 } else { tile_size };
            let uvs = uvs.into_iter().filter(|_| !settings.no_textures).map(|uv| (uv / uv_unit).into()).collect();
            let poses = animator.map(|animator| (animator.timeline, animator.pose_dusting(&mesh)));
            let mesh = match mask.and_then(|key| masked_materials.get(&(key, preset))) {
                Some(material) => self.convert_mesh(mesh, "Dusting", material, uvs),
                None => {
                    let material = materials::create_dusting_material(preset, !settings.no_textures);
                    self.convert_mesh(mesh, "Dusting", &material, uvs)
                }
            };
            self.apply_poses(mesh, poses, preset)
        };
        meshes.into_iter().map(convert_mesh).collect()
    }

    fn get_preset(&self, mesh: &IndexedMesh) -> Preset {
        self.partition.find_preset(mesh.partition_id).unwrap_or(self.parameters.preset)
    }

    /// Converts `mesh` to the file's coordinates.
    fn convert_mesh(&self, mesh: IndexedMesh, name: &str, material: &Appearance, uvs: Vec<[f32; 2]>) -> AddedMesh {
        let transform = &self.analyzed.metrics.transform;
        let is_solid = material.name == SNOW_MATERIAL;
        let (depths, opacities) = if is_solid { (mesh.values, Vec::new()) } else { (Vec::new(), mesh.values) };
        let MeshAttachment { support_name, parent, instances } = self.partition.find_attachment(mesh.partition_id);
        AddedMesh {
            name: support_name.map_or(name.to_owned(), |support_name| format!("{name} on {support_name}")),
            instances,
            parent,
            note: None,
            appearance: material.clone(),
            positions: mesh.positions.par_iter().map(|&position| transform.to_file(position)).collect(),
            normals: convert_normals(&mesh.normals, transform),
            uvs,
            depths,
            opacities,
            triangles: mesh.triangles,
            animation: None,
            lods: Vec::new(),
        }
    }
}

/// Serializes the settings without the machine-specific ones, those of baking and tiles, and a default unit or up axis.
pub(super) fn serialize_portable_settings(settings: &Settings) -> Option<String> {
    let (unit, up) = (settings.unit.filter(|unit| unit.metres() != 1.0), settings.up.filter(|&up| up != Up::Y));
    let settings = Settings { bake: None, bake_size: None, lods: None, tile_size: None, ..settings.clone() };
    serde_json::to_string(&Settings { threads: None, asset_root: None, unit, up, ..settings }).ok()
}
