//! Reads a table with a column of geometry in well-known text (WKT), as GDAL, QGIS and PostGIS export it.

use std::cmp::Reverse;

use csv::StringRecord;
use glam::DVec3;
use wkt::Wkt;
use wkt::types::{Coord, Polygon};

use crate::io::table::{DELIMITERS, DETECTION_ROW_COUNT, Row, format_column_name, iter_rows};
use crate::settings::{Message, message, setting};
use crate::terrain::Crs;
use crate::terrain::contours::read::features::FeatureSet;
use crate::terrain::contours::read::shapes::ShapeKind;
use crate::terrain::contours::read::{ContourFile, ReadOptions};

/// The geometry types, without the prefix `MULTI`. Those that the parser does not support get its error.
const GEOMETRY_TYPES: [&str; 10] = [
    "POINT",
    "LINESTRING",
    "POLYGON",
    "GEOMETRYCOLLECTION",
    "CIRCULARSTRING",
    "COMPOUNDCURVE",
    "CURVE",
    "CURVEPOLYGON",
    "SURFACE",
    "TIN",
];

const NO_BREAK_SPACE: char = '\u{a0}';

pub(super) struct GeometryLayout {
    delimiter: u8,
    header: Option<StringRecord>,
    /// The index of the first row after the header.
    first_row_index: usize,
    geometry_column: usize,
    column_count: usize,
}

/// Finds the delimiter that keeps the earliest geometry in one cell, and in a tie gives the most columns.
pub(super) fn detect_layout(text: &str) -> Option<GeometryLayout> {
    let find_layout = |delimiter: u8| {
        let rows: Vec<Row> = iter_rows(text, delimiter).take(DETECTION_ROW_COUNT).collect();
        let is_whole_geometry = |cell: &str| {
            is_geometry(cell) && cell.ends_with(')') && cell.matches('(').count() == cell.matches(')').count()
        };
        let mut indexed_rows = rows.iter().enumerate();
        let (sample_row_index, geometry_column) =
            indexed_rows.find_map(|(index, row)| Some((index, row.cells.iter().position(is_whole_geometry)?)))?;
        let first_geometry_index = rows.iter().position(|row| is_geometry(row.get_cell(geometry_column)))?;
        // Rows between the header and the first geometry have an empty or a null geometry, but still have numbers.
        let is_header =
            |row: &Row| !row.get_cell(geometry_column).is_empty() && row.iter_numeric_columns().next().is_none();
        let header_index = rows[..first_geometry_index].iter().rposition(is_header);
        let header = header_index.map(|index| rows[index].cells.clone());
        let first_row_index = header_index.map_or(0, |index| index + 1);
        let column_count = rows[sample_row_index].cells.len();
        Some((sample_row_index, GeometryLayout { delimiter, header, first_row_index, geometry_column, column_count }))
    };
    let layouts = DELIMITERS.into_iter().filter(|&delimiter| delimiter != b' ').filter_map(find_layout);
    let (_, layout) = layouts.min_by_key(|(row_index, layout)| (*row_index, Reverse(layout.column_count)))?;
    Some(layout)
}

