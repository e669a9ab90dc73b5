//! Scales the rims so that the layer holds the volume of the snowpack.
//!
//! The snowpack has only an estimate of a rim's bulge, and fairing changes the volume again. So the volume of the layer
//! is measured at each rim site. Its excess in each window is removed by scaling the cross-sections of the rims in that
//! window about their supports, which keeps their shape. The scale is linearised, and snow outside the rims is unchanged.

use std::ops::Range;

use glam::{Vec2, Vec3A, Vec4};
use rayon::prelude::*;

use crate::meshing::layer_mesh::{LayerMesh, LayerVertex};
use crate::simulation::cohesion::{Rim, ShapedSnowpack};
use crate::simulation::graph::{Windows, compute_voronoi_fractions};

/// The radius of the windows in snow depths. It is long enough for the scale to form no beads along a rim.
const WINDOW_RADIUS_IN_DEPTHS: f32 = 8.0;
/// The bounds of the change of scale, which keep a rim round and above its support. Tuned by eye.
const SCALE_CHANGES: Range<f32> = -0.4..0.4;
/// The change of scale is weighted by 1 − inset^this, which fades out about one depth from a drop edge. Tuned by eye.
const INSET_EXPONENT: i32 = 8;
/// The limit on the height above the smoothed bed, divided by the height above the support. It keeps bumps covered.
const MAX_BED_HEIGHT_RATIO: f32 = 1.3;
/// The minimum number of vertices or triangles in one parallel task, which amortises the cost of scheduling it.
const MIN_ITEMS_PER_TASK: usize = 4096;

/// The geometry of a vertex that determines the volume.
#[derive(Clone, Copy)]
struct Extrusion {
    top: Vec3A,
    bottom: Vec3A,
    /// The displacement of `top` per unit change of scale. At a welded vertex it also applies to `bottom`.
    displacement: Vec3A,
}

/// Corrects the faired, unsimplified `layer`. `is_rim_site` selects the sites whose vertices may move.
/// The normals are not updated.
pub(super) fn correct_rim_volume(
    layer: &mut LayerMesh,
    shaped: &ShapedSnowpack,
    rim: &Rim,
    nominal_depth: f32,
    is_rim_site: &[bool],
) {
    let graph = &shaped.graph;
    let site_weights =
        graph.map_sites(|site, _| if is_rim_site[site] { compute_site_weight(shaped, rim, site) } else { 0.0 });
    let (site_volumes, windows) = rayon::join(
        || measure_site_volumes(layer, &site_weights, is_rim_site),
        || {
            let components = graph.find_components(|site| is_rim_site[site]);
            Windows::new(graph, &components, WINDOW_RADIUS_IN_DEPTHS * nominal_depth, |site| is_rim_site[site])
        },
    );
    let compute_terms = |site: usize| {
        let [volume, derivative] = site_volumes[site].to_array();
        [graph.sites[site].area * shaped.get_unpressed_depth(site) - volume, derivative].map(f64::from)
    };
    let scale_changes = windows.interpolate_factors(compute_terms, |[deficit, derivative]| {
        [if derivative > 0.0 { (deficit / derivative) as f32 } else { 0.0 }
            .clamp(SCALE_CHANGES.start, SCALE_CHANGES.end)]
    });
    let get_scale_change = |vertex: &LayerVertex| {
        let site = vertex.site as usize;
        is_rim_site[site].then(|| scale_changes[site][0] * site_weights[site])
    };
    let compute_change = |(index, vertex): (usize, &LayerVertex)| {
        get_scale_change(vertex)
            .map_or(Vec4::ZERO, |change| compute_extrusion(layer, index, change).displacement.extend(change))
    };
    let vertices = layer.vertices.par_iter().enumerate().with_min_len(MIN_ITEMS_PER_TASK);
    let changes: Vec<Vec4> = vertices.map(compute_change).collect();
    layer.vertices.par_iter_mut().zip(changes).with_min_len(MIN_ITEMS_PER_TASK).for_each(|(vertex, change)| {
        if vertex.is_welded() {
            vertex.bottom += change.truncate();
        }
        vertex.top += change.truncate();
        vertex.value *= 1.0 + change.w;
    });
}

