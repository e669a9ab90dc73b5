//! Stitches the graph of the six charts of a [`CubeAtlas`] into one closed graph around the centre.
//!
//! A column on a seam has a copy on each of two or three charts, which are merged. Offsets, gradients and areas
//! are transformed from chart coordinates to each site's tangent frame, so that all later stages work in metres.

use std::sync::Arc;

use arrayvec::ArrayVec;
use glam::{IVec2, IVec3, Mat2, Vec3, Vec3Swizzles};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::column_mesh::ColumnMesh;
use crate::analysis::{ChartLattice, CubeAtlas};
use crate::math::from_xz;
use crate::simulation::graph::{HalfEdge, PackedNormal, RadialFrames, Site, SiteGraph, compute_tangent_frame};

/// Sites on two copies of a column are merged if their floors differ by less than this many finest spacings. It is
/// below the minimum headroom of a span.
const MERGE_TOLERANCE: f32 = 0.25;
/// The minimum number of sites in one parallel task, which amortises the scheduling overhead.
const MIN_SITES_PER_TASK: usize = 256;

/// An outgoing edge of a column on a seam.
#[derive(Clone, Copy)]
struct SeamEdge {
    /// The cube position of the neighbouring column.
    target_position: IVec3,
    /// The copy of the seam column that has this edge.
    column: usize,
    /// The index of the edge among the edges of `column`.
    slot: usize,
}

/// The copies of a column on a seam, and the union of their edges.
#[derive(Default)]
struct SeamColumn {
    /// Column indices, sorted by cube face. The first is the canonical copy.
    copies: ArrayVec<usize, 3>,
    /// Sorted by angle in the tangent frame.
    edges: ArrayVec<SeamEdge, 8>,
}

/// A site in its tangent frame. The targets of its edges are final, and its edge range is not yet set.
struct StitchedSite {
    site: Site,
    edges: ArrayVec<HalfEdge, 8>,
    world_position: Vec3,
}

/// The cube face and cube position of a column, or `None` if it lies between the charts.
type CubeLocation = Option<(usize, IVec3)>;

struct ChartStitcher<'a> {
    chart_graph: &'a SiteGraph,
    mesh: &'a ColumnMesh<'a>,
    atlas: &'a CubeAtlas,
    lattice: ChartLattice,
    cube_locations: Vec<CubeLocation>,
    seam_columns: FxHashMap<IVec3, SeamColumn>,
    /// The index in `mesh` of each site's column.
    columns_by_site: Vec<usize>,
    /// The first site of each column, followed by the site count.
    first_sites: Vec<usize>,
}

/// Returns the stitched copy of `chart_graph`. `vertices` are those of the triangulation that `mesh` was built from.
pub(super) fn stitch_charts(
    chart_graph: &SiteGraph,
    mesh: &ColumnMesh<'_>,
    vertices: &[IVec2],
    atlas: &CubeAtlas,
) -> SiteGraph {
    let stitcher = ChartStitcher::new(chart_graph, mesh, vertices, atlas);
    let canonical_sites = chart_graph.map_sites(|site, _| stitcher.find_canonical_site(site));
    let retained_sites: Vec<usize> =
        (0..canonical_sites.len()).filter(|&site| canonical_sites[site] == Some(site)).collect();
    let mut new_indices = vec![HalfEdge::BLOCKED; canonical_sites.len()];
    (0..).zip(&retained_sites).for_each(|(new_index, &site)| new_indices[site] = new_index);
    let remap_site = |site: usize| canonical_sites[site].map_or(HalfEdge::BLOCKED, |canonical| new_indices[canonical]);

    let stitched_sites: Vec<StitchedSite> = retained_sites
        .par_iter()
        .with_min_len(MIN_SITES_PER_TASK)
        .map(|&site| stitcher.stitch_site(site, &remap_site))
        .collect();
    let (mut sites, mut edges, mut positions) = (Vec::new(), Vec::new(), Vec::new());
    for StitchedSite { site, edges: site_edges, world_position } in stitched_sites {
        sites.push(Site { first_edge: edges.len() as u32, edge_count: site_edges.len() as u8, ..site });
        edges.extend(site_edges);
        positions.push(world_position);
    }
    let radial_frames = Some(Arc::new(RadialFrames { centre: atlas.centre.as_vec3(), positions }));
    let mut graph = SiteGraph { sites, edges, spacing: chart_graph.spacing, radial_frames, settings: None };
    graph.block_asymmetric_edges();
    graph
}

