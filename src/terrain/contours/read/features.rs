//! Collects features with attributes from any format, and converts them to lines and spot heights.

use std::collections::BTreeMap;

use glam::{DVec3, Vec3Swizzles};

use super::bands::PolygonAdjacency;
use super::faces::sample_faces;
use super::fields::{BandLimit, NumericField, Z_FIELD_NAME, find_requested_field, is_same_name, select_height_field};
use super::shapes::{Shape, ShapeKind};
use super::{ContourFile, ReadOptions, is_valid_height};
use crate::io::table::NumberFormat;
use crate::settings::{Message, message};
use crate::terrain::contours::lines::{ContourLine, SpotHeight};

/// Further fields are ignored, since each takes memory for every feature.
const MAX_FIELD_COUNT: usize = 256;
/// A Z of 0 is no-data if all other heights are more than this many contour intervals from 0.
const ZERO_OUTLIER_INTERVALS: f64 = 2.5;
/// The number of points in a closed quadrilateral.
const MAX_FACE_RING_SIZE: usize = 5;

#[derive(Default)]
pub(super) struct FeatureSet {
    /// The number of finished features, which is the index of the current one.
    feature_count: usize,
    shapes: Vec<Shape>,
    /// The values of each field, with their feature indices.
    numbers: BTreeMap<String, Vec<(usize, f64)>>,
    numeric_strings: BTreeMap<String, Vec<(usize, String)>>,
}

impl FeatureSet {
    pub fn add_shape(&mut self, kind: ShapeKind, points: Vec<DVec3>) {
        self.shapes.extend((!points.is_empty()).then_some(Shape { kind, feature_index: self.feature_count, points }));
    }

    pub fn add_number(&mut self, field_name: &str, value: f64) {
        append_value(&mut self.numbers, field_name, (self.feature_count, value));
    }

    /// Ignores `text` unless it is a number.
    pub fn add_string(&mut self, field_name: &str, text: &str) {
        if NumberFormat::is_number(text) {
            append_value(&mut self.numeric_strings, field_name, (self.feature_count, text.to_owned()));
        }
    }

    /// Subsequent shapes and values belong to the next feature.
    pub fn finish_feature(&mut self) {
        self.feature_count += 1;
    }

    pub fn into_contour_file(mut self, options: &ReadOptions) -> Result<ContourFile, Message> {
        if self.shapes.is_empty() {
            return Err("it has no lines or points".into());
        }
        self.classify_mesh_rings();
        let mut fields = self.collect_fields();
        let z_index = self.build_z_field(&fields).map(|z_field| {
            fields.push(z_field);
            fields.len() - 1
        });
        let numeric_fields = fields.iter().map(|field| field.name.clone()).collect();
        let mut file = ContourFile { numeric_fields, ..ContourFile::default() };

        let adjacency = PolygonAdjacency::new(&self.shapes);
        let requested_index = find_requested_field(&fields, options.fields);
        let limit_indices = adjacency
            .find_limit_fields(&fields)
            .filter(|indices| requested_index.is_none_or(|index| indices.contains(&index)));
        let field_index = match limit_indices {
            Some([_, upper_index]) => upper_index,
            None => select_height_field(&fields, options.fields, &mut file.warnings)?,
        };
        let field = &fields[field_index];
        if let Some(strings) = self.numeric_strings.get(&field.name) {
            NumberFormat::detect(strings.iter().map(|(index, text)| (index + 1, [text.as_str()])), "feature")?;
        }
        file.height_field = fields[requested_index.unwrap_or(field_index)].name.clone();

        let uses_z = Some(field_index) == z_index;
        if !(uses_z && self.shapes.iter().any(|shape| shape.is_ring() && shape.has_varying_z()))
            && let Some(lines) =
                adjacency.extract_lines(field, limit_indices.map(|_| BandLimit::Upper), &mut file.warnings)?
        {
            file.lines = lines;
            self.shapes.retain(|shape| !shape.is_ring());
        }
        if !uses_z {
            for shape in &mut self.shapes {
                shape.points.iter_mut().for_each(|point| point.z = field.values[shape.feature_index]);
            }
        }
        convert_shapes(&self.shapes, &mut file);
        let has_slope_to_zero = |shape: &Shape| {
            shape.kind == ShapeKind::Face && shape.has_varying_z() && shape.points.iter().any(|point| point.z == 0.0)
        };
        if uses_z && !self.shapes.iter().any(has_slope_to_zero) {
            remove_zero_outliers(&mut file);
        }
        Ok(file)
    }

