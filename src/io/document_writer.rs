//! Writes a document with added meshes, in each of the output formats.

use std::path::Path;

use rayon::prelude::*;

use super::document::{Document, MeshSource, Source, deduplicate_warnings};
use super::error::{Cause, Error};
use super::format::OutputFormat;
use super::frames::{extract_frame, format_frame_path, resolve_fading};
use super::model::{Model, check_indices};
use super::output::{self, OutputFiles};
use super::spool::Chunk;
#[cfg(feature = "usd")]
use super::{format::UsdEncoding, usd};
use super::{gltf, limits, obj};
use crate::scene::{AddedMesh, BakedSnow, Frame, Scene};
use crate::settings::{Message, Settings, message};

/// The options of [`Document::write`].
#[derive(Clone, Copy, Debug, Default)]
pub struct WriteOptions {
    /// Whether to leave the scene out, and write only the added meshes.
    pub snow_only: bool,
    /// The unit and up axis of the input. It is used when another format becomes glTF, which is metres with Y up.
    /// See [`Document::declared_frame`].
    pub frame: Frame,
    /// Whether to quantize the added meshes and compress them with meshopt. Only glTF can hold that.
    pub compress: bool,
    /// Whether to write instances with `EXT_mesh_gpu_instancing`, or as PointInstancers in USD. An input that uses
    /// the one of the output implies it.
    pub gpu_instancing: bool,
    /// The number of frames to write as numbered files, if the output's name has a run of `#`.
    pub frame_count: Option<usize>,
}

impl From<&Settings> for WriteOptions {
    fn from(settings: &Settings) -> Self {
        let &Settings { snow_only, compress, gpu_instancing, .. } = settings;
        Self { snow_only, compress, gpu_instancing, frame: settings.frame(), frame_count: settings.frames }
    }
}

/// The result of writing a file.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WriteSummary {
    /// The size of the added meshes, their nodes and their textures in the output. In USD it is an estimate.
    pub bytes_added: u64,
    /// The data and the options that the output format does not support.
    pub warnings: Vec<Message>,
}

impl Document {
    /// Checks, before the simulation, that [`write`](Self::write) will accept `path`.
    pub fn check_output(&self, path: &Path) -> Result<(), Error> {
        let format = OutputFormat::from_path(path)?;
        self.check_side_output(path)?;
        match (format, &self.source) {
            #[cfg(feature = "usd")]
            (OutputFormat::Usd(UsdEncoding::Text | UsdEncoding::Crate), Source::Mesh(source))
                if let Some(stage) = &source.stage =>
            {
                stage.format_sublayer_path(path).map(drop).map_err(|error| error.with_path(path))
            }
            _ => Ok(()),
        }
    }

    /// Checks that a file of any kind can be written at `path` without replacing any part of the input.
    pub fn check_side_output(&self, path: &Path) -> Result<(), Error> {
        output::check_writable(path, &self.inputs)
    }

    /// Writes the scene and the `added` meshes, atomically, in the format that the extension of `path` names.
    ///
    /// A `.gltf` gets a `.bin` beside it, and an `.obj` gets an `.mtl` and a directory of textures. A USD
    /// layer gets that directory too, and sublayers a USD input. See [`WriteOptions::frame_count`] for numbered files.
    pub fn write(&self, path: &Path, added: &[AddedMesh], options: &WriteOptions) -> Result<WriteSummary, Error> {
        self.write_with_bake(path, added, None, options)
    }

