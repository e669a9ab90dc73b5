//! Short-range filters of a field over continuous edges. They do not conserve volume.

use glam::{Vec2, Vec3A, Vec3Swizzles};
use rayon::prelude::*;

use super::field_value::FieldValue;
use super::site::Site;
use super::site_graph::SiteGraph;

/// The maximum number of edges of a column in a bintree of right triangles.
const MAX_NEIGHBOUR_COUNT: usize = 8;
/// The minimum number of sites in one parallel task, which amortises the scheduling overhead.
const MIN_SITES_PER_TASK: usize = 4096;

impl SiteGraph {
    /// Averages `field` over continuous edges `pass_count` times. Each pass has a radius of about `spacing`.
    pub fn blur<T: FieldValue>(&self, field: Vec<T>, pass_count: usize) -> Vec<T> {
        if pass_count == 0 { field } else { NeighbourTable::new(self).blur(field, pass_count) }
    }
}

/// The neighbours of one site and their weights in its mean. Unused slots have the site itself and a weight of 0.
struct Row {
    neighbours: [u32; MAX_NEIGHBOUR_COUNT],
    weights: [f32; MAX_NEIGHBOUR_COUNT],
    centre_weight: f32,
}

/// A snapshot of the continuous edges in rows of a fixed width, over which a filter runs without branches.
pub struct NeighbourTable(Vec<Row>);

impl NeighbourTable {
    pub fn new(graph: &SiteGraph) -> Self {
        // Neighbours up to the diagonal of a finest cell have weight 1; beyond it the weight is inverse-square.
        let squared_diagonal = 2.0 * graph.spacing * graph.spacing;
        Self(graph.map_sites(|site, _| {
            let (mut neighbours, mut weights, mut total_weight) = ([site as u32; _], [0.0; _], 1.0);
            for (slot, edge) in graph.iter_continuous_edges(site).take(MAX_NEIGHBOUR_COUNT).enumerate() {
                let weight = (squared_diagonal / edge.offset.length_squared()).min(1.0);
                (neighbours[slot], weights[slot], total_weight) = (edge.target, weight, total_weight + weight);
            }
            let centre_weight = total_weight.recip();
            Row { neighbours, weights: weights.map(|weight| weight * centre_weight), centre_weight }
        }))
    }

    /// As [`SiteGraph::blur`].
    pub fn blur<T: FieldValue>(&self, field: Vec<T>, pass_count: usize) -> Vec<T> {
        self.filter_field(field, pass_count, |field, centre, row| {
            let terms = row.neighbours.iter().zip(row.weights).map(|(&site, weight)| field[site as usize] * weight);
            terms.fold(centre * row.centre_weight, T::add)
        })
    }

    /// Blurs `get_value` weighted by [`Site::support_weight`], so that steep sites take their neighbours' values.
    pub fn blur_over_supports(
        &self,
        graph: &SiteGraph,
        get_value: impl Fn(usize, &Site) -> Vec2 + Sync,
        pass_count: usize,
    ) -> Vec<Vec2> {
        let weighted_field =
            graph.map_sites(|index, site| Vec3A::from(get_value(index, site).extend(1.0)) * site.support_weight());
        self.blur(weighted_field, pass_count).into_iter().map(|sum| sum.xy() / sum.z).collect()
    }

    /// Applies a maximum filter to a non-negative `field`. Each edge scales a value by `decay_per_edge`, which is at most 1.
    pub fn dilate(&self, field: Vec<f32>, pass_count: usize, decay_per_edge: f32) -> Vec<f32> {
        self.filter_field(field, pass_count, |field, centre, row| {
            let values = row.neighbours.iter().map(|&site| field[site as usize]);
            centre.max(decay_per_edge * values.fold(0.0, |max, value| if value > max { value } else { max }))
        })
    }

    /// Replaces each value by `compute_value(field, value, row)`, `pass_count` times.
    fn filter_field<T: FieldValue>(
        &self,
        mut field: Vec<T>,
        pass_count: usize,
        compute_value: impl Fn(&[T], T, &Row) -> T + Sync,
    ) -> Vec<T> {
        let mut next_field = Vec::new();
        for _ in 0..pass_count {
            crate::runtime::check_interrupt();
            let rows = field.par_iter().zip(&self.0).with_min_len(MIN_SITES_PER_TASK);
            rows.map(|(&value, row)| compute_value(&field, value, row)).collect_into_vec(&mut next_field);
            std::mem::swap(&mut field, &mut next_field);
        }
        field
    }
}
