//! Encodes a layer as text, as a crate or as a package, and stores its textures.

use std::io::Cursor;
use std::path::Path;

use bytes::Bytes;
use openusd::sdf::{self, FieldKey, LayerRegistry, Value};
use openusd::usda::TextWriter;
use openusd::usdc::CrateWriter;
use openusd::usdz::ArchiveWriter;

use super::context::describe_error;
use super::layer_builder::LayerBuilder;
use crate::io::encoded_image::EncodedImage;
use crate::io::error::Cause;
use crate::io::format::UsdEncoding;
use crate::io::model::get_or_insert_with;
use crate::io::output::OutputFiles;
use crate::io::text::{NameAllocator, sanitize_file_name};
use crate::settings::{Message, message};

/// The name of the layer in a package.
const PACKAGED_LAYER_NAME: &str = "scene.usdc";

pub(super) struct Encoder<'a, 'b> {
    encoding: UsdEncoding,
    files: &'a mut OutputFiles<'b>,
    /// The asset path of each image. `None` if it cannot be converted.
    asset_paths: Vec<(EncodedImage, Option<String>)>,
    packaged_names: NameAllocator,
    packaged_images: Vec<(String, Bytes)>,
    /// The total size of the stored images.
    pub image_byte_count: usize,
    pub warnings: Vec<Message>,
}

impl<'a, 'b> Encoder<'a, 'b> {
    pub fn new(encoding: UsdEncoding, files: &'a mut OutputFiles<'b>) -> Self {
        if encoding == UsdEncoding::Crate {
            files.set_previous_record(&read_crate_documentation(files.path).unwrap_or_default());
        }
        Self {
            encoding,
            files,
            asset_paths: Vec::new(),
            packaged_names: NameAllocator::default(),
            packaged_images: Vec::new(),
            image_byte_count: 0,
            warnings: Vec::new(),
        }
    }

    pub fn is_packaged(&self) -> bool {
        self.encoding == UsdEncoding::Package
    }

    /// Stores `image` once, and returns its asset path.
    pub fn store_image(&mut self, image: &EncodedImage) -> Option<String> {
        get_or_insert_with(&mut self.asset_paths, image.clone(), |image| {
            let (name, stem) = (&image.name, sanitize_file_name(&image.name));
            let Some(image) = image.to_png_or_jpeg() else {
                self.warnings.push(message!("skipped the texture \"{name}\", which cannot be converted to PNG"));
                return None;
            };
            self.image_byte_count += image.bytes.len();
            if self.encoding == UsdEncoding::Package {
                let path = format!("textures/{}.{}", self.packaged_names.allocate_name(&stem), image.extension());
                self.packaged_images.push((path.clone(), image.bytes));
                return Some(format!("./{path}"));
            }
            let stem = format!("{}_textures/{stem}", sanitize_file_name(&self.files.get_stem()));
            Some(format!("./{}", self.files.add_companion(&stem, image.extension(), vec![image.bytes.clone().into()])))
        })
    }

    /// Returns the content of the main file.
    pub fn encode(&self, mut layer: LayerBuilder) -> Result<Bytes, Cause> {
        if !self.is_packaged() && self.image_byte_count > 0 {
            layer.set_field(
                &sdf::Path::abs_root(),
                FieldKey::Documentation,
                Value::String(self.files.format_checksum_record()),
            );
        }
        let mut output = Cursor::new(Vec::new());
        match self.encoding {
            UsdEncoding::Text => TextWriter::write(&layer.data, &mut output),
            UsdEncoding::Crate | UsdEncoding::Package => CrateWriter::write(&layer.data, &mut output),
        }
        .map_err(|error| describe_error(&error))?;
        if self.is_packaged() {
            let mut archive = ArchiveWriter::new(Cursor::new(Vec::new()));
            let layer_entry = (PACKAGED_LAYER_NAME.to_owned(), Bytes::from(output.into_inner()));
            let mut entries = [&layer_entry].into_iter().chain(&self.packaged_images);
            let result = entries.try_for_each(|(name, bytes)| archive.add_layer(name, bytes));
            output = result.and_then(|()| archive.finish()).map_err(|error| describe_error(&error))?;
        }
        Ok(output.into_inner().into())
    }
}

/// Reads the documentation of the layer at `path`. A crate compresses its text, so a search of its bytes would fail.
fn read_crate_documentation(path: &Path) -> Option<String> {
    let bytes = path.is_file().then(|| std::fs::read(path))?.ok().filter(|bytes| bytes.starts_with(b"PXR-USDC"))?;
    let data = LayerRegistry::read_bytes(bytes.into(), "").ok()?;
    data.get_field(&sdf::Path::abs_root(), FieldKey::Documentation.as_str()).ok()?.into_owned().get()
}
