//! Restores the volume of a filtered depth field locally.
//!
//! The volume error in each window is removed from the sites of that window, in proportion to their weights and their
//! capacity for the correction.

use super::site_graph::SiteGraph;
use super::windows::Windows;

impl SiteGraph {
    /// Corrects `depths` to the volume of `original_depths` in each of `windows`.
    pub fn restore_volume(&self, windows: &Windows, original_depths: &[f32], depths: &mut Vec<f32>) {
        self.restore_volume_within_range(windows, original_depths, depths, |_| (0.0, f32::INFINITY));
    }

    /// As [`restore_volume`](Self::restore_volume). `get_depth_range` returns the bounds on a site's depth, which both
    /// inputs and the result satisfy.
    pub fn restore_volume_within_range(
        &self,
        windows: &Windows,
        original_depths: &[f32],
        depths: &mut Vec<f32>,
        get_depth_range: impl Fn(usize) -> (f32, f32) + Sync,
    ) {
        if depths == original_depths {
            return;
        }
        // The removable and addable depths are at least the site's own error, so no correction exceeds them.
        let compute_capacities = |site: usize| {
            let ((min_depth, max_depth), depth) = (get_depth_range(site), depths[site]);
            [depth - min_depth, depth.max(original_depths[site] - depth).min(max_depth - depth)]
        };
        let compute_volumes = |site: usize| {
            let [removable_depth, addable_depth] = compute_capacities(site);
            [depths[site] - original_depths[site], removable_depth, addable_depth]
                .map(|depth| f64::from(depth) * f64::from(self.sites[site].area))
        };
        let fractions = windows.interpolate_factors(compute_volumes, |[excess, removable, addable]| {
            [(excess, removable), (-excess, addable)]
                .map(|(volume, capacity)| if volume > 0.0 { (volume / capacity).min(1.0) as f32 } else { 0.0 })
        });
        *depths = self.map_sites(|site, _| {
            let ([removable_depth, addable_depth], (min_depth, max_depth)) =
                (compute_capacities(site), get_depth_range(site));
            let [removed_fraction, added_fraction] = fractions[site];
            let correction = added_fraction * addable_depth - removed_fraction * removable_depth;
            (depths[site] + correction).clamp(min_depth, max_depth)
        });
    }
}

#[cfg(test)]
mod tests {
    use glam::Vec2;

    use super::*;
    use crate::simulation::graph::fixtures::build_grid_graph;

    const SIDE_COUNT: usize = 100;
    const RADIUS: f32 = 9.0;
    const BUMP_CENTRE: Vec2 = Vec2::new(20.0, 30.0);

    /// Returns a depth of 1 with a bump at `BUMP_CENTRE`, after restoring the volume of the uniform depth.
    fn restore_bump(graph: &SiteGraph, is_connected: impl Fn(usize) -> bool + Sync) -> Vec<f32> {
        let original_depths = vec![1.0; graph.sites.len()];
        let mut depths = graph.map_sites(|_, site| if site.xz().distance(BUMP_CENTRE) < 2.0 { 2.0 } else { 1.0 });
        let windows = Windows::new(graph, &graph.find_components(is_connected), RADIUS, |_| true);
        graph.restore_volume(&windows, &original_depths, &mut depths);
        // The bump holds 9 m³. Each of the 10,000 depths has a rounding error of at most 6e-8.
        let volume_error = graph.compute_volume(&depths) - graph.compute_volume(&original_depths);
        assert!(volume_error.abs() < 6e-4, "the volume error is {volume_error}");
        depths
    }

    #[test]
    fn correction_is_smooth_and_confined_to_the_window_diameter() {
        let graph = build_grid_graph(SIDE_COUNT, SIDE_COUNT, 1.0, |_| 0.0);
        for (site, depth) in graph.sites.iter().zip(restore_bump(&graph, |_| true)) {
            let offset = site.xz() - BUMP_CENTRE;
            if offset.abs().max_element() > 2.0 * RADIUS + 2.0 {
                assert_eq!(depth, 1.0, "at {offset}");
            } else if offset.length() >= 2.0 {
                // The kernel peaks below 0.6² per cell of 36 m², which gives 0.09 m for 9 m³.
                assert!((0.91..=1.0).contains(&depth), "the depth at {offset} is {depth}");
            }
        }
    }

    #[test]
    fn correction_stays_in_its_component() {
        let graph = build_grid_graph(SIDE_COUNT, SIDE_COUNT, 1.0, |_| 0.0);
        let depths = restore_bump(&graph, |site| site % SIDE_COUNT != 24);
        assert!((0..depths.len()).filter(|site| site % SIDE_COUNT >= 24).all(|site| depths[site] == 1.0));
    }

    #[test]
    fn windows_grow_with_a_graded_spacing() {
        let mut graph = build_grid_graph(SIDE_COUNT, SIDE_COUNT, 1.0, |_| 0.0);
        graph.sites.iter_mut().for_each(|site| site.spacing = 3.0 + site.position.x / 40.0);
        let depths = restore_bump(&graph, |_| true);
        // The cells are 12 and 24 m wide at the bump, so the kernel peaks below 0.6² / 144 m².
        assert!(depths.iter().all(|&depth| depth > 0.977));
    }
}
