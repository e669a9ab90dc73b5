//! Converts the depth at a site into a vertex of the solid layer, with the bulge of its rim and its tolerances.

use glam::{Vec2, Vec3, Vec3Swizzles};

use super::rim_shape::RimShape;
use crate::math::from_xz;
use crate::meshing::layer_mesh::LayerVertex;
use crate::meshing::parameters::MeshingParameters;
use crate::meshing::support_curvature::SupportCurvature;
use crate::simulation::SnowParameters;
use crate::simulation::cohesion::{ShapedSnowpack, compute_rim_profile};
use crate::simulation::graph::{HalfEdge, PackedNormal, Site, SiteGraph};

/// The overhang of a rim beyond the support boundary, as a fraction of the rim height. Tuned by eye.
const OVERHANG_FRACTION: f32 = 0.3;
/// The overhang stops growing at this rim height, in nominal depths. Tuned by eye.
const MAX_OVERHANG_RIM_HEIGHT: f32 = 1.2;
/// The height of the widest point of a rim, as a fraction of the rim height. Tuned by eye.
const WIDEST_POINT_FRACTION: f32 = 0.33;
/// Tilts the rim at an eave from vertical (0) to perpendicular to the support (1). Tuned by eye.
const EAVE_TILT_WEIGHT: f32 = 0.8;
/// The exponent of the height fraction with which the tilt fades out towards the crest. Tuned by eye.
const EAVE_TILT_FALLOFF_EXPONENT: i32 = 6;
/// The limit on the support gradient that orients a rim (63°). Tuned by eye.
const MAX_RIM_GRADIENT: f32 = 2.0;
/// The limit on the gradient in `support_normal` (76°), which keeps its length bounded on steep faces.
const MAX_SUPPORT_GRADIENT: f32 = 4.0;

/// The limit on the simplification margin under the underside, as a fraction of the depth. Tuned by eye.
const MAX_MARGIN_FRACTION: f32 = 0.2;
/// The limit on the support protrusion that the underside clears, as a fraction of the depth. Tuned by eye.
const MAX_PROTRUSION_FRACTION: f32 = 0.3;
/// `max_tolerance` as a fraction of the local snow height, so that one collapse cannot reach the support.
const MAX_TOLERANCE_FRACTION: f32 = 0.3;
/// The fraction of `surface_offset` by which simplification may lower the underside. The rest prevents z-fighting.
const BOTTOM_TOLERANCE_FRACTION: f32 = 0.7;
/// The tolerance of the depth attribute, in nominal depths. Tuned by eye.
const DEPTH_TOLERANCE: f32 = 0.25;

/// The fairing weight per spacing of rim height, so that thin snow follows its support. Tuned by eye.
const FAIRING_WEIGHT_PER_HEIGHT: f32 = 1.2;
/// Snow that retains less than this fraction of its snowfall, as on a ridge, is not faired. Tuned by eye.
const MIN_FAIRED_RETENTION: f32 = 0.6;
/// The range of retention above `MIN_FAIRED_RETENTION` over which the fairing weight rises to 1. Tuned by eye.
const FAIRED_RETENTION_RANGE: f32 = 0.3;
/// The fairing weight per fraction of the rim height below the crest, which overrides the retention. Tuned by eye.
const RIM_FAIRING_GAIN: f32 = 4.0;
/// Prevents division by zero in the retention of a sheltered site.
const MIN_EXPOSURE_FRACTION: f32 = 0.01;

/// A site with a lower support weight is on a steep face.
const STEEP_SUPPORT_WEIGHT: f32 = 0.5;
/// The minimum depth of a snow bank that leans against a steep face, in spacings. Tuned by eye.
const MIN_BANK_DEPTH: f32 = 1.5;

/// The inputs of the solid layer.
pub(super) struct SolidBuilder<'a> {
    pub shaped: &'a ShapedSnowpack,
    pub graph: &'a SiteGraph,
    pub snow: &'a SnowParameters,
    pub meshing: &'a MeshingParameters,
    pub partition_ids: &'a [u32],
    /// The sheet on which each site is draped, if any.
    pub sheets: &'a [Option<u32>],
    /// The core depth of each solid site, tapered so that it reaches zero at `min_solid_thickness`.
    pub tapered_depths: Vec<f32>,
    /// Only those of the solid sites are valid.
    site_properties: Vec<SiteProperties>,
}

/// What all vertices of one site share.
#[derive(Default)]
struct SiteProperties {
    sample: DepthSample,
    curvature: SupportCurvature,
    wall_tangent: PackedNormal,
}

