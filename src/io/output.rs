//! Writes an output with its secondary files, and decides which existing files they may replace.
//!
//! The user names only the main file. No secondary file replaces an input, or a file that belongs to something else:
//!
//! - A companion (`.mtl`, `.bin`, texture) is named by the main file, which also records its checksum. It replaces only
//!   a file whose checksum the previous main file recorded, and otherwise takes a numbered name.
//! - A sidecar (`.prj`, world file, `.aux.xml`) has a fixed name. It replaces only the sidecar of the previous main file,
//!   provided that no other dataset reads it, and otherwise the write fails.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use super::error::Error;
use super::spool::Chunk;
use super::staged_file::{StagedFile, check_stageable, get_directory, resolve_links};
use super::text::{NameAllocator, get_extension};

/// Starts the list of companion checksums in a main file.
pub(super) const CHECKSUM_RECORD_PREFIX: &str = "snowlay: companion checksums";
/// Extensions of the sidecars that every dataset with the same stem reads.
const SHARED_SIDECAR_EXTENSIONS: [&str; 2] = ["prj", "wld"];
/// Extensions of the files that may be written beside a raster, and that read no shared sidecar.
const SIDECAR_INDEPENDENT_EXTENSIONS: [&str; 9] = ["prj", "wld", "pgw", "glb", "gltf", "bin", "obj", "mtl", "toml"];

/// Writes a file so that a crash or a full disk leaves an existing one unchanged.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    StagedFile::new(path, [Ok(bytes)].into_iter())?.commit()
}

/// Checks that `path` can be written and is none of `inputs`.
pub fn check_writable(path: &Path, inputs: &[PathBuf]) -> Result<(), Error> {
    if is_input(path, inputs) {
        return Err(Error::WouldOverwrite { path: path.to_owned() });
    }
    check_stageable(path).map_err(|cause| Error::from_write(path, cause))
}

/// A main file with its companions and sidecars, which are written together.
pub(crate) struct OutputFiles<'a> {
    /// The path of the main file.
    pub(super) path: &'a Path,
    inputs: &'a [PathBuf],
    secondary_files: Vec<(PathBuf, Vec<Chunk>)>,
    companion_stems: NameAllocator,
    companion_checksums: Vec<u32>,
    /// The checksums that the existing main file records. They are read on first use.
    previous_checksums: Option<Vec<u32>>,
}

impl<'a> OutputFiles<'a> {
    pub fn new(path: &'a Path, inputs: &'a [PathBuf]) -> Self {
        Self {
            path,
            inputs,
            secondary_files: Vec::new(),
            companion_stems: NameAllocator::default(),
            companion_checksums: Vec::new(),
            previous_checksums: None,
        }
    }