/// Returns the factor on the change of scale at `site`. It makes the displacement proportional to the height above the
/// smoothed bed, so that the bumps of the support do not appear in the top.
fn compute_site_weight(shaped: &ShapedSnowpack, rim: &Rim, site: usize) -> f32 {
    let bed_height_ratio = 1.0 - rim.bed_offsets[site] / shaped.compute_core_depth(site).max(f32::MIN_POSITIVE);
    (1.0 - rim.insets[site].powi(INSET_EXPONENT)) * bed_height_ratio.clamp(0.0, MAX_BED_HEIGHT_RATIO)
}

/// Returns the extrusion of the vertex at `index`, whose displacement is multiplied by `weight`.
fn compute_extrusion(layer: &LayerMesh, index: usize, weight: f32) -> Extrusion {
    let vertex = &layer.vertices[index];
    // A welded vertex ends a profile. It is scaled about the underside of the ring before it, if the profile has one.
    let previous_ring = index.checked_sub(1).filter(|_| vertex.is_welded()).map(|index| &layer.vertices[index]);
    let origin = previous_ring.filter(|ring| !ring.is_boundary && ring.site == vertex.site).unwrap_or(vertex).bottom;
    let top = Vec3A::from(vertex.top);
    Extrusion { top, bottom: vertex.bottom.into(), displacement: (top - Vec3A::from(origin)) * weight }
}

/// Returns the volume of `layer` at each rim site in `x`, and its derivative by the change of scale in `y`.
fn measure_site_volumes(layer: &LayerMesh, site_weights: &[f32], is_rim_site: &[bool]) -> Vec<Vec2> {
    let vertex_sites: Vec<u32> =
        layer.vertices.par_iter().with_min_len(MIN_ITEMS_PER_TASK).map(|vertex| vertex.site).collect();
    let get_sites = |triangle: &[u32; 3]| triangle.map(|vertex| vertex_sites[vertex as usize] as usize);
    let measure_triangle = |triangle: &[u32; 3]| {
        let sites = get_sites(triangle);
        if !sites.iter().any(|&site| is_rim_site[site]) {
            return (Vec2::ZERO, [0.0; 3]);
        }
        let corners @ [a, b, c] = std::array::from_fn(|corner| {
            compute_extrusion(layer, triangle[corner] as usize, site_weights[sites[corner]])
        });
        // The Voronoi fractions agree with the areas of the sites, so the excess is zero on undisturbed snow.
        let up = Vec3A::from(layer.compute_up(a.bottom.into()));
        let sides = [b.bottom - c.bottom, c.bottom - a.bottom, a.bottom - b.bottom];
        let squared_lengths = sides.map(|side| side.reject_from_normalized(up).length_squared());
        (measure_prism(corners), compute_voronoi_fractions(squared_lengths))
    };
    let prisms: Vec<(Vec2, [f32; 3])> =
        layer.triangles.par_iter().with_min_len(MIN_ITEMS_PER_TASK).map(measure_triangle).collect();
    let mut site_volumes = vec![Vec2::ZERO; site_weights.len()];
    for (triangle, (volume, fractions)) in layer.triangles.iter().zip(prisms) {
        get_sites(triangle).into_iter().zip(fractions).for_each(|(site, weight)| site_volumes[site] += volume * weight);
    }
    site_volumes
}

/// Returns the volume between the bottom and the top of a clockwise triangle, and its derivative by the scale.
///
/// The sides are bilinear patches, so adjacent prisms leave no gaps. The area vector is quadratic along the extrusion,
/// for which Simpson's rule is exact.
fn measure_prism(corners: [Extrusion; 3]) -> Vec2 {
    let [bottom_area, middle_area, top_area] = [0.0, 0.5, 1.0].map(|t| {
        let [a, b, c] = corners.map(|corner| corner.bottom + (corner.top - corner.bottom) * t);
        0.5 * (c - a).cross(b - a)
    });
    let mean_area = (bottom_area + 4.0 * middle_area + top_area) / 6.0;
    let measure_corner = |Extrusion { top, bottom, displacement }: Extrusion| {
        let swept_area = if top == bottom { top_area - bottom_area } else { top_area };
        Vec2::new((top - bottom).dot(mean_area), displacement.dot(swept_area))
    };
    corners.map(measure_corner).into_iter().sum::<Vec2>() / 3.0
}
