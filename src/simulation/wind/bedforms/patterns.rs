//! Periodic and noise-based bedform patterns, as functions of a position in the wind frame.
//!
//! A pattern gives a height and, for some, a downwind displacement that steepens the lee face. Patterns that are too
//! short for the site spacing fade out instead of aliasing. All lengths are in length scales, and all constants are
//! tuned by eye. A noise size is the feature size along and across the wind.

use std::f32::consts::TAU;

use glam::Vec2;

use crate::math::{NoiseTerm, from_xz, smoothstep, sum_noise};
use crate::simulation::wind::ramps::Smoothstep;

/// The amplitude of a pattern by the site count per wavelength.
const AMPLITUDE_BY_SAMPLE_COUNT: Smoothstep = Smoothstep(2.8, 4.6);
/// The amplitude of an individual dune or sastruga by noise value.
const CREST_AMPLITUDE_BY_NOISE: Smoothstep = Smoothstep(-0.9, 0.9);
/// The maximum fraction of a period that the steep face of a dune or sastruga takes.
const MAX_FACE_FRACTION: f32 = 0.5;
/// The offset between the noise streams of consecutive crests. It exceeds every base stream index.
const CREST_STREAM_STRIDE: u64 = 16;

/// One noise function, with its feature size in units of a pattern's characteristic length.
#[derive(Clone, Copy)]
pub struct NoiseLayer {
    /// An index that is unique to the layer, and decorrelates it from the others.
    stream: u64,
    size: Vec2,
}

impl NoiseLayer {
    const fn new(stream: u64, length: f32, width: f32) -> Self {
        Self { stream, size: Vec2::new(length, width) }
    }
}

/// The wavelengths of the two ripple trains.
const RIPPLE_WAVELENGTHS: [f32; 2] = [2.7, 4.0];
/// The largest site spacing at which all ripples have their full amplitude.
pub const MAX_RIPPLE_SPACING: f32 = RIPPLE_WAVELENGTHS[0] / AMPLITUDE_BY_SAMPLE_COUNT.1;
/// The ripple amplitude per wavelength.
const RIPPLE_STEEPNESS: f32 = 0.024;
/// The displacement of a ripple crest, as a fraction of the displacement that would fold the surface.
const RIPPLE_SKEW: f32 = 0.5;
/// The cosine and sine of the phase by which a ripple's displacement leads its height.
const RIPPLE_SKEW_PHASE: Vec2 = Vec2::new(0.85, 0.5);
/// The noise amplitude in the ripple phase, in periods.
const RIPPLE_SINUOSITY: f32 = 0.24;
/// The amplitude of the second octave of the ripple phase noise, relative to the first.
const RIPPLE_DETAIL_GAIN: f32 = 0.25;
/// The periods by which ripple crests advance per unit of speed ratio.
const RIPPLE_PHASE_PER_SPEED: f32 = 1.5;
/// The weight of a ripple train by patch noise, whose sign is opposite for the two trains.
const RIPPLE_WEIGHT_BY_NOISE: Smoothstep = Smoothstep(-0.45, 0.6);
/// The noise that selects the ripple train.
const RIPPLE_PATCH_NOISE: NoiseLayer = NoiseLayer::new(1, 22.0, 9.0);
/// The two octaves of phase noise of each ripple train, in wavelengths.
const RIPPLE_PHASE_NOISE: [[NoiseLayer; 2]; 2] = [
    [NoiseLayer::new(2, 5.0, 3.6), NoiseLayer::new(4, 1.6, 1.1)],
    [NoiseLayer::new(3, 5.0, 3.6), NoiseLayer::new(5, 1.6, 1.1)],
];