    /// Returns the name of the main file without its extension.
    pub fn get_stem(&self) -> String {
        self.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Adds a companion, and returns its path relative to the main file. `stem` gets a number if it is unavailable.
    pub fn add_companion(&mut self, stem: &str, extension: &str, chunks: Vec<Chunk>) -> String {
        let mut hasher = crc32fast::Hasher::new();
        chunks.iter().for_each(|chunk| chunk.update_checksum(&mut hasher));
        let checksum = hasher.finalize();
        loop {
            let name = format!("{}.{extension}", self.companion_stems.allocate_name(stem));
            let path = get_directory(self.path).join(&name);
            if self.is_companion_path_available(&path, checksum) {
                self.companion_checksums.push(checksum);
                self.secondary_files.push((path, chunks));
                return name;
            }
        }
    }

    /// Formats the text that the main file must contain, on one line, for a later run to replace its companions.
    pub fn format_checksum_record(&self) -> String {
        let checksums: String = self.companion_checksums.iter().map(|checksum| format!(" {checksum:08x}")).collect();
        format!("{CHECKSUM_RECORD_PREFIX}{checksums}")
    }

    #[cfg(feature = "usd")]
    /// Supplies the record of the existing main file, if that is not a line of text in it.
    pub fn set_previous_record(&mut self, record: &str) {
        self.previous_checksums = parse_checksum_record(record);
    }

    /// Adds the sidecar at `path`, unless it already contains `text`. Fails if another dataset's file is there.
    pub fn add_sidecar(&mut self, path: &Path, text: String) -> Result<(), Error> {
        if path.symlink_metadata().is_ok() {
            if path.is_file() && fs::read(path).is_ok_and(|bytes| bytes.trim_ascii() == text.as_bytes().trim_ascii()) {
                return Ok(());
            }
            let other_dataset = self.find_other_dataset(path);
            if other_dataset.is_some() || !self.path.is_file() || is_input(path, self.inputs) {
                return Err(Error::SidecarConflict { path: path.to_owned(), other_dataset });
            }
        }
        self.secondary_files.push((path.to_owned(), vec![text.into()]));
        Ok(())
    }

    /// Writes the main file from `chunks`. Nothing is replaced until all files are on disk, and the main file is last.
    pub fn write(self, chunks: &[Chunk]) -> Result<(), Error> {
        let main_file = StagedFile::new(self.path, chunks.iter().map(Chunk::read_bytes))?;
        let mut staged_files = Vec::new();
        for (path, chunks) in &self.secondary_files {
            fs::create_dir_all(get_directory(path)).map_err(|cause| Error::from_write(path, cause))?;
            staged_files.push(StagedFile::new(path, chunks.iter().map(Chunk::read_bytes))?);
        }
        staged_files.into_iter().chain([main_file]).try_for_each(StagedFile::commit)
    }

    fn is_companion_path_available(&mut self, path: &Path, new_checksum: u32) -> bool {
        if path.symlink_metadata().is_err() {
            return true;
        }
        if !path.is_file() || is_input(path, self.inputs) {
            return false;
        }
        let previous_checksums =
            self.previous_checksums.get_or_insert_with(|| read_checksum_record(self.path).unwrap_or_default());
        compute_file_checksum(path)
            .is_ok_and(|checksum| checksum == new_checksum || previous_checksums.contains(&checksum))
    }

    /// Finds a file other than the main file that may read the sidecar at `sidecar_path`.
    fn find_other_dataset(&self, sidecar_path: &Path) -> Option<PathBuf> {
        if !SHARED_SIDECAR_EXTENSIONS.contains(&get_extension(sidecar_path).as_str()) {
            return None;
        }
        let (stem, main_path) = (sidecar_path.file_stem()?, resolve_links(self.path));
        let is_other_dataset = |path: &PathBuf| {
            path.file_stem().is_some_and(|other_stem| other_stem.eq_ignore_ascii_case(stem))
                && !SIDECAR_INDEPENDENT_EXTENSIONS.contains(&get_extension(path).as_str())
                && path.is_file()
                && resolve_links(path) != main_path
        };
        let sibling_names = fs::read_dir(get_directory(sidecar_path)).ok()?.flatten().map(|entry| entry.file_name());
        // A Shapefile is several files, of which the `.shp` names the dataset.
        let siblings = sibling_names.map(|name| sidecar_path.with_file_name(name));
        siblings.filter(is_other_dataset).min_by_key(|path| (get_extension(path) != "shp", path.clone()))
    }
}

/// Reads the companion checksums that the main file at `path` records.
fn read_checksum_record(path: &Path) -> Option<Vec<u32>> {
    // Opening a pipe would block.
    let file = path.is_file().then(|| File::open(path))?.ok()?;
    BufReader::new(file).lines().map_while(Result::ok).find_map(|line| parse_checksum_record(&line))
}

fn parse_checksum_record(line: &str) -> Option<Vec<u32>> {
    let tokens = line.split_once(CHECKSUM_RECORD_PREFIX)?.1.split([' ', '"']);
    Some(tokens.filter_map(|token| u32::from_str_radix(token, 16).ok()).collect())
}

fn compute_file_checksum(path: &Path) -> io::Result<u32> {
    let mut writer = ChecksumWriter::default();
    io::copy(&mut File::open(path)?, &mut writer)?;
    Ok(writer.0.finalize())
}

#[derive(Default)]
struct ChecksumWriter(crc32fast::Hasher);

impl Write for ChecksumWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn is_input(path: &Path, inputs: &[PathBuf]) -> bool {
    path.canonicalize().is_ok_and(|path| inputs.iter().any(|input| resolve_links(input) == path))
}
