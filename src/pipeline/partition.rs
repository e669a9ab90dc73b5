//! Assigns the snow on each scene triangle to an output mesh.

use std::collections::BTreeMap;

use super::analyzed_scene::AnalyzedScene;
use super::parameters::{PartOverrides, ResolvedParameters};
use super::sharing::{InstanceGroup, SnowSharing};
use crate::meshing::HIDDEN_PARTITION;
use crate::scene::{AddedInstance, Scene};
use crate::settings::{Preset, Split};

/// The partition of snow that is not split by object, or that lies on added ground.
const DEFAULT_PARTITION: u32 = u32::MAX;

/// Partition ids are object indices, followed by the indices of the instance groups and of the material variants.
pub(super) struct MeshPartition<'a> {
    scene: &'a Scene,
    instance_groups: &'a [InstanceGroup],
    /// The partition id of each scene part, and optionally of added ground. Empty if all snow is in the default partition.
    part_ids: Vec<u32>,
    /// The parts with an overridden material: the partition that they were split from, and that material.
    material_variants: Vec<(u32, Preset)>,
    is_split_by_object: bool,
}

/// Where the mesh of a partition is attached in the scene hierarchy.
pub(super) struct MeshAttachment {
    /// The name of the supporting object, if the partition has only one.
    pub support_name: Option<String>,
    pub parent: Option<usize>,
    pub instances: Vec<AddedInstance>,
}

impl<'a> MeshPartition<'a> {
    pub fn new(scene: &'a Scene, sharing: &'a SnowSharing, is_split_by_object: bool) -> Self {
        let instance_groups = &sharing.groups;
        let mut part_ids = Vec::new();
        if is_split_by_object || !instance_groups.is_empty() {
            part_ids.extend(
                scene.parts.iter().map(|part| if is_split_by_object { part.object as u32 } else { DEFAULT_PARTITION }),
            );
        }
        for (group_index, group) in instance_groups.iter().enumerate() {
            part_ids[group.prototype.parts.clone()].fill((scene.objects.len() + group_index) as u32);
            group.copies.iter().for_each(|(copy, _)| part_ids[copy.parts.clone()].fill(HIDDEN_PARTITION));
        }
        Self { scene, instance_groups, part_ids, material_variants: Vec::new(), is_split_by_object }
    }

    /// Returns the partition of a run's output.
    pub fn from_parameters(analyzed: &'a AnalyzedScene<'_>, parameters: &'a ResolvedParameters) -> Self {
        let is_split_by_object = parameters.settings.split == Some(Split::Object);
        Self::new(&analyzed.selection.scene, &parameters.sharing, is_split_by_object)
            .split_by_material(&parameters.overrides)
    }

    /// Moves the parts with an overridden material to partitions of their own, since a mesh has one material.
    fn split_by_material(mut self, overrides: &PartOverrides) -> Self {
        let (mut variant_ids, first_id) = (BTreeMap::new(), self.get_first_variant_id());
        for part in 0..overrides.set_indices.len() {
            let Some(preset) = overrides.get_preset(part) else { continue };
            self.part_ids.resize(overrides.set_indices.len(), DEFAULT_PARTITION);
            let source_id = self.part_ids[part];
            if Self::is_visible(source_id) {
                self.part_ids[part] = *variant_ids.entry((source_id, preset)).or_insert_with(|| {
                    self.material_variants.push((source_id, preset));
                    (first_id + self.material_variants.len() - 1) as u32
                });
            }
        }
        self
    }

    fn get_first_variant_id(&self) -> usize {
        self.scene.objects.len() + self.instance_groups.len()
    }

    fn find_variant(&self, partition_id: u32) -> Option<(u32, Preset)> {
        self.material_variants.get((partition_id as usize).checked_sub(self.get_first_variant_id())?).copied()
    }

    /// Returns the id that a partition had before [`split_by_material`](Self::split_by_material).
    fn get_source_id(&self, partition_id: u32) -> u32 {
        self.find_variant(partition_id).map_or(partition_id, |(source_id, _)| source_id)
    }

    /// Returns the material of a partition, if it is overridden.
    pub fn find_preset(&self, partition_id: u32) -> Option<Preset> {
        self.find_variant(partition_id).map(|(_, preset)| preset)
    }

    pub fn get_partition_id(&self, triangle: u32) -> u32 {
        if self.part_ids.is_empty() {
            return DEFAULT_PARTITION;
        }
        self.part_ids.get(self.scene.find_part_index(triangle as usize)).copied().unwrap_or(DEFAULT_PARTITION)
    }

    pub fn is_visible(partition_id: u32) -> bool {
        partition_id != HIDDEN_PARTITION
    }

    /// Returns how many times the mesh of a partition is drawn.
    pub fn count_copies(&self, partition_id: u32) -> usize {
        1 + self.find_group(partition_id).map_or(0, |group| group.copies.len())
    }

    fn find_group(&self, partition_id: u32) -> Option<&'a InstanceGroup> {
        self.instance_groups.get((self.get_source_id(partition_id) as usize).checked_sub(self.scene.objects.len())?)
    }

    pub fn find_attachment(&self, partition_id: u32) -> MeshAttachment {
        let (scene, group) = (self.scene, self.find_group(partition_id));
        let object_index = group
            .map_or(self.get_source_id(partition_id) as usize, |group| scene.parts[group.prototype.parts.start].object);
        let get_parent = |object_index: usize| {
            (self.is_split_by_object && object_index < scene.objects.len()).then_some(object_index)
        };
        let copies = group.iter().flat_map(|group| &group.copies);
        MeshAttachment {
            support_name: scene.objects.get(object_index).map(|object| object.name.clone()),
            parent: get_parent(object_index),
            instances: copies
                .map(|(copy, transform)| AddedInstance {
                    transform: *transform,
                    parent: get_parent(scene.parts[copy.parts.start].object),
                })
                .collect(),
        }
    }
}
