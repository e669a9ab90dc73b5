//! Parses one byte range of an OBJ file, independently of the others.

use std::ops::Range;

use super::statements::{Statement, iter_statements, iter_tokens, parse_name};
use crate::io::error::{Cause, ParseError};
use crate::io::limits;
use crate::io::model::zero_non_finite;
use crate::io::polygon::Triangulator;
use crate::io::text::format_line_location;
use crate::io::tokenizer::parse_number;

/// The counts of positions, texture coordinates and normals, in the order of a face's indices.
pub(super) type AttributeCounts = [usize; 3];
/// The zero-based indices of a position, a texture coordinate and a normal.
pub(super) type Corner = [u32; 3];
/// In a [`Corner`], the index of an omitted attribute.
pub(super) const NO_INDEX: u32 = u32::MAX;
/// In [`Chunk::colours`], the colour of a position that has none.
pub(super) const NO_COLOUR: [f32; 3] = [-1.0; 3];
/// The smoothing group of flat-shaded faces.
pub(super) const NO_SMOOTHING: u32 = 0;

/// Statements that do not affect polygons.
const IGNORED_KEYWORDS: [&str; 8] = ["vp", "mg", "lod", "bevel", "maplib", "usemap", "shadow_obj", "trace_obj"];

/// The statements `o`, `g` and `usemtl`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NameKind {
    Object,
    Group,
    Material,
}

#[derive(Default)]
pub(super) struct Chunk {
    pub positions: Vec<[f64; 3]>,
    /// The encoded colours of a prefix of `positions`.
    pub colours: Vec<[f32; 3]>,
    pub uvs: Vec<[f32; 2]>,
    pub normals: Vec<[f32; 3]>,
    corners: Vec<Corner>,
    /// The corner count of each face.
    face_sizes: Vec<u32>,
    /// Each name with the index in this chunk of the first face that it applies to, or of the first triangle once
    /// [`triangulate`](Self::triangulate) has run.
    pub name_changes: Vec<(usize, NameKind, String)>,
    /// The smoothing group of each `s` statement, indexed like `name_changes`.
    pub smoothing_changes: Vec<(usize, u32)>,
    /// The arguments and the span of each `mtllib` statement.
    pub libraries: Vec<(String, Range<usize>)>,
    pub has_lines_or_points: bool,
    /// The byte offset of the first statement that is unknown, or is a face with fewer than three corners.
    pub first_skipped_offset: Option<usize>,
}

pub(super) fn count_attributes(text: &str, range: Range<usize>) -> AttributeCounts {
    let mut counts = [0; 3];
    for statement in iter_statements(text, range) {
        if let Some(attribute) = get_attribute_index(statement.split_keyword().0) {
            counts[attribute] += 1;
        }
    }
    counts
}

#[inline]
fn get_attribute_index(keyword: &str) -> Option<usize> {
    match keyword.as_bytes() {
        [b'v' | b'V'] => Some(0),
        [b'v' | b'V', b't' | b'T'] => Some(1),
        [b'v' | b'V', b'n' | b'N'] => Some(2),
        _ => None,
    }
}

impl Chunk {
    /// Parses `range` of `text`. `base_counts` are the counts before `range`, and `total_counts` those of the file.
    pub fn parse(
        text: &str,
        range: Range<usize>,
        base_counts: AttributeCounts,
        total_counts: AttributeCounts,
    ) -> Result<Self, ParseError> {
        let mut chunk = Self::default();
        for statement in iter_statements(text, range) {
            let (keyword, arguments) = statement.split_keyword();
            let result = match get_attribute_index(keyword) {
                Some(0) => chunk.parse_position(arguments),
                Some(1) => parse_attribute(arguments, 1).map(|[u, v]| chunk.uvs.push([u, 1.0 - v])),
                Some(_) => parse_attribute(arguments, 3).map(|normal| chunk.normals.push(normal)),
                None if keyword.eq_ignore_ascii_case("f") => {
                    chunk.parse_face(arguments, statement.span.start, base_counts, total_counts)
                }
                None => {
                    chunk.parse_other_statement(&statement);
                    Ok(())
                }
            };
            result.map_err(|cause| cause.at(format_line_location(text.as_bytes(), statement.span.start)))?;
        }
        Ok(chunk)
    }

    /// Consumes the faces and returns their triangles. `positions` are those of the whole file.
    pub fn triangulate(&mut self, positions: &[[f64; 3]]) -> Vec<[Corner; 3]> {
        let corners = std::mem::take(&mut self.corners);
        let mut remaining_corners = corners.as_slice();
        let mut triangulator = Triangulator::default();
        let mut triangles = Vec::with_capacity(corners.len() - 2 * self.face_sizes.len());
        let name_starts = self.name_changes.iter_mut().map(|(start, ..)| start);
        let mut starts: Vec<_> = name_starts.chain(self.smoothing_changes.iter_mut().map(|(start, _)| start)).collect();
        starts.sort();
        let mut starts = starts.into_iter().peekable();
        for (face_index, &size) in self.face_sizes.iter().enumerate() {
            while let Some(start) = starts.next_if(|start| **start == face_index) {
                *start = triangles.len();
            }
            let polygon;
            (polygon, remaining_corners) = remaining_corners.split_at(size as usize);
            triangulator.triangulate(polygon, |corner| positions[corner[0] as usize], &mut triangles);
        }
        starts.for_each(|start| *start = triangles.len());
        triangles
    }

