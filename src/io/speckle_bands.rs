//! Approximates a speckled mesh in OBJ and USD, whose materials cannot multiply a texture by a vertex alpha.
//!
//! The triangles are grouped by their mean coverage, and each group gets the mask thresholded at that coverage.

use image::{Rgba, RgbaImage};

use super::encoded_image::EncodedImage;
use super::pbr_material::PbrMaterial;
use super::png::encode_png;
use crate::scene::{AddedMesh, Alpha, speckle_alpha_to_rank};

/// The coverage of each band. They are closer where a difference is easier to see. Tuned by eye.
const BAND_COVERAGES: [f32; 6] = [0.04, 0.14, 0.3, 0.5, 0.72, 0.95];

/// Returns the coverage and the triangles of each band of `mesh` that is not empty.
pub(super) fn split_into_bands(mesh: &AddedMesh) -> Vec<(f32, Vec<[u32; 3]>)> {
    let mut bands = BAND_COVERAGES.map(|coverage| (coverage, Vec::new()));
    for &triangle in &mesh.triangles {
        let get_coverage = |&vertex: &u32| mesh.opacities.get(vertex as usize).copied().unwrap_or(1.0);
        let coverage = triangle.iter().map(get_coverage).sum::<f32>() / 3.0;
        let band_index = BAND_COVERAGES.array_windows().filter(|&&[low, high]| coverage > low.midpoint(high)).count();
        bands[band_index].1.push(triangle);
    }
    bands.into_iter().filter(|(_, triangles)| !triangles.is_empty()).collect()
}

/// Returns the speckled `material` as a blended one, whose mask is opaque on a fraction `coverage` of its texels.
pub(super) fn threshold_material(material: &PbrMaterial, coverage: f32) -> PbrMaterial {
    let threshold_mask = |mask: &EncodedImage| {
        let ranks = mask.decode()?;
        // Cycles divides the grey of a two-channel PNG by its alpha, which makes the edges of speckles glow.
        let image = RgbaImage::from_fn(ranks.width(), ranks.height(), |x, y| {
            let is_covered = speckle_alpha_to_rank(f32::from(ranks.get_pixel(x, y)[3]) / 255.0) < coverage;
            Rgba([u8::MAX, u8::MAX, u8::MAX, u8::MAX * u8::from(is_covered)])
        });
        let name = format!("{}_{:.0}", mask.name, 100.0 * coverage);
        Some(EncodedImage::from_png(name, encode_png(&image).ok()?.into()))
    };
    PbrMaterial {
        alpha: Alpha::Blend,
        colour_map: material.colour_map.as_ref().and_then(threshold_mask),
        ..material.clone()
    }
}
