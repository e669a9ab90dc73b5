//! Invariants of every result, for any scene and settings.

use nalgebra::Vector3;
use snowlay::scene::{AddedMesh, Up};
use snowlay::{Cover, Volume};

use crate::common::assertions::assert_near;
use crate::common::welded_mesh::WeldedMesh;

pub fn assert_invariants(cover: &Cover) {
    cover.meshes().iter().for_each(assert_valid_attributes);
    assert_volume_conserved(cover.report.volume);
    let count_triangles = |meshes: &[AddedMesh]| {
        meshes.iter().map(|mesh| mesh.triangles.len() * (1 + mesh.instances.len())).sum::<usize>()
    };
    assert_eq!(cover.report.triangles.snow, count_triangles(&cover.snow));
    assert_eq!(cover.report.triangles.dusting, count_triangles(&cover.dusting) + count_triangles(&cover.wet_fringe));
    for mesh in &cover.snow {
        assert_valid_solid(mesh, cover.report.settings.up == Some(Up::Radial));
    }
}

/// Asserts that no edge of the solid snow has more than two triangles of one shell.
pub fn assert_manifold(cover: &Cover) {
    for mesh in &cover.snow {
        WeldedMesh::new(&mesh.positions, &mesh.triangles).assert_closed_manifold();
    }
}

/// The volume enclosed by all shells of all meshes.
pub fn compute_total_volume(snow: &[AddedMesh]) -> f64 {
    snow.iter().flat_map(|mesh| WeldedMesh::new(&mesh.positions, &mesh.triangles).compute_volumes().into_values()).sum()
}

fn assert_valid_attributes(mesh: &AddedMesh) {
    let AddedMesh { name, positions, normals, uvs, opacities, depths, triangles, .. } = mesh;
    assert!(positions.as_flattened().iter().all(|value| value.is_finite()), "{name} has a non-finite position");
    assert!(triangles.as_flattened().iter().all(|&vertex| (vertex as usize) < positions.len()));
    assert_eq!(normals.len(), positions.len());
    for &normal in normals {
        // The glTF validator's tolerance is about five times larger.
        assert!((Vector3::from(normal).norm() - 1.0).abs() < 1e-3, "{name} has the non-unit normal {normal:?}");
    }
    assert!([uvs.len(), opacities.len(), depths.len()].iter().all(|count| [0, positions.len()].contains(count)));
    assert!(uvs.as_flattened().iter().all(|value| value.is_finite()), "{name} has a non-finite UV");
    assert_eq!(opacities.iter().find(|opacity| !(0.0..=1.0).contains(*opacity)), None, "invalid opacity in {name}");
    assert_eq!(depths.iter().find(|depth| !(0.0..f32::INFINITY).contains(*depth)), None, "invalid depth in {name}");
}

/// Asserts that each shell of `mesh` is closed, consistently wound and outward-facing.
fn assert_valid_solid(mesh: &AddedMesh, is_radial: bool) {
    let welded_mesh = WeldedMesh::new(&mesh.positions, &mesh.triangles);
    assert_eq!(welded_mesh.find_unbalanced_edge(), None, "an edge is open or inconsistently wound");
    let volumes = welded_mesh.compute_volumes();
    let max_volume = volumes.values().copied().fold(0.0, f64::max);
    for (vertex, volume) in volumes {
        // Snow that encloses a planet has an inner shell, which faces the centre and so has a negative volume.
        let is_inner_shell = is_radial && (-max_volume..-0.5 * max_volume).contains(&volume);
        let position = mesh.positions[vertex];
        assert!(volume > 0.0 || is_inner_shell, "the shell at {position:?} has a volume of {volume}");
    }
}

fn assert_volume_conserved(volume: Volume) {
    let terms = [volume.resting, volume.dusting, volume.melted, volume.left_scene];
    // Depths are f32, whose relative rounding error is 6e-8.
    let tolerance = 1e-6 * volume.fallen;
    assert!(terms.iter().all(|&term| term >= 0.0), "{volume:?}");
    assert_near(terms.iter().sum(), volume.fallen, tolerance);
    assert_near(volume.residual, 0.0, tolerance);
}
