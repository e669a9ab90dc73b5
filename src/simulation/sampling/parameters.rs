//! The parameters that control where sites are sampled and how they are linked.

use glam::{IVec2, Vec2, Vec3, Vec3Swizzles};

use crate::analysis::CubeAtlas;
use crate::math::Bounds;

/// The distance from the subject, in relief spacings, beyond which that spacing grows in proportion. Tuned by eye.
const RELIEF_FALLOFF_DISTANCE: f32 = 16.0;
/// The relief spacing is at least this multiple of the local spacing's excess over the finest. Tuned by eye.
const RELIEF_SPACING_RATIO: f32 = 2.5;
/// The constant part of a ray origin's offset from a surface, in finest spacings. Small enough to be invisible.
const RAY_OFFSET: f32 = 0.02;
/// The part of that offset that covers rounding error, as a fraction of the origin's largest coordinate.
const RELATIVE_RAY_OFFSET: f32 = 16.0 * f32::EPSILON;

/// The parameters of site sampling. Lengths are in metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SamplingParameters {
    /// The unit of the lattice: the finest spacing anywhere.
    pub lattice_spacing: f32,
    /// The lattice point to which the coarse cells are aligned.
    pub lattice_anchor: IVec2,
    /// The finest spacing at the current position, which scales all tolerances. See `SamplingContext::with_spacing`.
    pub spacing: f32,
    /// The depth of cohesive snow at full exposure, which hides bumps and bridges gaps. Zero for loose grains.
    pub cohesive_depth: f32,
    /// A support with a steeper gradient is a cliff: it holds no snow, and the snow has a boundary where it begins.
    pub cliff_gradient: f32,
    /// The gradient above which snow starts to slide on a terrain.
    pub terrain_thinning_gradient: f32,
    /// The exposure fraction below which snow is only a dusting.
    pub min_solid_exposure: f32,
    /// The spacing that resolves the surface relief near the subject.
    pub relief_spacing: Option<f32>,
    /// The bounding box of the subject: the objects that stand on the ground.
    pub subject_bounds: Bounds,
    /// Snow is unlikely to pass a taller obstacle, so the sill of one is only bracketed, not bisected.
    pub max_sill_height: f32,
    /// The number of edges that the graph extends into unexposed regions, for snow that slides there.
    pub max_occluded_hops: usize,
    /// The standard deviation of a flake's horizontal offset after a fall of 1 m.
    pub flutter: f32,
    /// Whether the scene's outer boundary is a wall that retains snow.
    pub has_closed_boundary: bool,
    /// The maximum site count, including unexposed spans and one for each empty column.
    pub max_sites: usize,
    /// The charts onto which the geometry is projected, if up is radial.
    pub atlas: Option<CubeAtlas>,
}

impl SamplingParameters {
    /// Returns the spacing that resolves the relief at `xz`. It grows with the distance from the subject and with
    /// `local_spacing`, which bounds the cost of a large sheet.
    pub fn compute_relief_spacing(&self, xz: Vec2, local_spacing: f32) -> f32 {
        self.relief_spacing.map_or(f32::INFINITY, |min_spacing| {
            min_spacing
                .max(compute_xz_distance(&self.subject_bounds, xz) / RELIEF_FALLOFF_DISTANCE)
                .max(RELIEF_SPACING_RATIO * (local_spacing - self.lattice_spacing))
        })
    }

    /// Returns the distance from a surface near `point` at which a ray must start to avoid self-intersection.
    pub fn compute_ray_offset(&self, point: Vec3) -> f32 {
        RAY_OFFSET * self.spacing + RELATIVE_RAY_OFFSET * point.abs().max_element()
    }
}

/// Returns the horizontal distance from `xz` to `bounds`, which is 0 inside.
pub(super) fn compute_xz_distance(bounds: &Bounds, xz: Vec2) -> f32 {
    xz.distance(xz.clamp(bounds.min.xz(), bounds.max.xz()))
}
