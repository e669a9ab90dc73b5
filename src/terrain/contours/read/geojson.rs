//! Reads GeoJSON by RFC 7946, and the `crs` member of the 2008 specification, which GIS programs still write.

use geojson::{Feature, FeatureCollection, Geometry, GeometryValue, Position};
use glam::DVec3;
use serde::Deserialize;
use serde_json::Value;

use super::features::FeatureSet;
use super::shapes::ShapeKind;
use super::{ContourFile, ReadOptions};
use crate::io::get_crs_name;
use crate::settings::{Message, message, setting};
use crate::terrain::contours::lines::compute_bounds;
use crate::terrain::{Crs, MapUnit};

/// A larger extent, in degrees, could also be a small site in local metres.
const MAX_UNAMBIGUOUS_EXTENT: f64 = 5.0;

/// The top-level members that are parsed before the features.
#[derive(Deserialize)]
#[serde(expecting = "a GeoJSON object")]
struct Header {
    #[serde(rename = "type")]
    object_type: String,
    #[serde(default)]
    crs: Value,
}

pub(super) fn parse_geojson(text: &str, options: &ReadOptions) -> Result<ContourFile, Message> {
    let format_error = |cause: serde_json::Error| {
        if cause.is_eof() { "the file ends too early".to_owned() } else { format!("not valid GeoJSON: {cause}") }
    };
    let header: Header = serde_json::from_str(text).map_err(format_error)?;
    let features = match header.object_type.as_str() {
        "FeatureCollection" => serde_json::from_str(text).map(|collection: FeatureCollection| collection.features),
        "Feature" => serde_json::from_str(text).map(|feature| vec![feature]),
        _ => serde_json::from_str(text).map(|geometry: Geometry| vec![Feature::from(geometry)]),
    };
    let mut feature_set = FeatureSet::default();
    for (index, feature) in features.map_err(format_error)?.into_iter().enumerate() {
        for (name, value) in feature.properties.iter().flatten() {
            value.as_f64().into_iter().for_each(|number| feature_set.add_number(name, number));
            value.as_str().into_iter().for_each(|text| feature_set.add_string(name, text));
        }
        if feature.geometry.is_some_and(|geometry| add_geometry(&mut feature_set, &geometry).is_none()) {
            return Err(format!("feature {}: a position has fewer than two numbers", index + 1).into());
        }
        feature_set.finish_feature();
    }
    let mut file = feature_set.into_contour_file(options)?;
    if let Some(name) = get_crs_name(&header.crs) {
        file.crs = Crs::from_name(&name);
        if file.crs.is_none() && !options.has_map_unit {
            file.warnings.push(message!(
                "the coordinate system {name:?} is unknown; ",
                setting("map-unit"),
                " gives its unit"
            ));
        }
    }
    Ok(file)
}

/// Whether `file` has no CRS, and all its coordinates can be longitudes and latitudes.
pub(super) fn has_degree_range(file: &ContourFile) -> bool {
    let [min, max] = compute_bounds(&file.lines, &file.spots);
    let max_magnitude = min.abs().max(max.abs());
    // Some programs write longitudes from 0° to 360°.
    let max_longitude = if (max - min).max_element() <= MAX_UNAMBIGUOUS_EXTENT { 360.0 } else { 180.0 };
    file.crs.is_none() && max_magnitude.x <= max_longitude && max_magnitude.y <= 90.0
}

/// Gives `file` the WGS 84 of RFC 7946. A `sidecar_crs` replaces that only if it is geographic or local, since a
/// projected one belongs to another file.
pub(super) fn apply_default_crs(file: &mut ContourFile, sidecar_crs: Option<Crs>) {
    file.crs = sidecar_crs.filter(|crs| crs.is_geographic() || !crs.is_georeferenced());
    if file.crs.is_some() {
        return;
    }
    file.crs = Some(Crs::local(MapUnit::Degrees));
    let [min, max] = compute_bounds(&file.lines, &file.spots);
    let extent = (max - min).max_element();
    if extent > MAX_UNAMBIGUOUS_EXTENT {
        file.warnings.push(message!(
            "GeoJSON without a coordinate system is in degrees, so the map spans {extent:.0}°; ",
            setting("map-unit"),
            " overrides that"
        ));
    }
}

/// Returns `None` if a position has fewer than two numbers.
fn add_geometry(feature_set: &mut FeatureSet, geometry: &Geometry) -> Option<()> {
    let mut add_shape = |kind: ShapeKind, positions: &[Position]| {
        let to_point = |position: &Position| match *position.as_slice() {
            [x, y] => Some(DVec3::new(x, y, f64::NAN)),
            [x, y, z, ..] => Some(DVec3::new(x, y, z)),
            _ => None,
        };
        feature_set.add_shape(kind, positions.iter().map(to_point).collect::<Option<_>>()?);
        Some(())
    };
    let mut add_polygon = |rings: &Vec<Vec<Position>>| {
        rings.iter().enumerate().try_for_each(|(index, ring)| add_shape(ShapeKind::from_ring_index(index), ring))
    };
    match &geometry.value {
        GeometryValue::Polygon { coordinates } => add_polygon(coordinates),
        GeometryValue::MultiPolygon { coordinates } => coordinates.iter().try_for_each(add_polygon),
        GeometryValue::Point { coordinates } => add_shape(ShapeKind::Line, std::slice::from_ref(coordinates)),
        GeometryValue::MultiPoint { coordinates } => {
            coordinates.chunks(1).try_for_each(|point| add_shape(ShapeKind::Line, point))
        }
        GeometryValue::LineString { coordinates } => add_shape(ShapeKind::Line, coordinates),
        GeometryValue::MultiLineString { coordinates } => {
            coordinates.iter().try_for_each(|line| add_shape(ShapeKind::Line, line))
        }
        GeometryValue::GeometryCollection { geometries } => {
            geometries.iter().try_for_each(|geometry| add_geometry(feature_set, geometry))
        }
    }
}
