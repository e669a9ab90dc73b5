//! Collects the surfaces that are baked, and checks that a bake or levels of detail can be written.

use std::path::Path;

use super::analyzed_scene::AnalyzedScene;
use super::error::Error;
use super::output_meshes::serialize_portable_settings;
use super::parameters::ResolvedParameters;
use super::thin_snow::ThinSnow;
use crate::io::{self, Document};
use crate::meshing::materials::create_ground_material;
use crate::meshing::{BakeField, BakeRun, bake_snow};
use crate::scene::{BakedSnow, Material, Part, Scene};
use crate::settings::{Bake, Settings, message, setting};
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::surface_samples::SiteLookup;

/// Each copy of a mesh is baked and stored separately, so this limits the placed triangles.
const MAX_BAKED_TRIANGLES: usize = 5_000_000;

/// Checks that `scene` is small enough for the bake that `settings` may request.
pub(super) fn check_bake_size(scene: &Scene, settings: &Settings) -> Result<(), Error> {
    let count = scene.triangle_count();
    if settings.bake.is_some() && count > MAX_BAKED_TRIANGLES {
        return Err(Error::IncompatibleSettings(message!(
            setting("bake"),
            " is limited to {MAX_BAKED_TRIANGLES} triangles, counting every copy, but the scene has {count}",
        )));
    }
    Ok(())
}

/// Checks that a file at `path` can hold the bake and the levels of detail that `settings` may request of `document`.
pub(super) fn check_bake_output(document: &Document, path: &Path, settings: &Settings) -> Result<(), Error> {
    let Some(name) = settings.bake.map(|_| "bake").or(settings.lods.map(|_| "lods")) else { return Ok(()) };
    let cause = if !["glb", "gltf"].contains(&io::get_extension(path).as_str()) {
        message!(io::format_path(path), ": only .glb and .gltf can hold ", setting(name))
    } else if settings.bake.is_some() && document.has_gpu_instances() {
        message!(setting(name), " needs a node for each copy of a mesh, but the input uses EXT_mesh_gpu_instancing")
    } else {
        return Ok(());
    };
    Err(Error::IncompatibleSettings(cause))
}

pub(super) fn bake_scene(
    mode: Bake,
    analyzed: &AnalyzedScene<'_>,
    parameters: &ResolvedParameters,
    shaped: &ShapedSnowpack,
    thin_snow: &ThinSnow,
) -> BakedSnow {
    let (selection, scene) = (&analyzed.selection, &*analyzed.selection.scene);
    let sampler = thin_snow.create_sampler(analyzed, parameters);
    let bare_triangles = selection.collect_bare_triangles(sampler.bvh);
    let ground =
        Part { triangles: scene.triangle_count()..sampler.bvh.triangle_count(), object: usize::MAX, material: None };
    let mut runs = Vec::new();
    for (part_index, part) in scene.parts.iter().chain([&ground]).enumerate() {
        let preset = parameters.overrides.get_preset(part_index).unwrap_or(parameters.preset);
        let is_warm = selection.warm_triangles.subtract_from(part.triangles.clone()).is_empty();
        runs.extend(bare_triangles.subtract_from(part.triangles.clone()).into_iter().map(|range| BakeRun {
            triangles: range.start as u32..range.end as u32,
            first_source_triangle: selection.source_starts[part_index] + range.start - part.triangles.start,
            material_index: part.material,
            default_material_index: usize::from(part_index == scene.parts.len()),
            preset,
            has_thin_snow: parameters.is_thin_snow_dusting && preset.defaults().has_dusting && !is_warm,
        }));
    }
    let (default_materials, finest_spacing) = (list_default_materials(scene), parameters.detail_spacing);
    let field = SiteLookup::new(shaped).map(|sites| BakeField {
        scene,
        sampler,
        sites,
        runs,
        default_materials,
        finest_spacing,
    });
    let page_size = parameters.settings.bake_size.map(|size| size as u32);
    let (runs, pages) = field.map(|field| bake_snow(&field, mode, page_size)).unwrap_or_default();
    let ground_start = selection.source_starts[scene.parts.len()];
    BakedSnow {
        runs,
        pages,
        ground_triangles: ground_start..ground_start + ground.triangles.len(),
        note: serialize_portable_settings(&parameters.settings),
    }
}

/// Returns the materials that a glTF output shows on a part without one, and on an added ground.
fn list_default_materials(scene: &Scene) -> Vec<Material> {
    let is_gltf = scene.objects.iter().any(|object| object.node.is_some());
    let part_material = if is_gltf {
        Material { roughness: 1.0, metallic: 1.0, double_sided: false, ..Material::default() }
    } else {
        Material { base_colour: scene.get_fallback_colour(), ..Material::default() }
    };
    let ground = create_ground_material();
    vec![
        part_material,
        Material { base_colour: ground.base_colour, roughness: ground.roughness, ..Material::default() },
    ]
}
