//! The cross-sections with which the solid ends: a taper, a wall contact, a rounded rim, or a slope of loose grains.
//!
//! Each profile lies along `edge`, between `site` and the edge parameter `end_t`.

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::builder::{DepthSample, SolidBuilder, compute_uphill_tangent};
use super::rim_shape::MIN_BOUNDARY_T;
use crate::math::from_xz;
use crate::meshing::layer_mesh::LayerVertex;
use crate::meshing::parameters::MeshingParameters;
use crate::meshing::triangulation::Profile;
use crate::simulation::cohesion::Rim;
use crate::simulation::graph::{EdgeKind, HalfEdge, PackedNormal};

/// The limit on the tolerance of a contact vertex, as a fraction of its site's depth. Tuned by eye.
const CONTACT_TOLERANCE_FRACTION: f32 = 0.25;
/// The gradient above which a contact vertex slides along its support during fairing (56°). Tuned by eye.
const STEEP_GRADIENT: f32 = 1.5;
/// The maximum displacement of a taper's end towards the smoothed boundary, in spacings. Below 0.5, ends cannot cross.
const MAX_TAPER_DISPLACEMENT: f32 = 0.4;

/// The limit on the gradient with which cohesive snow is extrapolated to a wall (56°). Tuned by eye.
const MAX_EXTRAPOLATED_GRADIENT: f32 = 1.5;
/// A wall that recedes by less than this many edge lengths over the snow's height counts as vertical. Tuned by eye.
const MIN_WALL_SETBACK: f32 = 0.12;
/// The maximum distance over which the top follows a receding wall, in edge lengths. Tuned by eye.
const MAX_WALL_SETBACK: f32 = 2.5;
/// Prevents division by zero on an edge that is parallel to its wall, in metres.
const WALL_PROJECTION_EPSILON: f32 = 1e-9;

/// A rim gets intermediate rings from this depth, in simplification tolerances. Below it they would be collapsed.
const MIN_RING_DEPTH: f32 = 2.0;
/// A rim gets two intermediate rings above this depth, in nominal depths. Tuned by eye.
const MIN_TWO_RING_DEPTH: f32 = 0.25;
/// Two rings also need a site above this height fraction. A lower site already samples the rim's curve. Tuned by eye.
const MIN_TWO_RING_HEIGHT_FRACTION: f32 = 0.7;
/// The heights of two intermediate rings, as fractions of the site's depth. Tuned by eye.
const TWO_RING_FRACTIONS: [f32; 2] = [0.75, 0.4];
/// The height of a single intermediate ring, as a fraction of the site's depth.
const ONE_RING_FRACTIONS: [f32; 1] = [0.5];
/// The width of the rounded part of a rim at the nominal depth, in diffusion lengths. Tuned by eye.
const RIM_WIDTH: f32 = 2.5;
/// Below this height fraction, a parabola replaces the circular cross-section, which would lose precision.
const MIN_CIRCULAR_HEIGHT_FRACTION: f32 = 0.05;
/// The limit on the blurred rim height, as a multiple of the site's own rim height. Tuned by eye.
const MAX_RIM_HEIGHT_RATIO: f32 = 1.3;
/// The fraction of its overhang that a tall rim keeps at its base. Tuned by eye.
const BASE_OVERHANG_FRACTION: f32 = 0.25;
/// The minimum `bottom_tolerance` of the outermost ring of a low rim, as a fraction of its `tolerance`. Tuned by eye.
const RING_BOTTOM_TOLERANCE_FRACTION: f32 = 0.5;

/// A slope of loose grains gets a shoulder vertex beyond this fraction of `end_t`. A closer one would form slivers.
const MIN_SHOULDER_FRACTION: f32 = 0.25;
/// The limit on the shoulder's fraction of `end_t`, which keeps it apart from the contact vertex.
const MAX_SHOULDER_FRACTION: f32 = 0.98;

/// The rim at one boundary crossing.
pub(super) struct RimSection {
    pub end_t: f32,
    /// The horizontal outward normal of the smoothed boundary.
    pub outward_xz: Vec2,
    /// The rim height, blurred along the boundary, in metres.
    pub height: f32,
}

