//! Functions of single numbers and bit masks.

use std::fmt::LowerExp;
use std::str::FromStr;

/// Interpolates linearly from `start` at `t` = 0 to `end` at `t` = 1.
#[inline]
pub fn lerp(start: f32, end: f32, t: f32) -> f32 {
    start + (end - start) * t
}

/// The cubic Hermite step from 0 at `lower_edge` to 1 at `upper_edge`.
pub fn smoothstep(lower_edge: f32, upper_edge: f32, value: f32) -> f32 {
    let t = ((value - lower_edge) / (upper_edge - lower_edge)).clamp(0.0, 1.0);
    t * t * (3.0 - 2.0 * t)
}

/// Returns the length along a slope with this `gradient` per unit of horizontal length.
pub fn compute_secant(gradient: f32) -> f32 {
    // `hypot` is a slow call to the system library.
    (1.0 + gradient * gradient).sqrt()
}

/// Rounds to two significant decimal digits, for defaults that are shown to the user.
pub fn round_to_two_digits<T: Copy + LowerExp + FromStr>(value: T) -> T {
    format!("{value:.1e}").parse().unwrap_or(value)
}

/// Iterates over the indices of the set bits of `mask`, in ascending order.
#[inline(always)]
pub fn iter_set_bits(mut mask: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        // The modulo lets the compiler remove the caller's bounds checks.
        let bit_index = (mask != 0).then(|| mask.trailing_zeros() as usize % 32);
        mask &= mask.wrapping_sub(1);
        bit_index
    })
}

/// Returns the maximum of `a` and `b`, with a quadratic blend where they differ by less than `blend_width`.
pub fn compute_smooth_max(a: f32, b: f32, blend_width: f32) -> f32 {
    let overlap = (blend_width - (a - b).abs()).max(0.0);
    a.max(b) + overlap * overlap / (4.0 * blend_width)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn smoothstep_is_cubic_between_its_edges_and_constant_outside() {
        let actual = [0.0, 2.0, 3.0, 4.0, 6.0, 9.0].map(|value| smoothstep(2.0, 6.0, value));
        assert_eq!(actual, [0.0, 0.0, 5.0 / 32.0, 0.5, 1.0, 1.0]);
    }

    #[test]
    fn secant_matches_a_3_4_5_triangle() {
        assert_eq!([0.75, -0.75, 0.0].map(compute_secant), [1.25, 1.25, 1.0]);
    }

    #[test]
    fn rounding_keeps_two_significant_digits_at_any_magnitude() {
        assert_eq!([0.012_34, 0.996, -1567.0, 0.0].map(round_to_two_digits), [0.012, 1.0, -1600.0, 0.0]);
    }

    #[test]
    fn set_bits_are_listed_in_ascending_order() {
        assert_eq!(iter_set_bits(0x8000_0025).collect::<Vec<_>>(), [0, 2, 5, 31]);
        assert_eq!(iter_set_bits(0).next(), None);
    }
}