/// The snow at one horizontal position, before the rim bulges outwards. Lengths are in metres.
#[derive(Clone, Copy, Default)]
pub(super) struct DepthSample {
    pub xz: Vec2,
    /// The height of the support.
    pub floor: f32,
    /// The height above the support of the smoothed bed on which the rim is rounded. Negative on a bump.
    pub bed_offset: f32,
    /// The depth above the bed.
    pub depth: f32,
    /// The height of the rim's crest above the bed.
    pub rim_height: f32,
    /// The position on the rim, from 0 at the boundary to 1 at the crest.
    pub height_fraction: f32,
    /// The unit tangent of the support that points towards the nearest drop edge, or zero.
    pub outward: Vec3,
}

impl<'a> SolidBuilder<'a> {
    pub fn new(
        shaped: &'a ShapedSnowpack,
        snow: &'a SnowParameters,
        meshing: &'a MeshingParameters,
        partition_ids: &'a [u32],
        sheets: &'a [Option<u32>],
    ) -> Self {
        let graph = &shaped.graph;
        let rim_shape = shaped.rim.as_ref().map(|rim| RimShape::new(graph, rim)).unwrap_or_default();
        let tapered_depths = graph.map_sites(|site, _| {
            shaped.compute_core_depth(site)
                * (1.0 - (snow.min_solid_thickness / shaped.compute_thickness(site)).powi(2))
        });
        let builder =
            Self { shaped, graph, snow, meshing, partition_ids, sheets, tapered_depths, site_properties: Vec::new() };
        let compute_properties = |index: usize, site: &Site| SiteProperties {
            sample: builder.compute_site_sample(index, &rim_shape),
            curvature: SupportCurvature::from_site(graph, index),
            wall_tangent: if builder.is_bank_top(index) {
                compute_uphill_tangent(from_xz(-site.gradient, 1.0))
            } else {
                PackedNormal::default()
            },
        };
        let site_properties = graph.map_sites(|index, site| {
            if shaped.is_solid[index] { compute_properties(index, site) } else { SiteProperties::default() }
        });
        Self { site_properties, ..builder }
    }

    pub fn is_cohesive(&self) -> bool {
        self.shaped.rim.is_some()
    }

    pub fn sample_site(&self, site_index: usize) -> DepthSample {
        self.site_properties[site_index].sample
    }

    fn compute_site_sample(&self, site_index: usize, rim_shape: &RimShape) -> DepthSample {
        let (site, depth) = (&self.graph.sites[site_index], self.tapered_depths[site_index]);
        let mut sample = DepthSample {
            xz: site.xz(),
            floor: site.floor(),
            bed_offset: 0.0,
            depth,
            rim_height: depth,
            height_fraction: 1.0,
            outward: Vec3::ZERO,
        };
        if let Some(rim) = self.shaped.rim.as_ref().filter(|rim| rim.insets[site_index] < 1.0) {
            sample.bed_offset = rim.bed_offsets[site_index].min(depth);
            sample.depth = depth - sample.bed_offset;
            sample.height_fraction = rim.compute_depth_fraction(site_index)
                / compute_rim_profile(rim_shape.crest_insets[site_index], rim.squared_depth_ratios[site_index]);
            sample.rim_height = sample.depth / sample.height_fraction;
            sample.outward = self.compute_support_tangent(site_index, rim_shape.outward_directions[site_index]);
        }
        sample
    }

    /// Returns the unit tangent of the smoothed support at `site` in the horizontal `direction`.
    pub fn compute_support_tangent(&self, site: usize, direction: Vec2) -> Vec3 {
        from_xz(direction, self.get_clamped_support_gradient(site).dot(direction)).normalize_or_zero()
    }

