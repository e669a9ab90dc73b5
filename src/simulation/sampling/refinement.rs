//! Refines the sky triangulation, and samples a column at each vertex, until no cell meets a split criterion.

use std::time::Instant;

use arrayvec::ArrayVec;
use glam::{IVec2, Vec2, Vec3Swizzles};
use rayon::prelude::*;

use super::assembly::assemble_graph;
use super::bridges::add_bridges;
use super::chart_stitching::stitch_charts;
use super::column::Column;
use super::column_mesh::ColumnMesh;
use super::context::SamplingContext;
use super::exposure::compute_exposure;
use super::rtin::{EdgeSplit, INVALID_INDEX, Rtin};
use super::snapping::snap_to_thin_features;
use super::split_criteria::{SplitReason, evaluate_split_criteria};
use crate::runtime::is_expired;
use crate::simulation::graph::SiteGraph;

/// The maximum width of a rim's rounded shoulder, as a fraction of the cohesive depth. Tuned by eye.
const SHOULDER_WIDTH_PER_DEPTH: f32 = 0.9;
/// The spacing that resolves a shoulder, as a fraction of the cohesive depth. Tuned by eye.
const SHOULDER_SPACING_PER_DEPTH: f32 = 0.29;
/// Below this cohesive depth in finest spacings, the grading of the triangulation already resolves a shoulder.
const MIN_SHOULDER_DEPTH: f32 = 7.5;
/// A cell may exceed a requested size by this factor, so that a near miss does not double the column count.
const REQUESTED_SIZE_TOLERANCE: f32 = 1.05;
/// A cell may exceed the spacing field by this factor, which covers rounding error.
const SPLIT_TOLERANCE: f32 = 1.1;
/// The cells of one level are within this factor of the coarsest. It is just below √2, the ratio of one bisection.
const LEVEL_RATIO: f32 = 1.4;
/// The minimum number of spacing field samples in one parallel task, which amortises the scheduling overhead.
const MIN_MEASURED_CELLS_PER_TASK: usize = 1024;
/// The minimum number of cells in one parallel task, which amortises the scheduling overhead.
const MIN_CELLS_PER_TASK: usize = 64;
/// The minimum number of new columns in one parallel task, which amortises the scheduling overhead.
const MIN_COLUMNS_PER_TASK: usize = 32;
/// Columns under trees cost far more than open ones, so tasks must stay small to balance the load.
const MAX_ITEMS_PER_TASK: usize = 256;

/// The limit that ended refinement early, with the factor by which the remaining cells exceed the spacing field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RefinementLimit {
    SiteCap(f32),
    TimeLimit(f32),
}

/// A request for finer sampling around a site.
pub struct RefinementRequest {
    /// The site's column index.
    pub column: u32,
    /// The height of the site's support, in metres.
    pub floor: f32,
    /// The requested spacing, in metres.
    pub spacing: f32,
    /// The current spacing divided by the requested spacing.
    pub spacing_ratio: f32,
}

/// A cell that is coarser than the spacing field, and has not been evaluated yet.
struct PendingCell {
    index: u32,
    /// The minimum of the spacing field over the cell, in metres.
    spacing: f32,
    /// The coarsening of the spacing field at which the cell would be fine enough.
    coarsening: f32,
}

/// The refined sky triangulation, with a column at each vertex.
#[derive(Clone)]
pub struct SiteSampling {
    rtin: Rtin,
    columns: Vec<Column>,
    /// The requested cell size at each column in finest spacings, or infinity.
    requested_sizes: Vec<f32>,
    /// Whether each cell was evaluated and met no split criterion.
    is_cell_resolved: Vec<bool>,
    /// The number of spans and empty columns, which `max_sites` limits.
    site_count: usize,
    /// The factor by which a limit coarsened the spacing field.
    coarsening: f32,
    pub limit: Option<RefinementLimit>,
}