    /// As [`write`](Self::write). With `baked` the format must be glTF, and any ground must be the last of `added`.
    pub(crate) fn write_with_bake(
        &self,
        path: &Path,
        added: &[AddedMesh],
        baked: Option<&BakedSnow>,
        options: &WriteOptions,
    ) -> Result<WriteSummary, Error> {
        let added = select_valid_meshes(added, path)?.into_iter();
        let can_fade = matches!(OutputFormat::from_path(path)?, OutputFormat::Gltf | OutputFormat::Glb);
        let added: Vec<_> = added.map(|mesh| resolve_fading(mesh, can_fade)).collect();
        let Some(frame_count) = options.frame_count.filter(|_| format_frame_path(path, 1).is_some()) else {
            return self.write_file(path, added.iter().map(AsRef::as_ref).collect(), baked, options);
        };
        let mut summary = WriteSummary::default();
        for (frame, frame_path) in (1..=frame_count).map_while(|frame| Some((frame, format_frame_path(path, frame)?))) {
            let stills: Vec<_> = added.par_iter().map(|mesh| extract_frame(mesh, frame, can_fade)).collect();
            let WriteSummary { bytes_added, warnings } =
                self.write_file(&frame_path, stills.iter().collect(), baked, options)?;
            summary = WriteSummary { bytes_added: summary.bytes_added + bytes_added, warnings };
        }
        Ok(summary)
    }

    fn write_file(
        &self,
        path: &Path,
        added: Vec<&AddedMesh>,
        baked: Option<&BakedSnow>,
        options: &WriteOptions,
    ) -> Result<WriteSummary, Error> {
        self.check_output(path)?;
        let mut files = OutputFiles::new(path, &self.inputs);
        let mut summary = WriteSummary::default();
        let chunks = match OutputFormat::from_path(path)? {
            OutputFormat::Obj => self.build_obj(&added, options, &mut files, &mut summary)?,
            OutputFormat::Gltf => {
                self.build_gltf(&added, baked, options, &mut files, &mut summary)?.into_text(&mut files)
            }
            #[cfg(feature = "usd")]
            OutputFormat::Usd(encoding) => self.build_usd(encoding, &added, options, &mut files, &mut summary)?,
            OutputFormat::Glb => self
                .build_gltf(&added, baked, options, &mut files, &mut summary)?
                .into_glb()
                .map_err(|error| error.with_path(path))?,
        };
        files.write(&chunks)?;
        summary.warnings = deduplicate_warnings(&summary.warnings);
        Ok(summary)
    }

    /// Starts a glTF output with the scene.
    pub(super) fn create_gltf_writer(
        &self,
        is_baked: bool,
        options: &WriteOptions,
        files: &mut OutputFiles,
        summary: &mut WriteSummary,
    ) -> gltf::SceneWriter {
        let mut writer = match &self.source {
            Source::Gltf(_) if options.snow_only => gltf::SceneWriter::new(Frame::default()),
            Source::Gltf(source) => gltf::SceneWriter::from_source(source, &self.scene, files),
            Source::Mesh(..) if options.snow_only => gltf::SceneWriter::new(options.frame),
            Source::Mesh(source) => {
                let model = source.generate_normals(&self.scene, &mut summary.warnings);
                let (scene, shading) =
                    model.as_ref().map_or((&self.scene, &source.shading), |model| (&model.scene, &model.shading));
                // Each copy of a mesh has its own baked snow.
                let flat_model = is_baked.then(|| {
                    (Scene { cameras: scene.cameras.clone(), ..scene.flatten().into_owned() }, shading.flatten(scene))
                });
                let (scene, shading) =
                    flat_model.as_ref().map_or((scene, shading), |(scene, shading)| (scene, shading));
                gltf::ModelWriter::new(options.frame, options.gpu_instancing).write(
                    scene,
                    shading,
                    source.hidden_model.as_ref(),
                )
            }
        };
        self.label.iter().for_each(|label| writer.set_label(label));
        writer
    }

    fn build_gltf(
        &self,
        added: &[&AddedMesh],
        baked: Option<&BakedSnow>,
        options: &WriteOptions,
        files: &mut OutputFiles,
        summary: &mut WriteSummary,
    ) -> Result<gltf::Builder, Error> {
        let mut writer = self.create_gltf_writer(baked.is_some(), options, files, summary);
        let baked = baked.filter(|_| !options.snow_only);
        let ground_count = usize::from(baked.is_some_and(|baked| !baked.ground_triangles.is_empty()));
        let (added, ground) = added.split_at(added.len().saturating_sub(ground_count));
        let mut byte_count = writer.append_meshes(added, options.compress, self.uses_instance_arrays(options));
        if let Some(baked) = baked {
            // Compression would reorder the triangles of the ground.
            byte_count += writer.append_meshes(ground, false, false);
            let result = writer.append_bake(baked, &self.scene, matches!(self.source, Source::Mesh(_)));
            byte_count += result.map_err(|error| error.with_path(files.path))?;
        }
        summary.bytes_added = byte_count as u64;
        summary.warnings.append(&mut writer.builder.warnings);
        Ok(writer.builder)
    }

