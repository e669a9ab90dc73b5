//! Bilinear texture lookups in the nearest mipmap level, which avoid aliasing and visible texels.

use std::sync::OnceLock;

use glam::{Vec2, Vec4, vec2};
use image::{Rgba, RgbaImage};

use crate::math::srgb;
use crate::scene::MappedTexture;

/// The maximum number of downsampled levels. It reduces a texture of 65,536 texels a side to one.
const MAX_DOWNSAMPLED_COUNT: usize = 16;

/// A texture and its downsampled levels. The texture is decoded, and each level is computed, on first use.
pub struct Mipmap {
    source: MappedTexture,
    /// The factor by which the texture's transform scales lengths.
    uv_scale: f32,
    downsampled_levels: [OnceLock<RgbaImage>; MAX_DOWNSAMPLED_COUNT],
}

impl Mipmap {
    pub fn new(source: MappedTexture) -> Self {
        let [u_row, v_row] = source.uv_transform.rows.map(|row| Vec2::from_slice(&row));
        Self { source, uv_scale: u_row.perp_dot(v_row).abs().sqrt(), downsampled_levels: Default::default() }
    }

    /// Converts the scene's texture coordinates to those of this texture.
    pub fn transform_uv(&self, uv: Vec2) -> Vec2 {
        self.source.uv_transform.apply(uv.into()).into()
    }

    /// Returns the linear RGBA of an sRGB texture, or `None` if it is unreadable.
    pub fn sample_colour(&self, lookup: TextureLookup) -> Option<Vec4> {
        self.sample_texels(lookup, |[red, green, blue, alpha]| {
            srgb::to_linear([red, green, blue]).extend(f32::from(alpha) / 255.0)
        })
    }

    /// Returns the channels of a linear texture in 0..=1, or `None` if it is unreadable.
    pub fn sample_data(&self, lookup: TextureLookup) -> Option<Vec4> {
        Some(self.sample_texels(lookup, |texel| Vec4::from_array(texel.map(f32::from)))? / 255.0)
    }

    /// Returns the area of the filter of `lookup`, in texels of the full-size image.
    pub fn count_texels(&self, lookup: TextureLookup) -> f32 {
        let (width, height) = self.source.texture.pixels().map_or((1, 1), RgbaImage::dimensions);
        (lookup.uv_width * self.uv_scale).powi(2) * width as f32 * height as f32
    }

    fn sample_texels(&self, lookup: TextureLookup, decode_texel: impl Fn([u8; 4]) -> Vec4) -> Option<Vec4> {
        let texture = &self.source.texture;
        let base_image = texture.pixels()?;
        let (width, height) = base_image.dimensions();
        let filter_texel_count = self.count_texels(lookup);
        // Each level has a quarter of the texels. The factor of 2 rounds to the nearest level.
        let level = ((2.0 * filter_texel_count) as u64).max(1).ilog2() / 2;
        let image = self.get_level(base_image, level.min(width.max(height).ilog2()) as usize);

        let size = vec2(image.width() as f32, image.height() as f32);
        let position = self.transform_uv(lookup.uv) * size - 0.5;
        let corner = position.floor();
        let [[left, top], [right, bottom]] = [0.5, 1.5].map(|offset| {
            let centre = (corner + offset) / size;
            [
                texture.wrap[0].to_texel_index(centre.x, image.width()),
                texture.wrap[1].to_texel_index(centre.y, image.height()),
            ]
        });
        let weights = position - corner;
        let interpolate_row = |y: u32| {
            decode_texel(image.get_pixel(left, y).0).lerp(decode_texel(image.get_pixel(right, y).0), weights.x)
        };
        Some(interpolate_row(top).lerp(interpolate_row(bottom), weights.y))
    }

    fn get_level<'a>(&'a self, base_image: &'a RgbaImage, level: usize) -> &'a RgbaImage {
        let Some(index) = level.min(MAX_DOWNSAMPLED_COUNT).checked_sub(1) else { return base_image };
        self.downsampled_levels[index].get_or_init(|| downsample_image(self.get_level(base_image, index)))
    }
}

/// The centre and the width of a texture filter, in the scene's texture coordinates.
#[derive(Clone, Copy)]
pub struct TextureLookup {
    pub uv: Vec2,
    pub uv_width: f32,
}

/// Halves the width and the height of `image` with a box filter.
fn downsample_image(image: &RgbaImage) -> RgbaImage {
    let (width, height) = image.dimensions();
    RgbaImage::from_fn((width / 2).max(1), (height / 2).max(1), |x, y| {
        let texels = [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(x_offset, y_offset)| {
            image.get_pixel((2 * x + x_offset).min(width - 1), (2 * y + y_offset).min(height - 1)).0.map(u32::from)
        });
        // Texels are weighted by alpha, so that the colour of transparent ones does not bleed into the edge of a leaf.
        let total_weight: u32 = texels.iter().map(|texel| texel[3] + 1).sum();
        let average_channel = |channel: usize| {
            (texels.iter().map(|texel| texel[channel] * (texel[3] + 1)).sum::<u32>() + total_weight / 2) / total_weight
        };
        let alpha = (total_weight - 2) / 4;
        Rgba([average_channel(0), average_channel(1), average_channel(2), alpha].map(|value| value as u8))
    })
}
