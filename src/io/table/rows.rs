//! Splits delimited text into rows of cells.

use csv::StringRecord;

use super::number_format::NumberFormat;

/// In order of priority in a tie, since commas and spaces also occur within cells.
pub(crate) const DELIMITERS: [u8; 5] = *b";\t|, ";
/// The header and the delimiter are detected within this many rows.
pub(crate) const DETECTION_ROW_COUNT: usize = 100;

pub(crate) struct Row {
    pub line_number: usize,
    pub cells: StringRecord,
}

impl Row {
    /// Returns an empty string past the last cell.
    pub fn get_cell(&self, column: usize) -> &str {
        self.cells.get(column).unwrap_or_default()
    }

    pub fn is_comment(&self) -> bool {
        let first_cell = self.get_cell(0);
        let is_spreadsheet_error =
            first_cell == "#N/A" || first_cell.ends_with(['!', '?']) && !first_cell.contains(' ');
        first_cell.starts_with(['#', '>']) && !is_spreadsheet_error || first_cell.starts_with("//")
    }

    /// Yields the indices of the cells that are numbers. A comment has none.
    pub fn iter_numeric_columns(&self) -> impl Iterator<Item = usize> {
        (0..self.cells.len()).filter(|&column| !self.is_comment() && NumberFormat::is_number(self.get_cell(column)))
    }
}

/// Yields the rows of `text` that are not blank.
pub(crate) fn iter_rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(delimiter).has_headers(false).flexible(true);
    let rows = builder.from_reader(text.as_bytes()).into_records().flatten().map(move |record| {
        // A record's position is the end of the previous record, before any blank lines.
        let (byte_offset, line_number) =
            record.position().map_or((0, 1), |position| (position.byte() as usize, position.line() as usize));
        let blank_line_count = text.as_bytes()[byte_offset..].iter().take_while(|&&byte| byte == b'\n').count();
        let cells = match delimiter {
            b' ' => record.iter().flat_map(str::split_ascii_whitespace).collect(),
            _ => record.iter().map(|cell| cell.trim().trim_matches('"')).collect(),
        };
        Row { line_number: line_number + blank_line_count, cells }
    });
    rows.filter(|row| row.cells.iter().any(|cell| !cell.is_empty()))
}

/// Returns the name of `column` in `header`, or else its 1-based number.
pub(crate) fn format_column_name(header: Option<&StringRecord>, column: usize) -> String {
    let name = header.and_then(|header| header.get(column)).filter(|name| !name.is_empty());
    name.map_or_else(|| format!("column {}", column + 1), str::to_owned)
}
