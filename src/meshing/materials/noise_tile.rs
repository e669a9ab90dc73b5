//! Periodic noise for textures: sums of blurred white noise, which is isotropic and has no grid artifacts.

use rand::{Rng, SeedableRng};
use rand_pcg::Pcg32;

/// The width and the height of a tile, in texels.
pub(super) const TILE_SIZE: usize = 512;
/// Three box blurs along each axis approximate a Gaussian, which is isotropic.
const BOX_BLUR_PASS_COUNT: usize = 3;
/// The number of rows that are transposed together.
const STRIP_HEIGHT: usize = 8;

/// The blur radius of one band of noise in texels, and its standard deviation.
pub(super) type Octave = (usize, f32);

/// A square, row-major grid of values with periodic boundaries.
pub(super) struct NoiseTile(pub Vec<f32>);

impl NoiseTile {
    /// Sums zero-mean `octaves`.
    pub fn from_octaves(seed: u64, octaves: &[Octave]) -> Self {
        let mut rng = Pcg32::seed_from_u64(seed);
        let mut sums = vec![0.0; TILE_SIZE * TILE_SIZE];
        for &(radius, standard_deviation) in octaves {
            let white_noise = Self::generate_white_noise(&mut rng);
            let blur_columns = |tile: Self| (0..BOX_BLUR_PASS_COUNT).fold(tile, |tile, _| tile.blur_columns(radius));
            let octave =
                if radius == 0 { white_noise } else { blur_columns(blur_columns(white_noise).to_transposed()) };
            let mean = octave.compute_mean(|value| value);
            let variance = octave.compute_mean(|value| (value - mean).powi(2));
            let gain = standard_deviation / variance.sqrt();
            sums.iter_mut().zip(octave.0).for_each(|(sum, value)| *sum += gain * (value - mean));
        }
        Self(sums)
    }

    /// Returns uniform values with a mean of 0. Each takes one byte of `rng`.
    fn generate_white_noise(rng: &mut Pcg32) -> Self {
        let mut bytes = vec![0; TILE_SIZE * TILE_SIZE];
        rng.fill_bytes(&mut bytes);
        Self(bytes.into_iter().map(|byte| f32::from(byte) - 127.5).collect())
    }

    /// Returns the mean of `map_value` over the texels. The columns are summed first, which vectorises.
    fn compute_mean(&self, map_value: impl Fn(f32) -> f32) -> f32 {
        let mut sums = [0.0; TILE_SIZE];
        for row in self.0.as_chunks::<TILE_SIZE>().0 {
            sums.iter_mut().zip(row).for_each(|(sum, &value)| *sum += map_value(value));
        }
        sums.iter().sum::<f32>() / self.0.len() as f32
    }

    pub fn get_texel(&self, x: usize, y: usize) -> f32 {
        self.0[y % TILE_SIZE * TILE_SIZE + x % TILE_SIZE]
    }

    /// Applies an unnormalised box filter of `2 * radius + 1` texels to each column, as a running sum.
    fn blur_columns(&self, radius: usize) -> Self {
        let rows = self.0.as_chunks::<TILE_SIZE>().0;
        let (mut sums, mut blurred) = ([0.0; TILE_SIZE], Vec::with_capacity(self.0.len()));
        let add_row = |sums: &mut [f32; TILE_SIZE], y: usize, sign: f32| {
            sums.iter_mut().zip(&rows[y % TILE_SIZE]).for_each(|(sum, value)| *sum += sign * value);
        };
        (0..2 * radius).for_each(|y| add_row(&mut sums, y, 1.0));
        for y in 0..TILE_SIZE {
            add_row(&mut sums, y + 2 * radius, 1.0);
            blurred.extend_from_slice(&sums);
            add_row(&mut sums, y, -1.0);
        }
        Self(blurred)
    }

    pub fn to_transposed(&self) -> Self {
        let mut transposed = vec![0.0; self.0.len()];
        // The rows of a strip stay in the cache while its columns are read.
        for (strip_index, strip) in self.0.as_chunks::<TILE_SIZE>().0.as_chunks::<STRIP_HEIGHT>().0.iter().enumerate() {
            for (x, row) in transposed.as_chunks_mut::<TILE_SIZE>().0.iter_mut().enumerate() {
                row.as_chunks_mut().0[strip_index] = std::array::from_fn::<_, STRIP_HEIGHT, _>(|y| strip[y][x]);
            }
        }
        Self(transposed)
    }
}
