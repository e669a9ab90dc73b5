//! Builds polygons for the shapes that USD defines by their dimensions.

use std::f64::consts::{FRAC_PI_2, TAU};

use openusd::usd::Prim;

use super::context::{Context, ReadResult};
use crate::mesh::{FaceSurface, PolygonMesh};

/// The number of segments of a circle, whose chords are then within 0.12% of its radius.
const SEGMENT_COUNT: u32 = 64;

/// Returns `None` if `type_name` is not that of a shape.
pub(super) fn build_shape(context: &Context, prim: &Prim, type_name: &str) -> ReadResult<Option<PolygonMesh>> {
    let get_length = |name: &str| context.get_number(prim, name).map(Option::unwrap_or_default);
    let get_radii = || -> ReadResult<[f64; 2]> {
        match type_name.ends_with("_1") {
            true => Ok([get_length("radiusBottom")?, get_length("radiusTop")?]),
            false => Ok([get_length("radius")?; 2]),
        }
    };
    let mut mesh = match type_name {
        "Cube" => build_cube(get_length("size")? / 2.0),
        "Plane" => {
            let [mut x, mut y] = [get_length("width")? / 2.0, get_length("length")? / 2.0];
            // The width is along X, or along Z if the axis is X.
            if context.get_token(prim, "axis")? != "Z" {
                (x, y) = (y, x);
            }
            build_faces(vec![[-x, -y, 0.0], [x, -y, 0.0], [x, y, 0.0], [-x, y, 0.0]], [[0, 1, 2, 3]])
        }
        "Sphere" => build_capsule(get_radii()?, 0.0),
        "Capsule" | "Capsule_1" => build_capsule(get_radii()?, get_length("height")? / 2.0),
        "Cone" | "Cylinder" | "Cylinder_1" => {
            let ([bottom, top], z) = (get_radii()?, get_length("height")? / 2.0);
            let top_rim = (type_name != "Cone").then_some([top, z]);
            revolve_profile(&[[0.0, -z], [bottom, -z]].into_iter().chain(top_rim).chain([[0.0, z]]).collect::<Vec<_>>())
        }
        _ => return Ok(None),
    };
    // Each shape is built around Z, and a cyclic permutation keeps its handedness.
    let shift = ["Z", "X", "Y"].into_iter().position({
        let axis = context.get_token(prim, "axis")?;
        move |name| name == axis
    });
    mesh.positions.iter_mut().for_each(|position| position.rotate_right(shift.unwrap_or(0)));
    Ok(Some(mesh))
}

fn build_faces<F: AsRef<[u32]>>(positions: Vec<[f64; 3]>, faces: impl IntoIterator<Item = F>) -> PolygonMesh {
    let mut mesh = PolygonMesh { positions, ..PolygonMesh::default() };
    for face in faces {
        mesh.corners.extend(face.as_ref());
        mesh.face_sizes.push(face.as_ref().len() as u32);
        mesh.face_surfaces.push(FaceSurface::Material(None));
    }
    mesh
}

fn build_cube(half_size: f64) -> PolygonMesh {
    let positions = (0..8).map(|corner| [1, 2, 4].map(|bit| if corner & bit == 0 { -half_size } else { half_size }));
    build_faces(
        positions.collect(),
        [[0, 2, 3, 1], [4, 5, 7, 6], [0, 1, 5, 4], [2, 6, 7, 3], [0, 4, 6, 2], [1, 3, 7, 5]],
    )
}

fn build_capsule([bottom_radius, top_radius]: [f64; 2], half_height: f64) -> PolygonMesh {
    let step_count = SEGMENT_COUNT / 4;
    let iter_angles = || (0..=step_count).map(move |step| FRAC_PI_2 * f64::from(step) / f64::from(step_count));
    let bottom = iter_angles().map(|angle| [bottom_radius * angle.sin(), -half_height - bottom_radius * angle.cos()]);
    let top = iter_angles().rev().map(|angle| [top_radius * angle.sin(), half_height + top_radius * angle.cos()]);
    // The two halves of a sphere share its equator.
    revolve_profile(&bottom.chain(top.skip(usize::from(half_height == 0.0))).collect::<Vec<_>>())
}

/// Revolves points of radius and height about Z. They ascend, and the first and the last lie on the axis.
fn revolve_profile(profile: &[[f64; 2]]) -> PolygonMesh {
    let last_ring = profile.len() as u32 - 1;
    let positions = profile.iter().flat_map(|&[radius, z]| {
        let angles = (0..SEGMENT_COUNT).map(|segment| TAU * f64::from(segment) / f64::from(SEGMENT_COUNT));
        angles.map(move |angle| [radius * angle.cos(), radius * angle.sin(), z])
    });
    let get_vertex = |[ring, segment]: [u32; 2]| {
        ring * SEGMENT_COUNT + if ring == 0 || ring == last_ring { 0 } else { segment % SEGMENT_COUNT }
    };
    let build_face = |index: u32| {
        let (ring, segment) = (index / SEGMENT_COUNT, index % SEGMENT_COUNT);
        let mut face = [[ring, segment], [ring, segment + 1], [ring + 1, segment + 1], [ring + 1, segment]]
            .map(get_vertex)
            .to_vec();
        face.dedup();
        face
    };
    build_faces(positions.collect(), (0..last_ring * SEGMENT_COUNT).map(build_face))
}
