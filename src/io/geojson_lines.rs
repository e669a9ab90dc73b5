//! Reads the lines of a GeoJSON file (RFC 7946), and the `crs` member of the 2008 specification.

use std::path::Path;

use geojson::{Feature, GeoJson, Geometry, GeometryValue, Position};
use serde_json::Value;

use super::assets::read_prefix;
use super::error::{Cause, Error};
use super::text::{decode_text, sanitize_text};
use crate::scene::Polyline;

/// The lines of a map.
pub(crate) struct MapLines {
    /// Their points are an easting, a northing and 0.
    pub polylines: Vec<Polyline>,
    pub crs_name: Option<String>,
}

/// A line is named by the `name` property of its feature in any letter case, or else by the feature's `id`.
pub(crate) fn read_geojson_lines(path: &Path) -> Result<MapLines, Error> {
    let bytes = read_prefix(path, u64::MAX).map_err(|cause| Error::Read { path: path.to_owned(), cause })?;
    let create_error = |location: &str, cause: String| Cause::malformed(cause).at(location).with_path(path);
    let create_syntax_error = |cause: serde_json::Error| create_error("the GeoJSON", cause.to_string());
    let json: Value = serde_json::from_str(&decode_text(&bytes)).map_err(create_syntax_error)?;
    let crs_name = get_crs_name(&json["crs"]);
    let features = match serde_json::from_value(json).map_err(create_syntax_error)? {
        GeoJson::FeatureCollection(collection) => collection.features,
        GeoJson::Feature(feature) => vec![feature],
        GeoJson::Geometry(geometry) => vec![Feature::from(geometry)],
    };
    let mut polylines = Vec::new();
    for (index, feature) in features.iter().enumerate() {
        for line in feature.geometry.iter().flat_map(list_lines) {
            let to_point = |position: &Position| position.as_slice().first_chunk().map(|&[x, y]| [x, y, 0.0]);
            let points = line.iter().map(to_point).collect::<Option<_>>().ok_or_else(|| {
                create_error(&format!("feature {}", index + 1), "a position has fewer than two numbers".to_owned())
            })?;
            polylines.push(Polyline { name: get_name(feature), points });
        }
    }
    Ok(MapLines { polylines, crs_name })
}

/// Returns the name in a `crs` member of the type `name`, or of the older type `EPSG`.
pub(crate) fn get_crs_name(crs: &Value) -> Option<String> {
    let properties = &crs["properties"];
    properties["name"].as_str().map(str::to_owned).or_else(|| Some(format!("EPSG:{}", properties["code"].as_u64()?)))
}

fn get_name(feature: &Feature) -> String {
    let mut properties = feature.properties.iter().flatten();
    let property = properties.find(|(key, value)| key.eq_ignore_ascii_case("name") && !value.is_null());
    match property.map_or_else(|| serde_json::json!(feature.id), |(_, value)| value.clone()) {
        Value::String(name) => sanitize_text(name.trim()),
        Value::Number(number) => number.to_string(),
        _ => String::new(),
    }
}

fn list_lines(geometry: &Geometry) -> Vec<&Vec<Position>> {
    match &geometry.value {
        GeometryValue::LineString { coordinates } => vec![coordinates],
        GeometryValue::MultiLineString { coordinates } => coordinates.iter().collect(),
        GeometryValue::GeometryCollection { geometries } => geometries.iter().flat_map(list_lines).collect(),
        _ => Vec::new(),
    }
}
