//! Copies a subset of the parts of a scene.

use super::{Instance, Part, Scene};

impl Scene {
    /// Copies the scene with only `parts`, which must be in their original order. All instances of a mesh must keep
    /// the same parts, or none.
    pub(crate) fn extract_parts(&self, parts: &[&Part]) -> Scene {
        let mut subset = Scene {
            positions: self.positions.clone(),
            uvs: self.uvs.clone(),
            colours: self.colours.clone(),
            attributes: self.attributes.clone(),
            objects: self.objects.clone(),
            materials: self.materials.clone(),
            cameras: self.cameras.clone(),
            is_frame_known: self.is_frame_known,
            ..Scene::default()
        };
        for &part in parts {
            let first_triangle = subset.parts.last().map_or(0, |last| last.triangles.end);
            if self.placements.is_empty() {
                subset.triangles.extend_from_slice(&self.triangles[part.triangles.clone()]);
            } else {
                for placement in self.iter_placements(part.triangles.clone()) {
                    subset.add_placement(
                        placement.stored_triangles(),
                        placement.transform,
                        placement.is_winding_reversed,
                    );
                }
            }
            subset.parts.push(Part { triangles: first_triangle..first_triangle + part.triangles.len(), ..*part });
        }
        if !subset.placements.is_empty() {
            subset.triangles = self.triangles.clone();
        }
        let count_parts_before = |triangle: usize| parts.partition_point(|part| part.triangles.start < triangle);
        for instance in &self.instances {
            let part_range = count_parts_before(self.parts[instance.parts.start].triangles.start)
                ..count_parts_before(self.parts[instance.parts.end - 1].triangles.end);
            if !part_range.is_empty() {
                subset.instances.push(Instance { parts: part_range, ..*instance });
            }
        }
        subset
    }
}

#[cfg(test)]
mod tests {
    use nalgebra::{Matrix4, Vector3};

    use super::*;

    /// Builds three copies, along X, of a mesh with two parts of one triangle each.
    fn build_repeated_scene() -> Scene {
        let positions = vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.0, 0.0, 1.0]];
        let mut scene = Scene { parts: Vec::new(), ..Scene::from_mesh(positions, vec![[0, 1, 2], [0, 2, 3]]) };
        for (copy_index, stored_triangle) in [0, 1, 2].into_iter().flat_map(|index| [(index, 0), (index, 1)]) {
            let transform = Matrix4::new_translation(&Vector3::new(10.0 * f64::from(copy_index), 0.0, 0.0));
            let triangles = scene.add_placement(stored_triangle..stored_triangle + 1, Some(transform), copy_index == 1);
            scene.parts.push(Part { triangles, object: 0, material: None });
        }
        scene
    }

    #[test]
    fn a_subset_keeps_the_corners_of_its_parts_and_stores_them_once() {
        let scene = build_repeated_scene();
        assert_eq!(scene.placements.len(), 3, "the parts of a copy share a placement");
        let part_indices = [1, 2, 4, 5];
        let subset = scene.extract_parts(&part_indices.map(|index| &scene.parts[index]));
        assert_eq!((subset.triangle_count(), subset.triangles.len()), (4, 2));
        for (part, index) in subset.parts.iter().zip(part_indices) {
            assert_eq!(subset.corners(part.triangles.start), scene.corners(index));
        }
        assert_eq!(scene.extract_parts(&[]).triangle_count(), 0);
    }

    #[test]
    fn invalid_triangles_of_a_subset_are_found_by_their_placed_index() {
        let scene = build_repeated_scene();
        let mut subset = scene.extract_parts(&[0, 2, 5].map(|index| &scene.parts[index]));
        assert_eq!(subset.find_invalid_triangle(), None);
        subset.positions[3][0] = f64::NAN;
        assert_eq!(subset.find_invalid_triangle(), Some(2));
        subset.placements[1].transform = Some(Matrix4::repeat(f64::INFINITY));
        assert_eq!(subset.find_invalid_triangle(), Some(1));
        subset.placements[0].first_stored_triangle = 2;
        assert_eq!(subset.find_invalid_triangle(), Some(0));
    }
}
