//! The cabin and a stand of conifers below a summit, on 3 km of eroded fractal terrain.

use glam::{Affine3A, Vec2, Vec3, Vec3Swizzles, vec2, vec3};
use snowlay::Length;
use snowlay::terrain::{DiamondSquare, Erosion, Heightmap, Meshing, Source};

use crate::model::{Model, Shading};
use crate::palette::STONES;
use crate::shapes::{compute_direction, create_transform};
use crate::{cabin, props, trees};

const RESOLUTION: usize = 257;
const TERRAIN_WIDTH: f32 = 3072.0;
const CELL_SIZE: f32 = TERRAIN_WIDTH / (RESOLUTION - 1) as f32;
const INITIAL_HEIGHT: f64 = 1050.0;
const MAX_MESH_ERROR: f64 = 2.5;
const EROSION_STEP_COUNT: usize = 30;
/// The horizontal distance from the summit to the cabin, in metres.
const SUMMIT_DISTANCE: f32 = 1200.0;
/// The terrain is level within the first distance from the cabin, and unchanged beyond the second.
const PAD_RADII: [f32; 2] = [70.0, 260.0];
/// The summit lies behind the cabin for a viewer this many degrees from +Z towards +X.
const VIEW_AZIMUTH: f32 = 35.0;
/// The X, Z and height of each conifer as that viewer sees it, with X to the right and Z towards them.
const CONIFERS: [(f32, f32, f32); 12] = [
    (-7.5, -3.0, 8.2),
    (-10.5, 1.5, 5.0),
    (-13.0, -9.0, 10.0),
    (-19.0, -4.0, 7.5),
    (-21.0, -22.0, 9.0),
    (-30.0, -34.0, 10.5),
    (7.5, -7.0, 6.0),
    (12.0, -3.0, 8.5),
    (16.0, -16.0, 9.5),
    (24.0, -26.0, 8.0),
    (30.0, -40.0, 10.0),
    (9.0, -45.0, 7.0),
];

/// Builds the whole scene, with the cabin at the origin.
pub fn build_mountain_cabin(model: &mut Model) {
    let (positions, triangles) = generate_terrain();
    let create_ground_transform = |x: f32, z: f32, degrees: f32| -> Affine3A {
        // Each object is 3 cm below the ground, so that it leaves no gap on a slope.
        create_transform(vec3(x, interpolate_height(&positions, &triangles, vec2(x, z)) - 0.03, z), degrees)
    };
    model.with_transform(create_transform(Vec3::ZERO, VIEW_AZIMUTH), |model| {
        model.begin_object("mountain");
        let vertices = model.add_vertices(positions.iter().copied());
        for triangle in &triangles {
            model.add_face(triangle.map(|vertex| vertices[vertex as usize]), STONES[1], Shading::Smooth);
        }
        model.with_transform(create_ground_transform(0.0, 0.0, -50.0), cabin::build_cabin);
        for (index, (x, z, height)) in CONIFERS.into_iter().enumerate() {
            model.begin_object(&format!("conifer_{}", index + 1));
            model.with_transform(create_ground_transform(x, z, 0.0), |model| trees::build_conifer(model, height));
        }
        model.begin_object("woodpile");
        model.with_transform(create_ground_transform(-3.2, 3.6, -32.0), props::build_woodpile);
        model.begin_object("lamp_post");
        model.with_transform(create_ground_transform(5.3, 5.5, 20.0), props::build_lamp_post);
    });
}

/// Returns the vertices and triangles of the terrain, with the cabin's site at the origin and the summit towards -Z.
fn generate_terrain() -> (Vec<Vec3>, Vec<[u32; 3]>) {
    let fractal = DiamondSquare {
        resolution: Some(RESOLUTION),
        size: Some(Length::from_metres(TERRAIN_WIDTH.into())),
        height: Some(Length::from_metres(INITIAL_HEIGHT)),
        island: true,
        seed: Some(3),
        ..DiamondSquare::default()
    };
    let mut heightmap = fractal.heightmap(&mut Vec::new()).expect("the options are valid");
    heightmap.erode(&Erosion { erode: Some(EROSION_STEP_COUNT), ..Erosion::default() }).expect("the options are valid");
    heightmap.sea_level = None;
    let (summit, site) = (find_summit(&heightmap), find_cabin_site(&heightmap));
    let pad_height = get_height(&heightmap, site);
    for (cell, height) in heightmap.heights.iter_mut().enumerate() {
        let t = ((get_position(cell).distance(site) - PAD_RADII[0]) / (PAD_RADII[1] - PAD_RADII[0])).clamp(0.0, 1.0);
        *height = (*height - pad_height) * t * t * (3.0 - 2.0 * t);
    }
    let meshing = Meshing { max_error: Some(Length::from_metres(MAX_MESH_ERROR)) };
    let mesh = heightmap.triangulate(&meshing).expect("the options are valid");
    let rotation = Vec2::from_angle((summit - site).angle_to(Vec2::NEG_Y));
    let compute_vertex = |&[column, row]: &[u16; 2]| {
        let xz = rotation.rotate(vec2(column.into(), row.into()) * CELL_SIZE - site);
        vec3(xz.x, heightmap.at(column.into(), row.into()), xz.y)
    };
    (mesh.cells.iter().map(compute_vertex).collect(), mesh.triangles)
}

fn get_position(cell: usize) -> Vec2 {
    vec2((cell % RESOLUTION) as f32, (cell / RESOLUTION) as f32) * CELL_SIZE
}

fn get_height(heightmap: &Heightmap, position: Vec2) -> f32 {
    let cell = (position / CELL_SIZE).round();
    heightmap.at(cell.x as usize, cell.y as usize)
}

fn find_summit(heightmap: &Heightmap) -> Vec2 {
    let cells = heightmap.heights.iter().enumerate();
    get_position(cells.max_by(|a, b| a.1.total_cmp(b.1)).expect("the heightmap has cells").0)
}

/// Returns the position at `SUMMIT_DISTANCE` from the summit that is furthest from the terrain's border.
fn find_cabin_site(heightmap: &Heightmap) -> Vec2 {
    let summit = find_summit(heightmap);
    let compute_offset = |position: &Vec2| (*position - 0.5 * TERRAIN_WIDTH).abs().max_element();
    let candidates = (0..64).map(|step| summit + compute_direction(step as f32 / 64.0).xz() * SUMMIT_DISTANCE);
    candidates.min_by(|a, b| compute_offset(a).total_cmp(&compute_offset(b))).expect("there are candidates")
}

/// Returns the height of the triangle over `xz`.
fn interpolate_height(positions: &[Vec3], triangles: &[[u32; 3]], xz: Vec2) -> f32 {
    let interpolate_triangle = |triangle: &[u32; 3]| {
        let [a, b, c] = triangle.map(|vertex| positions[vertex as usize]);
        let areas = Vec3::from([(b, c), (c, a), (a, b)].map(|(from, to)| (from.xz() - xz).perp_dot(to.xz() - xz)));
        let weights = areas / areas.element_sum();
        (weights.min_element() >= 0.0).then(|| weights.dot(vec3(a.y, b.y, c.y)))
    };
    triangles.iter().find_map(interpolate_triangle).expect("the position lies on the terrain")
}
