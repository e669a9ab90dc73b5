//! Projects the space around a centre onto flat charts, so that up is +Y everywhere and columns are vertical lines.
//!
//! The six faces of a cube around the centre become six square charts, in a grid with gaps between them. A chart's X
//! and Z are angles (the equiangular cubed sphere of Ronchi, Iacono and Paolucci 1996), scaled to metres at its centre,
//! and Y is the height above the mean radius. Towards its corners a chart stretches lengths by up to 50%.
//!
//! World positions are in the local coordinates of a [`LocalTransform`], in metres.

use std::f64::consts::FRAC_PI_2;

use glam::{DMat3, DQuat, DVec2, DVec3, IVec2, IVec3, Mat2, Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use crate::mesh::bisect_triangle;
use crate::scene::{LocalTransform, Part, Scene};

/// For each face, the cube axes that correspond to the X, Y and Z of its chart.
const FACE_AXES: [[IVec3; 3]; 6] = [
    [IVec3::X, IVec3::Y, IVec3::Z],
    [IVec3::Y, IVec3::Z, IVec3::X],
    [IVec3::Z, IVec3::X, IVec3::Y],
    [IVec3::Z, IVec3::NEG_Y, IVec3::X],
    [IVec3::X, IVec3::NEG_Z, IVec3::Y],
    [IVec3::Y, IVec3::NEG_X, IVec3::Z],
];
/// The charts are arranged in a grid with this many columns and rows.
const GRID_SIZE: IVec2 = IVec2::new(3, 2);
/// The distance between the centres of adjacent charts, in half side lengths. It separates their padded regions.
const CHART_PITCH_IN_HALF_SIDES: i32 = 3;
/// A chart includes geometry up to this many side lengths from its centre, so that geometry past its edge still
/// occludes flakes. Tuned by eye.
const PADDED_HALF_EXTENT: f64 = 0.6;
/// An edge is bisected while its projection deviates from a straight line by more than this fraction of the radius.
/// Tuned by eye.
const MAX_SAGITTA_PER_RADIUS: f64 = 3e-5;
/// Triangles within this fraction of the radius from the centre are discarded, as the projection is singular there.
const CORE_RADIUS_FRACTION: f64 = 0.05;
/// A scene is off-centre if its origin is further from the centre than this fraction of the radius.
const OFF_CENTRE_RADIUS_FRACTION: f64 = 0.5;
/// The default direction of the first face, and the cube's rotation about it in radians. The values are arbitrary, so
/// that the lattice is not aligned with the vertices and edges of an axis-aligned model.
const DEFAULT_FIRST_FACE_DIRECTION: DVec3 = DVec3::new(0.093, 0.98, 0.171);
const CUBE_ROLL_ANGLE: f64 = 0.37;
/// The number of lattice cells along a chart's side is a multiple of this, so that the chart's centre and edges have
/// even lattice coordinates.
const CELLS_PER_BLOCK: f64 = 4.0;
/// The minimum number of such blocks along a chart's side.
const MIN_BLOCKS_PER_SIDE: f64 = 4.0;
/// The finite-difference step of a chart's tangents, as a fraction of the radius.
const TANGENT_STEP_PER_RADIUS: f64 = 1e-5;

/// The mapping between world positions and the six charts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CubeAtlas {
    pub centre: DVec3,
    /// The area-weighted mean distance of the scene's surface from `centre`.
    pub radius: f64,
    cube_to_world: DMat3,
}

/// A vertex of a triangle during subdivision and projection.
#[derive(Clone, Copy)]
struct Vertex {
    /// Relative to the centre before projection, and in chart coordinates after it.
    position: DVec3,
    uv: Vec2,
}

