//! Grows icicles under the clumps on foliage, whose water drips from their lowest point. The constants are tuned by eye.

use glam::Vec3;
use rand::RngExt;

use super::icicles::{Icicle, IcicleParameters, MAX_FROZEN_FRACTION, MIN_LENGTH_FRACTION};
use crate::bvh::Bvh;
use crate::math::{create_point_rng, lerp};
use crate::simulation::cohesion::Clump;

/// The bounds on an icicle's random length, as fractions of the maximum length. A bough drains far less than a roof.
const LENGTH_FRACTIONS: [f32; 2] = [0.08, 0.5];
/// The water runs down through the needles of a spray for at most this many spacings of its clump.
const SPRAY_THICKNESS: f32 = 6.0;

impl IcicleParameters {
    /// Returns the icicle of `clump`, if one fits, and takes the returned volume of snow from it, in m³.
    pub(in crate::simulation) fn grow_bough_icicle(&self, bvh: &Bvh, clump: &mut Clump) -> Option<(Icicle, f32)> {
        let lowest_point = clump.positions.iter().copied().min_by(|a, b| a.y.total_cmp(&b.y))?;
        let mut root = lowest_point;
        bvh.view().for_each_hit(lowest_point, Vec3::NEG_Y * SPRAY_THICKNESS * clump.spacing, |hit| {
            root.y = root.y.min(bvh.compute_hit_point(&hit).y);
        });
        let variate: f32 = create_point_rng(self.seed, root).random();
        let length = (self.max_length * lerp(LENGTH_FRACTIONS[0], LENGTH_FRACTIONS[1], variate * variate))
            .min(self.measure_clearance(bvh, root, root.y - clump.spacing));
        let icicle = Icicle { root, length, radius: self.compute_radius(length), triangle: clump.support_triangle };
        let snow_volume = self.compute_snow_volume(&icicle);
        let fits =
            length >= MIN_LENGTH_FRACTION * self.max_length && snow_volume <= MAX_FROZEN_FRACTION as f32 * clump.volume;
        fits.then(|| {
            clump.volume -= snow_volume;
            (icicle, snow_volume)
        })
    }
}
