//! The encoding of a coverage in glTF's alpha test, which shows a point if texel alpha × vertex alpha ≥ the cutoff.
//!
//! A texel has a rank from 0 to 1, and shows where the coverage exceeds it. Its alpha is linear in the rank, so a
//! renderer that filters the texture gets the mean rank.

pub(crate) const SPECKLE_CUTOFF: f32 = 0.5;

pub(crate) fn rank_to_speckle_alpha(rank: f32) -> f32 {
    1.0 - (1.0 - SPECKLE_CUTOFF) * rank
}

/// The inverse of [`rank_to_speckle_alpha`].
pub(crate) fn speckle_alpha_to_rank(alpha: f32) -> f32 {
    (1.0 - alpha) / (1.0 - SPECKLE_CUTOFF)
}

pub(crate) fn coverage_to_vertex_alpha(coverage: f32) -> f32 {
    SPECKLE_CUTOFF / rank_to_speckle_alpha(coverage)
}

/// The inverse of [`coverage_to_vertex_alpha`].
pub(crate) fn vertex_alpha_to_coverage(alpha: f32) -> f32 {
    speckle_alpha_to_rank(SPECKLE_CUTOFF / alpha)
}
