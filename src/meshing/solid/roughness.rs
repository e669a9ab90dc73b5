//! Displaces the faired top by the detail that is finer than the cohesion's smoothing.
//!
//! Rims crumble, collapse and sag, and the snow under foliage is pocked by what the foliage sheds. All of it scales
//! with the roughness, and fades out where the vertices do not resolve it. The constants are tuned by eye.

use std::ops::Range;

use glam::{IVec2, Vec2, Vec3, Vec3Swizzles};
use rand::RngExt;
use rayon::prelude::*;

use super::builder::SolidBuilder;
use crate::math::{create_point_rng, from_xz, lerp, smoothstep};
use crate::meshing::layer_mesh::{LayerMesh, LayerVertex};
use crate::simulation::sampling::BandNoise;

/// The versines of the angle between the top and its support over which a vertex becomes part of a rim.
const RIM_VERSINES: Range<f32> = 0.015..0.3;
/// The rim heights, in spacings, over which the detail fades in. A ridge on a twig or a wire stays smooth.
const RIM_HEIGHTS: Range<f32> = 1.0..3.0;
/// The wavelengths, in distances between sites, over which a band of detail fades in.
const RESOLVED_WAVELENGTHS: Range<f32> = 1.5..3.0;

/// The wavelength of the crumbs in finest spacings, and their amplitude in rim heights. Taking the absolute value halves
/// the wavelength, and below three spacings the crumbs would alias into a saw-tooth edge.
const CRUMB_WAVELENGTH: f32 = 6.5;
const CRUMB_AMPLITUDE: f32 = 0.045;
/// The wavelength of the lumps in snow depths, and their amplitude in rim heights for stiff and for wet snow.
const LUMP_WAVELENGTH: f32 = 1.5;
const LUMP_AMPLITUDES: [f32; 2] = [0.07, 0.17];
/// The mean absolute value of the noise. Subtracting it keeps the volume.
const MEAN_ABSOLUTE_NOISE: f32 = 0.71;
/// The wavelength of the noise that places collapses and sags, in snow depths.
const FAILURE_WAVELENGTH: f32 = 3.0;
/// The values of that noise over which a rim collapses.
const COLLAPSE_NOISE: Range<f32> = 0.65..0.9;
/// The depth of a collapse in rim heights, and the factor by which its fracture has larger crumbs.
const COLLAPSE_DEPTH: f32 = 0.2;
const FRACTURE_CRUMB_FACTOR: f32 = 1.8;
/// The sag of an overhang per metre of its width and unit of that noise, for stiff and for wet snow.
const SAG_RATIOS: [f32; 2] = [0.25, 0.7];
/// The maximum displacement towards the underside, as a fraction of the distance to it.
const MAX_THINNING_FRACTION: f32 = 0.45;

/// The grid of the pocks has cells of about this many snow depths. Each cell has at most one pock.
const POCK_CELL_SIZE: f32 = 1.6;
/// The radii of the pocks, in cells.
const POCK_RADII: Range<f32> = 0.22..0.6;
/// The depth of a pock in units of its radius, and its limit as a fraction of the local snow depth.
const POCK_DEPTH_PER_RADIUS: f32 = 0.3;
const MAX_POCK_DEPTH_FRACTION: f32 = 0.4;
/// The intercepted fractions over which the probability of a pock rises to `MAX_POCK_PROBABILITY`.
const POCK_INTERCEPTED_FRACTIONS: Range<f32> = 0.0..0.1;
const MAX_POCK_PROBABILITY: f32 = 0.7;
/// A pock fades in over this range of probability, so that none is cut off.
const POCK_FADE_PROBABILITY: f32 = 0.2;

/// Decorrelates the detail from other noise fields.
const NOISE_SEED_MASK: u64 = 0xc4b5;
/// The minimum number of vertices in one parallel task, which amortises the cost of scheduling it.
const MIN_VERTICES_PER_TASK: usize = 2048;

struct SurfaceDetail<'a> {
    builder: &'a SolidBuilder<'a>,
    crumbs: BandNoise,
    lumps: BandNoise,
    failures: BandNoise,
    /// A power of two in metres, so that the pocks stay in place as the snow deepens.
    pock_cell_size: f32,
}

/// Displaces the vertices of `layer` that are neither draped nor on its boundary. Their normals are not updated.
pub(super) fn roughen_layer(layer: &mut LayerMesh, builder: &SolidBuilder<'_>) {
    let (snow, roughness) = (builder.snow, builder.snow.compute_roughness());
    if roughness == 0.0 {
        return;
    }
    let create_noise =
        |index: u64, wavelength: f32| BandNoise::new((snow.seed ^ NOISE_SEED_MASK).wrapping_add(index), wavelength);
    let detail = SurfaceDetail {
        builder,
        crumbs: create_noise(0, CRUMB_WAVELENGTH * builder.graph.spacing),
        lumps: create_noise(1, LUMP_WAVELENGTH * snow.depth),
        failures: create_noise(2, FAILURE_WAVELENGTH * snow.depth),
        pock_cell_size: (POCK_CELL_SIZE * snow.depth).log2().round().exp2(),
    };
    let vertices = layer.vertices.par_iter_mut().with_min_len(MIN_VERTICES_PER_TASK);
    vertices.filter(|vertex| !vertex.is_draped() && !vertex.is_boundary).for_each(|vertex| {
        let support_normal = vertex.support_normal.normalize();
        let offset = roughness * (detail.displace_rim(vertex) + Vec3::Y * detail.compute_pock_height(vertex));
        let max_thinning = MAX_THINNING_FRACTION * (vertex.top - vertex.bottom).dot(support_normal).max(0.0);
        vertex.top += offset + support_normal * (-offset.dot(support_normal) - max_thinning).max(0.0);
    });
}

