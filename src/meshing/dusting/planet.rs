//! Moves a dusting from the charts of a planet to world space.

use super::sample_mesh::SampleMesh;
use crate::analysis::CubeAtlas;

/// Removes the triangles of `mesh` that lie in the padding of a chart, and unprojects the others.
pub(super) fn unproject_mesh(mesh: &mut SampleMesh, atlas: &CubeAtlas, lattice_spacing: f32) {
    let lattice = atlas.create_lattice(lattice_spacing);
    let SampleMesh { vertices, triangles } = mesh;
    triangles.retain(|triangle| {
        let cells = triangle.map(|vertex| {
            let position = vertices[vertex as usize].point.position / lattice_spacing;
            glam::Vec2::new(position.x, position.z).round().as_ivec2()
        });
        lattice.classify_box(cells[0].min(cells[1]).min(cells[2]), cells[0].max(cells[1]).max(cells[2])).0
    });
    for point in vertices.iter_mut().map(|vertex| &mut vertex.point) {
        let [position, tip] = [0.0, f64::from(lattice_spacing)]
            .map(|distance| atlas.point_to_world(point.position.as_dvec3() + point.normal.as_dvec3() * distance));
        (point.position, point.normal) = (position.as_vec3(), (tip - position).normalize().as_vec3());
    }
}
