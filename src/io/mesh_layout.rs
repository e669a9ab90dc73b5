//! Groups the parts of a scene into meshes and the objects that show them, for the formats that have instances.

use std::ops::Range;

use nalgebra::Matrix4;
use rustc_hash::FxHashMap;

use crate::mesh::compact_indices;
use crate::scene::Scene;

/// The stored triangles of one mesh that have one material.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Primitive {
    pub material: Option<usize>,
    stored_triangles: Vec<Range<usize>>,
}

impl Primitive {
    /// Returns its triangles, and the index in `scene.positions` of each vertex that they index.
    pub fn extract_triangles(&self, scene: &Scene) -> (Vec<[u32; 3]>, Vec<u32>) {
        let slices: Vec<_> = self.stored_triangles.iter().map(|range| &scene.triangles[range.clone()]).collect();
        let mut triangles = slices.concat();
        let used_vertices = compact_indices(&mut triangles);
        (triangles, used_vertices)
    }
}

/// The copies of one mesh that one object shows.
pub(super) struct MeshCopies {
    pub object: usize,
    pub mesh_index: usize,
    /// From stored positions to the scene's coordinates. Empty for one copy that is stored in those coordinates.
    pub transforms: Vec<Matrix4<f64>>,
}

pub(super) struct MeshLayout {
    pub meshes: Vec<Vec<Primitive>>,
    /// In the order of their objects.
    pub copies: Vec<MeshCopies>,
}

/// The material and the stored triangles of a part, or of a piece of one.
type Run = (Option<usize>, Range<usize>);

impl MeshLayout {
    pub fn new(scene: &Scene) -> Self {
        let mut layout = Self { meshes: Vec::new(), copies: Vec::new() };
        let mut mesh_indices = FxHashMap::default();
        let mut pieces: Vec<_> = (scene.parts.iter().filter(|part| !part.triangles.is_empty()))
            .flat_map(|part| scene.iter_placements(part.triangles.clone()).map(move |placement| (part, placement)))
            .collect();
        pieces.sort_by_key(|(part, placement)| (part.object, placement.transform.is_some()));
        // The pieces of one copy are in stored order, which separates coincident copies.
        let copies = pieces.chunk_by(|(part, placement), (next_part, next)| {
            (part.object, placement.transform) == (next_part.object, next.transform)
                && (next.transform.is_none() || placement.stored_triangles().end <= next.first_stored_triangle)
        });
        for copy in copies {
            let (object, transform) = (copy[0].0.object, copy[0].1.transform);
            let runs: Vec<Run> = copy.iter().map(|(part, piece)| (part.material, piece.stored_triangles())).collect();
            let mesh_index = *mesh_indices.entry((transform.is_some(), runs)).or_insert_with_key(|(_, runs)| {
                layout.meshes.push(group_by_material(runs.clone()));
                layout.meshes.len() - 1
            });
            match layout.copies.last_mut() {
                Some(last) if (last.object, last.mesh_index) == (object, mesh_index) => {
                    last.transforms.extend(transform);
                }
                _ => layout.copies.push(MeshCopies { object, mesh_index, transforms: Vec::from_iter(transform) }),
            }
        }
        layout
    }
}

fn group_by_material(mut runs: Vec<Run>) -> Vec<Primitive> {
    runs.sort_by_key(|(material, _)| *material);
    let create_primitive = |runs: &[Run]| Primitive {
        material: runs[0].0,
        stored_triangles: runs.iter().map(|(_, triangles)| triangles.clone()).collect(),
    };
    runs.chunk_by(|a, b| a.0 == b.0).map(create_primitive).collect()
}