    /// Starts an OBJ output with the scene.
    pub(super) fn create_obj_writer(
        &self,
        options: &WriteOptions,
        summary: &mut WriteSummary,
    ) -> Result<obj::Writer, Error> {
        if options.compress {
            summary.warnings.push("OBJ cannot be compressed; write .glb for that".into());
        }
        let mut writer = obj::Writer::default();
        // A copy of an OBJ's text includes its label.
        if options.snow_only || !matches!(&self.source, Source::Mesh(source) if source.text.is_some()) {
            self.label.iter().for_each(|label| writer.write_label(label));
        }
        match &self.source {
            _ if options.snow_only => {}
            Source::Mesh(source) if let Some(text) = &source.text => writer.copy_source(text),
            Source::Mesh(source) => {
                if let Some(model) = &source.hidden_model {
                    let count = model.scene.objects.len();
                    summary
                        .warnings
                        .push(message!("OBJ cannot hide objects, so the input's hidden nodes ({count}) were omitted"));
                }
                writer.write_scene(&self.scene.flatten(), &source.shading.flatten(&self.scene), &mut summary.warnings);
            }
            Source::Gltf(source) => {
                let Model { scene, shading } = self.read_gltf_model(source, &mut summary.warnings)?;
                writer.write_scene(&scene.flatten(), &shading.flatten(&scene), &mut summary.warnings);
            }
        }
        Ok(writer)
    }

    fn build_obj(
        &self,
        added: &[&AddedMesh],
        options: &WriteOptions,
        files: &mut OutputFiles,
        summary: &mut WriteSummary,
    ) -> Result<Vec<Chunk>, Error> {
        let mut writer = self.create_obj_writer(options, summary)?;
        if added.iter().any(|mesh| mesh.animation.is_some()) {
            summary
                .warnings
                .push("OBJ cannot be animated, so it has the last frame; put # in its name for numbered files".into());
        }
        // OBJ has no instances.
        let (instanced_meshes, mut added): (Vec<&AddedMesh>, Vec<_>) =
            added.iter().partition(|mesh| !mesh.instances.is_empty());
        let expanded_meshes: Vec<AddedMesh> =
            instanced_meshes.into_iter().flat_map(AddedMesh::expand_instances).collect();
        added.extend(&expanded_meshes);
        let mut additions = writer.begin_additions(added.iter().flat_map(|mesh| &mesh.positions));
        writer.append_batch(&mut additions, &added);
        let (chunks, bytes_added) = writer.finish(additions, files);
        summary.bytes_added = bytes_added as u64;
        Ok(chunks)
    }

