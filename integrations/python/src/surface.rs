//! Builds the material of a part from arrays.

use std::sync::Arc;

use image::{Rgba, RgbaImage};
use pyo3::prelude::*;
use snowlay::scene::{Alpha, Material, Texture, Wrap};

use crate::failure::{Failure, Outcome};
use crate::rows::Rows;

/// The name of each wrap mode in Python.
pub const WRAP_NAMES: [(Wrap, &str); 3] = [(Wrap::Repeat, "repeat"), (Wrap::Mirror, "mirror"), (Wrap::Clamp, "clamp")];

/// The width of an image, and its pixels row by row.
#[derive(FromPyObject)]
struct Image<const N: usize>(u32, Rows<u8, N>);

impl<const N: usize> Image<N> {
    fn into_texture(self, wrap: Wrap, convert_pixel: fn([u8; N]) -> [u8; 4]) -> Arc<Texture> {
        let Self(width, Rows(pixels)) = self;
        Arc::new(Texture::new([wrap; 2], move || {
            let get_texel = |x, y| Rgba(convert_pixel(pixels[y as usize * width as usize + x as usize]));
            Some(RgbaImage::from_fn(width, pixels.len().checked_div(width as usize)? as u32, get_texel))
        }))
    }
}

/// The properties of a part that are those of its material.
#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Surface {
    alpha: Option<Image<1>>,
    normal_map: Option<Image<3>>,
    normal_scale: f32,
    wrap: String,
    roughness: Option<f32>,
}

impl Surface {
    pub fn into_material(self) -> Outcome<Material> {
        let Some((wrap, _)) = WRAP_NAMES.into_iter().find(|&(_, name)| name == self.wrap) else {
            return Err(Failure::refusal(format!("wrap is {:?}, but must be repeat, mirror or clamp", self.wrap)));
        };
        let opacity = self.alpha.map(|image| image.into_texture(wrap, |[alpha]| [255, 255, 255, alpha]));
        let normal_map = self.normal_map.map(|image| image.into_texture(wrap, |[x, y, z]| [x, y, z, 255]));
        let default = Material::default();
        Ok(Material {
            alpha: if opacity.is_some() { Alpha::Blend } else { Alpha::Opaque },
            texture: opacity.clone(),
            opacity,
            normal_texture: normal_map.map(Into::into),
            normal_scale: self.normal_scale,
            roughness: self.roughness.unwrap_or(default.roughness),
            ..default
        })
    }
}
