//! The files that runs read: their hashes, and their paths in an archive that is sent to another machine.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Error;
use super::record::File;
use crate::io::{self, hash_files};
use crate::pipeline::Input;
use crate::settings::{Settings, message};
use crate::terrain::{Raster, Source};

/// An input as it was when the sweep was planned.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    pub path: PathBuf,
    /// The canonical paths of its file and of those that it refers to.
    pub files: Vec<PathBuf>,
    pub sha256: String,
}

impl Fingerprint {
    fn new(path: &Path, files: &[PathBuf]) -> Result<Self, Error> {
        let existing_files = files.iter().filter(|file| file.is_file());
        let files: Vec<PathBuf> = existing_files.map(|file| canonicalize_parent(file)).collect::<Result<_, _>>()?;
        Ok(Self { path: canonicalize_parent(path)?, sha256: hash_files(&files)?, files })
    }

    /// Hashes a raster with its side files.
    pub fn from_raster(path: &Path) -> Result<Self, Error> {
        Self::new(path, &Raster::new(path).inputs())
    }

    pub fn iter_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.files.iter().chain([&self.path])
    }

    pub fn check_unchanged(&self, actual: &Self) -> Result<(), Error> {
        if actual.sha256 == self.sha256 { Ok(()) } else { Err(create_modified_error(&self.path)) }
    }
}

/// Opens a scene, and hashes the files that it consists of.
pub(super) fn open_scene(path: &Path, settings: &Settings) -> Result<(Arc<Input>, Fingerprint), Error> {
    let input = Input::open(path, settings)?;
    let fingerprint = Fingerprint::new(path, &input.document.list_readable_inputs())?;
    Ok((Arc::new(input), fingerprint))
}

pub(super) fn create_modified_error(path: &Path) -> Error {
    let path = path.display();
    Error::Invalid(message!("{path} has changed since the sweep was planned; start it again"))
}

/// Resolves the links among the directories of `path`. A file's own name is kept, because it determines the format.
pub(super) fn canonicalize_parent(path: &Path) -> Result<PathBuf, Error> {
    let resolve_path = || match (std::path::absolute(path)?.parent(), path.file_name()) {
        (Some(directory), Some(name)) if !path.is_dir() => Ok(directory.canonicalize()?.join(name)),
        _ => path.canonicalize(),
    };
    resolve_path().map_err(Error::wrap_read_error(path))
}

/// Drops the root and any `..` from `path`. Absolute paths keep their positions relative to each other.
pub(super) fn to_archive_path(path: &Path) -> String {
    let components = path.components().filter(|component| matches!(component, Component::Normal(_)));
    components.map(|component| component.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/")
}

impl File {
    pub(super) fn read(name: String, path: &Path) -> Result<Self, Error> {
        Ok(Self { name, bytes: std::fs::read(path).map_err(Error::wrap_read_error(path))? })
    }

    /// Writes the file atomically, and never outside `directory` or over one of `inputs`.
    pub(super) fn write_into(&self, directory: &Path, inputs: &[PathBuf]) -> Result<(), Error> {
        let path = directory.join(to_archive_path(self.name.as_ref()));
        std::fs::create_dir_all(path.parent().unwrap_or(directory)).map_err(Error::wrap_write_error(&path))?;
        if path.exists() {
            io::check_writable(&path, inputs)?;
        }
        Ok(io::write_atomically(&path, &self.bytes)?)
    }
}
