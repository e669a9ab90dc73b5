//! The snow that foliage intercepts is missing below it, blurred by the flutter of the flakes.

use std::collections::BTreeMap;

use glam::{IVec2, Vec2, Vec3, Vec3Swizzles};
use rustc_hash::FxHashMap;

use super::clumps::Clump;
use crate::bvh::Bvh;
use crate::math::{from_xz, smoothstep};

/// The minimum size of a cell, in mean spacings of the clumps. It bounds the cell count by the ray count.
const MIN_CELL_SIZE: f32 = 4.0;
/// The minimum blur, in cells. It hides the grid.
const MIN_DEVIATION: f32 = 0.8;
/// The maximum blur in cells, which bounds the cost.
const MAX_DEVIATION: f32 = 6.0;
/// The blur is truncated at this many standard deviations.
const KERNEL_RADIUS: f32 = 3.0;

/// The intercepted snow in plan.
pub(super) struct CanopyShadow {
    cell_size: f32,
    /// At each grid point, the intercepted depth, and that depth times the height at which it was intercepted.
    moments: FxHashMap<IVec2, Vec2>,
}

impl CanopyShadow {
    /// `flutter` is a flake's drift after a fall of 1 m. It falls to the lowest surface of `support_bvh`.
    pub fn new(clumps: &[Clump], flutter: f32, support_bvh: &Bvh) -> Self {
        let mean_spacing = clumps.iter().map(|clump| clump.spacing).sum::<f32>() / clumps.len().max(1) as f32;
        let cell_size = (MIN_CELL_SIZE * mean_spacing).max(0.5 * flutter).max(f32::MIN_POSITIVE);
        let mut sources: BTreeMap<[i32; 2], Vec2> = BTreeMap::new();
        for clump in clumps {
            let depth = clump.volume / (cell_size * cell_size * clump.positions.len() as f32);
            for position in &clump.positions {
                let point = (position.xz() / cell_size).round().as_ivec2();
                *sources.entry(point.into()).or_default() += depth * Vec2::new(1.0, position.y);
            }
        }
        let mut moments: FxHashMap<IVec2, Vec2> = FxHashMap::default();
        for (point, source) in sources {
            let origin = from_xz(IVec2::from(point).as_vec2() * cell_size, source.y / source.x);
            let (max_fall, mut fall) = ((origin.y - support_bvh.bounds().min.y).max(0.0) + cell_size, 0.0_f32);
            support_bvh.view().for_each_hit(origin, Vec3::NEG_Y * max_fall, |hit| fall = fall.max(hit.t * max_fall));
            let deviation = (flutter * fall.sqrt() / cell_size).clamp(MIN_DEVIATION, MAX_DEVIATION);
            let radius = (KERNEL_RADIUS * deviation) as i32;
            let kernel: Vec<(i32, f32)> =
                (-radius..=radius).map(|offset| (offset, (-0.5 * (offset as f32 / deviation).powi(2)).exp())).collect();
            let scale = kernel.iter().map(|&(_, weight)| weight).sum::<f32>().powi(-2);
            for &(z, z_weight) in &kernel {
                for &(x, x_weight) in &kernel {
                    *moments.entry(IVec2::from(point) + IVec2::new(x, z)).or_default() +=
                        source * (scale * x_weight * z_weight);
                }
            }
        }
        Self { cell_size, moments }
    }

    /// Returns the depth that was intercepted above `point`, in metres.
    pub fn sample_depth(&self, point: Vec3) -> f32 {
        let position = point.xz() / self.cell_size;
        let sample_corner = |offset: IVec2| {
            let corner = position.floor().as_ivec2().saturating_add(offset);
            let weight = (1.0 - (position - corner.as_vec2()).abs()).element_product();
            self.moments.get(&corner).map_or(Vec2::ZERO, |&moments| moments * weight)
        };
        let moments: Vec2 = [IVec2::ZERO, IVec2::X, IVec2::Y, IVec2::ONE].map(sample_corner).into_iter().sum();
        if moments.x <= 0.0 {
            return 0.0;
        }
        moments.x * smoothstep(-self.cell_size, self.cell_size, moments.y / moments.x - point.y)
    }
}