impl CubeAtlas {
    /// `transform` must put the centre of the scene's bounding box at the origin.
    pub fn new(scene: &Scene, transform: &LocalTransform, centre: DVec3) -> Self {
        let radius = compute_mean_radius(scene, transform, centre);
        // An off-centre scene goes at the centre of the first chart, where `f32` has the highest precision.
        let is_off_centre = centre.length() > OFF_CENTRE_RADIUS_FRACTION * radius;
        let first_face_direction = if is_off_centre { -centre } else { DEFAULT_FIRST_FACE_DIRECTION };
        let rotation = DQuat::from_rotation_arc(DVec3::Y, first_face_direction.normalize())
            * DQuat::from_rotation_y(CUBE_ROLL_ANGLE);
        Self { centre, radius, cube_to_world: DMat3::from_quat(rotation) }
    }

    /// Converts a point from chart coordinates to world coordinates.
    pub fn point_to_world(&self, point: DVec3) -> DVec3 {
        let grid_cell = (point.xz() / self.chart_pitch()).round().clamp(DVec2::ZERO, (GRID_SIZE - 1).as_dvec2());
        let face = (grid_cell.x + f64::from(GRID_SIZE.x) * grid_cell.y) as usize;
        let tangents = ((point.xz() - self.get_chart_centre(face)) / self.radius).map(f64::tan);
        let direction = self.get_face_basis(face) * DVec3::new(tangents.x, 1.0, tangents.y).normalize();
        self.centre + direction * (self.radius + point.y)
    }

    /// Returns the derivatives of the world position along the chart's X and Z at `point`.
    pub fn compute_tangents(&self, point: DVec3) -> [DVec3; 2] {
        let (origin, step) = (self.point_to_world(point), TANGENT_STEP_PER_RADIUS * self.radius);
        [DVec3::X, DVec3::Z].map(|axis| (self.point_to_world(point + axis * step) - origin) / step)
    }

    /// Returns the map from metres, along two perpendicular horizontal directions at `point`, to chart coordinates.
    pub fn compute_chart_scale(&self, point: Vec3) -> Mat2 {
        let [x_tangent, z_tangent] = self.compute_tangents(point.as_dvec3());
        let z_in_frame = DVec2::new(z_tangent.dot(x_tangent.normalize()), z_tangent.reject_from(x_tangent).length());
        Mat2::from_cols(Vec2::X * x_tangent.length() as f32, z_in_frame.as_vec2()).inverse()
    }

    /// Projects a world triangle onto each chart that includes it. The triangle is not subdivided, so it must be small.
    pub fn project_triangle(&self, corners: [Vec3; 3]) -> impl Iterator<Item = [Vec3; 3]> {
        self.project_offsets(corners.map(|corner| corner.as_dvec3() - self.centre))
            .map(|projection| projection.map(DVec3::as_vec3))
    }

    /// Projects `scene` onto the charts, keeping its parts, objects and materials.
    pub fn project_scene(&self, scene: &Scene, transform: &LocalTransform) -> Scene {
        let mut projected =
            Scene { objects: scene.objects.clone(), materials: scene.materials.clone(), ..Scene::default() };
        for part in &scene.parts {
            let vertices: Vec<Vertex> = part
                .triangles
                .clone()
                .into_par_iter()
                .flat_map_iter(|triangle| {
                    let (corners, vertices) = (scene.corners(triangle), scene.get_vertices(triangle));
                    self.subdivide_and_project([0, 1, 2].map(|corner| Vertex {
                        position: to_world_position(transform, corners[corner].into()) - self.centre,
                        uv: scene.uvs.get(vertices[corner] as usize).copied().unwrap_or_default().into(),
                    }))
                })
                .collect();
            let first_triangle = projected.positions.len() / 3;
            projected.positions.extend(vertices.iter().map(|vertex| vertex.position.to_array()));
            if !scene.uvs.is_empty() {
                projected.uvs.extend(vertices.iter().map(|vertex| vertex.uv.to_array()));
            }
            projected.parts.push(Part { triangles: first_triangle..projected.positions.len() / 3, ..*part });
        }
        projected.triangles = (0..projected.positions.len() as u32 / 3)
            .map(|triangle| [0, 1, 2].map(|corner| 3 * triangle + corner))
            .collect();
        projected
    }