impl SiteSampling {
    /// Refines by geometry and exposure, until all cells are resolved or `max_sites` or `deadline` is reached.
    pub fn build(context: &SamplingContext<'_>, deadline: Option<Instant>) -> Self {
        let (bounds, spacing) = (context.bvh.bounds(), context.parameters.lattice_spacing);
        let anchor = context.parameters.lattice_anchor;
        let mut rtin = Rtin::from_bounds(
            (bounds.min.xz() / spacing).floor().as_ivec2() - anchor,
            (bounds.max.xz() / spacing).ceil().as_ivec2() - anchor,
        );
        rtin.vertices.iter_mut().for_each(|vertex| *vertex += anchor);
        let columns: Vec<Column> =
            rtin.vertices.par_iter().map(|&vertex| sample_column(context, vertex, &[])).collect();
        let mut sampling = Self {
            rtin,
            requested_sizes: vec![f32::INFINITY; columns.len()],
            is_cell_resolved: Vec::new(),
            site_count: count_sites(&columns),
            columns,
            coarsening: 1.0,
            limit: None,
        };
        sampling.refine_chart_seams(context);
        sampling.coarsening = sampling.refine_cells(context, sampling.rtin.collect_leaves(), deadline);
        if sampling.limit.is_some() {
            let coarsening = sampling.coarsening;
            sampling.columns.par_iter_mut().for_each(|column| {
                column.spacing = context.spacing_field.sample(column.position, 0.0).coarsen(coarsening);
            });
        } else {
            let has_request: Vec<bool> = sampling.requested_sizes.iter().map(|size| size.is_finite()).collect();
            sampling.refine_around_columns(context, &has_request, deadline);
        }
        sampling
    }

    /// Refines around the sites in `requests` and sets their `has_inflow`. Returns how many columns it added.
    pub fn apply_refinement_requests(
        &mut self,
        context: &SamplingContext<'_>,
        requests: &[RefinementRequest],
        deadline: Option<Instant>,
    ) -> usize {
        let initial_column_count = self.columns.len();
        let mut has_request = vec![false; initial_column_count];
        for request in requests {
            let column = request.column as usize;
            has_request[column] = true;
            self.request_size(column, request.spacing / context.parameters.lattice_spacing);
            if let Some(span) = self.columns[column].find_span_at_height(request.floor) {
                self.columns[column].spans[span].has_inflow = true;
            }
        }
        self.refine_around_columns(context, &has_request, deadline);
        self.columns.len() - initial_column_count
    }

    /// Builds the graph of the spans that snow can reach.
    pub fn build_graph(&self, context: &SamplingContext<'_>) -> SiteGraph {
        let mut mesh = ColumnMesh::new(&self.rtin, &self.columns, &self.is_cell_resolved);
        snap_to_thin_features(context, &mut mesh);
        add_bridges(context, &mut mesh);
        let graph = assemble_graph(context, &mesh);
        let graph = match &context.parameters.atlas {
            Some(atlas) => stitch_charts(&graph, &mesh, &self.rtin.vertices, atlas),
            None => graph,
        };
        let settings = context.support_settings.build_site_settings(context.bvh, &graph).map(Into::into);
        let spacing = graph.spacing * context.spacing_field.compute_min_factor(self.coarsening);
        SiteGraph { spacing, settings, ..graph }
    }

    /// Iterates over the position of each column, its cost against `max_sites`, and the spans that snow reaches.
    pub fn iter_column_costs(&self) -> impl Iterator<Item = (Vec2, usize, usize)> {
        let count_reachable = |column: &Column| column.spans.iter().filter(|span| span.is_reachable()).count();
        self.columns
            .iter()
            .map(move |column| (column.position, count_sites(std::slice::from_ref(column)), count_reachable(column)))
    }

    fn request_size(&mut self, column: usize, size: f32) {
        self.requested_sizes[column] = self.requested_sizes[column].min(size);
    }

