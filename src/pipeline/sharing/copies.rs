//! Finds and measures the copies of each repeated mesh.

use std::collections::BTreeMap;

use glam::Vec3;
use rayon::prelude::*;

use crate::analysis::SceneSelection;
use crate::math::Bounds;
use crate::scene::{Instance, LocalTransform, Scene};

/// The minimum ratio of a shareable copy's height to its width. The snow on flatter copies, such as paving, is
/// continuous with that of their neighbours. Tuned by eye.
const MIN_HEIGHT_PER_WIDTH: f32 = 0.25;

/// An instance of a repeated mesh, measured in local coordinates.
#[derive(Clone, Copy)]
pub(super) struct MeshCopy<'a> {
    pub instance: &'a Instance,
    pub bounds: Bounds,
    /// The horizontal area of its upward faces, summed over all levels, in m².
    pub upward_area: f32,
}

impl<'a> MeshCopy<'a> {
    fn measure(scene: &Scene, transform: &LocalTransform, instance: &'a Instance) -> Self {
        let (mut bounds, mut areas_by_winding) = (Bounds::EMPTY, [0.0_f32; 2]);
        for corners in
            scene.parts[instance.parts.clone()].iter().flat_map(|part| scene.iter_corners(part.triangles.clone()))
        {
            let [a, b, c]: [Vec3; 3] = corners.map(|corner| transform.to_local(corner));
            let signed_area = (b - a).cross(c - a).y / 2.0;
            areas_by_winding[usize::from(signed_area < 0.0)] += signed_area.abs();
            bounds = bounds.union(Bounds::from_points([a, b, c]));
        }
        // The two sums are equal for a closed mesh, and an open mesh may have either winding.
        Self { instance, bounds, upward_area: areas_by_winding[0].max(areas_by_winding[1]) }
    }

    pub fn is_shareable(&self) -> bool {
        let size = self.bounds.size();
        size.y > MIN_HEIGHT_PER_WIDTH * size.x.max(size.z)
    }
}

/// Returns the copies of each mesh that has several. Instances with a bare part are left out, and those whose
/// parts differ in `get_part_key` count as different meshes.
pub(super) fn collect_copies<'a, Key: Ord>(
    selection: &'a SceneSelection<'_>,
    transform: &LocalTransform,
    get_part_key: impl Fn(usize) -> Key,
) -> Vec<Vec<MeshCopy<'a>>> {
    let scene: &Scene = &selection.scene;
    let mut instances_by_shape: BTreeMap<(usize, Vec<Key>), Vec<&Instance>> = BTreeMap::new();
    for instance in &scene.instances {
        if !selection.is_part_bare[instance.parts.clone()].contains(&true) {
            let part_keys = instance.parts.clone().map(&get_part_key).collect();
            instances_by_shape.entry((instance.mesh_id, part_keys)).or_default().push(instance);
        }
    }
    instances_by_shape
        .into_values()
        .filter(|instances| instances.len() > 1)
        .map(|instances| {
            instances.into_par_iter().map(|instance| MeshCopy::measure(scene, transform, instance)).collect()
        })
        .collect()
}
