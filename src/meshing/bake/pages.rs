//! Evaluates the texels of a page, and encodes its maps.

use std::sync::Arc;

use glam::{Mat3, UVec2, Vec2, Vec3, Vec4};
use image::codecs::png::{CompressionType, FilterType, PngEncoder};
use image::{ImageEncoder, PixelWithColorType, Rgb, Rgba};
use rayon::prelude::*;

use super::field::{BakeFace, BakeField, FaceSampler};
use super::layout::Layout;
use super::raster::{Raster, compute_nearest_weights};
use super::shading::{MaterialTexel, Shading, TangentFrame, compute_snow_weight, quantize_unit};
use crate::meshing::materials::create_solid_material;
use crate::runtime::{check_interrupt, record_work};
use crate::scene::{Appearance, BakedMaps, BakedPage, Material, PageKind, UvTransform, Wrap};

/// A rotated grid of samples in a texel, which limits the aliasing of finer source maps.
const SAMPLE_OFFSETS: [Vec2; 4] =
    [Vec2::new(0.125, 0.375), Vec2::new(0.375, -0.125), Vec2::new(-0.125, -0.375), Vec2::new(-0.375, 0.125)];

const PNG_LEVEL: u8 = 4;

/// With `is_blended` the page holds copies of the materials' maps with snow, and otherwise a mask.
pub(super) fn render_page(field: &BakeField<'_>, layout: &Layout, is_blended: bool) -> BakedPage {
    let (size, first_face) = (layout.size, &layout.faces[0].0);
    if !is_blended {
        let samples = render_faces(field, layout, |face| {
            move |centre| face.sampler.sample_coverage_and_depth(compute_nearest_weights(face.texel_corners, centre))
        });
        let max_depth = samples.iter().map(|sample| sample.y).fold(0.0, f32::max);
        let to_bytes = |sample: &Vec2| [sample.x, sample.y / max_depth.max(f32::MIN_POSITIVE), 0.0].map(quantize_unit);
        let png = encode_map::<Rgb<u8>>(size, samples.iter().flat_map(to_bytes).collect());
        return BakedPage { kind: layout.kind, wrap: [Wrap::Clamp; 2], maps: BakedMaps::Mask { png, max_depth } };
    }
    let (texels, wrap) = match layout.kind {
        PageKind::Cards { coverage } => {
            let material = field.get_material(first_face);
            let wrap = material.opacity.as_ref().map(|texture| texture.wrap).unwrap_or_default();
            (render_cards(material, &create_snow_material(field, first_face), coverage, size), wrap)
        }
        PageKind::Atlas | PageKind::OwnUvs => {
            (render_faces(field, layout, |face| face.into_blender(field)), [Wrap::Clamp; 2])
        }
    };
    let has_normals = layout.faces.iter().any(|(face, _)| field.get_material(face).normal_texture.is_some());
    let encode_rgb = |get_bytes: fn(&MaterialTexel) -> [u8; 3]| {
        encode_map::<Rgb<u8>>(size, texels.iter().flat_map(get_bytes).collect())
    };
    let (colour, (metallic_roughness, normal)) = rayon::join(
        || encode_map::<Rgba<u8>>(size, texels.iter().flat_map(|texel| texel.colour).collect()),
        || (encode_rgb(|texel| texel.metallic_roughness), has_normals.then(|| encode_rgb(|texel| texel.normal))),
    );
    BakedPage { kind: layout.kind, wrap, maps: BakedMaps::Material { colour, metallic_roughness, normal } }
}

fn create_snow_material(field: &BakeField<'_>, face: &BakeFace) -> Appearance {
    create_solid_material(field.runs[face.run_index].preset, false)
}

fn encode_map<P: PixelWithColorType<Subpixel = u8>>(size: UVec2, bytes: Vec<u8>) -> Arc<[u8]> {
    // The default of `encode_png` is faster, but barely compresses speckles.
    let mut png = Vec::new();
    let encoder = PngEncoder::new_with_quality(&mut png, CompressionType::Level(PNG_LEVEL), FilterType::Adaptive);
    encoder
        .write_image(&bytes, size.x, size.y, P::COLOR_TYPE)
        .expect("an 8-bit image with pixels can be encoded in memory");
    png.into()
}

/// A triangle on a page.
struct PlacedFace<'f, 'a> {
    face: BakeFace,
    sampler: FaceSampler<'f, 'a>,
    texel_corners: [Vec2; 3],
}