impl SurfaceDetail<'_> {
    /// Returns 1 if the sites around `vertex` resolve `wavelength`, and 0 if it would alias.
    fn compute_resolution_weight(&self, vertex: &LayerVertex, wavelength: f32) -> f32 {
        // Sites are further apart along the fall line, where aliasing would draw vertical flutes.
        let site_distance =
            self.builder.graph.sites[vertex.site as usize].voronoi_area.sqrt() * vertex.support_normal.length();
        smoothstep(RESOLVED_WAVELENGTHS.start, RESOLVED_WAVELENGTHS.end, wavelength / site_distance)
    }

    fn displace_rim(&self, vertex: &LayerVertex) -> Vec3 {
        let (SolidBuilder { snow, graph, shaped, .. }, site) = (self.builder, vertex.site as usize);
        let support_normal = graph.direction_to_world(site, from_xz(-shaped.support_gradients[site], 1.0).normalize());
        let rim_weight = smoothstep(RIM_VERSINES.start, RIM_VERSINES.end, 1.0 - vertex.normal.dot(support_normal));
        if rim_weight == 0.0 {
            return Vec3::ZERO;
        }
        let rim_height = self.builder.sample_site(site).rim_height.min(snow.depth);
        let scale = rim_weight
            * rim_height
            * smoothstep(RIM_HEIGHTS.start, RIM_HEIGHTS.end, rim_height / vertex.spacing)
            * (1.0 - vertex.feature_weight);
        if scale <= 0.0 {
            return Vec3::ZERO;
        }
        // The absolute value has round crests and sharp creases, like packed lumps.
        let sample_billows =
            |noise: &BandNoise, wavelength: f32| match self.compute_resolution_weight(vertex, wavelength) {
                0.0 => 0.0,
                weight => weight * (noise.sample(vertex.top).abs() - MEAN_ABSOLUTE_NOISE),
            };
        let material = graph.localize(snow, site);
        let (stiffness, wetness) = (material.compute_stiffness(), material.compute_wetness());
        let lump_weight = self.compute_resolution_weight(vertex, LUMP_WAVELENGTH * snow.depth);
        let failure = self.failures.sample(vertex.top) * lump_weight;
        // Loose snow has no fractures, and wet snow deforms instead.
        let brittleness = stiffness * stiffness * (1.0 - wetness);
        let collapse = brittleness * smoothstep(COLLAPSE_NOISE.start, COLLAPSE_NOISE.end, failure);
        let crumbs = sample_billows(&self.crumbs, CRUMB_WAVELENGTH * graph.spacing)
            * lerp(
                CRUMB_AMPLITUDE * stiffness * (1.0 - 0.5 * wetness),
                FRACTURE_CRUMB_FACTOR * CRUMB_AMPLITUDE,
                collapse,
            );
        let lumps = sample_billows(&self.lumps, LUMP_WAVELENGTH * snow.depth)
            * lerp(LUMP_AMPLITUDES[0] * stiffness, LUMP_AMPLITUDES[1], wetness);

        let up = graph.direction_to_world(site, Vec3::Y);
        let overhang = (vertex.top - vertex.bottom).reject_from_normalized(up).length();
        let sag = lerp(SAG_RATIOS[0], SAG_RATIOS[1], wetness) * (-failure).max(0.0) * overhang / rim_height;
        scale * (vertex.normal * (crumbs + lumps - COLLAPSE_DEPTH * collapse) - up * sag)
    }

    fn compute_pock_height(&self, vertex: &LayerVertex) -> f32 {
        let fraction =
            self.builder.shaped.canopy.intercepted_fractions.get(vertex.site as usize).copied().unwrap_or(0.0);
        let probability = MAX_POCK_PROBABILITY
            * smoothstep(POCK_INTERCEPTED_FRACTIONS.start, POCK_INTERCEPTED_FRACTIONS.end, fraction);
        if probability == 0.0 {
            return 0.0;
        }
        let position = vertex.top.xz() / self.pock_cell_size;
        let compute_cell_height = |index: i32| {
            let cell = position.floor() + IVec2::new(index % 3 - 1, index / 3 - 1).as_vec2();
            let mut rng = create_point_rng(self.builder.snow.seed ^ NOISE_SEED_MASK, from_xz(cell, 0.0));
            let (centre, size): (Vec2, f32) = (cell + Vec2::from_array(rng.random()), rng.random());
            let radius = lerp(POCK_RADII.start, POCK_RADII.end, size * size);
            let weight = smoothstep(0.0, POCK_FADE_PROBABILITY, probability - rng.random::<f32>());
            let depth =
                (POCK_DEPTH_PER_RADIUS * radius * self.pock_cell_size).min(MAX_POCK_DEPTH_FRACTION * vertex.value);
            // A crater whose raised lip holds the displaced volume. It ends at √2 radii.
            let t = (0.5 * position.distance_squared(centre) / (radius * radius)).min(1.0);
            weight * depth * (4.0 * t - 1.0) * (1.0 - t) * (1.0 - t)
        };
        (0..9).map(compute_cell_height).sum::<f32>() * self.compute_resolution_weight(vertex, self.pock_cell_size)
    }
}
