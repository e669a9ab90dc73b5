//! A scene together with its source file.

use std::path::{Path, PathBuf};

use bytes::Bytes;
use rustc_hash::FxHashSet;

use super::assets::{self, AssetLoader};
use super::error::{Error, ParseError};
use super::format::InputFormat;
use super::model::{Model, Shading};
use super::pbr_material::PbrMaterial;
use super::staged_file::get_directory;
use super::text::sanitize_text;
#[cfg(feature = "usd")]
use super::usd;
use super::{gltf, limits, obj, ply, stl};
use crate::scene::{Frame, Scene};
use crate::settings::Message;

/// The options of [`read`].
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    /// A directory besides the scene's from which its buffers, material libraries and textures may be read.
    pub asset_root: Option<PathBuf>,
    /// Whether the meshes of a previous run are part of the scene. Otherwise they are removed.
    pub keep_snow: bool,
    /// The vertex attributes to read into [`Scene::attributes`]: attributes of glTF, vertex properties of PLY, primvars
    /// of USD or colour sets of FBX. The suffix `.r`, `.g`, `.b` or `.a` selects a component, by default the first.
    pub attribute_names: Vec<String>,
}

/// A scene, with the source data that writing it preserves.
pub struct Document {
    /// The triangles. Writing relies on them being as they were read, so change only a copy.
    pub scene: Scene,
    /// The files that were missing and the data that was skipped.
    pub warnings: Vec<Message>,
    pub(super) source: Source,
    pub(super) inputs: Vec<PathBuf>,
    refused_files: Vec<PathBuf>,
    external_files: Vec<PathBuf>,
    pub(super) label: Option<String>,
    pub(super) has_proxy_geometry: bool,
}

pub(super) enum Source {
    Gltf(gltf::Source),
    /// A file of another format, or a generated scene.
    Mesh(Box<MeshSource>),
}

#[derive(Default)]
pub(super) struct MeshSource {
    pub shading: Shading,
    /// The text of an OBJ file.
    pub text: Option<obj::Source>,
    /// The objects that are not in the scene, but that an output keeps as hidden objects.
    pub hidden_model: Option<Model>,
    declared_frame: Option<Frame>,
    #[cfg(feature = "usd")]
    pub stage: Option<usd::Source>,
}

/// Reads a `.glb`, `.gltf`, `.usd`, `.usda`, `.usdc`, `.usdz`, `.fbx`, `.obj`, `.ply` or `.stl` file.
///
/// A file that is damaged, exceeds the [`limits`] or has no triangles is an error. A missing material library or
/// texture is a warning.
pub fn read(path: &Path, options: &ReadOptions) -> Result<Document, Error> {
    let document = read_document(path, options)?;
    if document.scene.triangles.is_empty() { Err(Error::NoTriangles { path: path.to_owned() }) } else { Ok(document) }
}

/// As [`read`], but the file need not have triangles.
pub(super) fn read_document(path: &Path, options: &ReadOptions) -> Result<Document, Error> {
    let create_read_error = |path: &Path, cause| Error::Read { path: path.to_owned(), cause };
    let canonicalize_path = |path: &Path| path.canonicalize().map_err(|cause| create_read_error(path, cause));
    let format = InputFormat::from_path(path)?;
    let bytes = match format {
        // A stage reads its own layers, so this only checks that the file can be read.
        #[cfg(feature = "usd")]
        InputFormat::Usd => assets::read_prefix(path, 1),
        _ => assets::read_prefix(path, u64::MAX),
    };
    let bytes = bytes.map_err(|cause| create_read_error(path, cause))?;
    let mut assets = AssetLoader::new(
        canonicalize_path(get_directory(path))?,
        options.asset_root.as_deref().map(canonicalize_path).transpose()?,
    );
    assets.referenced_paths.push(canonicalize_path(path)?);

    let (scene, source) = parse_scene(format, bytes, &mut assets, options).map_err(|error| error.with_path(path))?;
    let label = match &source {
        Source::Gltf(source) => source.get_label(),
        #[cfg(feature = "usd")]
        Source::Mesh(source) if let Some(stage) = &source.stage => stage.label.clone(),
        Source::Mesh(source) => source.text.as_ref().and_then(|text| text.label.clone()),
    };
    Ok(Document {
        scene,
        warnings: deduplicate_warnings(&assets.warnings),
        source,
        inputs: assets.referenced_paths,
        refused_files: assets.refused_paths,
        external_files: assets.external_paths,
        label,
        has_proxy_geometry: false,
    })
}

