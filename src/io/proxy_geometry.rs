//! Reads the polylines and the motions of a document, which only a run with proxies needs.

use std::path::Path;

use super::document::{Document, ReadOptions, Source, read_document};
use super::error::{Error, ParseError};
use crate::settings::message;

/// Reads a file of proxies, which may have polylines and no triangles.
pub(crate) fn read_proxies(path: &Path, options: &ReadOptions) -> Result<Document, Error> {
    let mut document = read_document(path, options)?;
    document.read_polylines().and_then(|()| document.read_motions()).map_err(|error| error.with_path(path))?;
    Ok(document)
}

impl Document {
    /// Adds the lines of an OBJ or glTF file to the scene's polylines, and the animations of a glTF file to its motions.
    ///
    /// What cannot be read gives a warning. A second call does nothing.
    pub fn load_proxy_geometry(&mut self) {
        if std::mem::replace(&mut self.has_proxy_geometry, true) {
            return;
        }
        if let Err(error) = self.read_polylines() {
            self.warnings.push(message!("the scene's lines are ignored: {error}"));
        }
        if let Err(error) = self.read_motions() {
            self.warnings.push(message!("stamps ignore the scene's animation: {error}"));
        }
    }

    fn read_polylines(&mut self) -> Result<(), ParseError> {
        let polylines = match &self.source {
            Source::Gltf(source) => source.read_polylines()?,
            Source::Mesh(source) if let Some(text) = &source.text => text.read_polylines(&self.scene.positions)?,
            Source::Mesh(_) => Vec::new(),
        };
        self.scene.polylines.extend(polylines);
        Ok(())
    }

    fn read_motions(&mut self) -> Result<(), ParseError> {
        if let Source::Gltf(source) = &self.source {
            let motions = source.read_motions(&self.scene)?;
            self.scene.motions.extend(motions);
        }
        Ok(())
    }
}
