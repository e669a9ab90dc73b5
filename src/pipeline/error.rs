//! The errors of a run, and their wording.

use std::path::PathBuf;

use serde_json::Value;

use super::proxy_error::ProxyError;
use crate::analysis::{CameraError, PatternError, SceneError};
use crate::settings::{Length, Message, OutOfRange, message, setting};

/// Why a scene could not be covered.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.to_message())]
#[non_exhaustive]
pub enum Error {
    /// A setting is outside its range.
    #[error(transparent)]
    Setting(#[from] OutOfRange),
    /// A file could not be read or written.
    #[error(transparent)]
    File(#[from] crate::io::Error),
    /// A pattern matches no object or material.
    #[error(transparent)]
    Pattern(#[from] PatternError),
    /// A name matches no camera.
    #[error(transparent)]
    Camera(#[from] CameraError),
    /// A stamp, a shovel or a track cannot be used.
    #[error(transparent)]
    Proxy(#[from] ProxyError),
    /// An elevation raster or the grid of a depth map is invalid.
    #[error(transparent)]
    Terrain(#[from] crate::terrain::Error),
    /// The scene has no triangles that are not ignored.
    NoTriangles,
    /// The triangle at this index has a vertex that is missing or not finite.
    InvalidTriangle(usize),
    /// The scene's extent, in metres, is outside the supported range.
    SceneSize(f64),
    /// A length is too large to have a meaning in this scene.
    LengthOutOfProportion {
        /// The setting's config key.
        name: &'static str,
        /// The value that was given.
        value: Length,
        /// The largest value that this scene allows.
        limit: Length,
        /// The longest side of the scene's bounding box.
        scene_extent: Length,
    },
    /// The run is estimated to need more memory than the machine has.
    InsufficientMemory {
        /// The estimated number of sites.
        site_count: usize,
        /// The estimated peak memory, in bytes.
        required_bytes: u64,
        /// The machine's memory, in bytes.
        memory_limit: u64,
        /// The number of sites that fit in it.
        max_site_count: usize,
    },
    /// The sky map is missing, corrupt or black.
    SkyMap {
        /// The image file.
        path: PathBuf,
        /// Why it cannot be used.
        cause: String,
    },
    /// The source of a value of the setting `paint` is missing or corrupt.
    Paint {
        /// The value, as text.
        value: String,
        /// Why it cannot be used.
        cause: String,
    },
    /// This value of the setting `override` does not set the depth, but the fall is a liquid.
    OverrideOfLiquid(String),
    /// The weather table is missing or invalid.
    Weather {
        /// The table's file.
        path: PathBuf,
        /// Why it cannot be used, with the line if one is at fault.
        cause: String,
    },
    /// The setting with this config key contradicts the weather table.
    IncompatibleWithWeather(&'static str),
    /// Frames were requested in this OBJ file, whose name has no `#`.
    AnimatedObj(PathBuf),
    /// A setting that defines the scene differs from the one that the scene was prepared with.
    PreparationMismatch {
        /// The setting's config key.
        name: String,
        /// Its value for this run, as a report stores it.
        actual: Box<Value>,
        /// Its value when the scene was prepared.
        expected: Box<Value>,
    },
    /// The setting with this config key needs a uniform up direction, but up is radial.
    IncompatibleWithRadialUp(&'static str),
    /// A bake, levels of detail or tiles cannot be combined with another setting, the scene or the output format.
    IncompatibleSettings(Message),
    /// A centre was given, but up is not radial.
    CentreWithoutRadialUp,
    /// A unit or an up axis was given for this elevation raster, whose frame is fixed.
    RasterFrame(PathBuf),
    /// A depth map was requested, but up is radial.
    RadialDepthMap,
    /// The cell size of a depth map is not positive.
    DepthMapCellSize(Length),
    /// The extension of this path is no format for sites.
    SitesFormat(PathBuf),
    /// The tiles of a run cannot be stored, or do not have what was requested of them.
    Tiles(Message),
    /// The thread pool could not be started.
    Threads(#[from] rayon::ThreadPoolBuildError),
}

impl Error {
    /// The wording of the error, with the settings that it refers to.
    pub fn to_message(&self) -> Message {
        let radial_up = setting("up").with_value("radial");
        match self {
            Self::Setting(error) => error.to_message(),
            Self::File(error) => error.to_message(),
            Self::Pattern(error) => error.to_message(),
            Self::Camera(error) => error.to_message(),
            Self::Proxy(error) => error.to_message(),
            Self::Terrain(error) => error.to_message(),
            Self::NoTriangles => "the scene has no triangles, or all of them are ignored".into(),
            Self::InvalidTriangle(index) => message!("triangle {index} has a vertex that is missing or not finite"),
            Self::SceneSize(extent) => {
                message!("the scene is {extent:e} m across, but must be from 1e-6 to 1e7 m; check ", setting("unit"))
            }
            Self::LengthOutOfProportion { name, value, limit, scene_extent } => message!(
                setting(name),
                " is {value}, but must be at most {limit} in a scene that is {scene_extent} across; check it and ",
                setting("unit"),
            ),
            Self::InsufficientMemory { site_count, required_bytes, memory_limit, max_site_count } => {
                let million_sites = *site_count as f64 / 1e6;
                let [required_gigabytes, limit_gigabytes] =
                    [required_bytes, memory_limit].map(|&bytes| bytes as f64 / 1e9);
                message!(
                    "the run needs about {million_sites:.1} million sites and {required_gigabytes:.1} GB of memory, ",
                    "but this machine has {limit_gigabytes:.1} GB; use a coarser ",
                    setting("detail"),
                    ", or less than ",
                    setting("max-sites").with_value(*max_site_count),
                )
            }
            Self::SkyMap { path, cause } => format!("cannot use {} as a sky map: {cause}", path.display()).into(),
            Self::Paint { value, cause } => {
                message!("cannot use ", setting("paint").with_value(value.as_str()), ": {cause}")
            }
            Self::OverrideOfLiquid(value) => message!(
                setting("override").with_value(value.as_str()),
                " cannot be used with water, of which only the depth can vary; check ",
                setting("material"),
                " and ",
                setting("aor"),
            ),
            Self::Weather { path, cause } => format!("{}: {cause}", crate::io::format_path(path)).into(),
            Self::IncompatibleWithWeather(name) => {
                message!(
                    setting(name),
                    " cannot be used with ",
                    setting("weather"),
                    ", whose periods give the snowfall"
                )
            }
            Self::AnimatedObj(path) => message!(
                crate::io::format_path(path),
                ": OBJ cannot hold ",
                setting("frames"),
                "; write glTF or USD, or number the files with # in the name, as in snow_###.obj",
            ),
            Self::PreparationMismatch { name, actual, expected } => {
                let [actual, expected] = [actual, expected].map(|value| format_setting_value(value));
                message!(setting(name), " is {actual}, but the scene was prepared with {expected}; prepare it again")
            }
            Self::IncompatibleWithRadialUp(name) => {
                message!(setting(name), " cannot be used with ", radial_up, ", which has no uniform up or north")
            }
            Self::IncompatibleSettings(cause) | Self::Tiles(cause) => cause.clone(),
            Self::CentreWithoutRadialUp => message!(setting("centre"), " needs ", radial_up),
            Self::RasterFrame(path) => message!(
                crate::io::format_path(path),
                ": a raster becomes metres with Y up, so ",
                setting("unit"),
                " and ",
                setting("up"),
                " do not apply",
            ),
            Self::RadialDepthMap => message!("a planet has no depth map; ", setting("sites"), " lists its depths"),
            Self::DepthMapCellSize(size) => message!("a depth map's cell size is {size}, but must be larger than 0"),
            Self::SitesFormat(path) => {
                format!("cannot write {}: sites are written as .csv or .ply", path.display()).into()
            }
            Self::Threads(cause) => message!("cannot start threads: {cause}"),
        }
    }
}

fn format_setting_value(value: &Value) -> String {
    if value.is_null() { "the default".to_owned() } else { value.to_string() }
}

impl From<SceneError> for Error {
    fn from(error: SceneError) -> Self {
        match error {
            SceneError::NoTriangles => Self::NoTriangles,
            SceneError::Extent(metres) => Self::SceneSize(metres),
        }
    }
}
