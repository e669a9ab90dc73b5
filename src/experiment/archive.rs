//! Carries input files to a machine that shares no disk with this one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;

use super::Error;
use super::inputs::{Fingerprint, open_scene, to_archive_path};
use super::record::File;
use crate::pipeline::Input;
use crate::settings::Settings;

/// Reads the files at `paths`, which must be canonical.
pub(super) fn pack_files(paths: &[PathBuf]) -> Result<Vec<File>, Error> {
    paths.iter().map(|path| File::read(to_archive_path(path), path)).collect()
}

/// The result of [`pack_files`] in a temporary directory. An empty archive stands for the original files.
pub(super) struct ExtractedArchive {
    pub directory: TempDir,
    is_empty: bool,
}

impl ExtractedArchive {
    pub fn new(archive: &[File]) -> Result<Self, Error> {
        let directory = tempfile::tempdir().map_err(Error::wrap_write_error(&std::env::temp_dir()))?;
        archive.iter().try_for_each(|file| file.write_into(directory.path(), &[]))?;
        Ok(Self { directory, is_empty: archive.is_empty() })
    }

    /// Returns the location of an input on this machine.
    pub fn localize_path(&self, path: &Path) -> PathBuf {
        if self.is_empty { path.to_owned() } else { self.directory.path().join(to_archive_path(path)) }
    }

    pub fn localize_paths(&self, settings: &Settings) -> Settings {
        let mut settings = settings.clone();
        settings.iter_paths_mut().for_each(|path| *path = self.localize_path(path));
        settings
    }

    /// `path` and `settings` have the original paths.
    pub fn open_scene(&self, path: &Path, settings: &Settings) -> Result<(Arc<Input>, Fingerprint), Error> {
        let settings = self.localize_paths(settings);
        if let Some(asset_root) = &settings.asset_root {
            std::fs::create_dir_all(asset_root).map_err(Error::wrap_write_error(asset_root))?;
        }
        open_scene(&self.localize_path(path), &settings)
    }
}
