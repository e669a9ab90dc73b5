//! Opens a scene or an elevation raster, and applies the defaults of terrains.

use std::path::Path;

use super::error::Error;
use super::paint::list_attribute_names;
use crate::io::{self, Document, ReadOptions};
use crate::scene::{Frame, Georeference, Up};
use crate::settings::{Angle, Length, Message, Point, Settings};
use crate::terrain::{self, Grid, Meshing, Metadata, Raster, SEA_MATERIAL, Source};

/// The input of a run: a document, and its terrain metadata if it has any.
pub struct Input {
    /// The scene. A raster is meshed as by `snowlay terrain heightmap`.
    pub document: Document,
    /// The georeferenced grid of a raster, or of a mesh that `snowlay terrain` wrote.
    pub grid: Option<Grid>,
    terrain_metadata: Option<Metadata>,
}

impl Input {
    /// Reads a mesh file or a raster, with the `asset_root`, `keep_snow`, `paint`, `unit` and `up` of `settings`.
    pub fn open(path: &Path, settings: &Settings) -> Result<Self, Error> {
        let document = if !terrain::is_raster(path) {
            let (asset_root, attribute_names) = (settings.asset_root.clone(), list_attribute_names(&settings.paint));
            io::read(path, &ReadOptions { asset_root, keep_snow: settings.keep_snow, attribute_names })?
        } else if settings.frame() == Frame::default() {
            mesh_raster(path).map_err(|error| convert_raster_error(path, error))?
        } else {
            return Err(Error::RasterFrame(path.to_owned()));
        };
        Ok(Self::new(document, settings))
    }

    /// Wraps a document that is already in memory, such as a terrain's.
    pub fn new(mut document: Document, settings: &Settings) -> Self {
        if settings.iter_proxy_patterns().next().is_some() {
            document.load_proxy_geometry();
        }
        let (terrain_metadata, has_default_frame) =
            (Metadata::from_document(&document), settings.frame() == Frame::default());
        document.scene.is_frame_known |= terrain_metadata.is_some();
        let grid = match &terrain_metadata {
            Some(Metadata::Terrain { grid, .. }) if has_default_frame && grid.validate().is_ok() => Some(grid.clone()),
            _ => None,
        };
        if let Some(grid) = &grid {
            let (origin, epsg) = (grid.origin(), grid.crs.epsg);
            document.scene.georeference =
                Georeference { origin, metres_per_unit: grid.crs.metres_per_unit(origin), epsg };
        }
        Self { document, grid, terrain_metadata }
    }

    /// Returns `requested` with the defaults of the file: the unit and up axis that it declares, radial up for a
    /// planet, and a bare sea and the latitude for a terrain.
    pub fn resolve_settings(&self, requested: &Settings) -> Settings {
        let mut settings = self.resolve_terrain_settings(requested);
        if let Some(Frame { unit, up }) = self.document.declared_frame() {
            settings.unit.get_or_insert(Length::from_metres(unit));
            settings.up.get_or_insert(up);
        }
        if settings.latitude.is_none() && (settings.date.is_some() || settings.weather.is_some()) {
            let latitude = self.grid.as_ref().and_then(|grid| grid.crs.compute_latitude(grid.origin()));
            settings.latitude = latitude.map(|degrees| Angle::from_degrees(degrees.clamp(-90.0, 90.0)));
        }
        settings
    }

    fn resolve_terrain_settings(&self, requested: &Settings) -> Settings {
        let mut settings = requested.clone();
        match self.terrain_metadata {
            None => return settings,
            Some(Metadata::Terrain { .. }) => {}
            Some(Metadata::Planet { .. }) => {
                // Mountains offset the centre of the bounding box from the planet's centre, which is the origin.
                if *settings.up.get_or_insert(Up::Radial) == Up::Radial {
                    settings.centre.get_or_insert(Point([0.0; 3]));
                }
            }
        }
        let has_sea = self.document.scene.materials.iter().any(|material| material.name == SEA_MATERIAL);
        let mut patterns =
            [&requested.only, &requested.bare, &requested.ignore, &requested.focus].into_iter().flatten();
        if has_sea && !patterns.any(|pattern| pattern == SEA_MATERIAL || pattern.eq_ignore_ascii_case("sea")) {
            settings.bare.push(SEA_MATERIAL.to_owned());
        }
        settings
    }
}

fn mesh_raster(path: &Path) -> Result<Document, terrain::Error> {
    let (raster, mut warnings) = (Raster::new(path), Vec::new());
    let mut document = raster.heightmap(&mut warnings)?.model(&Meshing::default())?.into_document(&raster.inputs());
    document.warnings = warnings.into_iter().map(append_terrain_command).collect();
    Ok(document)
}

/// Names the command that accepts the settings in a raster's `message`, since `cover` does not.
fn append_terrain_command(message: Message) -> Message {
    let has_settings = message.iter_settings().next().is_some();
    if has_settings { message.concat(" (in snowlay terrain heightmap)") } else { message }
}

/// Converts an error of the raster at `path`, and adds that path if the error has none.
fn convert_raster_error(path: &Path, error: terrain::Error) -> Error {
    let (path, cause) = match error {
        terrain::Error::File(error) => return Error::File(error),
        terrain::Error::Invalid { path, cause } => (path, cause),
        error => (path.to_owned(), error.to_message()),
    };
    Error::Terrain(terrain::Error::Invalid { path, cause: append_terrain_command(cause) })
}
