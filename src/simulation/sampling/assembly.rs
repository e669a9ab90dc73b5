//! Builds the site graph by a breadth-first search from the spans that snow is known to reach.

use std::cell::LazyCell;

use glam::Vec3;
use rayon::prelude::*;

use super::column::Span;
use super::column_mesh::{ColumnMesh, reverse_direction};
use super::context::SamplingContext;
use super::edge_probe::{EdgeProbe, EdgeTarget};
use super::rtin::INVALID_INDEX;
use crate::math::{Bounds, from_xz};
use crate::simulation::graph::{EdgeKind, HalfEdge, Site, SiteGraph};

/// The number of spans in one parallel task, which amortises the scheduling overhead.
const SPANS_PER_TASK: usize = 256;
/// The minimum number of sites in one parallel task, which amortises the scheduling overhead.
const MIN_SITES_PER_TASK: usize = 1024;
/// The minimum number of half-edges in one parallel task, which amortises the scheduling overhead.
const MIN_EDGES_PER_TASK: usize = 4096;
/// The buffer capacity per span: the mean valence of 6, plus a margin.
const RESERVED_EDGES_PER_SPAN: usize = 7;
/// The horizontal margin of the region that contains a span's probe rays, in finest spacings. It covers rounding.
const PROBE_MARGIN_XZ: f32 = 0.1;
/// The vertical margin of the probe region, in finest spacings. It covers the rays' offsets from the support.
const PROBE_MARGIN_Y: f32 = 2.0;
/// The minimum dual length between two snapped columns, in finest spacings. A chain of them also follows diagonals,
/// which have a dual length of 0 and would block diffusion.
const MIN_SNAPPED_DUAL_LENGTH: f32 = 0.5;

/// Assigns consecutive IDs to the spans of all columns.
struct SpanTable {
    /// The ID of the first span of each column.
    first_ids: Vec<u32>,
    /// For each ID, the column index and the span's index within the column.
    locations: Vec<(u32, u32)>,
}

impl SpanTable {
    fn new(mesh: &ColumnMesh<'_>) -> Self {
        let mut table = Self { first_ids: Vec::with_capacity(mesh.columns.len()), locations: Vec::new() };
        for (column_index, column) in (0..).zip(&mesh.columns) {
            table.first_ids.push(table.locations.len() as u32);
            table.locations.extend((0..column.spans.len() as u32).map(|span_index| (column_index, span_index)));
        }
        table
    }

    fn get_location(&self, span_id: u32) -> (usize, usize) {
        let (column_index, span_index) = self.locations[span_id as usize];
        (column_index as usize, span_index as usize)
    }
}

struct GraphAssembler<'a> {
    context: &'a SamplingContext<'a>,
    mesh: &'a ColumnMesh<'a>,
    span_table: SpanTable,
}

/// Creates a site for each span within `max_occluded_hops` edges of a reachable span.
pub(super) fn assemble_graph(context: &SamplingContext<'_>, mesh: &ColumnMesh<'_>) -> SiteGraph {
    let assembler = GraphAssembler { context, mesh, span_table: SpanTable::new(mesh) };
    let (first_edges, mut edges) = assembler.traverse_spans();
    let visited_spans: Vec<u32> =
        (0..first_edges.len() as u32).filter(|&span_id| first_edges[span_id as usize] != INVALID_INDEX).collect();
    remap_targets(&mut edges, &visited_spans, first_edges.len());
    let sites = visited_spans
        .par_iter()
        .with_min_len(MIN_SITES_PER_TASK)
        .map(|&span_id| assembler.build_site(span_id, first_edges[span_id as usize]))
        .collect();
    SiteGraph { sites, edges, spacing: context.parameters.lattice_spacing, radial_frames: None, settings: None }
}

/// Replaces the span IDs in the targets of `edges` with indices into `visited_spans`, and blocks all other targets.
fn remap_targets(edges: &mut [HalfEdge], visited_spans: &[u32], span_count: usize) {
    let mut sites_by_span = vec![HalfEdge::BLOCKED; span_count];
    (0..).zip(visited_spans).for_each(|(site, &span_id)| sites_by_span[span_id as usize] = site);
    edges.par_iter_mut().with_min_len(MIN_EDGES_PER_TASK).for_each(|edge| {
        edge.target = edge.target_site().map_or(edge.target, |span_id| sites_by_span[span_id]);
        if edge.target == HalfEdge::BLOCKED && edge.kind == EdgeKind::Continuous {
            edge.kind = EdgeKind::Wall;
        }
    });
}

