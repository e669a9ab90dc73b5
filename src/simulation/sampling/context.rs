//! The scene queries that all sampling stages share.

use std::borrow::Cow;

use glam::Vec3;

use super::parameters::SamplingParameters;
use super::spacing_field::SpacingField;
use crate::bvh::Bvh;
use crate::scene::TriangleSet;
use crate::simulation::graph::Exposure;
use crate::simulation::support_settings::SupportSettings;

/// The read-only inputs of site sampling.
#[derive(Clone, Copy)]
pub struct SamplingContext<'a> {
    /// The supports of the sites.
    pub bvh: &'a Bvh,
    /// The foliage that `bvh` omits.
    pub foliage: Option<FoliageView<'a>>,
    /// The triangles on which snow melts.
    pub bare_triangles: &'a TriangleSet,
    /// Returns the output mesh for the snow on a triangle, or `None` if that snow is not part of the output.
    pub get_partition_id: &'a (dyn Fn(u32) -> Option<u32> + Sync),
    pub spacing_field: &'a SpacingField,
    /// Returns the terrain weight of the sheet that contains a triangle, or 0.
    pub get_terrain_weight: &'a (dyn Fn(u32) -> f32 + Sync),
    /// Whether a triangle's material is glossy.
    pub is_smooth_triangle: &'a (dyn Fn(u32) -> bool + Sync),
    /// The overrides and the painted weights.
    pub support_settings: &'a SupportSettings,
    pub parameters: SamplingParameters,
    /// Traces flake paths from a point.
    pub trace_exposure: &'a (dyn Fn(Vec3) -> Exposure + Sync),
    /// Whether the snow line leaves at most a dusting at a point and just above it.
    pub is_below_snow_line: &'a (dyn Fn(Vec3) -> bool + Sync),
    /// Whether the snowfall varies too much within a cell to be interpolated from the given corners.
    pub is_snowfall_nonuniform: &'a (dyn Fn([Vec3; 3]) -> bool + Sync),
}

impl SamplingContext<'_> {
    /// Returns the context for a position whose finest spacing is `spacing`.
    pub(super) fn with_spacing(&self, spacing: f32) -> Cow<'_, Self> {
        if spacing == self.parameters.spacing {
            return Cow::Borrowed(self);
        }
        Cow::Owned(Self { parameters: SamplingParameters { spacing, ..self.parameters }, ..*self })
    }

    /// Whether snow melts on `triangle`.
    pub fn is_bare_triangle(&self, triangle: u32) -> bool {
        self.bare_triangles.contains(triangle)
    }
}

/// The foliage of a scene, with the hierarchy that contains it.
#[derive(Clone, Copy)]
pub struct FoliageView<'a> {
    pub bvh: &'a Bvh,
    pub triangles: &'a TriangleSet,
}
