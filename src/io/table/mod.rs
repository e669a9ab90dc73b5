//! Delimited text as spreadsheets save it.

mod number_format;
mod rows;

pub(crate) use number_format::NumberFormat;
pub(crate) use rows::{DELIMITERS, DETECTION_ROW_COUNT, Row, format_column_name, iter_rows};
