//! Lays the baked triangles out on pages: in a material's own coordinates if those are unique, and otherwise in an atlas.
//!
//! The constants are tuned by eye.

use std::collections::BTreeMap;

use glam::{UVec2, Vec2};
use uvunwrap::{Density, MeshInput, Options, Packing};

use super::field::{BakeFace, BakeField};
use super::raster::Raster;
use crate::mesh::VertexWelder;
use crate::scene::{Material, PageKind};

/// The default side of a page. It doubles if a texel would be larger than this many spacings.
const DEFAULT_PAGE_SIZE: u32 = 2048;
const MAX_TEXEL_SIZE_IN_SPACINGS: f32 = 0.75;
const MIN_PAGE_SIZE: u32 = 64;
/// The fraction of an atlas that its charts typically cover.
const ATLAS_UTILIZATION: f32 = 0.5;
/// The free texels around each chart.
const CHART_PADDING: u32 = 2;
/// A curved chart has at most this fraction of the total area, because the time to flatten it grows faster than it.
const MAX_CHART_FRACTION: f32 = 1.0 / 64.0;
/// A material's own coordinates may leave the unit square by this margin.
const UV_MARGIN: f32 = 0.005;
/// They may overlap, or be compressed, on this fraction of the surface.
const MAX_DEFECT_FRACTION: f32 = 0.01;
/// A triangle is compressed below this fraction of the mean number of texels per m².
const MIN_RELATIVE_DENSITY: f32 = 0.02;
/// They may have this fraction of the resolution of an atlas.
const MIN_RELATIVE_RESOLUTION: f32 = 0.5;
/// The maximum side of the raster that finds overlaps.
const OVERLAP_RASTER_SIZE: u32 = 1024;
/// Cards get pages of their own if they show their whole texture this many times, and so need fewer texels there.
const MIN_CARD_UV_AREA: f32 = CARD_BAND_COUNT;
/// The number of distinct coverages of cards, and the maximum side of each one's page.
const CARD_BAND_COUNT: f32 = 3.0;
const MAX_CARD_PAGE_SIZE: u32 = 1024;

pub(super) struct Layout {
    pub kind: PageKind,
    pub size: UVec2,
    /// At least one face, with the coordinates of its corners on the page.
    pub faces: Vec<(BakeFace, [Vec2; 3])>,
}

/// `is_blended` tells whether the pages will hold copies of the materials' maps.
pub(super) fn create_layouts(
    field: &BakeField<'_>,
    faces: Vec<BakeFace>,
    is_blended: bool,
    page_size: Option<u32>,
) -> Vec<Layout> {
    let (cards, faces) = separate_cards(field, faces);
    let total_area = sum_areas(field, &faces);
    let atlas_side = (total_area / ATLAS_UTILIZATION).sqrt();
    let is_large = atlas_side / DEFAULT_PAGE_SIZE as f32 > MAX_TEXEL_SIZE_IN_SPACINGS * field.finest_spacing;
    let max_size = page_size.unwrap_or(DEFAULT_PAGE_SIZE << u32::from(is_large));

    let (mut layouts, mut atlas_faces) = (Vec::new(), Vec::new());
    for group in group_faces(faces, |face| field.runs[face.run_index].material_index) {
        let min_size = if is_blended { find_texture_size(field.get_material(&group[0])).max_element() } else { 0 };
        match try_own_layout(field, &group, max_size as f32 / atlas_side, [min_size, max_size]) {
            Some(layout) => layouts.push(layout),
            None => atlas_faces.extend(group),
        }
    }
    layouts.extend(create_atlas_layouts(field, atlas_faces, max_size));

    let get_band =
        |face: &BakeFace| (face.card_coverage.unwrap_or(0.0) * CARD_BAND_COUNT).min(CARD_BAND_COUNT - 1.0) as u8;
    let get_card_key = |face: &BakeFace| {
        let run = &field.runs[face.run_index];
        (run.material_index, run.preset, get_band(face))
    };
    layouts.extend(group_faces(cards, get_card_key).map(|group| {
        Layout {
            kind: PageKind::Cards { coverage: (f32::from(get_band(&group[0])) + 0.5) / CARD_BAND_COUNT },
            size: find_texture_size(field.get_material(&group[0]))
                .max(UVec2::splat(MIN_PAGE_SIZE))
                .min(UVec2::splat(MAX_CARD_PAGE_SIZE.min(max_size))),
            faces: group.into_iter().map(|face| (face, field.get_uvs(&face))).collect(),
        }
    }));
    layouts
}

/// Returns the cards of the materials that repeat their texture, and all other faces.
fn separate_cards(field: &BakeField<'_>, faces: Vec<BakeFace>) -> (Vec<BakeFace>, Vec<BakeFace>) {
    let mut uv_areas = BTreeMap::new();
    for face in faces.iter().filter(|face| face.card_coverage.is_some()) {
        *uv_areas.entry(field.runs[face.run_index].material_index).or_insert(0.0) +=
            compute_uv_area(&field.get_uvs(face));
    }
    faces.into_iter().partition(|face| {
        face.card_coverage.is_some() && uv_areas[&field.runs[face.run_index].material_index] > MIN_CARD_UV_AREA
    })
}

fn compute_uv_area(&[a, b, c]: &[Vec2; 3]) -> f32 {
    0.5 * (b - a).perp_dot(c - a).abs()
}

