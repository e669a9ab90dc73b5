//! Bakes the field of the surface samples onto the scene's own triangles.
//!
//! The triangles with snow are laid out on pages, each page is rasterised, and each texel takes one surface sample.

mod field;
mod layout;
mod pages;
mod raster;
mod shading;

use rayon::prelude::*;

use crate::scene::{BakedPage, BakedRun, BakedTriangle};
use crate::settings::Bake;
use field::BakeFace;
pub use field::{BakeField, BakeRun};

/// The weight of each other corner in the sample of a corner, which keeps it off the adjacent faces. Tuned by eye.
const CORNER_INSET: f32 = 0.002;

/// Returns the result for each of the field's runs, and the pages that they refer to.
///
/// `page_size` is the maximum side of a page in texels, or `None` for a default that follows the scene.
pub fn bake_snow(field: &BakeField<'_>, mode: Bake, page_size: Option<u32>) -> (Vec<BakedRun>, Vec<BakedPage>) {
    let create_run = |run: &BakeRun| BakedRun {
        first_triangle: run.first_source_triangle,
        triangles: vec![BakedTriangle::Unchanged; run.triangles.len()],
    };
    let mut runs: Vec<BakedRun> = field.runs.iter().map(create_run).collect();
    let mut set_triangle = |face: &BakeFace, baked| {
        let offset = face.triangle - field.runs[face.run_index].triangles.start;
        runs[face.run_index].triangles[offset as usize] = baked;
    };
    let is_blended = matches!(mode, Bake::Materials | Bake::Hybrid);
    // A mask must cover a whole primitive, but a blended material may leave the bare triangles their sharper maps.
    let faces = field.collect_faces(!is_blended);
    if mode == Bake::Vertices {
        let samples: Vec<_> = faces.par_iter().map(|face| sample_corners(field, face)).collect();
        faces.iter().zip(samples).for_each(|(face, values)| set_triangle(face, BakedTriangle::Sampled(values)));
        return (runs, Vec::new());
    }
    let mut pages = Vec::new();
    for layout in layout::create_layouts(field, faces, is_blended, page_size) {
        for (face, uvs) in &layout.faces {
            set_triangle(face, BakedTriangle::Mapped { page: pages.len() as u32, uvs: uvs.map(Into::into) });
        }
        pages.push(pages::render_page(field, &layout, is_blended));
    }
    (runs, pages)
}

fn sample_corners(field: &BakeField<'_>, face: &BakeFace) -> [[f32; 2]; 3] {
    let sampler = field.create_face_sampler(face);
    glam::Vec3::AXES
        .map(|axis| sampler.sample_coverage_and_depth(axis * (1.0 - 3.0 * CORNER_INSET) + CORNER_INSET).to_array())
}
