use glam::Vec3;

use super::default_textures::SPECKLE_MASK;
use super::noise_tile::{NoiseTile, TILE_SIZE};
use super::textures::generate_grain_png;
use super::*;
use crate::scene::Alpha;

fn decode_channel(png: &[u8], channel: usize) -> NoiseTile {
    let image = image::load_from_memory(png).unwrap().into_rgba8();
    assert_eq!(image.dimensions(), (TILE_SIZE as u32, TILE_SIZE as u32));
    NoiseTile(image.pixels().map(|pixel| f32::from(pixel[channel]) / 255.0).collect())
}

fn compute_mean(values: impl ExactSizeIterator<Item = f32>) -> f32 {
    let count = values.len() as f32;
    values.sum::<f32>() / count
}

#[test]
fn grain_normals_have_unit_length_and_no_mean_tilt() {
    let png = generate_grain_png(FRESH_GRAIN);
    let [x, y, z] = [0, 1, 2].map(|channel| decode_channel(&png, channel).0);
    let normals: Vec<Vec3> = (0..x.len()).map(|index| Vec3::new(x[index], y[index], z[index]) * 2.0 - 1.0).collect();
    // Quantisation changes each component by up to 3/255.
    assert!(normals.iter().all(|normal| (normal.length() - 1.0).abs() < 0.02));
    assert!(compute_mean(normals.iter().map(|normal| normal.x)).abs() < 0.005);
    assert!(compute_mean(normals.iter().map(|normal| normal.y)).abs() < 0.005);
    let mean_angle = compute_mean(normals.iter().map(|normal| normal.angle_between(Vec3::Z).to_degrees()));
    assert!((5.0..15.0).contains(&mean_angle), "{mean_angle}");
}

#[test]
fn alpha_test_of_the_speckle_passes_the_fraction_of_texels_that_the_coverage_gives() {
    let NoiseTile(alphas) = decode_channel(&SPECKLE_MASK.clone(), 3);
    let material = create_dusting_material(Preset::Snow, true);
    let Alpha::Mask(cutoff) = material.get_alpha_mode() else { panic!("{material:?} has no alpha test") };
    let measure_fraction = |coverage: f32| {
        compute_mean(alphas.iter().map(|alpha| f32::from(alpha * material.opacity_to_vertex_alpha(coverage) >= cutoff)))
    };
    assert_eq!([0.0, 1.0].map(measure_fraction), [0.0, 1.0]);
    // The mask has 32 ranks.
    for coverage in [0.1, 0.3, 0.5, 0.9] {
        assert!((measure_fraction(coverage) - coverage).abs() < 1.0 / 32.0, "{coverage}");
    }
}

#[test]
fn textures_tile_without_a_seam() {
    let grain_png = generate_grain_png(CLUMPED_GRAIN);
    for (png, channel) in [(&grain_png, 0), (&grain_png, 1), (&SPECKLE_MASK.clone(), 3)] {
        let tile = decode_channel(png, channel);
        for tile in [tile.to_transposed(), tile] {
            let compute_column_difference =
                |x| compute_mean((0..TILE_SIZE).map(|y| (tile.get_texel(x + 1, y) - tile.get_texel(x, y)).abs()));
            let max_interior_difference = (0..TILE_SIZE - 1).map(compute_column_difference).fold(0.0, f32::max);
            // The 5% margin allows for sampling noise.
            assert!(compute_column_difference(TILE_SIZE - 1) < 1.05 * max_interior_difference);
        }
    }
}
