//! Compares the rim on a level strip with the closed-form solution of the inset equation.

use glam::Vec2;

use super::insets::SATURATION_INSET;
use super::{MAX_NARROW_INSET, STACKING_EXPONENT, round_rims};
use crate::simulation::graph::NeighbourTable;
use crate::simulation::graph::fixtures::build_grid_graph;
use crate::simulation::{SnowParameters, Snowpack};

#[test]
fn rim_profile_on_strip_matches_closed_form() {
    const SPACING: f32 = 0.025;
    // The middle row is 13 diffusion lengths from the ends of the strip, so their influence is negligible.
    const ROW_COUNT: usize = 120;
    // The solver leaves an error of about 0.5%, and the discretisation a similar one at 4.6 sites per diffusion length.
    const INSET_TOLERANCE: f32 = 0.01;
    let snow = SnowParameters { cohesion: 1.0, ..SnowParameters::from_repose_degrees(60.0) };
    for column_count in [4, 12, 60] {
        let mut graph = build_grid_graph(column_count, ROW_COUNT, SPACING, |_| 0.0);
        let mut snowpack = Snowpack::empty(&graph);
        snowpack.depths.fill(snow.depth);
        let expected_volume = graph.compute_volume(&snowpack.depths);
        let gradients = vec![Vec2::ZERO; graph.sites.len()];

        let table = NeighbourTable::new(&graph);
        let rim = round_rims(&mut graph, &table, &snow, &gradients, 1.0, &mut snowpack);

        let half_width = 0.5 * column_count as f32 * SPACING;
        for column in 0..column_count {
            // u = 1 − cosh(x / L) / cosh(w / L), at the distance x from the axis of a strip with the half-width w.
            let x = (column as f32 + 0.5) * SPACING - half_width;
            let length = rim.diffusion_lengths[0];
            let compute_inset = |x: f32| (1.0 - (x / length).cosh() / (half_width / length).cosh()) / SATURATION_INSET;
            // Snow stacks higher on the narrowest strip. Its crest is half a spacing from the axis.
            let stacking_factor = (compute_inset(0.5 * SPACING) / MAX_NARROW_INSET).powf(STACKING_EXPONENT).min(1.0);
            let inset = compute_inset(x).min(1.0);
            let expected = inset / (inset + (1.0 - inset) * stacking_factor);
            let site = ROW_COUNT / 2 * column_count + column;
            let actual = (snowpack.depths[site] / rim.compute_bulge_factor(site) / snow.depth).powi(2);
            assert!(
                (actual - expected).abs() < INSET_TOLERANCE,
                "column {column} of {column_count} has the squared depth fraction {actual}, expected {expected}"
            );
        }
        // The removed volume is computed in `f64` from the same `f32` depths, so only summation error remains.
        let actual_volume = graph.compute_volume(&snowpack.depths) + snowpack.budget.left_scene;
        assert!((actual_volume / expected_volume - 1.0).abs() < 1e-9, "volume is {actual_volume}");
    }
}