/// Returns the padded texels of `layout`. `create_shader` returns a function of the centres of a face's texels.
fn render_faces<'f, 'a, T: Copy + Default + Send, S: Fn(Vec2) -> T>(
    field: &'f BakeField<'a>,
    layout: &Layout,
    create_shader: impl Fn(PlacedFace<'f, 'a>) -> S + Sync,
) -> Vec<T> {
    let (raster, width) = (Raster::new(layout.size, layout.faces.iter().map(|&(_, uvs)| uvs)), layout.size.x as usize);
    let mut texels = vec![T::default(); layout.size.element_product() as usize];
    texels.par_chunks_mut(width).enumerate().for_each(|(y, row)| {
        check_interrupt();
        record_work(width, "texels baked");
        let mut current = None;
        for (x, texel) in row.iter_mut().enumerate() {
            let Some(face_index) = raster.get_triangle(y * width + x) else { continue };
            current.take_if(|(index, _)| *index != face_index);
            let (_, shade) = current.get_or_insert_with(|| {
                let (face, uvs) = layout.faces[face_index];
                let texel_corners = uvs.map(|uv| uv * layout.size.as_vec2());
                (
                    face_index,
                    create_shader(PlacedFace { face, sampler: field.create_face_sampler(&face), texel_corners }),
                )
            });
            *texel = shade(Vec2::new(x as f32, y as f32) + 0.5);
        }
    });
    raster.pad(&mut texels);
    texels
}

impl<'f, 'a> PlacedFace<'f, 'a> {
    /// Returns a function from the centre of a texel to the face's material with snow.
    fn into_blender(self, field: &'f BakeField<'a>) -> impl Fn(Vec2) -> MaterialTexel {
        let Self { face, sampler, texel_corners: texel_corners @ [a, b, c] } = self;
        let (material, snow, uvs) =
            (field.get_material(&face), create_snow_material(field, &face), field.get_uvs(&face));
        let colours = field
            .get_vertices(&face)
            .map_or([Vec4::ONE; 3], |vertices| vertices.map(|vertex| field.scene.get_vertex_colour(vertex).into()));
        let normal_transform = material.normal_texture.as_ref().map_or(UvTransform::IDENTITY, |map| map.uv_transform);
        let source_frame = TangentFrame::new(sampler.corners, uvs.map(|uv| normal_transform.apply(uv.into()).into()));
        let page_frame = TangentFrame::new(sampler.corners, texel_corners);
        // Powers of two give adjacent triangles the same speckles, although their densities differ slightly.
        let texel_area = 2.0 * field.compute_area(&face) / (b - a).perp_dot(c - a).abs();
        let texel_size = texel_area.sqrt().log2().round().exp2().max(f32::MIN_POSITIVE);
        let uv_matrix = Mat3::from_cols(uvs[0].extend(0.0), uvs[1].extend(0.0), uvs[2].extend(0.0));
        move |centre| {
            let weights = compute_nearest_weights(texel_corners, centre);
            let sample_uvs = SAMPLE_OFFSETS
                .map(|offset| (uv_matrix * compute_nearest_weights(texel_corners, centre + offset)).truncate());
            let vertex_colour = colours[0] * weights.x + colours[1] * weights.y + colours[2] * weights.z;
            let mut shading = Shading::new(material, sample_uvs, vertex_colour);
            let tilt = source_frame.to_world(shading.normal.truncate());
            shading.normal = page_frame.to_local(tilt).extend(shading.normal.z);
            let weight =
                compute_snow_weight(sampler.sample_coverage(weights), sampler.corners * weights / texel_size, tilt.y);
            shading.blend_snow(&snow, weight, material)
        }
    }
}

/// Returns one whole tile of `material` with a uniform `coverage`.
fn render_cards(material: &Material, snow: &Appearance, coverage: f32, size: UVec2) -> Vec<MaterialTexel> {
    let shade_texel = |texel: u32| {
        let centre = UVec2::new(texel % size.x, texel / size.x).as_vec2() + 0.5;
        let uvs = SAMPLE_OFFSETS.map(|offset| (centre + offset) / size.as_vec2());
        let shading = Shading::new(material, uvs, Vec4::ONE);
        // Speckles in the holes would only enlarge the file.
        let is_hole = shading.colour.w == 0.0;
        let weight =
            if is_hole { coverage } else { compute_snow_weight(coverage, Vec3::new(centre.x, 0.0, centre.y), 0.0) };
        shading.blend_snow(snow, weight, material)
    };
    (0..size.element_product()).into_par_iter().map(shade_texel).collect()
}