/// The downwind distance between dune crests.
const DUNE_WAVELENGTH: f32 = 15.0;
/// The width of a dune's slip face before displacement.
const DUNE_FACE_WIDTH: f32 = 2.0;
/// The minimum width of a slip face, in site spacings.
const MIN_DUNE_FACE_SPACINGS: f32 = 3.0;
/// The width of the zone before a slip face in which the brink weight rises, plus the face, in face widths.
const DUNE_BRINK_ZONE: f32 = 4.0;
/// The length of the stoss smoothstep relative to the stoss slope. Above 1 the slope still rises at the brink.
const DUNE_STOSS_EXTENSION: f32 = 1.25;
/// The value of the stoss smoothstep at the brink, which normalises the height to 1.
const DUNE_BRINK_HEIGHT: f32 = 0.9;
/// The noise amplitude in the dune phase, in periods.
const DUNE_SINUOSITY: f32 = 0.42;
/// The amplitude of the second octave of the dune phase noise, relative to the first.
const DUNE_DETAIL_GAIN: f32 = 0.17;
/// The periods by which dune crests advance per unit of speed ratio.
const DUNE_PHASE_PER_SPEED: f32 = 0.8;
/// The length that the sites must resolve for dunes to appear, in dune wavelengths.
const DUNE_FEATURE_SIZE: f32 = 0.8;
/// The two octaves of dune phase noise, in dune wavelengths.
const DUNE_PHASE_NOISE: [NoiseLayer; 2] = [NoiseLayer::new(6, 3.0, 1.5), NoiseLayer::new(7, 1.0, 0.42)];
/// The amplitude noise along a dune crest, in dune wavelengths.
const DUNE_AMPLITUDE_NOISE: NoiseLayer = NoiseLayer::new(8, 4.0, 0.9);

/// The typical crosswind distance between longitudinal ridges.
const RIDGE_WIDTH: f32 = 15.0;
/// The two octaves of the noise whose zero contour is the ridge crest, in ridge widths.
const RIDGE_NOISE: [NoiseLayer; 2] = [NoiseLayer::new(11, 3.5, 1.0), NoiseLayer::new(12, 1.0, 0.6)];
/// The amplitude of the second octave of the ridge noise, relative to the first.
const RIDGE_DETAIL_GAIN: f32 = 0.16;
/// The radius that rounds a ridge crest, in site spacings.
const RIDGE_ROUNDING: f32 = 0.9;
/// The relative difference of each flank's gradient from their mean.
const RIDGE_ASYMMETRY: f32 = 0.4;
/// The exponential decay rate of the ridge height per unit of noise.
const RIDGE_DECAY_RATE: f32 = 1.3;
/// The approximate mean of the ridge profile, which is subtracted.
const RIDGE_MEAN_HEIGHT: f32 = 0.35;
/// The length that the sites must resolve for ridges to appear, in ridge widths.
const RIDGE_FEATURE_SIZE: f32 = 0.5;

/// The crosswind width of a sastruga.
const SASTRUGI_WIDTH: f32 = 5.0;
/// The height of a sastruga's windward face.
const SASTRUGI_HEIGHT: f32 = 0.5;
/// The downwind distance between sastrugi, in sastrugi widths.
const SASTRUGI_WAVELENGTH: f32 = 1.6;
/// The width of a sastruga's windward face, in site spacings per sastrugi width and period.
const SASTRUGI_FACE_SPACINGS: f32 = 2.2;
/// The margin on each side of that face that is sampled as finely, as a fraction of its width.
const SASTRUGA_FACE_MARGIN: f32 = 0.3;
/// The approximate mean of the sastrugi profile, which is subtracted.
const SASTRUGI_MEAN_HEIGHT: f32 = 0.12;
/// The length that the sites must resolve for sastrugi to appear, in sastrugi widths.
const SASTRUGI_FEATURE_SIZE: f32 = 0.9;
/// The two octaves of sastrugi phase noise, in sastrugi widths.
const SASTRUGI_PHASE_NOISE: [NoiseLayer; 2] = [NoiseLayer::new(13, 3.0, 1.0), NoiseLayer::new(14, 1.2, 0.4)];
/// The amplitudes of the octaves of `SASTRUGI_PHASE_NOISE`, in periods.
const SASTRUGI_PHASE_AMPLITUDES: [f32; 2] = [0.55, 0.12];
/// The amplitude noise along a sastruga, in sastrugi widths.
const SASTRUGI_AMPLITUDE_NOISE: NoiseLayer = NoiseLayer::new(15, 3.0, 1.3);
/// The noise that selects between ripples and sastrugi.
const SASTRUGI_PATCH_NOISE: NoiseLayer = NoiseLayer::new(0, 30.0, 14.0);
/// The weight of sastrugi against ripples by patch noise.
const SASTRUGI_WEIGHT_BY_NOISE: Smoothstep = Smoothstep(-0.1, 0.8);

/// The noise whose zero contour is a streak's crest.
const STREAK_NOISE: NoiseLayer = NoiseLayer::new(9, 26.0, 5.0);
/// The radius that rounds a streak's crest, in noise units.
const STREAK_ROUNDING: f32 = 0.25;
/// The noise magnitude at which a streak has zero height.
const STREAK_ZERO_LEVEL: f32 = 0.8;