pub(super) fn parse_geometry_table(
    text: &str,
    layout: &GeometryLayout,
    options: &ReadOptions,
) -> Result<ContourFile, Message> {
    let header = layout.header.as_ref();
    let column_count = header.map_or(layout.column_count, StringRecord::len);
    let field_names: Vec<String> = (0..column_count).map(|column| format_column_name(header, column)).collect();
    let (mut feature_set, mut srid, mut skipped_lines) = (FeatureSet::default(), None, Vec::new());
    let rows = iter_rows(text, layout.delimiter).skip(layout.first_row_index);
    for row in rows.filter(|row| !row.is_comment() && Some(&row.cells) != header) {
        let (cell, line_number) = (row.get_cell(layout.geometry_column), row.line_number);
        if row.iter_numeric_columns().any(|column| column >= column_count) {
            return Err(message!(
                "line {line_number} has more than {column_count} cells; a comma within a number may have split it"
            ));
        }
        if !is_geometry(cell) {
            skipped_lines.push(line_number);
            continue;
        }
        let (row_srid, wkt_text) = split_srid(cell);
        if srid.is_some() && row_srid.is_some_and(|row_srid| srid.as_deref() != Some(row_srid)) {
            return Err(message!("line {line_number}: its SRID differs from that of the previous rows"));
        }
        srid = srid.or_else(|| row_srid.map(str::to_owned));
        let geometry =
            parse_geometry(wkt_text).map_err(|cause| format!("line {line_number}: not valid WKT: {cause}"))?;
        add_geometry(&mut feature_set, &geometry);
        field_names.iter().zip(&row.cells).for_each(|(name, cell)| feature_set.add_string(name, cell));
        feature_set.finish_feature();
    }
    let mut file = feature_set.into_contour_file(options)?;
    if let Some(line_number) = skipped_lines.first() {
        let skipped_count = skipped_lines.len();
        file.warnings.push(message!("skipped {skipped_count} rows that hold no geometry, first on line {line_number}"));
    }
    if let Some(srid) = srid.filter(|srid| srid != "0") {
        file.crs = Crs::from_name(&format!("EPSG:{srid}"));
        if file.crs.is_none() && !options.has_map_unit {
            file.warnings.push(message!("the SRID {srid:?} is unknown; ", setting("map-unit"), " gives its unit"));
        }
    }
    Ok(file)
}

/// Splits off the prefix `SRID=4326;` of PostGIS's extended WKT.
fn split_srid(cell: &str) -> (Option<&str>, &str) {
    match cell.strip_prefix("SRID=").and_then(|remainder| remainder.split_once(';')) {
        Some((srid, wkt_text)) => (Some(srid), wkt_text),
        None => (None, cell),
    }
}

/// Whether `cell` is a geometry type, followed by coordinates in parentheses.
fn is_geometry(cell: &str) -> bool {
    let Some((keyword, body)) = split_srid(cell).1.split_once('(') else { return false };
    let keyword = keyword.to_ascii_uppercase();
    let type_name = keyword.trim_start_matches("MULTI").trim_end_matches([' ', NO_BREAK_SPACE, 'Z', 'M']);
    // A label such as "Point (12)" has only one number.
    GEOMETRY_TYPES.contains(&type_name) && body.trim().contains([' ', NO_BREAK_SPACE])
}

fn parse_geometry(text: &str) -> Result<Wkt, String> {
    let text = text.replace(NO_BREAK_SPACE, " ");
    text.parse::<Wkt>().or_else(|cause| {
        // PostGIS and older versions of GDAL write three coordinates without the tag Z.
        text.replacen('(', " Z (", 1).parse::<Wkt>().map_err(|_| cause.to_string())
    })
}

fn add_geometry(feature_set: &mut FeatureSet, geometry: &Wkt) {
    let mut add_line = |points| feature_set.add_shape(ShapeKind::Line, points);
    match geometry {
        Wkt::Point(point) => add_line(convert_coordinates(point.coord())),
        Wkt::MultiPoint(points) => {
            points.points().iter().for_each(|point| add_line(convert_coordinates(point.coord())))
        }
        Wkt::LineString(line) => add_line(convert_coordinates(line.coords())),
        Wkt::MultiLineString(lines) => {
            lines.line_strings().iter().for_each(|line| add_line(convert_coordinates(line.coords())))
        }
        Wkt::Polygon(polygon) => add_polygon(feature_set, polygon),
        Wkt::MultiPolygon(polygons) => polygons.polygons().iter().for_each(|polygon| add_polygon(feature_set, polygon)),
        Wkt::GeometryCollection(collection) => {
            collection.geometries().iter().for_each(|geometry| add_geometry(feature_set, geometry));
        }
    }
}

fn add_polygon(feature_set: &mut FeatureSet, polygon: &Polygon) {
    for (ring_index, ring) in polygon.rings().iter().enumerate() {
        feature_set.add_shape(ShapeKind::from_ring_index(ring_index), convert_coordinates(ring.coords()));
    }
}

fn convert_coordinates<'a>(coordinates: impl IntoIterator<Item = &'a Coord>) -> Vec<DVec3> {
    coordinates.into_iter().map(|point| DVec3::new(point.x, point.y, point.z.unwrap_or(f64::NAN))).collect()
}
