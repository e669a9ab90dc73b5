//! Resolves the name patterns of the settings into the parts that receive snow, that only occlude, or are ignored.

mod bare_triangles;
mod cameras;
mod matching;
mod patterns;
mod proxies;

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::sky_dome::find_sky_dome;
use super::visibility::{Visibility, classify_parts};
use crate::scene::{Alpha, Material, Part, Scene, TriangleSet};
use crate::settings::Settings;
pub use cameras::{CameraError, collect_viewpoints, find_cameras};
pub use patterns::PatternError;
use patterns::PatternSet;
pub use proxies::match_proxies;

/// The names that select a part: those of its object, its material and its object's groups.
type Names<'a> = SmallVec<&'a str, 2>;

fn list_part_names<'a>(scene: &'a Scene, part: &Part) -> Names<'a> {
    let material_name = part.material.map_or("", |material| &scene.materials[material].name);
    let object = &scene.objects[part.object];
    Names::from_iter([object.name.as_str(), material_name].into_iter().chain(object.groups.iter().map(String::as_str)))
}

/// An object with a part that neither holds nor stops snow, because a renderer does not show it as a surface.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub struct NonSolidObject {
    /// How a renderer shows the part.
    pub visibility: Visibility,
    /// The name of the object.
    pub name: String,
}

/// A scene without its ignored parts, and the role of each remaining part.
pub struct SceneSelection<'a> {
    pub scene: Cow<'a, Scene>,
    /// The index of each part's first triangle in the unselected scene, followed by that scene's triangle count.
    pub source_starts: Vec<usize>,
    /// Whether each part is bare, which means that it occludes flakes but holds no snow.
    pub is_part_bare: Vec<bool>,
    /// Whether each part is kept snow that no pattern names. It is bare only above a bare surface.
    inherits_role: Vec<bool>,
    /// Whether the added ground is bare.
    is_ground_bare: bool,
    /// The names of the added ground. Empty if there is none.
    ground_names: Vec<String>,
    /// The triangles that a `warm` pattern names. Those of the added ground follow the scene's.
    pub warm_triangles: TriangleSet,
    /// Whether each part matches a `focus` pattern. Empty if there is no such pattern.
    pub is_focused: Vec<bool>,
    /// The name of the object that was removed as a sky dome.
    pub sky_dome: Option<String>,
    /// Sorted and distinct.
    pub non_solid_objects: Vec<NonSolidObject>,
}

impl<'a> SceneSelection<'a> {
    /// `ground_names` holds the object name and the material name of the added ground, if there is one.
    /// Only the parts with one of `kept_visibilities` are selected.
    pub fn new(
        scene: &'a Scene,
        settings: &Settings,
        ground_names: Option<[&str; 2]>,
        kept_visibilities: &[Visibility],
    ) -> Result<Self, PatternError> {
        let get_names = |part: &Part| list_part_names(scene, part);
        let ground_names = ground_names.map(Names::from_iter);
        let all_names = scene.parts.iter().map(get_names).chain(ground_names.clone()).flatten();
        let compile_patterns = |setting, globs| PatternSet::new(setting, globs, all_names.clone());
        let only = compile_patterns("only", &settings.only)?;
        // A hidden glTF node is an object without parts, and it is no mistake to exclude it.
        let excludable_names = all_names.clone().chain(scene.objects.iter().map(|object| object.name.as_str()));
        let bare = PatternSet::new("bare", &settings.bare, excludable_names.clone())?;
        let ignore = PatternSet::new("ignore", &settings.ignore, excludable_names)?;
        let focus = compile_patterns("focus", &settings.focus)?;
        let warm = compile_patterns("warm", &settings.warm)?;
        let is_bare = |names: Names| bare.matches(&names) || !settings.only.is_empty() && !only.matches(&names);

        let (mut parts, mut non_solid_objects) = (Vec::new(), BTreeSet::new());
        let is_proxy = proxies::compile_proxy_test(settings);
        let classified_parts = scene.parts.iter().zip(classify_parts(scene, settings.frame()));
        let classified_parts = classified_parts.filter(|(part, _)| !is_proxy(&get_names(part)));
        for (part, visibility) in classified_parts.filter(|(part, _)| !ignore.matches(&get_names(part))) {
            if kept_visibilities.contains(&visibility) {
                parts.push(part);
            } else if !scene.get_material(part).is_some_and(Material::is_snow_decal) {
                non_solid_objects.insert(NonSolidObject { visibility, name: scene.objects[part.object].name.clone() });
            }
        }
        // An object that a pattern selects explicitly is never removed as a sky dome.
        let is_selected = |object: usize| {
            let mut object_parts = parts.iter().filter(|part| part.object == object);
            object_parts.any(|part| [&only, &bare, &focus].iter().any(|patterns| patterns.matches(&get_names(part))))
        };
        let dome_object = if settings.keep_sky_dome { None } else { find_sky_dome(scene, &parts, settings.frame()) }
            .filter(|&object| !is_selected(object));
        parts.retain(|part| Some(part.object) != dome_object);

        let inherits_role = |part: &Part| {
            scene.get_material(part).is_some_and(Material::is_solid_snow)
                && ![&only, &bare].iter().any(|patterns| patterns.matches(&get_names(part)))
        };
        let source_starts = parts.iter().map(|part| part.triangles.start).chain([scene.triangle_count()]).collect();
        let scene = if parts.len() == scene.parts.len() {
            Cow::Borrowed(scene)
        } else {
            Cow::Owned(scene.extract_parts(&parts))
        };
        let is_part_bare: Vec<bool> =
            parts.iter().map(|part| is_bare(get_names(part)) && !inherits_role(part)).collect();
        let warm_parts = scene.parts.iter().zip(&parts).filter(|(_, part)| warm.matches(&get_names(part)));
        let warm_ground =
            ground_names.iter().filter(|names| warm.matches(names)).map(|_| scene.triangle_count()..usize::MAX);
        Ok(Self {
            warm_triangles: TriangleSet::from_ranges(
                warm_parts.map(|(part, _)| part.triangles.clone()).chain(warm_ground),
            ),
            source_starts,
            is_part_bare,
            inherits_role: parts.iter().map(|part| inherits_role(part)).collect(),
            non_solid_objects: non_solid_objects.into_iter().collect(),
            ground_names: ground_names.iter().flatten().map(|&name| name.to_owned()).collect(),
            is_ground_bare: ground_names.is_some_and(is_bare),
            is_focused: if settings.focus.is_empty() {
                Vec::new()
            } else {
                parts.iter().map(|part| focus.matches(&get_names(part))).collect()
            },
            sky_dome: dome_object.map(|object| scene.objects[object].name.clone()),
            scene,
        })
    }

    /// Returns the names of the selected materials whose opacity texture cannot be decoded, and so counts as opaque.
    pub fn iter_undecodable_materials(&self) -> impl Iterator<Item = &str> {
        let material_indices: BTreeSet<usize> = self.scene.parts.iter().filter_map(|part| part.material).collect();
        let is_undecodable = |material: &&Material| {
            material.alpha != Alpha::Opaque
                && material.opacity.as_ref().is_some_and(|texture| texture.pixels().is_none())
        };
        let materials = material_indices.into_iter().map(|index| &self.scene.materials[index]);
        materials.filter(is_undecodable).map(|material| material.name.as_str())
    }
}