/// The noise that varies the size of a cornice along its crest.
pub const CORNICE_NOISE: NoiseLayer = NoiseLayer::new(10, 20.0, 7.0);

/// Evaluates the patterns at one position. A `Vec2` result holds the height and the downwind displacement.
pub struct PatternSampler {
    pub seed: u64,
    /// The position in the wind frame.
    pub position: Vec2,
    /// The local site spacing.
    pub spacing: f32,
    /// The local speed ratio. Crests advance where it is higher.
    pub speed_ratio: f32,
}

impl PatternSampler {
    /// Samples `layer` with its feature size multiplied by `unit_length`.
    pub fn sample_noise(&self, layer: NoiseLayer, unit_length: f32) -> f32 {
        self.sum_layers([layer], [1.0], unit_length)
    }

    /// Sums `layers` times `amplitudes`, for the cost of one.
    fn sum_layers<const N: usize>(&self, layers: [NoiseLayer; N], amplitudes: [f32; N], unit_length: f32) -> f32 {
        sum_noise::<N>(std::array::from_fn(|index| NoiseTerm {
            seed: self.seed ^ (layers[index].stream << 32),
            point: from_xz(self.position / (layers[index].size * unit_length), 0.0),
            amplitude: amplitudes[index],
        }))
    }

    /// The anti-aliasing weight of a feature of `wavelength`, from 0 to 1.
    fn compute_resolution_weight(&self, wavelength: f32) -> f32 {
        AMPLITUDE_BY_SAMPLE_COUNT.evaluate(wavelength / self.spacing)
    }

    /// Returns the amplitude of the crest at `phase` and the fractional phase. Each crest has independent amplitude
    /// noise, so a profile must be 0 at integer phases to be continuous.
    fn sample_crest(&self, amplitude_noise: NoiseLayer, unit_length: f32, phase: f32) -> (f32, f32) {
        let crest_index = phase.floor();
        let stream = amplitude_noise.stream + (crest_index as i64 as u64 & 0xffff) * CREST_STREAM_STRIDE;
        let noise = self.sample_noise(NoiseLayer { stream, ..amplitude_noise }, unit_length);
        (CREST_AMPLITUDE_BY_NOISE.evaluate(noise), phase - crest_index)
    }

    /// Ripples, replaced by patches of sastrugi in proportion to `stiffness`.
    pub fn sample_fine_relief(&self, stiffness: f32) -> Vec2 {
        let sastrugi_weight = self.sample_sastrugi_weight() * stiffness;
        let ripples = if sastrugi_weight < 1.0 { self.sample_ripples() * (1.0 - sastrugi_weight) } else { Vec2::ZERO };
        ripples + if sastrugi_weight > 0.0 { Vec2::X * self.sample_sastrugi() * sastrugi_weight } else { Vec2::ZERO }
    }

    /// Two trains of sinuous transverse ripples, in alternating patches.
    fn sample_ripples(&self) -> Vec2 {
        let patch_noise = self.sample_noise(RIPPLE_PATCH_NOISE, 1.0);
        let sample_train = |(train, wavelength): (usize, f32)| {
            let weight = RIPPLE_WEIGHT_BY_NOISE.evaluate(if train == 0 { patch_noise } else { -patch_noise })
                * self.compute_resolution_weight(wavelength);
            if weight == 0.0 {
                return Vec2::ZERO;
            }
            let phase_noise =
                RIPPLE_SINUOSITY * self.sum_layers(RIPPLE_PHASE_NOISE[train], [1.0, RIPPLE_DETAIL_GAIN], wavelength);
            let phase = self.position.x / wavelength + phase_noise - RIPPLE_PHASE_PER_SPEED * self.speed_ratio;
            let (sin, cos) = (TAU * phase).sin_cos();
            let displacement = RIPPLE_SKEW / TAU * (RIPPLE_SKEW_PHASE.x * cos - RIPPLE_SKEW_PHASE.y * sin);
            Vec2::new(RIPPLE_STEEPNESS * cos, displacement) * weight * wavelength
        };
        RIPPLE_WAVELENGTHS.into_iter().enumerate().map(sample_train).sum()
    }

    fn sample_sastrugi_weight(&self) -> f32 {
        SASTRUGI_WEIGHT_BY_NOISE.evaluate(self.sample_noise(SASTRUGI_PATCH_NOISE, 1.0))
    }