    /// Refines the cells incident to the columns for which `has_request` is true.
    fn refine_around_columns(
        &mut self,
        context: &SamplingContext<'_>,
        has_request: &[bool],
        deadline: Option<Instant>,
    ) {
        if !has_request.contains(&true) {
            return;
        }
        let is_requested = |&cell: &u32| self.get_corner_columns(cell).iter().any(|&column| has_request[column]);
        let cells = self.rtin.map_leaves(|cell| Some(cell).filter(is_requested)).collect();
        // The rest of the scene is already at its spacing, so a limit leaves only these requests unmet.
        self.refine_cells(context, cells, deadline);
        if let Some(RefinementLimit::SiteCap(factor) | RefinementLimit::TimeLimit(factor)) = &mut self.limit {
            *factor = 1.0;
        }
    }

    /// Refines the seams between charts to the finest spacing, so that adjacent charts have the same columns there.
    /// Stitching depends on this, so it ignores `max_sites` and the deadline.
    fn refine_chart_seams(&mut self, context: &SamplingContext<'_>) {
        let mut cells = 0..self.rtin.cells.len() as u32;
        while !cells.is_empty() {
            let mut splits = Vec::new();
            for cell in cells.clone() {
                let (_, is_on_seam) = self.classify_chart_overlap(context, cell);
                if is_on_seam && self.rtin.is_splittable(cell) {
                    self.rtin.split_cell(cell, &mut splits);
                }
            }
            self.add_columns(context, &splits);
            cells = cells.end..self.rtin.cells.len() as u32;
        }
    }

    /// Splits those of `cells` that meet a criterion, then their children, until a limit is reached.
    ///
    /// The cells that are coarsest relative to the spacing field go first, so a limit coarsens the whole field by one
    /// factor. Returns that factor, or 1 if no limit was reached.
    fn refine_cells(&mut self, context: &SamplingContext<'_>, cells: Vec<u32>, deadline: Option<Instant>) -> f32 {
        let (mut pending_cells, mut coarsening) = (self.measure_cells(context, cells), 1.0);
        while let Some(max_coarsening) = pending_cells.iter().map(|cell| cell.coarsening).reduce(f32::max) {
            let is_in_later_level = |cell: &mut PendingCell| cell.coarsening * LEVEL_RATIO <= max_coarsening;
            let mut level_cells = pending_cells;
            pending_cells = level_cells.extract_if(.., is_in_later_level).collect();
            let unresolved_cells = self.find_unresolved_cells(context, &level_cells);
            crate::runtime::record_work(level_cells.len(), "cells evaluated");
            let first_new_cell = self.rtin.cells.len() as u32;
            if !unresolved_cells.is_empty() {
                let factor = SPLIT_TOLERANCE * max_coarsening;
                if is_expired(deadline) {
                    self.limit = Some(RefinementLimit::TimeLimit(factor));
                } else if !self.split_within_budget(context, &unresolved_cells) {
                    self.limit = Some(RefinementLimit::SiteCap(factor));
                }
                if self.limit.is_some() {
                    coarsening = factor;
                    break;
                }
            }
            pending_cells.retain(|cell| self.rtin.is_splittable(cell.index));
            pending_cells
                .append(&mut self.measure_cells(context, (first_new_cell..self.rtin.cells.len() as u32).collect()));
        }
        self.is_cell_resolved.resize(self.rtin.cells.len(), false);
        coarsening
    }