    #[cfg(feature = "usd")]
    fn build_usd(
        &self,
        encoding: UsdEncoding,
        added: &[&AddedMesh],
        options: &WriteOptions,
        files: &mut OutputFiles,
        summary: &mut WriteSummary,
    ) -> Result<Vec<Chunk>, Error> {
        if options.compress {
            summary.warnings.push("USD cannot be compressed with meshopt; write .glb for that".into());
        }
        let path = files.path;
        let stage = match &self.source {
            Source::Mesh(source) => source.stage.as_ref(),
            Source::Gltf(_) => None,
        };
        let sublayer = stage.filter(|_| encoding != UsdEncoding::Package && !options.snow_only);
        let mut writer = match sublayer {
            Some(stage) => usd::Writer::from_source(encoding, files, stage).map_err(|error| error.with_path(path))?,
            None => usd::Writer::new(encoding, files, stage.map_or(options.frame, |stage| stage.frame)),
        };
        writer.uses_point_instancers =
            self.uses_instance_arrays(options) || stage.is_some_and(|stage| stage.has_point_instancer);
        self.label.iter().for_each(|label| writer.set_label(label));
        match &self.source {
            _ if options.snow_only || sublayer.is_some() => {}
            Source::Gltf(source) => {
                let Model { scene, shading } = self.read_gltf_model(source, &mut summary.warnings)?;
                writer.write_scene(&scene, &shading, false);
            }
            Source::Mesh(source) => {
                let warning =
                    "a .usdz holds a static conversion of the input; write .usdc or .usda to keep the input as it is";
                summary.warnings.extend(stage.map(|_| warning.into()));
                match source.generate_normals(&self.scene, &mut summary.warnings) {
                    Some(model) => writer.write_scene(&model.scene, &model.shading, false),
                    None => writer.write_scene(&self.scene, &source.shading, false),
                }
                source.hidden_model.iter().for_each(|model| writer.write_scene(&model.scene, &model.shading, true));
            }
        }
        if sublayer.is_none() && !options.snow_only {
            self.scene.cameras.iter().for_each(|camera| writer.write_camera(camera));
        }
        writer.write_added_meshes(added);
        let (bytes, bytes_added, warnings) = writer.finish().map_err(|cause| cause.at("the layer").with_path(path))?;
        summary.bytes_added = bytes_added as u64;
        summary.warnings.extend(warnings);
        Ok(vec![bytes.into()])
    }

    /// Whether copies are written with `EXT_mesh_gpu_instancing`, or as PointInstancers.
    pub(super) fn uses_instance_arrays(&self, options: &WriteOptions) -> bool {
        options.gpu_instancing || self.has_gpu_instances()
    }

    /// Whether the input uses `EXT_mesh_gpu_instancing`.
    pub(crate) fn has_gpu_instances(&self) -> bool {
        matches!(&self.source, Source::Gltf(source) if source.uses_gpu_instancing())
    }

    /// Reads the scene of `source` again with its shading, for an output of another format.
    fn read_gltf_model(&self, source: &gltf::Source, warnings: &mut Vec<Message>) -> Result<Model, Error> {
        warnings.extend(source.list_conversion_warnings());
        source.flatten(gltf::AttributeSet::Shading).map_err(|error| error.with_path(&self.inputs[0]))
    }
}

impl MeshSource {
    /// Returns `scene` with the normals of an OBJ's smoothing groups if it has any, for an output of another format.
    fn generate_normals(&self, scene: &Scene, warnings: &mut Vec<Message>) -> Option<Model> {
        let text = self.text.as_ref()?;
        warnings.extend(text.list_conversion_warnings());
        text.generate_normals(scene, &self.shading)
    }
}

/// Returns those of `meshes` that have triangles, or an error if one of them cannot be written to `path`.
pub(super) fn select_valid_meshes<'a>(meshes: &'a [AddedMesh], path: &Path) -> Result<Vec<&'a AddedMesh>, Error> {
    let meshes: Vec<_> = meshes.iter().filter(|mesh| !mesh.triangles.is_empty()).collect();
    for mesh in meshes.iter().flat_map(|&mesh| [mesh].into_iter().chain(&mesh.lods)) {
        validate_added_mesh(mesh)
            .map_err(|cause| cause.at(format_args!("added mesh \"{}\"", mesh.name)).with_path(path))?;
    }
    Ok(meshes)
}

fn validate_added_mesh(mesh: &AddedMesh) -> Result<(), Cause> {
    let count = mesh.positions.len();
    let lengths = [mesh.normals.len(), mesh.uvs.len(), mesh.opacities.len(), mesh.depths.len()];
    let has_other_vertices = mesh.animation.as_ref().is_some_and(|animation| animation.arrival_times.len() != count);
    if has_other_vertices || lengths.iter().any(|&length| length != 0 && length != count) {
        return Err(Cause::malformed("an attribute does not have one value for each position"));
    }
    check_indices(mesh.triangles.as_flattened(), count)?;
    mesh.positions.par_iter().find_map_first(|&position| limits::check_position(position).err()).map_or(Ok(()), Err)
}