    /// A sastruga's face starts at each integer phase.
    fn sample_sastrugi_phase(&self) -> f32 {
        let phase_noise = self.sum_layers(SASTRUGI_PHASE_NOISE, SASTRUGI_PHASE_AMPLITUDES, SASTRUGI_WIDTH);
        self.position.x / (SASTRUGI_WAVELENGTH * SASTRUGI_WIDTH) + phase_noise
    }

    /// The width of a sastruga's face, in periods.
    fn compute_sastruga_face_fraction(&self) -> f32 {
        (SASTRUGI_FACE_SPACINGS * self.spacing / SASTRUGI_WIDTH).min(MAX_FACE_FRACTION)
    }

    /// Whether the position is on the face of a sastruga, or within `SASTRUGA_FACE_MARGIN` of one.
    pub fn is_near_sastruga_face(&self) -> bool {
        let face_fraction = self.compute_sastruga_face_fraction();
        let margin = SASTRUGA_FACE_MARGIN * face_fraction;
        self.sample_sastrugi_weight() > 0.0
            && (self.sample_sastrugi_phase() + margin).rem_euclid(1.0) < face_fraction + 2.0 * margin
    }

    /// The height of sastrugi: steps that face the wind, with tips that point upwind.
    fn sample_sastrugi(&self) -> f32 {
        let (amplitude, t) = self.sample_crest(SASTRUGI_AMPLITUDE_NOISE, SASTRUGI_WIDTH, self.sample_sastrugi_phase());
        let profile = smoothstep(0.0, self.compute_sastruga_face_fraction(), t) * (1.0 - t).powi(2) * amplitude;
        SASTRUGI_HEIGHT
            * (profile - SASTRUGI_MEAN_HEIGHT)
            * self.compute_resolution_weight(SASTRUGI_FEATURE_SIZE * SASTRUGI_WIDTH)
    }

    /// Sinuous dunes with a long stoss slope and a sharp brink. Returns the height, up to about 1, and the brink
    /// weight, which rises from 0 on the stoss slope to 1 at the brink.
    pub fn sample_dunes(&self) -> (f32, f32) {
        let phase_noise = DUNE_SINUOSITY * self.sum_layers(DUNE_PHASE_NOISE, [1.0, DUNE_DETAIL_GAIN], DUNE_WAVELENGTH);
        let phase = self.position.x / DUNE_WAVELENGTH + phase_noise - DUNE_PHASE_PER_SPEED * self.speed_ratio;
        let (amplitude, t) = self.sample_crest(DUNE_AMPLITUDE_NOISE, DUNE_WAVELENGTH, phase);
        let face_width = DUNE_FACE_WIDTH.max(MIN_DUNE_FACE_SPACINGS * self.spacing);
        let face_fraction = (face_width / DUNE_WAVELENGTH).min(MAX_FACE_FRACTION);
        let brink_t = 1.0 - face_fraction;
        let stoss_profile = smoothstep(0.0, DUNE_STOSS_EXTENSION * brink_t, t) / DUNE_BRINK_HEIGHT;
        let slip_face_profile = smoothstep(1.0, brink_t, t);
        let resolution_weight = self.compute_resolution_weight(DUNE_FEATURE_SIZE * DUNE_WAVELENGTH);
        let height = stoss_profile * slip_face_profile * amplitude * resolution_weight;
        (height, smoothstep(1.0 - DUNE_BRINK_ZONE * face_fraction, brink_t, t))
    }

    /// The height of sharp, asymmetric ridges along the wind, with a range of 1 and a mean of about 0.
    pub fn sample_ridges(&self) -> f32 {
        let signed_distance = self.sum_layers(RIDGE_NOISE, [1.0, RIDGE_DETAIL_GAIN], RIDGE_WIDTH);
        let radius = RIDGE_ROUNDING * self.spacing / RIDGE_WIDTH;
        let distance = (signed_distance * signed_distance + radius * radius).sqrt() + RIDGE_ASYMMETRY * signed_distance;
        ((-RIDGE_DECAY_RATE * distance).exp() - RIDGE_MEAN_HEIGHT)
            * self.compute_resolution_weight(RIDGE_FEATURE_SIZE * RIDGE_WIDTH)
    }

    /// The height of long, low streaks along the wind, with a range of about 1.
    pub fn sample_streaks(&self) -> f32 {
        let distance = self.sample_noise(STREAK_NOISE, 1.0).hypot(STREAK_ROUNDING);
        (STREAK_ZERO_LEVEL - distance) * self.compute_resolution_weight(STREAK_NOISE.size.y)
    }
}
