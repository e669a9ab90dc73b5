//! Bridges narrow gaps, so that slats and twigs carry one continuous layer of snow instead of a rim each.
//!
//! A column in a gap gets a span without a triangle under it if most of a small disc around it is supported.

use std::f32::consts::TAU;

use arrayvec::ArrayVec;
use glam::{Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;

use super::column::{Column, Span, compute_triangle_gradient};
use super::column_mesh::ColumnMesh;
use super::context::SamplingContext;
use crate::math::{Bounds, fit_gradient, from_xz};

/// The number of downward rays that sample the disc.
const SAMPLE_COUNT: usize = 16;
/// The radii of consecutive samples as fractions of the disc's radius. They vary to avoid aliasing with regular slats.
const SAMPLE_RADII: [f32; 4] = [1.0, 0.55, 0.85, 0.7];
/// The angle of the first sample in sample intervals, which keeps the samples off the coordinate axes.
const SAMPLE_PHASE: f32 = 0.3;
/// The disc's radius as a fraction of the local snow depth. Tuned by eye.
const RADIUS_PER_DEPTH: f32 = 0.36;
/// The maximum height of a sample above or below the bridge's plane, as a fraction of the snow depth. Tuned by eye.
const HEIGHT_TOLERANCE_PER_DEPTH: f32 = 0.3;
/// The number of samples that must hit a support. Tuned by eye.
const MIN_SUPPORT_COUNT: usize = 10;
/// The maximum offset of the supports' centroid as a fraction of the radius. A larger one indicates an outer boundary.
const MAX_CENTROID_OFFSET: f32 = 0.36;
/// Bridging is skipped if the radius at full exposure is below this many finest spacings, as no gap can be resolved.
const MIN_RADIUS: f32 = 0.5;
/// The minimum radius as a fraction of the edge over which a bridge extends. Tuned by eye.
const MIN_RADIUS_PER_EDGE_LENGTH: f32 = 0.4;
/// The maximum gradient (45°) of the disc, which bounds the height of the sampled region.
const MAX_DISC_GRADIENT: f32 = 1.0;
/// The maximum gradient of a bridge as a fraction of the cliff gradient, so that a bridge is never a cliff.
const MAX_GRADIENT_FRACTION: f32 = 0.9;
/// The maximum number of heights that are tested on one column in one pass, which bounds the cost in dense foliage.
const MAX_CANDIDATE_COUNT: usize = 8;
/// The minimum number of columns in one parallel task, which amortises the scheduling overhead.
const MIN_COLUMNS_PER_TASK: usize = 256;

/// Inserts bridge spans into the columns of `mesh`. Each pass extends the bridges by one column.
pub(super) fn add_bridges(context: &SamplingContext<'_>, mesh: &mut ColumnMesh<'_>) {
    let (max_radius, spacing) = (context.parameters.cohesive_depth * RADIUS_PER_DEPTH, context.parameters.spacing);
    if max_radius < MIN_RADIUS * spacing {
        return;
    }
    let unit_disc: [Vec2; SAMPLE_COUNT] = std::array::from_fn(|sample| {
        let angle = TAU * (sample as f32 + SAMPLE_PHASE) / SAMPLE_COUNT as f32;
        Vec2::from_angle(angle) * SAMPLE_RADII[sample % SAMPLE_RADII.len()]
    });
    let mut frontier: Vec<usize> = (0..mesh.rings.len()).filter(|&column| !mesh.rings[column].is_resolved).collect();
    for _ in 0..(max_radius / spacing).ceil() as usize {
        let bridges: Vec<(usize, Span)> = frontier
            .par_iter()
            .with_min_len(MIN_COLUMNS_PER_TASK)
            .flat_map_iter(|&column| {
                find_bridges(&context.with_spacing(mesh.columns[column].spacing), mesh, column, &unit_disc)
                    .into_iter()
                    .map(move |bridge| (column, bridge))
            })
            .collect();
        frontier = bridges.iter().flat_map(|&(column, _)| mesh.iter_neighbours(column)).collect();
        frontier.sort_unstable();
        frontier.dedup();
        for (column, bridge) in bridges {
            insert_bridge(context, mesh.columns[column].to_mut(), bridge);
        }
    }
}

/// Inserts `bridge` into `column`, and splits the interval that contains its floor.
fn insert_bridge(context: &SamplingContext<'_>, column: &mut Column, mut bridge: Span) {
    if let Some(span_index) = column.find_span_at_height(bridge.floor) {
        let lower_span = &mut column.spans[span_index];
        bridge.ceiling = std::mem::replace(&mut lower_span.ceiling, bridge.floor);
        if context.parameters.flutter == 0.0 {
            bridge.exposure.fraction = std::mem::take(&mut lower_span.exposure.fraction);
        }
        column.spans.insert(span_index, bridge);
    } else if bridge.floor < column.min_height {
        bridge.ceiling = std::mem::replace(&mut column.min_height, bridge.floor);
        column.spans.push(bridge);
    }
}

/// Returns the bridges that extend the spans of the neighbouring columns to the column `column_index`.
fn find_bridges(
    context: &SamplingContext<'_>,
    mesh: &ColumnMesh<'_>,
    column_index: usize,
    unit_disc: &[Vec2],
) -> ArrayVec<Span, MAX_CANDIDATE_COUNT> {
    let (parameters, column) = (&context.parameters, &mesh.columns[column_index]);
    let mut tested_heights = ArrayVec::<f32, MAX_CANDIDATE_COUNT>::new();
    let mut bridges = ArrayVec::<Span, MAX_CANDIDATE_COUNT>::new();
    for neighbour in mesh.iter_neighbours(column_index).map(|neighbour| &mesh.columns[neighbour]) {
        let offset = column.position - neighbour.position;
        for anchor in &neighbour.spans {
            let depth = parameters.cohesive_depth * anchor.exposure.fraction.sqrt();
            let is_below_min_radius = depth * RADIUS_PER_DEPTH < MIN_RADIUS_PER_EDGE_LENGTH * offset.length();
            if is_below_min_radius || anchor.is_cliff(parameters) || anchor.is_bare {
                continue;
            }
            let (height, tolerance) = (anchor.floor + anchor.gradient.dot(offset), HEIGHT_TOLERANCE_PER_DEPTH * depth);
            let has_clearance = |height: f32| {
                let span = column.find_span_at_height(height).map(|span_index| &column.spans[span_index]);
                let (floor, ceiling) = span.map_or((f32::MIN, column.min_height), |span| (span.floor, span.ceiling));
                height - floor > tolerance && ceiling - height > tolerance + parameters.spacing
            };
            if !has_clearance(height)
                || tested_heights.iter().any(|tested_height| (tested_height - height).abs() < 2.0 * tolerance)
                || tested_heights.try_push(height).is_err()
            {
                continue;
            }
            if let Some(bridge) = fit_bridge(context, from_xz(column.position, height), anchor, depth, unit_disc)
                && has_clearance(bridge.floor)
                && bridges.iter().all(|existing| (existing.floor - bridge.floor).abs() > parameters.spacing)
            {
                bridges.push(bridge);
            }
        }
    }
    bridges
}

/// Samples the disc around `centre` for snow of `depth`, and fits a plane to the supports if they surround `centre`.
/// The bridge inherits its other fields from `anchor`, the neighbouring span that it extends.
fn fit_bridge(
    context: &SamplingContext<'_>,
    centre: Vec3,
    anchor: &Span,
    depth: f32,
    unit_disc: &[Vec2],
) -> Option<Span> {
    let SamplingContext { bvh, parameters, .. } = context;
    let (radius, tolerance) = (RADIUS_PER_DEPTH * depth, HEIGHT_TOLERANCE_PER_DEPTH * depth);
    let disc_gradient = anchor.gradient.clamp_length_max(MAX_DISC_GRADIENT);
    let view = bvh.view_region(Bounds::from_points([centre]).expand(Vec3::new(radius, tolerance + radius, radius)));

    // The hit points, relative to `centre`.
    let mut supports: ArrayVec<Vec3, SAMPLE_COUNT> = ArrayVec::new();
    for (sample, offset) in unit_disc.iter().map(|&unit_offset| unit_offset * radius).enumerate() {
        if supports.len() + SAMPLE_COUNT - sample < MIN_SUPPORT_COUNT {
            return None;
        }
        let origin = centre + from_xz(offset, disc_gradient.dot(offset) + tolerance);
        if let Some(hit) = view.find_first_hit(origin, Vec3::NEG_Y * 2.0 * tolerance)
            && compute_triangle_gradient(bvh, hit.triangle).length() < parameters.cliff_gradient
            && !context.is_bare_triangle(hit.triangle)
        {
            supports.push(origin - centre - Vec3::Y * (2.0 * tolerance * hit.t));
        }
    }
    let centroid = supports.iter().sum::<Vec3>() / supports.len().max(1) as f32;
    let is_surrounded = supports.len() >= MIN_SUPPORT_COUNT && centroid.xz().length() < MAX_CENTROID_OFFSET * radius;
    // A support behind a wall does not count.
    let is_visible = |support: &&Vec3| {
        !view.is_occluded(centre + Vec3::Y * tolerance, from_xz(support.xz(), disc_gradient.dot(support.xz())))
    };
    if !is_surrounded || supports.iter().filter(is_visible).count() < MIN_SUPPORT_COUNT {
        return None;
    }
    let gradient = fit_gradient(supports.iter().map(|support| ((*support - centroid).xz(), support.y - centroid.y)));
    Some(Span {
        floor: centre.y + centroid.y - gradient.dot(centroid.xz()),
        gradient: gradient.clamp_length_max(MAX_GRADIENT_FRACTION * parameters.cliff_gradient),
        is_bridge: true,
        ..*anchor
    })
}
