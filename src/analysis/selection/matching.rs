//! Finds the parts that a pattern names, for the settings that do not change the selection.

use super::patterns::{PatternError, PatternSet};
use super::{SceneSelection, list_part_names};

impl SceneSelection<'_> {
    /// Returns the indices of the parts that `pattern` matches. The index after the last part is the added ground.
    ///
    /// A pattern that matches only ignored objects is valid, and gives no parts.
    pub fn find_matching_parts(&self, setting_name: &'static str, pattern: &str) -> Result<Vec<usize>, PatternError> {
        let scene = &*self.scene;
        let object_names = scene.objects.iter().flat_map(|object| [&object.name].into_iter().chain(&object.groups));
        let material_names = scene.materials.iter().map(|material| &material.name);
        let all_names = object_names.chain(material_names).chain(&self.ground_names).map(String::as_str);
        let patterns = PatternSet::new(setting_name, &[pattern.to_owned()], all_names)?;
        let ground_names = self.ground_names.iter().map(String::as_str).collect();
        let part_names = scene.parts.iter().map(|part| list_part_names(scene, part)).chain([ground_names]);
        Ok(part_names.enumerate().filter(|(_, names)| patterns.matches(names)).map(|(index, _)| index).collect())
    }
}