/// Groups the columns on seams by cube position, and merges the edges of each group.
fn collect_seam_columns(
    mesh: &ColumnMesh<'_>,
    lattice: &ChartLattice,
    cube_locations: &[CubeLocation],
) -> FxHashMap<IVec3, SeamColumn> {
    let mut seam_columns: FxHashMap<IVec3, SeamColumn> = FxHashMap::default();
    for (column, &location) in cube_locations.iter().enumerate() {
        if let Some((_, position)) = location
            && lattice.count_charts(position) > 1
        {
            seam_columns.entry(position).or_default().copies.push(column);
        }
    }
    for (&position, SeamColumn { copies, edges }) in &mut seam_columns {
        copies.sort_unstable_by_key(|&column| cube_locations[column].map(|(face, _)| face));
        for &column in copies.iter() {
            for (slot, neighbour) in mesh.iter_neighbours(column).enumerate() {
                if let Some((_, target_position)) = cube_locations[neighbour]
                    && edges.iter().all(|edge| edge.target_position != target_position)
                {
                    edges.push(SeamEdge { target_position, column, slot });
                }
            }
        }
        let cube_to_tangent = compute_tangent_frame(position.as_vec3().normalize()).transpose();
        let compute_angle =
            |edge: &SeamEdge| (cube_to_tangent * (edge.target_position - position).as_vec3()).xz().to_angle();
        edges.sort_unstable_by(|a, b| compute_angle(a).total_cmp(&compute_angle(b)));
    }
    seam_columns
}

impl<'a> ChartStitcher<'a> {
    fn new(chart_graph: &'a SiteGraph, mesh: &'a ColumnMesh<'a>, vertices: &[IVec2], atlas: &'a CubeAtlas) -> Self {
        let lattice = atlas.create_lattice(chart_graph.spacing);
        let cube_locations: Vec<CubeLocation> =
            mesh.rings.par_iter().map(|ring| lattice.find_cube_position(vertices[ring.vertex as usize])).collect();
        let mut columns_by_vertex = vec![0; vertices.len()];
        mesh.rings.iter().enumerate().for_each(|(column, ring)| columns_by_vertex[ring.vertex as usize] = column);
        let columns_by_site = chart_graph.map_sites(|_, site| columns_by_vertex[site.column as usize]);
        let first_sites = (0..=mesh.rings.len())
            .into_par_iter()
            .map(|column| columns_by_site.partition_point(|&site_column| site_column < column))
            .collect();
        let seam_columns = collect_seam_columns(mesh, &lattice, &cube_locations);
        Self { chart_graph, mesh, atlas, lattice, cube_locations, seam_columns, columns_by_site, first_sites }
    }

    fn get_cube_position(&self, column: usize) -> Option<IVec3> {
        self.cube_locations[column].map(|(_, position)| position)
    }

    fn find_seam_column(&self, column: usize) -> Option<&SeamColumn> {
        let position = self.get_cube_position(column)?;
        (self.lattice.count_charts(position) > 1).then(|| &self.seam_columns[&position])
    }

    /// Returns the site that corresponds to `site` on `column`, which is a copy of its column.
    fn find_site_copy(&self, site: usize, column: usize) -> Option<usize> {
        let sites = &self.chart_graph.sites;
        let compute_distance = |candidate: usize| (sites[candidate].floor() - sites[site].floor()).abs();
        (self.first_sites[column]..self.first_sites[column + 1])
            .min_by(|&a, &b| compute_distance(a).total_cmp(&compute_distance(b)))
            .filter(|&nearest_site| compute_distance(nearest_site) < MERGE_TOLERANCE * self.chart_graph.spacing)
    }

    /// Returns the site that represents `site` in the stitched graph, or `None` if it is discarded.
    fn find_canonical_site(&self, site: usize) -> Option<usize> {
        let column = self.columns_by_site[site];
        self.cube_locations[column]?;
        self.find_seam_column(column).map_or(Some(site), |seam_column| self.find_site_copy(site, seam_column.copies[0]))
    }

