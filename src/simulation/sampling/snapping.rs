//! Snaps the finest columns to the centre lines of thin features, however narrow these are.
//!
//! Where a thin feature crosses a grid line, the nearest column moves to the crossing, as in Labelle and Shewchuk,
//! "Isosurface Stuffing" (2007). The snapped columns form a connected chain, so the snow on the feature is continuous.
//! If two features share their nearest column, an adjacent column moves too, so that each has a chain.

use std::borrow::Cow;
use std::ops::ControlFlow;

use arrayvec::ArrayVec;
use glam::{Vec2, Vec3, Vec3Swizzles};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::column::Column;
use super::column_mesh::{ColumnMesh, reverse_direction};
use super::context::SamplingContext;
use super::cross_section::{CrossSection, SECTION_RADIUS, ThinFeature};
use super::exposure::compute_exposure;
use super::rtin::INVALID_INDEX;
use crate::math::{Bounds, from_xz};

/// Columns whose smallest cell is larger, in finest spacings, are too coarse to represent a thin feature.
const MAX_CELL_SIZE: f32 = 16.0;
/// The fraction of the distance to the centre line that a column moves, so that two columns never coincide.
const SNAP_FRACTION: f32 = 0.97;
/// The height above a feature from which its visibility is tested, in cell lengths. Tuned by eye.
const VISIBILITY_RAY_LIFT: f32 = 0.2;
/// The maximum length of a flipped diagonal, in cell lengths: √2, plus the distance that its two endpoints can move.
const MAX_DIAGONAL_LENGTH: f32 = 2.5;
/// The minimum number of columns in one parallel task, which amortises the scheduling overhead.
const MIN_COLUMNS_PER_TASK: usize = 256;
/// An edge along an axis belongs to the smallest cells of a column if it is shorter than this many cell lengths.
const MAX_CELL_EDGE_LENGTH: f32 = 1.5;

/// The thin features that a column crosses when it moves along one axis.
#[derive(Clone, Copy)]
struct SnapTarget {
    axis: Vec2,
    /// The signed distance along `axis` to the highest feature, in metres.
    distance: f32,
    /// The signed distance to a lower feature that the snapped column would miss.
    lower_distance: Option<f32>,
}

/// Moves and resamples the columns of `mesh` that are next to a thin feature, and connects them.
pub(super) fn snap_to_thin_features(context: &SamplingContext<'_>, mesh: &mut ColumnMesh<'_>) {
    let targets: Vec<(usize, SnapTarget)> = (0..mesh.rings.len())
        .into_par_iter()
        .with_min_len(MIN_COLUMNS_PER_TASK)
        .filter(|&column_index| is_movable(context, mesh, column_index))
        .filter_map(|column_index| Some((column_index, find_snap_target(context, mesh, column_index)?)))
        .collect();
    let mut positions: FxHashMap<usize, Vec2> = targets
        .iter()
        .map(|&(index, target)| (index, mesh.columns[index].position + target.axis * target.distance))
        .collect();
    for &(column_index, target) in &targets {
        assign_lower_feature(context, mesh, column_index, target, &mut positions);
    }
    let mut snapped_indices: Vec<usize> = positions.keys().copied().collect();
    snapped_indices.sort_unstable();
    let snapped_columns: Vec<Column> = snapped_indices
        .par_iter()
        .with_min_len(MIN_COLUMNS_PER_TASK)
        .map(|&column_index| sample_snapped_column(context, mesh, column_index, positions[&column_index]))
        .collect();
    for (&column_index, column) in snapped_indices.iter().zip(snapped_columns) {
        mesh.columns[column_index] = Cow::Owned(column);
        mesh.rings[column_index].is_snapped = true;
        mesh.rings[column_index].is_resolved = false;
    }
    for column_index in snapped_indices {
        flip_diagonals(mesh, column_index, mesh.rings[column_index].min_cell_size * context.parameters.lattice_spacing);
    }
}

