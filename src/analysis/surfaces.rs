//! Divides a scene into large sheets, such as terrains and plains, and the features that stand on them.
//!
//! A sheet is a connected component of triangles that are not walls. Walls separate components, so the roof of a
//! building that is welded into a terrain is a feature, and side walls do not change the terrain.

use std::ops::Range;

use glam::{Vec3, Vec3Swizzles};
use rustc_hash::FxHashMap;

use crate::math::{Bounds, ConnectedComponents, smoothstep};
use crate::mesh::VertexWelder;
use crate::scene::{LocalTransform, Scene};

/// A component becomes a sheet gradually between these horizontal extents, in metres. Buildings are smaller.
const SHEET_WIDTH_RANGE: [f32; 2] = [120.0, 360.0];
/// A sheet becomes a terrain gradually between these vertical extents, in metres. Lower slopes are as short as roofs.
const TERRAIN_HEIGHT_RANGE: [f32; 2] = [10.0, 40.0];
/// The cosine of 85°. Steeper triangles are walls.
const WALL_COSINE: f32 = 0.087;
/// A sheet that covers less than this fraction of its bounding rectangle, such as a road, is bounded in sections.
const MIN_COMPACT_FILL_FRACTION: f32 = 0.25;
/// The number of sections along the longer side of such a sheet.
const SECTION_COUNT: f32 = 64.0;

/// A connected surface that is too large to be sampled at the spacing of the features.
#[derive(Clone)]
pub struct Sheet {
    /// Boxes that together contain the sheet.
    pub sections: Vec<Bounds>,
    pub bounds: Bounds,
    /// The horizontal area, in m².
    pub area: f32,
    /// The scene triangles, as ascending ranges.
    pub triangles: Vec<Range<u32>>,
    /// The mean height over the horizontal area.
    pub mean_height: f32,
    /// From 0 at building scale to 1 at terrain scale.
    pub extent_weight: f32,
    /// From 0 for a plain to 1 for a terrain with long slopes.
    pub terrain_weight: f32,
}

impl Sheet {
    pub fn count_triangles(&self) -> usize {
        self.triangles.iter().map(ExactSizeIterator::len).sum()
    }
}

/// Geometry that is not part of a sheet: a connected component, or a whole scene part.
#[derive(Clone, Copy)]
pub struct Feature {
    pub bounds: Bounds,
    /// The index of a triangle in it.
    pub triangle: u32,
    /// Whether it is a wall or a whole part, and so cannot be a fragment of a terrain.
    is_wall_or_whole_part: bool,
}

/// Boxes are in local coordinates.
#[derive(Clone, Default)]
pub struct SceneSurfaces {
    pub sheets: Vec<Sheet>,
    pub features: Vec<Feature>,
    /// The triangles of the walls that are as wide as a sheet, in ascending order.
    pub(super) large_wall_triangles: Vec<u32>,
    /// The triangle ranges of all sheets in ascending order, each with the index of its sheet.
    sheet_ranges: Vec<(Range<u32>, usize)>,
}

impl SceneSurfaces {
    /// `scene_width` is the larger horizontal extent of `scene`, in metres.
    pub fn new(scene: &Scene, transform: &LocalTransform, scene_width: f32) -> Self {
        let get_corners = |triangle: usize| transform.transform_triangle(scene, triangle);
        let mut copy_counts: FxHashMap<usize, usize> = FxHashMap::default();
        scene.instances.iter().for_each(|instance| *copy_counts.entry(instance.mesh_id).or_default() += 1);
        let mut is_repeated = vec![false; scene.parts.len()];
        for instance in scene.instances.iter().filter(|instance| copy_counts[&instance.mesh_id] > 1) {
            is_repeated[instance.parts.clone()].fill(true);
        }

        let (mut surfaces, mut candidate_triangles) = (Self::default(), Vec::new());
        for (part, is_repeated) in scene.parts.iter().zip(is_repeated).filter(|(part, _)| !part.triangles.is_empty()) {
            // Any other part may be a tile of a sheet, however small it is.
            if is_repeated || scene_width <= SHEET_WIDTH_RANGE[0] {
                let bounds = transform.compute_bounds(scene, part.triangles.clone());
                if get_width(bounds) <= SHEET_WIDTH_RANGE[0] {
                    surfaces.features.push(Feature {
                        bounds,
                        triangle: part.triangles.start as u32,
                        is_wall_or_whole_part: true,
                    });
                    continue;
                }
            }
            candidate_triangles.extend(part.triangles.clone().map(|triangle| triangle as u32));
        }
        for (triangles, is_wall) in find_components(scene, &candidate_triangles, get_corners) {
            surfaces.add_component(&triangles, is_wall, get_corners);
        }
        surfaces.large_wall_triangles.sort_unstable();
        surfaces
    }

    /// Adds the two triangles of a ground rectangle, which follow all other triangles from `first_triangle` on.
    pub fn add_ground(&mut self, [a, b, c, d]: [Vec3; 4], first_triangle: u32) {
        let get_corners = |triangle: usize| if triangle == first_triangle as usize { [a, b, c] } else { [a, c, d] };
        self.add_component(&[first_triangle, first_triangle + 1], false, get_corners);
    }

    /// Moves all boxes by `offset`.
    pub fn translate(&mut self, offset: Vec3) {
        let sheet_boxes = self.sheets.iter_mut().flat_map(|sheet| sheet.sections.iter_mut().chain([&mut sheet.bounds]));
        for bounds in sheet_boxes.chain(self.features.iter_mut().map(|feature| &mut feature.bounds)) {
            *bounds = Bounds { min: bounds.min + offset.to_vec3a(), max: bounds.max + offset.to_vec3a() };
        }
    }

