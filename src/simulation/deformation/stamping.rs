//! Presses stamps and tracks into the sites, and chooses the spacing of the vertices that show them.

use std::collections::BTreeSet;

use glam::IVec2;
use smallvec::SmallVec;

use super::site_patch::SitePatch;
use crate::math::lerp;
use crate::simulation::cohesion::ShapedSnowpack;
use crate::simulation::indentation::{
    Cone, Imprints, Indenters, Patch, Plasticity, ShapeContact, SiteDeformation, SnowPoint,
};

/// The finest default spacing of vertices in finest site spacings, and its limit, which resolves a boot's tread.
const MIN_VERTEX_SPACING: f32 = 1.0 / 8.0;
const TREAD_SPACING: f32 = 0.005;
/// The default spacing adds at most this many vertices for each site, or `MIN_VERTEX_BUDGET`.
const VERTICES_PER_SITE: f32 = 1.4;
const MIN_VERTEX_BUDGET: f32 = 100_000.0;
/// A requested spacing adds at most about this many vertices, which bounds the memory.
const MAX_VERTEX_BUDGET: f32 = 8e6;
/// The spacing next to an indenter and at the end of its reach, relative to that on a boot's floor.
const LIP_SPACING_RATIOS: [f32; 2] = [1.3, 3.2];
/// The spacing that resolves a blur, in standard deviations.
const SPACING_PER_BLUR_RADIUS: f32 = 0.45;
/// A cell is probed on a grid with this many points on each side of its site, since a stamp may be thinner than it.
const PROBE_RADIUS: i32 = 2;
/// The step of that grid, in cell widths.
const PROBE_STEP: f32 = 0.25;

/// Adds the pattern indices of the stamps that touch solid snow to `pattern_indices`.
pub(super) fn press_sites(
    shaped: &mut ShapedSnowpack,
    SitePatch { patch, sites }: &SitePatch,
    requested_spacing: Option<f32>,
    imprints: &mut Imprints,
    pattern_indices: &mut BTreeSet<usize>,
) {
    let graph = &shaped.graph;
    let deformations = imprints.plasticity.press_patch(patch, &imprints.stamps);
    let probes = patch.map_points(|index, point| {
        if shaped.is_solid[sites[index]] { probe_cell(&imprints.stamps, point) } else { SmallVec::new() }
    });
    pattern_indices.extend(probes.iter().flatten().map(|shape| shape.pattern_index));

    let mut spacing_ratios = compute_spacing_ratios(patch, &imprints.plasticity, &probes);
    for (ratio, &site) in spacing_ratios.iter_mut().zip(sites) {
        *ratio *= graph.sites[site].spacing / graph.spacing;
    }
    let weighted_area: f32 =
        sites.iter().zip(&spacing_ratios).map(|(&site, ratio)| graph.sites[site].voronoi_area / (ratio * ratio)).sum();
    let default_budget = (VERTICES_PER_SITE * graph.sites.len() as f32).max(MIN_VERTEX_BUDGET);
    let (min_spacing, vertex_budget) = match requested_spacing {
        Some(spacing) => (spacing, MAX_VERTEX_BUDGET),
        None => ((MIN_VERTEX_SPACING * graph.spacing).min(TREAD_SPACING), default_budget),
    };
    let spacing = min_spacing
        .max((weighted_area / vertex_budget).sqrt())
        .max(SPACING_PER_BLUR_RADIUS * imprints.plasticity.compute_blur_radius());

    shaped.deformations = vec![SiteDeformation::default(); graph.sites.len()];
    for (index, &site_index) in sites.iter().enumerate() {
        imprints.layers[site_index] = Some(patch.points[index].layer);
        imprints.vertex_spacings[site_index] =
            imprints.vertex_spacings[site_index].min(spacing * spacing_ratios[index]);
        if shaped.is_solid[site_index] {
            let (site, depth) = (&graph.sites[site_index], &mut shaped.snowpack.depths[site_index]);
            let new_depth = (*depth + deformations[index].depth_change).min(site.headroom().max(*depth));
            let depth_change = new_depth - std::mem::replace(depth, new_depth);
            shaped.deformations[site_index] = SiteDeformation { depth_change, ..deformations[index] };
            shaped.snowpack.budget.compaction -= f64::from(site.area) * f64::from(depth_change);
        }
    }
}

type Probe = SmallVec<ShapeContact, 1>;

/// Returns the contacts at the first point of a grid over the cell of `point` that has any, starting at its centre.
fn probe_cell(stamps: &Indenters, point: &SnowPoint) -> Probe {
    let iter_steps = || (0..=PROBE_RADIUS).chain(-PROBE_RADIUS..0);
    let offsets = iter_steps().flat_map(|x| iter_steps().map(move |z| IVec2::new(x, z).as_vec2()));
    let mut probes = offsets.map(|offset| {
        let mut probe = Probe::new();
        for shape in stamps.iter_contacts(point.translate(offset * PROBE_STEP * point.spacing)) {
            // The many poses of an animated stamp give one entry.
            match probe.iter_mut().find(|other| other.pattern_index == shape.pattern_index) {
                Some(other) => other.contact.penetration = other.contact.penetration.max(shape.contact.penetration),
                None => probe.push(shape),
            }
        }
        probe
    });
    probes.find(|probe| !probe.is_empty()).unwrap_or_default()
}

/// Returns the spacing of the vertices at each point relative to that on a boot's floor, or infinity out of reach.
fn compute_spacing_ratios(patch: &Patch, plasticity: &Plasticity, probes: &[Probe]) -> Vec<f32> {
    let seeds = probes.iter().zip(&patch.points).enumerate().filter_map(|(index, (probe, point))| {
        let penetration = probe.iter().map(|shape| shape.contact.penetration).reduce(f32::max)?;
        let value = plasticity.compute_reach(penetration.min(point.depth)) + point.spacing;
        Some((index, Cone { apex: point.xz, value, time: 0.0 }))
    });
    let cones = patch.propagate_cones(seeds, 1.0, |index, cone| cone.evaluate(patch.points[index].xz, 1.0) > 0.0);
    patch.map_points(|index, point| {
        let lip_ratio = cones[index].map_or(f32::INFINITY, |cone| {
            lerp(LIP_SPACING_RATIOS[0], LIP_SPACING_RATIOS[1], (cone.apex.distance(point.xz) / cone.value).powi(2))
        });
        probes[index].iter().map(|shape| shape.spacing_ratio).reduce(f32::min).unwrap_or(lip_ratio)
    })
}