fn group_faces<K: Ord>(faces: Vec<BakeFace>, get_key: impl Fn(&BakeFace) -> K) -> impl Iterator<Item = Vec<BakeFace>> {
    let mut groups: BTreeMap<K, Vec<BakeFace>> = BTreeMap::new();
    faces.into_iter().for_each(|face| groups.entry(get_key(&face)).or_default().push(face));
    groups.into_values()
}

fn sum_areas(field: &BakeField<'_>, faces: &[BakeFace]) -> f32 {
    faces.iter().map(|face| f64::from(field.compute_area(face))).sum::<f64>() as f32
}

/// Returns the size of the largest of the colour, opacity and normal maps of `material`.
fn find_texture_size(material: &Material) -> UVec2 {
    let normal_texture = material.normal_texture.as_ref().map(|map| &map.texture);
    let textures = material.texture.iter().chain(&material.opacity).chain(normal_texture);
    textures.filter_map(|texture| texture.pixels()).map(|image| image.dimensions().into()).fold(UVec2::ZERO, UVec2::max)
}

/// Returns a page in the own coordinates of `faces`, unless those are missing, tiled, overlapping or too small.
fn try_own_layout(
    field: &BakeField<'_>,
    faces: &[BakeFace],
    texels_per_metre: f32,
    [min_size, max_size]: [u32; 2],
) -> Option<Layout> {
    let uvs: Vec<[Vec2; 3]> = faces.iter().map(|face| field.get_uvs(face)).collect();
    let (area, uv_area) = (sum_areas(field, faces), uvs.iter().map(compute_uv_area).sum::<f32>());
    let required_size = texels_per_metre * (area / uv_area).sqrt();
    let is_in_unit_square = uvs.as_flattened().iter().all(|&uv| (uv - 0.5).abs().max_element() <= 0.5 + UV_MARGIN);
    let has_enough_texels = MIN_RELATIVE_RESOLUTION * required_size <= max_size as f32;
    if !(is_in_unit_square && has_enough_texels && uv_area < 1.0 + MAX_DEFECT_FRACTION) {
        return None;
    }
    let areas = faces.iter().zip(&uvs).map(|(face, uvs)| (field.compute_area(face), compute_uv_area(uvs)));
    let compressed_areas =
        areas.filter(|(face_area, face_uv_area)| face_uv_area / uv_area < MIN_RELATIVE_DENSITY * face_area / area);
    let size = (required_size as u32).next_power_of_two().max(min_size).max(MIN_PAGE_SIZE).min(max_size);
    let is_unique = compressed_areas.map(|(face_area, _)| face_area).sum::<f32>() <= MAX_DEFECT_FRACTION * area
        && Raster::new(UVec2::splat(size.min(OVERLAP_RASTER_SIZE)), uvs.iter().copied()).overlap_fraction
            <= MAX_DEFECT_FRACTION;
    is_unique.then(|| Layout {
        kind: PageKind::OwnUvs,
        size: UVec2::splat(size),
        faces: faces.iter().copied().zip(uvs).collect(),
    })
}

/// Unwraps `faces` onto one page of `page_size`, or onto several if their charts are too many.
fn create_atlas_layouts(field: &BakeField<'_>, faces: Vec<BakeFace>, page_size: u32) -> Vec<Layout> {
    let area = sum_areas(field, &faces);
    if area == 0.0 {
        return Vec::new();
    }
    let groups: Vec<Vec<BakeFace>> = group_faces(faces, |face| face.run_index).collect();
    let weld_group = |group: &Vec<BakeFace>| {
        let mut welder = VertexWelder::default();
        let corners = group.iter().flat_map(|face| field.sampler.bvh.get_triangle(face.triangle)).map(<[f32; 3]>::from);
        let indices: Vec<u32> =
            corners.map(|corner| welder.get_or_insert_with(corner.map(f32::to_bits), || corner)).collect();
        (welder.into_vertices(), indices)
    };
    let meshes: Vec<_> = groups.iter().map(weld_group).collect();
    let inputs: Vec<_> = meshes.iter().map(|(positions, indices)| MeshInput::new(positions, indices)).collect();
    let options = Options {
        density: Density::Auto { page_size },
        padding: CHART_PADDING,
        packing: Packing::Fast,
        max_chart_area: MAX_CHART_FRACTION * area,
        ..Options::default()
    };
    let atlas = uvunwrap::generate(&inputs, &options).expect("the positions are finite and the options are valid");

    let create_page =
        |_| Layout { kind: PageKind::Atlas, size: UVec2::new(atlas.width, atlas.height), faces: Vec::new() };
    let mut layouts: Vec<Layout> = (0..atlas.page_count).map(create_page).collect();
    for (group, mesh) in groups.iter().zip(&atlas.meshes) {
        for (&face, triangle) in group.iter().zip(mesh.indices.as_chunks::<3>().0) {
            let vertices = triangle.map(|index| mesh.vertices[index as usize]);
            if let Some(layout) = layouts.get_mut(vertices[0].page.unwrap_or(0) as usize) {
                layout.faces.push((face, vertices.map(|vertex| vertex.uv.into())));
            }
        }
    }
    layouts.retain(|layout| !layout.faces.is_empty());
    layouts
}
