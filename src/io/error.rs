//! The errors of reading and writing files.

use std::fmt::Display;
use std::path::{Path, PathBuf};

use super::text::{get_extension, sanitize_text};
use crate::settings::{Message, message, setting};

/// A file could not be read or written.
#[derive(Debug, thiserror::Error)]
#[error("{}", self.to_message())]
#[non_exhaustive]
pub enum Error {
    /// Reading a file failed.
    Read {
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        cause: std::io::Error,
    },
    /// Writing a file failed.
    Write {
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        cause: std::io::Error,
    },
    /// A file's content is malformed, exceeds a limit or refers to a forbidden file.
    Invalid {
        /// The file.
        path: PathBuf,
        /// The position in the file, such as `line 12` or `accessors[3]`.
        location: String,
        /// The defect at that position.
        cause: Cause,
    },
    /// A file has no triangles.
    NoTriangles {
        /// The file.
        path: PathBuf,
    },
    /// An input's extension names no format that can be read.
    InputFormat {
        /// The file.
        path: PathBuf,
    },
    /// An output's extension names no format that can be written.
    OutputFormat {
        /// The file.
        path: PathBuf,
    },
    /// An output would replace the input, or one of its buffers, layers, material libraries or textures.
    WouldOverwrite {
        /// The file.
        path: PathBuf,
    },
    /// An output needs a sidecar, such as a `.prj`, whose name belongs to a file of another dataset.
    SidecarConflict {
        /// The existing sidecar.
        path: PathBuf,
        /// The dataset that reads it, if one was found.
        other_dataset: Option<PathBuf>,
    },
}

impl Error {
    pub(super) fn from_write(path: &Path, cause: std::io::Error) -> Self {
        Self::Write { path: path.to_owned(), cause }
    }

    /// The wording of the error, with the settings that it refers to.
    pub fn to_message(&self) -> Message {
        match self {
            Self::Read { path, cause } => message!("cannot read ", format_path(path), ": {cause}"),
            Self::Write { path, cause } => message!("cannot write ", format_path(path), ": {cause}"),
            Self::Invalid { path, location, cause } => {
                message!(format_path(path), ": {location}: ", cause.to_message()).escape_text(sanitize_text)
            }
            Self::NoTriangles { path } => {
                message!(
                    format_path(path),
                    " has no triangles; points, lines and snow from an earlier run do not count"
                )
            }
            Self::InputFormat { path } => message!(
                "cannot read ",
                format_path(path),
                ": the extension must be .glb, .gltf, .obj, .ply, .stl, .fbx, .usd, .usda, .usdc or .usdz, or that of an elevation raster",
                suggest_alternative(path),
            ),
            Self::OutputFormat { path } => message!(
                "cannot write ",
                format_path(path),
                ": the extension must be .glb, .gltf, .obj, .usd, .usda, .usdc or .usdz",
                suggest_alternative(path),
            ),
            Self::WouldOverwrite { path } => {
                message!("will not overwrite ", format_path(path), ", which is part of the input; choose another name")
            }
            Self::SidecarConflict { path, other_dataset } => message!(
                "will not overwrite ",
                format_path(path),
                ", which belongs to ",
                other_dataset.as_deref().map_or("another dataset".to_owned(), format_path),
                " and would misplace the output; choose another output name",
            ),
        }
    }
}

/// Suggests how to use a file whose extension is no supported scene format.
fn suggest_alternative(path: &Path) -> Message {
    match get_extension(path).as_str() {
        "blend" => "; export it as glTF, or use snowlay's Blender extension".into(),
        "fbx" if !cfg!(feature = "fbx") => "; this build lacks the cargo feature `fbx`".into(),
        "usd" | "usda" | "usdc" | "usdz" => "; this build lacks the cargo feature `usd`".into(),
        "fbx" | "dae" | "3ds" | "skp" | "abc" => "; convert between it and glTF in another program".into(),
        "geojson" | "shp" | "dxf" | "csv" => "; snowlay terrain contours makes a terrain from lines and points".into(),
        "png" => message!("; ", setting("preview"), " draws a picture"),
        _ => Message::default(),
    }
}

/// Formats `path` for a message, without control characters.
pub(crate) fn format_path(path: &Path) -> String {
    sanitize_text(&path.to_string_lossy())
}

/// A defect at one position in a file.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// The data is shorter than it declares.
    #[error("the data ends too early; the file may be truncated")]
    Truncated,
    /// An index is out of range.
    #[error("{element} index {index} is out of range; there are {count}")]
    OutOfRange {
        /// The name of the indexed elements.
        element: &'static str,
        /// The index, as the file has it.
        index: i128,
        /// The element count.
        count: usize,
    },
    /// A coordinate is NaN, infinite or beyond [`limits::MAX_COORDINATE`](super::limits::MAX_COORDINATE).
    #[error("the coordinate {0:e} is not a finite number of a usable size")]
    InvalidCoordinate(f64),
    /// A node is its own ancestor.
    #[error("the node is its own ancestor, so the hierarchy has a cycle")]
    Cycle,
    /// One of the [`limits`](super::limits) is exceeded.
    #[error("{count} {quantity} are more than the limit of {limit}")]
    TooLarge {
        /// The name of the counted quantity.
        quantity: &'static str,
        /// Its value.
        count: usize,
        /// Its maximum value.
        limit: usize,
    },
    /// A file that the scene refers to is missing or may not be used.
    #[error("{}", self.to_message())]
    Asset {
        /// Its name in the scene.
        name: String,
        /// Why it cannot be used.
        reason: Box<Message>,
    },
    /// The data does not follow its format.
    #[error("{0}")]
    Malformed(String),
}

impl Cause {
    /// The wording of the cause, with the settings that it refers to.
    pub fn to_message(&self) -> Message {
        match self {
            Self::Asset { name, reason } => message!("\"{name}\" ", Message::clone(reason)),
            _ => self.to_string().into(),
        }
    }

    pub(super) fn malformed(description: impl Display) -> Self {
        Self::Malformed(description.to_string())
    }

    pub(super) fn at(self, location: impl Display) -> ParseError {
        ParseError { location: location.to_string(), cause: self }
    }
}

/// An [`Error::Invalid`] without the file's path, which parsers do not have.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{location}: {cause}")]
pub(super) struct ParseError {
    location: String,
    cause: Cause,
}

impl ParseError {
    pub fn with_path(self, path: &Path) -> Error {
        Error::Invalid { path: path.to_owned(), location: self.location, cause: self.cause }
    }
}
