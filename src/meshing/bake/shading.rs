//! Evaluates a material at a point, and blends snow into it. The constants are tuned by eye.

use glam::{Mat2, Mat3, Vec2, Vec3, Vec4};

use crate::math::{lerp, sample_triplanar_noise, srgb};
use crate::scene::{Alpha, Appearance, MappedTexture, Material, Texture};

/// The wavelength in texels and the amplitude of each octave of the speckles. Their sum has a standard deviation of 1.
const SPECKLE_OCTAVES: [(f32, f32); 2] = [(3.0, 0.9), (12.0, 0.7)];
const SPECKLE_SEED: u64 = 2;
/// The logistic function of this multiple of a normal variable is almost uniform (Haley 1952).
const LOGISTIC_SCALE: f32 = 1.702;
/// The priority of a texel, in standard deviations of the speckles, per unit of its normal's upward tilt.
const LEDGE_PRIORITY: f32 = 5.0;
/// The increase in coverage over which a texel goes from bare to white.
const TRANSITION_WIDTH: f32 = 0.5;
/// A blended material with a lower alpha is a hole, which stays one under snow.
const MIN_GLASS_ALPHA: f32 = 0.02;

/// The properties of a surface at one point.
#[derive(Clone, Copy)]
pub(super) struct Shading {
    /// Linear RGBA.
    pub colour: Vec4,
    pub roughness: f32,
    pub metallic: f32,
    /// In the tangent space of a normal map.
    pub normal: Vec3,
}

/// The bytes of the colour, metallic-roughness and normal maps.
#[derive(Clone, Copy, Default)]
pub(super) struct MaterialTexel {
    pub colour: [u8; 4],
    pub metallic_roughness: [u8; 3],
    pub normal: [u8; 3],
}

fn decode_linear(texel: [u8; 4]) -> Vec4 {
    Vec4::from_array(texel.map(f32::from)) / 255.0
}

fn decode_srgb([red, green, blue, _]: [u8; 4]) -> Vec4 {
    srgb::to_linear([red, green, blue]).extend(1.0)
}

pub(super) fn quantize_unit(value: f32) -> u8 {
    (255.0 * value).round() as u8
}

/// Returns the mean of bilinear samples of `texture` at `uvs`, or `None` if it cannot be decoded.
fn filter_texture(texture: &Texture, uvs: [Vec2; 4], decode: impl Fn([u8; 4]) -> Vec4) -> Option<Vec4> {
    let size = glam::UVec2::from(texture.pixels()?.dimensions()).as_vec2();
    let sample_bilinear = |uv: Vec2| {
        let position = uv * size - 0.5;
        let (origin, t) = (position.floor(), position - position.floor());
        let fetch = |x, y| decode(texture.sample(((origin + Vec2::new(x, y)) / size).into()));
        fetch(0.5, 0.5).lerp(fetch(1.5, 0.5), t.x).lerp(fetch(0.5, 1.5).lerp(fetch(1.5, 1.5), t.x), t.y)
    };
    Some(uvs.map(sample_bilinear).into_iter().sum::<Vec4>() / uvs.len() as f32)
}

impl Shading {
    /// Averages `material` over the scene's texture coordinates `uvs`, which sample the footprint of one texel.
    pub fn new(material: &Material, uvs: [Vec2; 4], vertex_colour: Vec4) -> Self {
        let filter_map = |map: &Option<MappedTexture>| {
            let MappedTexture { texture, uv_transform } = map.as_ref()?;
            filter_texture(texture, uvs.map(|uv| uv_transform.apply(uv.into()).into()), decode_linear)
        };
        let texel = material.texture.as_ref().and_then(|texture| filter_texture(texture, uvs, decode_srgb));
        let opacity_uvs = uvs.map(|uv| material.opacity_transform.apply(uv.into()).into());
        let opacity = material.opacity.as_ref().and_then(|texture| filter_texture(texture, opacity_uvs, decode_linear));
        let colour = Vec4::from(material.base_colour)
            * vertex_colour
            * texel.unwrap_or(Vec4::ONE).with_w(opacity.map_or(1.0, |texel| texel.w));
        let factors = filter_map(&material.metallic_roughness_texture).unwrap_or(Vec4::ONE);
        let normal = filter_map(&material.normal_texture).map_or(Vec3::Z, |texel| {
            ((2.0 * texel.truncate() - 1.0) * Vec2::splat(material.normal_scale).extend(1.0)).normalize_or(Vec3::Z)
        });
        Self {
            colour: if material.alpha == Alpha::Opaque { colour.with_w(1.0) } else { colour },
            roughness: material.roughness * factors.y,
            metallic: material.metallic * factors.z,
            normal,
        }
    }