    fn parse_position(&mut self, arguments: &str) -> Result<(), Cause> {
        let mut values = [0.0; 6];
        let mut value_count = 0;
        for (value, token) in values.iter_mut().zip(iter_tokens(arguments)) {
            *value = parse_number(token)?;
            value_count += 1;
        }
        let [x, y, z, red, green, blue] = values;
        match value_count {
            0..3 => return Err(create_count_error(3, value_count)),
            // A lone fourth number is a weight, which only curves use.
            3..6 => {}
            _ => {
                self.colours.resize(self.positions.len(), NO_COLOUR);
                self.colours.push([red, green, blue].map(|channel| (channel as f32).max(0.0)));
            }
        }
        self.positions.push(limits::check_position([x, y, z])?);
        Ok(())
    }

    fn parse_face(
        &mut self,
        arguments: &str,
        byte_offset: usize,
        base_counts: AttributeCounts,
        total_counts: AttributeCounts,
    ) -> Result<(), Cause> {
        let current_counts = [
            base_counts[0] + self.positions.len(),
            base_counts[1] + self.uvs.len(),
            base_counts[2] + self.normals.len(),
        ];
        let first_corner = self.corners.len();
        for token in iter_tokens(arguments) {
            self.corners.push(parse_corner(token, current_counts, total_counts)?);
        }
        let corner_count = self.corners.len() - first_corner;
        limits::check_count("corners", corner_count, limits::MAX_POLYGON_CORNERS)?;
        if corner_count < 3 {
            self.corners.truncate(first_corner);
            self.first_skipped_offset.get_or_insert(byte_offset);
        } else {
            self.face_sizes.push(corner_count as u32);
        }
        Ok(())
    }

    fn parse_other_statement(&mut self, statement: &Statement) {
        let (keyword, arguments) = statement.split_keyword();
        let face_index = self.face_sizes.len();
        let mut push_name = |kind| self.name_changes.push((face_index, kind, parse_name(arguments).to_owned()));
        match keyword.to_ascii_lowercase().as_str() {
            "o" => push_name(NameKind::Object),
            "g" => push_name(NameKind::Group),
            "usemtl" => push_name(NameKind::Material),
            "s" => self.smoothing_changes.push((face_index, parse_smoothing_group(arguments))),
            "mtllib" => self.libraries.push((parse_name(arguments).to_owned(), statement.span.clone())),
            "l" | "p" => self.has_lines_or_points = true,
            keyword if keyword.is_empty() || IGNORED_KEYWORDS.contains(&keyword) => {}
            _ => _ = self.first_skipped_offset.get_or_insert(statement.span.start),
        }
    }
}

fn parse_smoothing_group(arguments: &str) -> u32 {
    match iter_tokens(arguments).next() {
        Some(token) if token.eq_ignore_ascii_case("on") => 1,
        // 3ds Max writes a 32-bit mask, which may be signed.
        token => token.and_then(|token| parse_integer(token.as_bytes())).map_or(NO_SMOOTHING, |group| group as u32),
    }
}

/// A negative index counts back from `current_counts`.
#[inline]
pub(super) fn parse_corner(
    token: &str,
    current_counts: AttributeCounts,
    total_counts: AttributeCounts,
) -> Result<Corner, Cause> {
    let create_syntax_error =
        || Cause::malformed(format_args!("\"{token}\" is not a corner such as 7, 7/2, 7//3 or 7/2/3"));
    let mut corner = [NO_INDEX; 3];
    for (attribute, digits) in token.as_bytes().split(|&byte| byte == b'/').enumerate() {
        if attribute > 0 && digits.is_empty() {
            continue;
        }
        let file_index = parse_integer(digits).filter(|_| attribute < 3).ok_or_else(create_syntax_error)?;
        // Some exporters write 0, or any index, for an attribute that the file does not have.
        if attribute > 0 && (file_index == 0 || total_counts[attribute] == 0) {
            continue;
        }
        let (index, count) = if file_index < 0 {
            (current_counts[attribute] as i64 + file_index, current_counts[attribute])
        } else {
            (file_index - 1, total_counts[attribute])
        };
        if !(0..count as i64).contains(&index) {
            let element = ["vertex", "texture coordinate", "normal"][attribute];
            return Err(Cause::OutOfRange { element, index: file_index.into(), count });
        }
        corner[attribute] = index as u32;
    }
    Ok(corner)
}

/// `str::parse` for bytes, which are faster to split than strings.
#[inline]
fn parse_integer(text: &[u8]) -> Option<i64> {
    let (sign, digits) = match text {
        [b'-', digits @ ..] => (-1, digits),
        [b'+', digits @ ..] | digits => (1, digits),
    };
    let append_digit = |value: i64, digit: &u8| digit.is_ascii_digit().then(|| value * 10 + i64::from(digit - b'0'));
    (1..=18).contains(&digits.len()).then(|| digits.iter().try_fold(0, append_digit))?.map(|value| sign * value)
}

/// Parses `min_count` to `N` numbers. NaN, in the spelling of any C library, becomes zero.
fn parse_attribute<const N: usize>(arguments: &str, min_count: usize) -> Result<[f32; N], Cause> {
    let is_nan = |token: &str| token.contains("nan(");
    let mut values = [0.0; N];
    let mut value_count = 0;
    for (value, token) in values.iter_mut().zip(iter_tokens(arguments)) {
        *value = parse_number(token).or_else(|cause| if is_nan(token) { Ok(0.0) } else { Err(cause) })? as f32;
        value_count += 1;
    }
    match value_count {
        _ if value_count >= min_count => Ok(zero_non_finite(values)),
        _ if arguments.contains(".#") => Ok([0.0; N]),
        _ => Err(create_count_error(min_count, value_count)),
    }
}

fn create_count_error(expected: usize, actual: usize) -> Cause {
    Cause::malformed(format_args!("expected {expected} numbers but found {actual}"))
}
