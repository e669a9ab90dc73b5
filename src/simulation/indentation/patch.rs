//! Connected samples of a snow surface, and the distance transforms on them.
//!
//! A transform propagates the apex of each cone along the edges (Danielsson, "Euclidean Distance Mapping", 1980). So it
//! measures straight lines, but stays on one layer and passes no wall.

use std::collections::BinaryHeap;

use glam::Vec2;
use rayon::prelude::*;
use smallvec::SmallVec;

use super::contact::{Contact, SnowPoint};
use super::indenters::Indenters;

/// The bisections that locate an outline on an edge. They remove the staircase of the samples from the walls.
const OUTLINE_BISECTION_COUNT: usize = 3;
/// The minimum number of points in one parallel task, which amortises the cost of scheduling it.
const MIN_POINTS_PER_TASK: usize = 512;

/// A value that falls linearly with the horizontal distance from an apex.
#[derive(Clone, Copy, Debug)]
pub struct Cone {
    pub apex: Vec2,
    pub value: f32,
    pub time: f32,
}

impl Cone {
    pub fn evaluate(&self, xz: Vec2, gradient: f32) -> f32 {
        self.value - gradient * self.apex.distance(xz)
    }
}

pub struct Patch {
    pub points: Vec<SnowPoint>,
    neighbours: Vec<SmallVec<u32, 8>>,
}

/// Where some indenters meet a patch.
pub struct ContactField {
    /// For each point.
    pub contacts: Vec<Option<Contact>>,
    /// The crossings of the outline: the points inside and outside it, and the penetration at the crossing.
    pub crossings: Vec<([usize; 2], Cone)>,
}

impl Patch {
    /// `half_edges` are directed pairs of indices into `points`.
    pub fn new(points: Vec<SnowPoint>, half_edges: impl Iterator<Item = [u32; 2]>) -> Self {
        let mut neighbours = vec![SmallVec::new(); points.len()];
        half_edges.for_each(|[start, end]| neighbours[start as usize].push(end));
        Self { points, neighbours }
    }

    /// Evaluates `compute_value(index, point)` for every point in parallel.
    pub fn map_points<T: Send>(&self, compute_value: impl Fn(usize, &SnowPoint) -> T + Sync) -> Vec<T> {
        crate::runtime::check_interrupt();
        let points = self.points.par_iter().enumerate().with_min_len(MIN_POINTS_PER_TASK);
        points.map(|(index, point)| compute_value(index, point)).collect()
    }

    pub fn iter_neighbours(&self, index: usize) -> impl Iterator<Item = usize> {
        self.neighbours[index].iter().map(|&neighbour| neighbour as usize)
    }

    /// Intersects `indenters` with the patch. A penetration is at most `max_fraction` of the depth.
    pub fn find_contacts(&self, indenters: &Indenters, max_fraction: f32) -> ContactField {
        let find_contact = |point: SnowPoint| {
            let contact = indenters.find_contact(point)?;
            Some(Contact { penetration: contact.penetration.min(max_fraction * point.depth), ..contact })
        };
        let contacts = self.map_points(|_, point| find_contact(*point));
        let locate_crossing = |inner: usize, outer: usize, mut contact: Contact| {
            let (start, end, mut t, mut step) = (&self.points[inner], &self.points[outer], 0.0, 0.5);
            for _ in 0..OUTLINE_BISECTION_COUNT {
                if let Some(nearer_contact) = find_contact(start.interpolate(end, t + step)) {
                    (t, contact) = (t + step, nearer_contact);
                }
                step *= 0.5;
            }
            (
                [inner, outer],
                Cone { apex: start.xz.lerp(end.xz, t + step), value: contact.penetration, time: contact.time },
            )
        };
        let find_crossings = |inner: usize| {
            let (contacts, locate_crossing) = (&contacts, &locate_crossing);
            let outer_points = self.iter_neighbours(inner).filter(|&outer| contacts[outer].is_none());
            outer_points.filter_map(move |outer| Some(locate_crossing(inner, outer, contacts[inner]?)))
        };
        let indices = (0..self.points.len()).into_par_iter().with_min_len(MIN_POINTS_PER_TASK);
        let crossings = indices.filter(|&index| contacts[index].is_some()).flat_map_iter(find_crossings).collect();
        ContactField { contacts, crossings }
    }