    /// Covers it with `snow` by `weight`. Snow makes glass opaque, but fills no hole in a cut-out.
    pub fn blend_snow(self, snow: &Appearance, weight: f32, material: &Material) -> MaterialTexel {
        let (weight, alpha) = (weight * snow.base_colour[3], self.colour.w);
        let is_glass = material.alpha == Alpha::Blend && alpha >= MIN_GLASS_ALPHA;
        let blended_alpha = if is_glass { lerp(alpha, 1.0, weight) } else { alpha };
        let colour_weight = if is_glass { weight / blended_alpha } else { weight };
        let [red, green, blue] = srgb::to_bytes(self.colour.lerp(snow.base_colour.into(), colour_weight).truncate());
        let roughness = lerp(self.roughness, snow.roughness, weight);
        MaterialTexel {
            colour: [red, green, blue, quantize_unit(blended_alpha)],
            metallic_roughness: [1.0 - weight, roughness, self.metallic * (1.0 - weight)].map(quantize_unit),
            normal: (0.5 * self.normal.lerp(Vec3::Z, weight).normalize_or(Vec3::Z) + 0.5).to_array().map(quantize_unit),
        }
    }
}

/// Returns how much snow shows on a texel at `position`, in texels, whose normal map tilts it up by the sine `ledge_tilt`.
pub(super) fn compute_snow_weight(coverage: f32, position: Vec3, ledge_tilt: f32) -> f32 {
    if coverage <= 0.0 || coverage >= 1.0 {
        return coverage.clamp(0.0, 1.0);
    }
    let sample_octave = |(wavelength, amplitude): (f32, f32)| {
        amplitude * sample_triplanar_noise(SPECKLE_SEED, 2.0 * position / wavelength)
    };
    let priority = SPECKLE_OCTAVES.map(sample_octave).iter().sum::<f32>() + LEDGE_PRIORITY * ledge_tilt;
    let rank = 1.0 / (1.0 + (LOGISTIC_SCALE * priority).exp());
    ((coverage * (1.0 + TRANSITION_WIDTH) - rank) / TRANSITION_WIDTH).clamp(0.0, 1.0)
}

/// The directions on a triangle of the right and of the top of an image.
#[derive(Clone, Copy)]
pub(super) struct TangentFrame([Vec3; 2]);

impl TangentFrame {
    pub fn new(corners: Mat3, [a, b, c]: [Vec2; 3]) -> Self {
        let (inverse, [first_edge, second_edge]) = (
            Mat2::from_cols(b - a, c - a).inverse(),
            [corners.y_axis, corners.z_axis].map(|corner| corner - corners.x_axis),
        );
        Self(
            [inverse.x_axis, -inverse.y_axis]
                .map(|column| (first_edge * column.x + second_edge * column.y).normalize_or_zero()),
        )
    }

    pub fn to_world(self, tilt: Vec2) -> Vec3 {
        self.0[0] * tilt.x + self.0[1] * tilt.y
    }

    /// Inverts [`to_world`](Self::to_world), also if the frame is sheared.
    pub fn to_local(self, tilt: Vec3) -> Vec2 {
        let [right, top] = self.0;
        let (cosine, projections) = (right.dot(top), Vec2::new(right.dot(tilt), top.dot(tilt)));
        let local = (projections - cosine * Vec2::new(projections.y, projections.x)) / (1.0 - cosine * cosine);
        if local.is_finite() { local } else { Vec2::ZERO }
    }
}