/// Whether a column may be snapped. One on a seam may not, because it must coincide with its copies on other charts.
fn is_movable(context: &SamplingContext<'_>, mesh: &ColumnMesh<'_>, column_index: usize) -> bool {
    let (ring, spacing) = (&mesh.rings[column_index], context.parameters.lattice_spacing);
    let is_on_seam = || {
        let vertex = (mesh.columns[column_index].position / spacing).round().as_ivec2();
        context.parameters.atlas.is_some_and(|atlas| atlas.create_lattice(spacing).classify_box(vertex, vertex).1)
    };
    ring.is_snap_candidate && ring.min_cell_size <= MAX_CELL_SIZE && !is_on_seam()
}

/// Moves a free neighbour of a column so that both features of `target` have a column, unless that would fold a cell.
///
/// The neighbour is on the side of the lower feature, and takes the feature that is nearer to it. `positions` holds the
/// new position of each snapped column.
fn assign_lower_feature(
    context: &SamplingContext<'_>,
    mesh: &ColumnMesh<'_>,
    column_index: usize,
    SnapTarget { axis, distance, lower_distance }: SnapTarget,
    positions: &mut FxHashMap<usize, Vec2>,
) {
    let Some(lower_distance) = lower_distance else { return };
    let (origin, side) = (mesh.columns[column_index].position, lower_distance.signum());
    let cell_length = mesh.rings[column_index].min_cell_size * context.parameters.lattice_spacing;
    let is_free_neighbour = |&neighbour: &usize| {
        let offset = mesh.columns[neighbour].position - origin;
        offset.perp_dot(axis) == 0.0
            && (0.0..MAX_CELL_EDGE_LENGTH * cell_length).contains(&(side * offset.dot(axis)))
            && !positions.contains_key(&neighbour)
            && is_movable(context, mesh, neighbour)
    };
    let Some(neighbour) = mesh.iter_neighbours(column_index).find(is_free_neighbour) else { return };
    let distances =
        if side * lower_distance > side * distance { [distance, lower_distance] } else { [lower_distance, distance] };
    let moves = [(column_index, origin + axis * distances[0]), (neighbour, origin + axis * distances[1])];
    let get_position = |column: usize| {
        let moved_position = moves.iter().find(|(index, _)| *index == column).map(|(_, position)| position);
        *moved_position.or_else(|| positions.get(&column)).unwrap_or(&mesh.columns[column].position)
    };
    let has_folded_cell = |&(column, position): &(usize, Vec2)| {
        let offsets: ArrayVec<Vec2, 8> =
            mesh.iter_neighbours(column).map(|index| get_position(index) - position).collect();
        offsets.iter().zip(offsets.iter().cycle().skip(1)).any(|(a, &b)| a.perp_dot(b) <= 0.0)
    };
    if !moves.iter().any(has_folded_cell) {
        positions.extend(moves);
    }
}

/// Samples the replacement of a column at `position`.
fn sample_snapped_column(
    context: &SamplingContext<'_>,
    mesh: &ColumnMesh<'_>,
    column_index: usize,
    position: Vec2,
) -> Column {
    let context = &*context.with_spacing(mesh.columns[column_index].spacing);
    let mut column = Column::from_ray_cast(context, position);
    // The original column is both endpoints of the exposure interpolation.
    let source_indices = [column_index; 2].into_iter().chain(mesh.iter_neighbours(column_index));
    let sources: ArrayVec<&Column, 10> = source_indices.map(|index| &*mesh.columns[index]).collect();
    compute_exposure(context, &mut column, &sources);
    column
}

