//! Decides which cells of the sampling are too coarse for the wind's effects.
//!
//! Only the faces of sastrugi need the full spacing. Elsewhere a cell may be one bisection coarser, if it resolves ripples.

use std::f32::consts::SQRT_2;

use glam::{Vec3, Vec3Swizzles};

use super::patterns::{MAX_RIPPLE_SPACING, PatternSampler};
use crate::simulation::wind::parameters::WindParameters;

/// Whether the sampling triangle with `corners`, apex first, must be split. `seed` is that of the patterns.
pub fn needs_refinement(wind: &WindParameters, seed: u64, corners: [Vec3; 3]) -> bool {
    let [apex, b, c] = corners.map(Vec3::xz);
    let (leg_length, spacing) = (apex.distance(b), wind.compute_site_spacing(apex));
    let is_on_sastruga_face = || {
        let position = wind.rotate_to_wind_frame(b.midpoint(c)) / wind.length_scale;
        PatternSampler { seed, position, spacing: spacing / wind.length_scale, speed_ratio: 1.0 }
            .is_near_sastruga_face()
    };
    let max_leg_length = (SQRT_2 * spacing).min(MAX_RIPPLE_SPACING * wind.length_scale);
    leg_length > spacing && (leg_length > max_leg_length || is_on_sastruga_face())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulation::wind::fixtures::{build_wall_scene, build_wind};

    #[test]
    fn only_the_last_bisection_depends_on_the_sastrugi() {
        let wind = build_wind(15.0, 0.4, &build_wall_scene(1.0));
        let spacing = wind.compute_site_spacing(glam::Vec2::ONE);
        let compute_split_fraction = |relative_length: f32| {
            let is_split = |index: &u16| {
                let apex = Vec3::new(f32::from(index % 70), 0.0, f32::from(index / 70)) * 0.1;
                let legs = [Vec3::ZERO, Vec3::X, Vec3::Z];
                needs_refinement(&wind, 1, legs.map(|leg| apex + leg * relative_length * spacing))
            };
            (0..4900).filter(is_split).count() as f32 / 4900.0
        };
        assert_eq!([0.95, 1.5].map(compute_split_fraction), [0.0, 1.0]);
        // The faces with their margins are 21% of a period, and the patches cover about half of the area.
        let fraction = compute_split_fraction(1.2);
        assert!((0.03..0.25).contains(&fraction), "the split fraction is {fraction}");
    }
}