    /// Samples the spacing field over each of `cells`, and keeps those that are coarser than it and lie on a chart.
    fn measure_cells(&self, context: &SamplingContext<'_>, cells: Vec<u32>) -> Vec<PendingCell> {
        let lattice_spacing = context.parameters.lattice_spacing;
        let measure_cell = |index: u32| {
            let (is_on_chart, _) = self.classify_chart_overlap(context, index);
            if !is_on_chart || !self.rtin.is_splittable(index) {
                return None;
            }
            let [_, b, c] = self.rtin.get_corner_positions(index).map(|vertex| vertex.as_vec2() * lattice_spacing);
            let apex_spacing = self.columns[self.get_corner_columns(index)[0]].spacing;
            let local_spacing =
                context.spacing_field.sample_with_bound(b.midpoint(c), 0.5 * b.distance(c), apex_spacing);
            let leg_length = self.rtin.compute_cell_size(index) * lattice_spacing;
            let coarsening = local_spacing.find_coarsening(leg_length / SPLIT_TOLERANCE);
            (coarsening > 1.0).then(|| PendingCell { index, spacing: local_spacing.coarsen(1.0), coarsening })
        };
        cells.into_par_iter().with_min_len(MIN_MEASURED_CELLS_PER_TASK).filter_map(measure_cell).collect()
    }

    /// Returns whether `cell` touches a chart, and whether it touches a seam. A flat scene is one unbounded chart.
    fn classify_chart_overlap(&self, context: &SamplingContext<'_>, cell: u32) -> (bool, bool) {
        let Some(atlas) = &context.parameters.atlas else { return (true, false) };
        let [a, b, c] = self.rtin.get_corner_positions(cell);
        atlas.create_lattice(context.parameters.lattice_spacing).classify_box(a.min(b).min(c), a.max(b).max(c))
    }

    fn get_corner_columns(&self, cell: u32) -> [usize; 3] {
        self.rtin.cells[cell as usize].corners.map(|vertex| vertex as usize)
    }

    /// Evaluates `cells` in parallel, records which are resolved, and returns the others.
    fn find_unresolved_cells(&mut self, context: &SamplingContext<'_>, cells: &[PendingCell]) -> Vec<u32> {
        let reasons: Vec<_> = cells
            .par_iter()
            .with_min_len(MIN_CELLS_PER_TASK)
            .with_max_len(MAX_ITEMS_PER_TASK)
            .map(|cell| self.evaluate_cell(context, cell))
            .collect();
        self.is_cell_resolved.resize(self.rtin.cells.len(), false);
        let mut unresolved_cells = Vec::new();
        for (cell, reason) in cells.iter().zip(reasons) {
            self.is_cell_resolved[cell.index as usize] = reason.is_none();
            if reason == Some(SplitReason::Boundary) {
                self.request_shoulder_refinement(context, cell.index, self.rtin.compute_cell_size(cell.index));
            }
            unresolved_cells.extend(reason.map(|_| cell.index));
        }
        unresolved_cells
    }

    fn evaluate_cell(&self, context: &SamplingContext<'_>, cell: &PendingCell) -> Option<SplitReason> {
        let (corners, size) = (self.get_corner_columns(cell.index), self.rtin.compute_cell_size(cell.index));
        if corners.iter().any(|&column| size > REQUESTED_SIZE_TOLERANCE * self.requested_sizes[column]) {
            return Some(SplitReason::DepthVariation);
        }
        let [_, b, c] = corners.map(|column| self.columns[column].position);
        let required_spacing = context.spacing_field.find_required_spacing(b.midpoint(c), 0.5 * b.distance(c));
        if size * context.parameters.lattice_spacing > SPLIT_TOLERANCE * required_spacing {
            return Some(SplitReason::DepthVariation);
        }
        let local_size = size * (context.parameters.lattice_spacing / cell.spacing);
        evaluate_split_criteria(
            &context.with_spacing(cell.spacing),
            corners.map(|column| &self.columns[column]),
            local_size,
        )
    }