    /// Returns the highest of the cones of `seeds` at each point that one reaches through passable points.
    pub fn propagate_cones(
        &self,
        seeds: impl Iterator<Item = (usize, Cone)>,
        gradient: f32,
        is_passable: impl Fn(usize, &Cone) -> bool,
    ) -> Vec<Option<Cone>> {
        let (mut cones, mut values) = (vec![None; self.points.len()], vec![f32::NEG_INFINITY; self.points.len()]);
        let mut queue = BinaryHeap::new();
        let mut offer_cone = |index: usize, cone: Cone, cones: &mut [Option<Cone>], queue: &mut BinaryHeap<_>| {
            let value = cone.evaluate(self.points[index].xz, gradient);
            if value > values[index] && is_passable(index, &cone) {
                (values[index], cones[index]) = (value, Some(cone));
                queue.push((to_ordered_bits(value), index as u32));
            }
        };
        seeds.for_each(|(index, cone)| offer_cone(index, cone, &mut cones, &mut queue));
        while let Some((key, index)) = queue.pop() {
            let is_current =
                |cone: &Cone| to_ordered_bits(cone.evaluate(self.points[index as usize].xz, gradient)) == key;
            if let Some(cone) = cones[index as usize].filter(is_current) {
                self.iter_neighbours(index as usize).for_each(|other| offer_cone(other, cone, &mut cones, &mut queue));
            }
        }
        cones
    }

    /// Returns the distance from each point in contact to the outline. It is infinite if no outline is reached.
    pub fn measure_inner_distances(&self, field: &ContactField) -> Vec<f32> {
        let seeds = field.crossings.iter().map(|&([inner, _], cone)| (inner, Cone { value: 0.0, ..cone }));
        let cones = self.propagate_cones(seeds, 1.0, |index, _| field.contacts[index].is_some());
        self.map_points(|index, point| cones[index].map_or(f32::INFINITY, |cone| cone.apex.distance(point.xz)))
    }

    /// Blurs `values` with about the standard deviation `radius`, by at most `max_iteration_count` explicit steps.
    pub fn blur_values(&self, mut values: Vec<f32>, radius: f32, max_iteration_count: usize) -> Vec<f32> {
        /// The largest stable fraction of the way to the mean of the neighbours, with a margin.
        const MAX_STEP: f32 = 0.8;
        // A full step adds half of the mean squared edge length to the variance along each axis.
        let full_step_counts = self.map_points(|index, point| {
            let squared_lengths =
                self.iter_neighbours(index).map(|other| self.points[other].xz.distance_squared(point.xz));
            2.0 * radius * radius * self.neighbours[index].len() as f32
                / squared_lengths.sum::<f32>().max(f32::MIN_POSITIVE)
        });
        let max_count = full_step_counts.iter().copied().fold(0.0, f32::max);
        let iteration_count = ((max_count / MAX_STEP).ceil() as usize).min(max_iteration_count);
        for _ in 0..iteration_count {
            values = self.map_points(|index, _| {
                let difference_sum: f32 = self.iter_neighbours(index).map(|other| values[other] - values[index]).sum();
                let step = (full_step_counts[index] / iteration_count as f32).min(MAX_STEP);
                values[index] + step * difference_sum / self.neighbours[index].len().max(1) as f32
            });
        }
        values
    }
}

/// Maps `value` to an integer with the same order.
fn to_ordered_bits(value: f32) -> i32 {
    let bits = value.to_bits() as i32;
    bits ^ ((bits >> 31) & i32::MAX)
}