/// Returns the target for the highest thin feature that snow can reach along the X and Z axes of a column.
fn find_snap_target(context: &SamplingContext<'_>, mesh: &ColumnMesh<'_>, column_index: usize) -> Option<SnapTarget> {
    let (bvh, xz) = (context.bvh, mesh.columns[column_index].position);
    let cell_length = mesh.rings[column_index].min_cell_size * context.parameters.lattice_spacing;
    let iter_local_columns =
        || [column_index].into_iter().chain(mesh.iter_neighbours(column_index)).map(|index| &*mesh.columns[index]);
    let min_floor = iter_local_columns()
        .filter_map(|column| column.spans.iter().rfind(|span| span.can_hold_solid(&context.parameters)))
        .map(|span| span.floor)
        .reduce(f32::min)?;
    let radius = SECTION_RADIUS * cell_length;
    let create_region = |extent: Vec2| {
        Bounds::from_points([from_xz(xz - extent, min_floor - cell_length), from_xz(xz + extent, f32::MAX)])
    };
    let view = bvh.view_region(create_region(Vec2::splat(radius)));
    let mut sections = [Vec2::X, Vec2::Y].map(|axis| (axis, CrossSection::new(cell_length)));
    for (axis, section) in &mut sections {
        let traversal = view.for_each_triangle(create_region(*axis * radius), |triangle, corners| {
            if bvh.cutouts().is_alpha_tested(triangle) {
                return ControlFlow::Continue(());
            }
            let [a, b, c] = corners;
            let to_section = |corner: Vec3| {
                let offset = corner - from_xz(xz, 0.0);
                if *axis == Vec2::X { offset } else { offset.zyx() }
            };
            section.add_triangle([to_section(a), to_section(b), to_section(c)])
        });
        traversal.continue_value()?;
    }

    let is_reachable = |origin: Vec3| {
        let is_reachable_from = |column: &Column| {
            column
                .find_span_at_height(origin.y)
                .is_some_and(|span| column.spans[span].can_hold_solid(&context.parameters))
                && !bvh.view().is_occluded(origin, from_xz(column.position, origin.y) - origin)
        };
        !view.is_occluded(origin, Vec3::Y * cell_length) && iter_local_columns().any(is_reachable_from)
    };
    let mut candidates: SmallVec<(Vec2, ThinFeature), 8> = SmallVec::new();
    for (axis, section) in &mut sections {
        section.for_each_thin_feature(|feature| candidates.push((*axis, feature)));
    }
    // Of two sections through one feature, the narrower is closer to perpendicular and comes first.
    candidates.sort_by(|(_, a), (_, b)| (b.height - b.width).total_cmp(&(a.height - a.width)));
    let is_candidate_reachable = |&(axis, feature): &(Vec2, ThinFeature)| {
        let position = xz + axis * (SNAP_FRACTION * feature.centre_x);
        is_reachable(from_xz(position, feature.height + VISIBILITY_RAY_LIFT * cell_length))
    };
    let mut candidates = candidates.iter().copied();
    let (axis, feature) = candidates.find(is_candidate_reachable)?;
    let distance = SNAP_FRACTION * feature.centre_x;
    let lower_distance = candidates
        .filter(|&(lower_axis, lower)| lower_axis == axis && (lower.centre_x - distance).abs() > 0.5 * lower.width)
        .find(is_candidate_reachable)
        .map(|(_, lower)| SNAP_FRACTION * lower.centre_x);
    Some(SnapTarget { axis, distance, lower_distance })
}

/// Flips the diagonal of each square on the +Z side of the snapped `column` if that connects two snapped columns.
fn flip_diagonals(mesh: &mut ColumnMesh<'_>, column: usize, cell_length: f32) {
    for direction in [1, 3] {
        let neighbours = mesh.rings[column].neighbours;
        let adjacent_corners = [neighbours[direction - 1], neighbours[direction + 1]];
        if neighbours[direction] != INVALID_INDEX || adjacent_corners.contains(&INVALID_INDEX) {
            continue;
        }
        let [previous_corner, next_corner] = adjacent_corners.map(|corner| corner as usize);
        let opposite_corner = mesh.rings[previous_corner].neighbours[direction + 1];
        if opposite_corner == INVALID_INDEX || opposite_corner != mesh.rings[next_corner].neighbours[direction - 1] {
            continue;
        }
        let (opposite_corner, old_direction) = (opposite_corner as usize, direction + 2);
        let is_snapped = |corner: usize| mesh.rings[corner].is_snapped;
        let diagonal_length = mesh.columns[column].position.distance(mesh.columns[opposite_corner].position);
        if is_snapped(opposite_corner)
            && diagonal_length < MAX_DIAGONAL_LENGTH * cell_length
            && !(is_snapped(previous_corner) && is_snapped(next_corner))
            && mesh.rings[previous_corner].neighbours[old_direction] == next_corner as u32
        {
            mesh.rings[previous_corner].neighbours[old_direction] = INVALID_INDEX;
            mesh.rings[next_corner].neighbours[reverse_direction(old_direction)] = INVALID_INDEX;
            mesh.rings[column].neighbours[direction] = opposite_corner as u32;
            mesh.rings[opposite_corner].neighbours[reverse_direction(direction)] = column as u32;
        }
    }
}