impl SolidBuilder<'_> {
    /// Tapers the snow to zero thickness. The end moves towards `smoothed_xz`, which removes grid artifacts.
    pub fn build_taper_profile(&self, site: usize, edge: &HalfEdge, end_t: f32, smoothed_xz: Vec2) -> Profile {
        let sample = self.sample_edge(site, edge, end_t);
        let mut vertex = self.build_contact_vertex(site, sample);
        let displacement =
            (smoothed_xz - sample.xz).clamp_length_max(MAX_TAPER_DISPLACEMENT * self.graph.sites[site].spacing);
        vertex.top += from_xz(displacement, self.graph.sites[site].gradient.dot(displacement));
        vertex.bottom = vertex.top;
        Profile::from_iter([vertex])
    }

    /// Extends the snow to the obstacle of a wall edge.
    pub fn build_wall_profile(&self, site: usize, edge: &HalfEdge, end_t: f32) -> Profile {
        let mut sample = self.sample_edge(site, edge, end_t);
        let site_floor = self.graph.sites[site].floor();
        // The top continues to the wall with its own gradient, however steeply the support rises below it.
        if !self.is_cohesive() || sample.floor - site_floor > edge.offset.length() * end_t {
            let max_gradient = if self.is_cohesive() { MAX_EXTRAPOLATED_GRADIENT } else { f32::MAX };
            let top_gradient = self.fit_top_gradient(site).clamp_length_max(max_gradient);
            let end_depth = site_floor + sample.depth + top_gradient.dot(edge.offset * end_t) - sample.floor;
            if self.is_cohesive() && end_depth + sample.bed_offset < 0.0 {
                let contact_t = end_t * (sample.depth + sample.bed_offset) / (sample.depth - end_depth);
                let contact_sample = self.sample_edge(site, edge, contact_t.max(MIN_BOUNDARY_T));
                return Profile::from_iter([self.build_contact_vertex(site, contact_sample)]);
            }
            sample.depth = end_depth.max(0.0);
        }
        attach_to_wall(self.build_vertex(site, sample), edge)
    }

    /// Rounds cohesive snow off at a drop edge, with up to two intermediate rings of vertices.
    pub fn build_rim_profile(&self, rim: &Rim, site: usize, edge: &HalfEdge, section: RimSection) -> Profile {
        let (inner, outward) = (self.sample_site(site), self.compute_support_tangent(site, section.outward_xz));
        let rim_width = RIM_WIDTH * rim.diffusion_lengths[site] * rim.squared_depth_ratios[site].sqrt();
        let rounded_fraction = (rim_width / (section.end_t * edge.offset.length())).min(1.0);
        let outer_rim_height = section.height.min(MAX_RIM_HEIGHT_RATIO * inner.rim_height);
        let build_ring_vertex = |ring_fraction: f32| {
            let height_fraction = inner.height_fraction * ring_fraction;
            let relative_inset = if inner.height_fraction < MIN_CIRCULAR_HEIGHT_FRACTION {
                ring_fraction * ring_fraction
            } else {
                compute_circle_inset(height_fraction) / compute_circle_inset(inner.height_fraction)
            };
            let sample = DepthSample {
                depth: inner.depth * ring_fraction,
                rim_height: outer_rim_height * (1.0 - ring_fraction) + inner.rim_height * ring_fraction,
                height_fraction,
                outward,
                ..self.sample_edge(site, edge, section.end_t * (1.0 - rounded_fraction * relative_inset))
            };
            self.build_vertex(site, sample)
        };
        let mut profile: Profile = self.select_ring_fractions(&inner).iter().copied().map(build_ring_vertex).collect();
        let is_higher_than_spacing = section.height > self.graph.sites[site].spacing;
        close_rim(&mut profile, build_ring_vertex(0.0), outward.normalize_or(Vec3::Y), is_higher_than_spacing);
        profile
    }

    /// Slopes loose grains down to a drop edge at their angle of repose.
    pub fn build_repose_profile(&self, site: usize, edge: &HalfEdge, end_t: f32) -> Profile {
        let (repose_gradient, end_sample) =
            (self.graph.localize(self.snow, site).repose_gradient(), self.sample_edge(site, edge, end_t));
        if !repose_gradient.is_finite() {
            return Profile::from_iter([LayerVertex { is_boundary: true, ..self.build_vertex(site, end_sample) }]);
        }
        let drop_edges = self.graph.get_edges(site).iter().filter(|edge| edge.kind == EdgeKind::Drop);
        let min_drop_distance = drop_edges.map(HalfEdge::boundary_distance).fold(f32::INFINITY, f32::min);
        let shoulder_t = end_t * (1.0 - end_sample.depth / (repose_gradient * min_drop_distance));
        let shoulder = (shoulder_t > MIN_SHOULDER_FRACTION * end_t).then(|| {
            self.build_vertex(site, self.sample_edge(site, edge, shoulder_t.min(MAX_SHOULDER_FRACTION * end_t)))
        });
        shoulder.into_iter().chain([self.build_contact_vertex(site, end_sample)]).collect()
    }

    fn select_ring_fractions(&self, inner: &DepthSample) -> &'static [f32] {
        if inner.depth < MIN_RING_DEPTH * self.meshing.tolerance {
            &[]
        } else if inner.depth / self.snow.depth > MIN_TWO_RING_DEPTH
            && inner.height_fraction > MIN_TWO_RING_HEIGHT_FRACTION
        {
            &TWO_RING_FRACTIONS
        } else {
            &ONE_RING_FRACTIONS
        }
    }

    /// Returns the sample of `site`, moved along the support to the parameter `t` of `edge`.
    fn sample_edge(&self, site: usize, edge: &HalfEdge, t: f32) -> DepthSample {
        let sample = self.sample_site(site);
        let boundary_weight = (t / edge.boundary_t.max(MIN_BOUNDARY_T)).min(1.0);
        DepthSample {
            xz: sample.xz + edge.offset * t,
            floor: sample.floor + (edge.boundary_height - sample.floor) * boundary_weight,
            bed_offset: sample.bed_offset * if edge.kind == EdgeKind::Wall { 1.0 } else { 1.0 - boundary_weight },
            ..sample
        }
    }

    /// Builds a welded vertex, at which the top and the underside meet on the support.
    fn build_contact_vertex(&self, site_index: usize, sample: DepthSample) -> LayerVertex {
        let MeshingParameters { tolerance, surface_offset, .. } = *self.meshing;
        let vertex =
            self.build_vertex(site_index, DepthSample { bed_offset: 0.0, depth: 0.0, rim_height: 0.0, ..sample });
        let tolerance = tolerance.min(CONTACT_TOLERANCE_FRACTION * self.tapered_depths[site_index]).max(surface_offset);
        // On a steep face, the height of the surrounding top determines the contact, so fairing may slide it.
        let site = &self.graph.sites[site_index];
        let (offset, rise) = (sample.xz - site.xz(), sample.floor - site.floor());
        let wall_tangent = if rise > STEEP_GRADIENT * offset.length() && self.is_cohesive() {
            let is_site_steep = site.gradient.length() > STEEP_GRADIENT;
            let gradient = if is_site_steep { site.gradient } else { offset * rise / offset.length_squared() };
            compute_uphill_tangent(from_xz(-gradient, 1.0))
        } else {
            vertex.wall_tangent
        };
        LayerVertex {
            top: vertex.bottom,
            tolerance,
            max_tolerance: tolerance,
            bottom_tolerance: tolerance,
            is_boundary: true,
            wall_tangent,
            ..vertex
        }
    }
}

