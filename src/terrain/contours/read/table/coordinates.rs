//! Reads a table with columns of x, y and z, as programs and spreadsheets save it.

use csv::StringRecord;

use super::line_detection::detect_lines;
use crate::io::table::{DELIMITERS, DETECTION_ROW_COUNT, NumberFormat, Row, format_column_name, iter_rows};
use crate::settings::Message;
use crate::terrain::contours::lines::SpotHeight;
use crate::terrain::contours::read::fields::{NumericField, find_coordinate_columns, select_height_field};
use crate::terrain::contours::read::{ContourFile, ReadOptions, is_valid_height};

const NULL_TOKENS: [&str; 8] = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"];
/// The labels of rows that aggregate the other rows.
const SUMMARY_LABELS: [&str; 7] = ["total", "grand total", "subtotal", "sum", "summe", "average", "mean"];

pub(super) fn parse_coordinate_table(text: &str, options: &ReadOptions) -> Result<ContourFile, Message> {
    let delimiter = detect_delimiter(text);
    let rows: Vec<Row> = iter_rows(text, delimiter).collect();
    let layout = TableLayout::detect(&rows, delimiter)?;
    let (header, [x_column, y_column]) = (layout.header.as_ref(), layout.coordinate_columns);

    let mut file = ContourFile::default();
    let data_rows = layout.select_data_rows(&mut file.warnings)?;
    let max_cell_count = data_rows.iter().map(|row| row.cells.len()).max().unwrap_or(0);
    let is_numeric = |column: &usize| data_rows.iter().any(|row| NumberFormat::is_number(row.get_cell(*column)));
    let numeric_columns: Vec<usize> = (0..max_cell_count.min(header.map_or(usize::MAX, StringRecord::len)))
        .filter(|column| !layout.coordinate_columns.contains(column) && is_numeric(column))
        .collect();
    file.numeric_fields = numeric_columns.iter().map(|&column| format_column_name(header, column)).collect();
    let field_index = if numeric_columns.len() == 1 {
        0
    } else {
        let columns = numeric_columns.iter().zip(&file.numeric_fields);
        let fields: Vec<_> = columns.map(|(&column, name)| parse_field(&data_rows, column, name)).collect();
        select_height_field(&fields, options.fields, &mut file.warnings)?
    };
    file.height_field = file.numeric_fields[field_index].clone();

    let points = parse_points(&data_rows, [x_column, y_column, numeric_columns[field_index]])?;
    if points.len() < data_rows.len() {
        file.warnings.push(format!("skipped {} rows that have no height", data_rows.len() - points.len()).into());
    }
    (file.lines, file.spots) = detect_lines(points);
    Ok(file)
}

/// Returns the delimiter that gives the most data rows. A recognised header doubles the count.
fn detect_delimiter(text: &str) -> u8 {
    let compute_score = |&delimiter: &u8| {
        let rows: Vec<Row> = iter_rows(text, delimiter).take(DETECTION_ROW_COUNT).collect();
        let has_header = TableLayout::detect(&rows, delimiter).is_ok_and(|layout| layout.header.is_some());
        rows.iter().filter(|row| is_data_row(row)).count() * (1 + usize::from(has_header))
    };
    DELIMITERS.into_iter().rev().max_by_key(compute_score).unwrap_or(b',')
}

fn is_data_row(row: &Row) -> bool {
    row.iter_numeric_columns().count() >= 3
}

fn parse_field(rows: &[&Row], column: usize, name: &str) -> NumericField {
    let tokens = rows.iter().map(|row| (row.line_number, [row.get_cell(column)]));
    let format = NumberFormat::detect(tokens, "line").unwrap_or_default();
    let values = rows.iter().map(|row| format.parse_number(row.get_cell(column)).unwrap_or(f64::NAN)).collect();
    NumericField { name: name.to_owned(), values }
}

