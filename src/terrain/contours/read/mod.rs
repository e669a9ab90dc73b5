//! Reads lines and spot heights from vector files and tables, in the files' own units.

mod bands;
mod dxf;
mod faces;
mod features;
mod fields;
mod geojson;
mod shapefile;
mod shapes;
mod table;

use std::path::{Path, PathBuf};

use super::lines::{ContourLine, SpotHeight, compute_bounds, compute_height_range};
use crate::settings::{Message, message};
use crate::terrain::{Crs, Error, text};
pub(super) use fields::{find_unit_in_name, format_name_list, is_depth_name, is_same_name};

/// The maximum size of a file of lines or spot heights, in bytes.
pub const MAX_FILE_SIZE: u64 = 1 << 30;
/// The sentinel values that programs write for an unknown height.
const NO_DATA_VALUES: [f64; 4] = [-9999.0, -32767.0, -32768.0, -99999.0];
/// Coordinates are degrees if, as metres, they would make the relief this many times the map's width.
const MAX_RELIEF_PER_WIDTH: f64 = 10.0;

/// The user's options for reading the files.
pub(super) struct ReadOptions<'a> {
    pub fields: &'a [String],
    pub layers: &'a [String],
    /// Whether the user gave the unit of the coordinates, so that a file's CRS need not be valid.
    pub has_map_unit: bool,
}

/// The contents of one file.
#[derive(Default)]
pub(super) struct ContourFile {
    pub lines: Vec<ContourLine>,
    pub spots: Vec<SpotHeight>,
    pub crs: Option<Crs>,
    /// The name of the field that the heights were read from.
    pub height_field: String,
    pub numeric_fields: Vec<String>,
    pub warnings: Vec<Message>,
}

impl ContourFile {
    /// Whether the coordinates are in the range of degrees, and are implausible as metres.
    pub fn has_apparent_degrees(&self) -> bool {
        let [min, max] = compute_bounds(&self.lines, &self.spots);
        let [min_height, max_height] = compute_height_range(&self.lines, &self.spots);
        let (extent, max_magnitude) = (max - min, min.abs().max(max.abs()));
        let is_tiny = extent.max_element() < 1.0 && max_magnitude.max_element() > 2.0;
        let is_too_steep = max_height - min_height > MAX_RELIEF_PER_WIDTH * extent.min_element();
        max_magnitude.x <= 360.0 && max_magnitude.y <= 90.0 && (is_tiny || is_too_steep)
    }
}

/// Yields the existing sidecars of `path`, and `path` itself.
pub(super) fn iter_input_paths(path: &Path) -> impl Iterator<Item = PathBuf> {
    let sidecars =
        ["prj", "dbf", "shx", "cpg"].into_iter().filter_map(|extension| text::find_sidecar(path, &[extension]));
    sidecars.chain([path.to_owned()])
}

pub(super) fn read_file(path: &Path, options: &ReadOptions) -> Result<ContourFile, Error> {
    let to_error = |cause: Message| Error::Invalid { path: path.to_owned(), cause };
    if let Some(size) = path.metadata().ok().map(|metadata| metadata.len()).filter(|&size| size > MAX_FILE_SIZE) {
        return Err(to_error(message!("its {size} bytes are past the limit of {MAX_FILE_SIZE}")));
    }
    let read_sidecar = |extension| text::find_sidecar(path, &[extension]).as_deref().map(text::read_bytes).transpose();
    let extension = crate::io::get_extension(path);
    let result = match extension.as_str() {
        "geojson" | "json" => geojson::parse_geojson(&text::read_text(path)?, options),
        "dxf" => dxf::parse_drawing(&text::read_bytes(path)?, options),
        "shp" => {
            let (shp, shx) = (text::read_bytes(path)?, read_sidecar("shx")?);
            let parts = shapefile::ShapefileParts { shp, shx, dbf: read_sidecar("dbf")?, cpg: read_sidecar("cpg")? };
            shapefile::parse_shapefile(&parts, options)
        }
        "csv" | "tsv" | "txt" | "xyz" => table::parse_table(&text::read_text(path)?, options),
        "zip" => Err("unpack it, and name the file inside".into()),
        "xlsx" | "xls" | "ods" => Err("save the sheet as .csv".into()),
        _ => Err("contours are read from .geojson, .json, .shp, .dxf, .csv, .tsv, .txt or .xyz".into()),
    };
    let mut file = result.map_err(to_error)?;
    if file.lines.is_empty() && file.spots.is_empty() {
        return Err(to_error("it has no lines or points with a height".into()));
    }
    // A `.prj` with the same stem can belong to another file, so a CRS in the file itself has priority. A drawing
    // has only a unit.
    if file.crs.is_some() && extension != "dxf" {
        return Ok(file);
    }
    let sidecar_crs = Crs::read_sidecar(path);
    if matches!(extension.as_str(), "geojson" | "json") && !options.has_map_unit && geojson::has_degree_range(&file) {
        geojson::apply_default_crs(&mut file, sidecar_crs.ok().flatten());
    } else if sidecar_crs.is_ok() || !options.has_map_unit {
        file.crs = sidecar_crs?.or(file.crs);
    }
    Ok(file)
}

fn is_valid_height(value: f64) -> bool {
    value.abs() < 1e30 && !NO_DATA_VALUES.contains(&value)
}