impl GraphAssembler<'_> {
    fn get_span(&self, span_id: u32) -> &Span {
        let (column_index, span_index) = self.span_table.get_location(span_id);
        &self.mesh.columns[column_index].spans[span_index]
    }

    fn count_edges(&self, span_id: u32) -> usize {
        self.mesh.iter_edges(self.span_table.get_location(span_id).0).count()
    }

    /// Runs the search. Returns the index of each span's first half-edge, or [`INVALID_INDEX`] if it was not visited,
    /// and the half-edges, whose targets are span IDs.
    fn traverse_spans(&self) -> (Vec<u32>, Vec<HalfEdge>) {
        let span_count = self.span_table.locations.len();
        // Pages that stay untouched cost nothing, and growing the buffer would copy it.
        let mut edges = Vec::<HalfEdge>::with_capacity(span_count * RESERVED_EDGES_PER_SPAN);
        let mut first_edges = vec![INVALID_INDEX; span_count];
        let mut frontier: Vec<u32> =
            (0..span_count as u32).into_par_iter().filter(|&span_id| self.get_span(span_id).is_reachable()).collect();
        for _ in 0..=self.context.parameters.max_occluded_hops {
            let (first_new_edge, mut edge_count) = (edges.len(), edges.len());
            for &span_id in &frontier {
                first_edges[span_id as usize] = edge_count as u32;
                edge_count += self.count_edges(span_id);
            }
            edges.par_extend(rayon::iter::repeat_n(HalfEdge::default(), edge_count - first_new_edge));
            let mut unassigned_edges = &mut edges[first_new_edge..];
            let mut tasks = Vec::new();
            for span_ids in frontier.chunks(SPANS_PER_TASK).rev() {
                let first_edge = first_edges[span_ids[0] as usize] as usize - first_new_edge;
                tasks.extend(unassigned_edges.split_off_mut(first_edge..).map(|task_edges| (span_ids, task_edges)));
            }
            tasks.into_par_iter().with_max_len(1).for_each(|(span_ids, task_edges)| {
                task_edges.copy_from_slice(&self.build_edges(span_ids, &first_edges));
            });
            frontier = edges[first_new_edge..]
                .par_iter()
                .filter_map(|edge| edge.target_site().filter(|&span_id| first_edges[span_id] == INVALID_INDEX))
                .map(|span_id| span_id as u32)
                .collect();
            frontier.sort_unstable();
            frontier.dedup();
            if frontier.is_empty() {
                break;
            }
        }
        (first_edges, edges)
    }

    fn build_edges(&self, span_ids: &[u32], first_edges: &[u32]) -> Vec<HalfEdge> {
        let mut edges = Vec::with_capacity(span_ids.len() * RESERVED_EDGES_PER_SPAN);
        // The index of a span that belongs to another task is out of range.
        let get_first_edge =
            |span_id: u32| first_edges[span_id as usize].wrapping_sub(first_edges[span_ids[0] as usize]);
        span_ids.iter().for_each(|&span_id| self.append_span_edges(span_id, get_first_edge, &mut edges));
        edges
    }

    /// Appends the outgoing half-edges of one span to `edges`, which `get_first_edge` indexes. Their targets are span IDs.
    fn append_span_edges(&self, span_id: u32, get_first_edge: impl Fn(u32) -> u32, edges: &mut Vec<HalfEdge>) {
        let (context, mesh, span) = (self.context, self.mesh, self.get_span(span_id));
        let (column_index, span_index) = self.span_table.get_location(span_id);
        let (column, ring) = (&*mesh.columns[column_index], &mesh.rings[column_index]);
        // Most spans have only edges that need no rays.
        let local_view = LazyCell::new(|| context.bvh.view_region(self.compute_probe_region(column_index, span)));
        for (direction, neighbour_index) in mesh.iter_edges(column_index) {
            let (neighbour, neighbour_ring) = (&*mesh.columns[neighbour_index], &mesh.rings[neighbour_index]);
            // Both directions of an edge must use the same tolerances.
            let edge_context = context.with_spacing(column.spacing.max(neighbour.spacing));
            let probe = EdgeProbe::new(&edge_context, column, span_index, neighbour);
            let is_known_continuous = |target_span: usize| {
                (ring.is_resolved || neighbour_ring.is_resolved)
                    && span.is_reachable()
                    && neighbour.spans[target_span].is_reachable()
            };
            let twin_slot = neighbour_ring.compute_edge_slot(reverse_direction(direction));
            // Continuity is symmetric, so a twin that has been built already saves the test.
            let has_continuous_twin = |&target_span: &usize| {
                let first_edge =
                    get_first_edge(self.span_table.first_ids[neighbour_index] + target_span as u32) as usize;
                let twin = edges.get(first_edge..).and_then(|edges| edges.get(twin_slot));
                twin.is_some_and(|twin| twin.target == span_id && twin.kind == EdgeKind::Continuous)
            };
            let continuation = (0..neighbour.spans.len()).find(has_continuous_twin).or_else(|| {
                probe
                    .find_continuation()
                    .filter(|&span| is_known_continuous(span) || probe.is_continuous(&local_view, span))
            });
            let profile = match continuation {
                Some(target_span) => probe.build_continuous_profile(target_span),
                None => probe.trace_boundary_profile(&local_view),
            };
            let (target, kind) = match profile.target {
                EdgeTarget::Span(index) => (self.span_table.first_ids[neighbour_index] + index as u32, profile.kind),
                EdgeTarget::Outside if context.parameters.has_closed_boundary => (HalfEdge::BLOCKED, EdgeKind::Wall),
                EdgeTarget::Outside => (HalfEdge::OUTSIDE, profile.kind),
                EdgeTarget::Blocked => (HalfEdge::BLOCKED, profile.kind),
            };
            let is_snapped_chain = ring.is_snapped && neighbour_ring.is_snapped && kind == EdgeKind::Continuous;
            let min_dual_length =
                if is_snapped_chain { MIN_SNAPPED_DUAL_LENGTH * edge_context.parameters.spacing } else { 0.0 };
            edges.push(HalfEdge {
                target,
                offset: neighbour.position - column.position,
                dual_length: (ring.dual_lengths[direction] * context.parameters.lattice_spacing).max(min_dual_length),
                boundary_t: profile.boundary_t,
                boundary_height: profile.boundary_height,
                sill: profile.sill,
                obstacle_normal: profile.obstacle_normal,
                kind,
                twin_slot: twin_slot as u8,
            });
        }
    }

    /// Returns a box that contains all rays that probe the edges of `span`.
    fn compute_probe_region(&self, column_index: usize, span: &Span) -> Bounds {
        let (parameters, spacing) = (&self.context.parameters, self.mesh.columns[column_index].spacing);
        let columns = self.mesh.iter_neighbours(column_index).chain([column_index]);
        let footprint =
            Bounds::from_points(columns.map(|column| from_xz(self.mesh.columns[column].position, span.floor)));
        let max_gradient = parameters.cliff_gradient + span.extrapolation_gradient().length();
        let margin_y =
            footprint.size().max_element() * max_gradient + PROBE_MARGIN_Y * spacing + parameters.cohesive_depth;
        let margin_xz = PROBE_MARGIN_XZ * spacing;
        let mut region = footprint.expand(Vec3::new(margin_xz, margin_y, margin_xz));
        region.max.y = region.max.y.max(span.ceiling).min(f32::MAX);
        region
    }

    /// The underside of a solid ground faces down, so it does not count. Neither does an inverted mesh.
    fn is_elevated(&self, span_id: u32) -> bool {
        let (column_index, span_index) = self.span_table.get_location(span_id);
        let is_facing_up = |span: &Span| {
            let [a, b, c] = self.context.bvh.get_triangle(span.triangle);
            (b - a).cross(c - a).y > 0.0
        };
        self.mesh.columns[column_index].spans[span_index + 1..].iter().any(is_facing_up)
            && is_facing_up(self.get_span(span_id))
    }

    fn build_site(&self, span_id: u32, first_edge: u32) -> Site {
        let (column_index, _) = self.span_table.get_location(span_id);
        let (span, ring) = (self.get_span(span_id), &self.mesh.rings[column_index]);
        let lattice_spacing = self.context.parameters.lattice_spacing;
        let voronoi_area = ring.voronoi_area * lattice_spacing * lattice_spacing;
        Site {
            position: from_xz(self.mesh.columns[column_index].position, span.floor),
            ceiling: span.ceiling,
            gradient: span.gradient,
            area: voronoi_area,
            voronoi_area,
            spacing: self.mesh.columns[column_index].spacing,
            terrain_weight: (self.context.get_terrain_weight)(span.triangle),
            exposure: span.exposure,
            triangle: span.triangle,
            is_bridge: span.is_bridge,
            is_bare: span.is_bare,
            is_alpha_tested: self.context.bvh.cutouts().is_alpha_tested(span.triangle),
            is_elevated: self.is_elevated(span_id),
            is_smooth: (self.context.is_smooth_triangle)(span.triangle),
            is_in_halo: self.context.spacing_field.is_in_halo(self.mesh.columns[column_index].position),
            column: ring.vertex,
            first_edge,
            edge_count: self.count_edges(span_id) as u8,
        }
    }
}