    /// Returns the world position at `height` on `column`, and the Jacobian from chart XZ to tangent-frame XZ there.
    fn evaluate_chart_map(&self, column: usize, height: f32) -> (Vec3, Mat2) {
        let chart_point = from_xz(self.mesh.columns[column].position, height).as_dvec3();
        let world_point = self.atlas.point_to_world(chart_point);
        let up = (world_point - self.atlas.centre).normalize().as_vec3();
        let world_to_tangent = compute_tangent_frame(up).transpose();
        let [x_column, z_column] =
            self.atlas.compute_tangents(chart_point).map(|tangent| (world_to_tangent * tangent.as_vec3()).xz());
        (world_point.as_vec3(), Mat2::from_cols(x_column, z_column))
    }

    /// Transforms a canonical site and its edges. `remap_site` maps a site of the chart graph to its new index.
    fn stitch_site(&self, site_index: usize, remap_site: &impl Fn(usize) -> u32) -> StitchedSite {
        let (site, column) = (&self.chart_graph.sites[site_index], self.columns_by_site[site_index]);
        let (world_position, jacobian) = self.evaluate_chart_map(column, site.floor());
        let seam_column = self.find_seam_column(column);
        let stitch_seam_edge = |&SeamEdge { column: copy, slot, .. }: &SeamEdge| {
            let (_, copy_jacobian) = self.evaluate_chart_map(copy, site.floor());
            let neighbour = self.mesh.iter_neighbours(copy).nth(slot).expect("slot indexes the edges of the copy");
            let offset = self.mesh.columns[neighbour].position - self.mesh.columns[copy].position;
            let edge = match self.find_site_copy(site_index, copy) {
                Some(site_copy) => self.chart_graph.get_edges(site_copy)[slot],
                None => HalfEdge::new_blocked(offset, site.floor()),
            };
            self.stitch_edge(edge, [column, neighbour], copy_jacobian, remap_site)
        };
        let edges = match seam_column {
            Some(seam_column) => seam_column.edges.iter().map(stitch_seam_edge).collect(),
            None => std::iter::zip(self.chart_graph.get_edges(site_index), self.mesh.iter_neighbours(column))
                .map(|(&edge, neighbour)| self.stitch_edge(edge, [column, neighbour], jacobian, remap_site))
                .collect(),
        };
        // Only three quadrants of the Voronoi cell meet at a corner of the cube.
        let is_cube_corner = seam_column.is_some_and(|seam_column| seam_column.copies.len() == 3);
        let area = if is_cube_corner { 0.75 } else { 1.0 } * site.area * jacobian.determinant();
        let gradient = jacobian.inverse().transpose() * site.gradient;
        StitchedSite { site: Site { gradient, area, ..*site }, edges, world_position }
    }

    /// Transforms `edge`, from `column` to `neighbour`, by `jacobian`, and updates its target and twin slot.
    fn stitch_edge(
        &self,
        edge: HalfEdge,
        [column, neighbour]: [usize; 2],
        jacobian: Mat2,
        remap_site: &impl Fn(usize) -> u32,
    ) -> HalfEdge {
        let (offset, chart_normal) = (jacobian * edge.offset, edge.obstacle_normal.unpack());
        let normal = from_xz(jacobian.inverse().transpose() * chart_normal.xz(), chart_normal.y).normalize_or_zero();
        let is_twin = |seam_edge: &SeamEdge| Some(seam_edge.target_position) == self.get_cube_position(column);
        let seam_twin_slot =
            self.find_seam_column(neighbour).and_then(|seam_column| seam_column.edges.iter().position(is_twin));
        HalfEdge {
            target: edge.target_site().map_or(edge.target, remap_site),
            offset,
            // The chart's conductance is kept because it is never negative.
            dual_length: edge.conductance() * offset.length(),
            obstacle_normal: PackedNormal::pack(normal),
            twin_slot: seam_twin_slot.map_or(edge.twin_slot, |slot| slot as u8),
            ..edge
        }
    }
}
