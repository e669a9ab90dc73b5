//! Integer priorities for the heaps that are ordered by height.

/// Maps `level` to an integer with the order of `f64::total_cmp`.
pub(super) fn to_sort_key(level: f64) -> i64 {
    flip_negative_bits(level.to_bits() as i64)
}

/// Inverts [`to_sort_key`].
pub(super) fn from_sort_key(key: i64) -> f64 {
    f64::from_bits(flip_negative_bits(key) as u64)
}

fn flip_negative_bits(bits: i64) -> i64 {
    if bits < 0 { bits ^ i64::MAX } else { bits }
}
