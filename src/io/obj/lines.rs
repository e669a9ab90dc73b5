//! Reads the `l` statements of an OBJ file as polylines.

use std::collections::{BTreeMap, BTreeSet};

use super::chunk::parse_corner;
use super::read::Source;
use super::statements::{iter_statements, iter_tokens, parse_name};
use crate::io::error::ParseError;
use crate::io::polylines::join_segments;
use crate::io::text::sanitize_text;
use crate::scene::Polyline;

impl Source {
    /// `positions` starts with the file's positions. A polyline is named as a face in its place would be.
    pub fn read_polylines(&self, positions: &[[f64; 3]]) -> Result<Vec<Polyline>, ParseError> {
        if !self.has_lines_or_points {
            return Ok(Vec::new());
        }
        let bytes = self.text.concat();
        let text = String::from_utf8_lossy(&bytes);
        let (mut object, mut group, mut object_names) = (String::new(), String::new(), BTreeSet::new());
        let (mut current_counts, mut segments) = (self.attribute_counts.map(|_| 0), BTreeMap::<_, Vec<_>>::new());
        for statement in iter_statements(&text, 0..text.len()) {
            match statement.split_keyword() {
                ("v" | "V", _) => current_counts[0] += 1,
                ("g" | "G", arguments) => group = sanitize_text(parse_name(arguments)),
                ("o" | "O", arguments) => {
                    (object, group) = (sanitize_text(parse_name(arguments)), String::new());
                    object_names.insert(object.clone());
                }
                ("l" | "L", arguments) => {
                    let parse_point = |token| {
                        let [index, ..] = parse_corner(token, current_counts, [self.attribute_counts[0], 0, 0])
                            .map_err(|cause| cause.at(format_args!("the statement \"l{arguments:.40}\"")))?;
                        Ok(positions[index as usize])
                    };
                    let points = iter_tokens(arguments).map(parse_point).collect::<Result<Vec<_>, ParseError>>()?;
                    segments
                        .entry((object.clone(), group.clone()))
                        .or_default()
                        .extend(points.array_windows().copied());
                }
                _ => {}
            }
        }
        let join_group = |((object, group), segments): (&(String, String), &Vec<_>)| {
            join_segments(if object_names.len() < 2 && !group.is_empty() { group } else { object }, segments)
        };
        Ok(segments.iter().flat_map(join_group).collect())
    }
}
