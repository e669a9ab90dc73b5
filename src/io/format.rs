//! File formats, by extension.

use std::path::Path;

use super::error::Error;
use super::text::get_extension;

#[derive(Clone, Copy)]
pub(super) enum InputFormat {
    #[cfg(feature = "fbx")]
    Fbx,
    Gltf,
    Obj,
    Ply,
    Stl,
    #[cfg(feature = "usd")]
    Usd,
}

impl InputFormat {
    pub fn from_path(path: &Path) -> Result<Self, Error> {
        match get_extension(path).as_str() {
            #[cfg(feature = "fbx")]
            "fbx" => Ok(Self::Fbx),
            "glb" | "gltf" => Ok(Self::Gltf),
            "obj" => Ok(Self::Obj),
            "ply" => Ok(Self::Ply),
            "stl" => Ok(Self::Stl),
            #[cfg(feature = "usd")]
            "usd" | "usda" | "usdc" | "usdz" => Ok(Self::Usd),
            _ => Err(Error::InputFormat { path: path.to_owned() }),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OutputFormat {
    Glb,
    Gltf,
    Obj,
    #[cfg(feature = "usd")]
    Usd(UsdEncoding),
}

#[cfg(feature = "usd")]
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum UsdEncoding {
    Text,
    /// The binary format.
    Crate,
    /// An archive of a crate and its textures.
    Package,
}

impl OutputFormat {
    pub fn from_path(path: &Path) -> Result<Self, Error> {
        match get_extension(path).as_str() {
            "glb" => Ok(Self::Glb),
            "gltf" => Ok(Self::Gltf),
            "obj" => Ok(Self::Obj),
            #[cfg(feature = "usd")]
            "usda" => Ok(Self::Usd(UsdEncoding::Text)),
            #[cfg(feature = "usd")]
            "usd" | "usdc" => Ok(Self::Usd(UsdEncoding::Crate)),
            #[cfg(feature = "usd")]
            "usdz" => Ok(Self::Usd(UsdEncoding::Package)),
            _ => Err(Error::OutputFormat { path: path.to_owned() }),
        }
    }
}

/// Checks that a scene can be written in the format that the extension of `path` names.
pub fn check_output_format(path: &Path) -> Result<(), Error> {
    OutputFormat::from_path(path).map(drop)
}
