//! Launch sites: the vertices of the site graph.

use std::ops::Range;

use glam::{Vec2, Vec3, Vec3Swizzles};

/// The gradient (85°) above which a face is a wall: it holds no snow, and its plane is not extrapolated.
pub const WALL_GRADIENT: f32 = 11.4;

/// The gradient (74°) at which [`Site::support_weight`] reaches its minimum. Tuned by eye.
const UNSUPPORTED_GRADIENT: f32 = 3.4;
/// The range of gradients over which the support weight falls from 1, so that it starts to fall at 63°. Tuned by eye.
const SUPPORT_FALLOFF_RANGE: f32 = 1.4;
/// Keeps averages that are weighted by the support weight defined where all sites are steep.
const MIN_SUPPORT_WEIGHT: f32 = 0.001;

/// The visibility of the sky from a point, measured along flake paths.
#[derive(Clone, Copy, Debug, Default)]
pub struct Exposure {
    /// The weighted fraction of flakes that reach the sky, from 0 to 1.
    pub fraction: f32,
    /// The horizontal distance over which `fraction` changes, in metres.
    pub penumbra_width: f32,
    /// The mean XZ offset from the point at which the unblocked flakes reach the sky, in metres.
    pub exit_offset: Vec2,
}

/// A sample that can hold snow: an interval of free space on a vertical column, above a support.
#[derive(Clone, Copy, Debug)]
pub struct Site {
    /// The point where the column intersects the support.
    pub position: Vec3,
    /// The height of the next surface above the support, or infinity.
    pub ceiling: f32,
    /// The support's rise per metre along X and Z.
    pub gradient: Vec2,
    /// The horizontal area of the column's Voronoi cell, in square metres.
    pub area: f32,
    /// The area of the Voronoi cell, even after a rim has replaced `area` with its footprint.
    pub voronoi_area: f32,
    /// The finest spacing at the site's position, in metres. The actual distance to its neighbours may be larger.
    pub spacing: f32,
    /// From 0 on objects and plains to 1 on the long slopes of a terrain.
    pub terrain_weight: f32,
    pub exposure: Exposure,
    /// The index of the supporting triangle or, for a bridge, of an adjacent one.
    pub triangle: u32,
    /// Whether the site spans a gap between neighbouring supports and has no triangle under it.
    pub is_bridge: bool,
    /// Whether snow melts on the support.
    pub is_bare: bool,
    /// Whether the support has an alpha test, as a leaf card or a lattice does.
    pub is_alpha_tested: bool,
    /// Whether the support lies above another surface that faces up, as a roof does above the ground.
    pub is_elevated: bool,
    /// Whether the support is glossy, as glass and paint are.
    pub is_smooth: bool,
    /// Whether another tile accounts for the site's snow.
    pub is_in_halo: bool,
    /// The index of the site's column. The sites of one column are consecutive, from the top down.
    pub column: u32,
    /// The index of the site's first outgoing half-edge.
    pub first_edge: u32,
    pub edge_count: u8,
}

impl Site {
    /// The height of the support.
    pub fn floor(&self) -> f32 {
        self.position.y
    }

    /// The horizontal position.
    pub fn xz(&self) -> Vec2 {
        self.position.xz()
    }

    /// The factor on a volume that enters or leaves the snowpack at this site, for the budget: 0 in a halo, or else 1.
    pub fn budget_weight(&self) -> f64 {
        f64::from(!self.is_in_halo)
    }

    /// 1 where the support is flat enough to carry snow, falling to nearly 0 on steep faces.
    pub fn support_weight(&self) -> f32 {
        ((UNSUPPORTED_GRADIENT - self.gradient.length()) / SUPPORT_FALLOFF_RANGE).clamp(MIN_SUPPORT_WEIGHT, 1.0)
    }

    /// The vertical distance from the floor to the ceiling.
    pub fn headroom(&self) -> f32 {
        self.ceiling - self.floor()
    }

    /// The indices of the outgoing half-edges, which are sorted by their angle from X towards Z.
    pub fn edge_range(&self) -> Range<usize> {
        self.first_edge as usize..self.first_edge as usize + self.edge_count as usize
    }
}

/// Returns the fraction of a right triangle that lies in the Voronoi cell of each corner, given the squared length of
/// the side opposite to each. For any other triangle it is an approximation that also sums to 1.
pub fn compute_voronoi_fractions([a, b, c]: [f32; 3]) -> [f32; 3] {
    let apex = if a >= b.max(c) { 0 } else { 1 + usize::from(c > b) };
    std::array::from_fn(|corner| if corner == apex { 0.5 } else { 0.25 })
}
