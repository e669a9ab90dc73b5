//! Resolves the files that a scene refers to, and prevents an untrusted scene from reading private ones.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::encoded_image::EncodedImage;
use super::error::Cause;
use super::{limits, text};
use crate::settings::{Message, message, setting};

/// The names, in any letter case, that asset packs and 3D programs give to a texture directory beside the directory of
/// the scenes. `sourceimages` is Maya's, `tex` Cinema 4D's and Houdini's, and `maps` 3ds Max's.
const TEXTURE_DIRECTORY_NAMES: [&str; 6] = ["textures", "texture", "tex", "maps", "materials", "sourceimages"];
/// The names of the directories in which a USD project keeps its layers. The first may also contain the scene.
const PROJECT_DIRECTORY_NAMES: [&str; 7] = ["assets", "props", "geo", "geometry", "looks", "layers", "payloads"];

/// The directories from which a file may be read, besides the asset root.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Scope {
    /// The scene's directory. For files that are copied without validation.
    SceneDirectory,
    /// Also its siblings with one of the `TEXTURE_DIRECTORY_NAMES`, and the directories of a USD project. For files
    /// whose content is validated.
    TextureDirectories,
}

/// Resolves and reads the files of one scene. All paths in its fields are canonical, so they have no symlinks.
#[derive(Clone)]
pub(super) struct AssetLoader {
    pub scene_directory: PathBuf,
    asset_root: Option<PathBuf>,
    /// The directories whose conventionally named children belong to the project of a USD scene.
    project_roots: Vec<PathBuf>,
    images: FxHashMap<PathBuf, Option<EncodedImage>>,
    /// Every existing file that the scene refers to, used or not. No output may replace one.
    pub referenced_paths: Vec<PathBuf>,
    /// Those of `referenced_paths` that a reference was not allowed to read.
    pub refused_paths: Vec<PathBuf>,
    /// The files outside `scene_directory` that were read.
    pub external_paths: Vec<PathBuf>,
    pub warnings: Vec<Message>,
}

impl AssetLoader {
    pub fn new(scene_directory: PathBuf, asset_root: Option<PathBuf>) -> Self {
        Self {
            scene_directory,
            asset_root,
            project_roots: Vec::new(),
            images: FxHashMap::default(),
            referenced_paths: Vec::new(),
            refused_paths: Vec::new(),
            external_paths: Vec::new(),
            warnings: Vec::new(),
        }
    }

    #[cfg(feature = "usd")]
    /// Allows the conventional directories beside the scene's, and beside the nearest `assets` directory above it.
    pub fn allow_project_directories(&mut self) {
        let is_library =
            |path: &&Path| path.file_name().is_some_and(|name| name.eq_ignore_ascii_case(PROJECT_DIRECTORY_NAMES[0]));
        let directories = [Some(&*self.scene_directory), self.scene_directory.ancestors().find(is_library)];
        self.project_roots =
            directories.into_iter().filter_map(|directory| Some(directory?.parent()?.to_owned())).collect();
    }

    #[cfg(feature = "usd")]
    /// Resolves a USD asset path. Another file of the same name is no substitute, since other programs would not use it.
    pub fn resolve_exact_path(&mut self, name: &str) -> Result<PathBuf, Cause> {
        self.select_allowed_path(
            name,
            &[self.scene_directory.join(normalise_reference(name))],
            Scope::TextureDirectories,
        )
    }

    /// Resolves the reference `name`, which occurs in a file in `base_directory`, without reading the file.
    pub fn resolve_path(&mut self, name: &str, base_directory: &Path, scope: Scope) -> Result<PathBuf, Cause> {
        let reference = normalise_reference(name);
        let file_name = reference.rsplit('/').next().unwrap_or_default();
        // A path from the author's machine is stale, but its file is usually distributed with the scene.
        let scene_directory = &self.scene_directory;
        let mut paths: Vec<PathBuf> =
            [base_directory, scene_directory, &scene_directory.join("textures"), &scene_directory.join("../textures")]
                .into_iter()
                .chain(self.asset_root.as_deref())
                .map(|directory| directory.join(file_name))
                .collect();
        paths.insert(0, base_directory.join(&reference));
        self.select_allowed_path(name, &paths, scope)
    }

    /// Returns the first of the `candidates` for `name` that exists and may be read.
    fn select_allowed_path(&mut self, name: &str, candidates: &[PathBuf], scope: Scope) -> Result<PathBuf, Cause> {
        if is_network_address(name) {
            return Err(create_asset_error(name, "is a network address, and those are never fetched"));
        }
        let mut reason = Message::from("was not found");
        for path in candidates.iter().filter_map(|path| find_file(path)) {
            self.referenced_paths.push(path.clone());
            if self.is_allowed(&path, scope) {
                return Ok(path);
            }
            self.refused_paths.push(path);
            reason = message!(
                "lies outside the scene's directory; if you trust it, name a directory that contains it with ",
                setting("asset-root"),
            );
        }
        Err(create_asset_error(name, reason))
    }

    /// Reads at most `max_length` bytes of the `path` that [`Self::resolve_path`] returned for `name`.
    pub fn read_file(&mut self, name: &str, path: &Path, max_length: u64) -> Result<Bytes, Cause> {
        if !path.starts_with(&self.scene_directory) && !self.external_paths.iter().any(|other| other == path) {
            self.external_paths.push(path.to_owned());
        }
        read_prefix(path, max_length).map_err(|error| create_asset_error(name, format!("cannot be read: {error}")))
    }

