//! The directed edges of the site graph.

use glam::{Vec2, Vec3};

use super::site::Site;

/// Limits the gradient (63°) of a target's plane that is extrapolated to the boundary. Tuned by eye.
const MAX_EXTRAPOLATED_GRADIENT: f32 = 2.0;

/// How a site's support continues towards a neighbouring column.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EdgeKind {
    /// The support continues to the target site.
    #[default]
    Continuous,
    /// The support ends at a boundary before the neighbouring column.
    Drop,
    /// The support meets an obstacle, which snow passes only above the sill.
    Wall,
}

/// A unit vector quantised to three `i16`, because a graph has millions of half-edges.
#[derive(Clone, Copy, Debug, Default)]
pub struct PackedNormal([i16; 3]);

impl PackedNormal {
    pub fn pack(normal: Vec3) -> Self {
        Self(normal.to_array().map(|component| (component * f32::from(i16::MAX)) as i16))
    }

    /// Returns the unit vector, or zero for the default value.
    pub fn unpack(self) -> Vec3 {
        Vec3::from_array(self.0.map(f32::from)) / f32::from(i16::MAX)
    }
}

/// A directed edge from a site to one neighbouring column. Lengths and heights are in metres.
#[derive(Clone, Copy, Debug, Default)]
pub struct HalfEdge {
    /// The index of the site that receives snow over this edge, or [`HalfEdge::BLOCKED`] or [`HalfEdge::OUTSIDE`].
    pub target: u32,
    /// The XZ offset from the source column to the neighbouring column.
    pub offset: Vec2,
    /// The length of the Voronoi edge between the two columns.
    pub dual_length: f32,
    /// The fraction of `offset` at which the support ends or meets the obstacle. 1 on a continuous edge.
    pub boundary_t: f32,
    /// The height of the support at `boundary_t`.
    pub boundary_height: f32,
    /// The minimum height at which snow crosses the edge.
    pub sill: f32,
    /// The obstacle's normal, oriented towards the source site. Zero if there is no obstacle.
    pub obstacle_normal: PackedNormal,
    pub kind: EdgeKind,
    /// The index of the opposite half-edge within the edge range of any site on the neighbouring column.
    pub twin_slot: u8,
}

impl HalfEdge {
    /// The target of an edge that snow cannot cross.
    pub const BLOCKED: u32 = u32::MAX;
    /// The target of an edge over which snow leaves the scene.
    pub const OUTSIDE: u32 = u32::MAX - 1;

    /// Creates an impassable wall edge with its boundary at the midpoint of `offset`.
    pub fn new_blocked(offset: Vec2, boundary_height: f32) -> Self {
        Self {
            target: Self::BLOCKED,
            offset,
            dual_length: 0.0,
            boundary_t: 0.5,
            boundary_height,
            sill: f32::INFINITY,
            obstacle_normal: PackedNormal::default(),
            kind: EdgeKind::Wall,
            twin_slot: 0,
        }
    }

    /// The index of the target, unless it is [`HalfEdge::BLOCKED`] or [`HalfEdge::OUTSIDE`].
    pub fn target_site(&self) -> Option<usize> {
        (self.target < Self::OUTSIDE).then_some(self.target as usize)
    }

    /// Returns how far the support plane of `target` rises from its column to the boundary, or 0 if it descends.
    pub fn compute_rise_to_boundary(&self, target: &Site) -> f32 {
        let gradient = target.gradient.clamp_length_max(MAX_EXTRAPOLATED_GRADIENT);
        (-gradient.dot(self.offset) * (1.0 - self.boundary_t)).max(0.0)
    }

    /// The edge's weight in the finite-volume Laplacian: dual length over primal length.
    pub fn conductance(&self) -> f32 {
        self.dual_length / self.offset.length()
    }

    /// The horizontal distance from the source site to `boundary_t`.
    pub fn boundary_distance(&self) -> f32 {
        self.offset.length() * self.boundary_t
    }
}
