//! Numerical building blocks that depend on nothing else in the crate.

mod bounds;
mod geometry;
mod nearest_point;
mod noise;
mod rectangle;
mod scalar;
mod scalar_grid;
pub mod srgb;
mod union_find;

pub use bounds::Bounds;
pub use geometry::{find_crease, fit_gradient, from_xz};
pub use nearest_point::NearestPointIndex;
pub use noise::{
    NoiseTerm, OctavePair, create_point_rng, sample_noise, sample_perlin, sample_triplanar_noise, sum_noise,
};
pub use rectangle::Rectangle;
pub use scalar::{compute_secant, compute_smooth_max, iter_set_bits, lerp, round_to_two_digits, smoothstep};
pub use scalar_grid::ScalarGrid;
pub use union_find::{ConnectedComponents, UnionFind};
