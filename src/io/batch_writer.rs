//! Writes a document with added meshes that arrive in batches, and keeps only one batch in memory.

use std::path::Path;

use super::document::{Document, deduplicate_warnings};
use super::document_writer::{WriteOptions, WriteSummary, select_valid_meshes};
use super::error::Error;
use super::format::OutputFormat;
use super::output::OutputFiles;
use super::spool::Spool;
use crate::scene::AddedMesh;

impl Document {
    /// As [`write`](Self::write), for still meshes that all lie in the box of `corners`.
    ///
    /// A USD layer is built in memory, so it holds all batches at once.
    pub(crate) fn write_batches<E: From<Error>>(
        &self,
        path: &Path,
        corners: &[[f64; 3]],
        batches: impl Iterator<Item = Result<Vec<AddedMesh>, E>>,
        options: &WriteOptions,
    ) -> Result<WriteSummary, E> {
        self.check_output(path)?;
        let (mut files, mut summary, spool) =
            (OutputFiles::new(path, &self.inputs), WriteSummary::default(), Spool::new(path)?);
        let chunks = match OutputFormat::from_path(path)? {
            #[cfg(feature = "usd")]
            OutputFormat::Usd(_) => {
                let batches: Vec<_> = batches.collect::<Result<_, _>>()?;
                return Ok(self.write(path, &Vec::from_iter(batches.into_iter().flatten()), options)?);
            }
            OutputFormat::Obj => {
                let mut writer = self.create_obj_writer(options, &mut summary)?;
                let mut additions = writer.begin_additions(corners);
                for batch in batches {
                    let meshes: Vec<_> = batch?.iter().flat_map(AddedMesh::expand_instances).collect();
                    writer.append_batch(&mut additions, &select_valid_meshes(&meshes, path)?);
                    spool.spill_chunks(&mut writer.chunks)?;
                }
                let (chunks, byte_count) = writer.finish(additions, &mut files);
                summary.bytes_added = byte_count as u64;
                chunks
            }
            format @ (OutputFormat::Gltf | OutputFormat::Glb) => {
                let mut writer = self.create_gltf_writer(false, options, &mut files, &mut summary);
                let mut additions =
                    writer.begin_additions(corners, options.compress, self.uses_instance_arrays(options));
                for batch in batches {
                    writer.append_batch(&mut additions, &select_valid_meshes(&batch?, path)?);
                    spool.spill_chunks(&mut writer.builder.chunks)?;
                }
                summary.bytes_added = writer.finish_additions(additions) as u64;
                summary.warnings.append(&mut writer.builder.warnings);
                match format {
                    OutputFormat::Gltf => writer.builder.into_text(&mut files),
                    _ => writer.builder.into_glb().map_err(|error| error.with_path(path))?,
                }
            }
        };
        files.write(&chunks)?;
        Ok(WriteSummary { warnings: deduplicate_warnings(&summary.warnings), ..summary })
    }
}