    /// Resolves and reads the image `name`. Adds a warning if that fails.
    pub fn load_image(&mut self, name: &str, base_directory: &Path) -> Option<EncodedImage> {
        let result = self.resolve_path(name, base_directory, Scope::TextureDirectories).and_then(|path| {
            if !self.images.contains_key(&path) {
                let image = EncodedImage::from_bytes(&path, self.read_file(name, &path, u64::MAX)?);
                self.images.insert(path.clone(), image);
            }
            self.images[&path].clone().ok_or_else(|| create_asset_error(name, "is not an image"))
        });
        result.map_err(|cause| self.warnings.push(message!("skipped a texture: ", cause.to_message()))).ok()
    }

    /// `path` is canonical, so a symlink is judged by its target.
    fn is_allowed(&self, path: &Path, scope: Scope) -> bool {
        let is_in_child = |parent_directory: &Path, child_names: &[&str]| {
            let directory_name = strip_prefix_unless_hidden(path, parent_directory).and_then(|rest| rest.iter().next());
            directory_name.is_some_and(|name| child_names.iter().any(|other| name.eq_ignore_ascii_case(other)))
        };
        let project_roots = || self.project_roots.iter().map(PathBuf::as_path);
        let is_in_conventional_directory = || {
            project_roots().chain(self.scene_directory.parent()).any(|root| is_in_child(root, &TEXTURE_DIRECTORY_NAMES))
                || project_roots().any(|root| is_in_child(root, &PROJECT_DIRECTORY_NAMES))
        };
        self.asset_root.as_ref().is_some_and(|asset_root| path.starts_with(asset_root))
            || strip_prefix_unless_hidden(path, &self.scene_directory).is_some()
            || scope == Scope::TextureDirectories && is_in_conventional_directory()
    }
}

/// Reads at most the first `max_length` bytes of a file. Page faults dominate the time, so chunks are read in parallel.
pub(super) fn read_prefix(path: &Path, max_length: u64) -> io::Result<Bytes> {
    const CHUNK_LENGTH: usize = 4 << 20;
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() {
        return fs::read(path).map(Bytes::from);
    }
    let mut bytes: Vec<u8> =
        limits::allocate_zeroed(metadata.len().min(max_length) as usize).map_err(io::Error::other)?;
    bytes.par_chunks_mut(CHUNK_LENGTH).enumerate().try_for_each(|(chunk_index, chunk)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((chunk_index * CHUNK_LENGTH) as u64))?;
        file.read_exact(chunk)
    })?;
    Ok(bytes.into())
}

fn create_asset_error(name: &str, reason: impl Into<Message>) -> Cause {
    Cause::Asset { name: name.to_owned(), reason: Box::new(reason.into()) }
}

/// Removes a `file://` scheme, and converts Windows path separators.
fn normalise_reference(name: &str) -> String {
    name.strip_prefix("file://").unwrap_or(name).replace('\\', "/")
}

/// Whether `name` is a URL or a UNC path. One letter before the colon is a drive.
pub(super) fn is_network_address(name: &str) -> bool {
    let is_url = name.split_once("://").is_some_and(|(scheme, _)| scheme.len() > 1 && scheme != "file");
    is_url || cfg!(windows) && normalise_reference(name).starts_with("//")
}

/// Returns `path` relative to `directory`, unless a component starts with a dot, as those of keys and settings do.
fn strip_prefix_unless_hidden<'a>(path: &'a Path, directory: &Path) -> Option<&'a Path> {
    let is_hidden = |component: &OsStr| component.as_encoded_bytes().starts_with(b".");
    path.strip_prefix(directory).ok().filter(|relative_path| !relative_path.iter().any(is_hidden))
}

/// Returns the canonical path of a regular file. Reading a pipe or a device could block or never end.
fn find_file(path: &Path) -> Option<PathBuf> {
    resolve_case_insensitively(path)?.canonicalize().ok().filter(|path| path.is_file())
}

/// References in scenes from Windows or macOS often differ from the file names in letter case.
fn resolve_case_insensitively(path: &Path) -> Option<PathBuf> {
    let to_lowercase = |name: &OsStr| text::decode_text(name.as_encoded_bytes()).to_lowercase();
    let existing_ancestor = path.ancestors().find(|ancestor| ancestor.exists())?;
    path.strip_prefix(existing_ancestor).ok()?.iter().try_fold(existing_ancestor.to_owned(), |directory, component| {
        let expected_name = to_lowercase(component);
        let entry_names = fs::read_dir(&directory).ok()?.flatten().map(|entry| entry.file_name());
        let matching_names = entry_names.filter(|name| is_same_name(&expected_name, &to_lowercase(name)));
        Some(directory.join(matching_names.min_by_key(|name| (to_lowercase(name) != expected_name, name.clone()))?))
    })
}

/// A character that was decoded as Latin-1 matches any character of another code page, such as a Cyrillic one.
fn is_same_name(expected_name: &str, actual_name: &str) -> bool {
    let is_match = |(expected, actual): (char, char)| {
        expected == actual || matches!(expected, '\u{80}'..='\u{ff}') && actual > '\u{ff}'
    };
    expected_name.chars().count() == actual_name.chars().count()
        && expected_name.chars().zip(actual_name.chars()).all(is_match)
}