    /// Builds the vertex for `sample`, which is at `site` or on one of its edges.
    pub fn build_vertex(&self, site: usize, sample: DepthSample) -> LayerVertex {
        let MeshingParameters { tolerance, surface_offset, .. } = *self.meshing;
        let spacing = self.graph.sites[site].spacing;
        // Coarse sites imply a distant or unimportant region, where a larger error is not visible.
        let tolerance = tolerance * spacing / self.graph.spacing;
        let DepthSample { xz, floor, bed_offset, depth, rim_height, height_fraction, outward } = sample;
        let SiteProperties { ref curvature, wall_tangent, .. } = self.site_properties[site];
        // Over a curved support, the underside is raised by the distance by which simplification may lower it.
        let margin = if curvature.is_curved { tolerance.min(MAX_MARGIN_FRACTION * depth) } else { 0.0 };
        let clearance = surface_offset + margin + curvature.protrusion.min(MAX_PROTRUSION_FRACTION * depth);
        let height = (surface_offset + depth + WIDEST_POINT_FRACTION * rim_height * (1.0 - height_fraction))
            .max(curvature.protrusion * height_fraction - bed_offset)
            .max(clearance + surface_offset - bed_offset);
        let wind_displacement = self.shaped.displacements.get(site).copied().unwrap_or(Vec3::ZERO);
        let max_tolerance = (MAX_TOLERANCE_FRACTION * (rim_height + bed_offset.min(0.0))).max(surface_offset);
        let gradient = self.graph.sites[site].gradient;
        LayerVertex {
            top: from_xz(xz, floor + bed_offset)
                + outward * self.compute_overhang(site, &sample)
                + self.compute_extrusion_direction(site, &sample) * height
                + wind_displacement,
            bottom: from_xz(xz, floor + clearance),
            support_normal: from_xz(-gradient.clamp_length_max(MAX_SUPPORT_GRADIENT), 1.0),
            value: (depth + bed_offset).max(0.0),
            tolerance: tolerance.min(max_tolerance),
            max_tolerance,
            bottom_tolerance: BOTTOM_TOLERANCE_FRACTION * surface_offset + margin,
            value_tolerance: DEPTH_TOLERANCE * self.snow.depth,
            fairing_weight: self.compute_fairing_weight(site, &sample),
            feature_weight: self.shaped.feature_weights.get(site).copied().unwrap_or(0.0),
            spacing,
            floor,
            partition_id: self.partition_ids[site],
            site: site as u32,
            wall_tangent,
            ..LayerVertex::default()
        }
    }

    fn get_clamped_support_gradient(&self, site: usize) -> Vec2 {
        self.shaped.support_gradients[site].clamp_length_max(MAX_RIM_GRADIENT)
    }

    /// Returns the displacement of the top along `sample.outward`, in metres.
    fn compute_overhang(&self, site: usize, sample: &DepthSample) -> f32 {
        let overhang_factor = self.shaped.rim.as_ref().map_or(0.0, |rim| rim.overhang_factors[site]);
        let rim_height = sample.rim_height.min(MAX_OVERHANG_RIM_HEIGHT * self.graph.localize(self.snow, site).depth);
        OVERHANG_FRACTION * overhang_factor * rim_height * (1.0 - sample.height_fraction * sample.height_fraction)
    }

    /// Returns the displacement of the top per metre of height.
    ///
    /// At an eave it tilts from vertical towards the roof's normal, since a vertical rim would form a sharp wedge.
    fn compute_extrusion_direction(&self, site: usize, sample: &DepthSample) -> Vec3 {
        if sample.outward == Vec3::ZERO {
            return Vec3::Y;
        }
        let gradient = self.get_clamped_support_gradient(site);
        let downhill_cosine = (-sample.outward.xz().normalize_or_zero().dot(gradient.normalize_or_zero())).max(0.0);
        let tilt = downhill_cosine * EAVE_TILT_WEIGHT * (1.0 - sample.height_fraction.powi(EAVE_TILT_FALLOFF_EXPONENT));
        let downhill = -from_xz(gradient, gradient.length_squared()) * (tilt / (1.0 + gradient.length_squared()));
        Vec3::Y + downhill
    }

    /// Returns a low weight for thin snow and for ridges, where fairing would expose the support.
    fn compute_fairing_weight(&self, site: usize, sample: &DepthSample) -> f32 {
        let snowfall_depth = self.graph.localize(self.snow, site).depth
            * self.graph.sites[site].exposure.fraction.max(MIN_EXPOSURE_FRACTION);
        let retention = (sample.depth + sample.bed_offset) / snowfall_depth;
        let retention_weight = (retention - MIN_FAIRED_RETENTION) / FAIRED_RETENTION_RANGE;
        let height_weight = (FAIRING_WEIGHT_PER_HEIGHT * sample.rim_height / self.graph.sites[site].spacing).min(1.0);
        height_weight * retention_weight.max(RIM_FAIRING_GAIN * (1.0 - sample.height_fraction)).clamp(0.0, 1.0)
    }

    /// Whether the site is on a steep face, at the upper end of a snow bank that leans against that face.
    fn is_bank_top(&self, site_index: usize) -> bool {
        let (site, depths) = (&self.graph.sites[site_index], &self.shaped.snowpack.depths);
        let descends_to_bank = |edge: &HalfEdge| {
            edge.boundary_height < site.floor()
                && depths[edge.target as usize] > depths[site_index].max(MIN_BANK_DEPTH * site.spacing)
        };
        site.support_weight() < STEEP_SUPPORT_WEIGHT
            && self.is_cohesive()
            && self.graph.iter_continuous_edges(site_index).any(descends_to_bank)
    }
}

/// Returns the direction of steepest ascent on a face with `normal`.
pub(super) fn compute_uphill_tangent(normal: Vec3) -> PackedNormal {
    PackedNormal::pack(Vec3::Y.reject_from(normal).normalize_or_zero())
}
