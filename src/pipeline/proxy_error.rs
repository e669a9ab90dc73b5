//! The errors of proxies, and their wording.

use std::path::PathBuf;

use crate::io::format_path;
use crate::settings::{Message, message, setting};

/// Why a stamp, a shovel or a track cannot be used. `name` is the config key of the setting with the `pattern`.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}", self.to_message())]
#[non_exhaustive]
pub enum ProxyError {
    /// A pattern matches only meshes where polylines are needed, or the reverse.
    WrongGeometry {
        /// The setting's config key.
        name: &'static str,
        /// The pattern.
        pattern: String,
        /// Whether the setting takes meshes.
        needs_mesh: bool,
    },
    /// A coordinate or a time is not finite, or a motion's poses are out of order.
    InvalidGeometry {
        /// The setting's config key.
        name: &'static str,
        /// The pattern.
        pattern: String,
    },
    /// The polylines up to those of this pattern are longer than the limit.
    TooLong {
        /// The setting's config key.
        name: &'static str,
        /// The pattern.
        pattern: String,
        /// Their length, in metres.
        length: f64,
        /// The limit, in metres.
        limit: f64,
    },
    /// A proxy file has neither triangles nor lines.
    EmptyFile(PathBuf),
    /// The lines of a GeoJSON file cannot be converted to the scene's coordinate reference system.
    Reprojection {
        /// The file.
        path: PathBuf,
        /// Why the conversion failed.
        cause: String,
    },
}

impl ProxyError {
    /// The wording of the error, with the settings that it refers to.
    pub fn to_message(&self) -> Message {
        let quote = |name: &'static str, pattern: &str| setting(name).with_value(pattern);
        match self {
            Self::WrongGeometry { name, pattern, needs_mesh: true } => message!(
                quote(name, pattern),
                " matches only lines, but needs a mesh; lines take ",
                setting("footprints"),
                ", ",
                setting("tyre-tracks"),
                " or ",
                setting("ski-tracks"),
            ),
            Self::WrongGeometry { name, pattern, needs_mesh: false } => message!(
                quote(name, pattern),
                " matches only meshes, but needs a line; ",
                setting("stamp"),
                " presses a mesh into the snow",
            ),
            Self::InvalidGeometry { name, pattern } => message!(
                quote(name, pattern),
                " matches a coordinate that is not finite, or poses whose times are not finite and ascending",
            ),
            Self::TooLong { name, pattern, length, limit } => message!(
                "with ",
                quote(name, pattern),
                " the lines are {length:.0} m long, but the limit is {limit} m; check them and ",
                setting("unit"),
            ),
            Self::EmptyFile(path) => message!(format_path(path), " has no triangles and no lines to use as proxies"),
            Self::Reprojection { path, cause } => {
                message!(format_path(path), ": cannot convert its lines to the scene's coordinate system: {cause}")
            }
        }
    }
}