/// Parses the rows that have a height. `columns` are those of x, y and z.
fn parse_points(
    rows: &[&Row],
    columns @ [x_column, y_column, z_column]: [usize; 3],
) -> Result<Vec<SpotHeight>, String> {
    let tokens = rows.iter().map(|row| (row.line_number, columns.map(|column| row.get_cell(column))));
    let format = NumberFormat::detect(tokens, "line")?;
    let mut points = Vec::with_capacity(rows.len());
    for row in
        rows.iter().filter(|row| !NULL_TOKENS.iter().any(|null| row.get_cell(z_column).eq_ignore_ascii_case(null)))
    {
        let parse_cell = |column: usize| {
            let token = row.get_cell(column);
            let format_error = || format!("line {}, column {}: {token:?} is not a number", row.line_number, column + 1);
            format.parse_number(token).ok_or_else(format_error)
        };
        let spot = SpotHeight { point: [parse_cell(x_column)?, parse_cell(y_column)?], height: parse_cell(z_column)? };
        points.extend(is_valid_height(spot.height).then_some(spot));
    }
    Ok(points)
}

struct TableLayout<'a> {
    header: Option<StringRecord>,
    /// The rows after the header.
    body: &'a [Row],
    coordinate_columns: [usize; 2],
}

impl<'a> TableLayout<'a> {
    /// Skips titles and notes above the header. Without coordinate names, three numeric columns are x, y and z.
    fn detect(rows: &'a [Row], delimiter: u8) -> Result<Self, String> {
        if let Some(layout) =
            (0..rows.len().min(DETECTION_ROW_COUNT)).find_map(|index| Self::from_header(&rows[index..], delimiter))
        {
            return Ok(layout);
        }
        let Some(first_index) = rows.iter().position(is_data_row) else {
            let example = rows
                .last()
                .map(|row| format!("; line {} is {:.80?}", row.line_number, Vec::from_iter(&row.cells).join(" ")));
            return Err(format!("no row has three numbers for x, y and z{}", example.unwrap_or_default()));
        };
        let first_row = &rows[first_index];
        let header =
            rows[..first_index].last().map(|row| &row.cells).filter(|header| header.len() == first_row.cells.len());
        match first_row.iter_numeric_columns().collect::<Vec<_>>()[..] {
            [x, y, _] => Ok(Self { header: header.cloned(), body: &rows[first_index..], coordinate_columns: [x, y] }),
            ref columns => Err(format!(
                "line {} has {} numbers; put a header above them that names x, y and z, and use commas for decimals \
                 only if another mark separates the columns",
                first_row.line_number,
                columns.len()
            )),
        }
    }

    /// Returns the layout if the first of `rows` names the coordinate columns.
    fn from_header(rows: &'a [Row], delimiter: u8) -> Option<Self> {
        let (header_row, body) = rows.split_first()?;
        // With a space delimiter, a # or a unit in brackets is a token without a column.
        let is_column_name = |token: &&str| delimiter != b' ' || *token != "#" && !token.starts_with(['(', '[']);
        let header: StringRecord = header_row.cells.iter().filter(is_column_name).collect();
        let coordinate_columns = find_coordinate_columns(&header)?;
        let is_aligned = delimiter != b' ' || body.iter().find(|row| is_data_row(row))?.cells.len() == header.len();
        is_aligned.then_some(Self { header: Some(header), body, coordinate_columns })
    }

    /// Returns the body without comments, notes, totals and repeated headers.
    fn select_data_rows(&self, warnings: &mut Vec<Message>) -> Result<Vec<&'a Row>, String> {
        let header = self.header.as_ref();
        let is_summary = |row: &Row| {
            SUMMARY_LABELS.iter().any(|label| row.get_cell(0).trim_end_matches(':').eq_ignore_ascii_case(label))
        };
        let has_coordinate =
            |row: &Row| self.coordinate_columns.iter().any(|&column| NumberFormat::is_number(row.get_cell(column)));
        let rows = self.body.iter().filter(|row| !row.is_comment() && Some(&row.cells) != header);
        let (data_rows, skipped_rows): (Vec<_>, Vec<_>) = rows.partition(|row| !is_summary(row) && has_coordinate(row));
        if let Some(Row { line_number, .. }) = skipped_rows.first() {
            warnings.push(
                format!("skipped {} rows that hold no point, first on line {line_number}", skipped_rows.len()).into(),
            );
        }
        let column_count = header.or(data_rows.first().map(|row| &row.cells)).map_or(0, StringRecord::len);
        match data_rows.iter().find(|row| row.iter_numeric_columns().any(|column| column >= column_count)) {
            Some(Row { line_number, cells }) => Err(format!(
                "line {line_number} has {} cells, not {column_count}; a comma or a space within a number may have split it",
                cells.len()
            )),
            None => Ok(data_rows),
        }
    }
}
