//! Gradient noise and random number generators that depend only on a seed and a position.

use std::array;

use fearless_simd::prelude::*;
use fearless_simd::{Level, Simd, dispatch, f32x8, i32x8, u32x8};
use glam::{Vec2, Vec3, Vec3Swizzles};
use rand::SeedableRng;
use rand_pcg::Pcg32;

use super::scalar::lerp;

/// The number of terms that are evaluated together.
const LANE_COUNT: usize = 8;
/// Odd multipliers with irregular bits, for a seed and for the two lattice coordinates.
const SEED_MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const AXIS_MULTIPLIERS: [u32; 2] = [0x8da6_b343, 0xd816_3841];
/// Adding 1.5 × 2²³ rounds a number below 2²² to an integer, which is then in the low bits of the sum.
const ROUNDING_BIAS: f32 = 12_582_912.0;
/// The lattice offset per unit of height, which decorrelates surfaces that lie above each other. Tuned by eye.
const HEIGHT_SHEAR: Vec2 = Vec2::new(0.23, 0.31);
/// The distance in cells by which each seed translates the lattice, so that the octaves have no common zero at the
/// origin. The value is arbitrary.
const SEED_OFFSET_DISTANCE: f32 = 7.3;
/// Scales two-dimensional noise with gradients uniform in [-1, 1]² to a standard deviation of 0.88.
const AMPLITUDE_SCALE: f32 = 5.0;
/// The weight of each of three coordinate planes, 1 / √3, which keeps the variance of their sum.
const PLANE_WEIGHT: f32 = 0.577_350_26;