    /// Returns the largest spacing up to `requested_spacing` at which the edges of the charts are lattice lines.
    pub fn fit_spacing(&self, requested_spacing: f32) -> f32 {
        let block_count = self.count_blocks_per_side(requested_spacing).ceil().max(MIN_BLOCKS_PER_SIDE);
        (self.side_length() / (CELLS_PER_BLOCK * block_count)) as f32
    }

    /// Returns the charts in lattice coordinates. `spacing` must be a result of [`fit_spacing`](Self::fit_spacing).
    pub fn create_lattice(&self, spacing: f32) -> ChartLattice {
        ChartLattice { half_side: (CELLS_PER_BLOCK / 2.0 * self.count_blocks_per_side(spacing).round()) as i32 }
    }

    fn count_blocks_per_side(&self, spacing: f32) -> f64 {
        self.side_length() / (CELLS_PER_BLOCK * f64::from(spacing))
    }

    fn side_length(&self) -> f64 {
        FRAC_PI_2 * self.radius
    }

    fn chart_pitch(&self) -> f64 {
        f64::from(CHART_PITCH_IN_HALF_SIDES) / 2.0 * self.side_length()
    }

    fn get_chart_centre(&self, face: usize) -> DVec2 {
        get_grid_cell(face).as_dvec2() * self.chart_pitch()
    }

    /// Returns the rotation from the axes of a face's chart to world axes.
    fn get_face_basis(&self, face: usize) -> DMat3 {
        let [x, y, z] = FACE_AXES[face].map(|axis| axis.as_dvec3());
        self.cube_to_world * DMat3::from_cols(x, y, z)
    }

    /// Projects a triangle, given by its corners' `offsets` from the centre, onto each chart that includes it.
    fn project_offsets(&self, offsets: [DVec3; 3]) -> impl Iterator<Item = [DVec3; 3]> {
        let max_tangent = (PADDED_HALF_EXTENT * FRAC_PI_2).tan();
        (0..FACE_AXES.len()).filter_map(move |face| {
            let face_corners = offsets.map(|offset| self.get_face_basis(face).transpose() * offset);
            let is_included = face_corners.iter().all(|corner| corner.y > 0.0)
                && face_corners.iter().any(|corner| corner.xz().abs().max_element() < max_tangent * corner.y);
            is_included.then(|| {
                face_corners.map(|corner| {
                    let xz = self.get_chart_centre(face) + (corner.xz() / corner.y).map(f64::atan) * self.radius;
                    DVec3::new(xz.x, corner.length() - self.radius, xz.y)
                })
            })
        })
    }

    /// Subdivides a triangle until its projection is nearly flat, and returns three vertices per projected triangle.
    fn subdivide_and_project(&self, corners: [Vertex; 3]) -> Vec<Vertex> {
        let mut vertices = Vec::new();
        bisect_triangle(corners, &|corners| self.select_curved_edge(corners), &mut |leaf| {
            if !self.is_in_core(leaf) {
                for positions in self.project_offsets(leaf.map(|vertex| vertex.position)) {
                    vertices.extend([0, 1, 2].map(|corner| Vertex { position: positions[corner], ..leaf[corner] }));
                }
            }
        });
        vertices
    }

    /// Returns the edge with the largest projected sagitta and its midpoint, if the sagitta exceeds the tolerance.
    ///
    /// The sagitta depends only on the edge, so adjacent triangles split it alike and leave no cracks.
    fn select_curved_edge(&self, corners: [Vertex; 3]) -> Option<(usize, Vertex)> {
        let radii = corners.map(|vertex| vertex.position.length().max(CORE_RADIUS_FRACTION * self.radius));
        let sagittas = DVec3::from_array([0, 1, 2].map(|start| {
            let end = (start + 1) % 3;
            let [a, b] = [start, end].map(|corner| corners[corner].position / radii[corner]);
            // An arc with angle θ and radius r has the sagitta r θ² / 8.
            a.distance_squared(b) * radii[start].max(radii[end]) / 8.0
        }));
        if sagittas.max_element() <= MAX_SAGITTA_PER_RADIUS * self.radius || self.is_in_core(corners) {
            return None;
        }
        let edge = sagittas.max_position();
        let [a, b] = [corners[edge], corners[(edge + 1) % 3]];
        Some((edge, Vertex { position: a.position.midpoint(b.position), uv: a.uv.midpoint(b.uv) }))
    }

