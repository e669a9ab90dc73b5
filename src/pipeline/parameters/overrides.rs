//! Resolves the setting `override` into a modifier of the snow's parameters for each part.
//!
//! A modifier depends only on the overrides and on resolved values, so a report with its defaults filled in repeats it.

use super::snow::{MAX_SPREAD_FRACTION, compute_default_terrain_degrees};
use crate::analysis::{PatternError, SceneSelection};
use crate::settings::{Angle, Length, OverrideValue, Preset, Settings};
use crate::simulation::{LocalParameter, SnowModifier, SnowParameters};

/// The overrides of one part. The last one of each key applies.
#[derive(Clone, Copy, Default, PartialEq)]
struct OverrideSet {
    depth: Option<Length>,
    aor: Option<Angle>,
    cohesion: Option<f64>,
    material: Option<Preset>,
}

impl OverrideSet {
    fn insert_value(&mut self, value: OverrideValue) {
        match value {
            OverrideValue::Depth(depth) => self.depth = Some(depth),
            OverrideValue::Aor(angle) => self.aor = Some(angle),
            OverrideValue::Cohesion(cohesion) => self.cohesion = Some(cohesion),
            OverrideValue::Material(preset) => self.material = Some(preset),
        }
    }

    /// Each key acts as its flag does. `snow` and `scene_preset` apply to the rest of the scene.
    fn build_modifier(&self, snow: &SnowParameters, scene_preset: Preset) -> SnowModifier {
        let (mut modifier, mut spread) = (SnowModifier::default(), snow.repose_spread);
        if let Some(material) = self.material.map(Preset::defaults) {
            let terrain_degrees = compute_default_terrain_degrees(&material, snow.runout.is_some());
            spread = material.spread.to_radians() as f32;
            modifier.set_parameter(LocalParameter::ReposeAngle, material.repose.to_radians() as f32);
            modifier.set_parameter(LocalParameter::TerrainReposeAngle, terrain_degrees.to_radians() as f32);
            modifier.set_parameter(LocalParameter::ReposeSpread, spread);
            modifier.set_parameter(LocalParameter::Pinning, 1.0);
            modifier.set_parameter(LocalParameter::Cohesion, material.cohesion as f32);
            let (relief, scene_relief) = (material.relief_per_depth, scene_preset.defaults().relief_per_depth);
            if scene_relief > 0.0 {
                modifier.scale_parameter(LocalParameter::Relief, (relief / scene_relief) as f32);
            } else {
                modifier.set_parameter(LocalParameter::Relief, relief as f32 * snow.depth);
            }
        }
        if let Some(angle) = self.aor.map(Angle::radians) {
            modifier.set_parameter(LocalParameter::ReposeAngle, angle as f32);
            modifier.set_parameter(LocalParameter::TerrainReposeAngle, angle as f32);
            modifier.set_parameter(LocalParameter::ReposeSpread, spread.min((MAX_SPREAD_FRACTION * angle) as f32));
            modifier.set_parameter(LocalParameter::Pinning, 0.0);
        }
        if let Some(cohesion) = self.cohesion {
            modifier.set_parameter(LocalParameter::Cohesion, cohesion as f32);
        }
        if let Some(depth) = self.depth {
            let factor = depth.metres() as f32 / snow.depth;
            modifier.scale_parameter(LocalParameter::Depth, factor);
            modifier.scale_parameter(LocalParameter::Relief, factor);
        }
        modifier
    }
}

/// The overrides of each part of a selection, and then of its added ground.
#[derive(Clone, Default)]
pub struct PartOverrides {
    /// For each part, an index into `sets`. Empty without overrides.
    pub set_indices: Vec<usize>,
    sets: Vec<OverrideSet>,
}

impl PartOverrides {
    pub fn new(selection: &SceneSelection<'_>, settings: &Settings) -> Result<Self, PatternError> {
        let mut overrides = Self::default();
        if settings.overrides.is_empty() {
            return Ok(overrides);
        }
        let mut part_sets = vec![OverrideSet::default(); selection.scene.parts.len() + 1];
        for entry in &settings.overrides {
            for part in selection.find_matching_parts("override", &entry.pattern)? {
                part_sets[part].insert_value(entry.value);
            }
        }
        for set in part_sets {
            let index = overrides.sets.iter().position(|other| *other == set).unwrap_or(overrides.sets.len());
            overrides.sets.extend((index == overrides.sets.len()).then_some(set));
            overrides.set_indices.push(index);
        }
        Ok(overrides)
    }

    /// Returns the material of `part`, if it is overridden.
    pub fn get_preset(&self, part: usize) -> Option<Preset> {
        self.sets[*self.set_indices.get(part)?].material
    }

    /// Returns the modifier for each of `set_indices`.
    pub(super) fn build_modifiers(&self, snow: &SnowParameters, scene_preset: Preset) -> Vec<SnowModifier> {
        self.sets.iter().map(|set| set.build_modifier(snow, scene_preset)).collect()
    }
}