    /// Requests the spacing of a rim's shoulder at the upper corners of `cell`, which contains a boundary.
    fn request_shoulder_refinement(&mut self, context: &SamplingContext<'_>, cell: u32, size: f32) {
        let relative_depth = context.parameters.cohesive_depth / context.parameters.lattice_spacing;
        let shoulder_size = SHOULDER_SPACING_PER_DEPTH * relative_depth;
        if size > SHOULDER_WIDTH_PER_DEPTH * relative_depth
            || size < 2.0 * shoulder_size
            || relative_depth < MIN_SHOULDER_DEPTH
        {
            return;
        }
        let corners = self.get_corner_columns(cell);
        let floors @ [a, b, c] =
            corners.map(|column| self.columns[column].spans.first().map_or(f32::MIN, |span| span.floor));
        let mid_height = a.min(b).min(c).midpoint(a.max(b).max(c));
        for (column, _) in corners.into_iter().zip(floors).filter(|&(_, floor)| floor > mid_height) {
            self.request_size(column, shoulder_size);
        }
    }

    /// Splits all `cells` if `max_sites` allows it, and returns whether it did.
    fn split_within_budget(&mut self, context: &SamplingContext<'_>, cells: &[u32]) -> bool {
        // New columns are assumed to have the current mean number of sites.
        let column_budget =
            context.parameters.max_sites.saturating_sub(self.site_count) * self.columns.len() / self.site_count;
        // A partly split level would mix two spacings. Two cells share each new column, at best.
        if cells.len() / 2 >= column_budget {
            return false;
        }
        let (mut splits, mut pending_cells) = (Vec::new(), cells.iter());
        while splits.len() < column_budget
            && let Some(&cell) = pending_cells.next()
        {
            self.rtin.split_cell(cell, &mut splits);
        }
        self.add_columns(context, &splits);
        pending_cells.all(|&cell| !self.rtin.is_splittable(cell))
    }

    /// Samples a column at the vertex of each of `splits`, and interpolates its requested size.
    fn add_columns(&mut self, context: &SamplingContext<'_>, splits: &[EdgeSplit]) {
        let new_vertices = &self.rtin.vertices[self.columns.len()..];
        let sample_new_column = |(split, &vertex): (&EdgeSplit, &IVec2)| {
            // A parent that was inserted in the same batch has no column yet and is skipped.
            let parents = split.parents.iter().filter(|&&parent| parent != INVALID_INDEX);
            let parent_columns: ArrayVec<&Column, 4> =
                parents.filter_map(|&parent| self.columns.get(parent as usize)).collect();
            sample_column(context, vertex, &parent_columns)
        };
        let new_columns: Vec<Column> = splits
            .par_iter()
            .zip(new_vertices)
            .with_min_len(MIN_COLUMNS_PER_TASK)
            .with_max_len(MAX_ITEMS_PER_TASK)
            .map(sample_new_column)
            .collect();
        self.site_count += count_sites(&new_columns);
        self.columns.par_extend(new_columns);
        for split in splits {
            let endpoints = [0, 1].map(|index| split.parents[index] as usize);
            let edge_length = (self.rtin.vertices[endpoints[0]] - self.rtin.vertices[endpoints[1]]).as_vec2().length();
            let [a, b] = endpoints.map(|column| self.requested_sizes[column]);
            let (min_size, max_size) = (a.min(b), a.max(b));
            // Limiting the larger size to the edge length grades a request into neighbours that have none.
            self.requested_sizes.push(0.5 * (min_size + max_size.min(edge_length.max(min_size))));
        }
    }
}

/// Casts the column at `vertex` and computes its exposure, from `parents` where possible.
fn sample_column(context: &SamplingContext<'_>, vertex: IVec2, parents: &[&Column]) -> Column {
    let xz = vertex.as_vec2() * context.parameters.lattice_spacing;
    let context = &*context.with_spacing(context.spacing_field.sample(xz, 0.0).coarsen(1.0));
    let mut column = Column::from_ray_cast(context, xz);
    compute_exposure(context, &mut column, parents);
    column
}

/// Returns the cost of `columns` against `max_sites`. An empty column counts as one site.
fn count_sites(columns: &[Column]) -> usize {
    columns.iter().map(|column| column.spans.len().max(1)).sum()
}