    /// GIS formats store a triangulated surface as 3D polygons. Marks them as faces if all are small and some slope.
    fn classify_mesh_rings(&mut self) {
        let iter_rings = || self.shapes.iter().filter(|shape| shape.is_ring());
        if iter_rings().all(|ring| ring.points.len() <= MAX_FACE_RING_SIZE) && iter_rings().any(Shape::has_varying_z) {
            self.shapes.iter_mut().filter(|shape| shape.is_ring()).for_each(|shape| shape.kind = ShapeKind::Face);
        }
    }

    fn collect_fields(&self) -> Vec<NumericField> {
        let mut columns: BTreeMap<&String, Vec<f64>> = BTreeMap::new();
        let mut set_value = |name, feature_index: usize, value: f64| {
            let values = columns.entry(name).or_insert_with(|| vec![f64::NAN; self.feature_count]);
            values[feature_index] = if is_valid_height(value) { value } else { f64::NAN };
        };
        for (name, numbers) in &self.numbers {
            numbers.iter().for_each(|&(feature_index, value)| set_value(name, feature_index, value));
        }
        for (name, strings) in &self.numeric_strings {
            // An ambiguous number format is an error only in the height field.
            let format =
                NumberFormat::detect(strings.iter().map(|(_, text)| (0, [text.as_str()])), "").unwrap_or_default();
            for (feature_index, text) in strings {
                set_value(name, *feature_index, format.parse_number(text).unwrap_or(f64::NAN));
            }
        }
        columns.into_iter().map(|(name, values)| NumericField { name: name.clone(), values }).collect()
    }

    /// Returns a Z coordinate of each feature as a field, unless Z is unused or one of `fields` has its name.
    fn build_z_field(&self, fields: &[NumericField]) -> Option<NumericField> {
        let mut values = vec![f64::NAN; self.feature_count];
        for Shape { feature_index, points, .. } in &self.shapes {
            values[*feature_index] = points.iter().map(|point| point.z).find(|&z| z != 0.0).unwrap_or(0.0);
        }
        let has_z = values.iter().any(|z| z.abs() > 0.0) || fields.is_empty() && values.contains(&0.0);
        (has_z && !fields.iter().any(|field| is_same_name(&field.name, Z_FIELD_NAME)))
            .then(|| NumericField { name: Z_FIELD_NAME.to_owned(), values })
    }
}

fn append_value<T>(fields: &mut BTreeMap<String, Vec<T>>, name: &str, value: T) {
    if let Some(values) = fields.get_mut(name) {
        values.push(value);
    } else if fields.len() < MAX_FIELD_COUNT {
        fields.insert(name.to_owned(), vec![value]);
    }
}

/// Adds each of `shapes`, whose Z is its height, to `file`: as a line if it is level, or else as spot heights.
fn convert_shapes(shapes: &[Shape], file: &mut ContourFile) {
    let (mut faces, mut skipped_count) = (Vec::new(), 0);
    for shape @ Shape { points, .. } in shapes {
        if !points.iter().all(|point| is_valid_height(point.z)) {
            skipped_count += 1;
        } else if shape.kind == ShapeKind::Face {
            faces.push(points.as_slice());
        } else if points.len() > 1 && !shape.has_varying_z() {
            // Rounding errors in a CAD program must not split one level into two.
            let height = (points[0].z * 1e4).round() / 1e4;
            file.lines.push(ContourLine { height, points: points.iter().map(|point| point.xy().into()).collect() });
        } else {
            file.spots.extend(points.iter().map(|point| SpotHeight { height: point.z, point: point.xy().into() }));
        }
    }
    file.spots.extend(sample_faces(&faces));
    if skipped_count > 0 {
        let name = &file.height_field;
        file.warnings.push(message!("skipped {skipped_count} lines or points that have no height in {name:?}"));
    }
}

/// Removes the 2D content of a drawing, such as its frame, roads and symbols, which has a Z of 0.
fn remove_zero_outliers(file: &mut ContourFile) {
    let mut levels: Vec<f64> = file.lines.iter().map(|line| line.height).filter(|&height| height != 0.0).collect();
    if levels.is_empty() {
        levels.extend(file.spots.iter().map(|spot| spot.height).filter(|&height| height != 0.0));
    }
    levels.sort_by(f64::total_cmp);
    let max_interval = levels.array_windows().map(|[lower, upper]| upper - lower).fold(0.0, f64::max);
    if max_interval > 0.0 && levels.iter().all(|level| level.abs() > ZERO_OUTLIER_INTERVALS * max_interval) {
        let removed_count = file.lines.extract_if(.., |line| line.height == 0.0).count()
            + file.spots.extract_if(.., |spot| spot.height == 0.0).count();
        if removed_count > 0 {
            file.warnings
                .push(message!("skipped {removed_count} lines or points at a height of 0, far from all others"));
        }
    }
}
