//! Replaces files atomically.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, TempPath};

use super::error::Error;

/// Starts the name of a staged file. One remains only if its process is killed.
pub(crate) const TEMPORARY_PREFIX: &str = ".snowlay-";
const WRITE_BUFFER_BYTES: usize = 1 << 16;

/// Content that is on disk under a temporary name, and is deleted unless it is committed.
pub(super) struct StagedFile {
    path: PathBuf,
    /// `None` for a device or a pipe, which is written directly since it must not be replaced.
    temporary_path: Option<TempPath>,
}

impl StagedFile {
    pub fn new(path: &Path, chunks: impl Iterator<Item = io::Result<impl AsRef<[u8]>>>) -> Result<Self, Error> {
        let temporary_path = stage_chunks(path, chunks).map_err(|cause| Error::from_write(path, cause))?;
        Ok(Self { path: path.to_owned(), temporary_path })
    }

    pub fn commit(self) -> Result<(), Error> {
        let Some(temporary_path) = self.temporary_path else { return Ok(()) };
        temporary_path.persist(resolve_links(&self.path)).map_err(|error| Error::from_write(&self.path, error.error))
    }
}

/// Checks that a file can be staged for `path`.
pub(super) fn check_stageable(path: &Path) -> io::Result<()> {
    if is_device(path) { Ok(()) } else { create_temporary_file(path).map(drop) }
}

/// Returns the directory that contains `path`, which is `.` for a bare file name.
pub(super) fn get_directory(path: &Path) -> &Path {
    path.parent().filter(|directory| !directory.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Returns the canonical path of an existing file, so that writing through a symbolic link preserves the link.
pub(super) fn resolve_links(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

fn stage_chunks(
    path: &Path,
    chunks: impl Iterator<Item = io::Result<impl AsRef<[u8]>>>,
) -> io::Result<Option<TempPath>> {
    if is_device(path) {
        return match write_chunks(&File::create(path)?, chunks) {
            Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(error),
            _ => Ok(None),
        };
    }
    let file = create_temporary_file(path)?;
    write_chunks(file.as_file(), chunks)?;
    if let Ok(metadata) = fs::metadata(path) {
        file.as_file().set_permissions(metadata.permissions())?;
    }
    Ok(Some(file.into_temp_path()))
}

fn write_chunks(file: &File, mut chunks: impl Iterator<Item = io::Result<impl AsRef<[u8]>>>) -> io::Result<()> {
    let mut writer = BufWriter::with_capacity(WRITE_BUFFER_BYTES, file);
    chunks.try_for_each(|chunk| writer.write_all(chunk?.as_ref()))?;
    writer.flush()
}

/// Creates a temporary file in the directory of the file that `path` resolves to.
fn create_temporary_file(path: &Path) -> io::Result<NamedTempFile> {
    let path = resolve_links(path);
    if path.is_dir() {
        return Err(ErrorKind::IsADirectory.into());
    }
    if !get_directory(&path).is_dir() {
        return Err(io::Error::new(ErrorKind::NotFound, "its directory does not exist"));
    }
    // `File::create_new` applies the umask, whereas `tempfile` would restrict the file to its owner.
    tempfile::Builder::new().prefix(TEMPORARY_PREFIX).make_in(get_directory(&path), |path| File::create_new(path))
}

fn is_device(path: &Path) -> bool {
    path.metadata().is_ok_and(|metadata| !metadata.is_file() && !metadata.is_dir())
}