/// Returns the profile that joins `base`, a vertex at the foot of the obstacle of `edge`, to that obstacle.
fn attach_to_wall(mut base: LayerVertex, edge: &HalfEdge) -> Profile {
    // A rim may bulge along a wall, but not along the wall's normal.
    let wall_normal = edge.obstacle_normal.unpack();
    let horizontal_normal = wall_normal.with_y(0.0).normalize_or_zero();
    base.top -= horizontal_normal * horizontal_normal.dot(base.top - base.bottom);
    let setback_per_height = -wall_normal.y / wall_normal.xz().dot(edge.offset).min(-WALL_PROJECTION_EPSILON);
    let setback = (setback_per_height * (base.top.y - base.bottom.y)).min(MAX_WALL_SETBACK);
    if setback < MIN_WALL_SETBACK {
        let wall_tangent = PackedNormal::pack(Vec3::Y);
        return Profile::from_iter([LayerVertex { is_boundary: true, wall_tangent, ..base }]);
    }
    let top = base.top + from_xz(edge.offset * setback, 0.0);
    let wall_tangent = compute_uphill_tangent(wall_normal);
    let contact =
        LayerVertex { top, bottom: top, bottom_tolerance: base.tolerance, is_boundary: true, wall_tangent, ..base };
    Profile::from_iter([base, contact])
}

/// Appends `widest`, the widest point of a rim, to the rings in `profile`, and welds the top to the underside.
fn close_rim(profile: &mut Profile, widest: LayerVertex, outward: Vec3, is_higher_than_spacing: bool) {
    let create_welded_vertex = |position: Vec3, normal: Vec3| LayerVertex {
        top: position,
        bottom: position,
        normal,
        bottom_tolerance: widest.tolerance,
        is_boundary: true,
        ..widest
    };
    if is_higher_than_spacing && let Some(last_ring) = profile.last() {
        // Below its widest point, a tall rim curves back to the support boundary.
        let bottom = widest.bottom.midpoint(last_ring.bottom);
        profile.push(LayerVertex { bottom, ..widest });
        let base = widest.bottom + (widest.top - widest.bottom).with_y(0.0) * BASE_OVERHANG_FRACTION;
        profile.push(create_welded_vertex(base, 0.5 * (outward - Vec3::Y)));
        return;
    }
    // The underside follows the support up to its boundary.
    if let Some(last_ring) = profile.last_mut() {
        last_ring.bottom = widest.bottom;
        last_ring.bottom_tolerance =
            last_ring.bottom_tolerance.max(RING_BOTTOM_TOLERANCE_FRACTION * last_ring.tolerance);
    }
    profile.push(create_welded_vertex(widest.top, outward));
}

/// Returns the horizontal distance from the widest point of a unit circle to its point at `height`.
fn compute_circle_inset(height: f32) -> f32 {
    1.0 - (1.0 - height * height).max(0.0).sqrt()
}
