//! Finds the counterpart of each boundary corner: the nearest point on a facing cut edge that runs the opposite way.

use glam::Vec3;
use parry3d::bounding_volume::Aabb;
use parry3d::math::Vector;
use parry3d::partitioning::{Bvh, BvhBuildStrategy};
use rayon::prelude::*;

use super::boundary::Boundary;

/// A match is rejected if the counterpart is nearer to another part of the first piece by this factor. The corner
/// then lies on a feature that the other piece lacks.
const MAX_DISTANCE_RATIO: f32 = 2.0;

#[derive(Clone, Copy)]
pub(super) struct Counterpart {
    /// The vector to the counterpart within the plane of the cut.
    pub offset: Vec3,
    pub normal: Vec3,
    /// The nearer end of the counterpart's edge.
    pub nearest_corner: usize,
    /// The corner at the start of that edge.
    edge: usize,
    position: Vec3,
}

/// A point on the boundary, with the directions and the outward normals of the edges before and after it.
struct Query {
    position: Vec3,
    directions: [Vec3; 2],
    outwards: [Vec3; 2],
}

/// Returns the counterpart of each corner, if it has one within `min_radius` or within its value.
pub(super) fn match_corners(boundary: &Boundary, min_radius: f32) -> Vec<Option<Counterpart>> {
    let compute_box = |edge: usize| {
        let [start, end] = get_endpoints(boundary, edge);
        create_box(start.min(end), start.max(end))
    };
    let edge_tree = Bvh::from_iter(BvhBuildStrategy::Binned, (0..boundary.corners.len()).map(compute_box).enumerate());
    let match_corner = |index: usize| {
        let corner = &boundary.corners[index];
        let (position, radius) = (boundary.get_node(index).position, min_radius.max(corner.vertices[1].value));
        let directions = [corner.previous, index].map(|edge| compute_direction(boundary, edge));
        let counterpart =
            find_counterpart(boundary, &edge_tree, &Query { position, directions, outwards: corner.outwards }, radius)?;
        let reverse_query = Query {
            position: counterpart.position,
            directions: [compute_direction(boundary, counterpart.edge); 2],
            outwards: [boundary.corners[counterpart.edge].outwards[1]; 2],
        };
        // These distances include the gap, so that a negligible offset is never rejected.
        let is_nearer = |other: Counterpart| {
            MAX_DISTANCE_RATIO * other.position.distance(counterpart.position) < position.distance(counterpart.position)
        };
        (!find_counterpart(boundary, &edge_tree, &reverse_query, radius).is_some_and(is_nearer)).then_some(counterpart)
    };
    (0..boundary.corners.len()).into_par_iter().map(match_corner).collect()
}

fn find_counterpart(boundary: &Boundary, edge_tree: &Bvh, query: &Query, radius: f32) -> Option<Counterpart> {
    let Query { position, directions, outwards } = *query;
    let project_onto_edge = |edge: usize| {
        let (corner, direction) = (&boundary.corners[edge], compute_direction(boundary, edge));
        let is_opposite = |side: usize| outwards[side] == -corner.outwards[1] && directions[side].dot(direction) < 0.0;
        if !is_opposite(0) && !is_opposite(1) {
            return None;
        }
        let start = boundary.get_node(edge).position;
        let t = ((position - start).dot(direction) / direction.length_squared()).clamp(0.0, 1.0);
        let normals =
            [corner.vertices[1], boundary.corners[corner.next].vertices[0]].map(|vertex| Vec3::from(vertex.normal));
        let point = start + direction * t;
        Some(Counterpart {
            offset: (point - position) * (1.0 - outwards[0].abs().max(outwards[1].abs())),
            normal: normals[0].lerp(normals[1], t).normalize_or_zero(),
            nearest_corner: if t < 0.5 { edge } else { corner.next },
            edge,
            position: point,
        })
    };
    let compute_distance = |counterpart: &Counterpart| counterpart.position.distance(position);
    let region = create_box(position - radius, position + radius);
    let candidates = edge_tree.intersect_aabb(&region).filter_map(|edge| project_onto_edge(edge as usize));
    let nearest = candidates.min_by(|a, b| compute_distance(a).total_cmp(&compute_distance(b)));
    nearest.filter(|counterpart| compute_distance(counterpart) < radius)
}

fn get_endpoints(boundary: &Boundary, edge: usize) -> [Vec3; 2] {
    [edge, boundary.corners[edge].next].map(|corner| boundary.get_node(corner).position)
}

fn compute_direction(boundary: &Boundary, edge: usize) -> Vec3 {
    let [start, end] = get_endpoints(boundary, edge);
    end - start
}

fn create_box(min: Vec3, max: Vec3) -> Aabb {
    Aabb::new(Vector::from_array(min.into()), Vector::from_array(max.into()))
}