fn parse_scene(
    format: InputFormat,
    bytes: Bytes,
    assets: &mut AssetLoader,
    &ReadOptions { keep_snow, ref attribute_names, .. }: &ReadOptions,
) -> Result<(Scene, Source), ParseError> {
    let wrap_model =
        |model: Model, source| (model.scene, Source::Mesh(Box::new(MeshSource { shading: model.shading, ..source })));
    let (mut scene, source) = match format {
        #[cfg(feature = "fbx")]
        InputFormat::Fbx => {
            let file = super::fbx::read_fbx(&bytes, assets, attribute_names)?;
            wrap_model(
                file.model,
                MeshSource {
                    hidden_model: file.hidden_model,
                    declared_frame: Some(file.frame),
                    ..MeshSource::default()
                },
            )
        }
        InputFormat::Gltf => {
            let source = gltf::Source::open(bytes, assets, keep_snow)?;
            let cameras = source.read_cameras(&mut assets.warnings)?;
            let model = source.flatten(gltf::AttributeSet::Scene(attribute_names))?;
            assets.warnings.extend(gltf::collect_missing_alpha_warnings(&model));
            (Scene { cameras, ..model.scene }, Source::Gltf(source))
        }
        InputFormat::Obj => {
            let (model, text) = obj::read_obj(&bytes, assets, keep_snow)?;
            wrap_model(model, MeshSource { text: Some(text), ..MeshSource::default() })
        }
        #[cfg(feature = "usd")]
        InputFormat::Usd => {
            let (model, stage) = usd::read_usd(assets.referenced_paths[0].clone(), assets, keep_snow, attribute_names)?;
            wrap_model(
                model,
                MeshSource { declared_frame: Some(stage.frame), stage: Some(stage), ..MeshSource::default() },
            )
        }
        InputFormat::Ply => wrap_model(ply::read_ply(&bytes, assets, attribute_names)?, MeshSource::default()),
        InputFormat::Stl => wrap_model(stl::read_stl(&bytes, &mut assets.warnings)?, MeshSource::default()),
    };
    limits::check_count("triangles", scene.triangle_count(), limits::MAX_TRIANGLES)
        .map_err(|cause| cause.at("the scene"))?;
    scene.attributes.iter_mut().zip(attribute_names).for_each(|(attribute, name)| attribute.name.clone_from(name));
    scene.objects.iter_mut().for_each(|object| object.name = sanitize_text(&object.name));
    Ok((scene, source))
}

impl Document {
    /// A document for a scene that was built in memory. It is written like a PLY file.
    pub fn from_scene(scene: Scene) -> Self {
        Self::from_generated_scene(scene, Vec::new(), None, &[])
    }

    /// As [`from_scene`](Self::from_scene), with a normal for each position or none, and the files that it came from.
    pub(crate) fn from_generated_scene(
        scene: Scene,
        normals: Vec<[f32; 3]>,
        label: Option<String>,
        inputs: &[PathBuf],
    ) -> Self {
        let shading = Shading { materials: scene.materials.iter().map(PbrMaterial::from).collect(), normals };
        let inputs = inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
        Self {
            scene,
            warnings: Vec::new(),
            source: Source::Mesh(Box::new(MeshSource { shading, ..MeshSource::default() })),
            inputs,
            refused_files: Vec::new(),
            external_files: Vec::new(),
            label,
            has_proxy_geometry: false,
        }
    }

    /// The terrain metadata, as one line of text. It is kept in every output.
    pub(crate) fn label(&self) -> Option<&str> {
        self.label.as_deref()
    }

    /// The [note](crate::scene::AddedMesh::note) of the meshes that a previous run added.
    pub fn note(&self) -> Option<&str> {
        match &self.source {
            Source::Gltf(source) => source.note.as_deref(),
            #[cfg(feature = "usd")]
            Source::Mesh(source) if let Some(stage) = &source.stage => stage.note.as_deref(),
            Source::Mesh(source) => source.text.as_ref()?.note.as_deref(),
        }
    }

    /// The unit and up axis that a USD or FBX file declares. [`scene`](Self::scene) is in those coordinates.
    ///
    /// [`Input::resolve_settings`](crate::Input::resolve_settings) makes them the defaults of a run.
    pub fn declared_frame(&self) -> Option<Frame> {
        match &self.source {
            Source::Gltf(_) => None,
            Source::Mesh(source) => source.declared_frame,
        }
    }

    /// The canonical paths of the file, first, and of those that it refers to.
    pub fn inputs(&self) -> &[PathBuf] {
        &self.inputs
    }

    /// The [`inputs`](Self::inputs) without those that the scene may not read. Only these may be sent elsewhere.
    pub(crate) fn list_readable_inputs(&self) -> Vec<PathBuf> {
        let is_readable = |path: &&PathBuf| !self.refused_files.contains(path) || self.external_files.contains(path);
        self.inputs.iter().filter(is_readable).cloned().collect()
    }

    /// The canonical paths of the files outside the scene's directory that were read, and that an output may contain.
    pub fn external_files(&self) -> &[PathBuf] {
        &self.external_files
    }
}

/// Removes duplicates from `warnings`, and control characters from their text.
pub(super) fn deduplicate_warnings(warnings: &[Message]) -> Vec<Message> {
    let mut unique_warnings = FxHashSet::default();
    warnings
        .iter()
        .filter(|warning| unique_warnings.insert(*warning))
        .map(|warning| warning.escape_text(sanitize_text))
        .collect()
}