    fn is_in_core(&self, corners: [Vertex; 3]) -> bool {
        corners.iter().all(|vertex| vertex.position.length() < CORE_RADIUS_FRACTION * self.radius)
    }
}

/// Returns the column and row of a face's chart.
fn get_grid_cell(face: usize) -> IVec2 {
    IVec2::new(face as i32 % GRID_SIZE.x, face as i32 / GRID_SIZE.x)
}

fn to_world_position(transform: &LocalTransform, position: [f64; 3]) -> DVec3 {
    DVec3::from_array((transform.frame.to_metres(position) - transform.origin).into())
}

/// Returns the mean distance of the triangles' corners from `centre`, weighted by triangle area.
fn compute_mean_radius(scene: &Scene, transform: &LocalTransform, centre: DVec3) -> f64 {
    let (mut weighted_sum, mut total_weight) = (0.0, 0.0);
    for corners in scene.iter_corners(0..scene.triangle_count()) {
        let [a, b, c] = corners.map(|corner| to_world_position(transform, corner));
        let weight = (b - a).cross(c - a).length() + f64::MIN_POSITIVE;
        weighted_sum += weight * [a, b, c].map(|corner| corner.distance(centre)).iter().sum::<f64>();
        total_weight += 3.0 * weight;
    }
    weighted_sum / total_weight
}

/// The charts in integer lattice coordinates, without their padding.
#[derive(Clone, Copy)]
pub struct ChartLattice {
    /// Half of a chart's side length, in lattice cells.
    half_side: i32,
}

impl ChartLattice {
    /// Returns whether the box from `min` to `max` overlaps a chart, and whether it overlaps the edge of a chart.
    pub fn classify_box(&self, min: IVec2, max: IVec2) -> (bool, bool) {
        self.iter_chart_centres().fold((false, false), |(overlaps_chart, overlaps_edge), (_, centre)| {
            let (min, max) = (min - centre, max - centre);
            let is_overlapping = min.max_element() <= self.half_side && max.min_element() >= -self.half_side;
            let is_interior = min.min_element() > -self.half_side && max.max_element() < self.half_side;
            (overlaps_chart || is_overlapping, overlaps_edge || is_overlapping && !is_interior)
        })
    }

    /// Returns the face of a lattice vertex and its position on the cube. The copies of a vertex on the edges of
    /// adjacent charts have the same cube position.
    pub fn find_cube_position(&self, vertex: IVec2) -> Option<(usize, IVec3)> {
        let (face, centre) =
            self.iter_chart_centres().find(|(_, centre)| (vertex - *centre).abs().max_element() <= self.half_side)?;
        let ([x, y, z], offset) = (FACE_AXES[face], vertex - centre);
        Some((face, x * offset.x + y * self.half_side + z * offset.y))
    }

    /// Returns the number of charts that contain `cube_position`: 1 on a face, 2 on an edge and 3 at a corner.
    pub fn count_charts(&self, cube_position: IVec3) -> usize {
        cube_position.abs().cmpeq(IVec3::splat(self.half_side)).bitmask().count_ones() as usize
    }

    fn iter_chart_centres(&self) -> impl Iterator<Item = (usize, IVec2)> {
        (0..FACE_AXES.len()).map(|face| (face, get_grid_cell(face) * (CHART_PITCH_IN_HALF_SIDES * self.half_side)))
    }
}
