//! Reads an image of `--sky-map` or `--paint`.

use std::path::Path;

use image::{DynamicImage, GrayAlphaImage, ImageDecoder, ImageReader, ImageResult};

/// Larger images are scaled down to this many pixels along their longer side.
const MAX_SIDE: u32 = 2048;

/// Returns the luminance and alpha of the image at `path`, with its EXIF orientation applied.
pub fn read_weight_image(path: &Path) -> ImageResult<GrayAlphaImage> {
    let mut decoder = ImageReader::open(path)?.with_guessed_format()?.into_decoder()?;
    image::Limits::default().reserve(decoder.total_bytes())?;
    let orientation = decoder.orientation()?;
    let mut image = DynamicImage::from_decoder(decoder)?;
    if image.width().max(image.height()) > MAX_SIDE {
        image = image.thumbnail(MAX_SIDE, MAX_SIDE);
    }
    image.apply_orientation(orientation);
    Ok(image.into_luma_alpha8())
}
