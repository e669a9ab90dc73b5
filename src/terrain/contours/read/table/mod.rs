//! Reads delimited text, with either columns of x, y and z, or a column of geometry in well-known text.

mod coordinates;
mod line_detection;
mod wkt_geometry;

use super::{ContourFile, ReadOptions};
use crate::settings::Message;

pub(super) fn parse_table(text: &str, options: &ReadOptions) -> Result<ContourFile, Message> {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    match wkt_geometry::detect_layout(&text) {
        Some(layout) => wkt_geometry::parse_geometry_table(&text, &layout, options),
        None => coordinates::parse_coordinate_table(&text, options),
    }
}