    /// Whether the scene consists of sheets alone, apart from the fragments of a terrain.
    pub fn has_only_sheets(&self) -> bool {
        let has_terrain = self.sheets.iter().any(|sheet| sheet.terrain_weight > 0.0);
        !self.sheets.is_empty() && self.features.iter().all(|feature| has_terrain && !feature.is_wall_or_whole_part)
    }

    /// Returns the terrain with the largest area.
    pub fn find_main_terrain(&self) -> Option<&Sheet> {
        self.sheets.iter().filter(|sheet| sheet.terrain_weight > 0.0).max_by(|a, b| a.area.total_cmp(&b.area))
    }

    /// Returns the sheet that contains `triangle`, if any does.
    pub fn find_sheet(&self, triangle: u32) -> Option<&Sheet> {
        let index = self.sheet_ranges.partition_point(|(range, _)| range.end <= triangle);
        self.sheet_ranges
            .get(index)
            .filter(|(range, _)| range.contains(&triangle))
            .map(|&(_, sheet)| &self.sheets[sheet])
    }

    fn add_component(&mut self, triangles: &[u32], is_wall: bool, get_corners: impl Fn(usize) -> [Vec3; 3]) {
        let iter_corners = || triangles.iter().map(|&triangle| get_corners(triangle as usize));
        let bounds = Bounds::from_points(iter_corners().flatten());
        if get_width(bounds) <= SHEET_WIDTH_RANGE[0] {
            return self.features.push(Feature { bounds, triangle: triangles[0], is_wall_or_whole_part: is_wall });
        }
        // Such a large wall is the side of a sheet or a backdrop, and takes the spacing of its surroundings.
        if is_wall {
            return self.large_wall_triangles.extend(triangles);
        }
        let compute_area = |[a, b, c]: [Vec3; 3]| f64::from((b - a).xz().perp_dot((c - a).xz()).abs()) / 2.0;
        let area = iter_corners().map(compute_area).sum::<f64>();
        let compute_volume = |[a, b, c]: [Vec3; 3]| compute_area([a, b, c]) * f64::from(a.y + b.y + c.y) / 3.0;
        let is_compact = area as f32 >= MIN_COMPACT_FILL_FRACTION * bounds.size().xz().element_product();
        let extent_weight = smoothstep(SHEET_WIDTH_RANGE[0], SHEET_WIDTH_RANGE[1], get_width(bounds));
        let ranges: Vec<Range<u32>> =
            triangles.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len() as u32).collect();
        self.sheet_ranges.extend(ranges.iter().map(|range| (range.clone(), self.sheets.len())));
        self.sheet_ranges.sort_by_key(|(range, _)| range.start);
        self.sheets.push(Sheet {
            sections: if is_compact {
                vec![bounds]
            } else {
                compute_sections(iter_corners(), get_width(bounds) / SECTION_COUNT)
            },
            bounds,
            area: area as f32,
            mean_height: (iter_corners().map(compute_volume).sum::<f64>() / area) as f32,
            triangles: ranges,
            extent_weight,
            terrain_weight: extent_weight
                * smoothstep(TERRAIN_HEIGHT_RANGE[0], TERRAIN_HEIGHT_RANGE[1], bounds.size().y),
        });
    }
}

fn get_width(bounds: Bounds) -> f32 {
    bounds.size().xz().max_element()
}

/// Groups `triangles` that share a vertex position and are all walls or all not. Also returns which they are.
fn find_components(
    scene: &Scene,
    triangles: &[u32],
    get_corners: impl Fn(usize) -> [Vec3; 3],
) -> Vec<(Vec<u32>, bool)> {
    let (mut welder, mut welded_indices) = (VertexWelder::default(), vec![None; scene.positions.len()]);
    // Each welded vertex is two graph nodes: an even one for the surfaces, and an odd one for the walls.
    let find_nodes = |&triangle: &u32| {
        let [a, b, c] = get_corners(triangle as usize);
        let is_wall = (b - a).cross(c - a).try_normalize().is_none_or(|normal| normal.y.abs() < WALL_COSINE);
        let (vertices, placement) = scene.resolve_triangle(triangle as usize);
        vertices.map(|vertex| {
            // Adding zero turns -0 into +0.
            let mut weld_position = |position: [f64; 3]| {
                welder.get_or_insert_with(position.map(|coordinate| (coordinate + 0.0).to_bits()), || ())
            };
            let position = scene.positions[vertex as usize];
            let index = match placement {
                Some(placement) => weld_position(placement.transform_position(position)),
                None => *welded_indices[vertex as usize].get_or_insert_with(|| weld_position(position)),
            };
            2 * index + u32::from(is_wall)
        })
    };
    let nodes: Vec<[u32; 3]> = triangles.iter().map(find_nodes).collect();
    let node_count = 2 * welder.into_vertices().len();
    let labels = ConnectedComponents::from_triangles(node_count, &nodes).labels;
    let (mut indices, mut components) = (FxHashMap::default(), Vec::<(Vec<u32>, bool)>::new());
    for (&triangle, [node, ..]) in triangles.iter().zip(nodes) {
        let index = *indices.entry(labels[node as usize]).or_insert_with(|| {
            components.push((Vec::new(), node % 2 == 1));
            components.len() - 1
        });
        components[index].0.push(triangle);
    }
    components
}

/// Returns the bounding box of the `triangles` in each square of a horizontal grid.
fn compute_sections(triangles: impl Iterator<Item = [Vec3; 3]>, section_size: f32) -> Vec<Bounds> {
    let mut sections = std::collections::BTreeMap::new();
    for bounds in triangles.map(Bounds::from_points) {
        let section =
            sections.entry((bounds.centre().xz() / section_size).floor().as_ivec2().to_array()).or_insert(bounds);
        *section = section.union(bounds);
    }
    sections.into_values().collect()
}