/// The finaliser of SplitMix64 (Steele, Lea and Flood 2014).
fn hash_splitmix64(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// Creates a generator whose sequence is determined by `seed` and the bits of `point`.
pub fn create_point_rng(seed: u64, point: Vec3) -> Pcg32 {
    let key =
        point.to_array().iter().fold(seed, |key, coordinate| hash_splitmix64(key ^ u64::from(coordinate.to_bits())));
    Pcg32::seed_from_u64(key)
}

/// Samples gradient noise in `N` ≤ 3 dimensions (Perlin, "Improving Noise", 2002), with a wavelength near 2.
///
/// `hash_gradient` maps the coordinates of a lattice point, wrapped to `u32`, to its gradient.
#[inline(always)]
pub fn sample_perlin<const N: usize>(point: [f32; N], hash_gradient: impl Fn([u32; N]) -> [f32; N]) -> f32 {
    const { assert!(N <= 3) };
    // Truncates and corrects, because `floor` is a library call without SSE4.
    let cell =
        point.map(|coordinate| (coordinate as i32).wrapping_sub(i32::from(coordinate as i32 as f32 > coordinate)));
    // The limits keep the result finite for a coordinate that is NaN or outside the range of `i32`.
    let fractions: [f32; N] = array::from_fn(|axis| match point[axis] - cell[axis] as f32 {
        fraction @ 0.0..=1.0 => fraction,
        fraction => f32::from(fraction > 1.0),
    });

    // Bit `axis` of a corner's index is its offset along that axis.
    let mut values = [0.0; 1 << 3];
    for (corner, value) in values[..1 << N].iter_mut().enumerate() {
        let offset: [u32; N] = array::from_fn(|axis| (corner >> axis & 1) as u32);
        let gradient = hash_gradient(array::from_fn(|axis| (cell[axis] as u32).wrapping_add(offset[axis])));
        *value = (0..N).map(|axis| gradient[axis] * (fractions[axis] - offset[axis] as f32)).sum();
    }
    for (axis, t) in fractions.into_iter().enumerate() {
        let fade = t * t * t * (t * (t * 6.0 - 15.0) + 10.0);
        for index in 0..1 << (N - 1 - axis) {
            values[index] = lerp(values[2 * index], values[2 * index + 1], fade);
        }
    }
    values[0]
}

/// One layer of [`sample_noise`] in a sum.
#[derive(Clone, Copy)]
pub struct NoiseTerm {
    pub seed: u64,
    pub point: Vec3,
    pub amplitude: f32,
}

impl NoiseTerm {
    /// Returns a term for each coordinate plane. Their sum has the same variance, on a surface of any orientation.
    #[inline]
    pub fn to_triplanar(self) -> [Self; 3] {
        let ([a, b, c], point, amplitude) = (derive_plane_seeds(self.seed), self.point, PLANE_WEIGHT * self.amplitude);
        [
            Self { seed: a, point, amplitude },
            Self { seed: b, point: point.yzx(), amplitude },
            Self { seed: c, point: point.zxy(), amplitude },
        ]
    }
}

/// Samples noise over the XZ plane with a mean of 0, a standard deviation of 0.88 and a wavelength near 2.
#[inline]
pub fn sample_noise(seed: u64, point: Vec3) -> f32 {
    sum_noise([NoiseTerm { seed, point, amplitude: 1.0 }])
}

/// Samples [`NoiseTerm::to_triplanar`] noise.
#[inline]
pub fn sample_triplanar_noise(seed: u64, point: Vec3) -> f32 {
    sum_noise(NoiseTerm { seed, point, amplitude: 1.0 }.to_triplanar())
}

/// Sums up to eight terms, for the cost of one.
#[inline]
pub fn sum_noise<const N: usize>(terms: [NoiseTerm; N]) -> f32 {
    const { assert!(N <= LANE_COUNT) };
    let values = dispatch!(Level::new(), simd => sample_terms(simd, &terms));
    AMPLITUDE_SCALE * terms.iter().zip(values).map(|(term, value)| term.amplitude * value).sum::<f32>()
}

/// Two octaves with the terms of [`NoiseTerm::to_triplanar`], which are prepared for many samples.
#[derive(Clone, Copy)]
pub struct OctavePair {
    lattices: Lattices,
    /// For each rotation of the axes, the frequency of each lane that uses it, and 0 in the other lanes.
    frequencies: [[f32; LANE_COUNT]; 3],
    amplitudes: [f32; 2],
}

impl OctavePair {
    /// Each octave has a seed, a count of lattice cells per unit of length, and an amplitude.
    pub fn new(octaves: [(u64, f32, f32); 2]) -> Self {
        let (mut seeds, mut frequencies) = ([0; LANE_COUNT], [[0.0; LANE_COUNT]; 3]);
        for (octave, (seed, frequency, _)) in octaves.into_iter().enumerate() {
            for (rotation, seed) in derive_plane_seeds(seed).into_iter().enumerate() {
                (seeds[3 * octave + rotation], frequencies[rotation][3 * octave + rotation]) = (seed, frequency);
            }
        }
        let lattices = dispatch!(Level::new(), simd => Lattices::new(simd, seeds));
        Self { lattices, frequencies, amplitudes: octaves.map(|(.., amplitude)| AMPLITUDE_SCALE * amplitude) }
    }

    /// Samples the noise over the XZ plane.
    pub fn sample_planar(&self, point: Vec3) -> f32 {
        let values = dispatch!(Level::new(), simd => self.sample_lanes(simd, point));
        self.amplitudes[0] * values[0] + self.amplitudes[1] * values[3]
    }

    pub fn sample_triplanar(&self, point: Vec3) -> f32 {
        let [a, b, c, d, e, f, ..] = dispatch!(Level::new(), simd => self.sample_lanes(simd, point));
        (self.amplitudes[0] * (a + b + c) + self.amplitudes[1] * (d + e + f)) * PLANE_WEIGHT
    }

    #[inline(always)]
    fn sample_lanes<S: Simd>(&self, simd: S, Vec3 { x, y, z }: Vec3) -> [f32; LANE_COUNT] {
        let [a, b, c] = &self.frequencies;
        let (a, b, c) =
            (f32x8::load_array_ref(simd, a), f32x8::load_array_ref(simd, b), f32x8::load_array_ref(simd, c));
        self.lattices.sample(simd, [a * x + b * y + c * z, a * y + b * z + c * x, a * z + b * x + c * y])
    }
}

fn derive_plane_seeds(seed: u64) -> [u64; 3] {
    [seed, !seed, seed ^ 0xffff]
}

/// The `lowbias32` hash of Wellons, "Prospecting for Hash Functions" (2018).
#[inline(always)]
fn hash_lanes<S: Simd>(mut bits: u32x8<S>) -> u32x8<S> {
    bits = (bits ^ (bits >> 16)) * 0x7feb_352d;
    bits = (bits ^ (bits >> 15)) * 0x846c_a68b;
    bits ^ (bits >> 16)
}

/// Converts each half of `bits` to a number in [-1, 1].
#[inline(always)]
fn unpack_vector<S: Simd>(bits: u32x8<S>) -> [f32x8<S>; 2] {
    let (low, high): (i32x8<S>, i32x8<S>) = ((bits << 16).bitcast(), bits.bitcast());
    [low.to_float::<f32x8<S>>() * (1.0 / i32::MAX as f32), high.to_float::<f32x8<S>>() * (1.0 / i32::MAX as f32)]
}

/// Evaluates two-dimensional gradient noise for each of `terms`. All instruction sets round alike.
#[inline(always)]
fn sample_terms<S: Simd, const N: usize>(simd: S, terms: &[NoiseTerm; N]) -> [f32; LANE_COUNT] {
    let (mut seeds, mut points) = ([0; LANE_COUNT], [[0.0; LANE_COUNT]; 3]);
    for (lane, term) in terms.iter().enumerate() {
        seeds[lane] = term.seed;
        (points[0][lane], points[1][lane], points[2][lane]) = term.point.into();
    }
    let [x, y, z] = points;
    Lattices::new(simd, seeds)
        .sample(simd, [f32x8::load_array(simd, x), f32x8::load_array(simd, y), f32x8::load_array(simd, z)])
}

/// The hash key and the rotation of each lane's lattice. Rotation avoids axis-aligned artifacts in a sum of octaves.
#[derive(Clone, Copy)]
struct Lattices {
    keys: [u32; LANE_COUNT],
    cosines: [f32; LANE_COUNT],
    sines: [f32; LANE_COUNT],
}

impl Lattices {
    #[inline(always)]
    fn new<S: Simd>(simd: S, seeds: [u64; LANE_COUNT]) -> Self {
        let mut keys = [0; LANE_COUNT];
        for (key, seed) in keys.iter_mut().zip(seeds) {
            *key = (seed.wrapping_add(1).wrapping_mul(SEED_MULTIPLIER) >> 32) as u32;
        }
        let keys = hash_lanes(u32x8::load_array(simd, keys));
        let [cos, sin] = unpack_vector(keys | 1);
        let inverse_length = 1.0 / (cos * cos + sin * sin).sqrt();
        Self {
            keys: keys.to_array(),
            cosines: (cos * inverse_length).to_array(),
            sines: (sin * inverse_length).to_array(),
        }
    }

    #[inline(always)]
    fn sample<S: Simd>(&self, simd: S, [x, y, z]: [f32x8<S>; 3]) -> [f32; LANE_COUNT] {
        let key = u32x8::load_array_ref(simd, &self.keys);
        let (cos, sin) = (f32x8::load_array_ref(simd, &self.cosines), f32x8::load_array_ref(simd, &self.sines));
        let x = x + SEED_OFFSET_DISTANCE;
        let position = [cos * x - sin * z + y * HEIGHT_SHEAR.x, sin * x + cos * z + y * HEIGHT_SHEAR.y];

        let (mut cell_hash, mut fractions, mut fades) = (key, position, position);
        for axis in 0..2 {
            let biased_cell = position[axis] - 0.5 + ROUNDING_BIAS;
            cell_hash += biased_cell.bitcast::<u32x8<S>>() * AXIS_MULTIPLIERS[axis];
            // The limits keep the result finite for a coordinate that is NaN or too large.
            let t = (position[axis] - (biased_cell - ROUNDING_BIAS)).max_precise(0.0).min(1.0);
            (fractions[axis], fades[axis]) = (t, t * t * t * (t * (t * 6.0 - 15.0) + 10.0));
        }
        let mut rows = position;
        for (z_offset, row) in (0..).zip(&mut rows) {
            let mut values = position;
            for (x_offset, value) in (0..).zip(&mut values) {
                let corner_hash = (x_offset * AXIS_MULTIPLIERS[0]).wrapping_add(z_offset * AXIS_MULTIPLIERS[1]);
                let gradient = unpack_vector(hash_lanes((cell_hash + corner_hash) ^ key));
                *value =
                    gradient[0] * (fractions[0] - x_offset as f32) + gradient[1] * (fractions[1] - z_offset as f32);
            }
            *row = values[0] + (values[1] - values[0]) * fades[0];
        }
        (rows[0] + (rows[1] - rows[0]) * fades[1]).to_array()
    }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, RngExt};

    use super::*;

    /// An arbitrary function of the lattice point with components in [-1, 1].
    fn hash_test_gradient(lattice_point: [u32; 3]) -> [f32; 3] {
        let bits = lattice_point.into_iter().fold(1, |key, coordinate| hash_splitmix64(key ^ u64::from(coordinate)));
        array::from_fn(|axis| f32::from((bits >> (8 * axis)) as i8) / 128.0)
    }

    fn generate_points(count: usize) -> impl Iterator<Item = Vec3> {
        let mut rng = Pcg32::seed_from_u64(1);
        (0..count).map(move |_| Vec3::from_array(array::from_fn(|_| rng.random_range(-200.0..200.0))))
    }

    #[test]
    fn perlin_noise_matches_the_weighted_sum_over_cell_corners() {
        for point in generate_points(1000) {
            let point64 = point.as_dvec3();
            let compute_term = |corner: u32| {
                let lattice_point =
                    point64.floor() + glam::UVec3::new(corner & 1, corner >> 1 & 1, corner >> 2).as_dvec3();
                let offset = point64 - lattice_point;
                let weights = offset.abs().map(|t| 1.0 - 6.0 * t.powi(5) + 15.0 * t.powi(4) - 10.0 * t.powi(3));
                let gradient = Vec3::from(hash_test_gradient(lattice_point.as_ivec3().as_uvec3().to_array()));
                weights.element_product() * gradient.as_dvec3().dot(offset)
            };
            let expected: f64 = (0..8).map(compute_term).sum();
            let actual = sample_perlin(point.to_array(), hash_test_gradient);
            // The fade polynomial has intermediate values up to 15, each rounded to 1e-6 in `f32`.
            assert!((f64::from(actual) - expected).abs() < 1e-5, "at {point}: {actual}, expected {expected}");
        }
    }

    #[test]
    fn noise_has_zero_mean_and_the_analytic_standard_deviation() {
        const SAMPLE_COUNT: usize = 20_000;
        // 5 * sqrt(2 / 3 * E[f²(1 - t)² + (1 - f)²t²] * E[f² + (1 - f)²]), for uniform t and its fade f.
        const EXPECTED_DEVIATION: f32 = 0.8806;
        for sample in [sample_noise, sample_triplanar_noise] {
            let values: Vec<f32> = generate_points(SAMPLE_COUNT).map(|point| sample(7, point)).collect();
            let mean = values.iter().sum::<f32>() / SAMPLE_COUNT as f32;
            let deviation = (values.iter().map(|value| value * value).sum::<f32>() / SAMPLE_COUNT as f32).sqrt();
            // Four standard errors of the mean are 0.03.
            assert!(mean.abs() < 0.03, "mean {mean}");
            // Four standard errors of the standard deviation are 0.02.
            assert!((deviation - EXPECTED_DEVIATION).abs() < 0.02, "standard deviation {deviation}");
        }
    }

    #[test]
    fn noise_is_continuous_and_independent_of_the_instruction_set() {
        for (seed, point) in (0..).zip(generate_points(10_000)) {
            let terms = NoiseTerm { seed, point, amplitude: 1.0 }.to_triplanar();
            let sample_at_level = |level: Level| dispatch!(level, simd => sample_terms(simd, &terms));
            assert_eq!(sample_at_level(Level::new()), sample_at_level(Level::baseline()));
            // No gradient of the scaled noise exceeds 20, and one in a hundred of these steps crosses a cell's border.
            assert!((sample_noise(seed, point) - sample_noise(seed, point + Vec3::X * 0.01)).abs() < 0.2, "at {point}");
        }
        assert!(sample_noise(1, Vec3::NAN).is_finite() && sample_noise(1, Vec3::splat(1e12)).is_finite());
    }

    #[test]
    fn octave_pair_is_the_sum_of_its_terms() {
        let octaves = [(3, 0.5, 0.8), (4, 0.25, 0.6)];
        let pair = OctavePair::new(octaves);
        for point in generate_points(100) {
            let terms =
                octaves.map(|(seed, frequency, amplitude)| NoiseTerm { seed, point: point * frequency, amplitude });
            let triplanar_sum: f32 = terms.iter().map(|term| sum_noise(term.to_triplanar())).sum();
            // Only the order of the sums differs.
            assert!((pair.sample_planar(point) - sum_noise(terms)).abs() < 1e-5, "at {point}");
            assert!((pair.sample_triplanar(point) - triplanar_sum).abs() < 1e-5, "at {point}");
        }
    }

    #[test]
    fn point_rng_depends_on_the_seed_and_on_each_coordinate() {
        let generate_first_value = |seed, point| create_point_rng(seed, point).next_u64();
        let reference = generate_first_value(1, Vec3::ZERO);
        assert_eq!(generate_first_value(1, Vec3::ZERO), reference);
        assert_ne!(generate_first_value(2, Vec3::ZERO), reference);
        assert!(Vec3::AXES.into_iter().all(|point| generate_first_value(1, point) != reference));
    }
}
